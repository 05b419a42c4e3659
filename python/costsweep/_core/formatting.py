"""Numbers, tables, limits and costs, written for people to read."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple, TypeAlias

import numpy as np

from costsweep._core.engine import LIMITS
from costsweep._core.nouns import NOUNS
from costsweep._core.spec.cost_range import CostRange, stated_form
from costsweep._core.spec.costs import Costs, by_outcome
from costsweep._core.spec.scenario import (
    Prevalence,
    Scenario,
    as_scenario,
    prevalence_ends,
    prevalence_midpoint,
)

_ALL_DIGITS = 17  # enough to tell any two float64 apart
_NEARLY_EXACT_DIGITS = 4
_LINE_WIDTH = 88

_OUTCOME_WORDS = {
    "fn": "a miss",
    "fp": "a false alarm",
    "tp": "a true alarm",
    "tn": "a true all-clear",
}


class Grid(NamedTuple):
    """A table whose first column holds names, and whose others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block: TypeAlias = str | Grid


def format_count(count: float) -> str:
    """Format a count: whole if it is, and otherwise to two decimals or three digits."""
    return _to_places(count, _decimal_places(count))


def format_parts(first: float, second: float) -> list[str]:
    """Format two counts and their sum, rounded so that the printed numbers add up."""
    places = max(_decimal_places(first), _decimal_places(second))
    first, whole = round(first, places), round(first + second, places)
    return [_to_places(count, places) for count in (first, whole - first, whole)]


def format_amount(amount: float) -> str:
    """Format an amount to four significant digits, or as a whole number from 1,000 up."""
    return f"{amount:,.0f}" if 1000 <= abs(amount) < 1e15 else f"{amount:.4g}"


def format_value(value: float | None, *, money: bool = False, signed: bool = False) -> str:
    """Format a table's cell to four decimals, or as an amount of ``money``. No value is "-"."""
    if value is None or math.isnan(value):
        return "-"
    text = format_amount(value) if money else f"{value:.4f}"
    return f"+{text}" if signed and value > 0 else text


def format_share(share: float) -> str:
    """Format a share as a percentage to one decimal, or more if it would read as 0% or 100%."""
    if math.isnan(share):
        return "-"
    places = next((n for n in range(1, 10) if 0 < round(100 * share, n) < 100), 1)
    return f"{share:.{places}%}"


def format_percent(share: float, digits: int = 4) -> str:
    """Format a share as a percentage to ``digits`` digits, or more if it would read as 100%."""
    enough = (n for n in range(digits, 12) if f"{100 * share:.{n}g}" != "100")
    rounded = float(f"{100 * share:.{next(enough, digits)}g}")
    return f"{rounded:.12g}%"


def format_percent_inside(least: float, share: float, greatest: float) -> list[str]:
    """Format the low end of a range, a share and the high end as percentages.

    The ends are rounded inwards, and the share reads as inside them only if it is.
    """
    exact = [Decimal(f"{100 * x:.13g}") for x in (least, share, greatest)]
    is_inside, roundings = exact == sorted(exact), (ROUND_CEILING, ROUND_HALF_EVEN, ROUND_FLOOR)
    for digits in range(3, 14):
        low, middle, high = (
            Context(digits, rounding).plus(x) for rounding, x in zip(roundings, exact, strict=True)
        )
        if is_inside and digits > 3:  # the share is at an end, or nearly
            middle = min(max(middle, low), high)
        if low <= high and (low <= middle <= high) == is_inside:
            break
    return [f"{float(x):.15g}%" for x in (low, middle, high)]


def format_threshold(threshold: float, next_lower: float, *, frozen: bool = False) -> str:
    """Format a threshold as the shortest number that flags the same rows.

    That number is above ``next_lower``, which is the greatest score below the threshold or
    ``-inf``. The threshold is rounded down, and keeps every digit before the decimal point. At
    least four digits stay if no score bounds it from below, or if it is ``frozen``, since a gap
    between these rows says nothing of the rows that it was chosen on.
    """
    threshold, next_lower = float(threshold), float(next_lower)
    if not math.isfinite(threshold):
        return repr(threshold)
    exact = Decimal(repr(threshold))
    least = _NEARLY_EXACT_DIGITS if frozen or next_lower == -math.inf else 1
    if abs(threshold) < 1e16:
        least = max(least, exact.adjusted() + 1)
    rounded = (float(Context(n, ROUND_FLOOR).plus(exact)) for n in range(least, _ALL_DIGITS))
    short = next((x for x in rounded if _separates(x, threshold, next_lower)), threshold)
    return repr(short + 0.0).removesuffix(".0")


def as_text(blocks: Sequence[Block]) -> str:
    """Lay out paragraphs and tables as plain text."""
    return "\n\n".join(
        _grid_text(block) if isinstance(block, Grid) else _fill(block) for block in blocks
    )


def as_html(blocks: Sequence[Block]) -> str:
    """Lay out paragraphs and tables as HTML."""
    return "\n".join(
        _grid_html(block) if isinstance(block, Grid) else f"<p>{html.escape(block)}</p>"
        for block in blocks
    )


