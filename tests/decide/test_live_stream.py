"""A policy inside a service: one row or one batch at a time, with restarts and late rows."""

import math
import pickle
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import costsweep as cs
from costsweep._core.engine import running
from streams import COSTS, PER_ROW, every_rule, simulated, streams

DAY = timedelta(days=1)
START = datetime(2025, 3, 28)


def row_of(columns, i):
    return {name: x[i].item() for name, x in columns.items()}


def policy_of(stream, threshold):
    return cs.Policy.at(threshold, stream.scenario)


def as_they_come(stream, threshold):
    """The rule in the order of the rows, with a snooze that reaches both ways."""
    scenario, used, alerts = stream.scenario, Counter(), []
    is_ranked = scenario.per is not None and scenario.queue == "ranked"
    for i, score in enumerate(stream.y_score):
        time, period = stream.value("time", i), stream.period(i)
        same = [j for j in alerts if stream.episode(j) == stream.episode(i)]
        if is_ranked:
            is_snoozed = any(stream.period(j) == period for j in same)
        else:
            is_snoozed = any(
                abs(time - stream.value("time", j)) < (scenario.snooze or 0) for j in same
            )
        is_full = scenario.per is not None and used[period] >= stream.value(scenario.max_alerts, i)
        if score >= threshold and not (is_snoozed or is_full):
            used[period] += 1
            alerts.append(i)
    return alerts


def whole_batches(stream, cuts):
    """Rows in order of time, cut anywhere, or between periods if a queue is ranked."""
    scenario, rows = stream.scenario, np.array(stream.in_order())
    if scenario.per is not None and scenario.queue == "ranked":
        cuts = [x for x in cuts if stream.period(rows[x - 1]) != stream.period(rows[x])]
    return np.split(rows, sorted(cuts))


@every_rule
@settings(max_examples=60)
@given(data=st.data())
def test_a_stream_and_predict_in_batches_match_one_replay(rule, data):
    stream = data.draw(streams(rule))
    threshold = data.draw(st.sampled_from(stream.thresholds()))
    policy, size = policy_of(stream, threshold), len(stream.y_true)
    is_ranked = stream.scenario.per is not None and stream.scenario.queue == "ranked"
    live, log = policy.stream(), pd.DataFrame()
    streamed, predicted = np.zeros((2, size), bool)
    for rows in whole_batches(stream, data.draw(st.lists(st.integers(1, size - 1), max_size=5))):
        batch = stream.take(rows)
        if data.draw(st.booleans()):
            live = policy.stream(pickle.loads(pickle.dumps(live.alerts)))
        if is_ranked or data.draw(st.booleans()):
            streamed[rows] = live.predict(batch.y_score, cost_data=batch.columns)
        else:
            streamed[rows] = [
                live.decide(stream.y_score[i], row_of(stream.columns, i)) for i in rows
            ]
        predicted[rows] = policy.predict(batch.y_score, cost_data=batch.columns, earlier=log)
        log = pd.concat([log, pd.DataFrame(batch.columns).assign(flagged=predicted[rows])])
    expected = sorted(stream.alerts(threshold))
    assert np.flatnonzero(streamed).tolist() == np.flatnonzero(predicted).tolist() == expected


@every_rule
@settings(max_examples=20)
@given(data=st.data())
def test_a_late_row_is_decided_when_it_arrives(rule, data):
    stream = data.draw(streams(rule))
    threshold = data.draw(st.sampled_from(stream.thresholds()))
    policy, flagged = policy_of(stream, threshold), []
    live, table = policy.stream(), pd.DataFrame(stream.columns)
    for i, score in enumerate(stream.y_score):
        row, log = row_of(stream.columns, i), table[:i].assign(flagged=np.array(flagged, bool))
        flagged.append(live.decide(score, row))
        assert policy.predict(score, cost_data=row, earlier=log) is flagged[-1]
    assert np.flatnonzero(flagged).tolist() == as_they_come(stream, threshold)


@every_rule
@pytest.mark.parametrize("restarts", [False, True])
def test_forgetting_changes_no_decision(rule, restarts, monkeypatch):
    monkeypatch.setattr(running, "_SPARE", 4)
    stream = simulated(rule, 1500, days=60)
    stream = stream.take(np.array(stream.in_order()))
    policy, flagged = policy_of(stream, 0.5), []
    live = policy.stream()
    for i, score in enumerate(stream.y_score):
        if restarts and i % 97 == 0:
            live = policy.stream(live.alerts)
        flagged.append(live.decide(score, row_of(stream.columns, i)))
    assert np.flatnonzero(flagged).tolist() == as_they_come(stream, 0.5)


def capped(places=2, **more):
    scenario = cs.Scenario(COSTS, max_alerts=places, per=DAY, time="at", queue="arrival", **more)
    return cs.Policy.at(0.5, scenario)


def test_memory_holds_only_open_periods_and_live_snoozes():
    live = capped(20, episode="card", snooze=timedelta(hours=6)).stream()
    for i in range(24_000):
        live.decide(0.9, {"at": START + timedelta(hours=i), "card": i})
    assert 20 < len(live.alerts["at"]) <= 60
    assert len(live._running._alerts) + live._running._log.names < 1500


