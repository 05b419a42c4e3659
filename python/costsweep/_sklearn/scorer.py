"""Scorers for model selection."""

from collections.abc import Mapping
from typing import Any

from sklearn import config_context, metrics

from costsweep._engine import Rows
from costsweep._measure.functions import operating_point
from costsweep._measure.metrics import METRICS, metric_name, score_by
from costsweep._measure.scores import weighted_accuracy_score
from costsweep._spec.costs import Costs, cost_names, refuse_array_costs, varies_by_row
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, refuse_max_alerts
from costsweep._support.scalars import check_choice

_OF_DECISIONS = ("cost", "weighted_accuracy")


def make_scorer(
    scenario: ScenarioLike | None, *, metric: str | None = None, pos_label: Any = None
) -> Any:
    """A scorer for ``GridSearchCV``, ``cross_validate`` and the like. Costs are negated.

    With metadata routing enabled it asks for ``sample_weight`` and, if any cost is named, for
    ``cost_data``. That must be a data frame, which scikit-learn can split into folds.

    Parameters
    ----------
    scenario : Scenario, Costs or CostRange
        Without array costs or ``max_alerts``.
    metric : str, optional
        As in `costsweep.select`, to judge the estimator's probabilities or decision function.
        Or ``"cost"`` or ``"weighted_accuracy"``, to judge its own ``predict()``; those two take no
        account of the limits.
    pos_label : optional
        The positive label. By default it is 1 or True.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    >>> make_scorer(Costs(fp=1, fn=5))(GaussianNB().fit(X, y), X, y)
    -0.25
    """
    scenario = for_folds(scenario, "A scorer")
    if metric is not None:
        check_choice(metric, "metric", (*METRICS, *_OF_DECISIONS))
    if metric == "cost" and not isinstance(scenario.costs, Costs):
        raise ValueError("A CostRange has no currency. Use metric='weighted_accuracy'.")
    response: Any
    if metric in _OF_DECISIONS:
        response, greater_is_better = "predict", metric != "cost"
    else:
        metric = metric_name(metric, scenario)
        response = "predict_proba", "decision_function"
        greater_is_better = METRICS[metric].greater_is_better
    scorer = metrics.make_scorer(
        costsweep_score,
        response_method=response,
        greater_is_better=greater_is_better,
        scenario=scenario,
        metric=metric,
        pos_label=pos_label,
    )
    with config_context(enable_metadata_routing=True):  # or scikit-learn refuses the request
        return scorer.set_score_request(sample_weight=True, cost_data=varies_by_row(scenario.costs))


def for_folds(scenario: ScenarioLike | None, user: str) -> Scenario:
    scenario = as_scenario(scenario)
    refuse_array_costs(scenario.costs, user)
    refuse_max_alerts(scenario, user)
    return scenario


def costsweep_score(
    y_true: Any,
    y_response: Any,
    *,
    scenario: Scenario,
    metric: str,
    pos_label: Any,
    sample_weight: Any = None,
    cost_data: Any = None,
) -> float | None:
    """Pickled searches refer to this function, so its name and module must stay."""
    _check_routing(scenario, cost_data, len(y_true))
    options = {"sample_weight": sample_weight, "pos_label": pos_label, "cost_data": cost_data}
    if metric == "cost":
        return operating_point(y_true, y_response, scenario, **options).cost
    if metric == "weighted_accuracy":
        return weighted_accuracy_score(y_true, y_response, scenario, **options)
    return score_by(metric, Rows(y_true, scenario.costs, **options), y_response, scenario)


def _check_routing(scenario: Scenario, cost_data: Any, rows: int) -> None:
    if not (names := cost_names(scenario.costs)):
        return
    if cost_data is None:
        raise ValueError(
            "The scorer got no cost_data for its named costs. Call "
            "sklearn.set_config(enable_metadata_routing=True), and pass cost_data to the search."
        )
    if isinstance(cost_data, Mapping) and any(len(cost_data.get(x, ())) > rows for x in names):
        raise ValueError(
            "cost_data has more rows than this fold, because scikit-learn does not split a "
            "mapping. Pass a data frame."
        )
