"""A progress bar for long work."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

from costsweep._core.imports import import_lazily
from costsweep._core.threads import Advance

_SECONDS_BEFORE_A_BAR = 1


@contextlib.contextmanager
def progress(steps: int, description: str) -> Iterator[Advance]:
    """Yield a function that advances a progress bar by a number of steps.

    The bar shows in a terminal or a notebook, and only once the work has taken a second, so quick
    work does not even import tqdm.
    """
    due, done = time.monotonic() + _SECONDS_BEFORE_A_BAR, 0
    bar: Any = None
    lock = threading.Lock()

    def advance(new_steps: int) -> None:
        nonlocal bar, done
        with lock:
            done += new_steps
            if bar is not None:
                bar.update(new_steps)
            elif time.monotonic() >= due:
                # tqdm's monitor is a thread that would outlive the call.
                bar_class = type("Bar", (import_lazily("tqdm.auto").tqdm,), {"monitor_interval": 0})
                bar = bar_class(
                    total=steps, initial=done, desc=description, leave=False, disable=None
                )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
