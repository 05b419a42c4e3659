"""A policy or a ladder inside a service, which decides on rows as they come."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import RunningRule, raise_alerts
from costsweep._core.engine.log import is_empty, nothing_to_carry
from costsweep._core.input.columns import Array
from costsweep._core.scalars import is_number
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._toolkit.policies.decisions import Decisions, single_row

_NUMBERS, _LARGE_COST = (float, int, np.floating, np.integer), 2**53

# Whether a row is a candidate, what it gets if it raises an alert, and what it gets if not.
RowChoice = tuple[bool, Any, Any]


class Decider(NamedTuple):
    """What a `Stream` needs of a policy or a ladder."""

    rule: AlertRule | None
    cost_columns: list[str]  # those that it needs in order to decide
    action: str | None  # a ladder's, that counts as an alert
    needs_local_times: bool
    # From scores and cost_data to the decisions, and a function from their alerts to the result.
    on_batch: Callable[[Any, Any], tuple[Decisions, Callable[[Array], Array]]]
    # A short cut for one score and its row, which returns None unless it is sure.
    on_row: Callable[[Any, Any], RowChoice | None]


class Stream:
    """The result of `Policy.stream` or `Ladder.stream`, which remembers its own alerts.

    It makes the decisions of ``predict``, for one row or one batch at a time. Threads may share it,
    and a call that raises an error changes nothing.

    It forgets periods that have closed and snoozes that have ended, after waiting one period or one
    snooze for late rows. A row that comes later than that gets a warning, and no place in a budget.
    """

    def __init__(self, decider: Decider, earlier: Any) -> None:
        self._decider, self._lock, self._running = decider, threading.RLock(), None
        if decider.rule is not None:
            self._running = RunningRule(
                decider.rule, earlier, decider.action, needs_local_times=decider.needs_local_times
            )
        elif not is_empty(earlier):
            raise nothing_to_carry()

    def decide(self, score: float, row: Any = None) -> Any:
        """Decide on one row.

        Parameters
        ----------
        score : float
            The model's score.
        row : mapping, optional
            The row's values, by the names of the columns that the alerting rule and the costs need.

        Returns
        -------
        bool or str
            Whether the row is flagged, or for a ladder, the name of its action.
        """
        running, choice = self._running, self._decider.on_row(score, row)
        if choice is not None and running is None:
            return choice[1] if choice[0] else choice[2]
        with self._lock:
            if choice and running and (is_alert := running.decide_row(choice[0], row)) is not None:
                return choice[1] if is_alert else choice[2]
            if not is_number(score):
                raise TypeError(f"decide takes one score, not {score!r}. For a batch, use predict.")
            values = dict(row) if hasattr(row, "keys") else row  # such as a row of pandas
            columns = single_row(self._decider.rule, self._decider.cost_columns, values, ())
            (decision,) = self.predict(np.atleast_1d(score), cost_data=columns).tolist()
            if running is not None:
                running.note_checked(row)
            return decision

    def predict(self, scores: Any, *, cost_data: Any = None) -> Array:
        """Decide on the next batch of rows, which are taken in order of their times.

        Parameters
        ----------
        scores : array-like, mapping or data frame
            The model's scores, or several models' by name.
        cost_data : mapping or data frame, optional
            The columns that the alerting rule and the costs need.

        Returns
        -------
        ndarray
            Whether each row is flagged, or for a ladder, the name of its action.
        """
        decisions, finish = self._decider.on_batch(scores, cost_data)
        priorities = decisions.priorities.values
        alerts = raise_alerts(priorities, decisions.cut)
        if self._running is not None:
            with self._lock:
                alerts = self._running.decide_batch(
                    priorities, alerts, cost_data, decisions.alignment
                )
        return finish(alerts)

    @property
    def alerts(self) -> dict[str, Array]:
        """The columns of the alerts that still matter. Pass them as ``earlier`` after a restart."""
        with self._lock:
            return {} if self._running is None else self._running.alerts()

    def __repr__(self) -> str:
        count = len(next(iter(self.alerts.values()), ()))
        return f"<Stream: {count:,} alert{'s' * (count != 1)} remembered>"

    def __reduce__(self) -> Any:
        raise TypeError(
            "A Stream cannot be copied, since each copy would spend the whole budget. Store the "
            "policy and the stream's alerts, and start again with policy.stream(earlier=alerts)."
        )


def alerts_that_matter(stream: Stream) -> Array:
    """Mark those of a new stream's earlier alerts that it would pass on."""
    return np.array(stream._running.still_matter() if stream._running else [], np.bool_)


def rows_too_late(stream: Stream) -> int:
    """Count the rows that were older than all that a stream remembered."""
    return stream._running.late_rows if stream._running else 0


def costs_in_row(costs: list[float | str], row: Any) -> list[float] | None:
    """Look up the costs that name columns. Return None unless all are plain, finite numbers."""
    values = []
    for cost in costs:
        if isinstance(cost, str):
            try:
                value = row[cost]
            except (LookupError, TypeError):
                return None
            if not (isinstance(value, _NUMBERS) and -_LARGE_COST < value < _LARGE_COST):
                return None
            values.append(float(value))
        else:
            values.append(cost)
    return values
