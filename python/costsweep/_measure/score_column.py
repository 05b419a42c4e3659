"""What words about a threshold need to know of the scores, without a row-sized temporary."""

import math
from collections.abc import Iterator

import numpy as np

from costsweep._input.columns import Array, Floats

_CHUNK = 1 << 16


def next_lower(scores: Array, threshold: float) -> float:
    """The greatest score below the threshold, or ``-inf``."""
    below = (np.where(chunk < threshold, chunk, -math.inf).max() for chunk in _chunks(scores))
    return float(max(below))


def are_decisions(scores: Array) -> bool:
    """Whether the scores are all 0 or 1, or all -1 or 1."""
    return any(
        all(((chunk == no) | (chunk == 1)).all() for chunk in _chunks(scores)) for no in (0, -1)
    )


def _chunks(scores: Array) -> Iterator[Floats]:
    for start in range(0, len(scores), _CHUNK):
        yield scores[start : start + _CHUNK].astype(np.float64, copy=False)
