"""Every step that brings what an earlier release stored up to today's form.

JSON carries its version, and `upgrade_policy` adds what later versions have. A pickle carries the
names of its classes. Today's pickles name public ones, such as ``costsweep.Policy``. Earlier ones
name private modules that no longer exist, so `register_old_modules` stands in for those modules.
"""

import functools
import importlib
import inspect
import math
import sys
import types
from collections.abc import Callable
from typing import Any

_ADDED_TO_BOTH = {"observed": None, "columns": None, "local_offsets": False, "candidate_rate": None}
# What each version of the policy's format added to each object in it, with the values that make an
# earlier policy decide as it did. Pickled scenarios and policies gained the same fields.
_ADDED_TO_POLICY: dict[int, dict[str, dict[str, Any]]] = {
    2: {
        "the policy": {"rank": "score", "risks": None, "precision": None},
        "scenario": {"per": None},
    },
    3: {
        "the policy": {"risks_joined": False},
        "scenario": {"time": None, "queue": "ranked", "episode": None, "snooze": None},
        "validation": {"scores": None, "cheapest": None, "at_middle": None},
    },
    4: {
        "the policy": {"forecast": None},
        "scenario": {"zone": None, "onset": None, "carry_over": True},  # but see _end_episodes
        "validation": {**_ADDED_TO_BOTH, "nested": []},
    },
}
# Version 2 of the ladder's format added these.
_ADDED_TO_LADDER = {"model": None, "forecast": None, **_ADDED_TO_BOTH}


def upgrade_policy(document: dict[str, Any]) -> dict[str, Any]:
    """Return a policy's JSON in the latest version. It must hold no key from a later one."""
    version = document["version"]
    if version == 1 and document.get("validation", {}) is None:
        raise ValueError("validation is not an object")
    for later, added in _ADDED_TO_POLICY.items():
        for name, defaults in added.items() if later > version else ():
            part = document if name == "the policy" else document.get(name)
            if isinstance(part, dict):  # anything else is for the reader to accept or refuse
                _add_keys(part, defaults, name)
    if version < 4 and isinstance(scenario := document.get("scenario"), dict):
        _end_episodes(scenario)
    return document


def upgrade_ladder(document: dict[str, Any]) -> dict[str, Any]:
    """Return a ladder's JSON in the latest version. It must hold no key from a later one."""
    if document["version"] == 1:
        _add_keys(document, _ADDED_TO_LADDER, "the ladder")
        for action in offered if isinstance(offered := document.get("offered"), list) else ():
            if isinstance(action, dict) and isinstance(action.get("limits"), dict):
                _add_keys(action["limits"], _ADDED_TO_POLICY[4]["scenario"], "scenario")
    return document


def _add_keys(part: dict[str, Any], defaults: dict[str, Any], name: str) -> None:
    if early := sorted(part.keys() & defaults.keys()):
        raise ValueError(f"{name} has the keys {early}")
    part.update(defaults)


def _end_episodes(scenario: dict[str, Any]) -> None:
    """Make each period start episodes afresh, as it did before there was ``carry_over``."""
    if scenario.get("per") is not None and scenario.get("episode") is not None:
        scenario["carry_over"] = False


def upgrade_boosting_metric(state: dict[str, Any]) -> dict[str, Any]:
    """Return a pickled boosting metric's attributes. The first release had no ``pos_label``."""
    return {"_pos_label": None} | state


def upgrade_tuned_classifier(state: dict[str, Any]) -> dict[str, Any]:
    """Return a pickled classifier's attributes. One that a release fitted has no forecast."""
    return {"forecast_": None} | state if "threshold_" in state else state


def register_old_modules() -> None:
    """Let `pickle` import the modules that earlier releases named, and find their classes."""
    for path, names in _OLD_MODULES.items():
        module = types.ModuleType(f"costsweep.{path}", "Stands in for a module in old pickles.")
        module.__getattr__ = functools.partial(_find, names)  # type: ignore[method-assign]
        sys.modules[module.__name__] = module


def _find(names: dict[str, Callable[[], Any]], name: str) -> Any:
    """Look up a name only when a pickle asks, since some need scikit-learn."""
    if name not in names:
        raise AttributeError(name)
    return names[name]()


def _added(name: str) -> dict[str, Any]:
    """Return all the fields that one object has gained since the first release."""
    return {key: x for added in _ADDED_TO_POLICY.values() for key, x in added.get(name, {}).items()}


