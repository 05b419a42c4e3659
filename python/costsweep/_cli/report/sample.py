"""The rows that a figure comes from."""

from collections.abc import Sequence
from typing import NamedTuple

import costsweep as cs
from costsweep._display.numbers import format_percent
from costsweep._display.tables import listing

_MOST_FILES_NAMED = 5


class Origin(NamedTuple):
    files: Sequence[str]
    rows: int  # those that were used
    dropped: int = 0
    label: str | None = None
    weight: str | None = None
    is_pooled: bool = True  # or else each file holds a model's scores for the same rows

    @property
    def name(self) -> str:
        files = list(self.files)
        if len(files) > _MOST_FILES_NAMED + 1:
            files[_MOST_FILES_NAMED:] = [f"{len(files) - _MOST_FILES_NAMED} more files"]
        return listing(files)

    def __str__(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        return f"{self.name} ({rows if self.is_pooled else f'the same {rows} in each'})"

    def weighed(self, prevalence: float | None) -> str:
        """The files and their rows, with any weights that the figures carry."""
        clauses = [str(self)]
        if self.weight is not None:
            clauses.append(f"weighted by \u201c{self.weight}\u201d")
        if prevalence is not None:
            clauses.append(f"reweighted so that {format_percent(prevalence)} of cases are real")
        return ", ".join(clauses)


class Sample(NamedTuple):
    """The recommended model's outcomes on some rows."""

    origin: Origin
    sweep: cs.Sweep

    def __str__(self) -> str:
        return self.origin.weighed(self.sweep._scenario.prevalence)

    def observed(self, threshold: float) -> cs.OperatingPoint:
        """The counts in the files, whatever prevalence the scenario states."""
        return self.sweep.under(None).at(threshold)
