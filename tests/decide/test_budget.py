"""A budget for each period, wherever a scenario is taken. The oracle has its counts."""

import datetime
import pickle
from pathlib import Path

import dask.array as da
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

import costsweep as cs
import costsweep.dask
from cases import SHAPES, simulate
from costsweep._core.engine import (
    ResampledCurves,
    ResampledModel,
    Resampler,
    Rows,
    SamplingUnits,
    resolve,
)
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.alert_rule import REFUSALS
from costsweep._core.spec.scenario import replace
from costsweep.boosting import lightgbm_metric, xgboost_metric
from costsweep.sklearn import CostTunedClassifier, make_scorer

Y, SCORES = [1, 0, 1, 1, 0, 0, 1], [0.9, 0.6, 0.6, 0.6, 0.8, 0.3, 0.2]
DAYS = {"day": list("aaaabbb")}
TWO_A_DAY = cs.Scenario(cs.Costs(fp=1, fn=5), max_alerts=2, per="day")


def many_days(size=3000, days=30, shape="probabilities"):
    rng = np.random.default_rng(3)
    data = {"day": rng.integers(days, size=size), "amount": rng.lognormal(2, 1, size)}
    return *simulate(size, shape), data


def served_shares(scores, days, budget, weights):
    rows = pd.DataFrame({"day": days, "score": -scores.astype(float) + 0.0, "weight": weights})
    tied = rows.groupby(["day", "score"]).weight.sum()
    above = tied.groupby("day").cumsum() - tied
    shares = ((budget - above) / tied).clip(0, 1).fillna(0)
    return shares.loc[pd.MultiIndex.from_frame(rows[["day", "score"]])].to_numpy()


@pytest.mark.parametrize(
    "days",
    [
        DAYS["day"],
        np.array([7.5] * 4 + [-1] * 3),
        np.array(["2025-03-01"] * 4 + ["2025-01-01"] * 3, dtype="M8[ns]"),
        [datetime.date(2025, 1, day) for day in (1, 1, 1, 1, 2, 2, 2)],
        pd.Series(DAYS["day"], dtype="category"),
        pd.Series(pd.to_datetime(["2025-03-01"] * 4 + ["2025-01-01"] * 3, utc=True)),
        pl.Series([datetime.date(2025, 1, day) for day in (1, 1, 1, 1, 2, 2, 2)]),
    ],
)
def test_a_worked_example(days):
    table = cs.sweep(Y, SCORES, TWO_A_DAY, cost_data={"day": days})
    assert table.thresholds.tolist() == [np.inf, 0.9, 0.8, 0.6, 0.3]
    assert table.tp == pytest.approx([0, 1, 1, 5 / 3, 5 / 3])
    assert table.fp == pytest.approx([0, 0, 1, 4 / 3, 7 / 3])
    assert 7 * table.cost == pytest.approx([20, 15, 16, 13, 14])


def test_german_credit(real_data):
    data = real_data("german_scores")
    rows = data["class"] == 2, data["p_bad"]
    options = {"cost_data": {"batch": np.arange(1000) // 50}}
    scenario = cs.Scenario(cs.Costs(fp=1, fn=5), max_alerts=8, per="batch")
    best = cs.best_point(*rows, scenario, **options)
    assert (best.threshold, best.tp, best.fp, best.total_cost) == (0.4988729419, 102, 58, 1048)
    uncertain = replace(scenario, costs=cs.CostRange(fn_to_fp=(3, 8)))
    assert cs.partial_voros_score(*rows, uncertain, **options) == pytest.approx(
        0.8428163312, abs=1e-10
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("days", "budget", "weighted"), [(20, 40, False), (7, 300, True), (6000, 2, False)]
)
def test_many_rows_of_any_shape(shape, days, budget, weighted):
    y_true, y_score, data = many_days(60_000, days, shape)
    weights = data["amount"].round() if weighted else np.ones(60_000)
    scenario = replace(TWO_A_DAY, max_alerts=budget)
    options = {"cost_data": data, "sample_weight": weights if weighted else None}
    found = cs.sweep(y_true, y_score, scenario, **options)
    served = weights * served_shares(y_score, data["day"], budget, weights)
    expected = cs.sweep(y_true, y_score, sample_weight=served)
    assert np.array_equal(found.thresholds, expected.thresholds)
    np.testing.assert_allclose([found.tp, found.fp], [expected.tp, expected.fp], rtol=1e-12)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), max_size=30),
    st.sampled_from([0, 1, 2, 2.9, 5]),
)
def test_predict_gives_each_periods_places_to_its_first_highest_scores(rows, budget):
    scores, days = np.array(rows, dtype=int).reshape(-1, 2).T
    policy = cs.Policy.at(1, replace(TWO_A_DAY, max_alerts=budget))
    expected = np.zeros(len(rows), dtype=bool)
    for day in set(days):
        queue = sorted(np.flatnonzero((days == day) & (scores >= 1)), key=lambda i: -scores[i])
        expected[queue[: int(budget)]] = True
    assert policy.predict(scores, cost_data={"day": days}).tolist() == expected.tolist()


