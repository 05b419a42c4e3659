"""Printed text is read back, and each figure and claim is checked against plain NumPy.

A figure is found by a cue of a word or two, so the text around it can be reworded freely.
"""

import contextlib
import math
import re
import warnings
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import costsweep as cs

pytestmark = pytest.mark.filterwarnings(
    "ignore:The policy flags nobody", "ignore::costsweep.UndefinedMetricWarning"
)

NUMBER = r"(-?\d(?:[\d,]*\d)?(?:\.\d+)?(?:e[-+]\d+)?%?)"
LIMIT_CUES = {
    "min_precision": "least # real",
    "max_alert_rate": "most # cases",
    "max_fpr": "most # negatives",
}


def number(text):
    return float(text.replace(",", "").rstrip("%")) / (100 if text.endswith("%") else 1)


def assert_shows(text, value, slack=0.5):
    """The text is the value to its last digit, which is not so coarse as to hide it."""
    digit = 10.0 ** Decimal(text.replace(",", "").rstrip("%")).as_tuple().exponent
    digit /= 100 if text.endswith("%") else 1
    assert abs(number(text) - value) <= min(slack * digit, 0.34 * abs(value)) + 1e-9, (text, value)


class Sentence:
    """A sentence with # in place of each figure that is unread, and @ for each that is read."""

    def __init__(self, text):
        self.text, self.masked = text, re.sub(NUMBER, "#", text)
        places = [i for i, character in enumerate(self.masked) if character == "#"]
        self.unread = dict(zip(places, re.findall(NUMBER, text), strict=True))

    def find(self, cue):
        parts = ("(#)" if x == "#" else rf"\b{x}" + r"\b" * (len(x) < 4) for x in cue.split())
        return re.search("[^#@]*?".join(parts), self.masked, re.IGNORECASE)

    def read(self, place):
        self.masked = f"{self.masked[:place]}@{self.masked[place + 1 :]}"
        return self.unread.pop(place)


class Reader:
    """Finds figures by cues, and keeps track of them so that none goes unchecked.

    A cue lists words, and a # for each figure, in their order in one sentence. Other words may come
    between them, but no other figure, and a word of four letters or more may have any ending. So
    "miss #" finds the 3 in "It misses only 3 of them". Each figure is read once, from the first
    sentence that fits.
    """

    def __init__(self, sentences):
        self.sentences = sentences

    @classmethod
    def of_prose(cls, text):
        return cls([Sentence(x) for x in re.split(r"(?<=\.) ", " ".join(str(text).split()))])

    @classmethod
    def of_lines(cls, text):
        return cls([Sentence(line) for line in str(text).splitlines()])

    def where(self, cue):
        return Reader([sentence for sentence in self.sentences if sentence.find(cue)])

    def split_before(self, cue):
        first = self.sentences.index(self.where(cue).sentences[0])
        return Reader(self.sentences[:first]), Reader(self.sentences[first:])

    def says(self, cue):
        return bool(self.where(cue).sentences)

    def take(self, cue):
        assert self.says(cue), f"no {cue!r} in {[x.text for x in self.sentences]}"
        sentence = self.where(cue).sentences[0]
        return [sentence.read(start) for start, _ in sentence.find(cue).regs[1:]]

    def check(self, cue, *values, slack=0.5):
        texts = self.take(cue)
        for text, value in zip(texts, values, strict=True):
            assert_shows(text, value, slack)
        return list(map(number, texts))

    def assert_all_read(self):
        assert [(x.text, x.unread) for x in self.sentences if x.unread] == []


