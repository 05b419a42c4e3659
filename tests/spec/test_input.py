"""Any container gives the clean array's answer, and bad input says what to do."""

import functools
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import costsweep as cs
from cases import LARGE, simulate
from costsweep._core.errors import muted

Y = np.array([1, 0, 1, 0, 0, 1])
SCORES = np.array([9.0, 8, 8, 3, 1, 2])
WEIGHTS = np.array([1.0, 2, 3, 1, 0, 2])
AMOUNTS = np.array([5.0, 1, 20, 3, 7, 2])
COSTS = cs.Costs(fp=1, fn=5)
VAST_RATIO = cs.CostRange(fp_to_fn=(1e308, 1e308))
NAMED = cs.Costs(fp=1, fn="amount")


class Tensor:
    """The part of a CPU tensor's interface that matters here. It carries gradients."""

    def __init__(self, values, attached=True):
        self.values, self.attached = values, attached

    def detach(self):
        return Tensor(self.values, attached=False)

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def element_size(self):
        return self.values.itemsize

    def __array__(self, dtype=None, copy=None):
        assert not self.attached
        return self.values


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"x" + values.tobytes(), values.dtype, offset=1)


CONTAINERS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "decimals": lambda x: [Decimal(int(value)) for value in x],
    **{code: lambda x, code=code: x.astype(code) for code in [*"bBhHiIlLefdgO", ">f8", ">i4"]},
    "strided": lambda x: np.column_stack([x, x])[:, 1],
    "backwards": lambda x: x[::-1].copy()[::-1],
    "unaligned": unaligned,
    "read-only": read_only,
    "one column": lambda x: x[:, None],
    "nothing masked": lambda x: np.ma.array(x, mask=False),
    "pandas": pd.Series,
    "pandas frame": pd.DataFrame,
    "pandas nullable": lambda x: pd.Series(x).astype("Int64"),
    "pandas categorical": lambda x: pd.Series(x, dtype="category"),
    "pandas object": lambda x: pd.Series(x, dtype=object),
    "pandas arrow": lambda x: pd.Series(x, dtype="double[pyarrow]"),
    "polars": pl.Series,
    "polars frame": pl.DataFrame,
    "arrow": pa.array,
    "arrow chunks": lambda x: pa.chunked_array([x[:2], x[2:]]),
    "arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
    "tensor": Tensor,
}


def results(wrap):
    options = {"sample_weight": wrap(WEIGHTS), "cost_data": {"amount": wrap(AMOUNTS)}}
    return (
        cs.evaluate(wrap(Y), wrap(SCORES), NAMED, **options),
        cs.evaluate(wrap(Y), wrap(SCORES), cs.Costs(fp=1, fn=wrap(AMOUNTS))),
        cs.operating_point(wrap(Y), wrap(1 * (SCORES > 2)), NAMED, **options),
    )


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_same_answer(container, instruction_set):
    assert results(CONTAINERS[container]) == results(np.asarray)


def test_memory_mapped_input_is_read_and_left_alone(tmp_path):
    y_true, y_score = simulate(LARGE)
    np.save(tmp_path / "scores.npy", y_score)
    before = y_true.copy()
    mapped = np.load(tmp_path / "scores.npy", mmap_mode="r+")
    assert cs.evaluate(y_true, mapped) == cs.evaluate(y_true, y_score.copy())
    assert np.array_equal(mapped, y_score)
    assert np.array_equal(y_true, before)


@pytest.mark.parametrize(
    "table",
    [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda x: pd.DataFrame(x).to_records()],
)
def test_named_costs_come_from_any_table(table):
    expected = cs.evaluate(Y, SCORES, cs.Costs(fp=1, fn=AMOUNTS))
    assert cs.evaluate(Y, SCORES, NAMED, cost_data=table({"amount": AMOUNTS})) == expected
    with pytest.raises(ValueError, match=r"no column 'amount'.*'total'"):
        cs.evaluate(Y, SCORES, NAMED, cost_data=table({"total": AMOUNTS}))


