"""How often the monitor calls a healthy week off its forecast, and how soon it notices trouble.

    python monitor.py [RUNS]

A week has about 20,000 payments, of which 1.5% are fraud, with lognormal amounts. From week to
week the volume varies by 10% and the share of fraud by 5% or 12%, and every log-odds shifts by a
normal step of 0.05. Each run chooses a policy on eight weeks, and then monitors ten more in turn.
In a broken week the model's odds are halved, and no row has a label. The budget of 15 a day binds
on nearly every day, so it hides most of that change from the alerts.
"""

import sys
import warnings

import numpy as np

import costsweep as cs
from common import print_table

FIXED, PER_ROW = cs.Costs(fp=1, fn=20), cs.Costs(tp=5, fp=5, fn="amount")
CASES = {
    "fixed costs": (cs.Scenario(FIXED), "score"),
    "each payment's amount, ranked by saving": (cs.Scenario(PER_ROW), "saving"),
    "fixed costs, and 15 alerts a day": (cs.Scenario(FIXED, max_alerts=15, per="day"), "score"),
}
HEADER = ["healthy, with every label", "healthy, with none", "halved odds", "by the alerts alone"]


def weeks(count, swing, rng):
    sizes = (20_000 * rng.lognormal(0, 0.1, count)).astype(int)
    week = np.repeat(np.arange(count), sizes)
    y_true = rng.random(len(week)) < 0.015 * rng.lognormal(0, swing, count)[week]
    log_odds = 2 * rng.normal(2.0 * y_true) - 6.2 + rng.normal(0, 0.05, count)[week]
    rows = {"day": 7 * week + rng.integers(7, size=len(week))}
    return y_true, log_odds, rows | {"amount": 6 + rng.lognormal(4, 1, len(week))}


def risk(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def shares_off(scenario, rank, swing, runs):
    """Return the share of weeks that are off forecast, in the order of the header."""
    rng, found = np.random.default_rng(0), []
    for _ in range(runs):
        y_true, log_odds, rows = weeks(8, swing, rng)
        policy = cs.select(y_true, risk(log_odds), scenario, rank=rank, cost_data=rows)
        for _ in range(10):
            y_true, log_odds, rows = weeks(1, swing, rng)
            unknown, halved = np.full(len(y_true), np.nan), log_odds - np.log(2)
            each = [
                policy.monitor(labels, risk(scores), cost_data=rows)
                for labels, scores in ((y_true, log_odds), (unknown, log_odds), (unknown, halved))
            ]
            ratio = each[2].alerts / len(y_true) / policy.forecast.alert_rate.estimate
            found.append([*(bool(x.off_forecast) for x in each), ratio < 0.75])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    runs = int((*sys.argv, 100)[1])
    rows = (
        [name, f"{swing:.0%}", *(f"{x:.1%}" for x in shares_off(*case, swing, runs))]
        for swing in (0.05, 0.12)
        for name, case in CASES.items()
    )
    print_table(["case", "swing in fraud", *HEADER], rows)
