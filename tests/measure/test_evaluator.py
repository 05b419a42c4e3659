import ctypes
import gc
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import costsweep as cs
from cases import cases, simulate
from costsweep._core.engine import curve_under
from costsweep._core.measures.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("ignore:The limits leave a region with no area")

SCENARIO = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), min_precision=0.15, max_alert_rate=0.5)


def models(rows, count):
    y_true, _ = simulate(rows)
    return y_true, np.random.default_rng(1).standard_normal((rows, count)) + y_true[:, None]


@given(cases())
def test_every_metric_gives_the_full_paths_bits(case):
    curve, scenario = curve_under(*case, None, None, None)
    for name, metric in METRICS.items():
        if name != "best_cost" or scenario.has_currency:
            options = {"metric": name, "sample_weight": case.sample_weight}
            evaluator = cs.Evaluator(case.y_true, case.scenario, **options)
            np.testing.assert_equal(evaluator(case.y_score), metric.score(curve, scenario))
            assert evaluator.greater_is_better == (name not in ("best_cost", "eer"))


@pytest.mark.parametrize("per_row", [False, True])
def test_many_weighted_rows_give_the_full_paths_bits(per_row):
    y_true, y_score = simulate(100_000)
    weights, amounts = np.random.default_rng(1).lognormal(size=(2, 100_000))
    scenario = cs.Costs(tp=0.1, fp=1, fn=9 * amounts) if per_row else SCENARIO
    result = cs.evaluate(y_true, y_score, scenario, sample_weight=weights)
    expected = result.best.cost if per_row else result.partial_voros
    assert cs.Evaluator(y_true, scenario, sample_weight=weights)(y_score) == expected


@pytest.mark.parametrize(
    "arrange",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x.astype(">f8"),
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: pytest.importorskip("polars").DataFrame(x),
        lambda x: dict(enumerate(x.T)),
    ],
)
@pytest.mark.parametrize("threads", [1, 3])
def test_many_takes_any_layout(arrange, threads):
    y_true, scores = models(6000, 19)
    evaluator = cs.Evaluator(y_true, SCENARIO, threads=threads)
    expected = [cs.evaluate(y_true, column, SCENARIO).partial_voros for column in scores.T]
    assert evaluator.many(arrange(scores)).tolist() == expected


def test_many_with_no_models_or_bad_scores():
    y_true, scores = models(6000, 19)
    evaluator = cs.Evaluator(y_true, threads=2)
    assert evaluator.many(scores[:, :0]).shape == (0,)
    for bad in (scores.T, scores[:, 0]):
        with pytest.raises(ValueError, match=r"needs \(6000, models\)"):
            evaluator.many(bad)
    scores[5, 11] = np.nan
    with pytest.raises(ValueError, match=r"scores\[:, 11\] has NaN .* at row 5"):
        evaluator.many(scores)
    with pytest.raises(ValueError, match="y_score has 3"):
        evaluator([1, 2, 3])


def test_bad_rows_are_found_when_it_is_made():
    with pytest.raises(ValueError, match="two classes"):
        cs.Evaluator([0, 1, 2])
    with pytest.raises(ValueError, match="no currency"):
        cs.Evaluator([0, 1], metric="best_cost")


def test_it_keeps_its_own_rows_and_can_be_pickled():
    y_true, weights, data = np.array(["a", "b", "a"]), np.ones(3), {"amount": np.array([9.0, 1, 4])}
    options = {"sample_weight": weights, "pos_label": "a", "cost_data": data}
    evaluator = cs.Evaluator(y_true, cs.Costs(fp=6, fn="amount"), **options)
    y_true[:], weights[:], data["amount"][:] = "b", 0, 0
    for twin in (evaluator, pickle.loads(pickle.dumps(evaluator))):
        assert twin([3, 2, 1]) == 4 / 3
        assert repr(twin).startswith("<Evaluator of best_cost on 3 rows")


def test_threads_can_share_one():
    y_true, scores = models(20_000, 40)
    expected = cs.Evaluator(y_true, SCENARIO).many(scores).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(cs.Evaluator(y_true, SCENARIO), scores.T)) == expected


@pytest.fixture
def python_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()


@pytest.fixture
def native_bytes():
    """Asks malloc, since the process's size also counts what is freed but kept."""
    process = ctypes.CDLL(None) if sys.platform == "linux" else None
    if count := getattr(process, "__sanitizer_get_current_allocated_bytes", None):
        count.restype = ctypes.c_size_t
    elif mallinfo := getattr(process, "mallinfo2", None):

        class Info(ctypes.Structure):
            _fields_ = (("counts", ctypes.c_size_t * 10),)

        mallinfo.restype = Info

        def count():
            counts = mallinfo().counts
            return counts[4] + counts[7]  # hblkhd and uordblks: mapped, and in the heap

    else:
        pytest.skip("only glibc 2.33 or later and AddressSanitizer are asked what is in use")
    process.malloc.restype = ctypes.c_void_p
    before, block, after = count(), process.malloc(10**6), count()
    process.free(ctypes.c_void_p(block))
    if after - before < 10**6 / 2:
        pytest.skip("another allocator has replaced the one that counts")
    return count


@pytest.mark.parametrize("counter", ["python_bytes", "native_bytes"])
def test_calls_leave_nothing_behind(request, counter):
    y_true, y_score = simulate(50)
    evaluators = [cs.Evaluator(y_true, cs.Costs(fp=1, fn=9), metric=name) for name in METRICS]
    in_use, sizes = request.getfixturevalue(counter), []
    for _ in range(2 if counter == "python_bytes" else 4):
        for evaluator in evaluators * 300:
            evaluator(y_score)
        # The interpreter's free lists and attribute cache fill slowly, up to a bound.
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        sizes.append(in_use())
    # A leak shows in every round, unlike a table that the interpreter enlarges once.
    assert np.median(np.diff(sizes)) < 8 * 300


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_many(threads):
    """The work would take many minutes, so the program ends only if the signal stops it."""
    program = f"""
import os, signal, threading, numpy as np, costsweep as cs
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
evaluator = cs.Evaluator(rng.random(1_000_000) < 0.1, metric="auc", threads={threads})
scores = np.broadcast_to(rng.random((1_000_000, 1)), (1_000_000, 50_000))
try:
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    evaluator.many(scores)
except KeyboardInterrupt:
    others = set(threading.enumerate()) - {{threading.main_thread()}}
    print("stopped", sum(not isinstance(thread, threading.Timer) for thread in others))
"""
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60
    )
    assert (run.stdout, run.stderr) == ("stopped 0\n", "")
