"""`select` and `compare` with their forecasts, on one thread."""

from functools import cache, partial

import numpy as np
import pytest
from sklearn.metrics import roc_curve
from sklearn.model_selection import RepeatedStratifiedKFold

import costsweep as cs
from workloads import FIXED, PER_ROW, SCENARIO, main_case, predictions

TABLE = "with the forecast: sorts for each model"
SCENARIOS = {"fixed costs": FIXED, "a range and limits": SCENARIO}


@cache
def similar_models(rows=10_000, count=1000):
    """Labels, and the scores by name of models that share four fifths of their noise."""
    y_true, _ = predictions(rows)
    rng = np.random.default_rng(1)
    noise = 0.8**0.5 * rng.standard_normal(rows) + 0.2**0.5 * rng.standard_normal((count, rows))
    return y_true, dict(enumerate(1 / (1 + np.exp(3 - 1.5 * (noise + 1.5 * y_true)))))


def sorts(scores):
    return lambda: [np.sort(x)[0] for x in scores.values()]


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("margin", [None, 0.95])
def test_one_model(ratio, report, scenario, margin):
    y_true, y_score, _ = main_case(10**6)
    if margin and SCENARIOS[scenario] is FIXED:
        pytest.skip("a margin needs a limit")
    job = partial(cs.select, y_true, y_score, SCENARIOS[scenario], limit_confidence=margin)
    name = "select, 10⁶ rows" + ", limit_confidence" * bool(margin)
    report(TABLE, name, scenario, ratio(partial(job, threads=1), sorts({0: y_score}), 15))


def test_by_saving(ratio, report):
    y_true, y_score, amounts = main_case(10**6)
    options = {"rank": "saving", "cost_data": {"amount": amounts}, "threads": 1}
    job = partial(cs.select, y_true, y_score, PER_ROW, **options)
    report(TABLE, "select by saving, 10⁶ rows", "fixed costs", ratio(job, sorts({0: y_score}), 9))


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("as_matrix", [False, True])
def test_many_models(ratio, report, scenario, as_matrix):
    y_true, scores = similar_models()
    given = np.column_stack(list(scores.values())) if as_matrix else scores
    job = partial(cs.select, y_true, given, SCENARIOS[scenario], threads=1)
    name = "select, 1,000 models of 10⁴ rows" + ", in a C-ordered matrix" * as_matrix
    report(TABLE, name, scenario, ratio(job, sorts(scores), 7))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_compare(ratio, report, scenario):
    y_true, scores = similar_models()
    job = partial(cs.compare, y_true, scores, SCENARIOS[scenario], seed=0, threads=1)
    report(TABLE, "compare on those, 1,000 resamples", scenario, ratio(job, sorts(scores), 1))


def by_scikit_learn(y_true, scores, deals):
    """Return the cross-fitted cost, with no interval."""
    total = 0
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=deals, random_state=0)
    for training, held in folds.split(y_true, y_true):
        labels, choices = y_true[training], []
        for y_score in scores.values():
            fpr, tpr, thresholds = roc_curve(labels, y_score[training])
            costs = FIXED.fp * fpr * (1 - labels.mean()) + FIXED.fn * (1 - tpr) * labels.mean()
            choices.append((costs.min(), thresholds[costs.argmin()], y_score))
        _, threshold, y_score = min(choices, key=lambda x: x[0])
        flagged = y_score[held] >= threshold
        total += np.where(y_true[held], FIXED.fn * ~flagged, FIXED.fp * flagged).sum()
    return total / deals / len(y_true)


@pytest.mark.parametrize(("rows", "count", "deals"), [(10**6, 1, 1), (10**4, 50, 4)])
def test_scikit_learn(ratio, report, rows, count, deals):
    y_true, scores = similar_models(rows, count)
    ours = cs.select(y_true, scores, FIXED).forecast.cost
    assert ours.low < by_scikit_learn(y_true, scores, deals) < ours.high
    each = ratio(partial(by_scikit_learn, y_true, scores, deals), sorts(scores), 3)
    report(TABLE, f"scikit-learn's roc_curve, {count} of {rows:,} rows", "fixed costs", each)
