"""What a bootstrap draws: rows, clusters of rows, or the rows that weights stand for."""

import operator
from typing import Any, NamedTuple

import numpy as np

from costsweep import _core
from costsweep._spec.columns import Array
from costsweep._spec.groups import read_groups
from costsweep._spec.rows import Rows
from costsweep._spec.scalars import EXACT_INTEGERS, as_share

_MOST_ROWS = 2**32 - 1
# Up to this mean weight, drawing every row that the weights stand for beats a multinomial.
_COPIES_WORTH_DRAWING = 16


class Resampling(NamedTuple):
    """The checked keywords. Each resample has its own seed, so threads change nothing."""

    seeds: list[int]
    confidence: float
    clusters: Array | None  # a number for each row

    def take(self, rows: Array) -> "Resampling":
        return self if self.clusters is None else self._replace(clusters=self.clusters[rows])


def read_resampling(
    rows: Rows, resamples: Any, confidence: Any, clusters: Any, seed: Any, *, optional: bool
) -> Resampling:
    if isinstance(resamples, bool) or not hasattr(resamples, "__index__"):
        raise TypeError(f"resamples must be a whole number, not {resamples!r}.")
    if resamples < 2 and not (optional and resamples == 0):
        advice = ", or 0 for no intervals" if optional else ""
        raise ValueError(f"resamples must be 2 or more, such as 1000{advice}, not {resamples}.")
    if resamples and rows.size > _MOST_ROWS:
        raise ValueError(f"At most {_MOST_ROWS:,} rows can be resampled. Pass a sample of them.")
    confidence = as_share(confidence, "confidence", ends=False)
    try:
        generator = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        message = f"seed must be a whole number of 0 or more, a Generator or None, not {seed!r}."
        raise type(error)(message) from None
    seeds = generator.integers(2**64, size=operator.index(resamples), dtype=np.uint64).tolist()
    codes = None if clusters is None else read_groups(clusters, "clusters", rows).of_row
    if resamples and codes is not None and not codes.any():
        raise ValueError("clusters puts every row in one cluster. Resampling needs many.")
    return Resampling(seeds, confidence, codes)


class Units:
    """The things that are drawn with replacement. Rows of weight 0 are not among them.

    Without clusters, whole weights count rows, and those rows are drawn one by one. Other weights
    cannot be counts, so they go along with their rows.

    Rows are numbered by class and then by ``scores``. Their order in the input then changes no
    resample, and the model with those scores reads the draws in sequence.
    """

    def __init__(self, rows: Rows, clusters: Array | None, scores: Array) -> None:
        weights = None if rows.weights is None else rows.weights.astype(np.float64)
        present = np.arange(rows.size) if weights is None else np.flatnonzero(weights)
        present = np.concatenate(by_class_and_score(present, rows.positive(), scores))
        self.of_row = np.zeros(rows.size, dtype=np.uint32)
        if clusters is None:
            self.of_row[present] = np.arange(len(present))
        else:
            self.of_row[present] = np.unique(clusters[present], return_inverse=True)[1]
        self.count = int(self.of_row.max()) + 1
        self.present = present  # the rows of any weight
        self.weights = weights  # of each row, each time that it is drawn
        self.copies: Array | None = None  # how many rows each unit stands for
        if weights is not None and clusters is None and _are_counts(weights):
            self.weights, self.copies = None, weights[present].astype(np.int64)
        self.draws = self.count if self.copies is None else int(self.copies.sum())
        self._up_to_each_row = None
        if self.copies is not None and self.draws <= min(
            _COPIES_WORTH_DRAWING * self.count, _MOST_ROWS
        ):
            ends = np.cumsum(np.insert(self.copies, 0, 0), dtype=np.uint32)
            self._up_to_each_row = _core.DrawnSums(
                np.arange(self.draws, dtype=np.uint32), None, ends
            )

    def among(self, chosen: Array) -> int:
        """How many of the things that are drawn hold any of the chosen rows."""
        units = np.unique(self.of_row[self.present][chosen[self.present]])
        return len(units) if self.copies is None else int(self.copies[units].sum())

    def draw(self, seed: int) -> Array:
        """How often each unit comes up in one resample."""
        if self.copies is None:
            return _core.draw(seed, self.count)
        if self._up_to_each_row is not None:
            return np.diff(self._up_to_each_row.under(_core.draw(seed, self.draws)))
        return np.random.default_rng(seed).multinomial(self.draws, self.copies / self.draws)


def by_class_and_score(rows: Array, positive: Array, scores: Array) -> list[Array]:
    """The negatives and the positives among these rows, each by falling score."""
    members = rows[~positive[rows]], rows[positive[rows]]
    return [member[np.argsort(-scores[member])] for member in members]


def _are_counts(weights: Array) -> bool:
    return bool(weights.sum() < EXACT_INTEGERS and (weights % 1 == 0).all())
