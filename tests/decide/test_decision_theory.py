import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize, stats

import costsweep as cs
from cases import cases, simulate

NORMALS = {"mean_negative": 1, "mean_positive": 4, "sd": 2, "prevalence": 0.1}


def test_bayes_threshold():
    assert cs.bayes_threshold(cs.Costs(tp=1, fp=2, fn=10)) == 2 / 11
    assert cs.bayes_threshold(cs.Costs(fp=1, fn=0)) == math.inf
    assert cs.bayes_threshold(cs.Costs(fp=1e308, fn=1e308)) == 0.5
    data = {"alarm": [1, 1, 0, 0, -1, 2], "miss": [3, -1, 0, 1, 2, 0]}
    thresholds = cs.bayes_threshold(cs.Costs(fp="alarm", fn="miss"), cost_data=data)
    assert thresholds.tolist() == [0.25, math.inf, math.inf, 0, 0, math.inf]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"alarm": [1, -1], "miss": [1, -1]}, "At row 1 a false alarm pays"),
        ({"alarm": [1, -1], "miss": [1, 0]}, "At row 1"),
        ({"alarm": [1, 1], "miss": [1, math.nan]}, "'miss'.* at row 1"),
        ({"alarm": [1], "miss": [1, 2]}, "lengths"),
    ],
)
def test_bayes_threshold_refuses_bad_rows(data, message):
    with pytest.raises(ValueError, match=message):
        cs.bayes_threshold(cs.Costs(fp="alarm", fn="miss"), cost_data=data)


def test_binormal_threshold_minimises_the_expected_cost():
    def cost(threshold):
        return 0.9 * 2 * stats.norm.sf(threshold, 1, 2) + 0.1 * 9 * stats.norm.cdf(threshold, 4, 2)

    threshold = cs.binormal_threshold(cs.Costs(tp=1, fp=2, fn=10), **NORMALS)
    assert threshold == pytest.approx(optimize.minimize_scalar(cost, (0, 5)).x, abs=1e-6)
    assert cs.binormal_threshold(cs.Costs(fp=0, fn=1), **NORMALS) == -math.inf
    assert cs.binormal_threshold(cs.Costs(fp=1, fn=0), **NORMALS) == math.inf


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"mean_positive": 1}, ValueError, "must exceed"),
        ({"sd": 0}, ValueError, "above 0"),
        ({"prevalence": 1}, ValueError, "below 1"),
        ({"costs": cs.Costs(fp=1, fn="amount")}, ValueError, "same for every row"),
        ({"costs": cs.CostRange(t=(0, 1))}, TypeError, "must be a Costs"),
    ],
)
def test_binormal_threshold_refuses_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        cs.binormal_threshold(**{"costs": cs.Costs(fp=1, fn=2), **NORMALS, **changes})


def action(name, if_negative, if_positive):
    return cs.Action(name, cost_if_negative=if_negative, cost_if_positive=if_positive)


PRICES = st.lists(st.tuples(st.integers(-2, 9), st.integers(-2, 9)), min_size=1, max_size=4)


@given(cases(), PRICES)
def test_the_ladder_is_the_cheapest_of_all_ordered_thresholds(case, prices):
    y_true, y_score = case.y_true[:12], case.y_score[:12]
    assume(0 < y_true.sum() < len(y_true))
    weights = np.ones(len(y_true)) if case.sample_weight is None else case.sample_weight[:12] + 1
    actions = [action(str(i), *pair) for i, pair in enumerate(prices)]
    ladder = cs.action_ladder(y_true, y_score, actions, sample_weight=weights)

    mildest_first = sorted(range(len(prices)), key=lambda i: prices[i][0] - prices[i][1])
    table = np.array(prices)[mildest_first]
    cuts = itertools.combinations_with_replacement([*np.unique(y_score), np.inf], len(prices) - 1)
    plans = [np.searchsorted(np.array(cut, float), y_score, side="right") for cut in cuts]
    cheapest = min(plans, key=lambda plan: (weights @ table[plan, y_true], plan.sum()))
    assert ladder.cost == pytest.approx(np.average(table[cheapest, y_true], weights=weights))
    assert ladder.predict(y_score).tolist() == [str(mildest_first[rung]) for rung in cheapest]


def test_two_actions_are_a_threshold():
    rows = simulate(5000)
    ladder = cs.action_ladder(*rows, [action("act", 2, 1), action("wait", 0, 10)])
    best = cs.best_point(*rows, cs.Costs(tp=1, fp=2, fn=10))
    assert (ladder.actions, ladder.thresholds.tolist()) == (
        ("wait", "act"),
        [-math.inf, best.threshold],
    )
    assert ladder.cost == pytest.approx(best.cost)
    assert ladder.predict([-5, 5]).tolist() == ["wait", "act"]
    assert pickle.loads(pickle.dumps(ladder)) == ladder
    assert ladder.to_dict()["thresholds"][0] == "-Infinity"


def test_bad_actions():
    with pytest.raises(ValueError, match="its own name"):
        cs.action_ladder([0, 1], [0, 1], [action("a", 0, 1), action("a", 1, 0)])
    with pytest.raises(ValueError, match="at least one"):
        cs.action_ladder([0, 1], [0, 1], [])
    with pytest.raises(TypeError, match="list of Action"):
        cs.action_ladder([0, 1], [0, 1], [("a", 0, 1)])
    with pytest.raises(ValueError, match="cost_if_positive is NaN"):
        action("a", 0, math.nan)
