"""Runs a command in a session of its own, and ends all of that session when the caller is done or dead.

Ray's agents outlive a driver that is killed, and a node that is stopped while it starts. So a small process, the
watchdog, waits beside them. This file is also its script, so it imports nothing of fairsearch.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

LOG = "host.log"
_MOST_SECONDS = 5


@contextmanager
def watched(command: list[str], scratch: Path, env: Mapping[str, str], stdin: int) -> Iterator[None]:
    """The command reads `stdin` and writes to `scratch / LOG`. The folder goes when the command does."""
    watchdog = [sys.executable, "-P", __file__, str(scratch), str(stdin), *command]
    with (scratch / LOG).open("wb") as log:
        process = subprocess.Popen(
            watchdog, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env, pass_fds=[stdin], start_new_session=True
        )
    try:
        yield
    finally:
        process.communicate(b"\n")  # Closing the pipe would not do: a caller's forks hold it open too.


def _end_session() -> bool:
    """Kill the other processes of the watchdog's session, and say whether there were any."""
    found = False
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == os.getpid() != process.pid and process.status() != psutil.STATUS_ZOMBIE:
                process.kill()
                found = True
    return found


def _keep(scratch: str, stdin: str, *command: str) -> None:
    child = subprocess.Popen(command, stdin=int(stdin))
    os.close(int(stdin))
    os.read(0, 1)
    deadline = time.monotonic() + _MOST_SECONDS
    while _end_session() and time.monotonic() < deadline:
        time.sleep(0.02)
    child.poll()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _keep(*sys.argv[1:])
