"""The latest JSON formats of policies and ladders. `migrations` upgrades the earlier ones."""

import dataclasses
import itertools
import json
import math
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import limits_of, ratio_distribution
from costsweep._core.imports import import_extra
from costsweep._core.measures.result import to_json_value
from costsweep._core.scalars import as_finite, as_float, as_positive, as_share, is_number
from costsweep._core.spec.cost_range import (
    CostRange,
    distribution_parameters,
    parameter_names,
    stated_form,
)
from costsweep._core.spec.costs import Costs, by_outcome
from costsweep._core.spec.scenario import Scenario, rule_of
from costsweep._toolkit.calibration import Risks
from costsweep._toolkit.forecast.result import Forecast
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.migrations import upgrade_ladder, upgrade_policy
from costsweep._toolkit.policies.actions import Action, as_actions, named_costs
from costsweep._toolkit.policies.schedule import Step

_POLICY_VERSION, _LADDER_VERSION = 4, 2

# The keys are written out, so that a field that is added to a class cannot change a format unseen.
_POLICY_KEYS = (
    *("format", "version", "model", "threshold", "scenario", "pos_label", "schedule", "rank"),
    *("risks", "risks_joined", "precision", "validation", "forecast"),
)
_VALIDATION_KEYS = (
    *("positives", "negatives", "binding", "scores", "cheapest", "at_middle", "observed"),
    *("columns", "local_offsets", "candidate_rate", "nested"),
)
_FORECAST_INTERVALS = ("cost", "saving", "normalized_cost", "precision", "recall", "alert_rate")
_INTERVAL_KEYS = ("estimate", "low", "high", "confidence")
_LADDER_STATE = (
    *("precision", "offered", "risks", "least_saving", "size", "scores", "pos_label"),
    *("local_offsets", "candidate_rate", "observed", "columns"),
)
_LADDER_KEYS = (
    "format",
    "version",
    "actions",
    "thresholds",
    "cost",
    "model",
    "forecast",
    *_LADDER_STATE,
)
_ACTION_KEYS = ("name", "cost_if_negative", "cost_if_positive", "limits")
_LIMITS = ("min_precision", "max_alerts", "max_alert_rate", "min_recall", "max_fpr")
_RULE_KEYS = ("per", "time", "queue", "episode", "snooze", "zone", "onset", "carry_over")
_OUTCOMES = ("tp", "fp", "fn", "tn")
_RANGES = {"fp_to_fn", "fn_to_fp", "weight", "t"}
_PRECISIONS = ("float16", "float32", "float64", None)
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


class Validation(NamedTuple):
    """What a policy remembers of the rows that it was chosen on."""

    positives: float  # this and the next are at any stated prevalence
    negatives: float
    binding: tuple[str, ...]  # the limits that held the threshold back
    scores: tuple[float, ...] | None  # the least and the greatest
    cheapest: float | None  # the threshold of least cost, if another criterion chose
    at_middle: float | None  # the threshold for the middle of a range of prevalence alone
    observed: tuple[float, ...] | None  # the positives and the negatives as they were
    columns: int | None  # how many models there were, if they were named by their positions
    local_offsets: bool  # whether periods were cut on a local clock that no zone names
    candidate_rate: float | None  # under a budget: the share of the rows that reached the threshold
    nested: tuple[str, ...] = ()  # the columns that the command read from within others

    @property
    def size(self) -> float:
        """The rows' total weight."""
        return self.positives + self.negatives

    @property
    def odds(self) -> float:
        """The negatives for each positive."""
        return self.negatives / self.positives


def write_policy(
    members: dict[str, Any],
    validation: Validation | None,
    risks: Risks | None,
    precision: str | None,
) -> str:
    """Write a policy, given its ``to_dict()`` and its private state."""
    state = {
        "risks": _write_risks(risks),
        "risks_joined": bool(risks and risks.joined),
        "precision": precision,
        "validation": validation and validation._asdict(),
    }
    return _write_document("policy", _POLICY_VERSION, members | state)


def read_policy(text: str | bytes) -> dict[str, Any]:
    """Read the fields of a `Policy`, from any version."""
    return _read_document(text, "policy", _POLICY_VERSION, _read_policy_fields)


