"""The stored form of a policy. Every version that was ever written must stay readable."""

import itertools
import math
from typing import Any, NamedTuple

from costsweep._decide.risks import Risks
from costsweep._decide.schedule import Step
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
)
from costsweep._engine import limits_of, ratio_distribution
from costsweep._spec.costs import Costs
from costsweep._spec.scenario import Scenario
from costsweep._support.scalars import as_positive

_VERSION = 3
# The keys of version 1. They are written out, so that nothing added later can change them.
_V1_POLICY = ("format", "version", "model", "threshold", "scenario", "pos_label", "schedule")
_V1_VALIDATION = ("positives", "negatives", "binding")
# What version 2 adds.
_V2_POLICY = ("rank", "risks", "precision")
# And version 3, besides the keywords of rules.
_V3_POLICY, _V3_VALIDATION = ("risks_joined",), ("scores", "cheapest", "at_middle")


class Validation(NamedTuple):
    """What a policy remembers of the rows that it was chosen on."""

    positives: float
    negatives: float
    binding: tuple[str, ...]  # the limits that held the threshold back
    scores: tuple[float, ...] | None = None  # the least and the greatest
    cheapest: float | None = None  # the threshold of least cost, if another rule chose
    at_middle: float | None = None  # the threshold for the middle of a range of prevalence alone

    @property
    def odds(self) -> float:
        return self.negatives / self.positives


def write_policy(
    members: dict[str, Any],
    validation: Validation | None,
    risks: Risks | None,
    precision: str | None,
) -> str:
    """``members`` is the policy's ``to_dict()``. Python writes floats so that they round-trip."""
    hidden = {
        "risks": write_risks(risks),
        "risks_joined": bool(risks and risks.joined),
        "precision": precision,
        "validation": validation and validation._asdict(),
    }
    return write_document("policy", _VERSION, members | hidden)


def read_policy(text: str | bytes) -> dict[str, Any]:
    """The policy's fields."""
    return read_document(
        text, "policy", _VERSION, lambda x: _read_fields(_upgraded(x, x["version"]))
    )


def _upgraded(document: dict[str, Any], version: int) -> dict[str, Any]:
    """Any version as the latest. It must have exactly the keys of its own."""
    added = _V2_POLICY * (version > 1) + _V3_POLICY * (version > 2)
    check_keys(document, (*_V1_POLICY, "validation", *added), "the policy")
    if (validation := document["validation"]) is not None or version == 1:
        check_keys(validation, _V1_VALIDATION + _V3_VALIDATION * (version > 2), "validation")
        validation = dict.fromkeys(_V3_VALIDATION) | validation
    defaults = {"rank": "score", "risks": None, "risks_joined": False, "precision": None}
    return defaults | document | {"validation": validation}


def _read_fields(document: dict[str, Any]) -> dict[str, Any]:
    model, scenario = document["model"], read_scenario(document["scenario"], document["version"])
    require(type(model) in (str, int, type(None)), "model is not a name")
    validation = _read_validation(document["validation"], scenario)
    return {
        "model": model,
        "threshold": read_number(document["threshold"], "threshold"),
        "scenario": scenario,
        "pos_label": read_label(document["pos_label"]),
        "schedule": _read_schedule(document["schedule"], scenario, validation),
        "rank": document["rank"],
        "_risks": _read_risks(document, scenario),
        "_precision": read_precision(document["precision"]),
        "_validation": validation,
    }


def _read_risks(document: dict[str, Any], scenario: Scenario) -> Risks | None:
    stored, rank, joined = document["risks"], document["rank"], document["risks_joined"]
    require(isinstance(joined, bool), "risks_joined is neither true nor false")
    require(rank in ("score", "saving"), "rank is neither score nor saving")
    if rank == "score":
        require(stored is None, "a rank by score has no risks")
        return None
    require(isinstance(scenario.costs, Costs), "a rank by saving needs known costs")
    return read_risks(stored, joined)


def _read_validation(stored: Any, scenario: Scenario) -> Validation | None:
    if stored is None:  # the threshold was set by hand
        return None
    one_class_will_do = isinstance(scenario.costs, Costs)
    positives, negatives = (
        as_positive(stored[name], name, zero=one_class_will_do)
        for name in ("positives", "negatives")
    )
    binding = stored["binding"]
    require(positives + negatives > 0, "it was chosen on no rows")
    require(
        isinstance(binding, list) and set(binding) <= set(limits_of(scenario)),
        "binding is not a list of the scenario's limits",
    )
    ends = None if stored["scores"] is None else read_rows([stored["scores"]], 2, "scores")[0]
    others = (
        stored[x] if stored[x] is None else read_number(stored[x], x) for x in _V3_VALIDATION[1:]
    )
    return Validation(positives, negatives, tuple(binding), ends, *others)


def _read_schedule(stored: Any, scenario: Scenario, validation: Validation | None) -> Any:
    if isinstance(scenario.costs, Costs) or validation is None:
        require(stored is None, "fixed costs have no schedule, and nor has a threshold set by hand")
        return None
    steps = tuple(map(Step._make, read_rows(stored, 3, "the schedule")))
    ends = steps[0].least, steps[-1].greatest
    support = ratio_distribution(scenario.costs, validation.odds).support
    require(
        all(map(math.isclose, ends, support))
        and all(step.least <= step.greatest for step in steps)
        and all(
            a.greatest == b.least and a.threshold < b.threshold
            for a, b in itertools.pairwise(steps)
        ),
        "the schedule does not cover the range of costs in order",
    )
    return steps
