"""A policy in use, when only some rows have labels."""

import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from cases import SHARES, column
from costsweep._core.errors import muted
from streams import PER_ROW, RULES, simulated

COSTS = cs.Costs(fp=1, fn=9)
LIMITS = st.fixed_dictionaries(
    {},
    optional=dict.fromkeys(("min_precision", "max_alert_rate", "min_recall", "max_fpr"), SHARES)
    | {"max_alerts": st.integers(0, 9)},
)
NAN = math.nan


def ends(interval):
    return interval.low, interval.high


def words(found):
    return " ".join(found.explain().split())


def hidden(y_true, mask):
    return np.where(mask, NAN, y_true)


def month(size=20_000, seed=0, share=0.05):
    rng = np.random.default_rng(seed)
    y_true = rng.random(size) < share
    return y_true, rng.standard_normal(size) + 2 * y_true


@given(st.integers(1, 9), st.sampled_from([None, "arrival", "ranked"]), LIMITS, st.data())
def test_the_ends_are_those_over_every_way_to_fill_in_the_labels(size, rule, limits, data):
    stream = simulated("arrival", size, seed=data.draw(st.integers(0, 99)), days=2)
    keywords = limits if rule is None else limits | RULES[rule] | {"time": "time"}
    policy = cs.Policy.at(
        data.draw(st.sampled_from([-9, 0, 1, 9])), cs.Scenario(PER_ROW, **keywords)
    )
    labels = data.draw(column(st.sampled_from([0, 1, NAN]), size, float))
    stream.columns["amount"] += 1
    found = policy.monitor(labels, stream.y_score, cost_data=stream.columns)
    points = []
    for guess in itertools.product([0, 1], repeat=int(np.isnan(labels).sum())):
        filled = labels.copy()
        filled[np.isnan(labels)] = guess
        with muted():
            points.append(policy.evaluate(filled, stream.y_score, cost_data=stream.columns).point)
    members = {"precision": "precision", "recall": "recall", "total_saving": "total_saving"}
    for name, member in (members | {"misses": "fn"}).items():
        values = [x for point in points if not math.isnan(x := getattr(point, member))] or [NAN]
        own, low, high = getattr(found, name), min(values), max(values)
        assert ends(own) == pytest.approx((low, high), nan_ok=True)
        assert own.estimate == pytest.approx(low if low == high else NAN, nan_ok=True)
        assert own.confidence == 1
    broken = [set(point.violated) for point in points]
    assert set(found.violated) == set.intersection(*broken)
    assert set(found.undecided) == set.union(*broken) - set.intersection(*broken)
    assert "nan" not in found.explain()


@pytest.mark.parametrize(
    ("size", "drawn"), [(1, 1), (30, 7), (400, 399), (5000, 100), (10**6, 20_000)]
)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_the_audits_interval_is_the_exact_hypergeometric_one(size, drawn, share):
    real = round(share * drawn)
    labels = np.concatenate([np.arange(drawn) < real, np.full(size - drawn, NAN)])
    found = cs.Policy.at(1).monitor(labels, np.zeros(size), audited=np.arange(size) < drawn).misses
    low, high = map(int, ends(found))
    assert found.estimate == pytest.approx(np.clip(size * real / drawn, low, high))
    assert stats.hypergeom.cdf(real, size, high, drawn) >= 0.025
    assert stats.hypergeom.sf(real - 1, size, low, drawn) >= 0.025
    assert high == size or stats.hypergeom.cdf(real, size, high + 1, drawn) < 0.025
    assert low == 0 or stats.hypergeom.sf(real - 1, size, low - 1, drawn) < 0.025


@pytest.mark.parametrize(("share", "rate"), [(0.002, 0.02), (0.01, 0.1), (0.1, 0.02), (0.1, 0.6)])
def test_the_intervals_cover_also_with_few_positives_and_with_complaints(share, rate):
    policy, covered, rng = cs.Policy.at(2, COSTS), [], np.random.default_rng(1)
    for seed in range(1500):
        y_true, scores = month(2000, seed, share)
        flagged, audited = policy.predict(scores), policy.audit(scores, rate, seed=rng)
        complained = y_true & (rng.random(2000) < 0.2)
        labels = hidden(y_true, ~(flagged | audited | complained))
        with muted():
            found = policy.monitor(labels, scores, audited=audited)
        misses = np.sum(y_true & ~flagged)
        recall = 1 - misses / y_true.sum() if y_true.any() else found.recall.low
        holds = found.recall.low - 1e-12 <= recall <= found.recall.high + 1e-12
        covered.append(found.misses.low <= misses <= found.misses.high and holds)
    assert np.mean(covered) >= 0.95


