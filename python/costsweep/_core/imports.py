"""Other libraries, which are imported on first use so that importing costsweep stays quick."""

import importlib
import os
import threading
from typing import Any

# NumPy would otherwise import these in the middle of a call, outside the lock below.
import numpy.ma
import numpy.random  # noqa: F401

# A fork waits for this lock, because a child that is forked during another thread's import would
# wait for that import for ever.
_IMPORTING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_IMPORTING.acquire,
        after_in_parent=_IMPORTING.release,
        after_in_child=_IMPORTING.release,
    )


def import_lazily(module: str) -> Any:
    """Import a module, and keep the process from forking meanwhile."""
    with _IMPORTING:
        return importlib.import_module(module)


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or raise an error that names the extra to install."""
    try:
        return import_lazily(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with costsweep's {extra!r} extra. "
            f'In a clone of costsweep, run: pip install ".[{extra}]"'
        ) from error
