"""The draws, and the curves that they give."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import cases, simulate
from costsweep import _core
from costsweep._engine import ResampledCurves, Rows, SamplingUnits, resolve
from costsweep._measure.metrics import METRICS
from costsweep._resample.resamples import draw
from costsweep._spec.scenario import replace
from costsweep._support.errors import muted


def units_of(rows, scores, clusters=None):
    return SamplingUnits(rows.targets, rows.order(scores), clusters)


def draws_of(count, seeds):
    units = units_of(Rows(np.zeros(count)), np.zeros(count))
    return np.array([draw(units, seed) for seed in range(seeds)])


@pytest.mark.parametrize("units", [1, 2, 7, 511, 512, 513, 100_001])
def test_there_are_as_many_draws_as_units_on_any_cpu(units):
    fast = draws_of(units, 300)
    assert all(len(times) == times.sum() == units for times in fast)
    _core.use_avx2(False)
    try:
        assert (draws_of(units, 300) == fast).all()
    finally:
        _core.use_avx2(True)


@pytest.mark.parametrize("units", [3, 40, 5000])
def test_each_unit_comes_up_a_binomial_number_of_times(units):
    times = draws_of(units, 10**7 // max(units, 500))
    top = min(units, 6 if units < 100 else 8)
    expected = stats.binom(units, 1 / units).pmf(np.arange(top + 1))
    expected[-1] = 1 - expected[:-1].sum()
    seen = np.bincount(times.ravel().clip(max=top), minlength=top + 1)
    assert stats.chisquare(seen, expected * times.size).pvalue > 1e-3
    assert stats.chisquare(times.sum(axis=0)).pvalue > 1e-3


def test_runs_of_units_come_up_as_a_multinomial_has_them():
    times = draws_of(2000, 5000)
    for part in (np.s_[:500], np.s_[::4], np.s_[1500:]):
        assert times[:, part].sum(axis=1).var() == pytest.approx(2000 * 3 / 16, rel=0.07)


def test_whole_outcomes_have_their_multinomial_chances():
    seen = Counter(map(tuple, draws_of(3, 27_000).tolist()))
    expected = [27_000 * stats.multinomial(3, [1 / 3] * 3).pmf(outcome) for outcome in seen]
    assert stats.chisquare(list(seen.values()), expected).pvalue > 1e-3


@pytest.mark.parametrize("scale", [1, 1000], ids=["drawn one by one", "multinomial"])
def test_whole_weights_are_drawn_as_the_rows_that_they_count(scale):
    weights = scale * np.array([1, 0, 5, 2])
    units = units_of(Rows([0, 1, 0, 1], sample_weight=weights), np.arange(4.0))
    times = np.array(
        [draw(units, seed)[list(map(units.of_row, [0, 2, 3]))] for seed in range(3000)]
    )
    assert (times.sum(axis=1) == 8 * scale).all()
    shares = np.array([1, 5, 2]) / 8
    assert times.mean(axis=0) == pytest.approx(8 * scale * shares, rel=0.06)
    assert times.var(axis=0) == pytest.approx(8 * scale * shares * (1 - shares), rel=0.1)


def assert_matches_reweighting(y_true, y_score, scenario, weights, clusters, order, seed):
    """A resample is the rows, each weighted by how often it was drawn."""
    rows = Rows(y_true, scenario.costs, weights)
    units = units_of(rows, order, clusters)
    draws = draw(units, seed)
    curve = ResampledCurves(rows.targets, rows.order(y_score), units).curve(draws)
    resolved = resolve(scenario, rows.totals()).for_resample(curve.totals)

    given = np.ones(len(y_true)) if weights is None else weights
    drawn = draws[list(map(units.of_row, range(rows.size)))]
    drawn = drawn * ((given > 0) if len(units.copies) else given)
    if scenario.max_alerts is not None:
        scenario = replace(scenario, max_alerts=scenario.max_alerts * drawn.sum() / given.sum())
    if resolved is None:
        with pytest.raises(ValueError, match=r"prevalence|mistake"):
            cs.evaluate(y_true, y_score, scenario, sample_weight=drawn.astype(float))
        return
    for name, metric in METRICS.items():
        if name != "best_cost" or isinstance(scenario.costs, cs.Costs):
            plain = cs.Evaluator(y_true, scenario, metric=name, sample_weight=drawn.astype(float))
            with muted():
                expected, found = plain(y_score), metric.score(curve, resolved)
            assert found == pytest.approx(expected, abs=1e-9, nan_ok=True), name


@given(cases(), st.sampled_from([None, 1, 3]), st.booleans(), st.integers(0, 1000))
def test_every_metric_of_a_resample(case, cluster_size, numbered_by_this_model, seed):
    size = len(case.y_true)
    clusters = cluster_size and np.arange(size) // cluster_size
    order = case.y_score if numbered_by_this_model else np.sin(np.arange(size))
    assert_matches_reweighting(*case, clusters, order, seed)


@pytest.mark.parametrize("size", [1024, 2048, 40_001])
@pytest.mark.parametrize("shape", ["probabilities", "heavy ties", "constant"])
@pytest.mark.parametrize("extra", ["nothing", "weights", "counts", "costs", "gains"])
def test_resamples_of_many_blocks(size, shape, extra):
    y_true, y_score = simulate(size, shape)
    amounts = np.random.default_rng(1).lognormal(size=size)
    weights = {"weights": amounts, "counts": amounts.round()}.get(extra)
    costs = {"costs": cs.Costs(fp=1, fn=9 * amounts), "gains": cs.Costs(fp=amounts - 1, fn=5)}
    scenario = cs.Scenario(costs.get(extra, cs.Costs(fp=1, fn=9)), max_alert_rate=0.2)
    for order in (y_score, amounts):
        assert_matches_reweighting(y_true, y_score, scenario, weights, None, order, seed=0)


def test_the_kernel_refuses_sums_that_would_read_out_of_bounds():
    few, more = Rows([0, 1]), Rows([0, 1, 1])
    order, units = few.order([1, 2]), units_of(few, [1, 2])
    for mismatch in (
        lambda: SamplingUnits(more.targets, order),
        lambda: ResampledCurves(more.targets, order, units),
        lambda: ResampledCurves(more.targets, more.order([1, 2, 3]), units),
        lambda: ResampledCurves(few.targets, order, units).curve(np.ones(1, dtype=np.uint8)),
    ):
        with pytest.raises(ValueError, match=r"other rows|length"):
            mismatch()
