"""How often 95% intervals hold the population's value. It is slow: pass fewer runs to try it.

The scores are normal. A per-row cost of a miss is lognormal, with a sigma of 0.5 or, if heavy-
tailed, 1.5. "Whole" and "quarter" scores are rounded down to those steps, so that many rows share a
level. "FrozenOutcome" is a policy's threshold on new rows.
"""

import sys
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


class Sample(NamedTuple):
    y_true: np.ndarray
    scores: dict
    options: dict


class Setting(NamedTuple):
    quantity: str  # a metric, "difference in" one, or "frozen" and a member of the point
    scenario: object
    rows: int
    note: str = ""
    tail: float = 0.5  # the spread of the amounts' logarithms
    visits: int = 1  # rows a patient
    clustered: bool = False
    step: float = 0  # scores are rounded down to multiples of it

    def sample(self, rng, rows):
        patient = np.arange(rows) // self.visits
        y_true = (rng.random(rows) < 0.1)[patient]
        own = rng.standard_normal(rows)[patient]
        scores = {
            model: 0.8 * own + 0.6 * rng.standard_normal(rows) + skill * y_true
            for model, skill in (("new", 1.5), ("old", 1.3))
        }
        if self.step:
            scores = {model: np.floor(score / self.step) for model, score in scores.items()}
        columns = {"amount": rng.lognormal(2, self.tail, rows), "day": np.arange(rows) // DAY}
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
    *(Setting("frozen cost", DAILY, n * DAY, f"a budget on each of {n} days") for n in (3, 7, 30)),
]


def study(setting, runs):
    rng = np.random.default_rng(0)
    population = setting.sample(rng, POPULATION)
    policy = cs.select(population.y_true, population.scores, setting.scenario, **population.options)
    truth = setting.measure(population, policy, resamples=0)[0]
    samples = (setting.sample(rng, setting.rows) for _ in range(runs))
    _, low, high = np.transpose(
        [setting.measure(x, policy, resamples=1000, seed=rng) for x in samples]
    )
    below, above = np.mean(truth < low), np.mean(truth > high)
    *words, name = setting.quantity.split()
    title = " ".join([*words, f"`{name}`"]) + (setting.note and f", {setting.note}")
    return title, f"{setting.rows:,}", f"{1 - below - above:.1%}", f"{below:.1%}", f"{above:.1%}"


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with ProcessPoolExecutor(2) as pool:
        rows = list(pool.map(study, SETTINGS, [runs] * len(SETTINGS)))
    print_table(["quantity", "rows", "covered", "truth below", "truth above"], rows)
