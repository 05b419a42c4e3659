"""The Weighted Accuracy paper's credit scoring study, on Give Me Some Credit.

The method is the churn study's. A miss loses part of a credit line, and a false alarm that
customer's profit, less what lending to an average one would bring.
"""

import functools

import numpy as np

from common import print_table, read_credit
from ranking import GRID, ROWS, RowCosts, beside_published, correlations

PUBLISHED = {
    (0.01, 0.01): {"WA": 0.993, "f1": -0.283},
    (0.2, 0.5): {"WA": 0.989, "f1": -0.752},
    (0.5, 0.6): {"WA": 0.977, "f1": 0.939},
}
INTEREST, COST_OF_FUNDS, MONTHS = 0.0479 / 12, 0.0294 / 12, 24


def annuity(rate):
    return (1 - (1 + rate) ** -MONTHS) / rate


@functools.cache
def credit_lines():
    """Three months' income, at most 25,000 and at most what the spare income can repay."""
    rows = read_credit().dropna().query("MonthlyIncome > 0").sample(ROWS, random_state=242)
    income, debt = rows.MonthlyIncome.to_numpy(), rows.DebtRatio.to_numpy().clip(0, 1)
    return np.minimum(3 * income, income * (1 - debt) * annuity(INTEREST)).clip(max=25_000)


def cell(p, weight, names):
    """The share of a loan that a default loses is set so that the mean costs give the weight."""
    lines = credit_lines()
    profits = lines * (annuity(COST_OF_FUNDS) / annuity(INTEREST) - 1)
    lost = p * profits.mean() * weight / (lines.mean() * (1 - (1 + p) * weight))
    # A refused customer's money is lent to an average one instead.
    refusals = np.maximum(0, profits - (1 - p) * profits.mean() + p * lines.mean() * lost)
    return correlations(RowCosts(refusals, lines * lost), p, weight, names)


if __name__ == "__main__":
    print_table(["p, w", "WA", "F1"], beside_published(PUBLISHED, cell))
    names = ["WA", "f1", "mcc", "accuracy"]
    cells = [cell(p, w, names) for p in GRID for w in GRID if w < 1 / (1 + p)]
    columns = {name: np.array([x[name] for x in cells]) for name in names}
    rows = ([name, f"{x.mean():.3f}", f"{x.min():.3f}"] for name, x in columns.items())
    print_table([f"over {len(cells)} cells", "mean", "worst cell"], rows)
