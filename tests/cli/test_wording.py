"""The command words the library's messages in flags, and leaves users' names as they are."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["y_true_hat", "max_alerts", "Row 5", "cost_data[x]", "`per`"])
def test_a_columns_name_is_reported_as_it_is(run, name):
    Path("a.csv").write_text(f"y,p,day,{name}\n1,0.9,1,1\n0,0.2,1,1\n1,0.8,2,1.5\n0,0.1,2,1.5\n")
    error = run("evaluate a.csv --label y --score p --per day --max-alerts", name).error
    assert error.startswith(f"The column {name!r} has 1.5 at row 3 of those used.")


def test_a_groups_name_is_reported_as_it_is(run):
    Path("a.csv").write_text("y,p,g\n1,0.9,a\n0,0.2,a\n0,0.8,Row 5\n0,0.1,Row 5\n")
    line = "test a.csv --label y --threshold p=0.5 --prevalence 0.3 --by g --resamples 0"
    assert "groups: 'Row 5'." in run(line, "--report", "r.html", "--min-cases", 1).err
    assert "groups: &#39;Row 5&#39;." in Path("r.html").read_text("utf-8")


def test_the_kernels_errors_have_parts_too(run):
    Path("a.csv").write_text("y,p,day\n1,0.9,1\n0,0.2,1\n")
    flags = "--max-alerts 1 --per day --prevalence 0.1:0.2 --min-recall 0.1"
    assert "so --min-recall cannot" in run(f"evaluate a.csv --label y --score p {flags}").error
