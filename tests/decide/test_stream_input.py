"""What a rule makes of times and keys, how it refuses bad ones, and what it says."""

import math
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.naive_bayes import GaussianNB

import costsweep as cs
from costsweep import plot
from costsweep.boosting import lightgbm_metric
from costsweep.sklearn import make_scorer
from pictures import draw

COSTS, DAY, HOUR = cs.Costs(fp=1, fn=9), timedelta(days=1), timedelta(hours=1)
ARRIVAL = {"max_alerts": 1, "per": "day", "time": "at", "queue": "arrival"}
STAYS = {"time": "at", "episode": "stay", "snooze": 2}
CONTAINERS = {
    "pandas": lambda x: x,
    "index": pd.Index,
    "polars": pl.from_pandas,
    "arrow": pa.array,
    "objects": lambda x: x.tolist(),
}


def flagged(columns, earlier=None, **rule):
    size = len(next(iter(columns.values())))
    policy = cs.Policy.at(0, cs.Scenario(**rule))
    found = policy.predict(np.ones(size), cost_data=columns, earlier=earlier)
    return np.flatnonzero(found).tolist()


@pytest.mark.parametrize("container", [*CONTAINERS, "text"])
def test_days_are_cut_on_the_wall_clock_and_snoozes_are_elapsed(container):
    times = pd.Series(pd.date_range("2024-03-30", periods=72, freq="h", tz="Europe/Berlin"))
    column = CONTAINERS.get(container, lambda x: x.map(pd.Timestamp.isoformat))(times)
    columns = {"at": column, "stay": [0] * 72}
    assert flagged(columns, **ARRIVAL | {"per": DAY}) == [0, 24, 47, 71]
    assert flagged(columns, **ARRIVAL | {"per": 7 * DAY}) == [0, 47]  # a Monday
    assert flagged(columns, **STAYS | {"snooze": DAY}) == [0, 24, 48]


@pytest.mark.parametrize("unit", ["D", "s", "ms", "us", "ns"])
def test_any_unit_of_time(unit):
    columns = {"at": np.arange(-2, 4).astype("M8[D]").astype(f"M8[{unit}]"), "stay": [0] * 6}
    assert flagged(columns, **STAYS | {"snooze": 2 * DAY}) == [0, 2, 4]
    assert flagged(columns, **STAYS | {"snooze": 2 * DAY + timedelta(microseconds=1)}) == [0, 3]


@pytest.mark.parametrize("container", CONTAINERS)
def test_groups_keep_their_zone(container):
    months = pd.Series(pd.to_datetime(["2024-10-01", "2024-03-01"] * 2)).dt.tz_localize(
        "Asia/Tokyo"
    )
    by = CONTAINERS[container](months)
    groups = cs.Policy.at(0, COSTS).evaluate([0, 0, 1, 1], [1, 2, 3, 4], by=by).groups
    assert list(map(str, groups)) == [f"2024-{x}-01 00:00:00+09:00" for x in ("03", "10")]


@pytest.mark.parametrize(
    ("by", "names"),
    [
        (pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], True), "low mid high"),
        (pl.Series(["low", "high", "mid"], dtype=pl.Enum(["low", "mid", "high"])), "low mid high"),
        (
            pa.DictionaryArray.from_arrays([0, 2, 1], ["low", "mid", "high"], ordered=True),
            "low mid high",
        ),
        (pd.PeriodIndex(["2024Q4", "2023Q1", "2024Q1"], freq="Q"), "2023Q1 2024Q1 2024Q4"),
        ([10, 2, 1], "1 2 10"),
    ],
)
def test_groups_come_in_their_own_order(by, names):
    groups = cs.Policy.at(0, COSTS).evaluate([0, 1, 1], [1, 2, 3], by=by).groups
    assert " ".join(map(str, groups)) == names


