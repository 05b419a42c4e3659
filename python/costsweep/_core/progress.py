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
    """The bar shows in a terminal or a notebook. Quick work does not even import tqdm."""
    due, done = time.monotonic() + _SECONDS_BEFORE_A_BAR, 0
    bar: Any = None
    lock = threading.Lock()

    def advance(more: int) -> None:
        nonlocal bar, done
        with lock:
            done += more
            if bar is not None:
                bar.update(more)
            elif time.monotonic() >= due:
                # tqdm's monitor is a thread that would outlive the call.
                kind = type("Bar", (import_lazily("tqdm.auto").tqdm,), {"monitor_interval": 0})
                bar = kind(total=steps, initial=done, desc=description, leave=False, disable=None)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
