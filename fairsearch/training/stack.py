"""Several networks of one shape, stored and run as one.

Shapes, here and in the methods:
    P  members of the pack     D  input width      C  classes     N  weights of one member
    B  rows of a batch         H  hidden width     G  groups      K  the critic's width
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.kernels import product, tanh_

Layer = tuple[Tensor, Tensor]
"""Weights [P, inputs, outputs] and biases [P, 1, outputs]."""


def initial_weights(shapes: Sequence[tuple[int, int]], rng: np.random.Generator) -> np.ndarray:
    """[N], drawn like `torch.nn.Linear`'s."""
    return np.concatenate([rng.uniform(-1, 1, (fan_in + 1) * out) / math.sqrt(fan_in) for fan_in, out in shapes])


def affine(inputs: Tensor, layer: Layer) -> Tensor:
    weight, bias = layer
    outputs = product(inputs, weight)
    if outputs.requires_grad or bias.requires_grad:
        return outputs + bias
    if outputs.is_contiguous():
        return outputs.add_(bias)
    return torch.add(outputs, bias, out=outputs.new_empty(outputs.shape))


def apply_layer(inputs: Tensor, layer: Layer, *, is_hidden: bool) -> Tensor:
    """`affine`, and then tanh if the layer is hidden."""
    weight, bias = layer
    if inputs.is_cpu and (inputs.requires_grad or weight.requires_grad or bias.requires_grad):
        return _WrittenOut.apply(inputs, weight, bias, is_hidden)
    return tanh_(product(inputs, weight), bias) if is_hidden else affine(inputs, layer)


class _WrittenOut(torch.autograd.Function):
    """A layer as one step of autograd, so that a method which only states its loss gets the fast kernels too."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, is_hidden: bool) -> Tensor:
        outputs = apply_layer(inputs.detach(), (weight.detach(), bias.detach()), is_hidden=is_hidden)
        context.save_for_backward(inputs, weight, outputs if is_hidden else None)
        return outputs

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        # Gradients are recorded here only for a loss that has a gradient in it.
        saved = (each if each is None or torch.is_grad_enabled() else each.detach() for each in context.saved_tensors)
        inputs, weight, outputs = saved
        slope = slope.contiguous() if outputs is None else torch.ops.aten.tanh_backward(slope, outputs)
        for_inputs, for_weight, for_bias, _ = context.needs_input_grad
        return (
            product(slope, weight.mT).sum_to_size(inputs.shape) if for_inputs else None,
            product(inputs.mT, slope) if for_weight else None,
            slope.sum(1, keepdim=True) if for_bias else None,
            None,
        )


class Stack:
    """P multi-layer perceptrons with tanh between the layers.

    A member's weights are one row of `weights` [P, N], of which the layers are views. So one operation
    steps every optimiser, and saving or dropping a member is taking a row.
    """

    def __init__(self, shapes: Sequence[tuple[int, int]], weights: Tensor) -> None:
        self.shapes = list(shapes)
        self.weights = weights
        self.layers = self.split(weights)

    def split(self, flat: Tensor) -> list[Layer]:
        """The layers' views of anything [P, N]."""
        blocks = flat.split([(inputs + 1) * outputs for inputs, outputs in self.shapes], dim=1)
        stacked = [block.unflatten(1, (-1, out)) for block, (_, out) in zip(blocks, self.shapes, strict=True)]
        return [(block[:, :-1], block[:, -1:]) for block in stacked]

    def forward(self, inputs: Tensor, depth: int | None = None) -> list[Tensor]:
        """The output [P, B, width] of each of the first `depth` layers, for inputs [B, D] or [P, B, D]."""
        outputs = []
        for index, layer in enumerate(self.layers[:depth]):
            inputs = apply_layer(inputs, layer, is_hidden=index < len(self.layers) - 1)
            outputs.append(inputs)
        return outputs

    def backward(
        self, inputs: Tensor, outputs: Sequence[Tensor], slopes: dict[int, Tensor], into: Sequence[Layer]
    ) -> None:
        """Write the gradients `into` layers, given the loss's direct slope at some outputs, the last included."""
        last = len(self.layers) - 1
        slope = slopes[last]
        for index in range(last, -1, -1):
            below = outputs[index - 1] if index else inputs
            product(below.mT, slope, out=into[index][0])
            torch.sum(slope, 1, keepdim=True, out=into[index][1])
            if index:
                slope = product(slope, self.layers[index][0].mT)
                if index - 1 in slopes:
                    slope += slopes[index - 1]
                torch.ops.aten.tanh_backward.grad_input(slope, below, grad_input=slope)


class Classifier(Stack):
    """The network that a method trains, and that is evaluated and exported."""

    @classmethod
    def layout(cls, widths: Sequence[int], n_groups: int) -> list[tuple[int, int]]:
        """The layers' shapes, for widths from the input's to the number of classes."""
        return list(pairwise(widths))

    def run(self, inputs: Tensor, groups: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The last hidden layer [P, B, H] and the logits [P, B, C]. Few classifiers read `groups` [B]."""
        outputs = self.forward(inputs)
        return outputs[max(0, len(outputs) - 2)], outputs[-1]

    def output_layer(self) -> Layer:
        return self.layers[-1]

    def input_layers(self) -> list[Layer]:
        """The layers that read the inputs."""
        return self.layers[:1]


def layer_index(layer: str, hidden_layers: int) -> int:
    """Where a named layer stands among `Stack.forward`'s outputs."""
    return {"first_hidden": 0, "last_hidden": max(0, hidden_layers - 1), "logits": hidden_layers}[layer]


def one_hot(values: Tensor, size: int, dtype: torch.dtype) -> Tensor:
    """Like torch's, but an unknown value gives zeros, and nothing is read on the host."""
    return (values.unsqueeze(-1) == torch.arange(size, device=values.device)).to(dtype)
