"""Numbers, tables, limits and costs, written for people to read."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple, TypeAlias

import numpy as np

from costsweep._core.engine import LIMITS
from costsweep._core.spec.cost_range import CostRange, stated_form
from costsweep._core.spec.costs import Costs, by_outcome
from costsweep._core.spec.scenario import Prevalence, Scenario, as_scenario, ends_of, middle_of

_ALL_DIGITS = 17
_NEARLY_EXACT = 4  # digits


def format_count(count: float) -> str:
    """Whole if it is, and otherwise to two decimals or three digits."""
    return _to_places(count, _places(count))


def format_parts(first: float, second: float) -> list[str]:
    """Two counts and their sum, rounded so that they add up."""
    places = max(_places(first), _places(second))
    first, whole = round(first, places), round(first + second, places)
    return [_to_places(count, places) for count in (first, whole - first, whole)]


def _places(count: float) -> int:
    """What is only rounding's residue reads as 0."""
    return max(2, 2 - math.floor(math.log10(abs(count)))) if 1e-12 <= abs(count) < 1 else 2


def _to_places(count: float, places: int) -> str:
    return f"{round(count, places) + 0.0:,.15g}"


def format_amount(amount: float) -> str:
    return f"{amount:,.0f}" if 1000 <= abs(amount) < 1e15 else f"{amount:.4g}"


