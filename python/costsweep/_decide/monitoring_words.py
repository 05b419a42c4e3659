"""What is known of a policy in use, in plain words. Ends are rounded outwards."""

import math
from collections.abc import Callable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from costsweep._decide.watch import ALERTS, AUDITED, OTHERS, Known, Terms, audit_needed
from costsweep._display.limits import describe_breach, describe_broken, limit_phrase
from costsweep._display.numbers import format_amount, format_count, format_percent
from costsweep._display.tables import Grid, listing
from costsweep._engine import LIMITS
from costsweep._engine.gaps import POSITIVE, UNLABELLED
from costsweep._resample.interval import Interval
from costsweep._spec.scenario import rule_of


def sentences(known: Known, terms: Terms) -> list[str]:
    found, rule = known.members(terms.confidence), rule_of(terms.scenario)
    parts = [_alerts(known, found), _misses(known, found), *_limits(known, terms)]
    if rule:
        parts.insert(0, rule.describe_budget(None))
    if terms.scenario.prevalence is not None:
        parts.insert(0, "The rows are taken as they are, and not at the stated prevalence.")
    return parts


def _limits(known: Known, terms: Terms) -> list[str]:
    """Those that broke, those that cannot be told, and those that held."""
    if not terms.limits:
        return [f"There are no{' other' * bool(terms.scenario.per)} limits."]
    found, spans = known.members(terms.confidence), _spans(known, terms)
    broken, doubts, held = [], [], []
    for name, share in terms.limits.items():
        limit = LIMITS[name]
        low, high = spans[limit.measure]
        is_sampled = known.is_sampled and limit.measure in ("recall", "fpr")
        sure = f" with {format_percent(terms.confidence)} confidence" * bool(is_sampled)
        if name in found["violated"]:
            breach = describe_breach(name, share, high if limit.is_minimum else low)
            bound = " at best" * (low != high)
            opening = f"{sure.strip().capitalize()}, it" if sure else "It"
            broken.append(f"{opening} broke {breach}{bound}.")
        elif name in found["undecided"]:
            doubts.append(
                f"Whether it kept {limit_phrase(name, share)} cannot be told: the figure is "
                f"{_span(low, high, _percent)}{sure}. {_remedy(known, name, terms)}"
            )
        else:
            held.append(limit_phrase(name, share) + sure)
    kept = [f"It kept {listing(list(dict.fromkeys(held)))}."] if held else []
    return [*dict.fromkeys(broken), *doubts, *kept]


def grid(groups: Mapping[Any, Known], terms: Terms) -> Grid:
    found = [x.members(terms.confidence) for x in groups.values()]
    columns = {
        "group": list(map(str, groups)),
        "cases": [f"{x.size(OTHERS, AUDITED, ALERTS):,}" for x in groups.values()],
        "alerts": [f"{x['alerts']:,}" for x in found],
    }
    if any(x["unlabelled_alerts"] for x in found):
        columns["unlabelled"] = [f"{x['unlabelled_alerts']:,}" for x in found]
    columns["precision"] = [_ends(x["precision"], _percent) for x in found]
    if found[0]["total_saving"]:
        columns["saved"] = [_ends(x["total_saving"], format_amount, 15) for x in found]
    columns["recall"] = [_ends(x["recall"], _percent) for x in found]
    for title, member in (("breaks limit on", "violated"), ("cannot tell", "undecided")):
        if any(x[member] for x in found):
            columns[title] = [describe_broken(x[member]) for x in found]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))


def _alerts(known: Known, found: dict[str, Any]) -> str:
    alerts, (_, real, unlabelled) = found["alerts"], known.counts[ALERTS]
    text = f"Of {known.size(OTHERS, AUDITED, ALERTS):,} cases the policy flagged {alerts:,}."
    if not alerts:
        return text
    precision, saving = _ends(found["precision"], _percent), found["total_saving"]
    if unlabelled:
        text += (
            f" Of those, {real:,} {_are(real)} known to be real and {unlabelled:,} "
            f"{'has' if unlabelled == 1 else 'have'} no label, so the precision is only bounded: "
            f"{precision}."
        )
    else:
        text += (
            f" Every alert has a label, so this is exact: {real:,} {_are(real)} real, a precision "
            f"of {precision}."
        )
    if saving and saving.high < 0:
        loss = _span(-saving.high, -saving.low, format_amount, 15)
        text += f" Against flagging nobody, it lost {loss}."
    elif saving:
        text += f" Against flagging nobody, it saved {_ends(saving, format_amount, 15)}."
    return text


