"""The `Forecast`, in figures and in plain words."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from costsweep._core.formatting import (
    Block,
    Grid,
    as_html,
    as_text,
    format_amount,
    format_percent,
    format_share,
    listing,
)
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.result import Result
from costsweep._core.nouns import NOUNS
from costsweep._toolkit.intervals.bootstrap import PointIntervals
from costsweep._toolkit.intervals.interval import Interval

CASES = 10_000  # rates are written for so many

# Each member that is an interval, with its title in a table.
MEMBERS = {
    "cost": "cost per row",
    "saving": "saving per row",
    "normalized_cost": "normalized cost",
    "precision": "precision",
    "recall": "recall",
    "alert_rate": "alert rate",
}
IN_MONEY = ("cost", "saving")
# A figure is off its forecast only by more than chance, and by more than this share of it.
LEAST_GAP, _LEAST_GAP_IN_COST = 0.25, 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """What a chosen policy will do on new rows, allowing for the choice of model and threshold.

    The new rows must come from the same population as those that chose it. It cannot allow for
    drift, or for a search that adapted its candidates to these same rows.

    Attributes
    ----------
    cost, saving : Interval or None
        The cost for each row, and what that saves against flagging nobody. None under a
        `CostRange`, which has no currency.
    normalized_cost, precision, recall, alert_rate : Interval
        As in an `OperatingPoint`. The precision is NaN if nobody is flagged.
    models : int
        The number of models that were tried.
    """

    cost: Interval | None
    saving: Interval | None
    normalized_cost: Interval
    precision: Interval
    recall: Interval
    alert_rate: Interval
    models: int

    def __repr__(self) -> str:
        name = "cost" if self.cost else "normalized_cost"
        return f"Forecast({name}={getattr(self, name)!r}, models={self.models})"

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        rows = []
        for name, title in MEMBERS.items():
            if interval := getattr(self, name):
                value, low, high = _written(interval, format_amount if name in IN_MONEY else None)
                rows.append([title, value, "-" if value == "-" else f"{low} to {high}"])
        header = ("on new rows", "forecast", f"{_level(self)} interval")
        return [Grid(header, rows), f"It allows for {_describe_choice(self)}."]


def describe_forecast(
    forecast: Forecast, subject: str = "it", unit: str = "cases", size: float | None = None
) -> str:
    """Say what the policy should cost on new rows. ``subject`` names it, and ``unit`` the rows.

    With a ``size``, the cost is a total for that many rows, and not a rate.
    """
    cost, low, high = _written_cost(forecast, size=size or CASES)
    rows, each = ("as many new", "in all") if size else ("new", _cost_unit(forecast, unit))
    return (
        f"On {rows} {unit}, {subject} is forecast to cost {cost} {each} ({_level(forecast)} "
        f"interval: {low} to {high}). That allows for {_describe_choice(forecast)}."
    )


def describe_forecast_alerts(forecast: Forecast, unit: str = "cases") -> list[str]:
    """Say how many alerts the policy should raise and how good they are, if it raises any."""
    if not forecast.alert_rate.estimate:
        return []
    alerts, precision, recall = (
        "{} ({} to {})".format(*_written(x))
        for x in (forecast.alert_rate, forecast.precision, forecast.recall)
    )
    return [
        f"It should flag {alerts} of {unit}, with a precision of {precision} and a recall of "
        f"{recall}."
    ]


def describe_agreement(
    forecast: Forecast,
    point: OperatingPoint,
    intervals: PointIntervals | None,
    noise: float,
    unit: str | None,
) -> str:
    """Say whether an outcome on new rows agrees with the forecast.

    If the outcome has no ``intervals``, a figure's variance is taken to be ``noise`` times that of
    the forecast. With no ``unit`` of rows, the two costs are not repeated.
    """

    def is_off(name: str, least: float) -> bool:
        expected, seen = getattr(forecast, name), getattr(point, name)
        gap, own = seen - expected.estimate, intervals and getattr(intervals, name)
        room = (expected.high if gap > 0 else expected.low) - expected.estimate
        own_room = seen - (own.low if gap > 0 else own.high) if own else room * math.sqrt(noise)
        return bool(abs(gap) > max(math.hypot(room, own_room), least * abs(expected.estimate)))

    name = "cost" if forecast.cost else "normalized_cost"
    seen, estimate = getattr(point, name), getattr(forecast, name).estimate
    verdict = "agrees with the forecast, as far as chance can tell"
    if is_off(name, _LEAST_GAP_IN_COST):
        verdict = f"is {'above' if seen > estimate else 'below'} the forecast, beyond chance"
    expected, low, high = _written_cost(forecast)
    sentence = f"The cost {verdict}."
    if unit is not None:
        sentence = (
            f"The cost {verdict}: {_written_cost(forecast, seen)[0]} {_cost_unit(forecast, unit)}, "
            f"against a forecast of {expected} ({low} to {high})."
        )
    moved = [
        f"the {MEMBERS[x]} is {format_share(getattr(point, x))} against "
        f"{format_share(getattr(forecast, x).estimate)}"
        for x in ("alert_rate", "precision", "recall")
        if is_off(x, LEAST_GAP)
    ]
    return f"{sentence} Other figures are far from it: {listing(moved)}." if moved else sentence


def _written(interval: Interval, write: Callable[[float], str] | None = None) -> list[str]:
    """Write an interval's estimate and its ends, by default as percentages."""
    return list(map(write or format_share, (interval.estimate, interval.low, interval.high)))


def _written_cost(
    forecast: Forecast, estimate: float | None = None, size: float = CASES
) -> list[str]:
    """Write the cost of so many rows and its ends, or another ``estimate`` in its place."""
    cost = forecast.cost or forecast.normalized_cost
    figures = cost.estimate if estimate is None else estimate, cost.low, cost.high
    return [format_amount(size * x) if forecast.cost else format_share(x) for x in figures]


def _cost_unit(forecast: Forecast, unit: str) -> str:
    return (
        f"per {CASES:,} {unit}"
        if forecast.cost
        else f"of what getting every {NOUNS.case} wrong would"
    )


def _level(forecast: Forecast) -> str:
    return format_percent(forecast.normalized_cost.confidence)


def _describe_choice(forecast: Forecast) -> str:
    if forecast.models == 1:
        return "the choice of threshold"
    return f"the choice among {forecast.models:,} models and their thresholds"
