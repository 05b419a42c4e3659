import json
import math
import os
import re
import signal
import time
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
import costsweep.dask
from cases import DISTRIBUTIONS, LARGE, SHAPES, cases, simulate
from costsweep._cli import cluster as command
from costsweep._cli import main
from costsweep._dask import ranges, sample, shuffle
from costsweep._engine import Rows

LIMITED = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.3)
PER_ROW = cs.Scenario(cs.Costs(fp=3, tp=3, fn="amount"), min_recall=0.2, prevalence=0.2)


def numbers(point):
    return {name: value for name, value in point.items() if isinstance(value, int | float)}


def assert_same(found, expected, exact=True):
    """Counts, thresholds and hulls are equal without weights, and the rest is to 1e-12."""
    for name, value in expected._members().items():
        other = getattr(found, name)
        if name.endswith("hull"):
            assert other.thresholds.tolist() == value.thresholds.tolist()
            assert other.tp.dtype == value.tp.dtype
            np.testing.assert_allclose(
                [other.tp, other.fp], [value.tp, value.fp], 0 if exact else 1e-12
            )
        elif value is None:
            assert other is None
        elif name == "best":
            assert (other.threshold, other.violated) == (value.threshold, value.violated)
            assert not exact or (other.tp, other.fp, other.fn) == (value.tp, value.fp, value.fn)
            assert numbers(other._members()) == pytest.approx(
                numbers(value._members()), 1e-12, 1e-12, True
            )
        else:
            assert other == pytest.approx(value, rel=1e-12, abs=1e-12, nan_ok=True), name


def chunked(values, chunks=20_000):
    return None if values is None else da.from_array(np.asarray(values), chunks)


@pytest.mark.filterwarnings("ignore::costsweep.UndefinedMetricWarning")
@given(cases(), st.data())
def test_any_case_in_any_partitions_and_ranges(case, data):
    size = len(case.y_true)

    def partitioned(values):
        ends = sorted(data.draw(st.lists(st.integers(0, size), max_size=3)))
        return chunked(values, (tuple(np.diff([0, *ends, size]).tolist()),))

    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="sync"):
        patch.setattr(sample, "_MOST_ROWS_A_RANGE", data.draw(st.sampled_from([2, 9, 100])))
        patch.setattr(sample, "_ROWS_A_SAMPLE", 1)
        y_true, y_score, weights = map(partitioned, (*case[:2], case.sample_weight))
        found = cs.dask.evaluate(y_true, y_score, case.scenario, sample_weight=weights)
    assert_same(found, case.call(cs.evaluate), exact=case.sample_weight is None)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", ["plain", "weights and costs"])
def test_awkward_scores_give_the_same_answer_from_bounded_ranges(monkeypatch, shape, kind):
    y_true, y_score = simulate(LARGE, shape)
    order = np.argsort(y_score) if shape in ("logits", "mostly zero") else slice(None)
    y_true, y_score = y_true[order], y_score[order]
    weights, amounts = np.random.default_rng(1).lognormal(2, 1, (2, LARGE))
    scenario, weights = (LIMITED, None) if kind == "plain" else (PER_ROW, weights)
    held = []

    def summarize_range(plan, index, pieces):
        held.append(sum(len(bucket["score"]) for piece in pieces for bucket in piece))
        return ranges.summarize_range(plan, index, pieces)

    monkeypatch.setattr(sample, "_MOST_ROWS_A_RANGE", 20_000)
    monkeypatch.setattr(shuffle, "summarize_range", summarize_range)
    found = cs.dask.evaluate(
        chunked(y_true),
        chunked(y_score),
        scenario,
        sample_weight=chunked(weights),
        cost_data={"amount": chunked(amounts)},
    )
    expected = cs.evaluate(
        y_true, y_score, scenario, sample_weight=weights, cost_data={"amount": amounts}
    )
    assert_same(found, expected, exact=weights is None)
    assert max(held) < 1.25 * 20_000


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("cuts", [0, 1, 31, 32, 300], ids="{} cuts".format)
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_rows_are_split_by_range_and_class(cuts, kind):
    y_true, y_score = simulate(3001, "logits")
    scores = y_score.round(2).astype(kind)
    falling = np.sort(np.random.default_rng(0).permutation(np.unique(scores))[:cuts])[::-1]
    buckets = 2 * np.sum((scores[:, None] < falling) * 1 + (scores[:, None] <= falling), 1) + y_true
    columns = scores, *(np.arange(6002).astype(x)[::2] for x in (np.uint8, np.int16, np.int64))
    partition = Rows(y_true).by_score_range(scores, falling.tolist())
    for column in columns:
        expected = [column[buckets == bucket].tolist() for bucket in range(4 * cuts + 2)]
        assert [array.tolist() for array in partition.split(column)] == expected


