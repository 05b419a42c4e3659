"""How many threads a call may use, and how long work is spread over them."""

import functools
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent import futures
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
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
# On Windows, Ctrl-C does not end a wait, so no wait is longer than this.
_SECONDS_A_WAIT = 0.1

# In a thread of `run_batches`, `stop` is an event that is set once its results are not wanted.
_worker = threading.local()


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


def check_stop() -> None:
    """Raise an error if this thread works for a `run_batches` that has ended.

    Only the main thread gets signals, so this is how Ctrl-C reaches the others. Long calls of the
    kernel call it by name (``cpp/bindings/interruptible.cpp``). So should a long loop in a batch.
    """
    if (stop := getattr(_worker, "stop", None)) and stop.is_set():
        raise CancelledError


def can_be_stopped() -> bool:
    """Tell the kernel whether a signal or `check_stop` could ever stop this thread's work."""
    return hasattr(_worker, "stop") or threading.current_thread() is threading.main_thread()


def run_batches(
    work: Callable[[_Batch], _Result],
    batches: Sequence[_Batch],
    workers: int,
    advance: Advance = lambda _: None,
    steps: Callable[[_Result], int] = lambda _: 1,
) -> list[_Result]:
    """Return each batch's result, in order, or raise the error of the first that fails.

    An error or Ctrl-C also stops the batches that are under way. After each batch, ``advance`` is
    given the number of ``steps`` that its result stands for.
    """
    results: list[_Result] = []
    # Only a few batches are submitted ahead, so that memory does not grow with the work.
    pending: deque[Future[_Result]] = deque()

    def finish(result: _Result) -> None:
        results.append(result)
        advance(steps(result))

    if min(workers, len(batches)) > 1:
        stop = threading.Event()
        pool = ThreadPoolExecutor(workers, "costsweep", lambda: setattr(_worker, "stop", stop))
        try:
            for batch in batches:
                try:
                    pending.append(pool.submit(work, batch))
                except RuntimeError:  # out of threads, so the calling thread does the rest
                    break
                if len(pending) > 4 * workers:
                    finish(_wait_for(pending.popleft()))
            while pending:
                finish(_wait_for(pending.popleft()))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    for batch in batches[len(results) :]:
        check_stop()
        finish(work(batch))
    return results


def _wait_for(future: Future[_Result]) -> _Result:
    """Return a future's result, unless this thread is stopped while it waits."""
    while True:
        check_stop()
        try:
            future.exception(_SECONDS_A_WAIT)
        except futures.TimeoutError:
            continue
        return future.result()


@functools.cache
def _cpus_of_process(_process: int) -> int:
    """Count the CPUs once for each process, since it takes as long as scoring 100,000 rows."""
    return int(import_lazily("joblib").cpu_count())
