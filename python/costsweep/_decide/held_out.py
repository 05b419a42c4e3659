"""A frozen policy's outcome on new rows, in numbers and in words."""

import math
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from costsweep._display.assumptions import describe_no_costs, describe_reweighting
from costsweep._display.limits import describe_breach, limit_phrase
from costsweep._display.numbers import (
    format_amount,
    format_percent,
    format_share,
    format_threshold,
)
from costsweep._display.tables import listing
from costsweep._engine import LIMITS, TOLERANCE
from costsweep._input.models import ModelName
from costsweep._measure.point import OperatingPoint
from costsweep._measure.result import Result
from costsweep._resample.interval import Interval

_CASES = 10_000


class Context(NamedTuple):
    """What an explanation needs besides the point. The defaults let older pickles load."""

    model: ModelName
    nobody: OperatingPoint
    everybody: OperatingPoint
    limits: dict[str, float]  # as they apply to these rows
    binding: tuple[str, ...]
    next_lower: float = math.nan  # the greatest score below the threshold
    weighted: bool = False
    assumed_odds: float | None = None  # the validation rows' N / P, if no costs were stated
    prevalence: float | None = None  # the scenario's, whether or not it was applied
    # If it was applied: the policy, flagging nobody and flagging everybody, without it.
    observed: tuple[OperatingPoint, ...] = ()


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
        """The outcome in plain words. Under a ``prevalence``, the rows as they are come first."""
        return "\n".join(textwrap.fill(part, 88) for part in self._sentences())

    def _sentences(self) -> list[str]:
        """Short paragraphs, of which the first is the rule."""
        point, context = self.point, self._context
        parts = [_rule(point, context)]
        if context.assumed_odds is not None:
            parts.append(describe_no_costs(context.assumed_odds))
        if context.weighted:
            parts.append("Each row counts as many cases as its weight.")
        if context.prevalence is not None:
            parts += _as_they_are(context, context.prevalence)
        rows = "The reweighted rows" if context.observed else "These rows"
        return [
            *parts,
            describe_alerts(point),
            describe_cost(point, context.nobody, context.everybody),
            f"{_binding(point, context)} {_verdict(rows, point, context)}"
            if context.limits
            else "There are no limits.",
            *_margins(self),
        ]

    def __repr__(self) -> str:
        return (
            f"HeldOut(point={self.point!r}, "
            f"retuned_normalized_cost={self.retuned_normalized_cost:.6g}, "
            f"retuned_violated={self.retuned_violated})"
        )


def describe_alerts(point: OperatingPoint) -> str:
    # Round the parts first, so that the sentence adds up.
    counts = point.tp, point.fp, point.fn, point.tn
    places = _places(counts)
    tp, fp, fn, tn = (round(count, places) for count in counts)
    cases, flagged, real, missed, positives = (
        f"{abs(count):,.{places}f}" for count in (tp + fp + fn + tn, tp + fp, tp, fn, tp + fn)
    )
    return (
        f"Of {cases} cases it flags {flagged}, of which {real} are real. It misses {missed} of "
        f"the {positives} real cases. As a rate, it flags {_per_cases(point.alert_rate)} per "
        f"{_CASES:,} cases."
    )


def describe_cost(point: OperatingPoint, *extremes: OperatingPoint) -> str:
    """``extremes`` are flagging nobody and flagging everybody."""
    if point.cost is None and math.isnan(point.normalized_cost):
        return "These cases are all of one class, which leaves their cost undefined."
    own, nobody, everybody = (
        format_share(p.normalized_cost) if p.total_cost is None else format_amount(p.total_cost)
        for p in (point, *extremes)
    )
    against = f"against {nobody} for flagging nobody and {everybody} for flagging everybody"
    if point.cost is None:
        return f"That costs {own} of what getting every case wrong would, {against}."
    return (
        f"That costs {own} in all, {against}. As a rate, it costs {_per_cases(point.cost)} per "
        f"{_CASES:,} cases."
    )


def _rule(point: OperatingPoint, context: Context) -> str:
    if point.threshold == math.inf:
        return "The policy flags nobody."
    score = "its score" if context.model is None else f"its score from {context.model!r}"
    threshold = format_threshold(point.threshold, context.next_lower, frozen=True)
    rule = f"The policy flags a case when {score} is {threshold} or more"
    if float(threshold) == point.threshold:
        return f"{rule}."
    return f"{rule} (rounded down, which changes no decision on these rows)."


def _as_they_are(context: Context, prevalence: float) -> list[str]:
    if not context.observed:
        stated = format_percent(prevalence)
        return [f"The rows are taken as they are, and not at the stated {stated} of real cases."]
    point, *extremes = context.observed
    reweighting = describe_reweighting((point.tp + point.fn) / _size(point), prevalence)
    return [
        f"First, the rows as they are. {describe_alerts(point)}",
        describe_cost(point, *extremes),
        *([_verdict("As they are, these rows", point, context)] if context.limits else []),
        f"{reweighting} The figures that follow are for the reweighted rows.",
    ]


def _places(counts: tuple[float, ...]) -> int:
    """No decimals for whole counts, and otherwise three digits of the least."""
    noise = TOLERANCE * sum(counts)
    if all(abs(count - round(count)) <= noise for count in counts):
        return 0
    return max(0, 2 - math.floor(math.log10(min(x for x in counts if x > noise))))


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
    joined = f"{', '.join(others)}, and {last}" if others else last
    return [f"With {format_percent(known[0][0].confidence)} confidence, {joined}."]


def _per_cases(mean: float) -> str:
    return format_amount(_CASES * mean)


def _rough_percent(share: float) -> str:
    return format_percent(share, digits=3)


def _binding(point: OperatingPoint, context: Context) -> str:
    if not context.binding:
        return "No limit binds the threshold."
    phrases = (limit_phrase(name, _share(name, point, context)) for name in context.binding)
    return f"The threshold is held back by {listing(list(dict.fromkeys(phrases)))}."


def _verdict(rows: str, point: OperatingPoint, context: Context) -> str:
    breaches = dict.fromkeys(  # a count and a share can come to the same limit
        describe_breach(name, _share(name, point, context), getattr(point, LIMITS[name].measure))
        for name in point.violated
    )
    return " ".join(f"{rows} break {x}." for x in breaches) or f"{rows} meet every limit."


def _share(name: str, point: OperatingPoint, context: Context) -> float:
    return context.limits[name] / (_size(point) if LIMITS[name].is_count else 1)


def _size(point: OperatingPoint) -> float:
    return point.tp + point.fp + point.fn + point.tn
