import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import costsweep as cs
from cases import budgeted_cases, cases, simulate
from costsweep import plot
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.scenario import replace

pytestmark = pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")

OF_LIMITS = [name for name, metric in METRICS.items() if metric.depends_on_limits]
SMALL = [1, 1, 0, 0, 0, 0], {"early": [9, 1, 1, 1, 1, 1], "steady": [5, 5, 5, 1, 1, 1]}
GRID = {"min_precision": [0.5, 0.9], "max_alert_rate": [0.1, 0.2, 0.5]}


def assert_each_cell(y_true, y_score, scenario, metric, precisions, rates, **options):
    if metric == ("best_cost" if isinstance(scenario.costs, cs.CostRange) else None):
        metric = "partial_voros"
    grid = {"min_precision": precisions, "max_alert_rate": rates}
    found = cs.limit_map(y_true, {"m": y_score}, scenario, metric=metric, **grid, **options)
    assert found.values.shape == (1, len(precisions), len(rates))
    for (i, j), value in np.ndenumerate(found.values[0]):
        limited = replace(scenario, min_precision=precisions[i], max_alert_rate=rates[j])
        expected = cs.Evaluator(y_true, limited, metric=metric, **options)(y_score)
        assert value == pytest.approx(expected, rel=1e-12, abs=1e-13, nan_ok=True)


@given(cases() | budgeted_cases(), st.sampled_from(OF_LIMITS))
def test_every_cell_is_the_one_number_function(case, metric):
    scenario = replace(case.scenario, min_precision=None, max_alert_rate=None)
    if scenario.per is not None and metric == "partial_auc":
        metric = "best_recall"
    options = {"sample_weight": case.sample_weight, "cost_data": {"day": case[-1]}}
    assert_each_cell(*case[:2], scenario, metric, [0, 0.4, 1], [0, 0.3, 0.7, 1], **options)


@pytest.mark.parametrize("metric", OF_LIMITS)
@pytest.mark.parametrize("kind", ["plain", "useless", "rare", "ties", "weights", "costs"])
def test_long_curves(metric, kind):
    y_true, y_score = simulate(
        50_000, "clusters" if kind == "ties" else "logits", 0.002 if kind == "rare" else 0.1
    )
    amounts = np.random.default_rng(1).lognormal(size=50_000)
    scenario = {
        "costs": cs.Scenario(cs.Costs(fp=amounts[::-1] - 0.5, tp=2, fn=9 * amounts)),
        "weights": cs.Scenario(cs.CostRange(t=(0, 1)), min_recall=0.3, prevalence=0.2),
    }.get(kind, cs.Scenario(cs.Costs(fp=1, fn=500) if kind == "rare" else cs.CostRange(t=(0, 1))))
    y_score, weights = (
        amounts if kind == "useless" else y_score,
        amounts if kind == "weights" else None,
    )
    precisions = np.array([0, 0.99, 1.5, 3, 6]) * y_true.mean()
    assert_each_cell(
        y_true,
        y_score,
        scenario,
        metric,
        precisions,
        [0.001, 0.05, 0.33, 0.8, 1],
        sample_weight=weights,
    )


def test_winners_and_their_margins():
    found = cs.limit_map(*SMALL, cs.Costs(fp=1, fn=5), **GRID)
    assert found.winner.tolist() == [[None, "early", "steady"], [None, "early", "early"]]
    np.testing.assert_allclose(6 * found.margin, [[0, 5, 4], [0, 5, 5]])
    assert " ".join(str(found).split()).startswith(
        "precision 10% 20% 50% 50% tie early by 0.8333 steady by 0.6667"
    )
    assert pickle.loads(pickle.dumps(found)) == found
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["winner"][0][0] is None
    for frame in (pd.DataFrame(found.columns()), pl.DataFrame(found.columns())):
        assert [frame[x][8] for x in ("model", "min_precision", "max_alert_rate", "winner")] == [
            "steady",
            0.5,
            0.5,
            "steady",
        ]
        assert frame["value"][8] == found.values[1, 0, 2]


def test_a_model_with_no_feasible_threshold_wins_nothing():
    found = cs.limit_map(*SMALL, cs.Scenario(min_recall=1), metric="best_recall", **GRID)
    assert found.winner.tolist() == [[None, None, "steady"], [None] * 3]
    assert found.margin[0, 2] == np.inf


def test_what_is_undefined_or_pointless_is_warned_of():
    with pytest.warns(cs.UndefinedMetricWarning, match="in some cells Partial VOROS"):
        assert cs.limit_map(*SMALL, None, min_precision=1, max_alert_rate=1).winner.item() is None
    with pytest.warns(UserWarning, match="every cell is the same"):
        assert (cs.limit_map(*SMALL, None, metric="auc", **GRID).values[0] == 0.75).all()


@pytest.mark.parametrize(
    ("costs", "changes", "message"),
    [
        (cs.Scenario(max_alert_rate=0.1), {}, "leave it out"),
        (None, {"min_precision": []}, "one or more shares"),
        (None, {"max_alert_rate": [5, 10]}, "write 0.05"),
    ],
)
def test_bad_input(costs, changes, message):
    with pytest.raises(ValueError, match=message):
        cs.limit_map(*SMALL, costs, **GRID | changes)


def test_the_picture_colours_each_cell_as_the_legend_does_its_winner():
    grid = {name: values[::-1] for name, values in GRID.items()}
    ax = plot.limit_map(cs.limit_map(*SMALL, cs.Costs(fp=1, fn=5), **grid), ax=Figure().subplots())
    keys = {
        x.get_label(): 1 - np.array(to_rgb(x.get_facecolor()))
        for x in ax.patches
        if x.get_label() in SMALL[1]
    }
    winners = {}
    for cell in (x for x in ax.patches if len(x.get_xy()) == 5):
        ink = 1 - np.array(to_rgb(cell.get_facecolor()))
        (name,) = (name for name, key in keys.items() if np.allclose(np.cross(ink, key), 0))
        winners[tuple(cell.get_xy()[:4].mean(axis=0))] = name
    assert winners == {(1, 0): "early", (2, 0): "steady", (1, 1): "early", (2, 1): "early"}
    assert [x.get_text() for x in ax.texts] == ["tie", "0.83", "0.67", "tie", "0.83", "0.83"]
    assert [ax.xaxis.get_major_formatter()(x) for x in range(3)] == ["10%", "20%", "50%"]
