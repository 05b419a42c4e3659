import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import LARGE, SHAPES, cases, cost_ranges, fixed_costs, simulate

pytestmark = pytest.mark.filterwarnings("ignore:The limits leave a region with no area")

SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.3, max_alert_rate=0.2)
SAME_COSTS_FOR_ALL = fixed_costs() | cost_ranges()


def numbers(result):
    """Every number in an evaluation but its thresholds."""
    flat = {}
    for name, value in result.to_dict().items():
        parts = value.items() if isinstance(value, dict) else [("", value)]
        flat |= {(name, part): x for part, x in parts if not part.startswith("threshold")}
    return flat


def assert_nearly_equal(a, b):
    assert np.array_equal(a.hull.thresholds, b.hull.thresholds)
    for (name, x), y in zip(numbers(a).items(), numbers(b).values(), strict=True):
        if x != y:
            np.testing.assert_allclose(x, y, rtol=1e-12, atol=1e-15, err_msg=str(name))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [30, 700, LARGE])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_sort_agrees_with_numpys(shape, size, weighted, instruction_set):
    y_true, y_score = simulate(size, shape, prevalence=0.3)
    weights = np.random.default_rng(1).integers(1, 5, size) if weighted else np.ones(size)
    table = cs.sweep(y_true, y_score, sample_weight=weights if weighted else None, threads=3)
    distinct, block = np.unique(-y_score, return_inverse=True)
    assert np.array_equal(table.thresholds[1:], -distinct)
    assert np.array_equal(table.tp[1:], np.bincount(block, weights * y_true).cumsum())
    assert np.array_equal(table.fp[1:], np.bincount(block, weights * (1 - y_true)).cumsum())


@pytest.mark.parametrize("shape", SHAPES)
def test_row_order_changes_no_bit(shape):
    y_true, y_score = simulate(LARGE, shape)
    result = cs.evaluate(y_true, y_score, SCENARIO)
    partial_auc = cs.partial_auc_score(y_true, y_score, SCENARIO)
    rising = np.argsort(y_score)
    for order in (rising, rising[::-1], np.random.default_rng(2).permutation(LARGE)):
        assert cs.evaluate(y_true[order], y_score[order], SCENARIO) == result
        assert cs.partial_auc_score(y_true[order], y_score[order], SCENARIO) == partial_auc
    assert cs.sweep(y_true, y_score, SCENARIO).evaluate() == result


@pytest.mark.parametrize("shape", ["logits", "heavy ties"])
def test_row_order_barely_changes_weighted_sums(shape):
    y_true, y_score = simulate(LARGE, shape)
    rng = np.random.default_rng(3)
    weights, order = rng.lognormal(size=LARGE), rng.permutation(LARGE)
    assert_nearly_equal(
        cs.evaluate(y_true, y_score, SCENARIO, sample_weight=weights),
        cs.evaluate(y_true[order], y_score[order], SCENARIO, sample_weight=weights[order]),
    )


@pytest.mark.parametrize("shape", ["logits", "float32", "heavy ties"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("per_row", [False, True])
def test_threads_and_instruction_sets_change_no_bit(shape, weighted, per_row):
    y_true, y_score = simulate(LARGE, shape)
    rng = np.random.default_rng(4)
    weights = rng.lognormal(size=LARGE) if weighted else None
    costs = cs.Costs(fp=1, tp=rng.random(LARGE), fn=rng.lognormal(2, size=LARGE))
    scenario = costs if per_row else SCENARIO

    def results(threads):
        options = {"sample_weight": weights, "threads": threads}
        return (
            cs.evaluate(y_true, y_score, scenario, **options),
            cs.sweep(y_true, y_score, scenario, **options),
            cs.operating_point(y_true, y_score > 0.5, scenario, **options),
        )

    expected = results(1)
    assert results(2) == results(3) == results(64) == expected
    try:
        cs._kernel.use_vector_code(False)
        assert results(2) == expected
    finally:
        cs._kernel.use_vector_code(True)


@given(cases())
def test_a_monotone_map_changes_only_the_thresholds(case):
    ranks = case._replace(y_score=stats.rankdata(case.y_score, "dense") - 3.0)
    assert numbers(ranks.call(cs.evaluate)) == numbers(case.call(cs.evaluate))


def test_a_monotone_map_changes_only_the_thresholds_of_many_rows():
    y_true, y_score = simulate(LARGE, "logits")
    mapped = cs.evaluate(y_true, stats.rankdata(y_score) ** 2, SCENARIO)
    assert numbers(mapped) == numbers(cs.evaluate(y_true, y_score, SCENARIO))


@given(cases(SAME_COSTS_FOR_ALL), st.randoms())
def test_a_weight_is_a_number_of_repeats(case, random):
    repeats = np.array([random.randrange(4) for _ in case.y_true])
    y_true, y_score = np.repeat(case.y_true, repeats), np.repeat(case.y_score, repeats)
    assume(0 < y_true.sum() < len(y_true))
    weighted = case._replace(sample_weight=repeats).call(cs.evaluate)
    assert_nearly_equal(weighted, cs.evaluate(y_true, y_score, case.scenario))


@given(cases())
def test_the_best_threshold_gives_back_its_counts(case):
    result = case.call(cs.evaluate)
    assume(result.best and case.scenario.prevalence is None)
    flagged = case.y_score >= result.best.threshold
    weights = np.ones(len(flagged)) if case.sample_weight is None else case.sample_weight
    assert weights[flagged & (case.y_true == 1)].sum() == result.best.tp
    assert weights[flagged & (case.y_true == 0)].sum() == result.best.fp
    assert result.retuned_normalized_cost <= result.best.normalized_cost


@given(cases(fixed_costs()))
def test_weighted_accuracy_places_the_cost_between_its_extremes(case):
    table, costs = case.call(cs.sweep), case.scenario.costs
    p, n = table.tp[-1], table.fp[-1]
    least, greatest = costs.tp * p + costs.tn * n, costs.fn * p + costs.fp * n
    normalized = (table.cost * (p + n) - least) / (greatest - least)
    assert 1 - table.weighted_accuracy == pytest.approx(normalized, abs=1e-10)


@pytest.mark.parametrize("weight", [0.1, 1e-90, 1e90])
def test_equal_weights_leave_the_hull_as_it_is(weight):
    """Their sums are rounded, which must not turn collinear points into vertices."""
    y_true, y_score = np.tile([1, 0, 0], 20_000), -np.arange(60_000.0)
    weighted = cs.evaluate(y_true, y_score, sample_weight=np.full(60_000, weight))
    assert np.array_equal(weighted.hull.thresholds, cs.evaluate(y_true, y_score).hull.thresholds)
    assert len(weighted.hull.thresholds) == 4
