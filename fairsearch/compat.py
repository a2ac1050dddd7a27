"""What released versions stored and offered, in today's terms. No other module knows of the past."""

import re
from ast import literal_eval
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from fairsearch.storage import fingerprint_files

V = TypeVar("V")

# These texts are stored in searches, and must never be reworded.
_FINGERPRINTS = {
    "the data (its rows, labels, groups or splits)": "data",
    "the data (its rows, labels or folds)": "data",
    "the encoder (its model or revision)": "encoder",
    "the corpus": "corpus",
}
_DEMONIC = re.compile(r"the demonic model (.+) \(its rows, width or seed\)")
_METHOD_SETTING = re.compile(r"model\.(\w+) of (\w+)")
_CLASSIFIERS = {"gate": "gated", "inlp": "fairsearch.training.methods.inlp:ProjectedClassifier"}


def identity(values: Any) -> Any:
    """A search's identity, which the first release stored as one flat mapping."""
    if not isinstance(values, Mapping) or "settings" in values:
        return values
    found: dict[str, Any] = {"settings": {}, "methods": {}, "demonic": {}}
    for key, value in values.items():
        if key in _FINGERPRINTS:
            found[_FINGERPRINTS[key]] = value
        elif match := _DEMONIC.fullmatch(key):
            found["demonic"][literal_eval(match[1])] = value
        elif match := _METHOD_SETTING.fullmatch(key):
            found["methods"].setdefault(match[2], {})[match[1]] = value
        else:
            found["settings"][key] = value
    return found


def plain_files(folder: Path) -> list[Path]:
    """The files of an encoder that the first release took its fingerprint of. The cache of vectors still does."""
    return [file for file in folder.iterdir() if file.suffix in (".safetensors", ".json", ".txt", ".model")]


def former_fingerprint(folder: Path, encoder: Any) -> str | None:
    """What the first release stored, if it had these settings."""
    return fingerprint_files(plain_files(folder)) if encoder.is_plain else None


def description(model: dict[str, Any]) -> dict[str, Any]:
    """An exported model's, in which the first release named only the method."""
    kind = _CLASSIFIERS.get(model["params"]["method"], "standard")
    networks = [{"file": "classifier.safetensors", "classifier": kind, "tuned_layers": 0}]
    return {"networks": networks, "shifted": False} | model


class PlainView(Generic[V]):
    """The default of a dataclass field `x`: its value is what the method `_x` gives, unless the caller gave one.

    Results were released as plain values that callers may give, set and edit, and are now typed records. An edit in
    place lasts until the records change. `dataclasses.replace` gives every field, so its copy no longer follows the
    records; `copy.copy` keeps following them.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: V) -> None:
        if value is not self:
            vars(instance)[self._name] = value

    def __get__(self, instance: object, owner: type) -> V:
        if instance is None:
            return self  # type: ignore[return-value]
        held: dict[str, Any] = vars(instance)
        if self._name in held:
            return held[self._name]
        make, key = getattr(instance, f"_{self._name}"), f"_{self._name}_shown"
        current = make()
        if key not in held or held[key][0] != current:
            held[key] = (current, make())
        return held[key][1]
