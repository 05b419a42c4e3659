"""Scores meet a threshold in the narrower of two precisions: theirs, and the validation scores'.

So float32 scores get the same decisions after a trip through text, which widens them.
"""

from typing import Any

import numpy as np

from costsweep._input.columns import Array, as_column

PRECISIONS = ("float16", "float32", "float64")


def precision_of(scores: Any, name: str) -> str:
    given = as_column(scores, name).dtype.name
    return given if given in PRECISIONS else "float64"


def narrower(first: str, second: str) -> str:
    return min(first, second, key=PRECISIONS.index)


def rounded_scores(scores: Array, precision: str) -> Array:
    """They stay finite, and float32 or float64."""
    if scores.itemsize <= np.dtype(precision).itemsize:
        return scores
    largest = np.finfo(precision).max
    with np.errstate(under="ignore"):
        return scores.clip(-largest, largest).astype(precision).astype(np.float32, copy=False)


def rounded_threshold(threshold: float, precision: str) -> float:
    with np.errstate(over="ignore", under="ignore"):
        return float(np.dtype(precision).type(threshold))
