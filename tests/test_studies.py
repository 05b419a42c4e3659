"""The studies give the Weighted Accuracy paper's published figures, and decision theory's own."""

import math
from importlib.util import find_spec

import numpy as np
import pytest

import churn
import costsweep as cs
import credit
import decision_theory
import drift
import extreme_costs
import monitor
import ranking
import wrong_measure


def assert_as_published(study, cell):
    """Cells where w = 1 - p are noisy: every random prediction there has the same mean cost."""
    p, w = cell
    published = study.PUBLISHED[cell]
    slack = 0.07 if math.isclose(p + w, 1) else 0.03
    assert study.cell(p, w, list(published)) == pytest.approx(published, abs=slack)


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("cell", churn.PUBLISHED)
def test_churn(cell):
    assert ranking.monthly_charges().mean() == pytest.approx(63.626)
    assert_as_published(churn, cell)


@pytest.mark.skipif(not find_spec("empulse"), reason="needs empulse's data")
@pytest.mark.parametrize("cell", credit.PUBLISHED)
def test_credit(cell):
    assert credit.credit_lines().mean() == pytest.approx(15379.5186)
    assert_as_published(credit, cell)


@pytest.mark.usefixtures("real_data")
def test_extreme_costs():
    assert_as_published(extreme_costs, (0.2, 0.8))
    assert_as_published(extreme_costs, (0.5, 0.5))
    # The authors have 0.918 here, from an offer that makes w about 0.96.
    assert extreme_costs.cell(0.2, 0.9, ["WA"])["WA"] == pytest.approx(0.11, abs=0.03)


@pytest.mark.usefixtures("real_data")
def test_diagnose_warns_where_weighted_accuracy_usually_ranks_badly():
    runs = [x for share in (0.2, 0.4, 0.6) for x in extreme_costs.by_warning(0.2, 0.5, 0.05, share)]
    runs += extreme_costs.by_warning(0.5, 0.5, 0.02, 0.6)
    merit, _, warns = np.transpose(runs)
    assert np.median(merit[warns == 1]) < 0.8 < np.median(merit[warns == 0])


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("cell", wrong_measure.PUBLISHED)
def test_selecting_on_the_wrong_measure(cell):
    *others, own = wrong_measure.losses(*cell)
    assert others == pytest.approx(wrong_measure.PUBLISHED[cell], rel=0.01, abs=1.5)
    assert own == min(own, *others)


@pytest.mark.parametrize("gamma", [0.2, 0.49, 0.51, 1])
def test_the_vaccine(gamma):
    best, accurate = decision_theory.vaccine(gamma)
    assert best.threshold == pytest.approx(2 / (11 * gamma), abs=2e-5)
    assert accurate.threshold == (math.inf if gamma < 0.5 else pytest.approx(0.5 / gamma, abs=2e-5))


@pytest.mark.parametrize("miss", decision_theory.MISSES)
def test_two_normal_classes(miss):
    rows = decision_theory.two_normals()
    best = cs.best_point(**rows, scenario=cs.Costs(fp=1, fn=miss))
    assert best.threshold == pytest.approx(10 + math.log(4 / miss), abs=2e-4)
    accurate = cs.best_point(**rows, scenario=cs.Costs(fp=1, fn=miss), rule="accuracy")
    assert accurate.threshold == pytest.approx(10 + math.log(4), abs=2e-4)


def test_drift_breaks_a_confident_limit_more_often_than_one_kept_over_a_range():
    steady, drifting = (drift.outcomes(step, runs=150)[:, 0] for step in drift.STEPS)
    assert steady[1] > 0.9 > 0.8 > drifting[1]
    assert drifting[3] > 0.9


@pytest.mark.parametrize("case", monitor.CASES)
def test_the_monitor_passes_healthy_weeks_and_notices_halved_odds(case):
    labelled, unlabelled, halved, _ = monitor.shares_off(*monitor.CASES[case], 0.05, runs=15)
    assert max(labelled, unlabelled) <= 0.1
    assert halved >= 0.9
