"""The precision and the scale in which new scores are compared with a stored threshold.

The precision is the narrower of the new scores' and the validation scores'. So float32 scores get
the same decisions after a trip through text, which widens them.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import next_lower
from costsweep._core.errors import warn
from costsweep._core.input.columns import (
    Array,
    are_decisions,
    as_column,
    as_finite_scores,
    as_scores,
)
from costsweep._core.messages import Message

PRECISIONS = ("float16", "float32", "float64")
_PRECISION_OF_TYPE = dict.fromkeys((float, int, np.float64), "float64") | {np.float32: "float32"}
_LARGE = 2**53  # float64 holds every whole number up to here
_ROWS_TO_SAMPLE = 10_000
# It takes more than a few scores far outside the validation scores, and this share of the batch,
# to show another scale. Probabilities cannot drift out of [0, 1], so for them the share is small.
_OUTLIERS, _FAR_PROBABILITIES, _FAR_SCORES = 9, 0.05, 0.5
_ROWS_TO_SHOW_A_SCALE, _ROWS_TO_SHOW_A_CEILING = 20, 30


class Scale(NamedTuple):
    """The precision of some scores, and their least and greatest value."""

    precision: str
    least: float
    greatest: float


class Priorities(NamedTuple):
    """What is compared with a threshold in each row: its score, or its expected saving."""

    values: Array
    precision: str  # to which the values are rounded

    def rounded(self, threshold: float) -> float:
        """Round a threshold to the precision of the values."""
        return rounded_threshold(threshold, self.precision)


def as_priorities(
    column: Any, name: str, chosen_in: str | None, thresholds: Iterable[float] = ()
) -> Priorities:
    """Check some scores, and round them to the precision in which they are to be compared.

    ``chosen_in`` is the precision of the validation scores. What was stored without one compares in
    float64, with a warning if that decides a row differently at one of the ``thresholds``.
    """
    scores, precision = as_finite_scores(column, name), precision_of(column, name)
    if chosen_in is None:
        for threshold in thresholds:
            _warn_if_widened(scores, threshold, min(precision, "float32", key=PRECISIONS.index))
        return Priorities(scores, "float64")
    precision = min(chosen_in, precision, key=PRECISIONS.index)
    return Priorities(_rounded_scores(scores, precision), precision)


def as_priority(score: Any, chosen_in: str | None) -> tuple[float, str] | None:
    """Do quickly for one score what `as_priorities` does, and return it with its precision.

    Return None if the score is of an unusual type or size, or the policy may need a warning.
    """
    precision = _PRECISION_OF_TYPE.get(type(score))
    if precision is None or chosen_in is None or not abs(score) < _LARGE:
        return None
    if precision <= chosen_in:  # the names sort as the precisions do
        return float(score), precision
    return (float(np.float32(score)), "float32") if chosen_in == "float32" else None


def scale_of(scores: Any, name: str) -> Scale:
    """Return the scale of some validation scores."""
    values = as_scores(scores, name)
    return Scale(precision_of(scores, name), float(values.min()), float(values.max()))


def refuse_if_rescaled(scores: Array, ends: tuple[float, ...], kind: str = "policy") -> None:
    """Refuse a batch that is plainly on another scale than the validation scores.

    ``ends`` are the least and the greatest of those. Drift, a few outliers and a lone score pass.
    """
    least, greatest = ends
    if not (len(scores) > 2 and 0 < greatest - least < math.inf):
        return
    # An evenly spaced sample shows their scale, and spares two passes over all of them.
    sample = scores[:: len(scores) // _ROWS_TO_SAMPLE | 1]
    low, high = float(sample.min()), float(sample.max())
    if 0 <= low < high <= 1 and not 0 <= least < greatest <= 1:
        is_rescaled = (
            _became_probabilities(sample, least, greatest)
            and 0 <= scores.min() <= scores.max() <= 1
        )
    else:
        is_rescaled = _lie_far_outside(sample, low, high, least, greatest)
    if is_rescaled:
        raise ValueError(
            Message(
                "These scores run from {low:.4g} to {high:.4g}, but the {kind} was chosen on "
                "scores from {least:.4g} to {greatest:.4g}, so they are on another scale, such as "
                "per cent or logits against probabilities. Pass the same model's scores on the "
                "same scale. If the model has changed, choose the {kind} again on its new scores.",
                low=scores.min(),
                high=scores.max(),
                kind=kind,
                least=least,
                greatest=greatest,
            )
        )


def _lie_far_outside(scores: Array, low: float, high: float, least: float, greatest: float) -> bool:
    """Return whether too many scores are further from the validation scores than those span."""
    floor, ceiling = least - (greatest - least), greatest + (greatest - least)
    if were_probabilities := least >= 0 and greatest <= 1:
        floor, ceiling = min(floor, 0), max(ceiling, 1)
    if floor <= low and high <= ceiling:
        return False
    far = scores[(scores < np.float64(floor)) | (scores > np.float64(ceiling))]
    if len(far) > _FAR_SCORES * len(scores):
        return len(far) > (2 if were_probabilities else _OUTLIERS)
    # One far value, however common, is a marker such as -1 for a row that was not scored.
    are_many = len(far) > max(_OUTLIERS, _FAR_PROBABILITIES * len(scores))
    return were_probabilities and are_many and bool(far.min() < far.max())


def _became_probabilities(scores: Array, least: float, greatest: float) -> bool:
    """Return whether scores from 0 to 1 could not have come from the validation scores' scale."""
    if len(scores) < _ROWS_TO_SHOW_A_SCALE or are_decisions(scores):
        return False
    if abs(least) > 2:
        # Probabilities with a marker such as -999 among them were probabilities already.
        return not (0 <= greatest <= 1 and least % 1 == 0)
    # Low risks in per cent are also all below 1, but they do not crowd up to 1 and stop there.
    crowd = np.count_nonzero(scores > 0.5) >= _ROWS_TO_SHOW_A_CEILING and scores.max() > 0.9
    return bool(5 <= greatest <= 100 and crowd)


