"""The application: the ``costsweep`` command, the files that it reads, and its reports."""

import glob
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from costsweep._app.arguments import make_parser
from costsweep._app.commands import COMMANDS
from costsweep._app.errors import UserError, tell
from costsweep._app.signals import stopping_signals
from costsweep._app.wording import InFlags
from costsweep._core.nouns import naming

_FAILED_TEST, _USER_ERROR, _SIGNALLED, _INTERRUPTED, _BROKEN_PIPE = 1, 2, 128, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        given = make_parser().parse_args(arguments)
    except UserError as error:
        tell("error", str(error))
        return _USER_ERROR
    if hasattr(given, "files"):
        given.files = [file for name in given.files for file in _matching(name)]
    with stopping_signals() as arrived:
        status = _run(given)
    return _SIGNALLED + arrived[0] if arrived else status


def _matching(name: str) -> list[str]:
    """Expand a pattern such as part-*.csv, which Windows' shells leave to the program."""
    return [name] if os.path.exists(name) or "*" not in name else sorted(glob.glob(name)) or [name]


def _run(given: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    given.warnings = []  # a report repeats them, since its reader never sees the terminal

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        tell("warning", InFlags(vars(given)).of(message))
        if issubclass(category, UserWarning):
            given.warnings.append(message)

    try:
        names = (getattr(given, x, None) or None for x in ("case_name", "positive_name"))
        with warnings.catch_warnings(), naming(*names):
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = show
            output = COMMANDS[given.command](given)
            print(output.text, flush=True)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting would complain
        return _BROKEN_PIPE
    except RuntimeError as error:
        if str(error) != "Query interrupted":  # which is how DuckDB passes Ctrl-C on
            raise
        return _INTERRUPTED
    except (UserError, ValueError, ImportError, OSError, MemoryError) as error:
        tell("error", _describe(error, given))
        return _USER_ERROR
    return _FAILED_TEST if output.failed else 0


def _describe(error: Exception, given: Namespace) -> str:
    if isinstance(error, MemoryError):
        return (
            "The rows do not fit in memory. On Parquet, evaluate and select take --scheduler local."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return InFlags(vars(given)).of(error) if isinstance(error, ValueError) else str(error)
