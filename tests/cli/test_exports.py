"""Files as other systems export them: their encodings, escapes, times and wrappers."""

import gzip
import json
import re
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

import costsweep as cs
from costsweep._app.files import staging

APPLY, EVALUATE = "apply policy.json in --output out.csv", "evaluate in --label y --score p --json"
DAILY = cs.Scenario(max_alerts=1, per=timedelta(days=1), time="at", queue="arrival")


def store(scenario=None):
    Path("policy.json").write_text(cs.Policy.at(0.5, scenario, model="p").to_json())


@pytest.mark.parametrize("output", ["out.csv", "out.csv.gz"])
@pytest.mark.parametrize(
    "names",
    [
        "Пермь Самара".encode("cp1251"),
        "广州 深圳".encode("gbk"),
        "京都 名古屋".encode("shift_jis"),
        "Gdańsk Wrocław".encode("cp1250"),
        "부산 대구".encode("euc_kr"),
        "Köln Malmö".encode() + b"\xe9",
        b"+AGEAYgBj- ~{ab~}",
    ],
)
def test_text_comes_out_as_it_went_in(run, names, output):
    store()
    rows = [b"site,p", *(b"x" + x + b",0.9" for x in names.split(b" "))]
    Path("in").write_bytes(b"\n".join(rows))
    assert run(f"apply policy.json in --output {output}").status == 0
    written = (gzip.decompress if output.endswith("gz") else bytes)(Path(output).read_bytes())
    assert [x.rsplit(b",", 1)[0] for x in written.splitlines()] == rows


def test_an_output_is_read_back_with_the_flags_that_wrote_it(run):
    store(cs.Scenario(episode="card", time="at", snooze=5))
    Path("in").write_text("card,at,p\nШмидт,1,0.9\n", "cp1251")
    run("apply policy.json in --output first.csv --encoding cp1251")
    Path("in").write_text("card,at,p\nШмидт,2,0.8\n", "cp1251")
    assert run(f"{APPLY} --earlier first.csv --encoding cp1251 --json").json["flagged"] == 0


def test_another_encoding_beyond_what_is_examined_is_refused(run, monkeypatch):
    monkeypatch.setattr(staging, "DETECTED_BYTES", 100_000)
    store()
    Path("in").write_text("t,p\n" + "a,0.1\n" * 50_000 + "é,0.9\n", "cp1252")
    assert "Name its encoding with --encoding" in run(APPLY).error


@pytest.mark.parametrize(
    "form",
    [
        "{:%d%b%Y:%H:%M:%S}",
        "{:%d%b%y:%H:%M:%S.000}",
        "{:%d-%b-%y %I.%M.%S.000000 %p}",
        "{:%d-%b-%y %I.%M.%S.000000000 %p} -05:00",
        "{:%Y-%m-%d %H:%M:%S.000} America/New_York",
        "{:%Y-%m-%dT%H:%M:%S}+01:00[Europe/Paris]",
        "{:%Y-%m-%d %H:%M:%S.000} -0800",
        "{:%Y-%m-%d %H:%M:%S} UTC",
    ],
)
def test_times_as_warehouses_write_them(run, form):
    store(DAILY)
    times = pd.to_datetime(["2025-01-14 23:30:10", "2025-01-14 09:05:00", "2025-01-15 00:10:00"])
    texts = [form.format(x) for x in times]
    texts = texts if "/" in form else list(map(str.upper, texts))
    pd.DataFrame({"at": texts, "p": 0.9}).to_csv("in", index=False)
    assert (done := run(APPLY)).status == 0, done.err
    assert pd.read_csv("out.csv").flagged.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ("2025-11-02 01:30:00 America/New_York", "skipped or repeated"),
        ("2025-11-02 01:30:00 Mars/Olympus", "is not a time"),
        ("1736845500", "Write the times as dates"),
    ],
)
def test_a_doubtful_time_is_refused_with_no_flag_that_apply_lacks(run, time, message):
    store(DAILY)
    Path("in").write_text(f"at,p\n{time},0.9\n")
    assert message in (error := run(APPLY).error)
    assert all(flag in run("apply --help").out for flag in re.findall(r"--[a-z-]+", error))


def test_sparks_escapes_are_read_and_written_as_plain_csv(run):
    store()
    Path("in").write_text('note,p,y\n"say \\"a, b\\" now",0.9,1\nplain,0.2,0\n"x, y",0.1,0\n')
    assert run(EVALUATE).json["auc"] == 1
    run(APPLY)
    assert pd.read_csv("out.csv").note.tolist() == ['say "a, b" now', "plain", "x, y"]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_whose_rows_are_in_one_of_its_lists(run, indent):
    rows = [{"y": 1, "p": 0.9}, {"y": 0, "p": 0.2}]
    document = {"version": 3, "tags": ["a"], "runs": [{"seed": 1}], "results": rows}
    Path("in").write_text(json.dumps(document, indent=indent))
    assert run(EVALUATE).json["auc"] == 1
    Path("in").write_text(json.dumps({"valid": rows, "test": rows}, indent=indent))
    assert re.search("'valid'.*'test'", run(EVALUATE).error)


def test_none_is_no_label_unless_it_is_one_of_two_words(run):
    store()
    Path("in").write_text("p,y\n0.9,1\n0.8,None\n0.3,None\n")
    assert run("monitor in --policy policy.json --label y --json").json["unlabelled_alerts"] == 1
    Path("in").write_text("p,y\n0.9,Sepsis\n0.3,None\n")
    assert run(f"{EVALUATE} --pos-label sepsis").json["auc"] == 1


def test_without_a_header_a_cost_is_a_number_unless_its_column_could_hold_costs(run):
    Path("in").write_text("a 1 0.9 30\nb 0 0.2 40\n")
    line = "evaluate in --no-header --label 2 --score 3 --fp-cost 1 --json --fn-cost"
    assert run(f"{line} 2").json["auc"] == 1
    assert "could be a number or the column" in run(f"{line} 4").error


def test_compare_pairs_its_files_by_key(run):
    Path("a.csv").write_text("id,y,p\n1,1,0.9\n2,0,0.2\n3,0,0.4\n")
    Path("b.csv").write_text("id,y,p\n3,0,0.5\n1,1,0.3\n2,0,0.1\n")
    line = "compare a.csv b.csv --label y --score p --on id --metric auc --json"
    assert run(line).json["value"] == [1, 0.5]
    Path("b.csv").write_text("id,y,p\n3,1,0.5\n1,1,0.3\n2,0,0.1\n")
    assert "differ in the column 'y'" in run(line).error


def test_a_query_refuses_a_nested_column_but_not_a_name_with_a_dot(run):
    select, sql = (
        "select in --label y --score r.p --output policy.json",
        "sql policy.json --table t",
    )
    Path("in").write_text('{"y": 1, "r": {"p": 0.9}}\n{"y": 0, "r": {"p": 0.1}}\n')
    run(select)
    assert "in --names" in run(sql).error
    assert '"risk"' in run(f"{sql} --names r.p=risk").out
    Path("in").write_text("y,r.p\n1,0.9\n0,0.1\n")
    run(select)
    assert '"r.p"' in run(sql).out
