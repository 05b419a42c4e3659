"""The rows of one partition of the scores, with the slices of the other columns that match it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._dask.columns import Column
from costsweep._dask.graph import Graph
from costsweep._engine import Partition, Rows, Totals
from costsweep._input.columns import Array, as_numbers, as_scores
from costsweep._input.labels import as_label_column
from costsweep._spec.costs import cost_names
from costsweep._spec.scenario import Scenario
from costsweep._support.errors import prefixed


class Job(NamedTuple):
    scenario: Scenario  # whose per-row costs are all named
    pos_label: Any
    rows: int
    scores: str  # the name of their column


class BlockSlice(NamedTuple):
    """Some rows of one block."""

    block: int
    field: int | None
    size: int  # of the whole block
    rows: slice


class Part(NamedTuple):
    number: int
    size: int
    slices: dict[str, list[BlockSlice]]


class DividedPart(NamedTuple):
    """A part's rows by range of scores and by label."""

    rows: Rows
    scores: Array
    totals: Totals
    partition: Partition


def cost_column(name: str) -> str:
    return f"cost_data[{name!r}]"


def in_partition(index: int) -> Any:
    return prefixed(f"In partition {index}")


def input_changed() -> ValueError:
    return ValueError("The input changed while it was being read. Persist it, or store it first.")


def block_of(graph: Graph, column: Column, index: int) -> Any:
    block = column.blocks[index]
    return block if column.in_memory else graph.result_of(block)


def unpack(block: Any, field: int | None) -> Any:
    return block if field is None else block[field]


def make_parts(graph: Graph, columns: dict[str, Column], scores: str) -> list[tuple[Part, Any]]:
    """Each comes with a reference to the blocks that it slices. All sizes must be known."""
    filled = {index: size for index, size in enumerate(columns[scores].sizes or ()) if size}
    ends = list(itertools.accumulate(filled.values()))
    by_column = [_aligned_slices(graph, column, ends) for column in columns.values()]
    parts = []
    for (index, size), *found in zip(filled.items(), *by_column, strict=True):
        slices, blocks = zip(*found, strict=True)
        part = Part(index, size, dict(zip(columns, slices, strict=True)))
        parts.append((part, graph.list_of(map(graph.list_of, blocks))))
    return parts


def divide(job: Job, cuts: list[float], part: Part, blocks: list[list[Any]]) -> DividedPart:
    """It checks every value."""
    readers = {"y_true": as_label_column, job.scores: as_scores}
    given = {
        name: _assemble(slices, each, name, readers.get(name, as_numbers))
        for (name, slices), each in zip(part.slices.items(), blocks, strict=True)
    }
    costs, weights, scores = job.scenario.costs, given.get("sample_weight"), given[job.scores]
    cost_data = {name: given[cost_column(name)] for name in cost_names(costs)}
    with in_partition(part.number):
        rows = Rows(given["y_true"], costs, weights, job.pos_label, cost_data, threads=1)
        totals = rows.totals(of_a_part=True)
        return DividedPart(rows, scores, totals, rows.by_score_range(scores, cuts, job.scores))


def _aligned_slices(
    graph: Graph, column: Column, ends: Sequence[int]
) -> Iterator[tuple[list[BlockSlice], list[Any]]]:
    """For the rows up to each end: the slices that make them up, and those slices' blocks."""
    sizes = column.sizes or []
    starts = np.cumsum([0, *sizes])
    for begin, end in itertools.pairwise([0, *ends]):
        if column.in_memory:  # so that only these rows go with the task
            yield [BlockSlice(0, None, end - begin, slice(None))], [column.blocks[0][begin:end]]
            continue
        first, last = np.searchsorted(starts, [begin + 1, end]).tolist()
        slices = [
            BlockSlice(i, column.field, sizes[i], slice(max(begin - start, 0), end - start))
            for i, start in enumerate(starts[first - 1 : last].tolist(), first - 1)
            if sizes[i]
        ]
        yield slices, [block_of(graph, column, x.block) for x in slices]


def _assemble(slices: Sequence[BlockSlice], blocks: Sequence[Any], name: str, read: Any) -> Array:
    arrays: list[Array] = []
    for wanted, block in zip(slices, blocks, strict=True):
        with in_partition(wanted.block):
            values = read(unpack(block, wanted.field), name)
            if len(values) != wanted.size:
                raise input_changed()
        arrays.append(values[wanted.rows])
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
