"""Keys mean the same however a file spells them, and wherever the command runs."""

import itertools
import os
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import costsweep as cs

TEST = "--label y --threshold p=0.5 --fp-cost 1 --fn-cost 5 --resamples 0 --json"
ZONE = "America/New_York"


def by_duckdb(options):
    def write(frame, name):
        with duckdb.connect() as database:
            database.execute(f"SET TimeZone = '{ZONE}'")
            database.execute(f"COPY (FROM frame) TO '{name}' ({options})")

    return write


def by_polars(method):
    return lambda frame, name: getattr(pl.from_pandas(frame), method)(name)


WRITERS = {
    "pandas.csv": lambda frame, name: frame.to_csv(name, index=False),
    "polars.csv": by_polars("write_csv"),
    "duckdb.csv": by_duckdb("FORMAT csv"),
    "pandas.parquet": pd.DataFrame.to_parquet,
    "polars.parquet": by_polars("write_parquet"),
    "polars.jsonl": by_polars("write_ndjson"),
    "duckdb.jsonl": by_duckdb("FORMAT json"),
    # These keep no zone but UTC, or none at all.
    "duckdb.parquet": by_duckdb("FORMAT parquet"),
    "pandas.json": lambda frame, name: frame.to_json(name, orient="records", date_format="iso"),
    "pandas.xlsx": lambda frame, name: frame.to_excel(name, index=False, engine="openpyxl"),
    "polars.xlsx": by_polars("write_excel"),
}
WITH_ZONES = list(WRITERS)[:7]


