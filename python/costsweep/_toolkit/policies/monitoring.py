"""What can be told of a policy in use, from rows of which only some have labels."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import (
    LIMITS,
    Groups,
    RuleOnRows,
    as_groups,
    limits_of,
    raise_alerts,
    read_columns,
)
from costsweep._core.engine.labels import (
    NEGATIVE,
    POSITIVE,
    UNLABELLED,
    read_marks,
    read_partial_labels,
)
from costsweep._core.errors import warn
from costsweep._core.formatting import (
    Block,
    Grid,
    as_html,
    as_text,
    describe_breach,
    describe_broken,
    format_amount,
    format_count,
    format_percent,
    limit_phrase,
    listing,
    short_listing,
)
from costsweep._core.input.columns import Array, check_not_empty, pandas_index
from costsweep._core.measures.result import Result
from costsweep._core.messages import Message
from costsweep._core.nouns import NOUNS
from costsweep._core.scalars import as_share
from costsweep._core.spec.scenario import Scenario, rule_of
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.policies import off_forecast
from costsweep._toolkit.policies.decisions import Decisions
from costsweep._toolkit.policies.off_forecast import Band, Expected
from costsweep._toolkit.policies.tallies import (
    ALERTS,
    AUDITED,
    OTHERS,
    Cases,
    Done,
    Labelled,
    Tally,
    Use,
    audit_needed,
    make_tallies,
)
from costsweep._toolkit.policies.unequal_groups import describe_moved_episodes


class _Terms(NamedTuple):
    """What a monitored policy is held to, and where its decisions came from."""

    scenario: Scenario
    limits: dict[str, float]  # each as a share
    confidence: float
    expected: Expected | None
    has_log: bool
    actions: str | None  # of a ladder: a sentence on its actions


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(Result):
    """The result of `Policy.monitor` or `Ladder.monitor`.

    An interval's ends count each unlabelled row one way and then the other. Its estimate is NaN
    unless they meet or an audit supports one, and its confidence is 1 unless an audit narrowed it.

    Attributes
    ----------
    alerts, unlabelled_alerts : int
        How many rows were flagged, and how many of those could be catches but have no label.
    precision, total_saving : Interval
        Exact if every alert has a label. The saving is None under a `CostRange`.
    misses, recall : Interval
        The positives that were not flagged, and the share of the positives that were. With
        episodes, these count real episodes.
    violated, undecided : tuple of str
        The names of the limits that fail at both ends, and at one. ``"max_alerts"`` is violated if
        the log has more alerts in a period than its budget.
    disagreements : int
        The number of rows whose logged decision is not the policy's. It is 0 without a log.
    off_forecast : tuple of str
        Those of ``"alert_rate"``, ``"precision"`` and ``"saving"`` that differ from the forecast by
        more than chance and by more than a quarter. Under a budget, the alert rate is also off if
        the share of rows that reach the threshold is.
    groups : dict
        With ``by``, a `Monitoring` for each group.
    """

    alerts: int
    unlabelled_alerts: int
    precision: Interval
    total_saving: Interval | None
    misses: Interval
    recall: Interval
    violated: tuple[str, ...]
    undecided: tuple[str, ...]
    disagreements: int
    off_forecast: tuple[str, ...]
    _tally: Tally
    _terms: _Terms
    _bands: dict[str, Band]  # for each figure that has a forecast
    _groups: tuple[tuple[Any, Tally], ...]
    _moved_episodes: int

    @cached_property
    def groups(self) -> dict[Any, Monitoring]:
        return {name: _make_monitoring(tally, self._terms) for name, tally in self._groups}

    def explain(self) -> str:
        """Say whether it is as forecast, and what is exact, only bounded or unknown."""
        return f"{as_text([describe_against_forecast(self)])}\n{monitoring_text(self)}"

    def columns(self) -> dict[str, Any]:
        """Return a table with a row for the whole, whose ``group`` is None, and for each group."""
        parts = [self, *self.groups.values()]
        table: dict[str, Any] = {"group": [None, *self.groups]}
        for name, whole in super()._members().items():
            values = [getattr(x, name) for x in parts]
            if isinstance(whole, Interval):
                for end, key in (
                    ("estimate", name),
                    ("low", f"{name}_low"),
                    ("high", f"{name}_high"),
                ):
                    table[key] = np.array([getattr(x, end) for x in values])
            elif whole is not None:
                table[name] = (
                    list(map(", ".join, values)) if type(whole) is tuple else np.array(values)
                )
        return table

    def __repr__(self) -> str:
        shown = (f"{name}={x!r}" for name, x in super()._members().items())
        return f"Monitoring({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return as_html(
            [describe_against_forecast(self), *describe_monitoring(self), *monitored_groups(self)]
        )

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": self.groups}

    @property
    def _cases(self) -> int:
        return self._tally.use.rows


def monitor_decisions(
    decisions: Decisions,
    done: Done,
    scenario: Scenario,
    stated_size: float | None,
    expected: Expected | None,
    labelled: Labelled,
    confidence: float,
) -> Monitoring:
    """Find what the labels show of what a policy or a ladder did.

    A limit on a count keeps its share of ``stated_size``, or else of all these rows.
    """
    y_true, pos_label, audited, by, cost_data = labelled
    confidence, rows = as_share(confidence, "confidence", ends=False), decisions.alignment
    labels, marks, groups, rule = read_partial_labels(y_true, pos_label), None, None, None
    rows.add("y_true", len(labels), pandas_index(y_true))
    check_not_empty(len(labels))
    if audited is not None:
        marks = read_marks(audited, "audited")
        rows.add("audited", len(marks), pandas_index(audited))
    if (stated := rule_of(scenario)) and (stated.episode is not None or done.disagrees is not None):
        rule = read_columns(stated, cost_data, is_batch=True)
    if by is not None:
        groups = as_groups(by, "by")
        rows.add("by", len(groups.of_row), pandas_index(by))
        groups = rule.whole_groups(groups) if rule else groups
    size = stated_size or len(labels)
    shares = {
        name: x / size if LIMITS[name].is_count else x for name, x in limits_of(scenario).items()
    }
    cases = Cases(labels, done.alerts, marks, decisions.priorities.values)
    if rule and rule.episodes:
        cases = cases.of_episodes(rule, done.costs)
    candidates = (
        done.alerts
        if scenario.per is None
        else raise_alerts(decisions.priorities.values, decisions.cut)
    )
    uses = _uses(done, labels, candidates, rule, groups)
    whole, *parts = make_tallies(cases, done, groups, uses, shares, confidence)
    if whole.is_contradicted:
        warn(
            Message(
                "The labels outside the audit contradict it, so it was not used. Check that "
                "`audited` marks only rows that were drawn at random."
            )
        )
    terms = _Terms(scenario, shares, confidence, expected, done.disagrees is not None, done.actions)
    if groups is None:
        return _make_monitoring(whole, terms)
    by_group = tuple(zip(groups.names, parts, strict=True))
    return _make_monitoring(whole, terms, by_group, groups.moved_episodes)


def _uses(
    done: Done, labels: Array, candidates: Array, rule: RuleOnRows | None, groups: Groups | None
) -> list[Use]:
    """Return the `Use` of all the rows, and then of each group."""

    def total(rows: Array, values: Any = None) -> list[Any]:
        """Count some rows, or sum a value that each has."""
        whole = len(rows) if values is None else values.sum().item()
        if groups is None:
            return [whole]
        return [whole, *np.bincount(groups.of_row[rows], values, len(groups.names)).tolist()]

    sizes = [len(labels), *(np.bincount(groups.of_row).tolist() if groups else ())]
    acted, none = np.flatnonzero(done.acted), np.empty(0, np.intp)
    reached = acted if candidates is done.acted else np.flatnonzero(candidates)
    clump, overspent, savings, best = 1.0, total(none), np.zeros(len(acted)), 0.0
    if rule and rule.episodes and len(reached):
        of_episode = np.bincount(rule.episodes.of_row[reached])
        clump = float(of_episode @ of_episode / len(reached))
    if rule and rule.periods:
        period = rule.periods.of_row
        is_over = np.bincount(period[done.alerts], minlength=len(rule.budgets)) > rule.budgets
        rows = np.flatnonzero(done.alerts & is_over[period])
        cells = period[rows] * len(sizes) + (groups.of_row[rows] if groups else 0)
        overspent = [int(is_over.sum()), *total(rows[np.unique(cells, return_index=True)[1]])[1:]]
    if done.costs:
        stated = (done.costs[x].values for x in ("tp", "fp", "fn", "tn"))
        tp, fp, fn, tn = (x[acted] if x.ndim else x for x in stated)
        gain, loss = np.nan_to_num(fn - tp * 1.0), np.nan_to_num(tn - fp * 1.0)
        # A row with no label adds nothing, since the bounds already count it both ways.
        known = labels[acted]
        savings = (known == POSITIVE) * gain + (known == NEGATIVE) * loss
        best = float(gain.max(initial=0)) if len(acted) else 0.0
    disagreements = total(none if done.disagrees is None else np.flatnonzero(done.disagrees))
    each = zip(
        sizes,
        total(reached),
        disagreements,
        overspent,
        total(acted, savings * savings),
        strict=True,
    )
    return [Use(rows, count, clump, *others, best) for rows, count, *others in each]  # type: ignore[call-arg]


def _make_monitoring(
    tally: Tally, terms: _Terms, groups: tuple[tuple[Any, Tally], ...] = (), moved_episodes: int = 0
) -> Monitoring:
    members = tally.members(terms.confidence)
    if tally.use.overspent:
        members["violated"] += ("max_alerts",)
    bands = _bands(tally, terms, terms.confidence)
    return Monitoring(
        **members,
        disagreements=tally.use.disagreements,
        off_forecast=off_forecast.names_of(bands),
        _tally=tally,
        _terms=terms,
        _bands=bands,
        _groups=groups,
        _moved_episodes=moved_episodes,
    )


def _bands(tally: Tally, terms: _Terms, confidence: float) -> dict[str, Band]:
    if terms.expected is None:
        return {}
    seen = tally.members(terms.confidence)
    figures = seen["alerts"], seen["precision"], seen["total_saving"]
    return terms.expected.bands(tally.use, *figures, confidence)


def saving_margin(monitoring: Monitoring) -> float:
    """Return how far chance could raise the saving, allowing for one more best catch."""
    use, z = monitoring._tally.use, NormalDist().inv_cdf((1 + monitoring._terms.confidence) / 2)
    return use.best_saving + z * math.sqrt(use.squared_savings + use.best_saving**2)


def describe_against_forecast(monitoring: Monitoring) -> str:
    """Say whether the policy is doing what was forecast, and if not, what moved and when."""
    subject = "ladder" if monitoring._terms.actions else "policy"
    if monitoring._terms.expected is None:
        return f"The {subject} has no forecast to be compared with."
    return off_forecast.describe(monitoring._bands, _bands_of_groups(monitoring), subject)


def is_off_forecast(monitoring: Monitoring) -> bool:
    """Tell whether a figure is off in all the rows, or surely is in some group."""
    groups = _bands_of_groups(monitoring).values()
    return bool(monitoring.off_forecast) or any(map(off_forecast.names_of, groups))


def _bands_of_groups(monitoring: Monitoring) -> dict[Any, dict[str, Band]]:
    """Return each group's bands, widened to allow for the number of groups."""
    terms, groups = monitoring._terms, monitoring._groups
    confidence = 1 - (1 - terms.confidence) / max(len(groups), 1)
    return {name: _bands(tally, terms, confidence) for name, tally in groups}


