"""Curves whose TP or FP may fall, as an alerting rule's do, and whose alerts may too."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from cases import cases, simulate
from costsweep._core.engine import ConfusionCurve, Criterion, Rows, Table, resolve
from costsweep._core.errors import muted
from costsweep._core.measures.evaluation import make_evaluation
from costsweep._core.measures.metrics import METRICS
from reference import Point, upper_hull


def wander(rng, steps, positives, negatives, stride, fall=0):
    """Counts within the classes' totals, which often stay, swap or fall back."""
    points = [(0, 0)]
    for _ in range(steps):
        tp, fp = points[-1]
        alerts = np.clip(tp + fp + rng.integers(-fall, stride + 1), 0, positives + negatives)
        tp += rng.integers(-stride, 2 * stride + 1) * (rng.random() < 1.1 - tp / positives)
        tp = np.clip(tp, max(0, alerts - negatives), min(positives, alerts))
        points.append((tp, alerts - tp))
    return np.array(points).T.copy()


def curve_of(rows, y_score, tp, fp, *costs):
    plain, thresholds = rows.curve(y_score), np.array([math.inf, *range(len(tp) - 1, 0, -1)])
    return ConfusionCurve.from_counts(Table(thresholds, tp, fp, *costs), plain.totals, 1, plain)


@given(
    cases(weighted=False),
    st.integers(0, 10**6),
    st.integers(1, 25),
    st.sampled_from([np.int64, float]),
)
def test_against_the_oracle(case, seed, steps, kind):
    rng, scenario, positives = np.random.default_rng(seed), case.scenario, case.y_true.sum()
    rows = Rows(case.y_true, scenario.costs)
    resolved = resolve(scenario, rows.totals())
    tp, fp = wander(
        rng, steps, positives, rows.size - positives, rng.integers(1, 4), rng.integers(3)
    )
    costs = [x * rng.integers(4, size=len(x)) / 2 for x in (tp, fp)] * resolved.has_row_costs
    curve = curve_of(rows, case.y_score, tp.astype(kind), fp.astype(kind), *costs)

    oracle = case.reference()
    per_tp, per_fp = (
        oracle.positives / positives.item(),
        oracle.negatives / (rows.size - positives.item()),
    )
    alarms, misses = oracle.stakes()
    avoided, incurred = costs or (tp * misses / oracle.positives, fp * alarms / oracle.negatives)
    oracle.served = [
        Point(
            threshold,
            per_tp * int(tp[i]),
            per_fp * int(fp[i]),
            oracle.points[0].total_cost
            - per_tp * Fraction(avoided[i])
            + per_fp * Fraction(incurred[i]),
        )
        for i, threshold in enumerate(curve.table().thresholds)
    ]
    oracle.feasible = [point for point in oracle.served if not oracle.violated(point)]

    for each in (curve, curve.with_hull_tree(resolved)):
        with muted():
            found = make_evaluation(each, resolved)
        assert found.feasible_hull.thresholds.tolist() == [
            x.threshold for x in upper_hull(oracle.feasible)
        ]
        assert found.partial_voros == pytest.approx(oracle.partial_voros(), abs=1e-9, nan_ok=True)
        assert (found.auc, found.voros) == pytest.approx((oracle.auc(), oracle.voros()), abs=1e-9)
        for name in ("cost", "accuracy", "youden", "topleft", "recall"):
            best, expected = (
                each.best_point(resolved, Criterion[name.upper()]),
                oracle.by_rule(name),
            )
            assert (best and best.threshold) == (expected and expected.threshold), name


@pytest.mark.parametrize("seed", range(6))
def test_long_curves_under_many_limits(seed):
    """They span many batches, and several levels of a limit map's tree."""
    rng, (y_true, y_score) = np.random.default_rng(seed), simulate(60_000, prevalence=0.3)
    rows, positives = Rows(y_true), y_true.sum()
    tp, fp = wander(rng, 40_000, positives // 20, 60_000 - positives, 3, seed // 2)
    swing = (300 * np.sin(np.arange(len(tp)) / 900) ** 2).astype(int).clip(max=fp)
    tp, fp = tp + swing, fp - swing
    curve = curve_of(rows, y_score, tp, fp)
    thresholds, costs = curve.table().thresholds, cs.Costs(fp=1, fn=9)
    tree, met = curve.with_hull_tree(resolve(cs.Scenario(costs), rows.totals())), 0
    for i in rng.integers(1, len(tp), size=40):
        limits = {
            "min_precision": (
                tp[i] / max(tp[i] + fp[i], 1),
                tp * (tp[i] + fp[i]) >= tp[i] * (tp + fp),
            ),
            "min_recall": (tp[i] / positives, tp >= tp[i]),
            "max_fpr": (fp[i] / (60_000 - positives), fp <= fp[i]),
            "max_alerts": (tp[i] + fp[i], tp + fp <= tp[i] + fp[i]),
        }
        chosen = rng.choice(list(limits), rng.integers(1, 3), replace=False)
        feasible = np.all([limits[x][1] for x in chosen], axis=0)
        resolved = resolve(cs.Scenario(costs, **{x: limits[x][0] for x in chosen}), rows.totals())
        best = np.argmin(np.where(feasible, fp - 9 * tp, np.inf))
        met += 0 < best < len(tp) - 1
        for each in (curve, tree):
            assert each.best_point(resolved, Criterion.COST).threshold == thresholds[best]
            hull = each.query(resolved, feasible_hull=True).feasible_hull
            assert (np.diff(hull.fp) >= 0).all()
            for ratio in (0, 0.01, 0.1, 1, 10, 1e9):
                assert (hull.tp - ratio * hull.fp).max() == (tp - ratio * fp)[feasible].max()
    assert met > 20


@given(cases())
def test_a_rising_curve_gets_the_same_bits_by_the_path_for_any(case):
    curve, resolved = case.fully_sorted()
    falling = ConfusionCurve.from_counts(curve.table(), curve.totals, 1, curve)
    with muted():
        assert make_evaluation(falling, resolved) == make_evaluation(curve, resolved)


@pytest.mark.parametrize("limit", [{"min_precision": 0.5}, {"max_fpr": 0.3}, {"min_recall": 0.3}])
def test_confident_limits_judge_every_point(limit):
    """A stretch whose ends both fail may pass in between."""
    y_true, y_score = simulate(2000, prevalence=0.5)
    rows, alerts = Rows(y_true), np.minimum(np.arange(400) * 50, 700)
    tp = (alerts * (0.1 + 0.8 * (np.arange(400) % 97 == 50))).astype(np.int64)
    curve = curve_of(rows, y_score, tp, alerts - tp)
    resolved = resolve(cs.Scenario(cs.Costs(fp=1, fn=2), **limit), rows.totals())
    confident = curve.with_confidence(resolved, 0.05)
    assert confident.best_point(resolved, Criterion.COST).tp == tp.max() == 630
    assert METRICS["best_recall"].score(confident, resolved) == 630 / y_true.sum()


def test_the_hull_tree_takes_the_first_of_equal_points_that_is_no_vertex():
    scenario = cs.Scenario(cs.CostRange(fp_to_fn=(0, 0)))
    rows = Rows([0, 1, 0, 0], scenario.costs)
    resolved = resolve(scenario, rows.totals())
    curve = curve_of(rows, np.zeros(4), np.array([0, 1, 1, 1]), np.array([0, 2, 3, 1]))
    for criterion in (Criterion.COST, Criterion.RECALL):
        assert curve.with_hull_tree(resolved).best_point(resolved, criterion).fp == 2
