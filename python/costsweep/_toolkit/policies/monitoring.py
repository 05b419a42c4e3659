"""What can be told of a policy in use, from rows of which only some have labels."""

from __future__ import annotations

import dataclasses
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
    BadValue,
    Groups,
    as_groups,
    bound_misses,
    limits_of,
    tally_groups,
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
)
from costsweep._core.input.columns import (
    Array,
    Floats,
    check_finite,
    check_not_empty,
    pandas_index,
)
from costsweep._core.measures.result import Result
from costsweep._core.messages import Message
from costsweep._core.scalars import as_share
from costsweep._core.spec.costs import OF_POSITIVES, CostColumn, Costs, aligned_costs
from costsweep._core.spec.scenario import Scenario, rule_of
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.policies.decisions import Decisions

# The kinds of row. Each is counted by its label, so that a group has nine counts.
_OTHERS, _AUDITED, _ALERTS = range(3)

_FALSE_WARNING = 1e-6  # the greatest chance that a sound audit fails either test
_ROWS_TO_COMPARE = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(Result):
    """The result of `Policy.monitor`.

    An interval's ends count each unlabelled row one way and then the other. Its estimate is NaN
    unless they meet or an audit supports one, and its confidence is 1 unless an audit narrowed it.

    Attributes
    ----------
    alerts, unlabelled_alerts : int
        How many rows were flagged, and how many of those have no label.
    precision, total_saving : Interval
        Exact if every alert has a label. The saving is None under a `CostRange`.
    misses, recall : Interval
        The positives that were not flagged, and the share of the positives that were.
    violated, undecided : tuple of str
        The names of the limits that fail at both ends, and at one.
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
    _tally: _Tally
    _scenario: Scenario
    _limits: dict[str, float]  # each as a share
    _confidence: float
    _groups: tuple[tuple[Any, _Tally], ...]
    _saving_margin: float = 0.0  # how much more the alerts could have saved by chance, if they lost

    @cached_property
    def groups(self) -> dict[Any, Monitoring]:
        conditions = self._scenario, self._limits, self._confidence
        return {name: _make_monitoring(tally, *conditions) for name, tally in self._groups}

    def explain(self) -> str:
        """Say what is exact, what is only bounded and what is unknown, in plain words."""
        text = "\n".join(as_text([x]) for x in describe_monitoring(self))
        return f"{text}\n\n{as_text(self._by_group())}" if self._groups else text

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
        return as_html([*describe_monitoring(self), *self._by_group()])

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": self.groups}

    def _by_group(self) -> list[Block]:
        return [monitoring_table(self.groups)] if self._groups else []

    @property
    def _cases(self) -> int:
        return self._tally.size(_OTHERS, _AUDITED, _ALERTS)


def monitor_decisions(
    decisions: Decisions,
    scenario: Scenario,
    stated_size: float | None,
    *,
    y_true: Any,
    audited: Any,
    by: Any,
    confidence: float,
    pos_label: Any,
    cost_data: Any,
) -> Monitoring:
    """Raise a policy's or a ladder's alerts, and find what the labels show of them.

    A limit on a count keeps its share of ``stated_size``, or else of all these rows.
    """
    scenario, rows = decisions.priced(scenario), decisions.alignment
    flagged = decisions.alerts(rule_of(scenario), cost_data)
    confidence = as_share(confidence, "confidence", ends=False)
    labels, marks, groups, costs = read_partial_labels(y_true, pos_label), None, None, {}
    rows.add("y_true", len(labels), pandas_index(y_true))
    check_not_empty(len(labels))
    if audited is not None:
        marks = read_marks(audited, "audited")
        rows.add("audited", len(marks), pandas_index(audited))
        if _follows_scores(decisions.priorities.values, flagged, marks):
            marks = None
            warn(
                "The audited rows' scores are unlike those of the other unflagged rows, so they "
                "are no random sample, and the misses are only bounded. Mark as audited only rows "
                "that were drawn at random, all with the same chance."
            )
    if by is not None:
        groups = as_groups(by, "by")
        rows.add("by", len(groups.of_row), pandas_index(by))
    if isinstance(scenario.costs, Costs):
        costs = aligned_costs(scenario.costs, cost_data, rows)
    size = stated_size or len(labels)
    shares = {
        name: x / size if LIMITS[name].is_count else x for name, x in limits_of(scenario).items()
    }
    counts, savings = _count(labels, flagged, marks, groups, costs)
    if groups and _is_uneven(counts[1:]):
        counts[0, _OTHERS] += counts[0, _AUDITED]
        counts[0, _AUDITED] = 0
        warn(
            "The groups were audited at different rates, so the audit is no sample of all the rows "
            "together, whose misses are only bounded. Each group has its own estimate."
        )
    whole, *parts = _make_tallies(counts, savings, shares, confidence)
    if whole.is_contradicted:
        warn(
            Message(
                "The labels outside the audit contradict it, so it was not used. Check that "
                "`audited` marks only rows that were drawn at random."
            )
        )
    by_group = tuple(zip(groups.names, parts, strict=True)) if groups else ()
    monitoring = _make_monitoring(whole, scenario, shares, confidence, by_group)
    if monitoring.total_saving and monitoring.total_saving.high < 0:
        margin = _saving_margin(labels[flagged], costs, flagged, confidence)
        return dataclasses.replace(monitoring, _saving_margin=margin)
    return monitoring


def _saving_margin(
    labels: Array, costs: dict[str, CostColumn], flagged: Array, confidence: float
) -> float:
    """Return how far chance could raise the alerts' saving, allowing for one more best catch."""
    tp, fp, fn, tn = (
        np.broadcast_to(costs[x].values, flagged.shape)[flagged] for x in ("tp", "fp", "fn", "tn")
    )
    gain, loss = np.nan_to_num(fn - tp), np.nan_to_num(tn - fp)
    savings, best = np.where(labels == NEGATIVE, loss, gain), max(gain.max(), 0)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    return float(best + z * math.sqrt(savings @ savings + best**2))


