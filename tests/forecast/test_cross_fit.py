"""The forecast is what calling `select` on each fold's training rows would give."""

import dataclasses
import math
import warnings
from typing import NamedTuple

import numpy as np
import pytest

import costsweep as cs
from cases import SHAPES
from costsweep._core.engine import Folds, Rows
from costsweep._toolkit.forecast import cross_fit
from costsweep._toolkit.intervals.resampling import draw_seeds
from streams import RULES, SEPARABLE_RULES

FIXED, PER_ROW = cs.Costs(fp=1, fn=7, tp=0.5), cs.Costs(tp=1, fp="trouble", fn="amount")
RANGE = cs.CostRange(fn_to_fp=(3, 9))
DEALS = 4

pytestmark = pytest.mark.filterwarnings("ignore:The policy flags nobody")


class Search(NamedTuple):
    y_true: np.ndarray
    scores: dict
    scenario: cs.Scenario
    columns: dict
    weights: np.ndarray | None
    clusters: np.ndarray | None
    options: dict

    def among(self, weights):
        """Return the search on the rows that have some of these weights."""
        kept = weights > 0
        return self._replace(
            y_true=self.y_true[kept],
            scores={name: x[kept] for name, x in self.scores.items()},
            columns={name: x[kept] for name, x in self.columns.items()},
            weights=None if self.weights is None else weights[kept],
            clusters=None if self.clusters is None else self.clusters[kept],
        )

    def select(self, **options):
        options |= {"cost_data": self.columns, "sample_weight": self.weights, **self.options}
        return cs.select(self.y_true, self.scores, self.scenario, clusters=self.clusters, **options)

    def sums(self, policy):
        """Return each class's weight, its flagged weight, and the total saving."""
        scenario = dataclasses.replace(self.scenario, prevalence=None)
        priorities = policy.priority(self.scores, cost_data=self.columns)
        options = {"cost_data": self.columns, "sample_weight": self.weights}
        x = cs.sweep(self.y_true, priorities, scenario, **options).at(policy.threshold)
        return np.array([x.fp + x.tn, x.tp + x.fn, x.fp, x.tp, x.total_saving or 0], float)


