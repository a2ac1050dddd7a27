"""Which columns an audit reads, and what their values mean."""

import csv
import re
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from fairsearch.config.data import Attribute, Attributes, Label
from fairsearch.config.section import OneOrMore, Section, Text
from fairsearch.errors import suggest


class AuditColumns(Section):
    label: Label | None = None
    sensitive: Attributes
    prediction: OneOrMore[str] = Field(default_factory=list)
    score: OneOrMore[str] = Field(default_factory=list)
    threshold: OneOrMore[float | Literal["median"]] = Field(default_factory=list)
    weight: str | None = None
    unit: str | None = None
    by: str | None = None
    text: str | None = None
    """What the missing groups are guessed from; or else `embedding`."""
    embedding: str | None = None
    missing: OneOrMore[Text] = Field(default_factory=list)
    """Each is `VALUE` or `COLUMN=VALUE`."""
    groups: OneOrMore[Text] = Field(default_factory=list)
    """Each is `A,B` or `COLUMN=A,B`."""
    map: dict[Text, Text] = Field(default_factory=dict)
    """From a predicted value to the class that it stands for."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.outputs)) < len(self.outputs):
            raise ValueError("a column is given twice as --prediction or --score")
        if self.threshold and len(self.threshold) not in ({1, len(self.score)} if self.score else ()):
            raise ValueError("give --threshold once, or once for each --score")
        if self.text and self.embedding:
            raise ValueError("give only one of --text and --embedding")
        if self.kind != "class" and (self.score or self.map):
            raise ValueError(f"--score and --map are for classes; give --prediction for kind {self.kind}")
        if any(each.continuous and self._groups_of(each.column) for each in self.sensitive):
            raise ValueError("a continuous attribute has no --groups")
        sensitive = [attribute.column for attribute in self.sensitive]
        for texts, columns in (
            (self.missing, [*sensitive, *self.labels, *self.outputs]),
            (self.groups, sensitive),
        ):
            for column in filter(None, (_parts(text)[0] for text in texts)):
                if column.casefold() not in map(str.casefold, columns):
                    raise ValueError(
                        f"--missing or --groups cannot be given for {column!r}. {suggest(column, columns)}"
                    )
        if len(sensitive) > 1 and not all(_parts(text)[0] for text in self.groups):
            raise ValueError(f"with several sensitive columns, name one, as in --groups {sensitive[0]}=A,B")
        if any(len(self._groups_of(column)) == 1 for column in sensitive):
            raise ValueError("--groups needs two groups or more, such as A,B")
        return self

    @property
    def kind(self) -> str:
        return self.label.kind if self.label else "class"

    @property
    def labels(self) -> list[str]:
        return [self.label.column] if self.label else []

    @property
    def outputs(self) -> list[str]:
        return [*self.prediction, *self.score]

    @property
    def used(self) -> list[str]:
        sensitive = (attribute.column for attribute in self.sensitive)
        others = self.weight, self.unit, self.by, self.text, self.embedding
        return list(filter(None, [*self.labels, *self.outputs, *sensitive, *others]))

    @property
    def attributes(self) -> list[Attribute]:
        """`sensitive`, with `missing` and `groups` applied."""
        return [
            each.model_copy(
                update={
                    "missing": [*each.missing, *self.missing_in(None), *self.missing_in(each.column)],
                    "groups": self._groups_of(each.column) or each.groups,
                }
            )
            for each in self.sensitive
        ]

    def missing_in(self, column: str | None) -> list[str]:
        """The values given with this column's name, or for `None` without one."""
        return _values_for(column, self.missing)

    def _groups_of(self, column: str) -> list[str]:
        lists = [*_values_for(None, self.groups), *_values_for(column, self.groups)]
        return [group for row in csv.reader(lists, skipinitialspace=True) for group in row if group]


def _parts(text: str) -> tuple[str, str]:
    """The column, if one is named, and the rest. A value such as `<=50K` names none."""
    found = re.fullmatch(r"([^=<>,]+)=(.*)", text, re.DOTALL)
    return (found[1].strip(), found[2]) if found else ("", text)


def _values_for(column: str | None, texts: Iterable[str]) -> list[str]:
    return [value for named, value in map(_parts, texts) if named.casefold() == (column or "").casefold()]