@pytest.mark.parametrize(
    ("negative", "positive", "pos_label"),
    [
        (False, True, None),
        (-1, 1, None),
        (-0.0, 1.0, None),
        (1, 2, 2),
        (2, 1, 1),
        (1, 0, 0),
        (1, -1, -1),
        (True, False, False),
        (0.5, 300.25, 300.25),
        (2**62, 2**62 + 1, np.int64(2**62 + 1)),
        ("stay", "churn", "churn"),
        (b"n", b"y", b"y"),
    ],
)
@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, pd.Categorical])
def test_any_two_labels(negative, positive, pos_label, wrap):
    y_true, y_pred = (wrap(np.where(x, positive, negative)) for x in (Y, SCORES > 2))
    assert cs.evaluate(y_true, SCORES, pos_label=pos_label) == cs.evaluate(Y, SCORES)
    expected = cs.operating_point(Y, SCORES > 2, COSTS)
    assert cs.operating_point(y_true, y_pred, COSTS, pos_label=pos_label) == expected
    if not isinstance(positive, bool):
        assert cs.operating_point(y_true, SCORES > 2, COSTS, pos_label=pos_label) == expected


@pytest.mark.parametrize(
    ("y_true", "y_pred", "pos_label", "counts"),
    [
        (["a", "a"], ["a", "b"], "a", (1, 0, 1, 0)),
        (["b", "b"], ["a", "b"], "a", (0, 1, 0, 1)),
        ([1, 1], [1, -1], None, (1, 0, 1, 0)),
        ([0, 0], [1, 0], None, (0, 1, 0, 1)),
        ([True, True], [True, True], 2, (0, 0, 0, 2)),
    ],
)
def test_decisions_on_one_class(y_true, y_pred, pos_label, counts):
    point = cs.operating_point(y_true, y_pred, COSTS, pos_label=pos_label)
    assert (point.tp, point.fp, point.fn, point.tn) == counts


def test_booleans_boxed_as_objects_are_still_flags():
    flags = pd.Series([True, True], dtype=object)
    assert cs.operating_point([1, 2], flags, COSTS, pos_label=2).alert_rate == 1


def with_gap(values, gap):
    return [*values[:3].tolist(), gap, *values[4:].tolist()]


GAPS = {
    "nan": lambda x: with_gap(x, np.nan),
    "inf": lambda x: with_gap(x, np.inf),
    "-inf": lambda x: np.array(with_gap(x, -np.inf), dtype=np.float32),
    "none": lambda x: with_gap(x, None),
    "masked": lambda x: np.ma.array(x, mask=np.arange(6) == 3),
    "pandas NA": lambda x: pd.Series(with_gap(x, pd.NA), dtype=object),
    "pandas nullable": lambda x: pd.Series(with_gap(x, None), dtype="Int64"),
    "pandas categorical": lambda x: pd.Series(with_gap(x, None), dtype="category"),
    "polars": lambda x: pl.Series(with_gap(x, None)),
    "arrow": lambda x: pa.array(with_gap(x, None)),
    "arrow dictionary": lambda x: pa.chunked_array([with_gap(x, None)]).dictionary_encode(),
    "arrow table": lambda x: pa.table({"x": pa.array(with_gap(x, None)).dictionary_encode()}),
}


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("name", ["y_true", "y_score", "sample_weight", "amount", "y_pred"])
def test_a_missing_value_is_named_with_its_row(gap, name):
    columns = {
        "y_true": Y,
        "y_score": SCORES,
        "y_pred": Y,
        "sample_weight": WEIGHTS,
        "amount": AMOUNTS,
    }
    columns["y_true"] = 1 - Y if name == "amount" else Y  # only a positive uses its amount
    columns[name] = GAPS[gap](columns[name])
    options = {"sample_weight": columns["sample_weight"], "cost_data": columns}
    for function, second in ((cs.evaluate, "y_score"), (cs.operating_point, "y_pred")):
        if name == second or name not in ("y_score", "y_pred"):
            with pytest.raises(ValueError, match=f"{name}.* at row 3"):
                function(columns["y_true"], columns[second], NAMED, **options)


