"""The package's exception and warning, and how they reach the user."""

import importlib
import inspect
import warnings
from typing import Any


class InfeasibleError(ValueError):
    """No threshold meets all of a scenario's limits."""


class UndefinedMetricWarning(UserWarning):
    """A measure has no value for these rows or limits, and is returned as NaN."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line where the user called the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("costsweep."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_one_class(subject: str) -> None:
    warn(f"y_true holds only one class, so {subject} undefined (NaN).", UndefinedMetricWarning)


def warn_no_area(measure: str) -> None:
    warn(
        f"The limits leave a region with no area in ROC space, so {measure} is undefined (NaN). "
        "Relax a limit, or compare models by the cost of their best points.",
        UndefinedMetricWarning,
    )


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with costsweep's {extra!r} extra. "
            f'In a clone of costsweep, run: pip install ".[{extra}]"'
        ) from error
