"""LEACE (Belrose et al. 2023): the least change to the inputs after which no linear model can read the group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from fairsearch.training.inputs import InputMap
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.methods.last_layer import centred_within, spread_rows
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings


@dataclass(frozen=True, kw_only=True)
class ErasureSettings(GroupSettings):
    independence: Literal["marginal", "conditional"] = "marginal"
    """`conditional` erases only how the groups differ within a class, and so spares what shows the class."""


class Leace(CrossEntropy):
    settings_class = ErasureSettings
    needs_groups = "training"
    follows_tuning = True  # A trained encoder puts the group back.

    def __init__(self, members: Sequence[ErasureSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        self.input_map = InputMap(data.moments[0], self.input_map.scale)
        rows = spread_rows(self)
        in_group = self.in_group(rows).double()
        # Rows of unknown group form a stratum of their own, and count for nothing.
        known = in_group.sum(1, keepdim=True)
        strata = torch.where(known[:, 0] > 0, rows.labels * (members[0].independence == "conditional"), -1)
        x, s = (centred_within(values, strata, self.n_classes) * known for values in (rows.inputs.double(), in_group))
        read, take = eraser(x, s)
        self.input_map = InputMap(data.moments[0], self.input_map.scale, (read.to(data.dtype), take.to(data.dtype)))


def eraser(x: Tensor, s: Tensor) -> tuple[Tensor, Tensor]:
    """For centred inputs `x` and groups `s`: x - x @ read @ take is uncorrelated with s.

    This is the paper's oblique projection, written without the whitening matrix.
    """
    covariance, cross = x.T @ x / len(x), x.T @ s / len(x)
    solved = torch.linalg.pinv(covariance, hermitian=True, rtol=1e-8) @ cross
    return solved @ torch.linalg.pinv(cross.T @ solved, hermitian=True, rtol=1e-8), cross.T
