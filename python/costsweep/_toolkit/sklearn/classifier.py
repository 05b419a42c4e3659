"""A classifier that decides at the cheapest threshold."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, column_or_1d, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows, raise_alerts
from costsweep._core.errors import InfeasibleError, muted, warn
from costsweep._core.input.columns import (
    Array,
    Floats,
    as_python_scalar,
    check_same_order,
    column_names,
    pandas_index,
)
from costsweep._core.measures.functions import best_point
from costsweep._core.messages import Column
from costsweep._core.spec.scenario import Scenario, ScenarioLike, as_scenario, columns_of, rule_of
from costsweep._toolkit.migrations import upgrade_tuned_classifier
from costsweep._toolkit.policies.select import select
from costsweep._toolkit.sklearn.folds import (
    check_pooled_periods,
    class_scores,
    margins_of_ties,
    row_numbers,
    scenario_for_folds,
    split_features,
    take_columns,
    take_params,
)

# The least margin. Anything smaller is subnormal, which a process may flush to zero.
_TINY = np.finfo(np.float64).smallest_normal


class CostTunedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that decides at the cheapest threshold.

    It tunes the exact threshold on out-of-fold scores, then refits the estimator on all the rows.

    It has no ``predict_proba``, because scikit-learn expects the likelier class to be the predicted
    one. Probabilities come from ``estimator_``.

    Parameters
    ----------
    estimator : classifier
        With ``predict_proba`` or, failing that, ``decision_function``. It may take a precomputed
        kernel or distances.
    scenario : Scenario, Costs or CostRange
        Without array costs or a pooled ``max_alerts``. Under ``per``, ``predict`` spends each
        period's budget on the rows that it is given, so ``X`` must be a frame with that column.
    cv : int, splitter or iterable of splits
        As in scikit-learn. The scores of all the test folds are pooled.
    pos_label : optional
        The positive label. It is required unless the labels are 0 and 1, -1 and 1, or booleans.

    Attributes
    ----------
    threshold_ : float
        The least score of the positive class that is flagged. ``inf`` flags nobody.
    forecast_ : Forecast or None
        What that threshold will do on new rows, allowing for its choice. Any ``groups`` count as
        clusters. It is None if a class is in fewer than five rows or groups.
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

    @documented()
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, cost_data: Any = None, **params: Any
    ) -> CostTunedClassifier:
        """Tune the threshold and fit. Raises `costsweep.InfeasibleError` if none meets the limits.

        Parameters
        ----------
        X : array-like
            The features, as the estimator takes them.
        y : array-like
            The labels.
        sample_weight : array-like, optional
            Frequencies, for the threshold and for the estimator.
        $cost_data
        **params : dict
            ``groups`` goes to the splitter and anything else to the estimator, unless metadata
            routing is enabled.

        Returns
        -------
        CostTunedClassifier
            Itself.
        """
        scenario = scenario_for_folds(self.scenario, "CostTunedClassifier")
        by_row = {"X": X, "y": y, "sample_weight": sample_weight, "cost_data": cost_data, **params}
        if isinstance(cost_data, Mapping):
            by_row |= {Column("cost_data", x): cost_data.get(x) for x in columns_of(scenario)}
        check_same_order({name: pandas_index(x) for name, x in by_row.items()})
        X, y = indexable(X, _binary_target(y))
        classes = np.unique(y)
        pos_label = _positive_class(classes, self.pos_label)
        cost_data = X if cost_data is None and rule_of(scenario) and column_names(X) else cost_data
        rows = Rows(y, scenario, sample_weight, pos_label, cost_data)
        rows.totals()  # finds bad weights and costs before any fitting
        fit_params, split_params = self._route(rows.weights, params)
        positive = int(classes[1] == pos_label)

        folds: list[Array] = []
        parts: list[Array] = []
        margins: list[Array] = []
        for split in check_cv(self.cv, y, classifier=True).split(X, y, **split_params):
            train, test = row_numbers(split, len(y))
            X_train, X_test = split_features(self.estimator, X, train, test)
            fold_params = take_params(fit_params, train, len(y))
            try:
                model = clone(self.estimator).fit(X_train, y[train], **fold_params)
            except (TypeError, ValueError) as error:
                if folds or not _refuses_weights(self.estimator, fit_params, error):
                    raise
                _warn_unweighted(self.estimator)
                del fit_params["sample_weight"], fold_params["sample_weight"]
                model = clone(self.estimator).fit(X_train, y[train], **fold_params)
            if len(model.classes_) < 2:
                raise ValueError(
                    "A training fold holds only one class. Use stratified or fewer folds."
                )
            folds.append(test)
            parts.append(class_scores(model, X_test, positive))
            margins.append(margins_of_ties(model, X_test, positive, parts[-1]))
        pooled, scores = np.concatenate(folds), np.concatenate(parts)
        check_pooled_periods(rows, pooled)
        options = {
            "sample_weight": None if rows.weights is None else rows.weights[pooled],
            "pos_label": pos_label,
            "cost_data": take_columns(rows, pooled),
        }
        if _best_cut_is_in_a_tie(y[pooled], scores, np.concatenate(margins), scenario, options):
            raise ValueError(
                f"{type(model).__name__} gives rows on both sides of the best threshold a "
                "probability of exactly 0 or 1, so no threshold on its probabilities can part "
                "them. Scale the features, regularise it, or wrap it in CalibratedClassifierCV."
            )
        clusters = None if rows.rule else _clusters_of(pooled, split_params.get("groups"))
        policy = select(y[pooled], scores, scenario, clusters=clusters, **options)
        self.threshold_, self.forecast_ = policy.threshold, policy.forecast

        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        self.classes_, self._positive = classes, positive
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Any) -> Array:
        """Predict the positive label where the score reaches ``threshold_`` and any budget allows.

        Parameters
        ----------
        X : array-like
            The features.

        Returns
        -------
        ndarray
            A label for each row.
        """
        is_second_class = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second_class.astype(np.intp)])

    def decision_function(self, X: Any) -> Floats:
        """Return the scores, shifted so that they are above 0 where ``classes_[1]`` is predicted.

        Parameters
        ----------
        X : array-like
            The features.

        Returns
        -------
        ndarray
            A number for each row.
        """
        check_is_fitted(self, "estimator_")
        scores = class_scores(self.estimator_, X, self._positive).astype(np.float64)
        if self.threshold_ == math.inf:
            margins = np.arctan(scores) - math.pi  # finite, in order, and all below 0
        else:
            shifted, flagged = scores - self.threshold_, self._alerts(scores, X)
            margins = np.where(flagged, np.maximum(shifted, _TINY), np.minimum(shifted, -_TINY))
        return margins if self._positive else -margins

    def get_metadata_routing(self) -> Any:
        """Return how ``fit`` passes its parameters on to the estimator and the splitter."""
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(
                estimator=self.estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_tuned_classifier(state))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        for name in ("sparse", "allow_nan", "pairwise", "positive_only"):
            setattr(tags.input_tags, name, getattr(inner, name))
        return tags

    def _alerts(self, scores: Floats, X: Any) -> Array:
        rule = rule_of(as_scenario(self.scenario))
        if rule and not set(rule.columns) <= set(column_names(X) or ()):
            raise ValueError(
                f"To apply {rule.name}, X must be a data frame with the columns {rule.columns}. "
                "Or give estimator_'s scores to Policy.at(threshold_, scenario).predict."
            )
        return raise_alerts(scores, self.threshold_, rule, X)

    def _route(self, weights: Any, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the parameters for the estimator, and those for the splitter."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params, **weighted)
            return dict(routed.estimator.fit), dict(routed.splitter.split)
        if weighted and not has_fit_parameter(self.estimator, "sample_weight"):
            if any(name.endswith("__sample_weight") for name in params):
                weighted = {}  # the caller has sent them to a pipeline's step
            elif inspect.getfullargspec(inspect.unwrap(self.estimator.fit)).varkw is None:
                _warn_unweighted(self.estimator)
                weighted = {}
        groups = params.pop("groups", None)
        return params | weighted, {} if groups is None else {"groups": groups}


def _binary_target(y: Any) -> Array:
    """Check that ``y`` has two classes, with the messages that scikit-learn's checks look for."""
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


