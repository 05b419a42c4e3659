"""A hospital's whole job, from a table of scores and a table of onsets."""

import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from costsweep._core.errors import muted

ZONE = "Europe/Berlin"
EVENTS = "--events onsets.csv --event-time began --window 12h:1h"
RULE = f"--episode stay --time at --snooze 6h --max-alerts 3 --per 1d --queue arrival --zone {ZONE}"
COSTS = "--fp-cost 1 --fn-cost 30"
SCENARIO = cs.Scenario(
    cs.Costs(fp=1, fn=30),
    max_alerts=3,
    per=timedelta(days=1),
    time="at",
    queue="arrival",
    episode="stay",
    snooze=timedelta(hours=6),
    zone=ZONE,
    onset="began",
)


def hospital(seed, stays=600):
    """Scores every two hours, which rise before an onset, though less in one unit."""
    rng = np.random.default_rng(seed)
    lengths, admitted = rng.integers(8, 40, stays), rng.integers(24 * 90, size=stays)
    stay, unit = np.repeat(np.arange(stays), lengths), rng.choice(["north", "south"], stays)
    hour = admitted[stay] + 2 * (np.arange(len(stay)) - np.searchsorted(stay, stay))
    onset = np.where(
        rng.random(stays) < 0.3, admitted + rng.uniform(0, 2.2 * lengths).round(), np.inf
    )
    signal = np.where(unit == "north", 4, 1)[stay] * np.exp(-abs(onset[stay] - hour) / 12)
    start, ids = (
        pd.Timestamp("2024-02-01", tz=ZONE),
        np.char.add(f"S{seed}-", np.arange(stays).astype(str)),
    )
    at = pd.Series(start + pd.to_timedelta(hour, "h"))
    rows = pd.DataFrame({"stay": ids[stay], "at": at, "p": rng.normal(signal, 0.7).round(3)})
    began = start + pd.to_timedelta(onset[onset < np.inf], "h")
    events = pd.DataFrame({"stay": ids[onset < np.inf], "began": began})
    again = events[:20].assign(began=events.began + timedelta(hours=30))
    return rows.assign(unit=unit[stay], month=at.dt.month), pd.concat([again, events])


def labelled(rows, events):
    with muted():
        window = timedelta(hours=12), timedelta(hours=1)
        labels = cs.event_labels(
            rows, events, episode="stay", time="at", event_time="began", window=window
        )
    return rows.assign(y=labels.label, began=labels.onset)[labels.keep], labels


@pytest.fixture
def files(run):
    (valid, events), (test, later) = hospital(0), hospital(1)
    valid.to_csv("valid.csv", index=False)
    test.assign(at=test["at"].dt.tz_convert("UTC")).to_csv("test.csv", index=False)
    both = pd.concat([events, later])
    both.assign(began=both.began.dt.tz_localize(None)).to_csv("onsets.csv", index=False)
    return labelled(valid, both)[0], *labelled(test, both), test


def test_from_two_tables_to_the_report(run, files):
    valid, test, labels, every_row = files
    policy = cs.select(valid.y, valid[["p"]], SCENARIO, cost_data=valid)
    expected = policy.evaluate(test.y, test, cost_data=test, resamples=1000, seed=0)
    found = run(
        f"select valid.csv --score p {EVENTS} {RULE} {COSTS} --test test.csv --output p.json --json"
    )
    assert cs.Policy.from_json(Path("p.json").read_text()) == policy
    for member in ("point", "episode_specificity"):
        assert found.json["held_out"][member] == expected.to_dict()[member]
    assert sorted(found.json["held_out"]["lead_times"]) == sorted(expected.to_dict()["lead_times"])

    tested = run(f"test test.csv --policy p.json {EVENTS} --by unit --by month --report out.html")
    for text in (tested.out, Path("out.html").read_text("utf-8")):
        words = " ".join(text.replace("&#39;", "'").replace("&#x27;", "'").split())
        assert "from 12 hours to 1 hour before its episode's first event" in words
        assert f"{labels.uncatchable} have no row in the window" in words
        assert "episodes changed group" in words
        assert re.search(
            r"recall of '(north|south), \d'.* from the rest by more than chance", words
        )

    assert run("apply p.json test.csv --output decided.csv").status == 0
    assert (
        pd.read_csv("decided.csv").flagged.tolist()
        == policy.predict(every_row, cost_data=every_row).tolist()
    )


