import base64
import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from cases import simulate
from costsweep._app.arguments import _EXAMPLES, make_parser
from costsweep._toolkit.policies.held_out import describe_outcome

ROWS = "valid.csv --label sick --score"


def write(name, seed):
    y_true, new = simulate(600, prevalence=0.3, seed=seed)
    noise, amount, weight = np.random.default_rng(seed + 9).random((3, 600))
    frame = pd.DataFrame({"sick": np.where(y_true, "Yes", "No"), "old": new + noise, "new": new})
    frame = frame.assign(amount=20 * amount, weight=weight, site=["north", "east"] * 300)
    frame.to_csv(name, index=False)
    return frame


@pytest.fixture
def valid(run):
    return write("valid.csv", seed=0)


@pytest.mark.parametrize(
    ("flags", "scenario"),
    [
        ("", None),
        (
            "--fp-to-fn 1/9 1/6 --max-alerts 90",
            cs.Scenario(cs.CostRange(fp_to_fn=(1 / 9, 1 / 6)), max_alerts=90),
        ),
        (
            "--fn-to-fp 6 9 --min-precision 0.3 --max-alert-rate 0.2 --prevalence 0.1",
            cs.Scenario(
                cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.3, max_alert_rate=0.2, prevalence=0.1
            ),
        ),
        (
            "--fp-cost 2 --fn-cost amount --tp-cost -1 --tn-cost 0.5 --min-recall 0.9 --max-fpr "
            "0.01",
            cs.Scenario(cs.Costs(fp=2, fn="amount", tp=-1, tn=0.5), min_recall=0.9, max_fpr=0.01),
        ),
    ],
)
def test_evaluate_prints_what_the_library_gives(run, valid, flags, scenario):
    options = {"pos_label": "Yes", "cost_data": valid, "sample_weight": valid.weight}
    expected = cs.evaluate(valid.sick, valid.new, scenario, **options)
    line = f"evaluate {ROWS} new --sample-weight weight {flags}"
    assert run(f"{line} --json").json == expected.to_dict()
    assert run(line) == (0, f"{expected}\n", "")


def test_compare_columns_or_files(run, valid):
    options = {"baseline": "old", "by": valid.site, "resamples": 40, "seed": 0, "pos_label": "Yes"}
    expected = cs.compare(
        valid.sick, valid[["old", "new"]], None, metric="auc", **options
    ).to_dict()
    flags = "--metric auc --baseline old --by site --resamples 40 --json"
    assert run(f"compare {ROWS} old new {flags}").json == expected
    valid.assign(p=valid.old).to_csv("old.csv.gz")
    valid.assign(p=valid.new, sick=valid.sick == "Yes").to_parquet("new.parquet")
    assert run(f"compare old.csv.gz new.parquet --label sick --score p {flags}").json == expected


def test_models_in_files_must_be_of_the_same_rows(run):
    Path("a.csv").write_text("y,p\n1,3\n0,\n0,2\n1,1\n")
    line = "compare a.csv b.csv --label y --score p --resamples 0 --drop-missing --json"
    Path("b.csv").write_text("y,p\n1,3\n0,9\n0,2\n1,\n")
    found = run(line)
    assert (found.json["auc"], "dropped 2 of 4" in found.err) == ([1, 1], True)
    Path("a.csv").write_text("y,p\n1,3\n0,1\n0,2\n1,1\n")
    Path("b.csv").write_text("y,p\n1,3\n0,1\n1,2\n0,1\n")
    assert "differ in the column 'y', at row 3" in run(line).error
    Path("b.csv").write_text("y,p\n1,3\n")
    assert "b.csv has 1 rows but a.csv has 4" in run(line).error


def test_pooling_a_file_with_itself_is_refused(run, valid):
    assert "given twice" in run("evaluate valid.csv valid.csv --label sick --score new").error


