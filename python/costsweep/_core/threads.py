"""How many threads a call may use, and how long work is spread over them."""

import functools
import operator
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from costsweep._core.imports import import_lazily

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


_T = TypeVar("_T")
_R = TypeVar("_R")

# Is told how many more steps are done.
Advance: TypeAlias = Callable[[int], object]

# With fewer rows, threads would spend their time passing the GIL back and forth.
_ROWS_WORTH_A_THREAD = 5000


def share_threads(threads: int | None, rows: int, jobs: int, batches: int) -> tuple[int, int]:
    """How many batches of jobs on these rows to run at once, and the threads that each may use."""
    allowed = thread_limit(threads, rows * max(jobs, 1))
    workers = max(1, min(allowed, batches)) if rows >= _ROWS_WORTH_A_THREAD else 1
    return workers, allowed // workers


def run_batches(
    work: Callable[[_T], _R],
    batches: Sequence[_T],
    workers: int,
    advance: Advance = lambda _: None,
    steps: Callable[[_R], int] = lambda _: 1,
) -> list[_R]:
    """Each batch's result, in order, or the first batch's error. Ctrl-C stops it between two."""
    results: list[_R] = []
    ahead: deque[Future[_R]] = deque()  # only a few, so that memory does not grow with the work

    def finish(result: _R) -> None:
        results.append(result)
        advance(steps(result))

    if min(workers, len(batches)) > 1:
        pool = ThreadPoolExecutor(workers, "costsweep")
        try:
            for batch in batches:
                try:
                    ahead.append(pool.submit(work, batch))
                except RuntimeError:  # out of threads, so the caller does the rest
                    break
                if len(ahead) > 4 * workers:
                    finish(ahead.popleft().result())
            while ahead:
                finish(ahead.popleft().result())
        finally:
            pool.shutdown(cancel_futures=True)
    for batch in batches[len(results) :]:
        finish(work(batch))
    return results
