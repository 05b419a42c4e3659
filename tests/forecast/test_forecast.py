"""What the forecast promises, and where it is shown."""

import dataclasses
import json
import math
import pickle
import re

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, RepeatedKFold

import costsweep as cs
import forecast as study
from costsweep.sklearn import CostTunedClassifier

COSTS = cs.Costs(fp=1, fn=9)


def search(size=2000, models=20, seed=0, skill=1.5):
    rng = np.random.default_rng(seed)
    y_true = rng.random(size) < 0.1
    return y_true, rng.standard_normal((size, models)) + skill * y_true[:, None]


def width(interval):
    return interval.high - interval.low


@pytest.mark.filterwarnings("ignore:The policy flags nobody")
@pytest.mark.parametrize(
    ("title", "most_bias"),
    [("equal and independent models", 0.03), ("rare misses", 0.2), ("heavy-tailed costs", 0.08)],
)
def test_it_is_unbiased_and_covers_where_the_choosing_rows_flatter(title, most_bias):
    rng = np.random.default_rng(0)
    trials = [study.trial(study.CASES[title], 10, rng) for _ in range(200)]
    truth = np.array([x[0][0] for x in trials])
    costs = [x[2][0] for x in trials]
    assert np.mean([x[1] for x in trials]) < 0.9 * truth.mean()
    assert np.mean([x.estimate for x in costs]) == pytest.approx(truth.mean(), rel=most_bias)
    assert np.mean([x.low <= y <= x.high for x, y in zip(costs, truth, strict=True)]) >= 0.91


def test_a_choice_that_no_fold_would_change_has_no_optimism():
    y_true, scores = search(20_000, 1)
    flagged = scores[:, 0] > 1
    policy = cs.select(y_true, flagged / 1, COSTS)
    held_out = policy.evaluate(y_true, flagged / 1, resamples=4000, seed=0)
    for name in ("cost", "normalized_cost", "precision", "recall", "alert_rate"):
        expected, found = getattr(held_out, f"{name}_interval"), getattr(policy.forecast, name)
        assert found.estimate == pytest.approx(expected.estimate, rel=1e-12)
        assert width(found) == pytest.approx(width(expected), rel=0.06)
    assert policy.forecast.saving.estimate == pytest.approx(held_out.point.total_saving / 20_000)


