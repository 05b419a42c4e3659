"""Ctrl-C in the middle of the kernel's work.

Signals come from a timer of CPU time and work is measured in CPU time, so that a busy machine
changes nothing.
"""

import contextlib
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import costsweep as cs
from costsweep._core.engine import Resampler, Rows, resolve
from costsweep._core.threads import run_batches

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")

COSTS = cs.Costs(fp=1, fn=5)
# The kernel looks for a signal every 0.1 s. Uninterrupted, the slow calls take several seconds.
MOST_SECONDS = 1


@contextlib.contextmanager
def signalled(handler, after, every=0):
    previous = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, after, every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def check_ctrl_c_stops(call, after=0.3):
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler, after):
        call()
    assert time.process_time() - start < after + MOST_SECONDS


def snooze(episodes, **budget):
    """Return a call whose scores rise in each episode, so that each threshold moves every alert."""
    row = np.arange(2000 * episodes)
    scenario = cs.Scenario(COSTS, episode="stay", time="time", snooze=2, **budget)
    columns = {"stay": row // 2000, "time": row}
    return lambda: cs.best_point(row % 7 == 0, row % 2000 / 1, scenario, cost_data=columns)


def noisy(size):
    rng = np.random.default_rng(0)
    y_true = rng.random(size) < 0.3
    return y_true, rng.standard_normal(size) + y_true


@pytest.mark.parametrize(
    "budget", [{}, {"max_alerts": 10**5, "per": 10**7, "queue": "arrival"}], ids=["alone", "budget"]
)
def test_ctrl_c_stops_the_snooze(budget):
    before = snooze(2, **budget)()
    check_ctrl_c_stops(snooze(500, **budget))
    assert snooze(2, **budget)() == before


@pytest.mark.parametrize("queue", ["arrival", "ranked"])
def test_ctrl_c_stops_a_queue(queue):
    size = 20_000_000
    y_true, y_score = noisy(size)
    scenario = cs.Scenario(COSTS, max_alerts=size // 2, per=size, time="time", queue=queue)
    columns = {"time": np.arange(size)}
    check_ctrl_c_stops(lambda: cs.best_point(y_true, y_score, scenario, cost_data=columns), after=1)


def test_ctrl_c_stops_confidence_bounds():
    y_true, y_score = noisy(10_000_000)
    scenario = cs.Scenario(COSTS, min_precision=0.3, max_alert_rate=0.5, prevalence=(0.1, 0.2))
    model, curve = Rows(y_true, scenario, threads=1).scored_with_curve(y_score)
    resolved = resolve(scenario, curve.totals)
    check_ctrl_c_stops(lambda: curve.with_robust_confidence(resolved, 0.05, model, None))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_large_batch_of_resamples(monkeypatch, threads):
    y_true, y_score = noisy(50_000)
    options = {"metric": "auc", "seed": 0, "threads": threads}
    before = cs.bootstrap(y_true, y_score, resamples=99, **options)
    measure = Resampler.measure
    with monkeypatch.context() as patch:
        patch.setattr(Resampler, "measure", lambda x, seeds: measure(x, np.resize(seeds, 10**5)))
        check_ctrl_c_stops(lambda: cs.bootstrap(y_true, y_score, resamples=999, **options))
    assert cs.bootstrap(y_true, y_score, resamples=99, **options) == before


def test_ctrl_c_stops_the_kernel_in_every_thread_of_a_pool():
    slow, threads = snooze(500), threading.active_count()
    check_ctrl_c_stops(lambda: run_batches(lambda _: slow(), range(4), workers=2))
    assert threading.active_count() == threads


def test_ctrl_c_stops_a_pool_within_a_pool():
    slow = snooze(500)
    check_ctrl_c_stops(
        lambda: run_batches(lambda _: run_batches(lambda _: slow(), range(2), 2), range(2), 2)
    )


def test_ctrl_c_leaves_another_threads_call_alone():
    unrelated, slow = snooze(25), snooze(500)
    with ThreadPoolExecutor(2) as pool:
        alone, pooled = (
            pool.submit(unrelated),
            pool.submit(run_batches, lambda _: unrelated(), range(2), 2),
        )
        with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler, 0.2):
            run_batches(lambda _: slow(), range(2), workers=2)
        assert [alone.result(), *pooled.result()] == [unrelated()] * 3


def test_a_handler_that_does_not_raise_runs_and_the_call_goes_on():
    call, short, answers = snooze(80), snooze(1), []
    with signalled(lambda *_: answers.append(short()), after=0.01, every=0.1):
        found = call()
    assert found == call()
    assert len(answers) >= 3
    assert answers == [short()] * len(answers)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_sort_that_was_stopped_is_made_again(threads):
    """A curve under an alerting rule sorts its plain curve on first use, and then keeps it."""
    size = 30_000_000
    y_true, y_score = noisy(size)
    scenario = cs.Scenario(cs.Costs(fp=1, fn="amount"), max_alerts=5, per="day")
    columns = {"day": np.zeros(size, np.int8), "amount": np.full(size, 5, np.int8)}
    curve = Rows(y_true, scenario, cost_data=columns, threads=threads).curve(y_score)
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler, 0.01):
        curve.without_rule()
    start = time.process_time()
    point = curve.without_rule().at(0.5)
    assert time.process_time() - start > 0.05  # so the first sort did not run to its end
    assert (point.tp, point.fp) == ((y_score[y_true] >= 0.5).sum(), (y_score[~y_true] >= 0.5).sum())
