"""An exported model as one function of tensors, from tokens or vectors to probabilities, which torch can trace."""

import copy
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.errors import InputError
from fairsearch.predictors import Mean, Network, Predictor, Shifted, Tuned
from fairsearch.serving.model import Model
from fairsearch.training.problem import to_tensor

Step = Callable[[], Tensor]
"""Computes a part of the graph for the rows that are being traced."""


class Graph(nn.Module):
    """It follows `Predictor.scores`. However many sets of top layers there are, each frozen layer runs once.

    It changes the `encoder`, which is None for a model on vectors.
    """

    def __init__(self, model: Model, encoder: Encoder | None) -> None:
        super().__init__()
        self.encoder, self.target, self.weights = encoder, model.target, nn.ModuleList()
        self.trace, self.lower = _Trace(), set[nn.Module]()
        self.frozen = self._vectors(encoder) if encoder else lambda: self.trace.inputs[0]
        self.guess = self._network(model.demonic, self.frozen) if model.demonic else None
        self.scores = self._scores(model.predictor)
        for layer in self.lower:
            layer.forward = self.trace.once(layer.forward)
        self.requires_grad_(False).eval()

    def forward(self, *inputs: Tensor) -> Tensor:
        self.trace.inputs, self.trace.known = inputs, {}
        return self.target.activated(self.scores())

    def _scores(self, predictor: Predictor) -> Step:
        if isinstance(predictor, Network):
            return self._network(predictor, self.frozen, groups=self.guess)
        if isinstance(predictor, Tuned):
            tops = enumerate(self._with_tops(predictor))
            return _mean([self._network(predictor.head, self._vectors(each), fold=fold) for fold, each in tops])
        if isinstance(predictor, Mean):
            return _mean(list(map(self._scores, predictor.members)))
        if isinstance(predictor, Shifted):
            base, shifts, guess = self._scores(predictor.base), to_tensor(predictor.shifts), predictor.guess
            weights, offsets = to_tensor(guess.weights).float(), to_tensor(guess.offsets[: len(shifts)]).float()
            return lambda: base() + (((self.frozen() @ weights).unsqueeze(1) + offsets).softmax(2) * shifts).sum(2)
        raise InputError(f"A model with a part of the kind {type(predictor).__name__} cannot be written as ONNX.")

    def _network(self, network: Network, vectors: Step, *, fold: int | None = None, groups: Step | None = None) -> Step:
        classifier = network.classifier(fold)
        classifier.layers = [(weight.clone(), bias.clone()) for weight, bias in classifier.layers]  # Not views of one.
        return lambda: classifier.run(vectors(), groups().argmax(1) if groups else None)[1].mean(0)

    def _vectors(self, encoder: Encoder) -> Step:
        self.weights.extend(filter(None, [encoder.model, encoder.pool, encoder.words]))

        def pooled() -> Tensor:
            ids, mask = self.trace.inputs
            return encoder.vectors({"input_ids": ids, "attention_mask": mask})

        return self.trace.once(pooled)

    def _with_tops(self, tuned: Tuned) -> Iterator[Encoder]:
        """An encoder for each set of top layers. They share all other weights, and the lower layers' outputs."""
        assert self.encoder is not None
        top, model = TopLayers(self.encoder, [""], tuned.layers), self.encoder.model
        self.lower.update(top.all[: top.cut])
        shared = {id(each): each for each in chain(model.parameters(), model.buffers())}
        for weights in tuned.tops:
            top.reset(weights)
            own = copy.copy(self.encoder)
            own.model = copy.deepcopy(model, shared | {id(top.all): nn.ModuleList([*top.all[: top.cut], *top.layers])})
            yield own


class _Trace:
    """What one pass through the graph is given, and has computed so far."""

    inputs: tuple[Tensor, ...]
    known: dict[Any, Any]

    def once(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a function that gets the same arguments whenever a pass calls it."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if function not in self.known:
                self.known[function] = function(*args, **kwargs)
            return self.known[function]

        return call


def _mean(steps: list[Step]) -> Step:
    return lambda: torch.stack([step() for step in steps]).mean(0)
