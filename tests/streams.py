"""Rows that arrive in time, under each alerting rule."""

import math

import numpy as np
import pytest
from hypothesis import assume
from hypothesis import strategies as st

import costsweep as cs
from cases import SHARES, column, cost_ranges
from replay import Stream

COSTS = cs.Costs(fp=1, fn=7)
PER_ROW = cs.Costs(tp=1, fp="trouble", fn="amount")
RULES = {
    "arrival": {"max_alerts": 3, "per": 10, "queue": "arrival"},
    "rota": {"max_alerts": "staff", "per": "day", "queue": "arrival"},
    "ranked": {"max_alerts": "staff", "per": 10},
    "episodes": {"episode": "card"},
    "once": {"episode": "card", "snooze": math.inf},
    "snooze": {"episode": "card", "snooze": 2.5},
    "ranked episodes": {"max_alerts": 2, "per": "day", "episode": "card"},
    "once in arrival": {
        "max_alerts": 2,
        "per": 10,
        "queue": "arrival",
        "episode": "card",
        "snooze": math.inf,
    },
    "snooze in arrival": {
        "max_alerts": "staff",
        "per": "day",
        "queue": "arrival",
        "episode": "card",
        "snooze": 2,
    },
    "a budget for each ward": {
        "max_alerts": 1,
        "per": ["ward", 5],
        "queue": "arrival",
        "episode": "card",
        "snooze": 7,
    },
}
RULES |= {
    f"{name}, afresh": RULES[name] | {"carry_over": False}
    for name in ("ranked episodes", "once in arrival", "snooze in arrival")
}
# In simulated rows, these keep each episode within one period, so a fold can be replayed alone.
SEPARABLE_RULES = [name for name in RULES if name != "a budget for each ward"]
every_rule = pytest.mark.parametrize("rule", RULES)


def make_stream(y_true, y_score, time, card, rng, scenario):
    day, size = (time // 10).astype(int), len(time)
    columns = {"time": time, "card": card, "day": day, "staff": rng.integers(5, size=999)[day]}
    columns |= {"amount": rng.integers(1, 30, size) / 1, "trouble": rng.integers(4, size=size) / 2}
    return Stream(y_true, y_score, scenario, columns | {"ward": rng.integers(2, size=size)})


@st.composite
def streams(draw, rule):
    """Ties in score and in time, irregular times, rows in any order, and every limit."""
    size = draw(st.integers(2, 30))
    y_true = draw(column(st.booleans(), size, bool))
    y_true[:2] = True, False
    kind = draw(st.sampled_from([np.float32, float]))
    y_score = draw(column(st.integers(0, draw(st.sampled_from([2, 6, 100]))), size, kind))
    time = draw(column(st.integers(-4, draw(st.sampled_from([3, 9, 30]))), size, np.int64))
    time = time * draw(st.sampled_from([1, 1, 0.75]))
    card = draw(column(st.integers(0, draw(st.integers(0, 6))), size, np.int64))
    shares = dict.fromkeys(("min_precision", "max_alert_rate", "min_recall", "max_fpr"), SHARES)
    limits = draw(st.fixed_dictionaries({}, optional=shares | {"max_alerts": st.integers(0, 9)}))
    costs = draw(st.sampled_from([COSTS, PER_ROW]) | cost_ranges())
    scenario = cs.Scenario(costs, time="time", **limits | RULES[rule])
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    stream = make_stream(y_true, y_score, time, card, rng, scenario)
    assume(costs != PER_ROW or stream.columns["amount"][y_true].min() > 1)
    if scenario.per is None and draw(st.booleans()):
        return stream._replace(weights=rng.choice([0.5, 1, 3], 7)[card])
    return stream


def ward(seed, beds=12, hours=120, costs=COSTS, digits=2, **rule):
    """Stays that span days, with scores that rise in the hours before an event."""
    rng = np.random.default_rng(seed)
    stay = (rng.random((beds, hours)) < 1 / 30).cumsum().reshape(beds, hours)
    stay, time = (stay + np.arange(beds)[:, None]).ravel(), np.tile(np.arange(hours), beds)
    left = np.searchsorted(stay, stay, "right") - np.arange(len(stay))
    y_true = (rng.random(stay.max() + 1) < 0.4)[stay] & (left <= 9)
    y_score = rng.normal(rng.normal(size=stay.max() + 1)[stay] + 1.5 * y_true).round(digits)
    rule = {"max_alerts": 3, "per": 10, "queue": "arrival", "snooze": 6} | rule
    scenario = cs.Scenario(costs, time="time", episode="card", **rule)
    stream = make_stream(y_true, y_score, time, stay, rng, scenario)
    return stream.take(rng.permutation(len(stay)))


def simulated(rule, size=600, costs=COSTS, seed=0, days=20, **limits):
    rng = np.random.default_rng(seed)
    y_true, time = rng.random(size) < 0.15, rng.integers(10 * days, size=size)
    y_score = np.round(rng.standard_normal(size) + 1.5 * y_true, 1)
    scenario = cs.Scenario(costs, time="time", **RULES[rule], **limits)
    return make_stream(
        y_true, y_score, time, time // 10 * 9 + rng.integers(9, size=size), rng, scenario
    )
