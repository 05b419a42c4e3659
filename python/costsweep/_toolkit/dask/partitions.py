"""The caller's columns as partitions, in which a row has the same place in each column.

Dask reads each column's partitions in batches of its own size, and repeats any join, sort or
grouping for each column. So columns that it computes apart line up only if every step that they do
not share is known to keep the order of the rows. Other columns are refused.
"""

import itertools
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import Partition, Rows, Totals
from costsweep._core.errors import prefixed
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, as_column, as_numbers, as_scores
from costsweep._core.input.labels import as_label_column
from costsweep._core.messages import Column, Message, Remedy, as_term
from costsweep._core.spec.costs import cost_names
from costsweep._core.spec.scenario import Scenario
from costsweep._toolkit.dask.graph import Graph, optimize_frames

# The kinds of step that keep the rows in order. A series knows the kinds of its steps.
_KINDS_IN_ORDER = {
    *("IO", "Elemwise", "Filter", "DropnaFrame", "DropnaSeries", "MapPartitions", "MapOverlap"),
    *("Repartition", "Concat", "Partitions", "ResetIndex", "MaybeAlignPartitions", "_DelayedExpr"),
}
# The same steps by their tasks' names, which are all that an array knows of them.
_NAMES_IN_ORDER = re.compile(
    r"(_tuple|values|getitem|assign|astype|to_string_dtype|(to_?)?frame|rename\w*|drop|dropna|fillna|isna|"
    r"notnull|isin|where|mask|clip|abs|neg|invert|round|add|sub|mul|truediv|floordiv|mod|pow|and_|"
    r"or_|xor|eq|ne|lt|le|gt|ge|exp|log|log1p|sqrt|map|(split-)?repartition\w+|stackpartition|"
    r"fromdelayed|delayed-container|from-dask-array|read_parquet(-fused)?|read-csv|reset_index)"
    r"-[0-9a-f]{32}"
)
_USE_ONE_FRAME = Remedy(
    "series of one frame",
    "Pass them as series of one frame, such as frame.y and frame.score, without .values or "
    "to_dask_array. If you have, persist or store the frame, and then take its columns.",
)


class BlockColumn(NamedTuple):
    """One of the caller's columns, as a sequence of blocks."""

    blocks: list[Any]  # Dask's keys, or one array in memory
    sizes: list[int] | None  # of the blocks, if they are known
    field: int | None = None  # its place in each block, if series share their blocks as tuples
    in_memory: bool = False


class Job(NamedTuple):
    """What every task needs to know about one model's rows."""

    scenario: Scenario  # its per-row costs are all named columns
    pos_label: Any
    rows: int
    scores: str  # the name of the scores' column


class _BlockSlice(NamedTuple):
    """Some rows of one block."""

    block: int
    field: int | None
    size: int  # of the whole block
    rows: slice


class Part(NamedTuple):
    """The rows of one partition of the scores, as slices of each column's blocks."""

    number: int  # of the scores' partition
    size: int
    slices: dict[str, list[_BlockSlice]]


class DividedPart(NamedTuple):
    """A part's rows, divided by range of scores and by label."""

    rows: Rows
    scores: Array
    totals: Totals
    partition: Partition


def as_columns(graph: Graph, inputs: dict[str, Any]) -> dict[str, BlockColumn]:
    """Add the inputs to the graph, check that their rows are in one order, and return them."""
    is_lazy = import_extra("dask", "dask").is_dask_collection
    columns, arrays, series = {}, {}, {}
    for name, values in inputs.items():
        if not is_lazy(values):
            array = as_column(values, name)
            columns[name] = BlockColumn([array], [len(array)], in_memory=True)
        elif hasattr(values, "map_blocks"):
            arrays[name] = _one_dimensional(values, name)
        elif hasattr(values, "divisions"):
            series[name] = values
        else:
            raise TypeError(
                f"{name} must be a Dask array or series, not a {type(values).__name__}."
            )
    for (name, array), keys in zip(
        arrays.items(), graph.add_arrays([*arrays.values()]), strict=True
    ):
        sizes = None if math.isnan(array.shape[0]) else list(array.chunks[0])
        columns[name] = BlockColumn(keys, sizes)
    if series:
        groups = _group_by_frame(series)
        tuples = [_as_tuples(series[name] for name in group) for group in groups]
        for group, keys in zip(groups, graph.add_frames(tuples), strict=True):
            columns |= {name: BlockColumn(keys, None, field) for field, name in enumerate(group)}
    if len({tuple(x.blocks) if not x.in_memory else () for x in columns.values()}) > 1:
        _check_same_order(
            {
                name: set() if x.in_memory else _tasks_in_doubt(inputs[name], graph.tasks, x.blocks)
                for name, x in columns.items()
            }
        )
    return {name: columns[name] for name in inputs}


