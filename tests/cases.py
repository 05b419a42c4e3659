"""Inputs for the tests: Hypothesis strategies for small cases, and large awkward score sets."""

from typing import NamedTuple

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from scipy import stats

import costsweep as cs
from costsweep._core.engine import Rows, resolve
from costsweep._core.spec.scenario import as_scenario, replace
from reference import Reference

# Enough rows for many bands, several chunks and up to four threads.
LARGE = 140_000

SHARES = st.sampled_from([0, 0.05, 0.1, 0.2, 0.25, 0.3, 1 / 3, 0.5, 0.6, 0.75, 0.9, 1])
RATIOS = st.sampled_from([0, 0.01, 1 / 9, 0.5, 1, 2, 6, 9, 1000])
AWKWARD_SCORES = [0.0, -0.0, 5e-324, -5e-324, 1e-20, 0.3, 0.1 + 0.2, 1.7e308, -1.7e308]
DISTRIBUTIONS = [
    cs.CostRange(t=stats.beta(2, 5)),
    cs.CostRange(weight=stats.beta(8, 2)),
    cs.CostRange(fn_to_fp=stats.gamma(4, scale=2)),
    cs.CostRange(fp_to_fn=stats.loguniform(0.01, 10)),
]


class Case(NamedTuple):
    y_true: np.ndarray
    y_score: np.ndarray
    scenario: cs.Scenario
    sample_weight: np.ndarray | None = None

    def call(self, function, **options):
        return function(*self[:3], sample_weight=self.sample_weight, **options)

    def reference(self):
        return Reference(*self)

    def fully_sorted(self):
        """The curve by the plain path, and the scenario on it."""
        scenario = as_scenario(self.scenario)
        curve = Rows(self.y_true, scenario.costs, self.sample_weight, threads=1).curve(self.y_score)
        return curve, resolve(scenario, curve.totals)


def column(elements, size, dtype=float):
    return st.lists(elements, min_size=size, max_size=size).map(lambda x: np.array(x, dtype))


def pairs(elements):
    return st.tuples(elements, elements).map(sorted).map(tuple)


@st.composite
def fixed_costs(draw):
    tp, tn = (draw(st.sampled_from([0, 0, 1, -2.5])) for _ in range(2))
    alarm, miss = draw(st.tuples(RATIOS, RATIOS).filter(any))
    return cs.Costs(tp=tp, tn=tn, fp=tn + alarm, fn=tp + miss)


@st.composite
def row_costs(draw, size):
    amounts = column(st.sampled_from([0, 0.1, 1, 2, 7.5, 300]), size)
    tp, fp = draw(st.sampled_from([0, 1])), draw(st.just(1) | amounts)
    return cs.Costs(tp=tp, fp=fp, fn=draw(amounts))


def cost_ranges():
    forms = {"fp_to_fn": RATIOS, "fn_to_fp": RATIOS, "weight": SHARES, "t": SHARES}
    uniform = (
        pairs(ends).map(lambda pair, name=name: cs.CostRange(**{name: pair}))
        for name, ends in forms.items()
    )
    return st.one_of(*uniform)


def limits(size):
    options = {
        "min_precision": SHARES,
        "max_alerts": st.integers(0, size + 1),
        "max_alert_rate": SHARES,
        "min_recall": SHARES,
        "max_fpr": SHARES,
        "prevalence": st.sampled_from([0.01, 0.3, 0.5]),
    }
    return st.fixed_dictionaries({}, optional=options)


@st.composite
def cases(draw, costs=None, weighted=True):
    """Both classes, with ties, weights, limits and every kind of cost."""
    size = draw(st.integers(2, 40))
    y_true = draw(column(st.booleans(), size, np.int64))
    y_true[draw(st.permutations(range(size)))[:2]] = 0, 1
    noise = draw(column(st.integers(0, draw(st.sampled_from([1, 4, 100]))), size))
    y_score = draw(
        st.sampled_from([0, 0.25, 0.6]).map(lambda skill: noise + y_true * skill * noise.max() // 1)
        | column(st.sampled_from(AWKWARD_SCORES), size)
        | column(st.floats(-10, 10, width=32), size, np.float32)
    )
    weights = draw(st.none() | column(st.sampled_from([0, 0.125, 1, 1, 2, 3.5, 40]), size))
    weights = weights if weighted else None
    if costs is None:
        costs = st.one_of(fixed_costs(), row_costs(size), cost_ranges(), cost_ranges())
    scenario = cs.Scenario(draw(costs), **draw(limits(size)))

    present = np.ones(size) if weights is None else weights
    assume(present[y_true == 0].any() and present[y_true == 1].any())
    if isinstance(chosen := scenario.costs, cs.Costs):
        alarms = (present * (chosen.fp - chosen.tn))[y_true == 0].sum()
        misses = (present * (chosen.fn - chosen.tp))[y_true == 1].sum()
        assume(min(alarms, misses) >= 0 and max(alarms, misses) > 1e-9)
    return Case(y_true, y_score, scenario, weights)


class BudgetedCase(NamedTuple):
    y_true: np.ndarray
    y_score: np.ndarray
    scenario: cs.Scenario
    sample_weight: np.ndarray | None
    periods: np.ndarray

    def call(self, function, **options):
        options |= {"sample_weight": self.sample_weight, "cost_data": {"day": self.periods}}
        return function(*self[:3], **options)

    def reference(self):
        return Reference(*self)


@st.composite
def budgeted_cases(draw):
    case = draw(cases())
    periods = draw(column(st.integers(0, draw(st.integers(0, 5))), len(case.y_true), np.int64))
    budget = draw(st.sampled_from([0, 0.5, 1, 2, 3, 7.25, 50]))
    scenario = replace(case.scenario, max_alerts=budget, per="day")
    return BudgetedCase(*case._replace(scenario=scenario), periods)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


# Each turns a normal signal into scores that stress another part of the sort.
SHAPES = {
    "probabilities": sigmoid,
    "float32": lambda x: sigmoid(x).astype(np.float32),
    "logits": lambda x: x,
    "float32 logits": lambda x: x.astype(np.float32),
    "all negative": lambda x: -np.exp(-x),
    "heavy ties": lambda x: np.round(x, 1),
    "constant": lambda x: np.full_like(x, 0.25),
    "mostly zero": lambda x: np.maximum(x - 1, 0),
    "squeezed": lambda x: 0.5 + 1e-9 * sigmoid(x),
    "neighbours": lambda x: 1 + np.round(sigmoid(x) * 3000) * 2.0**-52,
    "saturated": lambda x: sigmoid(25 * x),
    "every exponent": lambda x: np.sign(x) * 10.0 ** np.minimum(np.abs(x) * 200 - 320, 308),
    "clusters": lambda x: np.round(x, 3) + 1e-13 * np.sin(1e6 * x),
}


def simulate(size, shape="probabilities", prevalence=0.1, seed=0):
    rng = np.random.default_rng(seed)
    y_true = (rng.random(size) < prevalence).astype(np.int64)
    return y_true, SHAPES[shape](rng.standard_normal(size) + 1.5 * y_true - 0.5)
