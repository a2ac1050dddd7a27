"""The variants of a search file's scorers: one for each combination of the values that are searched over."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, Self

from pydantic import ValidationError, model_validator

from fairsearch import limits
from fairsearch.config.policies import PoliciesFile
from fairsearch.config.section import KeyedError, Section, check_keys
from fairsearch.errors import InputError
from fairsearch.policies.combined import COMBINED, CombinedSettings
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.scorers.scorer import Scorer, ScorerSettings, Supplies
from fairsearch.progress import Progress
from fairsearch.storage import fingerprint


class ScorersFile(PoliciesFile):
    @cached_property
    def variants(self) -> dict[str, dict[str, Any]]:
        """By id, the params of each; `combined` still lacks its inputs."""
        check_keys(
            {name: None for name in self.scorers if name not in SCORERS}, [*SCORERS.names(), COMBINED], "scorers"
        )
        found = [params for name, values in self.scorers.items() for params in _expand(name, values or {})]
        return {variant_id(params): params for params in found}

    @model_validator(mode="after")
    def _has_scorers(self) -> Self:
        if all(params["scorer"] == COMBINED for params in self.variants.values()):
            raise KeyedError("this learns from other scorers, so name at least one more", "scorers", COMBINED)
        return self


def settings_of(params: Mapping[str, Any]) -> ScorerSettings:
    own = {key: value for key, value in params.items() if key not in ("scorer", "threshold")}
    return SCORERS[params["scorer"]].settings_class.model_validate(own)


def build_scorer(params: Mapping[str, Any], corpus: Callable[[], Sequence[str]], progress: Progress) -> Scorer:
    """A variant in this process."""
    kind, settings = SCORERS[params["scorer"]], settings_of(params)
    files = kind.locate(settings, progress)
    return kind(settings, Supplies(files=files, corpus=corpus() if settings.trains else (), progress=progress))


def variant_id(params: Mapping[str, Any]) -> str:
    """Defaults are left out of the hash, so that an id stays the same when a setting is added."""
    fields = _section(params["scorer"]).model_fields
    return fingerprint(
        {key: value for key, value in params.items() if key not in fields or value != fields[key].default}, length=8
    )


def _section(name: str) -> type[Section]:
    if name == COMBINED:
        return CombinedSettings
    if not hasattr(SCORERS[name], "settings_class"):
        raise InputError(f"the scorer {name!r} needs a settings_class.")
    return SCORERS[name].settings_class


def _expand(name: str, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    try:
        fields = _section(name).model_fields
    except InputError as failure:
        raise KeyedError(str(failure), "scorers", name) from failure
    check_keys(values, fields, "scorers", name)
    axes = {}
    for key, value in values.items():
        # Where a setting is a list already, as seeds are, only a list of lists is searched over.
        is_list = isinstance(fields[key].default, list)
        searched = isinstance(value, list) and (not is_list or (bool(value) and isinstance(value[0], list)))
        axes[key] = value if searched else [value]
        if not axes[key]:
            raise KeyedError("the list is empty", "scorers", name, key)
    if (count := math.prod(map(len, axes.values()))) > limits.VARIANTS:
        raise KeyedError(f"this gives {count:,} variants, over the limit of {limits.VARIANTS:,}", "scorers", name)
    try:
        checked = [
            _section(name).model_validate(dict(zip(axes, point, strict=True))) for point in product(*axes.values())
        ]
    except ValidationError as failure:
        error = failure.errors()[0]
        raise KeyedError(
            f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}", "scorers", name, *error["loc"]
        ) from None
    return [
        {"scorer": name, **(each.resolved() if isinstance(each, ScorerSettings) else each).model_dump()}
        for each in checked
    ]
