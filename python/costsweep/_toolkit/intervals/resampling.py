"""Resampling: its checked settings, and the loops that run it on all the rows or by group."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from costsweep._core.engine import (
    GroupedRows,
    Groups,
    Partition,
    ResampledModel,
    Resampler,
    Rows,
    SamplingUnits,
    ScoredRows,
    Totals,
)
from costsweep._core.errors import UndefinedMetricWarning, muted, warn
from costsweep._core.formatting import format_percent, short_listing
from costsweep._core.input.columns import Array, Floats
from costsweep._core.messages import Message, Remedy, as_term
from costsweep._core.scalars import as_share
from costsweep._core.threads import Advance, run_batches, thread_limit

_MOST_ROWS, _MOST_RESAMPLES = 2**32 - 1, 10**7
_FEWEST_UNITS = 5  # an interval from fewer clusters, periods or episodes gets a warning
_WITHOUT_INTERVALS = Message("For the figures without intervals, pass `resamples=0`.")

# The most rows and resamples that the kernel draws in one call, between two signs of progress.
_ROWS_A_BATCH, _MOST_IN_A_BATCH, _FEW_MODELS = 1 << 23, 1000, 16

_T = TypeVar("_T")
_GROUPS_A_THREAD = 8


class Resampling(NamedTuple):
    """The checked settings of a bootstrap.

    Each resample has its own seed, so the number of threads changes no result.
    """

    seeds: Array
    confidence: float
    clusters: Array | None  # the number of each row's cluster
    drawn: str | None = None  # under an alerting rule: "period", "episode" or "cluster"
    units: float = math.inf  # the effective number of clusters, or inf if rows are drawn singly
    is_of_a_group: bool = False  # groups may be very many, so they get only what they report

    @property
    def resamples(self) -> int:
        return len(self.seeds)

    @property
    def has_too_few(self) -> bool:
        """Whether there are too few clusters for narrow intervals."""
        return bool(self.resamples) and self.units < _FEWEST_UNITS - 0.5

    def of_clusters(self, clusters: Array | None) -> "Resampling":
        """Return the same settings for these clusters, with their effective number."""
        if clusters is None or not self.resamples or not len(clusters):
            return self._replace(clusters=clusters)
        if np.ptp(clusters) > len(clusters):  # a small group's clusters keep the whole's numbers
            clusters = np.unique(clusters, return_inverse=True)[1]
        sizes = np.bincount(clusters - clusters.min()).astype(float)
        units = len(clusters) ** 2 / (sizes @ sizes) if sizes.max() > 1 else math.inf
        return self._replace(clusters=clusters, units=units)

    def warn_of_too_few(self, where: str) -> None:
        """Warn that there are too few clusters. ``where`` follows the words "The intervals"."""
        unit = self.drawn or "cluster"
        warn(
            f"The intervals{where} are wide, since they rest on fewer than {_FEWEST_UNITS} "
            f"{unit}s, or on so few large ones. Use more {unit}s."
        )


def read_resampling(
    rows: Rows, resamples: Any, confidence: Any, clusters: Any, seed: Any, *, optional: bool
) -> Resampling:
    """Check the keywords of a bootstrap, and draw a seed for each resample.

    If intervals are ``optional``, ``resamples`` may be 0.
    """
    if isinstance(resamples, bool) or not hasattr(resamples, "__index__"):
        raise TypeError(f"resamples must be a whole number, not {resamples!r}.")
    if resamples < 2 and not (optional and resamples == 0):
        advice = ", or 0 for no intervals" if optional else ""
        raise ValueError(
            Message(
                "`resamples` must be 2 or more, such as 1000{advice}, not {resamples}.",
                advice=advice,
                resamples=resamples,
            )
        )
    if resamples > _MOST_RESAMPLES:
        raise ValueError(
            Message(
                "`resamples=`{resamples} is over the limit of {most:,}. Try 1000.",
                resamples=resamples,
                most=_MOST_RESAMPLES,
            )
        )
    if resamples and rows.size > _MOST_ROWS:
        raise ValueError(f"At most {_MOST_ROWS:,} rows can be resampled. Pass a sample of them.")
    confidence = as_share(confidence, "confidence", ends=False)
    if resamples:
        resamples = _enough_for(confidence, operator.index(resamples))
    seeds = draw_seeds(seed, operator.index(resamples))
    codes = None if clusters is None else rows.groups(clusters, "clusters").of_row
    if resamples and codes is not None and not codes.any():
        raise ValueError(
            Message("`clusters` puts every row in one cluster. Resampling needs many.")
        )
    resampling = Resampling(seeds, confidence, None)
    if resamples and rows.rule:
        resampling = resampling._replace(drawn=rows.rule.unit if codes is None else "cluster")
        codes = rows.rule.clusters(codes, _WITHOUT_INTERVALS)
    if (resampling := resampling.of_clusters(codes)).has_too_few:
        resampling.warn_of_too_few("")
    return resampling


def draw_seeds(seed: Any, count: int) -> Array:
    """Check the keyword ``seed``, and draw seeds for the kernel from it."""
    try:
        generator = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        message = Message(
            "`seed` must be a whole number of 0 or more{or_else}, not {seed!r}.",
            or_else=Remedy("other kinds of seed", ", a Generator or None"),
            seed=seed,
        )
        raise type(error)(message) from None
    return generator.integers(2**64, size=count, dtype=np.uint64)


def _enough_for(confidence: float, resamples: int) -> int:
    """Return the number of resamples to draw, which must leave one in each tail."""
    needed = math.ceil(2 / (1 - confidence) - 1.001)
    if needed > _MOST_RESAMPLES:
        raise ValueError(
            Message(
                "`confidence=`{confidence} needs more than the limit of {most:,} resamples. "
                "Try 0.999.",
                confidence=confidence,
                most=_MOST_RESAMPLES,
            )
        )
    if resamples < needed:
        warn(
            f"{resamples:,} resamples cannot give a confidence of {format_percent(confidence)}, so "
            f"{needed:,} are drawn. The intervals are steady at {25 * (needed + 1):,}."
        )
    return max(resamples, needed)


class Resampled(NamedTuple):
    """One model's measures and standard errors, with a column for each resample."""

    measures: Floats
    spreads: Floats


