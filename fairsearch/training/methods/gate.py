"""The gated model (Han et al. 2022): beside the shared last hidden layer, one for each group.

A row passes through the shared layer and its own group's, so the group is needed at prediction too. Trained
plainly, such a model widens the gap; like the published one, this is trained balanced.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from fairsearch.training.kernels import tanh_
from fairsearch.training.methods.balanced import Balanced, BalancedSettings
from fairsearch.training.settings import setting
from fairsearch.training.stack import Classifier, Layer, affine, one_hot


@dataclass(frozen=True, kw_only=True)
class GateSettings(BalancedSettings):
    hidden_layers: int = setting(2, most=16)
    groups: Literal["labels", "demonic"] = "labels"
    """The fitted guess reads a row's class, so it cannot open the gate at prediction."""


class GatedClassifier(Classifier):
    @classmethod
    def layout(cls, widths: Sequence[int], n_groups: int) -> list[tuple[int, int]]:
        *shared, (hidden, n_classes) = super().layout(widths, n_groups)
        return [*shared, (shared[-1][0], n_groups * hidden), (2 * hidden, n_classes)]

    def run(self, inputs: Tensor, groups: Tensor | None = None) -> tuple[Tensor, Tensor]:
        assert groups is not None
        *_, below, shared = inputs, *self.forward(inputs, len(self.layers) - 2)
        by_group = tanh_(affine(below, self.layers[-2])).unflatten(2, (-1, shared.shape[2]))
        gate = one_hot(groups, by_group.shape[2], shared.dtype).unsqueeze(-1)
        hidden = torch.cat([shared, (by_group * gate).sum(2)], dim=2)
        return hidden, affine(hidden, self.layers[-1])

    def input_layers(self) -> list[Layer]:
        return self.layers[: 2 if len(self.layers) == 3 else 1]


class Gate(Balanced):
    settings_class = GateSettings
    can_tune = False  # Trained top layers are run on texts alone, without their groups.
    classifier_class = GatedClassifier
    needs_groups = "prediction"
