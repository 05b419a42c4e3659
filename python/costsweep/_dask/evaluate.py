"""Two passes over the partitions, and the merge of what they find."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from costsweep import _core
from costsweep._dask.graph import Graph
from costsweep._dask.inputs import Column, as_columns, stretches
from costsweep._dask.ranges import Job, Outline, Plan, cost_column, deal, make_plan, outline_ties
from costsweep._dask.shuffle import shuffle_for
from costsweep._dask.survey import survey
from costsweep._measure.evaluation import Evaluation
from costsweep._measure.ranking import Ranking
from costsweep._spec.costs import Costs, by_outcome, cost_names, look_up_cost
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, replace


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
    return evaluate_with_outline(
        y_true, y_score, as_scenario(scenario), sample_weight, pos_label, cost_data
    )[0]


def evaluate_with_outline(
    y_true: Any,
    y_score: Any,
    scenario: Scenario,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
) -> tuple[Evaluation, Ranking]:
    """The ranking has only some of the thresholds, among them the hulls' and the best."""
    given = {"y_true": y_true, "y_score": y_score}
    if sample_weight is not None:
        given["sample_weight"] = sample_weight
    scenario, costs = _name_costs(scenario, cost_data)
    columns, collections = as_columns(given | costs)
    sizes, cuts = survey(Graph(collections), columns, pos_label)
    job = Job(scenario, pos_label, cuts, sum(sizes["y_true"]), sample_weight is not None)
    plan, between_cuts = _sort_ranges(Graph(collections), job, columns, sizes)
    at_cuts = [outline_ties(plan, 2 * i + 1, cut) for i, cut in enumerate(cuts)]
    in_order = itertools.chain(*itertools.zip_longest(between_cuts, at_cuts))
    return _merge([outline for outline in in_order if outline is not None], plan)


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
) -> tuple[Plan, list[Outline | None]]:
    """The other columns are cut to match the scores' partitions."""
    partitions = [index for index, size in enumerate(sizes["y_score"]) if size]
    ends = list(itertools.accumulate(filter(None, sizes["y_score"])))
    by_column = [stretches(graph, column, sizes[name], ends) for name, column in columns.items()]
    with shuffle_for(graph) as shuffle:
        counts = []
        for index, *parts in zip(partitions, *by_column, strict=True):
            cuts = {name: part[0] for name, part in zip(columns, parts, strict=True)}
            blocks = graph.list_of(graph.list_of(part[1]) for part in parts)
            counts.append(
                shuffle.send(graph.task("deal", functools.partial(deal, job, index, cuts), blocks))
            )
        plan = graph.task("plan", functools.partial(make_plan, job), graph.list_of(counts))
        outlines = [shuffle.outline(plan, 2 * i) for i in range(len(job.cuts) + 1)]
        plan, *found = graph.compute(graph.task("result", list, graph.list_of([plan, *outlines])))
    return plan, found


def _merge(outlines: Sequence[Outline], plan: Plan) -> tuple[Evaluation, Ranking]:
    def joined(column: int, first: float) -> Any:
        parts: list[Any] = [outline.points[column] for outline in outlines]
        return None if parts[0] is None else np.insert(np.concatenate(parts), 0, first)

    counts = []
    for column, total in ((1, plan.terms.totals.weight[1]), (2, plan.terms.totals.weight[0])):
        # Where two ranges meet, their weighted sums can differ in the last place.
        count = np.maximum.accumulate(joined(column, 0))
        count[count >= min(count[-1], total)] = total
        counts.append(count)
    table = joined(0, math.inf), counts[0], counts[1], joined(3, 0), joined(4, 0)
    ranking = Ranking(_core.curve_of(table), plan.terms, 1)
    auc, precision = (min(math.fsum(parts), 1.0) for parts in list(zip(*outlines, strict=True))[1:])
    return dataclasses.replace(ranking.evaluation(), auc=auc, average_precision=precision), ranking