def _clusters_of(pooled: Array, groups: Any) -> Array | None:
    """Return what keeps pooled rows together: their groups, or themselves if the splits repeat."""
    if groups is not None and len(set(own := np.asarray(groups)[pooled])) > 1:
        return np.asarray(own)
    return pooled if np.bincount(pooled).max() > 1 else None


def _positive_class(classes: Array, pos_label: Any) -> Any:
    if pos_label is not None:
        return pos_label
    first, second = map(as_python_scalar, classes)
    if (first, second) not in ((0, 1), (-1, 1)):
        raise ValueError(
            f"y holds the labels {first!r} and {second!r}. Say which is positive, such as "
            f"pos_label={first!r}."
        )
    return second


def _refuses_weights(estimator: Any, params: dict[str, Any], error: Exception) -> bool:
    """Return whether an error in fitting means that the estimator takes no weights.

    Only a trial shows whether ``**params`` takes them: a search does, but a pipeline does not.
    """
    return (
        "sample_weight" in params
        and "sample_weight" in str(error)
        and not has_fit_parameter(estimator, "sample_weight")
        and not get_config()["enable_metadata_routing"]
    )


def _warn_unweighted(estimator: Any) -> None:
    warn(
        f"{type(estimator).__name__}.fit takes no sample_weight, so the weights apply only to the "
        "threshold. To pass them into a pipeline, enable metadata routing."
    )


def _best_cut_is_in_a_tie(
    y: Array, scores: Array, margins: Array, scenario: Scenario, options: dict[str, Any]
) -> bool:
    """Return whether the best threshold would part rows whose probabilities are all 0, or all 1.

    The ``margins`` order those rows.
    """
    if not margins.any():
        return False
    at_0, at_1 = scores == 0, scores == 1
    ranks = np.unique(margins, return_inverse=True)[1]
    finer = np.select([at_0, at_1], [ranks - len(ranks), ranks + 1], scores.astype(np.float64))
    try:
        with muted():
            flagged = finer >= best_point(y, finer, scenario, **options).threshold
    except InfeasibleError:
        return False
    return any(flagged[tie].any() and not flagged[tie].all() for tie in (at_0, at_1))
