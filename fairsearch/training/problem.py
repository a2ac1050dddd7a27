"""What a training learns from and is measured on."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from fairsearch.metrics.changes import count_changes
from fairsearch.metrics.consistency import Pairs, changed
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import Index, Membership
from fairsearch.metrics.rows import Rows
from fairsearch.spool import Mapped, Matrix, Vectors
from fairsearch.training.feed import Feed, moments
from fairsearch.training.guesser import Guesser

LABELS, GUESSED = "labels", "estimated"
"""Two of the sources of groups, as a search file calls them. See also `demonic_source`."""


def demonic_source(name: str) -> str:
    return f"demonic/{name}"


@dataclass(frozen=True)
class GroupSource:
    """What one source says of some rows' groups: their sensitive labels, a demonic model, or the fitted guess."""

    membership: Membership
    signals: Mapping[str, Matrix] = field(default_factory=dict)
    """By name, vectors of the training rows that stand for the group, for WFC's critic."""

    def __getitem__(self, rows: Index) -> "GroupSource":
        return GroupSource(self.membership[rows], {name: values[rows] for name, values in self.signals.items()})


@dataclass(frozen=True)
class Swapped:
    """Texts that were made from a split's rows by swapping words. Each goes wherever its row goes."""

    rows: np.ndarray
    """-1 for a text that is from no row, and so goes everywhere."""
    vectors: np.ndarray
    """[texts, D]; or [pairs, 2, D], for excerpts as they are and swapped."""
    texts: np.ndarray
    """[texts] or [pairs, 2]: where each is among the search's texts."""
    guesses: np.ndarray | None = None
    """Like `Split.chances`."""

    def of(self, rows: Index, size: int) -> "Swapped":
        """Those of some of the `size` rows."""
        places, kept = np.full(size + 1, -1), np.arange(size)[rows]
        places[kept] = np.arange(len(kept))
        own = (places[self.rows] >= 0) | (self.rows < 0)
        return Swapped(places[self.rows[own]], self.vectors[own], self.texts[own])


@dataclass(frozen=True)
class Split:
    vectors: Matrix
    rows: Rows
    """With the sensitive labels."""
    chances: np.ndarray | None = None
    """[rows, strata, groups]: the guess at each row's group, were the row of that stratum. It has not seen the row's
    own sensitive label."""
    demonic: Mapping[str, GroupSource] = field(default_factory=dict)
    """By `demonic_source`."""
    pairs: Swapped | None = None
    """What `pairing` trains on."""

    def __getitem__(self, rows: Index) -> "Split":
        demonic = {name: source[rows] for name, source in self.demonic.items()}
        chances, pairs = None if self.chances is None else self.chances[rows], self.pairs
        return Split(self.vectors[rows], self.rows[rows], chances, demonic, pairs and pairs.of(rows, len(self.rows)))

    @property
    def labels(self) -> np.ndarray:
        return self.rows.strata

    @property
    def groups(self) -> np.ndarray:
        return self.rows.membership.likeliest

    @cached_property
    def guess(self) -> Membership:
        """Given each row's stratum."""
        assert self.chances is not None
        return Membership.guessed(self.chances[np.arange(len(self.rows)), self.labels], self.rows.n_groups)

    @cached_property
    def sources(self) -> dict[str, GroupSource]:
        found = {LABELS: GroupSource(self.rows.membership), **self.demonic}
        if self.chances is not None:
            filled = self.rows.membership.filled(self.guess)
            found[GUESSED] = GroupSource(filled, {GUESSED: np.ascontiguousarray(filled.matrix[:, :-1])})
        return found


