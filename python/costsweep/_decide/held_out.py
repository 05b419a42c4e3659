"""A frozen policy's outcome on new rows, in all and in each group."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from costsweep._decide.explain import sentences
from costsweep._decide.outcome import Outcome
from costsweep._display.limits import describe_broken
from costsweep._display.numbers import format_count, format_share, format_value
from costsweep._display.tables import Grid, as_text

_OF_POINT = ("tp", "fp", "fn", "tn", "precision", "recall", "alert_rate", "normalized_cost")
_OF_MONEY = ("cost", "total_cost", "total_saving")
_OF_EPISODES = ("episodes", "episodes_alerted", "repeats")


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(Outcome):
    """The result of `Policy.evaluate`. A broken limit is reported, and never repaired.

    Attributes
    ----------
    point : OperatingPoint
        The outcome of the frozen threshold.
    retuned_normalized_cost : float
        The mean normalized cost if the schedule is followed once the costs are known. Under fixed
        costs it is the point's own.
    retuned_violated : tuple of str
        The limits that any of the schedule's thresholds breaks.
    cost_interval, normalized_cost_interval, precision_interval, alert_rate_interval : Interval
        For those members of the point. None without ``resamples``, or where the member is None.
    recall_interval : Interval
        Likewise.
    prevalence_range : tuple or None
        The least and greatest share of positives at which the same recall and FPR would meet
        ``min_precision`` and the limits on alerts. None if no share would, or under a rule.
    periods_over_budget : float or None
        Under a budget, the share of periods in which more than it reached the threshold.
    episodes, episodes_alerted : int, float or None
        With episodes, how many there are, and how many have any alert. ``point.tp`` were caught.
    repeats : int, float or None
        The alerts on positive rows after a catch. They are among ``point.fp``.
    lead_times : ndarray or None
        For each catch, the time from it to its episode's last positive row.
    groups : dict
        With ``by``, a `HeldOut` for each group, at the same threshold.
    """

    _groups: tuple[tuple[Any, HeldOut], ...] = ()

    @cached_property
    def groups(self) -> dict[Any, HeldOut]:
        return dict(self._groups)

    def explain(self) -> str:
        """The outcome in plain words. Under a ``prevalence``, the rows as they are come first."""
        text = "\n".join(textwrap.fill(part, 88) for part in sentences(self))
        return f"{text}\n\n{as_text([self._by_group()])}" if self._groups else text

    def columns(self) -> dict[str, Any]:
        """A row for all the rows, whose ``group`` is None, and then one for each group."""
        names, parts = zip((None, self), *self._groups, strict=True)
        return {"group": list(names), **outcome_columns(parts)}

    def __repr__(self) -> str:
        money = " (its threshold is money, not a score)" * (self._context.rank == "saving")
        return (
            f"HeldOut(point={self.point!r}{money}, "
            f"retuned_normalized_cost={self.retuned_normalized_cost:.6g}, "
            f"retuned_violated={self.retuned_violated})"
        )

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": dict(self._groups)}

    def _by_group(self) -> Grid:
        return outcome_grid("group", self.groups, sizes=True)


def outcome_columns(outcomes: Sequence[HeldOut]) -> dict[str, Any]:
    """Members that are None are left out."""
    first, points = outcomes[0], [x.point for x in outcomes]
    columns: dict[str, Any] = {}
    for name in _OF_POINT + (() if first.point.cost is None else _OF_MONEY):
        columns[name] = np.array([getattr(point, name) for point in points])
        if getattr(first, f"{name}_interval", None) is not None:
            intervals = [getattr(x, f"{name}_interval") for x in outcomes]
            columns[f"{name}_low"] = np.array([x.low for x in intervals])
            columns[f"{name}_high"] = np.array([x.high for x in intervals])
    if first.periods_over_budget is not None:
        columns["periods_over_budget"] = np.array([x.periods_over_budget for x in outcomes])
    for name in _OF_EPISODES * (first.episodes is not None):
        columns[name] = np.array([getattr(x, name) for x in outcomes])
    return columns | {"violated": [", ".join(point.violated) for point in points]}


def outcome_grid(title: str, outcomes: Mapping[Any, HeldOut], *, sizes: bool = False) -> Grid:
    """A row for each outcome. With ``sizes``, they are of different rows."""
    points, parts = [x.point for x in outcomes.values()], outcomes.values()
    columns = {title: list(map(str, outcomes))}
    if sizes:
        cases = [
            x.episodes or p.tp + p.fp + p.fn + p.tn for x, p in zip(parts, points, strict=True)
        ]
        columns["episodes" if any(x.episodes for x in parts) else "cases"] = list(
            map(format_count, cases)
        )
        columns["real"] = [
            format_share((p.tp + p.fn) / n) for p, n in zip(points, cases, strict=True)
        ]
    columns["alerts"] = [format_count(p.tp + p.fp) for p in points]
    columns["precision"] = [format_share(p.precision) for p in points]
    columns["recall"] = [format_share(p.recall) for p in points]
    if points[0].cost is None:
        columns["normalized cost"] = [format_value(p.normalized_cost) for p in points]
    else:
        columns["cost"] = [format_value(p.total_cost, money=True) for p in points]
        columns["saved"] = [format_value(p.total_saving, money=True) for p in points]
    if over := [x.periods_over_budget for x in parts if x.periods_over_budget is not None]:
        columns["periods over budget"] = list(map(format_share, over))
    if any(p.violated for p in points):
        columns["breaks limit on"] = [describe_broken(p.violated) for p in points]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))
