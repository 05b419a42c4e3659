"""Expressions that every database works out to the same bits."""

import itertools
import json
import math
import sys
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from costsweep._toolkit.calibration import Risks

# A null marks the query's own line breaks, so that indenting leaves those in users' names alone.
BREAK = "\0"


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    """Write a CASE expression from pairs of a test and a value, on one line if it is short."""
    lines = [f"WHEN {test} THEN {value}" for test, value in branches]
    lines += [f"ELSE {otherwise}"] * (otherwise is not None)
    if len(lines) < 3 and len(whole := " ".join(lines)) < 90 and BREAK not in whole:
        return f"CASE {whole} END"
    return BREAK.join(["CASE", *map(indented, lines), "END"])


def number(value: float) -> str:
    """Write a literal that every database reads as exactly this float.

    An exponent makes it a float and not a decimal. The digits lie well inside the range that rounds
    to the value, since some databases' parsers are a little off. Infinity becomes the greatest
    float.
    """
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
    """Write a test that a value reaches a threshold, which may be infinite."""
    if math.isfinite(threshold):
        return f"{value} >= {number(threshold)}"
    return f"{value} IS {'NOT ' * (threshold < 0)}NULL"


def rounded(score: str, precision: str) -> str:
    """Write the rounding of a score to a narrower float, which few databases can cast to.

    Veltkamp's split rounds normal numbers. Subnormal ones are rounded by adding a large number and
    subtracting it again.
    """
    limits = np.finfo(precision)
    large, most = number(1.5 * 2**52 * float(limits.smallest_subnormal)), number(float(limits.max))
    scaled = f"{score} * {number(2.0 ** (52 - limits.nmant) + 1)}"
    is_tiny = f"ABS({score}) < {number(float(limits.smallest_normal))}"
    ends = [
        (is_tiny, f"({score} + {large}) - {large}"),
        (f"ABS({score}) > {most}", f"SIGN({score}) * {most}"),
    ]
    return case(ends, f"{scaled} - ({scaled} - {score})")


def risk_of(score: str, risks: Risks, precision: str) -> str:
    """Write the calibrated risk of a score. Low scores are tested first, since most are low."""
    knots = list(zip(risks.knots(precision), risks.risks, strict=True))[::-1]
    lines = [(f"{score} < {number(knots[0][0])}", number(knots[0][1]))] * risks.joined
    for (start, risk), (end, higher) in itertools.pairwise(knots):
        value = number(risk)
        if risks.joined:
            share = f"({score} - {number(start)}) / {number(end - start)}"
            value += f" + {number(higher - risk)} * ({share})"
        lines += [(f"{score} < {number(end)}", value)] * (start < end)
    return case([*lines, (f"{score} IS NOT NULL", number(knots[-1][1]))])


def risk_by_search(score: str, risks: Risks, precision: str) -> str:
    """Write the same as `risk_of` for Trino, which cannot compile hundreds of branches."""
    knots = list(zip(risks.knots(precision), risks.risks, strict=True))[::-1]
    # Each piece has its end, its first risk, its rise, its start and its width.
    pieces = [(knots[0][0], knots[0][1], 0.0, 0.0, 1.0)] * risks.joined
    pieces += [
        (end, risk, *((higher - risk, start, end - start) if risks.joined else (0.0, 0.0, 1.0)))
        for (start, risk), (end, higher) in itertools.pairwise(knots)
        if start < end
    ]
    if not pieces:
        return risk_of(score, risks, precision)
    ends, *others = zip(*pieces, (math.nan, knots[-1][1], 0.0, 0.0, 1.0), strict=True)

    def array(values: Iterable[float]) -> str:
        finite = np.nan_to_num(np.array(values, float)).tolist()
        return f"CAST(JSON '{json.dumps(finite)}' AS ARRAY(DOUBLE))"

    risk, rise, start, width = (f"{array(x)}[piece]" for x in others)
    line = f"{BREAK}  ".join([risk, f"+ {rise}", f"* (({score} - {start})", f"/ {width})"])
    return f"TRANSFORM(ARRAY[WIDTH_BUCKET({score}, {array(ends[:-1])}) + 1], piece -> {line})[1]"


def indented(text: str) -> str:
    """Indent each of the query's own lines."""
    return "  " + text.replace(BREAK, f"{BREAK}  ")
