"""Diverse adversaries (Han et al. 2021): several discriminators guess the group from the last hidden layer.

The classifier gets their gradient reversed, and a difference loss keeps their own hidden layers orthogonal,
so that each looks for the group in another way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor

from fairsearch.training.method import Batch, Method
from fairsearch.training.optimisers import Adam
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings, setting
from fairsearch.training.stack import Stack


@dataclass(frozen=True, kw_only=True)
class AdversarialSettings(GroupSettings):
    beta: float = setting(1.0, least=0, own=True)
    """The weight of the reversed gradient."""
    critic_lr: float = setting(1e-3, own=True)
    critic_hidden: int = setting(256, most=16_384)
    adversaries: int = setting(3, most=32)
    diversity: float = setting(1.0, least=0, own=True)
    """The weight of the difference loss."""


class Adversarial(Method):
    settings_class = AdversarialSettings
    needs_groups = "training"

    def __init__(self, members: Sequence[AdversarialSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        settings = members[0]
        read = settings.hidden if settings.hidden_layers else data.problem.n_outputs
        shapes = [(read, settings.critic_hidden), (settings.critic_hidden, self.n_groups)]
        self.adversaries = [
            self.add_optimiser(Adam(Stack(shapes, self.new_weights(shapes)), self.each("critic_lr"))).stack
            for _ in range(settings.adversaries)
        ]
        self.beta, self.diversity = self.each("beta").view(-1, 1, 1), self.each("diversity")

    def penalty(self, batch: Batch, hidden: Tensor, losses: Tensor) -> Tensor:
        in_group, fixed = self.in_group(batch), hidden.detach()
        # Equal to `hidden`, but with its gradient multiplied by -beta.
        reversed_ = fixed - self.beta * (hidden - fixed)
        guesses = torch.stack([adversary.forward(reversed_)[-1].mT for adversary in self.adversaries])
        guessing = -(guesses.log_softmax(2) * in_group.T).sum((2, 3)).mean(0) / in_group.sum().clamp(min=1)
        views = [adversary.forward(fixed, 1)[0] for adversary in self.adversaries]
        overlaps = [(one.mT @ other / len(in_group)).square().sum((1, 2)) for one, other in combinations(views, 2)]
        return guessing + self.diversity * sum(overlaps)
