"""What it costs to choose a threshold by accuracy, in two cases with exact answers.

In the first, a trait is uniform on [0, 1] and the chance of illness is gamma times it, so a
vaccine's best threshold is 2 / (11 gamma). For gamma below 1/2, accuracy treats nobody. In the
second, the classes are normal, and the best threshold falls by ln 2 each time that a miss doubles
in cost.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import costsweep as cs
from common import print_table, save

VACCINE = cs.Costs(tp=1, fp=2, fn=10)
NORMALS = {"mean_negative": 9.5, "mean_positive": 10.5, "sd": 1, "prevalence": 0.2}
MISSES = (1, 2, 4, 8, 16)  # in false alarms


def population(scores, positives, negatives):
    """Each score has a row of each class, weighted by how common it is."""
    y_true = np.repeat([True, False], len(scores))
    return {
        "y_true": y_true,
        "y_score": np.tile(scores, 2),
        "sample_weight": np.r_[positives, negatives],
    }


def vaccine(gamma):
    """A trait is uniform on [0, 1], and the chance of illness is gamma times it."""
    trait = (np.arange(110_000) + 0.5) / 110_000
    rows = population(trait, gamma * trait, 1 - gamma * trait)
    return [cs.best_point(**rows, scenario=VACCINE, rule=rule) for rule in ("cost", "accuracy")]


def two_normals():
    x, p = np.linspace(3, 17, 140_001), NORMALS["prevalence"]
    positive, negative = (
        stats.norm(NORMALS[f"mean_{name}"]).pdf(x) for name in ("positive", "negative")
    )
    return population(x, p * positive, (1 - p) * negative)


def draw_normals():
    rows, figure = two_normals(), Figure((6.4, 4), layout="constrained")
    ax, by_accuracy = (
        figure.subplots(),
        cs.best_point(**rows, scenario=None, rule="accuracy").threshold,
    )
    for miss in MISSES:
        costs = cs.Costs(fp=1, fn=miss)
        table = cs.sweep(**rows, scenario=costs)
        best = table.evaluate().best
        ax.plot(table.thresholds[1::100], table.cost[1::100], label=f"a miss costs {miss}")
        ax.plot(best.threshold, best.cost, "o", color="black", ms=4)
        exact, dearer = (
            cs.binormal_threshold(costs, **NORMALS),
            table.at(by_accuracy).cost / best.cost,
        )
        yield [miss, f"{best.threshold:.3f} ({exact:.3f})", f"{dearer - 1:+.0%}"]
    ax.axvline(by_accuracy, color="black", ls=":", label="accuracy's threshold")
    ax.set(xlim=(7, 13.5), ylim=(0, None), xlabel="Threshold", ylabel="Mean cost of a row")
    ax.legend(frameon=False)
    save(figure, "two_normals")


if __name__ == "__main__":
    rows = []
    for gamma in (0.25, 0.4, 0.6, 1):
        best, accurate = vaccine(gamma)
        threshold = f"{accurate.threshold:.4f}".replace("inf", "treats nobody")
        rows.append(
            [
                gamma,
                f"{best.threshold:.4f} ({2 / (11 * gamma):.4f})",
                threshold,
                f"{accurate.cost / best.cost - 1:+.0%}",
            ]
        )
    print_table(["gamma", "best threshold (exact)", "accuracy's threshold", "its extra cost"], rows)
    print_table(["a miss costs", "best threshold (exact)", "accuracy's extra cost"], draw_normals())
