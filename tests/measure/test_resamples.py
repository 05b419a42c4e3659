"""The draws, and the curves that they give."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import cases, simulate
from costsweep import _kernel
from costsweep._core.engine import (
    CostSpread,
    Measure,
    PointMember,
    ResampledCurves,
    ResampledModel,
    Resampler,
    Rows,
    SamplingUnits,
    Thresholds,
    resolve,
)
from costsweep._core.errors import muted
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.scenario import replace
from costsweep._kernel import DrawMethod


def units_of(rows, scores, clusters=None):
    return SamplingUnits(scored(rows, scores), rows.order(scores), clusters)


def scored(rows, scores):
    return rows.scored_with_curve(scores)[0]


def draw(units, seed):
    return Resampler(units, []).draws(seed)


def draws_of(count, seeds):
    units = units_of(Rows(np.zeros(count)), np.zeros(count))
    return np.array([draw(units, seed) for seed in range(seeds)])


@pytest.mark.parametrize("units", [1, 2, 7, 511, 512, 513, 100_001])
def test_there_are_as_many_draws_as_units_on_any_cpu(units):
    fast = draws_of(units, 300)
    assert all(len(times) == times.sum() == units for times in fast)
    _kernel.use_vector_code(False)
    try:
        assert (draws_of(units, 300) == fast).all()
    finally:
        _kernel.use_vector_code(True)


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


def assert_matches_reweighting(
    y_true, y_score, scenario, weights, clusters, order, seed, way=DrawMethod.QUICKEST
):
    """A resample is the rows, each weighted by how often it was drawn."""
    rows = Rows(y_true, scenario.costs, weights)
    units = units_of(rows, order, clusters)
    model, resolved = scored(rows, y_score), resolve(scenario, rows.totals())
    given = np.ones(len(y_true)) if weights is None else weights
    for name, metric in METRICS.items():
        if name == "best_cost" and not resolved.has_currency:
            continue
        kept = Thresholds.GAINS if metric.obeys_limits else Thresholds.CORNERS
        curves = ResampledCurves(model, model.order(), units, kept)
        resampler = Resampler(units, [ResampledModel(curves, resolved, [metric.measure], [])], way)
        drawn = resampler.draws(seed)[list(map(units.of_row, range(rows.size)))]
        drawn = drawn * ((given > 0) if units.have_copies else given).astype(float)
        found = resampler.measure(np.array([seed], dtype=np.uint64)).item()
        same = scenario
        if scenario.max_alerts is not None:
            same = replace(scenario, max_alerts=scenario.max_alerts * drawn.sum() / given.sum())
        try:
            plain = cs.Evaluator(y_true, same, metric=name, sample_weight=drawn)
        except ValueError:  # the resample lost a class, or its mistakes pay
            assert np.isnan(found)
            continue
        with muted():
            assert found == pytest.approx(plain(y_score), abs=1e-9, nan_ok=True), name


@given(
    cases(),
    st.sampled_from([None, 1, 3]),
    st.booleans(),
    st.integers(0, 1000),
    st.sampled_from(DrawMethod),
)
def test_every_metric_of_a_resample(case, cluster_size, numbered_by_this_model, seed, way):
    size = len(case.y_true)
    clusters = cluster_size and np.arange(size) // cluster_size
    order = case.y_score if numbered_by_this_model else np.sin(np.arange(size))
    assert_matches_reweighting(*case, clusters, order, seed, way)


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


LIMITED = [
    cs.Scenario(cs.Costs(fp=1, fn=9)),
    cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.5),
    cs.Scenario(cs.Costs(fp=1, fn=2), min_recall=0.8, max_fpr=0.3, prevalence=0.03),
    cs.Scenario(cs.CostRange(t=(0, 1)), min_precision=0.6, max_alerts=300),
]


@pytest.mark.parametrize("way", [DrawMethod.BY_CELLS, DrawMethod.WRONG_GUESS])
@pytest.mark.parametrize("shape", ["probabilities", "heavy ties", "constant"])
@pytest.mark.parametrize("scenario", LIMITED)
def test_cells_give_the_metrics_of_the_rows_that_they_stand_for(way, shape, scenario):
    y_true, y_score = simulate(8000, shape)
    assert_matches_reweighting(y_true, y_score, scenario, None, None, y_score, 0, way)


def with_extra(extra, size):
    """Costs, weights and clusters, under which more or fewer rows are alike."""
    rng = np.random.default_rng(1)
    amounts, fees = rng.lognormal(1, 1, size), rng.choice([1, 2, 2.5], size)
    costs = {
        "amounts": cs.Costs(fp=1, fn=amounts),
        "few amounts": cs.Costs(fp=fees, fn=amounts.round(), tn=fees / 4),
        "refunds": cs.Costs(fp=amounts - 2, fn=4 * amounts, tp=3),
    }.get(extra, cs.Costs(fp=1, fn=3 * fees))
    weights = {"weights": fees / 3, "counts": amounts.round(), "large counts": 4000 * fees * 2}
    clusters = rng.integers(size // 7, size=size) if extra == "clusters" else None
    return costs, weights.get(extra), clusters


EXTRAS = ["amounts", "few amounts", "refunds", "weights", "counts", "large counts", "clusters"]


@pytest.mark.parametrize("way", [DrawMethod.BY_CELLS, DrawMethod.WRONG_GUESS])
@pytest.mark.parametrize("shape", ["probabilities", "heavy ties"])
@pytest.mark.parametrize("extra", EXTRAS)
def test_cells_under_any_costs_and_weights(way, shape, extra):
    costs, weights, clusters = with_extra(extra, 20_000)
    y_true, y_score = simulate(20_000, shape)
    scenario = cs.Scenario(costs, max_alert_rate=0.3)
    assert_matches_reweighting(y_true, y_score, scenario, weights, clusters, y_score, 0, way)


def frozen_pair(size, extra, way):
    """Two policies' costs and their relative errors, and what each row costs under each."""
    costs, weights, clusters = with_extra(extra, size)
    y_true, y_score = simulate(size, "logits")
    rows, every = Rows(y_true, costs, weights), [y_score, y_score + np.sin(np.arange(size))]
    models = [scored(rows, x).frozen_at(1) for x in every]
    units = SamplingUnits(models[0], models[0].order(), clusters)
    resolved, measures = (
        resolve(cs.Scenario(costs), rows.totals()),
        [Measure.at(1, PointMember.COST)],
    )
    resampled = [
        ResampledModel(
            ResampledCurves(x, x.order(), units, Thresholds.ALL),
            *(resolved, measures, [CostSpread(x, 1, units, resolved)]),
        )
        for x in models
    ]
    paid = [
        np.where(x >= 1, np.where(y_true, costs.tp, costs.fp), np.where(y_true, costs.fn, costs.tn))
        for x in every
    ]
    return Resampler(units, resampled, way), units, weights, paid


