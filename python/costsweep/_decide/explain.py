"""A frozen policy's outcome in plain words."""

import math

from costsweep._decide.outcome import Context, Outcome
from costsweep._display.assumptions import (
    describe_no_costs,
    describe_prevalence,
    describe_range,
    describe_reweighting,
)
from costsweep._display.limits import describe_breach, limit_phrase
from costsweep._display.numbers import (
    format_amount,
    format_count,
    format_parts,
    format_percent,
    format_percent_inside,
    format_share,
    format_threshold,
)
from costsweep._display.tables import listing
from costsweep._engine import LIMITS
from costsweep._measure.point import OperatingPoint
from costsweep._spec.prevalence import Prevalence, middle_of
from costsweep._spec.rule import AlertRule

CASES = 10_000
IN_MONEY = "That threshold is money, and not a score."
# The limits that a change in the share of real cases can break.
OF_PREVALENCE = ("min_precision", "max_alerts", "max_alert_rate")


def sentences(outcome: Outcome) -> list[str]:
    """Short paragraphs, of which the first is the rule."""
    point, context = outcome.point, outcome._context
    parts = [_rule(point, context)]
    if context.assumed_odds is not None:
        parts.append(describe_no_costs(context.assumed_odds, chosen=context.was_selected))
    if context.weighted:
        parts.append("Each row counts as many cases as its weight.")
    if context.prevalence is not None:
        parts += _as_they_are(context, context.prevalence)
    parts += [
        *describe_counts(outcome),
        describe_cost(point, context.nobody, context.everybody, context.rule),
        *_budget(outcome),
    ]
    rows = "The reweighted rows" if context.observed else "These rows"
    if context.limits:
        binding = [_binding(point, context)] * context.was_selected
        parts.append(" ".join([*binding, _verdict(rows, point, context.limits, context.ends)]))
    else:
        parts.append(f"There are no{' other' * bool(context.periods)} limits.")
    return [*parts, *_cost_of_range(point, context), *_drift(outcome), *_margins(outcome)]


def describe_counts(outcome: Outcome) -> list[str]:
    if outcome._episodes and (rule := outcome._context.rule):
        return [rule.describe_episodes(), *outcome._episodes.describe(outcome.point, rule.time)]
    return [describe_alerts(outcome.point)]


def _budget(outcome: Outcome) -> list[str]:
    context = outcome._context
    if context.rule is None or outcome.periods_over_budget is None:
        return []
    over = round(outcome.periods_over_budget * context.periods)
    return [
        f"{context.rule.describe_budget(context.rank)} More cases than that reached the threshold "
        f"in {over:,} of the {context.periods:,} periods"
        + (", and the rest went unflagged." if over else ".")
    ]


def _cost_of_range(point: OperatingPoint, context: Context) -> list[str]:
    if not (context.ends and context.limits and (other := context.at_middle)):
        return []
    alone = f"chosen for {format_percent(middle_of(context.ends))} alone"
    if (other.tp, other.fp) == (point.tp, point.fp):
        return [f"The margin for that range costs nothing: a threshold {alone} flags the same."]
    if point.total_cost is None or other.total_cost is None:
        extra = 100 * (point.normalized_cost - other.normalized_cost)
        amount = f"{abs(extra):.3g} percentage points of the worst cost"
    else:
        extra = point.total_cost - other.total_cost
        amount = f"{format_amount(abs(extra))} in all"
    return [
        f"On these rows, the margin for that range {'saves' if extra < 0 else 'costs'} {amount}, "
        f"against the threshold that would be {alone}."
    ]


def _drift(outcome: Outcome) -> list[str]:
    """The ends are rounded inwards, so that the sentence stays true."""
    point, context = outcome.point, outcome._context
    names = [name for name in context.limits if name in OF_PREVALENCE]
    if not names or outcome.prevalence_range in (None, (0, 1)):
        return []
    assert outcome.prevalence_range is not None
    least, greatest = outcome.prevalence_range
    low, real, high = format_percent_inside(least, (point.tp + point.fn) / _size(point), greatest)
    span = (
        f"at most {high}"
        if least == 0
        else f"at least {low}"
        if greatest == 1
        else f"from {low} to {high}"
    )
    limits = list(dict.fromkeys(LIMITS[name].share_words for name in names))
    return [
        f"Real cases are {real} of all. If nothing else drifts, the limit{'s' * (len(limits) > 1)} "
        f"on the share {listing(limits)} will hold while they are {span}."
    ]


def describe_alerts(point: OperatingPoint) -> str:
    cases, flagged = format_count(_size(point)), format_count(point.tp + point.fp)
    real, missed, positives = format_parts(point.tp, point.fn)
    return (
        f"Of {cases} cases it flags {flagged}, of which {real} are real. It misses {missed} of "
        f"the {positives} real cases. As a rate, it flags {_per_cases(point.alert_rate)} per "
        f"{CASES:,} cases."
    )


def describe_cost(
    point: OperatingPoint,
    none: OperatingPoint,
    every: OperatingPoint,
    rule: AlertRule | None = None,
) -> str:
    """The other two points are those at which no row reaches the threshold, and every row does."""
    if point.cost is None and math.isnan(point.normalized_cost):
        return "These cases are all of one class, which leaves their cost undefined."
    own, nobody, everybody = (
        format_share(p.normalized_cost) if p.total_cost is None else format_amount(p.total_cost)
        for p in (point, none, every)
    )
    against = f"against {nobody} for flagging nobody and {everybody} for {no_threshold(rule)}"
    if point.cost is None:
        return f"That costs {own} of what getting every case wrong would, {against}."
    return (
        f"That costs {own} in all, {against}. As a rate, it costs {_per_cases(point.cost)} per "
        f"{CASES:,} {'rows' if rule and rule.episode else 'cases'}.{_saving(point)}"
    )


