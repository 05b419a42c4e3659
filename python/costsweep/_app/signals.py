"""Signals that stop the command. Each unwinds it as Ctrl-C does, so no draft or copy is left."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

_STOPPING = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_interrupts: list[Callable[[], None]] = []


@contextlib.contextmanager
def stopping_signals() -> Iterator[list[int]]:
    """Turn the stopping signals into KeyboardInterrupt, and yield a list of those that arrive.

    A signal that is ignored, as under nohup, stays ignored.
    """
    arrived: list[int] = []

    def stop(number: int, _: object) -> None:
        arrived.append(number)
        for interrupt in list(_interrupts):
            interrupt()
        raise KeyboardInterrupt

    with contextlib.ExitStack() as handlers:
        for each in _STOPPING if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler):
                handlers.callback(signal.signal, each, signal.signal(each, stop))
        yield arrived


@contextlib.contextmanager
def on_stopping(interrupt: Callable[[], None]) -> Iterator[None]:
    """Call ``interrupt`` if a stopping signal arrives within the block."""
    _interrupts.append(interrupt)
    try:
        yield
    finally:
        _interrupts.remove(interrupt)
