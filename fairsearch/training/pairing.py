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

    def gradient(self, step: Tensor) -> Tensor:
        """[P, N]. The step picks the pairs, so that an epoch needs no random draws of its own."""
        at = self.order[(step.long() * self.size + torch.arange(self.size, device=step.device)) % len(self.order)]
        trained = self.method.classifier
        with torch.enable_grad():
            classifier = type(trained)(trained.shapes, weights := trained.weights.detach().requires_grad_())
            (self.weights * self.differences(classifier, at)[1].square().sum(2).mean(1)).sum().backward()
        assert weights.grad is not None
        return weights.grad

    def differences(self, classifier: Classifier, at: Tensor) -> tuple[Tensor, Tensor]:
        """Between the texts of the pairs `at`: in what the last layer reads [P, B, H], and in the scores [P, B, O]."""
        inputs = self.method.input_map(torch.cat(self.vectors(at).unbind(1)))
        groups = None if self.method.groups is None else self.method.groups[self.rows[at]].repeat(2)
        hidden, scores = classifier.run(inputs, groups)
        read = hidden if self.method.settings.hidden_layers else inputs.unsqueeze(0)
        return torch.sub(*read.chunk(2, 1)), torch.sub(*scores.chunk(2, 1))
