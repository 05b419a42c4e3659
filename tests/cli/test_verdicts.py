"""A test passes, fails or is too close to call, and only a failure changes the exit status."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs

COSTS = "--fp-cost 1 --fn-cost 9"


def write(name, seed=0, size=4000, share=0.1, gap=1.5):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < share
    rows = {"y": y * 1, "p": rng.normal(gap * y), "day": np.arange(size) * 40 // size}
    frame = pd.DataFrame(rows | {"amount": rng.lognormal(2, 1.2, size).round(2)})
    frame.to_csv(name, index=False)
    return frame


def counted(name, tp, fp, fn, tn):
    """Rows on which a threshold of 1 gives these counts."""
    lines = ["1,1"] * tp + ["0,1"] * fp + ["1,0"] * fn + ["0,0"] * tn
    Path(name).write_text("\n".join(["y,p", *lines]))


def first_paragraph(result):
    return " ".join(result.out.partition("\n\n")[0].split())


def grade(result):
    text = first_paragraph(result)
    found = (
        "close"
        if "too close" in text
        else "passed"
        if "passed" in text or "kept" in text
        else "failed"
    )
    assert result.status == (found == "failed"), result
    return found


CHECKS = [
    ("min_precision", 0.5, (100, 100, 100, 1700), (96, 104, 104, 1696), (70, 130, 130, 1670)),
    ("min_recall", 0.5, (100, 100, 100, 1700), (96, 100, 104, 1700), (70, 100, 130, 1700)),
    ("max_alert_rate", 0.1, (100, 100, 100, 1700), (100, 108, 100, 1692), (100, 170, 100, 1630)),
    ("max_alerts", 200, (100, 100, 100, 1700), (100, 108, 100, 1692), (100, 170, 100, 1630)),
    ("max_fpr", 0.05, (100, 90, 100, 1710), (100, 96, 100, 1704), (100, 140, 100, 1660)),
]


@pytest.mark.parametrize("command", ["test", "monitor"])
@pytest.mark.parametrize(("limit", "bound", "met", "just_broken", "broken"), CHECKS)
def test_each_limit_has_three_verdicts(run, command, limit, bound, met, just_broken, broken):
    scenario = cs.Scenario(cs.Costs(fp=1, fn=5), **{limit: bound})
    Path("a.json").write_text(cs.Policy.at(1, scenario, model="p").to_json())
    for expected, counts in (("passed", met), ("close", just_broken), ("failed", broken)):
        counted("a.csv", *counts)
        assert grade(run(f"{command} a.csv --label y --policy a.json")) == expected


@pytest.mark.parametrize("command", ["test", "monitor"])
@pytest.mark.parametrize(("fp", "expected"), [(95, "passed"), (105, "close"), (170, "failed")])
def test_costing_more_than_flagging_nobody(run, command, fp, expected):
    Path("a.json").write_text(cs.Policy.at(1, cs.Costs(fp=1, fn=1), model="p").to_json())
    counted("a.csv", 100, fp, 100, 1700)
    result = run(f"{command} a.csv --label y --policy a.json")
    assert (
        "had no limits" in result.out
        if (command, fp) == ("monitor", 95)
        else grade(result) == expected
    )


def test_a_limit_that_was_just_met_seldom_fails_on_like_rows(run):
    write("valid.csv", size=100_000)
    assert (
        run(
            f"select valid.csv --label y --score p {COSTS} --min-precision 0.5 --output a.json"
        ).status
        == 0
    )
    grades = []
    for seed in range(1, 31):
        write("new.csv", seed)
        grades.append(grade(run("test new.csv --label y --policy a.json --resamples 200")))
    assert grades.count("close") >= 6
    assert grades.count("failed") <= 3


@pytest.mark.parametrize("json_flag", ["", "--json"])
def test_a_policy_that_fails_replaces_nothing(run, json_flag):
    write("valid.csv"), write("test.csv", 1, gap=0.3)
    line = f"select valid.csv --label y --score p {COSTS} --min-precision 0.4 "
    line += f" --test test.csv {json_flag}"
    Path("in_use.json").write_text("as it was")
    result = run(f"{line} --output in_use.json --report r.html")
    assert (result.status, Path("in_use.json").read_text()) == (1, "as it was")
    assert "failed its test" in result.out + result.err
    assert "Not recommended" in Path("r.html").read_text("utf-8")
    assert (run(f"{line} --output new.json").status, Path("new.json").exists()) == (1, False)


def test_a_failed_baseline_does_not_fail_the_stored_policy_or_save_it(run):
    counted("a.csv", 100, 100, 100, 1700)
    scenario = cs.Scenario(cs.Costs(fp=1, fn=5), min_precision=0.4)
    for name, threshold in (("good", 1), ("bad", 0)):
        Path(f"{name}.json").write_text(cs.Policy.at(threshold, scenario, model="p").to_json())
    assert run("test a.csv --label y --policy good.json --threshold p=0").status == 0
    result = run("test a.csv --label y --policy bad.json --threshold p=1")
    assert (result.status, "The test of 'bad' failed" in first_paragraph(result)) == (1, True)


@pytest.mark.parametrize("command", ["select", "test"])
def test_reweighting_does_not_hide_a_fall_in_real_cases(run, command):
    (
        write("valid.csv", size=20_000),
        write("like.csv", 1, 20_000),
        write("rare.csv", 1, 20_000, 0.02),
    )
    choose = f"select valid.csv --label y --score p {COSTS} --prevalence 0.1 "
    choose += "--min-precision 0.2 --output a.json"
    assert run(choose).status == 0
    line = f"{choose} --test" if command == "select" else "test --label y --policy a.json --seed 0"
    assert grade(run(line, "like.csv")) == "passed"
    result = run(line, "rare.csv")
    assert grade(result) == "failed"
    assert "As the rows are, it broke" in first_paragraph(result)


def test_rows_that_were_sampled_alike_need_pass_only_reweighted(run):
    write("valid.csv", share=0.5), write("test.csv", 1, share=0.5)
    flags = f"{COSTS} --prevalence 0.02 --max-alert-rate 0.1 --output a.json --test test.csv"
    assert grade(run(f"select valid.csv --label y --score p {flags}")) == "passed"
    assert grade(run("test test.csv --label y --policy a.json --as-observed")) == "failed"
    stored = json.loads(Path("a.json").read_text())
    assert stored["validation"]["observed"][0] == pd.read_csv("valid.csv").y.sum()


def test_the_validation_rows_are_no_test(run):
    valid, other = write("valid.csv"), write("other.csv", 1)
    line = f"select valid.csv --label y --score p {COSTS} --output a.json --test t.csv"
    for rows in (valid.sample(frac=1), valid[:500], pd.concat([valid[:1500], other])):
        rows.to_csv("t.csv", index=False)
        assert "was chosen on" in run(line).error
    for digits in (1, 3, 4, 17):  # coarse scores are shared by chance
        valid.round(digits).to_csv("valid.csv", index=False)
        other.round(digits).to_csv("t.csv", index=False)
        assert grade(run(line)) == "passed"
    assert "This is no test" in run("test valid.csv --label y --policy a.json").out
    assert grade(run("test t.csv --label y --policy a.json")) == "passed"


def test_rows_of_one_class_are_no_test(run):
    write("valid.csv"), counted("none.csv", 0, 5, 0, 50)
    assert "all negative" in run("test none.csv --label y --threshold p=1").error
    line = f"select valid.csv --label y --score p {COSTS} --output a.json --test none.csv"
    assert "all negative" in run(line).error


def test_each_stored_policy_keeps_its_own_budget(run):
    rows, policies = write("a.csv"), {}
    for name, budget in (("five", 5), ("ten", 10)):
        scenario = cs.Scenario(cs.Costs(fp=1, fn=9), max_alerts=budget, per="day")
        policies[name] = cs.Policy.at(0.5, scenario, model="p")
        Path(f"{name}.json").write_text(policies[name].to_json())
    line = "test a.csv --label y --policy five.json ten.json --json"
    expected = cs.compare_policies(rows.y, rows, policies, cost_data=rows, seed=0)
    assert run(line).json["difference_low"] == pytest.approx(expected.difference_low)

    def alerts(flags):
        found = run(f"{line} {flags}").json["held_out"]
        return {name: x["point"]["tp"] + x["point"]["fp"] for name, x in found.items()}

    assert alerts("--threshold p=0.5") == {"five": 200, "ten": 400, "p=0.5": 200}
    assert alerts("--max-alerts 7") == {"five": 280, "ten": 280}
    assert alerts("--min-recall 0.01 --by day") == {"five": 200, "ten": 400}
    assert run(line, "--report", "r.html").status == 0


def test_select_says_what_ranking_by_saving_would_add(run):
    write("valid.csv"), write("test.csv", 1)
    line = (
        "select valid.csv --label y --score p --fp-cost 3 --output a.json --test test.csv --fn-cost"
    )
    by_score, by_saving = (
        run(f"{line} amount --json --rank {x}").json["held_out"]["point"]["total_saving"]
        for x in ("score", "saving")
    )
    said = f"would save {by_saving - by_score:,.4g} more".replace("e+03", "")
    assert by_saving > 1.05 * by_score
    assert said in " ".join(run(f"{line} amount --report r.html").out.split())
    assert said in Path("r.html").read_text("utf-8")
    for flags in ("9", "amount --rank saving", "amount --max-fpr 0.2 --limit-confidence 0.9"):
        assert "would save" not in run(f"{line} {flags}").out
    rows = pd.read_csv("valid.csv")
    rows.assign(amount=rows.amount * rows.y).to_csv("valid.csv", index=False)
    assert "would save" not in run(f"{line} amount").out
