import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import costsweep as cs
from costsweep.sklearn import CostTunedClassifier, make_scorer

X, Y = make_classification(600, weights=[0.8], flip_y=0.1, random_state=0)
WORDS = np.where(Y, "churn", "stay")  # the positive label sorts first
WEIGHTS = np.random.default_rng(0).integers(1, 4, 600)
FRAME = pd.DataFrame({"amount": np.random.default_rng(1).lognormal(2, 1, 600)})
COSTS, NAMED = cs.Costs(fp=1, fn=5), cs.Costs(fp=1, fn="amount")
SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(4, 9)), min_precision=0.4, max_alert_rate=0.3)
FOLDS = list(StratifiedKFold(3).split(X, Y))


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=repr)
@pytest.mark.parametrize(("y", "pos_label"), [(Y, None), (WORDS, "churn"), (1 - Y, 0)])
def test_a_scorer_judges_the_positive_classs_scores(model, y, pos_label):
    scores = clone(model).fit(X, Y).decision_function(X)
    fitted, flagged = clone(model).fit(X, y), scores > 0
    expected = {
        (SCENARIO, None): cs.partial_voros_score(Y, scores, SCENARIO),
        (COSTS, None): -cs.best_point(Y, scores, COSTS).cost,
        (None, "auc"): cs.roc_auc_score(Y, scores),
        (COSTS, "cost"): -cs.operating_point(Y, flagged, COSTS).cost,
        (SCENARIO, "weighted_accuracy"): cs.weighted_accuracy_score(Y, flagged, SCENARIO),
    }
    for (scenario, metric), value in expected.items():
        scorer = make_scorer(scenario, metric=metric, pos_label=pos_label)
        assert scorer(fitted, X, y) == pytest.approx(value)


def test_a_grid_search_on_two_processes():
    grid = {"alpha": [1e5, 1e3, 1]}
    search = GridSearchCV(RidgeClassifier(), grid, scoring=make_scorer(COSTS), cv=FOLDS, n_jobs=2)
    search = pickle.loads(pickle.dumps(search.fit(X, Y)))

    def cost(alpha, train, test):
        scores = RidgeClassifier(alpha).fit(X[train], Y[train]).decision_function(X[test])
        return cs.best_point(Y[test], scores, COSTS).cost

    means = [np.mean([cost(alpha, *fold) for fold in FOLDS]) for alpha in grid["alpha"]]
    assert -search.cv_results_["mean_test_score"] == pytest.approx(means)
    assert search.best_index_ == np.argmin(means)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_weights_and_costs_follow_each_folds_rows(routing, n_jobs):
    results = cross_validate(
        LogisticRegression().set_fit_request(sample_weight=False),
        X,
        Y,
        cv=FOLDS,
        scoring={"named": make_scorer(NAMED), "fixed": make_scorer(COSTS)},
        params={"sample_weight": WEIGHTS, "cost_data": FRAME},
        return_estimator=True,
        n_jobs=n_jobs,
    )
    for fold, (_, test) in enumerate(FOLDS):
        rows = Y[test], results["estimator"][fold].decision_function(X[test])
        options = {"sample_weight": WEIGHTS[test], "cost_data": FRAME.iloc[test]}
        for name, costs in (("named", NAMED), ("fixed", COSTS)):
            assert -results[f"test_{name}"][fold] == cs.best_point(*rows, costs, **options).cost


def test_a_scorer_explains_cost_data_that_cannot_reach_it(routing):
    options = {"scoring": make_scorer(NAMED), "error_score": "raise"}
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_validate(LogisticRegression(), X, Y, **options)
    with pytest.raises(ValueError, match="Pass a data frame"):
        cross_validate(LogisticRegression(), X, Y, params={"cost_data": dict(FRAME)}, **options)


def test_a_scorer_never_guesses_the_positive_label():
    with pytest.raises(ValueError, match="Say which is positive"):
        make_scorer(COSTS)(LogisticRegression().fit(X, WORDS), X, WORDS)


@pytest.mark.parametrize(
    "use", [make_scorer, lambda x: CostTunedClassifier(LogisticRegression(), x).fit(X, Y)]
)
def test_what_cannot_apply_to_folds_is_refused(use):
    with pytest.raises(ValueError, match="max_alert_rate"):
        use(cs.Scenario(COSTS, max_alerts=10))
    with pytest.raises(ValueError, match="Name the column"):
        use(cs.Costs(fp=1, fn=FRAME["amount"]))


def test_bad_metrics():
    with pytest.raises(ValueError, match="no currency"):
        make_scorer(SCENARIO, metric="cost")
    with pytest.raises(ValueError, match=r"Choose from .* weighted_accuracy"):
        make_scorer(SCENARIO, metric="f1")


class SecondIsPositive(CostTunedClassifier):
    """States the positive label for scikit-learn's checks, which cannot know that it is needed."""

    def fit(self, X, y, sample_weight=None, cost_data=None, **params):
        try:
            return super().fit(X, y, sample_weight, cost_data, **params)
        except ValueError as error:
            if "Say which is positive" not in str(error):
                raise
        self.pos_label = np.unique(np.asarray(y))[1]
        try:
            return super().fit(X, y, sample_weight, cost_data, **params)
        finally:
            self.pos_label = None


