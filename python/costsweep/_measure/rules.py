"""Rules for picking one threshold among the feasible ones."""

from collections.abc import Callable
from typing import NamedTuple

from costsweep._measure.terms import SLACK, Terms

# The kernel's kinds of goal.
_COUNTS, _STAKES = range(2)


class Goal(NamedTuple):
    """What the kernel minimises, with prices for raw counts or stakes."""

    kind: int
    per_miss: float
    per_alarm: float
    tolerance: float


def _weigh_classes(terms: Terms, all_alarms: float, all_misses: float) -> Goal:
    """The goal under which being wrong about all negatives, or all positives, costs this much."""
    negatives, positives = terms.totals.weight
    whole = all_alarms + all_misses or 1
    per_miss = all_misses / whole / positives if positives else 0
    per_alarm = all_alarms / whole / negatives if negatives else 0
    return Goal(_COUNTS, per_miss, per_alarm, SLACK)


def _least_cost(terms: Terms) -> Goal:
    if not terms.has_currency:
        if terms.has_both_classes:
            return _weigh_classes(terms, terms.t, 1 - terms.t)
        return _weigh_classes(terms, terms.negatives, terms.positives)
    if terms.per_row:
        tolerance = SLACK * sum(terms.scaled(terms.totals.absolute_stake))
        return Goal(_STAKES, terms.scale[1], terms.scale[0], tolerance)
    return _weigh_classes(terms, *terms.stakes)


RULES: dict[str, Callable[[Terms], Goal]] = {"cost": _least_cost}
