"""How well a measure ranks predictions by their total cost: the Weighted Accuracy paper's method.

A cell is a prevalence p and a weight w. Each of its labellings makes round(200 p) of 200 rows
positive, and has one random prediction of each size.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

import costsweep as cs
from common import read

ROWS, LABELLINGS = 200, 100
GRID = [0.01, *(np.arange(1, 10) / 10).tolist(), 0.99]
NAMED = [
    *("accuracy", "recall", "precision", "specificity", "npv", "jaccard", "f1", "informedness"),
    *("markedness", "mcc", "kappa", "g_mean", "balanced_accuracy", "lift", "cba", "iam", "p4"),
    *("b_roc", "wca", "wra", "acd", "c_score", "msu"),
]
LOWER_IS_BETTER = ("acd", "c_score")


class RowCosts(NamedTuple):
    """What each row's mistake would cost, whichever class it turns out to have."""

    fp: np.ndarray
    fn: np.ndarray

    @property
    def weights(self):
        return self.fn / (self.fn + self.fp)


def monthly_charges():
    (charges,) = read("telco_scores", MonthlyCharges=float)
    return np.random.default_rng(42).choice(charges, ROWS, replace=False)


def churn_costs(charges, weight):
    """A false alarm costs the offer M. A miss costs a quarter of the charge less M, or nothing."""

    def misses(offer):
        return np.maximum(0, 0.25 * charges - offer)

    offer = optimize.brentq(
        lambda m: (1 - weight) * misses(m).mean() - weight * m, 0, charges.max()
    )
    return RowCosts(np.full(ROWS, offer), misses(offer))


def at_weight(weight):
    return cs.Costs(fp=1 - weight, fn=weight)


def fitted_beta(weights):
    """With the rows' mean and variance. The authors keep each parameter from 0.001 to 1,000."""
    mean = weights.mean()
    size = mean * (1 - mean) / weights.var() - 1
    return stats.beta(*np.clip([mean * size, (1 - mean) * size], 1e-3, 1e3))


def every_outcome(positives, weight, costs, names):
    """Each measure, indexed by TP and FP, and signed so that greater is better.

    On decisions, an H measure is Weighted Accuracy at the mean weight of its Beta distribution.
    """
    scenarios = {"WA": at_weight(weight), "H": at_weight(0.5)}
    if {"EWA", "informed H"} & set(names):
        beta = fitted_beta(costs.weights)
        scenarios |= {"EWA": cs.CostRange(weight=beta), "informed H": at_weight(beta.mean())}
    negatives, outcomes = ROWS - positives, []
    for tp in range(positives + 1):
        # These scores flag tp positives at once, and then the negatives one by one.
        y_score = np.r_[[ROWS] * tp, [-1] * (positives - tp), np.arange(negatives)]
        table = cs.sweep(np.arange(ROWS) < positives, y_score, at_weight(weight))
        columns = [
            table.under(scenarios[name]).weighted_accuracy
            if name in scenarios
            else table.metric(name) * (-1 if name in LOWER_IS_BETTER else 1)
            for name in names
        ]
        outcomes.append(np.transpose(columns)[table.tp == tp][: negatives + 1])
    # An undefined measure counts as 0. Rounding keeps ties that the last bit would break.
    return np.nan_to_num(outcomes).round(12)


def labellings(rng, prevalence, count):
    return rng.permuted(np.tile(np.arange(ROWS) < round(ROWS * prevalence), (count, 1)), axis=1)


def correlations(costs, prevalence, weight, names, seed=0):
    """Each measure's mean Spearman correlation with minus the total cost, by name."""
    rng, one_of_each_size = np.random.default_rng(seed), np.tri(ROWS + 1, ROWS, -1)
    outcomes = every_outcome(round(ROWS * prevalence), weight, costs, names)
    values = []
    for positive in labellings(rng, prevalence, LABELLINGS):
        flagged = rng.permuted(one_of_each_size, axis=1)
        tp, fp = (flagged @ positive).astype(int), (flagged @ ~positive).astype(int)
        total = flagged @ (~positive * costs.fp) + (1 - flagged) @ (positive * costs.fn)
        values.append([-total.round(8), *outcomes[tp, fp].T])
    ranks = stats.rankdata(values, axis=2) - (ROWS + 2) / 2
    spreads = np.linalg.norm(ranks, axis=2, keepdims=True)
    ranks /= np.where(spreads, spreads, 1)
    return dict(zip(names, (ranks[:, :1] * ranks[:, 1:]).sum(axis=2).mean(axis=0), strict=True))


def beside_published(published, ours):
    """Rows of a table. ``published`` maps (p, w) to each measure's figure."""
    for (p, w), figures in published.items():
        found = ours(p, w, list(figures))
        yield [f"{p}, {w}", *(f"{found[name]:.3f} ({x:.3f})" for name, x in figures.items())]