def test_select_writes_the_librarys_policy_and_tests_it(run, valid):
    test = write("test.csv", seed=1)
    scenario = cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alert_rate=0.3)
    options = {"pos_label": "Yes", "cost_data": valid, "limit_confidence": 0.9}
    policy = cs.select(valid.sick, valid[["old", "new"]], scenario, **options)
    line = (
        f"select {ROWS} old new --fp-cost 1 --fn-cost amount --max-alert-rate 0.3 "
        "--limit-confidence 0.9 --output policy.json"
    )
    assert "flatter" in run(line).out
    assert cs.Policy.from_json(Path("policy.json").read_text()) == policy
    outcome = policy.evaluate(test.sick, test, cost_data=test, resamples=1000, seed=0)
    printed = " ".join(run(f"{line} --test test.csv").out.split())
    assert f"On test.csv (600 rows): {' '.join(describe_outcome(outcome)[1:])}" in printed
    found = run(f"{line} --test test.csv --json").json
    assert found == {"policy": policy.to_dict(), "held_out": outcome.to_dict()}


def test_clusters_widen_the_margin_of_limit_confidence(run, valid):
    rows = valid.assign(patient=range(600))[:100].sample(frac=1, random_state=0)
    rows = pd.concat([rows] * 20)
    rows.to_csv("valid.csv")
    scenario = cs.Scenario(cs.Costs(fp=1, fn=9), max_alert_rate=0.3)
    options = {"pos_label": "Yes", "limit_confidence": 0.9}
    expected = cs.select(rows.sick, rows[["new"]], scenario, clusters=rows.patient, **options)
    line = (
        f"select {ROWS} new --fp-cost 1 --fn-cost 9 --max-alert-rate 0.3 --limit-confidence 0.9 "
        "--output policy.json --json"
    )
    assert run(f"{line} --clusters patient").json["policy"] == expected.to_dict()
    assert run(line).json["policy"]["threshold"] < expected.threshold


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("test valid.csv --label sick --threshold new=0.5 --resamples 0", "--seed 1"),
        (f"select {ROWS} new --output o", "--metric auc"),
        (f"evaluate {ROWS} new", "--sheet one"),
        ("evaluate f.parquet --label sick --score new", "--encoding cp1251"),
        ("apply policy.json f.parquet --score new --output o.csv", "--encoding cp1251"),
    ],
)
def test_a_flag_that_can_change_nothing_is_noted(run, valid, policy, line, flag):
    valid.to_parquet("f.parquet")
    without, found = run(line), run(f"{line} {flag}")
    assert (found.status, found.out, without.err) == (0, without.out, "")
    assert found.err.startswith(f"costsweep: note: {flag.split()[0]} has no effect")


@pytest.fixture
def policy(run):
    policy = cs.select([0, 0, 1, 1], {"p": [0, 0.3, 0.1 + 0.2, 1]}, cs.Costs(fp=1, fn=1))
    Path("policy.json").write_text(policy.to_json())


