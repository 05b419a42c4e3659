"""Costs that are known, as numbers or for each row."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core.input.columns import (
    Alignment,
    Array,
    as_costs,
    check_finite,
    column_names,
    pandas_index,
)
from costsweep._core.messages import Column, Message, Term
from costsweep._core.scalars import as_finite, is_number

Cost: TypeAlias = float | str | Array

OUTCOMES = ("tp", "fp", "fn", "tn")
OF_POSITIVES = ("tp", "fn")  # the outcomes that a positive row can have
# Each mistake, and the right decision for the same class.
_MISTAKES = {"fp": "tn", "fn": "tp"}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Costs:
    """What each outcome costs. A gain is a negative cost.

    Parameters
    ----------
    fp, fn, tp, tn : float, array-like or str
        The cost of a false alarm, a miss, a true alarm and a rightly ignored row. Each is a
        number, an array with one value a row, or the name of a column in ``cost_data``.
        An array is copied; a named column is read in place. A cost may be missing in rows of the
        class that never incurs it, as ``fn`` may for negatives.

    Examples
    --------
    >>> Costs(fp=1, fn=5)
    Costs(fp=1, fn=5)
    >>> Costs(fp=10, tp=10, fn="amount")
    Costs(tp=10, fp=10, fn='amount')
    """

    fp: Cost
    fn: Cost
    tp: Cost
    tn: Cost
    # The pandas index of each cost, or None, by the name that errors give the cost.
    _indexes: dict[str, Any] = field(init=False, repr=False)

    def __init__(
        self, *, fp: ArrayLike, fn: ArrayLike, tp: ArrayLike = 0, tn: ArrayLike = 0
    ) -> None:
        arguments = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
        state = {outcome: _as_cost(cost, outcome) for outcome, cost in arguments.items()}
        _check_lengths(state)
        _check_error_costs(state)
        indexes = {f"the {outcome} cost": pandas_index(cost) for outcome, cost in arguments.items()}
        self.__setstate__({**state, "_indexes": indexes})

    def __setstate__(self, state: dict[str, Any]) -> None:
        for cost in state.values():
            if isinstance(cost, np.ndarray):
                cost.flags.writeable = False
        self.__dict__.update(state)

    def __repr__(self) -> str:
        shown = (
            f"{outcome}={_describe(cost)}"
            for outcome, cost in by_outcome(self).items()
            if outcome in _MISTAKES or not isinstance(cost, float) or cost
        )
        return f"Costs({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Costs):
            return NotImplemented
        pairs = zip(by_outcome(self).values(), by_outcome(other).values(), strict=True)
        return all(
            type(a) is type(b) and (a is b or np.array_equal(a, b, np.ndim(a) > 0))
            for a, b in pairs
        )

    def __hash__(self) -> int:
        costs = by_outcome(self).values()
        return hash(tuple(cost if isinstance(cost, Hashable) else len(cost) for cost in costs))


class FixedCosts(NamedTuple):
    """The cost of each outcome, where it is the same for every row."""

    tp: float
    fp: float
    fn: float
    tn: float

    @property
    def fp_cost(self) -> float:
        """C_FP, the extra cost of flagging a negative row."""
        return self.fp - self.tn

    @property
    def fn_cost(self) -> float:
        """C_FN, the extra cost of missing a positive row."""
        return self.fn - self.tp


class CostColumn(NamedTuple):
    """One outcome's cost for the rows of a call."""

    name: str  # for errors
    values: Array  # 0-d if the cost is fixed
    pandas_index: Any


def by_outcome(costs: Costs) -> dict[str, Cost]:
    """Return the four costs by name, in the order of `OUTCOMES`."""
    return {"tp": costs.tp, "fp": costs.fp, "fn": costs.fn, "tn": costs.tn}


def fixed_costs(costs: object) -> FixedCosts | None:
    """Return the four numbers if the costs are known and the same for every row, else None."""
    if not isinstance(costs, Costs):
        return None
    tp, fp, fn, tn = costs.tp, costs.fp, costs.fn, costs.tn
    if type(tp) is float and type(fp) is float and type(fn) is float and type(tn) is float:
        return FixedCosts(tp, fp, fn, tn)
    return None


def varies_by_row(costs: object) -> bool:
    """Return whether any cost is an array or a named column."""
    return isinstance(costs, Costs) and fixed_costs(costs) is None


def cost_names(costs: object) -> list[str]:
    """Return the columns of ``cost_data`` that the costs refer to."""
    if not isinstance(costs, Costs):
        return []
    return [cost for cost in by_outcome(costs).values() if isinstance(cost, str)]


