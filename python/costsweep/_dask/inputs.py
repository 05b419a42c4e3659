"""The caller's columns as lists of blocks, however each is partitioned."""

import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._dask.graph import Graph
from costsweep._input.columns import Array, as_column
from costsweep._support.errors import prefixed
from costsweep._support.imports import import_extra


class Column(NamedTuple):
    """``blocks`` are Dask's keys, or one array in memory. Series share blocks, as tuples."""

    blocks: list[Any]
    sizes: list[int] | None
    field: int | None = None
    in_memory: bool = False


class BlockSlice(NamedTuple):
    """Some rows of one block."""

    block: int
    field: int | None
    rows: slice


def as_columns(given: dict[str, Any]) -> tuple[dict[str, Column], list[Any]]:
    """Also gives the collections that the keys belong to."""
    dask, columns, collections = import_extra("dask", "dask"), {}, []
    arrays: dict[str, Any] = {}
    series: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, values in given.items():
        if not dask.is_dask_collection(values):
            array = as_column(values, name)
            columns[name] = Column([array], [len(array)], in_memory=True)
        elif hasattr(values, "map_blocks"):
            arrays[name] = _one_dimensional(values, name)
        elif hasattr(values, "divisions"):
            series[values.npartitions][name] = values
        else:
            raise TypeError(
                f"{name} must be a Dask array or series, not a {type(values).__name__}."
            )
    # Columns are optimized together. Apart, each would repeat any join or shuffle that they come
    # from, and the repeats need not put the rows in the same order.
    for name, array in zip(arrays, dask.optimize(*arrays.values()), strict=True):
        sizes = None if math.isnan(array.shape[0]) else list(array.chunks[0])
        columns[name] = Column(array.__dask_keys__(), sizes)
        collections.append(array)
    for group in series.values():
        options = {"align_dataframes": False, "enforce_metadata": False, "meta": (None, object)}
        together = sys.modules["dask.dataframe"].map_partitions(_tuple, *group.values(), **options)
        blocks = together.to_delayed()
        keys = [block.key for block in blocks]
        columns |= {name: Column(keys, None, field) for field, name in enumerate(group)}
        collections.append(blocks[0])  # whose graph holds them all
    return {name: columns[name] for name in given}, collections


def _tuple(*values: Any) -> tuple[Any, ...]:
    return values


def _one_dimensional(array: Any, name: str) -> Any:
    """Any shape but (rows,) or (rows, 1) gets the error that it would in memory."""
    as_column(np.broadcast_to(0, np.nan_to_num(array.shape).astype(int).tolist()), name)
    return array if array.ndim == 1 else array[:, 0]


def block_of(graph: Graph, column: Column, index: int) -> Any:
    block = column.blocks[index]
    return block if column.in_memory else graph.result_of(block)


def in_partition(index: int) -> Any:
    return prefixed(f"In partition {index}")


def unpack(block: Any, field: int | None) -> Any:
    return block if field is None else block[field]


def aligned_slices(
    graph: Graph, column: Column, sizes: Sequence[int], ends: Sequence[int]
) -> Iterator[tuple[list[BlockSlice], list[Any]]]:
    """For the rows up to each end: the slices that make them up, and those slices' blocks."""
    starts = [0, *itertools.accumulate(sizes)]
    for begin, end in itertools.pairwise([0, *ends]):
        if column.in_memory:  # so that only these rows go with the task
            yield [BlockSlice(0, None, slice(None))], [column.blocks[0][begin:end]]
            continue
        first, last = np.searchsorted(starts, [begin + 1, end]).tolist()
        slices = [
            BlockSlice(i, column.field, slice(max(begin - starts[i], 0), end - starts[i]))
            for i in range(first - 1, last)
            if sizes[i]
        ]
        yield slices, [block_of(graph, column, part.block) for part in slices]


def assemble(
    slices: Sequence[BlockSlice],
    blocks: Sequence[Any],
    name: str,
    read: Callable[[Any, str], Array],
) -> Array:
    arrays = []
    for part, block in zip(slices, blocks, strict=True):
        with in_partition(part.block):
            arrays.append(read(unpack(block, part.field), name)[part.rows])
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
