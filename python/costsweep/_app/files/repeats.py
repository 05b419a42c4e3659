"""Files that hold the same rows, which would be counted twice."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from costsweep._app.errors import UserError, warn
from costsweep._app.files import Array
from costsweep._app.files.arrow import arrow, dense_ranks
from costsweep._app.files.formats import expand
from costsweep._app.files.ids import (
    ROWS_TO_BE_SURE,
    codes_of,
    is_named_as_id,
    likely_ids,
    read_texts,
)
from costsweep._app.files.reader import Reader
from costsweep._app.files.source import Source
from costsweep._app.files.table import Role, Table, Wanted

_LEAST_VALUES = 10  # among scores that cannot be the same by chance
_MOST_SEARCHED = 16  # files, in each of which the others' first rows are sought
_FIRST_ROWS = 100_000


def refuse_repeated_files(names: Sequence[str]) -> None:
    """Refuse a file that is named twice, in any spelling or by way of its folder."""
    seen: dict[str, str] = {}
    for name in names:
        for file in expand(name):
            # A store may link a folder's parts to one file if they are alike, as empty ones are.
            folder, base = os.path.split(os.path.realpath(file) if file == name else file)
            if (path := os.path.join(os.path.realpath(folder), base)) in seen:
                also = "" if seen[path] == file else f", also as {seen[path]}"
                raise UserError(
                    f"{file} is given twice{also}, so its rows would count twice. Name it once."
                )
            seen[path] = file


def refuse_repeated_rows(parts: Sequence[tuple[Source, Table]], wanted: Wanted) -> None:
    """Refuse to pool files that have the same rows, or another model's scores for them."""
    parts = [x for x in parts if len(x[1].positive) >= _LEAST_VALUES]
    if len(parts) < 2:
        return
    score = wanted.scores[0]
    for (first, a), (second, b) in _likely_pairs(parts, score):
        if _is_copy(a, b, score) or _starts_in(a, b, score) or _starts_in(b, a, score):
            raise UserError(
                f"{first.shown} and {second.shown} have rows in common, which would count twice. "
                "Give each row once. If they are different rows, put them all in one file."
            )
        if len(a.positive) < ROWS_TO_BE_SURE or not np.array_equal(a.positive, b.positive):
            continue
        # Clusters and episodes already say which rows belong together.
        is_stated = any(role is Role.ID for role, _ in wanted.keys)
        if not is_stated and (label_digest(a.positive) or _scores_agree(a, b, score)):
            raise same_labels(first.shown, second.shown)
        if a.positive.any() and not a.positive.all():
            warn(
                "Some files have the same labels, row for row. Their rows were pooled, and each "
                "counts. If each file holds a model, use compare with one --score."
            )


def label_digest(positive: Array) -> bytes | None:
    """Return a digest of the labels, or None if other rows could well have the same in order.

    They could if the labels are few, sorted or in a regular pattern.
    """
    first = positive[:_FIRST_ROWS]
    runs = np.diff(np.flatnonzero(first[1:] != first[:-1]))
    if len(positive) < ROWS_TO_BE_SURE or len(runs) < 5 or len(np.unique(runs)) < 3:
        return None
    return hashlib.sha256(np.packbits(positive).tobytes()).digest()


def same_labels(first: str, second: str) -> UserError:
    """Return the error for two files whose labels cannot be the same by chance."""
    return UserError(
        f"{first} and {second} have the same labels, row for row, so pooling them would count each "
        "case twice. Give one of them or, if each holds a model, run 'costsweep compare' on both "
        "with one --score. If they are different rows, put them all in one file."
    )


def refuse_repeated_alerts(
    reader: Reader, logs: Sequence[tuple[Source, Array]], batch: Source, wanted: Wanted
) -> None:
    """Refuse an earlier alert that is also in another log, or among the rows to decide on.

    ``logs`` are the files of earlier decisions, each with a mask of its alerts.
    """
    sources, masks = [*(x for x, _ in logs), batch], [x for _, x in logs]
    if not any(x.any() for x in masks):
        return
    score, columns = wanted.scores[0], []
    with contextlib.suppress(UserError):  # a log need not have the scores
        scores = [reader.table(x, Wanted(None, [score]))[0].numbers[score] for x in sources]
        alerts = np.concatenate([x[mask] for x, mask in zip(scores, masks, strict=False)])
        if sum(int(np.isin(np.unique(x), alerts).sum()) for x in scores) == len(np.unique(alerts)):
            return  # no alert's score is in two files
        columns.append(np.unique(np.concatenate(scores), return_inverse=True)[1])
    ids = likely_ids(sources, [score, *wanted.key_names])
    texts = [read_texts(reader, [x], [*wanted.key_names, *ids]) for x in sources]
    for name in texts[0]:
        alike = codes_of(reader, name, [unmarked(x[name]) for x in texts])
        columns.append(np.concatenate(alike) + 1)
    codes = columns[0]
    for column in columns[1:]:
        codes = dense_ranks(codes * (column.max() + 1) + column)
    rows = np.split(codes, np.cumsum(list(map(len, masks))))
    has_id = any(map(is_named_as_id, ids))
    for i, j in itertools.combinations(range(len(sources)), 2):
        if np.isin(rows[i][masks[i]], rows[j]).any() and _are_the_same(rows[i], rows[j], has_id):
            raise UserError(
                f"{sources[i].shown} has alerts on rows that are also in {sources[j].shown}, so "
                "they would count twice. Give each earlier alert once, and none of them among the "
                "rows that are to be decided. If they are different rows, add a column of ids."
            )