@pytest.mark.usefixtures("policy")
class TestApply:
    @pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz", "o.jsonl", "o.parquet"])
    def test_each_row_keeps_its_text_and_gains_its_decision(self, run, name):
        Path("in.csv").write_bytes(b'title\nid,P\n007,0.3\n\n,\n"a,""b""\nc",0.30000000000000004\n')
        assert run(f"apply policy.json in.csv --output {name} --json").json == {
            "rows": 2,
            "flagged": 1,
            "dropped": 0,
        }
        if name == "o.parquet":
            frame = pd.read_parquet(name)
        elif name == "o.jsonl":
            frame = pd.DataFrame(map(json.loads, Path(name).read_text().splitlines()))
        else:
            frame = pd.read_csv(name, sep="\t" if "tsv" in name else ",", converters={"P": float})
        assert frame.to_dict("list") == {
            "id": ["007", 'a,"b"\nc'],
            "P": [0.3, 0.1 + 0.2],
            "flagged": [False, True],
        }

    def test_many_rows_stay_in_order(self, run):
        scores = np.random.default_rng(0).random(300_000).astype(np.float32)
        frame = pd.DataFrame({"id": np.arange(300_000), "p": scores})
        frame.to_parquet("in.parquet", row_group_size=20_000)
        run("apply policy.json in.parquet --output o.csv")
        run("apply policy.json o.csv --output o.parquet --decision again")
        found = pd.read_parquet("o.parquet")
        assert (found.id.astype(int) == frame.id).all()
        assert (found.p == scores.astype(float)).all()
        assert (found.again == (scores.astype(float) > 0.3)).all()
        assert (found.again == (found.flagged == "true")).all()

    def test_json_keeps_its_types(self, run):
        lines = ['{"p": 1.50, "tags": ["a\\"b", 1]}', '{"late": {"x": null}, "p": 0}']
        Path("in.jsonl").write_text("\n".join(lines))
        run("apply policy.json in.jsonl --output o.jsonl")
        assert Path("o.jsonl").read_text().splitlines() == [
            f'{line[:-1]}, "flagged": {flag}}}'
            for line, flag in zip(lines, ("true", "false"), strict=True)
        ]

    def test_a_spreadsheet_finds_no_formula(self, run):
        cells = [
            "=1+1",
            "+cmd|x",
            "-2+3",
            "@SUM(A1)",
            "\t=1",
            " =1",
            "+E1",
            "-$E1",
            "+1 E1",
            "-1,5",
            "+2e-3",
            "a=b",
        ]
        Path("in.csv").write_text(";=x;p\n" + "".join(f'1;"{cell}";-0,5\n' for cell in cells))
        run("apply policy.json in.csv --output o.csv")
        header, *rows = csv.reader(Path("o.csv").read_text().splitlines(), delimiter=";")
        assert header == ["", "'=x", "p", "flagged"]
        assert [row[1] for row in rows] == [f"'{cell}" for cell in cells[:9]] + cells[9:]
        assert {row[2] for row in rows} == {"-0,5"}

    @pytest.mark.parametrize(("content", "flagged"), [("p\n0,5\n0,25\n", 1), ("p\n0.5\n\n1\n", 2)])
    def test_one_column(self, run, content, flagged):
        Path("in.csv").write_text(content)
        found = run("apply policy.json in.csv --output o.csv --json").json
        assert (found["rows"], found["flagged"]) == (2, flagged)

    def test_windows_1252_in_a_column_that_is_only_copied(self, run):
        Path("in.csv").write_bytes(("p,t\n" + "1,a\n" * 30_000 + "0,é\n").encode("cp1252"))
        run("apply policy.json in.csv --output o.csv")
        assert Path("o.csv").read_text("cp1252").endswith("1,a,true\n0,é,false\n")

    def test_a_failure_leaves_the_old_output(self, run):
        Path("in.csv").write_text("p\n1\n\nx\n")
        Path("o.csv").write_text("old")
        assert "in.csv, line 4" in run("apply policy.json in.csv --output o.csv").error
        assert Path("o.csv").read_text() == "old"
        assert "dropped 1 of 2" in run("apply policy.json in.csv --output o.csv --drop-missing").err
        assert Path("o.csv").read_text() == "p,flagged\n1,true\n"
        assert sorted(os.listdir()) == ["in.csv", "o.csv", "policy.json"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate valid.csv", "required: --score"),
        ("evaluate valid.csv --score new", "with --label"),
        ("evaluate none.csv --label a --score b", "none.csv: No such file"),
        (f"evaluate {ROWS} old --score new", "use compare"),
        (f"evaluate {ROWS} new --fp-cost 1", "both --fp-cost and --fn-cost"),
        (f"evaluate {ROWS} new --fp-cost 1 --fn-cost 2 --fn-to-fp 1 2", "one way"),
        (f"evaluate {ROWS} new --fn-to-fp 9 6", "--fn-to-fp .* reversed"),
        (f"evaluate {ROWS} new --fn-to-fp 1/0 6", "invalid number"),
        (f"evaluate {ROWS} new --min-precision 15", "--min-precision .* write 0.15"),
        (f"evaluate {ROWS} new --pos-label maybe", "holds 'No' and 'Yes'"),
        (f"evaluate {ROWS} new --encoding rot13", "invalid encoding"),
        ("evaluate odd.csv --label y --score p --fp-cost 1 --fn-cost 5", "cost 5 could be"),
        ("evaluate odd.csv --label y --score p --sample-weight 5", "line 3, column '5': a weight"),
        (f"compare {ROWS} old old", "twice"),
        (f"compare {ROWS} old new --baseline x", "one of the models"),
        (f"compare {ROWS} old new --by site --max-alerts 5", "with --max-alert-rate"),
        (f"compare {ROWS} old new --metric best_cost", "needs known costs"),
        (f"select {ROWS} new --output o --min-recall 1 --max-fpr 0", "--min-recall 1 together"),
        (f"select {ROWS} new --output o --test odd.csv", "odd.csv has no column"),
        (f"select {ROWS} new --output ./valid.csv", "also an input"),
        (f"select {ROWS} new --output o --report o", "Two outputs"),
        (f"select {ROWS} new --output o --clusters site --scheduler local", "makes no forecast"),
        (f"select {ROWS} new --output o --resamples 50", "Add --test"),
        (f"select {ROWS} new --output o --limit-confidence 0.9", "needs a limit"),
        (f"select {ROWS} new --output o --as-observed --prevalence 0.1", "both --test and"),
        (f"select {ROWS} new --output o --as-observed --test odd.csv", "both --test and"),
        (f"select {ROWS} new --output o --test odd.csv --test link", "--test takes one"),
        (f"compare {ROWS} old new --clusters site --clusters sick", "--clusters takes one"),
        (
            "test valid.csv --label sick --policy policy.json --clusters site --resamples 0",
            "none with --res",
        ),
        (f"select {ROWS} new --output no/o", "no folder"),
        (f"evaluate {ROWS} new --report link", "also an input"),
        (f"evaluate {ROWS} new --report .", "not an ordinary file"),
        ("apply valid.csv odd.csv --output o.csv", "valid.csv: "),
        ("apply policy.json odd.csv --output odd.csv", "also an input"),
        ("apply policy.json odd.csv --output o.xlsx", "must end in"),
        ("apply policy.json odd.csv --output o.csv --decision Y", "already has a column"),
    ],
)
def test_a_users_error_is_one_line_and_writes_nothing(run, valid, policy, line, message):
    Path("odd.csv").write_text("y,p,5\n1,1,1\n0,0,-1\n")
    os.link("valid.csv", "link")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert re.search(message, run(line).error)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_warnings_are_one_line_on_standard_error(run):
    Path("f.csv").write_text("y,p\n0,1\n0,2\n")
    found = run("evaluate f.csv --label y --score p --json --report r.html")
    assert found.json["auc"] is None
    assert re.fullmatch("costsweep: warning: The label column holds only one class.*\n", found.err)


