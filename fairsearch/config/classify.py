"""The search file for classifiers."""

from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from fairsearch.config.search import ClassifySettings, Confirmation, SearchSection
from fairsearch.config.section import KeyedError
from fairsearch.config.space import Subspace, build_space
from fairsearch.errors import listed, suggest
from fairsearch.training.methods import METHODS
from fairsearch.training.settings import Settings

__all__ = ["ClassifyFile", "Confirmation", "SearchSection"]


class ClassifyFile(ClassifySettings):
    @cached_property
    def subspaces(self) -> list[Subspace]:
        return build_space(self.model, self.space)

    @property
    def demonic_hidden(self) -> int:
        """As wide as the classifier, unless the file says otherwise."""
        return self.demonic.hidden or int(self.model.get("hidden", Settings.hidden))

    @property
    def demonic_names(self) -> set[str]:
        """The sources that some configuration uses."""
        names: set[str] = set()
        for subspace in self.subspaces:
            signals = [{"signal": signal} for signal in subspace.values("signal")] or [{}]
            if "demonic" in subspace.values("groups") or any("demonic" in subspace.point(each) for each in signals):
                names |= set(subspace.values("demonic") or ["default"])
        return names

    @property
    def needs_proxy(self) -> bool:
        return self.select.adjust or "estimated" in {self.select.groups} | self.values_of("groups") | self.values_of(
            "signal"
        )

    @property
    def encoder_names(self) -> list[str]:
        """The values of the setting `encoder`, where a blank is `encoder.model`."""
        return list(dict.fromkeys(name for each in self.subspaces for name in each.values("encoder") or [""]))

    def values_of(self, name: str) -> set[Any]:
        """The listed values that a setting takes, over the methods that have it."""
        return {value for subspace in self.subspaces for value in subspace.values(name)}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in sorted(self.demonic_names - set(self.demonic.by_name)):
            hint = suggest(name, self.demonic.by_name)
            section = "model" if self.model.get("demonic") == name else "space"
            raise KeyedError(f"there is no source {name!r} under demonic.sources. {hint}", section, "demonic")
        keys = list(dict.fromkeys(key for subspace in self.subspaces for key in (*subspace.point({}), *subspace.axes)))
        for name in self.select.by:
            if name not in keys:
                raise KeyedError(f"there is no setting {name!r}. {suggest(name, keys)}", "select", "by")
        if self.encoder.finetune and self.data.text is None:
            raise KeyedError("training the encoder needs data.text, not ready embeddings", "encoder", "finetune")
        if self.encoder.finetune and not any(METHODS[name].can_tune for name in self.values_of("method")):
            able = listed((name for name in METHODS if METHODS[name].can_tune), most=20)
            raise KeyedError(f"no method of this search can train an encoder; these can: {able}", "encoder", "finetune")
        if self.data.answers and self.select.groups != "estimated" and not self.demonic.is_foreign:
            raise KeyedError(
                "answers correct guessed groups, so they go with select.groups: estimated", "data", "answers"
            )
        for source in self.demonic.by_name.values():
            if (source.builtin or (source.data and source.data.text)) and self.data.text is None:
                raise KeyedError("texts from another domain need data.text, to share its encoder", "demonic")
        if any(self.encoder_names) and self.data.text is None:
            raise KeyedError("searching over encoders needs data.text, not ready embeddings", "space")
        if len(self.encoder_names) > 1 and self.select.groups == "estimated":
            raise KeyedError(
                "each encoder would guess other groups, so their gaps would not compare", "select", "groups"
            )
        return self

    @model_validator(mode="after")
    def _suits_the_kinds(self) -> Self:
        for kind in self.data.kinds:
            if unable := sorted(name for name in self.values_of("method") if not METHODS[name].supports(kind)):
                able = listed((name for name in METHODS if METHODS[name].supports(kind)), most=20)
                section = "model" if self.model.get("method") in unable else "space"
                raise KeyedError(f"{unable[0]} does not support the kind {kind}; these do: {able}", section)
        if self.select.groups == "estimated" and self.data.kinds != ("class", "groups"):
            raise KeyedError("only gaps of classes between groups can be estimated; take labels", "select", "groups")
        if self.data.sensitive[0].continuous and any(each.is_foreign for each in self.demonic.by_name.values()):
            raise KeyedError("a continuous attribute is learnt from the table's own rows", "demonic")
        return self
