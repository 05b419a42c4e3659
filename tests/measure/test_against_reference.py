"""Every entry point against the oracle."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import DISTRIBUTIONS, LARGE, Case, budgeted_cases, cases, simulate
from costsweep._core.engine import curve_under
from costsweep._core.measures.metrics import METRICS
from reference import upper_hull

pytestmark = pytest.mark.filterwarnings("ignore:The limits leave a region with no area")


def close(expected, absolute=1e-12):
    return pytest.approx(np.array(expected, dtype=float), rel=1e-12, abs=absolute, nan_ok=True)


def assert_point(point, expected, reference):
    tp, fp, p, n = expected.tp, expected.fp, reference.positives, reference.negatives
    assert [point.tp, point.fp, point.fn, point.tn] == close([tp, fp, p - tp, n - fp])
    assert point.precision == close(tp / (tp + fp) if tp + fp else math.nan)
    assert [point.recall, point.fpr, point.alert_rate] == close(
        [tp / p, fp / n, (tp + fp) / (p + n)]
    )
    assert point.normalized_cost == close(reference.normalized_cost(expected), 1e-10)
    assert point.weighted_accuracy == 1 - point.normalized_cost
    assert point.violated == reference.violated(expected)
    if reference.has_currency:
        assert point.total_cost == close(expected.total_cost, 1e-10)
        assert point.cost == close(expected.total_cost / (p + n))
        saving = reference.points[0].total_cost - expected.total_cost
        assert point.total_saving == close(saving, 1e-10)
    else:
        assert point.cost is point.total_cost is point.total_saving is None


def assert_points(table, expected):
    assert table.thresholds.tolist() == [point.threshold for point in expected]
    assert table.tp == close([point.tp for point in expected])
    assert table.fp == close([point.fp for point in expected])


def assert_evaluation(case, **options):
    result, reference = case.call(cs.evaluate, **options), case.reference()
    if (best := reference.best()) is None:
        assert result.best is None
    else:
        assert result.best.threshold == best.threshold
        assert_point(result.best, best, reference)
    assert [result.positives, result.negatives] == close([reference.positives, reference.negatives])
    assert_points(result.hull, upper_hull(reference.points))
    assert_points(result.feasible_hull, upper_hull(reference.feasible))
    assert result.auc == close(reference.auc())
    assert result.average_precision == close(reference.average_precision())
    assert result.partial_voros == close(reference.partial_voros(), 1e-9)
    assert result.voros == close(reference.voros(), 1e-9)
    assert result.retuned_normalized_cost == close(reference.retuned_normalized_cost(), 1e-9)


@settings(max_examples=2 * settings.default.max_examples)
@given(cases())
def test_evaluate(case):
    assert_evaluation(case)


@settings(max_examples=2 * settings.default.max_examples)
@given(budgeted_cases())
def test_a_budget_for_each_period(case):
    assert_evaluation(case)
    table, reference = case.call(cs.sweep), case.reference()
    assert_points(table, reference.served)
    assert table.fn == close([reference.positives - x.tp for x in reference.served])
    assert table.feasible.tolist() == [x in reference.feasible for x in reference.served]
    assert table.evaluate() == case.call(cs.evaluate)
    assert case.call(cs.partial_voros_score) == close(reference.partial_voros(), 1e-9)
    if best := reference.best():
        assert_point(case.call(cs.best_point), best, reference)


@settings(max_examples=settings.default.max_examples // 6)
@given(cases(costs=st.sampled_from(DISTRIBUTIONS)))
def test_evaluate_under_a_scipy_distribution(case):
    assert_evaluation(case)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("per_row", [False, True])
def test_evaluate_on_the_threaded_path(weighted, per_row):
    size = LARGE // 2
    y_true, y_score = simulate(size, "logits")
    rng = np.random.default_rng(1)
    costs = cs.CostRange(fn_to_fp=(2, 20))
    if per_row:
        costs = cs.Costs(tp=1, fp=1, fn=rng.integers(0, 20, size))
    scenario = cs.Scenario(costs, min_precision=0.4, max_alert_rate=0.15, min_recall=0.1)
    weights = rng.integers(0, 20, size) if weighted else None
    assert_evaluation(Case(y_true, np.round(300 * y_score), scenario, weights), threads=2)


@given(cases())
def test_sweep(case):
    table, reference = case.call(cs.sweep), case.reference()
    points = reference.points
    assert_points(table, points)
    assert table.fn == close([reference.positives - point.tp for point in points])
    assert table.tn == close([reference.negatives - point.fp for point in points])
    assert table.feasible.tolist() == [not reference.violated(point) for point in points]
    normalized_costs = [reference.normalized_cost(point) for point in points]
    assert 1 - table.weighted_accuracy == close(normalized_costs, 1e-10)
    if reference.has_currency:
        assert table.cost == close([point.total_cost / reference.size for point in points])
    else:
        assert table.cost is None


@given(cases(), st.data())
def test_one_threshold(case, data):
    reference = case.reference()
    expected = data.draw(st.sampled_from(reference.points))
    assert_point(case.call(cs.sweep).at(expected.threshold), expected, reference)

    decided = case._replace(y_score=case.y_score >= expected.threshold)
    point = decided.call(cs.operating_point)
    assert math.isnan(point.threshold)
    assert_point(point, expected, reference)
    assert decided.call(cs.weighted_accuracy_score) == point.weighted_accuracy


@given(cases(), st.floats(0, 1).map(lambda t: round(t, 3)))
def test_region_and_lesser_area(case, t):
    result, reference = case.call(cs.evaluate), case.reference()
    region = reference.region()
    if region.area > 1e-14:
        expected = {tuple(np.round(np.array(corner, float), 9)) for corner in region.corners}
        assert sorted(map(tuple, np.round(result.feasible_region, 9))) == sorted(expected)
    area = reference.lesser_area(reference.feasible, region)(t) if reference.feasible else 0
    assert result.lesser_area(t) == close(area)


@given(cases())
def test_every_entry_point_gives_the_same_bits_as_evaluate(case):
    result = case.call(cs.evaluate)
    assert case.call(cs.sweep).evaluate() == result
    np.testing.assert_equal(case.call(cs.partial_voros_score), result.partial_voros)
    assert case.call(cs.voros_score) == result.voros
    if result.best is None:
        with pytest.raises(cs.InfeasibleError, match="min_recall"):
            case.call(cs.best_point)
    else:
        assert case.call(cs.best_point) == result.best
    if case.scenario.prevalence is None:
        options = {"sample_weight": case.sample_weight}
        assert cs.roc_auc_score(*case[:2], **options) == result.auc
        assert cs.average_precision_score(*case[:2], **options) == result.average_precision


@given(cases())
def test_partial_auc(case):
    assert case.call(cs.partial_auc_score) == close(case.reference().partial_auc(), 1e-11)


@given(cases(), st.sampled_from(["accuracy", "youden", "topleft", "recall"]))
def test_rules(case, rule):
    expected = case.reference().by_rule(rule)
    assume(expected)
    assert case.call(cs.best_point, rule=rule).threshold == expected.threshold


COST_BLIND = """accuracy recall precision specificity npv jaccard f1 informedness markedness mcc
    kappa g_mean balanced_accuracy lift cba iam p4 b_roc"""


@given(cases(), st.data())
def test_named_measures(case, data):
    table, reference = case.call(cs.sweep), case.reference()
    row = data.draw(st.integers(0, len(table) - 1))
    point = table.at(table.thresholds[row])
    cost_aware = ["wca", "wra", "acd", "c_score", "msu"]
    for name in COST_BLIND.split() + cost_aware * reference.has_currency:
        assert point.metric(name) == close(reference.measure(name, reference.points[row]), 1e-9)
        np.testing.assert_equal(table.metric(name)[row], point.metric(name))
    if not reference.has_currency:
        for name in cost_aware:
            with pytest.raises(ValueError, match="needs known costs"):
                point.metric(name)


@given(cases())
def test_registry(case):
    reference = case.reference()
    feasible = reference.feasible
    expected = {
        "auc": reference.auc(),
        "average_precision": reference.average_precision(),
        "best_weighted_accuracy": 1 - min(map(reference.normalized_cost, feasible), default=1),
        "best_recall": max((point.tp for point in feasible), default=0) / reference.positives,
        "partial_voros": case.call(cs.partial_voros_score),
        "voros": case.call(cs.voros_score),
        "partial_auc": case.call(cs.partial_auc_score),
    }
    if reference.has_currency:
        costs = (point.total_cost / reference.size for point in feasible)
        expected["best_cost"] = min(costs, default=math.inf)
    curve, scenario = curve_under(*case, None, None, None)
    for name, value in expected.items():
        assert METRICS[name].score(curve, scenario) == close(value, 1e-10)


@settings(max_examples=settings.default.max_examples // 3)
@given(cases(), st.sampled_from([None, 0.2, 1, 30]))
def test_measures_of_the_hull(case, severity):
    reference = case._replace(scenario=cs.Scenario()).reference()
    tp, fp = np.array([point[1:3] for point in reference.points], dtype=float).T
    p, n = tp[-1], fp[-1]
    rows, options = case[:2], {"sample_weight": case.sample_weight}

    # A fine grid over the uncertain quantity, with the best threshold at each of its values.
    x = ((np.arange(40_000) + 0.5) / 40_000)[:, None]
    density = stats.beta.pdf(x[:, 0], 2, 1 + 1 / (severity or p / n))
    loss = density @ (x * fp + (1 - x) * (p - tp)).min(axis=1)
    h = 1 - loss / (density @ np.minimum(x * n, (1 - x) * p)[:, 0])
    assert cs.h_measure_score(*rows, severity_ratio=severity, **options) == close(h, 1e-3)

    profit = ((x * (50 - 8) - 3) * tp - (8 + 3) * fp).max(axis=1) / (p + n)
    churn = {"alpha": 3, "beta": 4, "clv": 50, "incentive_cost": 8, "contact_cost": 3}
    empc = np.mean(stats.beta.pdf(x[:, 0], 3, 4) * profit)
    assert cs.empc_score(*rows, **churn, **options) == close(empc, 1e-7)

    empcs = 0.5 * (x * tp - 0.4 * fp).max(axis=1).mean() + 0.2 * (tp - 0.4 * fp).max()
    credit = {"success_rate": 0.3, "default_rate": 0.2, "roi": 0.4}
    assert cs.empcs_score(*rows, **credit, **options) == close(empcs / (p + n), 1e-8)

    risks = [0, 5e-324, 0.3, 0.9]
    cuts = np.array(risks, case.y_score.dtype).tolist()
    last = [sum(point.threshold >= cut for point in reference.points) - 1 for cut in cuts]
    benefit = (tp[last] - fp[last] * risks / (1 - np.array(risks))) / (p + n)
    # Clipping makes the scores risks, and changes no decision but that at a risk of 0.
    benefit[np.array(cuts) == 0] = p / (p + n)
    assert cs.net_benefit(case[0], case.y_score.clip(0, 1), risks, **options) == close(benefit)
