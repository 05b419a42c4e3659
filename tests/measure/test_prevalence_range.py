"""A range of prevalence, against its two ends and its middle."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

import costsweep as cs
from cases import SHARES, column
from costsweep._core.errors import muted
from costsweep._core.spec.scenario import replace

COSTS = cs.Costs(fp=1, fn=9)
ENDS = st.lists(st.sampled_from([0.01, 0.1, 0.25, 0.5, 0.9]), min_size=2, max_size=2, unique=True)
LIMITS = st.fixed_dictionaries(
    {},
    optional=dict.fromkeys(("min_precision", "max_alert_rate", "min_recall", "max_fpr"), SHARES)
    | {"max_alerts": st.integers(0, 20)},
)


def rows(size, seed=0):
    rng = np.random.default_rng(seed)
    y_true = rng.random(size) < 0.1
    return y_true, rng.standard_normal(size) + 1.5 * y_true


def words(outcome):
    return " ".join(outcome.explain().split())


def assert_best_of_both_ends(y_true, y_score, scenario, **options):
    low, high = scenario.prevalence
    at_low, at_high, middle = (
        cs.sweep(y_true, y_score, replace(scenario, prevalence=x), **options)
        for x in (low, high, (low + high) / 2)
    )
    table, feasible = (
        cs.sweep(y_true, y_score, scenario, **options),
        at_low.feasible & at_high.feasible,
    )
    assert table.feasible.tolist() == feasible.tolist()
    assert table.cost == pytest.approx((at_low.cost + at_high.cost) / 2)
    found = [cs.evaluate(y_true, y_score, scenario, **options).best, table.evaluate().best]
    if not feasible.any():
        assert found == [None, None]
        return
    for best in (*found, cs.best_point(y_true, y_score, scenario, **options)):
        assert best.cost == pytest.approx(middle.cost[feasible].min())
        assert at_low.at(best.threshold).violated + at_high.at(best.threshold).violated == ()


@given(st.integers(2, 30), ENDS, LIMITS, st.data())
def test_a_threshold_must_meet_the_limits_at_both_ends(size, ends, limits, data):
    y_true = data.draw(column(st.booleans(), size, bool))
    y_true[:2] = True, False
    y_score = data.draw(column(st.integers(0, 9), size, float))
    weights = data.draw(st.none() | column(st.sampled_from([0.5, 1, 3]), size, float))
    costs = data.draw(st.sampled_from([COSTS, cs.Costs(fp=1, fn=np.arange(size) + 1)]))
    scenario = cs.Scenario(costs, prevalence=sorted(ends), **limits)
    with muted():
        assert_best_of_both_ends(y_true, y_score, scenario, sample_weight=weights)


@pytest.mark.parametrize("limits", [{"min_precision": 0.3}, {"max_alert_rate": 0.06}])
def test_on_rows_enough_to_be_pruned(limits):
    scenario = cs.Scenario(COSTS, prevalence=(0.05, 0.2), **limits)
    assert_best_of_both_ends(*rows(200_000), scenario)
    policy = cs.select(*rows(200_000), scenario)
    assert policy.threshold == cs.best_point(*rows(200_000), scenario).threshold
    middle = cs.best_point(*rows(200_000), replace(scenario, prevalence=0.125))
    assert policy.evaluate(*rows(200_000))._at_middle.cost == middle.cost


def test_the_region_is_the_intersection_of_the_ends_regions():
    scenario = cs.Scenario(cs.CostRange(t=(0.2, 0.6)), min_precision=0.2, max_alert_rate=0.3)
    y_true, y_score = rows(300)
    found = cs.evaluate(y_true, y_score, replace(scenario, prevalence=(0.1, 0.4)))
    fpr, tpr = np.meshgrid(*[(np.arange(1000) + 0.5) / 1000] * 2)
    inside = np.ones_like(fpr, bool)
    for p in (0.1, 0.4):
        rate = p * tpr + (1 - p) * fpr
        inside &= (rate <= 0.3) & (p * tpr >= 0.2 * rate)
    assert ConvexHull(found.feasible_region).volume == pytest.approx(inside.mean(), abs=3e-4)
    table = cs.sweep(y_true, y_score, replace(scenario, prevalence=(0.1, 0.4)))
    own = (1 - table.metric("specificity"))[table.feasible], table.metric("recall")[table.feasible]
    shares = [
        np.mean(
            (t * fpr + (1 - t) * (1 - tpr))[inside] >= np.min(t * own[0] + (1 - t) * (1 - own[1]))
        )
        for t in 0.2 + 0.4 * (np.arange(40) + 0.5) / 40
    ]
    assert found.partial_voros == pytest.approx(np.mean(shares), abs=2e-3)
    under = tpr <= np.interp(fpr, (1 - table.metric("specificity")), table.metric("recall"))
    area = cs.partial_auc_score(y_true, y_score, replace(scenario, prevalence=(0.1, 0.4)))
    assert area == pytest.approx(under[inside].mean(), abs=3e-3)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_a_policy_keeps_its_range_and_says_what_the_margin_costs(confidence):
    valid, scenario = rows(5000), cs.Scenario(COSTS, min_precision=0.3, prevalence=(0.05, 0.15))
    policy, low, middle = (
        cs.select(*valid, replace(scenario, prevalence=x), limit_confidence=confidence)
        for x in (scenario.prevalence, 0.05, 0.1)
    )
    assert policy.threshold >= low.threshold > middle.threshold
    outcome = policy.evaluate(*valid)
    extra = outcome.point.total_cost - middle.evaluate(*valid).point.total_cost
    assert f"the margin for that range costs {extra:.4g} in all" in words(outcome)
    assert "meet every limit while real cases are 5% to 15% of all" in words(outcome)
    for again in (cs.Policy.from_json(policy.to_json()), pickle.loads(pickle.dumps(policy))):
        assert (again, words(again.evaluate(*valid))) == (policy, words(outcome))


def test_a_breach_names_the_end_at_which_it_happens():
    scenario = cs.Scenario(COSTS, min_precision=0.4, max_alert_rate=0.08, prevalence=(0.05, 0.15))
    text = words(cs.Policy.at(1.7, scenario).evaluate(*rows(5000)))
    low, high = (
        cs.Policy.at(1.7, replace(scenario, prevalence=x)).evaluate(*rows(5000)).point
        for x in scenario.prevalence
    )
    assert f"with {100 * low.precision:.4g}% when real cases are 5% of all" in text
    assert f"with {100 * high.alert_rate:.4g}% when real cases are 15% of all" in text


def test_intervals_groups_and_maps_keep_the_range():
    (y_true, y_score), scenario = (
        rows(2000),
        cs.Scenario(COSTS, min_precision=0.3, prevalence=(0.05, 0.15)),
    )
    best = cs.best_point(y_true, y_score, scenario).cost
    assert best > cs.best_point(y_true, y_score, replace(scenario, prevalence=0.1)).cost
    found = cs.bootstrap(y_true, y_score, scenario, metric="best_cost", seed=0)
    assert found.low < found.estimate == best < found.high
    assert cs.compare(y_true, {"a": y_score}, scenario, resamples=0).best[0].cost == best
    grid = cs.limit_map(
        y_true,
        {"a": y_score},
        replace(scenario, min_precision=None),
        min_precision=[0.3],
        max_alert_rate=[1],
    )
    assert np.ravel(grid.values).tolist() == [best]
    assert cs.Evaluator(y_true, scenario, metric="best_cost")(y_score) == best


def test_a_budget_takes_a_range_unless_another_limit_would_rest_on_it():
    (y_true, y_score), days = rows(500), {"day": np.arange(500) // 50}
    scenario = cs.Scenario(COSTS, max_alerts=5, per="day", prevalence=(0.05, 0.15))
    found, middle = (
        cs.best_point(y_true, y_score, x, cost_data=days)
        for x in (scenario, replace(scenario, prevalence=0.1))
    )
    assert found == middle
    with pytest.raises(ValueError, match="min_recall cannot be kept over a range"):
        cs.select(y_true, y_score, replace(scenario, min_recall=0.1), cost_data=days)


def test_the_forms_of_a_range():
    assert cs.Scenario(prevalence=[0.1, 0.2]) == cs.Scenario(prevalence=np.array([0.1, 0.2]))
    assert cs.Scenario(prevalence=(0.1, 0.1)).prevalence == 0.1
    for bad, message in [((0.2, 0.1), "low end first"), ((0, 0.1), "above 0"), ((0.1,), "a pair")]:
        with pytest.raises(ValueError, match=message):
            cs.Scenario(prevalence=bad)
