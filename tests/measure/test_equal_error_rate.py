"""The equal error rate, against the crossing of the two error rates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs


@given(st.integers(2, 40), st.sampled_from([1, 3, 100]), st.booleans(), st.integers(0, 999))
def test_it_is_where_the_straight_lines_of_the_roc_curve_cross(size, levels, weighted, seed):
    rng = np.random.default_rng(seed)
    y_true, scores = (
        np.append([True, False], rng.random(size) < 0.4),
        rng.integers(levels, size=size + 2),
    )
    weights = rng.choice([0.5, 1, 3], size + 2) if weighted else np.ones(size + 2)
    flagged = scores >= np.append(np.inf, np.unique(scores)[::-1])[:, None]
    fpr, tpr = (flagged[:, x] @ weights[x] / weights[x].sum() for x in (~y_true, y_true))
    found = cs.equal_error_rate(y_true, scores, sample_weight=weights if weighted else None)
    assert found == pytest.approx(np.interp(1, fpr + tpr, fpr), abs=1e-12)


def test_as_a_metric_lower_is_better_and_limits_do_not_count():
    rng = np.random.default_rng(0)
    y_true = rng.random(4000) < 0.3
    scores = {"weak": rng.normal(1.0 * y_true), "strong": rng.normal(2.0 * y_true)}
    scenario = cs.Scenario(cs.Costs(fp=1, fn=5), max_fpr=0.01, prevalence=0.02)
    found = cs.compare(y_true, scores, scenario, metric="eer", resamples=200, seed=0)
    assert found.model == ("strong", "weak")
    assert found.value[0] == cs.equal_error_rate(y_true, scores["strong"])
    assert found.low[0] < 0.1587 < found.high[0] < found.low[1]
    assert cs.select(y_true, scores, scenario, metric="eer").model == "strong"


def test_one_class_leaves_it_undefined():
    with pytest.warns(cs.UndefinedMetricWarning):
        assert np.isnan(cs.equal_error_rate([1, 1], [0.2, 0.7]))
