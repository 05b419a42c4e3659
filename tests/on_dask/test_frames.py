import dask
import dask.dataframe as dd
import pytest

import costsweep as cs
import costsweep.dask
from cases import simulate
from partitioned import PER_ROW, assert_same, evaluate_frame, frame

ROWS = frame(6000).assign(s=simulate(6000)[1])


def joined():
    right = ROWS.drop(columns="y").sample(frac=1, random_state=0, ignore_index=True)
    left = dd.from_pandas(ROWS[["id", "y"]], 4)
    return left.merge(dd.from_pandas(right, 3), on="id", broadcast=False)


def assert_lined_up(y_true, y_score, amounts, rows=ROWS):
    found = cs.dask.evaluate(
        y_true, y_score, PER_ROW, pos_label="fraud", cost_data={"amount": amounts}
    )
    assert_same(found, evaluate_frame(cs.evaluate, rows))


FRAMES = {
    "a join": joined,
    "a sort with ties": lambda: dd.from_pandas(ROWS, 4).sort_values("y"),
    "an index": lambda: dd.from_pandas(ROWS.assign(id=ROWS.id % 9), 4).set_index("id"),
    "a shuffle": lambda: dd.from_pandas(ROWS, 4).shuffle("y"),
}


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("source", FRAMES)
@pytest.mark.parametrize("then", ["nothing", "a filter", "a repartition"])
def test_series_of_one_frame_line_up(source, then):
    lazy, rows = FRAMES[source](), ROWS
    if then == "a filter":
        lazy, rows = (x[x.amount > 5] for x in (lazy, rows))
    scores = lazy.s.repartition(npartitions=3) if then == "a repartition" else lazy.s
    assert_lined_up(lazy.y, scores, lazy.amount, rows)


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize(
    "scores",
    [
        lambda lazy: lazy.s.values,
        lambda lazy: lazy.s.to_dask_array(lengths=True),
        lambda lazy: ROWS.s,
        lambda lazy: dd.from_pandas(ROWS.s, 4),
    ],
)
@pytest.mark.parametrize("labels", ["a series", "an array"])
def test_columns_whose_order_is_unknown_are_refused(labels, scores):
    lazy = joined()
    y_true = lazy.id % 2
    with pytest.raises(ValueError, match=r"y_true and y_score may be in different orders.*series"):
        cs.dask.evaluate(y_true if labels == "a series" else y_true.values, scores(lazy))


@pytest.mark.usefixtures("anywhere")
def test_arrays_line_up_once_their_frame_is_persisted():
    lazy = joined().persist()
    assert_lined_up(lazy.y, lazy.s.values, lazy.amount.to_dask_array(lengths=True))


def test_arrays_line_up_after_a_shuffle_by_tasks():
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        lazy = joined()
        assert_lined_up(lazy.y, lazy.s.values, lazy.amount.values)


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("scores", ["the same read", "another read", "other files", "an array"])
def test_reads_that_dask_fuses(tmp_path, scores):
    wide = ROWS.assign(**{f"x{k}": ROWS.s + k for k in range(10)})
    dd.from_pandas(wide, 20).to_parquet(tmp_path / "wide")
    dd.from_pandas(ROWS[["s"]], 20).to_parquet(tmp_path / "narrow")
    lazy = dd.read_parquet(tmp_path / "wide")
    y_score = {
        "the same read": lambda: lazy.s,
        "another read": lambda: dd.read_parquet(tmp_path / "wide", columns=["s", "x1", "x2"]).s,
        "other files": lambda: dd.read_parquet(tmp_path / "narrow").s,
        "an array": lambda: lazy.s.values,
    }
    assert_lined_up(lazy.y, y_score[scores](), lazy.amount)
