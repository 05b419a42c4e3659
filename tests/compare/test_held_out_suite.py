"""A suite's held-out metrics against brute force, and what they and its tests guard against."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

import costsweep as cs
import suite_optimism as optimism
from costsweep._core.engine import Folds, Rows
from costsweep._core.measures.metrics import METRICS
from streams import PER_ROW, RULES, SEPARABLE_RULES, simulated

FIXED, RANGE = cs.Costs(fp=1, fn=5), cs.CostRange(fn_to_fp=(1.1, 12))
PICKING = [name for name, metric in METRICS.items() if metric.picks_thresholds]
SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
LIMITS = [
    {},
    {"min_precision": 0.5},
    {"max_fpr": 0.2},
    {"min_recall": 0.5, "max_alert_rate": 0.31},
    {"prevalence": 0.1, "min_precision": 0.25, "max_alert_rate": 0.4},
    {"prevalence": (0.1, 0.3), "max_alert_rate": 0.3},
]


def text_of(result):
    return " ".join(str(result).split())


class BruteForce:
    """Every threshold tried on every fold's other folds, with nothing shared or pruned."""

    def __init__(self, y_true, y_score, scenario, columns, fold):
        self.scenario, self.rows, self.folds = scenario, (y_true, y_score, columns), []
        self.whole = cs.evaluate(y_true, y_score, scenario, cost_data=columns)
        for i in np.unique(fold):
            others, own = self.sweep(fold != i), self.sweep(fold == i)
            points = [others.at(x) for x in [math.inf, *np.unique(y_score[fold != i])[::-1]]]
            self.folds.append(([x for x in points if not x.violated], own))
        # Counts without the prevalence's weights, which differ between folds.
        plain = cs.Scenario(FIXED) if scenario.prevalence else scenario
        self.counted = [self.sweep(fold == i, plain) for i in np.unique(fold)]
        everybody = self.sweep(fold >= 0, plain).at(-math.inf)
        self.positives, self.negatives = everybody.tp + everybody.fn, everybody.fp + everybody.tn

    def sweep(self, rows, scenario=None):
        y_true, y_score, columns = self.rows
        columns = {name: x[rows] for name, x in columns.items()}
        return cs.sweep(y_true[rows], y_score[rows], scenario or self.scenario, cost_data=columns)

    def rates(self, t):
        """The pooled false and true positive rates."""
        fp = tp = 0
        for (points, _), own in zip(self.folds, self.counted, strict=True):
            if not points:
                fp += own.at(math.inf).tn
                continue
            costs = np.array([t * x.fpr - (1 - t) * x.recall for x in points])
            point = own.at(points[np.argmax(costs <= costs.min() + 1e-13)].threshold)
            fp, tp = fp + point.fp, tp + point.tp
        return fp / self.negatives, tp / self.positives

    def pieces(self):
        """Each stretch of t between ties of any two unbeaten points, with its pooled rates."""
        ties = {0.0, 1.0}
        for points, _ in self.folds:
            x, y = np.array([(p.fpr, p.recall) for p in points]).reshape(-1, 2).T
            beaten = ((x[:, None] < x) & (y[:, None] >= y)) | ((x[:, None] <= x) & (y[:, None] > y))
            x, y = x[~beaten.any(axis=0)], y[~beaten.any(axis=0)]
            for i, j in itertools.combinations(range(len(x)), 2):
                if x[i] != x[j]:
                    t = (y[j] - y[i]) / (y[j] - y[i] + x[j] - x[i])
                    costs = t * x - (1 - t) * y
                    ties |= {round(t, 13)} if costs[i] < costs.min() + 1e-12 else set()
        return [(a, b, self.rates((a + b) / 2)) for a, b in itertools.pairwise(sorted(ties))]

    def volume(self, region, ratios):
        odds = self.whole.negatives / self.whole.positives
        if ratios is None:
            t = odds / (odds + FIXED.fn / FIXED.fp)
            return lesser_area(region, t, self.rates(t)) / area(region)
        total, (least, greatest) = 0, ratios.support()
        for low, high, rates in self.pieces():
            ends = np.clip(
                [odds / t - odds if t else math.inf for t in (high, low)], least, greatest
            )
            bends = [
                odds * (x - rates[0]) / (y - rates[1]) for x, y in region if abs(y - rates[1]) > 0
            ]
            edges = sorted({*ends, *(x for x in bends if ends[0] < x < ends[1])})
            for a, b in itertools.pairwise(edges):
                total += integrate.quad(
                    lambda r, at=rates: lesser_area(region, odds / (odds + r), at) * ratios.pdf(r),
                    a,
                    b,
                )[0]
        return total / area(region)

    def h_measure(self):
        p, n = self.whole.positives, self.whole.negatives
        density = stats.beta(2, 1 + n / p).pdf

        def loss(low, high, rates):
            fp, fn = rates[0] * n, (1 - rates[1]) * p
            ends = (t * p / (t * p + (1 - t) * n) for t in (low, high))
            return integrate.quad(lambda c: (c * fp + (1 - c) * fn) * density(c), *ends)[0]

        of_no_model = loss(0, 0.5, (1, 1)) + loss(0.5, 1, (0, 0))
        return 1 - sum(loss(*piece) for piece in self.pieces()) / of_no_model


