"""Scores that are the probability of the predicted class, and not of the positive one."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, quoted, warn
from costsweep._app.files import Array
from costsweep._app.files.arrow import dictionary_encode
from costsweep._app.files.columns import Columns
from costsweep._app.files.source import Source
from costsweep._app.files.table import Table

SAMPLE_ROWS = 100_000
_FIRST_ROWS, _MOST_COLUMNS = 1000, 3
_PREDICTED = re.compile(r"pred|y_?hat", re.IGNORECASE)
_CLASS = re.compile(f"{_PREDICTED.pattern}|label|class", re.IGNORECASE)


class _Guess(NamedTuple):
    """The name in ``Table.keys`` of a column that may hold the predicted class."""

    column: str


class _Trend(NamedTuple):
    """How the labels follow the scores."""

    auc: float
    error: float  # the standard error, if they do not follow them at all

    @classmethod
    def of(cls, scores: Array, positive: Array) -> "_Trend":
        ones, others = scores[positive], np.sort(scores[~positive])
        if not (pairs := len(ones) * len(others)):
            return cls(0.5, math.inf)
        below = (others.searchsorted(ones) + others.searchsorted(ones, "right")).sum()
        return cls(below / 2 / pairs, math.sqrt((len(scores) + 1) / 12 / pairs))

    @property
    def z(self) -> float:
        return (self.auc - 0.5) / self.error


def may_be_confidence(scores: Array) -> bool:
    """Return whether the scores vary, and all that are there lie from 0.5 to 1."""
    if not len(scores) or (scores[:_FIRST_ROWS] < 0.5).any():
        return False
    return bool(0.5 <= np.fmin.reduce(scores) < np.fmax.reduce(scores) <= 1)


def predicted_classes(source: Source, used: Collection[int | None]) -> dict[Any, Any]:
    """Read the other columns that have two values, as keys for a `Table`."""
    first, names = source.first_texts(_FIRST_ROWS), source.names
    likely = [
        i
        for i, texts in enumerate(first)
        if i not in used and (2 - bool(_CLASS.search(names[i]))) <= len(set(texts)) <= 2
    ]
    likely = sorted(likely, key=lambda i: not _CLASS.search(names[i]))[:_MOST_COLUMNS]
    keys = Columns(source, None, [], likely, None).keys if likely else {}
    return {_Guess(names[i]): texts for i, texts in keys.items()}


def check_confidence(
    table: Table, score: str, dropped: Array | None, file: str = "", partial: bool = False
) -> None:
    """Refuse scores that are plainly the predicted class's probability, and warn if they may be.

    ``table`` is not yet complete. If it is only ``partial``ly labelled, as for a policy in use, a
    model that has stopped working is a finding and not a fault of the file.
    """
    if not may_be_confidence(table.numbers[score]):
        return
    kept = np.ones_like(table.positive) if dropped is None else ~dropped
    rows = np.flatnonzero(kept & (table.gaps.get(None, 0) == 0))
    if len(rows) > SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False)
    table = table.take(rows)
    scores, start = table.numbers[score], _all_in_range(score, file)
    remedy = "Write 1 minus the score wherever the predicted class is the negative one."
    for key, texts in table.keys.items():
        if isinstance(key, _Guess) and _is_predicted_class(
            key.column, texts, scores, table.positive
        ):
            raise UserError(
                f"{start}, and the labels show it to be the probability of the class in the column "
                f"{quoted(key.column)}, not of the positive class. {remedy}"
            )
    if not partial and _belies(scores, table.positive):
        raise UserError(
            f"{start}, yet only {table.positive.mean():.0%} of the rows are positive, and the "
            "higher scores are no likelier to be. So it is the probability of the predicted or the "
            f"negative class. {remedy} To judge these scores as they are, subtract 0.5 from them."
        )
    warn(
        f"{_all_in_range(score, Path(file).name)}. "
        "The figures are for these scores as they are. If they are the probability of the "
        "predicted class, use that of the positive class instead."
    )


def _all_in_range(score: str, file: str) -> str:
    where = f" of {file}" * bool(file)
    return f"Every score in the column {quoted(score)}{where} is from 0.5 to 1"


def _is_predicted_class(name: str, texts: Any, scores: Array, positive: Array) -> bool:
    """Return whether a higher score makes the class in this column likelier, whichever it is."""
    distinct, codes = dictionary_encode(texts.fill_null(""))
    if len(distinct) != 2:
        return False
    sides = sorted((codes == 0, codes == 1), key=lambda x: positive[x].mean())
    if scores[sides[0]].max() <= scores[sides[1]].min():
        return False  # the column is a threshold on these scores
    falling, rising = (_Trend.of(scores[x], positive[x]).z for x in sides)
    is_named = bool(_CLASS.search(name))
    if falling < -2 and rising > 0 and rising - falling > (4 if is_named else 6):
        return True
    # With too few mistakes to show that, the column predicts the labels and the scores do not.
    right = np.mean([positive[sides[1]].mean(), 1 - positive[sides[0]].mean()])
    is_prediction = _PREDICTED.search(name) or (is_named and right < 1)  # and no copy of the labels
    whole = _Trend.of(scores, positive)
    is_better = right >= max(0.75, whole.auc + 0.1) and whole.z < 2
    return bool(is_prediction and is_better and falling <= 0)


def _belies(scores: Array, positive: Array) -> bool:
    """Return whether far fewer rows are positive than the scores say, and not the higher ones."""
    trend = _Trend.of(scores, positive)
    if math.isinf(trend.error) or scores.mean() - positive.mean() < 0.15:
        return False
    # Rows that were kept for scoring far above 0.5 may well show no trend.
    is_flat = scores.min() < 0.55 and trend.auc < min(0.53, 0.6 - 2 * trend.error)
    return bool(trend.z < -3 or is_flat)
