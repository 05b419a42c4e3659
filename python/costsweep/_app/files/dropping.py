"""Whether rows may be dropped: they may unless those that are left are plainly no fair sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costsweep._app.errors import UserError, import_extra, tell, warn
from costsweep._app.files import Array

PARTLY_LABELLED = (
    " If only some rows were checked, as for a policy in use, run 'costsweep monitor'."
)
FILL_VALUES = (
    "Give such rows the values that they would have in use, such as the lowest score if they "
    "would never be flagged."
)
FILL_LABELS = "Label them all, or use a random sample of the rows that is labelled in full."
FILL_COSTS = "Fill in their costs, with a typical one if need be, or give one number as the cost."

_FEW_ROWS, _FEW_SHARE = 2, 0.05
_CHANCE = 0.001  # how often rows that are missing at random may be taken for a bias
_CHANCE_DISTANCE = 1.95  # the same for the Kolmogorov-Smirnov test
_LEAST_DISTANCE = 0.1  # between the distributions of the kept and the dropped rows' scores
_SAMPLE_ROWS = 4096


class Loss(NamedTuple):
    """What dropping some rows would lose, in a form that can be summed over parts."""

    size: int
    dropped: int
    rows: Array  # of the labelled rows, by whether they are dropped and whether they are positive
    weights: Array  # the same, by weight
    # For each model, a sample: its scores, whether each is dropped, and the rows that each is for.
    scores: list[Array]
    is_of_one_class: bool = False  # whether the cause can strike only one class
    needs_both_classes: bool = True

    @classmethod
    def of(
        cls,
        dropped: Array,
        positive: Array,
        labelled: Array,
        scores: Sequence[Array] = (),
        weights: Array | None = None,
    ) -> "Loss":
        """Measure the loss of the ``dropped`` rows. Scores and weights are NaN where missing."""
        cells = (2 * dropped + positive)[labelled]
        weights = None if weights is None else np.nan_to_num(weights[labelled], nan=1)
        rows, weighed = (np.bincount(cells, x, 4).reshape(2, 2) for x in (None, weights))
        samples = [np.hstack([_sample(x, dropped, side) for side in (False, True)]) for x in scores]
        return cls(len(dropped), int(dropped.sum()), rows, weighed, samples)

    def plus(self, other: "Loss") -> "Loss":
        """Add the loss of another part of the rows."""
        return Loss(
            self.size + other.size,
            self.dropped + other.dropped,
            self.rows + other.rows,
            self.weights + other.weights,
            [np.hstack(x) for x in zip(self.scores, other.scores, strict=True)],
            self.is_of_one_class and other.is_of_one_class,
            self.needs_both_classes,
        )

    def bias(self) -> str | None:
        """Say how dropping the rows would plainly bias the result, or return None."""
        if self.needs_both_classes and not self.rows[0].all():
            return "leave at most one class"
        return self._bias_by_label() or next(
            filter(None, map(self._bias_by_score, self.scores)), None
        )

    def _bias_by_label(self) -> str | None:
        if not (totals := self.weights.sum(axis=0)).all():
            return None
        kept = self.weights[0] / totals
        if kept.min() >= (1 - _FEW_SHARE) * kept.max():
            return None
        # In a table of frequencies, one row for each class holds all the cases that lack a value.
        counts = self.rows if self.rows[1].sum() > _FEW_ROWS else self.weights.round()
        if counts[1].sum() <= _FEW_ROWS or not (self.is_of_one_class or _is_uneven(counts)):
            return None
        return f"lose {1 - kept[1]:.0%} of the positive rows but {1 - kept[0]:.0%} of the negative"

    def _bias_by_score(self, sample: Array) -> str | None:
        scores, is_dropped, rows = sample[:, np.argsort(-sample[0])]
        if is_dropped.sum() <= _FEW_ROWS or is_dropped.all():
            return None
        ends = np.append(scores[1:] != scores[:-1], True)
        lost, kept = (np.cumsum(rows * x)[ends] for x in (is_dropped, 1 - is_dropped))
        # A small share of all the rows can be a large share of the top, where the positives are.
        top = min(int(np.searchsorted(kept, max(self.rows[0, 1], 1))), len(kept) - 1)
        if max(lost[i] / (lost[i] + kept[i]) for i in (top, -1)) <= _FEW_SHARE:
            return None
        gaps = lost / lost[-1] - kept / kept[-1]
        gap = gaps[np.argmax(np.abs(gaps))]
        noise = np.sqrt(1 / is_dropped.sum() + 1 / (1 - is_dropped).sum())
        if abs(gap) <= max(_LEAST_DISTANCE, _CHANCE_DISTANCE * noise):
            return None
        return f"lose rows whose scores are {'higher' if gap > 0 else 'lower'} than the others'"


class Gap(NamedTuple):
    """What to tell the user of rows that lack something."""

    finding: str
    remedy: str  # a way forward that biases nothing
    hint: str = ""


def is_few(count: int, total: int) -> bool:
    """Return whether so many rows are too few to move a result, unless they are of one kind."""
    return count <= max(_FEW_ROWS, _FEW_SHARE * total)


def check_dropping(gap: Gap, loss: Loss | None, drop: bool) -> None:
    """Refuse to drop rows without ``--drop-missing``, and with it if that biases the result.

    With no ``loss``, the rows are not judged here.
    """
    if loss is not None and (bias := loss.bias()):
        raise UserError(
            f"{gap.finding} Dropping such rows would {bias}, which biases the result. "
            f"{gap.remedy}{gap.hint}"
        )
    if drop:
        return
    advice = "Mend it, or pass --drop-missing."
    if loss is not None and loss.is_of_one_class:
        advice = f"Dropping such rows would lose rows of only one class. {gap.remedy}"
    elif loss is not None and not is_few(loss.dropped, loss.size):
        share = loss.dropped / loss.size
        advice = f"Mend such rows. Dropping them would lose {share:.0%} of the rows."
    raise UserError(f"{gap.finding} {advice}{gap.hint}")


def tell_dropped(
    count: int, total: int, reason: str = "a missing or unreadable value", file: str | None = None
) -> None:
    """Say how many rows were dropped. If they are many, a warning carries that into any report."""
    rows = f"{total:,} rows" if file is None else f"the {total:,} rows of {file}"
    tell("note", f"dropped {count:,} of {rows} for {reason}.")
    if not is_few(count, total):
        warn(
            f"{count:,} of {total:,} rows were dropped for {reason}. Every figure and total is "
            f"for the other {total - count:,} alone."
        )


def changes_alerts(finding: str, hint: str) -> UserError:
    """Return the error for a row that cannot be dropped under an alerting rule."""
    return UserError(
        f"{finding} Such a row can take a place or start a snooze, so leaving it out would change "
        f"other rows' alerts. Mend it, or keep to periods or episodes that lack nothing.{hint}"
    )


def _sample(scores: Array, dropped: Array, side: bool) -> Array:
    """Draw from the scores of the dropped rows, or of the others, for `Loss.scores`."""
    drawn = scores = scores[(dropped == side) & (scores == scores)]
    if len(scores) > _SAMPLE_ROWS:
        drawn = np.random.default_rng(0).choice(scores, _SAMPLE_ROWS, replace=False)
    ones = np.ones(len(drawn))
    return np.array([drawn, side * ones, len(scores) / max(len(drawn), 1) * ones])


def _is_uneven(counts: Array) -> bool:
    """Return whether the classes lose shares that differ beyond chance, by Fisher's exact test."""
    draws = import_extra("scipy.stats").hypergeom(counts.sum(), counts[:, 1].sum(), counts[1].sum())
    return bool(2 * min(draws.cdf(counts[1, 1]), draws.sf(counts[1, 1] - 1)) < _CHANCE)
