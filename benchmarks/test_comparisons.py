"""Resampling, suites and pictures."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import costsweep as cs
from costsweep import plot
from workloads import FIXED, PER_ROW, SCENARIO, main_case, models, predictions

ROWS, RESAMPLES = 100_000, 1000
TABLE = "10⁵ rows: sorts a resample"


def sorts(y_score):
    return lambda: [np.sort(y_score)[0] for _ in range(RESAMPLES // 10)]


def with_metric(metric, scenario=SCENARIO, prevalence=0.1):
    return lambda _: (predictions(ROWS, prevalence), {"scenario": scenario, "metric": metric})


RESAMPLED = {
    "partial_voros": with_metric("partial_voros"),
    "best_cost": with_metric("best_cost", FIXED),
    "auc": with_metric("auc"),
    "h_measure": with_metric("h_measure"),
    "partial_voros, balanced classes": with_metric("partial_voros", prevalence=0.5),
    "partial_voros, clusters of 5": lambda data: (
        data[:2],
        {"scenario": SCENARIO, "clusters": np.arange(ROWS) // 5},
    ),
    "partial_voros, fractional weights": lambda data: (
        data[:2],
        {"scenario": SCENARIO, "sample_weight": data.amounts},
    ),
    "partial_voros, whole weights": lambda data: (
        data[:2],
        {"scenario": SCENARIO, "sample_weight": data.amounts.round()},
    ),
    "best_cost, per-row costs": lambda data: (
        data[:2],
        {"scenario": PER_ROW, "cost_data": {"amount": data.amounts}},
    ),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("job", RESAMPLED)
def test_bootstrap(ratio, report, job, threads):
    data, options = RESAMPLED[job](main_case(ROWS))
    tenths = ratio(
        lambda: cs.bootstrap(*data, threads=threads, **options), sorts(data[1]), rounds=3
    )
    report(TABLE, job, f"{threads} thread{'s' * (threads > 1)}", tenths / 10)


def test_rapidstats_bootstrap(ratio, report):
    resampler = pytest.importorskip("rapidstats").Bootstrap(iterations=RESAMPLES // 10)
    data = predictions(ROWS)
    each = ratio(lambda: resampler.roc_auc(*data), sorts(data[1]), rounds=3)
    report(TABLE, "rapidstats roc_auc", "2 threads", each)


@pytest.mark.parametrize("tune", ["same_rows", "other_folds"])
def test_suite(ratio, report, tune):
    datasets = {}
    for seed in range(10):
        y_true, scores = models(ROWS, 20, seed)
        datasets[seed] = y_true, dict(enumerate(scores.T))

    def one_by_one():
        for y_true, scores in datasets.values():
            for y_score in scores.values():
                cs.partial_voros_score(y_true, y_score, SCENARIO, threads=1)

    report(
        "20 models on 10 data sets of 10⁵ rows, 1 thread",
        f"compare_suite, {tune}",
        "over 200 partial_voros_score calls",
        ratio(
            lambda: cs.compare_suite(datasets, SCENARIO, tune=tune, threads=1), one_by_one, rounds=9
        ),
    )


@pytest.mark.parametrize("metric", ["best_cost", "partial_voros"])
@pytest.mark.parametrize("folds", [10, 100, 1000])
@pytest.mark.parametrize("limits", [{}, {"min_precision": 0.5}], ids=["no limit", "min_precision"])
def test_suite_of_many_folds(ratio, report, folds, limits, metric):
    y_true, scores = models(1000 * folds, 2, 0)
    parts = [(y_true[i::folds], dict(enumerate(scores[i::folds].T))) for i in range(folds)]
    costs = cs.Costs(fp=1, fn=9) if metric == "best_cost" else cs.CostRange(fn_to_fp=(3, 30))
    scenario = cs.Scenario(costs, **limits)

    def tuned_on(rows):
        return lambda: cs.compare_suite({"a": parts, "b": parts}, scenario, tune=rows, threads=1)

    report(
        "folds of 1,000 rows: other_folds over same_rows",
        f"{metric}, {', '.join(limits) or 'no limit'}",
        f"{folds} folds",
        ratio(tuned_on("other_folds"), tuned_on("same_rows"), rounds=3),
    )


@pytest.mark.parametrize(
    "name", ["roc", "cost_by_threshold", "best_threshold", "lesser_area", "decision_curve"]
)
def test_pictures(benchmark, ratio, report, name):
    data = main_case(10**7)
    table = cs.sweep(*data[:2], SCENARIO)

    def draw():
        figure = Figure()
        getattr(plot, name)(table.under(SCENARIO), ax=figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    title = "a sweep of 10⁷ rows to a PNG"
    report(title, name, "sorts", ratio(draw, lambda: np.sort(data.y_score), rounds=3))
    report(title, name, "seconds", benchmark.stats.stats.median)
