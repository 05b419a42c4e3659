"""A policy or a ladder from its file, and what the commands need to know of either."""

import json
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

import costsweep as cs
from costsweep._app.errors import UserError
from costsweep._app.files import Array
from costsweep._app.files.options import LARGEST_POLICY
from costsweep._app.files.table import Wanted
from costsweep._app.inputs import cost_columns, decision_columns, ranking_costs


class Stored(NamedTuple):
    """A policy or a ladder, with the columns that it reads and writes."""

    decider: cs.Policy | cs.Ladder
    scenario: cs.Scenario  # of a ladder: only the limits
    deciding_costs: list[str]  # the columns of costs that it needs in order to decide
    costs: list[str]  # and those that it needs in order to be judged
    pos_label: Any
    decision: str  # the usual name of the column of decisions
    actions: list[str]  # of a ladder: all that were offered
    alerts: list[Any]  # the decisions that count as an alert

    @classmethod
    def of(cls, decider: cs.Policy | cs.Ladder) -> "Stored":
        """Describe a policy or a ladder."""
        if isinstance(decider, cs.Policy):
            costs = ranking_costs(decider), cost_columns(decider.scenario)
            return cls(decider, decider.scenario, *costs, decider.pos_label, "flagged", [], [True])
        document = json.loads(decider.to_json())
        offered, scenario, alerts = document["offered"], cs.Scenario(), list(decider.actions[1:])
        for action in (x for x in offered if x["limits"]):
            scenario, alerts = _limits_of(action["limits"]), [action["name"]]
        stated = (x[cost] for x in offered for cost in ("cost_if_negative", "cost_if_positive"))
        columns = [x for x in dict.fromkeys(stated) if isinstance(x, str)]
        names = [x["name"] for x in offered] or list(decider.actions)
        label = document["pos_label"]
        return cls(decider, scenario, columns, columns, label, "action", names, alerts)

    def score_column(self, given: str | None) -> str:
        """Return the column of scores: that of ``--score``, or else the model's."""
        if given is None and self.decider.model is None:
            kind = type(self.decider).__name__.lower()
            raise UserError(f"The {kind} does not name its model. Name the column, with --score.")
        return str(self.decider.model) if given is None else given

    def wanted(self, score: str) -> Wanted:
        """Return the columns that it takes to decide on rows."""
        return decision_columns(self.scenario, [score], self.deciding_costs)

    def is_alert(self, decisions: Array) -> Array:
        """Mark the decisions that are alerts."""
        return np.isin(decisions, self.alerts) if self.actions else decisions


def read_stored(name: str) -> Stored:
    """Read a policy or a ladder from its file."""
    with open(name, "rb") as file:
        text = file.read(LARGEST_POLICY + 1)
    if len(text) > LARGEST_POLICY:
        raise UserError(
            f"{name} is beyond the limit of {LARGEST_POLICY >> 20} MiB for a policy. Check that it "
            "is the file that select wrote."
        )
    try:
        return Stored.of(_from_json(text))
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None


def _limits_of(limits: dict[str, Any]) -> cs.Scenario:
    """Return the budget in a ladder's stored limits, which is what names columns."""
    parts = limits["per"] if isinstance(limits["per"], list) else [limits["per"]]
    per = tuple(timedelta(**x) if isinstance(x, dict) else x for x in parts)
    return cs.Scenario(
        max_alerts=limits["max_alerts"],
        per=per if len(per) > 1 else per[0],
        time=limits["time"],
        zone=limits["zone"],
    )


def _from_json(text: bytes) -> cs.Policy | cs.Ladder:
    """Read a policy or a ladder. The format is looked up second, so a policy is parsed once."""
    try:
        return cs.Policy.from_json(text)
    except ValueError:
        if _stored_format(text) != "costsweep-ladder":
            raise
    return cs.Ladder.from_json(text)


def _stored_format(text: bytes) -> object:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return document.get("format") if isinstance(document, dict) else None