def table(seed, zone):
    """Five days around a change of the clocks."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp(rng.choice(["2024-03-08", "2024-11-01"]).item(), tz=zone)
    at = pd.Series(start + pd.to_timedelta(rng.integers(240, size=80) * 30, "min"))
    rows = {"at": at, "day": at.dt.normalize(), "id": rng.permutation(80) + 2**40}
    rows |= {"card": rng.integers(9, size=80), "month": rng.choice([2, 9, 10], 80)}
    return pd.DataFrame(
        rows | {"y": rng.integers(2, size=80), "p": rng.integers(99, size=80) / 100}
    )


def check_split(run, rows, first, second):
    WRITERS[first](rows[:40], a := f"a_{first}")
    WRITERS[second](rows[40:].astype({"card": float, "month": float}), b := f"b_{second}")
    rules = {
        "--per day --by month": {"per": "day"},
        "--per 1d --time at --queue arrival --episode card --snooze 2h --by day": {
            "per": timedelta(days=1),
            "time": "at",
            "queue": "arrival",
            "episode": "card",
            "snooze": timedelta(hours=2),
        },
    }
    for flags, rule in rules.items():
        policy = cs.Policy.at(0.5, cs.Scenario(cs.Costs(fp=1, fn=5), max_alerts=4, **rule))
        expected = policy.evaluate(rows.y, rows.p, by=rows[flags.split()[-1]], cost_data=rows)
        found, expected = (
            run(f"test {a} {b} {TEST} --max-alerts 4 {flags}").json,
            expected.to_dict(),
        )
        groups, expected_groups = found.pop("groups"), expected.pop("groups")
        assert (found, [*groups.values()]) == (expected, [*expected_groups.values()])
        names = [x.removesuffix("T00:00:00.000000") for x in expected_groups]
        assert [x.removesuffix(".0") for x in groups] == names
    WRITERS[first](rows[["id", "at", "p"]], a)
    WRITERS[second](rows[["id", "at", "y"]][::-1], b)
    found = run(f"evaluate {a} --join {b} --on id at --label y --score p --json").json
    assert found == cs.evaluate(rows.y, rows.p).to_dict()


@pytest.mark.parametrize("zone", [None, ZONE])
@pytest.mark.parametrize("seed", range(len(WRITERS)))
def test_one_table_split_over_two_formats(run, seed, zone):
    names = WITH_ZONES if zone else list(WRITERS)
    check_split(
        run, table(seed, zone), names[seed % len(names)], names[(3 * seed + 4) % len(names)]
    )


@pytest.mark.parametrize("machine", ["Europe/Berlin", "Pacific/Kiritimati"])
def test_the_same_under_another_machine_zone(machine):
    tests = f"{__file__}::test_one_table_split_over_two_formats"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        tests,
        "-k",
        "0 or 3 or 4",
    ]
    found = subprocess.run(
        command, env=os.environ | {"TZ": machine}, capture_output=True, text=True
    )
    assert found.returncode == 0, found.stdout


def write(keys, name="f"):
    rows = {"k": keys, "y": np.arange(len(keys)) % 2, "p": 2 - np.arange(len(keys)) / 1e3}
    pd.DataFrame(rows).to_csv(name, index=False)


def groups(run, keys, flags=""):
    write(keys)
    found = run(f"test f {TEST} --by k {flags}").json["groups"]
    return {name: x["point"]["tp"] + x["point"]["fp"] for name, x in found.items()}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["10", "2", "2", "2.0", "", "NA"], {"(blank)": 2, "2": 3, "10": 1}),
        (["NA", "EU", "eu ", "EU", "null"], {"(blank)": 1, "EU": 3, "NA": 1}),
        (["01", "1", "A"], {"01": 1, "1": 1, "A": 1}),
        (["2024.1", "2024.10"], {"2024.1": 1, "2024.10": 1}),
        (["1/10/2024", "28/2/2024", "2024-10-01", "1/10/2024"], {"28/2/2024": 1, "1/10/2024": 3}),
        (["10/1/24", "2/28/24"], {"2/28/24": 1, "10/1/24": 1}),
        (["Mar 2024", "01APR2024", "1 April 2024", "01APR2024"], {"Mar 2024": 1, "01APR2024": 3}),
        (["2024-03-01T00:00:00.000", "2024-03-01"], {"2024-03-01": 2}),
        (["2024-03-01 01:00:00+01", "2024-03-01T00:00Z"], {"2024-03-01 01:00:00+01:00": 2}),
        (["2024-03-01 1:30 PM", "2024-03-01 13:30", "2024-03-01 13:30"], {"2024-03-01 13:30": 3}),
    ],
)
def test_names(run, keys, expected):
    assert list(groups(run, keys).items()) == list(expected.items())
    if "(blank)" not in expected:
        point = run(f"test f {TEST} --per k --max-alerts 1").json["point"]
        assert point["tp"] + point["fp"] == len(expected)


@pytest.mark.parametrize("writer", ["pandas.parquet", "polars.parquet"])
def test_an_ordered_categorical(run, writer):
    names = ["low", "mid", "high"]
    frame = pd.DataFrame({"k": ["high", "low", "mid"], "y": [0, 1, 1], "p": [0.1, 0.5, 0.9]})
    if writer == "pandas.parquet":
        frame.assign(k=pd.Categorical(frame.k, names, ordered=True)).to_parquet("f")
    else:
        pl.from_pandas(frame).cast({"k": pl.Enum(names)}).write_parquet("f")
    assert list(run(f"test f {TEST} --by k").json["groups"]) == names


def test_pandas_periods_and_durations(run):
    months, hours = pd.period_range("2024-09", periods=3, freq="M"), pd.to_timedelta([0, 5, 6], "h")
    pd.DataFrame({"k": months, "t": hours, "e": 1, "y": [0, 1, 1], "p": 0.9}).to_parquet("f")
    assert list(run(f"test f {TEST} --by k").json["groups"]) == ["2024-09", "2024-10", "2024-11"]
    assert run(f"test f {TEST} --time t --episode e --snooze 6h").json["point"]["fp"] == 1


def test_the_order_of_day_and_month(run):
    keys = ["1/3/2024", "2/1/2024"]
    assert list(groups(run, keys, "--dates dmy")) == keys[::-1]
    assert list(groups(run, keys, "--dates mdy")) == keys
    assert "--dates dmy or --dates mdy" in run(f"test f {TEST} --by k").err
    weekly = f"test f {TEST} --time k --per 1w --max-alerts 1"
    assert "line 2, column 'k': '1/3/2024' could have the day or" in run(weekly).error
    assert run(f"{weekly} --dates dmy").status == 0


@pytest.mark.parametrize(
    ("keys", "flags", "message"),
    [
        (["2024-03-01", "1/3/2024"], "--per k", "line 3, column 'k': '1/3/2024' could have"),
        (["13/1/2024", "1/13/2024"], "--per k", "line 3.*in different orders"),
        (["13/1/2024", "1/1/2024"], "--per k --dates mdy", "line 2.*--dates mdy"),
        (["2024-03-01 00:00Z", "2024-03-01"], "--per k", "line 3.*has no time zone"),
        (["2024-03-01", "1709251200000"], "--per k", "line 3.*is a number, but '2024-03-01' is"),
        (["1", "NA"], "--per k", "line 3, column 'k': 'NA' is not a usable value"),
        (["2024-03-01", "2024-02-30"], "--per 1d --time k", "line 3.*'2024-02-30' is not a time"),
        (["24-03-01", "24-03-02"], "--per 1d --time k", "line 2.*is not a time"),
        (["1", "soon"], "--per 2 --time k", "line 3.*'soon' is not a number"),
        (["1", "2"], "--per 1d --time k", "'k' holds numbers.*but --per is 1 day"),
        (["1", "2"], "--per 1d", "--per needs --time"),
        (["1", "2"], "--per k --time k --episode k --snooze 1M", "--snooze takes a length"),
    ],
)
def test_errors(run, keys, flags, message):
    write(keys)
    assert re.search(message, run(f"test f {TEST} --max-alerts 1 {flags}").error)


def test_a_column_wins_over_a_length(run):
    Path("f").write_text("1d,at,y,p\na,2024-03-01,1,0.9\nb,2024-03-01,1,0.8\nb,2024-03-01,0,0\n")
    assert run(f"test f {TEST} --per 1d --time at --max-alerts 1").json["point"]["tp"] == 2
    assert run(f"test f {TEST} --per 24h --time at --max-alerts 1").json["point"]["tp"] == 1


def test_times_of_day_as_periods_are_refused(run):
    write(["1/3/2024 9:00", "1/3/2024 9:01"])
    error = run(f"test f {TEST} --per k --max-alerts 1").error
    assert "Give --time 'k', and --per as a length, such as --per 1d" in error


@pytest.mark.parametrize(
    ("keys", "episodes"),
    [
        (["007", "7", "7.0", " 7 "], 2),
        (["a", "A", "e\u0301", "\u00e9"], 3),
        (["100000", "1e+05", "1.10", "1.1"], 3),
        (["12345678901234567890123", "12345678901234567890124"], 2),
        (["2024-03-01", "2024-03-01 00:00:00"], 1),
    ],
)
def test_ids(run, keys, episodes):
    write(keys)
    assert run(f"test f {TEST} --episode k --time p").json["episodes"] == episodes


def test_clusters_are_drawn_as_in_the_library(run):
    (rows := table(0, None).assign(card=np.arange(80) % 23)).to_csv("f")
    expected = cs.compare(rows.y, rows[["p"]], None, clusters=rows.card, seed=0)
    assert run("compare f --label y --score p --clusters card --json").json == expected.to_dict()


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_apply_in_batches(run, suffix):
    rows = table(1, ZONE).sort_values("at").assign(card=lambda x: "=" + x.card.astype(str), staff=5)
    rows.to_csv("all", index=False)
    rule = "--per 1d --time at --queue arrival --episode card --snooze 3h --max-alerts staff"
    run(f"select all --label y --score p --fp-cost 1 --fn-cost 5 {rule} --output p.json")
    policy, earlier, counts = cs.Policy.from_json(Path("p.json").read_text()), "", []
    cuts = [0, 1, 2, 25, 26, 50, 80]
    for start, stop in itertools.pairwise(cuts):
        rows[start:stop].to_parquet("batch")
        counts += [
            run(f"apply p.json batch --output {start}{suffix} {earlier} --json").json["flagged"]
        ]
        earlier += f" --earlier {start}{suffix}"
    expected = policy.predict(rows.p, cost_data=rows)
    assert counts == np.add.reduceat(expected.astype(int), cuts[:-1]).tolist()
    assert 0 < expected.sum() < (rows.p >= policy.threshold).sum()
    assert "would count twice" in run(f"apply p.json all --output o.csv {earlier}").error


@pytest.mark.parametrize("day", ["2024-03-{}", "{}/3/2024"])
@pytest.mark.parametrize("later", ["+01:00", "+0100", "+02"])
def test_days_are_cut_on_each_times_own_clock(run, day, later):
    """In UTC, all four would be on one day."""
    clocks = [
        (29, "22:00+01:00"),
        (29, "23:30+01:00"),
        (30, f"00:00{later}"),
        (30, f"00:30{later}"),
    ]
    write([f"{day.format(number)} {clock}" for number, clock in clocks[::-1]])
    point = run(f"test f {TEST} --per 1d --time k --max-alerts 1").json["point"]
    assert point["tp"] + point["fp"] == 2


def test_an_empty_batch_after_a_change_of_the_clocks(run):
    scenario = cs.Scenario(max_alerts=1, per=timedelta(days=1), time="at")
    Path("p.json").write_text(cs.Policy.at(0.5, scenario, model="p").to_json())
    Path("before").write_text("at,flagged\n2024-01-01T00:00+01:00,1\n2024-07-01T00:00+02:00,1\n")
    Path("batch").write_text("at,p\n")
    assert run("apply p.json batch --earlier before --output o.csv --json").json["rows"] == 0
