import os

import pytest

from costsweep._spec import threads


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"self": "0::/", "cpu.max": "max 100000"}, None),
        ({"self": "0::/", "cpu.max": "150000 100000"}, 2),
        ({"self": "0::/a/b", "a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        (
            {
                "self": "4:cpu,cpuacct:/x",
                "cpu/cpu.cfs_quota_us": "5",
                "cpu/cpu.cfs_period_us": "10",
            },
            1,
        ),
        ({"self": "4:cpu:/", "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, None),
    ],
)
def test_cgroup_quota(tmp_path, files, expected):
    for name, text in files.items():
        path = tmp_path / ("proc/self/cgroup" if name == "self" else f"sys/fs/cgroup/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert threads.cgroup_quota(tmp_path) == expected


@pytest.mark.parametrize(
    ("quota", "omp", "expected"),
    [(None, "", 8), (4, "", 4), (4, "3", 3), (None, "2,1", 2), (None, "99", 8), (None, "0", 8)],
)
def test_the_default_is_the_tightest_limit(monkeypatch, quota, omp, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(threads, "cgroup_quota", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    assert threads.thread_limit(None, 10**6) == expected
    assert threads.thread_limit(None, 1000) == 1
    assert threads.thread_limit(5, 10**6) == 5
