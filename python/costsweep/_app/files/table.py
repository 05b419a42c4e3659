"""The columns that a command asks for, and those that it gets."""

import enum
import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.files import Array
from costsweep._app.files.arrow import stacked_texts


class Role(enum.Enum):
    """What a key is for. If one column has two roles, the library is given it in the later."""

    GROUP = enum.auto()  # a name, which may be blank
    PERIOD = enum.auto()  # a name
    ID = enum.auto()  # of an episode or a cluster
    TIME = enum.auto()  # a moment, of which only the order and the time between two matter
    LOCAL_TIME = enum.auto()  # a moment whose own wall clock is cut into periods
    ONSET = enum.auto()  # a moment, which may be blank
    PARTNER = enum.auto()  # an id that a join reads


class Events(NamedTuple):
    """How rows get their labels from the file of events."""

    episode: str
    time: str
    window: Any
    zone: str | None


ONSET = " onset "  # the column that the events add. No file has it, since names are trimmed


class Wanted(NamedTuple):
    """The columns that a command asks for, by the names that the user typed."""

    label: str | None
    numbers: Sequence[str]
    keys: Sequence[tuple[Role, str]] = ()
    weight: str | None = None  # one of the numbers, which must not be negative
    amounts: Sequence[str] = ()  # costs that were taken for numbers, and so must name no column
    scores: Sequence[str] = ()  # those of the numbers that come from models
    class_costs: Sequence[tuple[str, bool]] = ()  # that only positives (True) or negatives incur
    deciding: Sequence[str] = ()  # under an alerting rule, a row with these can affect others
    optional: Collection[str | None] = ()  # rows may lack these, and None stands for the label
    only_decides: bool = False  # whether the command has no labels at all, even in another file
    events: Events | None = None

    @property
    def names(self) -> list[str]:
        return [*([] if self.label is None else [self.label]), *self.numbers, *self.key_names]

    @property
    def is_judged(self) -> bool:
        """Whether the scores are judged against labels, and not only decided on."""
        return bool(self.scores) and not self.only_decides

    @property
    def key_names(self) -> list[str]:
        return [name for _, name in self.keys]

    def plus(self, other: "Wanted") -> "Wanted":
        """Add the columns that another policy needs in order to decide."""
        return self._replace(
            numbers=[*dict.fromkeys([*self.numbers, *other.numbers])],
            keys=[*dict.fromkeys([*self.keys, *other.keys])],
            deciding=[*dict.fromkeys([*self.deciding, *other.deciding])],
        )

    def only(self, names: Collection[str], label: bool) -> "Wanted":
        """Return the part that one of two joined files is to give."""
        return self._replace(
            label=self.label if label else None,
            numbers=[x for x in self.numbers if x in names],
            keys=[x for x in self.keys if x[1] in names],
            weight=self.weight if self.weight in names else None,
            scores=[x for x in self.scores if x in names],
        )


class Table(NamedTuple):
    """The columns that were read, with an entry for each row."""

    positive: Array
    numbers: dict[str, Array]
    # At first, Arrow's text by name. Once the table is complete, columns that the library accepts,
    # by role and name. Until then it may also hold columns that could be the predicted class.
    keys: dict[Any, Any]
    # For each column that lacks a value, and under None for the label: 0 in each row that has one,
    # and otherwise the number by which the reader finds the gap's place.
    gaps: dict[str | None, Array]

    @classmethod
    def empty(cls, wanted: Wanted) -> "Table":
        """Return a table of the wanted columns with no rows."""
        numbers = {name: np.empty(0) for name in wanted.numbers}
        return cls(
            np.empty(0, np.bool_), numbers, {x: stacked_texts([]) for x in wanted.key_names}, {}
        )

    def take(self, rows: Array) -> "Table":
        """Select rows by a mask or by their indices."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        parts: Any = ({name: x.take(rows) for name, x in part.items()} for part in self[1:])
        return Table(self.positive[rows], *parts)


def stacked(tables: Sequence[Table]) -> Table:
    """Join tables, with the rows of each after those of the last."""
    tables = [table for table in tables if len(table.positive)] or tables[:1]
    if len(tables) == 1:
        return tables[0]
    keys = [name for name in tables[0].keys if all(name in x.keys for x in tables)]
    return Table(
        np.concatenate([x.positive for x in tables]),
        {name: np.concatenate([x.numbers[name] for x in tables]) for name in tables[0].numbers},
        {name: stacked_texts([x.keys[name] for x in tables]) for name in keys},
        {
            name: np.concatenate([x.gaps.get(name, np.zeros_like(x.positive)) for x in tables])
            for name in dict.fromkeys(name for x in tables for name in x.gaps)
        },
    )


def any_of(masks: Sequence[Array | None]) -> Array | None:
    """Return the union of the masks that are not None, or None if all are."""
    present = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_or, present) if present else None
