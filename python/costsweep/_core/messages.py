"""The text of errors and warnings, kept in parts so that each front end can word it.

The library speaks of ``y_true`` and counts rows from 0. The command speaks of flags, and a report
uses no keywords at all. A `Message` reads as the library's sentence, and also knows which pieces of
it are keywords, columns, rows and remedies. Users' own text is none of those, so it never changes.
"""

from __future__ import annotations

import itertools
import string
from typing import Any


class Term(str):
    """A name or a setting in the Python interface, such as ``y_true`` or ``rank='saving'``."""

    __slots__ = ()


class Column(Term):
    """One named column of an argument, which reads as ``cost_data['amount']``."""

    argument: str
    name: object

    def __new__(cls, argument: str, name: object) -> Column:
        column = super().__new__(cls, f"{argument}[{name!r}]")
        column.argument, column.name = argument, name
        return column

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.argument, self.name


class Row(int):
    """A row's position in the input, counted from 0, which reads as ``row 3``."""

    __slots__ = ()

    def __str__(self) -> str:
        return f"row {int(self)}"


class Remedy(str):
    """Advice for users of Python, under a name by which a front end can replace it."""

    name: str

    def __new__(cls, name: str, advice: str) -> Remedy:
        remedy = super().__new__(cls, advice)
        remedy.name = name
        return remedy

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, str(self)


class Message(str):
    """The text of an error or a warning, with the parts that it was made from.

    The template is a `str.format` string, and must be a literal: pass everything else as a field.
    Text between backticks is a `Term`. A field that is a `Term`, a `Row`, a `Remedy` or another
    `Message` stays one, and any other is plain text.

    Examples
    --------
    >>> Message("`sample_weight` has {found} at {row}.", found=-1, row=Row(3))
    'sample_weight has -1 at row 3.'
    """

    parts: tuple[str | Row, ...]

    def __new__(cls, template: str, /, **fields: object) -> Message:
        formatter = string.Formatter()
        parts: list[str | Row] = []
        for text, field, spec, conversion in formatter.parse(template):
            parts += (Term(x) if i % 2 else x for i, x in enumerate(text.split("`")))
            if field is not None:
                value = formatter.convert_field(fields[field], conversion)
                is_part = isinstance(value, Term | Row | Remedy | Message)
                parts.append(value if is_part else format(value, spec or ""))
        return cls.of(*parts)

    @classmethod
    def of(cls, *pieces: str | Row) -> Message:
        """Join parts, plain text and other messages, with nothing between them."""
        nested = (x.parts if isinstance(x, Message) else [x] for x in pieces)
        parts = tuple(part for each in nested for part in each if part != "")
        message = str.__new__(cls, Wording().of_parts(parts))
        message.parts = parts
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return Message.of, self.parts


class Wording:
    """The library's way to word a message. A front end overrides what it says differently."""

    def of(self, problem: BaseException | str) -> str:
        """Word an error, a warning or a message. One without parts stays as it is."""
        message = message_of(problem) if isinstance(problem, BaseException) else problem
        return self.of_parts(message.parts) if isinstance(message, Message) else message

    def of_parts(self, parts: tuple[str | Row, ...]) -> str:
        """Word each part, with a capital where words of ours open a sentence."""
        text = ""
        for part in parts:
            words = self._of_part(part)
            if (not text or text.endswith(". ")) and words != part:
                words = words[:1].upper() + words[1:]
            text += words
        return text

    def term(self, term: Term) -> str:
        """Word a keyword, a setting or another name from the Python interface."""
        return term

    def column(self, column: Column) -> str:
        """Word a named column of an argument."""
        return column

    def row(self, row: Row) -> str:
        """Word a row's position."""
        return str(row)

    def remedy(self, remedy: Remedy) -> str:
        """Word a piece of advice."""
        return remedy

    def _of_part(self, part: str | Row) -> str:
        if isinstance(part, Row):
            return self.row(part)
        if isinstance(part, Column):
            return self.column(part)
        if isinstance(part, Term):
            return self.term(part)
        return self.remedy(part) if isinstance(part, Remedy) else part


def as_term(name: str) -> str:
    """Return the name of a checked value as a part of a message.

    A keyword such as ``y_true`` becomes a `Term`. A `Column` or a `Message` keeps its parts, and a
    phrase such as "the fp cost" stays plain text.
    """
    return Term(name) if name.isidentifier() else name


def join_messages(separator: str, pieces: list[str]) -> Message:
    """Join messages or terms as `str.join` would, keeping their parts."""
    return Message.of(*[x for piece in pieces for x in (separator, piece)][1:])


def from_kernel(text: str) -> Message:
    """Return the kernel's text as a message. Backticks mark its keywords and its rows."""
    pieces = text.split("`")
    marked = (Row(x[4:]) if x.startswith("row ") else Term(x) for x in pieces[1::2])
    return Message.of(*itertools.chain(*zip(pieces[::2], [*marked, ""], strict=True)))


def renumbered(error: ValueError, rows: Any) -> ValueError:
    """Turn an error about some of the rows, which are listed, into one about all of them."""
    parts = getattr(message := message_of(error), "parts", [message])
    return ValueError(Message.of(*(Row(rows[x]) if isinstance(x, Row) else x for x in parts)))


def message_of(error: BaseException) -> str:
    """Return the text of an error or a warning, as a `Message` if it was given one."""
    has_parts = len(error.args) == 1 and isinstance(error.args[0], Message)
    return error.args[0] if has_parts else str(error)
