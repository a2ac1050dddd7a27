"""For an audit: the models that it runs itself, and the column that they read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from fairsearch.config.audit import AuditColumns
from fairsearch.data.profiles import profile
from fairsearch.errors import InputError
from fairsearch.metrics.targets import Classes
from fairsearch.progress import Progress
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name

if TYPE_CHECKING:
    from fairsearch.serving.model import Model

Source: TypeAlias = "str | Path | Model"


@dataclass(frozen=True)
class AuditedModels:
    """There may be none. Only then is torch not imported, which takes seconds."""

    sources: Sequence[str]
    loaded: Sequence["Model"]
    column: str | None
    """What they read, if the user has named it."""

    @classmethod
    def open(cls, given: "Source | Sequence[Source] | None", column: str | None, kind: str | None) -> "AuditedModels":
        sources: list[Any] = list(given) if isinstance(given, list | tuple) else [given] * (given is not None)
        if not sources:
            return cls([], [], column)
        from fairsearch.serving.model import Model
        from fairsearch.serving.pretrained import open_model

        names = [str(each.folder if isinstance(each, Model) else each) for each in sources]
        if len(set(names)) < len(names):
            raise InputError("A model is given twice as --model.")
        loaded = [each if isinstance(each, Model) else open_model(each, kind) for each in sources]
        for name, model in zip(names, loaded, strict=True):
            if model.target.kind != (kind := kind or model.target.kind):
                raise InputError(f"The model {name} is of the kind {model.target.kind}, not {kind}.")
        return cls(names, loaded, column)

    @property
    def description(self) -> Mapping[str, Any]:
        """Of the first that was exported from a search, which gives the defaults."""
        return next((model.description for model in self.loaded if model.description), {})

    @property
    def target(self) -> dict[str, Any]:
        return self.description.get("target") or {"kind": (self.loaded[0].target if self.loaded else Classes).kind}

    def by_name(self, taken: Collection[str]) -> dict[str, "Model"]:
        """The last part of a name or path is enough, unless two share it or a column has it."""
        short = [Path(source).name for source in self.sources]
        if len(set(short)) < len(short) or {"", *taken} & set(short):
            short = [f"model {source}" for source in self.sources] if len(short) != 1 else ["the model"]
        return dict(zip(short, self.loaded, strict=True))

    def column_of(self, model: "Model | None", rows: TableRows, text: str | None) -> str:
        """What a model reads. Without a model, the texts."""
        if model is None or not model.description:
            own = (each.column for each in self.loaded if each.description and each.takes_texts)
            return self.column or text or next(own, None) or _text_column(rows)
        return self.column or model.column

    def predict(self, rows: TableRows, columns: AuditColumns, progress: Progress) -> dict[str, list[str]]:
        """By name, each row's prediction as text."""
        if not self.loaded:
            return {}
        from fairsearch.serving.pretrained import Pretrained
        from fairsearch.serving.tables import predict_labels

        for model in self.loaded:
            if isinstance(model, Pretrained) and columns.label and not columns.map:
                model.speak_as(rows, columns.label)
        return {
            name: predict_labels(model, rows, self.column_of(model, rows, columns.text), progress)
            for name, model in self.by_name(columns.used).items()
        }


def _text_column(rows: TableRows) -> str:
    """The one called `text`, or else the only one with sentences."""
    profiles = (profile(rows, name) for name in rows.names())
    found = [name for name in rows.names() if plain_name(name) == "text"]
    found = found or [each.name for each in profiles if each.texts and each.words >= 2 and each.is_varied]
    if len(found) != 1:
        raise InputError(f"Cannot tell which column of {rows.name} holds the texts; name it with --column.")
    return found[0]