@pytest.mark.parametrize("gap", [x for x in GAPS if "inf" not in x and x != "arrow table"])
def test_a_cost_that_its_row_never_uses_may_be_missing(gap):
    amounts = GAPS[gap](AMOUNTS)
    for call in (cs.evaluate, cs.sweep, cs.select, functools.partial(cs.bootstrap, seed=0)):
        with muted():
            found, whole = (
                call(Y, SCORES, NAMED, cost_data={"amount": x}) for x in (amounts, AMOUNTS)
            )
        assert found.to_dict() == whole.to_dict()
    expected = cs.best_point(Y, SCORES, cs.Costs(fp=1, fn=AMOUNTS))
    assert cs.best_point(Y, SCORES, cs.Costs(fp=1, fn=amounts)) == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", np.nan],
        pd.Series(["a", "b", None], dtype="string"),
        pd.Series([True, False, None], dtype="boolean"),
        pl.Series(["a", "b", None], dtype=pl.Categorical),
    ],
)
def test_a_missing_label_is_not_a_class(labels):
    with pytest.raises(ValueError, match=r"y_true has a missing value.* at row 2"):
        cs.evaluate(labels, [1, 2, 3], pos_label=labels[0])


@pytest.mark.parametrize("name", ["y_true", "y_score", "sample_weight"])
def test_the_first_bad_row_is_named_whatever_the_threads(name, instruction_set):
    y_true, y_score = simulate(LARGE)
    columns = {"y_true": 1.0 * y_true, "y_score": y_score, "sample_weight": np.ones(LARGE)}
    columns[name][[100_001, LARGE - 1]] = -np.nan
    with pytest.raises(ValueError, match=f"{name} .* at row 100001"):
        cs.evaluate(**columns, threads=4)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"y_true": Y + 1}, ValueError, "labels 1 and 2. Say which is positive"),
        ({"y_true": ["churn", "stay"] * 3}, ValueError, "such as pos_label='churn'"),
        ({"y_true": ["0", "1"] * 3}, ValueError, "labels '0' and '1'"),
        ({"y_true": ["a"] * 6}, ValueError, "only the label 'a'"),
        ({"y_true": [0, -1] * 3}, ValueError, "labels -1 and 0"),
        ({"y_true": [0, 1, 2] * 2}, ValueError, "labels 0, 1 and 2, but must hold two"),
        ({"y_true": [1, 0, -1] * 2}, ValueError, "must hold two"),
        ({"y_true": SCORES, "y_score": Y}, ValueError, "labels come before scores"),
        ({"pos_label": 2}, ValueError, "pos_label is 2, but y_true holds the labels 0 and 1"),
        ({"pos_label": "1"}, ValueError, "pos_label is '1'"),
        ({"y_true": [1] * 6, "pos_label": "1"}, ValueError, "only the label 1"),
        ({"y_true": 1 * (SCORES > 8), "scenario": VAST_RATIO}, ValueError, "too large"),
        ({"pos_label": [1]}, TypeError, "one label"),
        ({"y_score": [2**53 + 1, 1, 2, 3, 4, 5]}, ValueError, "9007199254740993 at row 0"),
        ({"y_score": [0.5, 2**53 + 1, 2, 3, 4, 5]}, ValueError, "at row 1, which float64 cannot"),
        ({"y_score": [0.5, np.int64(2**53 + 1), 2, 3, 4, 5]}, ValueError, "float64 cannot"),
        ({"y_score": np.full(6, 2**64 - 1, np.uint64)}, ValueError, "float64 cannot"),
        ({"y_score": [Decimal("0.1")] * 6}, ValueError, "float64 cannot"),
        ({"y_score": [10**400] * 6}, ValueError, "too large"),
        ({"y_score": np.ones((6, 2))}, ValueError, r"predict_proba.*\[:, 1\]"),
        ({"y_score": np.ones((6, 3))}, ValueError, r"shape \(6, 3\)"),
        ({"y_score": [[1], [1, 2]] * 3}, ValueError, "one value a row"),
        ({"y_score": ["0.5"] * 6}, TypeError, "must hold numbers"),
        ({"y_score": SCORES + 1j}, TypeError, "real numbers"),
        ({"y_score": SCORES.astype("M8[D]")}, TypeError, "real numbers"),
        ({"y_score": iter(SCORES)}, TypeError, "one value a row"),
        ({"y_score": None}, TypeError, "NoneType"),
        ({"y_score": SCORES[:5]}, ValueError, "y_true has 6 rows but y_score has 5"),
        ({"y_true": [], "y_score": []}, ValueError, "0 rows"),
        ({"sample_weight": [1, 1]}, ValueError, "6 rows but sample_weight has 2"),
        ({"sample_weight": [1, 1, -2, 1, 1, 1]}, ValueError, "sample_weight has -2 at row 2"),
        ({"sample_weight": np.zeros(6)}, ValueError, "All 6 rows have weight zero"),
        ({"sample_weight": np.full(6, 1e308)}, ValueError, "Rescale"),
        ({"sample_weight": np.full(6, 1e-200)}, ValueError, "Rescale"),
        ({"scenario": cs.Costs(fp=1, fn=[1, 2])}, ValueError, "6 rows but the fn cost has 2"),
        ({"scenario": cs.Costs(fp=1, fn=-AMOUNTS)}, ValueError, "mean of fn - tp .* is -9"),
        ({"scenario": cs.Costs(fp=0, fn=0 * AMOUNTS)}, ValueError, "neither mistake"),
        ({"scenario": cs.Costs(fp=1, fn=1e308)}, ValueError, "too large"),
        ({"scenario": cs.Costs(fp=1, fn=np.full(6, 1e308))}, ValueError, "too large"),
        ({"scenario": NAMED}, ValueError, "Pass cost_data"),
        ({"scenario": NAMED, "cost_data": AMOUNTS}, TypeError, "mapping or a data frame"),
        ({"scenario": {"fp": 1}}, TypeError, "must be a Scenario"),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"threads": 1.5}, TypeError, "whole number"),
    ],
)
def test_bad_input_says_what_is_wrong(changes, error, message):
    with pytest.raises(error, match=message):
        cs.evaluate(**{"y_true": Y, "y_score": SCORES, **changes})


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="long double is double here")
def test_long_doubles_that_would_merge_are_refused():
    with pytest.raises(ValueError, match="at row 1, which float64 cannot"):
        cs.evaluate([0, 1], 1 + np.array([0, 2.0**-60], dtype=np.longdouble))


