"""The sections of a search for classifiers, as far as they can be checked without importing any method."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from fairsearch import limits
from fairsearch.config.constraints import parse_constraints
from fairsearch.config.data import DataSection, DemonicSection, TunableEncoder
from fairsearch.config.naming import SearchFile
from fairsearch.config.section import Count, OneOrMore, Section, Seed, Text
from fairsearch.config.selection import Selection
from fairsearch.metrics.targets import TARGETS


class Confirmation(Section):
    """Retraining the leaders on fresh seeds, to choose among them on those."""

    top: int = Field(0, ge=0, le=100)
    seeds: Annotated[Count, Field(le=limits.SEEDS)] = 3

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {"top": 5 if value else 0}
        return {"top": value} if isinstance(value, int) else value


class PresentModel(Section):
    """The user's own model, whose predictions are in the table."""

    column: str


class SearchSection(Section):
    strategy: str = "grid"
    seeds: Annotated[Count, Field(le=limits.SEEDS)] = 3
    folds: int | None = Field(None, ge=2, le=20)
    baseline: bool | PresentModel = True
    max_configurations: Annotated[Count, Field(le=limits.CONFIGURATIONS)] | None = None
    max_minutes: float | None = Field(None, gt=0)
    sampler_seed: Seed = 0
    confirm: Confirmation = Confirmation()
    relearn: bool = Field(False, exclude_if=lambda relearn: not relearn)
    """Whether new `data.answers` start the search again, so that it trains on them."""


class Protected(Section):
    """An attribute that the law protects. It changes nothing in the search; the model card cites it."""

    columns: OneOrMore[Text] = Field(default_factory=list)
    citations: OneOrMore[Text]


class ClassifySettings(SearchFile):
    """What the ledger stores. `ClassifyFile` adds the checks of `model` and `space`, which need torch."""

    task: Literal["classify"] = "classify"
    data: DataSection
    encoder: TunableEncoder = TunableEncoder()
    demonic: DemonicSection = DemonicSection()
    swaps: OneOrMore[str] = Field(default_factory=list)
    """Built-in sets of words that stand for people, or files of them."""
    model: dict[str, Any] = Field(default_factory=dict)
    space: dict[str, Any] | Annotated[list[dict[str, Any]], Field(min_length=1)] = Field(default_factory=dict)
    search: SearchSection = SearchSection()
    select: Selection = Field(Selection(), validate_default=True)
    duties: dict[str, Protected] = Field(default_factory=dict)

    @property
    def is_repair(self) -> bool:
        return self.encoder.pooling == "head"

    @model_validator(mode="before")
    @classmethod
    def _a_repair_needs_no_label(cls, values: Any) -> Any:
        """Its column is then blank."""
        match values:
            case {"encoder": {"pooling": "head"}, "data": Mapping() as data}:
                if isinstance(label := data.get("label") or {}, Mapping):
                    return {**values, "data": {**data, "label": {"column": "", **label}}}
        return values

    def encoder_called(self, name: str) -> TunableEncoder:
        """For a value of the setting `encoder`. `encoder.revision` is that of `encoder.model` alone."""
        is_own = name in ("", self.encoder.model)
        return self.encoder if is_own else self.encoder.model_copy(update={"model": name, "revision": None})

    @field_validator("model", "space", mode="before")
    @classmethod
    def _may_be_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator("select")
    @classmethod
    def _for_the_target(cls, select: Selection, info: ValidationInfo) -> Selection:
        if "data" not in info.data:  # Its own fault is reported.
            return select
        kind = info.data["data"].target.kind
        parse_constraints(select.where, (*TARGETS[kind].score_names(), "dto", "consistency"))
        return select.for_target(TARGETS[kind])
