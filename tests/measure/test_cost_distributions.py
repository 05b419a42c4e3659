"""A tabulated distribution gives the means that SciPy's own quantiles do."""

import copy
import pickle

import numpy as np
import pytest
from scipy import stats

import costsweep as cs
from cases import simulate

Y_TRUE, Y_SCORE = simulate(60, prevalence=0.3)
ODDS = (Y_TRUE == 0).sum() / Y_TRUE.sum()
LIMITS = {"min_precision": 0.35, "max_alert_rate": 0.7}
T_OF = {
    "t": lambda x: x,
    "weight": lambda x: (1 - x) * ODDS / ((1 - x) * ODDS + x),
    "fn_to_fp": lambda x: ODDS / (ODDS + x),
}
newer = pytest.mark.skipif(not hasattr(stats, "Mixture"), reason="needs SciPy 1.15")


def mean_by_scipy(form, quantile_function):
    evaluation = cs.evaluate(Y_TRUE, Y_SCORE, cs.Scenario(**LIMITS))
    x, y = evaluation.feasible_region.T
    area = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    tail = 1e-3 * 0.9 ** np.arange(250)
    edges = np.union1d([tail, 1 - tail], np.linspace(0, 1, 100_001))
    quantiles = edges[:-1, None] + np.diff(edges)[:, None] * (0.5 + np.array([-1, 1]) / 12**0.5)
    t = T_OF[form](quantile_function(np.minimum(quantiles, 1 - 1e-16)))
    return evaluation.lesser_area(np.clip(t, 0, 1)).mean(axis=1) @ np.diff(edges) / area


@pytest.mark.parametrize(
    ("form", "distribution"),
    [
        ("weight", stats.beta(14, 2.5)),
        ("t", stats.beta(0.01, 0.01)),
        ("t", stats.beta(3000, 7000)),
        ("t", stats.triang(0.3)),
        ("t", stats.rv_histogram(([1, 0, 3], [0.1, 0.2, 0.6, 0.9]), density=False)()),
        ("fn_to_fp", stats.lognorm(3)),
        ("fn_to_fp", stats.pareto(0.3)),
        ("fn_to_fp", stats.expon(scale=1e-3)),
    ],
    ids=lambda x: x if isinstance(x, str) else x.dist.name,
)
def test_awkward_distributions(form, distribution):
    scenario = cs.Scenario(cs.CostRange(**{form: distribution}), **LIMITS)
    found = cs.partial_voros_score(Y_TRUE, Y_SCORE, scenario)
    assert found == pytest.approx(mean_by_scipy(form, distribution.ppf), abs=1e-9)


@newer
def test_scipys_newer_distributions():
    def score(**form):
        return cs.partial_voros_score(Y_TRUE, Y_SCORE, cs.Scenario(cs.CostRange(**form), **LIMITS))

    assert cs.CostRange(fn_to_fp=stats.Uniform(a=6, b=9)) == cs.CostRange(fn_to_fp=(6, 9))
    beta = stats.make_distribution(stats.beta)(a=2, b=5)
    assert score(t=beta) == pytest.approx(score(t=stats.beta(2, 5)), abs=1e-9)
    cut = stats.truncate(stats.Normal(mu=5, sigma=2), lb=0)
    assert score(fn_to_fp=cut) == pytest.approx(
        score(fn_to_fp=stats.truncnorm(-2.5, np.inf, 5, 2)), abs=1e-9
    )
    parts = (1, 3), (2, 9)
    mixture = stats.Mixture([stats.Uniform(a=a, b=b) for a, b in parts], weights=[0.25, 0.75])
    expected = 0.25 * score(fn_to_fp=parts[0]) + 0.75 * score(fn_to_fp=parts[1])
    assert score(fn_to_fp=mixture) == pytest.approx(expected, abs=1e-9)


@newer
def test_a_policy_says_what_to_store_in_place_of_a_nameless_distribution():
    costs = cs.CostRange(fn_to_fp=stats.truncate(stats.Normal(mu=5, sigma=2), lb=0))
    with pytest.raises(ValueError, match="Use a frozen one"):
        cs.select(Y_TRUE, Y_SCORE, costs).to_json()


def test_equal_parameters_share_a_table_and_others_do_not():
    found = [cs.voros_score(Y_TRUE, Y_SCORE, cs.CostRange(t=stats.beta(a, 5))) for a in (2, 3, 2)]
    assert found[0] == found[2] != found[1]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_used_scenario_is_stored_as_a_new_one_is(clone):
    used, new = (cs.Scenario(cs.Costs(fp=1, fn=5), max_alerts=9) for _ in range(2))
    expected = cs.evaluate(Y_TRUE, Y_SCORE, used)
    assert pickle.dumps(used) == pickle.dumps(new)
    assert cs.evaluate(Y_TRUE, Y_SCORE, clone(used)) == expected