def resample(
    models: Sequence[ResampledModel],
    units: SamplingUnits,
    resampling: Resampling,
    threads: int | None,
    advance: Advance,
) -> list[Resampled]:
    """Measure every model on the same resamples, in batches that threads share."""
    resampler, seeds = Resampler(units, models), resampling.seeds
    # The kernel is quicker with several resamples for each model, so many models make long batches.
    size = min(
        math.ceil(_ROWS_A_BATCH / (units.rows * min(len(models), _FEW_MODELS))), _MOST_IN_A_BATCH
    )
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]

    workers = min(thread_limit(threads, units.rows * len(seeds)), len(batches))
    values = np.concatenate(run_batches(resampler.measure, batches, workers, advance, steps=len)).T
    if units.draws < 2:
        values[:] = math.nan
    counts = (count for model in models for count in (model.measures, model.spreads))
    parts = [values[a:b] for a, b in itertools.pairwise([0, *itertools.accumulate(counts)])]
    return list(map(Resampled, parts[0::2], parts[1::2]))


def is_often_undefined(defined: int, resampling: Resampling) -> bool:
    """Return whether the other resamples, in which a measure is NaN, would fill a tail."""
    return resampling.resamples - defined > resampling.resamples * (1 - resampling.confidence) / 2


def warn_if_often_undefined(
    name: str, estimate: float, values: Floats, resampling: Resampling
) -> None:
    """Warn if a measure is NaN in more resamples than one tail of its interval holds."""
    lost = int(np.count_nonzero(np.isnan(values)))
    if is_often_undefined(len(values) - lost, resampling) and not math.isnan(estimate):
        warn(
            Message(
                "{name} is undefined in {lost:,} of the {resamples:,} resamples, so its interval "
                "is wide. It needs more rows, or more clusters, of the rarer kind.",
                name=as_term(name),
                lost=lost,
                resamples=len(values),
            ),
            UndefinedMetricWarning,
        )


class ByGroup:
    """Some models' rows, split into groups.

    Any alerting rule is applied to all the rows first, so each group keeps the alerts that it got.
    """

    def __init__(self, rows: Rows, groups: Groups, models: Sequence[ScoredRows]) -> None:
        self._names, self._size = groups.names, rows.size
        self._partition = Partition.by_group(groups.of_row, len(groups.names))
        self.rows, self._models = GroupedRows(self._partition, models), len(models)

    def map(
        self,
        work: Callable[[int, list[ScoredRows], Resampling, int], _T],
        resampling: Resampling,
        resolve: Callable[[Totals], object],
        threads: int | None,
    ) -> dict[int, _T]:
        """Call ``work`` on each group, and return the results by the group's index.

        ``work`` gets the index, the models' rows in the group, the group's resampling and the
        number of threads that it may use. A group is left out if it weighs nothing, or if
        ``resolve`` raises ValueError on its totals.
        """
        count, all_clusters, too_few_units = len(self._names), resampling.clusters, []
        clusters = [None] * count if all_clusters is None else self._partition.split(all_clusters)
        # With many groups, each thread takes whole groups. With few, threads share the resamples.
        most_threads = thread_limit(threads, self._size * (1 + resampling.resamples))
        workers = (
            most_threads if resampling.resamples and count >= _GROUPS_A_THREAD * most_threads else 1
        )

        of_a_group = resampling._replace(is_of_a_group=True)

        def on_group(i: int) -> list[tuple[int, _T]]:
            models = [self.rows.model_in(i, model) for model in range(self._models)]
            if not (totals := models[0].totals()).has_usable_weight:
                return []
            try:
                resolve(totals)
            except ValueError:  # the rows were checked, so only the group's totals can be at fault
                return []
            in_group = of_a_group.of_clusters(clusters[i])
            if in_group.has_too_few and not resampling.has_too_few:
                too_few_units.append(i)
            with muted():
                return [(i, work(i, models, in_group, most_threads // workers))]

        results = dict(itertools.chain.from_iterable(run_batches(on_group, range(count), workers)))
        if too_few_units:
            names = short_listing([repr(self._names[i]) for i in sorted(too_few_units)])
            resampling.warn_of_too_few(f" in the group{'s' * (len(too_few_units) > 1)} {names}")
        return results
