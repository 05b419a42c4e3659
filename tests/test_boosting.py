import inspect
import pickle
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_classification

import costsweep as cs
from costsweep.boosting import lightgbm_metric, xgboost_metric

X, Y = make_classification(3000, n_informative=8, weights=[0.85], flip_y=0.1, random_state=0)
TRAIN, VALID = (X[:1500], Y[:1500]), (X[1500:], Y[1500:])
WEIGHTS = np.random.default_rng(0).integers(1, 9, 1500).astype(float)
RANGE = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.3, max_alert_rate=0.3)
COSTS = cs.Costs(fp=1, fn=6)
ROUNDS, PATIENCE = 300, 15
LIGHTGBM = {"learning_rate": 0.2, "metric": "None", "verbose": -1, "n_jobs": 1}
XGBOOST = {"learning_rate": 0.2, "n_jobs": 1}

# Each trains with early stopping, and gives the best round, the values that were recorded, and a
# function for the margins after some rounds.


def lightgbm_native(scenario, metric, weights, objective="binary"):
    log = {}
    booster = lightgbm.train(
        {**LIGHTGBM, "objective": objective},
        lightgbm.Dataset(*TRAIN),
        ROUNDS,
        valid_sets=[lightgbm.Dataset(*VALID, weight=weights)],
        feval=lightgbm_metric(scenario, metric=metric),
        callbacks=[
            lightgbm.early_stopping(PATIENCE, verbose=False),
            lightgbm.record_evaluation(log),
        ],
        keep_training_booster=True,
    )
    (values,) = log["valid_0"].values()
    return booster.best_iteration, values, lambda n: booster.predict(VALID[0], num_iteration=n)


def lightgbm_custom_objective(scenario, metric, weights):
    def logistic(margins, data):
        risk = 1 / (1 + np.exp(-margins))
        return risk - data.get_label(), risk * (1 - risk)

    return lightgbm_native(scenario, metric, weights, logistic)


