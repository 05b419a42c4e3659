"""The command's errors, warnings and notes."""

import importlib
import sys
import warnings
from typing import Any

from costsweep._app.files.options import LONGEST_LINE
from costsweep._core.formatting import printable

_LONGEST_QUOTE = 60


class UserError(Exception):
    """An error whose message is already in the command's terms, and so is printed as it is."""


def quoted(text: object) -> str:
    """Quote text from a file, so that it is short and harmless enough for a message."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def line_too_long(place: str, limit: int = LONGEST_LINE) -> UserError:
    """Return the error for a line that is beyond the limit."""
    return UserError(f"{place}: a line is longer than the limit of {limit:,} bytes.")


def flag_of(keyword: str) -> str:
    """Return the flag that stands for one of the library's keywords."""
    return f"--{keyword.replace('_', '-')}"


def tell(kind: str, message: str) -> None:
    """Print a note, a warning or an error on standard error."""
    print(f"costsweep: {kind}: {printable(message)}", file=sys.stderr)


def warn(message: str) -> None:
    """Issue a warning, which the command prints once and repeats in any report."""
    warnings.warn(message, stacklevel=1)


def import_extra(module: str, extra: str = "cli") -> Any:
    """Import an optional dependency on first use, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with costsweep's {extra!r} extra. "
            f'In a clone of costsweep, run: pip install ".[{extra}]"'
        ) from error
