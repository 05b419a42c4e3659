"""The money lost by tuning a threshold on a measure other than its cost."""

import numpy as np

import costsweep as cs
from common import mean_and_error, print_table, read

SPLITS = 200
MEASURES = ["cost", "WA", "informedness", "f1", "mcc", "accuracy"]


def held_out_costs(y_true, y_score, per_row):
    """For each split and measure, the mean cost on one half of a threshold tuned on the other."""
    rng, costs = np.random.default_rng(0), []
    for _ in range(SPLITS):
        validation, test = (
            cs.sweep(
                y_true[half], y_score[half], cs.Costs(**{k: x[half] for k, x in per_row.items()})
            )
            for half in np.array_split(rng.permutation(len(y_true)), 2)
        )
        merits = [
            -validation.cost,
            validation.weighted_accuracy,
            *map(validation.metric, MEASURES[2:]),
        ]
        costs.append([test.at(validation.thresholds[np.nanargmax(merit)]).cost for merit in merits])
    return np.array(costs)


def telco():
    """An offer costs 2, and a miss a quarter of the monthly charge less that."""
    churn, score, charge = read("telco_scores", Churn=str, p_churn=float, MonthlyCharges=float)
    return held_out_costs(
        churn == "Yes", score, {"fp": np.full(len(churn), 2), "fn": 0.25 * charge - 2}
    )


def german():
    """Refusing a good loan costs 10% of it, and granting a bad one 75%."""
    kind, score, amount = read("german_scores", **{"class": int}, p_bad=float, amount=float)
    return held_out_costs(kind == 2, score, {"fp": 0.1 * amount, "fn": 0.75 * amount})


def describe(costs, column):
    extra = 100 * (costs[:, column] - costs[:, 0]) / costs[:, 0].mean()
    return f"{costs[:, column].mean():.4g}", mean_and_error(extra, 1) if column else ""


if __name__ == "__main__":
    results = telco(), german()
    print_table(
        ["tuned on", "Telco: cost a row", "% extra", "German credit: cost a row", "% extra"],
        (
            [name, *describe(results[0], i), *describe(results[1], i)]
            for i, name in enumerate(MEASURES)
        ),
    )