class Sample(NamedTuple):
    y: np.ndarray
    scores: dict
    weights: np.ndarray | None
    amount: np.ndarray

    @property
    def options(self):
        return {"sample_weight": self.weights, "cost_data": {"amount": self.amount}}

    def weight(self, prevalence=None):
        weight = np.ones(len(self.y)) if self.weights is None else self.weights
        if prevalence is None:
            return weight
        share = weight[self.y].sum() / weight.sum()
        return weight * np.where(self.y, prevalence / share, (1 - prevalence) / (1 - share))

    def counts(self, flagged, prevalence=None):
        weight, y = self.weight(prevalence), self.y
        return [weight[x].sum() for x in (flagged & y, flagged & ~y, ~flagged & y, ~flagged & ~y)]

    def odds(self, prevalence=None):
        weight = self.weight(prevalence)
        return weight[~self.y].sum() / weight[self.y].sum()

    def cost(self, flagged, costs, prevalence=None):
        fn = self.amount if isinstance(costs.fn, str) else costs.fn
        each = np.where(self.y, np.where(flagged, costs.tp, fn), np.where(flagged, costs.fp, 0))
        return self.weight(prevalence) @ each

    def auc(self, model):
        score, weight, y = self.scores[model].astype(float), self.weight(), self.y
        wins = (1 + np.sign(score[y, None] - score[~y])) / 2
        return np.average(wins, weights=np.outer(weight[y], weight[~y]))

    def breaches(self, flagged, scenario, prevalence):
        tp, fp, fn, tn = self.counts(flagged, prevalence)
        found = {
            "min_precision": tp / (tp + fp) if tp + fp else 1,
            "max_alert_rate": (tp + fp) / (tp + fp + fn + tn),
            "max_fpr": fp / (fp + tn),
        }
        return {
            name: x
            for name, x in found.items()
            if (limit := getattr(scenario, name)) is not None
            and (limit - x if name.startswith("min") else x - limit) > 1e-11
        }

    def feasible(self, model, scenario):
        score = self.scores[model].astype(float)
        options = (score >= threshold for threshold in [math.inf, *np.unique(score)[::-1]])
        return [x for x in options if not self.breaches(x, scenario, scenario.prevalence)]


def draw_sample(rng):
    size = rng.integers(8, 90)
    y = np.r_[True, False, rng.random(size - 2) < rng.uniform(0.1, 0.6)]
    scores = {name: rng.normal(size=size) + rng.uniform(0, 2) * y for name in "abc"}
    scores["b"], scores["c"] = scores["b"].round(1), scores["c"].astype(np.float32)
    weights = [None, None, rng.integers(1, 400, size), rng.lognormal(size=size)][rng.integers(4)]
    return Sample(y, scores, weights, 2 + rng.lognormal(1, 2, size))


def draw_scenario(rng):
    ratio = round(rng.lognormal(1, 1), 1) + 0.1
    costs = [
        None,
        cs.CostRange(fn_to_fp=(ratio, ratio * rng.uniform(1.1, 4))),
        cs.Costs(fp=2, fn=2 * ratio + 1, tp=1),
        cs.Costs(fp=3, fn="amount", tp=1),
    ][rng.integers(4)]
    names = [name for name in [*LIMIT_CUES, "prevalence"] if rng.random() < 0.4]
    return cs.Scenario(costs, **{name: round(rng.uniform(0.05, 0.7), 2) for name in names})


def has_no_costs(scenario):
    return scenario.costs == cs.CostRange(t=(0, 1))


def mean_t(scenario, odds, stated_odds):
    middles = (np.arange(20_000) + 0.5) / 20_000
    if has_no_costs(scenario):
        ratios = stated_odds * (1 - middles) / middles
    else:
        ratios = np.interp(middles, [0, 1], scenario.costs.fn_to_fp)
    return np.mean(odds / (odds + ratios))


def read_counts(text, tp, fp, fn, tn):
    def check(cue, count):
        return text.check(cue, count, slack=2)[0]  # a sum of up to four rounded parts

    check("# cases", tp + fp + fn + tn)
    check("flag #", tp + fp)
    real, missed = check("# real", tp), check("miss #", fn)
    assert real + missed == pytest.approx(check("# real", tp + fn))