def monitoring_text(monitoring: Monitoring) -> str:
    """Write all that follows the headline, for a terminal."""
    text = "\n".join(as_text([x]) for x in describe_monitoring(monitoring))
    return f"{text}\n\n{as_text(monitored_groups(monitoring))}" if monitoring._groups else text


def monitored_groups(monitoring: Monitoring) -> list[Block]:
    """Return a table of the groups, and what it takes to read it, to print."""
    if not monitoring._groups:
        return []
    sure = {x for x, bands in _bands_of_groups(monitoring).items() if off_forecast.names_of(bands)}
    notes = describe_moved_episodes(monitoring._moved_episodes)
    if chance := [
        repr(str(x)) for x, y in monitoring.groups.items() if y.off_forecast and x not in sure
    ]:
        notes.append(f"Among so many groups, {short_listing(chance, 5)} could be off by chance.")
    return [_table(monitoring.groups), *notes]


def describe_monitoring(monitoring: Monitoring) -> list[str]:
    """Describe the alerts, the misses and the limits, in short paragraphs."""
    terms, rule = monitoring._terms, rule_of(monitoring._terms.scenario)
    parts = [_describe_source(monitoring), *filter(None, [terms.actions])]
    if terms.scenario.prevalence is not None:
        parts.append("The rows are taken as they are, and not at the stated prevalence.")
    if rule:
        parts.append(rule.describe(None))
    parts += [_describe_alerts(monitoring), _describe_misses(monitoring)]
    if count := monitoring._tally.use.overspent:
        parts.append(f"It broke its budget in {count:,} period{'s' * (count > 1)}.")
    return parts + _describe_limits(monitoring)


