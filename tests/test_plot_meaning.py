"""A picture's marks, colours and words say what the numbers say."""

import dataclasses

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from scipy import stats

import costsweep as cs
from cases import simulate
from costsweep import plot
from costsweep._core.measures.metrics import METRICS
from costsweep._core.measures.point import _MEASURE_NAMES
from costsweep._toolkit.plots import style
from costsweep._toolkit.plots.curves import draw_roc
from costsweep._toolkit.plots.thresholds import draw_best_threshold, draw_cost_by_threshold
from pictures import draw, find, has, legend_of, pixels

LIMITED = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.2, max_alert_rate=0.3)
MARKING = [draw_roc, draw_cost_by_threshold, draw_best_threshold]
# With each class's mean cost, the cheapest threshold is 1. With the rows' own, it is 6.
ROW_COSTS = cs.Scenario(cs.Costs(fp=10, fn=np.array([1000, 0, 0, 0, 1, 1])))
DEAR_FIRST = [1, 0, 0, 0, 1, 1], [6, 5, 4, 3, 2, 1], ROW_COSTS


def colour_at(ax, x, y):
    image = pixels(ax)
    column, row = ax.transData.transform((x, y)).astype(int)
    return to_hex(image[len(image) - 1 - row, column] / 255).upper()


def models(seed=0):
    y_true, y_score = simulate(600, seed=seed)
    noise = np.random.default_rng(seed).random(600)
    return y_true, {x: (y_score + i * noise) / (1 + i) for i, x in enumerate(["c", "a", "b"])}


def test_a_recommended_threshold_replaces_the_best():
    table = cs.sweep(*simulate(2000), LIMITED)
    point = table.at(table.thresholds[100])
    assert point.threshold != table.evaluate().best.threshold
    roc, costs, best = (draw(x, table, recommended=point.threshold) for x in MARKING)
    assert find(roc, "Recommended").get_xydata().tolist() == [[point.fpr, point.recall]]
    assert find(costs, "Recommended").get_xydata().tolist() == [
        [point.threshold, point.normalized_cost]
    ]
    assert list(find(best, "Recommended").get_ydata()) == [point.threshold] * 2
    assert not any(has(ax, "Best") for ax in (roc, costs, best))
    assert np.interp(point.fpr, *find(roc, "Equal cost").get_data()) == pytest.approx(point.recall)


@pytest.mark.parametrize("picture", MARKING)
def test_flagging_nobody_and_a_pages_own_digits(picture):
    table = cs.sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    assert "Recommended: flag nobody" in legend_of(draw(picture, table, recommended=np.inf))
    ax = draw(picture, table, recommended=0.7, written="0.6999")
    assert "Recommended threshold: 0.6999" in legend_of(ax)


@pytest.mark.parametrize("picture", MARKING)
def test_a_threshold_in_a_label_flags_the_same_rows(picture):
    y_true, y_score = simulate(500)
    y_score = 0.99999 + y_score / 1e6
    table, threshold = cs.sweep(y_true, y_score, LIMITED), np.sort(y_score)[-60]
    rules = {"Accuracy": "accuracy", "Youden": "youden", "Top-left": "topleft"}
    real = {x: cs.best_point(y_true, y_score, LIMITED, rule=rules[x]).threshold for x in rules}
    real["Recommended threshold"] = threshold
    entries = (x.split(": ") for x in legend_of(draw(picture, table, recommended=threshold)))
    shown = {x[0]: x[1] for x in entries if x[0] in real}
    assert len(shown) == (4 if picture is draw_best_threshold else 1)
    for name, text in shown.items():
        assert len(text) < 15
        assert ((y_score >= float(text)) == (y_score >= real[name])).all()


def test_roc_marks_the_best_point_of_per_row_costs():
    table = cs.sweep(*DEAR_FIRST)
    ax = draw(plot.roc, table)
    assert find(ax, "Best threshold: 6").get_xydata().tolist() == [[0, 1 / 3]]
    assert legend_of(ax) == ["Best threshold: 6", "ROC curve"]
    assert find(draw(plot.roc, table, t=0.1), "Best at t").get_xydata().tolist() == [[1, 1]]


