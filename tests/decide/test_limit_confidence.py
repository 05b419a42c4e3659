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
    return share_that_hold(scenario, thresholds, shift)


def share_that_hold(scenario, thresholds, shift=1.5, prevalence=0.1):
    tpr, fpr = stats.norm.sf(thresholds, loc=shift), stats.norm.sf(thresholds)
    alerts = prevalence * tpr + (1 - prevalence) * fpr
    holds = (
        (prevalence * tpr >= (scenario.min_precision or 0) * alerts)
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
    assert 0.95 <= share_of_runs_that_hold(scenario, 0.95) < 1  # flagging nobody always holds


def allows(count, trials, rate, confidence):
    """Whether this many false positives among the trials meet max_fpr."""
    policy = cs.select(
        [1, 0, 0],
        [1, 1, 0],
        cs.Scenario(cs.Costs(fp=0, fn=1), max_fpr=rate),
        limit_confidence=confidence,
        sample_weight=[1, count, trials - count],
    )
    return policy.threshold == 1


@pytest.mark.parametrize("trials", [5, 60, 3000, 10**6, 10**9])
@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.95, 0.9999])
def test_the_bound_on_counts_is_exact(trials, confidence):
    tails = np.multiply([1 + 1e-5, 1 - 1e-5], 1 - confidence)
    for count in np.unique(np.r_[0:5, np.linspace(0, trials * 0.98, 30).astype(int)]):
        low, high = stats.beta.isf(tails, count + 1, trials - count)
        if high * trials < 1:
            with pytest.raises(ValueError, match="allows less than one"):
                allows(count, trials, high, confidence)
            continue
        assert not allows(count, trials, low, confidence)
        assert allows(count, trials, high, confidence)


@pytest.mark.parametrize(
    ("trials", "most"), [(58, -1), (59, 0), (200, 4), (1000, 38), (10_000, 463)]
)
def test_the_false_positives_that_certify_five_percent(trials, most):
    assert most < 0 or allows(most, trials, 0.05, 0.95)
    assert not allows(most + 1, trials, 0.05, 0.95)


@pytest.mark.parametrize("seed", range(5))
def test_runs_of_thresholds_get_the_verdicts_of_their_points(seed):
    rng = np.random.default_rng(seed)
    y_true = rng.random(5000) < 0.3
    y_score = rng.standard_normal(5000) + y_true
    scenario = cs.Scenario(cs.Costs(fp=0, fn=1), min_precision=0.5)
    table = cs.sweep(y_true, y_score)
    passes = stats.binom.cdf(table.fp, table.tp + table.fp, 0.5) <= 0.05
    policy = cs.select(y_true, y_score, scenario, limit_confidence=0.95)
    # A run that never passes at the stricter level is dropped, so look at the main one.
    start = np.argmax(stats.binom.cdf(table.fp, table.tp + table.fp, 0.5) <= 1e-4)
    assert table.at(policy.threshold).tp == table.tp[start + np.argmin(passes[start:]) - 1]


def test_the_limit_holds_after_choosing_among_models():
    rng, scenario = np.random.default_rng(0), cs.Scenario(DEAR_ALARMS, min_recall=0.8)
    thresholds = []
    for _ in range(RUNS):
        y_true = rng.random(1000) < 0.2
        scores = dict(enumerate(rng.standard_normal((20, 1000)) + 1.5 * y_true))
        thresholds.append(cs.select(y_true, scores, scenario, limit_confidence=0.95).threshold)
    assert 0.93 <= np.mean(stats.norm.sf(thresholds, loc=1.5) >= 0.8) < 1


def patients(rng):
    """150 of them, with 24 rows each that share a label and half of their noise."""
    patient = np.arange(3600) // 24
    y_true = (rng.random(150) < 0.3)[patient]
    noise = (rng.standard_normal(150)[patient] + rng.standard_normal(3600)) / np.sqrt(2)
    return y_true, noise + 1.5 * y_true, {"clusters": patient}


def sampled(rng):
    y_true = rng.random(2000) < 0.3
    return (
        y_true,
        rng.standard_normal(2000) + 1.5 * y_true,
        {"sample_weight": rng.gamma(2, 9, 2000)},
    )


@pytest.mark.parametrize("draw", [patients, sampled])
@pytest.mark.parametrize(
    ("costs", "limits"),
    [
        (DEAR_MISSES, {"max_fpr": 0.1}),
        (DEAR_MISSES, {"max_alert_rate": 0.2}),
        (DEAR_MISSES, {"max_alert_rate": 0.2, "prevalence": 0.3}),
        (DEAR_MISSES, {"min_precision": 0.5}),
        (DEAR_ALARMS, {"min_recall": 0.8}),
    ],
)
def test_limits_hold_with_clusters_and_with_sampling_weights(draw, costs, limits):
    rng, scenario = np.random.default_rng(0), cs.Scenario(costs, **limits)
    thresholds = []
    for _ in range(RUNS):
        *rows, options = draw(rng)
        thresholds.append(cs.select(*rows, scenario, limit_confidence=0.95, **options).threshold)
    assert 0.92 <= share_that_hold(scenario, thresholds, prevalence=0.3) <= 0.99


def test_sampling_weights_have_no_scale():
    y_true, y_score, options = sampled(np.random.default_rng(0))
    scenario = cs.Scenario(DEAR_MISSES, max_fpr=0.1)
    thresholds = {
        cs.select(y_true, y_score, scenario, limit_confidence=0.95, sample_weight=weights).threshold
        for weights in np.outer([1e-6, 1, 1e6], options["sample_weight"])
    }
    assert len(thresholds) == 1
    assert np.isfinite(thresholds.pop())


def test_copies_of_a_row_in_its_cluster_add_no_confidence():
    """40 negatives cannot certify 5%, however often each is repeated."""
    y_true, y_score = np.repeat(np.arange(50) >= 40, 30), np.repeat(np.arange(50), 30)
    rows = y_true, y_score, cs.Scenario(DEAR_MISSES, max_fpr=0.05)
    assert cs.select(*rows, limit_confidence=0.95).threshold == 40
    assert cs.select(*rows, limit_confidence=0.95, clusters=y_score).threshold == np.inf


def test_one_cluster_is_refused():
    rows = [0, 0, 1, 1], [1, 2, 3, 4], cs.Scenario(DEAR_MISSES, max_fpr=0.1)
    with pytest.raises(ValueError, match="every row in one cluster"):
        cs.select(*rows, limit_confidence=0.95, clusters=[1, 1, 1, 1])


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
        cs.select(*rows, cs.Scenario(DEAR_MISSES, max_fpr=0.5), limit_confidence=0.95)
    with pytest.raises(cs.InfeasibleError, match=r"meets min_recall=0.9\. .*use more rows"):
        cs.select(*rows, cs.Scenario(DEAR_MISSES, min_recall=0.9), limit_confidence=0.95)
