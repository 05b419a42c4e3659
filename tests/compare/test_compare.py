import dataclasses
import datetime
import itertools
import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from cases import cases, simulate
from costsweep._core.engine import as_groups
from reference import Reference

FIXED = cs.Costs(fp=1, fn=9)


def models(size=2000):
    y_true, good = simulate(size, "logits")
    noise = np.random.default_rng(1).standard_normal((2, size))
    return y_true, {"poor": good + 2 * noise[0], "good": good, "close": good + 0.2 * noise[1]}


def assert_follows_the_rows_own_costs(found, oracles):
    costs = {name: x.best().total_cost if x.feasible else math.inf for name, x in oracles.items()}
    stake = sum(row.stake for row in oracles["a"].rows)
    regrets = [(costs[name] - min(costs.values())) / stake for name in found.model]
    assert found.regret == pytest.approx(list(map(float, regrets)), abs=1e-9)
    ((_, _, winners),) = found.cheapest
    assert winners == tuple(x for x, r in zip(found.model, regrets, strict=True) if r < 1e-12)


@pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")
@pytest.mark.filterwarnings("ignore:The scores of .* look like decisions")
@given(cases(), st.integers(0, 100))
def test_winners_and_regret_against_the_oracle(case, seed):
    rng = np.random.default_rng(seed)
    scores = {
        "a": case.y_score,
        "b": rng.permutation(case.y_score),
        "c": rng.integers(0, 3, len(case.y_true)),
    }
    found = cs.compare(
        case.y_true, scores, case.scenario, sample_weight=case.sample_weight, resamples=0
    )
    oracles = {name: Reference(case.y_true, s, *case[2:]) for name, s in scores.items()}
    feasible = {name: x.feasible for name, x in oracles.items() if x.feasible}
    positives, negatives = oracles["a"].positives, oracles["a"].negatives
    if not feasible:
        assert (found.cheapest, found.regret.tolist()) == ((), [math.inf] * 3)
        return
    if any(np.ndim(getattr(case.scenario.costs, x, 0)) for x in ("tp", "fp", "fn", "tn")):
        assert_follows_the_rows_own_costs(found, oracles)
        return

    def costs_at(t):
        return {
            name: min(t * p.fp / negatives + (1 - t) * (1 - p.tp / positives) for p in points)
            for name, points in feasible.items()
        }

    def t_of(ratio):
        return (
            1
            if ratio == math.inf
            else Fraction(ratio) * negatives / (Fraction(ratio) * negatives + positives)
        )

    assert (found.cheapest[0].least, found.cheapest[-1].greatest) == (0, math.inf)
    for one, other in itertools.pairwise(found.cheapest):
        assert one.greatest == other.least
        assert one.models != other.models
    for least, greatest, winners in found.cheapest:
        for share in (Fraction(1, 1009), Fraction(500, 1009), Fraction(1008, 1009)):
            costs = costs_at(t_of(least) + share * (t_of(greatest) - t_of(least)))
            assert set(winners) == {k for k, cost in costs.items() if cost == min(costs.values())}

    low, high = map(t_of, found._curves.ratios)
    assert low - 1e-9 <= oracles["a"].mean_t <= high + 1e-9
    points = {(p.tp / positives, p.fp / negatives) for x in feasible.values() for p in x}
    crossings = {
        (a - c) / (a - c + b - d)
        for (a, b), (c, d) in itertools.product(points, points)
        if a > c and b >= d
    }
    table = [costs_at(float(t)) for t in {low, high, *crossings} if low <= t <= high]
    for name, regret in zip(found.model, found.regret, strict=True):
        worst = max(costs.get(name, math.inf) - min(costs.values()) for costs in table)
        assert regret == pytest.approx(worst, abs=1e-9)


def test_the_published_income_models(real_data):
    files = {
        name: real_data(f"mljar_income_{name}")
        for name in ("baseline", "tree", "linear", "xgboost")
    }
    scores = {name: data["prediction"] for name, data in files.items()}
    scenario = cs.Scenario(
        cs.CostRange(fp_to_fn=(1 / 9, 1 / 6)), min_precision=0.4, max_alert_rate=0.5
    )
    found = cs.compare(files["tree"]["target"], scores, scenario, resamples=40)
    assert found.model == ("xgboost", "tree", "linear", "baseline")
    assert found.value == pytest.approx([0.8384744765, 0.7177120048, 0.6953189793, 0], abs=1e-9)
    assert found.auc == pytest.approx([0.931203, 0.848303, 0.857771, 0.5], abs=1e-6)


