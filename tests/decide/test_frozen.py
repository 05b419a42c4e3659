"""Frozen policies: set by hand, judged by group, and set against each other."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given

import costsweep as cs
from cases import cases, simulate
from costsweep._core.formatting import format_amount
from costsweep._core.spec.scenario import replace

COSTS = cs.Costs(fp=1, fn=9)
Y, NEW = simulate(4000)
SCORES = {"new": NEW, "news": (8 * NEW + np.random.default_rng(5).normal(size=4000)).round()}
WARD = np.array(list("abcd"))[np.arange(4000) % 4]


def policies(scenario=COSTS):
    chosen = cs.select(Y[:2000], {"new": NEW[:2000]}, scenario)
    return {"today": cs.Policy.at(7, scenario, model="news"), "proposed": chosen}


@given(cases())
def test_a_threshold_set_by_hand_is_that_point_of_the_sweep(case):
    costs = case.scenario.costs
    names = {
        x: x if np.ndim(cost) else cost
        for x, cost in vars(costs).items()
        if x in ("tp", "fp", "fn", "tn")
    }
    scenario = replace(case.scenario, costs=cs.Costs(**names)) if names else case.scenario
    policy = cs.Policy.from_json(
        cs.Policy.at(threshold := float(case.y_score[0]), scenario).to_json()
    )
    outcome = policy.evaluate(*case[:2], sample_weight=case.sample_weight, cost_data=vars(costs))
    assert outcome.point == case.call(cs.sweep).at(threshold)
    assert "binds" not in outcome.explain()


def test_a_single_score_gets_a_bool():
    policy = cs.Policy.at(5, model="news")
    assert [policy.predict(x) for x in (5, 4.5, np.int8(9), {"news": 2})] == [
        True,
        False,
        True,
        False,
    ]
    assert type(policy.predict(5)) is bool


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_narrow_scores_get_the_same_decisions_after_a_trip_through_text(kind):
    narrow = NEW.astype(kind)
    read_back = narrow.astype(str).astype(float)
    for costs in (cs.Costs(fp=1, fn=fn) for fn in range(2, 12)):
        from_narrow, from_text = (
            cs.Policy.from_json(cs.select(Y, x, costs).to_json()) for x in (narrow, read_back)
        )
        expected = from_narrow.evaluate(Y, narrow).point
        for policy, scores in ((from_narrow, read_back), (from_text, narrow)):
            assert np.array_equal(policy.predict(scores), from_narrow.predict(narrow))
            point = policy.evaluate(Y, scores).point
            assert (point.threshold, point.tp, point.fp) == (
                policy.threshold,
                expected.tp,
                expected.fp,
            )


def test_rounding_a_huge_score_flags_nothing_for_a_policy_that_flags_nobody():
    with pytest.warns(UserWarning, match="flags nobody"):
        policy = cs.select([1, 0], np.float32([1, 2]), cs.Costs(fp=9, fn=1))
    assert not policy.predict([1e300]).any()


@pytest.mark.parametrize(
    "scenario",
    [
        cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alerts=400),
        cs.Scenario(max_alert_rate=0.2, prevalence=0.03),
    ],
)
def test_each_group_is_judged_as_if_alone(scenario):
    weights, amounts = np.random.default_rng(0).lognormal(size=(2, 4000))
    policy = cs.select(Y, NEW, scenario, cost_data={"amount": 9 * amounts})

    def run(rows, **options):
        options |= {"sample_weight": weights[rows], "cost_data": {"amount": 9 * amounts[rows]}}
        return policy.evaluate(Y[rows], NEW[rows], resamples=40, seed=0, **options)

    found = run(slice(None), by=WARD)
    assert found.groups == {name: run(name == WARD) for name in "abcd"}
    assert found.point == run(slice(None)).point
    for frame in (pd.DataFrame(found.columns()), pl.DataFrame(found.columns())):
        assert list(frame["group"][1:]) == list("abcd")
        assert list(frame["recall_low"][1:]) == [
            x.recall_interval.low for x in found.groups.values()
        ]
    assert pickle.loads(pickle.dumps(found)) == found
    assert list(json.loads(json.dumps(found.to_dict(), allow_nan=False))["groups"]) == list("abcd")
    assert re.search(rf"^c .* {found.groups['c'].point.recall:.1%}", found.explain(), re.MULTILINE)


def test_a_count_set_by_hand_is_a_share_of_each_group():
    policy = cs.Policy.at(0.5, cs.Scenario(COSTS, max_alerts=3))
    found = policy.evaluate([1, 0] * 3, [1, 1, 1, 0, 0, 0], by=list("aabbbb"))
    assert [x.point.violated for x in (found, *found.groups.values())] == [(), ("max_alerts",), ()]


def test_a_group_that_cannot_be_reweighted_is_named():
    policy = cs.Policy.at(0.5, cs.Scenario(COSTS, prevalence=0.1))
    with pytest.warns(cs.UndefinedMetricWarning, match="Left out of the groups: 'b'"):
        assert list(policy.evaluate([1, 0, 0], [1, 0, 1], by=list("aab")).groups) == ["a"]
    assert len(policy.evaluate([1, 0, 0], [1, 0, 1], by=list("aab"), as_observed=True).groups) == 2


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("precision", [None, 0.05, 0.3, 1])
@pytest.mark.parametrize("rate", [None, 0.01, 0.3, 0.9])
def test_the_limits_hold_at_just_the_prevalences_in_the_range(sign, precision, rate):
    scenario, threshold = (
        cs.Scenario(COSTS, min_precision=precision, max_alert_rate=rate),
        sign * 0.6,
    )
    span = cs.Policy.at(threshold, scenario).evaluate(Y, sign * NEW).prevalence_range
    table = cs.sweep(Y, sign * NEW)
    near = [end * factor for end in span or () for factor in (0.999, 1.001) if 0 < end < 0.99]
    for prevalence in [*np.linspace(0.001, 0.999, 50), *near]:
        holds = not table.under(replace(scenario, prevalence=prevalence)).at(threshold).violated
        assert holds == (span is not None and span[0] <= prevalence <= span[1])


@pytest.mark.parametrize(
    "scenario", [cs.Scenario(COSTS, max_alerts=300), cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)))]
)
def test_policies_are_compared_as_they_are(scenario):
    given = policies(scenario)
    found = cs.compare_policies(Y, pd.DataFrame(SCORES), given, seed=0)
    assert (found.policy, found.baseline) == (("proposed", "today"), "today")
    points = {
        name: cs.Policy.at(x.threshold, scenario, model=x.model).evaluate(Y, SCORES).point
        for name, x in given.items()
    }
    assert {name: x.point for name, x in found.held_out.items()} == points
    cost = "cost" if scenario.costs is COSTS else "normalized_cost"
    for prefix, member in {"": cost, "recall_": "recall", "alert_rate_": "alert_rate"}.items():
        gap = getattr(points["proposed"], member) - getattr(points["today"], member)
        low, own, high = (found.columns()[f"{prefix}difference{x}"] for x in ("_low", "", "_high"))
        assert own.tolist() == [gap, 0]
        assert low[0] < gap < high[0]
        assert low[1] == high[1] == 0
    assert pickle.loads(pickle.dumps(found)) == found
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["policy"] == list(found.policy)
    assert len(pl.DataFrame(found.columns())) == 2


def test_a_difference_has_the_interval_of_a_mean_of_paired_costs():
    given = policies()
    found = cs.compare_policies(Y, SCORES, given, resamples=4000, seed=0, baseline="proposed")
    today, proposed = (np.where(x.predict(SCORES), 1 - Y, 9 * Y) for x in given.values())
    gaps = today - proposed
    margin = 1.96 * gaps.std() / np.sqrt(4000)
    ends = found.difference_low[1], found.difference_high[1]
    assert ends == pytest.approx((gaps.mean() - margin, gaps.mean() + margin), abs=margin / 10)


@pytest.mark.parametrize("threshold", [5, 6, 9, 30])
def test_the_sentences_follow_from_the_numbers(threshold):
    scenario = cs.Scenario(COSTS, max_alert_rate=0.3)
    given = {
        name: cs.Policy.at(x, scenario, model="news")
        for name, x in (("today", 6), ("<b>", threshold))
    }
    found = cs.compare_policies(Y, SCORES, given, seed=0)
    text, i = " ".join(str(found).split()), found.policy.index("<b>")
    gap, low, high = (
        4000 * x[i] for x in (found.difference, found.difference_low, found.difference_high)
    )

    def amount(x):
        return f"{format_amount(abs(x))} {'less' if x < 0 else 'more'}"

    if threshold == 6:
        assert "'<b>' costs the same as 'today'." in text
    else:
        assert f"'<b>' costs {amount(gap)} than 'today' on these rows" in text
        near, far = sorted((low, high), key=abs)
        span = (
            f"{format_amount(abs(near))} to {amount(far)}"
            if low * high > 0
            else f"{amount(low)} to {amount(high)}"
        )
        assert f"(95% interval: {span})" in text
        assert ("could be chance" in text) == (low <= 0 <= high)
    assert ("'<b>' breaks the limit" in text) == bool(found.held_out["<b>"].point.violated)
    assert "<b>" not in found._repr_html_()


def test_another_scenario_prices_the_same_decisions():
    given, dearer = policies(), cs.Costs(fp=4, fn=9)
    found = cs.compare_policies(Y, SCORES, given, scenario=dearer, resamples=0)
    for name, policy in given.items():
        assert (
            found.held_out[name].point.cost
            == cs.operating_point(Y, policy.predict(SCORES), dearer).cost
        )
    assert np.isnan(found.difference_low).all()


@pytest.mark.parametrize(
    ("given", "options", "error", "message"),
    [
        ({}, {}, ValueError, "at least one"),
        ({"a": 0.5}, {}, TypeError, "Policy.at"),
        (policies(), {"baseline": "x"}, ValueError, "one of the policies"),
        (policies() | {"b": cs.Policy.at(1, model="new")}, {}, ValueError, "Pass the scenario"),
        (
            policies() | {"b": cs.Policy.at(1, COSTS, model="old")},
            {},
            ValueError,
            "the model 'old'",
        ),
        (policies() | {"b": cs.Policy.at(1, COSTS, pos_label=0)}, {}, ValueError, "Pass pos_label"),
    ],
)
def test_bad_input(given, options, error, message):
    with pytest.raises(error, match=message):
        cs.compare_policies(Y, SCORES, given, **options)


@pytest.mark.parametrize("as_observed", [False, True])
def test_compared_policies_are_judged_by_group_as_each_is_alone(as_observed):
    named = policies(cs.Scenario(COSTS, prevalence=0.02, min_precision=0.1))
    options = {"by": WARD, "as_observed": as_observed, "resamples": 0}
    compared = cs.compare_policies(Y, SCORES, named, **options)
    for name, policy in named.items():
        outcome = compared.held_out[name]
        assert outcome == policy.evaluate(Y, SCORES, **options)
        assert list(outcome.groups) == list("abcd")
        real = outcome.point.tp + outcome.point.fn
        assert real == pytest.approx(Y.sum() if as_observed else 0.02 * len(Y))
