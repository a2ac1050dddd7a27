"""fairsearch's own suites, on this package's classes. Install the package, then run `pytest`."""

from typing import ClassVar

from fairsearch.contracts.methods import MethodContract
from fairsearch.contracts.scorers import ScorerContract
from fairsearch.contracts.strategies import StrategyContract


class TestMeanMatching(MethodContract):
    name = "mean_matching"
    neighbour: ClassVar = {"pull": 5}


class TestClimb(StrategyContract):
    name = "climb"


class TestSpelling(ScorerContract):
    name = "spelling"