def read_outcome(text, rows, flagged, scenario, prevalence, stated_odds):
    tp, fp, fn, tn = rows.counts(flagged, prevalence)
    size = tp + fp + fn + tn
    text.check("flag # per #", 1e4 * (tp + fp) / size, 1e4)
    read_counts(text, tp, fp, fn, tn)
    if isinstance(scenario.costs, cs.Costs):
        options = flagged, flagged & False, flagged | True
        cost, nobody, everybody = (rows.cost(x, scenario.costs, prevalence) for x in options)
        text.check("cost # per #", 1e4 * cost / size, 1e4)
        text.check("cost #", cost)
        text.check("# nobody", nobody)
        text.check("# everybody", everybody)
        if abs(saving := nobody - cost) > 1e-9:
            text.where("nobody").check("save #" if saving > 0 else "lose #", abs(saving))
    else:
        t = mean_t(scenario, rows.odds(prevalence), stated_odds)
        text.check("cost # wrong", t * fp / (fp + tn) + (1 - t) * fn / (tp + fn), slack=0.501)
        text.check("# nobody", 1 - t, slack=0.501)
        text.check("# everybody", t, slack=0.501)


def read_verdict(text, subject, breaches, scenario):
    assert text.says(f"{subject} meet") == text.says("meet") == (not breaches)
    for name, found in breaches.items():
        cue = f"{subject} break {LIMIT_CUES[name]} #"
        limit, shown = text.check(cue, getattr(scenario, name), found)
        assert shown < limit if name.startswith("min") else shown > limit


def read_reweighting(text, rows, prevalence):
    sentence = text.where("reweighted #")
    sentence.check("# real", 1 / (1 + rows.odds()))
    sentence.check("reweighted #", prevalence)


def read_assumed_costs(text, scenario, odds):
    assert text.says("no costs") == has_no_costs(scenario)
    if has_no_costs(scenario):
        text.check("miss # false", odds)


@pytest.mark.parametrize(
    ("sentences", "is_right"),
    [
        ("Of 20 cases it flags 7, of which 5 are real. It misses 3 of the 8 real cases.", True),
        ("There are 20 cases. We flag just 7, and 5 prove real. We miss 3 of 8 real ones.", True),
        ("Of 20 cases it flags 12, of which 5 are real. It misses 3 of the 8 real cases.", False),
        ("Of 20 cases it flags 7, of which 3 are real. It misses 5 of the 8 real cases.", False),
        ("Of 20 cases it flags 7, of which 5 are real. It finds 3 of the 8 real cases.", False),
        ("Of 20 cases it flags 7, of which 5 are real. It misses 3 of 8 real, or 9%.", False),
    ],
    ids=["as printed", "reworded", "wrong", "swapped", "mislabelled", "unchecked"],
)
def test_the_reader_minds_figures_and_not_wording(sentences, is_right):
    text = Reader.of_prose(sentences)
    with contextlib.nullcontext() if is_right else pytest.raises(AssertionError):
        read_counts(text, tp=5, fp=2, fn=3, tn=10)
        text.assert_all_read()


@pytest.mark.parametrize("seed", range(120))
def test_explain(seed):
    rng = np.random.default_rng(seed)
    valid, rows, scenario = draw_sample(rng), draw_sample(rng), draw_scenario(rng)
    model, as_observed, resamples = "abc"[seed % 3], seed % 4 == 0, 40 * (seed % 5 == 0)
    policy = cs.select(valid.y, valid.scores[model], scenario, **valid.options)
    score, stated_odds = rows.scores[model], valid.odds(scenario.prevalence)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about intervals on so few rows
        outcome = policy.evaluate(
            rows.y, score, as_observed=as_observed, resamples=resamples, seed=0, **rows.options
        )
    whole = text = Reader.of_prose(outcome.explain())
    flagged = score.astype(float) >= policy.threshold
    limits = [name for name in LIMIT_CUES if getattr(scenario, name) is not None]

    assert text.says("flags nobody") == (policy.threshold == math.inf)
    if policy.threshold < math.inf:
        shown = number(*text.take("score # more"))
        assert ((score >= shown) == flagged).all()
        assert shown == pytest.approx(policy.threshold, rel=1e-3)
        assert text.says("rounded") == (shown != policy.threshold)
    read_assumed_costs(text, scenario, stated_odds)
    assert text.says("weight") == (rows.weights is not None)
    if resamples:
        read_margins(text.where("confidence"), outcome)

    prevalence = None if as_observed else scenario.prevalence
    assert text.says("reweighted") == bool(prevalence)
    if prevalence:
        observed, text = text.split_before("reweighted")
        assert observed.says("as they are")
        read_outcome(observed, rows, flagged, scenario, None, stated_odds)
        if limits:
            read_verdict(observed, "as they are", rows.breaches(flagged, scenario, None), scenario)
        read_reweighting(text, rows, prevalence)
    elif scenario.prevalence:
        text.check("not stated #", scenario.prevalence)
    read_outcome(text, rows, flagged, scenario, prevalence, stated_odds)

    breaches = rows.breaches(flagged, scenario, prevalence)
    assert outcome.point.violated == tuple(breaches)
    assert text.says("no limits") == (not limits)
    if limits:
        read_binding(text, valid, model, policy, limits)
        read_verdict(text, "reweighted" if prevalence else "rows", breaches, scenario)
    read_drift(text, rows, flagged, scenario, prevalence)
    is_as_forecast = policy.forecast is not None and prevalence == scenario.prevalence
    assert whole.says("forecast") == is_as_forecast
    if is_as_forecast:
        read_agreement(whole, policy.forecast, outcome.point)
    whole.assert_all_read()


