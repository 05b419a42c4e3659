"""A classifier that decides at the cheapest threshold."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, assert_all_finite, column_or_1d, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from costsweep._decide.select import select
from costsweep._engine import Rows
from costsweep._input.columns import Array, Floats, as_finite_scores, plain
from costsweep._sklearn.scorer import for_folds
from costsweep._spec.costs import Costs, by_outcome, cost_columns
from costsweep._spec.scenario import ScenarioLike
from costsweep._support.errors import warn


class CostTunedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Tune the exact threshold on out-of-fold scores, then refit the estimator on all the rows.

    It has no ``predict_proba``, because scikit-learn expects the likelier class to be the predicted
    one. Probabilities come from ``estimator_``.

    Parameters
    ----------
    estimator : classifier
        With ``predict_proba`` or, failing that, ``decision_function``.
    scenario : Scenario, Costs or CostRange
        Without array costs or ``max_alerts``.
    cv : int, splitter or iterable of splits
        As in scikit-learn. The scores of all the test folds are pooled.
    pos_label : optional
        The positive label. By default it is 1 or True or else, with a warning, ``classes_[1]``.

    Attributes
    ----------
    threshold_ : float
        The least score of the positive class that is flagged. ``inf`` flags nobody.
    estimator_ : classifier
        Fitted on all the rows.
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(1000, random_state=0)
    >>> CostTunedClassifier(LogisticRegression(), Costs(fp=1, fn=20)).fit(X, y).threshold_ < 0.2
    True
    """

    def __init__(
        self, estimator: Any, scenario: ScenarioLike | None, *, cv: Any = 5, pos_label: Any = None
    ) -> None:
        self.estimator = estimator
        self.scenario = scenario
        self.cv = cv
        self.pos_label = pos_label

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, cost_data: Any = None, **params: Any
    ) -> "CostTunedClassifier":
        """Raises `costsweep.InfeasibleError` if no threshold meets the limits.

        ``sample_weight`` applies to the threshold and to the estimator, and ``cost_data`` holds the
        named costs. ``groups`` goes to the splitter and anything else to the estimator, unless
        metadata routing is enabled.
        """
        scenario = for_folds(self.scenario, "CostTunedClassifier")
        X, y = indexable(X, _binary_target(y))
        classes = np.unique(y)
        pos_label = _positive_class(classes, self.pos_label)
        rows = Rows(y, scenario.costs, sample_weight, pos_label, cost_data)
        rows.totals()  # finds bad weights and costs before any fitting
        fit_params, split_params = self._route(rows.weights, params)

        folds, scores = [], []
        for train, test in check_cv(self.cv, y, classifier=True).split(X, y, **split_params):
            fold_params = {name: _take(value, train, len(y)) for name, value in fit_params.items()}
            model = clone(self.estimator).fit(_safe_indexing(X, train), y[train], **fold_params)
            folds.append(test)
            scores.append(_scores(model, _safe_indexing(X, test), pos_label))
        pooled = np.concatenate(folds)
        self.threshold_ = select(
            y[pooled],
            np.concatenate(scores),
            scenario,
            sample_weight=None if rows.weights is None else rows.weights[pooled],
            pos_label=pos_label,
            cost_data=_named_columns(scenario.costs, cost_data, pooled),
        ).threshold

        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        self.classes_, self._positive = classes, int(classes[1] == pos_label)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Any) -> Array:
        """The positive label where the score reaches ``threshold_``, and the other elsewhere."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(np.intp)])

    def decision_function(self, X: Any) -> Floats:
        """The scores, shifted so that they are above 0 where ``classes_[1]`` is predicted."""
        check_is_fitted(self, "estimator_")
        scores = _scores(self.estimator_, X, self.classes_[self._positive]).astype(np.float64)
        if self.threshold_ == math.inf:
            margins = np.arctan(scores) - math.pi  # finite, in order, and all below 0
        else:
            margins = scores - self.threshold_
            margins[margins == 0] = np.finfo(np.float64).smallest_subnormal
        return margins if self._positive else -margins

    def get_metadata_routing(self) -> Any:
        """How ``fit`` passes its parameters on to the estimator and the splitter."""
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(
                estimator=self.estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags

    def _route(self, weights: Any, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parameters for the estimator, and for the splitter."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params, **weighted)
            return dict(routed.estimator.fit), dict(routed.splitter.split)
        if weighted and not has_fit_parameter(self.estimator, "sample_weight"):
            warn(
                f"{type(self.estimator).__name__}.fit has no sample_weight, so the weights apply "
                "only to the threshold. To pass them into a pipeline, enable metadata routing."
            )
            weighted = {}
        groups = params.pop("groups", None)
        return params | weighted, {} if groups is None else {"groups": groups}


def _binary_target(y: Any) -> Array:
    """The messages are the ones that scikit-learn's checks look for."""
    if y is None:
        raise ValueError("CostTunedClassifier requires y to be passed, but the target y is None.")
    labels: Array = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    if type_of_target(labels) != "binary":
        raise ValueError("Only binary classification is supported. Reduce y to two classes.")
    if len(np.unique(labels)) < 2:
        raise ValueError(f"y has {len(labels)} samples and at most one class, but needs both.")
    return labels


def _positive_class(classes: Array, pos_label: Any) -> Any:
    if pos_label is not None:
        return pos_label
    first, second = map(plain, classes)
    if (first, second) not in ((0, 1), (-1, 1)):
        warn(
            f"y holds the labels {first!r} and {second!r}, so {second!r} is taken as positive, as "
            "scikit-learn does. Pass pos_label to say which is."
        )
    return second


def _scores(model: Any, X: Any, pos_label: Any) -> Array:
    classes = list(model.classes_)
    if len(classes) < 2:
        raise ValueError("A training fold holds only one class. Use stratified or fewer folds.")
    if hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(X))[:, classes.index(pos_label)]
    else:
        scores = np.asarray(model.decision_function(X)) * (1 if classes[1] == pos_label else -1)
    return as_finite_scores(scores, "the estimator's output")


def _take(value: Any, rows: Array, size: int) -> Any:
    """A fit parameter for one fold. Only those with a value for each row are split."""
    shape = np.shape(value) if hasattr(value, "shape") else ()
    length = len(value) if isinstance(value, list) else shape[0] if shape else None
    return _safe_indexing(value, rows) if length == size else value


def _named_columns(costs: object, cost_data: Any, rows: Array) -> Mapping[str, Array] | None:
    if not isinstance(costs, Costs):
        return None
    pairs = zip(by_outcome(costs).values(), cost_columns(costs, cost_data), strict=True)
    return {cost: values[rows] for cost, (_, values, _) in pairs if isinstance(cost, str)}
