"""Episodes and snoozes that go on from one period to the next."""

import json
import math
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate

import costsweep as cs
import costsweep.sklearn
from costsweep._core.errors import muted
from costsweep._core.spec.scenario import replace
from costsweep._toolkit.intervals import bootstrap
from reference import upper_hull
from replay import StreamReference
from streams import COSTS, PER_ROW, ward

RANGE = cs.CostRange(fn_to_fp=(1, 20))
WARDS = {
    "a snooze": {},
    "one place": {"max_alerts": 1},
    "once": {"snooze": math.inf},
    "a snooze of several days": {"snooze": 25, "max_alerts": 2},
    "no snooze": {"snooze": None},
    "a rota": {"max_alerts": "staff", "per": "day"},
    "a budget for each of two wards": {"per": ["ward", 10], "max_alerts": 2},
    "periods that never end": {"per": "ward", "max_alerts": 15},
    "ranked": {"queue": "ranked", "snooze": None},
}
every_ward = pytest.mark.parametrize("rule", WARDS.values(), ids=WARDS)


def test_a_lower_threshold_can_raise_fewer_alerts():
    rows = {"patient": list("ABA"), "hour": [8, 20, 32]}
    rule = {"max_alerts": 1, "per": 24, "queue": "arrival", "snooze": math.inf}
    scenario = cs.Scenario(RANGE, time="hour", episode="patient", **rule)
    table = cs.sweep([0, 1, 1], [0.5, 0.9, 0.9], scenario, cost_data=rows)
    assert (table.tp.tolist(), table.fp.tolist()) == ([0, 2, 0], [0, 0, 1])


def test_the_capacity_is_the_most_alerts_at_any_threshold():
    peaks = 0
    for seed in range(40):
        stream = ward(seed, 3, 60, RANGE, digits=1, snooze=math.inf, max_alerts=1)
        alerts = (table := stream.call(cs.sweep)).tp + table.fp
        if alerts.max() == alerts[-1] or not stream.y_true.any():
            continue
        peaks, oracle = peaks + 1, StreamReference(stream)
        evaluator = cs.Evaluator(stream.y_true, stream.scenario, cost_data=stream.columns)
        for volume in (table.evaluate().partial_voros, evaluator(stream.y_score)):
            assert volume == pytest.approx(oracle.partial_voros(), abs=1e-9)
    assert peaks >= 3


def test_a_patient_is_one_across_midnight():
    times = pd.to_datetime(["2024-01-01 23:50", "2024-01-02 00:10", "2024-01-02 09:00"])
    rows = {"time": times, "stay": [1, 1, 2]}
    rule = {"max_alerts": 1000, "per": timedelta(days=1), "queue": "arrival"}
    scenario = cs.Scenario(COSTS, time="time", episode="stay", snooze=timedelta(hours=6), **rule)
    for carry_over, alerts in ((True, 1), (False, 2)):
        policy = cs.Policy.at(0.5, replace(scenario, carry_over=carry_over))
        assert policy.predict([0.9, 0.9, 0.1], cost_data=rows).sum() == alerts
        outcome = policy.evaluate([1, 1, 0], [0.9, 0.9, 0.1], cost_data=rows)
        assert (outcome.point.tp, outcome.episodes) == (alerts, alerts + 1)


