"""Intervals stay within what a metric can be, and span its jumps."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import costsweep as cs
from costsweep._core.engine import Rows, resolve
from costsweep._core.errors import muted
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.scenario import as_scenario
from costsweep._toolkit.intervals import bootstrap as resampling
from costsweep._toolkit.intervals.bounds import cost_bounds, metric_bounds

FIXED = cs.Costs(fp=1, fn=9)
RATIOS, OVER_T = cs.CostRange(fn_to_fp=(6, 9)), cs.CostRange(t=(0, 1))


def one_large_loss():
    rng = np.random.default_rng(54)
    y_true = rng.random(1000) < 0.03
    return y_true, rng.standard_normal(1000) + 2 * y_true, rng.lognormal(3, 2, 1000)


def bounds(metric, scenario, y_true=(0, 0, 0, 1)):
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario.costs)
    return metric_bounds(metric, rows.scored(np.zeros(rows.size)), resolve(scenario, rows.totals()))


@pytest.mark.parametrize("fp", [1, np.linspace(0.9, 1.1, 1000)])
def test_the_best_cost_is_at_most_that_of_flagging_everybody(fp):
    y_true, y_score, amounts = one_large_loss()
    costs = cs.Costs(fp=fp, fn=amounts)
    found = cs.bootstrap(y_true, y_score, costs, seed=0)
    assert 0 <= found.low < found.estimate < 0.9 < found.high < 1
    compared = cs.compare(y_true, {"a": y_score, "b": -y_score}, costs, seed=0)
    assert compared.high[0] == pytest.approx(found.high)
    assert compared.high[1] <= 1
    assert -1 <= compared.difference_low[1] <= compared.difference_high[1] <= 1


@pytest.mark.parametrize(
    ("metric", "scenario", "expected"),
    [
        ("best_cost", FIXED, (0, 0.9)),  # at a prevalence of 0.1
        ("best_cost", cs.Costs(fp=1, fn=4, tp=-5), (-5, 0.4)),
        ("best_cost", cs.Scenario(FIXED, prevalence=0.05), (0, 0.45)),
        ("best_cost", cs.Scenario(cs.Costs(fp=1, fn=9, tp=2), prevalence=0.5), (1, 1.5)),
        ("best_cost", cs.Scenario(FIXED, max_alerts=1), (0, 9)),
        ("best_cost", cs.Scenario(FIXED, min_recall=0.5), (0, 1)),
        ("best_cost", cs.Scenario(FIXED, min_recall=0.5, max_fpr=0.5), (0, math.inf)),
        ("best_cost", cs.Costs(fp=2, fn=[1, 2, 3, 4]), (0, 2)),
        ("best_cost", cs.Costs(fp=2, fn=3, tp=[0, 0, 0, -4]), (-math.inf, 1.2)),
        ("best_cost", cs.Scenario(cs.Costs(fp=2, fn=[1, 2, 3, 4]), max_fpr=0.5), (0, math.inf)),
        ("voros", cs.Scenario(OVER_T, max_fpr=0.5), (1.5 - math.log(2), 1)),
        ("partial_voros", OVER_T, (1.5 - math.log(2), 1)),
        ("partial_voros", RATIOS, (0.5, 1)),
        ("partial_voros", cs.Scenario(RATIOS, max_alert_rate=0.5), (0, 1)),
        ("best_weighted_accuracy", cs.Scenario(FIXED, prevalence=0.5), (0.9, 1)),
        ("best_weighted_accuracy", cs.Scenario(cs.CostRange(t=(0.2, 0.4)), max_fpr=0.1), (0.3, 1)),
        ("auc", None, (0, 1)),
    ],
)
def test_what_a_metric_can_be(metric, scenario, expected):
    assert bounds(metric, scenario) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(40))
def test_bounds_hold_every_population_and_every_interval(seed):
    rng = np.random.default_rng(seed)
    limits = {"min_precision": 0.3, "max_alert_rate": 0.4, "min_recall": 0.5, "max_fpr": 0.3}
    options = {k: x for k, x in {**limits, "prevalence": 0.2}.items() if rng.random() < 0.3}
    amounts = rng.lognormal(1, 2, 40)
    costs = [FIXED, cs.Costs(fp=3, fn=4, tp=-2, tn=1), cs.Costs(fp=2, fn=amounts, tp=-1), OVER_T]
    scenario = cs.Scenario(costs[seed % 4], **options)
    samples = [np.r_[0, 1, rng.random(38) < p] for p in (0.3, 0.02, 0.5, 0.98)]
    for metric in [name for name in METRICS if name != "best_cost" or seed % 4 < 3]:
        with muted():
            least, most = bounds(metric, scenario, samples[0])
            found = cs.bootstrap(
                samples[0], rng.random(40), scenario, metric=metric, resamples=40, seed=0
            )
            values = [found.low, found.high]
            for y_true, skill in itertools.product(samples, (-1, 0, 1)):
                value = cs.Evaluator(y_true, scenario, metric=metric)(skill * y_true)
                # Partial AUC is undefined if the real cases to find outnumber the alerts allowed.
                to_find = options.get("min_recall", 0) * options.get("prevalence", y_true.mean())
                no_area = to_find > options.get("max_alert_rate", 1)
                if not (metric == "partial_auc" and no_area and math.isnan(value)):
                    values.append(value)
        assert all(least - 1e-9 <= x <= most + 1e-9 for x in values), metric


def test_no_model_has_less_voros_than_constant_scores():
    rng = np.random.default_rng(0)
    found = cs.bootstrap(rng.random(200) < 0.3, rng.random(200), metric="voros", seed=0)
    assert found.low == pytest.approx(1.5 - math.log(2))


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        (cs.Costs(fp=3, fn=4, tp=-2, tn=1), (-2, 4)),
        (cs.Costs(fp=3, fn=[1, 2], tp=-2), (-2, math.inf)),
        (cs.Costs(fp=3, fn=0, tp=[-1, -2]), (-math.inf, 3)),
    ],
)
def test_what_a_frozen_cost_can_be(costs, expected):
    rows = Rows([0, 1], costs)
    assert (
        cost_bounds(rows.scored(np.zeros(2)), resolve(cs.Scenario(costs), rows.totals()))
        == expected
    )


def whole_scores(seed, rows=1000):
    rng = np.random.default_rng(seed)
    y_true = rng.random(rows) < 0.1
    return y_true, np.floor(rng.standard_normal(rows) + 1.5 * y_true)


def on_the_population(scenario, metric):
    levels = np.arange(-7.0, 9)
    negatives, positives = (np.diff(stats.norm.cdf(np.r_[levels, 9], mean)) for mean in (0, 1.5))
    weights = np.r_[0.9 * negatives, 0.1 * positives]
    y_true = np.repeat([0, 1], len(levels))
    return cs.Evaluator(y_true, scenario, metric=metric, sample_weight=weights)(np.tile(levels, 2))


@pytest.mark.parametrize(
    ("metric", "scenario"),
    [
        ("partial_voros", cs.Scenario(RATIOS, max_alert_rate=0.212)),
        ("best_weighted_accuracy", cs.Scenario(RATIOS, max_fpr=0.159)),
        ("best_cost", cs.Scenario(FIXED, min_recall=0.691)),
        ("best_recall", cs.Scenario(min_precision=0.326)),
    ],
)
def test_a_level_that_only_just_meets_a_limit_is_covered(metric, scenario):
    truth = on_the_population(scenario, metric)
    found = [
        cs.bootstrap(*whole_scores(seed), scenario, metric=metric, resamples=200, seed=0)
        for seed in range(150)
    ]
    assert sum(not x.low <= truth <= x.high for x in found) <= 12


def test_limits_that_can_only_just_be_met_together_are_covered():
    """On continuous scores, a threshold of 1 is about the only one that meets both."""
    scenario = cs.Scenario(FIXED, min_recall=0.691, max_fpr=0.159)
    truth, missed = 0.9 * stats.norm.sf(1) + 0.9 * stats.norm.cdf(-0.5), 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        y_true = rng.random(1000) < 0.1
        found = cs.bootstrap(y_true, rng.normal(1.5 * y_true), scenario, resamples=400, seed=0)
        missed += not found.low <= truth <= found.high
    assert missed <= 12


def test_an_interval_spans_both_sides_of_a_cap_that_is_in_doubt():
    y_true, y_score = whole_scores(0, 2000)
    alerts = (y_score >= 1).sum()
    allowed = cs.partial_voros_score(y_true, y_score, cs.Scenario(RATIOS, max_alerts=alerts))
    scenario = cs.Scenario(RATIOS, max_alerts=alerts - 38)  # about two standard errors
    found = cs.compare(y_true, {"a": y_score, "b": y_score, "c": -y_score}, scenario, seed=0)
    assert found.value[0] + 0.1 < allowed < found.high[0]
    assert found.difference_low[1] == found.difference_high[1] == 0
    assert found.difference_low[2] < found.value[2] - allowed


@pytest.mark.parametrize(
    ("whole", "cap"),
    [(False, 0.212), (True, 0.35), (True, 0.543)],  # no ties; far from the cap; too dear to use
)
def test_ordinary_intervals_are_not_split(monkeypatch, whole, cap):
    y_true, y_score = whole_scores(1, 4000)
    y_score += np.random.default_rng(0).random(4000) * (not whole)
    arguments = y_true, y_score, cs.Scenario(FIXED, max_alert_rate=cap)
    found = cs.bootstrap(*arguments, resamples=200, seed=0)
    assert found.low < found.high
    monkeypatch.setattr(resampling.Jumps, "splits", lambda *_: [])
    assert found == cs.bootstrap(*arguments, resamples=200, seed=0)
