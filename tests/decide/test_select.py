import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import DISTRIBUTIONS, cases, cost_ranges, fixed_costs, simulate

COSTS = cs.Costs(fp=1, fn=5)
RANGE = cs.CostRange(fn_to_fp=(2, 20))
quiet = pytest.mark.filterwarnings("ignore:The policy flags nobody")


def selected(case, **options):
    """The case's policy. A case whose limit allows less than one of its rows is drawn again."""
    try:
        return case.call(cs.select, **options)
    except ValueError as error:
        assume("allows less than one" not in str(error))
        raise


def two_models(size=20_000, seed=0):
    """'broad' has the higher AUC, and 'sharp' is the better one among the top scores."""
    rng = np.random.default_rng(seed)
    y_true = rng.random(size) < 0.1
    noise = rng.standard_normal((2, size))
    return y_true, {
        "broad": np.where(y_true, 1.5 + 0.5 * noise[0], noise[0]),
        "sharp": np.where(y_true, 2 + 2 * noise[1], noise[1]),
    }


@pytest.mark.parametrize(
    ("metric", "costs", "model"),
    [
        (None, RANGE, "sharp"),
        (None, COSTS, "sharp"),
        ("partial_voros", COSTS, "sharp"),
        ("voros", RANGE, "broad"),
        ("partial_auc", RANGE, "sharp"),
        ("auc", RANGE, "broad"),
        ("average_precision", RANGE, "sharp"),
        ("h_measure", RANGE, "broad"),
        ("best_cost", COSTS, "sharp"),
        ("best_weighted_accuracy", RANGE, "sharp"),
        ("best_recall", RANGE, "sharp"),
    ],
)
def test_the_metric_picks_the_model(metric, costs, model):
    y_true, scores = two_models()
    scenario = cs.Scenario(costs, max_alert_rate=0.05)
    for order in (scores, dict(reversed(scores.items()))):
        policy = cs.select(y_true, order, scenario, metric=metric)
        assert policy.model == model
        assert policy.threshold == cs.best_point(y_true, scores[model], scenario).threshold


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_scores_come_named_or_alone(frame):
    y_true, scores = two_models(2000)
    policy = cs.select(y_true, frame(scores), COSTS)
    alone = scores[policy.model]
    assert np.array_equal(policy.predict(frame(scores)), alone >= policy.threshold)
    assert policy.evaluate(y_true, frame(scores)) == policy.evaluate(y_true, alone)
    unnamed = cs.select(y_true, alone, COSTS)
    assert (unnamed.model, unnamed.threshold) == (None, policy.threshold)
    assert np.array_equal(unnamed.predict(frame({"any": alone})), policy.predict(alone))
    with pytest.raises(ValueError, match="needs one model's scores"):
        unnamed.predict(frame(scores))
    with pytest.raises(ValueError, match=f"needs the model '{policy.model}'.*'other'"):
        policy.predict(frame({"other": alone}))


def test_the_first_among_equals_wins_and_the_infeasible_are_passed_over():
    y_true, good, bad = [1, 1, 0, 0], [4, 2, 3, 1], [1, 2, 3, 4]
    assert cs.select(y_true, {"b": good, "a": good}, COSTS).model == "b"
    scenario = cs.Scenario(COSTS, min_recall=0.5, max_alerts=1)
    high_auc = [2, 2, 1, 1]
    assert (
        cs.select(y_true, {"tied": high_auc, "good": good}, scenario, metric="auc").model == "good"
    )
    with pytest.raises(cs.InfeasibleError, match=r"of 'tied' meets min_recall.*of 'bad' meets"):
        cs.select(y_true, {"tied": high_auc, "bad": bad}, scenario)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"scenario": cs.Costs(fp=1, fn=[1, 2, 3])}, ValueError, "Name the column"),
        ({"scenario": RANGE, "metric": "best_cost"}, ValueError, "no currency"),
        ({"metric": "f1"}, ValueError, "Choose from partial_voros"),
        ({"rule": "f1"}, ValueError, "Choose from cost"),
        ({"limit_confidence": 95}, ValueError, "write 0.95"),
        ({"limit_confidence": 0.05}, ValueError, "0.5 or more"),
        ({"scores": {}}, ValueError, "no models"),
        ({"scores": {("a", 1): [1, 2, 3]}}, TypeError, "string or an integer"),
        ({"scores": pd.DataFrame(np.eye(3), columns=list("aab"))}, ValueError, "two columns"),
        ({"scores": {"a": [1, 2, 3], "b": [1, None, 3]}}, ValueError, r"scores\['b'\].* row 1"),
        ({"scores": np.full((3, 2), 0.5)}, ValueError, "predict_proba"),
        ({"y_true": [1, 1, 1], "scenario": RANGE}, ValueError, "only one class"),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        cs.select(**{"y_true": [0, 1, 1], "scores": [1, 2, 3], "scenario": COSTS, **changes})


