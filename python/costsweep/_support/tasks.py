"""Long work: spread over threads, and stopped by Ctrl-C."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from costsweep._support.threads import thread_limit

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
    work: Callable[[_T], Iterable[_R]],
    batches: Sequence[_T],
    workers: int,
    advance: Advance = lambda _: None,
) -> list[_R]:
    """All that ``work`` yields, in order. An error or Ctrl-C stops each batch at its next yield."""
    stop, lock = threading.Event(), threading.Lock()

    def run(batch: _T) -> list[_R]:
        results = []
        for result in work(batch):
            results.append(result)
            with lock:
                advance(1)
            if stop.is_set():
                break
        return results

    if workers <= 1:
        return [result for batch in batches for result in run(batch)]
    pool = ThreadPoolExecutor(workers)
    try:
        return [result for results in pool.map(run, batches) for result in results]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