def _read_policy_fields(document: dict[str, Any]) -> dict[str, Any]:
    _check_keys(document := upgrade_policy(document), _POLICY_KEYS, "the policy")
    scenario = _read_scenario(document["scenario"])
    validation = _read_validation(document["validation"], scenario)
    _require(validation or document["forecast"] is None, "a threshold set by hand has no forecast")
    return {
        "model": _read_model(document["model"], validation.columns if validation else None),
        "threshold": _read_number(document["threshold"], "threshold"),
        "scenario": scenario,
        "pos_label": _read_label(document["pos_label"]),
        "schedule": _read_schedule(document["schedule"], scenario, validation),
        "rank": document["rank"],
        "_risks": _read_policy_risks(document, scenario),
        "_precision": _read_precision(document["precision"]),
        "_validation": validation,
        "forecast": _read_forecast(document["forecast"], isinstance(scenario.costs, Costs)),
    }


def _read_model(model: Any, columns: Any) -> Any:
    _require(type(model) in (str, int, type(None)), "model is not a name")
    _require(columns is None or type(columns) is int, "columns is not a count")
    _require(columns is None or model in range(columns), "model is not one of the columns")
    return model


def _read_rate(stored: dict[str, Any]) -> float | None:
    rate = stored["candidate_rate"]
    return None if rate is None else as_share(rate, "candidate_rate")


def _read_observed(stored: dict[str, Any]) -> tuple[float, ...] | None:
    if stored["observed"] is None:
        return None
    (observed,) = _read_rows([stored["observed"]], 2, "observed")
    _require(min(observed) >= 0 and 0 < sum(observed) < math.inf, "observed is not two counts")
    return observed


def _read_forecast(stored: Any, has_currency: bool) -> Forecast | None:
    if stored is None:
        return None
    _check_keys(stored, (*_FORECAST_INTERVALS, "models"), "forecast")
    _require(type(stored["models"]) is int and stored["models"] > 0, "models is not a count")
    members: dict[str, Any] = {}
    for name in _FORECAST_INTERVALS:
        if name in ("cost", "saving") and not has_currency:
            _require(stored[name] is None, f"a range of costs has no forecast of the {name}")
            members[name] = None
        else:
            members[name] = _read_interval(stored[name], f"the forecast's {name}")
    return Forecast(**members, models=stored["models"])


def _read_interval(stored: Any, name: str) -> Interval:
    _check_keys(stored, _INTERVAL_KEYS, name)
    confidence = as_share(stored["confidence"], f"the confidence of {name}", ends=False)
    if all(stored[key] is None for key in _INTERVAL_KEYS[:3]):
        return Interval(math.nan, math.nan, math.nan, confidence)
    estimate, low, high = (_read_number(stored[key], name) for key in _INTERVAL_KEYS[:3])
    _require(low <= estimate <= high, f"{name} is outside its interval")
    return Interval(estimate, low, high, confidence)


def _read_policy_risks(document: dict[str, Any], scenario: Scenario) -> Risks | None:
    stored, rank, joined = document["risks"], document["rank"], _read_flag(document, "risks_joined")
    _require(rank in ("score", "saving"), "rank is neither score nor saving")
    if rank == "score":
        _require(stored is None, "a rank by score has no risks")
        return None
    _require(isinstance(scenario.costs, Costs), "a rank by saving needs known costs")
    return _read_risks(stored, joined)