def _make_monitoring(
    tally: _Tally,
    scenario: Scenario,
    limits: dict[str, float],
    confidence: float,
    groups: tuple[tuple[Any, _Tally], ...] = (),
) -> Monitoring:
    return Monitoring(
        **tally.members(confidence),
        _tally=tally,
        _scenario=scenario,
        _limits=limits,
        _confidence=confidence,
        _groups=groups,
    )


def draw_audit(flagged: Any, rate: float, seed: Any) -> Any:
    """Draw unflagged rows at random. Each has its own draw, which no other row's flag moves."""
    if not (rate := as_share(rate, "rate")):
        raise ValueError("rate must be above 0, such as 0.02 to audit 2% of the unflagged rows.")
    if isinstance(flagged, bool) and not isinstance(seed, np.random.Generator | None):
        raise ValueError(
            "With one seed, every single score would get the same draw. Pass a Generator as the "
            "seed, or none."
        )
    if seed is not None and not isinstance(seed, np.random.Generator):
        # The same seed may have split or simulated these rows, and would then draw those again.
        seed = np.random.SeedSequence(seed, spawn_key=tuple(b"audit"))
    drawn = (np.random.default_rng(seed).random(np.shape(flagged)) < rate) & np.logical_not(flagged)
    return drawn if drawn.ndim else bool(drawn)


