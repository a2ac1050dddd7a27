"""The strategies, by their name in a search file."""

from fairsearch.registry import Registry
from fairsearch.search.strategies import grid, guided, halving, optuna, random
from fairsearch.search.strategies.strategy import Strategy

_BUILT_IN: dict[str, type[Strategy]] = {
    "grid": grid.Grid,
    "random": random.Random,
    "halving": halving.Halving,
    "guided": guided.Guided,
    "optuna": optuna.Optuna,
}
STRATEGIES = Registry("strategy", Strategy, _BUILT_IN, group="fairsearch.strategies")
