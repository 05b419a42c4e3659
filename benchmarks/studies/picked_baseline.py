"""How often `compare` calls any of some equal models worse than the one that happened to win.

    python picked_baseline.py [RUNS]

The models' scores are normal and independent, on 1,000 rows of which a fifth are positive. "Named"
passes the winner as the baseline, so the intervals make no allowance for its having been picked.
"""

import sys

import numpy as np

import costsweep as cs
from common import print_table

ROWS, COSTS, RANGE = 1000, cs.Costs(fp=1, fn=9), cs.CostRange(fn_to_fp=(6, 9))


def shares(metric, models, runs):
    rng, called = np.random.default_rng(models), []
    for _ in range(runs):
        y_true = rng.random(ROWS) < 0.2
        data = y_true, rng.standard_normal((ROWS, models)) + 1.5 * y_true[:, None]
        options = {"metric": metric, "resamples": 400, "seed": rng, "threads": 1}
        scenario = RANGE if metric == "partial_voros" else COSTS
        picked = cs.compare(*data, scenario, **options)
        named = cs.compare(*data, scenario, baseline=picked.baseline, **options)
        called.append(
            [((x.difference_low > 0) | (x.difference_high < 0)).any() for x in (named, picked)]
        )
    return [f"{x:.1%}" for x in np.mean(called, axis=0)]


if __name__ == "__main__":
    runs = int((*sys.argv, 400)[1])
    print_table(
        ["metric", "models", "named", "picked"],
        (
            [f"`{metric}`", models, *shares(metric, models, runs)]
            for metric in ("best_cost", "partial_voros", "auc")
            for models in (2, 5, 20)
        ),
    )
