"""The counts of a policy in use, and the bounds that they and any audit set on its misses."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import LIMITS, BadValue, Groups, RuleOnRows, bound_misses, tally_groups
from costsweep._core.engine.labels import NEGATIVE, POSITIVE, UNLABELLED
from costsweep._core.errors import warn
from costsweep._core.input.columns import Array, Floats, check_finite, column_names
from costsweep._core.spec.costs import OF_POSITIVES, CostColumn
from costsweep._toolkit.intervals.interval import Interval

# The kinds of row. Each is counted by its label, so that a group has nine counts.
OTHERS, AUDITED, ALERTS = range(3)
# The columns of the kernel's `bound_misses`.
_ESTIMATE, _LEAST, _MOST, _IS_SAMPLED, _IS_CONTRADICTED, _BROKEN = range(6)

_FALSE_WARNING = 1e-6  # the greatest chance that a sound audit fails either test
_ROWS_TO_COMPARE = 1000


class Labelled(NamedTuple):
    """The arguments of ``monitor`` that describe the rows."""

    y_true: Any
    pos_label: Any
    audited: Any
    by: Any
    cost_data: Any


class Done(NamedTuple):
    """What was really done about each row."""

    alerts: Array
    disagrees: Array | None  # whether that is not what the policy does. None if there is no log
    acted: Array  # whether it got anything but the mildest action, and so may have saved or lost
    costs: dict[str, CostColumn]  # of that and of the mildest action, unless there is no currency
    actions: str | None = None  # of a ladder: a sentence on its actions


class Use(NamedTuple):
    """What is known of one group's rows without their labels, and the spread of their savings."""

    rows: int
    candidates: int
    clump: float  # how many candidates come together, in one episode
    disagreements: int
    overspent: int  # the periods in which it has an alert, and which are over their budget
    squared_savings: float
    best_saving: float


class Tally(NamedTuple):
    """The counts of one group's rows, and what they show of its misses."""

    counts: list[list[int]]  # by kind of row and by label. With episodes, only alerts are rows
    saving: list[float] | None  # the least and the most
    # The rest is in the order of the kernel's `bound_misses`.
    estimate: float  # of the misses
    least: float
    most: float
    is_sampled: float  # whether an audit narrowed those ends
    is_contradicted: float  # whether other labels contradict the audit
    broken_at_best: float  # a bit for each limit
    broken_at_worst: float
    use: Use

    @property
    def unflagged(self) -> int:
        """The number of rows that raised no alert."""
        return self.use.rows - self.size(ALERTS)

    def size(self, *kinds: int) -> int:
        """Count the rows of these kinds."""
        return sum(sum(self.counts[kind]) for kind in kinds)

    @property
    def rate_so_far(self) -> float:
        """The share of unflagged rows that are real: the audit's, or more if others show it."""
        others, audit = self.counts[OTHERS], self.counts[AUDITED]
        at_least = (others[POSITIVE] + audit[POSITIVE]) / max(1, self.size(OTHERS, AUDITED))
        return max(at_least, audit[POSITIVE] / max(1, audit[NEGATIVE] + audit[POSITIVE]))

    def members(self, confidence: float) -> dict[str, Any]:
        """Return the public members of a `Monitoring`."""
        alerts, (_, sure, unlabelled) = self.size(ALERTS), self.counts[ALERTS]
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


def logged_column(given: Any, name: str, *tables: Any) -> Any:
    """Return the logged decisions: those given, or else the first table's column of this name."""
    if isinstance(given, str):
        if (column := logged_column(None, given, *tables)) is None:
            raise ValueError(f"Neither the scores nor cost_data has a column {given!r}.")
        return column
    has_column = (x for x in tables if name in (column_names(x) or ()))
    return given if given is not None else next((x[name] for x in has_column), None)


