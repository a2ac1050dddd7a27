"""Which changes to a search file may resume a search, and which would mix results that do not compare."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fairsearch import compat
from fairsearch.config.naming import SearchFile

_DATA = {"classify": "its rows, labels, groups or splits", "policies": "its rows, labels or folds"}

_BY_CONTENT = (
    *("data.path", "data.train", "data.validation", "data.test", "data.text", "data.embedding", "data.label"),
    *("data.sensitive", "encoder.model", "encoder.revision", "demonic", "corpus", "model", "swaps"),
)
"""These may be written otherwise, as long as they come to the same: a fingerprint, or `Identity.methods`, tells."""
OBEYED = {
    "classify": (
        *("name", "duties", "space", "encoder.finetune", "search.strategy", "search.seeds", "search.baseline"),
        *("search.max_configurations", "search.max_minutes", "search.sampler_seed", "search.confirm", "select.utopia"),
        *("select.where", "select.confidence", "select.by", "select.finalists", "select.adjust", "select.ensemble"),
        "search.relearn",
    ),
    "policies": ("name", "scorers"),
}
"""A search that has run follows a change of these. A change of any other key, a new one too, is refused."""
_ANSWERS = "data.answers"


def fixed_settings(file: SearchFile) -> dict[str, Any]:
    """The keys that must keep their values, such as `select.fairness`."""
    values = file.model_dump(mode="json")
    flat = {
        f"{name}.{key}": each for name, part in values.items() if isinstance(part, dict) for key, each in part.items()
    }
    flat |= {name: part for name, part in values.items() if not isinstance(part, dict)}
    free = {*_BY_CONTENT, *OBEYED[values["task"]]}
    return {key: value for key, value in flat.items() if not {key, key.partition(".")[0]} & free}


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
    guess: str | None = None
    """Of another table's rows, if the groups are guessed from those."""
    demonic: dict[str, str] = Field(default_factory=dict)
    swaps: str = ""
    """Blank without any, so that they cannot be added either."""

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

    def differences(self, earlier: "Identity", file: SearchFile, task: str) -> list[str]:
        """In words. `file` is what `earlier` was taken of; with its defaults, it also has the keys that came later."""
        if self.former_encoder and earlier.encoder == self.former_encoder:
            earlier = earlier.model_copy(update={"encoder": self.encoder})
        changes = list(_changed(earlier.settings | fixed_settings(file), self.settings))
        for method, own in self.methods.items():
            changed = _changed(earlier.methods.get(method, {}), own)
            changes += [(f"model.{key} of {method}", old, new) for key, old, new in changed]
        # Sheets of answers may be added, moved and corrected, but a verdict must not lose one unnoticed.
        found = [
            f"{key} was {old!r} and is now {new!r}"
            for key, old, new in changes
            if key != _ANSWERS or len(new) < len(old)
        ]
        return found + [f"{what} changed" for what, _, _ in _changed(earlier._described(task), self._described(task))]

    def _described(self, task: str) -> dict[str, str]:
        fingerprints = {
            f"the data ({_DATA[task]})": self.data,
            **{f"the demonic model {name!r} (its rows, width or seed)": key for name, key in self.demonic.items()},
            "the encoder (its model or revision)": self.encoder,
            **{f"the encoder {name}": key for name, key in self.encoders.items()},
            "swaps (the sets or their words)": self.swaps,
            "the corpus": self.corpus,
            "the demonic data, from which the groups are guessed,": self.guess,
        }
        return {what: value for what, value in fingerprints.items() if value is not None}


def _changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((key, old[key], value) for key, value in new.items() if old.get(key, value) != value)
