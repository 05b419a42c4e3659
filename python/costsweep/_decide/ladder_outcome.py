"""What a ladder does on labelled rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from costsweep._display.numbers import format_amount, format_count
from costsweep._display.tables import Block, Grid, as_html, as_text
from costsweep._input.columns import Array
from costsweep._measure.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class LadderOutcome(Result):
    """The result of `Ladder.evaluate`. A broken limit is reported, and never repaired.

    Attributes
    ----------
    total_cost, cost : float
        The sum over the rows, and the mean.
    action : tuple of str
        The ladder's actions.
    positives, negatives : ndarray
        How many rows of that class get each action.
    violated : tuple of str
        The names of the limits that the limited action breaks.
    """

    total_cost: float
    cost: float
    action: tuple[str, ...]
    positives: Array
    negatives: Array
    violated: tuple[str, ...]
    _breaches: tuple[str, ...]

    def columns(self) -> dict[str, Any]:
        """A row for each action."""
        counts = {"positives": np.array(self.positives), "negatives": np.array(self.negatives)}
        return {"action": list(self.action), **counts}

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        each = zip(self.action, self.positives.tolist(), self.negatives.tolist(), strict=True)
        rows = [[name, *map(format_count, (x + y, x, y))] for name, x, y in each]
        costs = f"{format_amount(self.total_cost)} in all, or {format_amount(self.cost)} a case"
        return [
            Grid(("action", "cases", "real", "others"), rows),
            " ".join([f"That costs {costs}.", *self._breaches]),
        ]