def unmarked(texts: Any) -> Any:
    """Remove the apostrophe that apply writes in CSV before text that looks like a formula."""
    return arrow("compute").replace_substring_regex(texts, "^'([-+=@])", r"\1")


def _are_the_same(a: Array, b: Array, has_id: bool) -> bool:
    """Return whether the rows that are alike in two files are the same cases, and not by chance."""
    distinct = [len(np.unique(x)) for x in (a, b)]
    if np.array_equal(a, b) and distinct[0] > 1:
        return True
    if distinct != [len(a), len(b)]:
        return False  # even one file's rows can be alike
    shared = len(np.intersect1d(a, b, assume_unique=True))
    return has_id or shared == min(distinct) > 2 or shared >= ROWS_TO_BE_SURE


def _likely_pairs(
    parts: Sequence[tuple[Source, Table]], score: str
) -> list[tuple[tuple[Source, Table], ...]]:
    """Return every pair of a few files. Of many, return those that begin or are labelled alike."""
    if len(parts) <= _MOST_SEARCHED:
        return list(itertools.combinations(parts, 2))
    firsts: dict[object, int] = {}
    pairs: list[tuple[tuple[Source, Table], ...]] = []
    for i, (_, table) in enumerate(parts):
        labels = len(table.positive), np.packbits(table.positive[:_FIRST_ROWS]).tobytes()
        for mark in (table.numbers[score][:ROWS_TO_BE_SURE].astype(float).tobytes(), labels):
            if firsts.setdefault(mark, i) != i:
                pairs.append((parts[firsts[mark]], parts[i]))
    return pairs


def _is_copy(a: Table, b: Table, score: str) -> bool:
    """Return whether two tables have the same rows, in any order."""
    ours, theirs = a.numbers[score], b.numbers[score]
    if len(ours) != len(theirs) or np.count_nonzero(a.positive) != np.count_nonzero(b.positive):
        return False
    if len(np.unique(ours[:_FIRST_ROWS])) < _LEAST_VALUES or np.fmax.reduce(ours) not in theirs:
        return False
    return _are_equal(*(x.take(np.lexsort([x.positive, *x.numbers.values()])) for x in (a, b)))


def _starts_in(a: Table, b: Table, score: str) -> bool:
    """Return whether one table's first rows come one after another in the other."""
    head, scores = a.numbers[score][:ROWS_TO_BE_SURE], b.numbers[score]
    steps = np.diff(head)
    # Two files that are sorted by rounded scores can begin alike.
    if len(np.unique(head)) < _LEAST_VALUES or not ((steps > 0).any() and (steps < 0).any()):
        return False
    starts = np.flatnonzero(scores[: max(len(scores) - len(head) + 1, 0)] == head[0])
    for i in np.flatnonzero(head == head):
        starts = starts[scores[starts + i] == head[i]]
    rows = np.arange(len(head))
    return any(_are_equal(a.take(rows), b.take(rows + x)) for x in starts[:1])


def _are_equal(a: Table, b: Table) -> bool:
    return (
        np.array_equal(a.positive, b.positive)
        and all(np.array_equal(x, b.numbers[name], equal_nan=True) for name, x in a.numbers.items())
        and all(a.keys[name].equals(b.keys[name]) for name in a.keys.keys() & b.keys)
    )


def _scores_agree(a: Table, b: Table, score: str) -> bool:
    """Return whether two tables with the same labels score the same rows high, in each class."""
    for rows in (np.flatnonzero(x)[:_FIRST_ROWS] for x in (a.positive, ~a.positive)):
        # Steps from row to row, since any two files that are sorted by score agree in the large.
        ours, theirs = (np.sign(np.nan_to_num(np.diff(x.numbers[score][rows]))) for x in (a, b))
        vary = len(ours) >= ROWS_TO_BE_SURE and min(ours.std(), theirs.std()) > 0.9
        if vary and np.corrcoef(ours, theirs)[0, 1] * np.sqrt(len(ours)) > 5:
            return True
    return False
