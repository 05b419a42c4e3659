import numpy as np
import pytest
from hypothesis import given

import costsweep as cs
from cases import cases

Y = np.repeat([1, 0], [20, 80])
COSTS = cs.Costs(fp=1, fn=9)


@pytest.mark.parametrize(
    ("options", "positive", "negative"),
    [
        ({}, 1, 1),
        ({"costs": COSTS}, 0.9, 0.1),
        ({"costs": cs.Costs(fp=1, fn=np.tile([3, 15], 50))}, 0.9, 0.1),
        ({"costs": cs.CostRange(t=(0, 1))}, 0.8, 0.2),
        ({"prevalence": 0.5}, 0.5 / 0.2, 0.5 / 0.8),
        ({"costs": COSTS, "prevalence": 0.01}, 0.9 * 0.01 / 0.2, 0.1 * 0.99 / 0.8),
    ],
)
def test_class_factors(options, positive, negative):
    expected = np.where(Y, positive, negative)
    weights = cs.reweight(np.where(Y, "y", "n"), pos_label="y", **options)
    assert weights == pytest.approx(expected / expected.mean())


@given(cases())
def test_accuracy_under_the_weights_is_weighted_accuracy(case):
    given_weights = np.ones(len(case.y_true)) if case.sample_weight is None else case.sample_weight
    scenario, flagged = case.scenario, case.y_score > 0
    weights = cs.reweight(
        case.y_true,
        costs=scenario.costs,
        prevalence=scenario.prevalence,
        sample_weight=case.sample_weight,
    )
    assert weights.sum() == pytest.approx(given_weights.sum())
    expected = case._replace(y_score=flagged).call(cs.weighted_accuracy_score)
    assert np.average(flagged == case.y_true, weights=weights) == pytest.approx(expected)


def test_reweight_on_one_class_and_bad_input():
    assert cs.reweight([1, 1], costs=COSTS).tolist() == [1, 1]
    for options, message in [
        ({"y_true": [0, 0], "costs": cs.Costs(fp=0, fn=1)}, "no weight"),
        ({"y_true": [0, 0], "prevalence": 0.5}, "only one"),
        ({"y_true": [0, 1, 2]}, "two classes"),
        ({"y_true": [0, 1], "costs": cs.Costs(fp=1, fn="amount")}, "named costs"),
        ({"y_true": [0, 1], "sample_weight": [1, -1]}, "at row 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            cs.reweight(**options)


@pytest.mark.parametrize(
    ("scenario", "accuracy", "balancing"),
    [
        (cs.Costs(fp=1, fn=1), True, False),
        (cs.Costs(fp=1, fn=4), False, True),
        (cs.Costs(fp=1, fn=4.1), False, True),
        (COSTS, False, False),
        (cs.Costs(fp=0, fn=1), False, False),
        (None, False, True),
        (cs.CostRange(fn_to_fp=(3.9, 9)), False, True),
        (cs.CostRange(fn_to_fp=(4.3, 9)), False, False),
        (cs.CostRange(fp_to_fn=(0.1, 2)), True, True),
        (cs.Scenario(COSTS, prevalence=0.1), False, True),
        (cs.Scenario(cs.Costs(fp=4, fn=9), prevalence=0.1), True, False),
    ],
)
def test_diagnose_tells_which_shortcut_agrees(scenario, accuracy, balancing):
    found = cs.diagnose(Y, scenario)
    assert (found.accuracy_agrees, found.balancing_agrees) == (accuracy, balancing)
    assert (found.top_cost_share, found.few_rows_dominate) == (None, False)
    assert ("Plain accuracy agrees" in str(found)) == accuracy


def test_diagnose_gives_the_assumed_weights():
    found = cs.diagnose(Y, COSTS)
    weights = found.weight, found.accuracy_weight, found.balancing_weight
    assert weights == pytest.approx((0.9, 0.5, 0.8))
    with pytest.raises(ValueError, match="needs both"):
        cs.diagnose([1, 1], COSTS)


@pytest.mark.parametrize(
    ("y_true", "amounts", "share", "dominated"),
    [
        (Y, np.r_[100, 100, np.ones(98)], 200 / 298, True),
        (Y, np.r_[20, 20, np.ones(98)], 40 / 138, False),
        # Two rows carry nearly all the cost, but they are the whole class, and WA is exact.
        (np.arange(100) < 2, np.full(100, 1000), 2000 / 2098, False),
    ],
)
def test_diagnose_tells_whether_a_few_rows_dominate(y_true, amounts, share, dominated):
    found = cs.diagnose(y_true, cs.Costs(fp=1, fn="amount"), cost_data={"amount": amounts})
    assert (found.top_cost_share, found.few_rows_dominate) == (pytest.approx(share), dominated)
    assert ("can be far from" in " ".join(str(found).split())) == dominated


def test_diagnose_reads_a_weight_as_repeats():
    found = cs.diagnose([1, 1, 0], cs.Costs(fp=1, fn=[100, 1, 1]), sample_weight=[2, 18, 80])
    assert found.top_cost_share == pytest.approx(200 / 298)


@pytest.mark.parametrize("decimals", [0, 9])
def test_the_costliest_rows_are_those_that_a_sort_finds(decimals):
    rng = np.random.default_rng(0)
    y_true, weights = rng.random(5000) < 0.2, rng.integers(0, 4, 5000)
    amounts = rng.lognormal(0, 1.5, 5000).round(decimals)
    costs = np.sort(np.repeat(np.where(y_true, amounts, 1), weights))[::-1]
    places = np.clip(0.02 * len(costs) - np.arange(len(costs)), 0, 1)
    found = cs.diagnose(y_true, cs.Costs(fp=1, fn=amounts), sample_weight=weights)
    assert found.top_cost_share == pytest.approx(costs @ places / costs.sum(), rel=1e-12)