@dataclass(frozen=True, kw_only=True)
class Problem:
    splits: dict[str, Split]
    """`train`, `validation` and `test`."""
    measures: Measures = field(default_factory=Measures)
    min_gain: float = 0.5
    guesser: Guesser | None = None
    """If there is one, the splits have its `chances`."""
    groups: str = LABELS
    """The source of the groups between which gaps are measured."""
    folds: np.ndarray | None = None
    """For cross-validation, each row's fold. `train` and `validation` are then the same rows."""
    copies: Mapping[str, Swapped] = field(default_factory=dict)
    """By held-out split, what consistency is measured on."""
    head: np.ndarray | None = None
    """In a repair, the classifier's own output layer [D + 1, O]."""
    words: int = 0
    """How many of the vectors' last columns are features of words."""

    @cached_property
    def rows(self) -> dict[str, Rows]:
        """By split, as they are measured."""
        return {name: each.rows.regrouped(each.sources[self.groups].membership) for name, each in self.splits.items()}

    @property
    def n_classes(self) -> int:
        return self.splits["train"].rows.n_parts

    @property
    def n_groups(self) -> int:
        return self.splits["train"].rows.n_groups

    @property
    def seen(self) -> list[Split]:
        """Classes and groups that only the test split has come last and are left out, so they change no training."""
        return [split for name, split in self.splits.items() if name != "test"]

    @property
    def n_strata(self) -> int:
        return 1 + max(int(split.labels.max()) for split in self.seen)

    @property
    def n_outputs(self) -> int:
        if self.head is not None:
            return self.head.shape[1]
        truth = self.splits["train"].rows.truth
        return self.n_strata if truth.ndim == 1 else truth.shape[1]

    def counts_of_outputs(self, split: str, outputs: np.ndarray) -> np.ndarray:
        return self.rows[split].tally(self.measures.target.decide(outputs))

    def consistency(self, split: str, outputs: np.ndarray, of_copies: np.ndarray) -> float:
        rows, decide = self.copies[split].rows, self.measures.target.decide
        flips = changed(decide(outputs), rows, decide(of_copies))
        return Pairs(rows, np.zeros_like(rows)).consistency(flips, self.rows[split].weight)

    def changes(self, split: str, outputs: np.ndarray) -> np.ndarray:
        """Of the repaired classifier's answers; see `count_changes`."""
        assert self.head is not None
        own, decide = self.splits[split].vectors @ self.head[:-1] + self.head[-1], self.measures.target.decide
        return count_changes(self.rows[split], decide(own), decide(outputs))

    def constant_performance(self) -> float:
        return self.measures.constant_performance(self.rows["validation"].tally(self.rows["validation"].truth))

    def fold_rows(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold, its training and its validation rows. Without folds there is one, with all of both."""
        if self.folds is None:
            return [(np.arange(len(self.splits["train"].rows)), np.arange(len(self.splits["validation"].rows)))]
        return [(np.flatnonzero(self.folds != k), np.flatnonzero(self.folds == k)) for k in np.unique(self.folds)]

    def held_out(self, rows: np.ndarray) -> list[np.ndarray] | None:
        """With folds: for each, the places in `rows` of the validation rows that it did not train on."""
        return None if self.folds is None else [np.flatnonzero(self.folds[rows] == k) for k in np.unique(self.folds)]

    def part(self, train: np.ndarray, validation: np.ndarray) -> "Problem":
        """The problem of one fold."""
        own = {"train": self.splits["train"][train], "validation": self.splits["validation"][validation]}
        return replace(self, splits=self.splits | own, folds=None)


class Placed:
    """A problem whose arrays move to a device once, when first used. On a CPU they are not copied."""

    def __init__(
        self, problem: Problem, device: str = "cpu", dtype: torch.dtype = torch.float32, *, room: float = math.inf
    ) -> None:
        """Tables of vectors move to a GPU only while they fit in `room` bytes."""
        self.problem, self.room = problem, room
        self.device = torch.device(device)
        self.dtype = dtype
        self.without_graphs: set[type] = set()
        """The methods that could not be recorded as a CUDA graph here, so that later packs do not try again."""
        self._placed: dict[int, tuple[Matrix, torch.Tensor]] = {}
        self._tables: dict[int, tuple[np.ndarray, torch.Tensor]] = {}

    @cached_property
    def folds(self) -> list["Placed"]:
        """A problem for each fold; without folds, this one alone."""
        if self.problem.folds is None:
            return [self]
        parts = (self.problem.part(*rows) for rows in self.problem.fold_rows())
        folds = [Placed(part, str(self.device), self.dtype, room=self.room) for part in parts]
        for fold in folds:
            fold._tables = self._tables
        return folds

    @cached_property
    def moments(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The training inputs' means and deviations. An input that hardly varies is not blown up."""
        mean, deviation = moments(self.feed(self.problem.splits["train"].vectors))
        if words := self.problem.words:  # Their sizes say how much each matters, so they share the others' scale.
            deviation[-words:] = deviation[:-words].square().mean().sqrt()
        return mean, deviation.clamp(min=0.01 * deviation.mean() + 1e-12)

    def feed(self, vectors: Matrix) -> Feed:
        """Some of the problem's own vectors. All splits and folds read one copy of their table."""
        table, rows = (vectors.table, vectors.rows) if isinstance(vectors, Vectors) else (vectors, None)
        if id(table) not in self._tables:
            taken = sum(array.nbytes for array, tensor in self._tables.values() if not tensor.is_cpu)
            device = self.device if taken + table.nbytes <= self.room else "cpu"
            self._tables[id(table)] = table, to_tensor(table, device, self.dtype)
        placed = self._tables[id(table)][1]
        picked = None if rows is None else to_tensor(rows) if placed.is_cpu else self.tensor(rows)
        return Feed(placed, picked, self.device, self.dtype, Mapped(table))

    def tensor(self, array: Matrix) -> torch.Tensor:
        """One of the problem's own arrays, whole. It must not be written to."""
        if id(array) not in self._placed:
            self._placed[id(array)] = array, to_tensor(array, self.device, self.dtype)
        return self._placed[id(array)][1]

    def new(self, values: object) -> torch.Tensor:
        """A copy of anything else."""
        return to_tensor(np.array(values), self.device, self.dtype)


def to_tensor(array: Matrix, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """`array` on a device, with `dtype` if it holds floats; shares its memory where it can."""
    with warnings.catch_warnings():
        # Arrays in Ray's object store are read-only, and nothing here writes to them.
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        tensor = torch.from_numpy(np.asarray(array))
    return tensor.to(device, dtype if tensor.is_floating_point() else None)
