"""What the stored forms of policies and ladders share."""

import dataclasses
import itertools
import json
import math
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from costsweep._decide.risks import Risks
from costsweep._measure.result import to_json_value
from costsweep._spec.cost_range import CostRange, stated_form
from costsweep._spec.costs import Costs, by_outcome
from costsweep._spec.distributions import distribution_parameters, parameter_names
from costsweep._spec.rule import RULE_KEYWORDS
from costsweep._spec.scenario import Scenario
from costsweep._support.imports import import_extra
from costsweep._support.scalars import as_float, is_number

# These are written out, so that nothing added later can change what is stored.
_LIMITS = ("min_precision", "max_alerts", "max_alert_rate", "min_recall", "max_fpr")
_OUTCOMES = ("tp", "fp", "fn", "tn")
_RANGES = {"fp_to_fn", "fn_to_fp", "weight", "t"}
_PRECISIONS = ("float16", "float32", "float64", None)
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


class OtherKindError(ValueError):
    """A ladder's text was read as a policy's, or the reverse."""


def write_document(kind: str, version: int, members: dict[str, Any]) -> str:
    """Python writes floats so that they round-trip."""
    if not isinstance(members["pos_label"], str | int | float | None):
        raise ValueError(
            f"JSON cannot hold the label {members['pos_label']!r}. "
            f"Choose the {kind} on labels that are strings, numbers or booleans."
        )
    header = {"format": f"costsweep-{kind}", "version": version}
    return json.dumps(header | to_json_value(members), indent=2, allow_nan=False) + "\n"


def read_document(
    text: str | bytes, kind: str, latest: int, read_fields: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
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
        raise OtherKindError(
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
        require(is_number(version) and version in range(1, latest + 1), "its version is not valid")
        return read_fields(document)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(
            f"This {kind} is damaged: {str(error).rstrip('.')}. Restore the file or select again."
        ) from None


def write_scenario(scenario: Scenario) -> dict[str, Any]:
    costs, parts = (
        scenario.costs,
        {x.name: getattr(scenario, x.name) for x in dataclasses.fields(scenario)},
    )
    parts |= {
        name: {"seconds": x.total_seconds()}
        for name, x in parts.items()
        if isinstance(x, timedelta)
    }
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


def read_scenario(stored: Any, version: int) -> Scenario:
    """As it stands in that version of a policy."""
    later = {name: x.default for name, x in RULE_KEYWORDS.items() if x.stored_since > version}
    check_keys(stored, ("costs", *_LIMITS, "prevalence", *RULE_KEYWORDS.keys() - later), "scenario")
    stored = stored | later
    parts: dict[str, Any] = stored | {"costs": _read_costs(stored["costs"])}
    for name in ("per", "snooze"):
        if isinstance(stored[name], dict):
            check_keys(stored[name], ["seconds"], name)
            parts[name] = timedelta(seconds=read_number(stored[name]["seconds"], name))
    if stored["snooze"] == "Infinity":
        parts["snooze"] = math.inf
    return Scenario(**parts)


def _read_costs(stored: Any) -> Costs | CostRange:
    if isinstance(stored, dict) and len(stored) == 1 and stored.keys() <= _RANGES:
        ((form, spread),) = stored.items()
        return CostRange(
            **{form: _read_distribution(spread) if isinstance(spread, dict) else spread}
        )
    check_keys(stored, _OUTCOMES, "costs")
    require(not any(isinstance(cost, list) for cost in stored.values()), "a cost is a list")
    return Costs(**stored)


def _read_distribution(stored: dict[str, Any]) -> Any:
    """Only SciPy's continuous distributions can be named, and they are given only numbers."""
    check_keys(stored, ("law", "parameters"), "the distribution")
    stats = import_extra("scipy.stats", "stats")
    family: Any = vars(stats).get(stored["law"])
    require(isinstance(family, stats.rv_continuous), f"SciPy has no distribution {stored['law']!r}")
    check_keys(stored["parameters"], parameter_names(family), "the distribution's parameters")
    return family(
        **{name: read_number(value, name) for name, value in stored["parameters"].items()}
    )


def write_risks(risks: Risks | None) -> list[tuple[float, float]] | None:
    return None if risks is None else list(zip(risks.least_scores, risks.risks, strict=True))


def read_risks(stored: Any, joined: bool) -> Risks:
    steps = read_rows(stored, 2, "the table of risks")
    require(
        all(math.isfinite(score) and 0 <= risk <= 1 for score, risk in steps)
        and all(a[0] > b[0] and a[1] >= b[1] for a, b in itertools.pairwise(steps)),
        "the risks are not shares that fall with the scores",
    )
    scores, risks = zip(*steps, strict=True)
    return Risks(scores, risks, joined)


def read_label(stored: Any) -> Any:
    require(isinstance(stored, str | int | float | None), "pos_label is not a label")
    require(stored == stored, "pos_label is NaN")
    return stored


def read_precision(stored: Any) -> Any:
    require(stored in _PRECISIONS, "precision is not a type of float")
    return stored


def read_rows(stored: Any, width: int, name: str) -> list[tuple[float, ...]]:
    require(
        isinstance(stored, list)
        and stored
        and all(type(r) is list and len(r) == width for r in stored),
        f"{name} is not rows of {('two', 'three')[width - 2]} numbers",
    )
    return [tuple(read_number(x, f"an entry of {name}") for x in row) for row in stored]


def read_number(stored: Any, name: str) -> float:
    return as_float(_INFINITIES.get(stored, stored) if isinstance(stored, str) else stored, name)


def check_keys(stored: Any, keys: Collection[str], name: str) -> None:
    require(isinstance(stored, dict), f"{name} is not an object")
    for problem, found in (("lacks", set(keys) - set(stored)), ("has", set(stored) - set(keys))):
        require(not found, f"{name} {problem} the keys {sorted(found)}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "a key is repeated")
    return dict(pairs)


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
