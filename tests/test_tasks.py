"""Work on threads, when the system is out of them and when the process forks."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import costsweep as cs
from cases import simulate
from costsweep._core.threads import run_batches


def test_work_gets_done_when_no_thread_can_start(monkeypatch):
    y_true, y_score = simulate(10_000)
    refusals = []

    def results(threads):
        many = cs.Evaluator(y_true, threads=threads).many({"a": y_score, "b": -y_score})
        return list(many), cs.bootstrap(y_true, y_score, resamples=2000, seed=0, threads=threads)

    def refuse(thread):
        refusals.append(thread)
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert results(threads=4) == results(threads=1)
    assert len(refusals) >= 2


def test_the_error_is_the_first_batchs_whichever_comes_sooner():
    later_failed = threading.Event()

    def work(batch):
        if batch == 0:
            assert later_failed.wait(10)
        later_failed.set()
        raise ValueError(f"batch {batch}")

    with pytest.raises(ValueError, match="batch 0"):
        run_batches(work, [0, 1], workers=2)


def run(program, **options):
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60, **options
    )
    return done.stdout


def test_numpy_imports_nothing_in_the_middle_of_a_call():
    """A child that was forked just then would hang on its own call."""
    program = """
import sys, numpy as np, costsweep as cs
y_true, y_score = np.arange(9000) % 3 == 0, np.arange(9000.0)
before = set(sys.modules)
cs.Evaluator(y_true, threads=2).many(np.stack([y_score, -y_score], axis=1))
cs.compare(y_true, {"a": y_score}, cs.Costs(fp=1, fn=2), by=y_score // 3000, resamples=9, threads=2)
policy = cs.select(y_true, y_score, cs.Costs(fp=1, fn=2))
policy.evaluate(y_true, y_score, resamples=9, threads=2).explain()
print(sorted(set(sys.modules) - before))
"""
    assert run(program) == "[]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_fork_waits_for_a_lazy_import(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import __main__, time\n__main__.begun.set()\ntime.sleep(0.5)"
    )
    program = """
import os, signal, threading
from costsweep._core.imports import import_lazily
begun = threading.Event()
threading.Thread(target=import_lazily, args=["slow"]).start()
begun.wait()
if (child := os.fork()) == 0:
    signal.alarm(5)
    import_lazily("slow")
    os._exit(0)
print(os.waitpid(child, 0)[1])
"""
    assert run(program, cwd=tmp_path) == "0\n"


def test_many_groups_have_the_same_intervals_on_any_number_of_threads():
    (y_true, y_score), options = simulate(6000), {"by": np.arange(6000) % 40, "seed": 0}
    policy = cs.Policy.at(0.6, cs.Costs(fp=1, fn=9))
    one, three = (
        policy.evaluate(y_true, y_score, resamples=1000, threads=threads, **options)
        for threads in (1, 3)
    )
    assert one.to_dict() == three.to_dict()
