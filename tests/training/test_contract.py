"""The built-in methods under the suite that plug-ins run too."""

from typing import ClassVar

import pytest

from fairsearch.contracts.methods import MethodContract
from fairsearch.training.methods import METHODS


class TestBuiltIn(MethodContract):
    settings: ClassVar = {"critic_hidden": 6, "n_c": 2, "projections": 1}
    gentle: ClassVar = {"beta": 0.1}
    neighbour: ClassVar = {
        "beta": 3,
        "alpha": 0.2,
        "temperature": 1,
        "critic_lr": 0.1,
        "diversity": 9,
        "projections": 2,
    }

    @pytest.fixture(params=METHODS)
    def method(self, request):
        return METHODS[request.param]

    @pytest.fixture
    def cuda(self, gpu):
        """Never skipped."""
