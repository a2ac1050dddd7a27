"""A linear guess at the probability of each group, from a row's vector and a class."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fairsearch.spool import Matrix


@dataclass(frozen=True)
class Guesser:
    weights: np.ndarray
    """[D, G]"""
    offsets: np.ndarray
    """[C, G]"""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Guesser":
        return cls(arrays["proxy/weights"], arrays["proxy/offsets"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"proxy/{name}": np.ascontiguousarray(values) for name, values in vars(self).items()}

    def chances(self, vectors: Matrix) -> np.ndarray:
        """[rows, C, G]: were each row of each class."""
        logits = (vectors @ self.weights)[:, None, :] + self.offsets
        chances = np.exp(logits - logits.max(2, keepdims=True))
        return (chances / chances.sum(2, keepdims=True)).astype(np.float32)