class Cases(NamedTuple):
    """What is counted: the rows or, with episodes, the alerts and then the uncaught episodes."""

    labels: Array
    alerts: Array
    audited: Array | None
    priorities: Array
    rows: Array | slice = slice(None)  # a row that each stands for
    # Whether it is an episode whose alerts caught nothing. No audit can draw one.
    is_outside: Array | None = None

    def of_episodes(self, rule: RuleOnRows, costs: dict[str, CostColumn]) -> Cases:
        """Turn rows into alerts that are catches or are not, and episodes that may be misses.

        An episode's catch is known once all its alerts have labels. That it is not real is known
        only once all its rows have.
        """
        assert rule.episodes
        assert rule.times
        episode, count = rule.episodes.of_row, len(rule.episodes.names)

        def has(marks: Array) -> Array:
            return np.bincount(episode[marks], minlength=count) > 0

        is_real, lacks_label = self.labels == POSITIVE, self.labels == UNLABELLED
        is_alerted, is_open = has(self.alerts), has(self.alerts & lacks_label)
        rows = np.flatnonzero(self.alerts)
        # Where it is open, the alert that would save most stands for the catch.
        gains = (
            [np.broadcast_to(costs[x].values, len(episode))[rows] for x in ("fn", "fp", "tp")]
            if costs
            else [0, 0, 0]
        )
        best_first = np.where(is_open[episode[rows]], gains[2] - gains[0] - gains[1], 0)
        may_catch = np.where(is_open[episode[rows]], self.labels[rows] != NEGATIVE, is_real[rows])
        order = np.lexsort((rule.times.ticks[rows], best_first))
        order = order[may_catch[order]]
        firsts = order[np.unique(episode[rows[order]], return_index=True)[1]]
        of_alerts = np.full(len(rows), NEGATIVE, np.uint8)
        of_alerts[firsts] = np.where(is_open[episode[rows[firsts]]], UNLABELLED, POSITIVE)

        of_episodes = np.select(
            [is_open, has(is_real), has(lacks_label)], [UNLABELLED, POSITIVE, UNLABELLED], NEGATIVE
        )
        uncaught = np.flatnonzero(is_open | ~has(self.alerts & is_real))
        audited, highest = self.audited, np.full(count, -math.inf)
        if audited is not None and (has(audited) & has(~audited) & ~is_alerted).any():
            audited = None
            warn(
                "Only some rows of an episode are marked as audited, so long episodes were "
                "likelier to be drawn, and the misses are only bounded. Draw whole episodes, as "
                "the policy's audit does, with the same seed in every batch."
            )
        if audited is not None:
            np.maximum.at(highest, episode, self.priorities)
            audited = np.append(
                np.zeros(len(rows), np.bool_), (has(audited) & ~is_alerted)[uncaught]
            )
        return Cases(
            np.append(of_alerts, of_episodes[uncaught]).astype(np.uint8),
            np.arange(len(rows) + len(uncaught)) < len(rows),
            audited,
            np.append(self.priorities[rows], highest[uncaught]),
            np.append(rows, rule.episodes.one_each(np.arange(len(episode)))[uncaught]),
            np.append(np.zeros(len(rows), np.bool_), is_alerted[uncaught]),
        )


def make_tallies(
    cases: Cases,
    done: Done,
    groups: Groups | None,
    uses: list[Use],
    limits: dict[str, float],
    confidence: float,
) -> list[Tally]:
    """Count the cases and bound the misses: of all the rows, and then of each group."""
    outside = cases.is_outside
    excluded = cases.alerts if outside is None else cases.alerts | outside
    if cases.audited is not None and _follows_scores(cases.priorities, excluded, cases.audited):
        cases = cases._replace(audited=None)
        warn(
            "The audited rows' scores are unlike those of the other unflagged rows, so they "
            "are no random sample, and the misses are only bounded. Mark as audited only rows "
            "that were drawn at random, all with the same chance."
        )
    costs = {
        x: y._replace(values=y.values[cases.rows]) if y.values.ndim else y
        for x, y in done.costs.items()
    }
    groups = groups and groups._replace(of_row=groups.of_row[cases.rows])
    counts, savings = _count(
        cases.labels, cases.alerts, cases.audited, groups, {} if done.actions else costs
    )
    if done.actions:
        savings = _count(cases.labels, done.acted, None, groups, costs)[1]
    unaudited = np.zeros_like(counts[:, OTHERS])
    if outside is not None:
        unaudited = _count(cases.labels, outside, None, groups, {})[0][:, ALERTS]
        counts[:, OTHERS] -= unaudited
    bounds = _bound(counts, limits, confidence)
    is_stratified = groups is not None and _is_uneven(counts[1:])
    if is_stratified:
        bounds[0, :_BROKEN] = _sum_of_strata(bounds[1:])
    bounds[:, [_ESTIMATE, _LEAST, _MOST]] += unaudited[:, [POSITIVE]]
    bounds[:, _MOST] += unaudited[:, UNLABELLED]
    bounds[unaudited[:, UNLABELLED] > 0, _ESTIMATE] = math.nan
    if is_stratified or outside is not None:
        sizes = np.array([x.rows for x in uses])
        bounds[:, _BROKEN:] = _bound(_as_if_known(counts, bounds, sizes), limits, confidence)[
            :, _BROKEN:
        ]
    money = [None] * len(counts) if savings is None else savings.tolist()
    each = zip(counts.tolist(), money, bounds.tolist(), uses, strict=True)
    return [Tally(of_group, saving, *members, use) for of_group, saving, members, use in each]  # type: ignore[call-arg]


