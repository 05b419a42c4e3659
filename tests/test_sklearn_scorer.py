"""The scorer judges the right class's scores, whoever calls it and whatever the estimator."""

import pickle
from itertools import permutations

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, IsolationForest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.svm import OneClassSVM

import costsweep as cs
from costsweep._toolkit.migrations import first_release_score
from costsweep.sklearn import CostTunedClassifier, make_scorer

X, Y = make_classification(300, weights=[0.8], flip_y=0.1, random_state=0)
WORDS = np.where(Y, "fraud", "ok")  # the positive label sorts first
COSTS = cs.Costs(fp=1, fn=5)


def as_in_older_pickles(*args, **options):
    new = make_scorer(*args, **options)
    return metrics.make_scorer(
        first_release_score,
        response_method=new._response_method,
        greater_is_better=new._sign > 0,
        **new._kwargs,
    )


@pytest.fixture(params=[make_scorer, as_in_older_pickles])
def make(request):
    return lambda *args, **options: pickle.loads(pickle.dumps(request.param(*args, **options)))


@pytest.mark.parametrize(
    ("model", "other"), [(LogisticRegression(), "neg_log_loss"), (RidgeClassifier(), "roc_auc")]
)
def test_scorers_give_together_what_they_give_alone(make, model, other):
    scorers = {
        "other": other,
        "fraud": make(COSTS, pos_label="fraud"),
        "ok": make(COSTS, pos_label="ok"),
    }
    model.fit(X, WORDS)
    alone = {name: metrics.get_scorer(scorer)(model, X, WORDS) for name, scorer in scorers.items()}
    assert alone["fraud"] == -cs.best_point(Y, -model.decision_function(X), COSTS).cost
    for order in permutations(scorers.items()):
        assert metrics.check_scoring(model, dict(order))(model, X, WORDS) == alone


def test_a_weighted_search_with_two_scorers_picks_the_better_model(make):
    weights = 1 + np.arange(300) % 3
    scoring = {"other": "neg_log_loss", "cost": make(COSTS, pos_label="fraud")}
    rows = np.arange(300)
    search = GridSearchCV(
        LogisticRegression(), {"tol": [1e6, 1e-4]}, scoring=scoring, refit="cost", cv=[(rows, rows)]
    )
    search.fit(X, WORDS, sample_weight=weights)
    best = cs.best_point(Y, search.predict_proba(X)[:, 0], COSTS, sample_weight=weights)
    assert (search.best_params_, search.best_score_) == ({"tol": 1e-4}, -best.cost)


@pytest.mark.parametrize("metric", [None, "cost", "best_weighted_accuracy", "weighted_accuracy"])
@pytest.mark.parametrize(("y", "pos_label"), [(Y, None), (1 - Y, 0), (WORDS, "fraud")])
def test_scikit_learns_tuner_finds_the_cheapest_threshold(make, metric, y, pos_label):
    model = LogisticRegression().fit(X, y)
    risks, grid = model.predict_proba(X)[:, int(pos_label is None)], np.linspace(0.01, 0.99, 20)
    scorer = make(COSTS, metric=metric, pos_label=pos_label)
    tuner = TunedThresholdClassifierCV(
        model, scoring=scorer, thresholds=grid, cv="prefit", refit=False
    ).fit(X, y)

    def cost(flagged):
        return np.sum(flagged & (Y == 0)) + 5 * np.sum(~flagged & (Y == 1))

    assert cost(tuner.predict(X) == (1 if pos_label is None else pos_label)) == min(
        cost(risks >= threshold) for threshold in grid
    )


def test_named_costs_reach_scikit_learns_tuner():
    frame = pytest.importorskip("pandas").DataFrame({"amount": 1 + np.arange(300) % 9})
    model, costs = LogisticRegression().fit(X, Y), cs.Costs(fp=1, fn="amount")
    tuner = TunedThresholdClassifierCV(model, scoring=make_scorer(costs), cv="prefit", refit=False)
    with sklearn.config_context(enable_metadata_routing=True):
        tuner.fit(X, Y, cost_data=frame)
    point = cs.operating_point(Y, tuner.predict(X), costs, cost_data=frame)
    assert -tuner.best_score_ == pytest.approx(point.cost)


