import io
import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import costsweep as cs
from cases import simulate
from costsweep._core import progress
from costsweep._core.measures.metrics import METRICS
from costsweep._toolkit.intervals.interval import for_few_units, interval_of
from costsweep._toolkit.intervals.resampling import Resampling

FIXED = cs.Costs(fp=1, fn=9)
LIMITED = cs.Scenario(FIXED, min_precision=0.15, max_alert_rate=0.5)


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_on_any_number_of_threads(metric):
    y_true, y_score = simulate(6000)
    one, three = (
        cs.bootstrap(y_true, y_score, LIMITED, metric=metric, resamples=100, seed=1, threads=n)
        for n in (1, 3)
    )
    assert one == three == pickle.loads(pickle.dumps(one))
    assert one.estimate == cs.Evaluator(y_true, LIMITED, metric=metric)(y_score)
    assert one.low < one.estimate < one.high
    assert list(one.to_dict()) == ["estimate", "low", "high", "confidence"]


def test_seeds():
    data = simulate(500)
    first, again, other, fresh = (
        cs.bootstrap(*data, resamples=50, seed=seed)
        for seed in (1, np.random.default_rng(1), 2, None)
    )
    assert first == again
    assert first != other != fresh


def test_the_order_of_rows_changes_nothing():
    y_true, y_score = simulate(900, "heavy ties")
    forwards, backwards = (cs.bootstrap(y_true[::k], y_score[::k], seed=0) for k in (1, -1))
    assert forwards == backwards
    assert forwards.low < forwards.high


def test_the_interval_of_auc_agrees_with_its_standard_error():
    y_true, y_score = simulate(5000)
    error = (cs.roc_auc_score(y_true, y_score) - 0.5) / cs.delong_test(
        y_true, y_score, np.zeros(5000)
    ).statistic
    for confidence in (0.8, 0.95):
        found = cs.bootstrap(
            y_true, y_score, metric="auc", confidence=confidence, resamples=3000, seed=0
        )
        assert width(found) == pytest.approx(2 * stats.norm.ppf(0.5 + confidence / 2) * error, 0.06)


AT_95 = Resampling(np.arange(999), 0.95, None)


def test_the_interval_of_a_skewed_mean_agrees_with_scipys_bca():
    sample = np.random.default_rng(0).lognormal(size=60)
    theirs = stats.bootstrap((sample,), np.mean, n_resamples=100_000, random_state=1)
    ours = interval_of(sample.mean(), theirs.bootstrap_distribution, AT_95)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, rel=0.002)


def test_a_tuned_metric_is_widened_on_its_worse_side_only():
    values = np.random.default_rng(0).normal(10.5, 1, 999)
    plain, best, least = (interval_of(10, values, AT_95, tuned=sign) for sign in (0, 1, -1))
    assert best.low < plain.low
    assert (best.high, least) == (plain.high, plain)


def test_intervals_for_the_best_cost_are_not_flattering():
    """The percentile interval lies wholly below the truth in a fifth of these samples."""
    threshold = 0.75  # the classes weigh the same under these costs
    truth = 2 * 0.9 * stats.norm.sf(threshold)
    found = [
        cs.bootstrap(*simulate(500, seed=seed), FIXED, resamples=200, seed=0) for seed in range(100)
    ]
    assert all(x.low < x.high for x in found)
    assert sum(x.high < truth for x in found) <= 10
    assert sum(x.low > truth for x in found) <= 6


def test_heavy_tailed_costs_stretch_the_upper_end():
    y_true, y_score = simulate(2000)
    amounts = np.random.default_rng(1).lognormal(2, 2, 2000)
    scenario = cs.Scenario(cs.Costs(fp=5, fn=amounts), max_alert_rate=0.02)
    found = cs.bootstrap(y_true, y_score, scenario, seed=0)
    assert found.high - found.estimate > 1.5 * (found.estimate - found.low) > 0


def test_copies_of_a_row_in_one_cluster_add_no_certainty():
    y_true, y_score = simulate(1000)
    options = {"metric": "auc", "resamples": 4000, "seed": 0}
    copies = y_true.repeat(4), y_score.repeat(4)
    patients = pd.Series(np.arange(1000).repeat(4)).map("patient {}".format)
    single = width(cs.bootstrap(y_true, y_score, **options))
    assert width(cs.bootstrap(*copies, clusters=patients, **options)) == pytest.approx(single, 0.12)
    assert width(cs.bootstrap(*copies, **options)) == pytest.approx(single / 2, 0.12)


def test_a_whole_weight_is_the_row_that_often():
    y_true, y_score = simulate(400)
    weights = np.arange(400) % 4
    weighted = cs.bootstrap(y_true, y_score, LIMITED, sample_weight=weights, seed=0)
    repeated = cs.bootstrap(y_true.repeat(weights), y_score.repeat(weights), LIMITED, seed=0)
    assert weighted.to_dict() == pytest.approx(repeated.to_dict(), rel=1e-12)