def area(corners):
    pairs = zip(corners, [*corners[1:], *corners[:1]], strict=True)
    return abs(sum(a[0] * b[1] - a[1] * b[0] for a, b in pairs)) / 2


def lesser_area(corners, t, rates):
    def extra(corner):
        return t * (corner[0] - rates[0]) - (1 - t) * (corner[1] - rates[1])

    kept = []
    for a, b in zip(corners, [*corners[1:], corners[0]], strict=True):
        kept += [a] * int(extra(a) >= 0)
        if extra(a) * extra(b) < 0:
            kept.append(np.add(a, np.subtract(b, a) * extra(a) / (extra(a) - extra(b))))
    return area(kept)


def dealt_folds(y_true, scenario, columns):
    rows = Rows(y_true, scenario, None, None, columns, 1)
    folds = Folds(rows.targets, rows.rule.whole_units(None) if rows.rule else None, 1, 0)
    return np.argmax([folds.held_counts(i) for i in range(5)], axis=0)


def suite_of(y_true, y_score, scenario, columns, fold, metric):
    """The suite of two models that are the same, on two data sets that are the same."""

    def entry(rows):
        own = {name: x[rows] for name, x in columns.items()}
        return y_true[rows], dict.fromkeys("ab", y_score[rows]), own

    dataset = entry(slice(None)) if fold is None else [entry(fold == i) for i in np.unique(fold)]
    return cs.compare_suite(dict.fromkeys("xy", dataset), scenario, metric=metric)


