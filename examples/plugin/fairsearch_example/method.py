"""A method: within each class, pull every group's mean representation toward the class's mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from fairsearch.plugins import Batch, GroupSettings, Method, Placed, setting


@dataclass(frozen=True, kw_only=True)
class MeanMatchingSettings(GroupSettings):
    # A search file can set this under `model`, or search it under `space`.
    # With `own`, models that differ in it are trained together, as one pack.
    pull: float = setting(1.0, least=0, own=True)


class MeanMatching(Method):
    settings_class = MeanMatchingSettings
    needs_groups = "training"

    def __init__(self, members: Sequence[MeanMatchingSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        self.pull = self.each("pull")  # [P]: one value for each model of the pack.

    def penalty(self, batch: Batch, hidden: Tensor, losses: Tensor) -> Tensor:
        """[P], from `hidden` [P, B, H]: P models, B rows and H units. There are C classes and G groups."""
        in_cell = self.in_cell(batch)  # [B, C, G] of ones and zeros.
        sizes = in_cell.sum(0)
        sums = (hidden.mT @ in_cell.flatten(1)).unflatten(2, sizes.shape)  # [P, H, C, G]
        cell_means = sums / sizes.clamp(min=1)
        class_means = sums.sum(3, keepdim=True) / sizes.sum(1, keepdim=True).clamp(min=1)
        # Empty cells are masked. An `if` on a tensor would make a GPU wait for the host.
        return self.pull * ((cell_means - class_means).square() * (sizes > 0)).mean(1).sum((1, 2))
