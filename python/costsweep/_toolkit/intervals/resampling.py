"""Drawing resamples: the keywords that control it, and running it on all the rows or by group."""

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
from costsweep._core.scalars import as_share
from costsweep._core.threads import Advance, run_batches, thread_limit

_MOST_ROWS, _MOST_RESAMPLES = 2**32 - 1, 10**7
_FEWEST_UNITS = 5


class Resampling(NamedTuple):
    """The checked keywords. Each resample has its own seed, so threads change nothing."""

    seeds: Array
    confidence: float
    clusters: Array | None  # a number for each row
    drawn: str | None = None  # what those are, if a rule needs them
    units: float = math.inf  # how many of one size those are worth, if they hold several rows

    @property
    def resamples(self) -> int:
        return len(self.seeds)

    @property
    def has_too_few(self) -> bool:
        return bool(self.resamples) and self.units < _FEWEST_UNITS - 0.5

    def of_clusters(self, clusters: Array | None) -> "Resampling":
        if clusters is None or not self.resamples or not len(clusters):
            return self._replace(clusters=clusters)
        if np.ptp(clusters) > len(clusters):  # a small group's, numbered among all the rows'
            clusters = np.unique(clusters, return_inverse=True)[1]
        sizes = np.bincount(clusters - clusters.min()).astype(float)
        units = len(clusters) ** 2 / (sizes @ sizes) if sizes.max() > 1 else math.inf
        return self._replace(clusters=clusters, units=units)

    def warn_of_too_few(self, where: str) -> None:
        unit = self.drawn or "cluster"
        warn(
            f"The intervals{where} are unreliable, since they rest on fewer than {_FEWEST_UNITS} "
            f"{unit}s, or on so few large ones. Use more {unit}s."
        )


def read_resampling(
    rows: Rows, resamples: Any, confidence: Any, clusters: Any, seed: Any, *, optional: bool
) -> Resampling:
    if isinstance(resamples, bool) or not hasattr(resamples, "__index__"):
        raise TypeError(f"resamples must be a whole number, not {resamples!r}.")
    if resamples < 2 and not (optional and resamples == 0):
        advice = ", or 0 for no intervals" if optional else ""
        raise ValueError(f"resamples must be 2 or more, such as 1000{advice}, not {resamples}.")
    if resamples > _MOST_RESAMPLES:
        raise ValueError(
            f"resamples={resamples} is over the limit of {_MOST_RESAMPLES:,}. Try 1000."
        )
    if resamples and rows.size > _MOST_ROWS:
        raise ValueError(f"At most {_MOST_ROWS:,} rows can be resampled. Pass a sample of them.")
    confidence = as_share(confidence, "confidence", ends=False)
    try:
        generator = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        message = f"seed must be a whole number of 0 or more, a Generator or None, not {seed!r}."
        raise type(error)(message) from None
    seeds = generator.integers(2**64, size=operator.index(resamples), dtype=np.uint64)
    codes = None if clusters is None else rows.groups(clusters, "clusters").of_row
    if resamples and codes is not None and not codes.any():
        raise ValueError("clusters puts every row in one cluster. Resampling needs many.")
    found = Resampling(seeds, confidence, None)
    if resamples and rows.rule:
        found = found._replace(drawn=rows.rule.stated.unit if codes is None else "cluster")
        codes = rows.rule.clusters(codes, "For the figures without intervals, pass resamples=0.")
    if 0 < resamples < (needed := math.ceil(2 / (1 - confidence) - 1.001)):
        warn(
            f"{resamples:,} resamples cannot give a confidence of {format_percent(confidence)}, so "
            f"the intervals are too narrow. That takes {needed:,}, and is steady at "
            f"{25 * (needed + 1):,}."
        )
    if (found := found.of_clusters(codes)).has_too_few:
        found.warn_of_too_few("")
    return found


# What the kernel draws in one call, which Ctrl-C cannot stop.
_ROWS_A_BATCH, _MOST_IN_A_BATCH = 1 << 23, 1000


class Resampled(NamedTuple):
    """One model's numbers, with a column for each resample."""

    measures: Floats
    spreads: Floats


def resample(
    models: Sequence[ResampledModel],
    units: SamplingUnits,
    resampling: Resampling,
    threads: int | None,
    advance: Advance,
) -> list[Resampled]:
    resampler, seeds = Resampler(units, models), resampling.seeds
    size = min(math.ceil(_ROWS_A_BATCH / (units.rows * len(models))), _MOST_IN_A_BATCH)
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]

    workers = min(thread_limit(threads, units.rows * len(seeds)), len(batches))
    values = np.concatenate(run_batches(resampler.measure, batches, workers, advance, steps=len)).T
    if units.draws < 2:
        values[:] = math.nan
    counts = (count for model in models for count in (model.measures, model.spreads))
    parts = [values[a:b] for a, b in itertools.pairwise([0, *itertools.accumulate(counts)])]
    return list(map(Resampled, parts[0::2], parts[1::2]))


def warn_if_often_undefined(name: str, estimate: float, values: Floats, confidence: float) -> None:
    lost = int(np.isnan(values).sum())
    if lost > len(values) * (1 - confidence) / 2 and not math.isnan(estimate):
        warn(
            f"{name} is undefined in {lost:,} of the {len(values):,} resamples, so its interval "
            "is unreliable. It needs more rows, or more clusters, of the rarer kind.",
            UndefinedMetricWarning,
        )


_T = TypeVar("_T")
_GROUPS_A_THREAD = 8


class ByGroup:
    """Any rule is applied to all the rows first, so each group keeps the alerts that it got."""

    def __init__(
        self, rows: Rows, groups: Groups, models: Sequence[ScoredRows], *, retuned: bool
    ) -> None:
        if rows.rule:
            rows.rule.check_groups(groups, retuned=retuned)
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
        """By index, for the groups that weigh anything and whose totals ``resolve`` takes. ``work``
        is also told how many threads it may use.
        """
        count, given, few = len(self._names), resampling.clusters, []
        clusters = [None] * count if given is None else self._partition.split(given)
        # With many groups, each thread takes its own. With a few, they share each one's resamples.
        allowed = thread_limit(threads, self._size * (1 + resampling.resamples))
        workers = allowed if resampling.resamples and count >= _GROUPS_A_THREAD * allowed else 1

        def on_group(i: int) -> list[tuple[int, _T]]:
            models = [self.rows.model_in(i, model) for model in range(self._models)]
            if not (totals := models[0].totals()).has_usable_weight:
                return []
            try:
                resolve(totals)
            except ValueError:  # the values are good, so this is about the group's totals
                return []
            if (
                own := resampling.of_clusters(clusters[i])
            ).has_too_few and not resampling.has_too_few:
                few.append(i)
            with muted():
                return [(i, work(i, models, own, allowed // workers))]

        found = dict(itertools.chain.from_iterable(run_batches(on_group, range(count), workers)))
        if few:
            names = short_listing([repr(self._names[i]) for i in sorted(few)])
            resampling.warn_of_too_few(f" in the group{'s' * (len(few) > 1)} {names}")
        return found
