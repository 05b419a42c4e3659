"""Columns that several files share, and whether they show that rows can pair by position."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, quoted
from costsweep._app.files import Array
from costsweep._app.files.arrow import arrow, dictionary_encode, stacked_texts, to_numpy
from costsweep._app.files.names import matches
from costsweep._app.files.reader import Reader
from costsweep._app.files.source import Source
from costsweep._app.files.table import Role, Table, Wanted, stacked

ROWS_TO_BE_SURE = 30  # fewer could agree, or all differ, by chance
_FIRST_ROWS, _MOST_COLUMNS = 1000, 5
_ID = re.compile(r"(?i:(^|[\W_])((row|case|uu|gu)?id|key)([\W_]|$))|[a-z](Id|ID)$")
_INDEX = re.compile(r"|index|idx|row|rownames|\.\.\.1|unnamed: 0|__index_level_0__", re.IGNORECASE)
# Each model has its own of these, though they hold the same values.
_OF_A_MODEL = re.compile(
    r"(^|[\W_])(rank(ing)?|(dec|quant|quart|percent)ile|band|tier|fold|pred(iction|icted)?)([\W_]|$)",
    re.IGNORECASE,
)
_FRACTION = r"^[-+]?\d*[.,]\d*[1-9]"
_NOT_AN_ID = rf"{_FRACTION}|[\s\[{{]|\d:\d\d|^\d+[-/.]\d+[-/.]\d+$"  # a measure, prose or a time
_SPELLING = r"^.*[/\\]0*|^0+|\.[a-z]\w{1,3}$"  # a folder, leading zeros or a file's suffix


class Clash(NamedTuple):
    """A column that shows two files' rows to be different ones."""

    column: str
    finding: str
    is_reordered: bool  # and otherwise the files have different ids

    def error(self) -> UserError:
        """Return the refusal."""
        by_key = f"--on {quoted(self.column)}"
        advice = (
            f"Pair them by it, with {by_key}, adding columns if it takes more to identify a row."
            if self.is_reordered
            else f"Check that the files are of the same rows, and pair them with {by_key}."
        )
        return UserError(
            f"{self.finding}, so their rows cannot pair by position. {advice} If it does not "
            "identify rows, rename it in one file."
        )


def is_named_as_id(name: str) -> bool:
    """Return whether a column's name says that it holds ids."""
    return bool(_ID.search(name))


def likely_ids(sources: Sequence[Source], but: Sequence[str]) -> list[str]:
    """Return the few columns, of those that all the files have, that best tell rows apart."""
    names = sources[0].names
    shared = [
        i
        for i, name in enumerate(names)
        if all(len(matches(name, x.names)) == 1 for x in sources)
        and not matches(name, but)
        and (is_named_as_id(name) or not _OF_A_MODEL.search(name))
    ]
    if len(shared) > _MOST_COLUMNS:
        first = sources[0].first_texts(_FIRST_ROWS)
        shared.sort(
            key=lambda i: (
                len(set(first[i])) <= 2,
                not is_named_as_id(names[i]),
                any(re.match(_FRACTION, x) for x in first[i]),
                -len(set(first[i])),
            )
        )
    return [names[i] for i in shared[:_MOST_COLUMNS]]


def read_texts(reader: Reader, sources: Sequence[Source], names: Sequence[str]) -> dict[str, Any]:
    """Read these columns of the files as Arrow's text."""
    wanted = Wanted(None, [], [(Role.PARTNER, x) for x in names])
    return stacked([reader.table(x, wanted)[0] for x in sources]).keys


def codes_of(reader: Reader, name: str, columns: Sequence[Any]) -> list[Array]:
    """Return numbers for each column's rows that are equal where the values are. Blank is -1."""
    texts = stacked_texts(columns)
    try:
        codes = reader.key(name, texts, Role.PARTNER)
    except UserError:  # times that cannot be read alike are still the same if their text is
        codes = np.where(to_numpy(texts.is_null()), -1, dictionary_encode(texts.fill_null(""))[1])
    return np.split(codes, np.cumsum(list(map(len, columns)))[:-1])


def find_clash(
    reader: Reader, files: Sequence[tuple[str, Sequence[Source]]], wanted: Wanted
) -> Clash | None:
    """Find an id in which a file differs from the first. All have as many rows, and a name."""
    (shown, sources), *others = files
    own = [*filter(None, [wanted.label]), *wanted.scores]
    first: dict[str, Any] = {}
    for other, its_sources in others:
        if not (names := likely_ids([*sources, *its_sources], own)):
            continue
        if unread := [x for x in names if x not in first]:
            first |= read_texts(reader, sources, unread)
        second = read_texts(reader, its_sources, names)
        pairs = [_Pair(reader, x, first[x], second[x]) for x in names]
        if pair := _clashing(pairs):
            row = int(np.argmax(pair.differ))
            ours, theirs = (quoted(x[row].as_py()) for x in pair.texts)
            finding = (
                f"{shown} and {other} differ in the column {quoted(pair.name)} in "
                f"{int(pair.differ.sum()):,} of {len(pair.differ):,} rows, such as {ours} and "
                f"{theirs} in row {row + 1:,} of the data"
            )
            return Clash(pair.name, finding, pair.is_reordered())
    return None


