import math
import os
from unittest.mock import Mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
import costsweep.dask
from cases import DISTRIBUTIONS, LARGE, SHAPES, cases, simulate
from costsweep._core.engine import Rows
from costsweep._toolkit.dask import cuts, ranges
from partitioned import (
    LIMITED,
    PER_ROW,
    assert_same,
    chunked,
    evaluate_frame,
    frame,
    in_any_partitions,
    in_any_ranges,
)


@pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")
@given(cases(), st.data())
def test_any_case_in_any_partitions_and_ranges(case, data):
    y_true, y_score, weights = (in_any_partitions(data, x) for x in (*case[:2], case.sample_weight))
    with in_any_ranges(data):
        found = cs.dask.evaluate(y_true, y_score, case.scenario, sample_weight=weights)
    assert_same(found, case.call(cs.evaluate), exact=case.sample_weight is None)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", ["plain", "weights and costs"])
def test_awkward_scores_give_the_same_answer_from_bounded_ranges(monkeypatch, shape, kind):
    y_true, y_score = simulate(LARGE, shape)
    order = np.argsort(y_score) if shape in ("logits", "mostly zero") else slice(None)
    y_true, y_score = y_true[order], y_score[order]
    weights, amounts = np.random.default_rng(1).lognormal(2, 1, (2, LARGE))
    scenario, weights = (LIMITED, None) if kind == "plain" else (PER_ROW, weights)
    held = []

    def counting(*arguments, summarize=ranges._summarize_span):
        held.append(sum(len(x["score"]) for piece in arguments[-1] for x in piece.buckets.values()))
        return summarize(*arguments)

    monkeypatch.setattr(cuts, "_MOST_ROWS_A_TASK", 20_000)
    monkeypatch.setattr(ranges, "_summarize_span", counting)
    found = cs.dask.evaluate(
        chunked(y_true),
        chunked(y_score),
        scenario,
        sample_weight=chunked(weights),
        cost_data={"amount": chunked(amounts)},
    )
    expected = cs.evaluate(
        y_true, y_score, scenario, sample_weight=weights, cost_data={"amount": amounts}
    )
    assert_same(found, expected, exact=weights is None)
    assert max(held) < 1.25 * 20_000


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("count", [0, 1, 31, 32, 300], ids="{} cuts".format)
@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [np.positive, np.exp, lambda x: x**21, lambda x: 1 + x / 8192])
def test_rows_are_split_by_range_and_class(count, kind, spread):
    y_true, y_score = simulate(3001, "logits")
    scores = spread(y_score.round(2)).astype(kind)
    falling = np.sort(np.random.default_rng(0).permutation(np.unique(scores))[:count])[::-1]
    assert len(falling) == count
    buckets = 2 * np.sum((scores[:, None] < falling) * 1 + (scores[:, None] <= falling), 1) + y_true
    columns = scores, *(np.arange(6002).astype(x)[::2] for x in (np.uint8, np.int16, np.int64))
    partition = Rows(y_true).by_score_range(scores, falling.tolist())
    for column in columns:
        expected = [column[buckets == bucket].tolist() for bucket in range(4 * count + 2)]
        assert [array.tolist() for array in partition.split(column)] == expected
        assert [array.tolist() for array in partition.split(column, [1])] == [expected[1]]


def test_a_tie_for_the_best_point_is_judged_against_the_least_cost_of_all(monkeypatch):
    """Each of the last rows saves 0.6 of the tolerance, so only the last two points tie."""
    costs = cs.Costs(fp=0, fn=[1, 0.6e-12, 0.6e-12, 0.6e-12, 0])
    rows = [1, 1, 1, 1, 0], [5.0, 4, 3, 2, 1]
    monkeypatch.setattr(cuts.SampledModel, "cuts", stated_cuts := Mock(return_value=[2.5]))
    assert cs.dask.evaluate(*map(chunked, rows), costs).best.threshold == 3
    stated_cuts.assert_called()
    assert cs.evaluate(*rows, costs).best.threshold == 3


def test_series_with_empty_and_one_class_partitions():
    rows = frame().sort_values("y", ignore_index=True)
    lazy = dd.from_pandas(rows, 9)
    kept, lazy = (x[(x.id % 3 > 0) & (x.id > 60_000)] for x in (rows, lazy))
    assert_same(evaluate_frame(cs.dask.evaluate, lazy), evaluate_frame(cs.evaluate, kept))


