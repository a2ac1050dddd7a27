"""What the driver needs from a kind of search, and whom it tells how things stand."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any, Protocol

from fairsearch.cluster.jobs import Hardware, Job, Pool
from fairsearch.progress import Progress
from fairsearch.search.identity import Identity
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Pack, Round
from fairsearch.search.results import Results
from fairsearch.version import VERSION


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a search would do."""

    name: str
    configurations: int
    trainings: int
    done: int
    """Trainings that the ledger already has."""
    lines: dict[str, str]
    """The data, the work and the workers, in words."""
    seconds: float | None = None
    """An estimate for what is left, from a short measurement on this machine."""


@dataclass(frozen=True, kw_only=True)
class Standings:
    results: Results
    trainings: int
    share_done: float
    seconds_left: float | None
    doing: str = ""
    """The work under way, such as `fine-tuning the encoder`."""


class Watcher:
    """Told how a search is going. Subclass it to show that."""

    def progress(self, label: str, done: int, total: int) -> None:
        """A step before or after the trainings, such as encoding."""

    def standings(self, standings: Standings) -> None:
        """Called as results come in."""

    def finished(self, results: Results) -> None:
        """One search has ended."""


class Task(Protocol):
    """A search file with its data read and checked."""

    name: str
    task: str
    max_minutes: float | None

    def identity(self, *, download: bool = True) -> Identity:
        """Without `download`, what needs one is left out."""

    def plugin_modules(self, ledger: Ledger) -> set[str]:
        """The plug-in modules that workers will import, such as `package.module`. An InputError if one is not here."""

    def plan(self, ledger: Ledger, hardware: Hardware) -> Plan: ...

    def begin(self, ledger: Ledger, pool: Pool, progress: Progress) -> None:
        """Prepare what the jobs need, and begin the ledger."""

    def next_round(self, *, out_of_time: bool) -> Round | None:
        """Called when all earlier rounds have ended, so that it depends on the ledger alone."""

    def job(self, pack: Pack, states: Mapping[str, bytes]) -> Job:
        """A job that returns a `PackResult`."""

    def cost(self, pack: Pack) -> float:
        """In any unit that is in proportion to time."""

    def doing(self, pack: Pack) -> str:
        """What its job does, in a few words."""

    def expected_cost(self) -> float:
        """Of the whole search, as far as that is known."""

    def results(self) -> Results:
        """Rank what the ledger holds."""

    def prune(self, results: Any) -> None:
        """Delete the weights that are no longer worth their disk, given these `results`; later jobs send none such."""

    def conclude(self, progress: Progress) -> None:
        """Whatever follows the last round."""


def versions(*libraries: str) -> dict[str, str]:
    """Those that a search runs with."""
    own = {"fairsearch": VERSION, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in ("ray", "torch", "numpy", *libraries)}