@pytest.mark.parametrize(
    ("line", "pictures"),
    [
        ("evaluate", 4),
        ("compare --score old --by site --resamples 40", 6),
        ("select --output p.json --test test.csv --score old", 4),
    ],
)
def test_the_report_is_one_page_in_which_text_stays_text(run, valid, line, pictures):
    name = "<script>alert('$x^{$')</script>{{7*7}}病"
    valid.assign(site=valid.site + name).rename(columns={"new": name}).to_csv("f.csv", index=False)
    flags = "--label sick --fn-to-fp 2 5 --max-alert-rate 0.4 --report r.html"
    rows = pd.read_csv("f.csv")
    rows.assign(**{x: rows[x] + 1e-9 for x in ("old", name)}).to_csv("test.csv", index=False)
    found = run(f"{line} {flags} --score", name, "--", "f.csv")
    assert (found.status, found.err) == (0, "")
    page = Path("r.html").read_text("utf-8")
    scenario = cs.Scenario(cs.CostRange(fn_to_fp=(2, 5)), max_alert_rate=0.4)
    threshold = cs.best_point(valid.sick == "Yes", valid.new, scenario).threshold
    shown = float(re.search(r"is (\S+) or more", page)[1])
    assert ((valid.new >= shown) == (valid.new >= threshold)).all()
    order = [" or more", "<table", "<img", "A miss costs 2 to 5 times", "most 40%"]
    assert re.search(".*".join(map(re.escape, order)), page, re.DOTALL)
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert [source[:10] for source in sources] == ["data:image"] * pictures
    for text in (page, *(base64.b64decode(x.partition(",")[2]).decode() for x in sources)):
        assert "<script" not in text
    assert "{{7*7}}病" in page


