"""What every format needs from a kind of search."""

from collections import Counter
from typing import Protocol

from fairsearch.errors import counted
from fairsearch.report.grid import Grid, setting
from fairsearch.search.classify.lineage import is_unmoved
from fairsearch.search.results import Configuration, Results


class View(Protocol):
    def headline(self, results: Results) -> str:
        """One line on how things stand."""

    def recommendation(self, results: Results) -> list[str]:
        """The result in plain sentences."""

    def leaderboard(self, results: Results, entries: list[Configuration], *, wide: bool = False) -> Grid:
        """`wide` gives each setting its own column."""

    def paper_table(self, results: Results, entries: list[Configuration], by: str | None) -> Grid: ...


def describe(entry: Configuration, varied: list[str], by: str | None = None) -> str:
    """The method or scorer and the settings that set a configuration apart, or only its value of `by`."""
    if is_unmoved(entry.params) and not by:
        return "the present model"
    kind, *others = entry.params
    shown = [] if by else [f"{name}={setting(entry.params[name])}" for name in others if name in varied]
    search = [f"{entry.search}:"] if entry.search else []
    return " ".join([*search, setting(entry.params[by if by and by in entry.params else kind]), *shown])


def place(entry: Configuration) -> str:
    return entry.status if entry.rank is None else f"{entry.rank}{'*' if entry.pareto else ''}"


def title(results: Results) -> str:
    return results.name + " (synthetic data)" * results.header.facts.synthetic


def tally(results: Results) -> str:
    # Until a search ends, a configuration that lacks seeds or epochs may yet get them.
    words = {} if results.finished else {"stopped": "partly trained"}
    statuses = Counter(words.get(entry.status, entry.status) for entry in results.configurations)
    each = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    return f"{counted(statuses.total(), 'configuration')} ({each})" if each else "no results yet"