@pytest.mark.parametrize(
    ("scenario", "metric", "message"),
    [
        (COSTS, "auc", 'cannot give auc.*metric="cost"'),
        (cs.CostRange(fn_to_fp=(2, 5)), None, 'partial_voros.*metric="weighted_accuracy"'),
        (cs.Scenario(COSTS, max_alert_rate=0.1), None, "cannot meet limits.*CostTunedClassifier"),
    ],
)
def test_what_decisions_cannot_show_is_refused(make, scenario, metric, message):
    tuner = TunedThresholdClassifierCV(LogisticRegression(), scoring=make(scenario, metric=metric))
    with pytest.raises(ValueError, match=message):
        tuner.fit(X, Y)


@pytest.mark.parametrize(
    "detector",
    [
        IsolationForest(n_estimators=20, random_state=0),
        make_pipeline(OneClassSVM()),
        LocalOutlierFactor(novelty=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_outlier_detectors(make, detector):
    normal = np.random.default_rng(0).normal(size=(60, 2))
    rows, y = np.r_[normal, normal[:5] + 20], np.repeat([1, -1], [60, 5])
    detector.fit(normal)
    auc = metrics.roc_auc_score(y, detector.decision_function(rows))
    assert auc > 0.95
    for pos_label in (-1, 1):
        assert make(None, metric="auc", pos_label=pos_label)(detector, rows, y) == pytest.approx(
            auc
        )
    false_alarms = np.sum(detector.predict(normal) == -1)
    cost = -make(COSTS, metric="cost", pos_label=-1)(detector, rows, y)
    assert cost == pytest.approx(false_alarms / 65)
    for metric in ("auc", "cost"):
        with pytest.raises(ValueError, match="Say which is positive: pos_label=-1"):
            make(COSTS, metric=metric)(detector, rows, y)
        with pytest.raises(ValueError, match="calls an outlier -1"):
            make(COSTS, metric=metric)(detector, rows, y == -1)


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("start", [100, -2000])
def test_saturated_probabilities_lose_no_order(make, pos_label, dtype, start):
    y, train = [0, 0, 1, 1], np.array([[-2], [-1], [1], [2]], dtype)
    rows = start + 100 * np.arange(4, dtype=dtype)[:, None]
    model = LogisticRegression().fit(train, y)
    assert len(np.unique(model.predict_proba(rows)[:, 1])) == 1
    assert make(None, metric="auc", pos_label=pos_label)(model, rows, y) == 1


def test_a_tuned_classifier_ranks_as_its_estimator_does():
    tuned = CostTunedClassifier(LogisticRegression(), COSTS).fit(X, Y)
    expected = cs.roc_auc_score(Y, tuned.estimator_.decision_function(1000 * X))
    assert make_scorer(None, metric="auc")(tuned, 1000 * X, Y) == expected


def test_margins_with_another_order_do_not_replace_probabilities():
    model = BaggingClassifier(LogisticRegression(), max_samples=40, random_state=0).fit(X, Y)
    rows, y = np.r_[X, X], np.r_[Y, Y]  # so that there are ties
    expected = cs.roc_auc_score(y, model.predict_proba(rows)[:, 1])
    assert expected != cs.roc_auc_score(y, model.decision_function(rows))
    assert make_scorer(None, metric="auc")(model, rows, y) == expected


class FirstFeature(BaseEstimator):
    def decision_function(self, X):
        return X[:, 0]


def test_scores_of_no_known_class_are_refused():
    assert make_scorer(None, metric="auc")(FirstFeature(), X, Y) == cs.roc_auc_score(Y, X[:, 0])
    for model, pos_label, message in [
        (FirstFeature(), 0, "no classes_"),
        (GaussianMixture(2, random_state=0).fit(X), None, "no classes_"),
        (KNeighborsClassifier().fit(X, np.arange(300) % 3), None, "exactly two"),
        (KNeighborsClassifier().fit(X, 0 * Y), None, "exactly two"),
        (KNeighborsClassifier().fit(X, WORDS), 1, "Pass one of those"),
    ]:
        with pytest.raises(ValueError, match=message):
            make_scorer(COSTS, pos_label=pos_label)(model, X, Y)
    with pytest.warns(UserWarning, match="only one class"):
        make_scorer(COSTS, metric="cost")(DummyClassifier().fit(X, 0 * Y), X, Y)
