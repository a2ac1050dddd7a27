"""The matrix products and the activation in which a training spends its time.

A graph that is being exported gets the plain operations, since another runtime will choose the kernels.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.compiler import is_exporting

from fairsearch.training import tiles

_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
# torch's own float32 products (MKL) are the fastest on Intel's processors, but leave AVX-512 unused on AMD's. The
# oneDNN that ships inside torch uses it there, and is then twice as fast.
_SLOW_MKL = _AVX512 and "Intel" not in torch.cpu.get_capabilities().get("cpu_name", "")
_ONEDNN = _SLOW_MKL and torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# Below this many multiplications, setting oneDNN up costs more than it saves.
_ONEDNN_FROM = 2_000_000
_THIN = 8
"""Columns too few to fill a vector register, such as two classes' logits."""
_MINUS_ONE = torch.tensor(-1.0)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, through oneDNN where that pays."""
    if not is_exporting() and _suits_onednn(inputs, weight, inputs.numel() * weight.shape[0]):
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return torch.nn.functional.linear(inputs, weight, bias)


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """[P, M, N] from `right` [P, K, N] and `left` [P, M, K], or [M, K] if the members share it."""
    if is_exporting():
        return left @ right
    members, inner, columns = right.shape
    # Thin members that share their input do better side by side, as one matrix.
    if _suits_tiles(left, right) and not (left.dim() == 2 and columns < _THIN and members > 2):
        out = right.new_empty(members, left.shape[-2], columns) if out is None else out
        tiles.multiply(left.numpy(), (right if right.stride(2) == 1 else right.contiguous()).numpy(), out.numpy())
        return out
    if left.dim() == 2:
        side_by_side = right.transpose(0, 1).reshape(1, inner, members * columns)
        whole = product(left, side_by_side)[0] if _suits_tiles(left, side_by_side) else linear(left, side_by_side[0].T)
        result = whole.view(len(left), members, columns).transpose(0, 1)
    elif _suits_onednn(left, right, left.shape[1] * inner * columns):
        results = [linear(one, other.T) for one, other in zip(left, right, strict=True)]
        result = torch.stack(results) if members > 1 else results[0].unsqueeze(0)
    elif columns < _THIN and left.is_cpu:  # Several times faster when computed transposed.
        result = torch.bmm(right.mT.contiguous(), left.mT).mT
    else:
        result = torch.bmm(left, right)
    return result if out is None else out.copy_(result)


def tanh_(values: Tensor, bias: Tensor | None = None) -> Tensor:
    """tanh of the values plus a bias, in place unless autograd needs the input."""
    if is_exporting():
        return (values if bias is None else values + bias).tanh()
    if not values.is_cpu or values.requires_grad or (bias is not None and bias.requires_grad):
        values = values if bias is None else values + bias
        return values.mul(2).sigmoid().mul(2).sub(1) if values.is_cpu else values.tanh()
    # On a CPU, torch's sigmoid is up to eight times as fast as its tanh. Each `add` scales and shifts in one pass.
    out = values if values.is_contiguous() else values.new_empty(values.shape)
    torch.mul(values, 2, out=out) if bias is None else torch.add(bias + bias, values, alpha=2, out=out)
    return torch.add(_MINUS_ONE, out.sigmoid_(), alpha=2, out=out)


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums are added in another order on more threads, so the driver's size would change the scores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _suits_tiles(left: Tensor, right: Tensor) -> bool:
    _, inner, columns = right.shape
    return (
        left.is_cpu
        and tiles.are_fast()
        and left.dtype == right.dtype == torch.float32
        and not (left.requires_grad or right.requires_grad)
        and 0 < inner <= tiles.MOST_INNER
        and columns > 1
        and (_SLOW_MKL or columns <= tiles.COLUMNS)
        and 1 in left.stride()[-2:]
        and (right.stride(2) == 1 or min(inner, columns) < 4 * _THIN)  # Else too dear to transpose.
        and torch.get_num_threads() == 1
    )


def _suits_onednn(left: Tensor, right: Tensor, multiplications: int) -> bool:
    return (
        _ONEDNN
        and multiplications >= _ONEDNN_FROM
        and left.is_cpu
        and left.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and not (torch.is_grad_enabled() and (left.requires_grad or right.requires_grad))
    )
