"""What a training learns from and is measured on."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from fairsearch.metrics.counts import count, count_shares, shares_of
from fairsearch.metrics.measures import Measures
from fairsearch.training.proxy import Proxy


@dataclass(frozen=True)
class Split:
    vectors: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    """`UNKNOWN` where a row has no sensitive label."""
    chances: np.ndarray | None = None
    """[rows, classes, groups]: the proxy's chance of each group, were the row of that class. It has not seen the
    row's own sensitive label."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        chances = None if self.chances is None else self.chances[rows]
        return Split(self.vectors[rows], self.labels[rows], self.groups[rows], chances)

    @cached_property
    def guessed(self) -> np.ndarray:
        """[rows, groups]: the proxy's chances, given each row's class."""
        assert self.chances is not None
        return self.chances[np.arange(len(self.labels)), self.labels]

    @cached_property
    def shares(self) -> np.ndarray:
        return shares_of(self.groups, self.guessed)

    @cached_property
    def likeliest(self) -> np.ndarray:
        return self.shares.argmax(1)


@dataclass(frozen=True, kw_only=True)
class DemonicOutput:
    """What a frozen demonic model says of the rows, computed once."""

    signals: dict[str, np.ndarray]
    """Per layer, its vectors for the training rows."""
    guesses: dict[str, np.ndarray]
    """Per split, its guess at each row's group."""
    n_groups: int


@dataclass(frozen=True, kw_only=True)
class Problem:
    splits: dict[str, Split]
    """`train`, `validation` and `test`."""
    n_classes: int
    n_groups: int
    demonic: dict[str, DemonicOutput] = field(default_factory=dict)
    measures: Measures = field(default_factory=Measures)
    min_gain: float = 0.5
    proxy: Proxy | None = None
    """If there is one, the splits have its `chances`."""
    estimated: bool = False
    """Whether gaps are measured with the rows' `shares`, and not on the labelled rows alone."""
    folds: np.ndarray | None = None
    """For cross-validation, each row's fold. `train` and `validation` are then the same rows."""
    least_outputs: int = 0
    """For a fold, which may lack the last class."""

    @property
    def n_outputs(self) -> int:
        """Classes that only the test split has come last and get no output, so they change no training."""
        seen = (int(split.labels.max()) + 1 for name, split in self.splits.items() if name != "test")
        return max(self.least_outputs, *seen)

    def counts(self, split: str, predictions: np.ndarray) -> np.ndarray:
        """See `metrics.counts`."""
        rows = self.splits[split]
        if self.estimated:
            return count_shares(rows.labels, predictions, rows.shares, n_classes=self.n_classes)
        return count(rows.labels, predictions, rows.groups, n_classes=self.n_classes, n_groups=self.n_groups)

    def constant_performance(self) -> float:
        return self.measures.constant_performance(self.counts("validation", self.splits["validation"].labels)[0])

    def fold_rows(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold, its training and its validation rows. Without folds there is one, with all of both."""
        if self.folds is None:
            return [(np.arange(len(self.splits["train"].labels)), np.arange(len(self.splits["validation"].labels)))]
        return [(np.flatnonzero(self.folds != k), np.flatnonzero(self.folds == k)) for k in np.unique(self.folds)]

    def part(self, train: np.ndarray, validation: np.ndarray) -> "Problem":
        """The problem of one fold."""
        rows: dict[str, np.ndarray | slice] = {"train": train, "validation": validation, "test": slice(None)}
        demonic = {
            name: replace(
                output,
                signals={layer: values[train] for layer, values in output.signals.items()},
                guesses={split: values[rows[split]] for split, values in output.guesses.items()},
            )
            for name, output in self.demonic.items()
        }
        splits = {name: split[rows[name]] for name, split in self.splits.items()}
        return replace(self, splits=splits, demonic=demonic, folds=None, least_outputs=self.n_outputs)


class Placed:
    """A problem whose arrays move to a device once, when first used. On a CPU they are not copied."""

    def __init__(self, problem: Problem, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        self.problem = problem
        self.device = torch.device(device)
        self.dtype = dtype
        self._placed: dict[int, tuple[np.ndarray, torch.Tensor]] = {}

    @cached_property
    def folds(self) -> list["Placed"]:
        """A problem for each fold; without folds, this one alone."""
        if self.problem.folds is None:
            return [self]
        return [Placed(self.problem.part(*rows), str(self.device), self.dtype) for rows in self.problem.fold_rows()]

    @cached_property
    def moments(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The training inputs' means and deviations. An input that hardly varies is not blown up."""
        deviation, mean = torch.std_mean(self.tensor(self.problem.splits["train"].vectors), dim=0)
        return mean, deviation.clamp(min=0.01 * deviation.mean() + 1e-12)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """One of the problem's own arrays, which must not be written to."""
        if id(array) not in self._placed:
            self._placed[id(array)] = array, to_tensor(array, self.device, self.dtype)
        return self._placed[id(array)][1]

    def new(self, values: object) -> torch.Tensor:
        """A copy of anything else."""
        return to_tensor(np.array(values), self.device, self.dtype)


def to_tensor(
    array: np.ndarray, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """`array` on a device, with `dtype` if it holds floats; shares its memory where it can."""
    with warnings.catch_warnings():
        # Arrays in Ray's object store are read-only, and nothing here writes to them.
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        tensor = torch.from_numpy(array)
    return tensor.to(device, dtype if tensor.is_floating_point() else None)
