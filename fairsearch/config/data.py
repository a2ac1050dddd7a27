"""The sections that say where the rows are, and how their texts become vectors."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_serializer,
    model_validator,
)

from fairsearch.config.section import Count, KeyedError, OneOrMore, Section, Seed, Text

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
IN_MEMORY = "memory:table"
"""What is stored in place of a path when the table was given from Python."""


def _is_table(value: Any) -> bool:
    """pandas, polars and Arrow; Hugging Face's Dataset; polars' LazyFrame."""
    return any(hasattr(value, name) for name in ("__arrow_c_stream__", "column_names", "collect_schema"))


def _check_source(value: Any) -> Any:
    tables = value.values() if isinstance(value, Mapping) and value else [value]  # A DatasetDict has one a split.
    if (isinstance(value, str) and value) or all(map(_is_table, tables)):
        return value
    raise ValueError(f"should be the path of a table, not {value!r}")


Source = Annotated[
    Any,
    PlainValidator(_check_source),
    PlainSerializer(lambda value: value if isinstance(value, str) else IN_MEMORY),
]
"""A path, a glob or an hf:// address; from Python also a table, or a table for each split."""


class Attribute(Section):
    """One sensitive column, and how its values become groups."""

    column: str
    bins: list[float] | None = Field(None, min_length=1)
    missing: OneOrMore[Text] = Field(default_factory=list)
    groups: list[Text] | None = Field(None, min_length=2)
    map: dict[Text, Text] = Field(default_factory=dict)
    continuous: bool = Field(False, exclude_if=lambda continuous: not continuous)

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int) else value

    @field_validator("bins")
    @classmethod
    def _rising(cls, bins: list[float] | None) -> list[float] | None:
        if bins and any(low >= high for low, high in pairwise(bins)):
            raise ValueError(f"should rise, such as [30, 45], not {bins}")
        return bins

    @model_validator(mode="after")
    def _numbers_or_groups(self) -> Self:
        if self.continuous and (self.bins or self.groups):
            raise KeyedError("a continuous attribute has no bins and no groups", "continuous")
        return self


def _one_scale(attributes: list[Attribute]) -> list[Attribute]:
    if sum(each.continuous for each in attributes) > 1:
        raise ValueError("only one attribute of an intersection can be continuous; give the others bins")
    return attributes


Attributes = Annotated[OneOrMore[Attribute], Field(min_length=1), AfterValidator(_one_scale)]


class Label(Section):
    """The column to predict. A column of classes is written as its name alone."""

    column: str
    kind: Literal["class", "number", "tags"] = "class"
    separator: str | None = Field(None, min_length=1)

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _separates_tags(self) -> Self:
        if self.separator and self.kind != "tags":
            raise KeyedError("this goes with kind: tags", "separator")
        return self

    @model_serializer(mode="plain")
    def _shortest(self) -> Any:
        return self.column if self.kind == "class" else {key: value for key, value in self if value}


class Inputs(Section):
    """The columns that a model reads, and the sensitive ones."""

    text: str | None = None
    embedding: str | None = None
    sensitive: Attributes

    @classmethod
    def expand(cls, value: Any) -> Any:
        for key in ("bins", "missing", "groups", "map", "continuous"):
            if isinstance(value, Mapping) and key in value:
                raise KeyedError(f"this belongs to a column: sensitive: {{column: NAME, {key}: ...}}", key)
        return value

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if len(self.given("text", "embedding")) != 1:
            raise ValueError("give either 'text', the column of texts, or 'embedding', a column of vectors")
        return self


