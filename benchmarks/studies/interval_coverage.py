"""How often 95% intervals hold the population's value. It is slow: pass fewer runs to try it.

    python interval_coverage.py [RUNS [PATTERN [PROCESSES]]]

The pattern picks cases by their titles. The scores are normal. A per-row cost of a miss is
lognormal, with a sigma of 0.5 or, if heavy-tailed, 1.5, unless the title gives it. "Whole" and
"quarter" scores are rounded down to those steps, so that many rows share a level. "Frozen" is a
policy's threshold on new rows. An episode has five rows, and a snooze that outlasts it.
"""

import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

import costsweep as cs
from common import print_table

POPULATION, DAY = 20_000_000, 400  # rows
RANGE = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.5)
FIXED, PER_ROW = cs.Costs(fp=1, fn=9), cs.Costs(fp=5, fn="amount")
DAILY = cs.Scenario(FIXED, max_alerts=40, per="day")
# On whole scores, a threshold of 1 flags 21.19% of the population, with a precision of 32.63%, a
# recall of 69.15% and an FPR of 15.87%. These limits only just allow it, or only just forbid it.
JUST_ALLOWED = cs.Scenario(RANGE.costs, max_alert_rate=0.213)
JUST_FORBIDDEN = cs.Scenario(RANGE.costs, max_alert_rate=0.211)
# Misses are rare and dear: 2,000 rows hold 50 positives, of which one is missed every other time.
DEAR, RARE = cs.Costs(fp=1, fn=100), {"prevalence": 0.025, "skills": (4, 3.6)}
DEAR_EPISODES = cs.Scenario(DEAR, episode="patient", time="hour", snooze=10)
PER_ROW_EPISODES = cs.Scenario(PER_ROW, episode="patient", time="hour", snooze=10)
# Of 3,000 rows, 2,000 are negative, so these limits allow 0.2 false alarms and 5.
TINY_FPR, SMALL_FPR = (cs.Scenario(cs.Costs(fp=1, fn=10), max_fpr=x) for x in (1e-4, 2.5e-3))
COMMON = {"prevalence": 1 / 3, "skills": (3, 2.7)}


class Sample(NamedTuple):
    y_true: np.ndarray
    scores: dict
    options: dict


