"""What happens to the encoder's vectors on their way into a classifier in training."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fairsearch.training.draws import Stream, generator
from fairsearch.training.problem import Placed
from fairsearch.training.stack import Classifier

_MASKS = 1021
"""A prime, so that a row meets every mask in turn."""


@dataclass(frozen=True)
class InputMap:
    """Centres, scales, and erases some directions. Without a `mean` it does nothing."""

    mean: Tensor | None = None
    scale: Tensor | float = 1.0
    erased: tuple[Tensor, Tensor] | None = None
    """[D, R] reads the directions from a vector, and [R, D] says what to take away for them."""

    def __call__(self, vectors: Tensor) -> Tensor:
        if self.mean is None:
            return vectors
        inputs = (vectors - self.mean).div_(self.scale)
        return inputs if self.erased is None else inputs - inputs @ self.erased[0] @ self.erased[1]

    def folded_into(self, classifier: Classifier) -> Classifier:
        """A copy that gives for raw vectors what `classifier` gives for mapped ones."""
        if self.mean is None:
            return classifier
        folded = type(classifier)(classifier.shapes, classifier.weights.clone())
        for weights, bias in folded.input_layers():
            if self.erased is not None:
                weights -= self.erased[0] @ (self.erased[1] @ weights)
            weights.mT.div_(self.scale)
            bias -= (self.mean @ weights).unsqueeze(1)
        return folded


class Dropout:
    """Masks are drawn once, and picked by the row and the step, so that an epoch needs no random draws of its own."""

    def __init__(self, share: float, data: Placed, seed: int) -> None:
        width = data.problem.splits["train"].vectors.shape[1]
        self.masks = data.new((generator(seed, Stream.DROPOUT, 0).random((_MASKS, width)) >= share) / (1 - share))

    def masks_for(self, rows: Tensor, step: Tensor) -> Tensor:
        picks = torch.remainder(rows + 389 * step.long(), _MASKS)
        return self.masks.index_select(0, picks.flatten()).unflatten(0, picks.shape)
