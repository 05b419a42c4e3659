"""How near the forecast comes to what the chosen policy really costs, on simulated models.

    python forecast.py [RUNS [PATTERN]]

The pattern picks cases by their titles. Each model's scores are normal, and a positive's are higher
by the model's skill. The models share some of their noise, as those of one search do. The true cost
of a threshold follows from the normal distribution, or else from 400,000 new rows. A bias is the
mean error over the mean true cost.
"""

import re
import sys
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import costsweep as cs
from common import print_table

MODELS, NEW_ROWS = (1, 10, 100, 1000), 400_000
FIXED, PER_ROW = cs.Costs(fp=1, fn=9), cs.Costs(fp=1, fn="amount")
MEMBERS = ("cost", "precision", "recall", "alert_rate")


class Case(NamedTuple):
    scenario: cs.Scenario
    rows: int = 2000
    prevalence: float = 0.1
    skill: float = 1.5
    spread: float = 0.05  # of the models' skills
    shared: float = 0.8  # the share of the noise's variance that the models have in common
    tail: float = 0.5  # the spread of the amounts' logarithms, whose mean is 9
    visits: int = 1  # rows a patient, which share a label and half of their noise
    options: tuple = ()
    models: tuple = MODELS

    @property
    def needs_new_rows(self):
        has_rule = self.scenario.per or self.scenario.episode
        return bool(has_rule or dict(self.options).get("rank"))


FEW = {"models": (1, 10, 100)}
CASES = {
    "similar models": Case(cs.Scenario(FIXED)),
    "equal and independent models": Case(cs.Scenario(FIXED), spread=0, shared=0),
    "unequal models": Case(cs.Scenario(FIXED), spread=0.2),
    "a range of costs, with limits": Case(
        cs.Scenario(cs.CostRange(fn_to_fp=(6, 12)), min_precision=0.35, max_alert_rate=0.2)
    ),
    "rare misses": Case(cs.Scenario(cs.Costs(fp=1, fn=100)), prevalence=0.025, skill=4),
    "heavy-tailed costs": Case(cs.Scenario(PER_ROW), tail=1.5),
    "very heavy-tailed costs": Case(cs.Scenario(PER_ROW), tail=2),
    "ranked by saving": Case(
        cs.Scenario(PER_ROW), tail=1.5, options=(("rank", "saving"),), models=(1, 10)
    ),
    "a margin for a limit": Case(
        cs.Scenario(FIXED, min_precision=0.4), options=(("limit_confidence", 0.9),), **FEW
    ),
    "patients of five rows": Case(cs.Scenario(FIXED), rows=5000, visits=5, **FEW),
    "a daily budget": Case(cs.Scenario(FIXED, max_alerts=20, per="day"), rows=4000, **FEW),
    "a snooze": Case(
        cs.Scenario(FIXED, episode="patient", time="hour", snooze=3), rows=5000, visits=5, **FEW
    ),
}


def draw(case, rows, skills, rng):
    """Return labels, a column of scores for each skill, and the other columns."""
    patient = np.arange(rows) // case.visits
    y_true = (rng.random(patient[-1] + 1) < case.prevalence)[patient]
    common = (rng.normal(size=rows) + rng.normal(size=patient[-1] + 1)[patient]) / 2**0.5
    own = rng.standard_normal((len(skills), rows), np.float32)
    noise = case.shared**0.5 * common + (1 - case.shared) ** 0.5 * own
    amount = 9 * rng.lognormal(-(case.tail**2) / 2, case.tail, rows)
    columns = {"amount": amount, "patient": patient, "hour": np.arange(rows) % case.visits}
    return y_true, (noise + np.outer(skills, y_true)).T, columns | {"day": np.arange(rows) // 100}


def true_members(case, policy, skill, rng):
    if case.needs_new_rows:
        y_true, scores, columns = draw(case, NEW_ROWS, [skill], rng)
        point = policy.evaluate(y_true, scores[:, 0], cost_data=columns, threads=1).point
        return [getattr(point, name) for name in MEMBERS]
    recall = ndtr(skill - policy.threshold)
    tp, fp = case.prevalence * recall, (1 - case.prevalence) * ndtr(-policy.threshold)
    # Under a range of costs, this is the normalized cost at the mean of t.
    costs, fn = case.scenario.costs, case.prevalence - tp
    if isinstance(costs, cs.CostRange):
        odds = (1 - case.prevalence) / case.prevalence
        t = np.mean(odds / (odds + np.linspace(*costs.fn_to_fp, 1001)))
        cost = t * fp / (1 - case.prevalence) + (1 - t) * (1 - recall)
    else:
        cost = fp + fn * (9 if costs.fn == "amount" else costs.fn)
    return [cost, tp / (tp + fp) if tp else np.nan, recall, tp + fp]


def trial(case, models, rng):
    """Return the truth, the cost on the choosing rows, and the forecast's intervals."""
    skills = rng.normal(case.skill, case.spread, models)
    y_true, scores, columns = draw(case, case.rows, skills, rng)
    options = dict(case.options, cost_data=columns, threads=1)
    if case.visits > 1 and not case.scenario.episode:
        options["clusters"] = columns["patient"]
    policy = cs.select(y_true, dict(enumerate(scores.T)), case.scenario, **options)
    point = policy.evaluate(y_true, scores[:, policy.model], cost_data=columns, threads=1).point
    forecast = policy.forecast
    intervals = [forecast.cost or forecast.normalized_cost]
    intervals += [getattr(forecast, name) for name in MEMBERS[1:]]
    seen = point.normalized_cost if point.cost is None else point.cost
    return true_members(case, policy, skills[policy.model], rng), seen, intervals


def summarize(trials):
    """Return the two biases, the forecast's coverage and width, and its other members' coverage."""
    truth, seen = (np.array([x[i] for x in trials]) for i in (0, 1))
    estimate, low, high = (
        np.array([[getattr(interval, end) for interval in x[2]] for x in trials])
        for end in ("estimate", "low", "high")
    )
    covered = ((low <= truth) & (truth <= high) | np.isnan(truth)).mean(axis=0)
    cost, errors = truth[:, 0].mean(), estimate[:, 0] - truth[:, 0]
    return [
        f"{seen.mean() / cost - 1:+.1%}",
        f"{errors.mean() / cost:+.1%} ± {errors.std() / len(errors) ** 0.5 / cost:.1%}",
        f"{covered[0]:.1%}",
        f"{(high - low)[:, 0].mean() / cost:.0%}",
        f"{covered[1:].min():.1%}",
    ]


HEADER = ["bias on the choosing rows", "the forecast's bias", "covered", "width", "others covered"]

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The policy flags nobody")
    runs, pattern = int((*sys.argv, 400)[1]), (*sys.argv[2:], "")[0]

    def row(title, models):
        rng = np.random.default_rng(models)
        return [title, models, *summarize([trial(CASES[title], models, rng) for _ in range(runs)])]

    print_table(
        ["case", "models", *HEADER],
        (
            row(title, models)
            for title, case in CASES.items()
            for models in case.models
            if re.search(pattern, f"{title} {models}")
        ),
    )
