import itertools
import json
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import costsweep as cs
import suite_optimism as optimism
from costsweep._toolkit.comparisons.significance import friedman, signed_ranks, wilcoxon

FIXED = cs.Costs(fp=1, fn=9)
SKILLS = {"weak": 0.5, "base": 1.5, "alike": 1.5, "strong": 2.5}


def suite(sets=10, rows=1500):
    rng, datasets = np.random.default_rng(0), {}
    for i in range(sets):
        y_true = rng.random(rows + i) < 0.2
        scores = {name: rng.normal(skill * y_true) for name, skill in SKILLS.items()}
        datasets[f"set {i}"] = y_true, scores if i % 2 else pd.DataFrame(scores).iloc[:, ::-1]
    return datasets


def count_deals(values):
    """Friedman's p-value, from every order of every data set's ranks."""
    ranks = stats.rankdata(values, axis=0)
    ways = Counter({(0,) * len(ranks): 1})
    for column in ranks.T.tolist():
        before, ways = ways, Counter()
        for (sums, count), deal in itertools.product(
            before.items(), itertools.permutations(column)
        ):
            ways[tuple(sorted(map(sum, zip(sums, deal, strict=True))))] += count
    seen = (ranks.sum(axis=1) ** 2).sum()
    return sum(n for sums, n in ways.items() if sum(x * x for x in sums) >= seen) / ways.total()


def count_signs(gains):
    """Wilcoxon's p-value for whole gains, from every way to sign them."""
    gains = np.array([gain for gain in gains if gain])
    ranks = stats.rankdata(abs(gains))
    sums = np.array(list(itertools.product((-1, 1), repeat=len(gains)))) @ ranks
    return np.mean(abs(sums) >= abs(np.sign(gains) @ ranks))


def with_misses(costs, **misses):
    """Each model misses that many of 50 positives in each data set, and raises no false alarm."""
    y_true = np.repeat([1, 0], 50)
    datasets = {
        i: (
            y_true,
            {k: y_true * (np.arange(100) >= n) for k, n in zip(misses, counts, strict=True)},
        )
        for i, counts in enumerate(zip(*misses.values(), strict=True))
    }
    return cs.compare_suite(datasets, costs, baseline="old")


@pytest.mark.parametrize(
    ("old", "new", "pvalue"),
    [
        ([21, 18, 11, 5, 18, 9, 6, 17], [23, 20, 13, 8, 19, 12, 5, 16], 14 / 256),
        ([5] * 14, [4] * 11 + [6] * 3, 940 / 16384),
    ],
)
def test_tied_differences_have_the_exact_pvalue(old, new, pvalue):
    found = with_misses(cs.Costs(fp=1, fn=1), old=old, new=new)
    assert found.pvalue[found.model.index("new")] == pvalue


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("unit", "base"), [(1, 0), (1e-20, 0), (0.1, 1e6 / 3), (0.7, -0.07)])
def test_the_unit_and_the_base_of_costs_change_no_test(seed, unit, base):
    old, new, other = np.random.default_rng(seed).integers(8, 13, (3, 11))
    costs = cs.Costs(tp=base, tn=base, fp=base + unit, fn=base + unit)
    found = with_misses(costs, old=old, new=new, other=other)
    i, gains = found.model.index("new"), old - new
    assert found.pvalue[i] == pytest.approx(count_signs(gains))
    assert [found.wins[i], found.ties[i]] == [sum(gains > 0), sum(gains == 0)]
    signed = np.sign(gains[gains != 0]) * stats.rankdata(abs(gains[gains != 0]))
    assert found.effect_size[i] == pytest.approx(signed.sum() / abs(signed).sum())
    assert found.friedman_pvalue == pytest.approx(count_deals([old, new, other]))