def read_drift(text, rows, flagged, scenario, prevalence):
    cues = {"min_precision": "real", "max_alert_rate": "flagged"}
    names = {name for name in cues if getattr(scenario, name) is not None}

    def holds(share):
        return names.isdisjoint(rows.breaches(flagged, scenario, min(max(share, 1e-9), 1 - 1e-9)))

    if not text.says("drift"):
        assert len({holds(x) for x in np.linspace(0.01, 0.99, 50)}) == 1
        return
    text.check("real #", 1 / (1 + rows.odds(prevalence)))
    drift = text.where("drift")
    assert {name for name, cue in cues.items() if drift.says(cue)} == names
    if drift.says("most #"):
        low, high = 0, number(*drift.take("most #"))
    elif drift.says("least #"):
        low, high = number(*drift.take("least #")), 1
    else:
        low, high = map(number, drift.take("# #"))
    assert (holds(low), holds(high)) == (True, True)
    assert low == 0 or not holds(low * 0.989)
    assert high > 0.98 or not holds(high * 1.011)


def read_binding(text, valid, model, policy, limits):
    def threshold_without(names):
        scenario = cs.Scenario(**vars(policy.scenario) | dict.fromkeys(names))
        return cs.best_point(valid.y, valid.scores[model], scenario, **valid.options).threshold

    if text.says("no bind"):
        assert threshold_without(limits) == policy.threshold
        return
    binding = text.where("held")
    named = [name for name in limits if binding.says(LIMIT_CUES[name])]
    for name in named:
        binding.check(LIMIT_CUES[name], getattr(policy.scenario, name))
    assert threshold_without(named) != policy.threshold


def read_margins(text, outcome):
    text.check("# confidence", 0.95)
    if cost := outcome.cost_interval:
        ends = [1e4 * x for x in (cost.low, cost.high) if math.isfinite(x)]  # one may be unbounded
        text.check("cost per #" + " #" * len(ends), 1e4, *ends)
    intervals = {
        "cost # #": None if cost else outcome.normalized_cost_interval,
        "# # alerts": outcome.precision_interval,
        "# # found": outcome.recall_interval,
        "# # flagged": outcome.alert_rate_interval,
    }
    for cue, interval in intervals.items():
        if interval and not math.isnan(interval.estimate):
            text.check(cue, interval.low, interval.high)


def read_agreement(text, forecast, point):
    cost = forecast.cost or forecast.normalized_cost
    seen, scale = (point.cost, 1e4) if forecast.cost else (point.normalized_cost, 1)
    verdict = text.where("cost forecast")
    verdict.check("forecast #", seen * scale)
    if forecast.cost:
        verdict.check("per #", 1e4)
    verdict.check("against # # #", *(x * scale for x in (cost.estimate, cost.low, cost.high)))
    if not verdict.says("agrees"):
        assert seen > cost.high if verdict.says("above") else seen < cost.low
    for name in ("alert_rate", "precision", "recall"):
        cue = f"{name.split('_')[-1]} # against #"
        if text.where("far").says(cue):
            expected = getattr(forecast, name).estimate
            text.where("far").check(cue, getattr(point, name), expected)
            assert abs(getattr(point, name) - expected) > expected / 4