def test_large_integers_that_float64_holds_are_scores():
    assert cs.sweep([1, 0], [2**60, 2**53]).thresholds[1:].tolist() == [2**60, 2**53]


@pytest.mark.parametrize("y_pred", [SCORES / 10, [0, 1, 0, 1, 0, 0.5], 2 * Y - 1, list("ababab")])
def test_scores_are_not_decisions(y_pred):
    with pytest.raises(ValueError, match="For scores use best_point"):
        cs.weighted_accuracy_score(Y, y_pred, COSTS)


def test_an_unknown_rule_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"no rule 'f1'\. Choose from cost"):
        cs.best_point(Y, SCORES, COSTS, rule="f1")


@pytest.mark.parametrize("name", ["y_score", "sample_weight", "the fn cost"])
def test_reordered_series_are_refused(name):
    def evaluate(index):
        columns = {"y_score": SCORES, "sample_weight": WEIGHTS, "the fn cost": AMOUNTS}
        columns[name] = pd.Series(columns[name], index=index)
        costs = cs.Costs(fp=1, fn=columns.pop("the fn cost"))
        return cs.evaluate(pd.Series(Y), scenario=costs, **columns)

    with pytest.raises(ValueError, match=f"y_true and {name} .* different order"):
        evaluate([5, 4, 3, 2, 1, 0])
    assert evaluate(range(6)) == evaluate(range(10, 16))


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.special", None)
    with pytest.raises(ImportError, match=r"needs scipy.*\[stats\]"):
        cs.h_measure_score(Y, SCORES)
