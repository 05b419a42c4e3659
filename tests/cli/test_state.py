"""One log: what apply writes is what --earlier, --state and monitor read."""

import math
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from costsweep._app.log import State
from streams import COSTS, every_rule, simulated

APPLY = "apply policy.json batch.csv --output out.csv --state state.csv"
DAILY = cs.Scenario(COSTS, max_alerts=2, per=timedelta(days=1), time="at", queue="arrival")


def store(scenario=DAILY, threshold=0.5):
    Path("policy.json").write_text(cs.Policy.at(threshold, scenario, model="p").to_json())


def batch(*hours, first_id=0):
    times = pd.Timestamp("2025-03-03") + pd.to_timedelta(hours, "h")
    ids = first_id + np.array(hours, int)
    pd.DataFrame({"id": ids, "at": times, "p": 0.6 + ids / 1e4}).to_csv("batch.csv", index=False)


def decided(run, line=APPLY):
    done = run(line)
    assert done.status == 0, done.err
    return pd.read_csv("out.csv").flagged.tolist()


@every_rule
def test_runs_with_a_state_match_one_replay_also_when_each_is_retried(run, rule):
    stream = simulated(rule, 240, days=12, seed=len(rule))
    rows = pd.DataFrame(stream.columns).assign(p=stream.y_score).iloc[stream.in_order()]
    store(stream.scenario, 0.3)
    step = 30 if stream.scenario.per is not None and stream.scenario.queue == "ranked" else 27
    state, flagged = ("state.csv", "state.parquet", "state.jsonl")[len(rule) % 3], []
    line = APPLY.replace("state.csv", state)
    for i, (_, part) in enumerate(rows.groupby(rows.time // step)):
        part.to_csv("batch.csv", index_label="id")
        flagged += (now := decided(run, line))
        if i % 2:
            assert decided(run, line) == now
    assert sorted(rows.index[flagged]) == sorted(stream.alerts(0.3))


def test_the_state_forgets_and_then_refuses_an_old_batch(run):
    store()
    for day in range(8):
        batch(*range(24 * day, 24 * day + 3))
        assert decided(run) == [True, True, False]
    assert len(pd.read_csv("state.csv")) <= 8
    batch(0, 1, 2)
    assert "may have been decided before" in run(APPLY).error


def test_a_late_row_takes_a_place_in_its_own_day(run):
    store()
    batch(5, 30)
    assert decided(run) == [True, True]
    batch(3, 4, 31, 32)
    assert decided(run) == [True, False, True, False]


def test_rows_that_come_again_spend_nothing(run):
    store()
    batch(0)
    assert decided(run) == [True]
    before = Path("state.csv").read_bytes()
    assert "decided before" in run(APPLY).err
    batch(0, 1)
    assert "would count twice" in run(APPLY).error
    batch(0)
    store(threshold=0.9)
    assert "would now get other decisions" in run(APPLY).error
    assert Path("state.csv").read_bytes() == before


def test_a_state_starts_from_earlier_outputs_and_never_replaces_one(run):
    store()
    batch(0)
    run("apply policy.json batch.csv --output first.csv")
    batch(1, 2)
    assert "would lose its rows" in run(APPLY.replace("state.csv", "first.csv")).error
    assert decided(run, f"{APPLY} --earlier first.csv") == [True, False]
    batch(3, 25)
    assert "only for starting" in run(f"{APPLY} --earlier first.csv").error
    assert decided(run, APPLY.replace("--state", "--earlier")) == decided(run) == [False, True]


def test_a_table_without_decisions_must_hold_alerts_alone(run):
    store()
    batch(5, 6)
    line = APPLY.replace("--state", "--earlier")
    Path("state.csv").write_text("at\n2025-03-03 01:00\n")
    assert decided(run, line) == [True, False]
    Path("state.csv").write_text("at\n" + "2025-03-03 01:00\n" * 3)
    assert "cannot hold only alerts" in run(line).error
    Path("state.csv").write_text("at,p\n2025-03-03 01:00,0.1\n")
    assert "'flagged'" in run(line).error


@pytest.mark.parametrize("flags", ["--encoding cp1251 --decimal comma --dates dmy", "--no-header"])
def test_the_state_is_read_whatever_the_flags_for_the_batch(run, flags):
    names = ["1", "2", "3"] if flags == "--no-header" else ["card", "at", "p"]
    scenario = cs.Scenario(COSTS, episode=names[0], time=names[1], snooze=timedelta(days=2))
    store(scenario)
    for day, expected in ((1, True), (2, False), (3, True)):
        text = f"=Жук;0{day}.02.2025;0,9\n" if "dmy" in flags else f"=Жук,2025-02-0{day},0.9\n"
        header = "card;at;p\n" * ("dmy" in flags)
        Path("batch.csv").write_text(header + text, "cp1251" if "dmy" in flags else "utf-8")
        assert run(f"{APPLY} {flags} --score {names[2]} --json").json["flagged"] == expected


def test_a_state_keeps_the_clock_of_typed_times(run):
    store()
    line = APPLY.replace("batch.csv", "batch.parquet")
    times = pd.date_range("2025-03-29 21:30", periods=30, freq="h", tz="Europe/Berlin")
    flagged = []
    for part in (times[:1], times[1:4], times[4:]):
        pd.DataFrame({"at": part, "p": 0.9}).to_parquet("batch.parquet")
        flagged += decided(run, line)
    assert flagged == (pd.Series(times.date).groupby(times.date).cumcount() < 2).tolist()


def test_two_runs_at_once_cannot_both_spend(run, monkeypatch):
    store()
    batch(0)
    write = State.write
    monkeypatch.setattr(State, "write", lambda *x: (write(*x), Path("state.csv").write_text("x")))
    assert "Another run changed" in run(APPLY).error
    assert (Path("state.csv").read_text(), Path("out.csv").exists()) == ("x", False)


KILLED = """
import os, pathlib, sys
from costsweep._app import main
steps = iter(range(int(sys.argv[1]), -1, -1))
def then_die(act):
    return lambda *x: act(*x) if next(steps) else os._exit(9)
os.fsync, pathlib.Path.replace = then_die(os.fsync), then_die(pathlib.Path.replace)
main(sys.argv[2:])
"""


@pytest.mark.parametrize("step", range(4))
def test_a_run_that_is_killed_while_writing_loses_nothing(run, step):
    store()
    batch(0)
    decided(run)
    output = Path("out.csv").read_bytes()
    batch(1, 2, 24)
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    command = [sys.executable, "-c", KILLED, str(step), *APPLY.split()]
    assert (
        subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=False).returncode == 9
    )
    assert Path("out.csv").read_bytes() == output
    assert len(pd.read_csv("state.csv")) == (1 if step < 2 else 3)
    assert decided(run) == [True, False, True]
    batch(25, 26)
    assert decided(run) == [True, False]


def test_monitor_judges_what_apply_wrote_over_several_runs(run):
    store(cs.Scenario(cs.Costs(fp=1, fn=5), max_alerts=2, per="day"))
    Path("am.csv").write_text("id,day,p\n1,1,0.6\n2,1,0.7\n")
    Path("pm.csv").write_text("id,day,p\n3,1,0.8\n4,1,0.9\n")
    Path("checked.csv").write_text("id,y\n1,1\n2,0\n")
    for name in ("am", "pm"):
        run(f"apply policy.json {name}.csv --output {name}_out.csv --state s.csv --decision done")
    line = "monitor am_out.csv pm_out.csv --policy policy.json --join checked.csv --on id --label y"
    found = run(f"{line} --decision done --json").json
    assert (found["precision"]["estimate"], found["total_saving"]["estimate"]) == (0.5, 4)
    assert found["disagreements"] == 4
    assert "was replayed" in run(line).out


def test_an_overspent_log_fails_the_monitor(run):
    store(cs.Scenario(COSTS, max_alerts=1, per="day"))
    Path("log.csv").write_text("day,p,flagged,y\n1,0.6,true,1\n1,0.7,true,1\n")
    done = run("monitor log.csv --policy policy.json --label y")
    assert (done.status, "broke its budget in 1 period" in done.out) == (1, True)


def test_recent_rows_without_an_event_have_no_label_yet(run):
    store(cs.Scenario(COSTS))
    rows = pd.DataFrame({"id": range(10), "at": pd.date_range("2025-03-01", periods=10)})
    rows.assign(p=[0.9, *[0.1] * 8, 0.9], day=range(10)).to_csv("log.csv", index=False)
    Path("events.csv").write_text("id\n0\n1\n8\n")
    line = "monitor log.csv --policy policy.json --join events.csv --on id --unmatched negative"
    assert "--settled-after 0" in run(line).error
    assert "--time" in run(f"{line} --settled-after 4d").error
    assert "a plain number" in run(f"{line} --settled-after 4d --time day").error
    for flags, most in (("0", 2), ("4d --time at", 4), ("4 --time day", 4)):
        found = run(f"{line} --settled-after {flags} --json").json
        assert (found["misses"]["low"], found["misses"]["high"]) == (2, most)
        assert found["precision"]["estimate"] == 0.5


def test_apply_audits_the_librarys_episodes_in_any_batches(run):
    scenario = cs.Scenario(COSTS, episode="stay", time="hour", snooze=math.inf)
    store(scenario)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"hour": np.arange(400), "stay": rng.integers(100, 160, 400)})
    rows["p"] = np.where(rows.stay % 7 == 0, 0.9, rng.random(400) / 3)
    parts = []
    for part in (rows[:150], rows[150:]):
        part.to_csv("batch.csv", index=False)
        decided(run, f"{APPLY} --audit 30% --seed 4")
        parts.append(pd.read_csv("out.csv"))
    log, policy = pd.concat(parts, ignore_index=True), cs.Policy.at(0.5, scenario)
    assert log.audit.tolist() == policy.audit(rows.p, 0.3, seed=4, cost_data=rows).tolist()
    log["y"] = (log.stay % 2).where(log.audit | (log.p > 0.5))
    log.to_csv("log.csv", index=False)
    found = run("monitor log.csv --policy policy.json --label y --audited audit --json").json
    assert found == policy.monitor(log.y, log.p, audited=log.audit, cost_data=log).to_dict()
    assert found["misses"]["estimate"] > 0
