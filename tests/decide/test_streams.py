"""Arrival order, episodes and snoozes, against a replay at every threshold."""

import math
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from costsweep._core.errors import muted
from costsweep._core.spec.scenario import replace
from costsweep._toolkit.intervals import bootstrap
from replay import Stream, StreamReference
from streams import COSTS, PER_ROW, RULES, every_rule, simulated, streams


def assert_point(found, expected):
    assert (found.tp, found.fp) == (expected.tp, expected.fp)
    if found.total_cost is not None:
        assert found.total_cost == pytest.approx(float(expected.total_cost), abs=1e-9)


def test_the_manuals_example():
    columns = {"stay": list("AAAAABBBB"), "hour": [0, 1, 2, 3, 4, 0, 1, 2, 3]}
    y_true, y_score = [0, 0, 0, 1, 1, 0, 0, 0, 0], [0.1, 0.2, 0.6, 0.8, 0.3, 0.7, 0.1, 0.1, 0.5]
    scenario = cs.Scenario(time="hour", episode="stay", snooze=3)
    table = cs.sweep(y_true, y_score, scenario, cost_data=columns)
    assert table.thresholds.tolist() == [math.inf, 0.8, 0.7, 0.6, 0.5, 0.3, 0.2, 0.1]
    assert table.tp.tolist() == [0, 1, 1, 0, 0, 0, 1, 1]
    assert table.fp.tolist() == [0, 0, 1, 2, 3, 3, 3, 3]
    assert (table.fn[0], table.tn[0]) == (1, 8)


@every_rule
@given(data=st.data())
def test_against_the_replay(rule, data):
    stream = data.draw(streams(rule))
    oracle = StreamReference(stream)
    with muted():
        table, found = stream.call(cs.sweep), stream.call(cs.evaluate)
        volume, again = stream.call(cs.partial_voros_score), table.evaluate()
    for expected in oracle.served:
        assert_point(own := table.at(expected.threshold), expected)
        assert own.violated == oracle.violated(expected)
    assert (found.positives, found.negatives) == (oracle.positives, oracle.negatives)
    best = oracle.best()
    for each in (found.best, best and stream.call(cs.best_point), again.best):
        assert (each and each.threshold) == (best and best.threshold)
    for each in (found.partial_voros, volume):
        assert each == pytest.approx(oracle.partial_voros(), abs=1e-9, nan_ok=True)
    with muted():
        rows = cs.evaluate(stream.y_true, stream.y_score, sample_weight=stream.weights)
    assert (found.auc, found.average_precision) == pytest.approx((rows.auc, rows.average_precision))


@every_rule
@given(data=st.data())
def test_a_frozen_threshold_however_the_rows_are_cut_into_batches(rule, data):
    stream = data.draw(streams(rule))
    threshold = data.draw(st.sampled_from(stream.thresholds()))
    policy, expected = cs.Policy.at(threshold, stream.scenario), stream.alerts(threshold)
    policy = cs.Policy.from_json(policy.to_json())
    flagged = policy.predict(stream.y_score, cost_data=stream.columns)
    assert np.flatnonzero(flagged).tolist() == sorted(expected)
    with muted():
        outcome = stream.judge(threshold)
    assert_point(outcome.point, stream.point(threshold))
    if stream.scenario.episode:
        assert sorted(outcome.lead_times) == stream.lead_times(threshold)
        on_positives = sum(stream.weight(i) for i in expected if stream.y_true[i])
        assert outcome.repeats == on_positives - outcome.point.tp
        for count, rows in (
            (outcome.episodes, range(len(flagged))),
            (outcome.episodes_alerted, expected),
        ):
            assert count == sum({stream.episode(i): stream.weight(i) for i in rows}.values())
    if "ranked" not in rule:
        cuts, raised = sorted(data.draw(st.sets(st.integers(0, len(flagged))))), []
        for rows in np.split(np.array(stream.in_order()), cuts):
            batch, earlier = stream.take(rows), stream.take(raised).columns
            raised += [
                *rows[policy.predict(batch.y_score, cost_data=batch.columns, earlier=earlier)]
            ]
        assert raised == expected


@pytest.mark.parametrize("rule", [x for x in RULES if "ranked" not in x and "ward" not in x])
def test_one_dated_row_at_a_time(rule):
    stream, start = simulated(rule, 80, days=3), np.datetime64("2024-03-04T00")
    expected, scenario, raised = stream.alerts(0), stream.scenario, []
    # An hour of 144 minutes makes ten of them a day.
    lengths = {x: getattr(scenario, x) for x in ("per", "snooze")}
    lengths = {x: timedelta(minutes=144 * y) for x, y in lengths.items() if y in (2, 2.5, 10)}
    policy = cs.Policy.at(0, replace(scenario, **lengths))
    columns = stream.columns | {"time": start + stream.columns["time"] * np.timedelta64(144, "m")}
    for i in stream.in_order():
        row, earlier = ({name: x[rows] for name, x in columns.items()} for rows in (i, raised))
        raised += [i] * policy.predict(stream.y_score[i], cost_data=row, earlier=earlier)
    assert raised == expected


