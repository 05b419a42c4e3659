"""What a reader can learn of one case from a page, and the pooled page's answers."""

import base64
import json
import math
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import bokeh
import numpy as np
import pytest

import costsweep as cs
from costsweep._core.engine import Rows
from costsweep._core.errors import muted
from costsweep._core.spec.scenario import replace
from costsweep._toolkit.calibration import SavingRanker
from costsweep._toolkit.explorer import explorer_page
from replay import Stream
from streams import RULES

AMOUNT, BOTH = cs.Costs(fp=5, fn="amount"), cs.Costs(tp=1, fp="trouble", fn="amount")
RULES_OFF = {"time": "time", "episode": "row"}  # each row is an episode, so all are alerted
SUMS = ("tp", "fp", "fn_cost_avoided", "fp_cost_incurred")
VISIT = """async (address) => {
    const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
    location.hash = address;
    await changed;
    return { ...document.querySelector("[role=status]").dataset };
}"""


class Payments(NamedTuple):
    y_true: np.ndarray
    scores: dict
    scenario: cs.Scenario
    columns: dict
    weights: np.ndarray | None
    rank: str

    def call(self, function, **options):
        options |= {"sample_weight": self.weights, "cost_data": self.columns, "rank": self.rank}
        with muted():
            return function(*self[:3], **options)

    def ranked(self, model):
        if self.rank == "score":
            return self.scores[model]
        rows = Rows(self.y_true, self.scenario, self.weights, None, self.columns)
        return SavingRanker(rows).rank(self.scores[model], model)[1]

    def shares(self, model):
        """A function from a threshold to what each row adds to each sum, by a replay."""
        scores, size = self.ranked(model), len(self.y_true)
        scenario = self.scenario if self.scenario.time else replace(self.scenario, **RULES_OFF)
        stream = Stream(self.y_true, scores, scenario, self.columns | {"row": np.arange(size)})
        weights = np.ones(size) if self.weights is None else self.weights
        cost = {x: self.columns.get(y := getattr(scenario.costs, x), y) for x in ("tp", "fp", "fn")}

        def at(threshold):
            alerts = stream.in_order() if threshold is None else stream.alerts(threshold)
            caught = np.isin(np.arange(size), list(stream.first_positives(alerts).values()))
            tp, fp = caught * weights, (np.isin(np.arange(size), alerts) & ~caught) * weights
            return np.array([tp, fp, tp * (cost["fn"] - cost["tp"]), fp * cost["fp"]])

        return at


def payments(costs=AMOUNT, rule=None, weights=None, rank="score", twins=False, size=500, seed=0):
    rng = np.random.default_rng(seed)
    y_true, time = rng.random(size) < 0.3, rng.integers(400, size=size)
    day, card = time // 10, time // 10 * 4 + rng.integers(4, size=size)
    columns = {"time": time, "day": day, "card": card, "staff": rng.integers(2, 6, size=40)[day]}
    columns |= {"amount": 2 + rng.lognormal(2, 1, size), "trouble": rng.lognormal(1.5, 0.5, size)}
    columns["often nothing"] = columns["amount"] * (rng.random(size) < 0.4)
    scores = {"a": rng.normal(1.5 * y_true), "b": rng.normal(y_true).astype(np.float32)}
    columns["ward"] = card % 2
    if twins:
        scores["b"] = scores["a"] + rng.normal(0, 0.1, size)
    if weights:
        own = rng.uniform(0.5, 30, size) * (rng.random(size) < (0.5 if weights == "or 0" else 1))
        weights = own[card] if rule else own
    scenario = cs.Scenario(costs, time="time", **RULES[rule]) if rule else cs.Scenario(costs)
    return Payments(y_true, scores, scenario, columns, weights, rank)


VARIANTS = {
    "amounts": {},
    "costs of false alarms": {"costs": cs.Costs(fp="trouble", fn=9)},
    "both costs": {"costs": BOTH},
    "costs that are often 0": {"costs": cs.Costs(fp=2, fn="often nothing")},
    "weights": {"costs": cs.Costs(fp=1, fn=3), "weights": "own"},
    "weights that are often 0": {"costs": BOTH, "weights": "or 0"},
    "saving": {"costs": BOTH, "rank": "saving"},
    "twin models": {"costs": BOTH, "twins": True},
    "twin models in arrival": {"costs": BOTH, "twins": True, "rule": "arrival"},
    "weighted episodes": {"costs": BOTH, "weights": "or 0", "rule": "snooze"},
    "saving in arrival": {"rank": "saving", "rule": "rota"},
} | {name: {"costs": BOTH, "rule": name} for name in RULES}