def test_a_report_when_nothing_is_feasible(run, valid):
    run(f"compare {ROWS} old new --min-recall 1 --max-fpr 0.01 --resamples 40 --report r.html")
    assert "No threshold meets all the limits" in Path("r.html").read_text("utf-8")


def test_a_report_on_scores_too_large_to_draw(run):
    Path("f.csv").write_text("y,p\n1,1.7e308\n0,-1.7e308\n0,0.5\n")
    assert run("evaluate f.csv --label y --score p --report r.html").err == ""
    assert "is 1e+308 or more" in Path("r.html").read_text("utf-8")


def test_the_examples_in_the_help_parse(run):
    for command, examples in _EXAMPLES.items():
        assert examples[-1] in run(f"{command} --help").out
        for example in examples:
            assert make_parser().parse_args(example.replace("\\", "").split()).command == command


def in_a_process(setup, *arguments, **options):
    program = f"import runpy, sys; {setup}; runpy.run_module('costsweep', run_name='__main__')"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, **options
    )


def test_help_needs_no_extras_and_their_absence_is_a_short_message(valid):
    extras = "duckdb", "python_calamine", "jinja2", "matplotlib", "scipy", "tqdm", "dask"
    absent = f"sys.modules.update(dict.fromkeys({extras}))"
    assert "examples:" in in_a_process(absent, "--help", check=True).stdout
    found = in_a_process(absent, "evaluate", *ROWS.split(), "new")
    assert (found.returncode, found.stderr.count("\n")) == (2, 1)
    assert "'cli' extra" in found.stderr


def test_the_commands_need_no_data_frame_library(valid, policy):
    for name in ("pandas", "polars"):
        Path(f"{name}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    absent = "sys.path.insert(0, '.')"
    text = Path("valid.csv").read_text()
    for line in (
        "apply policy.json - --score new --output o.parquet",
        "compare - --label sick --score old new --by site --resamples 0",
    ):
        found = in_a_process(absent, *line.split(), input=text)
        assert (found.returncode, found.stderr) == (0, "")


# On Windows, os.kill ends a process without a signal.
SEND = "signal.raise_signal" if os.name == "nt" else "(lambda x: os.kill(os.getpid(), x))"


def test_ctrl_c_in_a_query_ends_quietly(valid):
    """The query would take hours."""
    setup = (
        "import os, signal, threading; from costsweep._app.files.delimited import Delimited; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"stop = threading.Timer(0.3, {SEND}, [signal.SIGINT]); "
        "endless = '(SELECT max(hash(range))::VARCHAR AS c0 FROM range(10000000000000))'; "
        "Delimited.relation = lambda _: stop.start() or endless"
    )
    found = in_a_process(setup, "evaluate", *ROWS.split(), "new", timeout=60)
    assert (found.returncode, found.stdout, found.stderr) == (130, "", "")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGBREAK" if os.name == "nt" else "SIGHUP"])
def test_a_signal_leaves_no_draft_or_copy(run, name):
    Path("policy.json").write_text(cs.Policy.at(0.5).to_json())
    Path("scratch").mkdir()
    setup = (
        "import os, signal, tempfile; from costsweep._app import apply; "
        f"tempfile.tempdir = 'scratch'; signal.signal(signal.{name}, signal.SIG_DFL); "
        f"apply.write_decisions = lambda *_: {SEND}(signal.{name})"
    )
    line = "apply policy.json - --score p --output o.csv"
    found = in_a_process(setup, *line.split(), input="p\n0.7\n")
    assert (found.returncode, found.stderr) == (128 + signal.Signals[name], "")
    assert sorted(map(str, Path().rglob("*"))) == ["policy.json", "scratch"]