@every_ward
@pytest.mark.parametrize("costs", [PER_ROW, RANGE], ids=["money", "range"])
def test_every_threshold_of_a_busy_ward(rule, costs):
    """It has enough patients for most rows to be ruled out before the replay."""
    stream = ward(0, hours=50, costs=costs, digits=1, min_precision=0.1, **rule)
    oracle, table = StreamReference(stream), stream.call(cs.sweep)
    for expected in oracle.served:
        own = table.at(expected.threshold)
        assert (own.tp, own.fp) == (expected.tp, expected.fp)
        assert own.total_cost is None or own.total_cost == pytest.approx(float(expected.total_cost))
    found, models = stream.call(cs.evaluate), {"a": -stream.y_score, "b": stream.y_score}
    assert found.best.threshold == oracle.best().threshold
    assert found.feasible_hull.thresholds.tolist() == [
        x.threshold for x in upper_hull(oracle.feasible)
    ]
    options = {"cost_data": stream.columns, "metric": "partial_voros"}
    compared = cs.compare(stream.y_true, models, stream.scenario, resamples=0, **options)
    for volume in (
        found.partial_voros,
        cs.Evaluator(stream.y_true, stream.scenario, **options)(stream.y_score),
        compared.value[compared.model.index("b")],
    ):
        assert volume == pytest.approx(oracle.partial_voros(), abs=1e-9)


@every_ward
def test_the_sweep_of_distinct_scores_is_what_predict_does(rule):
    """The two share no replay, so this reaches sizes at which the oracle would be slow."""
    stream = ward(1, beds=40, hours=400, digits=9, **rule)
    table, (y_true, y_score, scenario, columns, _) = stream.call(cs.sweep), stream
    for threshold in np.quantile(y_score, np.linspace(0, 1, 40)):
        flagged = cs.Policy.at(threshold, scenario).predict(y_score, cost_data=columns)
        point, caught = table.at(threshold), len(set(columns["card"][flagged & y_true]))
        assert (point.tp, point.tp + point.fp) == (caught, flagged.sum())


@pytest.mark.parametrize("snooze", [0, 6, math.inf])
@pytest.mark.parametrize("budget", ["never reached", "reached only at low thresholds"])
def test_a_budget_that_is_not_reached_changes_nothing(snooze, budget):
    stream = ward(2, costs=PER_ROW, snooze=snooze, max_alerts=1000 if "never" in budget else 11)
    free = stream._replace(
        scenario=replace(stream.scenario, max_alerts=None, per=None, queue="ranked")
    )
    capped, expected = (x.judge(3.0, resamples=200, seed=0) for x in (stream, free))
    assert capped.periods_over_budget == 0
    assert capped.point == expected.point
    assert capped.cost_interval == expected.cost_interval
    assert np.array_equal(capped.lead_times, expected.lead_times)


def test_whole_weights_in_a_ranked_queue_are_copies_of_episodes():
    stream = ward(3, costs=PER_ROW, digits=9, queue="ranked", snooze=None, max_alerts=7)
    weights = np.random.default_rng(0).integers(1, 4, 999)[stream.columns["card"]]
    copies = stream.take(rows := np.repeat(np.arange(len(weights)), weights))
    copies.columns["card"] = (
        copies.columns["card"] * 3 + np.arange(len(rows)) - np.searchsorted(rows, rows)
    )
    weighted, expected = stream._replace(weights=weights).call(cs.sweep), copies.call(cs.sweep)
    for threshold in expected.thresholds:
        own, other = weighted.at(threshold), expected.at(threshold)
        assert (own.tp, own.fp, own.total_cost) == pytest.approx(
            (other.tp, other.fp, other.total_cost)
        )


@pytest.mark.parametrize("by_days", [False, True])
def test_a_resample_takes_episodes_with_the_alerts_that_they_got(by_days, monkeypatch):
    """Of two clusters, it has one twice or each once. An episode goes with its first day."""
    stream, found = ward(4, hours=60, digits=1), []
    card, day = stream.columns["card"], stream.columns["day"]
    half = np.array([day[card == x].min() if by_days else x for x in card]) % 2
    monkeypatch.setattr(bootstrap, "warn_if_often_undefined", lambda *given: found.extend(given[2]))
    with muted():
        stream.call(cs.bootstrap, clusters=day % 2 if by_days else half, resamples=40, seed=0)
    alerts, expected = [stream.alerts(x) for x in stream.thresholds()], []
    for rows in (half >= 0, half == 0, half == 1):
        real, costs = len(set(card[rows & stream.y_true])), []
        for raised in ([i for i in each if rows[i]] for each in alerts):
            caught = len(stream.first_positives(raised))
            costs.append(len(raised) - caught + 7 * (real - caught))
        expected.append(min(costs) / rows.sum())
    assert np.unique(np.round(found, 9)) == pytest.approx(sorted(expected), abs=1e-8)


