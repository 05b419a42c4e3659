"""How often a policy's limits hold on the population, and what the margin costs.

The scores are normal, and the costs press hard against each limit. The pair of limits binds at one
threshold, where the margin is wider than needed. Only flagging nobody meets the useless model's
limit. A patient's 48 rows share a label and half of their noise, and the sampling weights are
lognormal. A run that raises InfeasibleError breaks no limit, and counts as holding.
"""

import contextlib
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


def independent(rng, rows, shift):
    y_true = rng.random(rows) < PREVALENCE
    return y_true, rng.standard_normal(rows) + shift * y_true, {}


def twenty_models(rng, rows, shift):
    y_true = rng.random(rows) < PREVALENCE
    return y_true, dict(enumerate(rng.standard_normal((20, rows)) + shift * y_true)), {}


def patients(rng, rows, shift):
    """A patient's 48 rows share a label and half of their noise."""
    patient = np.arange(rows) // 48
    count = patient[-1] + 1
    y_true = (rng.random(count) < PREVALENCE)[patient]
    noise = (rng.standard_normal(count)[patient] + rng.standard_normal(rows)) / np.sqrt(2)
    return y_true, noise + shift * y_true, {"clusters": patient}


def sampling_weights(rng, rows, shift):
    y_true, y_score, _ = independent(rng, rows, shift)
    return y_true, y_score, {"sample_weight": rng.lognormal(2, 1, rows)}


DESIGNS = {
    "20 equal models, 2,000 rows": (twenty_models, 2000),
    "100 patients": (patients, 4800),
    "500 patients": (patients, 24_000),
    "sampling weights, 2,000 rows": (sampling_weights, 2000),
}


def simulate(limits, costs, shift, rows, confidence, draw=independent):
    """The share of runs that break no limit on the population, the mean cost, and the refusals."""
    rng, scenario = np.random.default_rng(0), cs.Scenario(costs, **limits)
    thresholds = []
    for _ in range(RUNS):
        y_true, scores, options = draw(rng, rows, shift)
        with contextlib.suppress(cs.InfeasibleError):
            policy = cs.select(y_true, scores, scenario, limit_confidence=confidence, **options)
            thresholds.append(policy.threshold)
    tpr, fpr = stats.norm.sf(thresholds, loc=shift), stats.norm.sf(thresholds)
    tp, fp = PREVALENCE * tpr, (1 - PREVALENCE) * fpr
    holds = (
        (tp >= limits.get("min_precision", 0) * (tp + fp))
        & (tp + fp <= limits.get("max_alert_rate", 1))
        & (tpr >= limits.get("min_recall", 0))
        & (fpr <= limits.get("max_fpr", 1))
    )
    cost = np.mean(costs.fp * fp + costs.fn * (PREVALENCE - tp))
    return 1 - np.sum(~holds) / RUNS, cost, 1 - len(thresholds) / RUNS


def compare(limits, costs, shift, rows):
    (plain, cost, _), (safe, safe_cost, _) = (
        simulate(limits, costs, shift, rows, c) for c in (None, 0.95)
    )
    name = ", ".join(f"`{limit}={value}`" for limit, value in limits.items())
    name += "" if shift else ", a useless model"
    return name, f"{rows:,}", f"{plain:.1%}", f"{safe:.1%}", f"{safe_cost / cost - 1:+.1%}"


def under_design(name):
    draw, rows = DESIGNS[name]
    cells = []
    for case in CASES[:4]:
        holds, _, refused = simulate(*case, rows, 0.95, draw)
        cells.append(f"{holds:.1%}" + (f" ({refused:.1%} refused)" if refused else ""))
    return name, *cells


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The policy flags nobody")
    print_table(
        ["limits", "rows", "hold by default", "hold at 0.95", "extra cost"],
        (compare(*case, rows) for case in CASES for rows in (2000, 20_000)),
    )
    header = [f"`{name}={value}`" for limits, *_ in CASES[:4] for name, value in limits.items()]
    print_table(["hold at 0.95", *header], map(under_design, DESIGNS))
