"""What the ledger holds for every task. docs/reference/stored-formats.md describes the files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fairsearch.config.policies import PoliciesFile
from fairsearch.config.search import ClassifySettings
from fairsearch.search.identity import Identity
from fairsearch.storage import fingerprint

Scores = dict[str, float | None]
"""In points, by the name of the measure."""
Interval = list[float | None]
Params = dict[str, Any]
Key = tuple[str, int, int]
"""A configuration's id, a seed, and the epoch to train until."""

QUOTING_NOTE = "explanation"
"""The one file of a ledger that quotes users' texts."""


def kind_of(params: Params) -> str:
    """The method or the scorer."""
    return str(params.get("method") or params["scorer"])


class Record(BaseModel):
    """Checked when it is built or read. Fields that a later fairsearch has added are carried along."""

    model_config = ConfigDict(frozen=True, extra="allow", ser_json_inf_nan="constants")

    def to_json(self) -> dict[str, Any]:
        """The fields that were given, so that a stored record comes out as it went in."""
        return self.model_dump(mode="json", exclude_unset=True)


class Facts(Record):
    """What a search found out about its data and its machine."""

    fingerprint: str
    synthetic: bool = False
    versions: dict[str, str] = Field(default_factory=dict)


class Header(Record):
    """`search.json`. Each task narrows `settings` and `facts`."""

    format: int
    name: str
    task: str
    uid: str
    settings: ClassifySettings | PoliciesFile
    identity: Identity
    facts: Facts

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"settings": self.settings.model_dump(mode="json")}


class Note(Record):
    """A small file of the ledger that can be worked out again if it is lost."""

    file: ClassVar[str]


class ProgressNote(Note):
    file = "progress"

    finished: bool
    seconds: float
    out_of_time: bool


class MlflowNote(Note):
    file = "mlflow"

    parent: str
    children: dict[str, str]
    """Run ids, by configuration."""
    default_store: bool = True


@dataclass(frozen=True)
class Pack:
    members: tuple[str, ...]
    seed: int = 0
    until: int = 0

    @property
    def name(self) -> str:
        return fingerprint([self.members, self.seed, self.until])

    def keys(self) -> list[Key]:
        return [(member, self.seed, self.until) for member in self.members]

    def of(self, members: tuple[str, ...]) -> "Pack":
        return Pack(members, self.seed, self.until)


@dataclass(frozen=True)
class Round:
    """Work that is written down before it is sent out."""

    configurations: dict[str, Params]
    packs: list[Pack]


class Measured(Record):
    """A training's result. Each task adds its own fields; a training that failed has none."""

    validation: Scores = Field(default_factory=dict)
    test: Scores = Field(default_factory=dict)
    curve: list[list[float | None]] = Field(default_factory=list)
    """Rows of a step and the values at it."""

    def scores_on(self, split: str) -> Scores:
        return {"validation": self.validation, "test": self.test}[split]


class Training(Record):
    """How one configuration did with one seed."""

    id: str
    seed: int
    until: int
    params: Params
    status: Literal["done", "diverged", "failed", "unavailable"]
    error: str | None = None
    device: str | None = None
    threads: int | None = None
    node: str | None = None
    seconds: float = 0.0
    """This training's share of its pack's time."""
    measured: Measured = Field(default_factory=Measured, alias="result")

    @model_validator(mode="after")
    def _has_scores(self) -> Self:
        if self.status == "done" and not (self.measured.validation and self.measured.test):
            raise ValueError("a finished training must have its scores")
        return self

    @property
    def result(self) -> dict[str, Any]:
        """`measured` as plain values."""
        return self.measured.to_json()

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"measured"}) | {"result": self.result}

    @property
    def key(self) -> Key:
        return self.id, self.seed, self.until

    @property
    def worth_retrying(self) -> bool:
        return self.status in ("failed", "unavailable")


@dataclass(frozen=True, kw_only=True)
class PackResult:
    """What a pack's job returns."""

    trainings: Sequence[Training]
    """Empty if the job paused, to go on from `states`."""
    weights: dict[str, bytes] = field(default_factory=dict)
    states: dict[str, bytes] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    share_done: float = 1.0
