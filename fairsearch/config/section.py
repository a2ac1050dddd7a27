"""The base of every section of a search file or a cluster file."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairsearch.errors import suggest


class KeyedError(ValueError):
    """A bad value below the section being checked, so that the message can give its line."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def check_keys(values: Mapping[str, Any], valid: Iterable[str], *below: str | int) -> None:
    names = list(valid)
    for key in values:
        if key not in names:
            raise KeyedError(f"unknown key {key!r}. {suggest(str(key), names)}", *below, key)


def _as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


T = TypeVar("T")
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
"""A list, whose brackets may be left out around a single value."""
Text = Annotated[str, BeforeValidator(_as_text)]
"""A value of a table's column, which YAML may have read as a number or a boolean."""
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Seed = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_not_boolean)]


class Section(BaseModel):
    """Settings that are checked when built, never change, and allow no unknown key."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        values = cls.expand({} if values is None else values)
        if isinstance(values, Mapping):
            check_keys(values, (field.alias or name for name, field in cls.model_fields.items()))
        return values

    @classmethod
    def expand(cls, value: Any) -> Any:
        """The section's mapping, for a section that also has a short form."""
        return value

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that have a value."""
        return [key for key in keys if getattr(self, key) is not None]
