"""The calls around the main one, on a million rows and one thread."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import costsweep as cs
from workloads import FIXED, PER_ROW, SCENARIO, main_case, models

ROWS = 10**6
GRID = {"min_precision": np.linspace(0.1, 0.9, 20), "max_alert_rate": np.linspace(0.02, 0.9, 20)}


def one_of(count):
    return np.random.default_rng(2).integers(count, size=ROWS)


def with_text(make):
    return lambda y, s, _: partial(
        cs.evaluate, make(np.array(["ok", "fraud"])[y]), s, SCENARIO, pos_label="fraud"
    )


def by_groups(count):
    return lambda y, s, _: partial(cs.compare, y, {"m": s}, SCENARIO, by=one_of(count), resamples=0)


# Each takes the labels, scores and amounts, and gives a call that lacks only its threads.
CALLS = {
    "evaluate, labels as pandas text": with_text(pd.Series),
    "evaluate, labels as polars text": with_text(pl.Series),
    "evaluate, labels as pandas categories": with_text(partial(pd.Series, dtype="category")),
    "best_point, 100 alerts on each of 365 days": lambda y, s, _: partial(
        cs.best_point,
        y,
        s,
        cs.Scenario(FIXED, max_alerts=100, per="day"),
        cost_data={"day": one_of(365)},
    ),
    "Policy.evaluate": lambda y, s, _: partial(cs.select(y, s, FIXED).evaluate, y, s),
    "Policy.evaluate, with a schedule": lambda y, s, _: partial(
        cs.select(y, s, SCENARIO).evaluate, y, s
    ),
    "calibration": lambda y, s, _: partial(cs.calibration, y, s),
    "calibration, with costs": lambda y, s, _: partial(cs.calibration, y, s, FIXED),
    "diagnose, per-row costs": lambda y, _, a: partial(
        cs.diagnose, y, PER_ROW, cost_data={"amount": a}
    ),
    "limit_map, 20 by 20, one model": lambda y, s, _: partial(
        cs.limit_map, y, {"m": s}, SCENARIO.costs, **GRID
    ),
    "compare by 1,000 groups, no resamples": by_groups(1000),
    "compare by 10,000 groups, no resamples": by_groups(10_000),
}
TABLE = "10⁶ rows, 1 thread: other calls"


@pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")
@pytest.mark.parametrize("name", CALLS)
def test_call(ratio, report, name):
    data = main_case(ROWS)
    job = partial(CALLS[name](*data), threads=1)
    report(TABLE, name, "sorts", ratio(job, lambda: np.sort(data.y_score), 15))


def test_delong(ratio, report, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    y_true, scores = models(ROWS, 2)
    sorts = ratio(lambda: cs.delong_test(y_true, *scores.T), lambda: np.sort(scores[:, 0]), 15)
    report(TABLE, "delong_test", "sorts", sorts)
