"""Running resamples, and the spread of a mean cost within them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from costsweep import _core
from costsweep._measure.draws import Resampling, Units
from costsweep._measure.tasks import Advance, run_batches, share_threads
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.errors import UndefinedMetricWarning, muted, warn
from costsweep._spec.rows import Rows

_BATCHES = 64


def resample(
    measure: Callable[[Array], list[float]],
    units: Units,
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
                values = measure(units.draw(seed))
            yield values

    workers, _ = share_threads(threads, len(units.of_row), len(seeds), len(batches))
    values = np.array(run_batches(run, batches, workers, advance)).T
    return values if units.draws > 1 else np.full_like(values, math.nan)


def warn_if_often_undefined(name: str, estimate: float, values: Floats, confidence: float) -> None:
    lost = int(np.isnan(values).sum())
    if lost > len(values) * (1 - confidence) / 2 and not math.isnan(estimate):
        warn(
            f"{name} is undefined in {lost:,} of the {len(values):,} resamples, so its interval "
            "is unreliable. It needs more rows, or more clusters, of the rarer kind.",
            UndefinedMetricWarning,
        )


def cost_influence(rows: Rows, flagged: Array, units: Units, terms: Terms) -> Array:
    """How far one more draw of each unit would move the total of the per-row costs."""
    costs, label = rows.cost_of(flagged), rows.positive().astype(np.intp)
    totals = np.bincount(label, costs if rows.weights is None else costs * rows.weights, 2)
    if terms.scenario.prevalence is None:
        excess = costs - totals.sum() / sum(terms.totals.weight)
    else:  # each class keeps its share, whichever rows are drawn
        excess = (costs - (totals / terms.totals.weight)[label]) * np.array(terms.scale)[label]
    if units.weights is not None:
        excess *= units.weights
    return np.bincount(units.of_row[units.present], excess[units.present], units.count)


class Spread:
    """The standard error of a sum over units in a resample, over that in the rows themselves."""

    def __init__(self, influence: Floats, units: Units) -> None:
        influence = influence / (np.abs(influence).max() or 1)  # so that its squares are finite
        each = np.arange(units.count, dtype=np.uint32)
        everything = np.array([units.count], dtype=np.uint32)
        self._moments = [_core.DrawnSums(each, influence**k, everything) for k in (1, 2)]
        self._draws = units.draws
        self._own = self._of(
            np.ones(units.count, np.uint8) if units.copies is None else units.copies
        )

    def under(self, draws: Array) -> float:
        return self._of(draws) / self._own if self._own else 0.0

    def _of(self, draws: Array) -> float:
        total, squares = (moment.under(draws).item() for moment in self._moments)
        scatter = squares - total**2 / self._draws
        return math.sqrt(scatter) if scatter > 1e-9 * squares else 0.0  # else it is only rounding