def read_forecast(text, forecast):
    cost, scale = (forecast.cost, 1e4) if forecast.cost else (forecast.normalized_cost, 1)
    text.check("cost #", cost.estimate * scale)
    if forecast.cost:
        text.check("per #", 1e4)
    text.check("# interval # #", 0.95, cost.low * scale, cost.high * scale)
    text.check("among #", forecast.models)
    text.assert_all_read()


def read_table(table):
    """Return each row's cells, by the last word of their headings."""
    headings, *lines = (re.split(r"\s\s+", line) for line in table.splitlines())
    keys = [heading.split()[-1].lower() for heading in headings]
    return [dict(zip(keys, cells, strict=True)) for cells in lines]


@pytest.mark.parametrize("seed", range(80))
def test_compare(seed):
    rng = np.random.default_rng(seed)
    rows, scenario = draw_sample(rng), draw_scenario(rng)
    costs, prevalence = scenario.costs, scenario.prevalence
    result = cs.compare(rows.y, rows.scores, scenario, resamples=0, **rows.options)
    blocks = str(result).split("\n\n")
    if result.forecast:
        opening, _, *blocks = blocks
        read_forecast(Reader.of_prose(opening), result.forecast)
        assert repr(result.model[0]) in opening
    else:
        assert min(rows.y.sum(), (~rows.y).sum()) < 5
    _, table, *notes = blocks
    options = {model: rows.feasible(model, scenario) for model in rows.scores}
    size, has_currency = rows.weight().sum(), isinstance(costs, cs.Costs)
    if has_currency:
        least = {m: min(rows.cost(x, costs, prevalence) for x in options[m]) for m in options}
        span = rows.cost(~rows.y, costs, prevalence) - rows.cost(rows.y, costs, prevalence)

    for cells, best in zip(read_table(table), result.best, strict=True):
        model, threshold = cells["model"], cells["threshold"]
        score = rows.scores[model]
        flagged = score >= (math.inf if "nobody" in threshold else float(threshold))
        assert (flagged == (score.astype(float) >= best.threshold)).all()
        tp, fp, fn, _ = rows.counts(flagged, prevalence)
        assert_shows(cells["auc"], rows.auc(model))
        assert_shows(cells["alerts"], (tp + fp) / size)
        assert_shows(cells["recall"], tp / (tp + fn))
        if flagged.any():
            assert_shows(cells["precision"], tp / (tp + fp))
        if has_currency:
            assert_shows(cells["row"], least[model] / size)
            excess = least[model] - min(least.values())
            assert float(cells["regret"]) == pytest.approx(excess / span, abs=5.1e-5)

    def cheapest(ratio):
        at_ratio = cs.Costs(fp=1, fn=ratio)
        return {m: min(rows.cost(x, at_ratio, prevalence) for x in options[m]) for m in options}

    def assert_names_the_least(clause, cost):
        named = set(rows.scores) if "alike" in clause else set(re.findall("'(.)'", clause))
        assert named == {m for m in cost if cost[m] <= min(cost.values()) * (1 + 1e-10)}

    claim = clauses = None
    if not has_currency or isinstance(costs.fn, str):
        claim, clauses = " ".join(notes.pop(0).split()).removesuffix(".").split(": ")
        assert "cheapest" in claim.lower()
    if claim is None:  # the tables already give the answer at fixed costs
        assert "cheapest" not in str(result).lower()
    elif has_currency:
        assert "own" in claim
        assert_names_the_least(clauses, least)
    elif "whatever" in claim:
        for ratio in rng.lognormal(0, 3, 4):
            assert_names_the_least(clauses, cheapest(ratio))
    else:
        assert Reader.of_prose(claim).says("miss false")  # the ratios that follow are this way up
        for clause in clauses.split("; ")[:8]:
            low, high = (re.search(f"{word} {NUMBER}", clause) for word in ("from", "to"))
            assert low or high, clause
            low = number(low[1]) if low else 0
            high = number(high[1]) if high else 9 * low
            if high > 1.01 * low:  # or the rounding of the ends matters
                assert_names_the_least(clause, cheapest(low + rng.uniform(0.2, 0.8) * (high - low)))

    text = Reader.of_prose(" ".join(notes))
    if prevalence:
        read_reweighting(text, rows, prevalence)
    read_assumed_costs(text, scenario, rows.odds(prevalence))
    text.assert_all_read()


