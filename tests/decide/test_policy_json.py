import json
import math
import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import DISTRIBUTIONS, simulate

STORED = Path(__file__).parents[1] / "stored/policies"
RANGE_TEXT = (STORED / "version_1_range.json").read_text()


SAVING_TEXT = (STORED / "version_2_saving.json").read_text()


def test_a_version_2_rank_by_saving_under_a_budget_opens():
    policy = cs.Policy.from_json(SAVING_TEXT)
    assert policy.scenario == cs.Scenario(
        cs.Costs(tp=1, fp=1, fn="amount"), max_alerts=2, per="day"
    )
    assert (policy.model, policy.rank, policy.threshold) == ("new", "saving", 9)
    data = {"amount": [10, 18, 20, 99, 50, 60, 70], "day": list("aaaabbb")}
    flagged = policy.predict([0.9, 0.7, 0.7, 0.6, 0.9, 0.9, 0.9], cost_data=data)
    assert flagged.tolist() == [True, False, True, False, False, True, True]
    assert cs.Policy.from_json(policy.to_json()) == policy


def as_latest(text):
    stored = json.loads(text)
    validation = stored["validation"] | {"observed": None, "columns": None, "local_offsets": False}
    validation |= {"candidate_rate": None, "nested": []}
    carry_over = None in (stored["scenario"]["per"], stored["scenario"]["episode"])
    scenario = stored["scenario"] | {"zone": None, "onset": None, "carry_over": carry_over}
    return stored | {"version": 4, "forecast": None, "validation": validation, "scenario": scenario}


def test_a_version_3_policy_keeps_its_rule():
    text = (STORED / "version_3_stream.json").read_text()
    policy, day = cs.Policy.from_json(text), timedelta(days=1)
    rule = {
        "time": "at",
        "queue": "arrival",
        "episode": "card",
        "snooze": day / 4,
        "carry_over": False,
    }
    assert policy.scenario == cs.Scenario(cs.Costs(fp=1, fn=9), max_alerts="staff", per=day, **rule)
    hours = np.array([0, 5, 6, 7, 24]) * np.timedelta64(1, "h") + np.datetime64("2024-03-01")
    rows = {"at": hours, "card": list("aaabb"), "staff": [2, 2, 2, 2, 1]}
    assert policy.predict([0.9] * 5, cost_data=rows).tolist() == [True, False, True, False, True]
    assert json.loads(policy.to_json()) == as_latest(text)


def test_a_version_3_policy_keeps_its_range_of_prevalence():
    text = (STORED / "version_3_drift.json").read_text()
    policy = cs.Policy.from_json(text)
    assert (policy.scenario.prevalence, policy.threshold) == ((0.1, 0.5), 0.65)
    assert json.loads(policy.to_json()) == as_latest(text)


@pytest.mark.parametrize("snooze", [None, 0, 2.5, math.inf, timedelta(days=9999, microseconds=1)])
def test_lengths_round_trip(snooze):
    policy = cs.Policy.at(1, cs.Scenario(time="at", episode="stay", snooze=snooze))
    assert cs.Policy.from_json(policy.to_json()).scenario.snooze == snooze


def test_a_version_2_threshold_set_by_hand_opens():
    policy = cs.Policy.from_json((STORED / "version_2_by_hand.json").read_text())
    scenario = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), max_alerts=3)
    assert policy == cs.Policy.at(5, scenario, model="news", pos_label="ill")


def test_a_version_1_policy_decides_in_float64_as_it_did_and_warns():
    policy = cs.Policy.from_json(RANGE_TEXT)
    for same in (policy, cs.Policy.from_json(policy.to_json())):
        with pytest.warns(UserWarning, match="in float32 it equals the threshold"):
            assert same.predict([0.3, 0.31]).tolist() == [False, True]
        assert same.predict([0.29, 0.31]).tolist() == [False, True]


def test_a_version_1_range_opens():
    policy = cs.Policy.from_json(RANGE_TEXT)
    costs = cs.CostRange(fn_to_fp=stats.gamma(4, scale=2))
    assert policy.scenario == cs.Scenario(costs, min_precision=0.5, max_alerts=6)
    assert (policy.model, policy.threshold, policy.pos_label) == ("modèle", 0.1 + 0.2, "churn")
    assert policy.schedule == ((0, 1, 0.1 + 0.2), (1, 2, 0.6), (2, math.inf, 0.9))
    held_out = policy.evaluate(["churn", "stay"] * 5, {"modèle": [0.95, 0.5] * 5})
    assert held_out.point.violated == ("max_alerts",)
    assert "held back by the limit of at most 60% of cases" in " ".join(held_out.explain().split())


def test_version_1_fixed_costs_open():
    policy = cs.Policy.from_json((STORED / "version_1_fixed.json").read_text())
    costs = cs.Costs(tp=10, fp=10, fn="amount")
    assert policy.scenario == cs.Scenario(costs, max_fpr=0.25, prevalence=0.01)
    assert (policy.model, policy.threshold, policy.schedule) == (None, math.inf, None)