def test_an_undefined_metric_cannot_pick_a_model():
    scores = {"a": [1, 2], "b": [2, 1]}
    with pytest.warns(cs.UndefinedMetricWarning), pytest.raises(ValueError, match="another metric"):
        cs.select([0, 1], scores, cs.Scenario(min_precision=1))


def test_flagging_nobody_is_a_warning():
    with pytest.warns(UserWarning, match="flags nobody.* meets min_precision"):
        policy = cs.select([1, 0], [1, 2], cs.Scenario(COSTS, min_precision=0.9))
    assert not policy.predict([1e300]).any()
    assert policy.evaluate([1, 0], [1, 2]).explain().startswith("The policy flags nobody.")


def test_predict_compares_in_the_narrower_precision_and_checks_its_scores():
    policy = cs.select([0, 1], [0.1, 0.7], COSTS)
    assert policy.predict(np.array([0.7, 0.6], dtype=np.float32)).tolist() == [True, False]
    assert not policy.predict(float(np.float32(0.7)))
    assert policy.predict([]).shape == (0,)
    with pytest.raises(ValueError, match="at row 1"):
        policy.predict([0.5, np.nan])


@quiet
@given(cases(fixed_costs() | cost_ranges()), st.sampled_from(["cost", "youden", "recall"]))
def test_on_its_own_rows_a_policy_gives_the_evaluation(case, rule):
    reference = case.reference()
    assume(reference.feasible)
    policy = selected(case, rule=rule)
    held_out = policy.evaluate(*case[:2], sample_weight=case.sample_weight)
    assert held_out.point.threshold == reference.by_rule(rule).threshold
    assert held_out.point == case.call(cs.best_point, rule=rule)
    assert held_out.retuned_violated == ()
    assert (policy.schedule is None) == reference.has_currency
    own = held_out.point.normalized_cost
    expected = own if reference.has_currency else reference.retuned_normalized_cost()
    assert held_out.retuned_normalized_cost == pytest.approx(expected, abs=1e-9)
    assert cs.Policy.from_json(policy.to_json()) == policy
    assert "nan" not in held_out.explain()


@quiet
@given(cases(st.just(cs.CostRange(weight=(0, 1)))), st.sampled_from([0, 0.1, 0.5, 1, 2, 3, 7, 50]))
def test_the_schedule_holds_the_best_threshold_for_each_ratio(case, ratio):
    assume(case.reference().feasible)
    policy = selected(case)
    assert (policy.schedule[0][0], policy.schedule[-1][1]) == (0, math.inf)
    assert all(a[0] < a[1] == b[0] for a, b in itertools.pairwise(policy.schedule))
    costs = cs.Costs(fp=ratio, fn=1)
    known = cs.Scenario(**{**vars(case.scenario), "costs": costs})
    assert policy.threshold_for(costs) == case._replace(scenario=known).reference().best().threshold


