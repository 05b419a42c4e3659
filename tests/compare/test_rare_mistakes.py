"""Intervals allow for the mistakes that a sample happens to lack."""

import math

import numpy as np
import pytest
from scipy import stats

import costsweep as cs
from cases import simulate
from costsweep._core.engine import Rows, resolve
from costsweep._core.errors import muted
from costsweep._core.measures.metrics import METRICS
from costsweep._core.measures.point import make_point
from costsweep._core.spec.scenario import as_scenario
from costsweep._toolkit.intervals import bootstrap
from costsweep._toolkit.intervals.interval import Reach
from costsweep._toolkit.intervals.resampling import read_resampling

DEAR, FIXED = cs.Costs(fp=1, fn=100), cs.Costs(fp=1, fn=9)
PERFECT = np.arange(400) % 10 == 0
UNSEEN = -math.log(0.025)
QUICK = {"resamples": 200, "seed": 0, "threads": 1}


def frozen(y_true, y_score, threshold, scenario, cost_data=None, resamples=200):
    """Return a threshold's intervals, and what differences are taken from."""
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario, cost_data=cost_data)
    model, curve = rows.scored_with_curve(y_score)
    resolved = resolve(scenario, curve.totals)
    point = make_point(curve.at(threshold), resolved)
    outcome = bootstrap.FrozenOutcome(point, model.frozen_at(threshold), resolved)
    resampling = read_resampling(rows, resamples, 0.95, None, 0, optional=False)
    return bootstrap.point_intervals([outcome], resampling, 1, lambda _: None)[0]


def covered(intervals, truth):
    return np.mean([x.low <= truth <= x.high for x in intervals])


def width(interval):
    return interval.high - interval.low


def samples(rows, prevalence, skill, runs=100):
    rng = np.random.default_rng(5)
    for _ in range(runs):
        y_true = rng.random(rows) < prevalence
        yield y_true, rng.normal(skill * y_true)


def test_few_dear_misses_are_covered():
    cut = 2 + math.log(0.49) / 4
    truth = 2 * stats.norm.cdf(cut - 4) + 0.98 * stats.norm.sf(cut)
    data = list(samples(1000, 0.02, 4))
    found = [frozen(*x, cut, DEAR)[0] for x in data]
    assert covered([x.cost for x in found], truth) >= 0.93
    assert covered([x.normalized_cost for x in found], truth / 2.98) >= 0.93
    assert covered([x.saving for x in found], 2 - truth) >= 0.93
    assert covered([x.saving_over_everybody for x in found], 0.98 - truth) >= 0.93
    assert covered([cs.bootstrap(*x, DEAR, **QUICK) for x in data], truth) >= 0.93


def test_few_dear_catches_are_covered():
    truth = stats.norm.sf(0.5) - 0.99 * stats.norm.sf(2.5)
    data = list(samples(500, 0.01, 2))
    with muted():
        assert covered([frozen(*x, 2.5, DEAR)[0].saving for x in data], truth) >= 0.93
        gains = [frozen(*x, 2.5, cs.Costs(fp=1, fn=0, tp=-100))[0].cost for x in data]
    assert covered(gains, -truth) >= 0.93


def test_heavy_tailed_amounts_are_covered():
    rng, costs, mean = np.random.default_rng(1), cs.Costs(fp=1, fn="amount"), math.exp(2)
    truth = 0.1 * mean * stats.norm.cdf(-0.5) + 0.9 * stats.norm.sf(1)
    found = [
        frozen(*x, 1, costs, {"amount": rng.lognormal(0, 2, 1000)})[0]
        for x in samples(1000, 0.1, 1.5, runs=200)
    ]
    assert covered([x.cost for x in found], truth) >= 0.93
    assert covered([x.saving for x in found], 0.1 * mean - truth) >= 0.93
    assert covered([x.saving_over_everybody for x in found], 0.9 - truth) >= 0.93


def test_the_amounts_of_the_other_class_widen_nothing():
    y_true, y_score = simulate(1000)
    one, other = (
        cs.bootstrap(y_true, y_score, cs.Costs(fp=1, fn=np.where(y_true, 9, x)), **QUICK)
        for x in (9, 1e9)
    )
    assert one == other


@pytest.mark.parametrize("max_fpr", [1e-4, 3e-3])
def test_a_limit_that_few_false_alarms_decide_is_covered(max_fpr):
    scenario, recall = (
        cs.Scenario(FIXED, max_fpr=max_fpr),
        stats.norm.sf(stats.norm.isf(max_fpr) - 3),
    )
    data = list(samples(800, 0.25, 3, runs=60))
    for metric, truth in [
        ("best_recall", recall),
        ("best_cost", 2.25 * (1 - recall) + 0.75 * max_fpr),
    ]:
        found = [cs.bootstrap(*x, scenario, metric=metric, **QUICK) for x in data]
        assert covered(found, truth) >= 0.93


