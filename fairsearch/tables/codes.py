"""Columns of codes whose names are in the file: the `ClassLabel` of Hugging Face's Parquet and Arrow tables."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from fairsearch.tables.values import key_of, number_meant

UNLABELLED = "-1"


def code_names_in(schema: pa.Schema) -> dict[str, list[str]]:
    """By column. Names that would not tell the codes apart are not used."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        found = {
            column.name: [str(name).strip() for name in feature["names"]]
            for column in schema
            if pa.types.is_integer(getattr(column.type, "value_type", column.type))
            and (feature := _innermost(features.get(column.name, {}))).get("_type") == "ClassLabel"
        }
    except (AttributeError, LookupError, TypeError, ValueError):  # Most files have no such metadata.
        return {}
    return {column: names for column, names in found.items() if len(set(map(key_of, names)) - {""}) == len(names)}


def _innermost(feature: Any) -> Any:
    """A list's feature is described in one of two ways, by the version of `datasets`."""
    return feature[0] if isinstance(feature, list) else feature.get("feature", feature)


def with_names(texts: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each code replaced by its name. Where the names are numbers too, the reading that fits more values is taken."""
    distinct, keys, by_code = set(texts), set(map(key_of, names)), dict[float | None, str](enumerate(names))
    as_codes = {text: by_code[number] for text in distinct if (number := number_meant(text)) in by_code}
    as_names = {text: text for text in distinct if key_of(text) in keys}
    reading = as_codes | as_names if len(as_names) > len(as_codes) else as_codes
    return [reading.get(text, text) for text in texts]


def are_codes(learnt: Iterable[str], names: Sequence[str]) -> bool:
    """Whether a model's classes or groups are a column's codes, and not their names."""
    keys = set(map(key_of, learnt))
    return len(keys & set(map(str, range(len(names))))) > len(keys & set(map(key_of, names)))


def codes_by_key(names: Sequence[str], *, but: Iterable[str] = ()) -> dict[str, int]:
    """For `categories`, so that naming the codes changes neither their order nor the data's fingerprint."""
    skipped = set(map(key_of, but))
    return {key_of(name): code for code, name in enumerate(names) if key_of(name) not in skipped}
