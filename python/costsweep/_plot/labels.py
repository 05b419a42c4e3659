"""Users' names as text that Matplotlib shows as it is, in the room that there is."""

import textwrap
from collections.abc import Sequence
from typing import Any

from costsweep._display.tables import printable

_FEWEST_LETTERS = 8


def label_of(name: object) -> str:
    """Matplotlib would read dollars as mathematics, and hide a name that starts with _."""
    return _escaped(printable(name))


def fitted(labels: Sequence[str], width: int, lines: int) -> list[str]:
    """Each label in so many lines of so many letters. Those that differed still differ."""
    texts = [label.replace(r"\$", "$") for label in labels]
    short = [_cut(text, width, lines) for text in texts]
    for i in _clashes(short, texts):
        # Names that begin and end alike show the place where they part.
        alike = max(_shared_start(texts[i], x) for x in texts if x != texts[i])
        start = max(alike - width // 2, 0)
        rest = "…" * (start > 0) + texts[i][start:]
        short[i] = rest if len(rest) <= width else f"{rest[: width - 1]}…"
    for i in _clashes(short, texts):
        short[i] += f" ({sorted(texts).index(texts[i]) + 1})"
    return list(map(_escaped, short))


def widths(room: float, size: float) -> list[int]:
    """Lengths of line to try in type of this size, from one that only narrow letters fit."""
    letters = [max(int(2 * room / size), _FEWEST_LETTERS)]
    while letters[-1] > _FEWEST_LETTERS:
        letters.append(max(int(0.85 * letters[-1]), _FEWEST_LETTERS))
    return letters


def pixels(artist: Any, points: float) -> float:
    return float(points * artist.figure.dpi / 72)


def _cut(text: str, width: int, lines: int) -> str:
    if len(text) <= width:
        return text
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) <= lines:
        return "\n".join(wrapped)
    tail = (width - 1) // 2
    last = f"{wrapped[lines - 1][: width - 1 - tail]}…{text[-tail:]}"
    return "\n".join([*wrapped[: lines - 1], last])


def _shared_start(a: str, b: str) -> int:
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def _clashes(short: list[str], texts: list[str]) -> list[int]:
    pairs = list(zip(short, texts, strict=True))
    return [
        i for i, (cut, text) in enumerate(pairs) if any(a == cut and b != text for a, b in pairs)
    ]


def _escaped(text: str) -> str:
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
