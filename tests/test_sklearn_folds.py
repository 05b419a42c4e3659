"""CostTunedClassifier gives each fold the right rows, columns and weights."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import costsweep as cs
from costsweep.sklearn import CostTunedClassifier, make_scorer

X, Y = make_classification(150, weights=[0.7], flip_y=0.1, random_state=0)
WEIGHTS = np.random.default_rng(0).integers(1, 9, 150)
COSTS = cs.Costs(fp=1, fn=3)
FOLDS = list(StratifiedKFold(3).split(X, Y))


def tuned(model, cv=FOLDS, costs=COSTS):
    return CostTunedClassifier(model, costs, cv=cv)


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_a_precomputed_kernel_gives_what_its_features_give(container):
    expected = tuned(SVC(kernel="linear")).fit(X, Y)
    found = tuned(SVC(kernel="precomputed")).fit(container(X @ X.T), Y)
    assert found.threshold_ == pytest.approx(expected.threshold_)
    assert np.array_equal(found.predict(container(X[:20] @ X.T)), expected.predict(X[:20]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_precomputed_distances_inside_an_outer_cross_validation(container):
    inner = make_pipeline(KNeighborsClassifier(metric="precomputed"))
    distances = container(pairwise_distances(X) + 1)  # a sparse matrix would drop zeros
    expected = cross_val_predict(tuned(KNeighborsClassifier(), 3), X, Y)
    assert np.array_equal(cross_val_predict(tuned(inner, 3), distances, Y), expected)


def test_a_kernel_must_be_square():
    with pytest.raises(ValueError, match="square"):
        tuned(SVC(kernel="precomputed")).fit(X, Y)


@pytest.mark.parametrize("container", [np.asarray, list, pd.Series])
def test_folds_may_be_masks(container):
    masks = [[container(np.isin(np.arange(150), rows)) for rows in fold] for fold in FOLDS]
    costs = cs.Costs(fp=1, fn="amount")
    options = {"sample_weight": WEIGHTS, "cost_data": {"amount": WEIGHTS[::-1]}}
    found, expected = (
        tuned(LogisticRegression(), cv, costs).fit(X, Y, **options) for cv in (masks, FOLDS)
    )
    assert found.threshold_ == expected.threshold_


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (GridSearchCV(LogisticRegression(), {}, cv=2), {}),
        (VotingClassifier([("only", LogisticRegression())], voting="soft"), {}),
        (make_pipeline(LogisticRegression()), {"logisticregression__sample_weight": WEIGHTS}),
    ],
    ids=["search", "vote", "step"],
)
def test_weights_reach_an_estimator_through_its_params(model, params):
    expected = tuned(LogisticRegression()).fit(X, Y, sample_weight=WEIGHTS)
    found = tuned(model).fit(X, Y, sample_weight=WEIGHTS, **params)
    assert found.decision_function(X) == pytest.approx(expected.decision_function(X))


@pytest.mark.parametrize(
    "wrap",
    [lambda x: x, make_pipeline, OneVsRestClassifier, lambda x: GridSearchCV(x, {}, cv=2)],
    ids=["alone", "pipeline", "one_vs_rest", "search"],
)
def test_weights_that_the_estimator_refuses_still_set_the_threshold(wrap):
    model = KNeighborsClassifier(15)
    with pytest.warns(UserWarning, match="only to the threshold") as caught:
        found = tuned(wrap(model)).fit(X, Y, sample_weight=WEIGHTS)
    risks = cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")[:, 1]
    assert found.threshold_ == cs.best_point(Y, risks, COSTS, sample_weight=WEIGHTS).threshold
    assert len(caught) == 1


def test_another_error_is_not_taken_for_a_refusal_of_weights():
    with pytest.raises(ValueError, match="'tol' parameter"):
        tuned(GridSearchCV(LogisticRegression(tol=-1), {})).fit(X, Y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_row_on_the_threshold_survives_flushing_to_zero(pos_label):
    model = tuned(KNeighborsClassifier()).set_params(pos_label=pos_label).fit(X, Y)
    on_it = model.estimator_.predict_proba(X)[:, pos_label] == model.threshold_
    assert on_it.any()
    assert (model.predict(X)[on_it] == pos_label).all()
    assert np.abs(model.decision_function(X)).min() >= np.finfo(float).smallest_normal


def test_probabilities_that_hide_the_best_threshold_are_refused():
    rows = np.array([[-2], [-1], [1], [2], [-1], [100], [200], [300], [400]])
    model = tuned(LogisticRegression(), [(np.arange(4), np.arange(4, 9))])
    with pytest.raises(ValueError, match="exactly 0 or 1"):
        model.fit(rows, [0, 0, 1, 1, 0, 0, 0, 1, 1])
    assert (
        model.fit(rows, [0, 0, 1, 1, 0, 1, 1, 1, 0]).threshold_ == 1
    )  # parting them gains nothing


def test_a_search_whose_folds_cannot_be_seen_is_refused():
    X, y = np.random.default_rng(0).random((60, 2)), np.arange(60) % 2
    columns = pd.DataFrame({"day": np.arange(60) % 5})
    scorer = make_scorer(cs.Scenario(cs.Costs(fp=1, fn=5), max_alerts=2, per="day"))
    with sklearn.config_context(enable_metadata_routing=True):
        assert scorer(LogisticRegression().fit(X, y), X, y, cost_data=columns) < 0
        with pytest.raises(ValueError, match="cannot see whether this search's folds"):
            RFECV(LogisticRegression(), cv=2, scoring=scorer).fit(X, y, cost_data=columns)