@pytest.mark.parametrize("extra", EXTRAS)
def test_frozen_thresholds_from_cells(extra):
    resampler, units, weights, paid = frozen_pair(20_000, extra, DrawMethod.BY_CELLS)
    unit, given = np.array(list(map(units.of_row, range(units.rows)))), np.ones(units.rows)
    given = given if weights is None else weights
    each = (given > 0) if units.have_copies else given  # what a draw of the row's unit weighs
    once = np.bincount(unit, given) if units.have_copies else 1

    def error(costs, times):
        influence = np.bincount(unit, each * (costs - np.average(costs, weights=given)))
        return np.sqrt(np.sum(times * influence**2) - np.sum(times * influence) ** 2 / units.draws)

    for seed, found in enumerate(resampler.measure(np.arange(5, dtype=np.uint64))):
        times = resampler.draws(seed)
        expected = [
            (np.average(x, weights=times[unit] * each), error(x, times) / error(x, once))
            for x in paid
        ]
        assert found == pytest.approx(np.ravel(expected), rel=1e-9)


@pytest.mark.parametrize("extra", ["amounts", "few amounts", "counts", "large counts"])
def test_frozen_costs_have_the_distribution_that_rows_give(extra):
    by_cells, by_rows = (
        frozen_pair(1500, extra, x)[0] for x in (DrawMethod.BY_CELLS, DrawMethod.BY_ROWS)
    )
    seeds = np.arange(8000, dtype=np.uint64)
    cells, rows = by_cells.measure(seeds[:4000]), by_rows.measure(seeds[4000:])
    for mix in ([1, 0, 0, 0], [0, 1, 0, 0], [1, 0, -1, 0]):
        assert stats.ks_2samp(cells @ mix, rows @ mix).pvalue > 1e-3