def test_clusters_that_split_both_periods_and_episodes_are_refused():
    stream = ward(0)
    with pytest.raises(ValueError, match="each episode belong together"):
        stream.judge(1, resamples=100, clusters=stream.columns["ward"])


def test_a_schedule_need_not_be_in_order_of_threshold():
    rows = {"card": list("ABACDC"), "time": [1, 2, 11, 21, 22, 31]}
    scenario = ward(
        0, costs=cs.CostRange(fn_to_fp=(0.1, 10)), max_alerts=1, snooze=math.inf
    ).scenario
    policy = cs.select([1, 1, 1, 1, 0, 1], [0.5, 0.9, 0.9] * 2, scenario, cost_data=rows)
    assert [x.threshold for x in policy.schedule] == [0.9, 0.5]
    assert cs.Policy.from_json(policy.to_json()) == policy


def test_stored_policies_start_each_period_afresh_as_they_did():
    stream = ward(0)
    document = json.loads(cs.Policy.at(1, stream.scenario).to_json()) | {"version": 3}
    del document["forecast"]
    for key in ("zone", "onset", "carry_over"):
        del document["scenario"][key]
    afresh = replace(stream.scenario, carry_over=False)
    assert cs.Policy.from_json(json.dumps(document)).scenario == afresh
    state = {x: y for x, y in vars(stream.scenario).items() if x in document["scenario"]}
    start = b"ccostsweep._spec.scenario\nScenario\n)\x81"
    assert pickle.loads(start + pickle.dumps(state, 2)[2:-1] + b"b.") == afresh
    assert pickle.loads(pickle.dumps(stream.scenario)).carry_over


def test_policies_with_and_without_a_cap_can_be_compared():
    stream = ward(5)
    free = replace(stream.scenario, max_alerts=None, per=None, queue="ranked")
    policies = {"capped": cs.Policy.at(1, stream.scenario), "free": cs.Policy.at(1, free)}
    found = cs.compare_policies(*stream[:2], policies, seed=0, cost_data=stream.columns)
    assert found.held_out["capped"].point == stream.judge(1).point
    assert np.isfinite(found.difference_low).all()
    policies["free"] = cs.Policy.at(1, replace(stream.scenario, carry_over=False))
    with pytest.raises(ValueError, match="same carry_over"):
        cs.compare_policies(*stream[:2], policies, cost_data=stream.columns)


def test_a_query_refuses_to_carry_an_episode():
    scenario = ward(0, snooze=math.inf).scenario
    with pytest.raises(ValueError, match="carry_over=False"):
        cs.Policy.at(1, scenario).to_sql("rows", score="p")


def test_a_ranked_queue_cannot_alert_once_in_all():
    with pytest.raises(ValueError, match="queue='arrival'"):
        ward(0, queue="ranked", snooze=math.inf)


def test_folds_that_are_replayed_alone_must_keep_episodes_whole():
    stream = ward(0)
    parts = [stream.take(stream.columns["day"] % 2 == x) for x in (0, 1)]
    suite = {"ward": [(x.y_true, {"a": x.y_score, "b": -x.y_score}, x.columns) for x in parts]}
    with pytest.raises(ValueError, match=r"episode of row \d+ is split.*without folds"):
        cs.compare_suite(suite | {"again": suite["ward"]}, stream.scenario)
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="CostTunedClassifier"),
    ):
        cross_validate(
            LogisticRegression(),
            stream.y_score[:, None],
            stream.y_true,
            scoring=costsweep.sklearn.make_scorer(stream.scenario),
            cv=GroupKFold(2),
            params={"groups": stream.columns["day"], "cost_data": pd.DataFrame(stream.columns)},
            error_score="raise",
        )
