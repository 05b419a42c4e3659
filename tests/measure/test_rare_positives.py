"""Sorting only the rows near a positive must give the full sort's answer."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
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
    np.testing.assert_equal(found, exact)
    np.testing.assert_allclose(areas, exact_areas, rtol=1e-13)  # summed in other pieces


def points_sorted(case):
    curve, scenario = curve_under(*case, None, None, None)
    return curve.work_for(scenario, None)[0]


@st.composite
def rare_cases(draw):
    size, shape = 17_000, draw(st.sampled_from(list(SHAPES)))
    prevalence = draw(st.sampled_from([0.0002, 0.002, 0.02]))
    y_true, y_score = simulate(size, shape, prevalence, draw(st.integers(0, 99)))
    y_true[draw(st.sampled_from([0, np.argmin(y_score), np.argmax(y_score)]))] = 1
    if draw(st.booleans()):  # negatives that tie with each other
        y_score = np.where(y_true, y_score, y_score[np.arange(size) // 50])
    scenario = cs.Scenario(draw(fixed_costs() | cost_ranges()), **draw(limits(size)))
    return Case(y_true, y_score, scenario)


@given(rare_cases())
def test_any_costs_and_limits(case):
    assert_same_answers(case)


@pytest.mark.parametrize("shape", SHAPES)
def test_many_rows_on_threads(shape, instruction_set):
    case = Case(*simulate(3 * LARGE, shape, 0.005), SCENARIO)
    assert_same_answers(case, threads=3)
    one, three = (answers(*curve_under(*case, None, None, threads)) for threads in (1, 3))
    np.testing.assert_equal(one, three)


@pytest.mark.parametrize("labels", [bool, np.int8, np.int64])
@pytest.mark.parametrize("shape", ["probabilities", "float32", "logits"])
def test_the_curve_keeps_only_its_corners(shape, labels):
    y_true, y_score = simulate(LARGE, shape, 0.005)
    assert points_sorted(Case(y_true.astype(labels), y_score, SCENARIO)) <= 2 * y_true.sum() + 2


def test_positives_that_the_sample_misses():
    y_true, y_score = simulate(2**17, prevalence=0.5)
    y_true[np.arange(2**17) % 1024 < 8] = 0
    assert_same_answers(Case(y_true, y_score, SCENARIO))


def test_no_positive():
    _, y_score = simulate(LARGE)
    assert_same_answers(Case(np.zeros(LARGE, int), y_score, cs.Costs(fp=1, fn=5)))


@pytest.mark.parametrize(("name", "value"), [("y_true", 2), ("y_score", np.nan)])
@pytest.mark.parametrize("label", [0, 1])
def test_a_bad_value_is_found_in_any_row(name, value, label):
    y_true, y_score = simulate(LARGE, prevalence=0.005)
    columns = {"y_true": y_true, "y_score": y_score}
    columns[name][np.flatnonzero(y_true == label)[-1]] = value
    with pytest.raises(ValueError, match=name):
        cs.evaluate(**columns)