def _describe_source(monitoring: Monitoring) -> str:
    """Say whether the decisions were logged or made again, and how far the two differ."""
    subject = "ladder" if monitoring._terms.actions else "policy"
    if not monitoring._terms.has_log:
        return (
            f"The rows have no logged decisions, so the {subject} was replayed on them. These "
            "figures are for what it would have done."
        )
    text = "These figures are for the logged decisions"
    if not (count := monitoring.disagreements):
        return f"{text}, which are all the {subject}'s."
    text += f". In {count:,} of the {monitoring._cases:,} {NOUNS.cases}, the {subject} would have "
    text += "decided otherwise"
    if rule_of(monitoring._terms.scenario) is None:
        return f"{text}."
    return f"{text}, if it had been given just these rows, all at once."


def _describe_limits(monitoring: Monitoring) -> list[str]:
    """Describe the limits that broke, those that cannot be told, and those that held."""
    if not monitoring._terms.limits:
        return [f"There are no{' other' * bool(monitoring._terms.scenario.per)} limits."]
    tally, spans = monitoring._tally, _spans(monitoring)
    broken, doubts, held = [], [], []
    for name, share in monitoring._terms.limits.items():
        limit = LIMITS[name]
        low, high = spans[limit.measure]
        is_sampled = tally.is_sampled and limit.measure in ("recall", "fpr")
        sure = f" with {format_percent(monitoring._terms.confidence)} confidence" * bool(is_sampled)
        if name in monitoring.violated:
            breach = describe_breach(name, share, high if limit.is_minimum else low)
            bound = " at best" * (low != high)
            opening = f"{sure.strip().capitalize()}, it" if sure else "It"
            broken.append(f"{opening} broke {breach}{bound}.")
        elif name in monitoring.undecided:
            doubts.append(
                f"Whether it kept {limit_phrase(name, share)} cannot be told: the figure is "
                f"{_span(low, high, _percent)}{sure}. {_advise_audit(monitoring, name)}"
            )
        else:
            held.append(limit_phrase(name, share) + sure)
    kept = [f"It kept {listing(list(dict.fromkeys(held)))}."] if held else []
    return [*dict.fromkeys(broken), *doubts, *kept]