def test_best_threshold_uses_the_rows_own_costs():
    ax = draw(plot.best_threshold, cs.sweep(*DEAR_FIRST))
    assert ax.get_xlabel() == "Mean cost of a row"
    assert find(ax, "Best threshold").get_xydata().tolist() == [[2 / 6, 6]]
    other = draw(draw_best_threshold, cs.sweep(*DEAR_FIRST), recommended=1)
    assert find(other, "Recommended").get_xydata().tolist() == [[30 / 6, 1]]
    assert find(other, "Least cost").get_xydata().tolist() == [[2 / 6, 6]]


def test_cost_curves_use_the_rows_own_costs():
    scores = {"small": [0, 2, 2, 0, 0, 0], "big": [2, 0, 0, 0, 0, 0]}
    scenario = cs.Scenario(cs.Costs(fp=1, fn=np.array([1000, 10, 10, 5, 5, 5])), max_alerts=2)
    found = cs.compare([1, 1, 1, 0, 0, 0], scores, scenario, metric="auc", resamples=0)
    ax = draw(plot.cost_curves, found)
    assert [x.get_text() for x in ax.get_yticklabels()] == ["big", "small"]
    assert [x.get_width() for x in ax.patches] == pytest.approx([20 / 6, 1000 / 6])
    assert [x.get_text().strip() for x in ax.texts] == ["3.333", "166.7"]


def test_a_decision_curve_refuses_scores_that_are_not_risks():
    with pytest.raises(ValueError, match="not risks"):
        draw(plot.decision_curve, cs.sweep([0, 1, 0, 1], [10, 80, 30, 40]))


def test_grey_is_only_what_breaks_a_limit():
    y_true, scores = models()
    table = cs.sweep(y_true, scores["c"], LIMITED)
    found = cs.compare(y_true, scores, LIMITED, resamples=40, seed=0)
    given = dict.fromkeys([plot.cost_curves, plot.differences], found)
    given[plot.reliability] = cs.calibration(y_true, stats.rankdata(scores["c"]) / len(y_true))
    given[plot.limit_map] = cs.limit_map(
        y_true, scores, None, min_precision=0, max_alert_rate=[0.1, 1]
    )
    for picture in (
        getattr(plot, x) for x in plot.__all__ if x not in ("mean_ranks", "lead_times")
    ):
        ax = draw(picture, given.get(picture, table))
        colours = [(x, x.get_color()) for x in ax.lines]
        colours += [(x, x.get_facecolor()) for x in ax.patches]
        grey = {x.get_label() for x, c in colours if np.ptp(to_rgb(c)) == 0 < to_rgb(c)[0] < 1}
        expected = {"Breaks a limit"} if picture in (plot.roc, plot.cost_by_threshold) else set()
        assert {x for x in grey if not x.startswith("_")} == expected
    ax = draw(plot.roc, table)
    assert colour_at(ax, 0.8, 0.3) == style.RULED_OUT
    assert colour_at(ax, 0.03, 0.95) == "#FFFFFF"
    assert not has(draw(plot.roc, table.under(None)), "Breaks a limit")


def test_a_model_keeps_its_colour_whatever_its_rank():
    y_true, scores = models()
    found = cs.compare(y_true, scores, LIMITED, resamples=40, seed=0)
    swapped = dict(zip(reversed(scores), scores.values(), strict=True))
    other = cs.compare(y_true, swapped, LIMITED, resamples=40, seed=0)
    assert other.model != found.model
    sweeps = {x: cs.sweep(y_true, scores[x]) for x in "bca"}
    drawn = [
        *(draw(x, y) for x in (plot.cost_curves, plot.differences) for y in (found, other)),
        draw(plot.decision_curve, sweeps),
        draw(plot.mean_ranks, cs.compare_suite({i: models(i) for i in range(6)}, LIMITED)),
    ]
    (colours,) = {tuple(find_model(ax, x).get_color() for x in scores) for ax in drawn}
    assert len(set(colours)) == 3
    meanings = style.INK, style.CHOSEN, style.RULED_OUT, style.COSTS, style.LESSER, style.MEASURES
    assert not set(meanings) & set(style.MODELS)
    strip = next(x for x in found.cheapest if x.least < 1 / 7 < x.greatest)
    ax = drawn[0]
    assert colour_at(ax, 7, 0.8 * ax.get_ylim()[0]) == find_model(ax, strip.models[0]).get_color()


