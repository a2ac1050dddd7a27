"""What this machine has and how to use it, without starting Ray."""

import ctypes
import platform
import resource
from pathlib import Path

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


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


def keep_freed_memory() -> None:
    """For this whole process. glibc would hand a step's tensors back to the system, and fault them in at the next."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def gpus() -> int:
    """Those that torch can use. If it cannot use those that are there, a warning says what to install."""
    from fairsearch.training.devices import best_device, usable_gpus

    return usable_gpus() if best_device() == "cuda" else 0
