"""MLflow's own UI, on loopback."""

import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import NoReturn

from fairsearch.cluster import watchdog as watchdog
from fairsearch.errors import FairsearchError, InputError
from fairsearch.tracking.store import PRIVATE, Store

HOST = "127.0.0.1"
_START_SECONDS = 180


def serve_ui(store: Store, port: int | None, ready: Callable[[str], None]) -> NoReturn:
    """Until interrupted. `ready` gets the address once it answers. Without `port`, the first free one from 5000."""
    port = _free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "ui", "--workers", "1", "--host", HOST, "--port", str(port)]
    env = PRIVATE | dict(os.environ) | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        places = ["--backend-store-uri", store.uri, "--artifacts-destination", str(scratch)]
        # Only the server holds the other end, so ours can be read once the server has ended.
        ours, theirs = map(stack.enter_context, Pipe())
        # The watchdog ends the server however this process ends, as when its terminal is closed.
        stack.enter_context(watchdog.watched([*command, *places], scratch, env, theirs.fileno()))
        theirs.close()
        deadline = time.monotonic() + _START_SECONDS
        while not ours.poll(0.2) and time.monotonic() < deadline:
            if _answers(port):
                ready(f"http://{HOST}:{port}")
                ours.poll(None)
        said = (scratch / watchdog.LOG).read_text(errors="replace")[-1500:]
        raise FairsearchError(f"The MLflow UI has ended, or did not start. It said:\n{said}")


def _free_port(wanted: int | None) -> int:
    for port in range(5000, 5100) if wanted is None else [wanted]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)):
            return port
    raise InputError(f"The port {wanted or 5000} is taken, or not allowed. Choose another with --port.")


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False
