"""The WA paper's churn study: how well each measure ranks predictions by their total cost."""

import functools
import time

import numpy as np
from scipy import optimize, stats

import costsweep as cs
from common import print_table, read

CUSTOMERS, LABELLINGS = 200, 100
GRID = [0.01, *np.arange(1, 10) / 10, 0.99]
MEASURES = ["WA", "f1", "mcc", "accuracy", "informedness", "g_mean", "kappa", "cba", "p4"]


def costs_with_weight(charges, weight):
    """A false alarm costs the offer M. A miss costs a quarter of the charge less M, or nothing."""

    def misses(offer):
        return np.maximum(0, 0.25 * charges - offer)

    offer = optimize.brentq(
        lambda m: (1 - weight) * misses(m).mean() - weight * m, 0, charges.max()
    )
    return cs.Costs(fp=offer, fn=misses(offer))


@functools.cache
def every_outcome(positives):
    """Each measure, indexed by TP and FP, with WA once for each weight in the grid."""
    negatives, weights = CUSTOMERS - positives, [cs.Costs(fp=1 - w, fn=w) for w in GRID]
    y_true, outcomes = np.arange(CUSTOMERS) < positives, []
    for tp in range(positives + 1):
        # These scores flag tp positives at once, and then the negatives one by one.
        y_score = np.r_[[CUSTOMERS] * tp, [-1] * (positives - tp), np.arange(negatives)]
        table = cs.sweep(y_true, y_score)
        columns = [table.under(costs).weighted_accuracy for costs in weights]
        columns += map(table.metric, MEASURES[1:])
        outcomes.append(np.transpose(columns)[table.tp == tp][: negatives + 1])
    return np.array(outcomes)


def correlations(rng, costs, prevalence, weight):
    """Each measure's mean Spearman correlation with minus the cost. An undefined one counts 0."""
    columns = [GRID.index(weight), *range(len(GRID), len(GRID) + len(MEASURES) - 1)]
    one_of_each_size = np.tri(CUSTOMERS + 1, CUSTOMERS, -1)
    values = np.empty((LABELLINGS, 1 + len(MEASURES), CUSTOMERS + 1))
    for labelling in values:
        churns = rng.random(CUSTOMERS) < prevalence
        flagged = rng.permuted(one_of_each_size, axis=1)
        tp, fp = (flagged @ churns).astype(int), (flagged @ ~churns).astype(int)
        labelling[0] = -(fp * costs.fp + (1 - flagged) @ (churns * costs.fn))
        labelling[1:] = every_outcome(churns.sum())[tp, fp][:, columns].T
    # Rounding keeps ties that the last bit would break.
    ranks = stats.rankdata(np.nan_to_num(values).round(10), axis=2) - (CUSTOMERS + 2) / 2
    spreads = np.linalg.norm(ranks, axis=2, keepdims=True)
    ranks /= np.where(spreads, spreads, 1)
    return (ranks[:, :1] * ranks[:, 1:]).sum(axis=2).mean(axis=0)


if __name__ == "__main__":
    start, rng = time.perf_counter(), np.random.default_rng(0)
    (charges,) = read("telco_scores", MonthlyCharges=float)
    charges = rng.choice(charges, CUSTOMERS, replace=False)
    costs = {weight: costs_with_weight(charges, weight) for weight in GRID}
    grid = np.array([[correlations(rng, costs[w], share, w) for w in GRID] for share in GRID])
    print_table(
        ["measure", "prevalence .2, w .9", "mean of the grid", "worst cell", "cells above .9"],
        (
            [name, f"{c[2, 9]:.3f}", f"{c.mean():.3f}", f"{c.min():.3f}", (c > 0.9).sum()]
            for name, c in zip(MEASURES, np.moveaxis(grid, 2, 0), strict=True)
        ),
    )
    print_table(
        ["WA: prevalence, by w", *GRID],
        (
            [share, *(f"{x:.2f}" for x in row)]
            for share, row in zip(GRID, grid[..., 0], strict=True)
        ),
    )
    print(f"\n{time.perf_counter() - start:.0f} s")
