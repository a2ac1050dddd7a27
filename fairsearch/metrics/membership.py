"""How much each row belongs to each group: wholly, by a guess's probabilities, or by its nearness on a scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

UNKNOWN, WAIVED, OTHER = -1, -2, -3
"""Why a row is in no group: it has no sensitive label; it has a value that the user has declared to mean that; or its
group is known, but is not among those that the user compares. The last two are left out on purpose."""

Index = np.ndarray | slice


@dataclass(frozen=True)
class Membership:
    """A matrix [rows, groups + 1] whose rows add up to one. Only its entries are kept, since most rows have one."""

    groups: np.ndarray
    """[rows, entries]: a group, or why there is none."""
    shares: np.ndarray
    n_groups: int

    @classmethod
    def of(cls, groups: np.ndarray, n_groups: int) -> "Membership":
        """Each row wholly in one group."""
        return cls(groups[:, None], np.ones((len(groups), 1), np.float32), n_groups)

    @classmethod
    def guessed(cls, probabilities: np.ndarray, n_groups: int) -> "Membership":
        """A column beyond the groups' is the probability of some `OTHER` one."""
        groups = np.append(np.arange(n_groups), OTHER)[: probabilities.shape[1]]
        return cls(np.broadcast_to(groups, probabilities.shape), probabilities, n_groups)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Index) -> "Membership":
        return Membership(self.groups[rows], self.shares[rows], self.n_groups)

    @cached_property
    def columns(self) -> np.ndarray:
        """[rows, entries]: in the matrix."""
        return np.where(self.groups < 0, self.n_groups, self.groups)

    @cached_property
    def matrix(self) -> np.ndarray:
        cells = (self.n_groups + 1) * np.arange(len(self))[:, None] + self.columns
        sums = np.bincount(cells.ravel(), self.shares.ravel(), len(self) * (self.n_groups + 1))
        return sums.reshape(len(self), self.n_groups + 1).astype(self.shares.dtype)

    @cached_property
    def codes(self) -> np.ndarray:
        """[rows]: the likeliest or nearest group, or why there is none."""
        is_whole = self.groups.shape[1] == 1
        return self.groups[:, 0] if is_whole else self.groups[np.arange(len(self)), self.shares.argmax(1)]

    @cached_property
    def likeliest(self) -> np.ndarray:
        """[rows]: the same, with `UNKNOWN` for every reason."""
        return np.maximum(self.codes, UNKNOWN)

    @property
    def labelled(self) -> np.ndarray:
        """[rows]: whether there is nothing to guess."""
        return (self.codes >= 0) | (self.codes == OTHER)

    def with_rows(self, rows: np.ndarray, new: "Membership") -> "Membership":
        """With `new` in place of those rows."""
        width = max(self.groups.shape[1], new.groups.shape[1])
        (groups, shares), (new_groups, new_shares) = self._widened(width), new._widened(width)
        groups[rows], shares[rows] = new_groups, new_shares
        return Membership(groups, shares, self.n_groups)

    def filled(self, guess: "Membership") -> "Membership":
        """With the guess for each row that has no sensitive label."""
        return self.with_rows(~self.labelled, guess[~self.labelled])

    def renumbered(self, new: Sequence[int] | np.ndarray, n_groups: int) -> "Membership":
        """`new` has each present group's new number."""
        return Membership(np.array([*new, OTHER, WAIVED, UNKNOWN])[self.groups], self.shares, n_groups)

    def _widened(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        padding = (0, 0), (0, width - self.groups.shape[1])
        return np.pad(self.groups, padding, constant_values=UNKNOWN), np.pad(self.shares, padding)