@pytest.mark.parametrize("rule", ["snooze", "snooze in arrival", "arrival"])
def test_long_episodes_and_periods(rule):
    """Their sets of rows span several words, and drifting scores move many alerts."""
    stream = simulated(rule, 6000, PER_ROW, days=1)
    time = np.random.default_rng(1).uniform(0, 9000, 6000)
    columns = {"time": time, "card": np.arange(6000) % 2, "staff": np.full(6000, 300)}
    scenario = (
        stream.scenario
        if rule != "arrival"
        else replace(stream.scenario, per="day", max_alerts=300)
    )
    stream = Stream(stream.y_true, stream.y_score + time / 3000, scenario, stream.columns | columns)
    table = stream.call(cs.sweep)
    for threshold in table.thresholds[1::500]:
        assert_point(table.at(threshold), stream.point(threshold))


def test_only_a_very_long_rising_episode_is_refused():
    def call(y_score):
        rows = np.arange(len(y_score))
        scenario = cs.Scenario(COSTS, time="hour", episode="stay", snooze=2)
        return cs.best_point(
            rows % 9 == 0, y_score, scenario, cost_data={"hour": rows, "stay": 0 * rows}
        )

    assert call(np.random.default_rng(0).random(200_000)) is not None
    assert call(np.arange(3000.0)) is not None
    with pytest.raises(ValueError, match=r"starts at row 0 has 200000 rows.*up to 20000 rows"):
        call(np.arange(200_000.0))


@every_rule
def test_every_call_obeys_the_rule(rule):
    stream = simulated(rule, costs=PER_ROW, min_precision=0.3)
    y_true, y_score, scenario, columns, _ = stream
    best = StreamReference(stream).best()
    models, rows = {"good": y_score, "bad": -y_score}, {"cost_data": columns}
    policy = cs.select(y_true, models, scenario, **rows)
    policies = {"chosen": policy, "other": cs.Policy.at(0, scenario, model="good")}
    for point in (
        policy.evaluate(y_true, models, **rows).point,
        cs.compare(y_true, models, scenario, resamples=0, **rows).best[0],
        cs.compare_policies(y_true, models, policies, resamples=0, **rows).held_out["chosen"].point,
        stream._replace(y_score=y_score >= best.threshold).call(cs.operating_point)
        if "ranked" not in rule
        else stream.call(cs.best_point),
    ):
        assert_point(point, best)
    mean = float(best.total_cost) / len(y_true)
    assert stream.call(cs.bootstrap, resamples=100, seed=0).estimate == pytest.approx(mean)
    assert cs.Evaluator(y_true, scenario, **rows)(y_score) == pytest.approx(mean)
    others = replace(scenario, min_precision=None)
    found = cs.limit_map(y_true, models, others, min_precision=0.3, max_alert_rate=1, **rows)
    assert found.values[0].item() == pytest.approx(mean)


@every_rule
def test_ranking_by_saving(rule):
    stream = simulated(rule, costs=PER_ROW)
    policy = stream.call(cs.select, rank="saving")
    by_saving = stream._replace(y_score=policy.priority(stream.y_score, cost_data=stream.columns))
    best = StreamReference(by_saving).best()
    assert policy.threshold == best.threshold
    assert_point(policy.evaluate(*stream[:2], cost_data=stream.columns).point, best)
    flagged = policy.predict(stream.y_score, cost_data=stream.columns)
    assert np.flatnonzero(flagged).tolist() == sorted(by_saving.alerts(best.threshold))


@every_rule
def test_groups_of_whole_periods_are_as_if_alone(rule):
    stream = simulated(rule, costs=PER_ROW)
    by = stream.columns["day"] % 3
    frozen = stream.judge(0.5, by=by).groups
    retuned = cs.compare(
        stream.y_true,
        {"a": stream.y_score},
        stream.scenario,
        by=by,
        resamples=0,
        cost_data=stream.columns,
    ).groups
    for group in range(3):
        own = stream.take(by == group)
        alone = own.judge(0.5)
        assert_point(frozen[group].point, own.point(0.5))
        assert (frozen[group].episodes, frozen[group].repeats) == (alone.episodes, alone.repeats)
        assert frozen[group].periods_over_budget == alone.periods_over_budget
        assert_point(retuned[group].best[0], StreamReference(own).best())


@every_rule
@pytest.mark.parametrize("costs", [PER_ROW, cs.CostRange(fn_to_fp=(3, 9))], ids=["money", "range"])
def test_a_resample_is_a_replay_of_whole_clusters(rule, costs, monkeypatch):
    """Of two clusters, it has one twice or each once."""
    stream = simulated(rule, costs=costs, min_precision=0.25)
    half = stream.columns["day"] % 2
    found = []
    monkeypatch.setattr(bootstrap, "warn_if_often_undefined", lambda *given: found.extend(given[2]))
    with muted():
        stream.call(cs.bootstrap, clusters=half, resamples=40, seed=0)
    expected = []
    for part in (stream, stream.take(half == 0), stream.take(half == 1)):
        oracle = StreamReference(part)
        mean = oracle.best().total_cost / oracle.size
        expected.append(float(mean if oracle.has_currency else oracle.partial_voros()))
    assert np.unique(np.round(found, 9)) == pytest.approx(sorted(expected), abs=1e-8)
