"""Labels in a second file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "id": np.arange(60) // 2,
        "day": ["Mon", "Tue"] * 30,
        "y": RANDOM.integers(0, 2, 60),
        "s": RANDOM.random(60),
        "t": RANDOM.random(60),
        "loss": RANDOM.integers(1, 9, 60),
    }
)
SCORES, LABELS = ROWS[["id", "day", "s"]], ROWS[["id", "day", "y", "loss"]]
JOIN = "--join labels --on id day --label y --score s --fp-cost 3 --fn-cost loss --json"


def expected(rows):
    return cs.evaluate(rows.y, rows.s, cs.Costs(fp=3, fn=rows.loss)).to_dict()


def write(**frames):
    for name, frame in ({"scores": SCORES, "labels": LABELS} | frames).items():
        frame.to_csv(name, index=False)


def test_by_key_across_files_and_formats(run):
    shuffled = SCORES.sample(frac=1, random_state=0)
    write(scores=shuffled[:20].astype({"id": float}))
    Path("scores").write_text(Path("scores").read_text().replace("\n", "\n,,\n", 3))
    shuffled[20:].to_parquet("more")
    found = run(f"evaluate scores more {JOIN}")
    assert (found.json, found.err) == (expected(ROWS), "")


def test_the_label_and_the_score_may_share_a_name(run):
    write(scores=SCORES[::-1].rename(columns={"s": "y"}))
    assert run(f"evaluate scores {JOIN.replace('score s', 'score y')}").json == expected(ROWS)


def test_by_position(run):
    line = f"evaluate scores more {JOIN.replace('--on id day', '')}"
    write(scores=SCORES[:20], more=SCORES[20:])
    assert (run(line).json, run(line).err) == (expected(ROWS), "")
    write(scores=SCORES[:20], more=SCORES[:19:-1])
    assert "differ in the column 'id'" in run(line).error
    write(scores=SCORES[:20], more=SCORES[19:])
    assert "61 rows in scores, more but 60 in labels" in run(line).error


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (
            {"labels": LABELS[3:]},
            "3 of the 60 rows of scores have no partner in labels, such as '0', 'Mon'",
        ),
        ({"scores": SCORES[3:]}, "3 of the 60 rows of labels have no partner"),
    ],
)
def test_rows_with_no_partner(run, frames, message):
    write(**frames)
    assert message in run(f"evaluate scores {JOIN}").error
    found = run(f"evaluate scores {JOIN} --drop-missing")
    assert found.json == expected(ROWS[3:])
    assert "dropped 3 of the 60" in found.err


@pytest.mark.parametrize(
    ("frames", "flags", "message"),
    [
        ({"labels": pd.concat([LABELS, LABELS[:2]])}, "", "2 keys are repeated in labels"),
        (
            {"scores": pd.concat([SCORES, SCORES[:1]])},
            "--drop-missing",
            "1 key is repeated in scores",
        ),
        ({"scores": SCORES.assign(id="x")}, "--drop-missing", "Check --on"),
        ({"scores": SCORES.drop(columns="day")}, "", "scores has no column 'day'"),
        ({"labels": LABELS.drop(columns="y")}, "", "labels has no column 'y'"),
        ({}, "--scheduler local", "--join needs the rows in memory"),
        ({}, "--report labels", "also an input"),
    ],
)
def test_errors(run, frames, flags, message):
    write(**frames)
    assert message in run(f"evaluate scores {JOIN} {flags}").error


def test_models_whose_files_differ_in_order(run):
    write(s=SCORES[::-1], t=SCORES.assign(s=ROWS.t).sample(frac=1, random_state=0))
    write(both=ROWS[::-1])  # the forecast deals the rows in the first file's order
    joined = run(f"compare s t {JOIN} --by day --resamples 40")
    flags = "--label y --score s t --fp-cost 3 --fn-cost loss --by day --resamples 40 --json"
    assert joined.json == run(f"compare both {flags}").json


def test_one_file_of_labels_for_validation_and_test(run):
    write(valid=SCORES[:40], later=SCORES[40:], a=ROWS[:40], b=ROWS[40:])
    joined = run(f"select valid --test later {JOIN} --output p.json --report r.html")
    plain = JOIN.replace("--join labels --on id day", "")
    assert joined.json == run(f"select a --test b {plain} --output p.json").json
    assert "of labels says which" in Path("r.html").read_text("utf-8")
    assert "Add --join" in run(f"evaluate a {plain} --on id").error
    assert "needs --on" in run(f"select a --test b {plain} --join labels --output p.json").error
