"""A column of texts that repeat, in a byte or two a row. What is done to a value is done once for all its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, overload

import numpy as np
import pyarrow as pa

_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Cells(Sequence[str]):
    texts: list[str]
    """The distinct ones, in the order of their first rows."""
    codes: np.ndarray
    """[rows]: each one's place in `texts`."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Cells":
        if isinstance(texts, Cells):
            return texts
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        return cls(list(places), np.fromiter(map(places.__getitem__, texts), _code_type(places), len(texts)))

    @classmethod
    def same(cls, text: str, size: int) -> "Cells":
        return cls([text] * bool(size), np.zeros(size, np.uint8))

    @classmethod
    def joined(cls, parts: Iterable["Cells"]) -> "Cells":
        places: dict[str, int] = {}
        codes = [np.zeros(0, np.uint8)]
        for part in parts:
            own = [places.setdefault(text, len(places)) for text in part.texts]
            codes.append(np.array(own, _code_type(places))[part.codes])
        return cls(list(places), np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.texts.__getitem__, chain.from_iterable(each.tolist() for each in self._blocks()))

    @overload
    def __getitem__(self, rows: int) -> str: ...
    @overload
    def __getitem__(self, rows: slice | np.ndarray) -> "Cells": ...
    def __getitem__(self, rows: int | slice | np.ndarray) -> "str | Cells":
        if not isinstance(rows, slice | np.ndarray):
            return self.texts[self.codes[rows]]
        found = pa.array(self.codes[rows]).dictionary_encode()
        texts = [self.texts[code] for code in found.dictionary.to_pylist()]
        return Cells(texts, found.indices.to_numpy().astype(_code_type(texts)))

    @property
    def filled(self) -> np.ndarray:
        return self.each(bool, bool)

    def each(self, function: Callable[[str], Any], dtype: type) -> np.ndarray:
        """[rows]: the function of each one's text."""
        return np.array([function(text) for text in self.texts], dtype)[self.codes]

    def map(self, function: Callable[[str], str]) -> "Cells":
        return self.spelt([function(text) for text in self.texts])

    def spelt(self, texts: Sequence[str]) -> "Cells":
        """With these in place of its `texts`."""
        new = Cells.of(texts)
        return Cells(new.texts, self.codes if len(new.texts) == len(texts) else new.codes[self.codes])

    def sizes(self) -> Counter[str]:
        sizes = np.zeros(len(self.texts), int)
        for block in self._blocks():
            np.add.at(sizes, block, 1)
        return Counter(dict(zip(self.texts, sizes.tolist(), strict=True)))

    def first_rows(self) -> np.ndarray:
        """Of the `texts`."""
        return np.searchsorted(np.maximum.accumulate(self.codes), np.arange(len(self.texts), dtype=self.codes.dtype))

    def _blocks(self) -> Iterator[np.ndarray]:
        return (self.codes[start : start + _BLOCK] for start in range(0, len(self), _BLOCK))


def _code_type(texts: list[str] | dict[str, int]) -> np.dtype:
    return np.min_scalar_type(len(texts))