def test_periods_that_are_times_of_day_are_refused():
    moments = {"at": pd.date_range("2024-03-01", periods=3, freq="min")}
    scenario = cs.Scenario(COSTS, max_alerts=1, per="at")
    with pytest.raises(ValueError, match=r"'at' seems to hold times.*time='at'.*per=timedelta"):
        cs.select([0, 1, 1], [1, 2, 3], scenario, cost_data=moments)
    assert flagged(moments, max_alerts=1, per="at") == [0, 1, 2]
    assert flagged({"at": pd.date_range("2024-03-01 08:00", periods=2)}, max_alerts=1, per="at")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"time": "at"}, "time needs per or episode"),
        ({"episode": "stay"}, "episode needs time"),
        ({"snooze": 1}, "snooze needs episode"),
        ({"queue": "arrival"}, "needs per and max_alerts"),
        ({"queue": "fifo"}, "There is no queue"),
        (ARRIVAL | {"time": None}, "needs time"),
        (ARRIVAL | {"max_alerts": 1.5}, "whole number"),
        (ARRIVAL | {"prevalence": 0.1}, "Leave the prevalence out"),
        (STAYS | {"prevalence": 0.1}, "Leave the prevalence out"),
        (STAYS | {"snooze": -HOUR}, "must not be negative"),
        (STAYS | {"snooze": "6h"}, r"such as timedelta\(hours=6\)"),
        (STAYS | {"costs": cs.Costs(fp=2, fn=2, tn=1)}, "tn"),
        (STAYS | {"max_alerts": 1, "per": "day"}, "To snooze, add queue='arrival'"),
        ({"max_alerts": 1, "per": DAY}, "per needs time"),
        ({"max_alerts": 1, "per": 0 * DAY, "time": "at"}, "above 0"),
        ({"max_alerts": "staff"}, "with per, a column's name"),
    ],
)
def test_a_rule_that_makes_no_sense(rule, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cs.Scenario(**rule)


NOON = datetime(2024, 3, 1, 12)


@pytest.mark.parametrize(
    ("rule", "changed", "message"),
    [
        (STAYS, {"at": [0, math.nan, 2]}, r"'at'\] has NaN or a missing value at row 1"),
        (STAYS, {"stay": ["a", "a", None]}, r"'stay'\] has a missing value at row 2"),
        (STAYS, {"at": [NOON] * 3}, "holds dates.*snooze is 2. Give it as a length of time"),
        (STAYS | {"snooze": HOUR}, {}, "holds numbers.*snooze is 1 hour. Give it as a number"),
        (ARRIVAL, {"at": pd.to_datetime([NOON, None, NOON])}, "a missing time at row 1"),
        (ARRIVAL, {"at": ["2024-03-01", "1/3/24", "x"]}, "'1/3/24' at row 1, which is not a time"),
        (
            ARRIVAL,
            {"at": [NOON, NOON, NOON.replace(tzinfo=timezone.utc)]},
            "row 2.*a zone, or none",
        ),
        (ARRIVAL, {"at": [0, 1]}, r"3 rows but cost_data\['at'\] has 2"),
        (
            ARRIVAL | {"max_alerts": "staff"},
            {"staff": [2, 3, 1]},
            "at row 0, but 3 in the same 'day'",
        ),
        (
            ARRIVAL | {"max_alerts": "staff"},
            {"staff": [2, 2, 0.5]},
            "row 2. A budget must be a whole",
        ),
        (ARRIVAL, {"weights": [1, 1, 1]}, "takes no sample_weight"),
        (STAYS, {"weights": [1, 2, 2]}, "at row 0, but another weight in the same episode"),
        (STAYS, {"clusters": [0, 1, 1]}, "clusters splits them, at row 0"),
    ],
)
def test_bad_columns_are_named_with_their_row(rule, changed, message):
    columns = {"at": [0, 1, 2], "day": [0, 0, 1], "stay": list("aab")} | changed
    options = {x: columns.get(x) for x in ("by", "clusters")} | {
        "resamples": 100 * ("clusters" in changed)
    }
    with pytest.raises(ValueError, match=message):
        cs.Policy.at(0, cs.Scenario(COSTS, **rule)).evaluate(
            [0, 1, 1], [1, 2, 3], cost_data=columns, sample_weight=columns.get("weights"), **options
        )


def test_earlier_alerts():
    now = {"at": [5, 6], "day": [0, 0], "stay": ["a", "b"]}
    assert flagged(now, {"at": [4], "stay": ["a"]}, **STAYS) == [1]
    assert flagged(now, {"at": [9], "day": [0]}, max_alerts=2, per="day", time="at") == [0]
    assert flagged(now, pd.DataFrame(now)[:0], **STAYS) == flagged(now, [], **STAYS) == [0, 1]
    assert flagged(now, {"at": [7], "stay": ["b"]}, **STAYS) == [0]
    assert flagged(now, {"at": [8], "stay": ["b"]}, **STAYS) == [0, 1]
    with pytest.raises(ValueError, match="holds numbers in earlier, but text in cost_data"):
        flagged(now, {"at": [4], "stay": [1]}, **STAYS)
    with pytest.raises(ValueError, match="earlier has no column 'stay'"):
        flagged(now, {"at": [4]}, **STAYS)
    with pytest.raises(ValueError, match="this scenario has neither"):
        flagged(now, now)
    with pytest.raises(ValueError, match="pass the alerts so far as earlier"):
        cs.Policy.at(0, cs.Scenario(**STAYS)).predict(1, cost_data={"at": 1, "stay": "a"})


def ward(**options):
    """A is caught four hours early, B is alerted too soon, and C has no event."""
    at = np.datetime64("2024-03-01T00") + np.tile([0, 2, 4, 8], 3) * np.timedelta64(1, "h")
    columns = {"at": at, "stay": np.repeat(list("ABC"), 4)}
    y_true, y_score = [0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 0, 1, 1, 0, 0, 0, 0, 0]
    policy = cs.Policy.at(1, cs.Scenario(COSTS, **STAYS | {"snooze": 3 * HOUR}))
    return policy.evaluate(y_true, y_score, cost_data=columns, **options)


def test_the_sentences_count_episodes():
    text = " ".join(ward().explain().split())
    for sentence in (
        "An episode is the rows of one 'stay', and is silent for 3 hours after an alert.",
        "Of 3 episodes, it alerts in 2. Of the 2 real episodes, it catches 1 and misses 1.",
        "It raises 3 alerts, or 240 for each 100 days monitored. Catches are 1 of them, repeats on "
        "positive rows 1 and alerts on other rows 1. So precision is 33.3%, and 66.7% of alerts",
        "last positive row, is 4 hours.",
        "That costs 11 in all, against 18 for flagging nobody and 7 for alerting whenever",
    ):
        assert sentence in text


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_sentences_say_what_was_resampled():
    assert "Whole episodes were resampled." in " ".join(
        ward(resamples=200, seed=0).explain().split()
    )


def test_the_picture_of_lead_times():
    ax = draw(plot.lead_times, ward())
    assert ax.get_xlabel() == "Lead time, in hours"
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.5], [4, 0.5], [4, 0]]
    with pytest.raises(ValueError, match="need episodes"):
        plot.lead_times(cs.Policy.at(1, COSTS).evaluate([0, 1], [0, 1]))


