"""Scorers for model selection."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from sklearn import config_context
from sklearn.metrics._scorer import _Scorer

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows, limits_of
from costsweep._core.measures.functions import operating_point
from costsweep._core.measures.metrics import METRICS, metric_name, score_by
from costsweep._core.measures.scores import weighted_accuracy_score
from costsweep._core.scalars import check_choice
from costsweep._core.spec.costs import Costs
from costsweep._core.spec.scenario import Scenario, ScenarioLike, columns_of, refuse_rule
from costsweep._toolkit.sklearn.classifier import CostTunedClassifier
from costsweep._toolkit.sklearn.folds import (
    check_whole_periods,
    predicted_labels,
    ranking_scores,
    scenario_for_folds,
)

_METRICS_OF_DECISIONS = ("cost", "weighted_accuracy")
# What a metric of the best threshold becomes when the caller is the one who tries thresholds.
_AT_ONE_THRESHOLD = {"best_cost": "cost", "best_weighted_accuracy": "weighted_accuracy"}


@documented(papers.PARTIAL_VOROS, papers.WEIGHTED_ACCURACY)
def make_scorer(
    scenario: ScenarioLike | None, *, metric: str | None = None, pos_label: Any = None
) -> Any:
    """Make a scorer for ``GridSearchCV``, ``cross_validate`` and the like. Costs are negated.

    With metadata routing enabled it asks for ``sample_weight`` and, if a column is named, for
    ``cost_data``. That must be a data frame, which scikit-learn can split into folds.

    Parameters
    ----------
    scenario : Scenario, Costs or CostRange
        Without array costs, or a ``max_alerts`` that has no ``per``. Under ``per``, the folds must
        keep periods whole, as ``GroupKFold`` does.
    metric : str, optional
        As in `costsweep.select`, to judge the estimator's probabilities or decision function.
        Or ``"cost"`` or ``"weighted_accuracy"``, to judge its own ``predict()``; those two take no
        account of the limits.
    pos_label : optional
        The positive label. By default it is 1 or True. For an outlier detector, code the outliers
        as -1, as it does, and pass -1.

    Returns
    -------
    callable
        For ``scoring=``. Greater is always better.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    >>> make_scorer(Costs(fp=1, fn=5))(GaussianNB().fit(X, y), X, y)
    -0.25
    """
    scenario = scenario_for_folds(scenario, "A scorer")
    if metric is not None:
        check_choice(metric, "metric", (*METRICS, *_METRICS_OF_DECISIONS))
    if metric == "cost" and not isinstance(scenario.costs, Costs):
        raise ValueError("A CostRange has no currency. Use metric='weighted_accuracy'.")
    response: Any
    if metric in _METRICS_OF_DECISIONS:
        response, greater_is_better = "predict", metric != "cost"
    else:
        metric = metric_name(metric, scenario)
        response = "predict_proba", "decision_function"
        greater_is_better = METRICS[metric].greater_is_better
    options = {"scenario": scenario, "metric": metric, "pos_label": pos_label}
    scorer = Scorer(score_decisions, 1 if greater_is_better else -1, options, response)
    with config_context(enable_metadata_routing=True):  # or scikit-learn refuses the request
        return scorer.set_score_request(sample_weight=True, cost_data=bool(columns_of(scenario)))


class Scorer(_Scorer):  # type: ignore[misc]
    """A scorer that asks the estimator itself, since scikit-learn's cache ignores ``pos_label``.

    The base class is private, but metadata routing and TunedThresholdClassifierCV rely on it.
    """

    def _score(
        self, method_caller: Any, estimator: Any, X: Any, y_true: Any, **metadata: Any
    ) -> Any:
        return self._sign * score_estimator(estimator, X, y_true, **self._kwargs | metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        options = dict(self._kwargs)
        scenario, requests = options.pop("scenario"), {"_metadata_request": self._metadata_request}
        return functools.partial(make_scorer, **options), (scenario,), requests

    def __repr__(self) -> str:
        text = "make_scorer({scenario!r}, metric={metric!r}, pos_label={pos_label!r})"
        return text.format(**self._kwargs)


def score_decisions(
    y_true: Any,
    y_pred: Any,
    *,
    scenario: Scenario,
    metric: str,
    pos_label: Any,
    sample_weight: Any = None,
    cost_data: Any = None,
) -> float | None:
    """Score decisions for TunedThresholdClassifierCV.

    That class takes this function out of a scorer, and calls it at each threshold.
    """
    refuse_rule(scenario, "TunedThresholdClassifierCV")
    if metric not in _METRICS_OF_DECISIONS:
        if metric not in _AT_ONE_THRESHOLD or limits_of(scenario):
            fault = "meet limits" if metric in _AT_ONE_THRESHOLD else f"give {metric}"
            instead = "cost" if isinstance(scenario.costs, Costs) else "weighted_accuracy"
            raise ValueError(
                f"TunedThresholdClassifierCV passes decisions, not scores, so it cannot {fault}. "
                f'Use CostTunedClassifier, or metric="{instead}", which ignores any limits.'
            )
        metric = _AT_ONE_THRESHOLD[metric]
    return score_response(y_true, y_pred, scenario, metric, pos_label, sample_weight, cost_data)


def score_estimator(estimator: Any, X: Any, y_true: Any, **options: Any) -> float | None:
    """Ask the estimator for the decisions or the scores that the metric needs, and score them."""
    if options["metric"] in _METRICS_OF_DECISIONS:
        response = predicted_labels(estimator, X, y_true, options["pos_label"])
    else:
        if isinstance(estimator, CostTunedClassifier):  # its shift would merge tiny probabilities
            estimator = getattr(estimator, "estimator_", estimator)
        response = ranking_scores(estimator, X, y_true, options["pos_label"])
    return score_response(y_true, response, **options)


def score_response(
    y_true: Any,
    y_response: Any,
    scenario: Scenario,
    metric: str,
    pos_label: Any,
    sample_weight: Any = None,
    cost_data: Any = None,
) -> float | None:
    """Return the metric, not negated, of an estimator's decisions or scores."""
    _check_routing(scenario, cost_data, len(y_true))
    options = {"sample_weight": sample_weight, "pos_label": pos_label, "cost_data": cost_data}
    if metric == "cost":
        return operating_point(y_true, y_response, scenario, **options).cost
    if metric == "weighted_accuracy":
        return weighted_accuracy_score(y_true, y_response, scenario, **options)
    return score_by(metric, Rows(y_true, scenario, **options), y_response, scenario)


def _check_routing(scenario: Scenario, cost_data: Any, rows: int) -> None:
    """Check that the columns which the scenario names were passed, and split to suit the fold."""
    if not (names := columns_of(scenario)):
        return
    if cost_data is None:
        raise ValueError(
            "The scorer got no cost_data for its named columns. Call "
            "sklearn.set_config(enable_metadata_routing=True), and pass cost_data to the search."
        )
    if isinstance(cost_data, Mapping) and any(len(cost_data.get(x, ())) > rows for x in names):
        raise ValueError(
            "cost_data has more rows than this fold, because scikit-learn does not split a "
            "mapping. Pass a data frame."
        )
    check_whole_periods(scenario, cost_data)
