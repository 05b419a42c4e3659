"""The public functions on Dask: `evaluate` and `select`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    ConfusionCurve,
    Criterion,
    ResolvedScenario,
    check_weight,
    limits_of,
    resolve,
)
from costsweep._core.input.models import argument_name, by_name
from costsweep._core.measures.evaluation import Evaluation, make_evaluation, warn_if_saturated
from costsweep._core.measures.metrics import METRICS, metric_name
from costsweep._core.messages import Message, Term
from costsweep._core.spec.costs import refuse_array_costs
from costsweep._core.spec.scenario import Scenario, ScenarioLike, as_scenario
from costsweep._toolkit.dask.cuts import (
    Histogram,
    Layout,
    SampledModel,
    count_ranges,
    fine_cuts,
    pruned_layout,
    sample_models,
    whole_layout,
)
from costsweep._toolkit.dask.graph import Graph, count_threads, new_graph
from costsweep._toolkit.dask.partitions import input_changed
from costsweep._toolkit.dask.ranges import SpanSummary, merge_spans, sort_ranges
from costsweep._toolkit.policies.policy import Policy
from costsweep._toolkit.policies.select import Candidate, choose_policy, resolve_for_policy


@documented(papers.PARTIAL_VOROS)
def evaluate(
    y_true: Any,
    y_score: Any,
    scenario: ScenarioLike | None = None,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    cost_data: Any = None,
) -> Evaluation:
    """Compute what `costsweep.evaluate` does, for rows that need not fit in memory.

    It runs on the current ``distributed.Client`` if there is one, and else on local threads with a
    temporary folder. It reads the input twice, and both readings must give the same rows.

    Parameters
    ----------
    y_true, y_score, sample_weight : Dask arrays or series
        Rows are matched by position, so the partitions need not line up. After a join or a sort,
        pass series of the one frame.
    $optional_scenario
    $pos_label
    cost_data : mapping or Dask data frame, optional
        Holds the per-row costs that the scenario names.

    Returns
    -------
    Evaluation
        The best threshold and the measures.

    Examples
    --------
    >>> import dask.array as da
    >>> from costsweep import Costs
    >>> y_true, y_score = da.from_array([0, 0, 1, 1], 2), da.from_array([0.1, 0.6, 0.5, 0.8], 2)
    >>> evaluate(y_true, y_score, Costs(fp=1, fn=5)).best.threshold
    0.5
    """
    inputs = y_true, y_score, as_scenario(scenario), sample_weight, pos_label, cost_data
    model, curve = _merged_curve(*inputs)
    evaluation = make_evaluation(curve, resolve(model.job.scenario, curve.totals))
    warn_if_saturated(curve, evaluation.best, model.scores)
    return evaluation


@documented(papers.PARTIAL_VOROS)
def select(
    y_true: Any,
    scores: Any,
    scenario: ScenarioLike | None,
    *,
    metric: str | None = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    cost_data: Any = None,
) -> Policy:
    """Choose the policy that `costsweep.select` would, for rows that need not fit in memory.

    It runs where `evaluate` does. It reads the input three times, and moves only the rows near
    thresholds that could be chosen.

    Parameters
    ----------
    y_true, sample_weight : Dask arrays or series
        The labels, and any frequencies. They are matched with the scores by position.
    scores : Dask array, series or data frame, or a mapping of arrays or series
        One model's scores, or several by name.
    $scenario
    metric : str, optional
        As in `costsweep.select`, except for ``partial_auc`` and ``eer``. To pick among models by
        ``voros``, ``auc``, ``average_precision`` or ``h_measure``, every row has to move.
    $pos_label
    cost_data : mapping or Dask data frame, optional
        Holds the per-row costs that the scenario names.

    Returns
    -------
    Policy
        The model and threshold.

    Raises
    ------
    InfeasibleError
        If no model has a threshold that meets the limits.

    Examples
    --------
    >>> import dask.array as da
    >>> from costsweep import Costs
    >>> y_true, y_score = da.from_array([0, 0, 1, 1], 2), da.from_array([0.1, 0.6, 0.5, 0.8], 2)
    >>> select(y_true, y_score, Costs(fp=1, fn=5)).threshold
    0.5
    """
    scenario = as_scenario(scenario)
    refuse_array_costs(scenario.costs, "A policy")
    metric = metric_name(metric, scenario)
    if metric in ("partial_auc", "eer"):
        raise ValueError(
            Message(
                "{metric} is not computed on Dask. Use `partial_voros`, or another metric.",
                metric=Term(metric),
            )
        )
    named = {None: scores} if getattr(scores, "ndim", 2) == 1 else by_name(scores)
    columns = {argument_name(model): column for model, column in named.items()}
    deciding_metric = metric if len(named) > 1 else None
    with new_graph() as graph:
        models = sample_models(
            graph, y_true, columns, scenario, sample_weight, pos_label, cost_data
        )
        curves = _pruned_curves(graph, models, scenario, deciding_metric)
    candidates = (
        Candidate(name, curve, resolve_for_policy(scenario, curve.totals, x.job.rows), x.scores)
        for name, curve, x in zip(named, curves, models, strict=True)
    )
    scales = {name: model.scale for name, model in zip(named, models, strict=True)}
    return choose_policy(candidates, scenario, deciding_metric, pos_label, scales.__getitem__)


def _merged_curve(
    y_true: Any,
    y_score: Any,
    scenario: Scenario,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
) -> tuple[SampledModel, ConfusionCurve]:
    """Sort the rows on Dask, and return the sampled model with a short curve.

    The curve has only some of the thresholds, among them the hulls' and the best.
    """
    with new_graph() as graph:
        others = scenario, sample_weight, pos_label, cost_data
        (model,) = sample_models(graph, y_true, {"y_score": y_score}, *others)
        layout = whole_layout(model, count_threads())
        (spans,) = graph.compute([sort_ranges(graph, model, layout, [limits_of(scenario)])])
    return model, merge_spans(layout, spans)


def _pruned_curves(
    graph: Graph, models: list[SampledModel], scenario: Scenario, metric: str | None
) -> list[ConfusionCurve]:
    """Return a short curve for each model, with the thresholds that choosing a policy needs.

    All the models share each reading of the input.
    """
    limits = limits_of(scenario)
    # Finding which limits bind, or conflict, takes an answer without each set of them.
    limit_sets = [
        dict(some)
        for size in range(len(limits), -1, -1)
        for some in itertools.combinations(limits.items(), size)
    ]

    def sort(layouts: list[Layout]) -> list[list[SpanSummary]]:
        pairs = zip(models, layouts, strict=True)
        return graph.compute([sort_ranges(graph, *pair, limit_sets) for pair in pairs])

    if metric is not None and not METRICS[metric].obeys_limits:
        layouts = [whole_layout(model, count_threads()) for model in models]
        return list(map(merge_spans, layouts, sort(layouts)))

    cuts = list(map(fine_cuts, models))
    histograms = graph.compute(
        [count_ranges(graph, x.job, each, x.parts) for x, each in zip(models, cuts, strict=True)]
    )
    check_weight(histograms[0].totals, models[0].job.rows)
    resolved = resolve_for_policy(scenario, histograms[0].totals, models[0].job.rows)
    goals = list(_goals(resolved, limit_sets, metric))
    layouts = [pruned_layout(*pair, goals) for pair in zip(cuts, histograms, strict=True)]
    summaries = sort(layouts)
    for each in zip(cuts, histograms, layouts, summaries, strict=True):
        _check_unchanged(*each)
    return list(map(merge_spans, layouts, summaries))


def _goals(
    scenario: ResolvedScenario, limit_sets: list[dict[str, float]], metric: str | None
) -> Iterator[tuple[ResolvedScenario, Criterion | None]]:
    """Yield each scenario and criterion that choosing a policy will ask of a curve.

    A criterion of None asks for the best points over the whole range of costs.
    """
    yield from ((scenario.with_limits(limits), Criterion.COST) for limits in limit_sets)
    if scenario.at_middle:
        yield scenario.at_middle, Criterion.COST
    if not scenario.has_currency:
        yield scenario, None
    if metric is not None:
        yield scenario, METRICS[metric].measure.criterion
    others = dict(limit_sets[0])
    if others.pop("min_recall", None) is not None:  # to say how far it is out of reach
        yield scenario.with_limits(others), Criterion.RECALL


def _check_unchanged(
    cuts: list[float], counted: Histogram, layout: Layout, spans: list[SpanSummary]
) -> None:
    """Refuse input whose sums changed between readings, since the earlier one chose what moves."""
    kept = 2 * np.flatnonzero(np.isin(cuts, layout.cuts))
    edges = np.concatenate([[0], np.add.outer(kept, [1, 2]).ravel(), [-1]])
    for span, summary in zip(layout.spans, spans, strict=True):
        for name, sums in counted.at(edges[span.start : span.stop + 1].tolist()).above.items():
            slack = 1e-11 * np.abs(counted.above[name]).max() * (name != "rows")
            if np.abs(sums - summary.histogram.above[name]).max() > slack:
                raise input_changed()
