"""A search folder's record of planned and finished work: the only source of truth."""

import json
import logging
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from fairsearch.config.policies import PoliciesFile
from fairsearch.config.search import ClassifySettings
from fairsearch.errors import FairsearchError, InputError, listed
from fairsearch.search.arrays import states_of, weights_of
from fairsearch.search.classify.records import ClassifyHeader, ClassifyTraining
from fairsearch.search.identity import Identity
from fairsearch.search.policies.records import PoliciesHeader, PoliciesTraining
from fairsearch.search.records import Facts, Header, Key, Note, Pack, Params, ProgressNote, Round, Training
from fairsearch.storage import write_atomically

log = logging.getLogger(__name__)

V = TypeVar("V")
N = TypeVar("N", bound=Note)
H = TypeVar("H", bound=Header)
T = TypeVar("T", bound=Training)

FORMAT = 1
# Nothing can be read without the header, so it is kept twice.
_HEADERS = ("search.json", "ledger/search.json")
_ROUND = TypeAdapter(Round)
_NO_PROGRESS = ProgressNote(finished=False, seconds=0, out_of_time=False)


class BusyError(FairsearchError):
    """Another command holds the search."""


class Ledger(Generic[H, T]):
    """Plain JSON files, each written whole or not at all. A damaged file counts as work not done."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: list[Path] = []
        self.rounds: dict[int, Round] = {}
        self.trainings: dict[Key, T] = {}
        self.configurations: dict[str, Params] = {}
        self._header: Header | None = None
        for name in _HEADERS:
            self._header = self._header or self._read(folder / name, self._check_header)
        for path in sorted(folder.glob("ledger/rounds/[0-9]*.json")):
            if planned := self._read(path, _ROUND.validate_python):
                self._know_round(int(path.stem), planned)
        for path in sorted(folder.glob("ledger/packs/*.json")):
            self._know(self._read(path, _trainings) or [])
        self.progress = self.note(ProgressNote) or _NO_PROGRESS

    @classmethod
    def open(cls, folder: Path) -> "Ledger":
        """A search that exists."""
        ledger = cls(folder)
        if ledger.begun:
            return ledger
        if ledger.damaged:
            raise InputError(f"{ledger.damaged[0]} is damaged. Run the search's `fairsearch tune` again to restore it.")
        near = [
            path.parent for parent in (folder, folder.parent, Path("runs")) for path in parent.glob("*/search.json")
        ]
        hint = f" There is {listed(sorted(set(near)))}." if near else ""
        raise InputError(f"{folder} is not the folder of a search.{hint}")

    @property
    def begun(self) -> bool:
        """Whether there is a header."""
        return self._header is not None

    @property
    def header(self) -> H:
        assert self._header is not None, "the search has not begun"
        return cast(H, self._header)

    @property
    def finished(self) -> bool:
        return self.progress.finished and (self.progress.out_of_time or not self.pending())

    def check_identity(self, task: str, identity: Identity) -> None:
        """Refuse a search file whose results would not compare with those in this folder."""
        if not self.begun:
            strangers = [path for path in self.folder.glob("[!.]*") if path.name not in ("ledger", "demonic", "words")]
            if strangers and not self.damaged:
                raise InputError(
                    f"{self.folder} holds other files than a search's. Choose another name with --set name=NAME."
                )
            return
        if task == self.header.task:
            differences = identity.differences(self.header.identity, self.header.settings, task)
        else:
            differences = [f"task was {self.header.task!r} and is now {task!r}"]
        if differences:
            raise InputError(
                f"{self.folder} holds a search with other settings: {'; '.join(differences)}. Its results would not "
                f"compare. Change that back to resume, or start a new search with --set name={self.folder.name}-2."
            )

    def pending(self, *, retry: bool = False) -> list[Pack]:
        """The planned packs, without the members that have a result; with `retry`, failures are no result."""

        def is_open(key: Key) -> bool:
            return key not in self.trainings or (retry and self.trainings[key].worth_retrying)

        packs = (pack for planned in self.rounds.values() for pack in planned.packs)
        rest = (pack.of(tuple(key[0] for key in pack.keys() if is_open(key))) for pack in packs)  # noqa: SIM118
        return [pack for pack in rest if pack.members]

    def count_trainings(self) -> int:
        """One that was stopped and taken further has a record for each stage, but counts once."""
        return len({(id, seed) for id, seed, _ in self.trainings})

    def known(self) -> set[Key]:
        """The trainings that are planned or done."""
        packs = [pack for planned in self.rounds.values() for pack in planned.packs]
        return set(self.trainings).union(*(pack.keys() for pack in packs))

    def begin(self, settings: ClassifySettings | PoliciesFile, identity: Identity, facts: Facts) -> None:
        """Start or resume the search. What damaged files held is done again, so they are set aside."""
        self.set_progress(finished=False, out_of_time=False)
        for path in self.damaged:
            path.replace(path.with_suffix(".damaged"))
        self.damaged = []
        values = {
            "format": FORMAT,
            "name": settings.name,
            "task": settings.task,
            "uid": self.header.uid if self.begun else secrets.token_hex(8),
            "settings": settings.model_dump(mode="json"),
            "identity": (identity.keeping(self.header.identity) if self.begun else identity).model_dump(mode="json"),
            "facts": facts.to_json(),
        }
        self._header = _read_header(values)
        for copy in _HEADERS:
            write_atomically(self.folder / copy, json.dumps(values, indent=1))

    def start_over(self) -> Path:
        """Copy the search to a folder inside its own, which is returned, and leave this one as if it had not begun.

        The header stays until `begin` replaces it, so whatever made the search start over does so again after a crash.
        """
        if not (kept := self.folder / "earlier" / self.header.uid).exists():
            copy = kept.with_name(".copying")
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(self.folder, copy, ignore=shutil.ignore_patterns("earlier", "tune", ".*"))
            copy.rename(kept)
        for store in (weights_of, states_of):
            store(self.folder).clear()
        for path in set(self.files()) - {self.folder / name for name in _HEADERS}:
            path.unlink()
        self.forget()
        return kept

    def forget(self) -> None:
        """In memory only."""
        self._header, self.damaged, self.rounds, self.trainings, self.configurations = None, [], {}, {}, {}
        self.progress = _NO_PROGRESS

    def add_round(self, planned: Round) -> None:
        self._write_round(max(self.rounds, default=-1) + 1, planned)

    def withdraw_unfinished(self) -> None:
        """Forget failures and what is only planned. The search file has changed, and asks again for what it wants."""
        for key in [key for key, training in self.trainings.items() if training.worth_retrying]:
            (self.folder / "ledger/packs" / f"{Pack(key[:1], *key[1:]).name}.json").unlink(missing_ok=True)
            del self.trainings[key]
        self.configurations = {training.id: training.params for training in self.trainings.values()}
        for index, planned in list(self.rounds.items()):
            packs = [pack.of(tuple(key[0] for key in pack.keys() if key in self.trainings)) for pack in planned.packs]  # noqa: SIM118
            if packs != planned.packs:
                kept = {id: self.configurations[id] for pack in packs for id in pack.members}
                self._write_round(index, Round(kept, [pack for pack in packs if pack.members]))

    def add_trainings(self, pack: Pack, trainings: Sequence[Training]) -> None:
        self._write(f"packs/{pack.name}", {"trainings": [training.to_json() for training in trainings]})
        for training in trainings:
            self.trainings.pop(training.key, None)
        self._know(trainings)

    def set_progress(self, **values: bool | float) -> None:
        self.progress = self.progress.model_copy(update=values)
        self.set_note(self.progress)

    def note(self, kind: type[N]) -> N | None:
        return self._read(self.folder / "ledger" / f"{kind.file}.json", kind.model_validate)

    def set_note(self, note: Note) -> None:
        self._write(note.file, note.to_json())

    def files(self) -> list[Path]:
        """All that a report needs."""
        return sorted([self.folder / _HEADERS[0], *self.folder.glob("ledger/**/*.json")])

    def _write_round(self, index: int, planned: Round) -> None:
        packs = [vars(pack) for pack in planned.packs]
        self._write(f"rounds/{index:05}", {"configurations": planned.configurations, "packs": packs})
        self._know_round(index, planned)

    def _know_round(self, index: int, planned: Round) -> None:
        self.rounds[index] = planned
        self.configurations |= planned.configurations

    def _know(self, trainings: Sequence[Training]) -> None:
        for training in trainings:
            self.configurations.setdefault(training.id, training.params)
            if training.key not in self.trainings or self.trainings[training.key].worth_retrying:
                self.trainings[training.key] = cast(T, training)

    def _write(self, name: str, values: dict[str, Any]) -> None:
        write_atomically(self.folder / "ledger" / f"{name}.json", json.dumps(values, separators=(",", ":")))

    def _read(self, path: Path, build: Callable[[Any], V]) -> V | None:
        try:
            return build(json.loads(path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise FairsearchError(f"Cannot read {path}: {error.strerror}.") from error
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            if path not in self.damaged:
                self.damaged.append(path)
            return None

    def _check_header(self, found: dict[str, Any]) -> Header:
        if int(found["format"]) > FORMAT:
            raise InputError(
                f"{self.folder} has format {found['format']}, from a newer fairsearch; "
                f"this one reads up to format {FORMAT}. Upgrade fairsearch."
            )
        try:
            return _read_header(found)
        except ValidationError as failure:
            # A setting that this version does not know is no damage, and must not be written over.
            for error in failure.errors():
                if error["loc"][0] == "settings" and error["type"] == "value_error":
                    where = ".".join(map(str, error["loc"]))
                    raise InputError(
                        f"{self.folder} may be from a newer fairsearch, since this one cannot read its {where}: "
                        f"{error['ctx']['error']}"
                    ) from failure
            raise


def _read_header(values: dict[str, Any]) -> Header:
    """The context tells the sections' checks not to look for a plug-in that they name."""
    kinds: dict[str, type[Header]] = {"classify": ClassifyHeader, "policies": PoliciesHeader}
    return kinds[values["task"]].model_validate(values, context={"stored": True})


def training_class(params: Params) -> type[Training]:
    """The params tell the task, so that a training can be read when the header is lost."""
    return ClassifyTraining if "method" in params else PoliciesTraining


def _trainings(found: dict[str, Any]) -> list[Training]:
    return [training_class(entry["params"]).model_validate(entry) for entry in found["trainings"]]


def has_uid(folder: Path, uid: str) -> bool:
    """Whether this is the folder of that search, or of a copy of it."""
    for name in _HEADERS:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return bool(json.loads((folder / name).read_bytes())["uid"] == uid)
    return False


@contextmanager
def hold(folder: Path) -> Iterator[None]:
    """Be the only writer of a search. The lock ends with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout as error:
        raise BusyError(
            f"Another fairsearch command is working on {folder}. Wait for it, or choose another name with --set "
            "name=NAME."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot use {folder} for the search: {error.strerror}.") from error
    with lock:
        for partial in folder.rglob(".*.partial"):
            partial.unlink()
        yield