def test_a_row_from_a_closed_period_gets_no_place_and_stops_no_other():
    policy = capped()
    live = policy.stream()
    for day in range(10):
        live.predict([0.9] * 3, cost_data={"at": [START + day * DAY] * 3})
    live = policy.stream(live.alerts)
    with pytest.warns(UserWarning, match="came so late"):
        flagged = live.predict([0.9, 0.9], cost_data={"at": [START, START + 10 * DAY]})
    assert flagged.tolist() == [False, True]


def test_one_time_far_in_the_future_closes_no_period():
    policy = capped()
    live = policy.stream()
    times = [START, START + DAY, START + DAY, datetime(2099, 1, 1)]
    assert live.predict([0.9] * 4, cost_data={"at": times}).all()
    live = policy.stream(live.alerts)
    assert [live.decide(0.9, {"at": START + x * DAY}) for x in (0, 0, 1, 2)] == [1, 0, 0, 1]


def test_threads_never_overspend():
    live, interval = capped(50).stream(), sys.getswitchinterval()
    rows = [{"at": START + (i // 2000) * DAY} for i in range(4000)]
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as threads:
            flagged = list(threads.map(lambda row: live.decide(0.9, row), rows))
    finally:
        sys.setswitchinterval(interval)
    assert (sum(flagged[:2000]), sum(flagged[2000:])) == (50, 50)


@pytest.mark.parametrize(
    ("score", "row"),
    [
        (math.nan, {"at": START, "card": 1}),
        (None, {"at": START, "card": 1}),
        ([0.9], {"at": START, "card": 1}),
        (0.9, None),
        (0.9, {"at": START}),
        (0.9, {"at": None, "card": 1}),
        (0.9, {"at": pd.NaT, "card": 1}),
        (0.9, {"at": "soon", "card": 1}),
        (0.9, {"at": 7, "card": 1}),
        (0.9, {"at": START.replace(tzinfo=timezone.utc), "card": 1}),
        (0.9, {"at": START, "card": None}),
        (0.9, {"at": START, "card": math.nan}),
        (0.9, {"at": START, "card": "1"}),
    ],
)
def test_a_bad_row_raises_and_changes_nothing(score, row):
    live = capped(3, episode="card", snooze=DAY).stream()
    assert all(live.decide(0.9, {"at": START, "card": x}) for x in (8, 9))
    before = pd.DataFrame(live.alerts)
    with pytest.raises((ValueError, TypeError, KeyError)):
        live.decide(score, row)
    assert pd.DataFrame(live.alerts).equals(before)
    assert [live.decide(0.9, {"at": START, "card": x}) for x in (1, 2)] == [True, False]


@pytest.mark.parametrize(
    "written",
    [
        lambda x: x,
        lambda x: x.to_pydatetime(),
        lambda x: x.isoformat(),
        lambda x: x.tz_convert("UTC").to_pydatetime(),
        lambda x: x.tz_convert("Asia/Tokyo"),
    ],
)
def test_single_rows_are_cut_on_the_zones_clock(written):
    times = pd.date_range("2025-03-28", periods=120, freq="h", tz="Europe/Berlin")
    policy = capped(zone="Europe/Berlin")
    live = policy.stream()
    flagged = [live.decide(0.9, {"at": written(x)}) for x in times]
    assert flagged == (pd.Series(times.date).groupby(times.date).cumcount() < 2).tolist()


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_short_cut_for_one_row_ranks_by_saving_as_a_batch_does(kind, monkeypatch):
    stream = simulated("arrival", 2000, PER_ROW, days=100)
    stream = stream.take(np.array(stream.in_order()))
    stream.columns["amount"] += 1
    scores = stream.y_score.astype(kind)
    policy = stream._replace(y_score=scores).call(cs.select, rank="saving")
    expected = policy.predict(scores, cost_data=stream.columns).tolist()
    live, batches = policy.stream(), []
    monkeypatch.setattr(
        live, "predict", lambda *x, **y: batches.append(1) or cs.Stream.predict(live, *x, **y)
    )
    assert [live.decide(x, row_of(stream.columns, i)) for i, x in enumerate(scores)] == expected
    assert 0 < len(batches) < 5 < sum(expected)


def test_a_log_counts_only_its_alerts_and_other_tables_must_fit_the_budget():
    policy, now = capped(), {"at": [START] * 3}
    log = pd.DataFrame({"at": [START] * 5, "flagged": [True, False, False, False, False]})
    assert policy.predict([0.9] * 3, cost_data=now, earlier=log).tolist() == [True, False, False]
    with pytest.raises(ValueError, match=r"5 rows in one day.*cannot hold only alerts"):
        policy.predict([0.9] * 3, cost_data=now, earlier=log[["at"]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not policy.predict([0.9] * 3, cost_data=now, earlier=log.assign(flagged=True)).any()


def test_a_stream_without_a_rule_has_nothing_to_carry_and_none_can_be_copied():
    live = cs.Policy.at(0.5).stream()
    assert (live.decide(0.5), live.decide(0.4), live.alerts) == (True, False, {})
    with pytest.raises(ValueError, match="has neither"):
        cs.Policy.at(0.5).stream({"at": [1]})
    with pytest.raises(TypeError, match="each copy would spend"):
        pickle.dumps(capped().stream())
