"""Rows that lack something are dropped only where that leaves the question as it was."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs

ROWS = pd.DataFrame({"id": range(100), "day": np.arange(100) // 10, "loss": 9.0})
ROWS = ROWS.assign(y=(ROWS.id % 7 == 0) * 1.0, p=(ROWS.id * 37 % 100) / 100)
EVALUATE = "evaluate f --score p --fp-cost 1 --fn-cost loss --json"
JOIN = f"{EVALUATE} --join events --on id"


def write(**blank):
    columns = {name: ROWS[name].mask(rows) for name, rows in blank.items()}
    ROWS.assign(**columns).to_csv("f", index=False)


def expected(rows=ROWS):
    return cs.evaluate(rows.y, rows.p, cs.Costs(fp=1, fn=rows.loss)).to_dict()


@pytest.mark.parametrize("flags", ["", "--drop-missing"])
def test_a_cost_that_is_never_used_may_be_blank(run, flags):
    write(loss=ROWS.y == 0)
    found = run(f"{EVALUATE} --label y {flags}")
    assert (found.json, found.err) == (expected(), "")


def test_a_rank_by_saving_uses_every_cost(run):
    write(loss=ROWS.y == 0)
    line = f"{EVALUATE.replace('evaluate', 'select')} --label y --rank saving --output p.json"
    assert "line 3, column 'loss': no value" in run(line).error


@pytest.mark.parametrize(
    ("blank", "harm"),
    [
        ({"y": ROWS.id == 1}, None),
        ({"p": ROWS.id < 4}, None),
        ({"y": ROWS.p < 0.6}, "whose scores are lower"),
        ({"y": ROWS.y == 0}, "leave at most one class"),
        ({"loss": ROWS.id == 7}, "lose rows of only one class"),
    ],
)
def test_dropping_is_advised_only_where_it_is_safe(run, blank, harm):
    write(**blank)
    error = run(f"{EVALUATE} --label y").error
    assert ("--drop-missing" in error) == (not harm)
    assert not harm or harm in error


def test_under_a_budget_only_rows_that_take_no_place_are_dropped(run):
    line = f"{EVALUATE} --label y --per day --max-alerts 2 --drop-missing"
    write(p=ROWS.id == 1)
    assert "dropped 1 of 100" in run(line).err
    write(y=ROWS.id == 1)
    assert "line 3, column 'y': no value. Such a row can take a place" in run(line).error
    ROWS.drop(columns="y").to_csv("f")
    ROWS[1:].to_csv("events")
    assert "can take a place" in run(f"{line} --join events --on id").error


def test_a_file_of_events(run):
    ROWS[["id", "p"]].to_csv("f")
    ROWS[ROWS.y == 1].drop(columns="p").to_csv("events")
    error = run(f"{JOIN} --label y").error
    assert "such as '1'. That file has '0'. If events lists only events, pass --unmatched" in error
    assert "--drop-missing" not in error
    for label in ("", "--label y"):
        found = run(f"{JOIN} --unmatched negative {label}")
        assert (found.json, found.err) == (expected(), "")
    error = run(f"{JOIN} --unmatched negative --sample-weight loss").error
    assert "Only events has the column 'loss'" in error
    ROWS[["id", "p"]][1:].to_csv("f")
    assert "1 of the 15 rows of events has no partner" in run(f"{JOIN} --unmatched negative").error
    assert "Add --join and --on" in run(f"{EVALUATE} --unmatched negative").error


@pytest.mark.parametrize("flags", ["--drop-missing", "--unmatched negative"])
def test_ids_that_lost_their_zeros(run, flags):
    Path("f").write_text("id,p\n007,0.2\n109,0.8\n")
    Path("events").write_text("id,y,loss\n7,1,1\n109,1,1\n")
    assert "'007' and events has '7', which differ only" in run(f"{JOIN} --label y {flags}").error
