"""Other libraries, which are imported on first use so that importing costsweep stays quick."""

import importlib
from typing import Any


def import_lazily(module: str) -> Any:
    return importlib.import_module(module)


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_lazily(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with costsweep's {extra!r} extra. "
            f'In a clone of costsweep, run: pip install ".[{extra}]"'
        ) from error
