"""From a stored policy or ladder to decisions, a query, an audit and its monitoring."""

import html
import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import costsweep as cs

COSTS = "--label fraud --score p --tp-cost 2 --fp-cost 2 --fn-cost amount"
QUEUE = "--max-alerts 8 --per 1d --time at --queue arrival"
MONITOR = "monitor --policy policy.json --label fraud"


@pytest.fixture
def rows(run):
    rng, size = np.random.default_rng(0), 3000
    fraud = rng.random(size) < 0.08
    table = pd.DataFrame({"id": np.arange(size), "fraud": fraud.astype(int)})
    table["p"] = (1 / (1 + np.exp(2 - rng.standard_normal(size) - 2 * fraud))).round(3)
    table["amount"] = rng.lognormal(3.5, 1, size).round(2)
    table["at"] = pd.Timestamp("2025-03-03") + pd.to_timedelta(np.arange(size) * 10, "min")
    table["week"] = table.id // 1008
    table.to_csv("all.csv", index=False)
    table.drop(columns="fraud").to_csv("new.csv", index=False)
    return table


def choose(run, more=""):
    assert run(f"select all.csv {COSTS} --output policy.json {more}").status == 0
    return cs.Policy.from_json(Path("policy.json").read_text())


def checked(run, rows, more=""):
    """Only the alerts and the audit get labels."""
    policy = choose(run, more)
    done = run("apply policy.json new.csv --audit 10% --seed 1 --output decided.csv --json").json
    decided = pd.read_csv("decided.csv", parse_dates=["at"])
    assert (done["flagged"], done["audit"]) == (decided.flagged.sum(), decided.audit.sum())
    decided["fraud"] = rows.fraud.where(decided.flagged | decided.audit)
    expected = policy.monitor(
        decided.fraud, decided, audited=decided.audit, by=decided.week, cost_data=decided
    )
    return decided, expected


def test_the_query_and_apply_agree_and_the_priority_is_the_saving(run, rows):
    policy = choose(run, f"{QUEUE} --rank saving")
    run("apply policy.json new.csv --priority saving --output decided.csv")
    decided = pd.read_csv("decided.csv")
    assert decided.saving.tolist() == pytest.approx(
        policy.priority(rows, cost_data=rows), rel=1e-14
    )
    database = duckdb.connect()
    database.execute("CREATE TABLE payments AS FROM 'new.csv'")
    found = database.sql(run("sql policy.json --table payments").out).df().sort_values("id")
    assert found.flagged.tolist() == decided.flagged.tolist()
    assert 0 < decided.flagged.sum() < (decided.saving >= policy.threshold).sum()


def test_a_ladder_is_applied_in_batches(run, rows):
    limits = cs.Scenario(max_alerts=8, per=pd.Timedelta(days=1), time="at", queue="arrival")
    actions = [
        cs.Action("approve", cost_if_negative=0, cost_if_positive="amount"),
        cs.Action("=review", cost_if_negative=2, cost_if_positive=2, limits=limits),
        cs.Action("decline", cost_if_negative=20, cost_if_positive=0),
    ]
    ladder = cs.action_ladder(rows.fraud, rows.p, actions, cost_data=rows)
    Path("ladder.json").write_text(ladder.to_json())
    rows[:1500].to_csv("first.csv", index=False)
    rows[1500:].to_csv("second.csv", index=False)
    assert "--score" in run("apply ladder.json first.csv --output a.csv").error
    assert "'approve' for" in run("apply ladder.json first.csv --score p --output a.csv").out
    run("apply ladder.json second.csv --score p --earlier a.csv --output b.parquet")
    expected = ladder.predict(rows.p, cost_data=rows)
    assert pd.read_parquet("b.parquet").action.tolist() == expected[1500:].tolist()
    assert expected[1500:].tolist() != ladder.predict(rows.p[1500:], cost_data=rows[1500:]).tolist()
    assert set(pd.read_csv("a.csv").action) == {"approve", "'=review", "decline"}
    assert "AS action" in run("sql ladder.json --table t --score p --dialect postgres").out
    assert "--score" in run("test all.csv --label fraud --policy ladder.json").error
    found = run("test all.csv --label fraud --policy ladder.json --score p --json").json
    assert found["cost"] == pytest.approx(ladder.evaluate(rows.fraud, rows.p, cost_data=rows).cost)


@pytest.mark.parametrize("more", ["--min-recall 0.6", f"{QUEUE} --rank saving"])
@pytest.mark.parametrize("gap", ["", "NA", "null", "parquet", "json"])
def test_monitor_gives_the_librarys_answer_however_a_file_marks_a_gap(run, rows, more, gap):
    decided, expected = checked(run, rows, more)
    name = {"parquet": "march.parquet", "json": "march.jsonl"}.get(gap, "march.csv")
    if gap == "parquet":
        decided.to_parquet(name)
    elif gap == "json":
        decided.to_json(name, orient="records", lines=True, date_format="iso")
    else:
        decided.to_csv(name, index=False, na_rep=gap)
    assert run(f"{MONITOR} {name} --audited audit --by week --json").json == expected.to_dict()