def stays(size, seed=0):
    rng, rows = np.random.default_rng(seed), np.arange(size)
    y_true = (rng.random(size // 10) < 0.3).repeat(10) & (rows % 10 > 6)
    y_score = rng.standard_normal(size) + 2 * y_true
    return y_true, y_score, {"at": rows % 10, "stay": rows // 10}


def test_the_pictures_follow_a_curve_that_falls():
    y_true, y_score, columns = stays(40_000)
    table = cs.sweep(
        y_true, y_score, cs.Scenario(COSTS, **STAYS | {"snooze": 9}), cost_data=columns
    )
    recall = table.metric("recall")
    assert (np.maximum.accumulate(recall) - recall).max() > 1 / 3
    (curve,) = [x for x in draw(plot.roc, table).lines if x.get_label() == "By episode"]
    assert len(curve.get_ydata()) < len(table) / 2
    assert curve.get_ydata().max() == pytest.approx(recall.max(), abs=2e-3)
    drawn = draw(plot.precision_recall, table).lines[-1].get_xdata()
    assert drawn.max() == pytest.approx(recall.max(), abs=2e-3)
    for picture in (plot.cost_by_threshold, plot.best_threshold, plot.lesser_area):
        assert draw(picture, table).lines


def test_the_scorer():
    y_true, y_score, columns = stays(500)
    X, scenario = y_score[:, None], cs.Scenario(COSTS, **STAYS)
    model = GaussianNB().fit(X, y_true)
    best = cs.best_point(y_true, model.predict_proba(X)[:, 1], scenario, cost_data=columns)
    with config_context(enable_metadata_routing=True):
        score = make_scorer(scenario)(model, X, y_true, cost_data=pd.DataFrame(columns))
    assert score == -best.cost
    assert best.cost != cs.best_point(y_true, y_score, COSTS).cost


def test_limit_confidence_takes_episodes_as_clusters():
    """Each population is met about as often as asked, and hardly half the time without a margin."""
    scenario = cs.Scenario(COSTS, min_precision=0.6, **STAYS)
    y_true, y_score, columns = stays(400_000, seed=999)
    population, met = cs.sweep(y_true, y_score, scenario, cost_data=columns), np.zeros(2)
    for seed in range(100):
        *rows, columns = stays(8000, seed)
        for i, confidence in enumerate((None, 0.9)):
            policy = cs.select(*rows, scenario, limit_confidence=confidence, cost_data=columns)
            met[i] += not population.at(policy.threshold).violated
    assert met[0] < 70 < 84 < met[1]


def test_what_cannot_honour_episodes_refuses_them():
    y_true, y_score, columns = stays(100)
    scenario = cs.Scenario(COSTS, **STAYS)
    with pytest.raises(ValueError, match="diagnose weighs rows"):
        cs.diagnose(y_true, scenario, cost_data=columns)
    with pytest.raises(ValueError, match="Partial AUC needs"):
        cs.partial_auc_score(y_true, y_score, scenario)
    with pytest.raises(ValueError, match="nothing of times or episodes"):
        lightgbm_metric(scenario)


def test_one_class_and_another_scale_are_refused():
    with pytest.raises(ValueError, match="only one class: all rows are positive"):
        cs.select([1, 1], [0.2, 0.8], COSTS)
    policy = cs.select([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.8], COSTS)
    with pytest.raises(
        ValueError, match=r"from 10 to 80, but the policy was chosen on scores from 0\.1"
    ):
        cs.Policy.from_json(policy.to_json()).predict([10, 30, 80])
    assert policy.predict([0, 0.99, 1]).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("chosen_on", "far", "allowed"), [((0.1, 0.8), 30.0, 50), ((-4.0, 3.0), 500.0, 500)]
)
def test_how_many_far_scores_put_the_scale_in_doubt(chosen_on, far, allowed):
    """It takes more than 5% of probabilities, and more than half of other scores."""
    policy = cs.select([0, 1], chosen_on, COSTS)

    def with_far(count):
        return np.concatenate([far + np.arange(count), np.linspace(*chosen_on, 1000 - count)])

    assert policy.predict(with_far(allowed))[:allowed].all()
    with pytest.raises(ValueError, match="same scale"):
        policy.predict(with_far(allowed + 1))