def _follows_scores(values: Array, flagged: Array, audited: Array) -> bool:
    """Tell whether the audited rows' scores are unlike the others', by Smirnov's test.

    That happens when people check the rows just under the threshold.
    """
    rows = slice(None, None, int(np.count_nonzero(audited)) // _ROWS_TO_COMPARE | 1)
    values, flagged, audited = values[rows], flagged[rows], audited[rows]
    a = np.sort(values[audited > flagged])
    some = np.random.default_rng(0).choice(len(values), min(len(values), _ROWS_TO_COMPARE), False)
    b = np.sort(values[some[~(audited[some] | flagged[some])]])
    if not (len(a) and len(b)):
        return False
    both = np.concatenate([a, b])
    gap = np.abs(a.searchsorted(both, "right") / len(a) - b.searchsorted(both, "right") / len(b))
    return bool(2 * gap.max() ** 2 / (1 / len(a) + 1 / len(b)) > math.log(2 / _FALSE_WARNING))


def _is_uneven(counts: Array) -> bool:
    """Tell whether a group's share of the audit is beyond Chernoff's bound for an even draw."""
    drawn, sizes = counts[:, _AUDITED].sum(axis=1), counts[:, :_ALERTS].sum(axis=(1, 2))
    expected = sizes * (drawn.sum() / max(1, sizes.sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.where(drawn > 0, drawn * np.log(drawn / expected), 0) - drawn + expected
    return bool(surprise.max() > math.log(2 * len(counts) / _FALSE_WARNING))


class _Tally(NamedTuple):
    """The counts of one group's rows, and what they show of its misses."""

    counts: list[list[int]]  # by kind of row, and then by label
    saving: list[float] | None  # the least and the most
    # The rest is in the order of the kernel's `bound_misses`.
    estimate: float  # of the misses
    least: float
    most: float
    is_sampled: float  # whether an audit narrowed those ends
    is_contradicted: float  # whether other labels contradict the audit
    broken_at_best: float  # a bit for each limit
    broken_at_worst: float

    def size(self, *kinds: int) -> int:
        """Count the rows of these kinds."""
        return sum(sum(self.counts[kind]) for kind in kinds)

    @property
    def rate_so_far(self) -> float:
        """The share of unflagged rows that are real: the audit's, or more if others show it."""
        others, audit = self.counts[_OTHERS], self.counts[_AUDITED]
        at_least = (others[POSITIVE] + audit[POSITIVE]) / max(1, self.size(_OTHERS, _AUDITED))
        return max(at_least, audit[POSITIVE] / max(1, audit[NEGATIVE] + audit[POSITIVE]))

    def members(self, confidence: float) -> dict[str, Any]:
        """Return the public members of a `Monitoring`."""
        alerts, (_, sure, unlabelled) = self.size(_ALERTS), self.counts[_ALERTS]
        level, most = confidence if self.is_sampled else 1.0, sure + unlabelled
        # Where one end has no real case, any real case at all would give the other end's recall.
        low, high = _share(sure, self.most), _share(most, self.least)
        low, high = high if math.isnan(low) else low, low if math.isnan(high) else high
        recall = low if low == high else math.nan if unlabelled else _share(sure, self.estimate)
        violated = _limit_names(self.broken_at_best)
        return {
            "alerts": alerts,
            "unlabelled_alerts": unlabelled,
            "precision": _between(_share(sure, alerts - sure), _share(most, alerts - most)),
            "total_saving": self.saving and _between(*self.saving),
            "misses": Interval(self.estimate, self.least, self.most, level),
            "recall": Interval(recall, low, high, level),
            "violated": violated,
            "undecided": tuple(x for x in _limit_names(self.broken_at_worst) if x not in violated),
        }


def _make_tallies(
    counts: Array, savings: Floats | None, limits: dict[str, float], confidence: float
) -> list[_Tally]:
    """Bound each group's misses from its counts."""
    bounds = bound_misses(counts.ravel(), limits, (1 - confidence) / 2).reshape(len(counts), -1)
    money = [None] * len(counts) if savings is None else savings.tolist()
    groups = zip(counts.tolist(), money, bounds.tolist(), strict=True)
    return [_Tally(of_group, saving, *members) for of_group, saving, members in groups]


def _count(
    labels: Array,
    flagged: Array,
    audited: Array | None,
    groups: Groups | None,
    costs: dict[str, CostColumn],
) -> tuple[Array, Floats | None]:
    """Return the counts and the ends of the saving: of all the rows, and then of each group."""
    marks = None if audited is None else np.ascontiguousarray(audited).view(np.uint8)
    of_row, count = (groups.of_row, len(groups.names)) if groups else (None, 1)
    values = {outcome: column.values for outcome, column in costs.items()}
    try:
        sums: list[Array] = [
            *tally_groups(labels, flagged.view(np.uint8), marks, of_row, count, values)
        ]
    except BadValue:
        for outcome, column in costs.items():
            other = NEGATIVE if outcome in OF_POSITIVES else POSITIVE
            check_finite(np.where(flagged & (labels != other), column.values, 0), column.name)
        raise ValueError("A cost is too large for float64. Use a larger unit of cost.") from None
    sums = [x.reshape(count, -1) for x in sums]
    counts, savings = (np.vstack([x.sum(axis=0), x]) for x in sums) if groups else sums
    return counts.reshape(-1, 3, 3), savings if costs else None


def _audit_needed(monitoring: Monitoring, limit: str) -> int | None:
    """Estimate how many audited rows would decide a limit, if real cases turn up as so far.

    Return None if not even all the rows would.
    """
    tally = monitoring._tally
    alerts, size = tally.counts[_ALERTS], tally.size(_OTHERS, _AUDITED)
    sizes = np.unique(
        np.geomspace(tally.size(_AUDITED) + 1, size + 1, 200).astype(int).clip(0, size)
    )
    counts = np.zeros((len(sizes), 3, 3), np.int64)
    counts[:, _ALERTS], counts[:, _OTHERS, UNLABELLED] = alerts, size - sizes
    counts[:, _AUDITED, POSITIVE] = np.rint(tally.rate_so_far * sizes)
    counts[:, _AUDITED, NEGATIVE] = sizes - counts[:, _AUDITED, POSITIVE]
    needed = None
    tallies = _make_tallies(counts, None, monitoring._limits, monitoring._confidence)
    for drawn, each in reversed([*zip(sizes.tolist(), tallies, strict=True)]):
        if limit in each.members(monitoring._confidence)["undecided"]:
            break
        needed = drawn
    return needed


def _share(part: float, rest: float) -> float:
    return part / (part + rest) if part + rest else math.nan


def _between(low: float, high: float) -> Interval:
    return Interval(low if low == high else math.nan, low, high, 1.0)


def _limit_names(bits: float) -> tuple[str, ...]:
    return tuple(name for i, name in enumerate(LIMITS) if int(bits) >> i & 1) if bits else ()


def describe_monitoring(monitoring: Monitoring) -> list[str]:
    """Describe the alerts, the misses and the limits, in short paragraphs."""
    rule = rule_of(monitoring._scenario)
    parts = [
        _describe_alerts(monitoring),
        _describe_misses(monitoring),
        *_describe_limits(monitoring),
    ]
    if rule:
        parts.insert(0, rule.describe_budget(None))
    if monitoring._scenario.prevalence is not None:
        parts.insert(0, "The rows are taken as they are, and not at the stated prevalence.")
    return parts


def _describe_limits(monitoring: Monitoring) -> list[str]:
    """Describe the limits that broke, those that cannot be told, and those that held."""
    if not monitoring._limits:
        return [f"There are no{' other' * bool(monitoring._scenario.per)} limits."]
    tally, spans = monitoring._tally, _spans(monitoring)
    broken, doubts, held = [], [], []
    for name, share in monitoring._limits.items():
        limit = LIMITS[name]
        low, high = spans[limit.measure]
        is_sampled = tally.is_sampled and limit.measure in ("recall", "fpr")
        sure = f" with {format_percent(monitoring._confidence)} confidence" * bool(is_sampled)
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


def monitoring_table(groups: Mapping[Any, Monitoring]) -> Grid:
    """Return a table with a row for each group, to print."""
    parts = list(groups.values())
    columns = {
        "group": list(map(str, groups)),
        "cases": [f"{x._cases:,}" for x in parts],
        "alerts": [f"{x.alerts:,}" for x in parts],
    }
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
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))


def _describe_alerts(monitoring: Monitoring) -> str:
    tally = monitoring._tally
    alerts, (_, real, unlabelled) = monitoring.alerts, tally.counts[_ALERTS]
    text = f"Of {monitoring._cases:,} cases the policy flagged {alerts:,}."
    if not alerts:
        return text
    precision, saving = _ends(monitoring.precision, _percent), monitoring.total_saving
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


def _describe_misses(monitoring: Monitoring) -> str:
    tally = monitoring._tally
    size, drawn, misses = tally.size(_OTHERS, _AUDITED), tally.size(_AUDITED), monitoring.misses
    _, real, unlabelled = tally.counts[_AUDITED]
    recall, span = monitoring.recall, _ends(misses, format_count, 15)
    if not size:
        return "It flagged every case, and so missed none."
    share = f", for a recall of {_ends(recall, _percent)}" * (not math.isnan(recall.low))
    if not (unlabelled or tally.counts[_OTHERS][UNLABELLED]):
        return f"The other {size:,} cases all have labels: it missed exactly {span}{share}."
    text = f"None of the other {size:,} cases was audited."
    if drawn:
        text = f"Of the other {size:,} cases, {drawn:,} {_are(drawn, 'was', 'were')} audited, and "
        text += f"{real:,} of those {_are(real)} real"
        text += f", with no label yet for {unlabelled:,}." if unlabelled else "."
    if others := tally.counts[_OTHERS][POSITIVE]:
        text += (
            f" Outside any audit, {others:,} {_are(others)} known to be real, but that is no "
            "random sample."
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
    needed, size = None, tally.size(_OTHERS, _AUDITED)
    if LIMITS[limit].measure != "precision":
        needed = _audit_needed(monitoring, limit)
    if needed is None:
        return "Label the alerts that have no label."
    rows = min(size, int(Context(2, ROUND_CEILING).plus(Decimal(needed))))
    audit = f"an audit of about {rows:,} unflagged cases ({format_percent(rows / size, 2)})"
    first = "First label every audited case. " * bool(tally.counts[_AUDITED][UNLABELLED])
    if round(tally.rate_so_far * needed):
        return f"{first}If real cases turn up as often as so far, {audit} would tell."
    return f"{first}To tell takes {audit} if none of them is real, and more if some are."


def best_case(monitoring: Monitoring, limit: str) -> tuple[float, float]:
    """Return the figure that a limit bounds at its most hopeful, and of how many it is a share."""
    tally, measure = monitoring._tally, LIMITS[limit].measure
    low, high = _spans(monitoring)[measure]
    false, real, unlabelled = tally.counts[_ALERTS]
    among = {
        "precision": monitoring.alerts,
        "alert_rate": monitoring._cases,
        "recall": real + unlabelled + tally.least,
        "fpr": false + tally.size(_OTHERS, _AUDITED) - tally.least,
    }
    return high if LIMITS[limit].is_minimum else low, among[measure]


def estimate_of(monitoring: Monitoring, limit: str) -> float:
    """Return the audit's estimate of the figure that a limit bounds, or NaN if there is none."""
    tally, (false, _, unlabelled) = monitoring._tally, monitoring._tally.counts[_ALERTS]
    if unlabelled or not tally.counts[_AUDITED][POSITIVE]:
        return math.nan
    fpr = _share(false, tally.size(_OTHERS, _AUDITED) - tally.estimate)
    return {"recall": monitoring.recall.estimate, "fpr": fpr}.get(LIMITS[limit].measure, math.nan)


def _spans(monitoring: Monitoring) -> dict[str, tuple[float, float]]:
    """Return the ends of each measure that a limit may bound."""
    tally = monitoring._tally
    size = tally.size(_OTHERS, _AUDITED)
    false, _, unlabelled = tally.counts[_ALERTS]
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