def test_columns_of_every_kind_together():
    y_true, y_score = simulate(5000)
    weights = np.arange(5000) % 3
    scores = chunked(np.append(y_score, [-1] * 700), 900)
    found = cs.dask.evaluate(
        dd.from_pandas(pd.Series(y_true, dtype="Int8"), 3),
        scores[scores >= 0][:, None],  # of unknown sizes
        DISTRIBUTIONS[2],
        sample_weight=weights.tolist(),
    )
    assert_same(found, cs.evaluate(y_true, y_score, DISTRIBUTIONS[2], sample_weight=weights))


@pytest.mark.parametrize("label", [0, 1])
def test_one_class(label):
    rows = np.full(100, label), np.arange(100.0)
    with pytest.warns(cs.UndefinedMetricWarning):
        found, expected = cs.dask.evaluate(*map(chunked, rows)), cs.evaluate(*rows)
    assert_same(found, expected)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("y_score", math.nan, "y_score has NaN or a missing value at row 1"),
        ("y_true", 2, "y_true holds the labels 0.0, 1.0 and 2.0"),
        ("y_true", math.nan, "y_true has a missing value .* at row 1"),
        ("sample_weight", -1, "sample_weight has -1.0 at row 1"),
        ("amount", math.inf, r"cost_data\['amount'\] has inf at row 1"),
    ],
)
def test_a_bad_value_names_its_partition(column, value, message):
    columns = {
        name: np.arange(12.0) % 2 for name in ("y_true", "y_score", "sample_weight", "amount")
    }
    columns[column][9] = value
    lazy = {name: chunked(values, 4) for name, values in columns.items()}
    with pytest.raises(ValueError, match=f"In partition 2: {message}"):
        cs.dask.evaluate(scenario=PER_ROW, cost_data={"amount": lazy.pop("amount")}, **lazy)


@pytest.mark.parametrize(
    ("y_true", "y_score", "options", "message"),
    [
        ([-1, -1, 0, 0, 1, 1], range(6), {}, "partition 2: .* must hold two classes"),
        (list("aabb"), range(4), {}, "Say which is positive"),
        (list("aabb"), range(4), {"pos_label": "c"}, "pos_label is 'c'"),
        ([0, 1, 0], range(4), {}, "3 rows but y_score has 4"),
        ([], [], {}, "0 rows"),
        ([0, 1], np.ones((2, 2)), {}, "predict_proba"),
        ([0, 1, 1], range(3), {"sample_weight": np.zeros(3)}, "All 3 rows have weight zero"),
        ([0, 0, 0], range(3), {"scenario": cs.Scenario(prevalence=0.5)}, "only one"),
        ([0, 1], range(2), {"scenario": PER_ROW}, "Pass cost_data"),
    ],
)
def test_errors_of_the_whole(y_true, y_score, options, message):
    with pytest.raises(ValueError, match=message):
        cs.dask.evaluate(chunked(y_true, 2), chunked(y_score, 2), **options)


def test_local_runs_leave_no_files(tmp_path):
    os.utime(tmp_path, (0, 0))
    with dask.config.set({"temporary-directory": tmp_path}):
        cs.dask.evaluate(*map(chunked, simulate(100)))
        weights = np.ones(LARGE)
        weights[LARGE // 2] = -1
        for _ in range(5):
            with pytest.raises(ValueError, match="0 or more"):
                cs.dask.evaluate(*map(chunked, simulate(LARGE)), sample_weight=chunked(weights))
    assert list(tmp_path.iterdir()) == []
    assert tmp_path.stat().st_mtime > 0  # so this is where the files were


def test_a_temporary_directory_that_does_not_exist_yet(tmp_path):
    rows = simulate(LARGE)
    with dask.config.set({"temporary-directory": str(tmp_path / "new" / "folder")}):
        assert_same(cs.dask.evaluate(*map(chunked, rows)), cs.evaluate(*rows))
    assert (tmp_path / "new" / "folder").is_dir()


def test_a_partition_that_changes_size():
    sizes = iter([3, 2])
    scores = da.from_delayed(dask.delayed(lambda: np.arange(next(sizes)))(), (math.nan,), int)
    with pytest.raises(ValueError, match="In partition 0: The input changed"):
        cs.dask.evaluate([0, 1, 1], scores)
