"""What a kind of target must say: how it is learnt, counted, measured and written out.

Every row has a `label`, a whole number: its class, or for other kinds a stratum that stands in for one wherever rows
are split, reweighted or shuffled "within each class". Those kinds also have `targets` [rows, outputs].

The parts for training use only a tensor's own methods, so that an audit need not import torch.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairsearch.metrics.counts import UNWEIGHTED, plane
from fairsearch.metrics.gaps import Gap, Score
from fairsearch.metrics.rates import Rate

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Target:
    kind: ClassVar[str]
    part: ClassVar[str]
    """What the last axis of its counts runs over."""
    constant: ClassVar[str]
    """The baseline in words."""
    performance: ClassVar[Mapping[str, Score]]
    fairness: ClassVar[Mapping[str, Gap]]
    """The first of each is the default."""
    guards: ClassVar[Mapping[str, Score]] = {}
    """Scores that are only shown and required."""
    rates: ClassVar[tuple[Rate, ...]]
    """What is shown for each group. The first is behind the default gap."""
    takes_plugins: ClassVar[bool] = False
    """Whether its counts are those that a plug-in's measure expects."""
    lowest_score: ClassVar[float] = 0
    prediction_type: ClassVar[type] = str

    @classmethod
    def score_names(cls) -> tuple[str, ...]:
        return "performance", "fairness", *cls.guards, *cls.performance, *cls.fairness

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    def first_bias(self, truth: np.ndarray) -> np.ndarray | float:
        """[O]: added to the outputs' random biases before training."""
        return 0.0

    def losses(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        """[P, B], from `outputs` [P, B, O] and the rows' targets, or else their labels."""
        raise NotImplementedError

    def errors(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        """[P, O, B]: the slopes of those losses."""
        raise NotImplementedError

    def decide(self, outputs: Any) -> Any:
        """The predictions, from an array or a tensor [..., rows, O]."""
        raise NotImplementedError

    def soft(self, outputs: "Tensor", truth: "Tensor", blur: float = 1) -> "Tensor":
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

    def statistics(self, labels: np.ndarray, truth: np.ndarray, predictions: np.ndarray, parts: int) -> np.ndarray:
        """[rows, planes, parts]: what each row adds to the counts; see `counts.tally`."""
        raise NotImplementedError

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

    def written(self, outputs: "Tensor", names: Sequence[str]) -> tuple[list[Any], np.ndarray]:
        """Each row's prediction as a user reads it, and its probabilities."""
        raise NotImplementedError
