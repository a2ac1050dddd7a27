"""Ending `tune` at Ctrl-C or SIGTERM, without raising an exception.

An exception waits for native code such as torch's to return, and a library may then swallow it.
None is needed: the ledger is whole at every moment, and `cluster.watchdog` ends Ray once this process is gone.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from fairsearch.errors import Status

_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_SECONDS_FOR_LAST_WORDS = 2


@contextmanager
def exit_at_interrupt(last_words: str) -> Iterator[list[Callable[[], None]]]:
    """Yields a list for what must run before the exit. Enter it before any thread starts.

    Threads then inherit the blocked signals, so none but the waiting one has a system call cut short.
    """
    first: list[Callable[[], None]] = []
    ended, dismissed = threading.Event(), threading.Event()

    def wait() -> None:
        signal.sigwait(_SIGNALS)
        if not ended.is_set():
            _exit(first, last_words)
        dismissed.wait()  # A signal must not be sent to a thread that has ended.

    def wake(*_: object) -> None:
        signal.pthread_kill(waiter.ident or 0, signal.SIGTERM)

    with ExitStack() as stack:
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS))
        waiter = threading.Thread(target=wait, name="interrupt", daemon=True)
        waiter.start()
        for step in (waiter.join, dismissed.set, wake, ended.set):  # They run from last to first.
            stack.callback(step)
        for number in _SIGNALS:  # For a library that lifts the block, as multiprocessing does.
            stack.callback(signal.signal, number, signal.signal(number, wake))
        yield first


def _exit(first: list[Callable[[], None]], last_words: str) -> None:
    threading.Timer(_SECONDS_FOR_LAST_WORDS, os._exit, [Status.INTERRUPTED]).start()  # Nobody may be reading.
    try:
        for step in first:
            step()
        stderr = os.dup(2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The other threads run on until the exit.
        os.write(stderr, f"{last_words}\n".encode())
    finally:
        os._exit(Status.INTERRUPTED)
