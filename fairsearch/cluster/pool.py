"""The workers of a cluster file, as a `Pool`.

Ray runs in a child process, the host, so that its signal handlers, settings, output and crashes stay out of the
caller's. The host imports Ray as soon as the pool is entered, and starts or joins a cluster when it is told to.
"""

import logging
import os
import pickle
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle

from fairsearch.cluster import machine, watchdog
from fairsearch.cluster.jobs import Failure, Hardware, Job, Local, Shared, TrialSpec
from fairsearch.cluster.scratch import scratch_folder
from fairsearch.cluster.sharing import Stored, StoredPath, source_paths
from fairsearch.config.cluster import ClusterFile
from fairsearch.errors import FairsearchError

log = logging.getLogger(__name__)

T = TypeVar("T")

PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled", "RAY_ENABLE_AUTO_CONNECT": "0"}
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_HOST = [sys.executable, "-P", "-c", "import gc; gc.disable(); from fairsearch.cluster.host import main; main()"]
_DIED = Failure("its worker died, perhaps for lack of memory", died=True)


class RayPool:
    def __init__(self, cluster: ClusterFile) -> None:
        self.cluster, self.address, self.runtime_env = cluster, cluster.where, {}
        if (ray := sys.modules.get("ray")) and ray.is_initialized():  # The caller's session, which the host joins.
            context = ray.get_runtime_context()
            self.address, self.runtime_env = context.gcs_address, dict(context.runtime_env)
        self.own, self.started, self.in_experiment, self.tickets = self.address == "local", False, False, 0
        self.jobs: dict[int, Job] = {}  # Held until they end, and with them the values that they share.
        self.modules: set[str] = set()  # Plug-ins, whose code a joined cluster gets along with fairsearch's.
        self.ended: list[tuple[int, Any]] = []
        self.found: Hardware | None = None
        self.ending = False

    def __enter__(self) -> Self:
        env = os.environ | PRIVATE | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with ExitStack() as stack:
            self.scratch = stack.enter_context(scratch_folder())
            self.folder = self.scratch / "tune"
            if self.own:
                env |= LOOPBACK | {"RAY_TMPDIR": str(self.scratch), "RAY_AUTH_TOKEN": secrets.token_hex(32)}
                env.setdefault("RAY_AUTH_MODE", "token")  # Not the default before Ray 2.61.
                env.setdefault("OMP_NUM_THREADS", str(self.cluster.cpus_per_worker))  # Ray sets it after the imports.
            self.line, theirs = map(stack.enter_context, Pipe())
            stack.enter_context(watchdog.watched(_HOST, self.scratch, env, theirs.fileno()))
            theirs.close()
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    @cached_property
    def device(self) -> str:
        if self.own and self.cluster.gpus_per_worker and not machine.gpus():
            if self.cluster.without_gpu == "fail":
                raise FairsearchError(
                    "torch finds no GPU on this machine, and the cluster file says without_gpu: fail."
                )
            log.warning("torch finds no GPU on this machine; using its cores instead.")
            return "cpu"
        return "cuda" if self.cluster.gpus_per_worker else "cpu"

    def start(self) -> None:
        """Start or join Ray without waiting for it."""
        if not self.started:
            share = self.cluster.gpus_per_worker if self.device == "cuda" else 0
            cluster = self.cluster.model_copy(update={"address": self.address, "gpus_per_worker": share})
            code = [*self.runtime_env.get("py_modules", ()), *source_paths(["fairsearch", *self.modules])]
            joined = {"runtime_env": {"excludes": ["__pycache__"], **self.runtime_env, "py_modules": code}}
            own = {"num_cpus": machine.cores(), "num_gpus": machine.gpus() if share and self.own else 0}
            self._send((cluster, own if self.own else joined, sorted(self.modules), self.scratch))
            self.started = True

    def hardware(self) -> Hardware:
        self.start()
        while self.found is None:
            self._receive()
        return self.found

    def share(self, value: T) -> Shared[T]:
        return Stored.of(value, self.scratch)

    def share_path(self, path: Path) -> Shared[Path]:
        return Local(path) if self.own else StoredPath.of(path, self.scratch)

    def submit(self, job: Job, spec: TrialSpec | None = None) -> int:
        self.hardware()
        if not self.in_experiment:
            self._send(self.folder.absolute())
        self.in_experiment, self.tickets = True, self.tickets + 1
        self.jobs[self.tickets], spec = job, spec or TrialSpec({"job": type(job).__name__.lower()})
        # Pickled apart, so that the host imports none of the job's libraries.
        self._send((self.tickets, spec.config, cloudpickle.dumps((job, spec.scores))))
        return self.tickets

    def collect(self) -> list[tuple[int, Any]]:
        self._receive()
        ended, self.ended = self.ended, []
        return ended

    @contextmanager
    def experiment(self, folder: Path) -> Iterator[None]:
        """The block's jobs are the trials of a Tune experiment in `folder`. An interrupt does not wait for that."""
        self.folder = folder
        try:
            yield
        except Exception:
            self._end_experiment(seconds=5)
            raise
        if error := self._end_experiment(seconds=600):
            log.warning("Tune's results in %s may be incomplete. %s", folder, error)

    def last_job_given(self) -> None:
        """Let Tune write its results and end, without waiting for that. The experiment takes no more jobs."""
        if self.in_experiment and not self.ending:
            self._send(None)
            self.ending = True

    def _end_experiment(self, seconds: float) -> FairsearchError | None:
        deadline = time.monotonic() + seconds
        self.last_job_given()
        try:
            while self.in_experiment and time.monotonic() < deadline:
                self._receive()
        except FairsearchError as error:
            return error
        return None

    def _send(self, message: object) -> None:
        with suppress(OSError):  # The next `_receive` says what became of the host.
            self.line.send(message)

    def _receive(self, seconds: float = 0.5) -> None:
        while self.line.poll(seconds):
            try:
                message, seconds = self.line.recv(), 0
            except (EOFError, OSError):
                raise self._lost() from None
            match message:
                case (ticket, value):
                    self.ended.append((ticket, _DIED if value is None else pickle.loads(value)))
                    del self.jobs[ticket]
                case Hardware():
                    self.found = message
                case logging.LogRecord():
                    log.log(message.levelno, "%s", message.getMessage())
                case FairsearchError():
                    raise message
                case None:
                    self.in_experiment = self.ending = False

    def _lost(self) -> FairsearchError:
        if self.found:
            return FairsearchError("Lost the Ray cluster. Finished work is saved; run the same command again.")
        said = (self.scratch / watchdog.LOG).read_text(errors="replace").strip().rpartition("\n")[2][-300:]
        return FairsearchError(
            f"Ray could not start ({said or 'its process was killed'}). Check that this machine has free memory "
            f"and room in {self.scratch.parent}, and run the same command again."
        )