def test_the_table_agrees_with_the_single_answers():
    y_true, scores = models()
    found = cs.compare(y_true, pd.DataFrame(scores), FIXED, baseline="poor", seed=0)
    assert (found.model[0], found.model[-1]) == (cs.select(y_true, scores, FIXED).model, "poor")
    assert found.best == tuple(cs.best_point(y_true, scores[name], FIXED) for name in found.model)
    assert found.value.tolist() == [point.cost for point in found.best]
    assert found.difference.tolist() == (found.value - found.value[-1]).tolist()
    assert (found.difference_high[:2] < 0).all()
    assert found.difference_low[2] == found.difference_high[2] == 0
    alone = cs.bootstrap(y_true, scores["poor"], FIXED, seed=0)
    assert (found.low[2], found.high[2]) == (alone.low, alone.high)


def test_differences_are_paired():
    y_true, scores = models(5000)
    scores["twin"] = np.exp(scores["good"])
    found = cs.compare(y_true, scores, None, metric="auc", baseline="good", seed=0)
    assert found.model[:2] == ("good", "twin")
    assert found.difference_low[1] == found.difference_high[1] == 0
    error = found.difference[2] / cs.delong_test(y_true, scores["close"], scores["good"]).statistic
    assert found.difference_high[2] - found.difference_low[2] == pytest.approx(3.92 * error, 0.1)


