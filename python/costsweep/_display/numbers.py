"""Numbers for people to read."""

import math


def format_amount(amount: float) -> str:
    """A count or a cost."""
    return f"{amount:,.0f}" if 1000 <= abs(amount) < 1e15 else f"{amount:.4g}"


def format_value(value: float | None, *, money: bool = False, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return "-"
    text = format_amount(value) if money else f"{value:.4f}"
    return f"+{text}" if signed and value > 0 else text


def format_share(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def format_percent(share: float, digits: int = 4) -> str:
    return f"{100 * share:.{digits}g}%"
