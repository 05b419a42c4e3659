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

# The columns of some rows of one class: "score", and perhaps "weight" and "stake".
Pile: TypeAlias = dict[str, Array]
# A partition's negatives and positives in one range.
Piece: TypeAlias = tuple[Pile, Pile]

_READERS = {"y_true": as_label_column, "y_score": as_scores}
_NO_TOTALS = Totals._make([(0.0, 0.0)] * 4)
_BY_STAKE = Costs(fp="stake", fn="stake")


class Job(NamedTuple):
    scenario: Scenario  # whose per-row costs are all named
    pos_label: Any
    cuts: list[float]
    rows: int
    weighted: bool


class Counts(NamedTuple):
    totals: Totals  # of which only the sums of per-row costs are used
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
        totals, columns = _NO_TOTALS, {"score": given["y_score"]}
        if rows.weights is not None or rows.costs is not None:
            totals = rows.sums()  # which checks them
        if rows.weights is not None:
            columns["weight"] = rows.weights
        if rows.costs is not None:
            columns["stake"] = rows.stakes()
        dealt = rows.deal(columns["score"], job.cuts, tuple(columns.values()))
    piles = [dict(zip(columns, arrays, strict=True)) for arrays in zip(*dealt, strict=True)]
    pieces = list(zip(piles[::2], piles[1::2], strict=True))
    (fp, spent), (tp, saved) = (np.transpose(list(map(_sums, piles[k::2]))) for k in (0, 1))
    return Counts(totals, np.column_stack([tp, fp, saved, spent])), pieces[::2]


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
    piles = [piece[label] for label in (0, 1) for piece in pieces]
    whole = {name: np.concatenate([pile[name] for pile in piles]) for name in piles[0]}
    positive = np.zeros(len(whole["score"]), dtype=np.bool_)
    positive[sum(len(negatives["score"]) for negatives, _ in pieces) :] = True
    start, end = plan.above[index : index + 2]
    if not len(whole["score"]):
        _check_reaches(start, end)
        return None
    curve = _rows_of(positive, whole).rank_below(whole["score"], start.tolist())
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


def _rows_of(positive: Array, columns: Pile) -> Rows:
    costs = _BY_STAKE if "stake" in columns else None
    return Rows(positive, costs, columns.get("weight"), None, columns, 1)


def _sums(pile: Pile) -> tuple[float, float]:
    """Its weight and its stakes."""
    size = len(pile["score"])
    if not size or len(pile) == 1:
        return size, 0
    totals = _rows_of(np.zeros(size, dtype=np.bool_), pile).sums()
    return totals.weight[0], totals.stake[0]


def _check_reaches(found: Floats, planned: Floats) -> None:
    """A lost partition is computed again, and may not come out the same."""
    if not np.allclose(found[:2], planned[:2], rtol=1e-11, atol=0):
        raise ValueError(
            "The input changed while it was being read. Persist it, or store it first."
        )
