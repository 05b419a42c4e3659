"""Groups of several columns, episodes that cross groups, and groups that differ from the rest."""

from datetime import timedelta

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import costsweep as cs
from streams import COSTS, ward

POLICY = cs.Policy.at(1, COSTS)


def named(outcome):
    return [(x.group, x.measure) for x in outcome._unequal.differences]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frames_columns_name_the_groups_together(frame):
    rng = np.random.default_rng(0)
    y_true = rng.random(400) < 0.3
    y_score, site, sex = rng.normal(y_true), rng.integers(3, size=400), rng.choice(["f", "m"], 400)
    sex[site == 2] = "f"
    by = frame({"site": site, "sex": sex})
    outcome = POLICY.evaluate(y_true, y_score, by=by)
    for result in (
        outcome,
        POLICY.monitor(y_true, y_score, by=by),
        cs.compare(y_true, {"a": y_score}, COSTS, by=by, resamples=0),
        cs.compare_policies(y_true, y_score, {"a": POLICY}, by=by, resamples=0).held_out["a"],
    ):
        assert list(result.groups) == [(0, "f"), (0, "m"), (1, "f"), (1, "m"), (2, "f")]
        assert "1, m" in result.to_dict()["groups"]
    own = (site == 1) & (sex == "m")
    assert outcome.groups[1, "m"].point == POLICY.evaluate(y_true[own], y_score[own]).point
    assert list(POLICY.evaluate(y_true, y_score, by=frame({"site": site})).groups) == [0, 1, 2]


def test_a_budget_for_each_site_and_day():
    at = pd.date_range("2024-01-01", periods=16, freq="3h")
    rows = pd.DataFrame({"at": at, "site": ["a", "b"] * 8, "p": 1.0, "i": range(16)})
    scenario = cs.Scenario(
        max_alerts=1, per=[timedelta(days=1), "site"], time="at", queue="arrival"
    )
    policy = cs.Policy.from_json(cs.Policy.at(0, scenario, model="p").to_json())
    assert policy.scenario == scenario
    assert np.flatnonzero(policy.predict(rows, cost_data=rows)).tolist() == [0, 1, 8, 9]
    later = policy.predict(rows[1:], cost_data=rows[1:], earlier=rows[:1])
    assert np.flatnonzero(later).tolist() == [0, 7, 8]
    query = f"SELECT i FROM ({policy.to_sql('rows')}) WHERE flagged ORDER BY i"
    assert duckdb.sql(query).fetchnumpy()["i"].tolist() == [0, 1, 8, 9]


@pytest.mark.parametrize("per", [[], ["a", "a"], [1, 2], [np.zeros(3)]])
def test_a_list_that_names_no_periods_is_refused(per):
    with pytest.raises(TypeError):
        cs.Scenario(max_alerts=1, per=per, time="at")


def test_an_episode_is_in_the_group_of_its_first_row():
    stream = ward(0)
    card, time = stream.columns["card"], stream.columns["time"]
    month = np.where(time == time.max(), 9, time // 40)
    first = np.array([month[card == x][np.argmin(time[card == x])] for x in card])
    moved = sum(len(set(month[card == x])) > 1 for x in set(card))
    found, expected = (stream.judge(1, by=x, resamples=100, seed=0) for x in (month, first))
    assert found.groups == expected.groups
    assert sum(x.episodes for x in found.groups.values()) == found.episodes
    compared = cs.compare(
        stream.y_true,
        {"a": stream.y_score},
        stream.scenario,
        by=month,
        resamples=0,
        cost_data=stream.columns,
    )
    for text in (found.explain(), str(compared)):
        assert f"{moved} episodes changed group" in " ".join(text.split())
    interval = found.groups[0].recall_interval
    assert (
        f"({np.floor(100 * interval.low):.0f} to {np.ceil(100 * interval.high):.0f})"
        in found.explain()
    )


def test_a_group_that_differs_is_named():
    rng = np.random.default_rng(0)
    y_true, unit = rng.random(20_000) < 0.1, rng.choice(list("abcdef"), 20_000)
    alerts = rng.random(20_000) < np.where(y_true, np.where(unit == "c", 0.28, 0.48), 0)
    outcome = POLICY.evaluate(y_true, alerts, by=unit)
    assert named(outcome)[0] == ("c", "recall")
    own, rest = (alerts[y_true & x].mean() for x in (unit == "c", unit != "c"))
    assert f"recall of 'c' ({own:.1%}, against {rest:.1%})" in " ".join(outcome.explain().split())


@pytest.mark.parametrize("kind", ["rows", "rare misses", "clusters", "weights", "episodes"])
def test_equal_groups_are_seldom_named(kind):
    rng, alarms, ignored = np.random.default_rng(0), 0, 0
    for seed in range(100):
        unit = np.arange(3000) // (6 if kind == "clusters" else 1)
        y_true, by = (rng.random(3000) < 0.2)[unit], rng.geometric(0.2, 3000)[unit]
        y_score = rng.normal(size=3000)[unit] + (3 if kind == "rare misses" else 1.2) * y_true
        options = {"clusters": unit} if kind == "clusters" else {}
        if kind == "weights":
            options["sample_weight"] = rng.lognormal(1, 0.7, 3000)
        if kind == "episodes":
            stream = ward(seed, beds=60, max_alerts=25)
            outcome = stream.judge(0.5, by=stream.columns["card"] % 6)
        else:
            outcome = POLICY.evaluate(y_true, y_score, by=by, **options)
        alarms += bool(named(outcome))
        ignored += kind == "clusters" and bool(named(POLICY.evaluate(y_true, y_score, by=by)))
    assert alarms <= 8
    assert kind != "clusters" or ignored > 80
