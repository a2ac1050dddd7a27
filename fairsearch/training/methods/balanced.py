"""Balanced training (Han et al. 2022): within each class, every group has the same weight in the loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import Tensor

from fairsearch.metrics.membership import UNKNOWN
from fairsearch.training.method import Batch, Method, NeedsGroups
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings, setting


@dataclass(frozen=True, kw_only=True)
class BalancedSettings(GroupSettings):
    strength: float = setting(1.0, least=0, most=5, own=True)
    """The power of the weights. Above 1 makes up for a model that learns the rare cells by heart."""


class Balanced(Method):
    settings_class: ClassVar[type[BalancedSettings]] = BalancedSettings
    needs_groups: ClassVar[NeedsGroups] = "training"

    def __init__(self, members: Sequence[BalancedSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        even = balancing_weights(self.cell_sizes())
        self.cell_weights = data.new([even**member.strength for member in members])

    def weigh(self, batch: Batch, losses: Tensor) -> Tensor:
        return super().weigh(batch, losses) * self.row_weights(batch)

    def row_weights(self, batch: Batch) -> Tensor:
        """[P, B]"""
        return (self.cell_weights[:, batch.labels, :-1] * self.in_group(batch)).sum(2) + (batch.groups == UNKNOWN)


class FastBalanced(Balanced, CrossEntropy):
    """With its gradient written out: that of cross-entropy, with a weight on each row."""

    def weigh_errors(self, batch: Batch, errors: Tensor) -> Tensor:
        return self.weigh(batch, errors)


def balancing_weights(sizes: np.ndarray) -> np.ndarray:
    """[C, G + 1], from the cells' sizes. A row of unknown group, which indexes the last column, keeps a weight of 1."""
    known = sizes[:, :-1]
    even_share = known.sum(1, keepdims=True) / np.maximum((known > 0).sum(1, keepdims=True), 1)
    return np.pad(even_share / np.maximum(known, 1), ((0, 0), (0, 1)), constant_values=1)
