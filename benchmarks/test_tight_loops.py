"""The calls that a search makes thousands of times."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import stats

import costsweep as cs
from workloads import (
    FIXED,
    JOBS,
    LIMITS,
    SCENARIO,
    SHAPES,
    VARIANTS,
    main_case,
    models,
    rescored,
    tabarena_auc,
)

# Enough different arrays that the branch predictor cannot learn one.
ARRAYS, CALLS = 64, 640
BETA = cs.Scenario(cs.CostRange(weight=stats.beta(14, 2.5)), **LIMITS)


def in_rotation(function, arrays):
    def run():
        for array in itertools.islice(itertools.cycle(arrays), CALLS):
            function(array)

    return run


def evaluator(metric, scenario):
    return lambda y_true: cs.Evaluator(y_true, scenario, metric=metric)


def called(function, scenario):
    return lambda y_true: lambda y_score: function(y_true, y_score, scenario)


def peer(module, name, labels=np.asarray):
    def prepare(y_true):
        function, y_true = getattr(pytest.importorskip(module), name), labels(y_true)
        return lambda y_score: function(y_true, y_score)

    return prepare


SMALL_JOBS = {
    "Evaluator, best_cost": evaluator("best_cost", FIXED),
    "Evaluator, auc": evaluator("auc", None),
    "Evaluator, partial_voros": evaluator("partial_voros", SCENARIO),
    "Evaluator, partial_voros, Beta costs": evaluator("partial_voros", BETA),
    "partial_voros_score": called(cs.partial_voros_score, SCENARIO),
    "partial_voros_score, Beta costs": called(cs.partial_voros_score, BETA),
    "evaluate": called(cs.evaluate, SCENARIO),
    "scors roc_auc": peer("scors", "roc_auc", lambda y_true: y_true.astype(bool)),
    "scikit-learn roc_auc_score": peer("sklearn.metrics", "roc_auc_score"),
}


@pytest.mark.parametrize("job", SMALL_JOBS)
def test_a_thousand_rows(ratio, report, job):
    y_true, scores = models(1000, ARRAYS)
    call, arrays = SMALL_JOBS[job](y_true), list(scores.T)
    rounds = 3 if "scikit" in job else 41
    sorts = ratio(in_rotation(call, arrays), in_rotation(np.sort, arrays), rounds)
    report("1,000 rows", job, "sorts", sorts)


SIZES = {"10³": 10**3, "10⁴": 10**4, "10⁵": 10**5, "10⁶": 10**6, "10⁷": 10**7}
METRICS = {"auc": None, "average_precision": None, "best_cost": FIXED, "partial_voros": SCENARIO}


def float32_models(size, prevalence=0.1):
    y_true, scores = models(SIZES[size], min(ARRAYS, 10**7 // SIZES[size]), prevalence=prevalence)
    return y_true > 0, list(scores.T.astype(np.float32))


def on_each(function, arrays):
    def run():
        for array in arrays:
            function(array)

    return run


@pytest.mark.parametrize("size", list(SIZES)[:3])
@pytest.mark.parametrize("metric", METRICS)
def test_an_evaluator_on_float32(ratio, report, metric, size):
    y_true, arrays = float32_models(size)
    ours = cs.Evaluator(y_true, METRICS[metric], metric=metric, threads=1)
    sorts = ratio(on_each(ours, arrays), on_each(np.sort, arrays), 41)
    report("Evaluator, float32: sorts", metric, f"{size} rows", sorts)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("prevalence", [0.1, 0.5])
def test_auc_against_tabarena(ratio, report, prevalence, size):
    if not (theirs := tabarena_auc()):
        pytest.skip("pip install --no-deps tabarena==0.1.0")
    y_true, arrays = float32_models(size, prevalence)
    ours = cs.Evaluator(y_true, metric="auc", threads=1)
    assert ours(arrays[0]) == pytest.approx(theirs(y_true, arrays[0]), abs=1e-5)
    share = ratio(on_each(ours, arrays), on_each(partial(theirs, y_true), arrays), 15)
    report("our AUC's time over TabArena's", f"{prevalence:.0%} positives", f"{size} rows", share)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("order", "FC")
def test_many(ratio, report, order, threads):
    y_true, scores = models(100_000, 200)
    many, matrix = (
        cs.Evaluator(y_true, SCENARIO, threads=threads).many,
        np.asarray(scores, order=order),
    )
    sorts = ratio(lambda: many(matrix), lambda: [np.sort(x)[0] for x in scores.T], rounds=7)
    column = f"{threads} thread{'s' * (threads > 1)}"
    report("many, 200 models of 10⁵ rows: sorts a model", f"{order} order", column, sorts)


HARD = VARIANTS | {
    "main case": rescored(lambda p: p),
    "ties at the best threshold": rescored(lambda p: np.where(abs(p - 0.12) < 0.1, 0.12, p)),
    "90% tied": rescored(lambda p: np.where(p < 0.3, 0.12, p)),
    "squeezed, with outliers": rescored(lambda p: np.where(p > 0.5, 1e300 * p, 0.5 + 1e-9 * p)),
}


@pytest.mark.parametrize("job", ["partial_voros_score", "best_point"])
@pytest.mark.parametrize("variant", sorted(HARD))
def test_pruning_against_the_full_sort(ratio, report, variant, job):
    data = HARD[variant](main_case(10**6))
    share = ratio(lambda: JOBS[job](data, 1), lambda: JOBS["evaluate"](data, 1), rounds=15)
    report(SHAPES, variant, f"{job}, over evaluate", share)
