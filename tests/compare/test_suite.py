import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import costsweep as cs

FIXED = cs.Costs(fp=1, fn=9)
SKILLS = {"weak": 0.5, "base": 1.5, "alike": 1.5, "strong": 2.5}


def suite(sets=10, rows=1500):
    rng, datasets = np.random.default_rng(0), {}
    for i in range(sets):
        y_true = rng.random(rows + i) < 0.2
        scores = {name: rng.normal(skill * y_true) for name, skill in SKILLS.items()}
        datasets[f"set {i}"] = y_true, scores if i % 2 else pd.DataFrame(scores).iloc[:, ::-1]
    return datasets


@pytest.mark.parametrize(("metric", "sign"), [("auc", -1), ("best_cost", 1)])
def test_against_scipy_on_the_raw_values(metric, sign):
    datasets = suite()
    found = cs.compare_suite(datasets, FIXED, metric=metric, baseline="base")
    assert (found.model[0], found.model[-1]) == ("strong", "weak")
    values = np.array(
        [
            [
                cs.Evaluator(y, FIXED, metric=metric)(scores[model])
                for y, scores in datasets.values()
            ]
            for model in found.model
        ]
    )
    assert (found.values == values).all()
    assert (found.mean_rank == stats.rankdata(sign * values, axis=0).mean(axis=1)).all()
    expected = stats.friedmanchisquare(*values)
    assert (found.friedman_statistic, found.friedman_pvalue) == pytest.approx(expected)
    base, alike = found.model.index("base"), found.model.index("alike")
    test = stats.wilcoxon(sign * (values[base] - values[alike]), alternative="greater")
    assert found.effect_size[[0, alike, 3]] == pytest.approx([1, 2 * test.statistic / 55 - 1, -1])
    assert found.pvalue[alike] == stats.wilcoxon(values[base], values[alike]).pvalue
    assert found.holm_pvalue[[0, alike, 3]].tolist() == [6 / 1024, found.pvalue[alike], 6 / 1024]
    assert math.isnan(found.holm_pvalue[base])
    assert (found.wins[0], found.ties[base], found.losses[3]) == (10, 10, 10)
    assert found.median_difference[0] == np.median(values[0] - values[base])


def test_threads_change_nothing():
    datasets = suite(3, 6000)
    assert cs.compare_suite(datasets, None, threads=1) == cs.compare_suite(
        datasets, None, threads=3
    )


def test_equal_models_do_not_differ():
    datasets = {k: (y, dict.fromkeys("abc", s["base"])) for k, (y, s) in suite(4).items()}
    found = cs.compare_suite(datasets, None)
    assert (found.model, found.friedman_pvalue) == (("a", "b", "c"), 1)
    assert (found.holm_pvalue[1:].tolist(), found.effect_size.tolist()) == ([1, 1], [0, 0, 0])
    assert "fewer than 7 data sets" in " ".join(str(found).split())


def test_infeasible_models_tie_for_last():
    scenario = cs.Scenario(FIXED, min_recall=0.8, max_alert_rate=0.25)
    found = cs.compare_suite(suite(7), scenario, baseline="weak")
    assert found.mean_rank.tolist() == [1, 3, 3, 3]
    assert found.median_difference.tolist() == [-math.inf, 0, 0, 0]
    assert found.holm_pvalue[0] == pytest.approx(3 / 64)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["model"][0] == "strong"
    assert list(pd.DataFrame(found.columns())["model"]) == list(found.model)
    assert "* 0.047" in found._repr_html_()


def test_a_scenario_and_a_label_for_each_data_set():
    scores = {"a": [4, 3, 2, 1], "b": [1, 2, 3, 4]}
    datasets = {"x": (list("yynn"), scores), "z": ([2, 1, 1, 1], scores)}
    scenarios = {"x": cs.Costs(fp=8, fn=[1, 3, 0, 0]), "z": FIXED}
    found = cs.compare_suite(datasets, scenarios, pos_label={"x": "y", "z": 2})
    assert found.values.tolist() == [[0, 0], [1, 0.75]]
    assert math.isnan(found.friedman_pvalue)


GOOD = [0, 1], {"a": [1, 2], "b": [2, 1]}


@pytest.mark.parametrize(
    ("second", "scenario", "error", "message"),
    [
        (([0, 1], {"a": [1, 2]}), None, ValueError, "'z' has no scores for 'b'"),
        (([0, 1], {**GOOD[1], "c": [1, 1]}), None, ValueError, "'x' has no scores for 'c'"),
        (([0, 0], GOOD[1]), None, ValueError, "data set 'z': .* one class"),
        (
            ([0, 1], {"a": [1, 2], "b": [1, None]}),
            None,
            ValueError,
            r"'z': scores\['b'\] has a miss",
        ),
        (([0, 1], [1, 2]), None, TypeError, "data set 'z': .* by name"),
        (GOOD[1], None, TypeError, "must be a pair"),
        (GOOD, cs.Scenario(max_alerts=1), ValueError, "max_alert_rate"),
        (GOOD, cs.Costs(fp=1, fn=[1, 2]), ValueError, "own scenario"),
        (GOOD, cs.Costs(fp=1, fn="amount"), ValueError, "own scenario"),
        (GOOD, {"x": None}, ValueError, r"each of \['z'\]"),
        (GOOD, {"x": None, "z": FIXED}, ValueError, "name the metric"),
    ],
)
def test_bad_input(second, scenario, error, message):
    with pytest.raises(error, match=message):
        cs.compare_suite({"x": GOOD, "z": second}, scenario)


def test_one_data_set_is_not_a_suite():
    with pytest.raises(ValueError, match="use compare"):
        cs.compare_suite({"x": GOOD}, None)
