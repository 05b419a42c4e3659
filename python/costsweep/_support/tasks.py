"""Long work: spread over threads, and stopped by Ctrl-C."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Sequence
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
    steps: Callable[[_R], int] = lambda _: 1,
) -> list[_R]:
    """What ``work`` yields, in order, or the first batch's error. Ctrl-C stops it at a yield."""
    stop, lock = threading.Event(), threading.Lock()
    waiting = iter(range(len(batches)))
    results: list[list[_R]] = [[] for _ in batches]
    errors: dict[int, BaseException] = {}

    def take() -> int | None:
        with lock:
            return None if errors else next(waiting, None)

    def run() -> None:
        while not stop.is_set() and (index := take()) is not None:
            try:
                for result in work(batches[index]):
                    results[index].append(result)
                    with lock:
                        advance(steps(result))
                    if stop.is_set():
                        return
            except Exception as error:
                errors[index] = error

    # The caller works too, so the work gets done even if the system is out of threads.
    helpers = []
    try:
        with contextlib.suppress(RuntimeError):
            for _ in range(workers - 1):
                helper = threading.Thread(target=run, name="costsweep")
                helper.start()
                helpers.append(helper)
        run()
        for helper in helpers:
            helper.join()
    finally:
        stop.set()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [result for batch in results for result in batch]