def test_other_labels_only_tighten_the_ends_and_unlabelled_audits_widen_them():
    policy, scores, audited = cs.Policy.at(1), np.zeros(1000), np.arange(1000) < 100
    labels = hidden(np.arange(1000) < 5, ~audited)
    plain = policy.monitor(labels, scores, audited=audited).misses
    labels[100:130] = 1
    complaints = policy.monitor(labels, scores, audited=audited).misses
    assert (plain.low < 35, complaints.low) == (True, 35)
    assert (complaints.estimate, complaints.high) == (50, plain.high)
    labels[99] = NAN
    open_case = policy.monitor(labels, scores, audited=audited).misses
    assert math.isnan(open_case.estimate)
    assert open_case.high > plain.high
    assert math.isnan(policy.monitor(labels, scores).misses.estimate)


def test_an_audit_that_the_other_labels_contradict_is_set_aside():
    labels = np.repeat([0, 1, NAN], [100, 400, 500])
    with pytest.warns(UserWarning, match="contradict"):
        found = cs.Policy.at(1).monitor(labels, np.zeros(1000), audited=np.arange(1000) < 100)
    assert (*ends(found.misses), found.misses.confidence) == (400, 900, 1)


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        ([1, None, 0, None], None),
        ([True, NAN, False, pd.NA], None),
        (np.ma.masked_array([1, 1, 0, 0], [0, 1, 0, 1]), None),
        (pd.Series([1, None, 0, None], dtype="Int64"), None),
        (pd.Series([True, None, False, None], dtype="boolean"), None),
        (pl.Series([True, None, False, None]), None),
        (pl.Series([1, NAN, -1, None], strict=False), None),
        (pa.array([1, None, 0, None]), None),
        (pd.Series([1, None, 0, None], dtype="category"), None),
        (["bad", None, "ok", ""], "bad"),
        (np.array(["bad", "", "ok", ""]), "bad"),
        (pd.Series(["bad", NAN, "ok", None]), "bad"),
        (pd.Series(["bad", None, "ok", ""], dtype="string"), "bad"),
        (pd.Series(["bad", None, "ok", None], dtype="category"), "bad"),
        (pl.Series(["bad", None, "ok", ""]), "bad"),
        (pl.Series(["bad", None, "ok", None], dtype=pl.Categorical), "bad"),
        (pa.array(["bad", None, "ok", None]).dictionary_encode(), "bad"),
    ],
)
def test_a_label_may_be_missing_in_any_way(labels, pos_label):
    policy, scores = cs.Policy.at(1, COSTS, pos_label=pos_label), [1, 1, 0, 0]
    found = policy.monitor(labels, scores)
    assert found == cs.Policy.at(1, COSTS).monitor(np.array([1, NAN, 0, NAN]), scores)
    assert (ends(found.precision), ends(found.total_saving)) == ((0.5, 1), (8, 18))
    with pytest.raises(ValueError, match=r"use Policy\.monitor"):
        policy.evaluate(labels, scores)


@pytest.mark.parametrize(
    "labels", [[None] * 3, pl.Series([None] * 3), pl.Series([None] * 3, dtype=pl.String)]
)
def test_no_labels_at_all(labels):
    found = cs.Policy.at(1, cs.Scenario(COSTS, max_alert_rate=0.5)).monitor(labels, [1, 1, 0])
    assert (found.unlabelled_alerts, ends(found.precision)) == (2, (0, 1))
    assert found.violated == ("max_alert_rate",)


def test_each_group_is_judged_after_the_budget_is_spent():
    stream = simulated("arrival", 3000, PER_ROW, min_precision=0.4)
    policy, site = cs.Policy.at(0.5, stream.scenario), np.arange(3000) % 3
    with muted():
        truth = policy.evaluate(*stream[:2], by=site, cost_data=stream.columns)
    flagged = policy.predict(stream.y_score, cost_data=stream.columns)
    columns = stream.columns | {"amount": hidden(stream.columns["amount"], ~flagged)}
    found = policy.monitor(
        hidden(stream.y_true, ~flagged), stream.y_score, by=site, cost_data=columns
    )
    for own, whole in zip(
        [found, *found.groups.values()], [truth, *truth.groups.values()], strict=True
    ):
        assert own.precision.estimate == whole.point.precision
        assert own.total_saving.estimate == pytest.approx(whole.point.total_saving)
        assert own.violated == whole.point.violated
    table = pd.DataFrame(found.columns())
    assert table.alerts[0] == table.alerts[1:].sum() == flagged.sum()
    assert list(json.loads(json.dumps(found.to_dict(), allow_nan=False))["groups"]) == list("012")
    assert pickle.loads(pickle.dumps(found)) == found
    columns["amount"][np.argmax(flagged & stream.y_true)] = NAN
    with pytest.raises(ValueError, match=f"'amount'.* at row {np.argmax(flagged & stream.y_true)}"):
        policy.monitor(stream.y_true, stream.y_score, cost_data=columns)


def test_a_pooled_count_keeps_its_share_of_the_validation_rows():
    y_true, scores = month(1000)
    policy = cs.select(y_true, scores, cs.Scenario(COSTS, max_alerts=30))
    assert not policy.monitor(np.tile(y_true, 3), np.tile(scores, 3)).violated
    assert policy.monitor(y_true, scores + 1).violated == ("max_alerts",)


