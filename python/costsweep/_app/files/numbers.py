"""Numbers as people write them. Each is rewritten as plain text and then parsed, so it is exact."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from costsweep._app.errors import UserError, import_extra, quoted
from costsweep._app.files.sql import first_row, literal, trimmed

_EXPONENT = r"([eE][+-]?[0-9]+)?"
_SPACED = r"([ '][0-9]{3})+"
_WITH_COMMAS, _WITH_POINTS = r"(,[0-9]{2})*(,[0-9]{3})+", r"(\.[0-9]{3})+"
_PATTERNS = {
    name: rf"[+-]?([0-9]*|[1-9][0-9]{{0,2}}({groups}|{_SPACED}))([{mark}][0-9]*)?{_EXPONENT}"
    for name, mark, groups in (("point", ".", _WITH_COMMAS), ("comma", ",", _WITH_POINTS))
}
# For SQL's translate: the decimal mark becomes a point, and the thousands separators are dropped.
_PLAIN = {"point": ("., '", "."), "comma": (",. '", ".")}
LONG_DECIMAL = r"[1-9]([.,]?[0-9]){17}"  # more digits than any float64 needs
# The prefix, the digits and the suffix. The point of "Rs." belongs to the prefix.
_WITH_AFFIXES = r"^(\D*[A-Za-z]\.|\D*?)([.,]?\d(?:.*\d)?|$)(\D*)$"
_SIGNS = {"0": "", "+0": "", "-0": "-", "0-": "-", "(0)": "-"}
_MOST_AFFIXES = 1000
_SPREADSHEET_ERRORS = "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"
_MISSING = ("", "na", "n/a", "<na>", "nan", "null", "\\n", "-", "?", ".", *_SPREADSHEET_ERRORS)
# A list of one number, as a model with one output gives. A comma would make it a longer list.
_BRACKETED = r"^\[+ *([^\s,\[\]]+) *\]+$"


def decimal_shown_by(cells: Sequence[str]) -> str | None:
    """Return the one decimal mark under which all the cells are numbers, or None."""
    texts = [x for cell in cells if (x := cell.strip(" %")).casefold() not in _MISSING]
    fitting = [
        mark
        for mark, pattern in _PATTERNS.items()
        if all(map(re.compile(pattern).fullmatch, texts))
    ]
    return fitting[0] if len(fitting) == 1 else None


def is_missing(text: str) -> str:
    """Return SQL for whether a text stands for a missing value."""
    return f"({text} IS NULL OR lower({trimmed(text)}) IN ({', '.join(map(literal, _MISSING))}))"


def plain_number(text: str, decimal: str) -> str:
    """Return quick SQL for a number with only digits, a sign and an exponent. Others are null."""
    if decimal == "comma":
        text = f"CASE WHEN NOT contains({text}, '.') THEN replace({text}, ',', '.') END"
    # DuckDB would read 1_0 as 10.
    return f"CASE WHEN NOT contains({text}, '_') THEN TRY_CAST({text} AS DOUBLE) END"


def written_number(text: str) -> float:
    """Parse one number that the user typed.

    An ambiguous one raises a UserError, and any other fault a ValueError.
    """
    parts = re.match(_WITH_AFFIXES, text.strip())
    if not parts or not (affixes := _read_affixes(parts[1], parts[3], bool(parts[2]))):
        raise ValueError(text)
    plain = {
        mark: float(
            affixes.sign
            + re.sub(f"[{others[1:]}]", "", parts[2] or "0").replace(",", ".")
            + "e-2" * affixes.percent
        )
        for mark, (others, _) in _PLAIN.items()
        if re.fullmatch(_PATTERNS[mark], parts[2])
    }
    if len(set(plain.values())) > 1 and ("," in text or affixes.currency):
        low, high = sorted(plain.values(), key=abs)
        raise UserError(f"{quoted(text)} could be {high:g} or {low:g}. Write it as one of those.")
    return next(iter(plain.values())) if plain else float(text)


def written_numbers(
    database: Any, text: str, stated: str | None, likely: str | None, place: Callable[[int], str]
) -> tuple[Any, str]:
    """Parse a column of the table ``cells``, and return its values and its decimal mark.

    The numbers may have currencies, percent signs, brackets and thousands separators. ``stated`` is
    the mark that ``--decimal`` gives, and ``likely`` the one that the first rows show.
    """
    alone = f"regexp_replace({trimmed(text)}, {literal(_BRACKETED)}, '\\1')"
    tidy = f"translate({alone}, '\u2212\u00a0\u202f\u2009\u2019', '-   ''')"
    parts = f"regexp_extract(tidy, {literal(_WITH_AFFIXES)}, ['before', 'digits', 'after'])"
    database.execute(
        f"CREATE OR REPLACE TEMP TABLE parts AS SELECT tidy, unnest({parts}) "
        f"FROM (SELECT {tidy} AS tidy FROM cells)"
    )
    common = "SELECT before, after, digits != '' FROM parts WHERE tidy NOTNULL GROUP BY ALL"
    commonest = database.sql(f"{common} ORDER BY count(*) DESC LIMIT {_MOST_AFFIXES}").fetchall()
    marks = [(*x, *affixes) for x in [("", "", True), *commonest] if (affixes := _read_affixes(*x))]
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in set(marks))
    database.execute(
        f"CREATE OR REPLACE TEMP TABLE readings AS SELECT tidy, currency, percent = 'True' AS "
        f"percent, {', '.join(map(_reading, _PATTERNS))} FROM parts LEFT JOIN (VALUES {values}) "
        "marks(b, a, has_digits, sign, currency, percent) "
        "ON (before, after, digits != '') = (b, a, has_digits = 'True') ORDER BY parts.rowid"
    )

    def first(condition: str, shown: str = "tidy") -> tuple[int, str] | None:
        query = f"SELECT rowid, {shown} FROM readings WHERE {condition} ORDER BY rowid"
        return first_row(database, query)  # type: ignore[no-any-return]

    # Money seldom has three decimals, whatever other columns have.
    if likely and first(f"currency != '' AND abs({likely}) < greatest(abs(point), abs(comma))"):
        likely = None
    decimal = stated or _decimal_of(first, likely, place)
    if first("percent") and (odd := first(f"NOT percent AND abs({decimal}) > 1")):
        raise UserError(f"{place(odd[0])}: {quoted(odd[1])} lacks the % that other values have.")
    priced = first("currency != ''", "currency")
    if priced and (odd := first(f"currency NOT IN ('', {literal(priced[1])})")):
        raise UserError(f"{place(odd[0])}: {quoted(odd[1])} is not in {priced[1]}, as others are.")
    return database.execute(f"SELECT {decimal} AS x FROM readings").fetchnumpy()["x"], decimal


class _Affixes(NamedTuple):
    """What the marks before and after a number's digits mean."""

    sign: str
    currency: str
    percent: bool