def test_threshold_for_takes_any_spelling_within_the_range():
    rows = simulate(5000)
    policy = cs.select(*rows, RANGE)
    assert (policy.schedule[0][0], policy.schedule[-1][1]) == (1 / 20, 1 / 2)
    for costs in (
        cs.Costs(fp=3, fn=61, tp=1),
        cs.CostRange(weight=(0.8, 0.8)),
        cs.CostRange(t=(0.5, 0.5)),
    ):
        assert policy.threshold_for(costs) == cs.best_point(*rows, costs).threshold
    for costs in (cs.Costs(fp=1, fn=21), cs.Costs(fp=1, fn=1)):
        with pytest.raises(ValueError, match="does not include"):
            policy.threshold_for(costs)
    with pytest.raises(ValueError, match="one cost ratio"):
        policy.threshold_for(RANGE)

    fixed = cs.select(*rows, COSTS)
    assert fixed.threshold_for(cs.Costs(fp=2, fn=10)) == fixed.threshold
    with pytest.raises(ValueError, match="does not include"):
        fixed.threshold_for(cs.Costs(fp=1, fn=6))


@pytest.mark.parametrize("costs", [RANGE, cs.CostRange(t=(0.1, 0.9)), *DISTRIBUTIONS], ids=repr)
@pytest.mark.parametrize("prevalence", [None, 0.2])
def test_new_rows_keep_the_ratios_and_bring_their_own_classes(costs, prevalence):
    y_old, old = simulate(300, prevalence=0.15)
    y_new, new = simulate(500, prevalence=0.4, seed=1)
    policy = cs.select(y_old, old, cs.Scenario(costs, prevalence=prevalence))
    held_out = policy.evaluate(y_new, new)

    old_odds, new_odds = (1 / (prevalence or y.mean()) - 1 for y in (y_old, y_new))
    ratios = {
        "fp_to_fn": lambda r: r,
        "fn_to_fp": lambda k: 1 / k,
        "weight": lambda w: (1 - w) / w,
        "t": lambda t: t / (1 - t) / old_odds,
    }
    ((name, law),) = ((k, x) for k, x in vars(costs).items() if x is not None)
    law = stats.uniform(law[0], law[1] - law[0]) if isinstance(law, tuple) else law
    ratio = ratios[name](law.ppf((np.arange(100_000) + 0.5) / 100_000))
    t = ratio * new_odds / (1 + ratio * new_odds)

    def cost(threshold):
        return (
            t * (new[y_new == 0] >= threshold).mean()
            + (1 - t) * (new[y_new == 1] < threshold).mean()
        )

    steps = [(ratio >= least) & (ratio < most) for least, most, _ in policy.schedule]
    retuned = np.select(steps, [cost(threshold) for *_, threshold in policy.schedule]).mean()
    assert held_out.retuned_normalized_cost == pytest.approx(retuned, abs=2e-6)
    assert held_out.point.normalized_cost == pytest.approx(cost(policy.threshold).mean(), abs=2e-6)


def test_new_rows_of_one_class():
    policy = cs.select([0, 1, 0, 1], [1, 2, 3, 4], cs.CostRange(t=(0.25, 0.75)))
    assert [step[2] for step in policy.schedule] == [2, 4]
    held_out = policy.evaluate([0, 0], [1, 3])
    assert (held_out.point.threshold, held_out.point.normalized_cost) == (4, 0)
    assert held_out.retuned_normalized_cost == pytest.approx(0.25)


