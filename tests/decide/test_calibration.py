"""Scores as risks, and ranking by the saving that a risk implies."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from matplotlib.figure import Figure
from scipy import stats
from sklearn.isotonic import IsotonicRegression

import costsweep as cs
from cases import SHAPES, cases, fixed_costs, sigmoid, simulate
from costsweep import plot
from costsweep._core.errors import muted
from reference import Reference, isotonic_risks

AMOUNTS = cs.Costs(tp=1, fp=1, fn="amount")


@given(cases(fixed_costs()))
def test_against_the_oracle(case):
    scores, costs = sigmoid(case.y_score.astype(float).clip(-40, 40) / 4), case.scenario.costs
    rows = Reference(case.y_true, scores, cs.Scenario(costs), case.sample_weight).rows
    risk, size = isotonic_risks(rows), sum(row.weight for row in rows)
    found = cs.calibration(case.y_true, scores, costs, sample_weight=case.sample_weight)
    assert found.predict(list(risk)) == pytest.approx(list(map(float, risk.values())), abs=1e-12)

    def mean(value):
        return Fraction(sum(row.weight * value(row) for row in rows)) / size

    def cost(probability):
        least = cs.bayes_threshold(costs)
        return mean(lambda x: x.flagged_cost if probability(x) >= least else x.ignored_cost)

    brier = mean(lambda x: (Fraction(x.score) - x.positive) ** 2)
    refitted, share = mean(lambda x: (risk[x.score] - x.positive) ** 2), mean(lambda x: x.positive)
    expected = {
        "brier": brier,
        "miscalibration": brier - refitted,
        "discrimination": share * (1 - share) - refitted,
        "uncertainty": share * (1 - share),
        "observed_to_expected": share / mean(lambda x: Fraction(x.score)),
        "excess_cost": cost(lambda x: x.score) - cost(lambda x: risk[x.score]),
    }
    assert found.to_dict() == pytest.approx({k: float(x) for k, x in expected.items()}, abs=1e-11)


@pytest.mark.parametrize("prevalence", [0.3, 0.004])
@pytest.mark.usefixtures("instruction_set")
def test_many_rows(prevalence):
    y_true, y_score = simulate(100_001, "float32", prevalence)
    found, wide = cs.calibration(y_true, y_score), y_score.astype(float)
    assert found.brier == pytest.approx(np.mean((wide - y_true) ** 2), rel=1e-13)
    risks = IsotonicRegression().fit_transform(wide, y_true)
    np.testing.assert_allclose(found.predict(y_score), risks, atol=1e-12)
    assert np.array_equal(found.predict(y_score.astype(str).astype(float)), found.predict(y_score))
    assert pickle.loads(pickle.dumps(found)) == found


def test_published_values(real_data):
    rain = real_data("niamey_rain")
    found = cs.calibration(rain["obs"], rain["EMOS"])
    assert (round(found.brier, 3), round(found.uncertainty, 3)) == (0.232, 0.244)
    assert (round(found.miscalibration, 4), round(found.discrimination, 4)) == (0.0183, 0.0305)


def centred_risks(y_true, y_score):
    """Each step's risk at its middle row, and straight lines by rank between those."""
    steps, ranks = cs.calibration(y_true, y_score).predict(y_score), stats.rankdata(y_score)
    return np.interp(ranks, [ranks[steps == x].mean() for x in np.unique(steps)], np.unique(steps))


def test_german_credit(real_data):
    data = real_data("german_scores")
    rows = data["class"] == 2, data["p_bad"]
    found = cs.calibration(*rows)
    measures = found.brier, found.brier - found.miscalibration, found.observed_to_expected
    assert measures == pytest.approx((0.1701767030, 0.1625085831, 0.9953580228), abs=1e-10)
    options = {"cost_data": {"fp": 0.1 * data["amount"], "fn": 0.75 * data["amount"]}}
    scenario = cs.Scenario(cs.Costs(fp="fp", fn="fn"), max_alert_rate=0.1)
    by_score, by_saving = (
        cs.select(*rows, scenario, rank=rank, **options).evaluate(*rows, **options).point
        for rank in ("score", "saving")
    )
    assert by_score.total_cost == pytest.approx(636785.15)
    risk = centred_risks(*rows)
    saving = (risk * 0.75 - (1 - risk) * 0.1) * data["amount"]
    expected = cs.best_point(rows[0], saving, scenario, **options)
    assert by_saving.total_cost == pytest.approx(expected.total_cost, rel=0.005)
    assert by_saving.total_cost < 0.83 * by_score.total_cost


