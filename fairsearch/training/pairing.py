"""Pairing: a penalty on how far the scores of a text are from those of the same text about someone else.

Like weight decay, it joins the gradient inside the classifier's optimiser. So every method has it, whether it writes
out its gradient or not, and none needs to know.
"""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from fairsearch.errors import InputError
from fairsearch.training.draws import Stream, generator
from fairsearch.training.inputs import InputMap
from fairsearch.training.problem import Placed
from fairsearch.training.settings import Settings
from fairsearch.training.stack import Classifier

_LEAST_PAIRS = 32


class _Trained(Protocol):
    """What pairing reads of a method."""

    data: Placed
    seed: int
    settings: Settings
    classifier: Classifier
    input_map: InputMap
    groups: Tensor | None

    def each(self, name: str) -> Tensor: ...


class Pairing:
    def __init__(self, method: _Trained) -> None:
        data = method.data
        if (pairs := data.problem.splits["train"].pairs) is None or not len(pairs.rows):
            raise InputError("pairing needs training texts that hold a word of `swaps`, and there are none.")
        self.method, self.weights, self.texts = method, method.each("pairing"), pairs.texts
        self.rows = data.tensor(pairs.rows)
        self.order = data.new(generator(method.seed, Stream.PAIRS, 0).permutation(len(pairs.rows)))
        self.size = max(_LEAST_PAIRS, method.settings.batch_size // 4)
        self.vectors: Callable[[Tensor], Tensor] = data.tensor(pairs.vectors).__getitem__
        """[B, 2, D], of some pairs. Fine-tuning puts its encoder here, which the gradient then reaches too."""
        self.held = None
        """In a repair, the original's mean scores of each pair. Without that hold, all scores would shrink together."""
        if (head := data.problem.head) is not None:
            self.hold, self.held = method.each("hold"), data.new(pairs.vectors.mean(1) @ head[:-1] + head[-1])

    def gradient(self, step: Tensor) -> Tensor:
        """[P, N]. The step picks the pairs, so that an epoch needs no random draws of its own."""
        at = self.order[(step.long() * self.size + torch.arange(self.size, device=step.device)) % len(self.order)]
        trained = self.method.classifier
        with torch.enable_grad():
            classifier = type(trained)(trained.shapes, weights := trained.weights.detach().requires_grad_())
            one, other = self._run(classifier, at)[1].chunk(2, 1)
            penalty = self.weights * (one - other).square().sum(2).mean(1)
            if self.held is not None:
                penalty = penalty + self.hold * ((one + other) / 2 - self.held[at]).square().sum(2).mean(1)
            penalty.sum().backward()
        assert weights.grad is not None
        return weights.grad

    def differences(self, classifier: Classifier, at: Tensor) -> tuple[Tensor, Tensor]:
        """Between the texts of the pairs `at`: in what the last layer reads [P, B, H], and in the scores [P, B, O]."""
        read, scores = self._run(classifier, at)
        return torch.sub(*read.chunk(2, 1)), torch.sub(*scores.chunk(2, 1))

    def _run(self, classifier: Classifier, at: Tensor) -> tuple[Tensor, Tensor]:
        """For the first texts of the pairs, and then for the second."""
        inputs = self.method.input_map(torch.cat(self.vectors(at).unbind(1)))
        groups = None if self.method.groups is None else self.method.groups[self.rows[at]].repeat(2)
        hidden, scores = classifier.run(inputs, groups)
        return hidden if self.method.settings.hidden_layers else inputs.unsqueeze(0), scores
