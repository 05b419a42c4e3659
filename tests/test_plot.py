import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

import costsweep as cs
from cases import DISTRIBUTIONS, simulate
from costsweep import plot
from costsweep._toolkit.plots import style
from pictures import draw, find, has, pixels, shows

RANGE = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.2, max_alert_rate=0.3)
OF_A_SWEEP = [
    plot.roc,
    plot.cost_by_threshold,
    plot.best_threshold,
    plot.lesser_area,
    plot.decision_curve,
]
# What each picture is of. With a single score or no useful one, that is only a marker or a line.
MAIN_LINES = {
    plot.roc: ["ROC curve"],
    plot.cost_by_threshold: ["Normalized cost", "Mean cost", "Best"],
    plot.best_threshold: ["Least cost", "Flag nobody", "Best"],
    plot.lesser_area: ["Lesser area"],
    plot.decision_curve: ["The model"],
}
GALLERY = Path(__file__).parents[1] / "docs/gallery"


@pytest.mark.parametrize("picture", OF_A_SWEEP)
@pytest.mark.parametrize(
    ("shape", "scenario"),
    [
        ("probabilities", None),
        ("float32", DISTRIBUTIONS[2]),
        ("constant", cs.Costs(fp=1, fn=2)),
        ("saturated", cs.Scenario(cs.Costs(fp=1, fn=0), prevalence=0.5, min_recall=0.5)),
        ("probabilities", cs.Costs(fp=0, fn=np.arange(300))),
    ],
)
def test_awkward_sweeps_draw(picture, shape, scenario):
    ax = draw(picture, cs.sweep(*simulate(300, shape), scenario))
    assert any(shows(ax, find(ax, label)) for label in MAIN_LINES[picture] if has(ax, label))


def test_roc_shades_the_lesser_area_and_marks_the_best_point():
    table = cs.sweep(*simulate(2000), RANGE)
    found, ax = table.evaluate(), draw(plot.roc, table)
    assert find(ax, "Best threshold").get_xydata().tolist() == [[found.best.fpr, found.best.recall]]
    x, y = find(draw(plot.roc, table, t=0.3), "Lesser area").get_xy().T
    assert (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 == pytest.approx(found.lesser_area(0.3))


def test_cost_by_threshold_greys_what_breaks_a_limit():
    table = cs.sweep(
        [1, 0, 0, 1, 1, 1, 0, 0],
        [8, 7, 6, 5, 4, 3, 2, 1],
        cs.Scenario(cs.Costs(fp=1, fn=5), min_precision=0.55),
    )
    ax = draw(plot.cost_by_threshold, table, metrics="f1")
    assert [(x.get_x(), x.get_x() + x.get_width()) for x in ax.patches] == [(4, 7), (1, 1)]
    assert find(ax, "Best threshold").get_xydata().tolist() == [[3, 0.25]]
    assert find(ax.figure.axes[1], "F1").get_ydata().tolist() == table.metric("f1")[1:].tolist()


def test_best_threshold_follows_best_point():
    data = simulate(2000)
    line = find(draw(plot.best_threshold, cs.sweep(*data, RANGE)), "Least cost")
    assert min(line.get_xdata()) <= 6 < 9 <= max(line.get_xdata())
    for (start, threshold), (end, _) in line.get_xydata().reshape(-1, 2, 2):
        scenario = cs.Scenario(
            cs.Costs(fp=1, fn=(start + end) / 2), min_precision=0.2, max_alert_rate=0.3
        )
        assert cs.best_point(*data, scenario).threshold == threshold


def test_the_mean_height_of_lesser_area_is_the_partial_voros():
    table = cs.sweep(*simulate(2000), cs.Scenario(max_alert_rate=0.3))
    t, share = find(draw(plot.lesser_area, table), "Lesser area").get_data()
    assert np.trapezoid(share, t) == pytest.approx(table.evaluate().partial_voros, abs=1e-4)


def test_the_decision_curve_fills_its_axes_at_low_prevalence():
    data = simulate(5000, prevalence=0.05)
    ax = draw(plot.decision_curve, {"model": cs.sweep(*data)})
    risks, benefit = find(ax, "model").get_data()
    assert (benefit == cs.net_benefit(*data, risks)).all()
    low, high = ax.get_ylim()
    assert -0.01 < low < 0 < benefit.max() < high < 0.06


def test_comparisons_mark_winners_and_take_any_name():
    scores = {"_$\\sure$": [9, 8, 0, 0, 0, 0, 0, 0] * 50, "wide": [5, 5, 5, 5, 5, 1, 0, 0] * 50}
    found = cs.compare([1, 1, 1, 0, 0, 0, 0, 0] * 50, scores, cs.Costs(fp=1, fn=5), seed=0)
    ax = draw(plot.cost_curves, found)
    assert [(x.get_x(), x.get_x() + x.get_width()) for x in ax.patches[:2]] == [(2, 50), (0.5, 2)]
    assert len(ax.get_legend().get_texts()) == 4
    other = draw(plot.differences, found)
    assert other.lines[1].get_xydata().tolist() == [[found.difference[1], 1]]
    assert other.lines[1].get_markerfacecolor() == other.lines[1].get_color()
    assert has(other, "95% interval excl")
    assert [shows(ax, line) for line in ax.lines] == [True] * 3
    assert [shows(other, line) for line in other.lines if len(line.get_xdata())] == [True] * 3


@pytest.mark.parametrize("picture", [plot.roc, plot.cost_by_threshold])
@pytest.mark.parametrize("shape", ["probabilities", "mostly zero", "saturated"])
def test_a_thinned_curve_looks_the_same(monkeypatch, picture, shape):
    # Smoothed edges darken with each stroke over them, which is no change of shape.
    monkeypatch.setitem(matplotlib.rcParams, "lines.antialiased", False)
    table = cs.sweep(*simulate(200_000, shape), RANGE)
    thin = draw(picture, table)
    assert max(len(line.get_xdata()) for line in thin.lines) < min(25_000, len(table) - 1)
    monkeypatch.setattr(style, "_STEPS", 200_000)
    whole = draw(picture, table)
    assert max(len(line.get_xdata()) for line in whole.lines) >= len(table) - 1
    assert np.mean(np.abs(pixels(thin) - pixels(whole)) > 64) < 2e-4


@pytest.mark.parametrize(
    ("picture", "result", "error", "message"),
    [
        (plot.roc, lambda: cs.evaluate([0, 1], [0, 1]), TypeError, r"what sweep\(\) returns"),
        (plot.mean_ranks, lambda: None, TypeError, "compare_suite"),
        (plot.roc, lambda: cs.sweep([0, 0], [0, 1]), ValueError, "one class"),
        (
            plot.lesser_area,
            lambda: cs.sweep([0, 1], [0, 1], cs.Scenario(max_fpr=0)),
            ValueError,
            "no area",
        ),
    ],
)
def test_bad_input(picture, result, error, message):
    with pytest.raises(error, match=message):
        picture(result())


def test_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="'plot' extra"):
        plot.roc(cs.sweep([0, 1], [0, 1]))


def test_the_gallery_has_every_picture(tmp_path):
    runpy.run_path(GALLERY / "draw.py")["main"](tmp_path)
    for folder in (tmp_path, GALLERY):
        assert sorted(path.stem for path in folder.glob("*.png")) == plot.__all__
        for path in folder.glob("*.png"):
            # Axes and words are black or grey, so colour is something that was drawn.
            assert np.mean(np.ptp(imread(path)[..., :3], axis=2) > 0.1) > 5e-4, path
