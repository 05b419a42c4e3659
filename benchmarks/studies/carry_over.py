"""How well intervals and the forecast hold where stays span the days of a daily cap.

    python carry_over.py [RUNS]

A ward admits 15 patients a day, for one to four days, and scores each every four hours. A tenth
have an event at the end of the stay. An alert snoozes its patient for 12 hours, and a miss costs 20
false alarms. A sample has 60 days, and the truth comes from 20,000. The caps bind on nearly every
day, on some, and on hardly any. "Busy spells" makes the admissions swing from week to week.
"""

import sys
import warnings

import numpy as np

import costsweep as cs
from common import print_table
from forecast import HEADER, MEMBERS, summarize

DAYS, ALL_DAYS, MODELS, THRESHOLD = 60, 20_000, 10, 1.5
CASES = {
    "a cap of 3": (3, 0),
    "a cap of 8": (8, 0),
    "a cap of 20": (20, 0),
    "a cap of 8, with busy spells": (8, 0.25),
}


def ward(days, models, swing, rng):
    """Return the labels, a column of scores for each of some equal models, and the rows."""
    rates = 15 * rng.lognormal(-(swing**2) / 2, swing, days // 7 + 1).repeat(7)[:days]
    admitted = np.repeat(np.arange(days), rng.poisson(rates)) * 24.0
    admitted += rng.uniform(0, 24, stays := len(admitted))
    lengths, has_event = rng.integers(6, 25, stays), rng.random(stays) < 0.1
    stay = np.repeat(np.arange(stays), lengths)
    step = np.arange(len(stay)) - np.searchsorted(stay, stay)
    left, hour = lengths[stay] - step, admitted[stay] + 4 * step
    risk = rng.normal(0, 0.6, stays)[stay] + 3 * has_event[stay] * np.exp(-left / 5)
    scores = rng.normal(risk, 0.5)[:, None] + rng.normal(0, 0.3, (len(stay), models))
    return has_event[stay] & (left <= 4), scores, {"stay": stay, "hour": hour}


def study(cap, swing, runs):
    rule = {"episode": "stay", "time": "hour", "snooze": 12, "queue": "arrival"}
    scenario = cs.Scenario(cs.Costs(fp=1, fn=20), max_alerts=cap, per=24, **rule)
    rng, frozen = np.random.default_rng(cap), cs.Policy.at(THRESHOLD, scenario)
    y_true, scores, rows = ward(ALL_DAYS, 1, swing, rng)
    truth = cs.sweep(y_true, scores[:, 0], scenario, cost_data=rows)
    over = frozen.evaluate(y_true, scores[:, 0], cost_data=rows).periods_over_budget
    true_point, best_cost = truth.at(THRESHOLD), truth.evaluate().best.cost
    covered, trials = [], []
    for _ in range(runs):
        y_true, scores, rows = ward(DAYS, MODELS, swing, rng)
        options = {"cost_data": rows, "seed": rng, "threads": 1}
        outcome = frozen.evaluate(y_true, scores[:, 0], resamples=1000, **options)
        pairs = [(getattr(outcome, f"{x}_interval"), getattr(true_point, x)) for x in MEMBERS]
        pairs.append((cs.bootstrap(y_true, scores[:, 0], scenario, **options), best_cost))
        covered.append([interval.low <= x <= interval.high for interval, x in pairs])
        policy = cs.select(y_true, scores, scenario, **options)
        seen = policy.evaluate(y_true, scores, cost_data=rows).point.cost
        chosen = [getattr(truth.at(policy.threshold), x) for x in MEMBERS]
        trials.append((chosen, seen, [getattr(policy.forecast, x) for x in MEMBERS]))
    return [f"{over:.0%}", *(f"{x:.1%}" for x in np.mean(covered, axis=0)), *summarize(trials)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    runs = int((*sys.argv, 400)[1])
    header = ["case", "days over the cap", *(f"frozen {x}" for x in MEMBERS), "best_cost", *HEADER]
    print_table(header, ([name, *study(*case, runs)] for name, case in CASES.items()))