def test_no_mistakes_allow_for_as_many_as_a_poisson_count_of_none():
    y_true = np.arange(1000) < 50
    forecast = cs.select(y_true, y_true / 1, COSTS).forecast
    assert (forecast.cost.estimate, forecast.cost.low, forecast.recall.high) == (0, 0, 1)
    assert forecast.cost.high == pytest.approx(9 * stats.gamma.ppf(0.975, 1) / 1000, rel=0.01)
    in_fives = cs.select(y_true, y_true / 1, COSTS, clusters=np.arange(1000) // 5).forecast
    assert in_fives.cost.high == pytest.approx(5 * forecast.cost.high)


def test_flagging_nobody_is_certain_to_save_nothing():
    y_true, scores = search(skill=0)
    with pytest.warns(UserWarning, match="flags nobody"):
        policy = cs.select(y_true, np.sign(scores), cs.Costs(fp=1, fn=1))
    forecast = policy.forecast
    assert forecast.saving == forecast.recall == forecast.alert_rate == cs.Interval(0, 0, 0, 0.95)
    assert forecast.cost.low < forecast.cost.estimate == pytest.approx(y_true.mean())
    assert math.isnan(forecast.precision.estimate)
    assert cs.Policy.from_json(policy.to_json()).forecast == forecast


def test_copies_of_rows_in_a_cluster_add_no_certainty():
    y_true, scores = search()
    once = cs.select(y_true, scores, COSTS).forecast
    copies = np.repeat(np.arange(2000), 9)
    as_clusters = cs.select(y_true[copies], scores[copies], COSTS, clusters=copies).forecast
    as_counts = cs.select(y_true, scores, COSTS, sample_weight=np.full(2000, 9)).forecast
    assert width(as_clusters.cost) == pytest.approx(width(once.cost), rel=0.2)
    assert width(as_counts.cost) < 0.4 * width(once.cost)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_costs_of_any_size_have_the_same_forecast(scale):
    data, amounts = search(), np.random.default_rng(1).lognormal(2, 1, 2000)
    plain, scaled = (
        cs.select(*data, cs.Costs(fp=x, fn="amount"), cost_data={"amount": amounts * x}).forecast
        for x in (1, scale)
    )
    assert scaled.cost.high / scale == pytest.approx(plain.cost.high)


def test_it_is_none_where_there_is_nothing_to_deal():
    y_true, y_score = np.arange(100) < 5, -np.arange(100.0)
    assert cs.select(y_true, y_score, COSTS).forecast.models == 1
    assert cs.select(y_true[1:], y_score[1:], COSTS).forecast is None
    assert cs.select(y_true, y_score, COSTS, clusters=np.arange(100) // 2).forecast is None
    assert cs.compare(y_true[1:], {"a": y_score[1:]}, COSTS, resamples=0).forecast is None
    assert cs.Policy.at(0.5, COSTS).forecast is None


def test_a_range_of_costs_has_no_money():
    forecast = cs.select(*search(), cs.CostRange(fn_to_fp=(5, 9))).forecast
    assert (forecast.cost, forecast.saving) == (None, None)
    assert "cost per row" not in str(forecast)
    assert json.loads(json.dumps(forecast.to_dict(), allow_nan=False))["cost"] is None


def test_the_seed_moves_the_forecast_and_not_the_policy():
    first, again, other = (cs.select(*search(), COSTS, seed=seed) for seed in (0, 0, 1))
    assert first == other
    assert first.forecast == again.forecast != other.forecast
    with pytest.raises(ValueError, match="seed"):
        cs.select(*search(), COSTS, seed=-1)


def test_a_comparison_has_the_forecast_of_its_winner():
    data, policy = search(), cs.select(*search(), COSTS)
    found = cs.compare(*data, COSTS, resamples=0, by=np.arange(2000) % 2)
    assert (found.model[0], found.forecast) == (policy.model, policy.forecast)
    assert [x.forecast for x in found.groups.values()] == [None, None]
    assert f"{10_000 * policy.forecast.cost.estimate:,.0f}" in str(found).partition("\n\n")[0]
    narrow = cs.compare(*data, COSTS, resamples=0, confidence=0.5).forecast
    assert width(narrow.cost) < 0.5 * width(policy.forecast.cost)


def test_it_is_stored_with_the_policy():
    policy = cs.select(*search(), COSTS)
    assert cs.Policy.from_json(policy.to_json()).forecast == policy.forecast
    assert pickle.loads(pickle.dumps(policy)).forecast == policy.forecast
    assert b"_toolkit" not in pickle.dumps(policy)


@pytest.mark.parametrize(
    "damage",
    [
        lambda x: x.update(models=0),
        lambda x: x.update(cost=None),
        lambda x: x.pop("recall"),
        lambda x: x["recall"].update(low=2),
        lambda x: x["recall"].update(high=None),
        lambda x: x["recall"].update(confidence=95),
    ],
)
def test_a_damaged_forecast_is_refused(damage):
    stored = json.loads(cs.select(*search(), COSTS).to_json())
    damage(stored["forecast"])
    with pytest.raises(ValueError, match="damaged"):
        cs.Policy.from_json(json.dumps(stored))


@pytest.mark.parametrize("resamples", [0, 200])
def test_a_test_says_whether_new_rows_agree_with_it(resamples):
    policy = cs.select(*search(), COSTS)

    def last_words(seed, size=4000, **options):
        outcome = policy.evaluate(*search(size, seed=seed, **options), resamples=resamples, seed=0)
        return " ".join(outcome.explain().partition("The cost ")[2].split())

    assert sum(last_words(seed, 300).startswith("agrees") for seed in range(1, 41)) >= 37
    assert last_words(1, skill=0.5).startswith("is above")
    assert re.search(r"the recall is [\d.]+% against", last_words(1, skill=0.5))
    assert last_words(1, skill=3).startswith("is below")


def test_other_conditions_are_not_set_against_it():
    data = search()
    policy = cs.select(*data, cs.Scenario(COSTS, prevalence=0.05))
    in_groups = policy.evaluate(*data, by=np.arange(2000) % 2)
    dearer = dataclasses.replace(policy.scenario, costs=cs.Costs(fp=1, fn=20))
    compared = cs.compare_policies(
        data[0], data[1][:, policy.model], {"a": policy}, scenario=dearer, resamples=0
    )
    assert "forecast" in in_groups.explain()
    assert "forecast" not in in_groups.groups[0].explain()
    assert "forecast" not in policy.evaluate(*data, as_observed=True).explain()
    assert "forecast" not in compared.held_out["a"].explain()


def test_a_tuned_classifier_counts_each_row_and_each_group_once():
    y_true, X = search(1500, 2)

    def tuned(X, y, cv, **params):
        return CostTunedClassifier(LogisticRegression(), COSTS, cv=cv).fit(X, y, **params).forecast_

    once, copies = tuned(X, y_true, 5), np.repeat(np.arange(1500), 6)
    repeated = tuned(X, y_true, RepeatedKFold(n_splits=3, n_repeats=6, random_state=0))
    grouped = tuned(X[copies], y_true[copies], GroupKFold(), groups=copies)
    for forecast in (repeated, grouped):
        assert width(forecast.cost) == pytest.approx(width(once.cost), rel=0.25)