@pytest.mark.filterwarnings("ignore:The policy flags nobody", "ignore:The least populated class")
@parametrize_with_checks(
    [
        CostTunedClassifier(LogisticRegression(), cs.Costs(fp=1, fn=2)),
        CostTunedClassifier(RidgeClassifier(), cs.CostRange(fn_to_fp=(1, 2)), cv=3),
        CostTunedClassifier(SVC(kernel="precomputed"), cs.Costs(fp=1, fn=2), cv=3),
    ],
    expected_failed_checks=lambda tuned: (
        {"check_fit2d_1feature": "As a kernel its data has a class of one row, too few for folds."}
        if isinstance(tuned.estimator, SVC)
        else {}
    ),
)
def test_scikit_learns_checks(estimator, check):
    """Each check passes as it stands, or else once the positive label is stated."""
    try:
        check(estimator)
    except (AssertionError, ValueError) as error:
        if "Say which is positive" not in f"{error} {error.__context__}":
            raise
        check(SecondIsPositive(**estimator.get_params(deep=False)))


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=repr)
@pytest.mark.parametrize(("y", "pos_label"), [(Y, None), (WORDS, "churn")])
def test_the_threshold_is_the_best_on_out_of_fold_scores(model, y, pos_label):
    def scores(method):
        if hasattr(model, "predict_proba"):
            return method("predict_proba")[:, 0 if pos_label else 1]
        return method("decision_function") * (-1 if pos_label else 1)

    tuned = CostTunedClassifier(model, SCENARIO, cv=FOLDS, pos_label=pos_label).fit(X, y)
    held_out = scores(lambda name: cross_val_predict(model, X, y, cv=FOLDS, method=name))
    assert tuned.threshold_ == cs.best_point(Y, held_out, SCENARIO).threshold
    refitted = scores(lambda name: getattr(clone(model).fit(X, y), name)(X))
    tuned.threshold_ = np.sort(refitted)[400]  # a row that is exactly on it
    assert np.array_equal(tuned.predict(X) == (pos_label or 1), refitted >= tuned.threshold_)
    scorer = make_scorer(None, metric="auc", pos_label=pos_label)
    assert scorer(tuned, X, y) == cs.roc_auc_score(Y, refitted)


def test_weights_groups_and_named_costs_reach_their_places():
    groups, splitter = np.arange(600) % 7, GroupKFold(3)
    options = {"sample_weight": WEIGHTS, "cost_data": FRAME}
    folds = {"cv": splitter, "groups": groups, "params": {"sample_weight": WEIGHTS}}
    held_out = cross_val_predict(LogisticRegression(), X, Y, method="predict_proba", **folds)
    expected = cs.best_point(Y, held_out[:, 1], NAMED, **options).threshold

    tuned = CostTunedClassifier(LogisticRegression(), NAMED, cv=splitter)
    assert tuned.fit(X, Y, groups=groups, **options).threshold_ == expected
    with sklearn.config_context(enable_metadata_routing=True):
        inner = make_pipeline(LogisticRegression().set_fit_request(sample_weight=True))
        tuned = CostTunedClassifier(inner, NAMED, cv=splitter)
        outer = make_pipeline(tuned.set_fit_request(sample_weight=True, cost_data=True))
        assert outer.fit(X, Y, groups=groups, **options)[-1].threshold_ == expected


def test_tuning_lowers_the_cost_of_predictions():
    costs = cs.Costs(fp=1, fn=20)
    plain, tuned = (
        -cross_validate(model, X, Y, scoring=make_scorer(costs, metric="cost"))["test_score"].mean()
        for model in (LogisticRegression(), CostTunedClassifier(LogisticRegression(), costs))
    )
    assert tuned < 0.7 * plain


def test_nothing_feasible_raises_and_flagging_nobody_warns():
    impossible = cs.Scenario(COSTS, min_recall=0.99, max_alert_rate=0.05)
    with pytest.raises(cs.InfeasibleError, match="max_alert_rate"):
        CostTunedClassifier(LogisticRegression(), impossible).fit(X, Y)
    with pytest.warns(UserWarning, match="flags nobody"):
        tuned = CostTunedClassifier(RidgeClassifier(), cs.Costs(fp=1, fn=0)).fit(X, Y)
    assert not tuned.predict(X).any()
    assert np.isfinite(tuned.decision_function(X)).all()


@pytest.mark.parametrize("y", [WORDS, Y + 1])
def test_the_classifier_never_guesses_the_positive_label(y):
    with pytest.raises(ValueError, match="Say which is positive"):
        CostTunedClassifier(LogisticRegression(), COSTS).fit(X, y)


def test_the_classifier_refuses_indexes_in_different_orders():
    tuned, shuffled = CostTunedClassifier(LogisticRegression(), NAMED), FRAME.sort_values("amount")
    for features, cost_data in ((X, shuffled), (X, dict(shuffled)), (shuffled, FRAME)):
        with pytest.raises(ValueError, match="in a different order"):
            tuned.fit(features, pd.Series(Y), cost_data=cost_data)


def test_weights_that_the_estimator_does_not_get_are_a_warning():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    with pytest.warns(UserWarning, match="only to the threshold"):
        CostTunedClassifier(pipeline, COSTS).fit(X, Y, sample_weight=WEIGHTS)


def test_without_scikit_learn_the_extra_is_named():
    program = "import sys; sys.modules['sklearn'] = None; import costsweep.sklearn"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ImportError: This needs sklearn" in run.stderr
    assert "[sklearn]" in run.stderr