def _read_validation(stored: Any, scenario: Scenario) -> Validation | None:
    if stored is None:  # the threshold was set by hand
        return None
    _check_keys(stored, _VALIDATION_KEYS, "validation")
    one_class_will_do = isinstance(scenario.costs, Costs)
    positives, negatives = (
        as_positive(stored[name], name, zero=one_class_will_do)
        for name in ("positives", "negatives")
    )
    binding = stored["binding"]
    _require(positives + negatives > 0, "it was chosen on no rows")
    _require(
        isinstance(binding, list) and set(binding) <= set(limits_of(scenario)),
        "binding is not a list of the scenario's limits",
    )
    ends = None if stored["scores"] is None else _read_rows([stored["scores"]], 2, "scores")[0]
    cheapest, at_middle = (
        None if stored[x] is None else _read_number(stored[x], x) for x in ("cheapest", "at_middle")
    )
    observed, columns = _read_observed(stored), stored["columns"]
    nested = stored["nested"]
    is_names = isinstance(nested, list) and all(isinstance(x, str) for x in nested)
    _require(is_names, "nested is not a list of names")
    return Validation(
        positives,
        negatives,
        tuple(binding),
        ends,
        cheapest,
        at_middle,
        observed,
        columns,
        _read_flag(stored, "local_offsets"),
        _read_rate(stored),
        tuple(nested),
    )


def _read_schedule(stored: Any, scenario: Scenario, validation: Validation | None) -> Any:
    if isinstance(scenario.costs, Costs) or validation is None:
        _require(
            stored is None, "fixed costs have no schedule, and nor has a threshold set by hand"
        )
        return None
    steps = tuple(map(Step._make, _read_rows(stored, 3, "the schedule")))
    alerts_may_fall = scenario.queue == "arrival" and scenario.episode is not None
    ends = steps[0].least, steps[-1].greatest
    support = ratio_distribution(scenario.costs, validation.odds).support
    _require(
        all(map(math.isclose, ends, support))
        and all(step.least <= step.greatest for step in steps)
        and all(
            a.greatest == b.least and (a.threshold < b.threshold or alerts_may_fall)
            for a, b in itertools.pairwise(steps)
        ),
        "the schedule does not cover the range of costs in order",
    )
    return steps


def write_ladder(ladder: Any) -> str:
    """Write a `Ladder`."""
    state = {name: getattr(ladder, f"_{name}") for name in _LADDER_STATE}
    state["risks"] = _write_risks(state["risks"])
    state["offered"] = [
        {name: getattr(x, name) for name in _ACTION_KEYS}
        | {"limits": x.limits and write_scenario(x.limits)}
        for x in state["offered"]
    ]
    return _write_document("ladder", _LADDER_VERSION, ladder.to_dict() | state)


def read_ladder(text: str | bytes) -> dict[str, Any]:
    """Read the fields of a `Ladder`."""
    return _read_document(text, "ladder", _LADDER_VERSION, _read_ladder_fields)


def _read_ladder_fields(stored: dict[str, Any]) -> dict[str, Any]:
    _check_keys(stored := upgrade_ladder(stored), _LADDER_KEYS, "the ladder")
    names, offered = stored["actions"], stored["offered"]
    _require(
        isinstance(names, list) and names and all(isinstance(x, str) for x in names),
        "actions is not a list of names",
    )
    _require(isinstance(offered, list), "offered is not a list of actions")
    offered = as_actions(map(_read_action, offered)) if offered else []
    known = [x.name for x in offered]
    if stored["thresholds"] is None:
        _require(names == known, "the actions are not those that were offered")
        _require(stored["precision"], "risks need a precision")
        thresholds, risks = None, _read_risks(stored["risks"], joined=True)
    else:
        _require(
            names == [x for x in known or dict.fromkeys(names) if x in names],
            "the actions are not among those that were offered",
        )
        has_rule = any(x.limits and rule_of(x.limits) for x in offered)
        _require(
            stored["risks"] is None and not (has_rule or named_costs(offered)),
            "thresholds cannot stand with risks, a budget or per-row costs",
        )
        thresholds, risks = _read_thresholds(stored["thresholds"], len(names)), None
    size, scores = stored["size"], stored["scores"]
    return {
        "actions": tuple(names),
        "thresholds": thresholds,
        "cost": as_finite(stored["cost"], "cost"),
        "_precision": _read_precision(stored["precision"]),
        "_offered": tuple(offered),
        "_risks": risks,
        "_least_saving": _read_number(stored["least_saving"], "least_saving"),
        "_size": None if size is None else as_positive(size, "size"),
        "_scores": None if scores is None else _read_rows([scores], 2, "scores")[0],
        "_pos_label": _read_label(stored["pos_label"]),
        "_local_offsets": _read_flag(stored, "local_offsets"),
        "_candidate_rate": _read_rate(stored),
        "_observed": _read_observed(stored),
        "_columns": stored["columns"],
        "model": _read_model(stored["model"], stored["columns"]),
        "forecast": _read_forecast(stored["forecast"], has_currency=True),
    }


