"""The last pass: rows move to the task of their range of scores, which sorts and walks them."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep._core.engine import (
    ConfusionCurve,
    Labels,
    PartialSummary,
    Table,
    Targets,
    check_weight,
    resolve,
)
from costsweep._core.input.columns import Array
from costsweep._core.spec.costs import cost_names
from costsweep._toolkit.dask.cuts import (
    Histogram,
    Layout,
    SampledModel,
    add_histograms,
    histogram_of,
)
from costsweep._toolkit.dask.graph import Graph, shuffle
from costsweep._toolkit.dask.partitions import Job, Part, divide

# A piece costs a shuffle as much as this many rows do, so small parts are scattered together.
_ROWS_A_PIECE, _MOST_ROWS_A_SCATTER = 1 << 14, 1 << 22

# The columns of some rows of one class: "score", and perhaps "weight" and "error_cost".
_Bucket: TypeAlias = dict[str, Array]


class SpanSummary(NamedTuple):
    """What one sorting task returns: its span's histogram, and a summary of each range."""

    histogram: Histogram
    ranges: list[PartialSummary]


def sort_ranges(
    graph: Graph, model: SampledModel, layout: Layout, limit_sets: list[dict[str, float]]
) -> Any:
    """Add the tasks that move and sort the rows, and return a reference to the spans' summaries.

    The summaries are enough to answer under any of these sets of limits.
    """
    senders = []
    for group in _in_groups(model.parts, _ROWS_A_PIECE * len(layout.spans)):
        parts, blocks = zip(*group, strict=True)
        senders.append(
            (functools.partial(_scatter, model.job, layout, parts), graph.list_of(blocks))
        )
    summarize = functools.partial(_summarize_span, model.job, layout, limit_sets)
    receivers = [functools.partial(summarize, span) for span in layout.spans]
    return graph.list_of(shuffle(graph, senders, receivers))


def merge_spans(layout: Layout, spans: Sequence[SpanSummary]) -> ConfusionCurve:
    """Merge the summaries into a curve of a few thresholds, including the hulls' and the best."""
    ranges = [summary for span in spans for summary in span.ranges]
    return ConfusionCurve.merge(ranges, spans[0].histogram.totals, layout.is_pruned)


class _Piece(NamedTuple):
    """The rows that one task sends to another.

    Its histogram holds the sender's sums at the edges of the receiver's span, so the receiver needs
    nothing from any other span.
    """

    sender: int
    histogram: Histogram
    buckets: dict[int, _Bucket]  # the key is twice the range's number, plus the label


def _scatter(job: Job, layout: Layout, parts: Sequence[Part], blocks: list[Any]) -> list[_Piece]:
    """Divide some parts' rows at the cuts, and return a piece for each span."""
    wanted = [2 * index + label for index in layout.moved for label in (0, 1)]
    histograms, split = [], []
    for part, each in zip(parts, blocks, strict=True):
        divided = divide(job, layout.cuts, part, each)
        columns = {"score": divided.scores}
        if divided.rows.weights is not None:
            columns["weight"] = divided.rows.weights
        if cost_names(job.scenario.costs):
            columns["error_cost"] = divided.rows.targets.error_costs()
        arrays = zip(*(divided.partition.split(x, wanted) for x in columns.values()), strict=True)
        split.append([dict(zip(columns, bucket, strict=True)) for bucket in arrays])
        histograms.append(histogram_of(job, divided))
    histogram = add_histograms(histograms)
    buckets = dict(zip(wanted, map(_joined, zip(*split, strict=True)), strict=True))
    return [
        _Piece(
            parts[0].number,
            histogram.at([*span, span.stop]),
            {i: buckets[i] for i in range(2 * span.start, 2 * span.stop) if i in buckets},
        )
        for span in layout.spans
    ]


def _summarize_span(
    job: Job, layout: Layout, limit_sets: list[dict[str, float]], span: range, pieces: list[_Piece]
) -> SpanSummary:
    """Sort and summarize each range of a span, from the pieces that every sender made for it."""
    pieces = sorted(pieces, key=lambda piece: piece.sender)  # so that sums round alike each time
    histogram = add_histograms([piece.histogram for piece in pieces])
    check_weight(histogram.totals, job.rows)
    resolved = resolve(job.scenario, histogram.totals)
    scenarios, summaries = [resolved.with_limits(limits) for limits in limit_sets], []
    scenarios += filter(None, [resolved.at_middle])
    for edge, index in enumerate(span):
        if not np.any(histogram.above["rows"][edge + 1] - histogram.above["rows"][edge]):
            continue
        if index in layout.moved:
            by_label = ([x.buckets[2 * index + label] for x in pieces] for label in (0, 1))
            summaries.append(_sorted_curve(histogram, edge, *by_label).partial_summary(scenarios))
        elif index % 2 and np.any(histogram.weight[edge + 1] - histogram.weight[edge]):
            summaries.append(
                _tie_curve(histogram, edge, layout.cuts[index // 2]).partial_summary(scenarios)
            )
    return SpanSummary(histogram, summaries)


def _in_groups(parts: list[tuple[Part, Any]], rows: int) -> Iterator[list[tuple[Part, Any]]]:
    """Yield neighbouring parts in groups of up to this many rows, or singly if they are larger."""
    group: list[tuple[Part, Any]] = []
    size = 0
    for part, blocks in parts:
        if group and size + part.size > min(rows, _MOST_ROWS_A_SCATTER):
            yield group
            group, size = [], 0
        group.append((part, blocks))
        size += part.size
    yield group


def _joined(buckets: Sequence[_Bucket]) -> _Bucket:
    if len(buckets) == 1:
        return buckets[0]
    return {name: np.concatenate([bucket[name] for bucket in buckets]) for name in buckets[0]}


def _sorted_curve(
    histogram: Histogram, edge: int, negatives: list[_Bucket], positives: list[_Bucket]
) -> ConfusionCurve:
    """Return the curve of an even range, shifted by the counts above it."""
    whole = _joined(negatives + positives)
    positive = np.zeros(len(whole["score"]), dtype=np.bool_)
    positive[sum(len(bucket["score"]) for bucket in negatives) :] = True
    costs = None
    if (errors := whole.get("error_cost")) is not None:
        costs = {"tp": np.zeros(()), "fp": errors, "fn": errors, "tn": np.zeros(())}
    targets = Targets(Labels(positive), whole.get("weight"), costs)
    return ConfusionCurve.from_scores(targets, whole["score"], 1, above=histogram.point(edge))


def _tie_curve(histogram: Histogram, edge: int, score: float) -> ConfusionCurve:
    """Return the curve of an odd range, which is one step because its rows all tie."""
    start, end = histogram.point(edge), histogram.point(edge + 1)
    kind = np.float64 if histogram.totals.weighted else np.int64
    step = Table(
        thresholds=np.array([math.inf, score]),
        tp=np.array([start.tp, end.tp], dtype=kind),
        fp=np.array([start.fp, end.fp], dtype=kind),
        fn_cost_avoided=np.array([start.fn_cost_avoided, end.fn_cost_avoided]),
        fp_cost_incurred=np.array([start.fp_cost_incurred, end.fp_cost_incurred]),
    )
    return ConfusionCurve.from_counts(step, histogram.totals)