def test_a_broken_limit_is_reported_and_max_alerts_carries_over_as_a_rate():
    scenario = cs.Scenario(COSTS, max_alerts=2, min_precision=0.6)
    policy = cs.select(["y", "y", "y", "n"], [4, 3, 2, 1], scenario, pos_label="y")
    assert policy.scenario == scenario
    assert policy.evaluate(["y", "n"] * 4, [3, 1] * 4).point.violated == ()
    held_out = policy.evaluate(["y", "n"] * 4, [3, 3, 3, 3, 1, 3, 1, 1])
    assert held_out.point.violated == held_out.retuned_violated == ("min_precision", "max_alerts")
    assert held_out.point.threshold == 3
    assert " ".join(held_out.explain().split()) == (
        "The policy flags a case when its score is 3 or more. "
        "Of 8 cases it flags 5, of which 2 are real. It misses 2 of the 4 real cases. "
        "As a rate, it flags 6,250 per 10,000 cases. "
        "That costs 13 in all, against 20 for flagging nobody and 4 for flagging everybody. "
        "As a rate, it costs 16,250 per 10,000 cases. Against flagging nobody, it saves 7. "
        "The threshold is held back by the limit of at most 50% of cases flagged. "
        "These rows break the limit of at least 60% of alerts real, with 40%. "
        "These rows break the limit of at most 50% of cases flagged, with 62.5%."
    )


def test_the_schedule_may_break_a_limit_that_the_point_meets():
    scenario = cs.Scenario(cs.CostRange(t=(0.4, 0.9)), max_alert_rate=0.75)
    policy = cs.select([0, 1, 0, 1], [1, 2, 3, 4], scenario)
    held_out = policy.evaluate([0, 1, 0, 1], [2, 2, 3, 4])
    assert (held_out.point.violated, held_out.retuned_violated) == ((), ("max_alert_rate",))


@pytest.mark.parametrize(
    ("limits", "sentence"),
    [
        ({}, "There are no limits."),
        ({"max_fpr": 0.9}, "No limit binds the threshold. These rows meet every limit."),
        (
            {"max_alert_rate": 0.02, "max_fpr": 0.05},
            "by the limit of at most 2% of cases flagged.",
        ),
        ({"min_recall": 0.99}, "held back by the limit of at least 99% of real cases found."),
        (
            {"max_alert_rate": 0.02, "max_alerts": 100},
            "by the limit of at most 2% of cases flagged.",
        ),
        ({"max_alert_rate": 0.02, "max_alerts": 100.5}, "2.01% of cases flagged and the limit of"),
    ],
)
def test_explain_names_the_limit_that_binds(limits, sentence):
    rows = simulate(5000)
    text = cs.select(*rows, cs.Scenario(RANGE, **limits)).evaluate(*rows).explain()
    assert sentence in " ".join(text.split())


def test_named_costs_follow_each_set_of_rows():
    costs = cs.Costs(fp=1, fn="amount")
    policy = cs.select([1, 0, 1], [3, 2, 1], costs, cost_data={"amount": [9, 9, 0.5]})
    assert policy.threshold == policy.threshold_for(costs) == 3
    assert policy.evaluate([1, 1], [3, 1], cost_data={"amount": [5, 70]}).point.total_cost == 70
    with pytest.raises(ValueError, match="Pass cost_data"):
        policy.evaluate([1, 1], [3, 1])


def test_a_ladder_and_a_policy_decide_alike_on_float32_scores_that_went_through_text():
    y_true, scores = [0, 0, 1, 1], np.float32([0.05, 0.05, 0.1, 0.1])
    widened = [float(str(x)) for x in scores]
    actions = [
        cs.Action("leave", cost_if_negative=0, cost_if_positive=5),
        cs.Action("flag", cost_if_negative=1, cost_if_positive=0),
    ]
    ladder, policy = cs.action_ladder(y_true, scores, actions), cs.select(y_true, scores, COSTS)
    assert (
        (ladder.predict(widened) == "flag").tolist() == policy.predict(widened).tolist() == y_true
    )

    wide = scores.astype(float)
    assert cs.select(y_true, wide, COSTS).predict(widened).tolist() == [False] * 4
    assert cs.select(y_true, wide, COSTS) != policy == cs.select(y_true, scores, COSTS)
    assert cs.action_ladder(y_true, wide, actions) != ladder


def test_calibrations_that_predict_differently_are_not_equal():
    with pytest.warns(cs.UndefinedMetricWarning):
        low, high, again = (cs.calibration([0, 1], [x, x + 1]) for x in (2, 3, 3))
    assert low != high == again
