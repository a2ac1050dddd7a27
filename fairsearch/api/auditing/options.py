"""An audit's options, completed from its models and checked, before any table is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from fairsearch.api.auditing.models import AuditedModels
from fairsearch.config.audit import AuditColumns
from fairsearch.config.constraints import Constraint, parse_constraints
from fairsearch.config.document import Document
from fairsearch.config.section import KeyedError
from fairsearch.config.selection import MeasureChoice
from fairsearch.errors import InputError
from fairsearch.metrics.targets import TARGETS, Decisions
from fairsearch.tables.numbers import parse_number

Sensitive = str | Mapping[str, Any]
_OF_SCORES = "auc", "calibration_gap"
_OF_SWAPS_TOO = "models", "kind", "separator", "min_cell", "confidence", "positive", "weight", "unit", "by", "text"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `audit`. None is one that was not given."""

    models: AuditedModels
    label: str | None
    prediction: str | Sequence[str] | None
    sensitive: Sensitive | Sequence[Sensitive] | None
    score: str | Sequence[str] | None
    threshold: float | str | Sequence[float | str] | None
    kind: str | None
    separator: str | None
    weight: str | None
    unit: str | None
    by: str | None
    missing: str | Sequence[str] | None
    groups: str | Sequence[str] | None
    map: Mapping[Any, Any] | None
    text: str | None
    embedding: str | None
    performance: str | None
    fairness: str | None
    min_cell: int | str | None
    confidence: float | None
    positive: str | int | None
    require: Iterable[str] | str
    each: bool
    explain: bool

    @property
    def trained_on(self) -> dict[str, Any]:
        """The columns of the first model's search, as far as its export names them."""
        return self.models.description.get("data") or {"sensitive": self.models.description.get("sensitive")}

    @property
    def target_kind(self) -> str:
        return self.kind or self.models.target["kind"]

    @property
    def attributes(self) -> list[Any]:
        """Naming a model's own columns keeps their bins."""
        given = [self.sensitive] if isinstance(self.sensitive, str | Mapping) else list(self.sensitive or ())
        if (own := self.trained_on.get("sensitive")) and given in ([], [each["column"] for each in own]):
            return own
        return [dict(each) if isinstance(each, Mapping) else each for each in given]

    @property
    def as_trained(self) -> bool:
        """Whether the attribute may be the model's, whose groups must then all be compared."""
        own = self.trained_on.get("sensitive")
        return not self.groups and (not own or self.attributes is own)

    @cached_property
    def requirements(self) -> list[Constraint]:
        target = TARGETS.get(self.target_kind, TARGETS["class"])
        return parse_constraints(
            self.require, (*target.score_names(), "fairness_corrected", *_OF_SCORES, "consistency")
        )

    @property
    def on_gaps(self) -> list[Constraint]:
        """The requirements on anything but consistency."""
        return [each for each in self.requirements if each.score != "consistency"]

    @property
    def for_gaps_alone(self) -> list[str]:
        """The options that were given, and mean nothing to a swap test."""
        given = self._given(*(each.name for each in fields(self) if each.name not in (*_OF_SWAPS_TOO, "require")))
        return [name for name, value in given.items() if value] + ["require"] * bool(self.on_gaps)

    @property
    def least_share(self) -> float | None:
        """From a `min_cell` such as `2%`."""
        if not (isinstance(self.min_cell, str) and self.min_cell.endswith("%")):
            return None
        if not 0 < (percent := parse_number(self.min_cell.removesuffix("%")) or 0) < 50:
            raise InputError(f"--min-cell should be a number of rows, or a share such as 2%, not {self.min_cell!r}.")
        return percent / 100

    def columns(self) -> AuditColumns:
        if not self.attributes:
            unrecorded = ", and that of true classes with --label. This model was exported without their names"
            raise InputError(f"Name the column of groups with --sensitive{unrecorded * bool(self.models.description)}.")
        named = self._given(
            "score", "threshold", "weight", "unit", "by", "map", "missing", "groups", "text", "embedding"
        )
        if prediction := self.prediction or (None if self.score or self.models.loaded else "prediction"):
            named["prediction"] = prediction
        if label := self.label or self.trained_on.get("label"):
            separator = self.separator or self.models.target.get("separator")
            named["label"] = {"column": label, "kind": self.target_kind, "separator": separator}
        elif self.target_kind != "class" or self.separator:
            raise InputError("Name the column of true values with --label. Without one, only classes can be audited.")
        return Document("audit", named | {"sensitive": self.attributes}).check(AuditColumns)

    def choice(self, stored: Mapping[str, Any]) -> MeasureChoice:
        names = ["performance", "fairness", "positive", "confidence", *["min_cell"] * (self.least_share is None)]
        return Document("audit", {**stored, **self._given(*names)}).check(MeasureChoice)

    def measures(self, columns: AuditColumns) -> MeasureChoice:
        """A model's own are the defaults, unless they need the true labels that this table lacks."""
        target = TARGETS[columns.kind] if columns.label else Decisions
        keys = MeasureChoice.model_fields.keys() - (set() if columns.label else {"performance", "fairness"})
        stored = {key: value for key, value in self.models.description.get("select", {}).items() if key in keys}
        try:
            choice = self.choice(stored).for_target(target)
        except KeyedError as error:
            raise InputError(f"--{error.keys[0]}: {error}.") from error
        for score in (each.score for each in self.on_gaps):
            if not columns.label and score.startswith("fairness") and not self.fairness:
                raise InputError(
                    "There is no true label, so `fairness` cannot be the gap in recall. Name the true classes with "
                    "--label, or require impact_ratio or demographic_parity, which need none."
                )
            if not columns.label and score not in ("fairness", "fairness_corrected", *target.fairness):
                raise InputError(f"{score} needs true labels. Name their column with --label.")
            if score in _OF_SCORES and not columns.score:
                raise InputError(f"{score} needs scores, not classes. Name their column with --score.")
        return choice

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}
