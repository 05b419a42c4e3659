"""The Weighted Accuracy paper's churn study.

It reads Churn and MonthlyCharges, R, from telco_scores.csv: IBM's Telco churn sample, in its own
order. A false alarm costs an offer M, and a miss max(0, R/4 - M).

As in the authors' code, a share p of 200 rows is positive, and the mean costs give misses the
weight w. A measure's figure is its Spearman correlation with minus the total cost, over one random
prediction of each size, averaged over 100 labellings. An undefined measure counts as 0. Cells with
w = 1 - p are noisy, by up to 0.07: every random prediction there has the same mean cost.

EWA is Weighted Accuracy under a Beta distribution with the moments of the rows' own weights. On
decisions, the authors' two H measures are Weighted Accuracy at the mean weight of that distribution
("informed") and of Beta(2, 2).
"""

import numpy as np
from matplotlib.figure import Figure

from common import print_table, save
from ranking import GRID, NAMED, beside_published, churn_costs, correlations, monthly_charges

MEASURES = ["WA", "EWA", "informed H", "H", *NAMED]
PUBLISHED = {
    (0.2, 0.9): {"WA": 0.979, "EWA": 0.975, "informed H": 0.961, "H": -0.859},
    (0.2, 0.8): {"WA": 0.833, "EWA": 0.646, "informed H": 0.353, "H": 0.094},
    (0.5, 0.5): {"WA": 0.822, "EWA": 0.355, "informed H": 0.355, "H": 0.821},
}


def cell(prevalence, weight, names):
    return correlations(churn_costs(monthly_charges(), weight), prevalence, weight, names)


def draw(cells):
    names = sorted(MEASURES, key=lambda name: np.mean([x[name] for x in cells]))
    figure = Figure((6.4, 6), layout="constrained")
    ax = figure.subplots()
    for row, name in enumerate(names):
        values = [x[name] for x in cells]
        ax.plot(values, [row] * len(values), "|", color="#0072B2", alpha=0.4)
        ax.plot(np.mean(values), row, "o", color="black", ms=4)
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Correlation in each of 121 cells, and its mean")
    save(figure, "churn")
    return names[::-1]


if __name__ == "__main__":
    print_table(["p, w", *PUBLISHED[0.2, 0.9]], beside_published(PUBLISHED, cell))
    cells = [cell(p, w, MEASURES) for p in GRID for w in GRID]
    columns = {name: np.array([x[name] for x in cells]) for name in draw(cells)}
    rows = ([name, f"{x.mean():.3f}", f"{x.min():.3f}"] for name, x in columns.items())
    print_table(["measure", "mean", "worst cell"], rows)
