"""How many cores this process may really use. Threads beyond a container's quota only get it throttled."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.floor(min([visible, *_quotas(root)])))


def _quotas(root: Path) -> Iterator[float]:
    """The quota, in cores, of this process's cgroup and of each one above it."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / controllers
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # version 1 or 2
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or the quota is "max"
                quota, period = map(int, " ".join((mount / folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield quota / period
