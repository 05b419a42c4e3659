import re
import subprocess
import sys
from pathlib import Path

import pytest

from costsweep._app import main


def test_the_demo_needs_only_numpy_and_shows_auc_picking_another_model():
    without_extras = (
        "import runpy, sys; sys.modules['scipy'] = None; "
        "runpy.run_module('costsweep', run_name='__main__')"
    )
    command = [sys.executable, "-c", without_extras, "demo"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "1,000,000 simulated" in output
    rows = re.findall(r"^([a-z ]+?) +(0\.\d+) +(0\.\d+) +0\.\d+ .* \d+ ms$", output, re.MULTILINE)
    assert len(rows) == 3
    by_auc, by_voros = (max(rows, key=lambda row: row[column])[0] for column in (1, 2))
    assert by_auc != by_voros
    assert re.search(rf"^{by_voros} .* to .* baseline$", output, re.MULTILINE)
    assert re.search(f"AUC picks '{by_auc}'.* '{by_voros}' is the best", output)
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    quoted = readme.partition("```text\n")[2].partition("```")[0]
    assert "AUC picks" in quoted
    assert [line for line in quoted.splitlines() if line not in output] == []


def test_no_command_is_a_usage_error(capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        main([])
    assert "usage: costsweep" in capsys.readouterr().err


def test_the_demo_makes_a_report(run, tmp_path):
    assert run("demo --report demo.html").status == 0
    page = (tmp_path / "demo.html").read_text("utf-8")
    assert "\u201clab results\u201d is the best of 3 models" in page
    assert page.count("<img") == 4
