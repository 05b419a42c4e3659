"""How many threads a call may use."""

import functools
import operator
import os

from costsweep._support.imports import import_lazily

# The kernel would use one thread anyway, so it is not worth asking the system.
_SMALL_INPUT = 1 << 16


def thread_limit(threads: int | None, rows: int) -> int:
    if threads is None:
        return 1 if rows < _SMALL_INPUT else available_cpus()
    if isinstance(threads, bool) or not hasattr(threads, "__index__"):
        raise TypeError(f"threads must be a whole number or None, not {threads!r}.")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}. None uses every CPU.")
    return min(operator.index(threads), rows)


def available_cpus() -> int:
    """Those that this process may use, or fewer if ``OMP_NUM_THREADS`` says so."""
    cpus = _cpus_of_process(os.getpid())
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(requested) or cpus) if requested.isdecimal() else cpus


@functools.cache
def _cpus_of_process(_process: int) -> int:
    """Asking takes as long as scoring 100,000 rows, so each process asks once."""
    return int(import_lazily("joblib").cpu_count())
