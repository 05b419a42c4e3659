"""A frozen policy is judged on the alerts that it would raise: under its own rule, ties and all."""

import math

import numpy as np
import pytest

import costsweep as cs
from streams import COSTS, simulated

STREAM = simulated("arrival", 3000, days=60)
ROWS, DATA = STREAM[:2], {"cost_data": STREAM.columns}
EPISODES = {"time": "time", "episode": "card"}


def at(**keywords):
    return cs.Policy.at(0.8, cs.Scenario(COSTS, **keywords))


@pytest.mark.parametrize("budget", [3, 3.5, "staff"])
def test_ties_under_a_budget_are_served_as_predict_serves_them(budget):
    order = np.lexsort([STREAM.columns["amount"], STREAM.columns["day"]])
    y_true, y_score, _, columns, *_ = STREAM.take(order)
    tied = (y_score > 0.5) * 1.0
    policy = cs.Policy.at(1, cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alerts=budget, per="day"))
    flagged = policy.predict(tied, cost_data=columns)
    saved = columns["amount"][flagged & y_true].sum() - (flagged & ~y_true).sum()
    alone = policy.evaluate(y_true, tied, cost_data=columns, by=columns["card"] % 2)
    compared = cs.compare_policies(y_true, tied, {"a": policy}, cost_data=columns, resamples=0)
    assert alone.point.total_saving == compared.held_out["a"].point.total_saving == saved
    assert sum(x.point.total_saving for x in alone.groups.values()) == saved


def test_weighted_ties_are_served_as_their_copies_would_be():
    weights, tied = np.arange(3000) % 3 + 1, (STREAM.y_score > 0.5) * 1.0
    policy, copies = at(max_alerts=7, per="day"), np.repeat(np.arange(3000), weights)
    weighted = policy.evaluate(STREAM.y_true, tied, sample_weight=weights, **DATA).point
    flagged = policy.predict(tied[copies], cost_data={"day": STREAM.columns["day"][copies]})
    assert weighted.tp == (flagged & STREAM.y_true[copies]).sum()


@pytest.mark.parametrize(
    "rules",
    [
        [{"max_alerts": 3, "per": "day"}, {"max_alerts": 6, "per": "day"}, {}],
        [{"max_alerts": 3, "per": 10, "time": "time", "queue": x} for x in ("ranked", "arrival")],
        [
            {"max_alerts": 3, "per": 10, "time": "time"},
            {"max_alerts": 9, "per": 30, "time": "time"},
        ],
        [EPISODES | {"snooze": x} for x in (None, 2, math.inf)],
    ],
)
def test_each_policy_keeps_its_own_rule(rules):
    policies, by = {i: at(**x) for i, x in enumerate(rules)}, STREAM.columns["day"] // 30
    compared = cs.compare_policies(*ROWS, policies, by=by, resamples=200, seed=0, **DATA)
    for name, policy in policies.items():
        alone, outcome = policy.evaluate(*ROWS, by=by, **DATA), compared.held_out[name]
        assert outcome.point == alone.point
        assert [x.point for x in outcome.groups.values()] == [
            x.point for x in alone.groups.values()
        ]
        assert f"Under {name}:" in str(compared)
    assert len({x.point.cost for x in compared.held_out.values()}) == len(rules)


def test_the_interval_between_two_budgets_is_that_of_paired_days():
    policies = {k: at(max_alerts=k, per="day") for k in (3, 6)}
    compared = cs.compare_policies(*ROWS, policies, seed=0, resamples=4000, **DATA)
    day = STREAM.columns["day"]
    by_day = [
        [x.point.total_cost for x in policy.evaluate(*ROWS, by=day, **DATA).groups.values()]
        for policy in policies.values()
    ]
    gaps, sizes = np.subtract(*by_day[::-1]), np.bincount(day)
    error = np.sqrt(np.sum((gaps - sizes * gaps.sum() / 3000) ** 2)) / 3000
    i = compared.policy.index(6)
    assert compared.difference[i] == pytest.approx(gaps.sum() / 3000)
    width = compared.difference_high[i] - compared.difference_low[i]
    assert width == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_a_scenario_shares_its_costs_and_limits_and_replaces_only_the_rule_that_it_states():
    policies = {k: at(max_alerts=k, per="day") for k in (3, 6)}

    def compare(**keywords):
        scenario = cs.Scenario(cs.Costs(fp=2, fn=5), **keywords)
        found = cs.compare_policies(*ROWS, policies, scenario=scenario, resamples=0, **DATA)
        return [found.held_out[k].point for k in (3, 6)]

    points = compare(max_alerts=200)
    assert [x.tp + x.fp for x in points] == [180, 360]
    assert [bool(x.violated) for x in points] == [False, True]
    assert points[0].total_cost == 2 * points[0].fp + 5 * points[0].fn
    with pytest.warns(UserWarning, match="6 has a budget of its own"):
        assert [x.tp + x.fp for x in compare(max_alerts=3, per="day")] == [180, 180]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([EPISODES, {}], "do not count the same episodes"),
        ([EPISODES, EPISODES | {"max_alerts": 3, "per": "day", "carry_over": False}], "afresh"),
        ([{"max_alerts": 3, "per": x, "time": "time"} for x in (10, 15)], "these overlap"),
        ([{"min_recall": 0.1}, {}], "Pass the scenario"),
    ],
)
def test_what_cannot_be_compared_is_refused(rules, cause):
    with pytest.raises(ValueError, match=cause):
        cs.compare_policies(*ROWS, {i: at(**x) for i, x in enumerate(rules)}, **DATA)


def test_policies_are_not_ranked_on_one_class():
    with pytest.raises(ValueError, match="all rows are negative"):
        cs.compare_policies([0, 0, 0], [0.1, 0.5, 0.9], {"a": at()})
    assert at().evaluate([0, 0, 0], [0.1, 0.5, 0.9]).point.fp == 1