def _read_action(stored: Any) -> Action:
    _check_keys(stored, _ACTION_KEYS, "an action")
    limits = stored["limits"]
    own = None if limits is None else _read_scenario(limits)
    return Action(**stored | {"limits": own})


def _read_thresholds(stored: Any, count: int) -> Any:
    _require(isinstance(stored, list) and len(stored) == count, "each action needs a threshold")
    least = [_read_number(x, "a threshold") for x in stored]
    _require(
        least[0] == -math.inf and all(a < b for a, b in itertools.pairwise(least)),
        "the thresholds do not rise from minus infinity",
    )
    return np.array(least)


def _write_document(kind: str, version: int, members: dict[str, Any]) -> str:
    """Write a policy's or a ladder's members under its header. Every float round-trips."""
    if not isinstance(members["pos_label"], str | int | float | None):
        raise ValueError(
            f"JSON cannot hold the label {members['pos_label']!r}. "
            f"Choose the {kind} on labels that are strings, numbers or booleans."
        )
    header = {"format": f"costsweep-{kind}", "version": version}
    return json.dumps(header | to_json_value(members), indent=2, allow_nan=False) + "\n"


def _read_document(
    text: str | bytes, kind: str, latest: int, read_fields: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    """Parse the text, check its header, and report whatever ``read_fields`` refuses as damage."""
    if not isinstance(text, str | bytes):
        raise TypeError(
            f"from_json takes a {kind}'s text, not a {type(text).__name__}. "
            "To read a file, pass Path(name).read_bytes()."
        )
    try:
        text = text.removeprefix("\ufeff") if isinstance(text, str) else text
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"This is not a {kind}'s JSON, or it is damaged: {error}. "
            "Pass the whole text that to_json gave."
        ) from None
    form = document.get("format") if isinstance(document, dict) else None
    if form == f"costsweep-{(other := 'ladder' if kind == 'policy' else 'policy')}":
        raise ValueError(
            f"This is a {other}, and not a {kind}. Read it with {other.title()}.from_json."
        )
    if form != f"costsweep-{kind}":
        raise ValueError(f"This is not a {kind}: its format is not 'costsweep-{kind}'.")
    version: Any = document.get("version")
    if is_number(version) and version > latest:
        raise ValueError(
            f"This {kind} has format version {version}, and this costsweep reads up to version "
            f"{latest}. Upgrade costsweep."
        )
    try:
        _require(is_number(version) and version in range(1, latest + 1), "its version is not valid")
        return read_fields(document)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(
            f"This {kind} is damaged: {str(error).rstrip('.')}. Restore the file or select again."
        ) from None


def write_scenario(scenario: Scenario) -> dict[str, Any]:
    """Return a scenario as the object that is stored."""
    costs, parts = (
        scenario.costs,
        {x.name: getattr(scenario, x.name) for x in dataclasses.fields(scenario)},
    )
    parts |= {name: _write_lengths(parts[name]) for name in ("per", "snooze")}
    if isinstance(costs, Costs):
        return {**parts, "costs": by_outcome(costs)}
    form, spread = stated_form(costs)
    if not isinstance(spread, tuple):
        described = distribution_parameters(spread)
        if described is None:
            raise ValueError(
                "A distribution is stored by its name in scipy.stats, and this one has none. "
                "Use a frozen one of SciPy's own, such as stats.beta(2, 5), or a pair (low, high)."
            )
        spread = {"law": described[0], "parameters": described[1]}
    return {**parts, "costs": {form: spread}}


def _write_lengths(value: Any) -> Any:
    """Write a duration, alone or in a tuple, as its seconds. Other values stay as they are."""
    if isinstance(value, tuple):
        return list(map(_write_lengths, value))
    return {"seconds": value.total_seconds()} if isinstance(value, timedelta) else value


