"""The base class of results, and helpers that freeze, pickle and serialize their members."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

_T = TypeVar("_T")


class Result:
    """The base of frozen dataclasses with read-only arrays, equality by value and strict JSON."""

    def __post_init__(self) -> None:
        for value in self.__dict__.values():
            if type(value) is np.ndarray:
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    def _members(self) -> dict[str, Any]:
        """Return the public members by name, which `to_dict` and equality use."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {f.name: getattr(self, f.name) for f in fields if not f.name.startswith("_")}

    def _decides_by(self) -> object:
        """Return any private state that predictions depend on, which equal results must share."""
        return None

    def to_dict(self) -> dict[str, Any]:
        """Return the members as strict JSON: NaN is ``None`` and infinity is ``"Infinity"``.

        A length of time is in seconds.
        """
        return {name: to_json_value(value) for name, value in self._members().items()}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result) or type(other) is not type(self):
            return NotImplemented
        ignored = {f.name for f in dataclasses.fields(self) if not f.compare}  # type: ignore[arg-type]
        own, others = self._members(), other._members()
        are_same = all(_same(own[name], others[name]) for name in own if name not in ignored)
        return are_same and self._decides_by() == other._decides_by()

    __hash__ = None  # type: ignore[assignment]


def without_records(state: dict[str, Any]) -> dict[str, Any]:
    """Turn an object's named tuples into dicts, so that its pickle names no private class."""
    return {
        name: value._asdict() if hasattr(value, "_asdict") else value
        for name, value in state.items()
    }


def with_records(state: dict[str, Any], **kinds: type) -> dict[str, Any]:
    """Undo `without_records`, given the class of each attribute that holds a named tuple."""
    return state | {name: state[name] and kind(**state[name]) for name, kind in kinds.items()}


def freeze(value: _T) -> _T:
    """Make an array read-only."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value


def to_json_value(value: Any) -> Any:
    """Convert a member to strict JSON values, as `Result.to_dict` describes."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray):
        value = value / np.timedelta64(1, "s") if value.dtype.kind == "m" else value
        items = value.astype(object)
        if value.dtype.kind == "f":
            items[np.isnan(value)] = None
            items[value == math.inf], items[value == -math.inf] = "Infinity", "-Infinity"
        return items.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_json_value(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def _same(a: Any, b: Any) -> bool:
    """Compare two members, with NaN equal to NaN."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype != object)
    return bool(np.all(a == b)) or (isinstance(a, float) and a != a and b != b)
