"""What a policy's alerts came to, on rows of which only some have labels."""

import math
from typing import Any, NamedTuple

import numpy as np

from costsweep._engine import LIMITS, BadValue, Groups, tally_groups, what_is_known
from costsweep._engine.gaps import NEGATIVE, POSITIVE, UNLABELLED
from costsweep._input.columns import Array, Floats, check_finite
from costsweep._resample.interval import Interval
from costsweep._spec.costs import OF_POSITIVES, CostColumn
from costsweep._spec.scenario import Scenario

# The kinds of row. Each is counted by its label, so that a group has nine counts.
OTHERS, AUDITED, ALERTS = range(3)


class Terms(NamedTuple):
    """What the rows are judged under."""

    scenario: Scenario
    limits: dict[str, float]  # each as a share
    confidence: float


class Known(NamedTuple):
    """What the labels show of one group."""

    counts: list[list[int]]  # by kind of row, and then by label
    saving: list[float] | None  # the least and the most
    estimate: float  # from here on, as the kernel's audit.hpp has them
    least: float
    most: float
    is_sampled: float
    is_contradicted: float
    broken_at_best: float
    broken_at_worst: float

    def size(self, *kinds: int) -> int:
        return sum(sum(self.counts[kind]) for kind in kinds)

    @property
    def rate_so_far(self) -> float:
        """Of real cases among the unflagged: the audit's, or more if other labels show more."""
        others, audit = self.counts[OTHERS], self.counts[AUDITED]
        at_least = (others[POSITIVE] + audit[POSITIVE]) / max(1, self.size(OTHERS, AUDITED))
        return max(at_least, audit[POSITIVE] / max(1, audit[NEGATIVE] + audit[POSITIVE]))

    def members(self, confidence: float) -> dict[str, Any]:
        """Those of a `Monitoring`."""
        alerts, (_, sure, unlabelled) = self.size(ALERTS), self.counts[ALERTS]
        level, most = confidence if self.is_sampled else 1.0, sure + unlabelled
        # Where one end has no real case, any real case at all would give the other end's recall.
        low, high = _share(sure, self.most), _share(most, self.least)
        low, high = high if math.isnan(low) else low, low if math.isnan(high) else high
        recall = low if low == high else math.nan if unlabelled else _share(sure, self.estimate)
        violated = _names(self.broken_at_best)
        return {
            "alerts": alerts,
            "unlabelled_alerts": unlabelled,
            "precision": _bounded(_share(sure, alerts - sure), _share(most, alerts - most)),
            "total_saving": self.saving and _bounded(*self.saving),
            "misses": Interval(self.estimate, self.least, self.most, level),
            "recall": Interval(recall, low, high, level),
            "violated": violated,
            "undecided": tuple(x for x in _names(self.broken_at_worst) if x not in violated),
        }


def find_known(counts: Array, savings: Floats | None, terms: Terms) -> list[Known]:
    found = what_is_known(counts.ravel(), terms.limits, (1 - terms.confidence) / 2)
    money = [None] * len(counts) if savings is None else savings.tolist()
    rows = zip(counts.tolist(), money, found.reshape(len(counts), -1).tolist(), strict=True)
    return [Known(own, saving, *members) for own, saving, members in rows]


def tally(
    labels: Array,
    flagged: Array,
    audited: Array | None,
    groups: Groups | None,
    costs: dict[str, CostColumn],
) -> tuple[Array, Floats | None]:
    """The counts and the ends of the saving: of all the rows, and then of each group."""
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


def audit_needed(known: Known, limit: str, terms: Terms) -> int | None:
    """About how many audited rows would decide a limit, if they found real cases at the rate so
    far. None if not even all the rows would."""
    alerts, size = known.counts[ALERTS], known.size(OTHERS, AUDITED)
    sizes = np.unique(
        np.geomspace(known.size(AUDITED) + 1, size + 1, 200).astype(int).clip(0, size)
    )
    counts = np.zeros((len(sizes), 3, 3), np.int64)
    counts[:, ALERTS], counts[:, OTHERS, UNLABELLED] = alerts, size - sizes
    counts[:, AUDITED, POSITIVE] = np.rint(known.rate_so_far * sizes)
    counts[:, AUDITED, NEGATIVE] = sizes - counts[:, AUDITED, POSITIVE]
    needed = None
    for drawn, each in reversed(
        [*zip(sizes.tolist(), find_known(counts, None, terms), strict=True)]
    ):
        if limit in each.members(terms.confidence)["undecided"]:
            break
        needed = drawn
    return needed


def _share(part: float, rest: float) -> float:
    return part / (part + rest) if part + rest else math.nan


def _bounded(low: float, high: float) -> Interval:
    return Interval(low if low == high else math.nan, low, high, 1.0)


def _names(bits: float) -> tuple[str, ...]:
    return tuple(name for i, name in enumerate(LIMITS) if int(bits) >> i & 1) if bits else ()