def paired(size, way, scenario=LIMITED[1], models=3):
    y_true, y_score = simulate(size, "logits")
    rows, rng = Rows(y_true), np.random.default_rng(1)
    every = [y_score + i * rng.standard_normal(size) for i in range(models)]
    units, resolved = units_of(rows, y_score), resolve(scenario, rows.totals())
    curves = [ResampledCurves(scored(rows, x), rows.order(x), units) for x in every]
    measures = [METRICS["partial_voros"].measure]
    resampled = [ResampledModel(x, resolved, measures, []) for x in curves]
    return Resampler(units, resampled, way), units, y_true, every


@pytest.mark.parametrize("way", [DrawMethod.BY_CELLS, DrawMethod.WRONG_GUESS])
def test_paired_models_share_their_cells_draws(way):
    resampler, units, y_true, every = paired(40_000, way)
    unit_of_row = list(map(units.of_row, range(units.rows)))
    for seed, found in enumerate(resampler.measure(np.arange(10, dtype=np.uint64))):
        drawn = resampler.draws(seed)[unit_of_row]
        expected = [
            cs.partial_voros_score(y_true, x, LIMITED[1], sample_weight=drawn) for x in every
        ]
        assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("way", "least", "most"), [(DrawMethod.QUICKEST, 0, 5), (DrawMethod.WRONG_GUESS, 100, 100)]
)
def test_only_a_wrong_guess_needs_every_row(way, least, most):
    resampler = paired(200_000, way, models=1)[0]
    assert least <= sum(map(resampler.draws_every_row, range(100))) <= most


@pytest.mark.parametrize("way", [DrawMethod.BY_CELLS, DrawMethod.WRONG_GUESS])
def test_cells_draw_from_the_distribution_that_rows_do(way):
    by_cells, by_rows = (paired(5000, x, models=2)[0] for x in (way, DrawMethod.BY_ROWS))
    times = np.array([by_cells.draws(seed) for seed in range(3000)])
    assert (times.sum(axis=1) == 5000).all()
    expected = stats.binom(5000, 1 / 5000).pmf(np.arange(8))
    expected[-1] = 1 - expected[:-1].sum()
    assert (
        stats.chisquare(np.bincount(times.ravel().clip(max=7)), expected * times.size).pvalue > 1e-3
    )
    assert stats.chisquare(times.sum(axis=0)).pvalue > 1e-3
    for part in (np.s_[:1250], np.s_[::4], np.s_[3750:]):
        assert times[:, part].sum(axis=1).var() == pytest.approx(5000 * 3 / 16, rel=0.09)
    seeds = np.arange(6000, dtype=np.uint64)
    cells, rows = by_cells.measure(seeds[:3000]), by_rows.measure(seeds[3000:])
    for mix in ([1, 0], [0, 1], [1, -1]):
        assert stats.ks_2samp(cells @ mix, rows @ mix).pvalue > 1e-3


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, 99), (9, 991), (10, 30), (25, 25), (997, 3), (3000, 10**9), (10**14, 10**15)],
)
def test_many_copies_come_up_a_binomial_number_of_times(first, second):
    units = units_of(Rows([0, 1], sample_weight=[first, second]), [0, 1])
    resampler, exact = Resampler(units, []), stats.binom(first + second, first / (first + second))
    counts = np.array([resampler.draws(seed)[0] for seed in range(40_000)])
    ends = np.unique(np.floor(first + exact.std() * np.linspace(-3, 3, 25)))
    ends = ends[(ends >= 0) & (ends < first + second)]
    expected = np.diff([0, *exact.cdf(ends), 1]) * len(counts)
    seen = np.bincount(np.searchsorted(ends, counts), minlength=len(expected))
    assert stats.chisquare(seen, expected).pvalue > 1e-3


def test_the_kernel_refuses_sums_that_would_read_out_of_bounds():
    few, more = Rows([0, 1]), Rows([0, 1, 1])
    order, units = few.order([1, 2]), units_of(few, [1, 2])
    scenario = resolve(cs.Scenario(), few.totals())
    model = ResampledModel(ResampledCurves(scored(few, [1, 2]), order, units), scenario, [], [])
    for mismatch in (
        lambda: SamplingUnits(scored(more, [1, 2, 3]), order),
        lambda: ResampledCurves(scored(more, [1, 2, 3]), order, units),
        lambda: ResampledCurves(scored(more, [1, 2, 3]), more.order([1, 2, 3]), units),
        lambda: Resampler(units_of(more, [1, 2, 3]), [model]),
    ):
        with pytest.raises(ValueError, match=r"other rows|length"):
            mismatch()
