"""How a stored configuration came about. Only the names of its params can tell, and they are read here alone."""

from collections.abc import Mapping
from enum import IntEnum

from fairsearch.config.search import ClassifySettings
from fairsearch.search.records import Params

ENSEMBLE = "ensemble"
"""The `method` of a mean of several configurations, which its `members` name."""
SHOWN = ("finetune_layers", "finetune_lr", "members", "adjust", "distils")
"""The settings that are worth showing even if only one configuration has them."""
HIDDEN = ("adjusts", "aim")
UNMOVED = {"method": "ce", "hidden_layers": 0, "epochs": 1, "lr": 1e-30}
"""A repair's baseline: the classifier itself, measured like any configuration. No such step moves a float32 weight."""
FRESH_SEEDS = 1000
"""The first seed of a confirmation."""


class Origin(IntEnum):
    """The stage that makes a configuration. Each builds only on those before it."""

    FROZEN = 0
    TUNED = 1
    MEAN = 2
    SHIFTED = 3
    DISTILLED = 4


def origin_of(params: Params) -> Origin:
    if "distils" in params:
        return Origin.DISTILLED
    if "adjusts" in params:
        return Origin.SHIFTED
    if params["method"] == ENSEMBLE:
        return Origin.MEAN
    return Origin.TUNED if "finetune_layers" in params else Origin.FROZEN


def encoder_of(params: Params) -> str:
    """Blank for the search's `encoder.model`."""
    return params.get("encoder", "")


def parts_of(params: Params) -> list[str]:
    """The ids of the configurations whose scores it imitates, shifts or averages."""
    if single := params.get("distils") or params.get("adjusts"):
        return [single]
    return params["members"] if params["method"] == ENSEMBLE else []


def is_unmoved(params: Params) -> bool:
    return params.get("lr") == UNMOVED["lr"] and not parts_of(params)


def is_shifted(params: Params) -> bool:
    """Whether its scores, or those that it imitates, were fitted to close the gaps on the validation rows."""
    return "adjusts" in params


def family_of(id: str, configurations: Mapping[str, Params]) -> dict[str, Params]:
    """All that it is made of, and then itself. A damaged ledger may have lost a part."""
    parts = [family_of(part, configurations) for part in parts_of(configurations[id]) if part in configurations]
    return {each: params for part in parts for each, params in part.items()} | {id: configurations[id]}


def is_allowed(params: Params, settings: ClassifySettings) -> bool:
    """Whether the search file still lets its stage make it."""
    match origin_of(params), settings.encoder.finetune:
        case Origin.TUNED, tuning:
            return tuning is not None and (
                params["finetune_layers"] in tuning.layers
                and params["finetune_lr"] in tuning.lr
                and params["finetune_epochs"] == tuning.epochs
            )
        case Origin.MEAN, _:
            return len(params["members"]) <= settings.select.ensemble
        case Origin.SHIFTED, _:
            return settings.select.adjust
        case Origin.DISTILLED, tuning:
            return tuning is not None and tuning.distil
    return True