def lightgbm_sklearn(scenario, metric, weights):
    model = lightgbm.LGBMClassifier(n_estimators=ROUNDS, **LIGHTGBM)
    if "eval_X" in inspect.signature(model.fit).parameters:
        valid = {"eval_X": VALID[0], "eval_y": VALID[1]}
    else:
        valid = {"eval_set": [VALID]}
    model.fit(
        *TRAIN,
        **valid,
        eval_sample_weight=None if weights is None else [weights],
        eval_metric=lightgbm_metric(scenario, metric=metric),
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
    (values,) = model.evals_result_["valid_0"].values()
    # It drops the rounds after the best, so train them again.
    longer = lightgbm.LGBMClassifier(n_estimators=len(values), **LIGHTGBM).fit(*TRAIN).booster_
    return model.best_iteration_, values, lambda n: longer.predict(VALID[0], num_iteration=n)


def xgboost_native(scenario, metric, weights):
    log, loss = {}, xgboost_metric(scenario, metric=metric)
    valid = xgboost.DMatrix(*VALID, weight=weights)
    booster = xgboost.train(
        {**XGBOOST, "objective": "binary:logistic"},
        xgboost.DMatrix(*TRAIN),
        ROUNDS,
        evals=[(valid, "valid")],
        custom_metric=loss,
        early_stopping_rounds=PATIENCE,
        evals_result=log,
        verbose_eval=False,
    )
    values = np.abs(log["valid"][loss.__name__])
    return (
        booster.best_iteration + 1,
        values,
        lambda n: booster.predict(valid, iteration_range=(0, n)),
    )


def xgboost_sklearn(scenario, metric, weights):
    loss = xgboost_metric(scenario, metric=metric)
    model = xgboost.XGBClassifier(
        n_estimators=ROUNDS, eval_metric=loss, early_stopping_rounds=PATIENCE, **XGBOOST
    )
    eval_weights = None if weights is None else [weights]
    model.fit(*TRAIN, eval_set=[VALID], sample_weight_eval_set=eval_weights, verbose=False)
    values = np.abs(model.evals_result()["validation_0"][loss.__name__])
    model = pickle.loads(pickle.dumps(model))
    return (
        model.best_iteration + 1,
        values,
        lambda n: model.predict_proba(VALID[0], iteration_range=(0, n))[:, 1],
    )


@pytest.mark.parametrize(
    "train",
    [lightgbm_native, lightgbm_custom_objective, lightgbm_sklearn, xgboost_native, xgboost_sklearn],
)
@pytest.mark.parametrize(
    ("scenario", "metric", "weights"),
    [(RANGE, None, None), (cs.Costs(fp=1, fn=6), None, WEIGHTS), (None, "auc", WEIGHTS)],
    ids=["partial_voros", "best_cost", "auc"],
)
def test_early_stopping_picks_the_truly_best_round(train, scenario, metric, weights):
    best_round, recorded, scores_after = train(scenario, metric, weights)
    evaluator = cs.Evaluator(VALID[1], scenario, metric=metric, sample_weight=weights)
    truth = [evaluator(scores_after(rounds + 1)) for rounds in range(len(recorded))]
    assert recorded == pytest.approx(truth, abs=1e-6)  # XGBoost keeps six decimals
    assert best_round == 1 + (np.argmax if evaluator.greater_is_better else np.argmin)(truth)
    assert 1 < best_round == len(recorded) - PATIENCE


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_training_goes_on_while_partial_voros_sits_at_zero(train, monkeypatch):
    """Stumps are too coarse at first to flag so few rows."""
    monkeypatch.setitem(LIGHTGBM, "max_depth", 1)
    monkeypatch.setitem(XGBOOST, "max_depth", 1)
    best_round, recorded, _ = train(
        cs.Scenario(RANGE.costs, max_alert_rate=0.02, min_precision=0.3), None, None
    )
    assert recorded[0] == 0 < recorded[best_round - 1]


@pytest.mark.parametrize("make", [lightgbm_metric, xgboost_metric])
def test_what_a_booster_cannot_supply_is_refused(make):
    with pytest.raises(ValueError, match="max_alert_rate"):
        make(cs.Scenario(max_alerts=5))
    for cost in ("amount", [1, 2]):
        with pytest.raises(ValueError, match="per-row costs"):
            make(cs.Costs(fp=1, fn=cost))


def lightgbm_on(labels, metric):
    """The last recorded value, and the probabilities of both classes."""
    y = np.where(Y, *labels)
    model = lightgbm.LGBMClassifier(n_estimators=3, **LIGHTGBM)
    with warnings.catch_warnings():
        # Its successor, eval_y, is not encoded in LightGBM 4.7.
        warnings.filterwarnings("ignore", ".*'eval_set' is deprecated")
        model.fit(TRAIN[0], y[:1500], eval_set=[(VALID[0], y[1500:])], eval_metric=metric)
    risks = model.booster_.predict(VALID[0])
    return model.evals_result_["valid_0"]["best_cost"][-1], (1 - risks, risks)


@pytest.mark.parametrize(
    ("labels", "code"), [(("fraud", "ok"), 0), (("yes", "no"), 1), ((1, 2), 0), ((-1, 1), 0)]
)
def test_lightgbm_with_encoded_labels(labels, code):
    metric = pickle.loads(pickle.dumps(lightgbm_metric(COSTS, pos_label=code)))
    recorded, risks = lightgbm_on(labels, metric)
    assert recorded == cs.best_point(VALID[1], risks[code], COSTS).cost


def test_a_class_that_may_not_be_the_one_meant_is_refused():
    stored = Path(__file__).parent / "stored/pickles/1/lightgbm_metric.pickle"
    older = pickle.loads(stored.read_bytes())
    for metric in (pickle.loads(pickle.dumps(lightgbm_metric(COSTS))), older):
        with pytest.raises(ValueError, match=r"'ok' as 1\. Say which is positive"):
            lightgbm_on(("fraud", "ok"), metric)
    with pytest.raises(ValueError, match="pos_label=1 could mean either class"):
        lightgbm_on((1, 2), lightgbm_metric(COSTS, pos_label=1))


def test_xgboost_with_0_as_the_positive_class():
    loss = xgboost_metric(RANGE, pos_label=0)
    model = xgboost.XGBClassifier(n_estimators=5, eval_metric=loss, **XGBOOST)
    valid = {"eval_set": [(VALID[0], 1 - VALID[1])], "sample_weight_eval_set": [WEIGHTS]}
    model.fit(TRAIN[0], 1 - TRAIN[1], **valid, verbose=False)
    risks = model.predict_proba(VALID[0])[:, 0]
    expected = cs.partial_voros_score(VALID[1], risks, RANGE, sample_weight=WEIGHTS)
    recorded = model.evals_result()["validation_0"][loss.__name__][-1]
    assert -recorded == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("make", [lightgbm_metric, xgboost_metric])
def test_labels_that_are_not_codes_are_refused(make):
    for pos_label in ("fraud", "1", -1, 2, None, [1]):
        with pytest.raises(ValueError, match="pos_label must be 0 or 1"):
            make(COSTS, pos_label=pos_label)
    for pos_label in (0, 1):
        for labels in ([1, 2, 1], [0, 1, 2], [0, 0.5, 1]):
            with pytest.raises(ValueError, match="needs 0 and 1"):
                make(COSTS, pos_label=pos_label)(labels, [0.1, 0.2, 0.3])


@pytest.mark.parametrize("make", [lightgbm_metric, xgboost_metric])
def test_the_recipe_for_per_row_costs_runs_and_is_exact(make):
    costs, valid, log = cs.Costs(fp=1, fn="amount"), {"amount": WEIGHTS}, {}
    with pytest.raises(ValueError, match="Evaluator") as refusal:
        make(costs)
    _, assignment, arguments, _ = str(refusal.value).splitlines()
    names = {"costsweep": cs, "y_valid": VALID[1], "scenario": costs, "valid": valid}
    exec(f"{assignment.strip()}; recipe = dict({arguments})", names)
    if make is lightgbm_metric:
        recipe = names["recipe"] | {"callbacks": [lightgbm.record_evaluation(log)]}
        sets = lightgbm.Dataset(*TRAIN), 3, [lightgbm.Dataset(*VALID)], ["valid"]
        scores = lightgbm.train(LIGHTGBM, *sets, **recipe).predict(VALID[0])
    else:
        rows = xgboost.DMatrix(*VALID)
        recipe = names["recipe"] | {"evals": [(rows, "valid")], "evals_result": log}
        scores = xgboost.train(XGBOOST, xgboost.DMatrix(*TRAIN), 3, **recipe).predict(rows)
    expected = cs.best_point(VALID[1], scores, costs, cost_data=valid).cost
    assert log["valid"]["judge"][-1] == pytest.approx(expected, abs=1e-6)


def test_costs_that_xgboost_would_round_away_are_refused():
    loss = pickle.loads(pickle.dumps(xgboost_metric(cs.Costs(fp=1e-6, fn=5e-6))))
    with pytest.raises(ValueError, match="six decimals"):
        loss([0, 1], [0.2, 0.8])
