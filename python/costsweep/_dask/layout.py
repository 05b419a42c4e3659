"""Where to cut the scores, which ranges of them move, and which task sorts each.

Even ranges lie between the cuts. Odd ones hold the ties at a cut, of which only sums travel.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from costsweep._dask.histogram import Histogram
from costsweep._dask.sample import SampledModel
from costsweep._engine import ResolvedScenario, Rule, Table, steps_that_matter

# A worker needs about four times a task's bytes to receive and sort them.
_FEWEST_ROWS_A_TASK, _MOST_ROWS_A_TASK, _FEWEST_TASKS = 1 << 15, 1 << 22, 4
_ROWS_WORTH_A_THREAD = 1 << 20
_FEWEST_ROWS_A_CELL = 256  # in an average part, whose histogram must be far smaller than its rows


class Layout(NamedTuple):
    cuts: list[float]  # falling
    moved: frozenset[int]  # the even ranges that are sorted
    spans: list[range]  # the ranges of each task that sorts

    @property
    def is_pruned(self) -> bool:
        return len(self.moved) <= len(self.cuts)


def whole_layout(model: SampledModel, threads: int) -> Layout:
    """Every row is sorted, in as many tasks for each thread."""
    rows = model.job.rows
    needed = math.ceil(rows / _MOST_ROWS_A_TASK)
    even = min(threads * math.ceil(needed / threads), rows // _ROWS_WORTH_A_THREAD)
    cuts = model.cuts(max(needed, even, min(_FEWEST_TASKS, math.ceil(rows / _FEWEST_ROWS_A_TASK))))
    starts = range(0, 2 * len(cuts) + 1, 2)
    return Layout(cuts, frozenset(starts), _spans(starts, cuts))


def fine_cuts(model: SampledModel) -> list[float]:
    """For a histogram. The more cells it has, the fewer rows it leaves in doubt."""
    rows = model.job.rows
    cells = min(math.isqrt(rows) // 4, rows // len(model.parts) // _FEWEST_ROWS_A_CELL)
    return model.cuts(max(cells, math.ceil(rows / _MOST_ROWS_A_TASK)))


def pruned_layout(
    cuts: list[float], histogram: Histogram, goals: Iterable[tuple[ResolvedScenario, Rule | None]]
) -> Layout:
    """Only the ranges that could change an answer move. Neighbours are joined."""
    sizes = np.diff(histogram.above["rows"].sum(axis=1))
    has_both_classes = histogram.weight[-1].all()
    matters = _that_matter(histogram, goals) if has_both_classes else set(range(len(sizes)))
    kept: list[float] = []
    moved, starts, held = {0} & matters, [0], sizes[0] * (0 in matters)
    for i, cut in enumerate(cuts):
        before, tie, after = (2 * i + step in matters for step in range(3))
        held += sizes[2 * i + 1] * (before and after) + sizes[2 * i + 2] * after
        is_full = after and held > _MOST_ROWS_A_TASK
        if before == after and not is_full and (after or not tie):
            continue
        kept.append(cut)
        if after:
            moved.add(2 * len(kept))
        if is_full:
            starts.append(2 * len(kept))
            held = sizes[2 * i + 2]
    return Layout(kept, frozenset(moved), _spans(starts, kept))


def _that_matter(
    histogram: Histogram, goals: Iterable[tuple[ResolvedScenario, Rule | None]]
) -> set[int]:
    def by_label(name: str) -> list[Any]:
        sums = histogram.above.get(name)
        return [None, None] if sums is None else list(sums.T.copy())

    (fp, tp), (incurred, avoided) = histogram.weight.T.copy(), by_label("error_cost")
    edges = Table(np.zeros(len(tp)), tp, fp, avoided, incurred)
    fp_refunds, fn_refunds = by_label("refunds")
    return {i for goal in goals for i in steps_that_matter(edges, fp_refunds, fn_refunds, *goal)}


def _spans(starts: Iterable[int], cuts: list[float]) -> list[range]:
    return list(itertools.starmap(range, itertools.pairwise([*starts, 2 * len(cuts) + 1])))
