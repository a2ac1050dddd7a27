"""Adam and RMSprop for a stack whose members each have their own learning rate."""

import torch
from torch import Tensor
from torch.optim.adam import adam

from fairsearch.training.stack import Stack


class Adam:
    """`torch.optim.Adam` with its defaults. Fill `gradients`, then call `step`."""

    betas = (0.9, 0.999)
    first_step = 0.0

    def __init__(self, stack: Stack, lr: Tensor, *, weight_decay: Tensor | None = None, last_step: int = 0) -> None:
        """With `last_step`, the learning rate falls in a line, to reach zero after that step."""
        self.stack, self.last_step = stack, last_step
        self.lr = lr.view(-1, 1)
        self.decay = None
        if weight_decay is not None:
            self.decay = torch.zeros_like(stack.weights)
            for weights, _ in stack.split(self.decay):
                weights.copy_(weight_decay.view(-1, 1, 1))
        self.gradient, self.mean, self.square, self.move = (torch.zeros_like(stack.weights) for _ in range(4))
        self.gradients = stack.split(self.gradient)
        self.steps = torch.full((len(lr),), self.first_step, dtype=torch.float32, device=lr.device)

    def step(self) -> None:
        if self.decay is not None:
            self.gradient.addcmul_(self.decay, self.stack.weights)
        lr = self.lr * (1 - self.steps.view(-1, 1) / self.last_step) if self.last_step else self.lr
        # The fused kernel takes one learning rate. Run at 1 on zeros, it leaves the move, to be scaled.
        adam(
            [self.move.zero_()], [self.gradient], [self.mean], [self.square], [], [self.steps[0].clone()],
            fused=True, capturable=self.lr.is_cuda, lr=1.0, beta1=self.betas[0], beta2=self.betas[1],
            eps=1e-8, weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip
        self.steps += 1
        self.stack.weights.addcmul_(self.move, lr)

    def state(self) -> dict[str, Tensor]:
        return {"weights": self.stack.weights, "mean": self.mean, "square": self.square, "steps": self.steps}


class RMSprop(Adam):
    """`torch.optim.RMSprop` with its defaults: Adam with no momentum, past its bias correction."""

    betas = (0.0, 0.99)
    first_step = 1e6