def format_table(rows: Mapping[str, str]) -> str:
    """Lay out names and their values in two columns."""
    width = max(map(len, rows))
    return "\n".join(f"{name:<{width}}  {text}" for name, text in rows.items())


def printable(name: object) -> str:
    """Return a name with every character that a terminal would act on escaped."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def listing(items: Sequence[str]) -> str:
    """Join one or more items as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def short_listing(items: Sequence[str], most: int = 10) -> str:
    """Join the first ``most`` items, and say how many more there are."""
    return listing([*items[:most], f"{len(items) - most} more"] if len(items) > most else items)


def describe_limit(name: str, share: float, digits: int = 4) -> str:
    """Describe a limit on a share, as in "at most 5% of cases flagged"."""
    limit = LIMITS[name]
    bound = "at least" if limit.is_minimum else "at most"
    return f"{bound} {format_percent(share, digits)} {NOUNS.fill(limit.share_words)}"


def describe_limits(limits: dict[str, float]) -> str:
    """Describe several limits in one phrase, or return "" if there are none."""
    phrases = [
        f"at most {format_count(limit)} alerts"
        if LIMITS[name].is_count
        else describe_limit(name, limit)
        for name, limit in limits.items()
    ]
    return listing(phrases) if phrases else ""


def limit_phrase(name: str, share: float) -> str:
    """Name a limit, as in "the limit of at most 5% of cases flagged".

    A limit on a count must be given as a share.
    """
    return f"the limit of {describe_limit(name, share)}"


def describe_breach(name: str, share: float, observed: float) -> str:
    """Name a broken limit and the observed share, with enough digits to tell the two apart."""
    apart = (n for n in range(4, 17) if format_percent(observed, n) != format_percent(share, n))
    digits = next(apart, 4)
    limit = describe_limit(name, share, digits)
    return f"the limit of {limit}, with {format_percent(observed, digits)}"


def describe_broken(names: tuple[str, ...]) -> str:
    """List the measures that these limits bound, for a table's cell."""
    measures = (LIMITS[name].measure.replace("_", " ").replace("fpr", "FPR") for name in names)
    return ", ".join(dict.fromkeys(measures))


def states_no_costs(scenario: Scenario) -> bool:
    """Return whether the scenario has the default costs, under which all trade-offs count."""
    return scenario.costs == as_scenario(None).costs


def describe_no_costs(odds: float, *, chosen: bool = True) -> str:
    """Say what is assumed when no costs are stated.

    ``odds`` is N / P of the rows that the threshold is ``chosen`` on, or else judged on.
    """
    what = "choice of threshold" if chosen else "cost"
    return (
        f"No costs were stated, so the {what} assumes that a miss costs "
        f"{format_amount(odds)} times as much as a false alarm, which is the number of other "
        f"{NOUNS.cases} for each real one."
    )


def describe_prevalence(prevalence: Prevalence) -> str:
    """Format a prevalence, or a range's midpoint followed by the range."""
    middle, ends = format_percent(prevalence_midpoint(prevalence)), prevalence_ends(prevalence)
    return f"{middle} (the middle of {describe_range(ends)})" if ends else middle


def describe_range(ends: tuple[float, float]) -> str:
    """Format a range of shares, as in "1% to 5%"."""
    return " to ".join(map(format_percent, ends))


def describe_reweighting(observed: float, prevalence: Prevalence) -> str:
    """Say that rows with the ``observed`` prevalence were reweighted to the stated one."""
    return (
        f"The rows, of which {format_percent(observed)} are {NOUNS.real_cases}, were reweighted "
        f"to the stated {describe_prevalence(prevalence)}."
    )


def describe_costs(costs: Costs | CostRange, odds: float = math.nan) -> str:
    """Describe the costs in sentences. ``odds`` is the N / P that turns t into cost ratios."""
    if isinstance(costs, Costs):
        cost_of = by_outcome(costs)
        clauses = [
            f"{words} costs "
            + (
                f"what the column \u201c{cost}\u201d says"
                if isinstance(cost, str)
                else f"{cost:,.10g}"
            )
            for name, words in _OUTCOME_WORDS.items()
            if (cost := cost_of[name]) or name in ("fp", "fn")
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


def _decimal_places(count: float) -> int:
    """Return the decimals to show of a count. A residue of rounding gets two, and reads as 0."""
    return max(2, 2 - math.floor(math.log10(abs(count)))) if 1e-12 <= abs(count) < 1 else 2


def _to_places(count: float, places: int) -> str:
    return f"{round(count, places) + 0.0:,.15g}"


def _separates(short: float, threshold: float, next_lower: float) -> bool:
    """Return whether ``short`` stays above ``next_lower``, in float32 and float16 too.

    NumPy rounds a threshold to the type of narrower scores to compare them.
    """
    with np.errstate(over="ignore", under="ignore"):
        return short > next_lower and not any(
            float(kind(short)) == next_lower < float(kind(threshold))
            for kind in (np.float32, np.float16)
        )


def _fill(sentences: str) -> str:
    return textwrap.fill(sentences, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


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
