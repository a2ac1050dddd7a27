"""The search file for classifiers."""

from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from fairsearch.config.possible import impossible
from fairsearch.config.search import ClassifySettings, Confirmation, SearchSection
from fairsearch.config.section import KeyedError
from fairsearch.config.space import Subspace, build_space
from fairsearch.errors import suggest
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
        for refusal in impossible(self, self.subspaces):
            raise refusal
        return self