@pytest.mark.parametrize("baseline", [None, "weak"])
def test_mean_ranks_joins_the_models_that_cannot_be_told_from_the_best(baseline):
    rng, y_true = np.random.default_rng(0), np.arange(400) < 100
    skills = {"one": 2, "its equal": 2, "weak": 1, "weaker": 0.3}
    datasets = {
        i: (y_true, {x: rng.normal(skill * y_true) for x, skill in skills.items()})
        for i in range(12)
    }
    suite = cs.compare_suite(datasets, None, baseline=baseline)
    ax = draw(plot.mean_ranks, suite)
    dots = [find_model(ax, x) for x in suite.model]
    assert [x.get_marker() for x in dots] == ["D", "o", "o", "o"]
    assert [x.get_markerfacecolor() == "white" for x in dots] == [False, True, False, False]
    (bars,) = ax.collections
    assert bars.get_segments()[-1].tolist() == [[suite.mean_rank[0], 1], [suite.mean_rank[1], 1]]


def find_model(ax, name):
    (line,) = (x for x in ax.lines if x.get_label() == name)
    return line


def test_no_two_models_look_alike():
    assert len({tuple(x.values()) for x in style.model_looks(range(60)).values()}) == 60


@pytest.mark.parametrize(
    ("limits", "zoomed"),
    [
        ({"max_alert_rate": 0.0005}, [True, True]),
        ({"max_fpr": 0.002}, [True, False]),
        ({"min_recall": 0.98}, [False, True]),
        ({"max_alert_rate": 0.5}, [False, False]),
        ({"max_fpr": 0}, [False, False]),
    ],
)
@pytest.mark.filterwarnings("ignore:The limits leave a region with no area")
def test_roc_zooms_in_on_a_sliver(limits, zoomed):
    table = cs.sweep(*simulate(50_000), cs.Scenario(cs.Costs(fp=1, fn=5), **limits))
    ax, corners = draw(plot.roc, table), table.evaluate().feasible_region
    views = (ax.get_xlim(), ax.get_xlabel()), (ax.get_ylim(), ax.get_ylabel())
    for values, ((low, high), label), zooms in zip(corners.T, views, zoomed, strict=True):
        assert low < values.min() <= values.max() < high
        assert np.ptp(values) / (high - low) > 0.6 if zooms else high - low > 1
        assert ("zoomed" in label) == zooms
    if all(zoomed):  # thinning keeps every step in view
        in_view = (table.fp / table.fp[-1] < ax.get_xlim()[1] * 0.98) & (
            table.tp / table.tp[-1] < ax.get_ylim()[1] * 0.98
        )
        steps = np.c_[table.fp / table.fp[-1], table.tp / table.tp[-1]][in_view]
        assert find(ax, "ROC curve").get_xydata()[: len(steps)].tolist() == steps.tolist()


def test_labels_have_no_raw_names():
    y_true, scores = models()
    table = cs.sweep(y_true, scores["c"], cs.Costs(fp=1, fn=5))
    found = cs.compare(y_true, scores, LIMITED, resamples=0)
    drawn = [draw(plot.differences, dataclasses.replace(found, metric=x)) for x in METRICS]
    drawn += [draw(plot.cost_by_threshold, table, metrics=_MEASURE_NAMES)]
    drawn += [draw(plot.best_threshold, table), draw(plot.cost_curves, found)]
    for ax in drawn:
        assert "_" not in " ".join([ax.get_xlabel(), ax.get_ylabel(), *legend_of(ax)])


def test_every_picture_has_a_caption():
    assert sorted(style.CAPTIONS) == plot.__all__
    assert all(style.CAPTIONS.values())