@pytest.mark.parametrize("only_there", [[], ["audit"], ["amount"]])
def test_a_row_with_no_partner_has_no_label(run, rows, only_there):
    decided, expected = checked(run, rows, QUEUE)
    labelled = decided.dropna().sort_values("audit", ascending=False)
    labelled[["id", "fraud", *only_there]].to_csv("checked.csv", index=False)
    decided.drop(columns=["fraud", *only_there]).to_csv("march.csv", index=False)
    joined = "march.csv --join checked.csv --on id"
    assert run(f"{MONITOR} {joined} --audited audit --by week --json").json == expected.to_dict()
    assert "costsweep monitor" in run(f"test {joined} --label fraud --policy policy.json").error


@pytest.mark.parametrize("more", ["", QUEUE])
def test_test_points_to_monitor_and_never_advises_dropping(run, rows, more):
    checked(run, rows, more)[0].to_csv("march.csv", index=False)
    message = run("test march.csv --label fraud --policy policy.json").error
    assert "run 'costsweep monitor'" in message
    assert "--drop-missing" not in message


def test_the_report_draws_each_group_and_keeps_names_as_text(run, rows):
    decided, expected = checked(run, rows, "--min-precision 0.5 --min-recall 0.5")
    decided["week"] = "<b>$" + decided.week.astype(str)
    decided.to_csv("march.csv", index=False)
    shown = run(f"{MONITOR} march.csv --audited audit --by week --report page.html").out
    page = Path("page.html").read_text("utf-8")
    assert (page.count("<img"), page.count("<b>")) == (4, 0)
    text = " ".join(html.unescape(re.sub("<.*?>", " ", page)).split())
    for part in (text, " ".join(shown.split())):
        for sentence in " ".join(expected.explain().split("\n\n")[0].split()).split(". "):
            assert sentence in part
        assert "<b>$2" in part


def test_flags_that_cannot_apply_are_refused(run, rows):
    checked(run, rows)[0].to_csv("march.csv", index=False)
    apply = "apply policy.json --output x.csv"
    assert "Add --audit" in run(f"{apply} new.csv --seed 1").error
    assert "such as 0.02 or 2%" in run(f"{apply} new.csv --audit 2").error
    assert "column 'audit'" in run(f"{apply} decided.csv --audit 0.1").error
    assert "needs true or false" in run(f"{MONITOR} march.csv --audited week").error
    choose(run, "--time at --episode week --snooze 6h")
    assert "Add --unmatched" in run(f"{MONITOR} march.csv --settled-after 0").error
    assert "Drop it" in run(f"{MONITOR} march.csv --time at").error
    assert "cannot apply a snooze" in run("sql policy.json --table t").error


def test_a_range_of_prevalence(run, rows):
    more = "--min-precision 0.4 --prevalence 4%:12% --report page.html"
    assert choose(run, more).scenario.prevalence == (0.04, 0.12)
    assert "the margin for that range costs" in Path("page.html").read_text("utf-8")
    assert "--prevalence runs from" in run(f"evaluate all.csv {COSTS} --prevalence .2:.1").error


def test_a_ladder_is_tested_applied_and_monitored(run, rows):
    limits = cs.Scenario(max_alerts=8, per=pd.Timedelta(days=1), time="at", queue="arrival")
    actions = [
        cs.Action("approve", cost_if_negative=0, cost_if_positive="amount"),
        cs.Action("=review", cost_if_negative=2, cost_if_positive=2, limits=limits),
        cs.Action("decline", cost_if_negative=20, cost_if_positive=0),
    ]
    first = rows[:1500]
    ladder = cs.action_ladder(first.fraud, first[["p"]], actions, cost_data=first)
    Path("ladder.json").write_text(ladder.to_json())
    choose(run, QUEUE)
    line = "test all.csv --label fraud --by week --report out.html --policy ladder.json"
    expected = ladder.evaluate(rows.fraud, rows, cost_data=rows)
    assert run(f"{line} --json").json["total_cost"] == pytest.approx(expected.total_cost)
    assert "passed its test" in run(line).out
    assert "decline" in Path("out.html").read_text()
    assert "its own costs" in run(f"{line} --fp-cost 1 --fn-cost 2").error
    both = run(f"{line} policy.json --json").json
    assert both["held_out"]["ladder"]["point"]["total_cost"] == pytest.approx(expected.total_cost)

    for name, part in (("a", first), ("b", rows[1500:])):
        part.to_csv("part.csv", index=False)
        run(f"apply ladder.json part.csv --state s.csv --audit 5% --output {name}.csv")
    line = "monitor a.csv b.csv --policy ladder.json --label fraud --audited audit --by week"
    found = run(f"{line} --report out.html --json").json
    saved = rows.amount[rows.fraud == 1].sum() - expected.total_cost
    assert (found["total_saving"]["estimate"], found["disagreements"]) == (pytest.approx(saved), 0)
    assert "logged decisions" in Path("out.html").read_text()
