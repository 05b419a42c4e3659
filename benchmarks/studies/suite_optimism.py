"""Which model a suite crowns, and how often it marks a model as worse than its equals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import costsweep as cs
from common import print_table

RUNS, RUNS_OF_EQUALS = 100, 500
TUNES = ("same_rows", "other_folds")


def three_levels(rng, rows):
    y_true = rng.random(rows) < 0.15
    levels = np.digitize(rng.normal(1.5 * y_true), [0.717, 2.5])
    return y_true, {"coarse": levels, "smooth": rng.normal(1.4 * y_true)}


def two_levels(rng, rows):
    y_true = rng.random(rows) < 0.3
    levels = (rng.normal(1.0 * y_true) > 0.5) * 1.0
    return y_true, {"coarse": levels, "smooth": rng.normal(0.96 * y_true)}


class Case(NamedTuple):
    """Two models, of which the coarse one is the better on the population."""

    simulate: Callable
    costs: cs.Costs | cs.CostRange
    has_folds: bool = True

    def dataset(self, rng):
        if self.has_folds:
            return [self.simulate(rng, 200) for _ in range(5)]
        return self.simulate(rng, 1000)


COSTS, RANGE = cs.Costs(fp=1, fn=6), cs.CostRange(fn_to_fp=(2.2, 2.5))
CASES = {
    "known costs": Case(three_levels, COSTS),
    "a range of costs": Case(two_levels, RANGE),
    "a range, no folds": Case(two_levels, RANGE, has_folds=False),
}


def suites(case, seed):
    rng = np.random.default_rng(seed)
    datasets = {i: case.dataset(rng) for i in range(30)}
    return {x: cs.compare_suite(datasets, case.costs, tune=x) for x in TUNES}


def marks_an_equal_model(models, datasets, seed):
    """Whether any is marked against the winner: if it is picked, and if it is named afterwards."""
    rng, y_true = np.random.default_rng(seed), np.arange(200) < 60
    suite = {
        i: (y_true, dict(enumerate(rng.normal(1.0 * y_true, size=(models, 200)))))
        for i in range(datasets)
    }
    picked = cs.compare_suite(suite, COSTS, metric="auc")
    # Naming the winner corrects the same p-values only for the tests against it.
    least = np.nanmin(picked.pvalue)
    return np.nanmin(picked.holm_pvalue) <= 0.05, least * (models - 1) <= 0.05


def print_winners():
    rows = []
    for name, case in CASES.items():
        y_true, scores = case.simulate(np.random.default_rng(0), 10**7)
        truth = cs.Evaluator(y_true, case.costs).many(scores)
        rows.append([name, "the population", *(f"{x:.3f}" for x in truth), ""])
        runs = [suites(case, seed) for seed in range(RUNS)]
        for tune in TUNES:
            found = [run[tune] for run in runs]
            values = [np.mean([x.values[x.model.index(model)] for x in found]) for model in scores]
            wrong = np.mean([x.model[0] == "smooth" for x in found])
            rows.append([name, f"`{tune}`", *(f"{x:.3f}" for x in values), f"{wrong:.0%}"])
    print_table(["case", "thresholds from", *scores, "smooth ranks first"], rows)


def print_false_alarms():
    rows = []
    for models, datasets in [(3, 10), (10, 20), (20, 30)]:
        runs = [marks_an_equal_model(models, datasets, seed) for seed in range(RUNS_OF_EQUALS)]
        rows.append([str(models), str(datasets), *(f"{x:.1%}" for x in np.mean(runs, axis=0))])
    print_table(["equal models", "data sets", "by default", "winner named afterwards"], rows)


if __name__ == "__main__":
    print_winners()
    print_false_alarms()