class Setting(NamedTuple):
    quantity: str  # a metric, "frozen" and a member of the point, or "difference in" either
    scenario: object
    rows: int
    note: str = ""
    tail: float = 0.5  # the spread of the amounts' logarithms
    visits: int = 1  # rows a patient
    clustered: bool = False
    step: float = 0  # scores are rounded down to multiples of it
    prevalence: float = 0.1
    skills: tuple = (1.5, 1.3)  # how much higher the positives score, in the new model and the old

    @property
    def title(self):
        *words, name = self.quantity.split()
        return " ".join([*words, f"`{name}`"]) + (self.note and f", {self.note}")

    @property
    def population(self):
        """The settings that decide the population and its policy, which cases can share."""
        return self._replace(quantity="", rows=0, note="", clustered=False)

    def sample(self, rng, rows):
        patient = np.arange(rows) // self.visits
        y_true = (rng.random(rows) < self.prevalence)[patient]
        own = rng.standard_normal(rows)[patient]
        scores = {
            model: 0.8 * own + 0.6 * rng.standard_normal(rows) + skill * y_true
            for model, skill in zip(("new", "old"), self.skills, strict=True)
        }
        if self.step:
            scores = {model: np.floor(score / self.step) for model, score in scores.items()}
        columns = {"amount": rng.lognormal(2, self.tail, rows), "day": np.arange(rows) // DAY}
        columns |= {"patient": patient, "hour": np.arange(rows) % self.visits}
        return Sample(y_true, scores, {"cost_data": columns})

    def measure(self, data, policy, **resampling):
        """The estimate, and the ends of its interval."""
        kind, _, name = self.quantity.rpartition(" ")
        options = {**data.options, **resampling, "threads": 1}
        if self.clustered and resampling["resamples"]:
            options["clusters"] = np.arange(len(data.y_true)) // self.visits
        if kind == "frozen":
            outcome = policy.evaluate(data.y_true, data.scores, **options)
            interval = getattr(outcome, f"{name}_interval")
            return (
                getattr(outcome.point, name),
                interval and interval.low,
                interval and interval.high,
            )
        if kind == "difference in frozen":
            old = cs.Policy.at(policy.threshold, self.scenario, model="old")
            found = cs.compare_policies(
                data.y_true, data.scores, {"old": old, "new": policy}, **options
            )
            columns = found.difference, found.difference_low, found.difference_high
            return [column[found.policy.index("new")] for column in columns]
        scores = data.scores if kind else {"new": data.scores["new"]}
        found = cs.compare(
            data.y_true,
            scores,
            self.scenario,
            metric=name,
            baseline="old" if kind else None,
            **options,
        )
        columns = (
            ("difference", "difference_low", "difference_high")
            if kind
            else ("value", "low", "high")
        )
        return [getattr(found, column)[found.model.index("new")] for column in columns]


SETTINGS = [
    *(
        Setting(metric, scenario, rows)
        for metric, scenario in (
            ("auc", None),
            ("partial_voros", RANGE),
            ("voros", None),
            ("best_cost", FIXED),
        )
        for rows in (500, 5000)
    ),
    Setting("average_precision", None, 2000),
    Setting("partial_auc", RANGE, 2000),
    Setting("best_recall", cs.Scenario(min_precision=0.4), 2000),
    Setting("best_cost", PER_ROW, 2000, "per-row costs"),
    Setting("best_cost", PER_ROW, 2000, "heavy-tailed costs", tail=1.5),
    Setting("difference in auc", None, 2000),
    Setting("difference in partial_voros", RANGE, 2000),
    Setting("difference in best_cost", FIXED, 2000),
    Setting("difference in best_cost", PER_ROW, 2000, "heavy-tailed costs", tail=1.5),
    Setting("auc", None, 2000, "5 rows a patient, ignored", visits=5),
    Setting("auc", None, 2000, "5 rows a patient, as clusters", visits=5, clustered=True),
    Setting("partial_voros", RANGE, 2000, "whole scores", step=1),
    *(
        Setting(quantity, scenario, 2000, f"{kind} scores, a level {where}", step=step)
        for quantity, scenario, kind, step, where in (
            ("partial_voros", JUST_ALLOWED, "whole", 1, "just under the cap"),
            ("partial_voros", JUST_FORBIDDEN, "whole", 1, "just over the cap"),
            ("partial_voros", JUST_ALLOWED, "quarter", 0.25, "just under the cap"),
            ("difference in partial_voros", JUST_ALLOWED, "whole", 1, "just under the cap"),
            ("best_cost", cs.Scenario(FIXED, min_recall=0.69), "whole", 1, "at `min_recall`"),
            ("best_cost", cs.Scenario(FIXED, max_fpr=0.158), "whole", 1, "at `max_fpr`"),
            ("best_recall", cs.Scenario(min_precision=0.325), "whole", 1, "at `min_precision`"),
        )
    ),
    Setting("frozen cost", FIXED, 2000),
    Setting("frozen cost", PER_ROW, 2000, "heavy-tailed costs", tail=1.5),
    Setting("frozen precision", FIXED, 2000),
    Setting("partial_voros", RANGE, 40_000, "drawn by cells"),
    Setting("best_cost", FIXED, 40_000, "drawn by cells"),
    Setting("frozen cost", FIXED, 40_000, "drawn by cells"),
    Setting("best_cost", PER_ROW, 40_000, "per-row costs, drawn by cells"),
    Setting("frozen cost", PER_ROW, 40_000, "per-row costs, drawn by cells"),
    *(
        Setting("frozen cost", DAILY, n * DAY, f"a budget on each of {n} days")
        for n in (2, 3, 7, 30)
    ),
    *(
        Setting(quantity, scenario, rows, note, **options)
        for scenario, rows, note, options in (
            (DEAR, 2000, "few misses", RARE),
            (DEAR_EPISODES, 5000, "few misses, in episodes", {**RARE, "visits": 5}),
            (PER_ROW, 2000, "amounts of sigma 2", {"tail": 2}),
            (PER_ROW_EPISODES, 5000, "amounts of sigma 2, in episodes", {"tail": 2, "visits": 5}),
        )
        for quantity in (
            *("frozen cost", "difference in frozen cost", "frozen normalized_cost"),
            *("best_cost", "difference in best_cost"),
        )
    ),
    *(
        Setting(quantity, DEAR, 2000, "few misses", **RARE)
        for quantity in ("frozen recall", "best_weighted_accuracy")
    ),
    *(
        Setting(f"frozen {name}", cs.Costs(fp=3, fn=1), 500, "few alerts")
        for name in ("precision", "recall", "alert_rate")
    ),
    *(
        Setting(quantity, scenario, 3000, f"`max_fpr` allows {allowed} false alarms", **COMMON)
        for scenario, allowed in ((TINY_FPR, 0.2), (SMALL_FPR, 5))
        for quantity in ("best_cost", "difference in best_cost", "best_recall", "partial_voros")
    ),
    *(
        Setting(quantity, None, 40, "often an AUC of 1", prevalence=0.5, skills=(3.5, 3.2))
        for quantity in ("auc", "difference in auc")
    ),
]


def study(settings, runs):
    """Return a row of the table for each of some settings that share a population."""
    rng = np.random.default_rng(0)
    population = settings[0].sample(rng, POPULATION)
    policy, state, rows = None, rng.bit_generator.state, []
    if any("frozen" in x.quantity for x in settings):
        scores, scenario = {"new": population.scores["new"]}, settings[0].scenario
        policy = cs.select(population.y_true, scores, scenario, threads=1, **population.options)
    for setting in settings:
        rng.bit_generator.state = state
        truth = setting.measure(population, policy, resamples=0)[0]
        samples = (setting.sample(rng, setting.rows) for _ in range(runs))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _, low, high = np.transpose(
                [setting.measure(x, policy, resamples=1000, seed=rng) for x in samples]
            )
        given = ~np.isnan(low)  # a precision has no interval without alerts
        below, above = np.mean(truth < low[given]), np.mean(truth > high[given])
        shares = (f"{x:.1%}" for x in (1 - below - above, below, above))
        width = np.median((high - low)[given])
        rows.append((setting.title, f"{setting.rows:,}", *shares, f"{width:.4g}"))
        print(*rows[-1], sep=" | ", file=sys.stderr)
    return rows


if __name__ == "__main__":
    runs, pattern, processes = [*sys.argv[1:], *["1000", "", "2"][len(sys.argv) - 1 :]]
    by_population = {}
    for setting in SETTINGS:
        if re.search(pattern, setting.title):
            by_population.setdefault(repr(setting.population), []).append(setting)
    with ProcessPoolExecutor(int(processes)) as pool:
        parts = pool.map(study, by_population.values(), [int(runs)] * len(by_population))
        rows = [row for part in parts for row in part]
    print_table(["quantity", "rows", "covered", "truth below", "truth above", "width"], rows)
