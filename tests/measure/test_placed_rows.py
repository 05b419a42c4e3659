"""Placing the rows among the sorted positives must give the full sort's answer."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import costsweep as cs
from cases import LARGE, SHAPES, Case, cost_ranges, fixed_costs, limits, simulate
from costsweep._core.engine import Criterion, curve_under
from costsweep._core.measures.evaluation import make_evaluation

SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(60, 90)), max_alert_rate=0.3)
AREAS = "auc", "average_precision", "partial_auc"

pytestmark = pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")


def answers(curve, scenario):
    found = dataclasses.asdict(make_evaluation(curve, scenario))
    points = (curve.best_point(scenario, rule) for rule in Criterion)
    found["by rule"] = [x and scenario.point_members(x) for x in points]
    if scenario.has_both_classes:
        found["partial_auc"] = curve.query(scenario, partial_area=True).partial_auc
    return found, [found.pop(name, np.nan) for name in AREAS]


def assert_same_answers(case, threads=None):
    found, areas = answers(*curve_under(*case, None, None, threads))
    exact, exact_areas = answers(*case.fully_sorted())
    np.testing.assert_equal((found, areas), (exact, exact_areas))


def points_sorted(case):
    curve, scenario = curve_under(*case, None, None, None)
    return curve.work_for(scenario, None)[0]


@st.composite
def rare_cases(draw):
    size, shape = (
        draw(st.sampled_from([30, 513, 3000, 17_000])),
        draw(st.sampled_from(list(SHAPES))),
    )
    prevalence = draw(st.sampled_from([0.0002, 0.002, 0.02, 0.1, 0.25]))
    y_true, y_score = simulate(size, shape, prevalence, draw(st.integers(0, 99)))
    y_true[draw(st.sampled_from([0, np.argmin(y_score), np.argmax(y_score)]))] = 1
    if draw(st.booleans()):  # negatives that tie with each other
        y_score = np.where(y_true, y_score, y_score[np.arange(size) // 50])
    scenario = cs.Scenario(draw(fixed_costs() | cost_ranges()), **draw(limits(size)))
    return Case(y_true, y_score, scenario)


@settings(max_examples=3 * settings.default.max_examples)
@given(rare_cases())
def test_any_costs_and_limits(case):
    assert_same_answers(case)


@pytest.mark.parametrize("prevalence", [0.005, 0.2])
@pytest.mark.parametrize("shape", SHAPES)
def test_many_rows_on_threads(shape, prevalence, instruction_set):
    case = Case(*simulate(3 * LARGE, shape, prevalence), SCENARIO)
    assert_same_answers(case, threads=3)
    one, three = (answers(*curve_under(*case, None, None, threads)) for threads in (1, 3))
    np.testing.assert_equal(one, three)


@pytest.mark.parametrize("labels", [bool, np.int8, np.int64])
@pytest.mark.parametrize("shape", ["probabilities", "float32", "logits"])
def test_the_curve_keeps_only_its_corners(shape, labels):
    y_true, y_score = simulate(LARGE, shape, 0.1)
    assert points_sorted(Case(y_true.astype(labels), y_score, SCENARIO)) <= 2 * y_true.sum()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("positives", [*range(7, 11), 63, 64, 65, 511, 512, 513, 1500])
def test_positives_that_crowd_into_one_cell(positives, dtype, instruction_set):
    """One far positive stretches the grid, so the other rows search the tree at every depth."""
    rng = np.random.default_rng(positives)
    y_true = rng.permutation(5 * positives) < positives
    y_score = dtype(1) + rng.integers(4 * positives, size=len(y_true)).astype(dtype) * np.spacing(
        dtype(1)
    )
    y_score[y_true.argmax()] = 1e30
    case = Case(y_true, y_score, SCENARIO)
    assert points_sorted(case) < 2.1 * positives
    assert_same_answers(case)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_limit_at_every_row(dtype):
    """The feasible hull then ends inside each run of negatives, at its ends, and within ties."""
    y_true, y_score = simulate(1100, "logits", 0.01)
    y_score = y_score.round(2).astype(dtype)  # which leaves zeros of both signs
    for alerts in range(len(y_true) + 1):
        case = Case(y_true, y_score, cs.Scenario(SCENARIO.costs, max_alerts=alerts))
        found, exact = (
            x.query(y, feasible_hull=True).feasible_hull
            for x, y in (curve_under(*case, None, None, None), case.fully_sorted())
        )
        np.testing.assert_equal((found.thresholds, found.fp), (exact.thresholds, exact.fp))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_that_are_strided_or_not_aligned(dtype, instruction_set):
    y_true, y_score = simulate(5000, "logits")
    records = np.zeros(5000, [("pad", np.uint8), ("score", dtype)])
    records["score"] = y_score
    shifted = np.frombuffer(b" " + records["score"].tobytes(), dtype, offset=1)
    for scores in (records["score"], shifted, shifted[::-1].copy()[::-1]):
        assert_same_answers(Case(y_true, scores, SCENARIO))


@pytest.mark.parametrize(("shape", "prevalence"), [("logits", 0.5), ("saturated", 0.2)])
def test_the_full_sort_takes_over_where_placing_would_lose(shape, prevalence):
    y_true, y_score = simulate(LARGE, shape, prevalence)
    assert points_sorted(Case(y_true, y_score, SCENARIO)) == len(np.unique(y_score)) + 1


def test_positives_that_the_sample_misses():
    y_true, y_score = simulate(2**17, prevalence=0.5)
    y_true[np.arange(2**17) % 1024 < 8] = 0
    assert_same_answers(Case(y_true, y_score, SCENARIO))


def test_no_positive():
    _, y_score = simulate(LARGE)
    assert_same_answers(Case(np.zeros(LARGE, int), y_score, cs.Costs(fp=1, fn=5)))


@pytest.mark.parametrize(
    ("name", "value"), [("y_true", 2), ("y_score", np.nan), ("y_score", -np.inf)]
)
@pytest.mark.parametrize("label", [0, 1])
def test_a_bad_value_is_found_in_any_row(name, value, label):
    y_true, y_score = simulate(LARGE, prevalence=0.005)
    columns = {"y_true": y_true, "y_score": y_score}
    columns[name][np.flatnonzero(y_true == label)[-1]] = value
    with pytest.raises(ValueError, match=name):
        cs.evaluate(**columns)