def data_of(explorer):
    text = re.search(r'<script type="application/json" id="data">(.*?)</script>', explorer._page)
    data = json.loads(text[1])
    for view in (data, *data["variants"].values()):
        view["models"] = {
            model["name"]: {
                name: np.frombuffer(base64.b64decode(x), kind.lower()).astype(float)
                for name, (kind, x) in model["columns"].items()
            }
            for model in view["models"]
        }
    return data


def curves_of(rows, data):
    """Every model's columns under every budget and snooze, with the rows under that rule."""
    yield from ((rows, *x) for x in data["models"].items())
    for key, view in data["variants"].items():
        factor, keyword = 0.5 if "half" in key else 2, "max_alerts" if "budget" in key else "snooze"
        value = getattr(rows.scenario, keyword) * factor
        scenario = replace(rows.scenario, **{keyword: value // 1 if "budget" in key else value})
        yield from ((rows._replace(scenario=scenario), *x) for x in view["models"].items())


def values_read(rows, data):
    """Counts the rows' own values that are a difference of two sums in the page."""
    found, own = 0, rows.shares("a")(None)
    totals = [
        data["positives"],
        data["negatives"],
        *(data["rowCosts"] or {}).get("error", [])[::-1],
    ]
    for name, total, values in zip(SUMS, totals, own, strict=False):
        if len(np.unique(values)) > 2:
            sums = np.concatenate([[total], *(x[name] for *_, x in curves_of(rows, data))])
            differences = np.abs(sums[:, None] - sums).round(8)
            found += np.isin(values[values > 0].round(8), differences).sum()
    return found


def smallest_difference(rows, data):
    """The fewest cases in which two sums differ, if they do. It checks each point on the way."""
    points = [rows.shares("a")(None)]
    for under, model, columns in curves_of(rows, data):
        replayed = np.array([*map(under.shares(model), columns["thresholds"])])
        for name, sums in zip(SUMS, replayed.sum(axis=2).T, strict=True):
            assert columns.get(name, sums) == pytest.approx(sums, rel=1e-12, abs=1e-9)
        points.extend(replayed)
    points = np.array(points)
    if rows.scenario.episode:
        points = points @ (rows.columns["card"][:, None] == np.unique(rows.columns["card"]))
    differing = np.array([(np.abs(points - x) > 1e-9).sum(axis=2) for x in points])
    return differing[differing > 0].min()


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_case_can_be_read_from_the_page(variant):
    rows = payments(**VARIANTS[variant])
    data = data_of(rows.call(cs.explore))
    assert values_read(rows, data) == 0
    assert smallest_difference(rows, data) >= 10
    assert sum(len(x["tp"]) - 1 for x in data["models"].values()) >= 3
    for model, columns in data["models"].items():
        assert not np.isin(columns["thresholds"], rows.ranked(model)).any()


@pytest.mark.parametrize("variant", VARIANTS)
def test_cases_can_be_read_without_pooling(variant):
    rows = payments(**VARIANTS[variant], size=200)
    data = data_of(rows.call(cs.explore, min_cases=1))
    assert values_read(rows, data) >= 10
    assert smallest_difference(rows, data) == 1
    assert np.isin(data["models"]["a"]["thresholds"][1:], rows.ranked("a")).all()


@pytest.mark.parametrize("min_cases", [2, np.int64(3), 40])
def test_the_steps_are_as_small_as_they_may_be(min_cases):
    rows = payments()
    rows = rows._replace(scores={"a": rows.scores["a"]})
    data = data_of(rows.call(cs.explore, min_cases=min_cases))
    assert min_cases <= smallest_difference(rows, data) <= 1.2 * min_cases


@pytest.mark.parametrize("episode", [None, "card"])
def test_shares_of_a_weighted_budget_are_pooled(episode):
    rows = payments(BOTH, "ranked", "own", size=2000)
    rows = rows._replace(scenario=replace(rows.scenario, max_alerts=90, per=5, episode=episode))
    data = data_of(rows.call(cs.explore))
    assert (
        values_read(rows, data)
        == 0
        < values_read(rows, data_of(rows.call(cs.explore, min_cases=1)))
    )
    assert data["capacity"] == float(f"{data['capacity']:.2g}")


def test_the_one_miss_that_would_pay_cannot_be_read_from_the_totals():
    rows = payments(BOTH)
    rows.columns["amount"][np.argmax(rows.y_true)] = 0.25

    def refund(**options):
        sums = data_of(rows.call(cs.explore, **options))["rowCosts"]
        return (sums["absolute"][1] - sums["error"][1]) / 2

    assert refund(min_cases=1) == pytest.approx(0.75)
    assert abs(refund() - 0.75) > 1


@pytest.mark.parametrize("kind", [np.float16, np.float32, float, int])
def test_a_rounder_threshold_flags_the_same_rows_in_any_precision(kind):
    rows = payments()
    scores = (rows.scores["a"] * 40).astype(kind)
    columns = data_of(rows._replace(scores={"a": scores}).call(cs.explore, min_cases=2))["models"][
        "a"
    ]
    for threshold, alerts in zip(
        columns["thresholds"].tolist(), columns["tp"] + columns["fp"], strict=True
    ):
        assert (scores >= threshold).sum() == (scores.astype(float) >= threshold).sum() == alerts


def test_a_class_that_is_too_small_to_pool_is_refused():
    y_true, scores = np.arange(60) % 6 == 0, np.arange(60.0)
    amounts, fewer = cs.Costs(fp=1, fn=scores + 1), y_true & (scores > 0)
    cs.explore(y_true, scores, amounts)
    with pytest.raises(ValueError, match=r"cost of 9 positive rows.*lower min_cases to 9 "):
        cs.explore(fewer, scores, amounts)
    cs.explore(fewer, scores, amounts, min_cases=9)
    with pytest.raises(ValueError, match="weight of 9 negative rows"):
        cs.explore(~y_true, scores, sample_weight=100 * scores)
    columns = {"time": scores, "stay": scores // 20}
    with pytest.raises(ValueError, match="cost of 3 positive episodes"):
        cs.explore(
            y_true, scores, cs.Scenario(amounts, time="time", episode="stay"), cost_data=columns
        )
    # These positives have no values of their own.
    cs.explore(fewer, scores, cs.Costs(fp=scores + 1, fn=500))


def test_a_rule_that_raises_no_alert_leaves_one_point(visit):
    rows = payments(rule="arrival")
    page = visit(rows._replace(scenario=replace(rows.scenario, max_alerts=0)).call(cs.explore))
    assert "is to flag nobody" in page.get_by_role("status").inner_text()


@pytest.mark.parametrize(
    ("value", "error"),
    [(0, ValueError), (-3, ValueError), *((x, TypeError) for x in (2.5, "10", True, None))],
)
def test_min_cases_is_checked(value, error):
    with pytest.raises(error, match="min_cases must be"):
        cs.explore([0, 1], [0.1, 0.2], min_cases=value)


def test_fixed_costs_without_weights_are_not_pooled():
    rows = payments(cs.Costs(fp=1, fn=3))
    pooled, exact = (data_of(rows.call(cs.explore, min_cases=x)) for x in (10, 1))
    np.testing.assert_equal(pooled["models"], exact["models"])
    assert not pooled["pooled"]


@pytest.mark.parametrize(
    "variant", ["amounts", "weights", "saving", "twin models", "snooze", "rota"]
)
def test_the_answer_is_the_cheapest_of_the_pages_thresholds(visit, variant):
    rows, rng = payments(**VARIANTS[variant]), np.random.default_rng(0)
    explorer = rows.call(cs.explore)
    page, models = visit(explorer), data_of(explorer)["models"]
    replays = {model: rows.shares(model) for model in models}
    sums = cache(lambda model, threshold: replays[model](threshold).sum(axis=1))
    positives, negatives, *_ = sums("a", None)
    offered = [(model, x) for model in models for x in models[model]["thresholds"].tolist()]
    answers = Counter()
    for turn in range(40):
        limits = {
            x: rng.random() for x in ("min_precision", "max_alert_rate", "min_recall", "max_fpr")
        }
        state = {name: x for name, x in limits.items() if rng.random() < 0.35}
        if variant == "weights":
            state["fn_to_fp"] = rng.lognormal(1)

        def cost(point, state=state):
            tp, fp, avoided, incurred = sums(*point)
            is_allowed = (
                tp >= state.get("min_precision", 0) * (tp + fp)
                and tp + fp <= state.get("max_alert_rate", 2) * (positives + negatives)
                and tp >= state.get("min_recall", 0) * positives
                and fp <= state.get("max_fpr", 2) * negatives
            )
            loss = fp - state["fn_to_fp"] * tp if "fn_to_fp" in state else incurred - avoided
            return round(loss, 8) if is_allowed else math.inf

        found, best = (
            page.evaluate(VISIT, urlencode(state) + "&" * (turn + 1)),
            min(offered, key=cost),
        )
        if cost(best) == math.inf:
            assert (
                "No model has a threshold on this page" in page.get_by_role("status").inner_text()
            )
            continue
        assert (found["model"], float(found["threshold"])) == best
        assert [float(found["tp"]), float(found["fp"])] == pytest.approx(sums(*best)[:2], rel=1e-12)
        answers[best] += 1
    assert len(answers) > 1


@pytest.mark.parametrize("rank", ["score", "saving"])
@pytest.mark.parametrize("limits", [{}, {"max_alert_rate": 0.1}, {"prevalence": 0.1}])
def test_the_page_opens_on_selects_choice_and_says_that_it_pools(visit, limits, rank):
    rows = payments(rank=rank, size=3000)
    rows = rows._replace(scenario=replace(rows.scenario, **limits))
    status, policy = visit(rows.call(cs.explore)).get_by_role("status"), rows.call(cs.select)
    assert status.get_attribute("data-model") == policy.model
    flagged = rows.ranked(policy.model) >= float(status.get_attribute("data-threshold"))
    assert (flagged == policy.predict(rows.scores[policy.model], cost_data=rows.columns)).all()
    assert "steps of 10 or more" in status.inner_text()
    assert "may differ a little from that of select" in status.inner_text()


def test_the_page_says_when_its_pools_are_few_or_lose_nothing():
    assert "can be large" in data_of(payments(size=200).call(cs.explore))["pooled"]
    rows = payments()
    tied = rows._replace(scores={"a": np.digitize(rows.scores["a"], [0.3, 1.2])})
    assert not data_of(tied.call(cs.explore))["pooled"]


@pytest.mark.parametrize(
    ("size", "at_the_start", "under_a_cap"),
    [(1000, 16.0, 23.8), (2000, 0.4, 7.9), (5000, 0, 3.2), (20_000, 0, 0.6), (200_000, 0, 0.1)],
)
def test_how_much_dearer_the_pooled_answer_is(size, at_the_start, under_a_cap):
    """The figures are the manual's, in per cent."""
    caps, least = np.array([100, *range(1, 21)])[:, None] * size / 100, {1: [], 10: []}
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y_true = rng.random(size) < 0.05
        scores, amounts = rng.normal(2.0 * y_true), rng.lognormal(4, 1, size).round(2)
        for min_cases, found in least.items():
            costs = cs.Costs(fp=5, fn=amounts)
            points = data_of(cs.explore(y_true, scores, costs, min_cases=min_cases))["models"][""]
            cost = amounts[y_true].sum() + points["fp_cost_incurred"] - points["fn_cost_avoided"]
            found.append(np.where(points["tp"] + points["fp"] <= caps, cost, np.inf).min(axis=1))
    extra = 100 * (np.divide(least[10], least[1]) - 1)
    assert extra[:, 0].mean() == pytest.approx(at_the_start, abs=0.06)
    assert extra[:, 1:].mean() == pytest.approx(under_a_cap, abs=0.06)


def test_many_rows_make_a_small_page():
    few, many = (len(payments(size=x).call(cs.explore)._page) for x in (500, 200_000))
    assert many - few < 2 * 4002 * 44


def test_the_page_holds_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = explorer_page(payments().call(cs.explore), ["rows.csv"])
    folders = [tmp_path, sys.prefix, *(Path(x.__file__).parent for x in (cs, bokeh))]
    for text in [*map(str, folders), "site-packages", "sourceMappingURL"]:
        assert text not in page
