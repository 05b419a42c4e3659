"""Rows as Dask collections, and how their results are held to those in memory."""

import contextlib

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import costsweep as cs
from cases import LARGE, simulate
from costsweep._toolkit.dask import cuts

LIMITED = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.3)
PER_ROW = cs.Scenario(cs.Costs(fp=3, tp=3, fn="amount"), min_recall=0.2, prevalence=0.2)


def numbers(point):
    return {name: value for name, value in point.items() if isinstance(value, int | float)}


def assert_same(found, expected, exact=True):
    """Counts, thresholds and hulls are equal without weights, and the rest is to 1e-12."""
    for name, value in expected._members().items():
        other = getattr(found, name)
        if name.endswith("hull"):
            assert other.thresholds.tolist() == value.thresholds.tolist()
            assert other.tp.dtype == value.tp.dtype
            np.testing.assert_allclose(
                [other.tp, other.fp], [value.tp, value.fp], 0 if exact else 1e-12
            )
        elif value is None:
            assert other is None
        elif name == "best":
            assert (other.threshold, other.violated) == (value.threshold, value.violated)
            assert not exact or (other.tp, other.fp, other.fn) == (value.tp, value.fp, value.fn)
            assert numbers(other._members()) == pytest.approx(
                numbers(value._members()), 1e-12, 1e-12, True
            )
        else:
            assert other == pytest.approx(value, rel=1e-12, abs=1e-12, nan_ok=True), name


def chunked(values, chunks=20_000):
    return None if values is None else da.from_array(np.asarray(values), chunks)


def frame(size=LARGE):
    y_true, y_score = simulate(size, "heavy ties")
    amounts = np.random.default_rng(1).lognormal(2, 1, size)
    labels = np.where(y_true, "fraud", "fine")
    return pd.DataFrame({"id": range(size), "y": labels, "s": y_score, "amount": amounts})


def evaluate_frame(evaluate, rows):
    return evaluate(rows.y, rows.s, PER_ROW, pos_label="fraud", cost_data=rows)


def in_any_partitions(data, values):
    size = 0 if values is None else len(values)
    ends = sorted(data.draw(st.lists(st.integers(0, size), max_size=3)))
    return chunked(values, (tuple(np.diff([0, *ends, size]).tolist()),))


@contextlib.contextmanager
def in_any_ranges(data):
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="sync"):
        patch.setattr(cuts, "_MOST_ROWS_A_TASK", data.draw(st.sampled_from([2, 9, 100])))
        patch.setattr(cuts, "_FEWEST_ROWS_A_SAMPLE", 1)
        yield patch
