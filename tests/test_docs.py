"""The examples in the README, the docs and the docstrings."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from public_modules import MODULES

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
TRAINING = ROOT / "docs/training.md"
PUBLIC = {prefix + x: getattr(m, x) for prefix, m in MODULES.items() for x in m.__all__}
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
    "page",
    [x for x in PAGES if EXAMPLE.search(x.read_text("utf-8")) and x != TRAINING],
    ids=lambda page: page.name,
)
def test_page(page, tmp_path, monkeypatch):
    if 'files("empulse")' in page.read_text("utf-8"):
        pytest.importorskip("empulse")
    monkeypatch.chdir(tmp_path)
    source = "\n".join(EXAMPLE.findall(page.read_text("utf-8")))
    assert_passes(doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0))


def test_the_recipes_for_training_libraries(tmp_path):
    """They run in a process of their own, since these libraries change global settings."""
    libraries = ("catboost", "flaml", "lightning", "mlflow", "pyspark", "transformers")
    if lacking := [x for x in libraries if not find_spec(x)]:
        pytest.skip(f"{lacking[0]} is not installed. It is in the group 'recipes' or 'engines'")
    examples = tmp_path / "examples.txt"
    examples.write_text("\n".join(EXAMPLE.findall(TRAINING.read_text("utf-8"))), "utf-8")
    settings = {"HF_HUB_OFFLINE": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}
    settings |= {
        "MLFLOW_TRACKING_URI": (tmp_path / "runs").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
    }
    settings |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    command = [sys.executable, "-m", "doctest", "-o", "ELLIPSIS", examples]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    value = PUBLIC[name]
    assert value.__doc__
    module = MODULES[name[: name.find(".") + 1]]
    names = {x: getattr(m, x) for m in (*MODULES.values(), MODULES[""], module) for x in m.__all__}
    tests = doctest.DocTestFinder().find(value, name, globs=names)
    assert inspect.isclass(value) or any(test.examples for test in tests)
    for test in tests:
        assert_passes(test)


def public_callables():
    for name, value in PUBLIC.items():
        is_result = hasattr(value, "to_dict") or value.__doc__.startswith("The result of")
        if not is_result and not (inspect.isclass(value) and issubclass(value, Exception)):
            yield pytest.param(value, id=name)
        for member in vars(value) if inspect.isclass(value) else ():
            method = getattr(value, member)
            is_public = member == "__call__" or not member.startswith(("_", "set_"))
            if (
                is_public
                and callable(method)
                and set(inspect.signature(method).parameters) - {"self"}
            ):
                yield pytest.param(method, id=f"{name}.{member}")


@pytest.mark.parametrize("value", list(public_callables()))
def test_each_parameter_and_the_result_are_described(value):
    text, signature = inspect.getdoc(value), inspect.signature(value)
    section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    entries = re.findall(r"^\**(\w.*) : .*\n    \S", section, re.MULTILINE)
    described = [name for entry in entries for name in entry.split(", ")]
    assert sorted(described) == sorted(set(signature.parameters) - {"self"})
    assert inspect.isclass(value) or re.search(r"^Returns\n-+\n.+\n    \S", text, re.MULTILINE)
    assert "numpy." not in str(signature)  # as an expanded ArrayLike would have


def test_links_lead_somewhere():
    link = re.compile(r"\]\((?!https?:)([^)#]+)")
    targets = [page.parent / x for page in PAGES for x in link.findall(page.read_text("utf-8"))]
    assert len(targets) > len(PAGES)
    assert [x for x in targets if not x.exists()] == []


def test_the_reference_has_every_public_name_once():
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    names = [prefix + name for prefix, module in MODULES.items() for name in module.__all__]
    assert sorted(re.findall(r"^::: costsweep\.(.*)", pages, re.MULTILINE)) == sorted(names)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"^pip install .* pytest\b.*", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci/run").read_text("utf-8")