def test_the_audit_that_is_said_to_be_enough_decides_the_limit():
    y_true, scores = month(100_000)
    policy = cs.Policy.at(1.5, cs.Scenario(COSTS, min_recall=0.6))
    flagged = policy.predict(scores)
    rest, rate = np.flatnonzero(~flagged), 0.016

    def watch(drawn):
        labels, audited = hidden(y_true, ~flagged), np.isin(np.arange(100_000), rest[:drawn])
        labels[rest[:drawn]] = np.arange(drawn) < round(rate * drawn)
        return policy.monitor(labels, scores, audited=audited)

    small = watch(250)
    assert small.undecided == ("min_recall",)
    needed = int(words(small).split("an audit of about ")[1].split()[0].replace(",", ""))
    assert watch(needed).undecided == watch(needed).violated == ()
    assert watch(needed * 2 // 3).undecided == ("min_recall",)


def test_the_words_give_no_estimate_without_an_audit():
    y_true, scores = month()
    policy = cs.Policy.at(2, cs.Scenario(COSTS, min_precision=0.9, min_recall=0.3, max_fpr=0.5))
    text = words(policy.monitor(hidden(y_true, scores < 2), scores))
    assert f"so this is exact: {np.sum(y_true & (scores >= 2))} are real" in text
    assert f"the misses are unknown: the labels allow 0 to {np.sum(scores < 2):,}" in text
    assert "It broke the limit of at least 90% of alerts real" in text
    assert "Whether it kept the limit of at least 30% of real cases found cannot be told" in text
    assert "estimate" not in text


def test_an_audit_draws_at_its_rate_even_with_the_seed_that_made_the_rows():
    policy, (_, scores) = cs.Policy.at(1), month(100_000)
    drawn = policy.audit(scores, 0.02, seed=0)
    assert not (drawn & (scores >= 1)).any()
    assert stats.binomtest(int(drawn.sum()), int((scores < 1).sum()), 0.02).pvalue > 0.01
    assert stats.ks_2samp(scores[drawn], scores[scores < 1]).pvalue > 0.01
    assert (drawn == policy.audit(scores, 0.02, seed=0)).all()
    assert (policy.audit(0.5, 1), policy.audit(1.5, 1)) == (True, False)


def test_an_audit_that_is_not_random_gives_only_bounds():
    (y_true, scores), policy, months = month(), cs.Policy.at(2), np.arange(20_000) // 5000
    near_misses = (scores > 1.7) & (scores < 2)
    flagged, later = policy.predict(scores), policy.audit(scores, 0.02, seed=0) & (months > 0)
    with pytest.warns(UserWarning, match="scores are unlike those of the other unflagged rows"):
        biased = policy.monitor(
            np.where(flagged | near_misses, y_true, np.nan), scores, audited=near_misses
        )
    labels = np.where(flagged | later, y_true, np.nan)
    uneven = policy.monitor(labels, scores, audited=later, by=months)
    for misses in (biased.misses, uneven.misses):
        assert misses.low <= np.sum(y_true * ~flagged) <= misses.high
        assert math.isnan(misses.estimate)
    parts = [biased, uneven.groups[0], uneven.groups[1], uneven]
    assert [x.misses.confidence for x in parts] == [1, 1, 0.95, 0.95]
    for seed in range(200):
        audited = policy.audit(scores, [0.001, 0.05, 0.99][seed % 3], seed=seed)
        policy.monitor(
            hidden(y_true, ~audited), scores, audited=audited, by=np.arange(20_000) // 20
        )


def test_bad_arguments_are_refused():
    policy, episodes = cs.Policy.at(1), cs.Policy.at(1, cs.Scenario(time="at", episode="stay"))
    faults = {
        "names the column 'at'": lambda: episodes.monitor([1], [1]),
        "Pass cost_data": lambda: episodes.audit([1], 0.1),
        "For 2%, write 0.02": lambda: policy.audit([1], 2),
        "rate must be above 0": lambda: policy.audit([1], 0),
        "every single score would get the same draw": lambda: policy.audit(0.5, 0.1, seed=1),
        "audited has 'no' at row 0": lambda: policy.monitor([1], [1], audited=["no"]),
        "but audited has 1": lambda: policy.monitor([1, 0], [1, 0], audited=[True]),
        "but y_true has 1": lambda: policy.monitor([1], [1, 0]),
        "must hold two classes": lambda: policy.monitor([0, 1, 2, NAN], [1, 0, 1, 0]),
        "Say which is positive": lambda: policy.monitor(["a", None], [1, 0]),
        "confidence must be": lambda: policy.monitor([1], [1], confidence=95),
        "0 rows": lambda: policy.monitor([], []),
    }
    for message, call in faults.items():
        with pytest.raises(ValueError, match=message):
            call()
