"""A column of text compares itself, and gives what an array of the same labels does."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import costsweep as cs
from costsweep._core.input.labels import compare_text

LABELS = ["ok", "fraud", "ok", "ok", "fraud", "ok"]
SCORES = [0.1, 0.9, 0.6, 0.3, 0.5, 0.2]
COSTS = cs.Costs(fp=1, fn=5)


def levels(values):
    return sorted({"unused", *filter(None, values)})


@pytest.fixture(
    params=[
        lambda x: pd.Series(x, dtype="string"),
        lambda x: pd.Series(pd.Categorical(x, levels(x))),
        lambda x: pl.Series(x, dtype=pl.String),
        lambda x: pl.Series(x, dtype=pl.Categorical),
        lambda x: pl.Series(x, dtype=pl.Enum(levels(x))),
        lambda x: pa.chunked_array([x[:2], x[2:]], pa.string()),
    ],
    ids=["pandas", "pandas categories", "polars", "polars categories", "polars enum", "arrow"],
)
def text(request):
    return request.param


@pytest.mark.parametrize("positive", ["fraud", "ok"])
def test_either_label_may_be_positive(text, positive):
    assert compare_text(text(LABELS), positive) is not None
    expected = cs.evaluate(np.array(LABELS) == positive, SCORES, COSTS)
    assert cs.evaluate(text(LABELS), SCORES, COSTS, pos_label=positive) == expected


def test_decisions_may_be_text_or_flags(text):
    decided = ["fraud", "fraud", "ok", "ok", "ok", "ok"]
    for y_pred in (text(decided), decided, np.array(decided) == "fraud"):
        assert cs.operating_point(text(LABELS), y_pred, COSTS, pos_label="fraud").total_cost == 6
    assert cs.operating_point(text(LABELS), text(["ok"] * 6), COSTS, pos_label="fraud").fn == 2
    with pytest.raises(ValueError, match="y_pred holds"):
        cs.operating_point(text(LABELS), text(["fraud", "no"] * 3), COSTS, pos_label="fraud")


@pytest.mark.parametrize("row", [0, 1, 5])
@pytest.mark.parametrize(("label", "message"), [(None, "missing value"), ("Ok", "two classes")])
def test_a_faulty_label_is_named(text, row, label, message):
    labels = [*LABELS[:row], label, *LABELS[row + 1 :]]
    with pytest.raises(ValueError, match=message):
        cs.evaluate(text(labels), SCORES, COSTS, pos_label="fraud")


def test_an_absent_positive_label_is_named(text):
    with pytest.raises(ValueError, match="pos_label is 'Fraud'"):
        cs.evaluate(text(LABELS), SCORES, COSTS, pos_label="Fraud")
