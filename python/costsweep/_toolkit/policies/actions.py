"""What can be done about a case, and what that costs in each row."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.formatting import states_no_costs
from costsweep._core.input.columns import (
    Alignment,
    Array,
    Floats,
    as_costs,
    check_finite,
    pandas_index,
)
from costsweep._core.scalars import as_finite, is_number
from costsweep._core.spec.costs import look_up_column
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
    costs = (x for action in actions for x in (action.cost_if_negative, action.cost_if_positive))
    return list(dict.fromkeys(x for x in costs if isinstance(x, str)))


class RowCosts(NamedTuple):
    """What each action costs: a number, or one for each row."""

    if_negative: list[Any]
    if_positive: list[Any]

    @classmethod
    def read(cls, actions: Sequence[Action], cost_data: Any, rows: Alignment) -> "RowCosts":
        columns: dict[float | str, Floats] = {}
        for name in named_costs(actions):
            given, shown = look_up_column(name, cost_data), f"cost_data[{name!r}]"
            columns[name] = as_costs(given, shown).astype(np.float64, copy=False)
            rows.add(shown, len(columns[name]), pandas_index(given))
            check_finite(columns[name], shown)
        pairs = ((x.cost_if_negative, x.cost_if_positive) for x in actions)
        return cls(*([columns.get(x, x) for x in costs] for costs in zip(*pairs, strict=True)))

    def cheapest(self, risks: Floats, but: int | None) -> tuple[Array, Floats | None]:
        """Each row's cheapest action, the first among equals, and what one that is left out of
        that choice would save over it."""
        chosen, least, own = np.zeros(len(risks), np.intp), np.full(len(risks), np.inf), None
        for i, (negative, positive) in enumerate(zip(*self, strict=True)):
            expected = risks * positive + (1 - risks) * negative
            if i == but:
                own = expected
            else:
                np.copyto(chosen, i, where=expected < least)
                np.minimum(least, expected, out=least)
        return chosen, None if own is None else least - own

    def of(self, chosen: Array) -> list[Floats]:
        """Of each row's action, for the two classes."""
        found = np.empty((2, len(chosen)))
        for own, costs in zip(found, self, strict=True):
            for i, cost in enumerate(costs):
                np.copyto(own, cost, where=chosen == i)
        return list(found)
