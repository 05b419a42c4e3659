"""Limits in words."""

from costsweep._display.numbers import format_percent
from costsweep._engine import LIMITS


def describe_limit(name: str, share: float) -> str:
    limit = LIMITS[name]
    bound = "at least" if limit.is_minimum else "at most"
    return f"{bound} {format_percent(share)} {limit.share_words}"
