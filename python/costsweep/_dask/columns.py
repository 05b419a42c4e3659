"""The caller's columns as lists of blocks, in which a row has the same place in each."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from costsweep._dask.graph import Graph, optimize_frames
from costsweep._input.columns import as_column
from costsweep._support.imports import import_extra


class Column(NamedTuple):
    """``blocks`` are Dask's keys, or one array in memory. Some series share blocks, as tuples."""

    blocks: list[Any]
    sizes: list[int] | None
    field: int | None = None
    in_memory: bool = False


def as_columns(graph: Graph, given: dict[str, Any]) -> dict[str, Column]:
    is_lazy = import_extra("dask", "dask").is_dask_collection
    columns, arrays, series = {}, {}, {}
    for name, values in given.items():
        if not is_lazy(values):
            array = as_column(values, name)
            columns[name] = Column([array], [len(array)], in_memory=True)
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
        columns[name] = Column(keys, None if math.isnan(array.shape[0]) else list(array.chunks[0]))
    if series:
        groups = _of_one_frame(series)
        tuples = [_as_tuples(series[name] for name in group) for group in groups]
        for group, keys in zip(groups, graph.add_frames(tuples), strict=True):
            columns |= {name: Column(keys, None, field) for field, name in enumerate(group)}
    _check_same_order(graph, columns)
    return {name: columns[name] for name in given}


def _one_dimensional(array: Any, name: str) -> Any:
    """Any shape but (rows,) or (rows, 1) gets the error that it would in memory."""
    as_column(np.broadcast_to(0, np.nan_to_num(array.shape).astype(int).tolist()), name)
    return array if array.ndim == 1 else array[:, 0]


def _of_one_frame(series: dict[str, Any]) -> list[list[str]]:
    """Groups whose partitions pair off, so that one task can read them all.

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
    options = {"align_dataframes": False, "enforce_metadata": False, "meta": (None, object)}
    return import_extra("dask.dataframe", "dask").map_partitions(_tuple, *series, **options)


def _tuple(*values: Any) -> tuple[Any, ...]:
    return values


def _check_same_order(graph: Graph, columns: dict[str, Column]) -> None:
    """Two runs of a shuffle give the same rows in different orders."""
    shuffles = {key for key, task in graph.tasks.items() if _marks_a_shuffle(key, task)}
    if not shuffles:
        return
    cull = import_extra("dask.optimization", "dask").cull
    behind: dict[str, set[Hashable]] = {
        name: set() if x.in_memory else shuffles & cull(graph.tasks, x.blocks)[0].keys()
        for name, x in columns.items()
    }
    for name in columns:
        if behind[name] != behind["y_true"]:
            raise ValueError(
                f"The rows of y_true and {name} may be in different orders, because they do not "
                "come through the same run of a join, sort or shuffle. Pass them as series of "
                "one frame, such as frame.y and frame.score, without .values or to_dask_array. "
                "Or persist or store the frame, and then take its columns."
            )


def _marks_a_shuffle(key: Hashable, task: Any) -> bool:
    """On disk or between workers. Shuffles by tasks, and rechunked arrays, keep a fixed order."""
    if isinstance(key, tuple) and str(key[0]).startswith("zpartd-"):
        return True
    return type(getattr(task, "spec", None)).__name__ == "DataFrameShuffleSpec"