def _table(groups: Mapping[Any, Monitoring]) -> Grid:
    """Return a table with a row for each group, to print."""
    parts = list(groups.values())
    columns = {
        "group": list(map(str, groups)),
        NOUNS.cases: [f"{x._cases:,}" for x in parts],
        "alerts": [f"{x.alerts:,}" for x in parts],
    }
    if parts[0]._terms.scenario.per is not None:
        columns["reach threshold"] = [f"{x._tally.use.candidates:,}" for x in parts]
    if any(x.disagreements for x in parts):
        columns["against the policy"] = [f"{x.disagreements:,}" for x in parts]
    if any(x.unlabelled_alerts for x in parts):
        columns["unlabelled"] = [f"{x.unlabelled_alerts:,}" for x in parts]
    columns["precision"] = [_ends(x.precision, _percent) for x in parts]
    if parts[0].total_saving:
        columns["saved"] = [
            _ends(x.total_saving, format_amount, 15) for x in parts if x.total_saving
        ]
    columns["recall"] = [_ends(x.recall, _percent) for x in parts]
    for title, member in (("breaks limit on", "violated"), ("cannot tell", "undecided")):
        if any(getattr(x, member) for x in parts):
            columns[title] = [describe_broken(getattr(x, member)) for x in parts]
    if any(x.off_forecast for x in parts):
        columns["off forecast"] = [", ".join(x.off_forecast).replace("_", " ") for x in parts]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))


