"""The stream's own what-if: other budgets and snoozes, and the lead times that they give."""

import datetime as dt
import math
from typing import NamedTuple

import numpy as np

from costsweep._core.engine import ResolvedScenario, Rows, ScoredRows, Table
from costsweep._core.input.times import describe_length, in_seconds
from costsweep._core.spec.scenario import replace
from costsweep._toolkit.explorer.page import costs_at
from costsweep._toolkit.policies.episodes import Episodes

# A lead time takes a replay, so the page has it only for the thresholds that win as the cost of a
# miss moves by these factors.
_FACTORS = np.geomspace(1 / 30, 30, 21)
_MOST_REPLAYED = 3 * 10**7  # rows, for each model


class Variant(NamedTuple):
    """The rows under one alerting rule, with its name in the page's address and in its control."""

    key: str
    label: str
    rows: Rows


def variants_of(rows: Rows) -> list[Variant]:
    """Return the stated rule, and then any with half or double its budget or its snooze."""
    scenario = rows.scenario
    budget, snooze = scenario.max_alerts if scenario.per is not None else None, scenario.snooze
    variants = [Variant("stated", "As stated", rows)]

    def add(key: str, label: str, **changed: object) -> None:
        variants.append(
            Variant(key, label, rows.under(replace(scenario, **changed)).with_whole_budgets())
        )

    for word, factor in (("half", 0.5), ("double", 2)):
        if isinstance(budget, float) and 1 <= budget * factor < math.inf:
            places = math.floor(budget * factor)
            add(f"{word}_budget", f"{word.title()} the budget: {places:,}", max_alerts=places)
    for word, factor in (("half", 0.5), ("double", 2)):
        if snooze is not None and 0 < in_seconds(snooze) < math.inf:
            length: dt.timedelta | float = snooze * factor
            add(
                f"{word}_snooze",
                f"{word.title()} the snooze: {describe_length(length)}",
                snooze=length,
            )
    return variants


def lead_times(
    rows: Rows, model: ScoredRows, points: Table, resolved: ResolvedScenario, min_cases: int
) -> dict[int, str]:
    """Write the median lead time at the points that are likeliest to win, by their places.

    The median of fewer than ``min_cases`` catches would tell of one episode, and is left out.
    """
    if rows.scenario.episode is None:
        return {}
    incurred, avoided = costs_at(points, rows.scenario, resolved)
    factors = sorted(_FACTORS, key=lambda x: abs(math.log(x)))
    barred = np.where(resolved.feasible_column(points, 1), 0, math.inf)
    places = dict.fromkeys(
        int(np.argmin(barred + incurred - round(x, 12) * avoided)) for x in factors
    )
    found = {}
    for i in list(places)[: max(1, _MOST_REPLAYED // rows.size)]:
        episodes = Episodes.of(rows, model, float(points.thresholds[i]))
        if episodes and len(episodes.caught.row) >= min_cases:
            found[i] = episodes.median_lead()
    return found