def test_a_tie_for_the_best_point_is_judged_against_the_least_cost_of_all(monkeypatch):
    """Each of the last rows saves 0.6 of the tolerance, so only the last two points tie."""
    costs = cs.Costs(fp=0, fn=[1, 0.6e-12, 0.6e-12, 0.6e-12, 0])
    rows = [1, 1, 1, 1, 0], [5.0, 4, 3, 2, 1]
    monkeypatch.setattr(sample, "_cuts", lambda _: [2.5])
    assert cs.dask.evaluate(*map(chunked, rows), costs).best.threshold == 3
    assert cs.evaluate(*rows, costs).best.threshold == 3


def frame(size=LARGE):
    y_true, y_score = simulate(size, "heavy ties")
    amounts = np.random.default_rng(1).lognormal(2, 1, size)
    labels = np.where(y_true, "fraud", "fine")
    return pd.DataFrame({"id": range(size), "y": labels, "s": y_score, "amount": amounts})


def evaluate_frame(evaluate, rows):
    return evaluate(rows.y, rows.s, PER_ROW, pos_label="fraud", cost_data=rows)


def test_series_with_empty_and_one_class_partitions():
    rows = frame().sort_values("y", ignore_index=True)
    lazy = dd.from_pandas(rows, 9)
    kept, lazy = (x[(x.id % 3 > 0) & (x.id > 60_000)] for x in (rows, lazy))
    assert_same(evaluate_frame(cs.dask.evaluate, lazy), evaluate_frame(cs.evaluate, kept))


def test_columns_of_every_kind_together():
    y_true, y_score = simulate(5000)
    weights = np.arange(5000) % 3
    scores = chunked(np.append(y_score, [-1] * 700), 900)
    found = cs.dask.evaluate(
        dd.from_pandas(pd.Series(y_true, dtype="Int8"), 3),
        scores[scores >= 0][:, None],  # of unknown sizes
        DISTRIBUTIONS[2],
        sample_weight=weights.tolist(),
    )
    assert_same(found, cs.evaluate(y_true, y_score, DISTRIBUTIONS[2], sample_weight=weights))


@pytest.mark.parametrize("label", [0, 1])
def test_one_class(label):
    rows = np.full(100, label), np.arange(100.0)
    with pytest.warns(cs.UndefinedMetricWarning):
        found, expected = cs.dask.evaluate(*map(chunked, rows)), cs.evaluate(*rows)
    assert_same(found, expected)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("y_score", math.nan, "y_score has NaN or a missing value at row 1"),
        ("y_true", 2, "y_true holds the labels 0.0, 1.0 and 2.0"),
        ("y_true", math.nan, "y_true has a missing value .* at row 1"),
        ("sample_weight", -1, "sample_weight has -1.0 at row 1"),
        ("amount", math.inf, r"cost_data\['amount'\] has inf at row 1"),
    ],
)
def test_a_bad_value_names_its_partition(column, value, message):
    columns = {
        name: np.arange(12.0) % 2 for name in ("y_true", "y_score", "sample_weight", "amount")
    }
    columns[column][9] = value
    lazy = {name: chunked(values, 4) for name, values in columns.items()}
    with pytest.raises(ValueError, match=f"In partition 2: {message}"):
        cs.dask.evaluate(scenario=PER_ROW, cost_data={"amount": lazy.pop("amount")}, **lazy)


@pytest.mark.parametrize(
    ("y_true", "y_score", "options", "message"),
    [
        ([-1, -1, 0, 0, 1, 1], range(6), {}, "partition 2: .* must hold two classes"),
        (list("aabb"), range(4), {}, "Say which is positive"),
        (list("aabb"), range(4), {"pos_label": "c"}, "pos_label is 'c'"),
        ([0, 1, 0], range(4), {}, "3 rows but y_score has 4"),
        ([], [], {}, "0 rows"),
        ([0, 1], np.ones((2, 2)), {}, "predict_proba"),
        ([0, 1, 1], range(3), {"sample_weight": np.zeros(3)}, "All 3 rows have weight zero"),
        ([0, 0, 0], range(3), {"scenario": cs.Scenario(prevalence=0.5)}, "only one"),
        ([0, 1], range(2), {"scenario": PER_ROW}, "Pass cost_data"),
    ],
)
def test_errors_of_the_whole(y_true, y_score, options, message):
    with pytest.raises(ValueError, match=message):
        cs.dask.evaluate(chunked(y_true, 2), chunked(y_score, 2), **options)


