"""Running resamples."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from costsweep._engine import SamplingUnits
from costsweep._input.columns import Array, Floats
from costsweep._resample.options import Resampling
from costsweep._support.errors import UndefinedMetricWarning, muted, warn
from costsweep._support.tasks import Advance, run_batches, share_threads

_BATCHES = 64


def resample(
    measure: Callable[[Array], list[float]],
    units: SamplingUnits,
    resampling: Resampling,
    threads: int | None,
    advance: Advance,
) -> Floats:
    """A row for each number that ``measure`` gives, and a column for each resample."""
    seeds = resampling.seeds
    size = math.ceil(len(seeds) / _BATCHES)
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]

    def run(batch: list[int]) -> Iterator[list[float]]:
        for seed in batch:
            with muted():
                values = measure(draw(units, seed))
            yield values

    workers, _ = share_threads(threads, units.rows, len(seeds), len(batches))
    values = np.array(run_batches(run, batches, workers, advance)).T
    return values if units.draws > 1 else np.full_like(values, math.nan)


def draw(units: SamplingUnits, seed: int) -> Array:
    """How often each unit comes up in one resample."""
    if units.needs_multinomial:
        return np.random.default_rng(seed).multinomial(units.draws, units.copies / units.draws)
    return units.draw(seed)


def warn_if_often_undefined(name: str, estimate: float, values: Floats, confidence: float) -> None:
    lost = int(np.isnan(values).sum())
    if lost > len(values) * (1 - confidence) / 2 and not math.isnan(estimate):
        warn(
            f"{name} is undefined in {lost:,} of the {len(values):,} resamples, so its interval "
            "is unreliable. It needs more rows, or more clusters, of the rarer kind.",
            UndefinedMetricWarning,
        )