def test_costs_that_cancel_leave_a_tie():
    """One model's false alarms cost 0.1 and 0.2, and the other's 0.3. Each also gains 0.3."""
    scores = {"a": [1, 1, 0, 1], "b": [0, 0, 1, 1]}
    costs = cs.Costs(fp=[0.1, 0.2, 0.3, 0], fn=9, tp=-0.3)
    found = cs.compare_suite(
        dict.fromkeys("xyz", ([0, 0, 0, 1], scores)), dict.fromkeys("xyz", costs)
    )
    assert (found.values[0] != found.values[1]).all()
    assert (found.ties.tolist(), found.mean_rank.tolist()) == ([3, 3], [1.5, 1.5])
    assert found.median_difference.tolist() == [0, 0]


def test_a_rough_difference_does_not_tie_precise_ones_with_each_other():
    ranks = signed_ranks(np.array([1, 1.1, -1.2, 0, np.inf, -np.inf]), np.array([0, 1, 0, 0, 0, 0]))
    assert ranks.tolist() == [1.5, 1.5, -3, 0, 4.5, -4.5]


def test_a_thousand_data_sets_have_the_exact_pvalue():
    """Differences of two sizes make the statistic a sum of two binomial counts."""
    gains = np.repeat([1, -1, 2, -2], [310, 290, 225, 175])
    small, large = 601, 1601  # their ranks, doubled
    lesser = 290 * small + 175 * large
    ways = sum(
        math.comb(400, j) * sum(math.comb(600, i) for i in range((lesser - j * large) // small + 1))
        for j in range(lesser // large + 1)
    )
    found = wilcoxon(signed_ranks(gains, np.zeros(1000)))
    assert found == pytest.approx(float(Fraction(2 * ways, 2**1000)), rel=1e-10)


def test_winning_three_data_sets_of_three_is_not_significant():
    """The chi-squared distribution says 0.0498, but one of three models does so once in nine."""
    found = with_misses(FIXED, old=[2] * 3, same=[2] * 3, new=[1] * 3)
    assert found.friedman_pvalue == pytest.approx(1 / 9)


def test_a_suite_too_large_to_count_has_the_chi_squared_pvalue():
    ranks = stats.rankdata(np.random.default_rng(0).random((20, 30)), axis=0)
    assert friedman(ranks) == pytest.approx(tuple(stats.friedmanchisquare(*ranks)))


@pytest.mark.parametrize(("metric", "sign"), [("auc", -1), ("best_cost", 1)])
def test_against_scipy_on_the_raw_values(metric, sign):
    datasets = suite()
    found = cs.compare_suite(datasets, FIXED, metric=metric, tune="same_rows", baseline="base")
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
    assert found.friedman_statistic == pytest.approx(stats.friedmanchisquare(*values).statistic)
    assert found.friedman_pvalue == pytest.approx(count_deals(values), rel=1e-9, abs=0)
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
        (GOOD, cs.Costs(fp=1, fn="amount"), ValueError, r"\(y_true, scores, cost_data\)"),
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


def folds_of(seed, count=3):
    rng = np.random.default_rng(seed)
    labels = [rng.random(200) < 0.3 for _ in range(count)]
    return [(y, {name: y + rng.normal(size=200) for name in "ab"}) for y in labels]


def test_folds_are_averaged_within_their_data_set():
    datasets = {"two": folds_of(0, 2), "three": folds_of(1), "whole": list(folds_of(2)[0])}
    found = cs.compare_suite(datasets, None, tune="same_rows")
    assert found.datasets == ("two", "three", "whole")
    for model, values in zip(found.model, found.values, strict=True):
        parts = datasets["two"], datasets["three"], [datasets["whole"]]
        means = [
            np.mean([cs.partial_voros_score(y, x[model], None) for y, x in own]) for own in parts
        ]
        assert values == pytest.approx(means, rel=1e-12)
    assert (found.wins + found.ties + found.losses == 3).all()


def test_each_fold_needs_its_own_per_row_costs():
    datasets = {name: folds_of(name, 2) for name in range(2)}
    costs = [cs.Costs(fp=1, fn=np.arange(200.0) * i) for i in (1, 2)]
    found = cs.compare_suite(datasets, dict.fromkeys(datasets, costs), tune="same_rows")
    each = [
        cs.best_point(y, x[found.model[0]], own).cost
        for (y, x), own in zip(datasets[0], costs, strict=True)
    ]
    assert found.values[0, 0] == pytest.approx(np.mean(each))
    for given, message in [
        (costs[0], "one for each fold"),
        (costs[:1], "2 folds, but 1 scenarios"),
    ]:
        with pytest.raises(ValueError, match=message):
            cs.compare_suite(datasets, dict.fromkeys(datasets, given))


def test_a_faulty_fold_is_named():
    datasets = {"x": folds_of(0), "y": folds_of(1)}
    del datasets["y"][2][1]["b"]
    with pytest.raises(ValueError, match="Fold 2 of the data set 'y' has no scores for 'b'"):
        cs.compare_suite(datasets, None)


@pytest.mark.parametrize(
    ("scenario", "member"),
    [
        (cs.Scenario(cs.Costs(fp=1, fn=5), min_precision=0.5), "cost"),
        (
            cs.Scenario(cs.Costs(tp=1, fp=1, fn="amount"), max_alert_rate=0.2, prevalence=0.1),
            "cost",
        ),
        (cs.Scenario(cs.CostRange(fn_to_fp=(2, 9)), min_recall=0.8), "weighted_accuracy"),
        (cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alerts=3, per="day"), "cost"),
        (cs.Scenario(cs.Costs(fp=1, fn=5), time="amount", episode="day", snooze=4), "cost"),
    ],
)
def test_thresholds_from_the_other_folds(scenario, member):
    rng, fold = np.random.default_rng(0), np.arange(600) // 150
    y_true, columns = (
        rng.random(600) < 0.3,
        {"amount": rng.integers(2, 30, 600), "day": np.arange(600) // 15},
    )
    scores = {"tied": rng.normal(1.5 * y_true).round(), "smooth": rng.normal(1.5 * y_true)}

    def take(rows):
        return y_true[rows], *({name: x[rows] for name, x in y.items()} for y in (scores, columns))

    datasets = {name: [take(fold == i) for i in range(4)] for name in "ab"}
    found = cs.compare_suite(datasets, scenario, metric=f"best_{member}")
    text = " ".join(str(found).split())
    assert "chosen on its data set's other folds" in text
    for model, value in zip(found.model, found.values[:, 0], strict=True):
        points = []
        for i in range(4):
            (y, x, data), (own_y, own_x, own_data) = take(fold != i), take(fold == i)
            best = cs.best_point(y, x[model], scenario, cost_data=data)
            points.append(
                cs.sweep(own_y, own_x[model], scenario, cost_data=own_data).at(best.threshold)
            )
        assert value == pytest.approx(np.mean([getattr(x, member) for x in points]), rel=1e-12)
        broken = 2 * sum(bool(x.violated) for x in points)
        assert (f"{model!r} on {broken}" in text) == bool(broken)


def test_a_model_that_overfits_its_threshold_does_not_win():
    found = optimism.suites(optimism.CASES["known costs"], seed=0)
    assert [found[x].model[0] for x in ("same_rows", "other_folds")] == ["smooth", "coarse"]


def test_tune():
    folded, costs = {name: folds_of(name, 2) for name in range(2)}, cs.Costs(fp=1, fn=5)
    lone = folded | {2: folded[0][0]}
    for datasets, metric in ((lone, None), (folded, "partial_voros")):
        default, held_out, same_rows = (
            cs.compare_suite(datasets, costs, metric=metric, tune=x)
            for x in (None, "other_folds", "same_rows")
        )
        assert default == held_out != same_rows
        assert "on the same rows" in " ".join(str(same_rows).split())
        assert "on the same rows" not in " ".join(str(default).split())
    assert "hreshold" not in str(cs.compare_suite(folded, costs, metric="auc"))
    assert "no threshold" in str(cs.compare_suite(folded, costs, metric="auc", tune="same_rows"))
    with pytest.raises(ValueError, match="auc picks none"):
        cs.compare_suite(folded, costs, metric="auc", tune="other_folds")
