"""Monitoring what was really done, against the forecast, and with episodes."""

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from streams import ward

COSTS = cs.Costs(fp=1, fn=20)


def words(found):
    return " ".join(found.explain().split())


def weeks(count, seed, size=10_000):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"week": np.arange(count * size) // size})
    rows["day"] = np.arange(len(rows)) * 7 // size
    rows["y"] = rng.random(len(rows)) < 0.03
    rows["score"] = rng.normal(2.0 * rows.y)
    return rows


def chosen(scenario=COSTS):
    rows = weeks(4, 0)
    return cs.select(rows.y, rows[["score"]], scenario, cost_data=rows)


def test_the_logged_decisions_are_judged_and_not_the_policys():
    policy, rows = chosen(), weeks(3, 1)
    own = policy.predict(rows)
    log = rows.assign(flagged=own & (rows.week != 1))
    found = policy.monitor(log.y, log)
    assert found.total_saving.estimate == (20 * log.y - ~log.y)[log.flagged].sum()
    assert found.disagreements == own[rows.week == 1].sum() > 0
    assert found.to_dict() == policy.monitor(rows.y, rows.score, flagged=log.flagged).to_dict()
    assert f"In {found.disagreements:,} of the 30,000 cases" in words(found)
    replayed = policy.monitor(rows.y, rows)
    assert (replayed.alerts, replayed.disagreements) == (own.sum(), 0)
    assert "was replayed" in words(replayed)


def test_an_overspent_budget_is_a_broken_limit_of_its_own_group():
    policy = cs.Policy.at(0.5, cs.Scenario(COSTS, max_alerts=1, per="day"))
    log = {"day": [1, 1, 2, 2], "flagged": [True, False, True, True]}
    found = policy.monitor([1, 0, 1, 0], [0.9, 0.8, 0.9, 0.8], cost_data=log, by=log["day"])
    assert (found.violated, found.disagreements) == (("max_alerts",), 1)
    assert [x.violated for x in found.groups.values()] == [(), ("max_alerts",)]


def test_broken_scores_are_noticed_without_labels_and_dated():
    policy, rows = chosen(), weeks(6, 2)
    unknown = np.full(len(rows), np.nan)
    healthy = policy.monitor(unknown, rows, by=rows.week)
    assert not any(x.off_forecast for x in (healthy, *healthy.groups.values()))
    assert words(healthy).startswith("The policy is doing what was forecast")
    rows.loc[rows.week >= 4, "score"] -= 1
    found = policy.monitor(unknown, rows, by=rows.week)
    assert [x.off_forecast for x in found.groups.values()] == [()] * 4 + [("alert_rate",)] * 2
    assert words(found).startswith("The policy has been off its forecast since '4'.")
    seen = found.groups[5].alerts / 10_000 / policy.forecast.alert_rate.estimate
    assert f"{100 * (1 - seen):.0f}% below the forecast" in words(found)


def test_the_candidates_show_what_a_budget_hides():
    policy, rows = chosen(cs.Scenario(COSTS, max_alerts=10, per="day")), weeks(1, 3)
    rows["score"] += 0.7
    found = policy.monitor(np.full(len(rows), np.nan), rows, cost_data=rows)
    assert (found.alerts, found.off_forecast) == (70, ("alert_rate",))
    assert "the share of cases that reach the threshold is" in words(found)


def test_labels_that_stop_agreeing_move_the_precision_and_the_saving():
    policy, rows = chosen(), weeks(1, 4)
    found = policy.monitor(rows.y & (rows.index % 3 == 0), rows)
    assert found.off_forecast == ("precision", "saving")


def test_a_small_difference_is_never_off_however_sure():
    policy, rows = chosen(), weeks(40, 5)
    rows["score"] -= 0.07
    found = policy.monitor(rows.y, rows)
    assert found.alerts / len(rows) < policy.forecast.alert_rate.low
    assert found.off_forecast == ()


@pytest.mark.parametrize("carry_over", [True, False])
def test_with_every_label_episodes_count_as_in_evaluate(carry_over):
    stream = ward(0, carry_over=carry_over)
    point = stream.judge(1.0).point
    found = cs.Policy.at(1.0, stream.scenario).monitor(*stream[:2], cost_data=stream.columns)
    assert (found.alerts, found.misses.low, found.misses.high) == (
        point.tp + point.fp,
        point.fn,
        point.fn,
    )
    assert (found.precision.estimate, found.recall.estimate, found.total_saving.estimate) == (
        pytest.approx((point.precision, point.recall, point.total_saving))
    )


def test_an_audit_of_episodes_draws_them_whole_in_any_batches_and_covers_the_recall():
    stream = ward(1, beds=300, max_alerts=60)
    policy, stay, covered = cs.Policy.at(2.0, stream.scenario), stream.columns["card"], 0
    flagged, truth = (
        policy.predict(stream.y_score, cost_data=stream.columns),
        stream.judge(2.0).point,
    )
    has_alert = np.isin(stay, stay[flagged])
    for seed in range(40):
        audited = policy.audit(stream.y_score, 0.2, seed=seed, cost_data=stream.columns)
        assert np.array_equal(audited, np.isin(stay, stay[audited]) & ~has_alert)
        labels = np.where(audited | has_alert, stream.y_true, np.nan)
        found = policy.monitor(labels, stream.y_score, audited=audited, cost_data=stream.columns)
        covered += found.recall.low <= truth.recall <= found.recall.high
    assert covered >= 37
    assert found.recall.high - found.recall.low < 0.2
    early = stream.take(is_early := stream.columns["time"] < 60)
    in_part = policy.audit(early.y_score, 0.2, seed=seed, cost_data=early.columns)
    assert np.array_equal(in_part & ~has_alert[is_early], audited[is_early])


def test_an_audit_of_single_rows_gives_episodes_only_bounds():
    stream = ward(1)
    policy = cs.Policy.at(2.0, stream.scenario)
    audited = np.arange(len(stream.y_true)) % 5 == 0
    labels = np.where(audited, stream.y_true, np.nan)
    with pytest.warns(UserWarning, match="Only some rows of an episode"):
        found = policy.monitor(labels, stream.y_score, audited=audited, cost_data=stream.columns)
    assert np.isnan(found.misses.estimate)


def test_groups_that_were_audited_at_different_rates_are_estimated_apart():
    rng, covered = np.random.default_rng(0), 0
    site = np.arange(40_000) % 2
    y_true = rng.random(len(site)) < np.where(site, 0.01, 0.1)
    for _ in range(40):
        audited = rng.random(len(site)) < np.where(site, 0.3, 0.02)
        labels = np.where(audited, y_true, np.nan)
        found = cs.Policy.at(1).monitor(labels, np.zeros(len(site)), audited=audited, by=site)
        parts = [x.misses.estimate for x in found.groups.values()]
        assert found.misses.estimate == pytest.approx(sum(parts))
        covered += found.misses.low <= y_true.sum() <= found.misses.high
    assert covered >= 37
