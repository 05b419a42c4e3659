"""Draws the gallery's pictures from simulated data: python docs/gallery/draw.py"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import costsweep as cs
from costsweep import plot
from costsweep._app import demo

# The mean and spread of the positives' signal. The negatives' is standard normal.
MODELS = {
    "vital signs": (1.5, 0.6),
    "lab results": (1.9, 1.9),
    "nurse notes": (1.1, 1.0),
    "early warning": (1.55, 1.0),
}
PREVALENCE = 0.05
SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(10, 25)), min_precision=0.1, max_alert_rate=0.35)


def simulate(rows, seed, wobble=0.0):
    """Labels, and each model's calibrated risk."""
    rng = np.random.default_rng(seed)
    y_true = rng.random(rows) < PREVALENCE
    scores = {}
    for model, (mean, spread) in MODELS.items():
        mean += wobble * rng.standard_normal()
        x = np.where(y_true, rng.normal(mean, spread, rows), rng.standard_normal(rows))
        odds = np.exp(x**2 / 2 - (x - mean) ** 2 / (2 * spread**2)) / spread
        scores[model] = 1 / (1 + (1 - PREVALENCE) / (PREVALENCE * odds))
    return y_true, scores


def stays(count=2000, hours=48):
    """A policy's outcome on hourly scores, which rise before an event."""
    rng, (stay, hour) = np.random.default_rng(0), np.divmod(np.arange(count * hours), hours)
    event, left = (rng.random(count) < 0.1)[stay], hours - hour
    y_score = rng.normal(3 * event * np.exp(-left / 12), 0.7)
    policy = cs.Policy.at(
        2, cs.Scenario(time="hour", episode="stay", snooze=np.timedelta64(6, "h"))
    )
    columns = {"hour": hour.astype("m8[h]"), "stay": stay}
    return policy.evaluate(event & (left <= 12), y_score, cost_data=columns)


def draw_why(path):
    """The demo's two leading models, for the README."""
    y_true, scores = demo.simulate()
    sweeps = {x: cs.sweep(y_true, scores[x], demo.SCENARIO) for x in ("vital signs", "lab results")}
    figure = Figure(figsize=(9.5, 4.6), layout="constrained")
    whole, within = figure.subplots(1, 2)
    plot.roc(sweeps, ax=whole).get_legend().remove()
    whole.set(xlim=(0, 1), xlabel="False positive rate", title="What AUC sees: every threshold")
    plot.roc(sweeps, ax=within).set(title="What you can use: alerts for 5% of cases")
    figure.savefig(path, dpi=100, bbox_inches="tight")


def draw_explorer(path):
    """It needs Chromium on the PATH."""
    y_true, scores = demo.simulate()
    scores = {model: x.round(4) for model, x in scores.items()}
    title = "Which early warning should the wards use?"
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        cs.explore(y_true, scores, demo.SCENARIO, title=title).save(file := Path(folder, "x.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 780})
        page.goto(file.as_uri())
        page.wait_for_timeout(2000)
        page.screenshot(path=path)


def main(folder):
    y_true, scores = simulate(20_000, seed=0)
    sweeps = {model: cs.sweep(y_true, y_score, SCENARIO) for model, y_score in scores.items()}
    sweep = sweeps["early warning"]
    comparison = cs.compare(y_true, scores, SCENARIO, baseline="lab results", seed=0)
    hospitals = {f"hospital {i}": simulate(5000, seed=i, wobble=0.15) for i in range(10)}
    risk = scores["early warning"]
    balanced = risk / (risk + (1 - risk) * PREVALENCE / (1 - PREVALENCE))
    calibrations = {
        "as it is": cs.calibration(y_true, risk),
        "trained on balanced classes": cs.calibration(y_true, balanced),
    }
    limits = {
        "min_precision": [0.06, 0.1, 0.15, 0.2, 0.3],
        "max_alert_rate": [0.05, 0.1, 0.2, 0.35, 0.5],
    }
    pictures = {
        plot.roc: (sweep, {}),
        plot.cost_by_threshold: (sweep, {"metrics": ["f1", "accuracy"]}),
        plot.cost_curves: (comparison, {}),
        plot.best_threshold: (sweep, {}),
        plot.lesser_area: (sweep, {}),
        plot.lead_times: (stays(), {}),
        plot.decision_curve: (sweeps, {}),
        plot.precision_recall: (sweeps, {}),
        plot.reliability: (calibrations, {}),
        plot.limit_map: (cs.limit_map(y_true, scores, SCENARIO.costs, **limits), {}),
        plot.differences: (comparison, {}),
        plot.mean_ranks: (cs.compare_suite(hospitals, SCENARIO), {}),
    }
    for draw, (result, options) in pictures.items():
        height = {plot.roc: 5.6, plot.differences: 3, plot.mean_ranks: 3}.get(draw, 4.6)
        figure = Figure(figsize=(6, height), layout="constrained")
        draw(result, ax=figure.subplots(), **options)
        figure.savefig(Path(folder, f"{draw.__name__}.png"), dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main(Path(__file__).parent)
    draw_why(Path(__file__).parents[1] / "why.png")
    draw_explorer(Path(__file__).parents[1] / "explorer.png")
