"""A ladder has all that a policy has: a choice of model, a forecast, intervals and a monitor."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import costsweep as cs

BUDGET = cs.Scenario(max_alerts=8, per=timedelta(days=1), time="at", queue="arrival")
LIMITS = {"none": None, "share": cs.Scenario(max_alert_rate=0.05), "budget": BUDGET}
every_ladder = pytest.mark.parametrize("limits", LIMITS)


def payments(seed, size=4000):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"fraud": rng.random(size) < 0.08})
    rows["weak"], rows["strong"] = (rng.normal(x * rows.fraud) for x in (1.0, 2.0))
    rows["amount"] = rng.lognormal(3.5, 0.7, size).round(2) + 3
    rows["at"] = pd.Timestamp("2025-03-03") + pd.to_timedelta(np.arange(size) * 10, "min")
    return rows.assign(week=np.arange(size) // 1008)


def chosen(limits, miss="amount", seed=0):
    rows = payments(seed)
    actions = [
        cs.Action("approve", cost_if_negative=0, cost_if_positive=miss),
        cs.Action("review", cost_if_negative=2, cost_if_positive=2, limits=LIMITS[limits]),
        cs.Action("decline", cost_if_negative=12, cost_if_positive=0),
    ]
    return cs.action_ladder(rows.fraud, rows[["weak", "strong"]], actions, cost_data=rows)


def cost_of(actions, rows):
    of_fraud = np.select([actions == "approve", actions == "review"], [rows.amount, 2])
    return np.where(
        rows.fraud, of_fraud, np.select([actions == "review", actions == "decline"], [2, 12])
    )


@every_ladder
def test_the_better_model_is_chosen_and_its_forecast_is_stored_and_comes_true(limits):
    ladder, new = chosen(limits), payments(1, 100_000)
    assert (ladder.model, ladder.forecast.models) == ("strong", 2)
    cost = cost_of(ladder.predict(new, cost_data=new), new).mean()
    assert ladder.forecast.cost.low < cost < ladder.forecast.cost.high < 1.5 * cost
    for copy in (cs.Ladder.from_json(ladder.to_json()), pickle.loads(pickle.dumps(ladder))):
        assert (copy, copy.model, copy.forecast) == (ladder, "strong", ladder.forecast)


@every_ladder
def test_groups_add_up_and_the_interval_holds_the_cost(limits):
    ladder, new = chosen(limits), payments(2)
    outcome = ladder.evaluate(new.fraud, new, cost_data=new, by=new.week, resamples=200, seed=0)
    costs = pd.Series(cost_of(ladder.predict(new, cost_data=new), new))
    totals = [x.total_cost for x in outcome.groups.values()]
    assert totals == pytest.approx(costs.groupby(new.week).sum().tolist())
    assert sum(x.positives for x in outcome.groups.values()).tolist() == outcome.positives.tolist()
    interval, error = outcome.cost_interval, costs.std() / len(costs) ** 0.5
    assert interval.estimate == pytest.approx(costs.mean())
    assert 2.5 * error < interval.high - interval.low < 6 * error


@every_ladder
@pytest.mark.parametrize("miss", ["amount", 40])
def test_a_stream_takes_the_actions_of_predict(limits, miss):
    ladder, new = chosen(limits, miss), payments(3, 900)
    expected, live, taken = ladder.predict(new, cost_data=new).tolist(), ladder.stream(), []
    for i, row in enumerate(new.to_dict("records")):
        if i == 300:
            live = ladder.stream(live.alerts)
        if i == 600 and limits == "budget":
            live = ladder.stream(new[:i].assign(action=taken))
        taken.append(live.decide(row["strong"], row))
    assert taken == expected
    assert set(taken) == set(ladder.actions)


@every_ladder
def test_the_monitor_judges_the_logged_actions(limits):
    ladder, new = chosen(limits), payments(4)
    own = ladder.predict(new, cost_data=new)
    log = new.assign(action=np.where(new.week == 2, "approve", own))
    found = ladder.monitor(log.fraud, log, cost_data=log, by=log.week)
    saved = new.amount[new.fraud].sum() - cost_of(log.action.to_numpy(), new).sum()
    assert found.total_saving.estimate == pytest.approx(saved)
    assert found.disagreements == (log.action != own).sum() > 0
    assert found.explain().startswith(
        "The ladder was off its forecast in '2'. There, the alert rate is 0%, 100% below"
    )
    with pytest.raises(ValueError, match="not one of the ladder's actions"):
        ladder.monitor(log.fraud, log, cost_data=log, action=log.action.str.upper())


def test_a_ladder_is_compared_with_a_policy_in_money():
    ladder, rows, new = chosen("budget"), payments(0), payments(5)
    costs = cs.Costs(tp=2, fp=2, fn="amount")
    scenario = cs.Scenario(costs, max_alerts=8, per=timedelta(days=1), time="at", queue="arrival")
    policy = cs.select(rows.fraud, rows[["strong"]], scenario, cost_data=rows)
    both = {"review": policy, "ladder": ladder}
    found = cs.compare_policies(new.fraud, new, both, cost_data=new, seed=0, by=new.week)
    alone = policy.evaluate(new.fraud, new, cost_data=new).point.cost
    gap = cost_of(ladder.predict(new, cost_data=new), new).mean() - alone
    assert found.policy == ("ladder", "review")
    assert found.difference_low[0] < found.difference[0] == pytest.approx(gap)
    assert "'ladder' has its own costs and limits" in " ".join(str(found).split())
    with pytest.raises(ValueError, match="no currency"):
        cs.compare_policies(new.fraud, new, both | {"review": cs.Policy.at(1, model="strong")})
