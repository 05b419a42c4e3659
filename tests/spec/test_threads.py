import os

import joblib
import pytest

from costsweep._core import threads


@pytest.mark.parametrize(
    ("cpus", "omp", "expected"),
    [(8, "", 8), (4, "", 4), (4, "3", 3), (8, "2,1", 2), (8, "99", 8), (8, "0", 8)],
)
def test_the_default_is_the_tightest_limit(monkeypatch, cpus, omp, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cpus)
    monkeypatch.setattr(os, "getpid", lambda: -cpus)  # a new process asks again
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    assert threads.thread_limit(None, 10**6) == expected
    assert threads.thread_limit(None, 1000) == 1
    assert threads.thread_limit(5, 10**6) == 5
