"""Logging beside the search. MLflow may be slow or down; training never waits for it."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsearch.progress import Progress, silent
from fairsearch.search.records import MlflowNote
from fairsearch.search.results import Results
from fairsearch.tracking.store import Store, quieten

if TYPE_CHECKING:
    from fairsearch.tracking.mirror import Mirror

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30
_STALL_SECONDS = 90


class _ClosedError(Exception):
    pass


class Tracker:
    """One thread that does all the writing for one search."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.mirror: Mirror | None = None
        self.latest: Results | None = None
        self.tasks: queue.SimpleQueue[tuple[Callable[[Mirror], Any], Future[Any]] | None] = queue.SimpleQueue()
        self.step, self.last_step = (0, 0), time.monotonic()
        self.retry_at = 0.0
        self.closed = self.warned = False
        # MLflow imports polars if it is there. scikit-learn looks it up without importing it, and would fail on
        # finding it half imported by the thread.
        with suppress(ImportError):
            import polars  # noqa: F401
        # A daemon, so that a call that hangs cannot keep the command from ending.
        self.thread = threading.Thread(target=self._work, name="mlflow", daemon=True)
        self.thread.start()
        self._submit(lambda mirror: None)

    def update(self, results: Results) -> None:
        """Returns at once. Of the updates that pile up, only the latest is logged."""
        self.latest = results
        if time.monotonic() >= self.retry_at:
            self._submit(self._sync_latest)

    def finish(self, results: Results, progress: Progress = silent) -> MlflowNote | None:
        """Make MLflow exact, and return the runs' ids; None if it cannot be reached."""
        self.latest = None

        def sync(mirror: "Mirror") -> MlflowNote:
            mirror.sync(results, final=True)
            if self.store.server:
                log.info("Compare the configurations in MLflow: %s%s", self.store.server, mirror.page(results))
            return mirror.run_ids()

        return self._wait(self._submit(sync), progress)

    def attach(self, files: Sequence[Path]) -> None:
        self._wait(self._submit(lambda mirror: mirror.attach(files)), silent)

    def close(self) -> None:
        self.closed = True
        self.tasks.put(None)
        self.thread.join(1)

    def _sync_latest(self, mirror: "Mirror") -> None:
        results, self.latest = self.latest, None
        if results is not None:
            mirror.sync(results, final=False)

    def _submit(self, task: Callable[["Mirror"], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self.tasks.put((task, future))
        return future

    def _wait(self, future: Future[Any], progress: Progress) -> Any:
        self.last_step, shown = time.monotonic(), 0
        while time.monotonic() - self.last_step < _STALL_SECONDS:
            try:
                value = future.result(0.5)
            except TimeoutError:
                if self.step[1] > 100:
                    progress("Logging to MLflow", self.step[0], shown := self.step[1])
            else:
                if shown:
                    progress("Logging to MLflow", shown, shown)
                return value
        self._warn(f"no answer for {_STALL_SECONDS} s")
        return None

    def _work(self) -> None:
        while (entry := self.tasks.get()) and not self.closed:
            task, future = entry
            value = None
            try:
                if task != self._sync_latest or (self.latest and time.monotonic() >= self.retry_at):
                    value = task(self._connect())
            except _ClosedError:
                return
            except Exception as error:  # MLflow lets its databases' and HTTP libraries' errors through.
                self.mirror, self.retry_at = None, time.monotonic() + _RETRY_SECONDS
                self._warn(self.store.cause(error))
            future.set_result(value)

    def _connect(self) -> "Mirror":
        if self.mirror is None:
            quieten()
            from fairsearch.tracking.mirror import Mirror

            self.mirror = Mirror(self.store, self._on_step)
        return self.mirror

    def _on_step(self, done: int, total: int) -> None:
        if self.closed:
            raise _ClosedError
        self.step, self.last_step = (done, total), time.monotonic()

    def _warn(self, cause: str) -> None:
        if not self.warned and not self.closed:
            self.warned = True
            again = "`fairsearch tune`" if self.store.remote else "`fairsearch tune` or `fairsearch ui`"
            log.warning(
                "Cannot log to MLflow at %s (%s). Nothing is lost: the next %s catches up.", self.store, cause, again
            )
