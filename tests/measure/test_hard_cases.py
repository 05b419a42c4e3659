"""Cases that have broken other tools, and the edges of the definitions."""

import math
import subprocess
import sys
import threading
from fractions import Fraction

import numpy as np
import pytest

import costsweep as cs
from cases import LARGE, simulate
from costsweep import _kernel
from costsweep._core.engine import Rows, resolve

COSTS = cs.Costs(fp=1, fn=5)


def test_float32_weights_are_summed_as_float64():
    weights = np.array([2**24, 1, 1, 1], dtype=np.float32)
    assert cs.evaluate([1, 1, 1, 0], [4, 3, 2, 1], sample_weight=weights).positives == 16777218


def test_many_weights_do_not_drift():
    size = 2_000_000
    y_true, weights = np.arange(size) % 2, np.full(size, 0.1)
    exact = pytest.approx(float(Fraction(0.1) * size / 2), rel=1e-15, abs=0)
    assert cs.evaluate(y_true, np.zeros(size), sample_weight=weights).positives == exact
    assert cs.operating_point(y_true, y_true, COSTS, sample_weight=weights).tp == exact


@pytest.mark.parametrize(
    "scores",
    [
        [2e-20, 1e-20],
        [np.nextafter(0.3, 1), 0.3],
        [5e-324, 0.0],
        [0.0, -5e-324],
        [sys.float_info.max, -sys.float_info.max],
        np.array([np.nextafter(np.float32(1), 2), 1], dtype=np.float32),
    ],
)
def test_close_scores_stay_distinct(scores):
    assert cs.sweep([1, 0], scores).thresholds.tolist() == [math.inf, *map(float, scores)]
    assert cs.roc_auc_score([1, 0], scores) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_negative_zero_ties_with_zero(dtype):
    table = cs.sweep([1, 0], np.array([0.0, -0.0], dtype))
    assert list(map(repr, table.thresholds.tolist())) == ["inf", "0.0"]
    assert table.evaluate().auc == 0.5


def test_fifty_thousand_rows_a_class_do_not_overflow():
    y_true = np.repeat([0, 1], 50_000).astype(np.int32)
    result = cs.evaluate(y_true, np.arange(100_000))
    assert (result.auc, result.voros, result.hull.tp.tolist()) == (1, 1, [0, 50_000, 50_000])


def test_hulls_and_areas_are_exact_far_past_four_billion_rows():
    """No machine holds that many, so the counts go straight into a table."""
    big = 2**40
    tp = np.array([0, big, 2 * big - 1, 3 * big - 2])
    fp = np.array([0, big + 1, 2 * big + 1, 3 * big + 1])  # the first turn is one part in 2^80
    last = _kernel.Point(1, tp[-1], fp[-1], 0, 0)
    totals = _kernel.Totals.merge([Rows([0, 1]).totals()], last)
    curve = _kernel.ConfusionCurve.from_counts(
        _kernel.Table(np.array([math.inf, 3, 2, 1]), tp, fp), totals
    )
    found = curve.query(resolve(cs.Scenario(), totals), areas=True, hull=True)
    assert found.hull.thresholds.tolist() == [math.inf, 3, 1]
    assert found.auc == pytest.approx(0.5, abs=1e-15)


