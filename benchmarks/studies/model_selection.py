"""Model selection under the Partial VOROS paper's two scenarios.

The data is not the paper's: it is three models' predictions of high income, reweighted to a
prevalence of 10% so that positives are rare, as they are among hospital alerts.

It reads target and prediction from mljar_income_MODEL.csv, from MLJAR's examples. It selects on
half of the rows, and follows the schedule on the other half. XGBoost is far ahead, so the choice
matters only between the other two.
"""

import warnings
from collections import Counter

import numpy as np

import costsweep as cs
from common import mean_and_error, print_table, read

SPLITS = 200
METRICS = ["partial_voros", "voros", "partial_auc", "best_recall"]


def scenario(precision, alert_rate, ratios):
    costs = cs.CostRange(fp_to_fn=ratios)
    return cs.Scenario(costs, min_precision=precision, max_alert_rate=alert_rate, prevalence=0.1)


SCENARIOS = {1: scenario(0.15, 0.5, (1 / 9, 1 / 6)), 2: scenario(0.5, 0.1, (1 / 40, 1 / 20))}


def hold_out(y_true, scores, situation, metric):
    """Select on one half and follow the schedule on the other, for many splits."""
    rng, chosen, costs, broken = np.random.default_rng(0), Counter(), [], 0
    for _ in range(SPLITS):
        validation, test = (
            (y_true[half], {name: score[half] for name, score in scores.items()})
            for half in np.array_split(rng.permutation(len(y_true)), 2)
        )
        policy = cs.select(*validation, situation, metric=metric)
        held_out = policy.evaluate(*test)
        chosen[policy.model] += 1
        costs.append(held_out.retuned_normalized_cost)
        broken += bool(held_out.retuned_violated)
    model, times = chosen.most_common(1)[0]
    return f"{model} ({times / SPLITS:.0%})", mean_and_error(costs, 4), f"{broken / SPLITS:.0%}"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The policy flags nobody")
    scores = {}
    for name in ("linear", "tree", "xgboost"):
        y_true, scores[name] = read(f"mljar_income_{name}", target=int, prediction=float)
    close_pair = {name: scores[name] for name in ("linear", "tree")}
    for pool in (scores, close_pair):
        print(f"\nAmong {', '.join(pool)}:")
        print_table(
            ["scenario", "selected by", "usual choice", "test normalized cost", "limit broken"],
            (
                [number, f"`{metric}`", *hold_out(y_true, pool, situation, metric)]
                for number, situation in SCENARIOS.items()
                for metric in METRICS
            ),
        )
        limits = {
            "min_precision": (0.15, 0.3, 0.5, 0.7),
            "max_alert_rate": (0.02, 0.05, 0.1, 0.2, 0.5),
        }
        costs = cs.Scenario(SCENARIOS[1].costs, prevalence=0.1)
        print(cs.limit_map(y_true, pool, costs, **limits))
