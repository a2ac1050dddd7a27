"""The `select` section of a search for classifiers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.section import Count, KeyedError, OneOrMore, Section, Text
from fairsearch.errors import listed, suggest
from fairsearch.metrics.measures import MEASURES, Measures, favoured_class
from fairsearch.metrics.targets import TARGETS, Target

CONSTRAINABLE = (*dict.fromkeys(name for kind in TARGETS.values() for name in kind.score_names()), "dto", "consistency")
_ROLES = ("performance", "fairness")


class MeasureChoice(Section):
    performance: str = "accuracy"
    fairness: str = "tpr_gap"
    min_cell: Count = 10
    positive: Text | None = None
    confidence: float | None = None

    @field_validator("performance", "fairness")
    @classmethod
    def _known_measure(cls, name: str, info: ValidationInfo) -> str:
        built_in = {each: None for kind in TARGETS.values() for each in getattr(kind, str(info.field_name))}
        if name in built_in or (info.context and info.context.get("stored")):  # Reading a search imports no plug-in.
            return name
        if name not in MEASURES:
            raise ValueError(f"there is no measure {name!r}. {suggest(name, [*built_in, *MEASURES.names()])}")
        if (role := MEASURES[name].role) != info.field_name:
            raise ValueError(f"{name!r} is a measure of {role}")
        return name

    @field_validator("confidence")
    @classmethod
    def _a_level(cls, level: float | None) -> float | None:
        if level is not None and not 0.5 <= level <= 0.99:
            raise ValueError(f"should be from 0.5 to 0.99, such as 0.95, not {level:g}")
        return level

    @property
    def measures(self) -> Measures:
        return Measures(performance=self.performance, fairness=self.fairness, min_cell=self.min_cell)

    def measures_for(self, classes: Sequence[str], **kinds: Any) -> Measures:
        """`positive` must be spelt as in `classes`."""
        positive = None if self.positive is None else classes.index(self.positive)
        return replace(self.measures, positive=positive, favoured=favoured_class(classes), **kinds)

    def for_target(self, target: type[Target]) -> Self:
        """With the defaults of that kind of target. A measure that it does not have is refused."""
        own = {role: getattr(target, role) for role in _ROLES}
        chosen = self.model_copy(
            update={role: next(iter(own[role]), "") for role in _ROLES if role not in self.model_fields_set}
        )
        for role in _ROLES:
            if (name := getattr(chosen, role)) not in own[role] and name in CONSTRAINABLE:
                instead = f"take {listed(own[role])}" if own[role] else "give --label"
                cause = f"is not for kind: {target.kind}" if target.performance else "needs true labels"
                raise KeyedError(f"{name} {cause}; {instead}", role)
        return chosen


class Selection(MeasureChoice):
    min_gain: float = Field(0.5, ge=0, le=1)
    utopia: Literal["trials"] | tuple[float, float] = "trials"
    where: OneOrMore[str] = Field(default_factory=list)
    by: OneOrMore[str] = Field(default_factory=list)
    finalists: int = Field(5, ge=0, le=100)
    groups: Literal["labels", "estimated"] = "labels"
    each: bool = Field(False, exclude_if=lambda each: not each)
    adjust: bool = False
    ensemble: int = Field(0, ge=0, le=20)
    """The most members."""

    @field_validator("ensemble", mode="before")
    @classmethod
    def _on_or_off(cls, value: Any) -> Any:
        return (5 if value else 0) if isinstance(value, bool) else value

    @field_validator("utopia", mode="before")
    @classmethod
    def _a_point(cls, value: Any) -> Any:
        is_point = isinstance(value, list | tuple) and len(value) == 2
        if value != "trials" and not (is_point and all(isinstance(v, int | float) and 0 <= v <= 100 for v in value)):
            raise ValueError(f"should be 'trials' or two scores from 0 to 100, such as [100, 100], not {value!r}")
        return value

    @field_validator("where")
    @classmethod
    def _constraints(cls, texts: list[str]) -> list[str]:
        return [str(constraint) for constraint in parse_constraints(texts, CONSTRAINABLE)]