def test_sampling_weights_add_no_certainty():
    data, options = simulate(1000), {"metric": "auc", "seed": 0}
    plain = cs.bootstrap(*data, **options)
    halves = cs.bootstrap(*data, sample_weight=np.full(1000, 100.5), **options)
    assert halves.to_dict() == pytest.approx(plain.to_dict())
    told = cs.bootstrap(*data, sample_weight=[100] * 1000, clusters=range(1000), **options)
    assert width(told) == pytest.approx(width(plain), 0.12)


def test_resamples_with_nothing_feasible_make_the_cost_unbounded():
    y_true, y_score = simulate(500)
    reach = cs.best_point(y_true, y_score, cs.Scenario(max_alert_rate=0.2), rule="recall").recall
    scenario = cs.Scenario(FIXED, max_alert_rate=0.2, min_recall=reach)
    found = cs.bootstrap(y_true, y_score, scenario, seed=0)
    assert found.low < found.estimate < found.high == math.inf


@pytest.mark.parametrize("scenario", [None, cs.Scenario(prevalence=0.5)])
def test_a_class_that_resamples_often_lack_is_a_warning(scenario):
    with pytest.warns(cs.UndefinedMetricWarning, match=r"undefined in \d+ of the 1,000") as caught:
        found = cs.bootstrap([1] + [0] * 50, np.cos(np.arange(51) + 1), scenario, seed=0)
    assert len(caught) == 1
    assert found.low <= found.estimate <= found.high


