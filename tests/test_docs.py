"""The examples in the README, the docs and the docstrings."""

import doctest
import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from public_modules import MODULES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = {x: getattr(m, x) for m in MODULES.values() for x in m.__all__}
EXAMPLE = re.compile(r"^```pycon\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def figures_off_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def assert_passes(test):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test).failed == 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_page(page, tmp_path, monkeypatch):
    if 'files("empulse")' in page.read_text():
        pytest.importorskip("empulse")
    monkeypatch.chdir(tmp_path)
    source = "\n".join(EXAMPLE.findall(page.read_text()))
    assert_passes(doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0))


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    value = PUBLIC[name]
    assert value.__doc__
    tests = doctest.DocTestFinder().find(value, name, globs=dict(PUBLIC))
    assert inspect.isclass(value) or any(test.examples for test in tests)
    for test in tests:
        assert_passes(test)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_covers_every_public_name():
    reference = (ROOT / "docs/api.md").read_text()
    assert [name for name in PUBLIC if not re.search(rf"\b{name}\b", reference)] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"^pip install .* pytest\b", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    assert command in (ROOT / ".ci/run").read_text()
