"""A search's ranked results, for either task."""

import html
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from fairsearch.compat import PlainView
from fairsearch.config.constraints import Constraint
from fairsearch.errors import FairsearchError, InputError, Status, counted, listed, suggest
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Header, MlflowNote, Params, Scores, Training, kind_of

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1

ConfigurationStatus = Literal["complete", "stopped", "collapsed", "diverged", "failed", "unavailable"]


T = TypeVar("T", bound=Training)
C = TypeVar("C", bound="Configuration")
R = TypeVar("R", bound="Results")


@dataclass(frozen=True)
class Caution:
    text: str
    about_winner: bool = False
    """If so, it does not hold for another configuration that is exported."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """One of several searches that are ranked together."""

    name: str
    finished: bool
    best: str | None


@dataclass(kw_only=True)
class Configuration(Generic[T]):
    """One entry of the ranking. Scores are in points, as means over seeds."""

    id: str
    rank: int | None = None
    """Only complete configurations have one."""
    status: ConfigurationStatus
    pareto: bool = False
    seeds: int
    epochs: int | None = None
    device: str | None = None
    mlflow_run_id: str | None = None
    params: Params
    validation: Scores
    test: Scores
    error: str | None = None
    search: str | None = None
    """Which search it is from, when several are ranked together."""
    details: PlainView[dict[str, Any]] = field(default=PlainView(), repr=False)
    """The task's further fields as plain values, such as `std`, `intervals` and `leakage`."""
    trainings: list[T] = field(default_factory=list, repr=False)

    def _details(self) -> dict[str, Any]:
        return {} if self.search is None else {"search": self.search}

    def to_json(self) -> dict[str, Any]:
        names = [each.name for each in fields(Configuration) if each.name not in ("search", "details", "trainings")]
        return {name: getattr(self, name) for name in names} | self.details


