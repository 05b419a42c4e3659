"""The second pass: rows are scattered into ranges of scores, and each range is sorted and walked.

Even ranges lie between the cuts. Odd ones hold the ties at a cut, of which only totals travel.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep._dask.inputs import BlockSlice, assemble, in_partition
from costsweep._engine import (
    ConfusionCurve,
    Labels,
    PartialSummary,
    Point,
    ResolvedScenario,
    Rows,
    Table,
    Targets,
    Totals,
    check_weight,
    resolve,
)
from costsweep._input.columns import Array, Floats, as_numbers, as_scores
from costsweep._input.labels import as_label_column
from costsweep._spec.costs import cost_names
from costsweep._spec.scenario import Scenario

# The columns of some rows of one class: "score", and perhaps "weight" and "error_cost".
Bucket: TypeAlias = dict[str, Array]
# A partition's negatives and positives in one range.
Piece: TypeAlias = tuple[Bucket, Bucket]

_READERS = {"y_true": as_label_column, "y_score": as_scores}


class Job(NamedTuple):
    scenario: Scenario  # whose per-row costs are all named
    pos_label: Any
    cuts: list[float]
    rows: int


class Counts(NamedTuple):
    """Of one partition. Each array has a row for each range, and a column for each label."""

    totals: Totals
    weight: Floats
    error_cost: Floats


class Plan(NamedTuple):
    scenario: Scenario
    totals: Totals
    above: list[Point]  # what the ranges before each flag, and lastly what all do


def cost_column(name: str) -> str:
    return f"cost_data[{name!r}]"


def scatter(
    job: Job, index: int, slices: dict[str, list[BlockSlice]], blocks: list[list[Any]]
) -> tuple[Counts, list[Piece]]:
    """One partition's counts, and its piece of each even range."""
    given = {
        name: assemble(slices[name], parts, name, _READERS.get(name, as_numbers))
        for name, parts in zip(slices, blocks, strict=True)
    }
    costs, weights = job.scenario.costs, given.get("sample_weight")
    cost_data = {name: given[cost_column(name)] for name in cost_names(costs)}
    with in_partition(index):
        rows = Rows(given["y_true"], costs, weights, job.pos_label, cost_data, threads=1)
        totals = rows.totals(of_a_part=True)
        partition = rows.by_score_range(given["y_score"], job.cuts)
    columns = {"score": given["y_score"]}
    if weights is not None:
        columns["weight"] = weights
    if cost_data:
        columns["error_cost"] = rows.targets.error_costs()
    split = zip(*map(partition.split, columns.values()), strict=True)
    buckets = [dict(zip(columns, arrays, strict=True)) for arrays in split]
    sums = partition.totals(rows.targets)
    counts = Counts(totals, sums.weight.reshape(-1, 2), sums.error_cost.reshape(-1, 2))
    return counts, list(zip(buckets[::4], buckets[1::4], strict=True))


def make_plan(job: Job, counts: Sequence[Counts]) -> Plan:
    def running_total(parts: list[Floats]) -> Floats:
        by_range = np.apply_along_axis(math.fsum, 0, np.array(parts))
        return np.insert(np.cumsum(by_range, axis=0), 0, 0, axis=0)

    weights = running_total([x.weight for x in counts])
    costs = running_total([x.error_cost for x in counts])
    above = [
        Point(math.inf, tp=tp, fp=fp, fn_cost_avoided=avoided, fp_cost_incurred=incurred)
        for (fp, tp), (incurred, avoided) in zip(weights, costs, strict=True)
    ]
    totals = Totals.merge([x.totals for x in counts], last=above[-1])
    check_weight(totals, job.rows)
    resolve(job.scenario, totals)  # so that a scenario that cannot apply fails before any sorting
    return Plan(job.scenario, totals, above)


def summarize_range(plan: Plan, index: int, pieces: Sequence[Piece]) -> PartialSummary | None:
    """Of an even range, shifted by the counts above it."""
    buckets = [piece[label] for label in (0, 1) for piece in pieces]
    whole = {name: np.concatenate([bucket[name] for bucket in buckets]) for name in buckets[0]}
    positive = np.zeros(len(whole["score"]), dtype=np.bool_)
    positive[sum(len(negatives["score"]) for negatives, _ in pieces) :] = True
    start, end = plan.above[index : index + 2]
    if not len(positive):
        _check_reaches(start.tp, start.fp, end)
        return None
    costs = None
    if (errors := whole.get("error_cost")) is not None:
        costs = {"tp": np.zeros(()), "fp": errors, "fn": errors, "tn": np.zeros(())}
    targets = Targets(Labels(positive), whole.get("weight"), costs)
    curve = ConfusionCurve.from_scores(targets, whole["score"], threads=1, above=start)
    _check_reaches(curve.totals.positives, curve.totals.negatives, end)
    return curve.partial_summary(resolve(plan.scenario, plan.totals))


def summarize_ties(
    plan: Plan, scenario: ResolvedScenario, index: int, score: float
) -> PartialSummary | None:
    """Of an odd range, which is one step of the curve."""
    start, end = plan.above[index : index + 2]
    if start.tp == end.tp and start.fp == end.fp:
        return None
    kind = np.float64 if plan.totals.weighted else np.int64
    step = Table(
        thresholds=np.array([math.inf, score]),
        tp=np.array([start.tp, end.tp], dtype=kind),
        fp=np.array([start.fp, end.fp], dtype=kind),
        fn_cost_avoided=np.array([start.fn_cost_avoided, end.fn_cost_avoided]),
        fp_cost_incurred=np.array([start.fp_cost_incurred, end.fp_cost_incurred]),
    )
    return ConfusionCurve.from_counts(step, plan.totals).partial_summary(scenario)


def _check_reaches(tp: float, fp: float, planned: Point) -> None:
    """A lost partition is computed again, and may not come out the same."""
    if not np.allclose([tp, fp], [planned.tp, planned.fp], rtol=1e-11, atol=0):
        raise ValueError(
            "The input changed while it was being read. Persist it, or store it first."
        )
