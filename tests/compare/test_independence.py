"""A result depends on nothing but its own question, and its sentences give what it used."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from cases import simulate
from costsweep._core.errors import muted

COSTS, PER_ROW = cs.Costs(fp=1, fn=9), cs.Costs(fp="trouble", fn="amount")
SCENARIOS = st.sampled_from(
    [
        cs.Scenario(),
        cs.Scenario(cs.CostRange(t=(0.1, 0.3)), max_alerts=40),
        cs.Scenario(COSTS, max_alerts=60, min_precision=0.2),
        cs.Scenario(cs.CostRange(fn_to_fp=(2, 9)), prevalence=0.3),
    ]
)
SEEDS = st.integers(0, 999)


def words(result):
    return " ".join(str(result).split())


@given(SCENARIOS, SEEDS, st.permutations(["new", "today", "other"]))
def test_a_policy_does_not_depend_on_the_others_in_its_table(scenario, seed, order):
    with muted():
        new, other = (
            cs.select(*simulate(n, prevalence=p, seed=seed), scenario)
            for n, p in ((900, 0.05), (300, 0.4))
        )
        policies = {"new": new, "other": other, "today": cs.Policy.at(0.6, scenario)}
        rows = simulate(400, prevalence=0.2, seed=seed + 1)
        every = cs.compare_policies(*rows, {x: policies[x] for x in order}, resamples=40, seed=0)
        for name, policy in policies.items():
            alone = cs.compare_policies(*rows, {name: policy}, resamples=40, seed=0)
            assert every.held_out[name].point == alone.held_out[name].point
            assert (
                every.held_out[name].retuned_normalized_cost
                == alone.held_out[name].retuned_normalized_cost
            )


@given(SCENARIOS, SEEDS)
def test_a_table_prints_the_limit_and_the_costs_that_it_used(scenario, seed):
    with muted():
        chosen = cs.select(*simulate(900, prevalence=0.05, seed=seed), scenario)
    policies = {"chosen": chosen, "loose": cs.Policy.at(0.3, scenario)}
    found = cs.compare_policies(
        *simulate(400, prevalence=0.2, seed=seed + 1), policies, resamples=0
    )
    limit, ratio = (
        re.search(x, words(found)) for x in (r"at most (\d+) alerts", r"costs ([\d.]+) times")
    )
    assert (limit and int(limit[1])) == scenario.max_alerts
    for point in (x.point for x in found.held_out.values()):
        assert ("max_alerts" in point.violated) == bool(
            limit and point.tp + point.fp > int(limit[1])
        )
        if scenario == cs.Scenario():
            miss = float(ratio[1])
            worst = miss * (point.tp + point.fn) + point.fp + point.tn
            assert point.normalized_cost == pytest.approx(
                (miss * point.fn + point.fp) / worst, rel=1e-3
            )


@given(SEEDS, st.sampled_from([0.5, 1, 1001]), st.integers(1, 9))
def test_the_counts_in_a_sentence_are_the_points(seed, weight, budget):
    y_true, y_score = simulate(60, "heavy ties", 0.4, seed)
    policy = cs.Policy.at(0, cs.Scenario(COSTS, max_alerts=budget * weight, per="day"))
    found = policy.evaluate(
        y_true,
        y_score.round(),
        sample_weight=np.full(60, weight),
        cost_data={"day": np.arange(60) % 3},
    )
    pattern = (
        r"Of (\S+) cases it flags (\S+), of which (\S+) are real. It misses (\S+) of the (\S+) real"
    )
    texts, p = re.search(pattern, words(found.explain())).groups(), found.point
    for text, count in zip(texts, (60 * weight, p.tp + p.fp, p.tp, p.fn, p.tp + p.fn), strict=True):
        assert float(text.replace(",", "")) == pytest.approx(count, abs=0.0051)
        assert ("." in text) == (abs(count - round(count)) > 0.005)


@given(SEEDS, st.integers(20, 200))
def test_todays_share_reads_as_inside_its_range(seed, size):
    y_true, y_score = simulate(size, prevalence=0.3, seed=seed)
    policy = cs.Policy.at(np.sort(y_score)[-5], cs.Scenario(COSTS, max_alerts=5))
    text = words(policy.evaluate(y_true, y_score).explain())
    if found := re.search(r"Real cases are (\S+)% of all.* they are at (most|least) (\S+)%", text):
        share, bound = float(found[1]), float(found[3])
        assert share <= bound if found[2] == "most" else share >= bound


@given(SCENARIOS.filter(lambda x: x.max_alerts is None), SEEDS)
def test_a_model_does_not_depend_on_the_others(scenario, seed):
    y_true, y_score = simulate(300, prevalence=0.3, seed=seed)
    models = {"noise": np.random.default_rng(seed).random(300), "own": y_score, "twin": y_score + 1}
    every, alone = (
        cs.compare(y_true, x, scenario, resamples=40, seed=0) for x in (models, {"own": y_score})
    )
    i = every.model.index("own")
    assert (every.value[i], every.best[i], every.auc[i]) == (
        alone.value[0],
        alone.best[0],
        alone.auc[0],
    )
    assert every.difference[every.model.index("twin")] == every.difference[i]


def frame():
    rng, (y_true, y_score) = np.random.default_rng(0), simulate(300, prevalence=0.3)
    columns = {"y": np.array(["ok", "bad"])[y_true], "s": y_score, "day": np.arange(300) // 30}
    return pd.DataFrame(
        columns | {"amount": rng.integers(5, 50, 300), "trouble": rng.integers(1, 4, 300)}
    )


BAD = {"pos_label": "bad"}
DAILY = cs.Scenario(COSTS, max_alerts=5, per="day")
BY_SAVING = cs.select(frame().y, frame().s, PER_ROW, rank="saving", cost_data=frame(), **BAD)
# Each takes labels and scores from one table, and all else from another.
CALLS = {
    "evaluate": lambda a, b: cs.evaluate(a["y"], a["s"], PER_ROW, cost_data=b, **BAD),
    "a budget": lambda a, b: cs.sweep(a["y"], a["s"], DAILY, cost_data=b, **BAD),
    "weights": lambda a, b: cs.roc_auc_score(a["y"], a["s"], sample_weight=b["amount"], **BAD),
    "select": lambda a, b: cs.select(a["y"], a["s"], PER_ROW, rank="saving", cost_data=b, **BAD),
    "predict": lambda a, b: BY_SAVING.predict(a["s"], cost_data=b).tolist(),
    "predict, daily": lambda a, b: cs.Policy.at(0.5, DAILY).predict(a["s"], cost_data=b).tolist(),
    "by": lambda a, b: BY_SAVING.evaluate(a["y"], a["s"], by=b["day"], cost_data=a),
    "clusters": lambda a, b: cs.bootstrap(a["y"], a["s"], clusters=b["day"], seed=0, **BAD),
    "compare": lambda a, b: cs.compare(a["y"], {"s": b["s"]}, COSTS, resamples=0, **BAD),
    "calibration": lambda a, b: cs.calibration(a["y"], a["s"], PER_ROW, cost_data=b, **BAD),
    "delong": lambda a, b: cs.delong_test(a["y"], a["s"], b["amount"], **BAD),
    "diagnose": lambda a, b: cs.diagnose(a["y"], PER_ROW, cost_data=b, **BAD),
    "reweight": lambda a, b: cs.reweight(
        a["y"], costs=COSTS, sample_weight=b["amount"], **BAD
    ).tolist(),
    "bayes": lambda a, b: cs.bayes_threshold(cs.Costs(fp=a["trouble"], fn=b["amount"])).tolist(),
}


@pytest.mark.parametrize("call", CALLS)
def test_an_index_in_another_order_is_refused(call):
    with pytest.raises(ValueError, match="same index labels in a different order"):
        CALLS[call](frame(), frame().sort_values("amount"))


@pytest.mark.parametrize("call", CALLS)
def test_the_container_changes_nothing(call):
    rows = frame()
    of_polars = pl.from_pandas(rows).cast({"y": pl.Categorical})
    lists = {name: x.tolist() for name, x in rows.items()}
    for table in (of_polars, pa.table(of_polars), pa.table(pl.from_pandas(rows)), lists):
        assert CALLS[call](table, table) == CALLS[call](rows, rows)


@pytest.mark.parametrize("budget", [2.5, 3])
def test_a_policy_is_judged_on_the_alerts_that_it_raises(budget):
    rows, scenario = frame(), cs.Scenario(COSTS, max_alerts=budget, per="day")
    policy = cs.select(rows.y, rows.s, scenario, cost_data=rows, **BAD)
    point = policy.evaluate(rows.y, rows.s, cost_data=rows).point
    assert point.tp + point.fp == policy.predict(rows.s, cost_data=rows).sum() > 9 * int(budget)


def test_a_policy_gives_tied_places_to_the_first_rows_and_a_sweep_shares_them():
    y_true, columns = np.arange(200) % 20 >= 10, {"day": np.arange(200) // 20}
    rows = y_true, np.ones(200)
    assert cs.Policy.at(1, DAILY).evaluate(*rows, cost_data=columns).point.tp == 0
    assert cs.sweep(*rows, DAILY, cost_data=columns).at(1).tp == 25


def test_the_threshold_for_some_costs_is_the_cheapest_whatever_rule_chose():
    rows = simulate(500)
    policy = cs.Policy.from_json(cs.select(*rows, COSTS, rule="recall").to_json())
    assert policy.threshold < policy.threshold_for(COSTS) == cs.best_point(*rows, COSTS).threshold


def test_float32_scores_meet_thresholds_as_they_do_in_a_policy():
    assert cs.net_benefit([1, 0], np.float32([0.7, 0.1]), [0.7]).tolist() == [0.5]
    with pytest.warns(cs.UndefinedMetricWarning, match=r"from 0\.1 to 1\.0000001,"):
        cs.calibration([0, 1], np.float32([0.1, 1.0000001]))
