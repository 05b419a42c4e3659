"""Two passes over the partitions, and the merge of what they find."""

import functools
import itertools
from typing import Any

import numpy as np

from costsweep._dask.graph import Graph
from costsweep._dask.inputs import Column, aligned_slices, as_columns
from costsweep._dask.ranges import Job, Plan, cost_column, make_plan, scatter, summarize_ties
from costsweep._dask.sample import sample_partitions
from costsweep._dask.shuffle import shuffle_for
from costsweep._engine import ConfusionCurve, PartialSummary, ResolvedScenario, resolve
from costsweep._measure.evaluation import Evaluation, make_evaluation
from costsweep._spec.costs import Costs, by_outcome, cost_names, look_up_cost
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, refuse_budget, replace


def evaluate(
    y_true: Any,
    y_score: Any,
    scenario: ScenarioLike | None = None,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    cost_data: Any = None,
) -> Evaluation:
    """What `costsweep.evaluate` gives, for rows that need not fit in memory.

    It runs on the current ``distributed.Client`` if there is one, and else on local threads with
    a temporary folder. It reads the input twice, and both readings must give the same rows.

    Parameters
    ----------
    y_true, y_score, sample_weight : Dask arrays or series
        Rows are matched by position, so the partitions need not line up.
    scenario, pos_label
        As in `costsweep.evaluate`.
    cost_data : mapping or Dask data frame, optional
        Holds the per-row costs that the scenario names.

    Examples
    --------
    >>> import dask.array as da
    >>> y_true, y_score = da.from_array([0, 0, 1, 1], 2), da.from_array([0.1, 0.6, 0.5, 0.8], 2)
    >>> evaluate(y_true, y_score, Costs(fp=1, fn=5)).best.threshold
    0.5
    """
    inputs = y_true, y_score, as_scenario(scenario), sample_weight, pos_label, cost_data
    return make_evaluation(*merged_curve(*inputs))


def merged_curve(
    y_true: Any,
    y_score: Any,
    scenario: Scenario,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
) -> tuple[ConfusionCurve, ResolvedScenario]:
    """The curve has only some of the thresholds, among them the hulls' and the best."""
    advice = "Evaluate some whole periods in memory, or give a pooled limit."
    refuse_budget(scenario, "On Dask, rows are divided by score and not by period", advice)
    given = {"y_true": y_true, "y_score": y_score}
    if sample_weight is not None:
        given["sample_weight"] = sample_weight
    scenario, costs = _name_costs(scenario, cost_data)
    columns, collections = as_columns(given | costs)
    sizes, cuts = sample_partitions(Graph(collections), columns, pos_label)
    job = Job(scenario, pos_label, cuts, sum(sizes["y_true"]))
    plan, between_cuts = _sort_ranges(Graph(collections), job, columns, sizes)
    resolved = resolve(scenario, plan.totals)
    at_cuts = [summarize_ties(plan, resolved, 2 * i + 1, cut) for i, cut in enumerate(cuts)]
    in_order = itertools.chain(*itertools.zip_longest(between_cuts, at_cuts))
    return ConfusionCurve.merge([x for x in in_order if x is not None], plan.totals), resolved


def _name_costs(scenario: Scenario, cost_data: Any) -> tuple[Scenario, dict[str, Any]]:
    """Arrays of costs become named columns too, so that no task carries a whole one."""
    columns = {cost_column(x): look_up_cost(x, cost_data) for x in cost_names(scenario.costs)}
    if not isinstance(scenario.costs, Costs):
        return scenario, columns
    costs = by_outcome(scenario.costs)
    for outcome, cost in costs.items():
        if isinstance(cost, np.ndarray):
            costs[outcome] = name = f"the {outcome} cost"
            columns[cost_column(name)] = cost
    return replace(scenario, costs=Costs(**costs)), columns


def _sort_ranges(
    graph: Graph, job: Job, columns: dict[str, Column], sizes: dict[str, list[int]]
) -> tuple[Plan, list[PartialSummary | None]]:
    """The other columns are cut to match the scores' partitions."""
    partitions = [index for index, size in enumerate(sizes["y_score"]) if size]
    ends = list(itertools.accumulate(filter(None, sizes["y_score"])))
    by_column = [
        aligned_slices(graph, column, sizes[name], ends) for name, column in columns.items()
    ]
    with shuffle_for(graph) as shuffle:
        counts = []
        for index, *parts in zip(partitions, *by_column, strict=True):
            slices = {name: part[0] for name, part in zip(columns, parts, strict=True)}
            blocks = graph.list_of(graph.list_of(part[1]) for part in parts)
            counts.append(
                shuffle.send(
                    graph.task("scatter", functools.partial(scatter, job, index, slices), blocks)
                )
            )
        plan = graph.task("plan", functools.partial(make_plan, job), graph.list_of(counts))
        summaries = [shuffle.summarize(plan, 2 * i) for i in range(len(job.cuts) + 1)]
        plan, *found = graph.compute(graph.task("result", list, graph.list_of([plan, *summaries])))
    return plan, found