@dataclass(kw_only=True)
class Results(Generic[C]):
    name: str
    task: str
    folder: Path
    finished: bool
    configurations: list[C]
    """Best first."""
    best: C | None
    baseline: C | None = None
    utopia: dict[str, float] | None = None
    cautions: list[Caution] = field(default_factory=list)
    header: Header = field(default=None, repr=False)  # type: ignore[assignment]
    """Missing only where a caller builds results from `settings`, `facts` and `uid`."""
    warnings: PlainView[list[str]] = field(default=PlainView())
    details: PlainView[dict[str, Any]] = field(default=PlainView())
    """The task's further fields as plain values, such as `noise_floor`."""
    settings: PlainView[dict[str, Any]] = field(default=PlainView())
    """The search file with its defaults, as plain values."""
    facts: PlainView[dict[str, Any]] = field(default=PlainView())
    """About the data, the demonic models and the versions, as plain values."""
    uid: PlainView[str] = field(default=PlainView())
    mlflow_run_id: str | None = None
    partial: bool = False
    """A step other than a configuration has failed."""
    searches: list[Part] = field(default_factory=list)
    """Empty unless several are ranked together. Then `header` is that of `best_search`."""
    best_search: str | None = None
    notebook_page: ClassVar[Callable[["Results"], str] | None] = None
    """Set by `api.results`, since pages are drawn a layer above this one."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__repr__ = Results.__repr__  # type: ignore[method-assign]  # Or @dataclass writes one with every field.

    def __repr__(self) -> str:
        parts = [counted(len(self.configurations), "configuration"), *([] if self.finished else ["not finished"])]
        if self.best:
            scores = {name: self.best.validation.get(name) for name in ("performance", "fairness", "f1")}
            shown = " and ".join(f"{name} {value:.1f}" for name, value in scores.items() if value is not None)
            parts.append(f"best {self.best.id} ({kind_of(self.best.params)}) with {shown} on validation")
        parts += [counted(len(self.warnings), "warning")] if self.warnings else []
        return f"<Results of {self.name}: {', '.join(parts)}>"

    def _repr_html_(self) -> str | None:
        """The report with its plot, for a notebook. A frame keeps its styles apart."""
        page = html.escape(Results.notebook_page(self)) if Results.notebook_page else None
        return page and f'<iframe srcdoc="{page}" style="width: 100%; height: 900px; border: 0"></iframe>'

    def to_frame(self) -> "pd.DataFrame":
        """A row for each configuration, best first, with its settings and scores such as `validation_dto`."""
        import pandas as pd

        rows = [
            {name: getattr(entry, name) for name in ("id", "rank", "status", "pareto", "seeds")}
            | ({"search": entry.search} if entry.search else {})
            | {f"validation_{name}": value for name, value in entry.validation.items()}
            | {f"test_{name}": value for name, value in entry.test.items()}
            | entry.params
            for entry in self.configurations
        ]
        return pd.DataFrame(rows or {"id": [], "rank": []}).astype({"rank": "Int64"}).set_index("id")

    def _warnings(self) -> list[str]:
        return [caution.text for caution in self.cautions]

    def _settings(self) -> dict[str, Any]:
        return self.header.settings.model_dump(mode="json")

    def _facts(self) -> dict[str, Any]:
        return self.header.facts.to_json()

    def _uid(self) -> str:
        return self.header.uid

    def _details(self) -> dict[str, Any]:
        if not self.searches:
            return {}
        return {"best_search": self.best_search, "searches": [vars(part) for part in self.searches]}

    @property
    def compared_settings(self) -> list[str]:
        """The settings for which the search file asks to see the best of each value."""
        return []

    @property
    def status(self) -> Status:
        """The exit status of the search."""
        broken = any(entry.status in ("failed", "unavailable") for entry in self.configurations)
        return Status.PARTIAL if broken or self.partial or self.best is None else Status.DONE

    @property
    def varied(self) -> list[str]:
        """The settings in which the configurations of some method, or some scorer, differ."""
        values: dict[tuple[str, str], set[str]] = {}
        for entry in sorted(self.configurations, key=lambda entry: -len(entry.params)):
            kind = kind_of(entry.params)
            for name, value in entry.params.items():
                values.setdefault((name, kind), set()).add(repr(value))
        return list(dict.fromkeys(name for (name, _), seen in values.items() if len(seen) > 1 and name != "threshold"))

    def ranked(self) -> list[C]:
        return [entry for entry in self.configurations if entry.rank is not None]

    def find(self, id: str) -> C:
        """The configuration with this id, or with the only id that starts so."""
        found = [entry for entry in self.configurations if entry.id.startswith(id)]
        if len(found) != 1:
            count = "more than one" if found else "no"
            ids = [entry.id for entry in found or self.configurations[:5]]
            raise InputError(f"{self.name} has {count} configuration {id!r}. {suggest(id, ids)}")
        return found[0]

    def has_setting(self, key: str) -> bool:
        return any(key in entry.params for entry in self.configurations)

    def best_by(self, key: str) -> list[C]:
        """The best configuration for each value of a setting, in each search; best first."""
        if not self.has_setting(key):
            keys = dict.fromkeys(name for entry in self.configurations for name in entry.params)
            raise InputError(f"{self.name} has no setting {key!r}. {suggest(key, keys)}")
        best: dict[str, C] = {}
        for entry in self.configurations:
            if key in entry.params and entry.status != "stopped":
                best.setdefault(repr((entry.search, entry.params[key])), entry)
        return list(best.values())

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "name": self.name,
            "task": self.task,
            "finished": self.finished,
            "warnings": self.warnings,
            "best": self.best.id if self.best else None,
            "baseline": self.baseline.id if self.baseline else None,
            "utopia": self.utopia,
            "mlflow_run_id": self.mlflow_run_id,
            **self.details,
            "facts": self.facts,
            "configurations": [entry.to_json() for entry in self.configurations],
        }


def add_ledger_notes(results: Results, ledger: Ledger) -> None:
    """What every task takes from the ledger alike: the MLflow runs, and warnings of what is missing."""
    if runs := ledger.note(MlflowNote):
        results.mlflow_run_id = runs.parent
        for entry in results.configurations:
            entry.mlflow_run_id = runs.children.get(entry.id)
    warnings = []
    causes: dict[tuple[str, str | None], list[str]] = {}
    for entry in results.configurations:
        if entry.status in ("failed", "unavailable"):
            causes.setdefault((entry.status, entry.error), []).append(entry.id)
    for (status, error), ids in list(causes.items())[:10]:
        warnings.append(f"{listed(ids)} {'failed' if status == 'failed' else 'could not run'}: {error}")
    if ledger.damaged:
        files = listed(path.relative_to(ledger.folder) for path in ledger.damaged)
        warnings.append(f"Damaged and left out: {files}. Run `fairsearch tune` again to redo what is missing.")
    if ledger.progress.out_of_time and (left := ledger.pending()):
        count = sum(len(pack.members) for pack in left)
        warnings.append(f"search.max_minutes ended the search before {count:,} planned trainings. Raise it to go on.")
    results.cautions += map(Caution, warnings)


def meets(entry: Configuration, constraints: list[Constraint]) -> bool:
    return all(constraint.holds(entry.validation) for constraint in constraints)


def none_meets(candidates: Sequence[Configuration], constraints: list[Constraint]) -> FairsearchError:
    """The error that says what came closest."""
    closest = min(candidates, key=lambda entry: sum(each.shortfall(entry.validation) for each in constraints))
    scores = {each.score: closest.validation.get(each.score) for each in constraints}
    has = " and ".join(f"{name} {'undefined' if value is None else f'{value:.2f}'}" for name, value in scores.items())
    wanted = " and ".join(map(str, constraints))
    return FairsearchError(f"No configuration meets {wanted} on validation. The closest is {closest.id}, with {has}.")


def merge(searches: list[R], order: Callable[[Configuration], Any]) -> R:
    """Several searches as one ranking, in which each configuration names its `search`."""
    if len(searches) == 1:
        return searches[0]
    for results in searches:
        name = results.name if [each.name for each in searches].count(results.name) == 1 else str(results.folder)
        for entry in results.configurations:
            entry.search = name
    entries = sorted((entry for results in searches for entry in results.configurations), key=order)
    for position, entry in enumerate((entry for entry in entries if entry.rank is not None), 1):
        entry.rank = position
    leading = min(searches, key=lambda results: results.best.rank or 0 if results.best else len(entries) + 1)
    merged = copy(leading)
    merged.name, merged.best_search = " + ".join(results.name for results in searches), leading.name
    merged.finished = all(results.finished for results in searches)
    merged.configurations = entries
    merged.baseline = leading.baseline or next((each.baseline for each in searches if each.baseline), None)
    merged.cautions = [
        replace(each, text=f"{results.name}: {each.text}") for results in searches for each in results.cautions
    ]
    merged.searches = [
        Part(name=each.name, finished=each.finished, best=each.best.id if each.best else None) for each in searches
    ]
    return merged
