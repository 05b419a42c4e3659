"""Seeded simulations, on scores whose population rates are known."""

import numpy as np
import pytest
from scipy import stats

import costsweep as cs

pytestmark = pytest.mark.filterwarnings("ignore:The policy flags nobody")

RUNS = 400
DEAR_MISSES, DEAR_ALARMS = cs.Costs(fp=1, fn=30), cs.Costs(fp=1, fn=1)


def share_of_runs_that_hold(scenario, confidence, shift=1.5, sampled_prevalence=0.1):
    rng = np.random.default_rng(0)
    thresholds = []
    for _ in range(RUNS):
        y_true = rng.random(3000) < sampled_prevalence
        y_score = rng.standard_normal(3000) + shift * y_true
        thresholds.append(
            cs.select(y_true, y_score, scenario, limit_confidence=confidence).threshold
        )
    tpr, fpr = stats.norm.sf(thresholds, loc=shift), stats.norm.sf(thresholds)
    alerts = 0.1 * tpr + 0.9 * fpr
    holds = (
        (0.1 * tpr >= (scenario.min_precision or 0) * alerts)
        & (alerts <= (scenario.max_alert_rate or 1))
        & (3000 * alerts <= (scenario.max_alerts or np.inf))
        & (tpr >= (scenario.min_recall or 0))
        & (fpr <= (scenario.max_fpr or 1))
    )
    return holds.mean()


@pytest.mark.parametrize(
    ("costs", "limits"),
    [
        (DEAR_MISSES, {"max_alert_rate": 0.05}),
        (DEAR_MISSES, {"max_alerts": 300}),
        (DEAR_MISSES, {"max_fpr": 0.1}),
        (DEAR_MISSES, {"min_precision": 0.4}),
        (DEAR_MISSES, {"min_precision": 0.4, "max_alert_rate": 0.1}),
        (DEAR_ALARMS, {"min_recall": 0.8}),
    ],
)
@pytest.mark.parametrize("case_control", [False, True])
def test_limits_hold_about_as_often_as_asked(costs, limits, case_control):
    scenario = cs.Scenario(costs, **limits, prevalence=0.1 if case_control else None)
    options = {"sampled_prevalence": 0.4 if case_control else 0.1}
    assert share_of_runs_that_hold(scenario, None, **options) < 0.85
    assert 0.92 <= share_of_runs_that_hold(scenario, 0.95, **options) <= 0.99


def test_two_limits_that_bind_at_one_threshold_both_hold():
    """Each is tested as if it alone bound, so together they hold more often than asked."""
    scenario = cs.Scenario(DEAR_MISSES, min_precision=0.4, max_alert_rate=0.14)
    assert share_of_runs_that_hold(scenario, 0.95) >= 0.95


@pytest.mark.parametrize("trials", [5, 60, 3000, 10**9])
@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.95, 0.99])
def test_the_bound_has_nearly_its_exact_confidence(trials, confidence):
    def allows(count, rate):
        """Whether this many false positives among the trials meet max_fpr."""
        policy = cs.select(
            [1, 0, 0],
            [1, 1, 0],
            cs.Scenario(cs.Costs(fp=0, fn=1), max_fpr=rate),
            limit_confidence=confidence,
            sample_weight=[1, count, trials - count],
        )
        return policy.threshold == 1

    for count in np.unique(np.r_[0:5, np.linspace(0, trials - 1, 50).astype(int)]):
        low, high = stats.beta.isf(
            np.multiply([1.06, 0.85], 1 - confidence), count + 1, trials - count
        )
        assert not allows(count, low)
        assert allows(count, high) or trials - count < 5


def test_searching_for_a_lucky_precision_is_allowed_for():
    """Every threshold of this useless model has a precision just short of the limit."""
    scenario = cs.Scenario(DEAR_MISSES, min_precision=0.1001)
    assert share_of_runs_that_hold(scenario, 0.95, shift=0) >= 0.92


def test_limits_that_do_not_bind_cost_nothing():
    rng = np.random.default_rng(0)
    y_true = rng.random(3000) < 0.1
    rows = y_true, rng.standard_normal(3000) + 2 * y_true
    loose = cs.Scenario(
        DEAR_MISSES, min_precision=0.12, max_alert_rate=0.8, min_recall=0.2, max_fpr=1
    )
    for scenario in (loose, DEAR_MISSES):
        assert cs.select(*rows, scenario, limit_confidence=0.95) == cs.select(*rows, scenario)


def test_a_weight_is_a_count_of_rows():
    y_true, y_score, repeats = [1, 0, 1, 0, 1, 0], [3, 3, 2, 2, 1, 1], [40, 5, 20, 25, 5, 400]
    scenario = cs.Scenario(cs.CostRange(fn_to_fp=(2, 9)), min_precision=0.62)
    weighted = cs.select(y_true, y_score, scenario, limit_confidence=0.95, sample_weight=repeats)
    repeated = np.repeat(y_true, repeats), np.repeat(y_score, repeats)
    assert weighted == cs.select(*repeated, scenario, limit_confidence=0.95)
    assert (weighted.threshold, cs.select(*repeated, scenario).threshold) == (3, 2)
    assert [step[2] for step in weighted.schedule] == [3]


def test_too_few_rows():
    rows = [0, 0, 1, 1], [1, 2, 3, 4]
    with pytest.warns(UserWarning, match="flags nobody.*max_fpr at limit_confidence=0.95"):
        cs.select(*rows, cs.Scenario(DEAR_MISSES, max_fpr=0.1), limit_confidence=0.95)
    with pytest.raises(cs.InfeasibleError, match=r"meets min_recall=0.9\. .*use more rows"):
        cs.select(*rows, cs.Scenario(DEAR_MISSES, min_recall=0.9), limit_confidence=0.95)