def audit_needed(
    tally: Tally, limit: str, limits: dict[str, float], confidence: float
) -> int | None:
    """Estimate how many audited rows would decide a limit, if real cases turn up as so far.

    Return None if not even all the rows would.
    """
    alerts, size = tally.counts[ALERTS], tally.size(OTHERS, AUDITED)
    sizes = np.unique(
        np.geomspace(tally.size(AUDITED) + 1, size + 1, 200).astype(int).clip(0, size)
    )
    counts = np.zeros((len(sizes), 3, 3), np.int64)
    counts[:, ALERTS], counts[:, OTHERS, UNLABELLED] = alerts, size - sizes
    counts[:, AUDITED, POSITIVE] = np.rint(tally.rate_so_far * sizes)
    counts[:, AUDITED, NEGATIVE] = sizes - counts[:, AUDITED, POSITIVE]
    bit = 1 << list(LIMITS).index(limit)
    at_best, at_worst = _bound(counts, limits, confidence)[:, _BROKEN:].astype(int).T
    undecided = np.flatnonzero(at_worst & ~at_best & bit)
    first = undecided[-1] + 1 if len(undecided) else 0
    return int(sizes[first]) if first < len(sizes) else None


def _bound(counts: Array, limits: dict[str, float], confidence: float) -> Floats:
    """Return a row of bounds for each group's counts."""
    return bound_misses(counts.ravel(), limits, (1 - confidence) / 2).reshape(len(counts), -1)


def _sum_of_strata(bounds: Floats) -> list[float]:
    """Sum the misses of groups that were audited at different rates.

    The errors of their estimates are independent, and so add as squares. The bounds of a group with
    no estimate add as they are.
    """
    estimate, least, most = bounds[:, :_IS_SAMPLED].T
    has_one = ~np.isnan(estimate)
    middle = estimate[has_one].sum()
    below, above = (math.hypot(*(x - estimate)[has_one]) for x in (least, most))
    return [
        estimate.sum(),
        max(math.floor(middle - below), least[has_one].sum()) + least[~has_one].sum(),
        min(math.ceil(middle + above), most[has_one].sum()) + most[~has_one].sum(),
        bounds[:, _IS_SAMPLED].max(),
        bounds[:, _IS_CONTRADICTED].max(),
    ]


def _as_if_known(counts: Array, bounds: Floats, rows: Array) -> Array:
    """Return counts of so many rows whose labels alone give these bounds on the misses."""
    known = np.zeros_like(counts)
    known[:, ALERTS] = counts[:, ALERTS]
    known[:, OTHERS, POSITIVE] = bounds[:, _LEAST]
    known[:, OTHERS, UNLABELLED] = bounds[:, _MOST] - bounds[:, _LEAST]
    known[:, OTHERS, NEGATIVE] = (rows - known.sum(axis=(1, 2))).clip(0)
    return known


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
    drawn, sizes = counts[:, AUDITED].sum(axis=1), counts[:, :ALERTS].sum(axis=(1, 2))
    expected = sizes * (drawn.sum() / max(1, sizes.sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.where(drawn > 0, drawn * np.log(drawn / expected), 0) - drawn + expected
    return bool(surprise.max() > math.log(2 * len(counts) / _FALSE_WARNING))


def _share(part: float, rest: float) -> float:
    return part / (part + rest) if part + rest else math.nan


def _between(low: float, high: float) -> Interval:
    return Interval(low if low == high else math.nan, low, high, 1.0)


def _limit_names(bits: float) -> tuple[str, ...]:
    return tuple(name for i, name in enumerate(LIMITS) if int(bits) >> i & 1) if bits else ()
