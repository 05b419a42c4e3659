"""The Weighted Accuracy paper's study of the money lost by selecting on the wrong measure.

Each measure picks from 100 candidates under the churn costs. Candidate r has r·N false alarms and
r²·P true ones. The loss is the pick's total cost less the cheapest candidate's, over draws of the
customers that each misses.
"""

import numpy as np

from common import print_table
from ranking import ROWS, churn_costs, every_outcome, monthly_charges

DRAWS = 1000
MEASURES = ["accuracy", "mcc", "g_mean", "f1", "WA"]
# The authors give no figure for WA.
PUBLISHED = {
    (0.2, 0.01): (0, 0, 2778, 3916),
    (0.2, 0.99): (591, 591, 292, 1),
    (0.01, 0.9): (7, 253, 154, 253),
    (0.01, 0.1): (0, 3155, 1853, 3155),
}


def losses(prevalence, weight):
    """For each measure, what its first best of 100 candidates costs beyond the cheapest one."""
    rng, costs = np.random.default_rng(0), churn_costs(monthly_charges(), weight)
    positives, quality = round(ROWS * prevalence), np.arange(100) / 100
    tp, fp = (
        np.round(x).astype(int) for x in (quality**2 * positives, quality * (ROWS - positives))
    )
    picks = every_outcome(positives, weight, costs, MEASURES)[tp, fp].argmax(axis=0)
    # For each candidate in each draw, the customers that it misses are a random sample.
    misses = np.arange(ROWS) < (positives - tp)[:, None]
    totals = np.array(
        [fp * costs.fp[0] + rng.permuted(misses, axis=1) @ costs.fn for _ in range(DRAWS)]
    )
    return (totals[:, picks] - totals.min(axis=1, keepdims=True)).mean(axis=0)


if __name__ == "__main__":
    rows = []
    for (p, w), published in PUBLISHED.items():
        *others, own = losses(p, w)
        pairs = (f"{x:,.0f} ({theirs:,})" for x, theirs in zip(others, published, strict=True))
        rows.append([f"{p}, {w}", *pairs, f"{own:,.0f}"])
    print_table(["p, w", "accuracy", "MCC", "G-mean", "F1", "WA"], rows)
