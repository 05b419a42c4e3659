"""Matrices of models, long tables, and a baseline that was picked for winning."""

import numpy as np
import pytest
from scipy import special, stats

import costsweep as cs
from costsweep._core.engine import widest_gaps

COSTS = cs.Costs(fp=1, fn=9)


def equal_models(count, size=1000, seed=0):
    rng = np.random.default_rng(seed)
    y_true = rng.random(size) < 0.2
    return y_true, rng.standard_normal((size, count)) + 1.5 * y_true[:, None]


@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, np.ndarray.tolist])
@pytest.mark.parametrize("count", [2, 37])
def test_a_matrix_is_its_columns_by_position(form, count):
    y_true, matrix = equal_models(count)
    named = dict(enumerate(matrix.T))
    policy = cs.select(y_true, form(matrix), COSTS)
    assert policy.to_json() == cs.select(y_true, named, COSTS).to_json()
    compared = (cs.compare(y_true, x, COSTS, resamples=40, seed=0) for x in (form(matrix), named))
    assert next(compared).to_dict() == next(compared).to_dict()
    stored = cs.Policy.from_json(policy.to_json())
    assert (stored.predict(form(matrix)) == (named[policy.model] >= policy.threshold)).all()


def test_a_policy_takes_only_a_matrix_whose_positions_it_knows():
    y_true, matrix = equal_models(4)
    with pytest.raises(ValueError, match="3 columns, but the policy was chosen among 4"):
        cs.select(y_true, matrix, COSTS).predict(matrix[:, :3])
    by_depth = cs.select(y_true, {depth: matrix[:, depth - 1] for depth in (1, 2, 3)}, COSTS)
    with pytest.raises(ValueError, match="one value a row"):
        by_depth.predict(matrix[:, :3])


@pytest.mark.parametrize("call", [cs.select, cs.compare])
@pytest.mark.parametrize("form", [np.exp, lambda x: np.exp(x).round(2), lambda x: x])
def test_class_probabilities_are_still_refused(call, form):
    y_true, logits = equal_models(3)
    with pytest.raises(ValueError, match=r"predict_proba.*\[:, 1\]"):
        call(y_true, form(special.log_softmax(logits[:, :2], axis=1)), COSTS)
    with pytest.raises(ValueError, match="3 columns seem to be classes"):
        call(y_true, form(special.log_softmax(logits, axis=1)), COSTS)


def test_a_long_table_prints_its_leaders_and_its_baseline():
    y_true, matrix = equal_models(60)
    matrix[:, 50:] -= 1.4 * y_true[:, None]
    found = cs.compare(y_true, matrix, COSTS, baseline=0, resamples=200, seed=0)
    shown = {
        int(line.split()[0])
        for line in str(found).splitlines()
        if "%  " in line[20:] and line[0].isdigit()
    }
    assert shown == {*found.model[:10], 0}
    hidden = [i for i, model in enumerate(found.model) if model not in shown]
    differ = (found.difference_low[hidden] > 0) | (found.difference_high[hidden] < 0)
    assert differ.sum() >= 10
    text = " ".join(str(found).split())
    assert f"Another {len(hidden)} models are not shown. Of those, {differ.sum()} " in text
    assert len(repr(found)) < 120
    assert len(found.columns()["model"]) == 60


def test_known_costs_get_no_sentence_on_other_costs():
    data = equal_models(3)
    assert "Cheapest" not in str(cs.compare(*data, COSTS, resamples=0))
    assert "Cheapest" in str(cs.compare(*data, cs.CostRange(fn_to_fp=(2, 20)), resamples=0))


@pytest.mark.parametrize("metric", ["best_cost", "auc"])
def test_among_equal_models_few_tables_call_any_worse(metric):
    picked = named = 0
    for seed in range(60):
        data, options = equal_models(12, 600, seed), {"metric": metric, "resamples": 200, "seed": 0}
        found = cs.compare(*data, COSTS, **options)
        picked += ((found.difference_low > 0) | (found.difference_high < 0)).any()
        found = cs.compare(*data, COSTS, baseline=found.baseline, **options)
        named += ((found.difference_low > 0) | (found.difference_high < 0)).any()
    assert picked <= 5 < 20 <= named


def test_a_model_that_is_really_worse_is_still_called_so():
    y_true, matrix = equal_models(20, 4000)
    matrix[:, 0] -= 0.6 * y_true
    found = cs.compare(y_true, matrix, COSTS, seed=0)
    assert [found.model[i] for i in np.flatnonzero(found.difference_low > 0)] == [0]


def test_two_models_need_no_allowance():
    data = equal_models(2)
    picked = cs.compare(*data, COSTS, seed=0)
    assert picked == cs.compare(*data, COSTS, baseline=picked.baseline, seed=0)


@pytest.mark.usefixtures("instruction_set")
def test_the_widest_gap_among_independent_errors_is_the_studentized_range():
    errors = np.random.default_rng(0).standard_normal((11, 20_011)).astype(np.float32)
    errors[10] = errors[0]
    gaps = (errors[:10, None] - errors[:10])[~np.eye(10, dtype=bool)].astype(float)
    exact = (abs(gaps) / np.sqrt((gaps**2).mean(axis=1, keepdims=True))).max(axis=0)
    assert widest_gaps(errors) == pytest.approx(exact, rel=1e-4)
    tukey = stats.studentized_range.ppf(0.95, 10, 10**4) / 2**0.5
    assert np.quantile(exact, 0.95) == pytest.approx(tukey, rel=0.01)
