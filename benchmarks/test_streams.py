"""Alerting rules in time, on a million rows and one thread."""

import math
from datetime import timedelta
from functools import partial

import numpy as np
import pytest

import costsweep as cs
from workloads import FIXED, main_case

ROWS, STAY, SNOOZE, BUDGET, GRID = 10**6, 40, 6, 100, 300
TABLE = "10⁶ rows, 1 thread: streams"
ARRIVAL = {"max_alerts": BUDGET, "queue": "arrival"}
RULES = {
    "arrival order, 100 alerts on each of 365 days": ARRIVAL | {"per": "day", "time": "second"},
    "the same, with days cut from dates": ARRIVAL | {"per": timedelta(days=1), "time": "date"},
    "the same, with row numbers as times": ARRIVAL | {"per": "day", "time": "row"},
    "once an episode of 40 rows": {"episode": "stay", "time": "hour", "snooze": math.inf},
    "a snooze of 6 rows in 40": {"episode": "stay", "time": "hour", "snooze": SNOOZE},
}


def columns():
    """Each stay begins a little after the last, so some hundreds overlap."""
    rng, rows = np.random.default_rng(2), np.arange(ROWS)
    second = np.sort(rng.integers(365 * 86_400, size=ROWS))
    hour = rows // STAY // 4 + rows % STAY
    order = np.argsort(hour, kind="stable")
    payments = {"second": second, "day": second // 86_400, "date": second.astype("M8[s]")}
    return payments | {"row": rows, "hour": hour[order], "stay": (rows // STAY)[order]}


@pytest.mark.parametrize("order", ["in order of time", "shuffled"])
@pytest.mark.parametrize("name", RULES)
def test_best_point(ratio, report, name, order):
    y_true, y_score, _ = main_case(ROWS)
    rows = np.random.default_rng(3).permutation(ROWS) if order == "shuffled" else np.arange(ROWS)
    given = y_true[rows], y_score[rows], cs.Scenario(FIXED, **RULES[name])
    job = partial(cs.best_point, *given, cost_data={x: y[rows] for x, y in columns().items()})
    report(TABLE, name, order, ratio(partial(job, threads=1), lambda: np.sort(y_score), 15))


@pytest.mark.parametrize("name", RULES)
def test_bootstrap(ratio, report, name):
    y_true, y_score, _ = main_case(ROWS)
    given = y_true, y_score, cs.Scenario(FIXED, **RULES[name])
    job = partial(cs.bootstrap, *given, cost_data=columns(), seed=0, threads=1)
    report(TABLE, name, "1,000 resamples", ratio(job, lambda: np.sort(y_score), 3))


def ward(rows):
    """A hundred beds, each scored every hour, whose patients stay for some days."""
    rng, hours = np.random.default_rng(4), rows // 100
    stay = (rng.random((100, hours)) < 1 / 72).cumsum().reshape(100, hours) + np.arange(100)[
        :, None
    ]
    return {"hour": np.repeat(np.arange(hours), 100), "stay": stay.T.ravel()}


@pytest.mark.parametrize("carry_over", [True, False])
@pytest.mark.parametrize("rows", [10**6, 10**7])
def test_a_ward(ratio, report, rows, carry_over):
    y_true, y_score, _ = main_case(rows)
    rule = {"episode": "stay", "time": "hour", "snooze": SNOOZE, "carry_over": carry_over}
    scenario = cs.Scenario(FIXED, max_alerts=20, per=24, queue="arrival", **rule)
    job = partial(cs.best_point, y_true, y_score, scenario, cost_data=ward(rows), threads=1)
    sorts = ratio(job, lambda: np.sort(y_score), 9)
    table, name = "100 beds, a snooze of 6 hours and 20 alerts a day", f"carry_over={carry_over}"
    report(table, name, f"sorts, {rows:,} rows", sorts)


def arrival_on_a_grid(y_true, y_score, rows, grid):
    for day in np.split(np.arange(ROWS), np.flatnonzero(np.diff(rows["day"])) + 1):
        candidates = y_score[day] >= grid[:, None]
        alerts = candidates & (candidates.cumsum(axis=1, dtype=np.int16) <= BUDGET)
        yield (alerts & (y_true[day] > 0)).sum(axis=1), alerts.sum(axis=1)


def snooze_on_a_grid(y_true, y_score, rows, grid, snooze):
    """Every stay and threshold at once, an hour at a time."""
    by_stay = np.argsort(rows["stay"], kind="stable").reshape(-1, STAY).T
    awake_at = np.zeros((len(grid), ROWS // STAY), np.int8)
    caught, alerts = np.zeros_like(awake_at, bool), 0
    for hour, own in enumerate(by_stay):
        fires = (y_score[own] >= grid[:, None]) & (awake_at <= hour)
        np.maximum(awake_at, fires * np.int8(hour + min(snooze, STAY)), out=awake_at)
        caught |= fires & (y_true[own] > 0)
        alerts += np.count_nonzero(fires, axis=1)
    yield caught.sum(axis=1), alerts


@pytest.mark.parametrize("name", [x for x in RULES if "the same" not in x])
def test_a_replay_on_a_grid(ratio, report, name):
    (y_true, y_score, _), rule, rows = main_case(ROWS), RULES[name], columns()
    grid = np.linspace(0, 1, GRID)
    replay = arrival_on_a_grid
    if "snooze" in rule:
        replay = partial(snooze_on_a_grid, snooze=rule["snooze"])

    def job():
        return np.sum(list(replay(y_true, y_score, rows, grid)), axis=0)

    table = cs.sweep(y_true, y_score, cs.Scenario(FIXED, **rule), cost_data=rows)
    assert job().T.tolist() == [[x.tp, x.tp + x.fp] for x in map(table.at, grid)]
    report(TABLE, name, f"NumPy at {GRID} thresholds", ratio(job, lambda: np.sort(y_score), 3))
