"""Training with reweight, against plain and class-balanced training, on Telco churn.

It fits on MonthlyCharges and Contract from telco_scores.csv, and gives the out-of-fold cost a row
when a false alarm costs 1. Balancing works only near a ratio of N/P, which is 2.8 here.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import costsweep as cs
from common import print_table, read

MODELS = {
    "logistic": LogisticRegression(),
    "boosted trees": HistGradientBoostingClassifier(max_depth=3, random_state=0),
}


def mean_costs(model, features, churn, costs):
    """The out-of-fold cost a row of each way to train and decide."""

    def risk(**aim):
        weights = {"sample_weight": cs.reweight(churn, **aim)}
        return cross_val_predict(model, features, churn, method="predict_proba", params=weights)[
            :, 1
        ]

    plain = risk()
    decisions = [
        plain >= 0.5,
        risk(prevalence=0.5) >= 0.5,
        risk(costs=costs) >= 0.5,
        plain >= cs.bayes_threshold(costs),
    ]
    return [f"{cs.operating_point(churn, flagged, costs).cost:.3f}" for flagged in decisions]


if __name__ == "__main__":
    churn, charge, contract = read("telco_scores", Churn=str, MonthlyCharges=float, Contract=str)
    features = np.column_stack([charge / 100, contract == "One year", contract == "Two year"])
    print_table(
        [
            "model",
            "miss to false alarm",
            "plain",
            "balanced",
            "`reweight`",
            "plain, Bayes threshold",
        ],
        (
            [name, ratio, *mean_costs(model, features, churn == "Yes", cs.Costs(fp=1, fn=ratio))]
            for name, model in MODELS.items()
            for ratio in (1, 3, 9, 20)
        ),
    )