def test_local_runs_leave_no_files(tmp_path):
    with dask.config.set({"temporary-directory": tmp_path}):
        cs.dask.evaluate(*map(chunked, simulate(100)))
        weights = np.ones(LARGE)
        weights[LARGE // 2] = -1
        for _ in range(5):
            with pytest.raises(ValueError, match="0 or more"):
                cs.dask.evaluate(*map(chunked, simulate(LARGE)), sample_weight=chunked(weights))
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Without this the scheduler would still serve its API on the dashboard's usual port.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster


class TestOnACluster:
    @pytest.fixture(autouse=True)
    def client(self, cluster):
        with Client(cluster) as client:
            yield client

    def test_both_workers_sort(self, client):
        data = simulate(2 * LARGE)
        found = cs.dask.evaluate(*map(chunked, data), LIMITED)
        assert_same(found, cs.evaluate(*data, LIMITED))
        logs = client.run(lambda dask_worker: str(list(dask_worker.state.log)))
        assert ["costsweep-sort" in log for log in logs.values()] == [True, True]

    def test_columns_of_a_join_stay_together(self):
        rows = frame(40_000)
        left, right = (
            dd.from_pandas(rows[["id", "y"]], 4),
            dd.from_pandas(rows.drop(columns="y"), 5),
        )
        joined = left.merge(right, on="id", broadcast=False)
        assert_same(evaluate_frame(cs.dask.evaluate, joined), evaluate_frame(cs.evaluate, rows))

    def test_a_bad_value(self):
        with pytest.raises(ValueError, match="In partition 1: y_score has inf at row 0"):
            cs.dask.evaluate(chunked([0, 1], 1), chunked([0, math.inf], 1))

    def test_a_worker_killed_while_it_holds_pieces(self, client, tmp_path):
        y_true, y_score = simulate(2 * LARGE)
        weights, flag = np.arange(2 * LARGE) % 4, tmp_path / "killed"

        def fatal(block):
            """Only the second pass reads weights whose sizes are known."""
            from distributed import get_worker

            time.sleep(0.05)
            if any("costsweep-piece" in str(key) for key in list(get_worker().data)):
                try:
                    flag.touch(exist_ok=False)
                except FileExistsError:
                    return block
                os.kill(os.getpid(), signal.SIGKILL)
            return block

        before = set(client.run(os.getpid).values())
        lazy = chunked(weights).map_blocks(fatal, meta=weights[:0])
        found = cs.dask.evaluate(chunked(y_true), chunked(y_score), LIMITED, sample_weight=lazy)
        client.wait_for_workers(2)
        assert len(before - set(client.run(os.getpid).values())) == 1
        assert_same(found, cs.evaluate(y_true, y_score, LIMITED, sample_weight=weights))


class TestTheCommand:
    FLAGS = "--label Y --score s --pos-label fraud --fp-cost 3 --fn-cost amount --json"

    @pytest.fixture
    def run(self, tmp_path, monkeypatch, capsys):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(command, "_ROWS_A_PART", 2500)
        Path("data").mkdir()

        def on(flags):
            return main(f"evaluate data {self.FLAGS} {flags}".split()), *capsys.readouterr()

        return on

    @pytest.mark.parametrize("where", ["local", "a cluster"])
    def test_a_folder(self, run, request, where):
        rows = frame(10_000).sort_values("y", ignore_index=True)
        rows.loc[[5, 7777], "s"] = None
        rows[:4000].to_parquet("data/0.parquet", row_group_size=1000)
        rows[:0].to_parquet("data/1.parquet")
        rows[4000:].to_parquet("data/2.parquet")
        address = (
            where if where == "local" else request.getfixturevalue("cluster").scheduler_address
        )
        status, out, err = run(f"--scheduler {address} --drop-missing --report r.html")
        assert (status, "dropped 2 of 10,000" in err) == (0, True)
        found, expected = json.loads(out), json.loads(run("--drop-missing")[1])
        assert found["hull"] == expected["hull"]
        assert numbers(found["best"]) == pytest.approx(numbers(expected["best"]), rel=1e-12)
        assert Path("r.html").read_text("utf-8").count("<img") == 1
        Path("data/0.parquet").unlink()
        status, _, err = run(f"--scheduler {address}")
        assert status == 2
        assert re.fullmatch(r".*2.parquet, row 3778, column 's': no value.*\n", err)

    def test_labels_that_differ_between_files(self, run):
        for name in ("fine", "fraud", "unsure"):
            frame(10).assign(y=name).to_parquet(f"data/{name}.parquet")
        assert "unsure.parquet: 'unsure' is a third label" in run("--scheduler local")[2]

    def test_only_parquet(self, run):
        Path("data/0.parquet").write_text("y,s\n")
        assert "reads only Parquet" in run("--scheduler local")[2]
