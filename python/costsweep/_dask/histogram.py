"""Sums over ranges of scores. Those of the parts add up to those of the whole."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._dask.graph import Graph
from costsweep._dask.parts import DividedPart, Job, Part, divide
from costsweep._engine import Point, Totals
from costsweep._input.columns import Floats
from costsweep._spec.costs import cost_names

_TERMS_A_SUM = 16


class Histogram(NamedTuple):
    """Each array has a row for each edge of a range, and a column for each label.

    It holds the sums above that edge: of "rows", and perhaps of "weight", "error_cost" and
    "refunds". The last edge is always below every score.
    """

    above: dict[str, Floats]
    totals: Totals

    @property
    def weight(self) -> Floats:
        return self.above.get("weight", self.above["rows"])

    def at(self, edges: Sequence[int]) -> "Histogram":
        return self._replace(above={name: x[[*edges, -1]] for name, x in self.above.items()})

    def point(self, edge: int) -> Point:
        fp, tp = self.weight[edge]
        costs = self.above.get("error_cost")
        incurred, avoided = (0, 0) if costs is None else costs[edge]
        return Point(math.inf, tp=tp, fp=fp, fn_cost_avoided=avoided, fp_cost_incurred=incurred)


def histogram_of(job: Job, part: DividedPart) -> Histogram:
    sums, found = part.partition.totals(part.rows.targets), {"rows": part.partition.sizes}
    if part.totals.weighted:
        found["weight"] = sums.weight
    if cost_names(job.scenario.costs):
        found |= {"error_cost": sums.error_cost, "refunds": sums.refunds}
    above = {name: np.append([0, 0], x).reshape(-1, 2).cumsum(axis=0) for name, x in found.items()}
    return Histogram(above, part.totals)


def add_histograms(terms: Sequence[Histogram]) -> Histogram:
    # NumPy sums along the last axis in pairs, which keeps the rounding small.
    above = {x: np.stack([term.above[x] for term in terms], -1).sum(-1) for x in terms[0].above}
    last = Histogram(above, terms[0].totals).point(-1)
    return Histogram(above, Totals.merge([term.totals for term in terms], last))


def count_ranges(graph: Graph, job: Job, cuts: list[float], parts: list[tuple[Part, Any]]) -> Any:
    """A reference to the histogram of all the rows, none of which moves."""
    count = functools.partial(_count, job, cuts)
    terms = [graph.task("count", functools.partial(count, part), blocks) for part, blocks in parts]
    while len(terms) > 1:
        groups = (terms[i : i + _TERMS_A_SUM] for i in range(0, len(terms), _TERMS_A_SUM))
        terms = [graph.task("add", add_histograms, graph.list_of(group)) for group in groups]
    return terms[0]


def _count(job: Job, cuts: list[float], part: Part, blocks: list[list[Any]]) -> Histogram:
    return histogram_of(job, divide(job, cuts, part, blocks))
