"""The kernel's layers, and what importing costs. import-linter checks the Python layers."""

import dataclasses
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import costsweep as cs
from costsweep._core.engine import LIMITS
from costsweep._core.spec.alert_rule import RULE_KEYWORDS

KERNEL = Path(__file__).parents[1] / "cpp/kernel"
LAYERS = [
    "support",
    "input",
    "curve",
    "geometry",
    "metrics",
    "sort",
    "prune",
    "rules",
    "bootstrap",
    "compare",
    "forecast",
]
EXTENSIONS = re.compile(r"\b(__(?!m256|linux__)\w|_M_|_MSC_|_Pragma)|#pragma (?!once)")


def test_every_kernel_folder_is_a_layer():
    assert sorted(path.name for path in KERNEL.iterdir()) == sorted(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_kernel_folder_includes_only_those_before_it(layer):
    allowed = tuple(f"kernel/{name}/" for name in LAYERS[: LAYERS.index(layer) + 1])
    for path in (KERNEL / layer).iterdir():
        text = path.read_text()
        assert [x for x in re.findall(r'#include "(.*)"', text) if not x.startswith(allowed)] == []
        assert not re.search(r"#include <(pybind11|Python)", text), path.name
        assert path.name == "compiler.hpp" or not EXTENSIONS.search(text), path.name


@pytest.mark.skipif(not shutil.which("g++"), reason="needs GCC")
def test_the_standard_forms_give_the_compilers_own_bits(tmp_path):
    source, program = Path(__file__).with_name("standard_forms.cpp"), tmp_path / "program"
    subprocess.run(
        ["g++", "-std=c++17", "-O1", "-I", KERNEL.parent, source, "-o", program], check=True
    )
    assert subprocess.run([program], capture_output=True, text=True).stdout == "0 faults\n"


def test_a_scenario_has_a_keyword_for_each_of_the_kernels_limits():
    assert [x.name for x in dataclasses.fields(cs.Scenario)] == [
        "costs",
        *LIMITS,
        "prevalence",
        *RULE_KEYWORDS,
    ]


def test_numpy_input_imports_no_other_library():
    program = """
import sys, numpy as np, costsweep as cs
y_true, y_score = np.arange(1000) % 3 == 0, np.arange(1000.0)
cs.select(y_true, {"model": y_score}, cs.Costs(fp=1, fn=5)).evaluate(y_true, y_score)
cs.bootstrap(y_true, y_score, resamples=40)
print(sorted({"joblib", "narwhals", "scipy", "tqdm"} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("[]\n", "")
