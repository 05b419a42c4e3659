import math

import numpy as np
import pytest

import costsweep as cs
from cases import simulate


def test_procs_published_values(real_data):
    data = real_data("asah")
    found = cs.delong_test(data["outcome"], data["wfns"], data["s100b"], pos_label="Poor")
    assert found.statistic == pytest.approx(2.20898359144091, rel=1e-13)
    assert found.pvalue == pytest.approx(0.0271757822291882, rel=1e-13)


@pytest.mark.parametrize("shape", ["logits", "heavy ties", "float32", "mostly zero"])
def test_against_every_pair(shape):
    y_true, first = simulate(300, shape)
    second = np.round(first + np.random.default_rng(1).normal(0, 0.5, 300), 1)
    wins = [
        np.sign(s[y_true == 1, None] - s[y_true == 0]).astype(float) / 2 for s in (first, second)
    ]
    gaps = wins[0] - wins[1]
    variance = sum(gaps.mean(axis=k).var(ddof=1) / gaps.shape[1 - k] for k in (0, 1))
    found = cs.delong_test(y_true, first, second)
    assert found.statistic == pytest.approx(gaps.mean() / math.sqrt(variance), rel=1e-12)
    assert cs.delong_test(y_true, second, first).statistic == -found.statistic


def test_a_model_against_itself():
    y_true, y_score = simulate(300)
    assert cs.delong_test(y_true, y_score, 2 * y_score).to_dict() == {"statistic": 0, "pvalue": 1}


def test_a_difference_with_no_variance():
    found = cs.delong_test([0, 0, 1, 1], [5, 5, 5, 5], [1, 2, 3, 4])
    assert (found.statistic, found.pvalue) == (-math.inf, 0)


@pytest.mark.parametrize("y_true", [[1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 0]])
def test_too_few_of_a_class(y_true):
    with pytest.raises(ValueError, match="at least 2 rows of each class"):
        cs.delong_test(y_true, [1, 2, 3, 4], [4, 3, 2, 1])


def test_a_bad_score_names_its_argument():
    with pytest.raises(ValueError, match=r"y_score_b has NaN .* at row 2"):
        cs.delong_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 2, math.nan, 4])
