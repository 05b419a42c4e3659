"""The second pass: partitions are dealt into ranges of scores, and each range is sorted and walked.

Even ranges lie between the cuts. Odd ones hold the ties at a cut, of which only totals travel.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep import _core
from costsweep._dask.inputs import Cut, assemble, in_partition
from costsweep._measure.ranking import EVERYTHING
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats, as_numbers, as_scores
from costsweep._spec.costs import Costs, cost_names
from costsweep._spec.labels import as_label_column
from costsweep._spec.rows import Rows, Table, Totals, check_weight
from costsweep._spec.scenario import Scenario

# Some rows' columns: "score", "positive", and perhaps "weight" and "stake".
Piece: TypeAlias = dict[str, Array]

_READERS = {"y_true": as_label_column, "y_score": as_scores}
_BY_STAKE = Costs(fp="stake", fn="stake")


class Job(NamedTuple):
    scenario: Scenario  # whose per-row costs are all named
    pos_label: Any
    cuts: list[float]
    rows: int
    weighted: bool


class Counts(NamedTuple):
    totals: Totals
    by_range: Floats  # rows of (tp, fp, saved, spent)


class Plan(NamedTuple):
    terms: Terms
    above: Floats  # the same sums over the ranges before each, and lastly over all


class Outline(NamedTuple):
    points: Table
    auc: float
    average_precision: float


def cost_column(name: str) -> str:
    return f"cost_data[{name!r}]"


def deal(
    job: Job, index: int, cuts: dict[str, list[Cut]], blocks: list[list[Any]]
) -> tuple[Counts, list[Piece]]:
    """One partition's counts, and its piece of each even range."""
    given = {
        name: assemble(cuts[name], parts, name, _READERS.get(name, as_numbers))
        for name, parts in zip(cuts, blocks, strict=True)
    }
    cost_data = {name: given[cost_column(name)] for name in cost_names(job.scenario.costs)}
    with in_partition(index):
        rows = Rows(
            given["y_true"],
            job.scenario.costs,
            given.get("sample_weight"),
            job.pos_label,
            cost_data,
            1,
        )
        totals, scores = rows.sums(), given["y_score"]
        rows.check_alignment("y_score", scores, None)
    columns = {"score": scores, "positive": (positive := rows.positive())}
    if rows.weights is not None:
        columns["weight"] = rows.weights
    if rows.costs is not None:
        columns["stake"] = rows.cost_of(~positive) - rows.cost_of(positive)
    dealt = _core.deal(scores, job.cuts, tuple(columns.values()))
    pieces = [dict(zip(columns, arrays, strict=True)) for arrays in zip(*dealt, strict=True)]
    return Counts(totals, np.array(list(map(_sums, pieces)))), pieces[::2]


def make_plan(job: Job, counts: Sequence[Counts]) -> Plan:
    def add_up(arrays: Any) -> Floats:
        return np.apply_along_axis(math.fsum, 0, np.array(arrays, dtype=np.float64))

    above = np.insert(np.cumsum(add_up([x.by_range for x in counts]), axis=0), 0, 0, axis=0)
    tp, fp, saved, spent = above[-1].tolist()
    totals = Totals(*map(tuple, add_up([x.totals for x in counts]).tolist()))
    totals = totals._replace(weight=(fp, tp), stake=(spent, saved))
    if job.weighted:
        check_weight(totals, job.rows)
    return Plan(Terms(job.scenario, totals, job.weighted), above)


def outline_range(plan: Plan, index: int, pieces: Sequence[Piece]) -> Outline | None:
    """Of an even range, shifted by the counts above it."""
    whole = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    start, end = plan.above[index : index + 2]
    if not len(whole["score"]):
        _check_reaches(start, end)
        return None
    curve = _rows_of(whole).rank_below(whole["score"], start.tolist())
    _check_reaches(np.array(curve.totals()[0][::-1]), end)
    return Outline(*curve.outline(EVERYTHING.posed(plan.terms)))


def outline_ties(plan: Plan, index: int, score: float) -> Outline | None:
    """Of an odd range, which is one step of the curve."""
    tp, fp, saved, spent = plan.above[index : index + 2].T.copy()
    if tp[0] == tp[1] and fp[0] == fp[1]:
        return None
    kind = np.float64 if plan.terms.weighted else np.int64
    if not plan.terms.per_row:
        saved = spent = None
    step = _core.curve_of(
        (np.array([math.inf, score]), tp.astype(kind), fp.astype(kind), saved, spent)
    )
    return Outline(*step.outline(EVERYTHING.posed(plan.terms)))


def _rows_of(piece: Piece) -> Rows:
    costs = _BY_STAKE if "stake" in piece else None
    return Rows(piece["positive"], costs, piece.get("weight"), None, piece, 1)


def _sums(piece: Piece) -> tuple[float, ...]:
    if not len(piece["score"]):
        return 0, 0, 0, 0
    totals = _rows_of(piece).sums()
    return *totals.weight[::-1], *totals.stake[::-1]


def _check_reaches(found: Floats, planned: Floats) -> None:
    """A lost partition is computed again, and may not come out the same."""
    if not np.allclose(found[:2], planned[:2], rtol=1e-11, atol=0):
        raise ValueError(
            "The input changed while it was being read. Persist it, or store it first."
        )
