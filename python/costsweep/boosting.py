"""Evaluation metrics for LightGBM and XGBoost, for their native and scikit-learn interfaces.

The metrics depend only on the order of the scores, so raw margins do as well as probabilities.
"""

from collections.abc import Callable
from typing import Any

from costsweep._engine import Rows
from costsweep._measure.metrics import METRICS, metric_name, score_by
from costsweep._spec.costs import varies_by_row
from costsweep._spec.scenario import ScenarioLike, as_scenario, refuse_max_alerts

__all__ = ["lightgbm_metric", "xgboost_metric"]


def lightgbm_metric(
    scenario: ScenarioLike | None, *, metric: str | None = None
) -> Callable[..., Any]:
    """A metric for ``lightgbm.train(feval=...)`` or ``LGBMClassifier.fit(eval_metric=...)``.

    Set LightGBM's ``metric="None"``, or its own metric can stop the training too.

    Parameters
    ----------
    scenario : Scenario, Costs or CostRange
        Without per-row costs or ``max_alerts``.
    metric : str, optional
        As in `costsweep.select`.

    Examples
    --------
    >>> lightgbm_metric(Costs(fp=1, fn=5))([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    ('best_cost', 0.25, False)
    """
    return _LightGBMMetric(scenario, metric)


def xgboost_metric(
    scenario: ScenarioLike | None, *, metric: str | None = None
) -> Callable[..., Any]:
    """A loss for ``xgboost.train(custom_metric=...)`` or ``XGBClassifier(eval_metric=...)``.

    XGBoost minimises a metric that it does not know, so one to maximise is negated and named like
    ``neg_partial_voros``. The parameters are those of `lightgbm_metric`.

    Examples
    --------
    >>> loss = xgboost_metric(None, metric="auc")
    >>> loss.__name__, loss([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    ('neg_auc', -0.75)
    """
    return _XGBoostMetric(scenario, metric)


class _BoostingMetric:
    """A class rather than a closure, so that a model that holds one can be pickled."""

    def __init__(self, scenario: ScenarioLike | None, metric: str | None) -> None:
        self._scenario = as_scenario(scenario)
        refuse_max_alerts(self._scenario, "A boosting metric")
        if varies_by_row(self._scenario.costs):
            raise ValueError(
                "A boosting metric is given only labels, scores and weights, so it cannot use "
                "per-row costs. Use each class's mean cost instead."
            )
        self._metric = self.__name__ = metric_name(metric, self._scenario)
        self._greater_is_better = METRICS[self._metric].greater_is_better

    def __repr__(self) -> str:
        return f"<{self.__name__} under {self._scenario!r}>"

    def _score(self, first: Any, second: Any, weights: Any) -> float:
        """Native interfaces pass (scores, data set), and the others (labels, scores, weights)."""
        y_true, y_score = first, second
        if _is_data_set(second):
            y_true, y_score, weights = second.get_label(), first, second.get_weight()
        if weights is not None and not len(weights):  # XGBoost's way to say that there are none
            weights = None
        return score_by(self._metric, Rows(y_true, sample_weight=weights), y_score, self._scenario)


class _LightGBMMetric(_BoostingMetric):
    # LightGBM counts the parameters, and passes weights only if there are three.
    def __call__(self, first: Any, second: Any, weights: Any = None) -> tuple[str, float, bool]:
        return self.__name__, self._score(first, second, weights), self._greater_is_better


class _XGBoostMetric(_BoostingMetric):
    def __init__(self, scenario: ScenarioLike | None, metric: str | None) -> None:
        super().__init__(scenario, metric)
        if self._greater_is_better:
            self.__name__ = f"neg_{self._metric}"

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        score = self._score(first, second, sample_weight)
        loss = -score if self._greater_is_better else score
        return (self.__name__, loss) if _is_data_set(second) else loss


def _is_data_set(argument: Any) -> bool:
    return hasattr(argument, "get_label")