def test_decisions_share_a_periods_budget():
    point = cs.operating_point(Y, [1, 1, 1, 1, 1, 0, 0], TWO_A_DAY, cost_data=DAYS)
    assert (point.tp, point.fp, point.violated) == (1.5, 1.5, ())


@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"partial_auc"}))
def test_every_call_gives_the_same_number(metric):
    y_true, y_score, data = many_days()
    scenario = cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alerts=8, per="day", min_precision=0.3)
    options = {"metric": metric, "cost_data": data}
    evaluator = pickle.loads(pickle.dumps(cs.Evaluator(y_true, scenario, **options)))
    interval = cs.bootstrap(y_true, y_score, scenario, resamples=50, seed=0, **options)
    compared = cs.compare(y_true, {"m": y_score}, scenario, resamples=50, seed=0, **options)
    assert evaluator(y_score) == interval.estimate == compared.value[0]
    assert (interval.low, interval.high) == (compared.low[0], compared.high[0])
    unlimited = cs.Evaluator(y_true, scenario.costs, **options)(y_score)
    assert (interval.estimate != unlimited) == METRICS[metric].obeys_limits


@pytest.mark.parametrize(
    ("costs", "name"),
    [(cs.Costs(fp=1, fn="amount"), "best_cost"), (cs.CostRange(fn_to_fp=(3, 8)), "partial_voros")],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_resample_is_whole_periods_each_with_its_own_budget(costs, name, weighted):
    y_true, y_score, data = many_days(600, 40, "heavy ties")
    scenario, weights = (
        cs.Scenario(costs, max_alerts=13, per="day"),
        data["amount"] / 9 if weighted else None,
    )
    rows = Rows(y_true, scenario, weights, None, data)
    scored = rows.scored(y_score)
    units = SamplingUnits(scored, scored.order(), data["day"])
    curves = ResampledCurves(scored, scored.order(), units)
    model = ResampledModel(curves, resolve(scenario, rows.totals()), [METRICS[name].measure], [])
    resampler = Resampler(units, [model])
    for seed, (found,) in enumerate(resampler.measure(np.arange(5, dtype=np.uint64))):
        drawn = [
            np.flatnonzero(data["day"] == day)
            for day in np.repeat(np.arange(40), resampler.draws(seed))
        ]
        taken, days = np.concatenate(drawn), np.repeat(np.arange(40), list(map(len, drawn)))
        options = {
            "cost_data": {"day": days, "amount": data["amount"][taken]},
            "sample_weight": weights[taken] if weighted else None,
        }
        assert found == pytest.approx(
            cs.Evaluator(y_true[taken], scenario, **options)(y_score[taken]), rel=1e-10
        )


def test_the_budget_is_spent_before_rows_are_split():
    y_true, y_score, data = many_days(shape="heavy ties")
    scenario, ward = replace(TWO_A_DAY, max_alerts=10), np.arange(3000) % 3
    shares = served_shares(y_score, data["day"], 10, np.ones(3000))
    held_out = cs.Policy.at(1.1, scenario).evaluate(
        y_true, y_score, by=ward, cost_data=data, resamples=40
    )
    compared = cs.compare(y_true, {"m": y_score}, scenario, by=ward, cost_data=data, resamples=40)
    flagged = cs.Policy.at(1.1, scenario).predict(y_score, cost_data=data)
    for name, part in held_out.groups.items():
        served = shares * (ward == name)
        assert part.point.tp == y_true[flagged & (ward == name)].sum()
        best = cs.best_point(y_true, y_score, scenario.costs, sample_weight=served)
        assert compared.groups[name].best[0].tp == pytest.approx(best.tp)
    over = np.bincount(data["day"], y_score >= 1.1) > 10
    assert 0 < held_out.periods_over_budget == over.mean() < 1
    assert f"In {over.sum()} of the 30 periods" in " ".join(held_out.explain().split())
    assert held_out.prevalence_range is None


def test_a_budget_carries_over_as_it_is():
    y_true, y_score, data = many_days()
    policy = cs.select(y_true, y_score, TWO_A_DAY, cost_data=data)
    assert policy.threshold == cs.best_point(y_true, y_score, TWO_A_DAY, cost_data=data).threshold
    outcome = policy.evaluate([1] * 40 + [0], [0.999] * 41, cost_data={"day": [0, 1] * 20 + [2]})
    assert (outcome.point.tp, outcome.point.fp) == pytest.approx((4, 1))
    assert outcome.point.violated == ()


def test_a_prevalence_applies_first_but_not_to_the_rows_as_they_are():
    policy = cs.Policy.at(0.5, replace(TWO_A_DAY, prevalence=0.1))
    plain = cs.Policy.at(0.5, TWO_A_DAY).evaluate(Y, SCORES, cost_data=DAYS).point
    assert policy.evaluate(Y, SCORES, cost_data=DAYS, as_observed=True).point == plain
    outcome = policy.evaluate(Y, SCORES, cost_data=DAYS)
    in_order, columns = replace(policy.scenario, time="row"), {**DAYS, "row": range(len(Y))}
    assert outcome.point == cs.sweep(Y, SCORES, in_order, cost_data=columns).at(0.5)
    assert outcome._observed[0] == plain


def test_a_sweep_can_drop_its_budget_or_change_its_costs():
    table = cs.sweep(Y, SCORES, TWO_A_DAY, cost_data=DAYS)
    assert table.under(TWO_A_DAY.costs) == cs.sweep(Y, SCORES, TWO_A_DAY.costs)
    dearer = replace(TWO_A_DAY, costs=cs.Costs(fp=3, fn=4))
    assert pickle.loads(pickle.dumps(table)).under(dearer) == cs.sweep(
        Y, SCORES, dearer, cost_data=DAYS
    )


def test_a_scorer_needs_folds_of_whole_periods():
    y_true, y_score, data = many_days()
    X, frame = y_score[:, None], pd.DataFrame(data)
    options = {"scoring": make_scorer(TWO_A_DAY), "error_score": "raise"}
    with config_context(enable_metadata_routing=True):
        params = {"cost_data": frame, "groups": frame.day}
        found = cross_val_score(GaussianNB(), X, y_true, cv=GroupKFold(3), params=params, **options)
        with pytest.raises(ValueError, match="Keep periods whole"):
            cross_val_score(
                GaussianNB(), X, y_true, cv=KFold(3), params={"cost_data": frame}, **options
            )
    train, test = next(GroupKFold(3).split(X, groups=frame.day))
    risk = GaussianNB().fit(X[train], y_true[train]).predict_proba(X[test])[:, 1]
    assert (
        found[0] == -cs.best_point(y_true[test], risk, TWO_A_DAY, cost_data=frame.iloc[test]).cost
    )


def test_a_suite_takes_each_folds_periods_and_costs():
    y_true, y_score, data = many_days()
    scenario = cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alerts=8, per="day")
    models, frame = pd.DataFrame({"a": y_score, "b": y_score.round(1)}), pd.DataFrame(data)

    def folds(of_row):
        return [(y_true[x], models[x], frame[x]) for x in (of_row == 0, of_row == 1)]

    datasets = {"whole": (y_true, models, frame), "folded": folds(data["day"] % 2)}
    found = cs.compare_suite(datasets, scenario, metric="best_recall", tune="same_rows")
    for model, values in zip(found.model, found.values, strict=True):
        each = [
            cs.best_point(y, x[model], scenario, rule="recall", cost_data=own).recall
            for y, x, own in (datasets["whole"], *datasets["folded"])
        ]
        assert values == pytest.approx([each[0], np.mean(each[1:])])
    with pytest.raises(ValueError, match="split between folds"):
        cs.compare_suite(datasets | {"folded": folds(np.arange(3000) % 2)}, scenario)


