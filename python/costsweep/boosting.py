"""Evaluation metrics for LightGBM and XGBoost, for their native and scikit-learn interfaces.

The metrics depend only on the order of the scores, so raw margins do as well as probabilities.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows
from costsweep._core.input.columns import as_python_scalar, as_scores
from costsweep._core.input.labels import as_label_column, distinct_labels
from costsweep._core.measures.metrics import METRICS, metric_name, score_by
from costsweep._core.spec.costs import Costs, by_outcome, varies_by_row
from costsweep._core.spec.scenario import (
    ScenarioLike,
    as_scenario,
    refuse_max_alerts,
    refuse_rule,
    rule_of,
)
from costsweep._toolkit.migrations import upgrade_boosting_metric

__all__ = ["lightgbm_metric", "xgboost_metric"]


class _Default(int):
    """An integer that tells a ``pos_label`` that was left out from one that was stated."""


_ONE = _Default(1)
# Under these labels, nobody doubts which class is positive.
_PLAIN_LABELS = ({0, 1}, {-1, 1})


@documented(papers.PARTIAL_VOROS)
def lightgbm_metric(
    scenario: ScenarioLike | None, *, metric: str | None = None, pos_label: int = _ONE
) -> Callable[..., Any]:
    """Make a metric for ``lightgbm.train(feval=...)`` or ``LGBMClassifier.fit(eval_metric=...)``.

    Set LightGBM's ``metric="None"``, or its own metric can stop the training too.

    Parameters
    ----------
    scenario : Scenario, Costs or CostRange
        The costs and limits, without per-row costs or a pooled ``max_alerts``. Under ``per``, the
        periods are the evaluation set's query groups, which only the native interface passes.
    $metric
    pos_label : {0, 1}
        The positive class, as the booster encodes it. ``LGBMClassifier`` numbers the labels in
        sorted order, so of "fraud" and "ok", "fraud" is 0. It is required unless those labels are
        0 and 1, -1 and 1, or booleans.

    Returns
    -------
    callable
        The metric, in the form that LightGBM calls.

    Examples
    --------
    >>> lightgbm_metric(Costs(fp=1, fn=5))([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    ('best_cost', 0.25, False)
    """
    return _LightGBMMetric(scenario, metric, pos_label)


@documented(papers.PARTIAL_VOROS)
def xgboost_metric(
    scenario: ScenarioLike | None, *, metric: str | None = None, pos_label: int = _ONE
) -> Callable[..., Any]:
    """Make a loss for ``xgboost.train(custom_metric=...)`` or ``XGBClassifier(eval_metric=...)``.

    XGBoost minimises a metric that it does not know, so one to maximise is negated and named like
    ``neg_partial_voros``.

    Parameters
    ----------
    scenario : Scenario, Costs or CostRange
        The costs and limits, without per-row costs or a pooled ``max_alerts``. Under ``per``, the
        periods are the evaluation set's query groups, which only the native interface passes.
    $metric
    pos_label : {0, 1}
        The positive class, as the booster encodes it.

    Returns
    -------
    callable
        The loss, in the form that XGBoost calls.

    Examples
    --------
    >>> loss = xgboost_metric(None, metric="auc")
    >>> loss.__name__, loss([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    ('neg_auc', -0.75)
    """
    return _XGBoostMetric(scenario, metric, pos_label)


class _BoostingMetric:
    """A metric for a booster. Unlike a closure, it lets a model that holds it be pickled."""

    _RECIPE: str  # for errors: how to use an Evaluator with this booster

    def __init__(self, scenario: ScenarioLike | None, metric: str | None, pos_label: int) -> None:
        self._scenario = as_scenario(scenario)
        refuse_max_alerts(self._scenario, "A boosting metric")
        refuse_rule(self._scenario, "boosting metrics", only_with="time")
        if varies_by_row(self._scenario.costs):
            raise ValueError(
                "A boosting metric is given only labels, scores and weights, so it cannot use "
                "per-row costs. An Evaluator of the one validation set can, exactly:\n"
                "    judge = costsweep.Evaluator(y_valid, scenario, cost_data=valid)\n"
                + self._RECIPE
            )
        if not isinstance(as_python_scalar(pos_label), int | float) or pos_label not in (0, 1):
            raise ValueError(
                f"pos_label must be 0 or 1, not {pos_label!r}, because a booster passes on encoded "
                "labels. LGBMClassifier encodes the label that sorts first as 0."
            )
        self._pos_label = None if pos_label is _ONE else int(pos_label)
        self._metric = self.__name__ = metric_name(metric, self._scenario)
        self._greater_is_better = METRICS[self._metric].greater_is_better

    def __reduce__(self) -> tuple[Any, ...]:
        make = lightgbm_metric if isinstance(self, _LightGBMMetric) else xgboost_metric
        stated: dict[str, Any] = {} if self._pos_label is None else {"pos_label": self._pos_label}
        return functools.partial(make, metric=self._metric, **stated), (self._scenario,)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_boosting_metric(state))

    def __repr__(self) -> str:
        whose = " of class 0" if self._pos_label == 0 else ""
        return f"<{self.__name__}{whose} under {self._scenario!r}>"

    def _score(self, first: Any, second: Any, weights: Any) -> float:
        """Return the metric, from the arguments of either interface.

        Native interfaces pass (scores, data set), and scikit-learn ones (labels, scores, weights).
        """
        y_true, y_score, groups = first, second, None
        if _is_data_set(second):
            y_true, y_score, weights = second.get_label(), first, second.get_weight()
            groups = second.get_group()
        if weights is not None and not len(weights):  # XGBoost's way to say that there are none
            weights = None
        y_true = as_label_column(y_true, "y_true")
        labels = distinct_labels(y_true, "y_true")
        if not any(pair.issuperset(labels) for pair in _PLAIN_LABELS):
            raise ValueError(
                f"The evaluation set holds the labels {labels}, but a boosting metric needs 0 and "
                "1. Encode the training and evaluation labels alike, such as with y == label."
            )
        positive = y_true == 1
        if self._pos_label == 0:  # the scores always favour class 1
            positive, y_score = ~positive, -as_scores(y_score, "y_score")
        rows = Rows(positive, self._scenario, weights, None, self._periods(groups))
        return score_by(self._metric, rows, y_score, self._scenario)

    def _periods(self, group_sizes: Any) -> dict[str, Any] | None:
        """Return the query groups as the column of periods that any alerting rule needs."""
        if (rule := rule_of(self._scenario)) is None:
            return None
        if group_sizes is None or not len(group_sizes) or len(rule.columns) > 1:
            raise ValueError(
                f"To apply {rule.name}, a boosting metric needs the periods. Sort the evaluation "
                "set's rows by period, and pass the periods' sizes as its group. Or use an "
                "Evaluator of the one validation set:\n"
                f"    judge = costsweep.Evaluator(y_valid, scenario, cost_data=valid)\n"
                + self._RECIPE
            )
        return {rule.columns[0]: np.repeat(np.arange(len(group_sizes)), group_sizes)}


class _LightGBMMetric(_BoostingMetric):
    _RECIPE = (
        '    feval=lambda scores, _: ("judge", judge(scores), judge.greater_is_better)\n'
        "For LGBMClassifier's eval_metric, the arguments are (_, scores)."
    )

    # LightGBM counts the parameters, and passes weights only if there are three.
    def __call__(self, first: Any, second: Any, weights: Any = None) -> tuple[str, float, bool]:
        self._refuse_if_in_doubt(_classes_being_fitted())
        return self.__name__, self._score(first, second, weights), self._greater_is_better

    def _refuse_if_in_doubt(self, classes: list[Any]) -> None:
        """Raise if LightGBM's encoding of these labels may have made the wrong class positive."""
        if len(classes) != 2 or set(classes) in _PLAIN_LABELS:
            return
        coding = f"LightGBM encodes {classes[0]!r} as 0 and {classes[1]!r} as 1"
        if (code := self._pos_label) is None:
            raise ValueError(f"{coding}. Say which is positive, with pos_label=0 or pos_label=1.")
        if classes[1 - code] == code:
            raise ValueError(
                f"{coding}, so pos_label={code} could mean either class. Fit on y == label, with "
                "the positive label, and leave pos_label out."
            )


class _XGBoostMetric(_BoostingMetric):
    _RECIPE = (
        '    custom_metric=lambda scores, _: ("judge", judge(scores)), '
        "maximize=judge.greater_is_better\n"
        "For XGBClassifier's eval_metric, use lambda _, scores: judge(scores), negated if greater "
        "is better."
    )

    def __init__(self, scenario: ScenarioLike | None, metric: str | None, pos_label: int) -> None:
        super().__init__(scenario, metric, pos_label)
        if self._greater_is_better:
            self.__name__ = f"neg_{self._metric}"

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        # This waits for the call, so that a fitted model which holds such a metric still unpickles.
        if not self._greater_is_better and _are_tiny(self._scenario.costs):
            raise ValueError(
                "XGBoost keeps six decimals of a metric, too few to compare rounds under costs "
                "this small. State them in a smaller unit, so that one is at least 1."
            )
        score = self._score(first, second, sample_weight)
        loss = -score if self._greater_is_better else score
        return (self.__name__, loss) if _is_data_set(second) else loss


def _is_data_set(argument: Any) -> bool:
    return hasattr(argument, "get_label")


def _are_tiny(costs: object) -> bool:
    """Return whether the costs are all too small for XGBoost's six decimals."""
    if not isinstance(costs, Costs):
        return False
    return all(isinstance(x, float) and abs(x) < 1e-3 for x in by_outcome(costs).values())


def _classes_being_fitted() -> list[Any]:
    """Return the labels as they were before ``LGBMClassifier.fit`` encoded them, if it called.

    This reads that method's frame, because LightGBM has no public way to tell a metric. It passes
    only encoded labels, scores, weights and groups, which are the same for "fraud" and "ok" as for
    0 and 1, and its callbacks see only the booster. Without the labels, the metric would silently
    take "ok" as positive. Requiring ``pos_label`` would refuse every sound fit on 0 and 1.

    Only a refusal depends on the result, which is empty if the frame is not found.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "fit" and frame.f_globals.get("__name__") == "lightgbm.sklearn":
            classes = getattr(frame.f_locals.get("self"), "_classes", None)
            return [] if classes is None else [as_python_scalar(label) for label in classes]
        frame = frame.f_back
    return []
