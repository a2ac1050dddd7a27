"""What a kind of target must say: how it is learnt, counted, measured and written out.

The parts for training use only a tensor's own methods, so that an audit need not import torch.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from fairsearch.metrics.counts import UNWEIGHTED, plane
from fairsearch.metrics.gaps import Gap, Score
from fairsearch.metrics.rates import Rate

if TYPE_CHECKING:
    from torch import Tensor


class Outcomes(NamedTuple):
    """What the rates sum. The more alike that is within a unit, the less evidence its rows hold."""

    of: Callable[[np.ndarray, np.ndarray], list[np.ndarray]]
    """From the truth and the predictions, arrays [rows, ...]."""
    within_strata: bool


class Plane(NamedTuple):
    """What each row adds to one plane of the counts."""

    parts: np.ndarray | None
    """In which part [rows], or whether in each [rows, parts]. None is in all of them."""
    values: np.ndarray | float = 1.0
    """[rows]"""
    by: Literal["weight", "row", "variance"] = "weight"
    """What the values are multiplied by: the row's weight, one, or what it adds to the variance of a sum."""
    outcomes: Outcomes | None = None
    """For a variance. Only units need them."""


@dataclass(frozen=True)
class Target:
    kind: ClassVar[str]
    part: ClassVar[str]
    """What the last axis of its counts runs over."""
    constant: ClassVar[str]
    """The baseline in words."""
    no_answer: ClassVar[str] = "nothing"
    """In words, what a row without a prediction is taken to have been given."""
    performance: ClassVar[Mapping[str, Score]]
    fairness: ClassVar[Mapping[str, Gap]]
    """The first of each is the default."""
    guards: ClassVar[Mapping[str, Score]] = {}
    """Scores that are only shown and required."""
    harms: ClassVar[tuple[str, ...]] = ()
    """The measures of fairness that an audit watches whatever was asked, since its default is blind to them."""
    rates: ClassVar[tuple[Rate, ...]]
    """What is shown for each group. The first is behind the default gap."""
    lowest_score: ClassVar[float] = 0
    prediction_type: ClassVar[type] = str

    @classmethod
    def score_names(cls) -> tuple[str, ...]:
        return "performance", "fairness", *cls.guards, *cls.performance, *cls.fairness

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    def strata(self, truth: np.ndarray) -> np.ndarray:
        """[rows]; see `Rows.strata`."""
        raise NotImplementedError

    def first_bias(self, truth: np.ndarray) -> np.ndarray | float:
        """[O]: added to the outputs' random biases before training."""
        return 0.0

    def losses(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        """[P, B], from `outputs` [P, B, O] and the rows' truth."""
        raise NotImplementedError

    def errors(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        """[P, O, B]: the slopes of those losses."""
        raise NotImplementedError

    def decide(self, outputs: Any) -> Any:
        """The predictions, from an array or a tensor [..., rows, O]."""
        raise NotImplementedError

    def soft(self, outputs: "Tensor", truth: "Tensor", blur: float = 1, rate: Rate | None = None) -> "Tensor":
        """What each row adds to a rate, with a gradient, from `outputs` [..., O, B]. A small `blur` is a sharp one."""
        raise NotImplementedError

    def in_parts(self, in_stratum: "Tensor", truth: "Tensor") -> "Tensor":
        """[parts, B]: where each row counts."""
        return in_stratum

    def soft_performance(self, name: str, outputs: "Tensor", truth: "Tensor", blur: float, cells: Any) -> "Tensor":
        """As a share, with a gradient. `cells` has `in_parts`, and [B, G] for the groups that are large enough."""
        raise NotImplementedError

    def spread(self, outputs: np.ndarray) -> float:
        """The unit in which outputs are shifted."""
        return 1.0

    def planes(self, truth: np.ndarray, strata: np.ndarray, predictions: np.ndarray) -> list[Plane]:
        """Of a chunk of rows; see `counts`."""
        raise NotImplementedError

    def unanswered(self, counts: np.ndarray) -> np.ndarray:
        """The counts of rows without a prediction, from those in which they are all given zeros."""
        return counts

    def by_part(self, values: np.ndarray, n_parts: int) -> np.ndarray:
        """Truth or predictions as the rates read them: [rows, parts], or [rows, 1] for all parts alike."""
        return np.asarray(values)

    def constants(self, perfect: np.ndarray) -> Iterator[np.ndarray]:
        """The counts of models that give every row the same, from those of a perfect one."""
        raise NotImplementedError

    def redraw(self, counts: np.ndarray, draws: int) -> np.ndarray:
        """[draws, ...]: counts that other rows from the same source might have given, for performance."""
        raise NotImplementedError

    def rows(self, counts: np.ndarray) -> np.ndarray:
        """[groups + 1]: how many rows the counts are of."""
        return plane(counts, UNWEIGHTED).sum(-1)

    def output_names(self, parts: Sequence[str]) -> list[str]:
        """Of the outputs that have a probability."""
        return list(parts)

    def activated(self, outputs: "Tensor") -> "Tensor":
        """[rows, O]: probabilities, or a number in its own unit."""
        raise NotImplementedError

    def written(self, outputs: "Tensor", names: Sequence[str]) -> tuple[list[Any], np.ndarray]:
        """Each row's prediction as a user reads it, and its probabilities."""
        raise NotImplementedError
