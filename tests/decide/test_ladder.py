"""Ladders with per-row costs and a limited action, and their stored form."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from costsweep._core.errors import muted
from replay import Stream
from streams import PER_ROW, RULES, simulated

STORED = Path(__file__).parents[1] / "stored"
LIMITS = {name: RULES[name] | {"time": "time"} for name in ("arrival", "rota", "ranked")}
LIMITS |= {"rate": {"max_alert_rate": 0.1}, "precision": {"min_precision": 0.5}}


def actions_under(limits, loss="amount"):
    return [
        cs.Action("decline", cost_if_negative=6, cost_if_positive=0),
        cs.Action("approve", cost_if_negative=0, cost_if_positive=loss),
        cs.Action("review", cost_if_negative=1, cost_if_positive=1, limits=cs.Scenario(**limits)),
    ]


def ladder_on(stream, actions):
    with muted():
        return cs.action_ladder(*stream[:2], actions, cost_data=stream.columns)


def cost_of(stream, actions, names):
    by_name = {x.name: (x.cost_if_negative, x.cost_if_positive) for x in actions}
    pairs = enumerate(zip(names, stream.y_true.tolist(), strict=True))
    return sum(stream.value(by_name[name][y], i) for i, (name, y) in pairs)


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize("loss", ["amount", 12])
@pytest.mark.parametrize("seed", range(4))
def test_the_limited_action_has_the_cheapest_threshold_on_its_saving(limit, loss, seed):
    stream, actions = (
        simulated("arrival", 150, seed=seed, days=6),
        actions_under(LIMITS[limit], loss),
    )
    ladder, size = ladder_on(stream, actions), len(stream.y_true)
    with muted():  # at these costs, a saving is the risk
        by_risk = cs.select(*stream[:2], cs.Costs(fp=0, fn=1), rank="saving")
    risk = by_risk.priority(stream.y_score)
    approve, decline = risk * stream.columns.get(loss, loss), (1 - risk) * 6
    fallback = np.where(approve <= decline, "approve", "decline")
    saving = np.minimum(approve, decline) - (risk + (1 - risk))
    queue = Stream(stream.y_true, saving, cs.Scenario(**LIMITS[limit]), stream.columns)
    costs = []
    for threshold in queue.thresholds():
        served = saving >= threshold
        if queue.scenario.per is not None:
            served = np.isin(np.arange(size), queue.alerts(threshold))
        breaks = {"rate": served.sum() > 0.1 * size}
        breaks["precision"] = stream.y_true[served].sum() < 0.5 * served.sum()
        if not breaks.get(limit):
            costs.append(cost_of(stream, actions, np.where(served, "review", fallback)))
    names = ladder.predict(stream.y_score, cost_data=stream.columns)
    assert cost_of(stream, actions, names) == pytest.approx(min(costs))
    assert ladder.cost == pytest.approx(min(costs) / size)
    assert (ladder.thresholds is None) == (loss == "amount" or queue.scenario.per is not None)


@pytest.mark.parametrize("limit", LIMITS)
def test_evaluate_counts_what_predict_decides_on_new_rows(limit):
    actions, new = actions_under(LIMITS[limit]), simulated("arrival", seed=1)
    ladder = ladder_on(simulated("arrival"), actions)
    names = ladder.predict(new.y_score, cost_data=new.columns)
    outcome = ladder.evaluate(*new[:2], cost_data=new.columns)
    assert outcome.action == ("approve", "review", "decline")
    assert outcome.total_cost == pytest.approx(cost_of(new, actions, names))
    for counts, y in ((outcome.positives, True), (outcome.negatives, False)):
        assert counts.tolist() == [np.sum((names == x) & (new.y_true == y)) for x in outcome.action]
    assert json.loads(json.dumps(outcome.to_dict(), allow_nan=False))["action"][0] == "approve"
    assert list(outcome.columns()) == ["action", "positives", "negatives"]


def test_weights_count_as_copies():
    stream, actions = simulated("arrival", 200), actions_under({"max_alert_rate": 0.1})
    weights = np.random.default_rng(0).integers(1, 4, 200)
    copies = stream.take(np.repeat(np.arange(200), weights))
    options = {"sample_weight": weights, "cost_data": stream.columns}
    weighted, copied = cs.action_ladder(*stream[:2], actions, **options), ladder_on(copies, actions)
    assert weighted.cost == pytest.approx(copied.cost)
    expected = copied.evaluate(*copies[:2], cost_data=copies.columns)
    assert weighted.evaluate(*stream[:2], **options).positives == pytest.approx(expected.positives)


def test_a_broken_limit_is_reported():
    stream = simulated("arrival")
    ladder = ladder_on(stream, actions_under({"max_alert_rate": 0.1}))
    reviewed = ladder.predict(stream.y_score, cost_data=stream.columns) == "review"
    busy = stream.take(reviewed | (np.arange(600) < 100))
    outcome = ladder.evaluate(*busy[:2], cost_data=busy.columns)
    assert outcome.violated == ("max_alert_rate",)
    assert "'review' breaks the limit of at most 10% of cases" in " ".join(repr(outcome).split())


@given(st.integers(0, 99), st.integers(1, 79))
def test_batches_and_single_rows_get_the_same_actions(seed, cut):
    stream = simulated("rota", 80, seed=seed, days=3)
    stream = stream.take(np.array(stream.in_order()))
    ladder = ladder_on(stream, actions_under(LIMITS["rota"]))
    whole = ladder.predict(stream.y_score, cost_data=stream.columns)
    earlier = stream.take(np.flatnonzero(whole[:cut] == "review")).columns
    rest = stream.take(np.arange(cut, 80))
    found = ladder.predict(rest.y_score, cost_data=rest.columns, earlier=earlier)
    assert found.tolist() == whole[cut:].tolist()
    row = {name: x[0] for name, x in rest.columns.items()}
    assert ladder.predict(rest.y_score[0], cost_data=row, earlier=earlier) == whole[cut]


@pytest.mark.parametrize("limit", [None, *LIMITS])
@pytest.mark.parametrize("loss", ["amount", 12])
def test_a_ladder_round_trips(limit, loss):
    stream = simulated("arrival")
    ladder = ladder_on(stream, actions_under(LIMITS.get(limit, {}), loss))
    for again in (cs.Ladder.from_json(ladder.to_json()), pickle.loads(pickle.dumps(ladder))):
        assert (again, repr(again)) == (ladder, repr(ladder))
        found, expected = (
            x.evaluate(*stream[:2], cost_data=stream.columns) for x in (again, ladder)
        )
        assert found == expected


def test_a_version_1_ladder_opens():
    text = (STORED / "ladders/version_1.json").read_text()
    ladder = cs.Ladder.from_json(text)
    rows = {"amount": [5, 50, 50, 50, 500], "time": [0, 1, 2, 3, 4]}
    found = ladder.predict([0.1, 0.5, 0.5, 0.5, 0.95], cost_data=rows).tolist()
    assert found == ["approve", "review", "review", "decline", "decline"]
    expected = json.loads(text) | {"version": 2, "local_offsets": False}
    expected |= dict.fromkeys(("model", "forecast", "candidate_rate", "observed", "columns"))
    expected["offered"][1]["limits"] |= {"zone": None, "onset": None, "carry_over": True}
    assert json.loads(ladder.to_json()) == expected


@pytest.mark.parametrize("value", [None, "x", -1, [], [[1]], {}, True, math.nan])
def test_a_damaged_ladder_is_refused_or_works(value):
    stored, refused = json.loads((STORED / "ladders/version_1.json").read_text()), 0
    for key in stored:
        try:
            ladder = cs.Ladder.from_json(json.dumps(stored | {key: value}))
        except ValueError:
            refused += 1
        else:
            assert (
                ladder.predict([0.5], cost_data={"amount": [1], "time": [0]})[0] in ladder.actions
            )
    assert refused >= len(stored) - 4


def test_a_newer_ladder_or_a_policy_is_named():
    text = (STORED / "ladders/version_1.json").read_text()
    with pytest.raises(ValueError, match="Upgrade costsweep"):
        cs.Ladder.from_json(text.replace('"version": 1', '"version": 3'))
    with pytest.raises(ValueError, match=r"Read it with Ladder\.from_json"):
        cs.Policy.from_json(text)
    with pytest.raises(ValueError, match=r"Read it with Policy\.from_json"):
        cs.Ladder.from_json(cs.Policy.at(1).to_json())


@pytest.mark.parametrize("release", ["1", "2"])
def test_a_released_pickle_can_be_stored_as_json_but_has_no_costs_to_evaluate(release):
    ladder = pickle.loads((STORED / f"pickles/{release}/ladder.pickle").read_bytes())
    assert cs.Ladder.from_json(ladder.to_json()) == ladder
    with pytest.raises(ValueError, match="Call action_ladder again"):
        ladder.evaluate([0, 1], [0.1, 0.9])


def test_what_a_ladder_cannot_do_is_refused():
    stream, free = simulated("arrival"), {"cost_if_negative": 0, "cost_if_positive": 1}
    two = [cs.Action(x, **free, limits=cs.Scenario(max_alerts=3)) for x in "ab"]
    with pytest.raises(ValueError, match="Only one action may have limits"):
        ladder_on(stream, [*two, cs.Action("c", **free)])
    with pytest.raises(ValueError, match="a Scenario with no costs"):
        cs.Action("a", **free, limits=cs.Scenario(PER_ROW))
    with pytest.raises(ValueError, match="take no episode"):
        cs.Action("a", **free, limits=cs.Scenario(time="time", episode="card"))
    with pytest.raises(cs.InfeasibleError, match="No threshold for 'review' meets min_recall"):
        ladder_on(stream, actions_under({"min_recall": 0.9, "max_alert_rate": 0.01}))
    with pytest.raises(ValueError, match="cost_data"):
        ladder_on(stream, actions_under({})).predict(stream.y_score)
    with pytest.raises(ValueError, match="earlier"):
        ladder_on(stream, actions_under({}, 12)).predict(stream.y_score, earlier={})


@pytest.mark.parametrize("rank", ["score", "saving"])
def test_priority_is_what_the_threshold_is_compared_with(rank):
    stream = simulated("arrival", costs=PER_ROW)
    policy = cs.select(*stream[:2], PER_ROW, rank=rank, cost_data=stream.columns)
    priority = policy.priority(stream.y_score, cost_data=stream.columns)
    flagged = policy.predict(stream.y_score, cost_data=stream.columns)
    assert flagged.any()
    assert (priority >= policy.threshold).tolist() == flagged.tolist()
    row = {name: x[7] for name, x in stream.columns.items()}
    assert policy.priority(stream.y_score[7], cost_data=row) == priority[7]
    assert ("money, not a score" in repr(policy)) == (rank == "saving")


@pytest.mark.parametrize("limit", [None, *LIMITS])
@pytest.mark.parametrize("loss", ["amount", 12])
def test_a_ladders_decisions_take_groups_intervals_and_monitoring_as_a_policys_do(limit, loss):
    actions, new = actions_under(LIMITS.get(limit, {}), loss), simulated("arrival", seed=1)
    ladder, halves = ladder_on(simulated("arrival"), actions), new.columns["day"] % 2
    names = ladder.predict(new.y_score, cost_data=new.columns)
    outcome = ladder.evaluate(*new[:2], cost_data=new.columns, by=halves, resamples=99, seed=0)
    for half, part in outcome.groups.items():
        own = halves == half
        assert part.total_cost == pytest.approx(cost_of(new.take(own), actions, names[own]))
        assert part.cost_interval.low < part.cost < part.cost_interval.high
    watched = ladder.monitor(*new[:2], cost_data=new.columns)
    assert watched.alerts == np.sum(names != "approve" if limit is None else names == "review")
    assert watched.total_saving.estimate == pytest.approx(
        cost_of(new, actions, np.full(len(names), "approve")) - outcome.total_cost
    )
