"""An encoder's linear layers, which are most of its time, at the precision of `encoder.precision`.

Everything between them stays in float32. Hardware without the instructions does the same arithmetic in float32, so
that a model is served as it was measured, only no faster.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from fairsearch.training.kernels import linear

Precision = Literal["float32", "bfloat16", "int8"]

_LARGEST_INT8 = 127


def has_instructions(precision: Precision, device: str) -> bool:
    if device == "cuda":
        return precision == "float32" or (
            precision == "bfloat16" and torch.cuda.is_bf16_supported(including_emulation=False)
        )
    flag = {"bfloat16": "avx512_bf16", "int8": "avx512_vnni"}.get(precision)
    return flag is None or bool(torch.cpu.get_capabilities().get(flag))


def set_precision(model: nn.Module, precision: Precision, device: str) -> None:
    """The float32 weights stay beside the rounded ones, for fine-tuning to start from."""
    kind = {"float32": _Linear, "bfloat16": _Bfloat16, "int8": _Int8}[precision]
    for module in model.modules():
        if type(module).__name__ == "Conv1D":  # GPT-2's name for a linear layer.
            module.in_features, module.out_features = module.weight.shape  # type: ignore[assignment, misc]
            module.__class__, module.is_transposed = _Linear, True  # type: ignore[assignment]
        if type(module) is nn.Linear or isinstance(module, _Linear):
            module.__class__ = kind
            module.prepare(native=has_instructions(precision, device))  # type: ignore[operator]


class _Linear(nn.Linear):
    is_transposed = False

    @property
    def matrix(self) -> Tensor:
        """[outputs, inputs]"""
        return self.weight.T if self.is_transposed else self.weight

    def prepare(self, *, native: bool) -> None:
        self.rounded, self.scale = torch.empty(0), torch.empty(0)

    def forward(self, input: Tensor) -> Tensor:
        """Rounding has no gradient, so a layer above those that are being trained does without it."""
        is_rounded = self.rounded.numel() and not input.requires_grad
        return self.forward_rounded(input) if is_rounded else linear(input, self.matrix, self.bias)

    def forward_rounded(self, input: Tensor) -> Tensor:
        raise NotImplementedError


class _Bfloat16(_Linear):
    def prepare(self, *, native: bool) -> None:
        self.rounded = self.matrix.detach().contiguous().bfloat16().to(torch.bfloat16 if native else torch.float32)

    def forward_rounded(self, input: Tensor) -> Tensor:
        outputs = linear(input.bfloat16().to(self.rounded.dtype), self.rounded).bfloat16().float()
        return outputs if self.bias is None else outputs.add_(self.bias)


class _Int8(_Linear):
    """Each token and each output has a scale of its own, so a text's vector does not depend on its batch."""

    def prepare(self, *, native: bool) -> None:
        rounded, scale = _in_steps(self.matrix.detach().contiguous())
        self.rounded, self.scale = rounded.to(torch.int8) if native else rounded, scale.flatten()

    def forward_rounded(self, input: Tensor) -> Tensor:
        rounded, scale = _in_steps(input.flatten(0, -2).float() if input.dim() > 1 else input[None].float())
        if self.rounded.dtype == torch.int8:
            sums = torch._int_mm(rounded.to(torch.int8), self.rounded.T).float()
        else:
            sums = linear(rounded, self.rounded).float()
        sums *= scale
        outputs = sums.mul_(self.scale) if self.bias is None else torch.addcmul(self.bias, sums, self.scale, out=sums)
        return outputs.view(*input.shape[:-1], -1)


def _in_steps(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers that fit int8, and each row's step [rows, 1]."""
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    step = largest.clamp_(min=1e-20) / _LARGEST_INT8
    return (rows * step.reciprocal()).round_(), step