def test_a_boosters_query_groups_are_its_periods():
    y_true, y_score, data = many_days()
    X, days = y_score[:, None], np.sort(data["day"])
    scenario, sizes, logs = replace(TWO_A_DAY, max_alerts=5), np.bincount(days), ({}, {})
    first = lightgbm.train(
        {"objective": "binary", "metric": "None", "verbose": -1},
        lightgbm.Dataset(X, y_true),
        3,
        valid_sets=[lightgbm.Dataset(X, y_true, group=sizes)],
        feval=lightgbm_metric(scenario),
        callbacks=[lightgbm.record_evaluation(logs[0])],
    ).predict(X)
    valid = xgboost.DMatrix(X, y_true, group=sizes)
    second = xgboost.train(
        {"objective": "binary:logistic", "disable_default_eval_metric": True},
        xgboost.DMatrix(X, y_true),
        3,
        evals=[(valid, "valid_0")],
        custom_metric=xgboost_metric(scenario),
        evals_result=logs[1],
        verbose_eval=False,
    ).predict(valid)
    for scores, log in zip((first, second), logs, strict=True):
        cost = cs.best_point(y_true, scores, scenario, cost_data={"day": days}).cost
        assert log["valid_0"]["best_cost"][-1] == pytest.approx(cost, abs=1e-6)
        assert cost > cs.best_point(y_true, scores, scenario.costs).cost + 0.01


