"""Budgets, ranks by saving and the test command, on files."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from cases import simulate
from costsweep._toolkit.presentation import describe_differences

COSTS = "--tp-cost 2 --fp-cost 2 --fn-cost amount"
SELECT = (
    f"select valid.csv --label y --score old new {COSTS} --max-alerts 5 --per day --output p.json"
)
TEST = "test test.csv --label y"
SCENARIO = cs.Scenario(cs.Costs(tp=2, fp=2, fn="amount"), max_alerts=5, per="day")


def write(name, seed):
    (y, new), rng = simulate(3000, seed=seed), np.random.default_rng(seed + 9)
    rows = pd.DataFrame({"y": y, "new": new, "old": (new + rng.random(3000)).round(1) / 2})
    rows["amount"], rows["ward"] = rng.lognormal(3, 1.2, 3000), rng.choice(["<i>", "b"], 3000)
    rows["day"] = [f"2025-03-{day:02}" for day in rng.integers(1, 31, 3000)]
    rows.to_csv(name, index=False)
    return rows


@pytest.fixture
def files(run):
    return write("valid.csv", 0), write("test.csv", 1)


def stored():
    return cs.Policy.from_json(Path("p.json").read_text())


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", Path(page).read_text("utf-8"))).split())


@pytest.mark.parametrize("rank", ["score", "saving"])
def test_the_whole_job(run, files, rank):
    valid, test = files
    assert run(f"{SELECT} --rank {rank} --test test.csv --report select.html").status == 0
    policy = cs.select(valid.y, valid[["old", "new"]], SCENARIO, rank=rank, cost_data=valid)
    assert stored() == policy
    assert ("its expected saving from" in words_of("select.html")) == (rank == "saving")
    assert "Each 'day' has at most 5 alerts" in words_of("select.html")

    alone = policy.evaluate(test.y, test, by=test.ward, cost_data=test, resamples=1000, seed=0)
    assert run(f"{TEST} --policy p.json --by ward --json").json == alone.to_dict()
    both = {"old=0.6": cs.Policy.at(0.6, SCENARIO, model="old"), "p": policy}
    expected = cs.compare_policies(test.y, test, both, cost_data=test, seed=0)
    line = f"{TEST} --policy p.json --threshold old=0.6"
    assert run(f"{line} --json").json == expected.to_dict()
    printed = run(f"{line} --by ward --report test.html --title", "March <b>").out
    assert printed.startswith("'p' costs least on test.csv (3,000 rows).")
    assert str(expected) in printed
    page = words_of("test.html")
    assert all(
        x in page for x in (*describe_differences(expected), "March <b>", "<i>", "as probabilities")
    )
    assert not re.search("<[bi]>", Path("test.html").read_text("utf-8"))

    assert run("apply p.json test.csv --output out.csv").status == 0
    decided = pd.read_csv("out.csv")
    assert np.array_equal(decided.flagged, policy.predict(test, cost_data=test))
    assert decided.groupby("day").flagged.sum().max() == 5


@pytest.mark.parametrize(
    "command", ["evaluate --score new", "compare --score new old --by ward --resamples 40"]
)
def test_a_budget_reaches_the_other_commands_and_their_pages(run, files, command):
    test = files[1]
    found = run(
        f"{command} --label y {COSTS} --max-alerts 5 --per day --json --report r.html test.csv"
    ).json
    best = cs.best_point(test.y, test.new, SCENARIO, cost_data=test)
    assert best.to_dict() in (found["best"], *found["best"])
    assert f"Real cases {best.tp:g} {best.fn:g}" in words_of("r.html")


def test_the_page_says_what_miscalibration_costs(run, files):
    test = files[1]
    run("evaluate test.csv --label y --score new --fp-cost 1 --fn-cost 9 --report r.html")
    found = cs.calibration(test.y, test.new, cs.Costs(fp=1, fn=9))
    assert f"for every {100 * found.observed_to_expected:.4g} that there are" in words_of("r.html")
    assert f"cost {1e4 * found.excess_cost:,.0f} more per 10,000 cases" in words_of("r.html")
    run("evaluate test.csv --label y --score amount --report r.html")
    assert "as probabilities" not in words_of("r.html")


def test_flags_change_only_their_part_of_a_stored_scenario(run, files):
    test = files[1]
    run(SELECT)
    found = run(f"{TEST} --policy p.json --min-precision 0.99 --resamples 0 --json")
    point = json.loads(found.out)["point"]
    assert (found.status, point["violated"]) == (1, ["min_precision"])
    assert point["cost"] == stored().evaluate(test.y, test, cost_data=test).point.cost
    assert "failed its test" in found.err


def test_the_verdict_passes_over_a_cheaper_policy_that_breaks_a_limit(run, files):
    line = f"{TEST} --fp-cost 1 --fn-cost 9 --resamples 0 --threshold new=0.6 new=0.9"
    assert run(f"{line} --max-alert-rate 0.1").out.startswith(
        "Of the policies that did not fail, 'new=0.9' costs"
    )
    assert run(f"{line} --max-alert-rate 0.001").out.startswith("Every policy failed")


def test_float32_scores_get_the_same_decisions_from_text(run):
    rows = pd.DataFrame({"y": [1, 1, 1, 0], "s": np.float32([0.9, 0.1, 0.1, 0.05])})
    rows.to_parquet("a.parquet"), rows.to_csv("a.csv", index=False)
    for chosen_on in ("a.parquet", "a.csv"):
        line = f"select {chosen_on} --label y --score s --fp-cost 1 --fn-cost 5 --output p.json"
        assert run(line).status == 0
        for name in ("a.parquet", "a.csv"):
            assert run(f"apply p.json {name} --output out.csv --json").json["flagged"] == 3


def test_a_policy_brings_its_positive_label(run):
    Path("test.csv").write_text("y,s\nill,2\nwell,1\n")
    run(
        "select test.csv --label y --pos-label ill --score s --fp-cost 1 --fn-cost 5 --output "
        "p.json"
    )
    assert run(f"{TEST} --policy p.json --resamples 0 --json").json["point"]["tp"] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (TEST, "--policy or --threshold"),
        (f"{TEST} --threshold new", "such as news=5"),
        (f"{TEST} --threshold new=nan", "such as news=5"),
        (f"{TEST} --threshold new=1 new=1", "twice"),
        (f"{TEST} --threshold nwe=1", "nwe"),
        (f"{TEST} --threshold new=1 --per day", "--per needs --max-alerts"),
        (f"{TEST} --threshold new=1 --as-observed", "there is none"),
        (f"{TEST} --threshold new=1 --title x", "Add --report"),
        (f"{TEST} --policy p.json --report p.json", "p.json"),
        (f"{TEST} --policy p.json --prevalence 0.1", "--resamples 0"),
        (f"{TEST} --policy p.json other.json", "differ in their min_recall"),
        ("apply p.json bare.csv --output o.csv", "amount"),
        (
            "select valid.csv --label y --score new --rank saving --output q.json",
            "--rank saving needs known costs",
        ),
        (f"{SELECT} --limit-confidence 0.9", "needs a limit to keep"),
    ],
)
def test_errors(run, files, line, message):
    run(f"{SELECT} --rank saving")
    Path("other.json").write_text(
        cs.Policy.at(1, cs.Scenario(SCENARIO.costs, min_recall=0.1), model="old").to_json()
    )
    files[1][["new", "day"]].to_csv("bare.csv")
    assert message in run(line).error


@pytest.mark.parametrize(
    "limits", ["--max-alerts 300", "--min-precision 0.3 --max-alert-rate 0.4", ""]
)
def test_the_page_maps_the_winner_around_the_stated_limits(run, files, limits):
    run(
        f"compare test.csv --label y --score old new --fn-to-fp 6 9 --resamples 0 {limits} "
        f"--report r.html"
    )
    found = re.search(
        r"Of (\d+) pairs of limits .* \u201cnew\u201d is best under (\d+)", words_of("r.html")
    )
    assert (found and found.groups()) == {"--max-alerts 300": ("15", "15"), "": None}.get(
        limits, ("25", "25")
    )
    assert ("The best model under other limits" in words_of("r.html")) == bool(limits)


def test_compare_ranks_by_saving(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"y": rng.random(500) < 0.2, "loss": rng.integers(2, 90, 500), "day": range(500)}
    )
    rows.assign(a=rng.normal(rows.y), b=rng.normal(rows.y), day=rows.day // 50).to_csv("f")
    line = (
        "f --label y --score a b --fp-cost 9 --fn-cost loss --rank saving --per day --max-alerts 5"
    )
    policy = run(f"select {line} --output p.json --json").json["policy"]
    found = run(f"compare {line} --report r.html --json").json
    assert (found["model"][0], found["best"][0]["threshold"]) == (
        policy["model"],
        policy["threshold"],
    )
    assert "Flag a case when its expected saving from" in words_of("r.html")
    assert "highest scores" not in words_of("r.html")
