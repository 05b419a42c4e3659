"""A frozen policy's outcome on new rows, in numbers and in words."""

import math
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from costsweep._display.limits import describe_limit
from costsweep._display.numbers import format_amount, format_percent
from costsweep._engine import LIMITS
from costsweep._input.models import ModelName
from costsweep._measure.point import OperatingPoint
from costsweep._measure.result import Result
from costsweep._resample.interval import Interval

_CASES = 10_000


class Context(NamedTuple):
    """What an explanation needs besides the point."""

    model: ModelName
    nobody: OperatingPoint
    everybody: OperatingPoint
    limits: dict[str, float]  # as they apply to these rows
    binding: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(Result):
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
    """

    point: OperatingPoint
    retuned_normalized_cost: float
    retuned_violated: tuple[str, ...]
    cost_interval: Interval | None
    normalized_cost_interval: Interval | None
    precision_interval: Interval | None
    alert_rate_interval: Interval | None
    _context: Context

    def explain(self) -> str:
        """The outcome in plain words, for every 10,000 cases."""
        return "\n".join(textwrap.fill(part, 88) for part in self._sentences())

    def _sentences(self) -> list[str]:
        point, context = self.point, self._context
        return [
            _rule(point, context),
            describe_alerts(point),
            describe_cost(point, context.nobody, context.everybody),
            _limits(point, context),
            *_margins(self),
        ]

    def __repr__(self) -> str:
        return (
            f"HeldOut(point={self.point!r}, "
            f"retuned_normalized_cost={self.retuned_normalized_cost:.6g}, "
            f"retuned_violated={self.retuned_violated})"
        )


def _rule(point: OperatingPoint, context: Context) -> str:
    if point.threshold == math.inf:
        return "The policy flags nobody."
    score = "its score" if context.model is None else f"its score from {context.model!r}"
    return f"The policy flags a case when {score} is {point.threshold!r} or more."


def describe_alerts(point: OperatingPoint) -> str:
    size = _size(point)
    # Round the parts first, so that the sentence adds up. Rare events keep their decimals.
    rare = any(0 < _CASES * count / size < 10 for count in (point.tp, point.fp, point.fn))
    places = 2 if rare else 0
    real, false, missed = (round(_CASES * x / size, places) for x in (point.tp, point.fp, point.fn))
    return (
        f"Per {_CASES:,} cases it raises {real + false:,.{places}f} alerts, of which "
        f"{real:,.{places}f} are real. It misses {missed:,.{places}f} of the "
        f"{real + missed:,.{places}f} real cases."
    )


def describe_cost(point: OperatingPoint, *extremes: OperatingPoint) -> str:
    """``extremes`` are flagging nobody and flagging everybody."""
    own, nobody, everybody = (
        f"{p.normalized_cost:.1%}" if p.cost is None else _per_cases(p.cost)
        for p in (point, *extremes)
    )
    unit = "of what getting every case wrong would" if point.cost is None else "in all"
    return (
        f"That costs {own} {unit}, against {nobody} for flagging nobody and {everybody} for "
        "flagging everybody."
    )


def _margins(outcome: HeldOut) -> list[str]:
    claims = [
        (outcome.cost_interval, f"the cost per {_CASES:,} cases is {{}}", _per_cases),
        (
            None if outcome.cost_interval else outcome.normalized_cost_interval,
            "the cost is {} of the worst",
            _rough_percent,
        ),
        (outcome.precision_interval, "{} of alerts are real", _rough_percent),
        (outcome.alert_rate_interval, "{} of cases are flagged", _rough_percent),
    ]
    known = [(x, words, show) for x, words, show in claims if x and not math.isnan(x.low)]
    if not known:
        return []
    *others, last = (words.format(f"{show(x.low)} to {show(x.high)}") for x, words, show in known)
    listing = f"{', '.join(others)}, and {last}" if others else last
    return [f"With {format_percent(known[0][0].confidence)} confidence, {listing}."]


def _per_cases(cost: float) -> str:
    return format_amount(_CASES * cost)


def _rough_percent(share: float) -> str:
    return format_percent(share, digits=3)


def _limits(point: OperatingPoint, context: Context) -> str:
    if not context.limits:
        return "There are no limits."
    binding = " and ".join(_describe(name, point, context)[0] for name in context.binding)
    sentences = [
        f"The threshold is held back by {binding}." if binding else "No limit binds the threshold."
    ]
    for name in point.violated:
        limit, found = _describe(name, point, context)
        sentences.append(f"These rows break {limit}, with {found}.")
    return " ".join(sentences if point.violated else [*sentences, "These rows meet every limit."])


def _describe(name: str, point: OperatingPoint, context: Context) -> tuple[str, str]:
    """A limit, and what the point achieves in the same terms."""
    value = context.limits[name]
    if LIMITS[name].is_count:
        value /= _size(point)
    return f"{name} ({describe_limit(name, value)})", format_percent(
        getattr(point, LIMITS[name].measure)
    )


def _size(point: OperatingPoint) -> float:
    return point.tp + point.fp + point.fn + point.tn
