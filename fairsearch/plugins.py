"""The base classes for your own methods, strategies, scorers and measures. See docs/guides/plugins.md."""

from fairsearch.metrics.measures import Measure
from fairsearch.policies.scorers.scorer import Match, Scorer, ScorerSettings, Supplies
from fairsearch.search.strategies.strategy import Observation, Request, Strategy
from fairsearch.training.method import Batch, Method
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings, Settings, setting
from fairsearch.training.stack import Classifier

__all__ = [
    "Batch",
    "Classifier",
    "GroupSettings",
    "Match",
    "Measure",
    "Method",
    "Observation",
    "Placed",
    "Request",
    "Scorer",
    "ScorerSettings",
    "Settings",
    "Strategy",
    "Supplies",
    "setting",
]