def make_parts(
    graph: Graph, columns: dict[str, BlockColumn], scores: str
) -> list[tuple[Part, Any]]:
    """Return a part for each partition of the scores that has rows.

    Each comes with a reference to the blocks that it slices. All the columns' sizes must be known.
    """
    filled = {index: size for index, size in enumerate(columns[scores].sizes or ()) if size}
    ends = list(itertools.accumulate(filled.values()))
    by_column = [_aligned_slices(graph, column, ends) for column in columns.values()]
    parts = []
    for (index, size), *aligned in zip(filled.items(), *by_column, strict=True):
        slices, blocks = zip(*aligned, strict=True)
        part = Part(index, size, dict(zip(columns, slices, strict=True)))
        parts.append((part, graph.list_of(map(graph.list_of, blocks))))
    return parts


def divide(job: Job, cuts: list[float], part: Part, blocks: list[list[Any]]) -> DividedPart:
    """Read a part from its blocks, check every value, and divide its rows at the cuts."""
    readers = {"y_true": as_label_column, job.scores: as_scores}
    columns = {
        name: _assemble(slices, each, name, readers.get(name, as_numbers))
        for (name, slices), each in zip(part.slices.items(), blocks, strict=True)
    }
    costs, weights, scores = job.scenario.costs, columns.get("sample_weight"), columns[job.scores]
    cost_data = {name: columns[cost_column(name)] for name in cost_names(costs)}
    with in_partition(part.number):
        rows = Rows(columns["y_true"], costs, weights, job.pos_label, cost_data, threads=1)
        totals = rows.totals(of_a_part=True)
        return DividedPart(rows, scores, totals, rows.by_score_range(scores, cuts, job.scores))


def cost_column(name: str) -> str:
    """Return the name of a column of costs, which is both its key and its name in errors."""
    return Column("cost_data", name)


def in_partition(index: int) -> Any:
    """Return a context in which errors say which partition they were met in."""
    return prefixed(f"In partition {index}")


def input_changed() -> ValueError:
    """Return the error for input that differs between two readings."""
    return ValueError("The input changed while it was being read. Persist it, or store it first.")


def block_of(graph: Graph, column: BlockColumn, index: int) -> Any:
    """Return a column's block, or a reference to it, as an argument for a task."""
    block = column.blocks[index]
    return block if column.in_memory else graph.result_of(block)


def unpack(block: Any, field: int | None) -> Any:
    """Return a column's values from a block, which it may share with other series."""
    return block if field is None else block[field]


def _one_dimensional(array: Any, name: str) -> Any:
    """Return the array as a column. Any other shape gets the error that it would in memory."""
    as_column(np.broadcast_to(0, np.nan_to_num(array.shape).astype(int).tolist()), name)
    return array if array.ndim == 1 else array[:, 0]


def _group_by_frame(series: dict[str, Any]) -> list[list[str]]:
    """Group the names of series whose partitions pair off, so that one task can read them all.

    ``npartitions`` is no guide, since Dask fuses the reads of narrow columns when it optimizes.
    """
    are_co_aligned = import_extra("dask.dataframe.dask_expr._expr", "dask").are_co_aligned
    keys = optimize_frames([*series.values()]).__dask_keys__()
    blocks = dict(zip(series, map(len, keys), strict=True))
    groups: list[list[str]] = []
    for name, values in series.items():
        for group in groups:
            first = group[0]
            if blocks[first] == blocks[name] and are_co_aligned(series[first].expr, values.expr):
                group.append(name)
                break
        else:
            groups.append([name])
    return groups


def _as_tuples(series: Iterable[Any]) -> Any:
    """Return one collection whose blocks are tuples of these series' partitions."""
    options = {"align_dataframes": False, "enforce_metadata": False, "meta": (None, object)}
    return import_extra("dask.dataframe", "dask").map_partitions(_tuple, *series, **options)


