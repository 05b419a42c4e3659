"""How well a ladder's forecast holds.

    python ladder_forecast.py [RUNS]

A sample has 4,000 payments over 40 days, of which 8% are fraud, and ten equal models. A review
costs 2, a wrong decline 12, and a missed fraud its lognormal amount or else 40. The truth comes
from 400,000 payments.
"""

import sys
import warnings

import numpy as np

import costsweep as cs
from common import print_table

BUDGET = cs.Scenario(max_alerts=5, per="day", time="time", queue="arrival")
CASES = {
    "constant costs": (40, None),
    "constant costs, and reviews of at most 5%": (40, cs.Scenario(max_alert_rate=0.05)),
    "each payment's amount": ("amount", None),
    "each payment's amount, and 5 reviews a day": ("amount", BUDGET),
}


def payments(size, models, rng):
    y_true, time = rng.random(size) < 0.08, np.arange(size)
    scores = rng.normal(2.0 * y_true, 0.8)[:, None] + rng.normal(0, 0.6, (size, models))
    return (
        y_true,
        scores,
        {"time": time, "day": time // 100, "amount": 3 + rng.lognormal(3.5, 0.7, size)},
    )


def study(miss, limits, runs):
    actions = [
        cs.Action("approve", cost_if_negative=0, cost_if_positive=miss),
        cs.Action("review", cost_if_negative=2, cost_if_positive=2, limits=limits),
        cs.Action("decline", cost_if_negative=12, cost_if_positive=0),
    ]
    rng, found = np.random.default_rng(0), []
    labels, future, new_rows = payments(400_000, 1, rng)
    for _ in range(runs):
        y_true, scores, rows = payments(4000, 10, rng)
        ladder = cs.action_ladder(y_true, scores, actions, cost_data=rows, seed=rng)
        truth = ladder.evaluate(labels, future[:, 0], cost_data=new_rows).cost
        cost = ladder.forecast.cost
        found.append((truth, ladder.cost, cost.estimate, cost.low <= truth <= cost.high))
    truth, seen, forecast, covered = np.mean(found, axis=0)
    return f"{seen / truth - 1:+.1%}", f"{forecast / truth - 1:+.1%}", f"{covered:.1%}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    runs = int((*sys.argv, 300)[1])
    header = ["case", "bias on the choosing rows", "the forecast's bias", "covered"]
    print_table(header, ([name, *study(*case, runs)] for name, case in CASES.items()))