def precision_of(scores: Any, name: str) -> str:
    """Return the name of the scores' float type. Whole numbers count as float64."""
    given = as_column(scores, name).dtype.name
    return given if given in PRECISIONS else "float64"


def _rounded_scores(scores: Array, precision: str) -> Array:
    """Round the scores, keeping them finite and in a type that the kernel reads."""
    if scores.itemsize <= np.dtype(precision).itemsize:
        return scores
    largest = np.finfo(precision).max
    with np.errstate(under="ignore"):
        return scores.clip(-largest, largest).astype(precision).astype(np.float32, copy=False)


def rounded_threshold(threshold: float, precision: str) -> float:
    """Round a threshold to the nearest float of this precision."""
    with np.errstate(over="ignore", under="ignore"):
        return float(np.dtype(precision).type(threshold))


def least_that_reaches(threshold: float, precision: str) -> float:
    """Return the least float64 score that reaches the threshold once both are rounded."""
    rounded, kind = rounded_threshold(threshold, precision), np.dtype(precision).type
    if precision == "float64" or math.isinf(rounded):
        return rounded
    with np.errstate(over="ignore", under="ignore"):
        halfway = (rounded + float(np.nextafter(kind(rounded), kind(-math.inf)))) / 2
    is_reached = math.isinf(halfway) or rounded_threshold(halfway, precision) == rounded
    return halfway if is_reached else math.nextafter(halfway, math.inf)


def _warn_if_widened(scores: Array, threshold: float, precision: str) -> None:
    below = next_lower(scores, threshold)
    same = rounded_threshold(below, precision) == rounded_threshold(threshold, precision)
    if same and math.isfinite(below):
        warn(
            f"The score {below!r} is not flagged, though in {precision} it equals the threshold. "
            f"This older policy compares in float64. If its scores were {precision}, select again."
        )
