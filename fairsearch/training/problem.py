"""What a training learns from and is measured on."""

import warnings
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from fairsearch.metrics.attributes import memberships
from fairsearch.metrics.counts import UNKNOWN, count_shares, shares_of
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.truth import Truth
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
    targets: np.ndarray | None = None
    """Unless the target is a class; see `metrics.targets.target`."""
    places: np.ndarray | None = None
    """Of a continuous attribute; see `metrics.attributes`."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        arrays: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        return Split(**{name: values[rows] for name, values in arrays.items() if values is not None})

    @property
    def answers(self) -> np.ndarray:
        """What is learnt."""
        return self.labels if self.targets is None else self.targets

    @cached_property
    def memberships(self) -> np.ndarray | None:
        """[rows, groups], if a row's sensitive label shares it among several."""
        return None if self.places is None else memberships(self.places).astype(np.float32)

    @cached_property
    def guessed(self) -> np.ndarray:
        """[rows, groups]: the proxy's chances, given each row's class."""
        assert self.chances is not None
        return self.chances[np.arange(len(self.labels)), self.labels]

    @cached_property
    def shares(self) -> np.ndarray:
        if self.memberships is None:
            return shares_of(self.groups, self.guessed)
        return np.where(self.groups[:, None] == UNKNOWN, self.guessed, self.memberships)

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
    least_strata: int = 0
    """For a fold, which may lack the last class."""

    @property
    def n_strata(self) -> int:
        """Classes that only the test split has come last and are left out, so they change no training."""
        seen = (int(split.labels.max()) + 1 for name, split in self.splits.items() if name != "test")
        return max(self.least_strata, *seen)

    @property
    def n_outputs(self) -> int:
        targets = self.splits["train"].targets
        return self.n_strata if targets is None else targets.shape[1]

    def layout(self, split: str) -> dict[str, Any]:
        """What every function of rows takes beside labels and groups."""
        rows = self.splits[split]
        return {"n_classes": self.n_classes, "n_groups": self.n_groups, "targets": rows.targets, "places": rows.places}

    def counts(self, split: str, predictions: np.ndarray) -> np.ndarray:
        """See `metrics.counts`."""
        rows, target = self.splits[split], self.measures.target
        if self.estimated:
            return count_shares(rows.labels, predictions, rows.shares, n_classes=self.n_classes)
        return Truth(labels=rows.labels, groups=rows.groups, target=target, **self.layout(split)).count(predictions)

    def counts_of_outputs(self, split: str, outputs: np.ndarray) -> np.ndarray:
        return self.counts(split, self.measures.target.decide(outputs))

    def constant_performance(self) -> float:
        return self.measures.constant_performance(self.counts("validation", self.splits["validation"].answers))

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
        return replace(self, splits=splits, demonic=demonic, folds=None, least_strata=self.n_strata)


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
