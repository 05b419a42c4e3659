"""Tables and sentences that show in a terminal, a notebook or a page."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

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
