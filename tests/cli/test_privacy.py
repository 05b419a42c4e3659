"""A page shows no outcome of a few cases, and no path."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from costsweep._app.report import pictures
from costsweep._app.report.privacy import pool_scores

COMMANDS = {
    "compare": "compare a.csv --label y --score p q --fp-cost 1 --fn-cost 5 --resamples 0",
    "test": "test a.csv --label y --policy a.json --resamples 0",
    "monitor": "monitor a.csv --label y --policy a.json",
}


def write(sizes, name="a.csv"):
    rng, ward = np.random.default_rng(0), np.repeat(list(sizes), list(sizes.values()))
    y = (rng.random(len(ward)) < 0.3) & (ward != "tiny")
    scores = {x: rng.normal(1.5 * y) for x in "pq"}
    rows = pd.DataFrame({"y": y * 1, **scores, "ward": ward, "amount": rng.uniform(2, 99, len(y))})
    rows.to_csv(name, index=False)
    Path("a.json").write_text(cs.Policy.at(0.5, cs.Costs(fp=1, fn=5), model="p").to_json())
    return rows


def page():
    return html.unescape(Path("r.html").read_text("utf-8"))


@pytest.mark.parametrize("command", COMMANDS)
def test_small_groups_are_pooled_in_a_report_and_not_in_the_terminal(run, command):
    write({"north": 200, "south": 10, "tiny": 4, "minor": 9})
    line = f"{COMMANDS[command]} --by ward --report r.html"
    assert "tiny" in run(line).out
    assert [x in page() for x in ("north", "south", "tiny", "minor")] == [True, True, False, False]
    assert "2 groups of under 10 cases" in page()
    run(f"{line} --min-cases 1")
    assert "tiny" in page()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_lone_small_group_cannot_be_found_by_subtraction(run, command):
    write({"north": 200, "south": 50, "tiny": 4})
    run(f"{COMMANDS[command]} --by ward --report r.html")
    assert "south, with 1 group of under 10 cases" in page()
    assert ">south<" not in page()


def test_groups_are_as_small_as_their_episodes(run):
    rows = write({"north": 200, "south": 100, "tiny": 40})
    stay = np.where(rows.ward == "tiny", -1, rows.index)
    rows.assign(stay=stay, hour=rows.index).to_csv("a.csv", index=False)
    run(f"{COMMANDS['test']} --episode stay --time hour --by ward --report r.html")
    assert "north" in page()
    assert "tiny" not in page()


def test_min_cases_needs_a_page_and_a_count(run):
    write({"north": 50})
    assert "Add --report" in run(f"{COMMANDS['test']} --min-cases 5").error
    assert "1 or more" in run(f"{COMMANDS['test']} --min-cases 0 --report r.html").error


@given(st.integers(0, 999), st.integers(1, 12), st.booleans(), st.sampled_from([1, 9]))
def test_pooled_scores_keep_the_threshold_and_have_no_small_step(seed, fewest, both, digits):
    rng = np.random.default_rng(seed)
    positive = rng.random(300) < 0.3
    scores = rng.normal(positive).round(digits)
    threshold = np.median(scores)
    pooled = pool_scores(positive, scores, threshold, fewest, both)
    assert ((pooled >= threshold) == (scores >= threshold)).all()
    assert (pooled <= scores).all()
    assert len(np.unique(pooled)) > 3
    for chosen in (positive, ~positive)[: 1 + both]:
        assert np.unique(pooled[chosen], return_counts=True)[1].min() >= fewest


@pytest.mark.parametrize(("flag", "fewest"), [("", 10), ("--min-cases 1", 1)])
def test_the_curve_of_costs_has_no_step_of_one_amount(run, monkeypatch, flag, fewest):
    write({"north": 500})
    drawn = []
    monkeypatch.setitem(pictures._OF_A_MODEL, "cost_by_threshold", lambda x, **_: drawn.append(x))
    run(f"evaluate a.csv --label y --score p --fp-cost 20 --fn-cost amount --report r.html {flag}")
    steps = np.diff(drawn[0].tp)
    assert steps[steps > 0].min() == fewest


@pytest.mark.parametrize(
    "line",
    [
        "explore {0}/one/a.csv --label y --score p --join {0}/two/a.csv --output r.html",
        "compare {0}/one/a.csv {0}/two/a.csv --label y --score p --resamples 0 --report r.html "
        "--baseline {0}/two/a.csv",
        "select {0}/one/a.csv --label y --score p --test {0}/new/a.csv --output {0}/b.json "
        "--report r.html",
        "test {0}/new/a.csv --label y --policy {0}/one/a.json {0}/two/a.json --report r.html",
    ],
)
def test_no_page_holds_a_path(run, tmp_path, line):
    home = tmp_path / "private-folder"
    for folder in ("one", "two", "new"):
        (home / folder).mkdir(parents=True)
        rows = write({"north": 300})
        rows.assign(p=rows.q if folder == "new" else rows.p).to_csv(
            home / folder / "a.csv", index=False
        )
        Path("a.json").rename(home / folder / "a.json")
    assert run(line.format(home)).status == 0
    assert "private-folder" not in page()
