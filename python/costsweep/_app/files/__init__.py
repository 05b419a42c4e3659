"""Reading users' files, and writing ours. DuckDB and Arrow do the work on each row."""

import importlib
import os
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def reading_threads() -> int:
    """Return how many threads may read files: one for each CPU, up to ``OMP_NUM_THREADS``."""
    cpus: int = importlib.import_module("joblib").cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(limit) or cpus) if limit.isdecimal() else cpus