def test_a_tuned_classifier_chooses_and_decides_within_the_budget():
    y_true, y_score, data = many_days()
    X, scenario = pd.DataFrame({"x": y_score, "day": data["day"]}), replace(TWO_A_DAY, max_alerts=9)
    tuned = CostTunedClassifier(GaussianNB(), scenario, cv=KFold(3)).fit(X, y_true)
    risks = cross_val_predict(GaussianNB(), X, y_true, cv=KFold(3), method="predict_proba")[:, 1]
    policy = cs.select(y_true, risks, scenario, cost_data=X)
    assert tuned.threshold_ == policy.threshold
    expected = policy.predict(tuned.estimator_.predict_proba(X)[:, 1], cost_data=X)
    assert tuned.predict(X).tolist() == expected.tolist()
    assert np.bincount(data["day"], expected).max() == 9

    bare = CostTunedClassifier(GaussianNB(), scenario).fit(X.values, y_true, cost_data=X)
    with pytest.raises(ValueError, match="X must be a data frame with the columns"):
        bare.predict(X.values)
    with pytest.raises(ValueError, match="leave out or repeat some rows"):
        tuned.set_params(cv=ShuffleSplit(3, random_state=0)).fit(X, y_true)


def test_the_manual_lists_every_refusal():
    manual = "".join(x.read_text("utf-8") for x in Path(__file__).parents[2].glob("docs/*.md"))
    table = manual.partition("| refuses a rule")[2].partition("\n\n")[0]
    assert [user for user in REFUSALS if user not in table] == []


def test_times_for_periods_are_refused():
    y_true, y_score, _ = many_days()
    with pytest.raises(ValueError, match="times and not periods"):
        cs.evaluate(y_true, y_score, TWO_A_DAY, cost_data={"day": np.arange(3000)})


def judge(function, scenario=TWO_A_DAY, **options):
    return lambda: function(Y, SCORES, scenario, **{"cost_data": DAYS} | options)


REWEIGHTED, POLICY = replace(TWO_A_DAY, prevalence=0.1), cs.Policy.at(0.5, TWO_A_DAY)
NO_BUDGET = "cannot apply a budget for each 'day'"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.Scenario(per="day"), "per needs max_alerts"),
        (judge(cs.evaluate, cost_data=None), "The budget names the column 'day'"),
        (judge(cs.evaluate, cost_data={"date": Y}), "no column 'day'"),
        (judge(cs.evaluate, cost_data={"day": [1, 2]}), r"cost_data\['day'\] has 2"),
        (judge(cs.evaluate, cost_data={"day": ["a", None] + ["b"] * 5}), "missing value at row 1"),
        (lambda: cs.best_point(Y, [np.nan] * 7, TWO_A_DAY, cost_data=DAYS), "NaN"),
        (
            judge(cs.best_point, replace(TWO_A_DAY, min_recall=0.9)),
            "together with the budget.*0.4167",
        ),
        (judge(cs.bootstrap, metric="partial_auc"), NO_BUDGET),
        (lambda: cs.partial_auc_score(Y, SCORES, TWO_A_DAY), NO_BUDGET),
        (judge(cs.bootstrap, REWEIGHTED), "resamples=0"),
        (judge(cs.bootstrap, clusters=range(7)), "clusters splits them"),
        (judge(cs.bootstrap, cost_data={"day": [1] * 7}), "the same 'day'"),
        (judge(cs.select, replace(TWO_A_DAY, max_fpr=0.5), limit_confidence=0.9), NO_BUDGET),
        (
            lambda: cs.Policy.at(0.5, REWEIGHTED).evaluate(Y, SCORES, by=Y, cost_data=DAYS),
            "share one budget",
        ),
        (lambda: cs.sweep(Y, SCORES).under(TWO_A_DAY), "another budget"),
        (lambda: judge(cs.sweep)().under(REWEIGHTED), "another budget"),
        (lambda: POLICY.predict(SCORES), "names the column 'day'"),
        (lambda: POLICY.predict(0.7, cost_data={"day": 1}), "Pass them all together"),
        (lambda: POLICY.predict([0.7], cost_data=DAYS), "scores has 1 rows"),
        (lambda: cs.compare_suite(dict.fromkeys("ab", (Y, {0: Y, 1: Y})), TWO_A_DAY), "cost_data"),
        (lambda: lightgbm_metric(TWO_A_DAY)(Y, SCORES), "sizes as its group"),
        (lambda: xgboost_metric(TWO_A_DAY)(SCORES, xgboost.DMatrix(np.c_[Y], Y)), "as its group"),
        (
            lambda: CostTunedClassifier(GaussianNB(), TWO_A_DAY).fit(np.c_[SCORES], Y),
            "Pass cost_data",
        ),
        (lambda: costsweep.dask.evaluate(da.ones(3), da.ones(3), TWO_A_DAY), NO_BUDGET),
    ],
)
def test_what_cannot_honour_it_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()