def _read_affixes(before: str, after: str, has_digits: bool) -> _Affixes | None:
    """Read the marks around a number's digits, or return None if they make no sense.

    Spreadsheets write -30 as (30.00), 0 as $- and a whole amount as 30,-.
    """
    sides = before, re.sub(r"^([.,]--?|\.)", "", after)
    marks = "0".join(re.sub(r"[^-+()]", "", x) for x in sides)
    words = [word for x in sides if (word := re.sub(r"[-+()\s]", "", x))]
    percent = words == ["%"] and "%" in after
    if marks not in _SIGNS or not (percent or all(map(_is_currency, words))):
        return None
    if not has_digits and (marks != "-0" or not words):
        return None
    return _Affixes(_SIGNS[marks] * has_digits, "" if percent else " ".join(words), percent)


def _is_currency(word: str) -> bool:
    currency = import_extra("price_parser").Price.fromstring(f"1 {word}").currency
    return currency in (word, word.rstrip(".")) or [*map(unicodedata.category, word)] == ["Sc"]


def _reading(mark: str) -> str:
    """Return SQL for a column, named after a decimal mark, of the digits' values under it."""
    fits = f"regexp_full_match(digits, {literal(_PATTERNS[mark])})"
    plain = f"translate(digits, {', '.join(map(literal, _PLAIN[mark]))})"
    number = f"sign || '0' || {plain} || if(marks.percent = 'True', 'e-2', '')"
    return f"CASE WHEN {fits} THEN TRY_CAST({number} AS DOUBLE) END AS {mark}"


def _decimal_of(
    first: Callable[[str], tuple[int, str] | None], likely: str | None, place: Callable[[int], str]
) -> str:
    """Return the decimal mark that a column shows. ``first`` finds a row that meets a condition."""
    point = first("point IS NOT NULL AND comma IS NULL")
    comma = first("comma IS NOT NULL AND point IS NULL")
    advice = "Say which is the decimal mark, with --decimal point or --decimal comma."
    if point and comma:
        (_, earlier), (row, later) = sorted([point, comma])
        raise UserError(
            f"{place(row)}: {quoted(later)} and the earlier {quoted(earlier)} have different "
            f"decimal marks. {advice}"
        )
    if point or comma:
        return "point" if point else "comma"
    if not likely and (doubtful := first("point != comma")):
        raise UserError(
            f"{place(doubtful[0])}: {quoted(doubtful[1])} could hold a decimal mark or a thousands "
            f"separator. {advice}"
        )
    return likely or "point"
