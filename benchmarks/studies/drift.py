"""How often a limit holds in the next month, when the share of real cases drifts.

Each week has 2,000 rows with normal scores. The log odds of a real case start at those of 10%, and
take a normal step each week. A threshold is chosen on twelve weeks, and is checked against the
population of the next four.
"""

import numpy as np
from scipy import special, stats

import costsweep as cs
from common import print_table

COSTS, PRECISION, SHIFT = cs.Costs(fp=1, fn=20), 0.4, 1.5
WEEKS, RUNS = np.repeat(np.arange(12), 2000), 1000
STEPS = (0, 0.1)


def halved_to_doubled(share):
    return tuple(special.expit(special.logit(share) + np.log([0.5, 2])))


MARGINS = {
    "none": lambda share: ({}, {}),
    "`limit_confidence=0.95`": lambda share: ({}, {"limit_confidence": 0.95}),
    "the same, with weeks as `clusters`": lambda share: (
        {},
        {"limit_confidence": 0.95, "clusters": WEEKS},
    ),
    "`prevalence` from half to twice the odds": lambda share: (
        {"prevalence": halved_to_doubled(share)},
        {},
    ),
}


def run(seed, step):
    """For each margin, whether the limit holds next month, and the cost of a row there."""
    rng = np.random.default_rng(seed)
    shares = special.expit(special.logit(0.1) + rng.normal(0, step, 16).cumsum())
    y_true = rng.random(len(WEEKS)) < shares[WEEKS]
    y_score, later = rng.normal(SHIFT * y_true), shares[12:].mean()
    for margin in MARGINS.values():
        terms, options = margin(y_true.mean())
        scenario = cs.Scenario(COSTS, min_precision=PRECISION, **terms)
        threshold = cs.select(y_true, y_score, scenario, **options).threshold
        tp, fp = later * stats.norm.sf(threshold - SHIFT), (1 - later) * stats.norm.sf(threshold)
        yield tp >= PRECISION * (tp + fp), COSTS.fp * fp + COSTS.fn * (later - tp)


def outcomes(step, runs=RUNS):
    """The means of those, with a row for each margin."""
    return np.mean([list(run(seed, step)) for seed in range(runs)], axis=0)


if __name__ == "__main__":
    steady, drifting = map(outcomes, STEPS)
    print_table(
        ["margin", "holds with no drift", "holds with drift", "extra cost"],
        [
            [name, f"{a[0]:.0%}", f"{b[0]:.0%}", f"{b[1] / drifting[0, 1] - 1:+.0%}"]
            for name, a, b in zip(MARGINS, steady, drifting, strict=True)
        ],
    )