class _OldRecord(tuple[Any, ...]):
    """A named tuple from an old pickle, which may lack the last fields."""

    fields: tuple[str, ...]
    defaults: dict[str, Any]

    def __new__(cls, *values: Any) -> "_OldRecord":
        return super().__new__(cls, values)

    def as_dict(self) -> dict[str, Any]:
        """Return the form in which today's pickles hold it."""
        return self.defaults | dict(zip(self.fields, self, strict=False))


def _record(*fields: str, **defaults: Any) -> Callable[[], type]:
    """Stand in for a named tuple that had these fields, and later gained those with defaults."""
    members = {"fields": (*fields, *defaults), "defaults": defaults}
    return lambda: type("OldRecord", (_OldRecord,), members)


def _public(name: str, **defaults: Any) -> Callable[[], type]:
    """Stand in for a public class, which has since gained the fields that have defaults here."""

    @functools.cache
    def stand_in() -> type:
        current = getattr(sys.modules["costsweep"], name)

        def restore(self: Any, state: dict[str, Any]) -> None:
            object.__setattr__(self, "__class__", current)
            state = {
                key: x.as_dict() if isinstance(x, _OldRecord) else x for key, x in state.items()
            }
            state = defaults | state
            if name == "Scenario":
                _end_episodes(state)
            getattr(self, "__setstate__", vars(self).update)(state)

        return type(name, (current,), {"__slots__": (), "__setstate__": restore})

    return stand_in


def _scorers() -> Any:
    """Return today's module of scorers, which needs scikit-learn."""
    return importlib.import_module("costsweep._toolkit.sklearn.scorer")


def first_release_score(
    y_true: Any, y_response: Any, *, sample_weight: Any = None, **options: Any
) -> Any:
    """Score as the function inside the first release's pickled scorers must.

    Those load as scikit-learn's own scorer, which offers no hook to replace it. It may pass
    decisions, or a response that it cached for another scorer's ``pos_label``. Only its frame tells
    which, and holds the estimator to ask again.
    """
    ours, theirs = _scorers(), importlib.import_module("sklearn.metrics._scorer")
    options["sample_weight"] = sample_weight
    frame = inspect.currentframe()
    caller = frame.f_back.f_locals if frame and frame.f_back else {}
    del frame  # a cycle would keep the rows alive
    scorer = caller.get("self")
    if isinstance(scorer, theirs._CurveScorer):
        return ours.score_decisions(y_true, y_response, **options)
    if not (isinstance(scorer, theirs._Scorer) and "estimator" in caller and "X" in caller):
        return ours.score_response(y_true, y_response, **options)
    for cache in getattr(caller.get("method_caller"), "args", ()):
        if isinstance(cache, dict):
            cache.clear()  # or the next scorer would get the response for our pos_label
    return ours.score_estimator(caller["estimator"], caller["X"], y_true, **options)


# Pickling such a scorer again keeps the released name, which this module will always answer to.
first_release_score.__module__ = "costsweep._sklearn.scorer"
first_release_score.__qualname__ = "costsweep_score"

_ACTION = _public("Action", limits=None)
_LADDER = _public(
    "Ladder",
    _precision=None,
    _offered=(),
    _risks=None,
    _least_saving=math.inf,
    _size=None,
    _scores=None,
    _pos_label=None,
    _local_offsets=False,
    _candidate_rate=None,
    _observed=None,
    _columns=None,
    model=None,
    forecast=None,
)

# Each module that a released pickle names, with what it held. A package is listed so that its
# modules can be imported.
_OLD_MODULES: dict[str, dict[str, Callable[[], Any]]] = {
    "_spec": {},
    "_spec.costs": {"Costs": _public("Costs")},
    "_spec.cost_range": {"CostRange": _public("CostRange")},
    "_spec.scenario": {"Scenario": _public("Scenario", **_added("scenario"))},
    "_decide": {},
    "_decide.actions": {"Action": _ACTION},
    "_decide.calibration": {"Calibration": _public("Calibration")},
    "_decide.ladder": {"Action": _ACTION, "Ladder": _LADDER},
    "_decide.policy": {
        "Policy": _public("Policy", rank="score", _risks=None, _precision=None, forecast=None)
    },
    "_decide.policy_json": {
        "Validation": _record("positives", "negatives", "binding", **_added("validation"))
    },
    "_decide.risks": {"Risks": _record("least_scores", "risks", joined=False)},
    "_decide.schedule": {"Step": _record("least", "greatest", "threshold")},
    "_sklearn": {},
    "_sklearn.scorer": {
        "Scorer": lambda: _scorers().Scorer,
        "score_decisions": lambda: _scorers().score_decisions,
        "costsweep_score": lambda: first_release_score,
    },
}
