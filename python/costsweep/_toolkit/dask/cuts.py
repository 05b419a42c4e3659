"""The first passes, which sample and count the scores to decide where to cut them into ranges.

The ranges are numbered from the highest scores down. Even ranges lie between the cuts. Odd ones
hold the rows that tie with a cut, of which only sums travel. A `Layout` says where the cuts are,
which ranges move, and which task sorts each.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import (
    Criterion,
    Point,
    ResolvedScenario,
    Table,
    Totals,
    steps_that_matter,
)
from costsweep._core.input.columns import (
    Array,
    Floats,
    as_scores,
    check_finite,
    check_not_empty,
    check_same_order,
    check_size,
    pandas_index,
)
from costsweep._core.input.labels import as_label_column, check_labels, distinct_labels
from costsweep._core.spec.costs import (
    Costs,
    array_cost_indexes,
    by_outcome,
    cost_names,
    look_up_column,
)
from costsweep._core.spec.scenario import Scenario, refuse_rule, replace
from costsweep._toolkit.dask.graph import Graph
from costsweep._toolkit.dask.indexes import IndexDigest, check_digests
from costsweep._toolkit.dask.partitions import (
    BlockColumn,
    DividedPart,
    Job,
    Part,
    as_columns,
    block_of,
    cost_column,
    divide,
    in_partition,
    make_parts,
    unpack,
)
from costsweep._toolkit.precision import PRECISIONS, Scale, scale_of

# The sample has about this many scores in all, and each stands for a number of rows in this range.
_SAMPLES, _FEWEST_ROWS_A_SAMPLE, _MOST_ROWS_A_SAMPLE = 1 << 15, 64, 8192

_TERMS_A_SUM = 16  # histograms that one task adds up

# To receive and sort a task's rows, a worker needs about four times their size in memory.
_FEWEST_ROWS_A_TASK, _MOST_ROWS_A_TASK, _FEWEST_TASKS = 1 << 15, 1 << 22, 4
_ROWS_WORTH_A_THREAD = 1 << 20
_FEWEST_ROWS_A_CELL = 256  # in an average part, whose histogram must be far smaller than its rows


class _PartitionSample(NamedTuple):
    """What the first pass learns of one partition of one column."""

    size: int
    seen: Any = ()  # the distinct labels, or a sample of the scores
    scale: Scale = Scale(PRECISIONS[0], 0, 0)
    digest: IndexDigest | None = None  # of a series that does not share its blocks with all others


class SampledModel(NamedTuple):
    """One model's rows after the first pass, with a sample of its scores."""

    job: Job
    parts: list[tuple[Part, Any]]  # each with a reference to its blocks
    samples: list[_PartitionSample]

    @property
    def scale(self) -> Scale:
        """The precision and the extremes of the scores, over all the partitions."""
        precisions, least, greatest = zip(*(sample.scale for sample in self.samples), strict=True)
        return Scale(max(precisions, key=PRECISIONS.index), min(least), max(greatest))

    @property
    def scores(self) -> Floats:
        """The sample of the scores, with the greatest of them all."""
        return np.concatenate([[self.scale.greatest], *(x.seen for x in self.samples)])

    def cuts(self, ranges: int) -> list[float]:
        """Return falling quantiles of the scores, which cut them into about this many ranges.

        A score that would fill a range by itself is always among them.
        """
        scores: Floats = np.concatenate([x.seen for x in self.samples], dtype=np.float64)
        weights = np.concatenate([np.full(len(x.seen), x.size / len(x.seen)) for x in self.samples])
        levels = np.linspace(0, 1, ranges + 1)[1:-1]
        cuts = np.quantile(scores, levels, weights=weights, method="inverted_cdf")
        return (np.unique(cuts)[::-1] + 0.0).tolist()  # type: ignore[no-any-return]


class Histogram(NamedTuple):
    """Sums over the rows above each edge of the ranges of scores.

    Each array has a row for each edge, and a column for each label. There are sums of "rows", and
    perhaps of "weight", "error_cost" and "refunds". The last edge is always below every score.
    """

    above: dict[str, Floats]
    totals: Totals

    @property
    def weight(self) -> Floats:
        """The weight above each edge, which without weights is the number of rows."""
        return self.above.get("weight", self.above["rows"])

    def at(self, edges: Sequence[int]) -> "Histogram":
        """Return the histogram with only these edges, and the last."""
        return self._replace(above={name: x[[*edges, -1]] for name, x in self.above.items()})

    def point(self, edge: int) -> Point:
        """Return the point of the curve that flags every row above an edge."""
        fp, tp = self.weight[edge]
        costs = self.above.get("error_cost")
        incurred, avoided = (0, 0) if costs is None else costs[edge]
        return Point(math.inf, tp=tp, fp=fp, fn_cost_avoided=avoided, fp_cost_incurred=incurred)


class Layout(NamedTuple):
    """Where the scores are cut, which ranges move, and which task sorts each."""

    cuts: list[float]  # falling
    moved: frozenset[int]  # the even ranges whose rows move, to be sorted
    spans: list[range]  # the neighbouring ranges that each sorting task takes

    @property
    def is_pruned(self) -> bool:
        """Whether the rows of some even range stay behind."""
        return len(self.moved) <= len(self.cuts)