def test_one_class():
    with pytest.warns(cs.UndefinedMetricWarning, match="one class") as caught:
        assert set(cs.bootstrap([0, 0], [1, 2]).to_dict().values()) == {None, 0.95}
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"resamples": 0}, ValueError, "2 or more"),
        ({"resamples": 10.5}, TypeError, "whole number"),
        ({"confidence": 95}, ValueError, "write 0.95"),
        ({"seed": -1}, ValueError, "seed must"),
        ({"seed": "a"}, TypeError, "seed must"),
        ({"clusters": [1, 2]}, ValueError, "4 rows but clusters has 2"),
        ({"clusters": ["a", "b", None, "a"]}, ValueError, "clusters has a missing value at row 2"),
        ({"clusters": [1, np.nan, 2, np.nan]}, ValueError, "missing value at row 1"),
        ({"clusters": pd.array(["a", "b", "a", pd.NA])}, ValueError, "missing value at row 3"),
        ({"clusters": "patient"}, TypeError, "not its name"),
        ({"clusters": [7] * 4}, ValueError, "one cluster"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        cs.bootstrap([0, 1, 0, 1], [1, 2, 3, 4], **options)


class TestHeldOut:
    def test_there_are_no_intervals_by_default(self):
        data = simulate(500)
        outcome = cs.select(*data, FIXED).evaluate(*data)
        assert outcome.cost_interval is outcome.precision_interval is None
        assert "confidence" not in outcome.explain()

    def test_intervals_agree_with_binomial_theory_and_are_quoted(self):
        policy, test = cs.select(*simulate(2000), FIXED), simulate(8000, seed=1)
        outcome = policy.evaluate(*test, resamples=2000, seed=0)
        point = outcome.point
        for found, count, trials in [
            (outcome.precision_interval, point.tp, point.tp + point.fp),
            (outcome.alert_rate_interval, point.tp + point.fp, 8000),
        ]:
            exact = stats.binomtest(count, trials).proportion_ci(method="wilson")
            assert (found.low, found.high) == pytest.approx(exact, abs=0.002)
        costs = np.where(policy.predict(test[1]), 1 - test[0], 9 * test[0])
        assert outcome.cost_interval.estimate == point.cost
        assert width(outcome.cost_interval) == pytest.approx(3.92 * stats.sem(costs), 0.07)
        words = " ".join(outcome.explain().split())
        low, high = outcome.cost_interval.low * 1e4, outcome.cost_interval.high * 1e4
        assert (
            f"With 95% confidence, the cost per 10,000 cases is {low:,.0f} to {high:,.0f}" in words
        )

    def test_a_range_of_costs_has_only_a_normalized_interval(self):
        data = simulate(1000)
        outcome = cs.select(*data, cs.CostRange(t=(0.4, 0.6))).evaluate(*data, resamples=50)
        assert outcome.cost_interval is None
        assert outcome.normalized_cost_interval.estimate == outcome.point.normalized_cost
        assert "of the worst" in " ".join(outcome.explain().split())

    @pytest.mark.parametrize("prevalence", [None, 0.3])
    def test_per_row_costs(self, prevalence):
        data, amounts = simulate(3000), {"a": np.random.default_rng(1).lognormal(2, 0.3, 3000)}
        scenario = cs.Scenario(cs.Costs(fp=1, fn="a"), prevalence=prevalence)
        policy = cs.select(*data, scenario, cost_data=amounts)
        found = policy.evaluate(*data, cost_data=amounts, resamples=1000, seed=0).cost_interval
        rng = np.random.default_rng(2)
        costs = [
            policy.evaluate(
                *data, cost_data=amounts, sample_weight=rng.poisson(size=3000)
            ).point.cost
            for _ in range(500)
        ]
        assert width(found) == pytest.approx(3.92 * np.std(costs), 0.15)

    def test_a_few_alerts_that_are_all_real_do_not_prove_perfect_precision(self):
        y_true = y_score = [1] * 8 + [0] * 92
        found = cs.select(y_true, y_score, FIXED).evaluate(y_true, y_score, resamples=200, seed=0)
        exact = stats.binomtest(8, 8).proportion_ci()
        assert (found.precision_interval.low, found.precision_interval.high) == pytest.approx(exact)

    def test_flagging_nobody(self):
        policy = cs.select([0, 1], [0, 5], FIXED)
        outcome = policy.evaluate([0, 1] * 50, [1, 2] * 50, resamples=100, seed=0)
        assert math.isnan(outcome.precision_interval.low)
        assert "0% to 3.62% of cases are flagged" in " ".join(outcome.explain().split())


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "shown"), [(Terminal, True), (io.StringIO, False)])
def test_progress_shows_only_where_someone_watches(monkeypatch, stream, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_A_BAR", 0)
    cs.bootstrap(*simulate(100), resamples=40)
    assert ("Resampling" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_resampling(threads):
    """The work would take many minutes, so the program ends only if the signal stops it."""
    program = f"""
import os, signal, threading, numpy as np, costsweep as cs
signal.signal(signal.SIGINT, signal.default_int_handler)
noise = np.random.default_rng(0).random((2, 500_000))
try:
    threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
    cs.compare(noise[0] < 0.5, {{"a": noise[1]}}, None, resamples=10**6, threads={threads})
except KeyboardInterrupt:
    others = set(threading.enumerate()) - {{threading.main_thread()}}
    print("stopped", sum(not isinstance(thread, threading.Timer) for thread in others))
"""
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60
    )
    assert (run.stdout, run.stderr) == ("stopped 0\n", "")


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("units", [2, 3, 5, 7.5, 30, 10**6])
def test_few_units_widen_an_interval_by_students_t(units, confidence):
    level = (1 + confidence) / 2
    expected = stats.t.ppf(level, units - 1) / stats.norm.ppf(level) * (units / (units - 1)) ** 0.5
    assert for_few_units(units, confidence) == pytest.approx(expected, rel=1e-4)


def test_intervals_from_five_periods_cover():
    rng = np.random.default_rng(0)
    policy = cs.Policy.at(1, cs.Scenario(cs.Costs(fp=1, fn=9), max_alerts=20, per="day"))

    def judge(days, **options):
        y_true, columns = rng.random(300 * days) < 0.1, {"day": np.arange(300 * days) // 300}
        return policy.evaluate(y_true, rng.normal(1.5 * y_true), cost_data=columns, **options)

    truth = judge(3000).point.cost
    found = [judge(5, resamples=200, seed=i).cost_interval for i in range(500)]
    assert np.mean([x.low <= truth <= x.high for x in found]) >= 0.93


def test_too_few_units_or_resamples_are_warnings():
    y_true, y_score = simulate(400)
    rows, policy = np.arange(400), cs.Policy.at(0.5, cs.Costs(fp=1, fn=9))
    for options, message in [
        ({"clusters": rows % 4}, "fewer than 5 clusters"),
        ({"clusters": np.maximum(rows, 300)}, "or on so few large ones"),
        ({"clusters": rows % 8, "by": rows % 8 < 5}, "in the group False are wide"),
        ({"confidence": 0.999}, "1,000 resamples cannot give a confidence of 99.9%"),
    ]:
        with pytest.warns(UserWarning, match=message):
            policy.evaluate(y_true, y_score, resamples=1000, seed=0, **options)
    policy.evaluate(y_true, y_score, resamples=39, clusters=rows % 5)


def test_absurd_sizes_are_refused():
    with pytest.raises(ValueError, match="resamples=1000000000 is over the limit of 10,000,000"):
        cs.bootstrap([0, 1], [0, 1], resamples=10**9)
    grid = dict.fromkeys(("min_precision", "max_alert_rate"), np.linspace(0, 1, 10**4))
    with pytest.raises(ValueError, match="max_alert_rate make a grid of 100,000,000 cells"):
        cs.limit_map([0, 1], {"a": [0, 1]}, None, **grid)