def test_threads_change_nothing():
    y_true, scores = models(6000)
    options = {"resamples": 70, "seed": 3, "clusters": np.arange(6000) // 2}
    one, four = (cs.compare(y_true, scores, None, threads=n, **options) for n in (1, 4))
    assert one == four
    assert (one.low < one.high).all()


def test_a_model_with_nothing_feasible_comes_last():
    y_true, scores = models()
    scenario = cs.Scenario(FIXED, min_recall=0.6, max_alert_rate=0.25)
    found = cs.compare(y_true, scores, scenario, resamples=50, seed=0)
    assert (found.model[-1], found.best[-1]) == ("poor", None)
    assert found.value[-1] == found.difference[-1] == found.regret[-1] == math.inf
    assert "none feasible" in str(found)


@pytest.mark.parametrize("prevalence", [None, 0.2])
def test_groups(prevalence):
    y_true, scores = models()
    site = np.where(np.arange(2000) % 2, "north", "east").astype(object)
    site[np.flatnonzero(y_true == 0)[:30]] = "well"
    weights, amounts = np.random.default_rng(2).lognormal(size=(2, 2000))
    scenario = cs.Scenario(cs.Costs(fp=0.2, fn="amount"), prevalence=prevalence)

    def run(rows, **options):
        named = {name: column[rows] for name, column in scores.items()}
        options |= {"sample_weight": weights[rows], "cost_data": {"amount": amounts[rows]}}
        return cs.compare(
            y_true[rows], named, scenario, metric="auc", resamples=40, seed=0, **options
        )

    with pytest.warns(cs.UndefinedMetricWarning, match="in the group 'well'") as caught:
        found = run(slice(None), by=site)
    assert len(caught) == 1
    assert list(found.groups) == ["east", "north", "well"]
    with pytest.warns(cs.UndefinedMetricWarning):
        named = run(slice(None), by=site, baseline=found.baseline).groups["north"]
    assert named == run(site == "north", baseline=found.baseline)
    assert (found.groups["north"].difference_low <= named.difference_low).all()
    assert (found.groups["north"].difference_low < named.difference_low).any()
    assert (found.groups["north"].low < found.groups["north"].high).all()
    assert np.isnan(found.groups["well"].value).all()
    for frame in (pd.DataFrame(found.columns()), pl.DataFrame(found.columns())):
        assert list(frame["group"][3:]) == ["east"] * 3 + ["north"] * 3 + ["well"] * 3
    assert pickle.loads(pickle.dumps(found)) == found
    assert "Group 'well'" in str(found)


@pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")
@pytest.mark.parametrize("metric", ["partial_voros", "h_measure", "best_weighted_accuracy"])
@pytest.mark.parametrize(
    "scenario",
    [
        cs.Scenario(cs.CostRange(fn_to_fp=(2, 9)), min_precision=0.3, min_recall=0.6),
        cs.Scenario(cs.Costs(tp=1, fp=1, fn="amount"), max_alert_rate=0.3, prevalence=0.2),
    ],
)
def test_many_small_groups_are_each_compared_as_if_alone(scenario, metric):
    y_true, scores = models()
    rng = np.random.default_rng(0)
    group, amounts = rng.integers(100, size=2000), rng.lognormal(size=2000)
    weights = rng.integers(3, size=2000) * (group != 7)

    def run(rows, **options):
        named = {name: column[rows] for name, column in scores.items()}
        options |= {"sample_weight": weights[rows], "cost_data": {"amount": amounts[rows]}}
        return cs.compare(y_true[rows], named, scenario, metric=metric, **options)

    found = run(slice(None), by=group, resamples=0)
    assert found.groups is found.groups
    assert list(found.groups) == list(range(100))
    for name, part in found.groups.items():
        try:
            alone = run(group == name, baseline=found.baseline, resamples=0)
        except ValueError:
            assert np.isnan(part.value).all()
        else:
            assert part.forecast is None
            assert (part, str(part)) == (alone, str(dataclasses.replace(alone, forecast=None)))
    resampled = run(slice(None), by=group, resamples=40).columns()
    np.testing.assert_equal(resampled["regret"], found.columns()["regret"])
    np.testing.assert_equal(found.columns(), pickle.loads(pickle.dumps(found)).columns())


@pytest.mark.parametrize(
    "values",
    [
        np.array([0.0, -1.5, -0.0, 2]),
        np.array([3, -1, 3, 100], dtype=">i4"),
        np.array(["b", "a", "b", "c"]),
        np.array(["2025-01-02", "2025-01-01", "2025-01-02", "2025-03-01"], dtype="M8[D]"),
        np.arange(-5000, 5000)[::-1] * 2**40,
    ],
)
def test_groups_are_numbered_in_order(values):
    names, of_row, *_ = as_groups(values, "by")
    np.testing.assert_equal((np.array(names), of_row), np.unique(values, return_inverse=True))


@pytest.mark.parametrize("gap", [np.array([1, 1, np.nan]), np.array([1, 1, "NaT"], dtype="M8[D]")])
def test_a_missing_group_is_named(gap):
    with pytest.raises(ValueError, match="by has a missing value at row 2"):
        as_groups(gap, "by")


def test_to_dict_is_strict_json_with_the_best_model_first():
    y_true, scores = models()
    days = [datetime.date(2025, 1, 1 + row % 2) for row in range(2000)]
    found = cs.compare(y_true, scores, None, by=days, resamples=0)
    stored = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert stored["model"] == found.columns()["model"][:3] == list(found.model)
    assert list(stored["groups"]) == ["2025-01-01", "2025-01-02"]
    assert (stored["low"], stored["cheapest"][-1][1]) == ([None] * 3, "Infinity")


def test_printing():
    scores = {"<b>sure": [9, 8, 0, 0, 0, 0, 0, 0], "wide\x1b": [2, 2, 2, 2, 2, 0, 0, 0]}
    found = cs.compare([1, 1, 1, 0, 0, 0, 0, 0], scores, cs.CostRange(fn_to_fp=(1, 4)), resamples=0)
    words = " ".join(str(found).split())
    assert r"false alarms: '<b>sure' up to 2; 'wide\x1b' from 2 up." in words
    assert "\x1b" not in words
    assert "&lt;b&gt;sure" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scores": [1, 2, 3, 4]}, TypeError, "by name"),
        ({"scores": {"a": [1, 2, 3, 4], "b": [1, 2]}}, ValueError, r"scores\['b'\] has 2"),
        ({"baseline": "z"}, ValueError, r"one of the models \['a'\]"),
        ({"by": [1, 1, 2]}, ValueError, "by has 3"),
        ({"by": [1, 1, 2, 2], "scenario": cs.Scenario(max_alerts=2)}, ValueError, "max_alert_rate"),
        ({"resamples": 1}, ValueError, "0 for no intervals"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        cs.compare([0, 1, 0, 1], **{"scores": {"a": [1, 2, 3, 4]}, "scenario": None, **options})
