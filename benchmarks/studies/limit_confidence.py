"""How often a policy's limits hold on the population, and what the margin costs."""

import warnings

import numpy as np
from scipy import stats

import costsweep as cs
from common import print_table

RUNS, PREVALENCE = 2000, 0.1
DEAR_MISSES, DEAR_ALARMS = cs.Costs(fp=1, fn=30), cs.Costs(fp=1, fn=1)
# The limits, costs that press against them, and how far apart the classes' scores are.
CASES = [
    ({"max_alert_rate": 0.05}, DEAR_MISSES, 1.5),
    ({"max_fpr": 0.1}, DEAR_MISSES, 1.5),
    ({"min_precision": 0.4}, DEAR_MISSES, 1.5),
    ({"min_recall": 0.8}, DEAR_ALARMS, 1.5),
    ({"min_precision": 0.4, "max_alert_rate": 0.14}, DEAR_MISSES, 1.5),
    ({"min_precision": 0.1001}, DEAR_MISSES, 0),
]


def simulate(limits, costs, shift, rows, confidence):
    """The share of runs whose limits hold on the population, and the mean cost there."""
    rng, scenario = np.random.default_rng(0), cs.Scenario(costs, **limits)
    thresholds = []
    for _ in range(RUNS):
        y_true = rng.random(rows) < PREVALENCE
        y_score = rng.standard_normal(rows) + shift * y_true
        policy = cs.select(y_true, y_score, scenario, limit_confidence=confidence)
        thresholds.append(policy.threshold)
    tpr, fpr = stats.norm.sf(thresholds, loc=shift), stats.norm.sf(thresholds)
    tp, fp = PREVALENCE * tpr, (1 - PREVALENCE) * fpr
    holds = (
        (tp >= limits.get("min_precision", 0) * (tp + fp))
        & (tp + fp <= limits.get("max_alert_rate", 1))
        & (tpr >= limits.get("min_recall", 0))
        & (fpr <= limits.get("max_fpr", 1))
    )
    return holds.mean(), np.mean(costs.fp * fp + costs.fn * (PREVALENCE - tp))


def compare(limits, costs, shift, rows):
    (plain, cost), (safe, safe_cost) = (
        simulate(limits, costs, shift, rows, c) for c in (None, 0.95)
    )
    name = ", ".join(f"`{limit}={value}`" for limit, value in limits.items())
    name += "" if shift else ", a useless model"
    return name, f"{rows:,}", f"{plain:.1%}", f"{safe:.1%}", f"{safe_cost / cost - 1:+.1%}"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The policy flags nobody")
    print_table(
        ["limits", "rows", "hold by default", "hold at 0.95", "extra cost"],
        (compare(*case, rows) for case in CASES for rows in (2000, 20_000)),
    )
