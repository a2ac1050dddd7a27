"""The matrix products and the activation in which a training spends its time."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

# torch's own float32 products (MKL) leave AVX-512 unused on AMD processors. The oneDNN that ships inside
# torch uses it on any processor, and is then twice as fast.
_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# Below this many multiplications, setting oneDNN up costs more than it saves.
_ONEDNN_FROM = 2_000_000


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, through oneDNN where that pays."""
    if _suits_onednn(inputs, weight, inputs.numel() * weight.shape[0]):
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return torch.nn.functional.linear(inputs, weight, bias)


def product(left: Tensor, right: Tensor) -> Tensor:
    """[P, M, N] from `right` [P, K, N] and `left` [P, M, K], or [M, K] if the members share it."""
    members, inner, columns = right.shape
    if left.dim() == 2:
        side_by_side = right.transpose(0, 1).reshape(inner, members * columns)
        return linear(left, side_by_side.T).view(len(left), members, columns).transpose(0, 1)
    if _suits_onednn(left, right, left.shape[1] * inner * columns):
        results = [linear(one, other.T) for one, other in zip(left, right, strict=True)]
        return torch.stack(results) if members > 1 else results[0].unsqueeze(0)
    if columns < 8 and left.is_cpu:
        # A thin result, such as two classes' logits, is several times faster when computed transposed.
        return torch.bmm(right.mT.contiguous(), left.mT).mT
    return torch.bmm(left, right)


def tanh_(values: Tensor) -> Tensor:
    """tanh, in place unless autograd needs the input."""
    if values.requires_grad:
        return values.mul(2).sigmoid().mul(2).sub(1) if values.is_cpu else values.tanh()
    # On a CPU, torch's sigmoid is up to eight times as fast as its tanh.
    return values.mul_(2).sigmoid_().mul_(2).sub_(1) if values.is_cpu else values.tanh_()


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums are added in another order on more threads, so the driver's size would change the scores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _suits_onednn(left: Tensor, right: Tensor, multiplications: int) -> bool:
    return (
        _ONEDNN
        and multiplications >= _ONEDNN_FROM
        and left.is_cpu
        and left.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and not (torch.is_grad_enabled() and (left.requires_grad or right.requires_grad))
    )
