"""How many threads a call may use."""

import functools
import math
import operator
import os
from pathlib import Path

# The kernel would use one thread anyway, so it is not worth asking the system.
_SMALL_INPUT = 1 << 16


def thread_limit(threads: int | None, rows: int) -> int:
    if threads is None:
        return 1 if rows < _SMALL_INPUT else available_cpus()
    if isinstance(threads, bool) or not hasattr(threads, "__index__"):
        raise TypeError(f"threads must be a whole number or None, not {threads!r}.")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}. None uses every CPU.")
    return min(operator.index(threads), rows)


def available_cpus() -> int:
    """The least of the affinity mask, the cgroup quota and ``OMP_NUM_THREADS``."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limits = [cpus or 1, cgroup_quota(), int(requested) if requested.isdecimal() else None]
    return min(limit for limit in limits if limit)


@functools.cache
def cgroup_quota(root: Path = Path("/")) -> int | None:
    """The tightest CPU quota on this process's cgroups and their parents, rounded up."""
    mount = root / "sys/fs/cgroup"
    quotas = []
    for entry in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = entry.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                quotas.append(_read(mount / folder / "cpu.max").split())
            elif "cpu" in controllers.split(","):
                files = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
                quotas.append([_read(mount / "cpu" / folder / file).strip() for file in files])
    limited = (quota for quota in quotas if len(quota) == 2 and all(map(str.isdecimal, quota)))
    return min((math.ceil(int(time) / int(period)) for time, period in limited), default=None)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