class Splitting(Section):
    """Where labelled rows come from, and how they are split."""

    path: Source | None = None
    train: Source | None = None
    validation: Source | None = None
    test: Source | None = None
    split: str | None = None
    unit: str | None = Field(None, exclude=True)
    group: str | None = None
    """`unit` under its other name, which is the one that is stored and read."""
    seed: Seed = 0

    @model_validator(mode="before")
    @classmethod
    def _one_unit(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or values.get("unit") is None:
            return values
        if values.get("group") not in (None, values["unit"]):
            raise KeyedError("group is another name for this; give only one of them", "unit")
        return {**values, "group": values["unit"]}

    @property
    def sources(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.given("path", "train", "validation", "test")}


class DataSection(Splitting, Inputs):
    target: Label = Field(alias="label")
    answers: OneOrMore[str] = Field(default_factory=list)
    holdout: float = Field(0.15, gt=0, lt=0.5)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if list(self.sources) != ["path"] and (self.path is not None or self.train is None):
            raise ValueError("give either 'path', or 'train' and perhaps 'validation' and 'test'")
        if self.split is not None and self.path is None:
            raise KeyedError("a split column goes with 'path', not with a file for each split", "split")
        if self.label in (self.text, self.embedding, *(each.column for each in self.sensitive)):
            raise KeyedError(f"the column {self.label!r} cannot be the label and also an input or sensitive", "label")
        return self

    @property
    def label(self) -> str:
        return self.target.column

    @property
    def kinds(self) -> tuple[str, str]:
        """Of the target and of the attribute."""
        return self.target.kind, "continuous" if any(each.continuous for each in self.sensitive) else "groups"


class Finetuning(Section):
    layers: Annotated[OneOrMore[Count], Field(min_length=1)] = Field(default_factory=lambda: [2])
    lr: Annotated[OneOrMore[Annotated[float, Field(gt=0)]], Field(min_length=1)] = Field(default_factory=lambda: [2e-4])
    epochs: Annotated[Count, Field(le=100)] = 2
    leaders: Annotated[Count, Field(le=20)] = 2
    distil: bool = False


class EncoderSection(Section):
    model: str = DEFAULT_ENCODER
    revision: str | None = None
    pooling: Literal["mean", "cls", "model", "head"] = "mean"
    max_length: Annotated[Count, Field(ge=4)] = 128
    prefix: str | None = None
    precision: Literal["float32", "bfloat16", "int8"] = "float32"

    @property
    def is_plain(self) -> bool:
        """Whether fairsearch 0.1.0 had these settings."""
        return self.pooling in ("mean", "cls") and not self.beyond_plain

    @property
    def beyond_plain(self) -> dict[str, Any]:
        """The settings in use that change how a model's files are run."""
        return self.model_dump(include={"prefix", "precision", "long", "words"}, exclude_defaults=True)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `Encoder` and `Embeddings`."""
        later = {key: value for key, value in self.beyond_plain.items() if key != "words"}  # They are not cached.
        return self.model_dump(include={"pooling", "max_length"}) | later

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class TunableEncoder(EncoderSection):
    """A search for classifiers has these keys too."""

    long: Literal["cut", "mean"] = "cut"
    words: bool = False
    finetune: Finetuning | None = None

    @field_validator("finetune", mode="before")
    @classmethod
    def _on_or_off(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value


class OtherDomain(Inputs):
    path: Source

    @model_validator(mode="after")
    def _has_groups(self) -> Self:
        if any(each.continuous for each in self.sensitive):
            raise KeyedError("another domain's attribute must have groups or bins", "sensitive")
        return self


class DemonicSource(Section):
    """Which rows a demonic model learns from; 300 training rows if nothing is said."""

    rows: Annotated[Count, Field(ge=2)] | None = None
    fraction: float | None = Field(None, gt=0, le=1)
    data: OtherDomain | None = None
    builtin: Literal["gender"] | None = None
    marked: Text | None = Field(None, exclude_if=lambda marked: marked is None)
    """A set of `swaps`, whose words mark the groups of the training texts."""

    @property
    def is_foreign(self) -> bool:
        """Whether it learns without the table's sensitive labels."""
        return bool(self.given("data", "builtin", "marked"))

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(given := self.given("rows", "fraction", "data", "builtin", "marked")) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        return self


class DemonicSection(DemonicSource):
    hidden: Annotated[Count, Field(le=16_384)] | None = None
    seed: Seed = 0
    sources: dict[str, DemonicSource] = Field(default_factory=dict)

    @property
    def by_name(self) -> dict[str, DemonicSource]:
        return {"default": self, **self.sources}
