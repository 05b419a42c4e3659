"""Sorting only the rows that can matter must give the full sort's answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import costsweep as cs
from cases import (
    DISTRIBUTIONS,
    LARGE,
    SHAPES,
    Case,
    cases,
    cost_ranges,
    fixed_costs,
    limits,
    simulate,
)
from costsweep._core.engine import Criterion, Rows, curve_under, rows
from costsweep._core.measures.metrics import METRICS

NARROW = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.5)


@pytest.fixture(autouse=True, scope="module")
def prune_even_a_few_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_ROWS_WORTH_PRUNING", 0)
        yield


def work(case, criterion=Criterion.COST):
    """The points that the answer looks at, and whether it reads the rows twice."""
    curve, scenario = curve_under(*case, None, None, 2, pruned=True, criterion=criterion)
    return curve.work_for(scenario, criterion)


def points_sorted(case, criterion=Criterion.COST):
    return work(case, criterion)[0]


def answers(curve, scenario):
    points = (curve.best_point(scenario, criterion) for criterion in Criterion)
    return [
        METRICS["partial_voros"].measure.value(curve, scenario),
        *(x and scenario.point_members(x) for x in points),
    ]


def assert_same_answers(case, threads=None, criterion=None):
    """The guess is made for one criterion, or for Partial VOROS, so it is wrong for most others."""
    pruned = answers(*curve_under(*case, None, None, threads, pruned=True, criterion=criterion))
    np.testing.assert_equal(pruned, answers(*case.fully_sorted()))


def test_a_few_rows_are_pruned_here():
    """Or the small cases would compare the full sort with itself."""
    assert points_sorted(Case(*simulate(40), NARROW)) < 20


@given(cases(fixed_costs() | cost_ranges()))
def test_small_cases(case):
    assert_same_answers(case)


@st.composite
def crowded_cases(draw):
    """Many rows a cell, so that limits and optima fall inside cells, and ties on their edges."""
    size, seed = draw(st.sampled_from([300, 3000, 20_000, 40_000])), draw(st.integers(0, 99))
    y_true, y_score = simulate(size, draw(st.sampled_from(list(SHAPES))), 0.3, seed)
    if draw(st.booleans()):  # cells start on round binary numbers
        fraction, exponent = np.frexp(y_score / 2)
        y_score = np.ldexp(np.round(fraction * 32) / 32, exponent)
    rng = np.random.default_rng(seed)
    if draw(st.booleans()):  # a curve with a dent, and so with optima far apart
        y_true = y_true ^ (np.abs(y_score.argsort().argsort() / size - 0.8) < 0.08)
    weights = draw(st.sampled_from([None, rng.integers(0, 3, size), rng.lognormal(size=size)]))
    # Whole amounts add up exactly in any order. A mistake on some of these rows pays.
    amounts = rng.integers(draw(st.sampled_from([-5, 0])), 30, (2, size))
    row_costs = cs.Costs(tp=1, fp=amounts[0], fn=amounts[1])
    costs = draw(fixed_costs() | cost_ranges() | st.sampled_from([DISTRIBUTIONS[0], row_costs]))
    if costs is row_costs and weights is not None:
        weights = np.ceil(weights)
    return Case(y_true, y_score, cs.Scenario(costs, **draw(limits(size))), weights)


@settings(max_examples=3 * settings.default.max_examples)
@given(crowded_cases(), st.sampled_from([None, *Criterion]))
def test_crowded_cases(case, criterion):
    assert_same_answers(case, criterion=criterion)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
def test_many_rows_on_threads(shape, weighted, instruction_set):
    y_true, y_score = simulate(3 * LARGE, shape)
    weights = np.random.default_rng(1).lognormal(size=3 * LARGE) if weighted else None
    assert_same_answers(Case(y_true, y_score, NARROW, weights), threads=3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [1000, 2**17, 2**17 + 1])
def test_either_side_of_keeping_every_rows_cell(size, shape, instruction_set):
    assert_same_answers(Case(*simulate(size, shape), NARROW), threads=2)


def test_sorted_rows_whose_tiles_each_fill_one_cell():
    y_true, y_score = simulate(LARGE)
    order = np.argsort(y_score)
    for weights in (None, np.random.default_rng(1).lognormal(size=LARGE)):
        assert_same_answers(Case(y_true[order], y_score[order], NARROW, weights))


def test_a_window_of_feasible_points_inside_one_cell():
    y_true, y_score = simulate(LARGE)
    table = cs.sweep(y_true, y_score)
    row = 9001
    window = {"min_recall": table.tp[row] / table.tp[-1], "max_alerts": row}
    case = Case(y_true, y_score, cs.Scenario(NARROW.costs, **window))
    assert 1 < points_sorted(case) < LARGE / 100
    assert case.call(cs.best_point).tp == table.tp[row]
    assert_same_answers(case)


def test_one_huge_weight_hides_no_vertex():
    """The feasible region is a sliver, in which single rows still matter."""
    rng = np.random.default_rng(422)
    y_true = rng.random(1000) < 0.3
    y_score, weights = rng.normal(size=1000) + 1.5 * y_true, np.ones(1000)
    weights[rng.choice(np.flatnonzero(y_true))] = 1e13
    case = Case(y_true, y_score, cs.Scenario(cs.Costs(fp=1, fn=1), min_recall=1 - 1e-9), weights)
    assert_same_answers(case)
    # Its rates are within 1e-9 of 1, which leaves them about seven digits.
    exact = case.reference().partial_voros()
    assert case.call(cs.evaluate).partial_voros == pytest.approx(exact, abs=1e-6)


def test_equal_costs_in_many_cells_go_to_the_fewest_alerts():
    y_true = np.r_[np.tile([1, 0], 5000), np.zeros(40_000, dtype=int)]
    case = Case(y_true, np.linspace(2, 1, 50_000), cs.Costs(fp=0.1, fn=0.1))
    assert points_sorted(case) < 15_000
    assert case.call(cs.best_point).tp == 1


@pytest.mark.parametrize("shape", ["probabilities", "float32", "logits", "squeezed"])
def test_most_rows_are_never_sorted(shape):
    assert points_sorted(Case(*simulate(LARGE, shape), NARROW)) < LARGE / 6


def test_the_full_sort_takes_over_where_pruning_would_lose():
    y_true, y_score = np.arange(LARGE) % 2, np.linspace(1, 2, LARGE)  # every point costs the same
    assert points_sorted(Case(y_true, y_score, cs.Costs(fp=1, fn=1))) == LARGE + 1
    assert points_sorted(Case(y_true, y_true, NARROW)) == 3


@pytest.mark.parametrize("criterion", [None, Criterion.COST, Criterion.YOUDEN, Criterion.TOPLEFT])
@pytest.mark.parametrize("labels", [bool, np.int8, np.int64])
@pytest.mark.parametrize("shape", ["probabilities", "float32", "logits"])
def test_the_rows_are_read_once(shape, labels, criterion, instruction_set):
    y_true, y_score = simulate(3 * LARGE, shape)
    case = Case(y_true.astype(labels), y_score, NARROW)
    points, reads_again = work(case, criterion)
    assert points < LARGE / 3
    assert not reads_again
    assert_same_answers(case, criterion=criterion)


@pytest.mark.parametrize("least", [0, -3])
def test_per_row_costs_are_pruned_too(least, instruction_set):
    y_true, y_score = simulate(3 * LARGE)
    amounts = np.random.default_rng(1).lognormal(1.5, 1, 3 * LARGE) + least
    case = Case(y_true, y_score, cs.Costs(fp=1, fn=amounts))
    assert points_sorted(case) < LARGE / 3
    found, exact = case.call(cs.best_point), case.call(cs.evaluate).best
    assert (found.threshold, found.tp, found.fp) == (exact.threshold, exact.tp, exact.fp)
    assert found.total_cost == pytest.approx(exact.total_cost, rel=1e-14)


def test_a_gain_that_is_lost_again_within_one_cell():
    y_true, y_score = simulate(LARGE)
    misses = np.ones(LARGE)
    first, second = np.argsort(y_score)[[LARGE // 2 + 1, LARGE // 2]]
    y_true[[first, second]], misses[[first, second]] = 1, (1e6, -1e6)
    assert cs.best_point(y_true, y_score, cs.Costs(fp=1, fn=misses)).threshold == y_score[first]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("criterion", [None, Criterion.COST])
def test_a_sample_that_misses_the_rows_that_decide(criterion, threads):
    y_true, y_score = simulate(3 * LARGE)
    weights = np.ones(3 * LARGE)
    y_true[:50], y_score[:50], weights[:50] = 1, 0.15, 1000  # the sample starts after these
    case = Case(y_true, y_score, cs.Scenario(cs.Costs(fp=1, fn=6)), weights)
    assert work(case, criterion)[1]
    assert_same_answers(case, threads, criterion)


def test_rows_that_overflow_the_room_set_aside_for_them():
    y_true, y_score = simulate(8 * LARGE)
    order = np.argsort(y_score)  # the rows that matter are all in one part
    case = Case(y_true[order], y_score[order], NARROW)
    assert work(case)[1]
    assert_same_answers(case, 2, Criterion.COST)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_best_threshold_at_zeros_of_both_signs(dtype, instruction_set):
    y_true, y_score = simulate(LARGE, "logits")
    near = np.abs(y_score) < 0.1
    y_true[near], y_score[near] = 1, np.copysign(0, y_score[near])
    case = Case(y_true, y_score.astype(dtype), cs.Costs(fp=1, fn=3))
    assert case.call(cs.best_point).threshold == 0
    assert_same_answers(case, criterion=Criterion.COST)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64, np.float32, np.float64])
def test_labels_at_the_ends_of_a_byte(dtype, instruction_set):
    y_true, y_score = simulate(LARGE)
    labels = np.where(y_true, 127, -127).astype(dtype)
    found = cs.best_point(labels, y_score, NARROW, pos_label=127)
    assert found == cs.best_point(y_true, y_score, NARROW)
    for third in [-128, 126, *([128, 383, -383] if dtype is not np.int8 else [])]:
        labels[70_000] = third
        with pytest.raises(ValueError, match="must hold two classes"):
            cs.best_point(labels, y_score, NARROW, pos_label=127)


@pytest.mark.parametrize("name", ["y_true", "y_score", "sample_weight"])
def test_a_bad_value_is_found_even_in_a_row_that_would_be_pruned(name):
    y_true, y_score = simulate(LARGE)
    columns = {"y_true": 1.0 * y_true, "y_score": y_score, "sample_weight": np.ones(LARGE)}
    row = np.argmin(y_score)
    columns[name][row] = -np.inf
    with pytest.raises(ValueError, match=f"{name} .* at row {row}"):
        cs.partial_voros_score(**columns, scenario=NARROW)


@pytest.mark.parametrize("score", [1e-9, "the best threshold"])
def test_scores_that_change_between_the_passes_are_an_error_and_not_a_crash(score):
    y_true, y_score = simulate(LARGE)
    threshold = cs.best_point(y_true, y_score, NARROW).threshold
    inputs = y_true, y_score, NARROW, None, None, None, 2
    curve, scenario = curve_under(*inputs, pruned=True, criterion=Criterion.ACCURACY)
    y_score[:] = threshold if isinstance(score, str) else score
    with pytest.raises(ValueError, match="changed"):
        METRICS["partial_voros"].measure.value(curve, scenario)


@given(cases(), st.lists(st.floats(-11, 110, width=32) | st.just(np.inf), max_size=6))
def test_some_thresholds_need_no_sort(case, thresholds):
    rows = Rows(case.y_true, case.scenario.costs, case.sample_weight)
    model, whole = rows.scored_with_curve(case.y_score)
    thresholds += case.y_score[:3].tolist()
    assert_same_at(model.curve_at(thresholds), whole, thresholds)


@pytest.mark.parametrize("shape", ["probabilities", "heavy ties"])
def test_some_thresholds_of_many_rows(shape):
    y_true, y_score = simulate(LARGE, shape)
    amounts = np.random.default_rng(1).lognormal(size=LARGE)
    rows = Rows(y_true, cs.Costs(fp=1, fn=amounts), amounts[::-1], threads=2)
    model, whole = rows.scored_with_curve(y_score)
    assert_same_at(model.curve_at(list(y_score[:13])), whole, y_score[:13])


def assert_same_at(found, expected, thresholds):
    for threshold in (*thresholds, np.inf, -np.inf):
        for name in ("tp", "fp", "fn_cost_avoided", "fp_cost_incurred"):
            own, plain = (getattr(curve.at(threshold), name) for curve in (found, expected))
            assert own == pytest.approx(plain, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("shape", ["probabilities", "heavy ties", "saturated"])
@pytest.mark.parametrize("ratios", [(6, 9), (0, 1000), (3, 3)])
def test_a_policy_under_a_range_of_costs_needs_no_sort(shape, ratios, monkeypatch):
    scenario = cs.Scenario(cs.CostRange(fn_to_fp=ratios), min_precision=0.3, max_alert_rate=0.2)
    pruned = cs.select(*simulate(LARGE, shape), scenario)
    monkeypatch.setattr(Rows, "lazy_curve", lambda self, y_score, *_, **__: self.curve(y_score))
    assert pruned.to_json() == cs.select(*simulate(LARGE, shape), scenario).to_json()