def test_a_version_1_pair_opens():
    policy = cs.Policy.from_json((STORED / "version_1_pair.json").read_text())
    assert policy.scenario == cs.Scenario(cs.CostRange(t=(0.25, 0.75)), min_recall=0.5)
    assert (policy.model, policy.pos_label, policy.threshold) == (3, 2, 4)
    assert policy.threshold_for(cs.Costs(fp=1, fn=2)) == 2


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_thresholds_round_trip_bit_for_bit(score):
    policy = cs.Policy.from_json(cs.select([1, 0], [score, score], cs.Costs(fp=1, fn=2)).to_json())
    assert policy.threshold.hex() == (score + 0.0).hex()


@pytest.mark.parametrize(
    "costs",
    [*DISTRIBUTIONS, cs.CostRange(fn_to_fp=stats.truncnorm(-2, np.inf, loc=9, scale=2))],
    ids=repr,
)
def test_a_policy_round_trips(costs):
    rows = simulate(20_000)
    policy = cs.select(*rows, cs.Scenario(costs, max_alerts=900), pos_label=np.int64(1))
    text = policy.to_json()
    assert len(text) < 10_000
    for twin in (cs.Policy.from_json(text), pickle.loads(pickle.dumps(policy))):
        assert (twin, twin.to_json()) == (policy, text)
        assert twin.evaluate(*rows).explain() == policy.evaluate(*rows).explain()
    assert set(policy.to_dict()) == {
        "model",
        "threshold",
        "scenario",
        "pos_label",
        "schedule",
        "rank",
        "forecast",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_resaved_by_an_editor_opens(encoding):
    resaved = RANGE_TEXT.replace("\n", "\r\n").encode(encoding)
    assert cs.Policy.from_json(resaved) == cs.Policy.from_json("\ufeff" + RANGE_TEXT)


def test_what_cannot_be_stored_is_refused():
    histogram = stats.rv_histogram(([1, 2], [0.1, 0.2, 0.3]))()
    with pytest.raises(ValueError, match="by its name in scipy"):
        cs.select([0, 1], [0, 1], cs.CostRange(t=histogram)).to_json()
    with pytest.raises(ValueError, match="cannot hold the label"):
        cs.select([b"n", b"y"], [0, 1], None, pos_label=b"y").to_json()


def edited(path, value, text=RANGE_TEXT):
    document = parent = json.loads(text)
    for key in path[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(document)


LAW = ("scenario", "costs", "fn_to_fp")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy.json", "not a policy's JSON"),
        ("[]", "not a policy"),
        ("[" * 100_000, "not a policy's JSON"),
        (RANGE_TEXT[:200], "damaged"),
        (RANGE_TEXT.replace('"threshold"', '"threshold": 1, "threshold"'), "repeated"),
        (edited(["rank"], "money", SAVING_TEXT), "rank is neither"),
        (edited(["rank"], "score", SAVING_TEXT), "has no risks"),
        (edited(["risks"], None, SAVING_TEXT), "risks is not rows"),
        (edited(["risks", 0, 1], 1.5, SAVING_TEXT), "not shares that fall"),
        (edited(["risks", 1, 0], 9, SAVING_TEXT), "not shares that fall"),
        (edited(["precision"], "int8", SAVING_TEXT), "precision is not"),
        (edited(["scenario", "per"], "day"), r"has the keys \['per'\]"),
        (edited(["validation"], None), "validation is not an object"),
        (edited(["version"], 5), "version 5.*Upgrade costsweep"),
        (edited(["version"], "1"), "version is not valid"),
        (edited(["threshold"], None), "threshold must be a number"),
        (edited(["threshold"], math.nan), "threshold is NaN"),
        (edited(["threshold"], 10**400), "damaged"),
        (edited(["treshold"], 1), r"has the keys \['treshold'\]"),
        (edited(["scenario", "min_precision"], 50), "min_precision must be a share"),
        (edited(["scenario", "costs"], {"tp": 0, "fp": 1, "fn": [1], "tn": 0}), "a cost is a list"),
        (edited([*LAW, "law"], "test"), "no distribution 'test'"),
        (edited([*LAW, "law"], "poisson"), "no distribution"),
        (edited([*LAW, "parameters", "a"], -1), "valid value"),
        (edited(["schedule", 1], ...), "does not cover"),
        (edited(["schedule", 2], ...), "does not cover"),
        (edited(["schedule", 1, 2], 0.95), "does not cover"),
        (edited(["validation", "positives"], 0), "positives must be above 0"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_or_newer_policy_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        cs.Policy.from_json(text)


def paths(node, path=()):
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


@pytest.mark.parametrize("text", [RANGE_TEXT, SAVING_TEXT], ids=["version 1", "version 2"])
def test_no_member_can_be_garbled_or_lost_unnoticed(text):
    for path in paths(json.loads(text)):
        may_be_absent = path[-2:-1] in (("binding",), ("risks",))  # any list of these is valid
        for junk in ({"x": 1}, [[]], *([] if may_be_absent else [...])):
            with pytest.raises(ValueError, match=r"damaged|not a policy"):
                cs.Policy.from_json(edited(path, junk, text))


def test_a_path_is_not_a_policys_text():
    with pytest.raises(TypeError, match="read_bytes"):
        cs.Policy.from_json(STORED / "version_1_range.json")
