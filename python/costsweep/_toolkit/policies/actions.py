"""What can be done about a case, and what that costs in each row."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import Groups
from costsweep._core.formatting import states_no_costs
from costsweep._core.input.columns import (
    Alignment,
    Array,
    Floats,
    as_costs,
    check_finite,
    pandas_index,
)
from costsweep._core.messages import Column
from costsweep._core.scalars import as_finite, is_number
from costsweep._core.spec.costs import Costs, look_up_column
from costsweep._core.spec.scenario import Scenario

_NOT_FOR_LIMITS = {
    "episode": "An episode is priced as a whole, but a ladder prices each row's action.",
    "prevalence": "It weighs the rows for every action, so give it as sample_weight.",
}


@dataclass(frozen=True)
class Action:
    """Something that can be done about a case, such as sending a patient home.

    Parameters
    ----------
    name : str
        What `Ladder.predict` calls it.
    cost_if_negative, cost_if_positive : float or str
        What it costs in all, for each class: a number, or the name of a column in ``cost_data``.
        A gain is a negative cost.
    limits : Scenario, optional
        A scenario with no costs, in which an alert is this action. One action may have them.
    """

    name: str
    _: KW_ONLY
    cost_if_negative: float | str
    cost_if_positive: float | str
    limits: Scenario | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"An action's name must be a string, not {self.name!r}.")
        for name in ("cost_if_negative", "cost_if_positive"):
            if not (isinstance(cost := getattr(self, name), str) or is_number(cost)):
                raise TypeError(
                    f"{name} must be a number or a column's name, not a {type(cost).__name__}. "
                    "Pass the column itself in cost_data."
                )
            own = str(cost) if isinstance(cost, str) else as_finite(cost, name)
            object.__setattr__(self, name, own)
        if self.limits is None:
            return
        if not (isinstance(self.limits, Scenario) and states_no_costs(self.limits)):
            raise (ValueError if isinstance(self.limits, Scenario) else TypeError)(
                "limits must be a Scenario with no costs, such as Scenario(max_alerts=30, "
                "per='day'). The actions state the costs."
            )
        for name, reason in _NOT_FOR_LIMITS.items():
            if getattr(self.limits, name) is not None:
                raise ValueError(f"An action's limits take no {name}. {reason}")
        if self.limits == Scenario():
            object.__setattr__(self, "limits", None)


def as_actions(actions: Iterable[Action]) -> list[Action]:
    """Check that the actions can form a ladder."""
    given = list(actions) if isinstance(actions, Iterable) else None
    if given is None or not all(isinstance(action, Action) for action in given):
        raise TypeError(f"actions must be a list of Action, not {actions!r}.")
    if not given or len({action.name for action in given}) < len(given):
        raise ValueError("actions must hold at least one action, and each needs its own name.")
    if len(limited := [x.name for x in given if x.limits]) > min(1, len(given) - 1):
        raise ValueError(
            f"Only one action may have limits, and there must be another for the rows that it "
            f"leaves. They are on {limited}."
        )
    return given


def named_costs(actions: Iterable[Action]) -> list[str]:
    """Return the columns of ``cost_data`` that the actions' costs name."""
    costs = (x for action in actions for x in (action.cost_if_negative, action.cost_if_positive))
    return list(dict.fromkeys(x for x in costs if isinstance(x, str)))


class ActionCosts(NamedTuple):
    """What each action costs for each class: a number, or an array with a value for each row."""

    if_negative: list[Any]
    if_positive: list[Any]

    @classmethod
    def read(cls, actions: Sequence[Action], cost_data: Any, rows: Alignment) -> "ActionCosts":
        """Look up the costs that name columns, and check that those line up with the rows."""
        columns: dict[float | str, Floats] = {}
        for name in named_costs(actions):
            values, column = look_up_column(name, cost_data), Column("cost_data", name)
            columns[name] = as_costs(values, column).astype(np.float64, copy=False)
            rows.add(column, len(columns[name]), pandas_index(values))
            check_finite(columns[name], column)
        return cls(
            [columns.get(x.cost_if_negative, x.cost_if_negative) for x in actions],
            [columns.get(x.cost_if_positive, x.cost_if_positive) for x in actions],
        )

    def cheapest(self, risks: Floats, left_out: int | None) -> tuple[Array, Floats | None]:
        """Return each row's action of least expected cost, and what ``left_out`` saves over it.

        The first among equals wins, and the action ``left_out`` takes no part in the choice.
        """
        chosen, least = np.zeros(len(risks), np.intp), np.full(len(risks), np.inf)
        of_left_out = None
        for i, (negative, positive) in enumerate(zip(*self, strict=True)):
            expected = risks * positive + (1 - risks) * negative
            if i == left_out:
                of_left_out = expected
            else:
                np.copyto(chosen, i, where=expected < least)
                np.minimum(least, expected, out=least)
        return chosen, None if of_left_out is None else least - of_left_out

    def of(self, chosen: Array) -> list[Floats]:
        """Return what each row's chosen action costs if the row is negative, and if positive."""
        by_class = np.empty((2, len(chosen)))
        for of_rows, of_actions in zip(by_class, self, strict=True):
            for i, cost in enumerate(of_actions):
                np.copyto(of_rows, cost, where=chosen == i)
        return list(by_class)


class RowActions(NamedTuple):
    """The two actions that are open to each row, by their places in the ladder.

    A row gets one if it raises an alert, and the other if it does not. That makes any ladder a
    binary choice with per-row costs.
    """

    on_alert: Array
    fallback: Array
    costs: ActionCosts
    mildest: ActionCosts  # of the mildest action that was offered, which savings are set against
    words: str  # a sentence that says what the actions are, and which is an alert

    def against_mildest(self) -> "RowActions":
        """Return the same alerts, with the mildest action as every row's fallback."""
        (negative, positive), size = self.costs.of(self.on_alert), len(self.on_alert)
        costs = ActionCosts(
            [*self.mildest.if_negative, negative], [*self.mildest.if_positive, positive]
        )
        return self._replace(
            on_alert=np.ones(size, np.intp), fallback=np.zeros(size, np.intp), costs=costs
        )

    def taken(self, alerts: Array) -> Array:
        """Return each row's action."""
        return np.where(alerts, self.on_alert, self.fallback)

    def binary_costs(self) -> Costs:
        """Return the costs of the four outcomes in each row."""
        (fp, tp), (tn, fn) = self.costs.of(self.on_alert), self.costs.of(self.fallback)
        return Costs(tp=tp, fp=fp, fn=fn, tn=tn)

    def tally(
        self, positive: Array, weights: Floats | int, served: Floats, groups: Groups | None = None
    ) -> Floats:
        """Count the negatives and the positives that get each action, by group and by action.

        ``served`` is how much of each row's weight raises an alert.
        """
        size = 2 * len(self.costs.if_negative)
        cells, count = (
            (positive + size * groups.of_row, len(groups.names)) if groups else (positive, 1)
        )
        counts = np.bincount(2 * self.fallback + cells, weights - served, size * count)
        counts += np.bincount(2 * self.on_alert + cells, served, size * count)
        return counts.reshape(count, -1, 2).astype(np.float64)
