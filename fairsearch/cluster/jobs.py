"""What a job is, and what it may ask of whoever runs it. Nothing here needs Ray."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from fairsearch.errors import FairsearchError

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

RETRIES = 2
"""How often a job is sent again after its worker has died."""


@dataclass
class Worker:
    """Where a job runs. It outlives the job."""

    device: str = "cpu"
    threads: int = 1
    node: str = "local"
    gpu_bytes: int = 0
    """Its share of the GPU's memory, if that is known."""
    _kept: tuple[object, Any] | None = field(default=None, repr=False)

    def keep(self, key: object, make: Callable[[], T]) -> T:
        """`make()`, reused by later jobs with the same key. Only the latest is kept, to bound memory."""
        if self._kept is None or self._kept[0] != key:
            self._kept = None
            self._kept = key, make()
        return self._kept[1]


Job = Callable[[Worker], Any]


@dataclass(frozen=True)
class TrialSpec:
    """How a job shows among Tune's trials."""

    config: dict[str, Any]
    """What it does. `job` is a word for its kind."""
    scores: Callable[[Any], dict[str, Any]] = lambda value: {}
    """What its trial reports, given its value."""


class Shared(Protocol[T_co]):
    """A value that many jobs read, and that reaches each node once."""

    @property
    def key(self) -> str: ...

    def get(self) -> T_co: ...


@dataclass(frozen=True)
class Failure:
    message: str
    died: bool = False
    """The worker was lost, so the job may be blameless."""
    error: FairsearchError | None = None
    """What the job raised, if it was one of ours."""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, FairsearchError):
            return cls(str(error), error=error)
        return cls(f"{type(error).__name__}: {str(error).strip()[:500]}")


@dataclass(frozen=True)
class Hardware:
    """What each worker has, and how many there can be."""

    workers: int
    device: str = "cpu"
    threads: int = 1
    gpu_bytes: int = 0


class Pool(Protocol):
    @property
    def device(self) -> str: ...

    def hardware(self) -> Hardware: ...

    def share(self, value: T) -> Shared[T]: ...

    def share_path(self, path: Path) -> Shared[Path]:
        """A file or folder of the driver's, as a path that is valid on whichever node asks."""

    def submit(self, job: Job, spec: TrialSpec | None = None) -> int:
        """Queue a job, and return its ticket."""

    def collect(self) -> list[tuple[int, Any]]:
        """Wait a moment for jobs to end; gives each ticket with its job's value or `Failure`."""


def run_all(pool: Pool, jobs: Iterable[Job]) -> Iterator[tuple[int, Any]]:
    """Each job's index and value, as they end. For jobs that must all succeed.

    Only a few more are taken from `jobs` than there are workers, so they may be made as they are needed.
    """
    waiting, failure = enumerate(jobs), None
    running: dict[int, tuple[int, Job, int]] = {}
    while True:
        while not failure and (not running or len(running) <= 2 * pool.hardware().workers):
            if (following := next(waiting, None)) is None:
                break
            running[pool.submit(following[1])] = *following, 0
        if not running:  # Also after a failure, so that the next caller gets no value of ours.
            break
        for ticket, value in pool.collect():
            index, job, deaths = running.pop(ticket)
            if not isinstance(value, Failure):
                yield index, value
            elif value.died and deaths < RETRIES:
                running[pool.submit(job)] = index, job, deaths + 1
            else:
                failure = failure or value
    if failure:
        raise failure.error or FairsearchError(f"A job failed on its worker: {failure.message}")


def run_in_order(pool: Pool, jobs: Iterable[Job]) -> Iterator[Any]:
    """The same values, in the order of the jobs."""
    early, given = {}, 0
    for index, value in run_all(pool, jobs):
        early[index] = value
        while given in early:
            yield early.pop(given)
            given += 1


@dataclass(frozen=True)
class Local(Generic[T]):
    value: T

    @property
    def key(self) -> str:
        return str(self.value) if isinstance(self.value, Path) else str(id(self.value))

    def get(self) -> T:
        return self.value


class InProcess:
    """A `Pool` that runs jobs one by one in the caller's process, for work too small to start Ray for."""

    device = "cpu"

    def __init__(self) -> None:
        self.worker = Worker()
        self.queue: deque[tuple[int, Job]] = deque()
        self.tickets = 0

    def hardware(self) -> Hardware:
        return Hardware(workers=1)

    def share(self, value: T) -> Shared[T]:
        return Local(value)

    def share_path(self, path: Path) -> Shared[Path]:
        return Local(path)

    def submit(self, job: Job, spec: TrialSpec | None = None) -> int:
        self.tickets += 1
        self.queue.append((self.tickets, job))
        return self.tickets

    def collect(self) -> list[tuple[int, Any]]:
        ticket, job = self.queue.popleft()
        return [(ticket, attempt(job, self.worker))]


def attempt(job: Job, worker: Worker) -> Any:
    """The job's value, or its `Failure`."""
    try:
        return job(worker)
    except Exception as error:
        return Failure.of(error)
