"""Pickles what users keep. Run it with a folder's name when a release changes what it stores."""

import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.naive_bayes import GaussianNB

import costsweep as cs
from costsweep.boosting import lightgbm_metric, xgboost_metric
from costsweep.sklearn import CostTunedClassifier, make_scorer

X = np.arange(40.0)[:, None] % 20
SCORES = X[:, 0] / 20
LABELS = np.where((X[:, 0] >= 14) | (X[:, 0] % 5 == 3), "fraud", "ok")
AMOUNTS = {"amount": 1 + np.arange(40) % 7 * 10}

FIXED = cs.Costs(fp=1, fn=5)
LIMITED = cs.Scenario(cs.CostRange(fn_to_fp=(0.5, 9)), min_precision=0.5, max_alert_rate=0.6)
EVERY_LIMIT = cs.Scenario(
    cs.Costs(tp=2, fp=2, fn="amount"),
    min_precision=0.1,
    max_alerts=30,
    max_alert_rate=0.9,
    min_recall=0.2,
    max_fpr=0.8,
    prevalence=0.25,
)
BUDGET = cs.Scenario(cs.Costs(fp=2, fn="amount"), max_alerts=4, per="day")
DAYS = {"day": np.arange(40) // 10}
ACTIONS = [
    cs.Action("pass", cost_if_negative=0, cost_if_positive=20),
    cs.Action("review", cost_if_negative=2, cost_if_positive=7),
    cs.Action("block", cost_if_negative=8, cost_if_positive=5),
]
QUEUE = cs.Scenario(max_alerts=2, per=10, time="time", queue="arrival")
ARRIVALS = AMOUNTS | {"time": np.arange(40), "card": np.arange(40) // 4}
LIMITED_ACTIONS = [
    replace(ACTIONS[0], cost_if_positive="amount"),
    replace(ACTIONS[1], limits=QUEUE),
    ACTIONS[2],
]


def make_objects():
    fraud = {"pos_label": "fraud"}
    return {
        "costs": FIXED,
        "array_costs": cs.Costs(fp=1, fn=AMOUNTS["amount"]),
        "cost_range": LIMITED.costs,
        "cost_distribution": cs.CostRange(weight=stats.beta(14, 2.5)),
        "scenario": EVERY_LIMIT,
        "actions": ACTIONS,
        "range_policy": cs.select(LABELS, {"new": SCORES}, LIMITED, **fraud),
        "row_cost_policy": cs.select(LABELS, SCORES, EVERY_LIMIT, cost_data=AMOUNTS, **fraud),
        "saving_policy": cs.select(
            LABELS, SCORES, BUDGET, rank="saving", cost_data=AMOUNTS | DAYS, **fraud
        ),
        "calibration": cs.calibration(LABELS, SCORES, **fraud),
        "ladder": cs.action_ladder(LABELS, SCORES, ACTIONS, **fraud),
        "stream_policy": cs.select(
            LABELS,
            SCORES,
            replace(QUEUE, costs=FIXED, episode="card", snooze=2, carry_over=False),
            cost_data=ARRIVALS,
            **fraud,
        ),
        "drift_policy": cs.select(
            LABELS, SCORES, cs.Scenario(FIXED, min_precision=0.5, prevalence=(0.1, 0.5)), **fraud
        ),
        "limited_ladder": cs.action_ladder(
            LABELS, SCORES, LIMITED_ACTIONS, cost_data=ARRIVALS, **fraud
        ),
        "scorer": make_scorer(LIMITED, **fraud),
        "decision_scorer": make_scorer(FIXED, metric="cost", **fraud),
        "classifier": CostTunedClassifier(GaussianNB(), FIXED, cv=2, **fraud).fit(X, LABELS),
        "lightgbm_metric": lightgbm_metric(FIXED),
        "xgboost_metric": xgboost_metric(LIMITED),
    }


if __name__ == "__main__":
    folder = Path(__file__).with_name("pickles") / sys.argv[1]
    folder.mkdir()
    for name, value in make_objects().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