def refuse_near_misses(
    unpaired: tuple[str, Table], unused: tuple[str, Table], on: Sequence[str]
) -> None:
    """Refuse two files' unpaired keys that differ only in case or in leading zeros.

    A program that took ids for numbers will have dropped their zeros.
    """
    compute = arrow("compute")
    ours, theirs = (
        compute.binary_join_element_wise(
            *(compute.utf8_lower(compute.utf8_ltrim(x.keys[name], "0")) for name in on), "\0"
        )
        for _, x in (unpaired, unused)
    )
    twins = np.ma.filled(to_numpy(compute.index_in(ours, theirs, skip_nulls=True)), -1)
    for row in np.flatnonzero(twins >= 0)[:1]:
        raise UserError(
            f"{unpaired[0]} has the key {show_key(unpaired[1], on, row)} and {unused[0]} has "
            f"{show_key(unused[1], on, twins[row])}, which differ only in leading zeros or in "
            "case. Write them alike in both files."
        )


def show_key(table: Table, names: Sequence[str], row: Any) -> str:
    """Quote a row's values in some columns of keys, for a message."""
    return ", ".join(quoted(table.keys[name][row].as_py() or "") for name in names)


class _Pair:
    """One column in two files."""

    def __init__(self, reader: Reader, name: str, *texts: Any) -> None:
        self.name, self.texts = name, texts
        ours, theirs = self._codes = codes_of(reader, name, texts)
        self.differ = (ours != theirs) & (np.minimum(ours, theirs) >= 0)
        size = max(ours.max(initial=0), theirs.max(initial=0)) + 2
        self._counts = [np.bincount(x + 1, minlength=size)[1:] for x in self._codes]
        self.distinct = int(min(map(np.count_nonzero, self._counts)))
        self._is_unique = all(x.max() == 1 for x in self._counts) and self.distinct > 1
        self.is_index = bool(_INDEX.fullmatch(name))
        self.is_named = is_named_as_id(name)

    def agrees(self) -> bool:
        """Return whether it tells every row apart, and is the same in both files."""
        return bool(self.distinct == len(self.differ) and not self.differ.any())

    def counts_rows(self) -> bool:
        """Return whether either file just numbers its rows, which it would in any order."""
        size = len(self.differ)
        counters = (arrow().array(np.arange(x, x + size)).cast("string") for x in (0, 1))
        equal, every = arrow("compute").equal, arrow("compute").all
        return any(every(equal(x, y)).as_py() for y in counters for x in self.texts)

    def is_reordered(self) -> bool:
        """Return whether the files have the same values, or mostly, in different rows."""
        size, (ours, theirs) = len(self.differ), self._counts
        is_id = self.is_named or self.is_index
        if not is_id and size < ROWS_TO_BE_SURE and self._has(_FRACTION):
            return False
        if np.array_equal(ours, theirs):
            # Two classes, or a few groups of one size, can be dealt anew to the same rows.
            is_dealt = self.distinct <= 2 or (np.ptp(ours[ours > 0]) <= 1 and self.distinct <= 10)
            return bool(not is_dealt or (is_id and self._is_unique) or self.distinct == size > 2)
        if not self._is_unique or (self.is_index and self.counts_rows()):
            return False
        moved = theirs[self._codes[0][self.differ]].mean()
        return bool(moved > 0.5 and (is_id or size >= ROWS_TO_BE_SURE))

    def has_other_ids(self) -> bool:
        """Return whether it is plainly an id, and differs by more than its spelling."""
        if self.is_index:
            is_id = self._is_unique and not self.counts_rows()
        elif self.is_named:
            is_id = self._is_unique or self.distinct > 2
        else:
            is_long = self.distinct >= ROWS_TO_BE_SURE
            is_id = self._is_unique and is_long and not self._has(_NOT_AN_ID)
        if not is_id:
            return False
        compute = arrow("compute")
        ours, theirs = (
            compute.replace_substring_regex(
                compute.utf8_lower(x.filter(self.differ)), _SPELLING, ""
            )
            for x in self.texts
        )
        return not compute.all(compute.equal(ours, theirs)).as_py()

    def _has(self, pattern: str) -> bool:
        texts = (x[:_FIRST_ROWS].drop_null().to_pylist() for x in self.texts)
        return any(re.search(pattern, x) for some in texts for x in some)


def _clashing(pairs: Sequence[_Pair]) -> _Pair | None:
    """Return the likeliest id that disagrees, unless another shows that the rows are the same."""
    differing = sorted((x for x in pairs if x.differ.any()), key=lambda x: -x.distinct)
    agreeing = [x for x in pairs if differing and x.agrees()]
    if any(not x.counts_rows() for x in agreeing):
        return None
    reordered = next((x for x in differing if x.is_reordered()), None)
    if reordered or any(x.is_named for x in agreeing):
        return reordered
    return next((x for x in differing if x.has_other_ids()), None)
