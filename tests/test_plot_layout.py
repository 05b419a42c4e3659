"""A picture's words stay inside the figure, and clear of each other."""

import functools
import itertools

import numpy as np
import pytest
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

import costsweep as cs
from cases import simulate
from costsweep import plot
from costsweep._toolkit.plots.layout import fitted, label_of
from pictures import draw, legend_of, pixels

SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.2, max_alert_rate=0.05)
FEW = ("old", "new", "W" * 70)
MANY = tuple(f"gradient boosting of depth {i}, with a learning rate of $0.1$" for i in range(30))


@functools.cache
def drawings(names):
    y_true, y_score = simulate(400)
    noise = np.random.default_rng(0).random(400)
    scores = {x: (y_score + i * noise / 9) / (1 + i / 9) for i, x in enumerate(names)}
    sweeps = {x: cs.sweep(y_true, scores[x], SCENARIO) for x in names}
    found = cs.compare(y_true, scores, SCENARIO, resamples=40, seed=0)
    by_row = cs.compare(y_true, scores, cs.Costs(fp=1, fn=20 * noise), resamples=0)
    suite = cs.compare_suite(dict.fromkeys(range(6), (y_true, scores)), SCENARIO)
    shares = np.linspace(0.02, 0.9, 20 if len(names) > 9 else 5)
    sweep, partial = sweeps[names[0]], functools.partial
    return {
        "roc": partial(plot.roc, sweep),
        "cost_by_threshold": partial(plot.cost_by_threshold, sweep, metrics=["f1", "mcc"]),
        "cost_curves": partial(plot.cost_curves, found),
        "differences": partial(plot.differences, found),
        "best_threshold": partial(plot.best_threshold, sweep),
        "lesser_area": partial(plot.lesser_area, sweep),
        "decision_curve": partial(plot.decision_curve, sweeps),
        "mean_ranks": partial(plot.mean_ranks, suite),
        "lead_times": partial(
            plot.lead_times,
            cs.Policy.at(0.5, cs.Scenario(time="hour", episode="stay")).evaluate(
                y_true, y_score, cost_data={"hour": np.arange(400), "stay": np.arange(400) // 20}
            ),
        ),
        "cost_bars": partial(plot.cost_curves, by_row),
        "several_rocs": partial(plot.roc, sweeps),
        "precision_recall": partial(plot.precision_recall, sweeps),
        "reliability": partial(
            plot.reliability, {x: cs.calibration(y_true, scores[x]) for x in names}
        ),
        "limit_map": partial(
            plot.limit_map,
            cs.limit_map(y_true, scores, None, min_precision=shares, max_alert_rate=shares),
        ),
    }


def words(ax):
    texts = [*ax.texts, ax.title, *(ax.get_legend().get_texts() if ax.get_legend() else ())]
    for axis in (x for x in (ax.xaxis, ax.yaxis) if x.get_visible()):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
        texts += [axis.label, *(text for at, text in ticks if low <= at <= high)]
    return [x for x in texts if x.get_text()]


def assert_tidy(figure):
    pixels(figure.axes[0])
    boxes = [(x.get_text(), x.get_window_extent()) for ax in figure.axes for x in words(ax)]
    assert boxes
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
    for (a, first), (b, second) in itertools.combinations(boxes, 2):
        assert not first.padded(-0.5).overlaps(second), (a, b)
    for ax, other in itertools.product(figure.axes, repeat=2):
        assert not (ax.get_legend() and ax.get_legend().get_window_extent().overlaps(other.bbox))
        # On a blank figure, since making room changes this one's margins.
        cell = ax.get_subplotspec().get_topmost_subplotspec().get_position(Figure())
        assert ax.get_position().height > 0.25 * cell.height


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize(
    ("names", "picture"),
    [
        *((FEW, x) for x in [*plot.__all__, "cost_bars"]),
        *((MANY, x) for x in ("cost_curves", "differences", "decision_curve", "cost_bars")),
        *((MANY, x) for x in ("several_rocs", "precision_recall", "reliability", "limit_map")),
    ],
)
def test_one_picture(names, picture, layout):
    figure = Figure(layout=layout)
    drawings(names)[picture](ax=figure.subplots())
    assert_tidy(figure)


@pytest.mark.parametrize(
    ("shape", "size", "layout"),
    [((2, 2), (8, 6), None), ((3, 3), (13, 11), None), ((2, 2), (8, 6), "constrained")],
)
def test_a_grid_with_titles(shape, size, layout):
    figure = Figure(size, layout=layout)
    for ax, (name, picture) in zip(
        figure.subplots(*shape).flat, drawings(FEW).items(), strict=False
    ):
        picture(ax=ax).set_title(name)
    assert_tidy(figure)


def test_a_crowded_grid_draws_without_a_warning():
    figure = Figure(layout="constrained")
    for ax, picture in zip(figure.subplots(3, 3).flat, drawings(FEW).values(), strict=False):
        picture(ax=ax)
    pixels(ax)


def test_a_later_tight_layout_still_makes_room():
    figure = Figure((8, 4))
    left, right = figure.subplots(1, 2)
    drawings(FEW)["roc"](ax=left)
    drawings(FEW)["cost_by_threshold"](ax=right)
    figure.tight_layout()
    assert_tidy(figure)
    assert figure.axes[2].get_position().bounds == right.get_position().bounds


@pytest.mark.parametrize("first", [True, False])
def test_a_colorbar(first):
    figure = Figure()
    ax = figure.subplots()
    steps = [
        lambda: figure.colorbar(ScalarMappable(), ax=ax),
        lambda: drawings(FEW)["roc"](ax=ax),
    ]
    for step in steps if first else reversed(steps):
        step()
    assert_tidy(figure)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_subfigures(layout):
    figure = Figure((10, 4.5), layout=layout)
    for part, name in zip(figure.subfigures(1, 2), ["roc", "cost_by_threshold"], strict=True):
        drawings(FEW)[name](ax=part.subplots())
    assert_tidy(figure)


def test_a_grid_with_its_own_spacing():
    figure = Figure((9, 7))
    for ax in figure.subplots(2, 2, gridspec_kw={"hspace": 0.3, "wspace": 0.3}).flat:
        drawings(FEW)["differences"](ax=ax)
    assert_tidy(figure)


def test_the_users_margins_are_kept_and_no_engine_is_left():
    figure = Figure()
    figure.subplots_adjust(left=0.3, right=0.8, top=0.7)
    box = drawings(FEW)["roc"](ax=figure.subplots()).get_position()
    assert (box.x0, box.x1, box.y1) == pytest.approx((0.3, 0.8, 0.7))
    assert figure.get_layout_engine() is None


def test_a_neighbour_that_the_user_moved_stays():
    figure = Figure((9, 4))
    ax, moved = figure.subplots(1, 2)
    moved.set_position((0.7, 0.5, 0.2, 0.3))
    drawings(FEW)["roc"](ax=ax)
    assert moved.get_position().bounds == pytest.approx((0.7, 0.5, 0.2, 0.3))
    assert_tidy(figure)


def test_axes_that_the_user_placed():
    figure = Figure()
    ax = drawings(FEW)["roc"](ax=figure.add_axes((0.5, 0.1, 0.45, 0.8)))
    assert ax.get_legend().get_window_extent().y0 > 0
    assert (ax.get_position().x0, ax.get_position().y1) == pytest.approx((0.5, 0.9))


def test_drawing_again_does_not_shrink_the_axes_again():
    ax = drawings(FEW)["differences"](ax=Figure().subplots())
    before = ax.get_position().bounds
    drawings(FEW)["differences"](ax=ax)
    assert ax.get_position().bounds == pytest.approx(before, abs=0.005)


def test_a_legend_counts_the_models_that_it_cannot_name():
    *entries, last = legend_of(drawings(MANY)["cost_curves"](ax=Figure((4, 3)).subplots()))
    named = [x for x in entries if not x.startswith(("Assumed", "Strip", "A tie"))]
    assert last == f"and {len(MANY) - len(named)} more"
    assert len(set(named)) == len(named)


def test_a_small_legend_never_cuts_a_number():
    table = cs.sweep([0, 1], [0.12345678901233, 0.12345678901234])
    entry = legend_of(draw(plot.roc, table))[0]
    assert entry == legend_of(plot.roc(table, ax=Figure((2, 2)).subplots()))[0]
    assert entry == "Best threshold: 0.12345678901234"


@pytest.mark.parametrize("lines", [1, 2])
def test_names_that_are_cut_still_differ(lines):
    names = [*MANY, *(f"{x}{'-' * 40}{y}{'-' * 40}" for x in "ab" for y in "cd"), "$" * 50]
    short = fitted(list(map(label_of, names)), 12, lines)
    assert len(set(short)) == len(names)
    assert all(x.count("$") == x.count("\\$") and x.count("\n") < lines for x in short)
