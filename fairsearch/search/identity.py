"""Which changes to a search file may resume a search, and which would mix results that do not compare."""

import re
from ast import literal_eval
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

_DATA = {"classify": "its rows, labels, groups or splits", "policies": "its rows, labels or folds"}

# fairsearch 0.1.0 stored one flat mapping, with these keys for the fingerprints. They must never be reworded.
_OLD_FINGERPRINTS = {
    "the data (its rows, labels, groups or splits)": "data",
    "the data (its rows, labels or folds)": "data",
    "the encoder (its model or revision)": "encoder",
    "the corpus": "corpus",
}
_OLD_DEMONIC = re.compile(r"the demonic model (.+) \(its rows, width or seed\)")
_OLD_METHOD_SETTING = re.compile(r"model\.(\w+) of (\w+)")


class Identity(BaseModel):
    """What must not change when a search resumes. Only what both the ledger and the file have is compared."""

    model_config = ConfigDict(frozen=True)

    settings: dict[str, Any]
    """By their key in the search file, such as `select.fairness`."""
    methods: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """For each method, the settings that the space does not vary."""
    data: str | None = None
    """A fingerprint, as are the fields below."""
    encoder: str | None = None
    encoders: dict[str, str] = Field(default_factory=dict)
    corpus: str | None = None
    demonic: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_flat_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or "settings" in values:
            return values
        found: dict[str, Any] = {"settings": {}, "methods": {}, "demonic": {}}
        for key, value in values.items():
            if key in _OLD_FINGERPRINTS:
                found[_OLD_FINGERPRINTS[key]] = value
            elif match := _OLD_DEMONIC.fullmatch(key):
                found["demonic"][literal_eval(match[1])] = value
            elif match := _OLD_METHOD_SETTING.fullmatch(key):
                found["methods"].setdefault(match[2], {})[match[1]] = value
            else:
                found["settings"][key] = value
        return found

    def keeping(self, earlier: "Identity") -> "Identity":
        """With the fingerprints that only `earlier` has, since the ledger's trainings still rest on them."""
        return self.model_copy(
            update={
                "encoder": self.encoder or earlier.encoder,
                "encoders": earlier.encoders | self.encoders,
                "corpus": self.corpus or earlier.corpus,
                "demonic": earlier.demonic | self.demonic,
            }
        )

    def differences(self, earlier: "Identity", task: str) -> list[str]:
        """In words. A fingerprint says only that something differs, so it is named when no setting explains it."""
        settings = [
            f"{key} was {old!r} and is now {new!r}" for key, old, new in _changed(earlier.settings, self.settings)
        ]
        for method, own in self.methods.items():
            changed = _changed(earlier.methods.get(method, {}), own)
            settings += [f"model.{key} of {method} was {old!r} and is now {new!r}" for key, old, new in changed]
        return settings or [
            f"{what} changed" for what, _, _ in _changed(earlier._described(task), self._described(task))
        ]

    def _described(self, task: str) -> dict[str, str]:
        fingerprints = {
            f"the data ({_DATA[task]})": self.data,
            **{f"the demonic model {name!r} (its rows, width or seed)": key for name, key in self.demonic.items()},
            "the encoder (its model or revision)": self.encoder,
            **{f"the encoder {name}": key for name, key in self.encoders.items()},
            "the corpus": self.corpus,
        }
        return {what: value for what, value in fingerprints.items() if value is not None}


def _changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((key, old[key], value) for key, value in new.items() if old.get(key, value) != value)
