"""The few figures that a page opens with, in the units that its readers think in."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import costsweep as cs
from costsweep._app.files import Array
from costsweep._core.formatting import Grid, format_amount, format_percent
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._toolkit import presentation

Ends = tuple[float, float, float]  # an estimate and its interval, any of which may be NaN
# The cost, the saving and the alerts are for each row, and the others are shares or text.
Figures = dict[str, Ends | str]
FORECAST = "Forecast"


class Scale(NamedTuple):
    """How many rows the figures are for, and how many days those cover if their times are dates."""

    size: float
    days: float | None


def of_forecast(forecast: cs.Forecast) -> Figures:
    """Return what a forecast expects."""
    names = ("cost", "saving", "normalized_cost", "alert_rate", "precision", "recall")
    return {name: _ends(x.estimate, x) for name in names if (x := getattr(forecast, name))}


def of_point(point: cs.OperatingPoint) -> Figures:
    """Return a threshold's figures, without intervals."""
    names = ("cost", "normalized_cost", "alert_rate", "precision", "recall")
    figures: Figures = {name: _ends(x) for name in names if (x := getattr(point, name)) is not None}
    if point.total_saving is not None:
        figures["saving"] = _ends(point.total_saving / size_of(point))
    return figures


def of_outcome(outcome: cs.HeldOut, money_stopped: Ends | None = None) -> Figures:
    """Return a policy's figures on some rows, with any intervals."""
    figures, intervals = of_point(outcome.point), presentation.intervals_of(outcome)
    figures |= {name: _ends(x.estimate, x) for name, x in intervals.items() if name in figures}
    if (lead_time := presentation.median_lead_time(outcome)) is not None:
        figures["lead_time"] = lead_time
    return figures | ({"money": money_stopped} if money_stopped else {})


def of_monitoring(monitoring: cs.Monitoring, size: float) -> Figures:
    """Return what is known of a policy in use."""
    figures: Figures = {
        x: _ends(getattr(monitoring, x).estimate, getattr(monitoring, x))
        for x in ("precision", "recall")
    }
    if saving := monitoring.total_saving:
        figures["saving"] = saving.estimate / size, saving.low / size, saving.high / size
    return figures | {"alert_rate": _ends(monitoring.alerts / size)}


def money_stopped(
    positive: Array, priorities: Array, threshold: float, scenario: cs.Scenario, **options: Any
) -> Ends | None:
    """Return the share of the money at stake that is stopped, if each miss has its own cost."""
    if not isinstance(amount := getattr(scenario.costs, "fn", None), str):
        return None
    only_misses = dataclasses.replace(scenario, costs=cs.Costs(fp=0, fn=amount))
    try:
        outcome = cs.Policy.at(threshold, only_misses).evaluate(positive, priorities, **options)
    except ValueError:  # as when the amounts sum to nothing
        return None
    stopped, missed = outcome.point.total_saving or 0, outcome.point.total_cost or 0
    share, intervals = stopped / (stopped + missed or math.nan), presentation.intervals_of(outcome)
    if not ({"saving", "cost"} <= intervals.keys() and min(stopped, missed) > 0):
        return _ends(share)
    # The two sums come from different rows, so the errors of their logarithms add as squares.
    (less, more), (fewer, greater) = (_log_errors(intervals[x]) for x in ("saving", "cost"))
    odds = missed / stopped
    low = 1 / (1 + odds * math.exp(math.hypot(less, greater)))
    return share, low, 1 / (1 + odds * math.exp(-math.hypot(more, fewer)))


def _log_errors(interval: cs.Interval) -> tuple[float, float]:
    """Return how far the logarithm of a positive estimate could be too high, and too low."""
    below = math.log(interval.estimate / interval.low) if interval.low > 0 else math.inf
    return below, math.log(interval.high / interval.estimate)


def size_of(point: cs.OperatingPoint) -> float:
    """Return the number of rows behind a point, by weight."""
    return point.tp + point.fp + point.fn + point.tn


def table(shown: Mapping[str, Figures], scale: Scale) -> Grid:
    """Tabulate some sets of figures side by side. Those that were seen say which there are."""
    known = {x for title, figures in shown.items() if title != FORECAST for x in figures}
    factor = scale.size / (scale.days or 1)
    unit = "a day" if scale.days else "in all"
    real = NOUNS.real_episodes if "lead_time" in known else NOUNS.real_cases
    useful = "catch a new case" if "lead_time" in known else f"are {NOUNS.real}"

    def amount(x: float) -> str:
        return format_amount(x * factor)

    rows = {
        "cost": (f"Cost {unit}", amount),
        "normalized_cost": (f"Cost, against getting every {NOUNS.case} wrong", _share),
        "alert_rate": (f"Alerts {unit}", amount),
        "precision": (f"Alerts that {useful}", _share),
        "recall": (f"{capitalized(real)} that are caught", _share),
        "money": ("Money at stake that is stopped", _share),
        "lead_time": ("Median lead time", _share),
        "saving": (f"Saved {unit}, against flagging nobody", amount),
    }
    names = [x for x in rows if x in known and not (x == "normalized_cost" and "cost" in known)]
    cells = [
        [rows[x][0], *(_cell(y.get(x), rows[x][1]) for y in shown.values())] for x in names[:5]
    ]
    return Grid(("", *shown), cells)


def _ends(estimate: float, interval: cs.Interval | None = None) -> Ends:
    return (estimate, interval.low, interval.high) if interval else (estimate, math.nan, math.nan)


def _share(share: float) -> str:
    return format_percent(share, 3)


def _cell(figure: Ends | str | None, write: Callable[[float], str]) -> str:
    """Write an estimate with its interval in brackets, or whichever of them is known."""
    if figure is None or isinstance(figure, str):
        return figure or "-"
    estimate, low, high = figure
    span = f"{write(low)} to {write(high)}" if low < high and math.isfinite(high - low) else ""
    if math.isnan(estimate):
        return span or "-"
    return f"{write(estimate)} ({span})" if span else write(estimate)