@pytest.mark.parametrize("seed", range(120))
def test_diagnose(seed):
    rng = np.random.default_rng(seed)
    rows, scenario = draw_sample(rng), draw_scenario(rng)
    costs, prevalence = scenario.costs, scenario.prevalence
    found = cs.diagnose(rows.y, scenario, **rows.options)
    text, weight, odds = Reader.of_prose(found), rows.weight(prevalence), rows.odds(prevalence)
    has_row_costs = isinstance(costs, cs.Costs) and isinstance(costs.fn, str)
    assert text.says("no costs") == has_no_costs(scenario)
    assert text.says("average") == has_row_costs
    if has_no_costs(scenario):
        low = high = odds
        text.check("miss false # #", low, 1)
    elif isinstance(costs, cs.CostRange):
        low, high = costs.fn_to_fp
        text.check("miss false # # # #", low, 1, high, 1)
    else:
        fn = np.average(rows.amount[rows.y], weights=weight[rows.y]) if has_row_costs else costs.fn
        low = high = (fn - costs.tp) / costs.fp
        text.check("miss false # #", low, 1)
    assert text.says("as they are") == bool(prevalence)
    if prevalence:
        read_reweighting(text, rows, prevalence)

    for shortcut, ratio, agrees in [
        ("accuracy", odds / rows.odds(), found.accuracy_agrees),
        ("balanc", odds, found.balancing_agrees),
    ]:
        gap = max(low / ratio, ratio / high)
        assert agrees == (gap <= 1.05)
        verdict = text.where(f"{shortcut} agree")
        assert verdict.says("not agree") == (not agrees)
        if agrees and gap >= 1 + 1e-9:
            verdict.check("within #", 0.05)
        verdict.check("# #", ratio, 1)

    assert text.says("exactly") == (not has_row_costs)
    assert text.says("compare cost") == has_row_costs
    if has_row_costs:
        each = np.where(rows.y, rows.amount - costs.tp, costs.fp)
        order = np.argsort(-each)
        share = np.interp(
            0.02 * weight.sum(),
            np.r_[0, weight[order].cumsum()],
            np.r_[0, (weight * each)[order].cumsum()] / (weight @ each),
        )
        text.check("costliest # #", 0.02, share)
        assert text.says("ranking far" if found.few_rows_dominate else "ranking differ")
    text.assert_all_read()


@pytest.mark.parametrize("seed", range(60))
def test_evaluation(seed):
    rng = np.random.default_rng(seed)
    rows, scenario = draw_sample(rng), draw_scenario(rng)
    score, prevalence = rows.scores["a"], scenario.prevalence
    found = cs.evaluate(rows.y, score, scenario, **rows.options)
    text, flagged = Reader.of_lines(found), score >= found.best.threshold
    tp, fp, fn, tn = rows.counts(flagged, prevalence)
    size = tp + fp + fn + tn
    text.check("# positive", tp + fn)
    text.check("# negative", fp + tn)
    assert text.says("reweight") == (not math.isclose(rows.odds(), rows.odds(prevalence)))
    text.check("AUC #", rows.auc("a"))
    text.check("partial VOROS #", found.partial_voros)
    text.check("VOROS #", found.voros)
    text.check("average precision #", found.average_precision)
    assert text.says("nobody") == (not flagged.any())
    if flagged.any():
        text.check("threshold #", found.best.threshold)
        text.check("alerts # #", tp + fp, (tp + fp) / size)
        text.check("precision #", tp / (tp + fp))
        text.check("recall #", tp / (tp + fn))
    text.check("accuracy #", found.best.weighted_accuracy)
    if isinstance(scenario.costs, cs.Costs):
        total = rows.cost(flagged, scenario.costs, prevalence)
        text.check("cost # row", total / size)
        text.check("# all", total)
    elif has_no_costs(scenario):
        text.check("miss # false", rows.odds(prevalence))
        assumed = cs.Costs(fp=1, fn=rows.odds(prevalence))
        least = min(rows.cost(x, assumed, prevalence) for x in rows.feasible("a", scenario))
        assert rows.cost(flagged, assumed, prevalence) == pytest.approx(least)
    text.assert_all_read()