def _misses(known: Known, found: dict[str, Any]) -> str:
    size, drawn, misses = known.size(OTHERS, AUDITED), known.size(AUDITED), found["misses"]
    _, real, unlabelled = known.counts[AUDITED]
    recall, span = found["recall"], _ends(misses, format_count, 15)
    if not size:
        return "It flagged every case, and so missed none."
    share = f", for a recall of {_ends(recall, _percent)}" * (not math.isnan(recall.low))
    if not (unlabelled or known.counts[OTHERS][UNLABELLED]):
        return f"The other {size:,} cases all have labels: it missed exactly {span}{share}."
    text = f"None of the other {size:,} cases was audited."
    if drawn:
        text = f"Of the other {size:,} cases, {drawn:,} {_are(drawn, 'was', 'were')} audited, and "
        text += f"{real:,} of those {_are(real)} real"
        text += f", with no label yet for {unlabelled:,}." if unlabelled else "."
    if others := known.counts[OTHERS][POSITIVE]:
        text += (
            f" Outside any audit, {others:,} {_are(others)} known to be real, but that is no "
            "random sample."
        )
    if known.is_contradicted:
        text += " Those labels contradict the audit, so check that it was drawn at random."
    if not known.is_sampled:
        return f"{text} So the misses are unknown: the labels allow {span}{share}."
    text += f" With {format_percent(misses.confidence)} confidence it missed {span}{share}."
    if not math.isnan(recall.estimate) and real:
        text += f" The estimate is {misses.estimate:,.0f} misses, or {_percent(recall.estimate)}."
    return text


def _remedy(known: Known, limit: str, terms: Terms) -> str:
    needed, size = None, known.size(OTHERS, AUDITED)
    if LIMITS[limit].measure != "precision":
        needed = audit_needed(known, limit, terms)
    if needed is None:
        return "Label the alerts that have no label."
    rows = min(size, int(Context(2, ROUND_CEILING).plus(Decimal(needed))))
    audit = f"an audit of about {rows:,} unflagged cases ({format_percent(rows / size, 2)})"
    first = "First label every audited case. " * bool(known.counts[AUDITED][UNLABELLED])
    if round(known.rate_so_far * needed):
        return f"{first}If real cases turn up as often as so far, {audit} would tell."
    return f"{first}To tell takes {audit} if none of them is real, and more if some are."


def _spans(known: Known, terms: Terms) -> dict[str, tuple[float, float]]:
    """The ends of each measure that a limit may bound."""
    found, size = known.members(terms.confidence), known.size(OTHERS, AUDITED)
    false, _, unlabelled = known.counts[ALERTS]
    ends = (false, size - known.least), (false + unlabelled, size - known.most)
    low, high = (fp / (fp + tn or 1) for fp, tn in ends)
    rate = found["alerts"] / (size + found["alerts"])
    spans = {name: (found[name].low, found[name].high) for name in ("precision", "recall")}
    return spans | {"alert_rate": (rate, rate), "fpr": (low, high)}


def _ends(interval: Interval, show: Callable[[float], str], digits: int = 3) -> str:
    return _span(interval.low, interval.high, show, digits)


def _span(low: float, high: float, show: Callable[[float], str], digits: int = 3) -> str:
    if math.isnan(low) or low == high:
        return "-" if math.isnan(low) else show(low)
    ways = (ROUND_FLOOR, low), (ROUND_CEILING, high)
    return " to ".join(
        show(float(Context(digits, way).plus(Decimal(f"{x:.13g}")))) for way, x in ways
    )


def _percent(share: float) -> str:
    return format_percent(share, 3)


def _are(count: int, one: str = "is", many: str = "are") -> str:
    return one if count == 1 else many