def random_rows(seed):
    """Rows with or without ties and signal, in given folds or in none."""
    rng = np.random.default_rng(seed)
    size = rng.choice([90, 400, 1500])
    y_true = rng.random(size) < 0.3
    y_score = rng.normal(rng.choice([0, 1.5, 1.5, 5]) * y_true).round(rng.choice([0, 2, 9]))
    columns = {"amount": rng.lognormal(3, 1, size), "trouble": rng.integers(4, size=size)}
    given = np.argsort(np.argsort(y_true + rng.random(size) / 2)) % rng.choice([2, 3, 11])
    return y_true, y_score, columns, given if seed % 2 else None


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("limits", LIMITS, ids=str)
def test_partial_voros(limits, seed):
    y_true, y_score, columns, given = random_rows(seed + 8 * LIMITS.index(limits))
    costs, ratios = [
        (RANGE, stats.uniform(1.1, 10.9)),
        (RANGE, stats.uniform(1.1, 10.9)),
        (cs.CostRange(fn_to_fp=stats.lognorm(1, scale=3)), stats.lognorm(1, scale=3)),
        (FIXED, None),
    ][seed // 2]
    scenario = cs.Scenario(costs, **limits)
    fold = dealt_folds(y_true, scenario, columns) if given is None else given
    oracle = BruteForce(y_true, y_score, scenario, columns, fold)
    found = suite_of(y_true, y_score, scenario, columns, given, "partial_voros")
    expected = oracle.volume(np.array(oracle.whole.feasible_region).tolist(), ratios)
    assert found.values[0, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("is_dealt", [False, True])
@pytest.mark.parametrize("rule", SEPARABLE_RULES)
def test_under_an_alerting_rule(rule, is_dealt):
    stream = simulated(rule, 500, RANGE, min_precision=0.3)
    rows, columns = (stream.y_true, stream.y_score), stream.columns
    given = None if is_dealt else columns["day"] % 3
    fold = dealt_folds(stream.y_true, stream.scenario, columns) if is_dealt else given
    for metric, scenario in [("partial_voros", stream.scenario), ("voros", cs.Scenario(RANGE))]:
        oracle = BruteForce(*rows, scenario, columns, fold)
        region = np.array(oracle.whole.feasible_region).tolist()
        found = suite_of(*rows, stream.scenario, columns, given, metric)
        assert found.values[0, 0] == pytest.approx(oracle.volume(region, stats.uniform(1.1, 10.9)))


@pytest.mark.parametrize("seed", range(100, 110))
def test_voros_and_the_h_measure_ignore_limits(seed):
    y_true, y_score, columns, given = random_rows(seed)
    prevalence = 0.1 if seed % 3 else None
    scenario = cs.Scenario(RANGE, max_fpr=0.1, prevalence=prevalence)
    fold = dealt_folds(y_true, scenario, columns) if given is None else given
    oracle = BruteForce(y_true, y_score, cs.Scenario(RANGE, prevalence=prevalence), columns, fold)
    voros, h = (
        suite_of(y_true, y_score, scenario, columns, given, x) for x in ("voros", "h_measure")
    )
    assert voros.values[0, 0] == pytest.approx(oracle.volume(SQUARE, stats.uniform(1.1, 10.9)))
    assert h.values[0, 0] == pytest.approx(oracle.h_measure(), abs=1e-8)


@pytest.mark.parametrize("costs", [FIXED, PER_ROW, cs.Costs(tp=8, fp="trouble", fn="amount")])
@pytest.mark.parametrize("rule", [None, "shared", *SEPARABLE_RULES])
def test_the_cost_of_dealt_folds(rule, costs):
    y_true, y_score, scenario, columns, *_ = simulated(
        rule if rule in RULES else "once", 700, costs
    )
    if rule not in RULES:
        limits = {"max_alerts": 4, "per": "day"} if rule else {"max_fpr": 0.1}
        scenario = cs.Scenario(costs, **limits)
    oracle = BruteForce(y_true, y_score, scenario, columns, dealt_folds(y_true, scenario, columns))
    points = [
        own.at(min(points, key=lambda x: round(x.cost, 11)).threshold)
        for points, own in oracle.folds
    ]
    size = sum(x.tp + x.fp + x.fn + x.tn for x in points)
    found = suite_of(y_true, y_score, scenario, columns, None, "best_cost")
    assert found.values[0, 0] == pytest.approx(sum(x.total_cost for x in points) / size)


def test_dealt_folds_keep_the_alerts_of_episodes_that_span_periods():
    stream = simulated("a budget for each ward", 700, FIXED)
    fold = dealt_folds(stream.y_true, stream.scenario, stream.columns)
    costs = np.zeros((len(thresholds := stream.thresholds()), 5))
    for i, threshold in enumerate(thresholds):
        alerts = stream.alerts(threshold)
        caught = stream.first_positives(alerts)
        missed = [
            y for x, y in stream.first_positives(stream.in_order()).items() if x not in caught
        ]
        np.add.at(costs[i], fold[[x for x in alerts if x not in caught.values()]], FIXED.fp)
        np.add.at(costs[i], fold[missed], FIXED.fn)
    chosen = np.argmin(costs.sum(axis=1, keepdims=True) - costs, axis=0)
    found = suite_of(*stream[:4], None, "best_cost")
    assert found.values[0, 0] == pytest.approx(costs[chosen, range(5)].sum() / 700)


@pytest.mark.parametrize("seed", range(200, 212))
@pytest.mark.parametrize("limits", [{"max_fpr": 0.1}, {"min_precision": 0.6}], ids=str)
def test_recall_counts_only_within_the_limits(limits, seed):
    y_true, y_score, columns, given = random_rows(seed)
    scenario = cs.Scenario(FIXED, **limits)
    fold = dealt_folds(y_true, scenario, columns) if given is None else given
    oracle = BruteForce(y_true, y_score, scenario, columns, fold)
    thresholds = np.array([max(x, key=lambda x: x.recall).threshold for x, _ in oracle.folds])
    flagged = y_score >= thresholds[fold]
    table = cs.sweep(y_true, np.where(flagged, y_score, -99), scenario)
    points = [table.at(x) for x in [*np.unique(y_score[flagged]), math.inf]]
    found = suite_of(y_true, y_score, scenario, columns, given, "best_recall")
    assert found.values[0, 0] == pytest.approx(next(x for x in points if not x.violated).recall)
    assert ("only the recall within the limits" in text_of(found)) == bool(points[0].violated)


def test_scores_that_drift_between_folds_gain_nothing_by_breaking_a_limit():
    rng = np.random.default_rng(0)
    labels = rng.random((2, 500)) < 0.3
    folds = [
        (y, {"drifts": rng.normal(9.0 * i, size=500), "sound": rng.normal(0.7 * y)})
        for i, y in enumerate(labels)
    ]
    suite, scenario = dict.fromkeys("xy", folds), cs.Scenario(RANGE, max_fpr=0.1)
    assert cs.compare_suite(suite, scenario, metric="best_recall").model[0] == "sound"
    assert "broke a limit for 'drifts' on 2" in text_of(cs.compare_suite(suite, scenario))


def test_folds_with_their_own_scenarios_average_them():
    rng = np.random.default_rng(0)
    folds = [(y, {x: rng.normal(1.0 * y) for x in "ab"}) for y in rng.random((2, 300)) < 0.3]
    suite = dict.fromkeys("xy", folds)
    ranges = [cs.CostRange(fn_to_fp=(1, 2)), cs.CostRange(fn_to_fp=(5, 9))]
    mixed = cs.compare_suite(suite, dict.fromkeys("xy", ranges)).values.sum()
    assert mixed == pytest.approx(
        np.mean([cs.compare_suite(suite, x).values.sum() for x in ranges])
    )


def test_a_fold_may_lack_a_class_but_its_others_may_not():
    rng = np.random.default_rng(0)
    labels = [rng.random(50) < 0.3, np.zeros(50, bool), rng.random(50) < 0.3]
    folds = [(y, {x: rng.normal(1.0 * y) for x in "ab"}) for y in labels]
    assert np.isfinite(cs.compare_suite(dict.fromkeys("xy", folds), RANGE).values).all()
    with pytest.raises(ValueError, match=r"data set 'x': .* one class outside one fold"):
        cs.compare_suite(dict.fromkeys("xy", folds[:2]), RANGE)


def noise(rng, y_true):
    return {"constant": np.zeros(len(y_true)), "noise": rng.random(len(y_true))}


@pytest.mark.parametrize("metric", PICKING)
@pytest.mark.parametrize("form", ["whole", "folds", "seeds"])
def test_noise_is_not_flattered(form, metric):
    rng, datasets = np.random.default_rng(0), {}
    for i in range(40):
        y_true = rng.random(150) < 0.3
        scores = noise(rng, y_true)
        datasets[i] = {
            "whole": (y_true, scores),
            "folds": [(y_true[k::3], noise(rng, y_true[k::3])) for k in range(3)],
            "seeds": [
                (y_true, {x: y + rng.normal(0, y.std() / 9, 150) for x, y in scores.items()})
                for _ in range(3)
            ],
        }[form]
    scenario = cs.Scenario(cs.Costs(fp=3, fn=7), max_fpr=0.2 if metric == "best_recall" else None)

    def gain(tune):
        found = cs.compare_suite(datasets, scenario, metric=metric, tune=tune)
        own, other = (found.values[found.model.index(x)].mean() for x in ("noise", "constant"))
        if metric == "best_recall":
            return own - 0.2
        return other - own if metric == "best_cost" else own - other

    assert gain(None) < gain("same_rows") / 4


def test_a_data_set_is_scored_alike_whatever_the_others_have():
    rng = np.random.default_rng(0)
    parts = [(y, noise(rng, y)) for y in rng.random((3, 200)) < 0.3]
    tiny = [1, 0, 1, 0], {"constant": [0] * 4, "noise": [4, 3, 2, 1]}
    datasets = {"folded": parts, "whole": parts[0], "tiny": tiny}
    found = cs.compare_suite(datasets, FIXED)
    for values, dataset in zip(found.values.T, datasets.values(), strict=True):
        alone = cs.compare_suite(dict.fromkeys("xy", dataset), FIXED)
        assert dict(zip(found.model, values, strict=True)) == dict(
            zip(alone.model, alone.values[:, 0], strict=True)
        )
    assert "too little data for five folds in 'tiny'." in text_of(found)


@pytest.mark.parametrize("positives", [4, 5])
def test_five_rows_of_each_class_can_be_dealt(positives):
    y_true = np.arange(50) < positives
    found = cs.compare_suite(dict.fromkeys("xy", (y_true, {"a": y_true, "b": ~y_true})), FIXED)
    assert ("too little data" in text_of(found)) == (positives == 4)


def test_stratified_folds_of_sorted_rows_are_not_taken_for_seeds():
    rng, y_true = np.random.default_rng(0), np.arange(100) < 30
    datasets = {
        i: [(y_true, {x: rng.normal(2.0 * y_true) for x in "abc"}) for _ in range(5)]
        for i in range(20)
    }
    assert "same rows" not in text_of(cs.compare_suite(datasets, FIXED))


def test_seeds_are_dealt_one_by_one():
    rng, y_true = np.random.default_rng(0), np.arange(300) < 90
    shared = rng.normal(1.0 * y_true)
    seeds = [(y_true, {"a": rng.normal(shared), "b": rng.normal(1.0 * y_true)}) for _ in range(3)]
    found = cs.compare_suite({"seeds": seeds, **dict(enumerate(seeds))}, RANGE)
    assert found.values[:, 0] == pytest.approx(found.values[:, 1:].mean(axis=1))
    assert "entries of 'seeds' score the same rows" in text_of(found)


def test_the_cheaper_model_wins_under_a_range_of_costs():
    found = optimism.suites(optimism.CASES["a range of costs"], seed=0)
    assert [x.model[0] for x in found.values()] == ["smooth", "coarse"]


def test_equal_models_are_seldom_marked_against_a_picked_baseline():
    marked = [optimism.marks_an_equal_model(10, 15, seed) for seed in range(150)]
    picked, named_afterwards = np.mean(marked, axis=0)
    assert picked <= 0.05 < named_afterwards


def test_only_a_picked_baseline_is_corrected_for_all_pairs():
    y_true = np.arange(40) < 20
    scores = {f"{n} wrong": y_true * (np.arange(40) >= n) for n in range(4)}
    datasets = dict.fromkeys(range(7), (y_true, scores))
    picked, named = (
        cs.compare_suite(datasets, FIXED, metric="auc", baseline=x) for x in (None, "0 wrong")
    )
    assert (picked.holm_pvalue[1:] == 6 / 64).all()
    assert (named.holm_pvalue[1:] == 3 / 64).all()
    assert "fewer than 8 data sets, or 7 against" in text_of(picked)
    assert "No model can" not in text_of(named)
