"""What MkDocs needs to make the site: the repository's own pages, and the finished docstrings."""

import inspect
import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FROM_THE_ROOT = {
    "index.md": "README.md",
    "contributing.md": "CONTRIBUTING.md",
    "changelog.md": "CHANGELOG.md",
    "LICENSE.txt": "LICENSE",
}


def on_files(files, config):
    for page, source in FROM_THE_ROOT.items():
        files.append(File.generated(config, page, content=(ROOT / source).read_text("utf-8")))
    return files


def on_page_markdown(markdown, **_):
    """Links are written to work in the repository, where the pages lie one folder deeper."""
    markdown = markdown.replace("](docs/", "](").replace("](../../", "](../")
    for page, source in FROM_THE_ROOT.items():
        markdown = markdown.replace(f"{source})", f"{page})")
    return markdown


class FinishedDocstrings(griffe.Extension):
    """`documented` completes a docstring on import, so its source does not have all of it."""

    def on_instance(self, *, obj, agent, **_):
        if any(x.callable_path.endswith(".documented") for x in getattr(obj, "decorators", ())):
            obj.docstring.value = inspect.getdoc(griffe.dynamic_import(obj.path))
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)(?<=\w : ).*", _as_prose, obj.docstring.value)


def _as_prose(kind):
    """griffe parses a type as Python, in which array-like is a difference and a comma a tuple."""
    return re.sub(r"(?<=\w)-(?=like)", "\u2011", re.sub(r"^(\w+), (?=\w+,? )", r"\1 or ", kind[0]))
