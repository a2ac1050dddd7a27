"""How vectors get from a node's one copy of them to the device that trains."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from fairsearch.spool import Mapped, slices

# Values that are fetched at a time: a CPU's cache, or a small part of a GPU's memory.
_CHUNK_VALUES = {"cpu": 1 << 20, "cuda": 1 << 24}


def room_for_vectors(gpu_bytes: int) -> float:
    """How much of a worker's share of a GPU may hold vectors. Without a known share, all that it takes."""
    return gpu_bytes / 3 or math.inf


class Feed:
    """Some rows of a table of vectors. Indexing gives them as a tensor on the device.

    The table is on that device if it has room. Otherwise it stays on the host, and rows are sent as they are needed.
    Go through many rows by slices, since a disk reads ahead only for those.
    """

    def __init__(
        self, table: Tensor, rows: Tensor | None, device: torch.device, dtype: torch.dtype, file: Mapped
    ) -> None:
        """`rows` are where the `table` is. None stands for all."""
        self.table, self.rows, self.device, self.dtype, self.file = table, rows, device, dtype, file
        self.shape = len(table if rows is None else rows), table.shape[1]
        self.is_streamed = table.device.type != device.type
        self._staged: dict[int, tuple[Tensor, Tensor]] = {}

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        if isinstance(rows, slice):
            found = self.table[rows] if self.rows is None else self.table.index_select(0, self.rows[rows])
            return found.to(self.device, self.dtype)
        if not self.is_streamed:
            return self._read(rows)
        if (staged := self._staged.get(rows.untyped_storage().data_ptr())) and rows.is_contiguous():
            return staged[1].narrow(0, int(rows.storage_offset()), rows.numel()).unflatten(0, rows.shape)
        if torch.cuda.is_current_stream_capturing():
            raise RuntimeError("the vectors do not fit on the GPU, and this method picks its rows there")
        return self._read(rows.cpu()).to(self.device, self.dtype)

    def stage(self, place: Tensor, rows: np.ndarray) -> None:
        """Send ahead the vectors of `rows`, which are in `place`. Parts of `place` then index without the host."""
        if self.is_streamed:
            if (key := place.untyped_storage().data_ptr()) not in self._staged:
                self._staged[key] = place, torch.empty(rows.size, self.shape[1], device=self.device, dtype=self.dtype)
            self._staged[key][1].copy_(self._read(torch.from_numpy(rows.ravel())))

    def _read(self, rows: Tensor) -> Tensor:
        flat = rows.flatten() if self.rows is None else self.rows.index_select(0, rows.flatten())
        with self.file.scattered():
            found = self.table.index_select(0, flat)
        return found if rows.dim() == 1 else found.unflatten(0, rows.shape)


Source: TypeAlias = Feed | Tensor
"""[rows, width], of which only some rows are taken at a time."""


def chunk_rows(inputs: Source) -> int:
    return max(128, _CHUNK_VALUES.get(inputs.device.type, _CHUNK_VALUES["cuda"]) // inputs.shape[1])


def chunks(inputs: Source) -> Iterator[Tensor]:
    return (inputs[rows] for rows in slices(len(inputs), chunk_rows(inputs)))


class Joined:
    """The results of chunks as one tensor, whose dimension `dim` runs over the `rows`.

    Collecting them for `torch.cat` can cost gigabytes: each small result pins the freed memory of a large chunk.
    """

    whole: Tensor

    def __init__(self, rows: int, parts: Iterable[Tensor] = (), dim: int = 0) -> None:
        self.rows, self.dim, self.done = rows, dim, 0
        for part in parts:
            self.add(part)

    def add(self, part: Tensor) -> None:
        if not self.done:
            self.whole = part.new_empty(*part.shape[: self.dim], self.rows, *part.shape[self.dim + 1 :])
        self.whole.narrow(self.dim, self.done, part.shape[self.dim]).copy_(part)
        self.done += part.shape[self.dim]


def moments(inputs: Source) -> tuple[Tensor, Tensor]:
    """Each column's mean and standard deviation."""
    first = inputs[:1][0].double()  # Sums of differences from one of the rows lose no digits to a large mean.
    sums, squares = torch.zeros_like(first), torch.zeros_like(first)
    for chunk in chunks(inputs):
        for part in chunk.split(max(1, len(chunk) // 8)):
            sums += (apart := part.double() - first).sum(0)
            squares += apart.square_().sum(0)
    variance = (squares - sums.square() / len(inputs)).clamp(min=0) / (len(inputs) - 1)
    return (first + sums / len(inputs)).to(inputs.dtype), variance.sqrt().to(inputs.dtype)
