"""The thresholds that a suite takes from the other folds, against pooling those folds in full."""

import numpy as np
import pytest

import costsweep as cs
from costsweep._core.engine import (
    ConfusionCurve,
    Criterion,
    OtherFolds,
    Rows,
    Table,
    Totals,
    resolve,
)
from costsweep._core.errors import muted
from costsweep._toolkit.comparisons.other_folds import _totals_of_others
from streams import PER_ROW, RULES, simulated

FIXED = cs.Costs(fp=1, fn=5)
COSTS = {
    "fixed": FIXED,
    "even": cs.Costs(fp=1, fn=1),
    "free alarms": cs.Costs(fp=0, fn=1),
    "range": cs.CostRange(fn_to_fp=(2, 9)),
    "per row": PER_ROW,
    "refunds": cs.Costs(tp=8, fp="trouble", tn=0.25, fn="amount"),
}
LIMITS = [
    {},
    {"min_precision": 0.5},
    {"min_precision": 1},
    {"max_fpr": 0},
    {"min_recall": 0.9},
    {"min_recall": 0.4, "max_alert_rate": 0.13},
    {"min_recall": 0.9, "max_fpr": 0.01},
    {"prevalence": 0.03, "min_precision": 0.1},
]


def sorted_fold(y_true, y_score, scenario, columns=None):
    with muted():
        curve = Rows(y_true, scenario, None, None, columns, 1).curve(y_score)
    return curve, scenario


def pooled_in_full(folds):
    """Add up the other folds' tables for each fold, and take the best threshold of the sum."""
    for i, (curve, scenario) in enumerate(folds):
        others = [x for x, _ in (*folds[:i], *folds[i + 1 :])]
        tables, totals = [x.table() for x in others], Totals.pooled([x.totals for x in others])
        thresholds = np.unique(np.concatenate([x.thresholds for x in tables]))[::-1].copy()
        spread = [x.at(thresholds) for x in tables]
        sums = [
            sum(getattr(x, name) for x in spread)
            for name in ("tp", "fp", "fn_cost_avoided", "fp_cost_incurred")
            if getattr(spread[0], name) is not None
        ]
        rest = ConfusionCurve.from_counts(Table(thresholds, *sums), totals, 1, curve.without_rule())
        best = rest.best_point(resolve(scenario, totals), Criterion.COST)
        yield best and best.threshold


def check(folds):
    curves, scenarios = zip(*folds, strict=True)
    on_others = list(map(resolve, scenarios, _totals_of_others([x.totals for x in curves])))
    found = [
        x and x.threshold for x in OtherFolds.given(curves).outcomes(on_others, Criterion.COST)
    ]
    assert found == list(pooled_in_full(folds))
    return found


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("costs", COSTS)
def test_plain_rows(costs, limits):
    rng, scenario = np.random.default_rng(0), cs.Scenario(COSTS[costs], **limits)
    for count, decimals, signal in [(2, 9, 1.5), (3, 0, 1.5), (7, 2, 1), (20, 9, 2), (9, 9, 0)]:
        folds = []
        for size in rng.integers(60, 500, count):
            y_true = rng.random(size) < 0.3
            columns = {"amount": rng.lognormal(3, 1, size), "trouble": rng.integers(4, size=size)}
            y_score = rng.normal(signal * y_true).round(decimals)
            folds.append(sorted_fold(y_true, y_score, scenario, columns))
        check(folds)


@pytest.mark.parametrize("costs", [FIXED, PER_ROW], ids=["fixed", "per row"])
@pytest.mark.parametrize("rule", RULES)
def test_alerting_rules(rule, costs):
    rng = np.random.default_rng(1)
    for limits in LIMITS[:-1]:
        streams = [simulated(rule, 400, costs, seed, **limits) for seed in range(6)]
        for noise in (0, 0.3):
            check(
                [
                    sorted_fold(x.y_true, rng.normal(x.y_score, noise), x.scenario, x.columns)
                    for x in streams
                ]
            )


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize(("count", "signal"), [(3, 1.5), (30, 1), (12, 0), (12, 6)])
def test_the_pooled_point_of_long_curves_at_every_slope(count, signal, limits):
    """The search skips most of a long curve, and must still find each fold's whole hull."""
    rng, scenario = np.random.default_rng(count), cs.Scenario(FIXED, **limits)
    y_true, fold = rng.random(12_000) < 0.3, np.arange(12_000) % count
    y_score = rng.normal(signal * y_true + fold / count / 3)
    own, others = (
        [sorted_fold(y_true[x], y_score[x], scenario)[0] for x in rows]
        for rows in ([fold == i for i in range(count)], [fold != i for i in range(count)])
    )
    on_others = [resolve(scenario, x.totals) for x in others]
    pooled = resolve(scenario, Totals.pooled([x.totals for x in own]))
    for ends in [(0, np.inf), (0.6, 0.9)]:
        path = OtherFolds.given(own).path(on_others, pooled, ends)
        slopes = np.geomspace(max(ends[0], 1e-4), min(ends[1], 1e4), 2000)[1:-1]
        expected = np.zeros(len(slopes))
        for curve, rest, resolved in zip(own, others, on_others, strict=True):
            hull = rest.query(resolved, feasible_hull=True).feasible_hull
            if len(hull.tp):
                costs = (
                    np.outer(slopes, hull.fp / resolved.negatives) - hull.tp / resolved.positives
                )
                expected += curve.table().at(hull.thresholds).tp[costs.argmin(axis=1)]
        assert (path.tp[np.searchsorted(path.slopes, slopes) - 1] == expected).all()


def test_each_fold_has_its_own_costs_and_limits():
    rng = np.random.default_rng(2)
    labels = rng.random((len(LIMITS), 700)) < 0.3
    found = check(
        [
            sorted_fold(y, rng.normal(1.5 * y), cs.Scenario(cs.Costs(fp=1, fn=2.0**i), **limits))
            for i, (y, limits) in enumerate(zip(labels, LIMITS, strict=True))
        ]
    )
    assert None in found
    assert len(set(found)) >= 6


@pytest.mark.parametrize("unit", [1, 0.1, 1e-200, 1e200])
def test_the_highest_of_many_tied_thresholds_wins(unit):
    """Each positive is followed by a negative that costs as much as it saved."""
    y_true, scenario = np.arange(600) % 2 == 0, cs.Scenario(cs.Costs(fp=unit, fn=unit))
    rank = np.arange(600) // 2 * 10 + np.arange(600) % 2
    folds = [sorted_fold(y_true, -1.0 - rank - 2 * i, scenario) for i in range(5)]
    assert check(folds) == [-3, -1, -1, -1, -1]


def test_costs_for_each_row_in_only_some_folds_are_refused():
    scores = {"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}
    folds = [([0, 1, 0, 1], scores), ([0, 0, 1, 1], scores)]
    scenarios = dict.fromkeys("xy", (FIXED, cs.Costs(fp=1, fn=[1, 2, 3, 4])))
    with pytest.raises(ValueError, match="Only some of its folds have per-row costs"):
        cs.compare_suite(dict.fromkeys("xy", folds), scenarios)
