"""Dask refuses what is refused in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import costsweep as cs
import costsweep.dask

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"y": RNG.random(6000) < 0.2}).assign(s=lambda x: RNG.normal(2.0 * x.y))
SHUFFLED = ROWS.sample(frac=1, random_state=0)
COSTS = cs.Costs(fp=1, fn=5)


def lazy(series, partitions=3):
    return dd.from_pandas(series, partitions, sort=False)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cs.dask.evaluate(lazy(ROWS.y), lazy(SHUFFLED.s, 4)),
        lambda: cs.dask.evaluate(lazy(ROWS.y), lazy(SHUFFLED.s)),
        lambda: cs.dask.evaluate(ROWS.y, lazy(SHUFFLED.s)),
        lambda: cs.dask.select(ROWS.y, lazy(ROWS.s).values, COSTS, sample_weight=SHUFFLED.s**2),
        lambda: cs.dask.evaluate(lazy(ROWS.y), lazy(ROWS.s), cs.Costs(fp=1, fn=SHUFFLED.s**2)),
    ],
)
def test_indexes_in_different_orders(call):
    with pytest.raises(ValueError, match="same index labels in a different order"):
        call()


def test_series_that_line_up_and_arrays_go_by_position():
    expected = cs.evaluate(ROWS.y, ROWS.s).auc
    relabelled = lazy(ROWS.s.set_axis(SHUFFLED.index))
    for scores in (lazy(ROWS.s, 7), lazy(ROWS.s, 7).reset_index(drop=True), ROWS.s):
        assert cs.dask.evaluate(lazy(ROWS.y), scores).auc == pytest.approx(expected)
    found = cs.dask.evaluate(lazy(ROWS.y).to_dask_array(), relabelled.to_dask_array())
    assert found.auc == pytest.approx(expected)


def test_rows_that_cannot_support_a_choice():
    y, scores = lazy(ROWS.y), lazy(ROWS.s)
    with pytest.raises(ValueError, match="only one class"):
        cs.dask.select(y | True, scores, COSTS)
    with pytest.raises(ValueError, match="allows less than one"):
        cs.dask.select(y, scores, cs.Scenario(COSTS, max_fpr=1e-4))


def test_probabilities_that_round_to_1():
    y, risks = lazy(ROWS.y), lazy(expit(5 * ROWS.s).astype(np.float16).astype(np.float32))
    strict = cs.Scenario(COSTS, max_fpr=0.001)
    with pytest.raises(ValueError, match="Pass the logits"):
        cs.dask.select(y, risks, strict)
    with pytest.warns(UserWarning, match="Pass the logits"):
        cs.dask.evaluate(y, risks, strict)