def _describe_alerts(monitoring: Monitoring) -> str:
    tally = monitoring._tally
    alerts, (_, real, unlabelled) = monitoring.alerts, tally.counts[ALERTS]
    text, scenario = (
        f"Of {monitoring._cases:,} {NOUNS.cases}, {alerts:,} {_are(alerts, 'was', 'were')} flagged",
        monitoring._terms.scenario,
    )
    text += (
        f", and {tally.use.candidates:,} reached the threshold."
        if scenario.per is not None
        else "."
    )
    kind = NOUNS.real if scenario.episode is None else _are(real, "a catch", "catches")
    precision, saving = _ends(monitoring.precision, _percent), monitoring.total_saving
    if not (alerts or (saving and (saving.low or saving.high))):
        return text
    if unlabelled:
        text += (
            f" Of those, {real:,} {_are(real)} known to be {kind} and {unlabelled:,} "
            f"{'has' if unlabelled == 1 else 'have'} no label, so the precision is only bounded: "
            f"{precision}."
        )
    elif alerts:
        text += (
            f" Every alert has a label, so this is exact: {real:,} {_are(real)} {kind}, a "
            f"precision of {precision}."
        )
    if saving and saving.high < 0:
        loss = _span(-saving.high, -saving.low, format_amount, 15)
        text += f" Against flagging nobody, it lost {loss}."
    elif saving:
        text += f" Against flagging nobody, it saved {_ends(saving, format_amount, 15)}."
    return text


def _describe_misses(monitoring: Monitoring) -> str:
    tally = monitoring._tally
    size, drawn, misses = tally.size(OTHERS, AUDITED), tally.size(AUDITED), monitoring.misses
    _, real, unlabelled = tally.counts[AUDITED]
    recall, span = monitoring.recall, _ends(misses, format_count, 15)
    by_episode = monitoring._terms.scenario.episode is not None
    if not (size or by_episode):
        return f"It flagged every {NOUNS.case}, and so missed none."
    cases = (
        f"{size:,} {NOUNS.episodes} with no alert"
        if by_episode
        else f"other {size:,} {NOUNS.cases}"
    )
    share = f", for a recall of {_ends(recall, _percent)}" * (not math.isnan(recall.low))
    if misses.low == misses.high and not (unlabelled or tally.counts[OTHERS][UNLABELLED]):
        return f"The {cases} all have labels: it missed exactly {span}{share}."
    text = f"None of the {cases} was audited."
    if drawn:
        text = f"Of the {cases}, {drawn:,} {_are(drawn, 'was', 'were')} audited, and "
        text += f"{real:,} of those {_are(real)} {NOUNS.real}"
        text += f", with no label yet for {unlabelled:,}." if unlabelled else "."
    if others := tally.counts[OTHERS][POSITIVE]:
        text += (
            f" Outside any audit, {others:,} {_are(others)} known to be {NOUNS.real}, but that is "
            "no random sample."
        )
    if tally.is_contradicted:
        text += " Those labels contradict the audit, so check that it was drawn at random."
    if not tally.is_sampled:
        return f"{text} So the misses are unknown: the labels allow {span}{share}."
    text += f" With {format_percent(misses.confidence)} confidence it missed {span}{share}."
    if not math.isnan(recall.estimate) and real:
        text += f" The estimate is {misses.estimate:,.0f} misses, or {_percent(recall.estimate)}."
    return text