def _read_lengths(stored: Any, name: str) -> Any:
    if isinstance(stored, list):
        _require(not any(isinstance(x, list) for x in stored), f"{name} has a list in a list")
        return [_read_lengths(x, name) for x in stored]
    if not isinstance(stored, dict):
        return stored
    _check_keys(stored, ["seconds"], name)
    return timedelta(seconds=_read_number(stored["seconds"], name))


def _read_scenario(stored: Any) -> Scenario:
    _check_keys(stored, ("costs", *_LIMITS, "prevalence", *_RULE_KEYS), "scenario")
    parts: dict[str, Any] = stored | {"costs": _read_costs(stored["costs"])}
    parts |= {name: _read_lengths(stored[name], name) for name in ("per", "snooze")}
    if stored["snooze"] == "Infinity":
        parts["snooze"] = math.inf
    return Scenario(**parts)


def _read_costs(stored: Any) -> Costs | CostRange:
    if isinstance(stored, dict) and len(stored) == 1 and stored.keys() <= _RANGES:
        ((form, spread),) = stored.items()
        return CostRange(
            **{form: _read_distribution(spread) if isinstance(spread, dict) else spread}
        )
    _check_keys(stored, _OUTCOMES, "costs")
    _require(not any(isinstance(cost, list) for cost in stored.values()), "a cost is a list")
    return Costs(**stored)


def _read_distribution(stored: dict[str, Any]) -> Any:
    """Make a stored distribution. Only SciPy's can be named, and they are given only numbers."""
    _check_keys(stored, ("law", "parameters"), "the distribution")
    stats = import_extra("scipy.stats", "stats")
    family: Any = vars(stats).get(stored["law"])
    _require(
        isinstance(family, stats.rv_continuous), f"SciPy has no distribution {stored['law']!r}"
    )
    _check_keys(stored["parameters"], parameter_names(family), "the distribution's parameters")
    return family(
        **{name: _read_number(value, name) for name, value in stored["parameters"].items()}
    )


def _write_risks(risks: Risks | None) -> list[tuple[float, float]] | None:
    return None if risks is None else list(zip(risks.least_scores, risks.risks, strict=True))


def _read_risks(stored: Any, joined: bool) -> Risks:
    steps = _read_rows(stored, 2, "the table of risks")
    _require(
        all(math.isfinite(score) and 0 <= risk <= 1 for score, risk in steps)
        and all(a[0] > b[0] and a[1] >= b[1] for a, b in itertools.pairwise(steps)),
        "the risks are not shares that fall with the scores",
    )
    scores, risks = zip(*steps, strict=True)
    return Risks(scores, risks, joined)


def _read_flag(stored: dict[str, Any], key: str) -> bool:
    _require(isinstance(stored[key], bool), f"{key} is neither true nor false")
    return bool(stored[key])


def _read_label(stored: Any) -> Any:
    _require(isinstance(stored, str | int | float | None), "pos_label is not a label")
    _require(stored == stored, "pos_label is NaN")
    return stored


def _read_precision(stored: Any) -> Any:
    _require(stored in _PRECISIONS, "precision is not a type of float")
    return stored


def _read_rows(stored: Any, width: int, name: str) -> list[tuple[float, ...]]:
    _require(
        isinstance(stored, list)
        and stored
        and all(type(r) is list and len(r) == width for r in stored),
        f"{name} is not rows of {('two', 'three')[width - 2]} numbers",
    )
    return [tuple(_read_number(x, f"an entry of {name}") for x in row) for row in stored]


def _read_number(stored: Any, name: str) -> float:
    return as_float(_INFINITIES.get(stored, stored) if isinstance(stored, str) else stored, name)


def _check_keys(stored: Any, keys: Collection[str], name: str) -> None:
    _require(isinstance(stored, dict), f"{name} is not an object")
    for problem, found in (("lacks", set(keys) - set(stored)), ("has", set(stored) - set(keys))):
        _require(not found, f"{name} {problem} the keys {sorted(found)}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _require(len(dict(pairs)) == len(pairs), "a key is repeated")
    return dict(pairs)


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
