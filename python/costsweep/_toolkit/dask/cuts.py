"""The first passes, which sample and count the scores to decide where to cut them into ranges."""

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
    check_size,
)
from costsweep._core.input.labels import as_label_column, check_labels, distinct_labels
from costsweep._core.spec.costs import Costs, by_outcome, cost_names, look_up_column
from costsweep._core.spec.scenario import Scenario, refuse_rule, replace
from costsweep._toolkit.dask.graph import Graph
from costsweep._toolkit.dask.partitions import (
    Column,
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

# A sample has about this many scores in all, within these bounds on the rows that each stands for.
_SAMPLES, _FEWEST_ROWS_A_SAMPLE, _MOST_ROWS_A_SAMPLE = 1 << 15, 64, 8192


class PartitionSample(NamedTuple):
    size: int
    seen: Any = ()  # labels, or a sample of scores
    scale: Scale = Scale(PRECISIONS[0], 0, 0)


class SampledModel(NamedTuple):
    """One model's rows, ready for more passes."""

    job: Job
    parts: list[tuple[Part, Any]]
    samples: list[PartitionSample]

    @property
    def scale(self) -> Scale:
        precisions, least, greatest = zip(*(sample.scale for sample in self.samples), strict=True)
        return Scale(max(precisions, key=PRECISIONS.index), min(least), max(greatest))

    def cuts(self, ranges: int) -> list[float]:
        """Falling quantiles. A score that alone would fill a range is always among them."""
        scores: Floats = np.concatenate([x.seen for x in self.samples], dtype=np.float64)
        weights = np.concatenate([np.full(len(x.seen), x.size / len(x.seen)) for x in self.samples])
        levels = np.linspace(0, 1, ranges + 1)[1:-1]
        cuts = np.quantile(scores, levels, weights=weights, method="inverted_cdf")
        return (np.unique(cuts)[::-1] + 0.0).tolist()  # type: ignore[no-any-return]


def sample_models(
    graph: Graph,
    y_true: Any,
    scores: dict[str, Any],
    scenario: Scenario,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
) -> list[SampledModel]:
    """``scores`` are by the names that errors give them."""
    refuse_rule(scenario, "Dask")
    scenario, costs = _name_costs(scenario, cost_data)
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    columns = as_columns(graph, {"y_true": y_true} | scores | weights | costs)
    found = _sample_blocks(graph, columns, scores)
    sizes = {name: x.sizes or [each.size for each in found[name]] for name, x in columns.items()}
    rows = sum(sizes["y_true"])
    for name, each in sizes.items():
        check_size(rows, name, sum(each))
    check_not_empty(rows)
    _check_labels(found["y_true"], pos_label)

    def model(name: str) -> SampledModel:
        sized = {x: columns[x]._replace(sizes=sizes[x]) for x in ("y_true", name, *weights, *costs)}
        samples = [sample for sample in found[name] if sample.size]
        return SampledModel(
            Job(scenario, pos_label, rows, name), make_parts(graph, sized, name), samples
        )

    return list(map(model, scores))


def _name_costs(scenario: Scenario, cost_data: Any) -> tuple[Scenario, dict[str, Any]]:
    """Arrays of costs become named columns too, so that no task carries a whole one."""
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
    graph: Graph, columns: dict[str, Column], scores: dict[str, Any]
) -> dict[str, list[PartitionSample]]:
    tasks = {}
    for name, column in columns.items():
        if name in scores:
            look = functools.partial(_sample_scores, name, _SAMPLES / len(column.blocks))
        elif name == "y_true" or not column.sizes:
            look = functools.partial(_measure, name)
        else:
            continue
        tasks[name] = graph.list_of(
            graph.task("sample", _look_at, look, block_of(graph, column, i), column.field, i)
            for i in range(len(column.blocks))
        )
    return dict(zip(tasks, graph.compute(tasks.values()), strict=True))


def _look_at(look: Any, block: Any, field: int | None, index: int) -> PartitionSample:
    values = unpack(block, field)
    with in_partition(index):
        return look(values, index) if len(values) else PartitionSample(0)


def _sample_scores(name: str, wanted: float, values: Any, seed: int) -> PartitionSample:
    scores = as_scores(values, name)
    size = min(max(wanted, len(scores) / _MOST_ROWS_A_SAMPLE), len(scores) / _FEWEST_ROWS_A_SAMPLE)
    sample = scores[np.random.default_rng(seed).integers(len(scores), size=math.ceil(size))]
    if not np.isfinite(sample).all():  # any other bad score shows in the next pass
        check_finite(scores, name)
    return PartitionSample(len(scores), sample, scale_of(values, name))


def _measure(name: str, values: Any, _: int) -> PartitionSample:
    labels = _labels_in(as_label_column(values, name)) if name == "y_true" else ()
    return PartitionSample(len(values), labels)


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


# Where to cut the scores, which ranges of them move, and which task sorts each.
#
# Even ranges lie between the cuts. Odd ones hold the ties at a cut, of which only sums travel.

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
    cuts: list[float],
    histogram: Histogram,
    goals: Iterable[tuple[ResolvedScenario, Criterion | None]],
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
    histogram: Histogram, goals: Iterable[tuple[ResolvedScenario, Criterion | None]]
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
