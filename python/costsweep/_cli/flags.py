"""The library's messages, in the command's terms."""

import re

from costsweep._engine import LIMITS
from costsweep._files.errors import flag_of

_PHRASES = {
    "y_true": "The label column",
    "Policy.monitor": "'costsweep monitor'",
    "a CostRange": "a range",
    "State Costs": "Give --fp-cost and --fn-cost",
    "per=timedelta(days=1)": "--per 1d",
    "as a length of time": "as a length of time, such as 6h or 1d",
    "needs per or episode": "needs --per or --episode",
    "With time,": "With --time,",
}
_FLAGS = re.compile(
    rf"(?<![\w'-])({'|'.join(LIMITS)}|limit_confidence|fn_to_fp|fp_to_fn|sample_weight"
    r"|(?:metric|prevalence|rank|resamples|queue|time)(?==)|clusters(?= splits| out)"
    r"|(?:per|time|episode|snooze)(?= needs| must)"
    r"|prevalence(?= must| runs)|(?<=needs )(?:per|time|episode)"
    r"|(?<=but )(?:per|snooze))(?:='(saving|arrival)'|(=)|\b)"
)


def in_flags(message: object) -> str:
    """The library's message, with flags in place of keywords."""
    text = re.sub(r"cost_data\[(.+?)\]", r"The column \1", str(message))
    text = re.sub(r"\b([Rr]ow) (\d+)", lambda x: f"{x[1]} {int(x[2]) + 1} of those used", text)
    for phrase, own in _PHRASES.items():
        text = text.replace(phrase, own)
    return _FLAGS.sub(lambda x: flag_of(x[1]) + " " * bool(x[2] or x[3]) + (x[2] or ""), text)