def format_value(value: float | None, *, money: bool = False, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return "-"
    text = format_amount(value) if money else f"{value:.4f}"
    return f"+{text}" if signed and value > 0 else text


def format_share(share: float) -> str:
    """To one decimal, or to as many as keep some from reading as none or as all."""
    if math.isnan(share):
        return "-"
    places = next((n for n in range(1, 10) if 0 < round(100 * share, n) < 100), 1)
    return f"{share:.{places}%}"


def format_percent(share: float, digits: int = 4) -> str:
    """A share that is short of all never reads as 100%."""
    enough = (n for n in range(digits, 12) if f"{100 * share:.{n}g}" != "100")
    return f"{100 * share:.{next(enough, digits)}g}%"


def format_percent_inside(least: float, share: float, greatest: float) -> list[str]:
    """The ends of a range, rounded inwards, and a share that reads as inside it just if it is."""
    exact = [Decimal(f"{100 * x:.13g}") for x in (least, share, greatest)]
    is_inside, ways = exact == sorted(exact), (ROUND_CEILING, ROUND_HALF_EVEN, ROUND_FLOOR)
    for digits in range(3, 14):
        low, own, high = (Context(digits, way).plus(x) for way, x in zip(ways, exact, strict=True))
        if is_inside and digits > 3:  # it is at an end, or nearly
            own = min(max(own, low), high)
        if low <= high and (low <= own <= high) == is_inside:
            break
    return [f"{float(x):.15g}%" for x in (low, own, high)]


def format_threshold(threshold: float, next_lower: float, *, frozen: bool = False) -> str:
    """The shortest number that flags the same rows: above ``next_lower``, and up to ``threshold``.

    ``next_lower`` is the greatest score below the threshold, or ``-inf``. The threshold is rounded
    down, and never by a whole digit. Four digits stay if no score bounds it from below, or if it is
    ``frozen``, since a gap between these rows says nothing of those that it was chosen on.
    """
    threshold, next_lower = float(threshold), float(next_lower)
    if not math.isfinite(threshold):
        return repr(threshold)
    exact = Decimal(repr(threshold))
    least = _NEARLY_EXACT if frozen or next_lower == -math.inf else 1
    if abs(threshold) < 1e16:
        least = max(least, exact.adjusted() + 1)
    rounded = (float(Context(n, ROUND_FLOOR).plus(exact)) for n in range(least, _ALL_DIGITS))
    short = next((x for x in rounded if _separates(x, threshold, next_lower)), threshold)
    return repr(short + 0.0).removesuffix(".0")


def _separates(short: float, threshold: float, next_lower: float) -> bool:
    """Also when it is rounded to the type of narrower scores, as NumPy does to compare them."""
    with np.errstate(over="ignore", under="ignore"):
        return short > next_lower and not any(
            float(kind(short)) == next_lower < float(kind(threshold))
            for kind in (np.float32, np.float16)
        )


_LINE = 88


class Grid(NamedTuple):
    """A table whose first column holds names, and whose others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block: TypeAlias = str | Grid


def as_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(
        _grid_text(block) if isinstance(block, Grid) else _fill(block) for block in blocks
    )


def as_html(blocks: Sequence[Block]) -> str:
    return "\n".join(
        _grid_html(block) if isinstance(block, Grid) else f"<p>{html.escape(block)}</p>"
        for block in blocks
    )


def format_table(rows: Mapping[str, str]) -> str:
    width = max(map(len, rows))
    return "\n".join(f"{name:<{width}}  {text}" for name, text in rows.items())


def printable(name: object) -> str:
    """A name with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def listing(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def short_listing(items: Sequence[str], most: int = 10) -> str:
    return listing([*items[:most], f"{len(items) - most} more"] if len(items) > most else items)


def _fill(sentences: str) -> str:
    return textwrap.fill(sentences, _LINE, break_long_words=False, break_on_hyphens=False)


def _grid_text(grid: Grid) -> str:
    rows = [list(map(printable, row)) for row in (grid.header, *grid.rows)]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for name, *cells in rows
    )


def _grid_html(grid: Grid) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        name, *numbers = map(html.escape, cells)
        rest = "".join(f"<{tag}>{cell}</{tag}>" for cell in numbers)
        return f'<tr><th style="text-align:left">{name}</th>{rest}</tr>'

    body = "".join(line(row, "td") for row in grid.rows)
    return f"<table><thead>{line(grid.header, 'th')}</thead><tbody>{body}</tbody></table>"


def describe_limit(name: str, share: float, digits: int = 4) -> str:
    limit = LIMITS[name]
    bound = "at least" if limit.is_minimum else "at most"
    return f"{bound} {format_percent(share, digits)} {limit.share_words}"


def describe_limits(limits: dict[str, float]) -> str:
    """Empty if there are none."""
    each = [
        f"at most {format_count(x)} alerts" if LIMITS[name].is_count else describe_limit(name, x)
        for name, x in limits.items()
    ]
    return listing(each) if each else ""


def limit_phrase(name: str, share: float) -> str:
    """Such as "the limit of at most 5% of cases flagged". A count must be given as a share."""
    return f"the limit of {describe_limit(name, share)}"


def describe_breach(name: str, share: float, found: float) -> str:
    """A broken limit and what was found, with enough digits to tell the two apart."""
    apart = (n for n in range(4, 17) if format_percent(found, n) != format_percent(share, n))
    digits = next(apart, 4)
    return (
        f"the limit of {describe_limit(name, share, digits)}, with {format_percent(found, digits)}"
    )


def describe_broken(names: tuple[str, ...]) -> str:
    """The measures that these limits bound, for a table."""
    measures = (LIMITS[name].measure.replace("_", " ").replace("fpr", "FPR") for name in names)
    return ", ".join(dict.fromkeys(measures))


_OUTCOMES = {"fn": "a miss", "fp": "a false alarm", "tp": "a true alarm", "tn": "a true all-clear"}


def states_no_costs(scenario: Scenario) -> bool:
    return scenario.costs == as_scenario(None).costs


def describe_no_costs(odds: float, *, chosen: bool = True) -> str:
    """``odds`` is N / P of the rows that the threshold is ``chosen`` on, or else judged on."""
    what = "choice of threshold" if chosen else "cost"
    return (
        f"No costs were stated, so the {what} assumes that a miss costs "
        f"{format_amount(odds)} times as much as a false alarm, which is the number of other "
        "cases for each real one."
    )


def describe_prevalence(prevalence: Prevalence) -> str:
    middle, ends = format_percent(middle_of(prevalence)), ends_of(prevalence)
    return f"{middle} (the middle of {describe_range(ends)})" if ends else middle


def describe_range(ends: tuple[float, float]) -> str:
    return " to ".join(map(format_percent, ends))


def describe_reweighting(observed: float, prevalence: Prevalence) -> str:
    return (
        f"The rows, of which {format_percent(observed)} are real cases, were reweighted to the "
        f"stated {describe_prevalence(prevalence)}."
    )


def describe_costs(costs: Costs | CostRange, odds: float = math.nan) -> str:
    """``odds`` is the N / P at which a range over t becomes cost ratios."""
    if isinstance(costs, Costs):
        given = by_outcome(costs)
        clauses = [
            f"{words} costs "
            + (
                f"what the column \u201c{cost}\u201d says"
                if isinstance(cost, str)
                else f"{cost:,.10g}"
            )
            for name, words in _OUTCOMES.items()
            if (cost := given[name]) or name in ("fp", "fn")
        ]
        return f"A{listing(clauses)[1:]}."
    form, spread = stated_form(costs)
    if not states_no_costs(Scenario(costs)) and (
        form in ("t", "weight") or not isinstance(spread, tuple)
    ):
        text = f"The costs are uncertain, and follow {costs!r}."
        if form == "t" and odds > 0:
            ends = reversed(spread if isinstance(spread, tuple) else spread.support())
            low, high = (format_amount(odds * (1 - t) / t if t else math.inf) for t in ends)
            text += f" On these rows, a miss then costs {low} to {high} false alarms."
        return text
    low, high = spread
    if form == "t":
        return "No costs were stated, so averages count every ratio of the two mistakes' costs."
    one, other = ("miss", "false alarm") if form == "fn_to_fp" else ("false alarm", "miss")
    amount = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
    return f"A {one} costs {amount} times as much as a {other}."
