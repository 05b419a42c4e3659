import functools
import math
import warnings
from dataclasses import replace

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
import costsweep.dask
from cases import LARGE, SHAPES, cases, simulate
from costsweep._toolkit.dask import cuts, functions, ranges
from partitioned import (
    LIMITED,
    PER_ROW,
    chunked,
    frame,
    in_any_partitions,
    in_any_ranges,
)

METRICS = [None, "partial_voros", "voros", "auc", "best_weighted_accuracy", "best_recall"]


def outcome(choose, *arguments, **options):
    """The policy's stored form or the refusal, with the warnings. Dask makes no forecast."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = replace(choose(*arguments, **options), forecast=None).to_dict()
        except ValueError as error:
            result = f"{type(error).__name__}: {error}"
    return result, [str(x.message) for x in caught]


def nearly(stored):
    """Weighted sums may differ in their last digits, but thresholds may not."""
    if isinstance(stored, dict):
        return {key: x if key == "threshold" else nearly(x) for key, x in stored.items()}
    if isinstance(stored, list | tuple):
        return type(stored)(map(nearly, stored))
    return pytest.approx(stored, rel=1e-11, abs=0) if isinstance(stored, float) else stored


@given(cases(), st.data())
def test_any_case_gives_the_same_policy_or_refusal(case, data):
    scenario, amounts = case.scenario, {}
    if isinstance(costs := scenario.costs, cs.Costs):
        amounts = {
            x: getattr(costs, x) for x in ("tp", "fp", "fn", "tn") if np.ndim(getattr(costs, x))
        }
        scenario = replace(scenario, costs=replace(costs, **{x: x for x in amounts}))
    scores = {"new": case.y_score} | data.draw(st.sampled_from([{}, {"old": case.y_score[::-1]}]))
    metric, cells = data.draw(st.sampled_from(METRICS)), data.draw(st.sampled_from([1, 4, 30]))
    lazy = functools.partial(in_any_partitions, data)
    with in_any_ranges(data) as patch:
        patch.setattr(functions, "fine_cuts", lambda model: model.cuts(cells))
        found = outcome(
            cs.dask.select,
            lazy(case.y_true),
            {name: lazy(x) for name, x in scores.items()},
            scenario,
            metric=metric,
            sample_weight=lazy(case.sample_weight),
            cost_data={name: lazy(x) for name, x in amounts.items()},
        )
    options = {"metric": metric, "sample_weight": case.sample_weight, "cost_data": amounts}
    expected = outcome(cs.select, case.y_true, scores, scenario, **options)
    assert found == (expected if case.sample_weight is None else nearly(expected))


@pytest.fixture
def moved(monkeypatch):
    """The rows that each task sorts."""
    held = []

    def counting(*arguments, summarize=ranges._summarize_span):
        held.append(sum(len(x["score"]) for piece in arguments[-1] for x in piece.buckets.values()))
        return summarize(*arguments)

    monkeypatch.setattr(ranges, "_summarize_span", counting)
    return held


SCENARIOS = {
    "a range": LIMITED,
    "any costs": cs.Scenario(max_alerts=9000),
    "known costs": cs.Scenario(cs.Costs(fp=1, fn=9), max_fpr=0.05),
    "per-row costs with refunds": PER_ROW,
    "drift": cs.Scenario(cs.Costs(fp=1, fn=9), max_alert_rate=0.1, prevalence=(0.03, 0.3)),
    "a conflict": cs.Scenario(cs.Costs(fp=1, fn=9), min_recall=0.9, min_precision=0.6, max_fpr=0.9),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", SCENARIOS)
def test_awkward_scores(monkeypatch, moved, shape, name):
    y_true, y_score = simulate(LARGE, shape)
    weights, amounts = np.random.default_rng(1).lognormal(2, 1, (2, LARGE))
    weights = weights if "per-row" in name else None
    monkeypatch.setattr(cuts, "_MOST_ROWS_A_TASK", 20_000)
    found, expected = (
        outcome(
            choose,
            hold(y_true),
            hold(y_score),
            SCENARIOS[name],
            sample_weight=hold(weights),
            cost_data={"amount": hold(amounts)},
        )
        for choose, hold in [(cs.dask.select, chunked), (cs.select, lambda x: x)]
    )
    assert found == (expected if weights is None else nearly(expected))
    assert max(moved) <= 20_000


@pytest.mark.parametrize("name", ["a range", "known costs", "a conflict"])
def test_most_rows_stay_where_they_are(moved, name):
    rows = simulate(10**6)
    found = outcome(cs.dask.select, *(chunked(x, 500_000) for x in rows), SCENARIOS[name])
    assert found == outcome(cs.select, *rows, SCENARIOS[name])
    assert 0 < sum(moved) < 0.2 * 10**6


@pytest.mark.usefixtures("anywhere")
def test_models_of_a_frame():
    rows = frame().assign(old=lambda x: x.s.values[::-1], new=lambda x: x.s.astype(np.float32))
    policies = [
        choose(x.y, x[["old", "new"]], LIMITED, pos_label="fraud")
        for choose, x in [
            (cs.dask.select, dd.from_pandas(rows, 5).shuffle("id")),
            (cs.select, rows),
        ]
    ]
    assert policies[0].to_json() == replace(policies[1], forecast=None).to_json()
    assert (policies[0].model, '"float32"' in policies[0].to_json()) == ("new", True)


def test_one_series():
    rows, costs = frame(), cs.Costs(fp=1, fn=9)
    lazy = dd.from_pandas(rows, 3)
    expected = cs.select(rows.y, rows.s, costs, pos_label="fraud")
    assert cs.dask.select(lazy.y, lazy.s, costs, pos_label="fraud") == expected


def test_scores_that_change_between_readings():
    y_true, y_score = simulate(LARGE)
    shifts = iter([0, 0, 0.1])
    scores = da.from_delayed(dask.delayed(lambda: y_score + next(shifts))(), (LARGE,), float)
    with pytest.raises(ValueError, match="The input changed"):
        cs.dask.select(y_true, scores, LIMITED)


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        (LIMITED, {"metric": "partial_auc"}, "partial_auc is not computed on Dask"),
        (cs.Scenario(max_alerts=1, per="day"), {}, "not by period"),
        (cs.Costs(fp=1, fn=[1, 2]), {}, "A policy"),
    ],
)
def test_refusals(scenario, options, message):
    with pytest.raises(ValueError, match=message):
        cs.dask.select(chunked([0, 1]), chunked([0.2, 0.4]), scenario, **options)


def test_a_bad_score_names_its_model():
    scores = {"a": chunked([0.1, 0.2], 1), "b": chunked([0.1, math.nan], 1)}
    with pytest.raises(ValueError, match=r"In partition 1: scores\['b'\] has NaN"):
        cs.dask.select(chunked([0, 1]), scores, LIMITED)