def sample_models(
    graph: Graph,
    y_true: Any,
    scores: dict[str, Any],
    scenario: Scenario,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
) -> list[SampledModel]:
    """Run the first pass, which checks the sizes and labels and samples each model's scores.

    The keys of ``scores`` are the names that errors give the models' columns.
    """
    refuse_rule(scenario, "Dask")
    indexes = array_cost_indexes(scenario.costs)
    scenario, costs = _name_costs(scenario, cost_data)
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    inputs = {"y_true": y_true} | scores | weights | costs
    columns = as_columns(graph, inputs)
    indexes |= {name: pandas_index(inputs[name]) for name, x in columns.items() if x.in_memory}
    indexes = {name: index for name, index in indexes.items() if index is not None}
    check_same_order(indexes)
    frames = {tuple(x.blocks) for x in columns.values() if x.field is not None}
    by_column = _sample_blocks(graph, columns, scores, len(frames) + bool(indexes) > 1)
    sizes = {
        name: x.sizes or [each.size for each in by_column[name]] for name, x in columns.items()
    }
    rows = sum(sizes["y_true"])
    for name, each in sizes.items():
        check_size(rows, name, sum(each))
    check_not_empty(rows)
    _check_labels(by_column["y_true"], pos_label)
    if frames:
        digests = {name: [x.digest for x in each if x.digest] for name, each in by_column.items()}
        check_digests(digests | {name: [IndexDigest.of(x)] for name, x in indexes.items()})

    def model(name: str) -> SampledModel:
        sized = {x: columns[x]._replace(sizes=sizes[x]) for x in ("y_true", name, *weights, *costs)}
        samples = [sample for sample in by_column[name] if sample.size]
        return SampledModel(
            Job(scenario, pos_label, rows, name), make_parts(graph, sized, name), samples
        )

    return list(map(model, scores))


def count_ranges(graph: Graph, job: Job, cuts: list[float], parts: list[tuple[Part, Any]]) -> Any:
    """Add the tasks that make the histogram of all the rows, and return a reference to it.

    No row moves.
    """
    count = functools.partial(_count_part, job, cuts)
    terms = [graph.task("count", functools.partial(count, part), blocks) for part, blocks in parts]
    while len(terms) > 1:
        groups = (terms[i : i + _TERMS_A_SUM] for i in range(0, len(terms), _TERMS_A_SUM))
        terms = [graph.task("add", add_histograms, graph.list_of(group)) for group in groups]
    return terms[0]


def histogram_of(job: Job, part: DividedPart) -> Histogram:
    """Return the histogram of one part's rows."""
    sums, by_range = part.partition.totals(part.rows.targets), {"rows": part.partition.sizes}
    if part.totals.weighted:
        by_range["weight"] = sums.weight
    if cost_names(job.scenario.costs):
        by_range |= {"error_cost": sums.error_cost, "refunds": sums.refunds}
    above = {
        name: np.append([0, 0], x).reshape(-1, 2).cumsum(axis=0) for name, x in by_range.items()
    }
    return Histogram(above, part.totals)


def add_histograms(terms: Sequence[Histogram]) -> Histogram:
    """Add up histograms that have the same edges."""
    # NumPy sums along the last axis in pairs, which keeps the rounding small.
    above = {x: np.stack([term.above[x] for term in terms], -1).sum(-1) for x in terms[0].above}
    last = Histogram(above, terms[0].totals).point(-1)
    return Histogram(above, Totals.merge([term.totals for term in terms], last))