@pytest.mark.parametrize("costs", [DEAR, cs.Costs(fp=1, fn="amount")])
@pytest.mark.parametrize("weight", [None, 1.5])
@pytest.mark.parametrize("rule", [{}, {"max_alerts": 30, "per": "day"}])
@pytest.mark.parametrize(
    "limit", [{"max_fpr": 0.002}, {"min_recall": 0.98}, {"min_precision": 0.99}]
)
def test_a_tight_limit_allows_for_a_blanket_decision(costs, weight, rule, limit):
    columns = {"amount": np.full(400, 100.0), "day": np.arange(400) // 40}
    weights = weight and np.full(400, weight)
    scenario = cs.Scenario(costs, **limit, **rule)
    found = cs.bootstrap(
        PERFECT, PERFECT + np.arange(400) / 1000, scenario, cost_data=columns,
        sample_weight=weights, **QUICK,
    )  # fmt: skip
    assert found.high >= (0.9 if "min_recall" in limit else 10) - 1e-9


def test_no_mistakes_allow_for_as_many_as_a_poisson_count_of_none():
    outcome = cs.Policy.at(1, DEAR).evaluate(PERFECT, PERFECT * 1.0, **QUICK)
    assert outcome.cost_interval.high == pytest.approx(100 * stats.gamma.ppf(0.975, 1) / 400)
    exact = stats.binomtest(0, 360).proportion_ci().high
    assert frozen(PERFECT, PERFECT * 1.0, 1, DEAR)[0].fpr.high == pytest.approx(exact)


def test_an_unseen_mistake_is_as_large_as_a_cluster_or_a_weight():
    policy, data = cs.Policy.at(1, DEAR), (PERFECT, PERFECT * 1.0)
    high = policy.evaluate(*data, **QUICK).cost_interval.high
    copies = [x.repeat(5) for x in data]
    for found in (
        policy.evaluate(*copies, clusters=np.arange(2000) // 5, **QUICK),
        policy.evaluate(*data, sample_weight=np.full(400, 7.5), **QUICK),
    ):
        assert found.cost_interval.high == pytest.approx(high)
    counted = policy.evaluate(*data, sample_weight=np.full(400, 5), **QUICK)
    assert counted.cost_interval.high == pytest.approx(high / 5)


def test_a_rare_class_makes_an_unseen_false_alarm_weigh_more():
    policy = cs.Policy.at(1, cs.Scenario(DEAR, prevalence=0.001))
    found = policy.evaluate(PERFECT, PERFECT * 1.0, **QUICK).precision_interval
    assert found.low == pytest.approx(0.001 / (0.001 + 0.999 * UNSEEN / 360))


@pytest.mark.parametrize("metric", METRICS)
def test_perfect_models_have_intervals_of_some_width(metric):
    noise = np.random.default_rng(0).random((2, 400)) / 2
    scores = {"a": PERFECT + noise[0], "b": PERFECT + noise[1], "twin": 2 * (PERFECT + noise[0])}
    scenario = cs.Scenario(FIXED, max_fpr=0.3)
    found = cs.compare(PERFECT, scores, scenario, metric=metric, baseline="a", **QUICK)
    assert found.model == ("a", "b", "twin")
    assert (found.high - found.low > 0.04).all()
    assert found.difference_low[1] < -0.03 < 0.03 < found.difference_high[1]
    assert found.difference_low[2] == found.difference_high[2] == 0


def test_only_a_certain_figure_has_no_width():
    y_true, y_score = simulate(300)
    nobody, _ = frozen(y_true, y_score, math.inf, FIXED)
    assert {width(x) for x in (nobody.recall, nobody.fpr, nobody.alert_rate, nobody.saving)} == {0}
    assert width(nobody.cost) > 0
    assert width(frozen(y_true, y_score, -math.inf, FIXED)[0].saving_over_everybody) == 0
    outcome = cs.Policy.at(99, FIXED).evaluate(y_true, y_score, **QUICK)
    assert min(width(outcome.recall_interval), width(outcome.alert_rate_interval)) > 0


@pytest.mark.parametrize("member", ["cost", "recall", "alert_rate"])
def test_deciding_alike_by_luck_does_not_prove_no_difference(member):
    _, resampled = frozen(PERFECT, PERFECT * 1.0, 1, DEAR)
    resampling = read_resampling(Rows(PERFECT), 200, 0.95, None, 0, optional=False)
    lucky, same = (
        bootstrap.difference_interval(member, 0, resampled, resampled, resampling, same=x)
        for x in (False, True)
    )
    step = {"cost": 100 / 400, "recall": 1 / 40, "alert_rate": 1 / 400}[member]
    assert -lucky.low == lucky.high == pytest.approx(-math.log(0.05) * step)
    assert same.low == same.high == 0


@pytest.mark.parametrize(
    "scenario",
    [
        FIXED,
        cs.Costs(fp=0, fn=1),
        cs.CostRange(fn_to_fp=(2, 9)),
        cs.Scenario(cs.Costs(fp=1, fn="amount", tp=1), prevalence=0.3),
        cs.Scenario(FIXED, max_alerts=20, per="day"),
    ],
)
def test_the_rate_of_false_alarms_and_the_savings(scenario):
    y_true, y_score = simulate(3000, "logits")
    columns = {"amount": 5 + np.arange(3000) % 9, "day": np.arange(3000) // 50}
    cut = np.quantile(y_score, 0.8)
    found, _ = frozen(y_true, y_score, cut, scenario, columns, resamples=1000)
    point, nobody, everybody = (
        cs.Policy.at(x, scenario).evaluate(y_true, y_score, cost_data=columns).point
        for x in (cut, math.inf, -math.inf)
    )
    cost = "normalized_cost" if point.cost is None else "cost"
    for interval, blanket in ((found.saving, nobody), (found.saving_over_everybody, everybody)):
        assert interval.estimate == pytest.approx(getattr(blanket, cost) - getattr(point, cost))
        assert interval.low < interval.estimate < interval.high
    error = math.sqrt(point.fpr * (1 - point.fpr) / (y_true == 0).sum())
    assert found.fpr.estimate == point.fpr
    assert width(found.fpr) == pytest.approx(3.92 * error, 0.2)


def test_ordinary_intervals_grow_by_less_than_a_tenth(monkeypatch):
    y_true, good = simulate(2000, "logits")
    scores = {"good": good, "other": good + np.random.default_rng(1).standard_normal(2000)}
    amounts = cs.Costs(fp=1, fn=np.random.default_rng(2).lognormal(2, 0.5, 2000))

    def widths():
        found = [width(x) for x in frozen(y_true, good, np.quantile(good, 0.75), FIXED)[0]]
        for metric, costs in [*((x, FIXED) for x in METRICS), ("best_cost", amounts)]:
            x = cs.compare(y_true, scores, costs, metric=metric, **QUICK)
            found += [*(x.high - x.low), (x.difference_high - x.difference_low).max()]
        return np.array(found)

    wider, plain = widths(), bootstrap.interval_of
    monkeypatch.setattr(
        bootstrap, "interval_of", lambda *x, **options: plain(*x, **options | {"reach": Reach()})
    )
    assert (wider <= 1.1 * widths()).all()


def test_costs_of_any_size_have_the_same_interval():
    y_true, y_score = simulate(500)
    amounts = np.random.default_rng(0).lognormal(2, 2, 500)
    small, large = (
        cs.bootstrap(y_true, y_score, cs.Costs(fp=x, fn=x * amounts), **QUICK)
        for x in (1, 2.0**600)
    )
    assert large.high == pytest.approx(small.high * 2.0**600)


def test_too_few_resamples_are_made_up():
    data = simulate(300)
    with pytest.warns(UserWarning, match="9 resamples cannot give .* 95%, so 39 are drawn"):
        found = cs.bootstrap(*data, resamples=9, seed=0)
    assert found == cs.bootstrap(*data, resamples=39, seed=0)
    with pytest.raises(ValueError, match="needs more than the limit of 10,000,000 resamples"):
        cs.bootstrap(*data, confidence=1 - 1e-8)


def test_what_resampling_cannot_bound_spans_all_that_it_can_be():
    with pytest.warns(cs.UndefinedMetricWarning, match="its interval is wide"):
        found = cs.bootstrap([1, 1] + [0] * 50, np.cos(np.arange(52)), metric="auc", seed=0)
    assert (found.low, found.high) == (0, 1)
    y_true, y_score = simulate(400)
    for largest, spans in ((360, True), (200, False)):
        with pytest.warns(UserWarning, match="intervals are wide"):
            found = cs.bootstrap(
                y_true, y_score, metric="auc", clusters=np.maximum(np.arange(400), largest), seed=0
            )
        assert (found.low == 0) == spans


def test_two_clusters_give_students_interval():
    y_true, clusters = np.arange(2000) % 2, np.arange(2000) // 1000
    y_score = 1.0 * (np.arange(2000) % 1000 < 400 + 20 * clusters)
    with pytest.warns(UserWarning, match="intervals are wide"):
        outcome = cs.Policy.at(1, FIXED).evaluate(
            y_true, y_score, clusters=clusters, resamples=2000, seed=0
        )
    assert width(outcome.alert_rate_interval) == pytest.approx(0.02 * stats.t.ppf(0.975, 1), 0.05)


def test_clusters_that_differ_for_both_models_do_not_widen_their_difference(monkeypatch):
    rng = np.random.default_rng(0)
    site = rng.integers(20, size=20_000)
    y_true = rng.random(20_000) < 1 / (1 + np.exp(1.8 - rng.normal(0, 0.5, 20)[site]))
    old = rng.normal(1.5 * y_true) + rng.normal(0, 0.5, 20)[site]
    scores = {"old": old, "new": old + rng.normal(0, 0.5, 20_000)}
    policies = {name: cs.Policy.at(0.8, cs.Costs(fp=1, fn=7), model=name) for name in scores}

    def widest():
        found = cs.compare_policies(y_true, scores, policies, clusters=site, seed=0)
        return max(found.difference_high - found.difference_low)

    with_unseen_rows = widest()
    monkeypatch.setattr("costsweep._toolkit.intervals.bootstrap.reach_of_difference", lambda *_: 0)
    assert widest() < with_unseen_rows < 1.1 * widest()
