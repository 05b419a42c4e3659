"""Rules for picking one threshold among the feasible ones."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from costsweep._measure.terms import Terms
from costsweep._spec.scalars import SLACK

# The kernel's kinds of goal.
_COUNTS, _STAKES, _CORNER = range(3)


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


def least_normalized_cost(terms: Terms) -> Goal:
    if terms.has_currency:
        return _weigh_classes(terms, *terms.stakes)
    if terms.has_both_classes:
        return _weigh_classes(terms, terms.t, 1 - terms.t)
    return _greatest_accuracy(terms)


def least_cost(terms: Terms) -> Goal:
    if not terms.per_row:
        return least_normalized_cost(terms)
    tolerance = SLACK * sum(terms.scaled(terms.totals.absolute_stake))
    return Goal(_STAKES, terms.scale[1], terms.scale[0], tolerance)


def _greatest_accuracy(terms: Terms) -> Goal:
    return _weigh_classes(terms, terms.negatives, terms.positives)


def _nearest_corner(terms: Terms) -> Goal:
    per_alarm, per_miss = (1 / weight if weight else 0 for weight in terms.totals.weight)
    return Goal(_CORNER, per_miss, per_alarm, SLACK)


Rule: TypeAlias = Callable[[Terms], Goal]

RULES: dict[str, Rule] = {
    "cost": least_cost,
    "accuracy": _greatest_accuracy,
    "youden": lambda terms: _weigh_classes(terms, 1, 1),
    "topleft": _nearest_corner,
    "recall": lambda terms: _weigh_classes(terms, 0, 1),
}
