"""Adam and RMSprop for a stack whose members each have their own learning rate, and L-BFGS for small fits."""

import inspect
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from fairsearch.training.stack import Stack

_ONE_BY_ONE_FROM = 15_000
"""The weights of a member from which a call of its own costs a CPU less than one more pass over them."""


class Adam:
    """`torch.optim.Adam` with its defaults. Fill `gradients`, then call `step`."""

    betas = (0.9, 0.999)
    first_step = 0.0

    def __init__(self, stack: Stack, lr: Tensor, *, weight_decay: Tensor | None = None, last_step: int = 0) -> None:
        """With `last_step`, the learning rate falls in a line, to reach zero after that step."""
        self.stack, self.last_step = stack, last_step
        self.lr = lr.view(-1, 1)
        self.penalty: Callable[[Tensor], Tensor] | None = None
        """From the step's number, a gradient [P, N] that is added to the loss's."""
        self.spared: list[Tensor] = []
        self.decay = None
        if weight_decay is not None:
            self.decay = torch.zeros_like(stack.weights)
            for weights, _ in stack.split(self.decay):
                weights.copy_(weight_decay.view(-1, 1, 1))
        self.gradient, self.mean, self.square = (torch.zeros_like(stack.weights) for _ in range(3))
        self.gradients = stack.split(self.gradient)
        self.steps = torch.full((len(lr),), self.first_step, dtype=torch.float32, device=lr.device)
        one_by_one = lr.is_cpu and (len(lr) == 1 or stack.weights.shape[1] >= _ONE_BY_ONE_FROM)
        self.move = None if one_by_one else torch.zeros_like(stack.weights)
        tensors = stack.weights if self.move is None else self.move, self.gradient, self.mean, self.square
        self.calls = list(zip(*tensors, strict=True)) if one_by_one else [tensors]

    def spare(self, layer: int) -> None:
        """For a layer that gets no gradient from the loss, and so must get none from a penalty either."""
        self.spared += self.gradients[layer]

    def step(self) -> None:
        if self.decay is not None:
            self.gradient.addcmul_(self.decay, self.stack.weights)
        if self.penalty is not None:
            self.gradient += self.penalty(self.steps[0])
        for gradient in self.spared:
            gradient.zero_()
        lr = self.lr * (1 - self.steps.view(-1, 1) / self.last_step) if self.last_step else self.lr
        self.steps += 1
        step = self.steps[0]
        if self.move is None:
            for tensors, (own,) in zip(self.calls, lr.tolist(), strict=True):
                self._update(tensors, step, lr=own, shrink=0.0)
        else:
            # The fused kernel takes one learning rate. Run at 1 on what it shrinks to zero, it leaves the move.
            self._update(self.calls[0], step, lr=1.0, shrink=1.0)
            self.stack.weights.addcmul_(self.move, lr)

    def _update(self, tensors: Sequence[Tensor], step: Tensor, *, lr: float, shrink: float) -> None:
        """The kernel behind `torch.optim.AdamW(fused=True)`, whose wrapper takes longer than a small update."""
        weights, gradient, mean, square = tensors
        torch._fused_adamw_(
            [weights], [gradient], [mean], [square], [], [step], lr=lr, beta1=self.betas[0], beta2=self.betas[1],
            eps=1e-8, weight_decay=shrink, amsgrad=False, maximize=False,
        )  # fmt: skip

    def state(self) -> dict[str, Tensor]:
        return {"weights": self.stack.weights, "mean": self.mean, "square": self.square, "steps": self.steps}


class RMSprop(Adam):
    """`torch.optim.RMSprop` with its defaults: Adam with no momentum, past its bias correction."""

    betas = (0.0, 0.99)
    first_step = 1e6


class LBFGS(torch.optim.LBFGS):
    """torch's, without the decorators that import its compiler, which takes a worker longer than a fit does."""

    add_param_group = inspect.unwrap(torch.optim.LBFGS.add_param_group)
    zero_grad = inspect.unwrap(torch.optim.LBFGS.zero_grad)
