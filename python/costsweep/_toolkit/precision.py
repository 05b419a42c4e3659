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

PRECISIONS = ("float16", "float32", "float64")
_ROWS_TO_SHOW_A_SCALE, _ROWS_TO_SAMPLE = 20, 10_000
# The share of scores that may lie far outside the validation scores before the scale is in doubt.
# Probabilities cannot drift out of [0, 1], so for them it is small.
_FAR_PROBABILITIES, _FAR_SCORES = 0.05, 0.5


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


def scale_of(scores: Any, name: str) -> Scale:
    """Return the scale of some validation scores."""
    values = as_scores(scores, name)
    return Scale(precision_of(scores, name), float(values.min()), float(values.max()))


def warn_if_rescaled(scores: Array, ends: tuple[float, ...], kind: str = "policy") -> None:
    """Warn if the scores lie far from ``ends``, the least and greatest validation score."""
    least, greatest = ends
    span = greatest - least
    if not (len(scores) and 0 < span < math.inf):
        return
    # An evenly spaced sample shows their scale, and spares two passes over all of them.
    everything, scores = scores, scores[:: len(scores) // _ROWS_TO_SAMPLE | 1]
    low, high = float(scores.min()), float(scores.max())
    if 0 <= low < high <= 1 and (least > 2 or (span >= 5 and len(scores) >= _ROWS_TO_SHOW_A_SCALE)):
        is_far = not are_decisions(scores)
    elif least - span <= low and high <= greatest + span:
        return
    else:
        far = np.count_nonzero(
            (scores < np.float64(least - span)) | (scores > np.float64(greatest + span))
        )
        allowed = _FAR_PROBABILITIES if 0 <= least < greatest <= 1 else _FAR_SCORES
        is_far = bool(far > len(scores) * allowed)
    if is_far:
        low, high = everything.min(), everything.max()
        warn(
            f"These scores run from {low:.4g} to {high:.4g}, but the {kind} was chosen on scores "
            f"from {least:.4g} to {greatest:.4g}. Check that they are the same model's, on the "
            "same scale."
        )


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
