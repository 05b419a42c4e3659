"""The stored form of a ladder. Every version that was ever written must stay readable."""

import itertools
import math
from typing import Any

import numpy as np

from costsweep._decide.actions import Action, as_actions, named_costs
from costsweep._decide.stored import (
    check_keys,
    read_document,
    read_label,
    read_number,
    read_precision,
    read_risks,
    read_rows,
    read_scenario,
    require,
    write_document,
    write_risks,
    write_scenario,
)
from costsweep._spec.scenario import rule_of
from costsweep._support.scalars import as_finite, as_positive

_VERSION, _SCENARIO_VERSION = 1, 3
_PRIVATE = ("precision", "offered", "risks", "least_saving", "size", "scores", "pos_label")
_KEYS = ("format", "version", "actions", "thresholds", "cost", *_PRIVATE)
_OF_AN_ACTION = ("name", "cost_if_negative", "cost_if_positive", "limits")


def write_ladder(ladder: Any) -> str:
    hidden = {name: getattr(ladder, f"_{name}") for name in _PRIVATE}
    hidden["risks"] = write_risks(hidden["risks"])
    hidden["offered"] = [
        {name: getattr(x, name) for name in _OF_AN_ACTION}
        | {"limits": x.limits and write_scenario(x.limits)}
        for x in hidden["offered"]
    ]
    return write_document("ladder", _VERSION, ladder.to_dict() | hidden)


def read_ladder(text: str | bytes) -> dict[str, Any]:
    """The ladder's fields."""
    return read_document(text, "ladder", _VERSION, _read_fields)


def _read_fields(stored: dict[str, Any]) -> dict[str, Any]:
    check_keys(stored, _KEYS, "the ladder")
    names, offered = stored["actions"], stored["offered"]
    require(
        isinstance(names, list) and names and all(isinstance(x, str) for x in names),
        "actions is not a list of names",
    )
    require(isinstance(offered, list), "offered is not a list of actions")
    offered = as_actions(map(_read_action, offered)) if offered else []
    known = [x.name for x in offered]
    if stored["thresholds"] is None:
        require(names == known, "the actions are not those that were offered")
        require(stored["precision"], "risks need a precision")
        thresholds, risks = None, read_risks(stored["risks"], joined=True)
    else:
        require(
            names == [x for x in known or dict.fromkeys(names) if x in names],
            "the actions are not among those that were offered",
        )
        has_rule = any(x.limits and rule_of(x.limits) for x in offered)
        require(
            stored["risks"] is None and not (has_rule or named_costs(offered)),
            "thresholds cannot stand with risks, a budget or per-row costs",
        )
        thresholds, risks = _read_thresholds(stored["thresholds"], len(names)), None
    size, scores = stored["size"], stored["scores"]
    return {
        "actions": tuple(names),
        "thresholds": thresholds,
        "cost": as_finite(stored["cost"], "cost"),
        "_precision": read_precision(stored["precision"]),
        "_offered": tuple(offered),
        "_risks": risks,
        "_least_saving": read_number(stored["least_saving"], "least_saving"),
        "_size": None if size is None else as_positive(size, "size"),
        "_scores": None if scores is None else read_rows([scores], 2, "scores")[0],
        "_pos_label": read_label(stored["pos_label"]),
    }


def _read_action(stored: Any) -> Action:
    check_keys(stored, _OF_AN_ACTION, "an action")
    limits = stored["limits"]
    own = None if limits is None else read_scenario(limits, _SCENARIO_VERSION)
    return Action(**stored | {"limits": own})


def _read_thresholds(stored: Any, count: int) -> Any:
    require(isinstance(stored, list) and len(stored) == count, "each action needs a threshold")
    least = [read_number(x, "a threshold") for x in stored]
    require(
        least[0] == -math.inf and all(a < b for a, b in itertools.pairwise(least)),
        "the thresholds do not rise from minus infinity",
    )
    return np.array(least)
