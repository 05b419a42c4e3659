"""Input whose answer would be wrong is refused, and sound input that looks like it still runs."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import costsweep as cs
from costsweep._core.engine import Rows

COSTS, LOSSES = cs.Costs(fp=1, fn=20), cs.Costs(fp=5, fn="loss")
REORDERED = "same index labels in a different order"


def make_rows(size=4000):
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(10 * 86_400, size=size))
    y = rng.random(size) < 0.1
    logit = rng.normal(3.0 * y - 2, 1.3)
    columns = {"y": y, "logit": logit, "risk": expit(logit), "amount": rng.lognormal(4, 1, size)}
    times = pd.to_datetime(seconds, unit="s", origin="2024-01-01")
    return pd.DataFrame(columns | {"time": times, "day": seconds // 86_400})


ROWS = make_rows()
SHUFFLED = ROWS.sample(frac=1, random_state=0)
AUC = cs.roc_auc_score(ROWS.y, ROWS.risk)


def ladder(cost=20, limits=None):
    return [
        cs.Action("pass", cost_if_negative=0, cost_if_positive=cost),
        cs.Action("review", cost_if_negative=2, cost_if_positive=2, limits=limits),
    ]


def test_both_ways_to_match_reordered_series_work():
    with pytest.raises(ValueError, match=rf"{REORDERED}.*reindex.*to_numpy\(\)"):
        cs.roc_auc_score(ROWS.y, SHUFFLED.risk)
    assert cs.roc_auc_score(ROWS.y, SHUFFLED.risk.reindex(ROWS.y.index)) == AUC
    predicted = pd.Series(SHUFFLED.risk.to_numpy())
    with pytest.raises(ValueError, match=REORDERED):
        cs.roc_auc_score(SHUFFLED.y, predicted)
    assert cs.roc_auc_score(SHUFFLED.y, predicted.to_numpy()) == AUC


@pytest.mark.parametrize("size", [1000, 3900])
def test_a_fresh_index_beside_that_of_a_test_set_goes_by_position(size):
    test = SHUFFLED[:size]
    expected = cs.roc_auc_score(test.y, test.risk)
    assert cs.roc_auc_score(test.y, pd.Series(test.risk.to_numpy())) == expected
    by_fold = pd.concat(pd.Series(x) for x in np.split(test.risk.to_numpy(), 2))
    assert cs.roc_auc_score(test.y, by_fold) == expected


def test_labels_that_repeat_or_nearly_agree():
    by_day = ROWS.set_index("day")
    assert cs.roc_auc_score(by_day.y, by_day.risk.copy()) == AUC
    with pytest.raises(ValueError, match="a label of its own"):
        cs.roc_auc_score(by_day.y, by_day.risk.sort_values())
    with pytest.raises(ValueError, match=REORDERED):
        cs.roc_auc_score(ROWS.y.drop(5), SHUFFLED.risk.drop(6))
    lagged = ROWS.y[2:], ROWS.risk[1:-1]
    assert cs.roc_auc_score(*lagged) == cs.roc_auc_score(*map(np.asarray, lagged))


@pytest.mark.parametrize(
    "call",
    [
        lambda y, a, b: cs.select(y, {"a": a.risk, "b": b.logit}, COSTS),
        lambda y, a, b: cs.Evaluator(y).many({"a": a.risk, "b": b.logit}),
        lambda y, a, b: cs.delong_test(y, a.risk, b.logit),
        lambda y, a, b: cs.bootstrap(y, a.risk, COSTS, clusters=b.day),
        lambda y, a, b: cs.compare(y, {"a": a.risk}, COSTS, by=b.day, resamples=0),
        lambda y, a, b: cs.Policy.at(0.5, COSTS).evaluate(y, a.risk, by=b.day),
        lambda y, a, b: cs.evaluate(y, a.risk, cs.Costs(fp=1, fn=b.amount)),
        lambda y, a, b: cs.action_ladder(y, a.risk, ladder("amount"), cost_data=b),
        lambda _, a, b: cs.Policy.at(0.5, cs.Scenario(max_alerts=3, per="day")).predict(
            a.risk, cost_data=b
        ),
    ],
)
@pytest.mark.parametrize("labels", [np.asarray, lambda y: y.set_axis(y.index + 10**6)])
def test_any_two_columns_are_compared_whatever_holds_the_labels(call, labels):
    with pytest.raises(ValueError, match=REORDERED):
        call(labels(ROWS.y), ROWS, SHUFFLED)


def test_an_evaluator_remembers_no_earlier_call():
    evaluator = pickle.loads(pickle.dumps(cs.Evaluator(ROWS.y.to_numpy(), metric="auc")))
    assert evaluator(ROWS.risk) == evaluator(ROWS.risk.set_axis(SHUFFLED.index)) == AUC


def per_period(periods, rows=ROWS):
    scenario = cs.Scenario(COSTS, max_alerts=10, per="at")
    return cs.select(rows.y, rows.risk, scenario, cost_data={"at": periods})


@pytest.mark.parametrize(
    "times",
    [
        ROWS.time,
        ROWS.time.dt.floor("min"),
        ROWS.time.dt.tz_localize("Asia/Tokyo"),
        ROWS.time.astype(str),
        ROWS.time.dt.strftime("%d/%m/%Y %H:%M"),
        ROWS.time.dt.time,
        ROWS.time - ROWS.time[0],
        ROWS.time.to_numpy().astype("M8[s]").astype(np.int64),
        ROWS.day + ROWS.risk,
        np.datetime64("2024-01-01T09:00:00") + np.arange(len(ROWS)) // 40,
    ],
)
def test_times_are_not_periods(times):
    with pytest.raises(ValueError, match="time='at', and per as a length"):
        per_period(times)
    with pytest.raises(ValueError, match="times and not periods"):
        per_period(ROWS.day).predict(ROWS.risk, cost_data={"at": times})


@pytest.mark.parametrize(
    "periods",
    [
        ROWS.time.dt.date,
        ROWS.time.dt.floor("h"),
        ROWS.time.dt.floor("5min"),
        ROWS.time.dt.floor("h").astype(str),
        ROWS.time.dt.floor("8h") + timedelta(hours=6, minutes=45),
        ROWS.time.dt.floor("8h") - timedelta(seconds=1),
        ROWS.time.groupby(ROWS.time.dt.floor("8h")).transform("min"),
        pd.Series(np.datetime64("2024-01-01T09:00") + np.arange(len(ROWS)) // 40),
        "shift " + ROWS.index.to_series().astype(str),
    ],
)
def test_columns_that_name_periods_run_on_batches_of_any_size(periods):
    policy = cs.Policy.from_json(per_period(periods).to_json())
    for step in (1, 40 + 1, 1000):
        batch = {"at": periods[::step]}
        flagged = policy.predict(ROWS.risk[::step], cost_data=batch)
        assert pd.Series(flagged).groupby(batch["at"].to_numpy()).sum().max() <= 10


def test_a_series_with_one_row_an_hour_holds_times():
    hours = pd.date_range("2024-01-01", periods=len(ROWS), freq="h")
    with pytest.raises(ValueError, match="times and not periods"):
        per_period(hours)
    assert per_period(hours[:99], ROWS[:99]).threshold < 1


def test_the_advised_length_gives_the_budget_that_was_meant():
    daily = cs.Scenario(COSTS, max_alerts=10, time="time", per=timedelta(days=1))
    policy = cs.select(ROWS.y, ROWS.risk, daily, cost_data=ROWS)
    assert np.bincount(ROWS.day[policy.predict(ROWS.risk, cost_data=ROWS)]).max() == 10


LEAKS = {
    "zero": ROWS.amount * ROWS.y,
    "missing": ROWS.amount.where(ROWS.y),
    "a few mislabelled": ROWS.amount * (ROWS.y | (ROWS.index % 500 == 0)),
    "seldom recorded": ROWS.amount * (ROWS.y & (ROWS.index % 5 == 0)),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_costs_that_give_the_label_away_rank_nothing(leak):
    data = {"cost_data": {"loss": LEAKS[leak]}}
    for call in (cs.select, cs.compare, cs.explore):
        with pytest.raises(ValueError, match=r"once the label is known.*rank by score"):
            call(ROWS.y, ROWS[["risk"]], LOSSES, rank="saving", **data)
    with pytest.raises(ValueError, match="once the label is known"):
        cs.compare(ROWS.y, ROWS[["risk"]], cs.Costs(fp=5, fn=LEAKS[leak]), rank="saving")
    with pytest.raises(ValueError, match="once the label is known"):
        cs.action_ladder(ROWS.y, ROWS.risk, ladder("loss"), **data)
    with pytest.raises(ValueError, match="once the label is known"):
        cs.calibration(ROWS.y, ROWS.risk, LOSSES, **data)
    assert cs.select(ROWS.y, ROWS.risk, LOSSES, **data).threshold < 1


@pytest.mark.parametrize(
    "loss",
    [
        ROWS.amount,
        np.full(len(ROWS), 50.0),
        ROWS.amount * (ROWS.index % 200 == 0) + 50,
        np.where(ROWS.logit > 1, 500.0, 50.0),
    ],
)
def test_costs_that_are_known_beforehand_rank_rows(loss):
    policy = cs.select(ROWS.y, ROWS.risk, LOSSES, rank="saving", cost_data={"loss": loss})
    assert policy.rank == "saving"


SCALES = {"risk": ROWS.risk, "per cent": 100 * ROWS.risk, "logit": ROWS.logit}
FITS = {
    "policy": lambda x: cs.Policy.from_json(cs.select(ROWS.y, x, COSTS).to_json()),
    "ladder": lambda x: cs.Ladder.from_json(cs.action_ladder(ROWS.y, x, ladder()).to_json()),
    "calibration": lambda x: cs.calibration(ROWS.y, x),
}


@pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")
@pytest.mark.parametrize("kind", FITS)
@pytest.mark.parametrize(
    ("chosen", "given"),
    [("risk", "per cent"), ("risk", "logit"), ("per cent", "risk"), ("logit", "risk")],
)
def test_a_batch_on_another_scale_is_refused(kind, chosen, given):
    fitted = FITS[kind](SCALES[chosen])
    with pytest.raises(ValueError, match=f"the {kind} was chosen on.*another scale"):
        fitted.predict(SCALES[given])
    assert len(fitted.predict(SCALES[given][:1])) == 1


@pytest.mark.parametrize(
    ("chosen", "given"),
    [
        (ROWS.risk / 10, ROWS.risk),
        (ROWS.risk, np.r_[ROWS.risk[:20], 50, 60, -70]),
        (ROWS.risk, ROWS.risk.where(ROWS.index % 5 > 0, -999)),
        (ROWS.risk.where(ROWS.index > 0, -999), ROWS.risk),
        (ROWS.logit, ROWS.logit + 5),
        (ROWS.logit, ROWS.logit * 2),
        (ROWS.logit, ROWS.y * 1.0),
        (100 * ROWS.risk**6, np.sort(100 * ROWS.risk**6)[:2000]),
    ],
    ids=[
        "drift",
        "outliers",
        "marker",
        "old-marker",
        "shift",
        "spread",
        "decisions",
        "quiet-night",
    ],
)
def test_drift_and_outliers_do_not_stop_a_service(chosen, given):
    policy = cs.select(ROWS.y, chosen, COSTS)
    assert np.array_equal(policy.predict(given), given >= policy.threshold)


@pytest.mark.parametrize("label", [0, 1])
def test_nothing_is_chosen_on_one_class_but_a_policy_is_judged_on_it(label):
    y, scores = [label] * 4, [0.1, 0.2, 0.6, 0.9]
    for choose in (
        lambda: cs.select(y, scores, COSTS),
        lambda: cs.select([*y, 1 - label], [*scores, 0.5], COSTS, sample_weight=[1, 1, 1, 1, 0]),
        lambda: cs.action_ladder(y, scores, ladder()),
        lambda: cs.action_ladder(y, scores, ladder(limits=cs.Scenario(max_alerts=2))),
        lambda: cs.limit_map(y, {"a": scores}, COSTS, min_precision=0.1, max_alert_rate=1),
    ):
        with pytest.raises(ValueError, match="only one class"):
            choose()
    assert cs.Policy.at(0.5, COSTS).evaluate(y, scores).point.total_cost == (2, 40)[label]


def test_net_benefit_needs_risks():
    for scores in (SCALES["per cent"], ROWS.logit, ROWS.risk.round() * 2):
        with pytest.raises(ValueError, match="not risks"):
            cs.net_benefit(ROWS.y, scores, 0.2)
    odd = np.r_[-1e-9, 1 + 1e-7, 7, ROWS.risk[3:]]
    assert cs.net_benefit(ROWS.y, odd, 0.2) == cs.net_benefit(ROWS.y, odd.clip(0, 1), 0.2)


@pytest.mark.filterwarnings("ignore:The policy flags nobody", "ignore:The ladder never takes")
@pytest.mark.parametrize(
    ("limit", "one_row"),
    [("max_fpr", 1 / (~ROWS.y).sum()), ("max_alert_rate", 1 / len(ROWS)), ("max_alerts", 1)],
)
@pytest.mark.parametrize(
    "choose",
    [
        lambda x: cs.select(ROWS.y, ROWS.risk, cs.Scenario(COSTS, **x)),
        lambda x: cs.action_ladder(ROWS.y, ROWS.risk, ladder(limits=cs.Scenario(**x))),
    ],
)
def test_a_limit_must_allow_a_whole_row_or_none(limit, one_row, choose):
    with pytest.raises(ValueError, match=f"{limit}=.* allows less than one") as caught:
        choose({limit: 0.99 * one_row})
    advised = float(str(caught.value).split(" it to ")[1].split()[0])
    assert one_row <= advised < 1.01 * one_row
    for allowed in (0, one_row, advised):
        choose({limit: allowed})


def test_weights_that_sum_to_1_still_count_their_rows():
    scenario, shares = cs.Scenario(COSTS, max_fpr=0.01), np.full(len(ROWS), 1 / len(ROWS))
    weighted = cs.select(ROWS.y, ROWS.risk, scenario, sample_weight=shares)
    assert weighted.threshold == cs.select(ROWS.y, ROWS.risk, scenario).threshold


def test_a_budget_must_hold_a_whole_alert_or_none():
    half = cs.Scenario(max_alerts=0.5, per="day")
    with pytest.raises(ValueError, match="no room for a whole alert"):
        cs.select(ROWS.y, ROWS.risk, half, cost_data=ROWS)
    with pytest.raises(ValueError, match="no room for a whole alert"):
        cs.action_ladder(ROWS.y, ROWS.risk, ladder(limits=half), cost_data=ROWS)
    with pytest.warns(UserWarning, match="its budget is 0"):
        cs.select(ROWS.y, ROWS.risk, cs.Scenario(COSTS, max_alerts=0, per="day"), cost_data=ROWS)


STRICT = cs.Scenario(COSTS, max_fpr=0.001)
ROUNDINGS = {
    "bfloat16": lambda x: ((np.float32(x).view("u4") + 0x8000) & 0xFFFF0000).view("f4"),
    "float16": np.float16,
}


@pytest.mark.parametrize("precision", ROUNDINGS)
def test_probabilities_that_round_to_1(precision):
    logits = 8 * ROWS.logit.to_numpy()
    risks = ROUNDINGS[precision](expit(logits))
    with pytest.raises(ValueError, match=r"tie at exactly 1.*Pass the logits"):
        cs.select(ROWS.y, risks, STRICT)
    for call in (cs.select, cs.best_point):
        with pytest.raises(cs.InfeasibleError, match="Pass the logits"):
            call(ROWS.y, risks, cs.Scenario(COSTS, max_fpr=0.001, min_recall=0.05))
    for call in (cs.evaluate, cs.best_point):
        with pytest.warns(UserWarning, match="Pass the logits"):
            call(ROWS.y, risks, STRICT)
    assert cs.select(ROWS.y, logits, STRICT).evaluate(ROWS.y, logits).point.recall > 0.1
    assert cs.select(ROWS.y, risks, COSTS).threshold < 1


@pytest.mark.parametrize("steps", [1, 5, 100, 500])
def test_coarse_scores_that_tie_at_1_are_not_taken_for_rounding(steps):
    votes = (expit(8 * ROWS.logit) * steps).round() / steps
    assert cs.best_point(ROWS.y, votes, STRICT).recall == 0
    with pytest.warns(UserWarning, match="flags nobody: no threshold that would do better"):
        cs.select(ROWS.y, votes, STRICT)


@pytest.mark.parametrize("costs", [[np.inf], [None, -np.inf], np.array([np.inf])], ids=repr)
def test_an_infinite_cost_is_refused_in_any_container(costs):
    with pytest.raises(ValueError, match=r"the fp cost has -?inf"):
        cs.Costs(fp=costs, fn=1)


def test_an_error_without_advice_ends_with_its_sentence():
    scenario = cs.Scenario(COSTS, max_alerts=5, per="day", prevalence=0.2)
    with pytest.raises(ValueError, match=r"serve others\.$"):
        Rows(ROWS.y, scenario, cost_data=ROWS).rule.clusters(None)
