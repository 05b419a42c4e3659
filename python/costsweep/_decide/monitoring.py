"""What is known of a policy in use, in all and in each group."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from costsweep._decide import monitoring_words as words
from costsweep._decide.watch import Known, Terms
from costsweep._display.tables import Block, as_html, as_text
from costsweep._measure.result import Result
from costsweep._resample.interval import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(Result):
    """The result of `Policy.monitor`.

    An interval's ends count each unlabelled row one way and then the other. Its estimate is NaN
    unless they meet or an audit supports one, and its confidence is 1 unless an audit narrowed it.

    Attributes
    ----------
    alerts, unlabelled_alerts : int
        How many rows were flagged, and how many of those have no label.
    precision, total_saving : Interval
        Exact if every alert has a label. The saving is None under a `CostRange`.
    misses, recall : Interval
        The positives that were not flagged, and the share of the positives that were.
    violated, undecided : tuple of str
        The names of the limits that fail at both ends, and at one.
    groups : dict
        With ``by``, a `Monitoring` for each group.
    """

    alerts: int
    unlabelled_alerts: int
    precision: Interval
    total_saving: Interval | None
    misses: Interval
    recall: Interval
    violated: tuple[str, ...]
    undecided: tuple[str, ...]
    _known: Known
    _terms: Terms
    _groups: tuple[tuple[Any, Known], ...]

    @cached_property
    def groups(self) -> dict[Any, Monitoring]:
        return {name: make_monitoring(known, self._terms) for name, known in self._groups}

    def explain(self) -> str:
        """What is exact, what is only bounded and what is unknown, in plain words."""
        text = "\n".join(as_text([x]) for x in words.sentences(self._known, self._terms))
        return f"{text}\n\n{as_text(self._by_group())}" if self._groups else text

    def columns(self) -> dict[str, Any]:
        """A row for all the rows, whose ``group`` is None, and then one for each group."""
        parts = [self, *self.groups.values()]
        found: dict[str, Any] = {"group": [None, *self.groups]}
        for name, own in super()._members().items():
            values = [getattr(x, name) for x in parts]
            if isinstance(own, Interval):
                for end, key in (
                    ("estimate", name),
                    ("low", f"{name}_low"),
                    ("high", f"{name}_high"),
                ):
                    found[key] = np.array([getattr(x, end) for x in values])
            elif own is not None:
                found[name] = (
                    list(map(", ".join, values)) if type(own) is tuple else np.array(values)
                )
        return found

    def __repr__(self) -> str:
        shown = (f"{name}={x!r}" for name, x in super()._members().items())
        return f"Monitoring({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return as_html([*words.sentences(self._known, self._terms), *self._by_group()])

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": self.groups}

    def _by_group(self) -> list[Block]:
        return [words.grid(dict(self._groups), self._terms)] if self._groups else []


def make_monitoring(
    known: Known, terms: Terms, groups: tuple[tuple[Any, Known], ...] = ()
) -> Monitoring:
    return Monitoring(**known.members(terms.confidence), _known=known, _terms=terms, _groups=groups)