def whole_layout(model: SampledModel, threads: int) -> Layout:
    """Return a layout that sorts every row, and shares the tasks evenly among the threads."""
    rows = model.job.rows
    needed = math.ceil(rows / _MOST_ROWS_A_TASK)
    even = min(threads * math.ceil(needed / threads), rows // _ROWS_WORTH_A_THREAD)
    cuts = model.cuts(max(needed, even, min(_FEWEST_TASKS, math.ceil(rows / _FEWEST_ROWS_A_TASK))))
    starts = range(0, 2 * len(cuts) + 1, 2)
    return Layout(cuts, frozenset(starts), _spans(starts, cuts))


def fine_cuts(model: SampledModel) -> list[float]:
    """Return the cuts for a histogram. The more cells it has, the fewer rows must be sorted."""
    rows = model.job.rows
    cells = min(math.isqrt(rows) // 4, rows // len(model.parts) // _FEWEST_ROWS_A_CELL)
    return model.cuts(max(cells, math.ceil(rows / _MOST_ROWS_A_TASK)))


def pruned_layout(
    cuts: list[float],
    histogram: Histogram,
    goals: Iterable[tuple[ResolvedScenario, Criterion | None]],
) -> Layout:
    """Return a layout that moves only the ranges that could change the answer to a goal.

    Neighbouring ranges are joined if both move or both stay, up to the size of a task.
    """
    sizes = np.diff(histogram.above["rows"].sum(axis=1))
    has_both_classes = histogram.weight[-1].all()
    matters = _ranges_that_matter(histogram, goals) if has_both_classes else set(range(len(sizes)))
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


def _name_costs(scenario: Scenario, cost_data: Any) -> tuple[Scenario, dict[str, Any]]:
    """Return the scenario with every per-row cost named, and the columns of those costs.

    Arrays of costs become named columns too, so that no task carries a whole one.
    """
    columns = {cost_column(x): look_up_column(x, cost_data) for x in cost_names(scenario.costs)}
    if not isinstance(scenario.costs, Costs):
        return scenario, columns
    costs = by_outcome(scenario.costs)
    for outcome, cost in costs.items():
        if isinstance(cost, np.ndarray):
            costs[outcome] = name = f"the {outcome} cost"
            columns[cost_column(name)] = cost
    return replace(scenario, costs=Costs(**costs)), columns


def _sample_blocks(
    graph: Graph, columns: dict[str, BlockColumn], scores: dict[str, Any], with_indexes: bool
) -> dict[str, list[_PartitionSample]]:
    """Sample each partition of the scores, the labels and any column of unknown size."""
    tasks = {}
    for name, column in columns.items():
        if name in scores:
            sampler = functools.partial(_sample_scores, name, _SAMPLES / len(column.blocks))
        elif name == "y_true" or not column.sizes:
            sampler = functools.partial(_count_rows, name)
        else:
            continue
        if with_indexes and column.field is not None:
            sampler = functools.partial(_with_digest, sampler)
        tasks[name] = graph.list_of(
            graph.task(
                "sample", _sample_block, sampler, block_of(graph, column, i), column.field, i
            )
            for i in range(len(column.blocks))
        )
    return dict(zip(tasks, graph.compute(tasks.values()), strict=True))


def _sample_block(sampler: Any, block: Any, field: int | None, index: int) -> _PartitionSample:
    values = unpack(block, field)
    with in_partition(index):
        return sampler(values, index) if len(values) else _PartitionSample(0)


def _with_digest(sampler: Any, values: Any, number: int) -> _PartitionSample:
    sample: _PartitionSample = sampler(values, number)
    index = pandas_index(values)
    return sample if index is None else sample._replace(digest=IndexDigest.of(index))


def _sample_scores(name: str, wanted: float, values: Any, seed: int) -> _PartitionSample:
    scores = as_scores(values, name)
    size = min(max(wanted, len(scores) / _MOST_ROWS_A_SAMPLE), len(scores) / _FEWEST_ROWS_A_SAMPLE)
    sample = scores[np.random.default_rng(seed).integers(len(scores), size=math.ceil(size))]
    if not np.isfinite(sample).all():  # any other bad score shows in the next pass
        check_finite(scores, name)
    return _PartitionSample(len(scores), sample, scale_of(values, name))


def _count_rows(name: str, values: Any, _: int) -> _PartitionSample:
    """Count a partition's rows and, if they are the labels, find the distinct ones."""
    labels = _distinct_labels(as_label_column(values, name)) if name == "y_true" else ()
    return _PartitionSample(len(values), labels)


def _distinct_labels(column: Array) -> list[Any]:
    if column.dtype.kind in "biu":
        least, greatest = column.min().item(), column.max().item()
        if greatest - least <= 1:
            return list({least, greatest})
    return distinct_labels(column, "y_true")


def _check_labels(samples: Sequence[_PartitionSample], pos_label: Any) -> None:
    """Check all the partitions' labels together.

    An error blames the partition that brings the last label that it lists.
    """
    labels: dict[Any, None] = {}
    for index, sample in enumerate(samples):
        if len(labels) <= 2 and not labels.keys() >= set(sample.seen):
            labels |= dict.fromkeys(sample.seen)
            latest = index
    with in_partition(latest):
        check_labels(np.array(list(labels), dtype=object), pos_label)


def _count_part(job: Job, cuts: list[float], part: Part, blocks: list[list[Any]]) -> Histogram:
    return histogram_of(job, divide(job, cuts, part, blocks))


def _ranges_that_matter(
    histogram: Histogram, goals: Iterable[tuple[ResolvedScenario, Criterion | None]]
) -> set[int]:
    """Return the numbers of the ranges that could change the answer to any goal."""

    def by_label(name: str) -> list[Any]:
        sums = histogram.above.get(name)
        return [None, None] if sums is None else list(sums.T.copy())

    (fp, tp), (incurred, avoided) = histogram.weight.T.copy(), by_label("error_cost")
    edges = Table(np.zeros(len(tp)), tp, fp, avoided, incurred)
    fp_refunds, fn_refunds = by_label("refunds")
    return {i for goal in goals for i in steps_that_matter(edges, fp_refunds, fn_refunds, *goal)}


def _spans(starts: Iterable[int], cuts: list[float]) -> list[range]:
    """Return the ranges from each start up to the next, or to the end."""
    return list(itertools.starmap(range, itertools.pairwise([*starts, 2 * len(cuts) + 1])))
