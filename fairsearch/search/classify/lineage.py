"""How a configuration came about. After the strategy's, three later stages build on the leaders."""

from enum import IntEnum

from fairsearch.search.records import Params

ENSEMBLE = "ensemble"
"""The `method` of a mean of several configurations, which its `members` name."""
AIMED = "aimed"
"""The `adjust` of the shifts that aim at `select.where`."""
SHOWN = ("finetune_layers", "finetune_lr", "members", "adjust")
"""The settings that are worth showing even if only one configuration has them."""


class Stage(IntEnum):
    FROZEN = 0
    FINETUNED = 1
    ENSEMBLE = 2
    ADJUSTED = 3


def stage_of(params: Params) -> Stage:
    if "adjusts" in params:
        return Stage.ADJUSTED
    if params["method"] == ENSEMBLE:
        return Stage.ENSEMBLE
    return Stage.FINETUNED if "finetune_layers" in params else Stage.FROZEN


def encoder_of(params: Params) -> str:
    """Blank for the search's `encoder.model`."""
    return params.get("encoder", "")


def parts_of(params: Params) -> list[str]:
    """The ids of the configurations whose scores it shifts or averages."""
    return [params["adjusts"]] if "adjusts" in params else params["members"] if params["method"] == ENSEMBLE else []
