"""What it costs to choose a threshold by a rule that ignores the costs."""

import numpy as np

import costsweep as cs
from common import print_table, read


def compare_rules(y_true, y_score, costs, sample_weight=None):
    rows = y_true, y_score, costs
    points = {
        f"`{rule}`": cs.best_point(*rows, rule=rule, sample_weight=sample_weight)
        for rule in ("cost", "accuracy", "youden", "topleft")
    }
    table = cs.sweep(*rows, sample_weight=sample_weight)
    points["`bayes_threshold`"] = table.at(cs.bayes_threshold(costs))
    points["0.5"] = table.at(0.5)
    return {name: (f"{p.threshold:.4f}", f"{p.cost:.4f}") for name, p in points.items()}


def vaccine():
    """A trait, uniform on [0, 1], is the chance of illness. Each value has a row of each class."""
    trait = np.tile((np.arange(110_000) + 0.5) / 110_000, 2)
    ill = np.repeat([True, False], 110_000)
    return compare_rules(ill, trait, cs.Costs(tp=1, fp=2, fn=10), np.where(ill, trait, 1 - trait))


def acath():
    return compare_rules(*read("acath_scores", sigdz=int, p=float), cs.Costs(tp=1, fp=2, fn=4))


if __name__ == "__main__":
    simulated, real = vaccine(), acath()
    print_table(
        ["rule", "vaccine threshold", "cost a row", "acath threshold", "cost a row"],
        ([rule, *simulated[rule], *real[rule]] for rule in simulated),
    )
