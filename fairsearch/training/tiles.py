"""Products of narrow layers, cut into the tiles that NumPy's OpenBLAS multiplies in place.

On AVX-512, OpenBLAS has kernels for small matrices that skip the usual repacking of both operands, and never start
a thread. They reach the processor's peak at sizes where torch's products reach two thirds of it. They also read and
write strided arrays, so a pack's weights and gradients need no copies.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

_WITH_SMALL_KERNELS = ("SkylakeX", "Cooperlake", "SapphireRapids")
"""OpenBLAS's names for its AVX-512 kernels, which it also takes on AMD's processors."""
_MOST_MULTIPLICATIONS = 1_000_000
"""OpenBLAS's limit for those kernels."""
COLUMNS = 64
MOST_INNER = 512
"""Beyond it, a tile has too few rows to pay for reading its columns."""


@cache
def are_fast() -> bool:
    """Whether NumPy runs on those kernels. A processor with AVX-512 is not enough: with another BLAS, or with
    OPENBLAS_CORETYPE set to an older processor, tiles are up to ten times slower than torch."""
    try:
        from threadpoolctl import threadpool_info
    except ImportError:  # Training needs only torch and NumPy.
        return False
    return any(each.get("architecture") in _WITH_SMALL_KERNELS for each in threadpool_info())


def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """`out` [P, M, N] becomes `left` [P, M, K] or [M, K] times `right` [P, K, N]."""
    (members, rows, columns), inner = out.shape, right.shape[1]
    with np.errstate(all="ignore"):  # A member that diverges is found out by its weights.
        if rows * inner * columns <= _MOST_MULTIPLICATIONS:
            np.matmul(left, right, out=out)
            return
        for down, height, across, width in _tiling(rows, inner, columns):
            part = out[:, down, across]
            tiles = part.reshape(members, -1, height, part.shape[2] // width, width).transpose(0, 3, 1, 2, 4)
            strips = left[..., down, :].reshape(*left.shape[:-2], 1, -1, height, inner)
            panels = right[:, :, across].reshape(members, inner, -1, 1, width).transpose(0, 2, 3, 1, 4)
            np.matmul(strips, panels, out=tiles)


@cache
def _tiling(rows: int, inner: int, columns: int) -> list[tuple[slice, int, slice, int]]:
    """Blocks of equal tiles: a block's rows and its tiles' height, then its columns and their width."""
    return [
        (*down, across, width)
        for across, width in _cuts(columns, COLUMNS)
        for down in _cuts(rows, 1 << (_MOST_MULTIPLICATIONS // (inner * width)).bit_length() - 1)
    ]


def _cuts(length: int, size: int) -> Iterator[tuple[slice, int]]:
    if whole := length // size * size:
        yield slice(whole), size
    if whole < length:
        yield slice(whole, length), length - whole
