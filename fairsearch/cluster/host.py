"""The child process in which a `RayPool` runs Ray. Its standard input is the connection to the pool.

The pool sends how to start. For each experiment it then sends a folder, jobs as (ticket, config, job), and None.
The host sends `Hardware`, (ticket, value) as jobs end, None as experiments end, log records and errors.
"""

import logging
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any
from unittest import mock

import psutil
import ray

from fairsearch.cluster.capacity import Workers
from fairsearch.cluster.trials import Experiment
from fairsearch.errors import FairsearchError


def main() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # The command blocks some, and Ray ends its processes with them.
    line = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Else Ray's processes would hold the connection open.
    sender = ThreadPoolExecutor(1)  # So that Tune goes on while the driver is too busy to read.

    def tell(message: object) -> None:
        sender.submit(line.send, message)

    logging.getLogger("fairsearch").addHandler(QueueHandler(SimpleNamespace(put_nowait=tell)))
    logging.getLogger("fairsearch").setLevel(logging.INFO)
    try:
        cluster, options, modules, scratch = line.recv()
        if cluster.address == "local":
            start_local(**options)
            threading.Thread(target=_exit_with_ray, daemon=True).start()
        else:
            _join(cluster.address, **options)
        workers = Workers(cluster, modules, tell)
        while True:
            Experiment(workers, line, scratch).run(line.recv())
            tell(None)
    except FairsearchError as error:
        tell(error)


def start_local(**resources: int) -> None:
    """Start a Ray without its API server. To stay on loopback, it needs `pool.LOOPBACK` from before its import.

    That server asks cloud metadata addresses where it is running, even with usage statistics off, and Ray has
    no switch for it. Should Ray rename what is patched here, starting fails, and nothing is sent.
    """
    with mock.patch("ray._private.node.Node.start_api_server"):
        # Naming the resources also keeps Ray from probing for TPUs, which it does through a metadata address.
        ray.init("local", resources={"TPU": 0}, include_dashboard=False, log_to_driver=False, **resources)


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