def test_the_cheapest_model_is_the_one_that_finds_the_large_amount():
    y, scores = [1, 1, 1, 0, 0, 0], {"big": [9, 0, 0, 0, 0, 0], "small": [0, 9, 9, 0, 0, 0]}
    scenario = cs.Scenario(cs.Costs(fp=1, fn=[1000, 10, 10, 5, 5, 5]), max_alerts=2)
    found = cs.compare(y, scores, scenario, resamples=0)
    assert found.regret == pytest.approx([0, 980 / 1023])
    assert found.cheapest == ((pytest.approx(1 / 340), pytest.approx(1 / 340), ("big",)),)
    by_means = cs.compare(y, scores, scenario, metric="best_weighted_accuracy", resamples=0)
    assert (by_means.model[0], by_means.cheapest[0].models) == ("small", ("big",))
    assert Reader.of_prose(by_means).says("ranking mean cost")
    assert Reader.of_prose(cs.diagnose(y, scenario)).says("compare cost")


@pytest.mark.parametrize("no", [False, -1])
def test_decisions_passed_as_scores_are_one_warning(no):
    row = np.arange(100)
    scores = {"risk": -row / 100, "rule": np.where(row < 22, True, no)}
    with pytest.warns(UserWarning, match="'rule'.*decisions.*operating_point") as seen:
        cs.compare(row < 20, scores, cs.Costs(fp=1, fn=10), by=row % 2, resamples=0)
    assert len(seen) == 1


def test_groups_are_said_to_be_retuned_and_each_has_its_own_assumption():
    y, group = [1, 0, 1, 0, 0, 0], list("aabbbb")
    found = cs.compare(y, {"m": [9, 8, 4, 3, 2, 1]}, None, by=group, resamples=0)
    text = str(found)
    assumptions = Reader.of_prose(text).where("no costs")
    for odds in (2, 1, 3):  # of all the rows, and then of each group
        assumptions.check("miss # false", odds)
    assumptions.assert_all_read()
    assert text.index("retuned") < text.index("'a'")
    assert "retuned" not in str(found.groups["a"])


def test_a_distribution_of_costs_is_judged_by_its_middle():
    ratios = stats.gamma(20, scale=0.4)
    found = cs.diagnose([1] + [0] * 9, cs.CostRange(fn_to_fp=ratios))
    text, (low, high) = Reader.of_prose(found), ratios.ppf([0.05, 0.95])
    text.check("# probab", 0.9)
    text.check("miss false # # # #", low, 1, high, 1)
    assert (found.accuracy_agrees, found.balancing_agrees) == (False, True)


def test_a_column_of_equal_costs_does_not_vary():
    assert "exactly" in str(cs.diagnose([1, 1, 0], cs.Costs(fp=1, fn=[4, 4, 9])))


def test_as_observed_takes_rows_of_one_class():
    policy = cs.select([1, 0], [0.9, 0.1], cs.Scenario(cs.Costs(fp=2, fn=9), prevalence=0.1))
    assert policy.evaluate([0, 0, 0], [1, 1, 0], as_observed=True).point.total_cost == 4


@pytest.mark.parametrize("scores", [[10, 80, 30, 40], [-0.2, 0.8, 0.3, 0.4]])
def test_net_benefit_refuses_scores_that_are_not_risks(scores):
    with pytest.raises(ValueError, match="not risks"):
        cs.net_benefit([0, 1, 0, 1], scores, [0.2, 0.5])
    assert cs.net_benefit([0, 1, 0, 1], [0, 1, 0, 1], 0.2) == 0.5