def _advise_audit(monitoring: Monitoring, limit: str) -> str:
    """Say what to label in order to tell whether a limit held."""
    tally = monitoring._tally
    needed, size = None, tally.size(OTHERS, AUDITED)
    if LIMITS[limit].measure != "precision":
        if monitoring._terms.scenario.episode is not None:
            return f"Label every {NOUNS.episode} that has an alert, and audit more of the others."
        needed = audit_needed(tally, limit, monitoring._terms.limits, monitoring._terms.confidence)
    if needed is None:
        return "Label the alerts that have no label."
    rows = min(size, int(Context(2, ROUND_CEILING).plus(Decimal(needed))))
    audit = f"an audit of about {rows:,} unflagged {NOUNS.cases} ({format_percent(rows / size, 2)})"
    first = f"First label every audited {NOUNS.case}. " * bool(tally.counts[AUDITED][UNLABELLED])
    if round(tally.rate_so_far * needed):
        return f"{first}If {NOUNS.real_cases} turn up as often as so far, {audit} would tell."
    return f"{first}To tell takes {audit} if none of them is {NOUNS.real}, and more if some are."


def best_case(monitoring: Monitoring, limit: str) -> tuple[float, float]:
    """Return the figure that a limit bounds at its most hopeful, and of how many it is a share."""
    tally, measure = monitoring._tally, LIMITS[limit].measure
    low, high = _spans(monitoring)[measure]
    false, real, unlabelled = tally.counts[ALERTS]
    among = {
        "precision": monitoring.alerts,
        "alert_rate": monitoring._cases,
        "recall": real + unlabelled + tally.least,
        "fpr": false + tally.unflagged - tally.least,
    }
    return high if LIMITS[limit].is_minimum else low, among[measure]


def estimate_of(monitoring: Monitoring, limit: str) -> float:
    """Return the audit's estimate of the figure that a limit bounds, or NaN if there is none."""
    tally, (false, _, unlabelled) = monitoring._tally, monitoring._tally.counts[ALERTS]
    if unlabelled or not tally.counts[AUDITED][POSITIVE]:
        return math.nan
    fpr = false / (false + tally.unflagged - tally.estimate or math.nan)
    return {"recall": monitoring.recall.estimate, "fpr": fpr}.get(LIMITS[limit].measure, math.nan)


def _spans(monitoring: Monitoring) -> dict[str, tuple[float, float]]:
    """Return the ends of each measure that a limit may bound."""
    tally = monitoring._tally
    size = tally.unflagged
    false, _, unlabelled = tally.counts[ALERTS]
    ends = (false, size - tally.least), (false + unlabelled, size - tally.most)
    low, high = (fp / (fp + tn or 1) for fp, tn in ends)
    rate = monitoring.alerts / (size + monitoring.alerts)
    intervals = {"precision": monitoring.precision, "recall": monitoring.recall}
    spans = {name: (x.low, x.high) for name, x in intervals.items()}
    return spans | {"alert_rate": (rate, rate), "fpr": (low, high)}


def _ends(interval: Interval, show: Callable[[float], str], digits: int = 3) -> str:
    return _span(interval.low, interval.high, show, digits)


def _span(low: float, high: float, show: Callable[[float], str], digits: int = 3) -> str:
    """Write a range with its ends rounded outwards."""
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
