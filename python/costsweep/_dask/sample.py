"""The first pass: each block's size, the labels, and a sample from which to cut the scores."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._dask.graph import Graph, count_threads
from costsweep._dask.inputs import Column, block_of, in_partition, unpack
from costsweep._input.columns import (
    Array,
    Floats,
    as_scores,
    check_finite,
    check_not_empty,
    check_size,
)
from costsweep._input.labels import as_label_column, check_labels, distinct_labels

# A worker needs about twice a range's bytes to sort it.
_FEWEST_ROWS_A_RANGE, _MOST_ROWS_A_RANGE, _FEWEST_RANGES = 1 << 15, 1 << 22, 4
_ROWS_WORTH_A_THREAD = 1 << 20
_ROWS_A_SAMPLE, _MOST_SAMPLES_A_BLOCK = 64, 4096


class FirstPass(NamedTuple):
    sizes: dict[str, list[int]]
    cuts: list[float]  # falling


class PartitionSample(NamedTuple):
    size: int
    seen: Any = ()  # labels, or a sample of scores


def sample_partitions(graph: Graph, columns: dict[str, Column], pos_label: Any) -> FirstPass:
    wanted = [name for name, x in columns.items() if name in ("y_true", "y_score") or not x.sizes]
    tasks = [
        graph.list_of(
            graph.task(
                "sample", _look_at, block_of(graph, columns[name], i), columns[name].field, name, i
            )
            for i in range(len(columns[name].blocks))
        )
        for name in wanted
    ]
    found = dict(
        zip(wanted, graph.compute(graph.task("samples", list, graph.list_of(tasks))), strict=True)
    )
    sizes = {name: x.sizes or [each.size for each in found[name]] for name, x in columns.items()}
    for name, each in sizes.items():
        check_size(sum(sizes["y_true"]), name, sum(each))
    check_not_empty(sum(sizes["y_true"]))
    _check_labels(found["y_true"], pos_label)
    return FirstPass(sizes, _cuts([each for each in found["y_score"] if each.size]))


def _look_at(block: Any, field: int | None, name: str, index: int) -> PartitionSample:
    values = unpack(block, field)
    if not len(values) or name not in ("y_true", "y_score"):
        return PartitionSample(len(values))
    with in_partition(index):
        if name == "y_true":
            return PartitionSample(len(values), _labels_in(as_label_column(values, name)))
        scores = as_scores(values, name)
        size = min(math.ceil(len(scores) / _ROWS_A_SAMPLE), _MOST_SAMPLES_A_BLOCK)
        sample = scores[np.random.default_rng(index).integers(len(scores), size=size)]
        if not np.isfinite(sample).all():  # any other bad score shows in the second pass
            check_finite(scores, name)
    return PartitionSample(len(scores), sample)


def _labels_in(column: Array) -> list[Any]:
    if column.dtype.kind in "biu":
        least, greatest = column.min().item(), column.max().item()
        if greatest - least <= 1:
            return list({least, greatest})
    return distinct_labels(column, "y_true")


def _check_labels(samples: Sequence[PartitionSample], pos_label: Any) -> None:
    """Blames the partition that brings the last label that the error lists."""
    labels: dict[Any, None] = {}
    for index, sample in enumerate(samples):
        if len(labels) <= 2 and not labels.keys() >= set(sample.seen):
            labels |= dict.fromkeys(sample.seen)
            latest = index
    with in_partition(latest):
        check_labels(np.array(list(labels), dtype=object), pos_label)


def _count_ranges(rows: int, threads: int) -> int:
    """Few, since each adds a task for every partition; but as many for each thread."""
    needed = math.ceil(rows / _MOST_ROWS_A_RANGE)
    even = min(threads * math.ceil(needed / threads), rows // _ROWS_WORTH_A_THREAD)
    return max(needed, even, min(_FEWEST_RANGES, math.ceil(rows / _FEWEST_ROWS_A_RANGE)))


def _cuts(samples: Sequence[PartitionSample]) -> list[float]:
    """Quantiles of the sample. A score that alone would fill a range is always among them."""
    rows = sum(sample.size for sample in samples)
    scores: Floats = np.concatenate([sample.seen for sample in samples], dtype=np.float64)
    weights = np.concatenate([np.full(len(x.seen), x.size / len(x.seen)) for x in samples])
    levels = np.linspace(0, 1, _count_ranges(rows, count_threads()) + 1)[1:-1]
    cuts = np.quantile(scores, levels, weights=weights, method="inverted_cdf")
    return (np.unique(cuts)[::-1] + 0.0).tolist()  # type: ignore[no-any-return]
