"""The child process in which a `RayPool` runs Ray. Its standard input is the connection to the pool.

The pool sends how to start. For each experiment it then sends a folder, jobs as (ticket, config, job), and None.
The host sends `Hardware`, (ticket, value) as jobs end, None as experiments end, log records and errors.
"""

import gc
import logging
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import psutil
import ray

from fairsearch.cluster.capacity import Workers
from fairsearch.cluster.trials import Experiment
from fairsearch.config.cluster import ClusterFile
from fairsearch.errors import FairsearchError

_MOST_WARM_WORKERS = 16
"""Each holds torch in memory, whether or not the search has work for it."""
_MOST_SECONDS_TO_WARM = 30


def main() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # The command blocks some, and Ray ends its processes with them.
    gc.freeze()  # The libraries' objects, which every collection would go through again.
    gc.enable()
    line = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Else Ray's processes would hold the connection open.
    sender = ThreadPoolExecutor(1)  # So that Tune goes on while the driver is too busy to read.

    def tell(message: object) -> None:
        sender.submit(line.send, message)

    logging.getLogger("fairsearch").addHandler(QueueHandler(SimpleNamespace(put_nowait=tell)))
    logging.getLogger("fairsearch").setLevel(logging.INFO)
    try:
        cluster, options, modules, scratch = line.recv()
        warm = cluster.address == "local" and _has_a_worker_for_each_core(cluster, options["num_cpus"])
        if cluster.address == "local":
            start_local(**options, warm=warm)
            threading.Thread(target=_exit_with_ray, daemon=True).start()
        else:
            _join(cluster.address, **options)
        workers = Workers(cluster, modules, tell)
        _await_warm(options["num_cpus"] if warm else 0, scratch)
        while True:
            Experiment(workers, line, scratch).run(line.recv())
            tell(None)
    except FairsearchError as error:
        tell(error)


def start_local(*, warm: bool = False, **resources: int) -> None:
    """Start a Ray without its API server. To stay on loopback, it needs `pool.LOOPBACK` from before its import.

    That server asks cloud metadata addresses where it is running, even with usage statistics off, and Ray has
    no switch for it. Should Ray rename what is patched here, starting fails, and nothing is sent.

    With `warm`, a worker for each core imports its libraries at once, while the driver prepares the data.
    """
    config: dict[str, Any] = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}
    if warm:
        # Ray ends idle workers once all cores are reserved, which Tune does just before it asks for them.
        config |= {"preload_python_modules": ["fairsearch.cluster.warm"], "kill_idle_workers_interval_ms": 0}
    else:
        config |= {"enable_worker_prestart": False, "prestart_worker_first_driver": False}
    # Tune's actors ask for an environment of their own, for which Ray would start other workers, by way of one
    # more Python. Here they inherit all of it anyway.
    mock.patch.multiple("ray.tune.execution.class_cache", DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=()).start()
    # The monitors serve an autoscaler and the forwarding of logs, which a local search has no use for.
    unstarted: dict[str, Any] = dict.fromkeys(("start_api_server", "start_monitor", "start_log_monitor"), mock.DEFAULT)
    with mock.patch.multiple("ray._private.node.Node", **unstarted):
        # Naming the resources also keeps Ray from probing for TPUs, which it does through a metadata address.
        quiet = {"resources": {"TPU": 0}, "include_dashboard": False, "log_to_driver": False}
        ray.init("local", **quiet, _system_config=config, **resources)


def _has_a_worker_for_each_core(cluster: ClusterFile, cores: int) -> bool:
    limit = _MOST_WARM_WORKERS if cluster.max_workers == "auto" else min(cluster.max_workers, _MOST_WARM_WORKERS)
    return cluster.cpus_per_worker == 1 and not cluster.gpus_per_worker and cores <= limit


def _await_warm(count: int, scratch: Path) -> None:
    """Asked for an actor while its workers are still importing, Ray would start more of them."""
    deadline = time.monotonic() + _MOST_SECONDS_TO_WARM
    while len(list(scratch.glob("*.warm"))) < count and time.monotonic() < deadline:
        time.sleep(0.02)


def _join(address: str, runtime_env: dict[str, Any]) -> None:
    try:
        if address != "auto":  # Ray itself would try for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address, runtime_env=runtime_env, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, OverflowError, ray.exceptions.RayError) as error:
        reason = " ".join(str(error).split())[:300]
        raise FairsearchError(
            f"Cannot join the Ray cluster at {address!r} ({reason}). Run fairsearch on a node of a running "
            "cluster, with that cluster's token, or set 'address: local'."
        ) from error


def _exit_with_ray() -> None:
    """Ray itself would wait a minute for its dead processes to come back."""
    vital = [child for child in psutil.Process().children() if child.name() in ("gcs_server", "raylet")]
    while all(process.status() != psutil.STATUS_ZOMBIE for process in vital):
        time.sleep(0.2)
    os._exit(1)