def has_array_costs(costs: object) -> bool:
    """Return whether any cost is an array, which ties the costs to one set of rows."""
    return isinstance(costs, Costs) and any(np.ndim(cost) for cost in by_outcome(costs).values())


def array_cost_indexes(costs: object) -> dict[str, Any]:
    """Return the pandas index of each cost that came as a series, by its name in errors."""
    return dict(costs._indexes) if isinstance(costs, Costs) else {}


def refuse_array_costs(costs: object, user: str) -> None:
    """Raise if a cost is an array, since ``user``, such as "A policy", will meet other rows."""
    if has_array_costs(costs):
        raise ValueError(
            f"{user} is applied to other rows later, so it cannot hold an array of costs. Name the "
            "column instead, as in Costs(fp=10, fn='amount'), and pass cost_data with each set."
        )


def cost_columns(costs: Costs, cost_data: Any) -> list[CostColumn]:
    """Return each outcome's cost, in the order of `OUTCOMES`, looking up any named columns."""
    columns = []
    name: str
    for outcome, cost in by_outcome(costs).items():
        if isinstance(cost, str):
            name, column = Column("cost_data", cost), look_up_column(cost, cost_data)
            columns.append(CostColumn(name, as_costs(column, name), pandas_index(column)))
        else:
            name = f"the {outcome} cost"
            columns.append(CostColumn(name, np.asarray(cost), costs._indexes[name]))
    return columns


def aligned_costs(costs: Costs, cost_data: Any, rows: Alignment) -> dict[str, CostColumn]:
    """Return each outcome's cost by name, and check that per-row costs line up with the rows."""
    columns = dict(zip(OUTCOMES, cost_columns(costs, cost_data), strict=True))
    for name, values, index in columns.values():
        if values.ndim:
            rows.add(name, len(values), index)
    return columns


def look_up_column(
    name: str, cost_data: Any, naming: str = "The costs name", table: str = "cost_data"
) -> Any:
    """Return a column of ``cost_data``, or raise an error that says what is missing.

    For errors, ``naming`` says what asked for the column, and ``table`` is the argument's name.
    """
    if cost_data is None:
        raise ValueError(
            Message(
                "{naming} the column {name!r}. Pass {table}, a mapping or a data frame that "
                "holds it.",
                naming=naming,
                name=name,
                table=Term(table),
            )
        )
    names = column_names(cost_data)
    if names is None:
        raise TypeError(
            f"{table} must be a mapping or a data frame, not a {type(cost_data).__name__}."
        )
    if name not in names:
        raise ValueError(
            Message(
                "{table} has no column {name!r}. Its columns are {names}.",
                table=Term(table),
                name=name,
                names=names,
            )
        )
    return cost_data[name]


def _as_cost(cost: Any, outcome: str) -> Cost:
    """Return a cost as a float, a column's name or a copy of its array."""
    name = f"the {outcome} cost"
    if isinstance(cost, str):
        return str(cost)
    if is_number(cost):
        return as_finite(cost, name)
    if not hasattr(cost, "__len__") and not hasattr(cost, "__array__"):
        raise TypeError(f"{name} must be a number, an array or a column's name, not {cost!r}.")
    values = as_costs(cost, name).copy()
    check_finite(np.where(np.isnan(values), 0, values), name)
    return values


def _check_lengths(costs: dict[str, Cost]) -> None:
    lengths = {key: len(cost) for key, cost in costs.items() if isinstance(cost, np.ndarray)}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"Cost arrays need one value a row, but their lengths are {lengths}.")


def _check_error_costs(costs: dict[str, Cost]) -> None:
    """Refuse fixed costs under which a mistake pays, or neither mistake costs anything.

    Per-row costs are checked later, on their means.
    """
    error_costs = []
    for mistake, right in _MISTAKES.items():
        wrong_cost, right_cost = costs[mistake], costs[right]
        if isinstance(wrong_cost, float) and isinstance(right_cost, float):
            error_costs.append(as_finite(wrong_cost - right_cost, f"{mistake} - {right}"))
            if wrong_cost < right_cost:
                raise ValueError(
                    Message(
                        "{mistake}{wrong_cost:g} is below {right}{right_cost:g}, so a mistake "
                        "would pay. Give losses as positive costs and gains as negative ones.",
                        mistake=Term(f"{mistake}="),
                        wrong_cost=wrong_cost,
                        right=Term(f"{right}="),
                        right_cost=right_cost,
                    )
                )
    if error_costs == [0, 0]:
        raise ValueError(
            Message("Neither mistake costs anything. Make `fp` exceed `tn`, or `fn` exceed `tp`.")
        )


def _describe(cost: Cost) -> str:
    if isinstance(cost, np.ndarray):
        return f"<{len(cost)} values>"
    return repr(cost).removesuffix(".0")