def no_threshold(rule: AlertRule | None) -> str:
    """What a policy does if every row reaches its threshold."""
    if rule is None:
        return "flagging everybody"
    return "alerting whenever the rule allows" if rule.per is None else "spending the whole budget"


def _saving(point: OperatingPoint) -> str:
    if not point.total_saving:
        return ""
    verb = "saves" if point.total_saving > 0 else "loses"
    return f" Against flagging nobody, it {verb} {format_amount(abs(point.total_saving))}."


def _rule(point: OperatingPoint, context: Context) -> str:
    if point.threshold == math.inf:
        return "The policy flags nobody."
    noun = "its expected saving" if context.rank == "saving" else "its score"
    score = noun if context.model is None else f"{noun} from {context.model!r}"
    threshold = format_threshold(point.threshold, context.next_lower, frozen=True)
    rule = f"The policy flags a case when {score} is {threshold} or more"
    if float(threshold) != point.threshold:
        rule += " (rounded down, which changes no decision on these rows)"
    return f"{rule}.{f' {IN_MONEY}' * (context.rank == 'saving')}"


def _as_they_are(context: Context, prevalence: Prevalence) -> list[str]:
    if not context.observed:
        stated = describe_prevalence(prevalence)
        return [f"The rows are taken as they are, and not at the stated {stated} of real cases."]
    point, nobody, everybody = context.observed
    reweighting = describe_reweighting((point.tp + point.fn) / _size(point), prevalence)
    return [
        f"First, the rows as they are. {describe_alerts(point)}",
        describe_cost(point, nobody, everybody, context.rule),
        *([_verdict("As they are, these rows", point, context.limits)] if context.limits else []),
        f"{reweighting} The figures that follow are for the reweighted rows.",
    ]


def _margins(outcome: Outcome) -> list[str]:
    cases, real, found = "cases", "real", "real cases are found"
    if outcome._episodes:
        cases, real, found = "rows", "catches", "real episodes are caught"
    claims = [
        (outcome.cost_interval, f"the cost per {CASES:,} {cases} is {{}}", _per_cases),
        (
            None if outcome.cost_interval else outcome.normalized_cost_interval,
            "the cost is {} of the worst",
            _rough_percent,
        ),
        (outcome.precision_interval, f"{{}} of alerts are {real}", _rough_percent),
        (outcome.recall_interval, f"{{}} of {found}", _rough_percent),
        (outcome.alert_rate_interval, f"{{}} of {cases} are flagged", _rough_percent),
    ]
    known = [(x, words, show) for x, words, show in claims if x and not math.isnan(x.low)]
    if not known:
        return []
    *others, last = (words.format(f"{show(x.low)} to {show(x.high)}") for x, words, show in known)
    joined = f"{', '.join(others)}, and {last}" if others else last
    drawn = f" Whole {x}s were resampled." if (x := outcome._context.drawn) else ""
    return [f"With {format_percent(known[0][0].confidence)} confidence, {joined}.{drawn}"]


def _per_cases(mean: float) -> str:
    return format_amount(CASES * mean)


def _rough_percent(share: float) -> str:
    return format_percent(share, digits=3)


def _binding(point: OperatingPoint, context: Context) -> str:
    if not context.binding:
        return "No limit binds the threshold."
    phrases = (limit_phrase(name, _share(name, point, context.limits)) for name in context.binding)
    return f"The threshold is held back by {listing(list(dict.fromkeys(phrases)))}."


def breaches(
    point: OperatingPoint, limits: dict[str, float], ends: tuple[float, float] | None = None
) -> list[str]:
    """Each broken limit, with what was found. A count and a share can come to the same limit."""

    def breach(name: str) -> str:
        limit, where = LIMITS[name], ""
        found = getattr(point, limit.measure)
        if ends and name in OF_PREVALENCE:
            worst = min if limit.is_minimum else max
            found, end = worst((_at_prevalence(point, x)[limit.measure], x) for x in ends)
            where = f" when real cases are {format_percent(end)} of all"
        return describe_breach(name, _share(name, point, limits), found) + where

    return list(dict.fromkeys(map(breach, point.violated)))


def _at_prevalence(point: OperatingPoint, share: float) -> dict[str, float]:
    rate = share * point.recall + (1 - share) * point.fpr
    return {"alert_rate": rate, "precision": share * point.recall / (rate or math.nan)}


def _verdict(
    rows: str,
    point: OperatingPoint,
    limits: dict[str, float],
    ends: tuple[float, float] | None = None,
) -> str:
    broken = " ".join(f"{rows} break {x}." for x in breaches(point, limits, ends))
    throughout = f" while real cases are {describe_range(ends)} of all" if ends else ""
    return broken or f"{rows} meet every limit{throughout}."


def _share(name: str, point: OperatingPoint, limits: dict[str, float]) -> float:
    return limits[name] / (_size(point) if LIMITS[name].is_count else 1)


def _size(point: OperatingPoint) -> float:
    return point.tp + point.fp + point.fn + point.tn
