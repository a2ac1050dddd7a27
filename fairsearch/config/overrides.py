"""`--set KEY=VALUE`: changing a file's values without editing it."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from fairsearch.config.document import Document, parse_value
from fairsearch.config.paths import anchor
from fairsearch.errors import InputError

Overrides = Mapping[str, Any] | Iterable[str]
"""Values by their dotted key, or `KEY=VALUE` strings."""

# Per section, sides that exclude each other: setting a key of one side removes the other sides.
_ALTERNATIVES = {
    "data": [
        [{"text"}, {"embedding"}],
        [{"path"}, {"train", "validation", "test"}],
        [{"split"}, {"folds"}],
        [{"unit"}, {"group"}],
    ],
    "demonic": [[{"rows"}, {"fraction"}, {"data"}, {"builtin"}]],
}


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return dict(overrides)
    parsed = {}
    for text in overrides:
        key, equals, value = text.partition("=")
        if not equals or not all(key.strip().split(".")):
            raise InputError(f"--set {text}: write KEY=VALUE, such as model.epochs=50.")
        parsed[key.strip()] = parse_value(value, f"--set {key}")
    return parsed


def apply_overrides(document: Document, overrides: Mapping[str, Any]) -> None:
    """Set each key, or remove it if its value is null. Paths are relative to the current folder."""
    for dotted, value in overrides.items():
        keys = _split(dotted)
        section: Any = document.values
        if value is None:
            parent = reduce(lambda found, key: found.get(key) if isinstance(found, dict) else None, keys[:-1], section)
            if isinstance(parent, dict):
                parent.pop(keys[-1], None)
            continue
        for depth, key in enumerate(keys[:-1], 1):
            if section.get(key) is None:
                section[key] = {}
                document.origins[keys[:depth]] = f"--set {dotted}"
            if not isinstance(section[key], dict):
                raise InputError(f"--set {dotted}: {'.'.join(keys[:depth])} has no keys; set it as a whole.")
            section = section[key]
        section[keys[-1]] = anchor(value, Path.cwd(), keys[-1])
        document.origins = {at: origin for at, origin in document.origins.items() if at[: len(keys)] != keys}
        document.origins[keys] = f"--set {dotted}"
        if len(keys) > 1:
            _remove_rivals(document.values, keys[0], keys[1])


def _split(dotted: str) -> tuple[str, ...]:
    """The dots within a scorer's `package.module:Class` part no keys."""
    if found := re.fullmatch(r"scorers\.([\w.]+:\w+)((?:\..+)?)", dotted):
        return "scorers", found[1], *found[2].split(".")[1:]
    return tuple(dotted.split("."))


def _remove_rivals(values: dict[str, Any], section: str, key: str) -> None:
    for sides in _ALTERNATIVES.get(section, []):
        if any(key in side for side in sides):
            for rival in set().union(*(side for side in sides if key not in side)):
                values[section].pop(rival, None)
    if section == "model":
        space = values.get("space")
        for subspace in space if isinstance(space, list) else [space]:
            if isinstance(subspace, dict):
                subspace.pop(key, None)
