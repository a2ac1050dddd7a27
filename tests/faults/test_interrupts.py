"""Ctrl-C and SIGTERM, on real processes."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import ENDLESS, family, running, survivors, wait_for

RESUME = "Interrupted. Finished work is saved; run the same command to resume.\n"

# Stands in for a search, after the lines that a test puts at {}.
STUBBORN = """
import contextlib, hashlib, os, signal, fairsearch
from fairsearch.cli.main import main
def tune_all(*arguments, watcher, **options):
    {}
    print("working", flush=True)
    while True:
        with contextlib.suppress(BaseException):
            hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # Minutes in native code.
fairsearch.tune_all = tune_all
main()"""

FROM_PYTHON = """
import fairsearch, psutil, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # Below a shell's background job, it is ignored.
try:
    fairsearch.tune("toy.yaml")
except KeyboardInterrupt:
    print("left:", [each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE])
print(fairsearch.tune("toy.yaml").finished)
"""


def stubborn(lines="pass", **options):
    return running([sys.executable, "-c", STUBBORN.format(lines), "tune", "any.yaml"], **options)


def arguments_below(driver):
    found = []
    for process in family(driver):
        with suppress(psutil.Error):
            found += process.cmdline()
    return found


def has_started(driver, program):
    return any(argument.endswith(program) and "=" not in argument for argument in arguments_below(driver))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_native_code_and_swallowed_exceptions_do_not_hold_up_an_interrupt(number):
    with stubborn() as driver:
        assert driver.stdout.readline() == "working\n"
        driver.send_signal(number)
        assert (driver.communicate(timeout=10)[1], driver.returncode) == (RESUME, 130)


def test_an_interrupt_ends_tune_after_a_library_has_unblocked_it():
    with stubborn("signal.pthread_sigmask(signal.SIG_SETMASK, []); signal.raise_signal(signal.SIGINT)") as driver:
        assert (driver.communicate(timeout=60)[1], driver.returncode) == (RESUME, 130)


def test_an_interrupt_ends_tune_when_nobody_reads_its_messages():
    with stubborn("import fcntl; os.write(2, bytes(fcntl.fcntl(2, fcntl.F_GETPIPE_SZ)))") as driver:
        assert driver.stdout.readline() == "working\n"
        driver.terminate()
        assert driver.wait(10) == 130


def test_a_terminal_gets_its_cursor_back():
    ours, theirs = pty.openpty()
    with stubborn("watcher.progress('Encoding', 1, 2)", stderr=theirs, env=os.environ | {"TERM": "xterm"}) as driver:
        os.close(theirs)
        assert driver.stdout.readline() == "working\n"
        driver.send_signal(signal.SIGINT)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert shown.rindex(b"\x1b[?25l") < shown.rindex(b"\x1b[?25h") < shown.index(b"Interrupted.")


@pytest.mark.slow
@pytest.mark.parametrize(
    "send",
    [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)],
    ids=["Ctrl-C", "SIGTERM"],
)
@pytest.mark.parametrize("moment", ["gcs_server", "agent.py", "training"])
def test_an_interrupt_stops_promptly_leaves_nothing_and_says_how_to_resume(cli, search_file, send, moment):
    with cli.start("tune", "toy.yaml", *ENDLESS) as driver:
        wait_for(lambda: list(cli.folder.glob("runs/toy/states/*")) or has_started(driver, moment))
        processes, arguments = family(driver), arguments_below(driver)
        send(driver.pid)
        errors = driver.communicate(timeout=10)[1]
    assert driver.returncode == 130, errors
    assert errors.endswith(RESUME)
    assert "Traceback" not in errors
    assert wait_for(lambda: not survivors(processes), 10)
    (scratch,) = {Path(each) for each in arguments if Path(each).name.startswith("fairsearch-") and "=" not in each}
    assert not scratch.exists()


@pytest.mark.slow
def test_in_python_ctrl_c_while_ray_starts_leaves_nothing_and_the_next_call_works(search_file):
    with running([sys.executable, "-c", FROM_PYTHON], cwd=search_file.parent, stdin=subprocess.DEVNULL) as caller:
        wait_for(lambda: has_started(caller, "gcs_server"))
        os.killpg(caller.pid, signal.SIGINT)
        output, errors = caller.communicate(timeout=300)
    assert (output, caller.returncode) == ("left: []\nTrue\n", 0), errors