def test_a_bad_model_is_not_flipped():
    assert cs.roc_auc_score([1, 1, 0, 0], [0.1, 0.6, 0.5, 0.8]) == 0.25


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_of_a_threaded_process_finishes():
    program = """
import os, signal, numpy as np, costsweep as cs
rows = np.arange(300_000) % 3 == 0, np.random.default_rng(0).random(300_000)
auc = cs.roc_auc_score(*rows, threads=2)
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(cs.roc_auc_score(*rows, threads=2) != auc)
raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def test_the_kernel_releases_the_gil():
    y_true, y_score = simulate(10 * LARGE)
    targets = _kernel.Targets(_kernel.Labels(y_true))
    finished = []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now only a release can hand control back before the end
    try:
        for _ in range(20):
            finished.clear()
            worker = threading.Thread(
                target=lambda: finished.append(
                    _kernel.ConfusionCurve.from_scores(targets, y_score, 1)
                )
            )
            worker.start()
            ran_meanwhile = not finished
            worker.join()
            if ran_meanwhile:
                break
    finally:
        sys.setswitchinterval(interval)
    assert ran_meanwhile


def test_a_limit_met_exactly_is_met():
    y_true, y_score = np.arange(100) < 50, -np.arange(100)
    assert cs.best_point(y_true, y_score, cs.Scenario(COSTS, max_alert_rate=0.29)).tp == 29
    scenario = cs.Scenario(COSTS, min_recall=0.14, max_alerts=7)  # 0.14 * 50 rounds up
    assert cs.best_point(y_true, y_score, scenario).tp == 7


def test_precision_may_recover_further_down():
    table = cs.sweep([0, 1, 1, 0, 0, 0], -np.arange(6), cs.Scenario(COSTS, min_precision=0.5))
    assert table.feasible.tolist() == [True, False, True, True, True, False, False]


def test_equal_costs_go_to_the_fewest_alerts_even_off_the_hull():
    y_true, weights = [1, 1, 1, 0], [1, 1e-14, 1e-14, 1]
    assert cs.best_point(y_true, [4, 3, 2, 1], COSTS, sample_weight=weights).threshold == 4


def test_equal_costs_go_to_the_fewest_alerts_across_bands():
    y_true = np.tile([1, 0], LARGE // 2)
    for costs in (cs.Costs(fp=0.1, fn=0.1), cs.Costs(fp=np.full(LARGE, 0.1), fn=0.1)):
        assert cs.best_point(y_true, -np.arange(LARGE), costs).tp == 1


def test_per_row_costs_may_stop_inside_a_run_of_positives():
    costs = cs.Costs(tp=10, fp=10, fn=[500, 2, 0])  # the second fraud is not worth its check
    assert cs.best_point([1, 1, 0], [3, 2, 1], costs).threshold == 3


def test_nothing_feasible():
    scenario = cs.Scenario(COSTS, min_recall=1, max_alerts=1, max_fpr=0.9)
    result = cs.evaluate([1, 1, 0], [3, 2, 1], scenario)
    assert (result.best, result.partial_voros, result.lesser_area(0.5)) == (None, 0, 0)
    assert math.isnan(result.retuned_normalized_cost)
    assert "none meets the limits" in str(result)
    with pytest.raises(
        cs.InfeasibleError, match=r"min_recall=1 together with max_alerts=1\. .* 0.5"
    ):
        cs.best_point([1, 1, 0], [3, 2, 1], scenario)


def test_a_conflict_that_needs_three_limits_names_them_all():
    scenario = cs.Scenario(COSTS, min_recall=0.3, min_precision=0.6, max_alerts=2, max_fpr=1)
    with pytest.raises(cs.InfeasibleError, match=r"with min_precision=0.6 and max_alerts=2\."):
        cs.best_point([0, 1, 1, 1, 0], [5, 4, 3, 2, 1], scenario)


@pytest.mark.parametrize(
    "limits",
    [
        {"min_precision": 1},
        {"max_alerts": 0},
        {"max_fpr": 0},
        {"min_recall": 1},
        {"min_recall": 0.58, "max_alert_rate": 0.29},
    ],
)
def test_a_region_without_area(limits):
    rows = np.arange(100) < 50, -np.arange(100)
    with pytest.warns(cs.UndefinedMetricWarning, match="no area"):
        result = cs.evaluate(*rows, cs.Scenario(**limits))
    assert math.isnan(result.partial_voros)
    assert result.best is not None


@pytest.mark.parametrize("costs", [COSTS, cs.CostRange(fn_to_fp=(2, 3)), None])
@pytest.mark.parametrize(("label", "tp"), [(1, 2), (0, 0)])
def test_one_class(costs, label, tp):
    with pytest.warns(cs.UndefinedMetricWarning, match="one class") as caught:
        result = cs.evaluate([label] * 3, [3, 2, 1], cs.Scenario(costs, max_alerts=2))
    assert [warning.filename for warning in caught] == [__file__]
    assert (result.best.tp, result.best.fp, result.positives) == (tp, 0, 3 * label)
    assert result.best.total_cost == (5 * label if costs is COSTS else None)
    assert np.isnan([result.auc, result.voros, result.partial_voros, result.lesser_area(0.5)]).all()
    # A range over t says nothing about the cost of the one class that is there.
    accuracy = math.nan if costs is None else 2 / 3 if label else 1
    assert result.best.weighted_accuracy == pytest.approx(accuracy, nan_ok=True)


@pytest.mark.parametrize(
    "score",
    [
        cs.roc_auc_score,
        cs.average_precision_score,
        cs.voros_score,
        cs.h_measure_score,
        lambda *rows: cs.partial_auc_score(*rows, None),
        lambda *rows: cs.partial_voros_score(*rows, COSTS),
        lambda *rows: cs.weighted_accuracy_score(*rows, cs.Costs(fp=0, fn=1)),
        lambda *rows: cs.weighted_accuracy_score(*rows, cs.CostRange(weight=(1, 1))),
        lambda *rows: cs.sweep(*rows).weighted_accuracy[0],
    ],
)
def test_a_measure_that_needs_the_absent_class_is_nan(score):
    with pytest.warns(cs.UndefinedMetricWarning):
        assert math.isnan(score([0, 0], [0, 1]))


def test_prevalence_needs_both_classes():
    with pytest.raises(ValueError, match="only one"):
        cs.evaluate([1, 0], [1, 0], cs.Scenario(prevalence=0.1), sample_weight=[1, 0])


def test_topleft_tells_a_perfect_point_from_a_nearly_perfect_one():
    weights = [1e7, 1, 1]
    assert cs.best_point([1, 1, 0], [3, 2, 1], COSTS, rule="topleft", sample_weight=weights).fn == 0


def test_profits_of_one_class():
    assert cs.empc_score([0, 0], [1, 2]) == cs.empcs_score([0, 0], [1, 2]) == 0
    assert cs.empcs_score([1, 1], [1, 2]) == pytest.approx(0.1 + 0.35 / 2)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (cs.h_measure_score, {"severity_ratio": 0}, "severity_ratio must be above 0"),
        (cs.empc_score, {"clv": 10}, "clv must exceed incentive_cost"),
        (cs.empc_score, {"alpha": -1}, "alpha must be above 0"),
        (cs.empcs_score, {"success_rate": 0.95}, "sum to 1 or less"),
        (cs.net_benefit, {"thresholds": [0.5, 1]}, "below 1"),
        (cs.net_benefit, {"thresholds": [math.nan]}, "below 1"),
    ],
)
def test_bad_parameters_of_the_neighbours_measures(function, options, message):
    with pytest.raises(ValueError, match=message):
        function([0, 1], [0, 1], **options)


def test_an_unknown_measure_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"no metric 'F1'.* f1, "):
        cs.sweep([0, 1], [0, 1]).metric("F1")
