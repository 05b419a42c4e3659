"""Arithmetic in SQL that rounds as the kernel's does: the same sums, in the same order."""

import itertools
import math
import sys
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from costsweep._decide.risks import Risks

# Our own line breaks are marked by a null, so that one in a user's name stays as it is.
BREAK = "\0"


def indented(text: str) -> str:
    return "  " + text.replace(BREAK, f"{BREAK}  ")


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {test} THEN {value}" for test, value in branches]
    lines += [f"ELSE {otherwise}"] * (otherwise is not None)
    if len(lines) < 3 and len(whole := " ".join(lines)) < 90 and BREAK not in whole:
        return f"CASE {whole} END"
    return BREAK.join(["CASE", *map(indented, lines), "END"])


def number(value: float) -> str:
    """An exponent makes it a float and not a decimal. It lies well inside the range that rounds
    to the value, since some engines' parsers are a little off."""
    if math.isinf(value):
        return number(math.copysign(sys.float_info.max, value))
    if value % 1 == 0 and abs(value) < 1e9:
        return f"{value + 0.0:.0f}" if value >= 0 else f"({value:.0f})"
    gap = Fraction(abs(value) - math.nextafter(abs(value), 0))
    texts = (f"{value:.{digits}g}" for digits in itertools.count(1))
    text = next(x for x in texts if abs(Fraction(x) - Fraction(value)) < gap * 9 / 20)
    text += "e0" * ("e" not in text)
    return text if value > 0 else f"({text})"


def at_least(value: str, threshold: float) -> str:
    if math.isfinite(threshold):
        return f"{value} >= {number(threshold)}"
    return f"{value} IS {'NOT ' * (threshold < 0)}NULL"


def rounded(score: str, precision: str) -> str:
    """To a narrower float, which few engines can cast to. Veltkamp's split does it, and among the
    tiny numbers so does adding a large one and taking it off again."""
    kind = np.finfo(precision)
    large, most = number(1.5 * 2**52 * float(kind.smallest_subnormal)), number(float(kind.max))
    spread = f"{score} * {number(2.0 ** (52 - kind.nmant) + 1)}"
    is_tiny = f"ABS({score}) < {number(float(kind.smallest_normal))}"
    ends = [
        (is_tiny, f"({score} + {large}) - {large}"),
        (f"ABS({score}) > {most}", f"SIGN({score}) * {most}"),
    ]
    return case(ends, f"{spread} - ({spread} - {score})")


def risk_of(score: str, risks: Risks, precision: str) -> str:
    """By rising score, since most rows' are low."""
    knots = list(zip(risks.knots(precision), risks.risks, strict=True))[::-1]
    lines = [(f"{score} < {number(knots[0][0])}", number(knots[0][1]))] * risks.joined
    for (start, risk), (end, higher) in itertools.pairwise(knots):
        value = number(risk)
        if risks.joined:
            share = f"({score} - {number(start)}) / {number(end - start)}"
            value += f" + {number(higher - risk)} * ({share})"
        lines += [(f"{score} < {number(end)}", value)] * (start < end)
    return case([*lines, (f"{score} IS NOT NULL", number(knots[-1][1]))])
