"""The Weighted Accuracy paper's study of a few very costly rows, and when `diagnose` warns.

It scales up the churn study's highest charges, and files each labelling under what diagnose reports
for it. At p, w = 0.2, 0.9 we get 0.092 for the paper's 0.918: the authors' solver for M uses the
unscaled mean charge there, which makes their w about 0.96.
"""

import itertools

import numpy as np
from scipy import stats

import costsweep as cs
from common import print_table
from ranking import ROWS, beside_published, churn_costs, correlations, labellings, monthly_charges

FEW, SHARES = (0.01, 0.02, 0.05, 0.1, 0.2), (0.2, 0.4, 0.6, 0.8, 0.99)
# With 2% of the customers holding 60% of the charges.
PUBLISHED = {(0.2, 0.8): {"WA": 0.158}, (0.5, 0.5): {"WA": 0.151}, (0.2, 0.9): {"WA": 0.918}}
CELLS = [*PUBLISHED, (0.2, 0.5), (0.5, 0.9)]


def extreme_costs(few, share, weight):
    charges = monthly_charges()
    top = np.argsort(charges, kind="stable")[-round(few * ROWS) :]
    rest = charges.sum() - charges[top].sum()
    charges[top] *= share / (1 - share) * rest / charges[top].sum()
    return churn_costs(charges, weight)


def cell(p, weight, names, few=0.02, share=0.6):
    return correlations(extreme_costs(few, share, weight), p, weight, names)


def by_warning(p, weight, few, share):
    """WA's correlation on each labelling, with its own mean costs, and whether diagnose warns."""
    rng, costs = np.random.default_rng(0), extreme_costs(few, share, weight)
    for positive in labellings(rng, p, 40):
        flagged = rng.permuted(np.tri(ROWS + 1, ROWS, -1), axis=1) > 0
        own = cs.Costs(fp=costs.fp, fn=costs.fn)
        points = [cs.operating_point(positive, x, own) for x in flagged]
        merit = stats.spearmanr([x.weighted_accuracy for x in points], [-x.cost for x in points])
        found = cs.diagnose(positive, own)
        yield merit.statistic, found.top_cost_share, found.few_rows_dominate


if __name__ == "__main__":
    print_table(["p, w", "WA"], beside_published(PUBLISHED, cell))
    runs = [
        x for p, w in CELLS for few in FEW for share in SHARES for x in by_warning(p, w, few, share)
    ]
    merit, top, warns = np.transpose(runs)
    rows = []
    for low, high in itertools.pairwise([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.001]):
        own = (low <= top) & (top < high)
        shares = (f"{x[own].mean():.0%}" for x in (merit < 0.8, warns))
        rows.append(
            [f"{low:.0%} to {high:.0%}", own.sum(), f"{np.median(merit[own]):.2f}", *shares]
        )
    print_table(
        ["`top_cost_share`", "labellings", "median correlation", "below 0.8", "warned"], rows
    )
