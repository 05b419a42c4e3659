"""The frame that every report shares."""

from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import costsweep as cs
from costsweep._display.tables import Block, as_html
from costsweep._report import words
from costsweep._support.imports import import_extra


class About(NamedTuple):
    """What a page takes from the command line."""

    title: str | None
    warnings: Sequence[str]


class Section(NamedTuple):
    heading: str
    source: str
    blocks: Sequence[Block]


def render(about: About, title: str, **parts: Any) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    environment = import_extra("jinja2", "cli").Environment(autoescape=True, trim_blocks=True)
    page: str = environment.from_string(template).render(
        warnings=list(dict.fromkeys(map(words.in_words, about.warnings))),
        title=about.title or title,
        as_html=as_html,
        version=cs.__version__,
        **parts,
    )
    return page
