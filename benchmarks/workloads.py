"""The data and the jobs that the benchmarks share."""

import functools
import importlib.util
import runpy
from pathlib import Path
from typing import NamedTuple

import numpy as np

import costsweep as cs

LIMITS = {"min_precision": 0.15, "max_alert_rate": 0.5}
SCENARIO = cs.Scenario(cs.CostRange(fp_to_fn=(1 / 9, 1 / 6)), **LIMITS)
FIXED = cs.Costs(fp=1, fn=9)
PER_ROW = cs.Scenario(cs.Costs(fp=1, fn="amount"), **LIMITS)


class Data(NamedTuple):
    y_true: np.ndarray
    y_score: np.ndarray
    amounts: np.ndarray


def predictions(rows, prevalence=0.1, seed=0):
    """int64 labels and distinct float64 probabilities, with an AUC near 0.86."""
    rng = np.random.default_rng(seed)
    y_true = (rng.random(rows) < prevalence).astype(np.int64)
    return y_true, 1 / (1 + np.exp(3 - 1.5 * (rng.standard_normal(rows) + 1.5 * y_true)))


def models(rows, count, seed=1, prevalence=0.1):
    """Labels, and a column of scores for each of many equally good models."""
    y_true, _ = predictions(rows, prevalence)
    noise = np.random.default_rng(seed).standard_normal((count, rows))
    return y_true, (1 / (1 + np.exp(3 - 1.5 * (noise + 1.5 * y_true)))).T


@functools.lru_cache(maxsize=1)
def main_case(rows):
    return Data(*predictions(rows), np.random.default_rng(1).lognormal(1.5, 1, rows))


@functools.cache
def tabarena_auc():
    """TabArena's C++ AUC, which compiles on first use and rounds the scores to 23 bits.

    Only its own file is run, since the package imports dependencies that we do not install.
    """
    if (package := importlib.util.find_spec("tabarena")) is None:
        return None
    wrapper = Path(package.origin).parent / "metrics/_cpp_metrics/__init__.py"
    return runpy.run_path(str(wrapper))["CppMetrics"]().roc_auc_score


def rare(prevalence):
    return lambda data: Data(*predictions(len(data.y_true), prevalence), data.amounts)


def as_boosters_give(data):
    return data._replace(y_true=data.y_true > 0, y_score=data.y_score.astype(np.float32))


def reordered(data, order):
    return Data(*(column[order] for column in data))


def rescored(change):
    return lambda data: data._replace(y_score=change(data.y_score))


SHAPES = "10⁶ rows, 1 thread"  # the table of other shapes of scores
VARIANTS = {
    "balanced classes": rare(0.5),
    "float32": rescored(lambda p: p.astype(np.float32)),
    "heavy ties": rescored(lambda p: np.round(p, 2)),
    "constant": rescored(lambda p: np.full_like(p, 0.5)),
    "sorted": lambda data: reordered(data, np.argsort(data.y_score)),
    "reversed": lambda data: reordered(data, np.argsort(-data.y_score)),
    "squeezed": rescored(lambda p: 0.5 + 1e-9 * p),
    "logits": rescored(lambda p: np.log(p / (1 - p))),
    "crowded near 0 and 1": rescored(lambda p: 1 / (1 + (0.05 / p) ** 8)),
    "useless model": rescored(lambda p: np.random.default_rng(2).permutation(p)),
}


def read_sweep(data, threads):
    table = cs.sweep(*data[:2], SCENARIO, threads=threads)
    return table.thresholds, table.tp, table.fp, table.weighted_accuracy, table.feasible


JOBS = {
    "evaluate": lambda data, threads: cs.evaluate(*data[:2], SCENARIO, threads=threads),
    "evaluate, weights": lambda data, threads: cs.evaluate(
        *data[:2], SCENARIO, sample_weight=data.amounts, threads=threads
    ),
    "evaluate, per-row costs": lambda data, threads: cs.evaluate(
        *data[:2], PER_ROW, cost_data={"amount": data.amounts}, threads=threads
    ),
    "sweep": read_sweep,
    "partial_voros_score": lambda data, threads: cs.partial_voros_score(
        *data[:2], SCENARIO, threads=threads
    ),
    "best_point": lambda data, threads: cs.best_point(*data[:2], FIXED, threads=threads),
    "best_point, per-row costs": lambda data, threads: cs.best_point(
        *data[:2], PER_ROW.costs, cost_data={"amount": data.amounts}, threads=threads
    ),
}
