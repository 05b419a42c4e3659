"""The columns that a command asks for, and those that it gets."""

import enum
import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.files import Array
from costsweep._app.files.arrow import stacked_texts


class Role(enum.Enum):
    """What a key is for. Of two roles for one column, the library is given the later."""

    GROUP = enum.auto()  # a name, which may be blank
    PERIOD = enum.auto()  # a name
    ID = enum.auto()  # of an episode or a cluster
    TIME = enum.auto()  # a moment, of which only the order and the time between two matter
    LOCAL_TIME = enum.auto()  # a moment whose own wall clock is cut into periods
    PARTNER = enum.auto()  # an id that a join reads


class Wanted(NamedTuple):
    """Column names as the user typed them."""

    label: str | None
    numbers: Sequence[str]
    keys: Sequence[tuple[Role, str]] = ()
    weight: str | None = None  # one of the numbers, which must not be negative
    amounts: Sequence[str] = ()  # costs that were taken for numbers, and so must name no column
    scores: Sequence[str] = ()  # those of the numbers that come from models
    of_class: Sequence[tuple[str, bool]] = ()  # costs that only positives, or negatives, incur
    deciding: Sequence[str] = ()  # under a rule, a row that has these can change others' alerts
    optional: Collection[str | None] = ()  # rows may lack these, and None stands for the label

    @property
    def names(self) -> list[str]:
        return [*([] if self.label is None else [self.label]), *self.numbers, *self.key_names]

    @property
    def key_names(self) -> list[str]:
        return [name for _, name in self.keys]

    def only(self, names: Collection[str], label: bool) -> "Wanted":
        """The part that one of two joined files is to give."""
        return self._replace(
            label=self.label if label else None,
            numbers=[x for x in self.numbers if x in names],
            keys=[x for x in self.keys if x[1] in names],
            weight=self.weight if self.weight in names else None,
            scores=[x for x in self.scores if x in names],
        )


class Table(NamedTuple):
    positive: Array
    numbers: dict[str, Array]
    keys: dict[Any, Any]  # Arrow's text by name. Once it is complete, what they mean, as in Wanted
    # For each column that lacks a value, and None for the label: 0 for each row that has one, and
    # otherwise the number by which the reader knows its place.
    gaps: dict[str | None, Array]

    @classmethod
    def empty(cls, wanted: Wanted) -> "Table":
        numbers = {name: np.empty(0) for name in wanted.numbers}
        return cls(
            np.empty(0, np.bool_), numbers, {x: stacked_texts([]) for x in wanted.key_names}, {}
        )

    def take(self, rows: Array) -> "Table":
        """By a mask or by number."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        parts: Any = ({name: x.take(rows) for name, x in part.items()} for part in self[1:])
        return Table(self.positive[rows], *parts)


def stacked(tables: Sequence[Table]) -> Table:
    """One table's rows after another's."""
    tables = [table for table in tables if len(table.positive)] or tables[:1]
    if len(tables) == 1:
        return tables[0]
    return Table(
        np.concatenate([x.positive for x in tables]),
        {name: np.concatenate([x.numbers[name] for x in tables]) for name in tables[0].numbers},
        {name: stacked_texts([x.keys[name] for x in tables]) for name in tables[0].keys},
        {
            name: np.concatenate([x.gaps.get(name, np.zeros_like(x.positive)) for x in tables])
            for name in dict.fromkeys(name for x in tables for name in x.gaps)
        },
    )


def any_of(masks: Sequence[Array | None]) -> Array | None:
    present = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_or, present) if present else None