def search(scenario, size=400, models=3, seed=0, weights=None, clustered=False, **options):
    rng = np.random.default_rng(seed)
    y_true, time = rng.random(size) < 0.2, np.sort(rng.random(size)) * 200
    day = (time // 10).astype(int)
    columns = {"time": time, "day": day, "card": day * 9 + rng.integers(9, size=size)}
    columns |= {
        "staff": rng.integers(2, 6, size=20)[day],
        "trouble": rng.integers(4, size=size) / 2,
    }
    columns["amount"] = 1.5 + rng.lognormal(1.5, 1, size)
    scores = {f"m{i}": rng.standard_normal(size) + 1.5 * y_true for i in range(models)}
    weights = {
        None: None,
        "sampling": rng.choice([0, 0.1, 0.7, 3.3], size),
        "counts": rng.choice([0, 1, 2, 30], size),
    }[weights]
    clusters = day if clustered else None
    return Search(y_true, scores, scenario, columns, weights, clusters, options)


def by_brute_force(case):
    """Return the chosen policy's sums on all the rows, less the optimism of the folds' choices."""
    rows = Rows(case.y_true, case.scenario, case.weights, cost_data=case.columns)
    clusters = rows.rule.whole_units(case.clusters) if rows.rule else case.clusters
    folds = Folds(rows.targets, clusters, DEALS, draw_seeds(0, 1).item())
    weights = np.ones(rows.size) if case.weights is None else case.weights
    are_divided = clusters is None and weights.dtype.kind == "i"
    own, gaps = case.sums(case.select()), np.zeros(5)
    for fold in range(len(folds)):
        held = folds.held_counts(fold) * (1 if are_divided else weights)
        training = case.among(weights - held)
        if case.scenario.per is None and (count := case.scenario.max_alerts):
            count *= (weights - held).sum() / weights.sum()
            training = training._replace(
                scenario=dataclasses.replace(case.scenario, max_alerts=count)
            )
        try:
            policy = training.select()
        except cs.InfeasibleError:
            continue
        gaps += (case.among(held).sums(policy) - training.sums(policy) / 4) / DEALS
    gaps[2:4] -= own[2:4] / own[:2] * gaps[:2]
    return np.concatenate([own[:2], own[2:] + math.sqrt(0.8) * gaps[2:]])


def check(case, saving=True):
    negatives, positives, fp, tp, saved = by_brute_force(case)
    forecast, share = case.select().forecast, case.scenario.prevalence
    share = np.mean(share) if share else positives / (positives + negatives)
    recall, fpr = min(tp / positives, 1), max(fp / negatives, 0)
    assert forecast.recall.estimate == pytest.approx(recall, rel=1e-9)
    assert forecast.alert_rate.estimate == pytest.approx(share * recall + (1 - share) * fpr, 1e-9)
    assert forecast.models == len(case.scores)
    if saving and forecast.saving and not case.scenario.prevalence:
        assert forecast.saving.estimate == pytest.approx(saved / (positives + negatives), rel=1e-9)


@pytest.fixture(params=["pruned", "sorted"])
def path(request, monkeypatch):
    monkeypatch.setattr(cross_fit, "_ROWS_WORTH_PRUNING", 0 if request.param == "pruned" else 10**9)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("weights", [None, "sampling", "counts"])
@pytest.mark.parametrize(
    "scenario",
    [
        cs.Scenario(FIXED),
        cs.Scenario(PER_ROW, min_precision=0.5),
        cs.Scenario(cs.Costs(tp=1, tn=1, fp="trouble", fn="amount"), max_fpr=0.6),
        cs.Scenario(RANGE, min_precision=0.4, max_alert_rate=0.3),
        cs.Scenario(cs.CostRange(t=(0.2, 0.5)), min_recall=0.9),
        cs.Scenario(FIXED, max_alerts=60),
        cs.Scenario(FIXED, min_precision=0.2, prevalence=(0.05, 0.1)),
    ],
    ids=["fixed", "per row", "refunds", "range", "t", "count", "prevalence"],
)
def test_costs_limits_and_weights(scenario, weights):
    if weights and scenario.max_alerts:
        scenario = dataclasses.replace(scenario, max_alerts=60 if weights == "sampling" else 500)
    if scenario.max_fpr:  # the mean cost of a false alarm must stay positive
        scenario = dataclasses.replace(scenario, costs=dataclasses.replace(scenario.costs, tn=0.25))
    check(search(scenario, weights=weights))


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(
    "options",
    [
        *({"metric": x} for x in ("auc", "voros", "h_measure", "partial_auc", "best_recall")),
        {"metric": "average_precision", "clustered": True},
        *({"rule": x, "models": 1} for x in ("accuracy", "youden", "topleft", "recall")),
    ],
    ids=str,
)
def test_metrics_and_criteria(options):
    check(search(cs.Scenario(FIXED, min_recall=0.3, max_fpr=0.3), **options))


@pytest.mark.parametrize("costs", [FIXED, PER_ROW, RANGE], ids=["fixed", "per row", "range"])
@pytest.mark.parametrize("rule", SEPARABLE_RULES)
def test_alerting_rules(rule, costs):
    check(search(cs.Scenario(costs, time="time", **RULES[rule]), models=2))


def test_a_metric_that_ignores_the_alerting_rule():
    check(search(cs.Scenario(FIXED, time="time", min_recall=0.3, **RULES["once"]), metric="auc"))


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(
    ("options", "weights"),
    [({}, None), ({"prevalence": 0.1}, "counts"), ({"max_alerts": 4, "per": "day"}, None)],
)
def test_the_risks_are_fitted_again(options, weights):
    check(search(cs.Scenario(PER_ROW, **options), models=2, weights=weights, rank="saving"))


@pytest.mark.parametrize(
    "options", [{}, {"weights": "counts"}, {"weights": "sampling"}, {"clustered": True}], ids=str
)
@pytest.mark.parametrize("limit", [{"min_precision": 0.35}, {"min_recall": 0.7}], ids=str)
def test_the_margin_is_found_again(limit, options):
    check(search(cs.Scenario(FIXED, **limit), 800, 2, limit_confidence=0.9, **options))


def test_the_margin_is_found_again_under_a_snooze():
    scenario = cs.Scenario(FIXED, time="time", min_precision=0.3, **RULES["snooze"])
    check(search(scenario, 800, 2, limit_confidence=0.8))


def test_a_fold_with_no_feasible_threshold_is_left_out():
    case = search(cs.Scenario(FIXED), models=1)
    point = cs.best_point(case.y_true, case.scores["m0"], FIXED)
    limits = {"min_recall": point.recall, "min_precision": point.precision}
    check(case._replace(scenario=cs.Scenario(FIXED, **limits)), saving=False)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "scenario",
    [cs.Scenario(PER_ROW), cs.Scenario(RANGE, min_precision=0.3), cs.Scenario(FIXED, min_recall=1)],
    ids=["per row", "range", "every positive"],
)
def test_pruning_changes_nothing_for_any_shape_of_scores(scenario, shape, monkeypatch):
    case = search(scenario, 6000, 2, weights="sampling" if scenario.min_recall else None)
    case = case._replace(scores={name: SHAPES[shape](x) for name, x in case.scores.items()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pruned = case.select().forecast.to_dict()
        monkeypatch.setattr(cross_fit, "_ROWS_WORTH_PRUNING", 10**9)
        for name, member in case.select().forecast.to_dict().items():
            is_exact = not isinstance(member, dict) or member["estimate"] is None
            assert pruned[name] == (member if is_exact else pytest.approx(member, rel=1e-9))


@pytest.mark.parametrize("options", [{"models": 40}, {"models": 1, "rank": "saving"}], ids=str)
def test_threads_change_no_bit(options):
    size = 6000 if options["models"] > 1 else 140_000
    case = search(cs.Scenario(PER_ROW), size, weights="sampling", **options)
    assert case.select(threads=1).forecast == case.select(threads=3).forecast
