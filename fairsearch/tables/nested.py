"""Cells that hold lists and objects, as annotation tools export them. A field inside is named `data.text`."""

from collections.abc import Iterator, Sequence
from typing import Any

_DEEPEST = 8


def single(value: Any) -> Any:
    """A list's value if it has just one, however often; None if it has none. Any other list is left as it is."""
    if not isinstance(value, list) or any(isinstance(item, list | dict) or item != value[0] for item in value):
        return value
    return value[0] if value else None


def field_at(value: Any, path: Sequence[str]) -> Any:
    """None where the field is absent. From a list of objects it is gathered into one list."""
    if not path:
        return value
    if isinstance(value, dict):
        return field_at(value.get(path[0]), path[1:])
    if not isinstance(value, list):
        return None
    found = [field_at(item, path) for item in value if isinstance(item, dict)]
    return [item for each in found if each is not None for item in (each if isinstance(each, list) else [each])] or None


def fields_of(value: Any, name: str, depth: int = 0) -> Iterator[str]:
    """The dotted names of the innermost fields in a cell of the column `name`."""
    objects = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    if depth and not objects:
        yield name
    for item in objects if depth < _DEEPEST else ():
        for key, inner in item.items():
            yield from fields_of(inner, f"{name}.{key}", depth + 1)