def _tuple(*values: Any) -> tuple[Any, ...]:
    return values


def _aligned_slices(
    graph: Graph, column: BlockColumn, ends: Sequence[int]
) -> Iterator[tuple[list[_BlockSlice], list[Any]]]:
    """Yield the slices that make up the rows from each end to the next, with their blocks."""
    sizes = column.sizes or []
    starts = np.cumsum([0, *sizes])
    for begin, end in itertools.pairwise([0, *ends]):
        if column.in_memory:  # so that only these rows go with the task
            yield [_BlockSlice(0, None, end - begin, slice(None))], [column.blocks[0][begin:end]]
            continue
        first, last = np.searchsorted(starts, [begin + 1, end]).tolist()
        slices = [
            _BlockSlice(i, column.field, sizes[i], slice(max(begin - start, 0), end - start))
            for i, start in enumerate(starts[first - 1 : last].tolist(), first - 1)
            if sizes[i]
        ]
        yield slices, [block_of(graph, column, x.block) for x in slices]


def _assemble(slices: Sequence[_BlockSlice], blocks: Sequence[Any], name: str, read: Any) -> Array:
    """Read the slices of some blocks, and join them into one array."""
    arrays: list[Array] = []
    for wanted, block in zip(slices, blocks, strict=True):
        with in_partition(wanted.block):
            values = read(unpack(block, wanted.field), name)
            if len(values) != wanted.size:
                raise input_changed()
        arrays.append(values[wanted.rows])
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _check_same_order(doubts: dict[str, set[Hashable]]) -> None:
    """Refuse a column unless it and the labels have the same tasks in doubt."""
    for name, keys in doubts.items():
        if keys != doubts["y_true"]:
            raise ValueError(
                Message(
                    "The rows of `y_true` and {name} may be in different orders, because Dask "
                    "would run some step, such as a join, a sort or a grouping, apart for each. "
                    "{remedy}",
                    name=as_term(name),
                    remedy=_USE_ONE_FRAME,
                )
            )


def _tasks_in_doubt(column: Any, tasks: Mapping[Any, Any], blocks: list[Any]) -> set[Hashable]:
    """Return the keys of a lazy column's tasks that might put its rows in another order."""
    if hasattr(column, "map_blocks"):
        # An array's own steps go by position. A frame's are all in one of its first layers.
        layers = (x for name, x in column.dask.layers.items() if not column.dask.dependencies[name])
        suspects = {key: task for layer in layers for key, task in layer.items()}
    elif _keeps_order(column.expr):
        return set()
    else:
        suspects = import_extra("dask.optimization", "dask").cull(tasks, blocks)[0]
    return set(_unknown_tasks(suspects))


def _keeps_order(step: Any) -> bool:
    """Return whether a series' step, and all that it depends on, keep the rows in order."""
    kinds = {kind.__name__ for kind in type(step).__mro__}
    if kinds & {"IO", "_DelayedExpr"} or not step.ndim:
        return True
    return bool(kinds & _KINDS_IN_ORDER) and all(map(_keeps_order, step.dependencies()))


def _unknown_tasks(tasks: Mapping[Any, Any]) -> Iterator[Hashable]:
    """Yield the keys of the tasks that are not known to keep the rows in order."""
    for key, task in tasks.items():
        first = next(iter(getattr(task, "args", ())), None)
        if isinstance(first, dict) and any(hasattr(x, "dependencies") for x in first.values()):
            yield from _unknown_tasks(first)  # several tasks that were fused into one
        elif not _is_known_to_keep_order(key, task):
            yield key


def _is_known_to_keep_order(key: Any, task: Any) -> bool:
    """Return whether a task keeps the rows in order.

    A function given to ``map_partitions`` is trusted: it is the user's own, as it would be in
    memory.
    """
    if not isinstance(task, tuple) and not getattr(task, "dependencies", None):
        return True  # it reads the rows, or holds them
    function = getattr(getattr(task, "func", None), "__name__", None)
    name = str(key[0] if isinstance(key, tuple) else key)
    is_renaming = type(task).__name__ == "Alias"
    return is_renaming or function == "apply_and_enforce" or bool(_NAMES_IN_ORDER.match(name))
