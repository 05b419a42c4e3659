"""What the command tells its user when something is wrong."""

import re
import sys

from costsweep._display.tables import printable
from costsweep._engine import LIMITS

_LONGEST_QUOTE = 60
_FLAGS = re.compile(
    rf"(?<![\w'])({'|'.join(LIMITS)}|limit_confidence"
    r"|fn_to_fp|fp_to_fn|sample_weight|(?:metric|prevalence|rank|resamples)(?==)"
    r"|per(?= needs)|clusters(?= splits| out))(=|\b)"
)


class UserError(Exception):
    """A message that is already in the command's terms."""


def quoted(text: object) -> str:
    """Text from a file, short and harmless enough for a message."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def flag_of(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def in_flags(message: object) -> str:
    """The library's message, with flags in place of keywords."""
    text = str(message).replace("y_true", "The label column").replace("a CostRange", "a range")
    text = text.replace("rank='saving'", "rank=saving").replace(
        "State Costs", "Give --fp-cost and --fn-cost"
    )
    return _FLAGS.sub(lambda found: flag_of(found[1]) + " " * len(found[2]), text)


def tell(kind: str, message: str) -> None:
    print(f"costsweep: {kind}: {printable(message)}", file=sys.stderr)
