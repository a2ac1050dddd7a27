"""Which changes to a search file may resume a search, and which would mix results that do not compare."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fairsearch import compat

_DATA = {"classify": "its rows, labels, groups or splits", "policies": "its rows, labels or folds"}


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
    former_encoder: str | None = Field(None, exclude=True)
    """The same encoder's fingerprint as an older search may have it."""
    encoders: dict[str, str] = Field(default_factory=dict)
    corpus: str | None = None
    demonic: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _as_released(cls, values: Any) -> Any:
        return compat.identity(values)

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
        if self.former_encoder and earlier.encoder == self.former_encoder:
            earlier = earlier.model_copy(update={"encoder": self.encoder})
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
