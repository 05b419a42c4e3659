"""How many threads a call may use, and how long work is spread over them."""

import functools
import operator
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from costsweep._core.imports import import_lazily
from costsweep._core.messages import Message, Remedy

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")

# A callback that is told how many more steps are done.
Advance: TypeAlias = Callable[[int], object]

# With fewer rows the kernel uses one thread anyway, so it is not worth counting the CPUs.
_SMALL_INPUT = 1 << 16
# With fewer rows, threads would spend their time passing the GIL back and forth.
_ROWS_WORTH_A_THREAD = 5000


def thread_limit(threads: int | None, rows: int) -> int:
    """Check the ``threads`` argument, and return the most threads to use on so many rows."""
    if threads is None:
        return 1 if rows < _SMALL_INPUT else available_cpus()
    if isinstance(threads, bool) or not hasattr(threads, "__index__"):
        raise TypeError(f"threads must be a whole number or None, not {threads!r}.")
    if threads < 1:
        raise ValueError(
            Message(
                "`threads` must be at least 1, not {threads}. {advice}",
                threads=threads,
                advice=Remedy("every CPU", "None uses every CPU."),
            )
        )
    return min(operator.index(threads), rows)


def available_cpus() -> int:
    """Count the CPUs that this process may use, up to ``OMP_NUM_THREADS``."""
    cpus = _cpus_of_process(os.getpid())
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(requested) or cpus) if requested.isdecimal() else cpus


def share_threads(threads: int | None, rows: int, jobs: int, batches: int) -> tuple[int, int]:
    """Return how many batches to run at once, and how many threads each may use.

    The batches hold ``jobs`` jobs in all, each of which reads all the rows.
    """
    allowed = thread_limit(threads, rows * max(jobs, 1))
    workers = max(1, min(allowed, batches)) if rows >= _ROWS_WORTH_A_THREAD else 1
    return workers, allowed // workers


def run_batches(
    work: Callable[[_Batch], _Result],
    batches: Sequence[_Batch],
    workers: int,
    advance: Advance = lambda _: None,
    steps: Callable[[_Result], int] = lambda _: 1,
) -> list[_Result]:
    """Return each batch's result, in order, or raise the error of the first that fails.

    Ctrl-C stops the work between two batches. After each one, ``advance`` is given the number of
    ``steps`` that its result stands for.
    """
    results: list[_Result] = []
    # Only a few batches are submitted ahead, so that memory does not grow with the work.
    pending: deque[Future[_Result]] = deque()

    def finish(result: _Result) -> None:
        results.append(result)
        advance(steps(result))

    if min(workers, len(batches)) > 1:
        pool = ThreadPoolExecutor(workers, "costsweep")
        try:
            for batch in batches:
                try:
                    pending.append(pool.submit(work, batch))
                except RuntimeError:  # out of threads, so the calling thread does the rest
                    break
                if len(pending) > 4 * workers:
                    finish(pending.popleft().result())
            while pending:
                finish(pending.popleft().result())
        finally:
            pool.shutdown(cancel_futures=True)
    for batch in batches[len(results) :]:
        finish(work(batch))
    return results


@functools.cache
def _cpus_of_process(_process: int) -> int:
    """Count the CPUs once for each process, since it takes as long as scoring 100,000 rows."""
    return int(import_lazily("joblib").cpu_count())
