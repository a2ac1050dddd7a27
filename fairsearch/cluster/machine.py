"""What this machine has, without starting Ray."""

import resource
from pathlib import Path

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    """Those that this process may use, under `taskset`, Slurm or a container's quota."""
    import joblib

    return joblib.cpu_count()


def memory() -> int:
    """The bytes that this process may use, under `ulimit -v` or a container's limit."""
    import psutil

    stated = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.is_file()]
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_AS)[0]]
    return min(limit for limit in (*limits, *map(int, filter(str.isdigit, stated))) if limit > 0)


def gpus() -> int:
    """Those that torch can use. If it cannot use those that are there, a warning says what to install."""
    from fairsearch.training.devices import best_device, usable_gpus

    return usable_gpus() if best_device() == "cuda" else 0