def test_scores_that_are_not_probabilities_still_have_risks():
    with pytest.warns(cs.UndefinedMetricWarning, match=r"from -2\.0 to 3\.0"):
        found = cs.calibration([0, 1, 0, 1], [-2, 0, 1, 3], cs.Costs(fp=1, fn=2))
    assert np.isnan(
        [found.brier, found.miscalibration, found.observed_to_expected, found.excess_cost]
    ).all()
    assert found.discrimination == 0.125
    assert found.predict([-9, -0.1, 0, 2.9, 3, 9]).tolist() == [0, 0, 0.5, 0.5, 1, 1]
    absent = cs.calibration([0, 1, 1], [0.2, 0.6, 7], sample_weight=[1, 1, 0])
    assert absent.brier == pytest.approx(0.1)


def test_one_class():
    found = cs.calibration([0, 0], [0, 0])
    assert (found.brier, found.uncertainty, found.excess_cost) == (0, 0, None)
    assert math.isnan(found.observed_to_expected)


def test_the_picture_has_each_step_and_the_diagonal():
    found = cs.calibration([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    steps, diagonal = plot.reliability({"m": found}, ax=Figure().subplots()).lines
    assert steps.get_xydata().tolist() == [
        [0.9, 1],
        [0.9, 1],
        [0.9, 0.5],
        [0.3, 0.5],
        [0.3, 0],
        [0.1, 0],
    ]
    assert diagonal.get_xydata().tolist() == [[0, 0], [1, 1]]


def payments(seed, shape="logits"):
    amounts = np.random.default_rng(seed + 100).lognormal(2, 1.5, 20_000)
    return *simulate(20_000, shape, seed=seed), {"amount": amounts, "day": np.arange(20_000) % 40}


@pytest.mark.parametrize(
    "limits",
    [
        {"max_alert_rate": 0.02},
        {"max_alerts": 10, "per": "day"},
        {"prevalence": 0.01, "max_fpr": 0.01},
    ],
)
def test_a_rank_by_saving_is_a_rank_by_that_score(limits):
    (y_true, y_score, data), scenario = payments(0), cs.Scenario(AMOUNTS, **limits)
    models = {"noise": np.sin(np.arange(20_000)), "logit": y_score}
    chosen = cs.select(y_true, models, scenario, rank="saving", cost_data=data)
    policy = cs.Policy.from_json(chosen.to_json())
    assert (policy, policy.rank, policy.model) == (chosen, "saving", "logit")
    weights = cs.reweight(y_true, prevalence=scenario.prevalence) if scenario.prevalence else None
    knots, risks = np.transpose(json.loads(chosen.to_json())["risks"][::-1])
    steps = cs.calibration(y_true, sigmoid(y_score), sample_weight=weights).predict(
        sigmoid(y_score)
    )
    assert np.abs(np.interp(y_score, knots, risks) - steps).mean() < 0.1 * steps.mean()

    def savings(scores, data):
        risk = np.interp(scores, knots, risks)
        return risk * (data["amount"] - 1) - (1 - risk)

    best = cs.best_point(y_true, savings(y_score, data), scenario, cost_data=data)
    assert policy.threshold == pytest.approx(best.threshold, rel=1e-10)
    by_score = cs.select(y_true, y_score, scenario, cost_data=data)
    y_true, y_score, data = payments(1)
    same = cs.Policy.at(policy.threshold, scenario).predict(savings(y_score, data), cost_data=data)
    assert np.array_equal(policy.predict(y_score, cost_data=data), same)
    saved = [x.evaluate(y_true, y_score, cost_data=data) for x in (policy, by_score)]
    assert saved[0].point.total_saving > 1.5 * saved[1].point.total_saving
    assert "its expected saving from 'logit'" in saved[0].explain()


def test_one_payment_gets_one_decision():
    y_true, y_score, data = payments(0)
    policy = cs.select(y_true, y_score, AMOUNTS, rank="saving", cost_data=data)
    assert policy.predict(0.5, cost_data={"amount": 900}) is True
    assert policy.predict(np.float32(0.5), cost_data={"amount": 2}) is False
    for cost_data, message in [
        (None, "'amount'"),
        ({"amount": [1, np.nan]}, "row 1"),
        ({"amount": [1]}, "has 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            policy.predict([0.5, 0.6], cost_data=cost_data)
    with pytest.raises(ValueError, match="Select again"):
        policy.threshold_for(cs.Costs(fp=1, fn=5))


def test_costs_that_give_the_label_away_are_refused():
    y_true, y_score, data = payments(0)
    with pytest.raises(ValueError, match="once the label is known"):
        cs.select(
            y_true, y_score, AMOUNTS, rank="saving", cost_data={"amount": data["amount"] * y_true}
        )


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        (cs.CostRange(fn_to_fp=(2, 3)), {}, "needs known costs"),
        (cs.Costs(fp=1, fn=2), {"rank": "money"}, "no rank 'money'"),
        (cs.Scenario(cs.Costs(fp=1, fn=2), max_fpr=0.5), {"limit_confidence": 0.9}, "its promise"),
    ],
)
def test_what_cannot_be_ranked_by_saving(scenario, options, message):
    with pytest.raises(ValueError, match=message):
        cs.select([0, 1], [0, 1], scenario, **{"rank": "saving"} | options)


def expected_savings(policy, y_score):
    return policy.priority(y_score)


@pytest.mark.parametrize("shape", [x for x in SHAPES if x not in ("every exponent", "clusters")])
def test_at_one_cost_a_rank_by_saving_is_the_rank_by_score(shape):
    y_true, y_score = simulate(3000, shape)
    rate = 0.1 if shape == "saturated" else 0.02  # to leave room for the rows that tie at 1
    scenario = cs.Scenario(cs.Costs(fp=1, fn=20), max_alert_rate=rate)
    with muted():
        by_score, by_saving = (
            cs.select(y_true, y_score, scenario, rank=x) for x in ("score", "saving")
        )
    assert np.array_equal(by_saving.predict(y_score), by_score.predict(y_score))
    # Only where scores lie within rounding of 1 can a few share a saving.
    distinct = np.unique(y_score[(y_score < 1 - 1e-9) | (shape != "saturated")])
    assert (np.diff(expected_savings(by_saving, distinct)) > 0).all()


def test_risks_go_on_rising_beyond_the_scores_that_were_seen():
    policy = cs.select([0, 0, 1, 0, 1], [1, 2, 3, 4, 5], cs.Costs(fp=1, fn=1), rank="saving")
    batches = np.linspace(-50, 50, 999).reshape(-1, 9)  # too small to show another scale
    risks = (np.concatenate([expected_savings(policy, x) for x in batches]) + 1) / 2
    assert (np.diff([0, *risks, 1]) > 0).all()


def test_risks_are_near_the_centred_isotonic_regression():
    y_true, y_score = simulate(5000)
    policy = cs.select(y_true, y_score, cs.Costs(fp=1, fn=1), rank="saving")
    errors = (expected_savings(policy, y_score) + 1) / 2 - centred_risks(y_true, y_score)
    assert np.abs(errors).mean() < 0.001


def test_compare_recommends_what_select_does():
    """One model is better on small amounts, and the other on large ones."""
    rng = np.random.default_rng(0)
    y_true, data = rng.random(20_000) < 0.1, {"amount": rng.choice([3, 300], 20_000, p=[0.9, 0.1])}
    skills = {
        "small": np.where(data["amount"] < 9, 3, 1),
        "large": np.where(data["amount"] < 9, 0, 2),
    }
    models = {name: rng.normal(skill * y_true) for name, skill in skills.items()}
    given, picks = (y_true, models, cs.Scenario(AMOUNTS, max_alert_rate=0.1)), []
    for rank in ("score", "saving"):
        policy = cs.select(*given, rank=rank, cost_data=data)
        found = cs.compare(*given, rank=rank, cost_data=data, resamples=50)
        assert (found.model[0], found.best[0].threshold) == (policy.model, policy.threshold)
        picks.append(policy.threshold)
    assert picks[0] != picks[1]
    assert "a threshold is money and not a score" in " ".join(str(found).split())