@pytest.mark.parametrize(
    "line",
    [
        "evaluate valid.csv --score p --report out.html",
        "compare valid.csv --score p month --by month --resamples 50 --report out.html",
        "compare valid.csv other.csv --score p --resamples 0 --report out.html",
        "explore valid.csv --score p --per unit --no-carry-over --output out.html",
    ],
)
def test_every_command_that_takes_labels_takes_events(run, files, line):
    pd.read_csv("valid.csv").eval("p = -p").to_csv("other.csv", index=False)
    result = run(f"{line} {EVENTS} {RULE} {COSTS}")
    assert result.status == 0, result.err
    assert "no row in the window" in result.err
    assert "explore" in line or "to the onset" in Path("out.html").read_text("utf-8")


def test_a_column_of_onsets_serves_too_and_labels_alone_still_do(run, files):
    valid = files[0]
    valid.to_csv("joined.csv", index=False)
    valid.drop(columns="began").to_csv("plain.csv", index=False)
    run(f"select joined.csv --label y --score p --onset began {RULE} {COSTS} --output p.json")
    policy = cs.Policy.from_json(Path("p.json").read_text())
    expected = policy.evaluate(valid.y, valid, cost_data=valid).to_dict()["lead_times"]
    assert sorted(
        run("test joined.csv --label y --policy p.json --json").json["lead_times"]
    ) == sorted(expected)
    assert "last positive row" in " ".join(
        run("test plain.csv --label y --policy p.json").out.split()
    )


@pytest.mark.parametrize(
    ("events", "flags", "message"),
    [
        ("7,5\n8,", "", "line 3, column 'began': no value"),
        ("7,2024-01-01\n8,soon", "", "line 3, column 'began': 'soon' is not a time"),
        ("7,2024-01-01", "", "holds dates, but the column 'at' holds numbers"),
        ("7,5\n008,5", "", "differ only in leading zeros"),
        ("x,5", "", "No event is of an episode in rows.csv"),
        ("7,5", "--label p", "Drop --label"),
    ],
)
def test_events_that_cannot_be_used(run, events, flags, message):
    Path("rows.csv").write_text("stay,at,p\n7,1,0.9\n8,1,0.1\n")
    Path("onsets.csv").write_text(f"stay,began\n{events}\n")
    line = "evaluate rows.csv --score p --episode stay --time at --events onsets.csv"
    assert message in run(f"{line} --event-time began --window 6 {flags}").error


def test_an_id_may_have_several_events(run):
    Path("scores.csv").write_text("id,p\n1,0.9\n2,0.2\n3,0.4\n")
    Path("events.csv").write_text("id,upheld,amount\n1,1,5\n1,0,7\n3,0,2\n")
    line = "evaluate scores.csv --score p --join events.csv --on id --unmatched negative --json"
    assert run(line).json["positives"] == 2
    assert run(f"{line} --label upheld").json["auc"] == 1
    assert "repeated" in run(f"{line} --fp-cost 1 --fn-cost amount").error


def test_a_policy_from_local_offsets_needs_the_zone_for_utc(run):
    at = pd.Series(
        pd.to_datetime(
            ["2024-03-14 15:00", "2024-03-14 21:00", "2024-03-15 09:00", "2024-03-15 10:00"]
        )
    )
    rows = pd.DataFrame(
        {"at": at.dt.tz_localize("America/New_York"), "p": [0.9, 0.8, 0.7, 0.1], "y": [1, 0, 1, 0]}
    )
    rows.to_csv("local.csv", index=False)
    rows.to_parquet("local.parquet")
    rows.assign(at=rows["at"].dt.tz_convert("UTC")).to_csv("utc.csv", index=False)
    select = f"--label y --score p {COSTS} --max-alerts 1 --per 1d --time at --queue arrival"
    select += " --output p.json"
    run(f"select local.csv {select}")
    assert "with the zone" in run("apply p.json utc.csv --output out.csv").error
    for source in ("local.csv --zone America/New_York", "local.parquet"):
        run(f"select {source} {select}")
        assert run("apply p.json utc.csv --output out.csv").status == 0
        assert pd.read_csv("out.csv").flagged.tolist() == [True, False, True, False]
