"""Repair: a network starts as a classifier's own output layer, and is held near that classifier's scores.

The hold is a part of each row's loss. So every method has it, and a step runs no more rows through the encoder.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from fairsearch.metrics.targets import Target
from fairsearch.training.feed import Joined, Source, chunks


def held_near(head: Tensor, inputs: Source, truth: Tensor, target: Target, hold: Tensor) -> tuple[Tensor, Any]:
    """The truth and the target to train with. `head` is [D + 1, O], and `hold` [P]."""
    scores = Joined(len(inputs), (chunk @ head[:-1] + head[-1] for chunk in chunks(inputs))).whole
    both = torch.cat([scores, truth.view(len(scores), -1).to(scores.dtype)], 1)
    return both, _Held(target, hold.view(-1, 1), head.shape[1])


@dataclass(frozen=True)
class _Held:
    """Stands in for the target in training. A row's truth is the classifier's scores, followed by the real one."""

    target: Target
    hold: Tensor
    """[P, 1]"""
    outputs: int

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target, name)

    def losses(self, outputs: Tensor, truth: Tensor) -> Tensor:
        moves = outputs - truth[..., : self.outputs]
        return self.target.losses(outputs, self._real(truth)) + self.hold * moves.square().sum(-1)

    def errors(self, outputs: Tensor, truth: Tensor) -> Tensor:
        moves = outputs - truth[..., : self.outputs]
        return self.target.errors(outputs, self._real(truth)) + 2 * self.hold.unsqueeze(-1) * moves.mT

    def _real(self, truth: Tensor) -> Tensor:
        return truth[..., -1].long() if self.target.kind == "class" else truth[..., self.outputs :]
