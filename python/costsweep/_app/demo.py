"""A worked example on simulated data, in which AUC picks the wrong model."""

import time

import numpy as np

import costsweep as cs
from costsweep._app import report
from costsweep._app.files import Array
from costsweep._app.files.output import write_texts
from costsweep._core.formatting import format_threshold
from costsweep._toolkit.presentation import next_lower

SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.05)
_ROWS = 1_000_000
_PREVALENCE = 0.05
# The mean and spread of the positives' signal. The negatives' is standard normal.
_MODELS = {"vital signs": (1.5, 0.6), "lab results": (1.9, 1.9), "nurse notes": (1.1, 1.0)}


def simulate() -> tuple[Array, dict[str, Array]]:
    """Return whether each patient deteriorates, and each model's scores."""
    rng = np.random.default_rng(0)
    deteriorates = rng.random(_ROWS) < _PREVALENCE
    scores = {}
    for model, (mean, spread) in _MODELS.items():
        noise = rng.standard_normal(_ROWS)
        signal = np.where(deteriorates, mean + spread * noise, noise)
        scores[model] = 1 / (1 + np.exp(2 - signal))
    return deteriorates, scores


def run_demo(page: str | None, about: report.About) -> str:
    """Print the comparison as it goes, write any page, and return the conclusion."""
    print(
        f"{_ROWS:,} simulated hospital alerts, {_PREVALENCE:.0%} of them real. "
        "No patient data is used.\n"
        "A miss costs 6 to 9 times as much as a false alarm. Staff can answer 5% of the alerts,\n"
        "and at least 15% of those must be real.\n"
    )
    y_true, scores = simulate()
    print("model            AUC  Partial VOROS  best threshold  recall     time")
    results, lower = {}, {}
    for model, y_score in scores.items():
        start = time.perf_counter()
        results[model] = result = cs.evaluate(y_true, y_score, SCENARIO)
        milliseconds = 1000 * (time.perf_counter() - start)
        assert result.best is not None  # only min_recall can leave nothing feasible
        lower[model] = next_lower(y_score, result.best.threshold)
        threshold = format_threshold(result.best.threshold, lower[model])
        print(
            f"{model:<12}{result.auc:>8.4f}{result.partial_voros:>15.4f}"
            f"{threshold:>16}{result.best.recall:>8.1%}{milliseconds:>6.0f} ms"
        )
    print("\nThe same models, compared on 100 resamples of the rows:\n")
    comparison = cs.compare(y_true, scores, SCENARIO, resamples=100, seed=0)
    print(comparison)
    by_auc = max(results, key=lambda model: results[model].auc)
    by_cost = str(comparison.model[0])
    if page is not None:
        sweep = cs.sweep(y_true, scores[by_cost], SCENARIO)
        origin = report.Origin(["a simulation of hospital alerts"], _ROWS)
        sample = report.Sample(origin, SCENARIO, sweep)
        write_texts({page: report.of_comparison(comparison, sample, lower[by_cost], about)})
    return f"\nAUC picks '{by_auc}'. Under these costs and limits, '{by_cost}' is the best model."
