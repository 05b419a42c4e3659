"""What a column of keys means, however its files spell them: ids, names or times."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from costsweep._engine import Groups, as_groups
from costsweep._files.arrow import arrow, encoded, to_numpy
from costsweep._files.dates import Dates, may_be_time
from costsweep._files.errors import UserError, quoted, tell
from costsweep._files.names import folded
from costsweep._files.table import Role
from costsweep._input.columns import Array
from costsweep._input.times import Times

# A comma before three digits may separate thousands.
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)(e[-+]?\d{1,3})?")
_ISO = re.compile(r"^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d)?:?(\d\d)?$")
BLANK_NAME = "(blank)"
_BLANK, _NUMBERS, _TIMES, _TEXT = range(4)  # in the order of their groups


class Key:
    """``place`` says where a text is first found, and ``categories`` are an ordered column's."""

    def __init__(
        self, texts: Any, order: str | None, place: Callable[[str], str], categories: Sequence[str]
    ) -> None:
        self._texts, self._place, self._categories = texts, place, categories
        self._dates = Dates(order, place)

    def read(self, role: Role) -> Any:
        if role in (Role.ID, Role.PARTNER):
            return self._ids(in_order=role is Role.ID)
        found = self._times() if role is Role.TIME else self._names()
        if self._dates.doubt and role is Role.TIME:
            raise UserError(self._dates.doubt)
        if self._dates.doubt and role is Role.GROUP:
            tell("note", f"{self._dates.doubt} It changes only the order of the groups.")
        return found

    def _ids(self, in_order: bool) -> Array:
        """A number for each row, or -1 for a blank. Zeros, case and every digit count."""
        compute, texts = arrow("compute"), self._texts.drop_null()
        codes = np.full(len(self._texts), -1)
        filled = to_numpy(self._texts.is_valid())
        if len(texts) and may_be_time(texts[0].as_py()) and (times := self._dates.times(texts)):
            codes[filled] = as_groups(times, "").of_row
            return codes
        if compute.all(compute.ascii_is_alnum(texts)).as_py() is False:
            texts = compute.utf8_normalize(compute.utf8_trim_whitespace(texts), "NFC")
            texts = compute.replace_substring_regex(
                texts, r"^(-?\d+)[.,]0{1,2}$|^(-?\d+)\.0+$", r"\1\2"
            )
            is_short = compute.match_substring_regex(texts, r"(?i)^\d(\.\d+)?e\+(0?\d|1[0-4])$")
            whole = compute.if_else(is_short, texts, "0").cast("double").cast("int64", safe=False)
            texts = compute.if_else(is_short, whole.cast("string"), texts)  # R writes 1e+05
        distinct, of_row = encoded(texts)
        if in_order:  # as the library would number them, so that a seed draws the same ones
            digits = compute.all(compute.ascii_is_decimal(distinct)).as_py()
            widest = compute.max(compute.binary_length(distinct)).as_py() if digits else 0
            ranks = compute.rank(compute.ascii_lpad(distinct, widest), tiebreaker="first")
            of_row = to_numpy(ranks).astype(np.int64)[of_row] - 1
        codes[filled] = of_row
        return codes

    def _names(self) -> Groups:
        """Each is named by its commonest spelling."""
        distinct, of_row = encoded(self._texts.fill_null(""))
        spellings = [x.strip() for x in distinct.to_pylist()]
        meanings = self._meanings(distinct, spellings)
        names: dict[Any, str] = {}
        for _, text, meaning in sorted(zip(-np.bincount(of_row), spellings, meanings, strict=True)):
            names.setdefault(meaning, text or BLANK_NAME)
        places = {folded(x): i for i, x in enumerate(self._categories)}
        order = sorted(
            names,
            key=lambda x: (
                places.get(folded(names[x]), -1),
                x[0],
                names[x] if x[0] == _TEXT else x[1],
            ),
        )
        number = {meaning: i for i, meaning in enumerate(order)}
        codes = np.array([number[x] for x in meanings], np.int64)[of_row]
        return Groups(_tidied([names[x] for x in order]), codes)

    def _meanings(self, distinct: Any, spellings: list[str]) -> list[tuple[int, Any]]:
        meanings: list[tuple[int, Any]] = [(_TEXT if x else _BLANK, folded(x)) for x in spellings]
        times, is_time = self._dates.those_that_are(distinct)
        for i, tick in zip(
            np.flatnonzero(is_time), times.ticks.tolist() if times else (), strict=True
        ):
            meanings[i] = _TIMES, tick
        texts = {i: x for i, (kind, x) in enumerate(meanings) if kind == _TEXT}
        if not texts or not all(map(_NUMBER.fullmatch, texts.values())):
            return meanings
        if times:
            number, time = spellings[next(iter(texts))], spellings[np.argmax(is_time)]
            raise UserError(
                f"{self._place(number)}: {quoted(number)} is a number, but {quoted(time)} is a "
                "time. Write them all as times, such as 2024-03-01."
            )
        numbers = {i: Decimal(x.replace(",", ".")) for i, x in texts.items()}
        # One file writes a number one way, so its 2024.1 and 2024.10 are two months.
        seen = {
            (x, self._place(spellings[i]).rsplit(", ", 2)[0]) for i, x in _twins(numbers).items()
        }
        if len(seen) == len(_twins(numbers)):
            meanings = [
                (_NUMBERS, numbers[i]) if i in numbers else x for i, x in enumerate(meanings)
            ]
        return meanings

    def _times(self) -> Times:
        compute, texts = arrow("compute"), self._texts
        first = texts[0].as_py() if len(texts) else "0"
        unit = re.fullmatch(r"-?\d+ ([mun]?s)", first)  # a duration, as it is written here
        if unit or _NUMBER.fullmatch(first.strip().lower()):
            return Times(self._numbers(unit and unit[1]))
        if times := self._dates.times(texts):
            return times
        distinct = compute.unique(texts)
        odd = distinct[np.argmin(self._dates.those_that_are(distinct)[1])].as_py()
        raise UserError(
            f"{self._place(odd)}: {quoted(odd)} is not a time. Write it as 2024-03-01 09:30, or "
            "make every time a number."
        )

    def _numbers(self, unit: Any) -> Array:
        with contextlib.suppress(arrow().ArrowInvalid):
            self._texts[:4096].cast("int64")
            return np.asarray(to_numpy(self._texts.cast("int64")))
        distinct, of_row = encoded(self._texts)
        texts = [x.strip().lower().removesuffix(f" {unit}") for x in distinct.to_pylist()]
        if (odd := next((x for x in texts if not _NUMBER.fullmatch(x)), None)) is not None:
            odd = distinct[texts.index(odd)].as_py()
            raise UserError(
                f"{self._place(odd)}: {quoted(odd)} is not a number, as other times are."
            )
        plain = np.array([x.replace(",", ".") for x in texts])
        return np.asarray(
            (plain.astype(np.int64).astype(f"m8[{unit}]") if unit else plain.astype(float))[of_row]
        )


def _twins(numbers: dict[int, Decimal]) -> dict[int, Decimal]:
    """The fractions that have several spellings."""
    counts = Counter(numbers.values())
    return {i: x for i, x in numbers.items() if counts[x] > 1 and x != x.to_integral()}


def _tidied(names: list[str]) -> list[str]:
    """Times lose what only their format gave them."""

    def tidy(time: re.Match[str]) -> str:
        day, clock, fraction, hours, minutes = time.groups("")
        zone = hours and f"{hours.replace('Z', '+00')}:{minutes or '00'}"
        return f"{day} {clock}{fraction.rstrip('0').rstrip('.')}{zone}"

    names = [_ISO.sub(tidy, x) for x in names]
    days = [x.removesuffix(" 00:00:00") for x in names]
    return names if any(":" in x for x in days) else days
