"""The cores and memory that this process may use, including a container's limits."""

import math
import os
from pathlib import Path

import psutil

CGROUP_ROOT = Path("/sys/fs/cgroup")


def _read_limits(root: Path, *names: str) -> list[int]:
    """Return the non-negative integers in the cgroup files `names`. They write no limit as max or -1."""
    tokens = [
        token for name in names if (root / name).is_file() for token in (root / name).read_text().split()
    ]
    return [int(token) for token in tokens if token.isdigit()]


def get_core_count(root: Path = CGROUP_ROOT) -> int:
    """Return the number of usable cores, limited by the CPU quota of the cgroup at `root`."""
    core_count = os.process_cpu_count() or 1  # respects the affinity mask, but not a container's quota
    match _read_limits(root, "cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        case [quota, period]:
            return min(core_count, math.ceil(quota / period))
    return core_count


def get_memory_limit(root: Path = CGROUP_ROOT) -> int:
    """Return the physical memory in bytes, limited by the cgroup at `root`."""
    return min(
        [psutil.virtual_memory().total, *_read_limits(root, "memory.max", "memory/memory.limit_in_bytes")]
    )
