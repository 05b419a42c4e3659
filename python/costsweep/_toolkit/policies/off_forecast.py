"""Whether a policy in use is doing what was forecast.

A figure is off its forecast if it differs by more than chance and by more than a quarter. Chance is
in both the forecast and the rows at hand. A smaller share alone would call most ordinary weeks off.
"""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.formatting import format_amount, format_percent, listing, short_listing
from costsweep._core.nouns import NOUNS
from costsweep._toolkit.forecast.result import CASES, LEAST_GAP, Forecast
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.policies.tallies import Use

# The figures that are compared. The candidates are the alerts that there would be with no budget.
_WORDS = {
    "alert_rate": "the alert rate",
    "candidate_rate": "the share of cases that reach the threshold",
    "precision": "the precision",
    "saving": f"the saving per {CASES:,} cases",
}
_NUMBERED = re.compile(r"[\d\W_TWQ]+|[^\W\d]*(day|week|month|quarter|year)\W*\d+", re.IGNORECASE)


class Band(NamedTuple):
    """The values of a figure that agree with its forecast, and the range in which it was seen."""

    low: float
    forecast: float
    high: float
    least: float
    most: float

    @property
    def side(self) -> int:
        """1 if the figure is surely above the band, -1 if below, and otherwise 0."""
        return (self.least > self.high) - (self.most < self.low)


class Expected(NamedTuple):
    """A forecast, with what it takes to tell chance from change."""

    forecast: Forecast
    size: float  # of the rows that it was made on
    candidate_rate: float | None  # on those rows, if there is a budget

    @classmethod
    def of(
        cls, forecast: Forecast | None, size: float | None, candidate_rate: float | None
    ) -> Expected | None:
        """Return the same, or None if there is no forecast."""
        return cls(forecast, size, candidate_rate) if forecast and size else None

    def bands(
        self, use: Use, alerts: int, precision: Interval, saving: Interval | None, confidence: float
    ) -> dict[str, Band]:
        """Return each figure's band for some rows, which has at least this chance of holding it."""
        forecast, rows, z = self.forecast, use.rows, _deviations(confidence)
        rate = forecast.alert_rate
        bands = {"alert_rate": _band_of_share(rate, self.size, rows, (alerts / rows,) * 2, z)}
        if (share := self.candidate_rate) is not None:
            room = _deviations(rate.confidence) * math.sqrt(
                use.clump * share * (1 - share) / self.size
            )
            expected = Interval(share, share - room, share + room, rate.confidence)
            bands["candidate_rate"] = _band_of_share(
                expected, self.size, rows, (use.candidates / rows,) * 2, z
            )
        if alerts and not math.isnan(forecast.precision.estimate):
            ends = precision.low, precision.high
            bands["precision"] = _band_of_share(
                forecast.precision, self.size * rate.estimate, alerts, ends, z
            )
        if saving and forecast.saving:
            spread = math.sqrt(use.squared_savings) / rows
            ends = saving.low / rows, saving.high / rows
            bands["saving"] = _band(forecast.saving, self.size / rows, spread, 0, ends, z)
        return bands


def names_of(bands: Mapping[str, Band]) -> tuple[str, ...]:
    """Return the public names of the figures that are off. Candidates count as the alert rate."""
    off = ("alert_rate" if x == "candidate_rate" else x for x, band in bands.items() if band.side)
    return tuple(dict.fromkeys(off))


def describe(
    whole: Mapping[str, Band], groups: Mapping[Any, Mapping[str, Band]], subject: str
) -> str:
    """Say whether the figures are as forecast, and if not, which moved, how far and since when.

    The groups' bands must allow for the number of groups.
    """
    off = {name: [x for x, band in bands.items() if band.side] for name, bands in groups.items()}
    names = [name for name, figures in off.items() if figures]
    if not (names or any(x.side for x in whole.values())):
        known = [
            _WORDS[x].removesuffix(f" per {CASES:,} cases")
            for x, band in whole.items()
            if band.low <= band.least and band.most <= band.high
        ]
        figures = listing([x for x in known if "threshold" not in x] or ["the figures"])
        return f"The {subject} is doing what was forecast, as far as {figures} can show."
    if not names:
        hint = "" if groups else " To see since when, group the rows by week."
        return f"The {subject} is off its forecast: {_describe_moves(whole)}.{hint}"
    where = f"in {short_listing([repr(str(x)) for x in names], 5)}"
    order, shown = list(groups), max(names, key=lambda x: len(off[x]))
    if names == order[-len(names) :] and len(names) < len(order) and all(map(_is_a_time, order)):
        where, shown = f"since {str(names[0])!r}", names[-1]
    if len(names) == len(order) and any(x.side for x in whole.values()):
        return f"The {subject} is off its forecast throughout: {_describe_moves(whole)}."
    there = "There," if len(names) == 1 else f"In {str(shown)!r},"
    verb = "has been" if where.startswith("since") else "was"
    return (
        f"The {subject} {verb} off its forecast {where}. {there} {_describe_moves(groups[shown])}."
    )


def _deviations(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def _band_of_share(
    forecast: Interval, before: float, now: float, ends: tuple[float, float], z: float
) -> Band:
    """Return the band of a share of ``now`` cases, whose forecast rests on ``before`` of them."""
    spread = math.sqrt(max(forecast.estimate * (1 - forecast.estimate), 0) / now)
    band = _band(forecast, before / now, spread, 1 / now, ends, z)
    return band._replace(low=max(band.low, 0), high=min(band.high, 1))


def _band(
    forecast: Interval,
    noise: float,
    spread: float,
    step: float,
    ends: tuple[float, float],
    z: float,
) -> Band:
    """Return a figure's band. One case more or less moves the figure by ``step``.

    The rows' variance is ``noise`` times the forecast's, or ``spread`` squared if that is more.
    """
    estimate, margins = forecast.estimate, []
    for end in (forecast.low, forecast.high):
        error = abs(end - estimate) / _deviations(forecast.confidence)
        chance = z * math.hypot(error, max(error * math.sqrt(noise), spread)) + step
        margins.append(max(chance, LEAST_GAP * abs(estimate)))
    return Band(estimate - margins[0], estimate, estimate + margins[1], *ends)


def _describe_moves(bands: Mapping[str, Band]) -> str:
    clauses = []
    for figure, band in bands.items():
        if not band.side or (figure == "candidate_rate" and bands["alert_rate"].side == band.side):
            continue
        seen = band.least if band.side > 0 else band.most
        value, forecast = (
            format_amount(CASES * x) if figure == "saving" else format_percent(x, 3)
            for x in (seen, band.forecast)
        )
        bound = "" if band.least == band.most else "at least " if band.side > 0 else "at most "
        change = ""
        if band.forecast > 0:
            direction = "above" if band.side > 0 else "below"
            change = f"{format_percent(abs(seen / band.forecast - 1), 2)} {direction} "
        clauses.append(
            f"{NOUNS.fill(_WORDS[figure])} is {bound}{value}, {change or 'against '}the forecast "
            f"of {forecast}"
        )
    return "; ".join(clauses)


def _is_a_time(name: Any) -> bool:
    """Tell whether a group's name is a date, or could number a week or a month."""
    is_dated = isinstance(name, dt.date | np.datetime64)
    return is_dated or (not isinstance(name, tuple) and bool(_NUMBERED.fullmatch(str(name))))
