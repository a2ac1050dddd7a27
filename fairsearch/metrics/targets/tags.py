"""Any number of tags a row. Each tag is a question of yes or no, with a gap of its own.

The tags are in the order of falling frequency, and a row's stratum is its rarest one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairsearch.metrics.counts import HITS, PREDICTED, ROWS, SQUARES, UNWEIGHTED, plane, rate
from fairsearch.metrics.gaps import Gap, Score, tpr_gap
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.metrics.targets.classes import lowest_recall, macro_f1
from fairsearch.metrics.targets.target import Target

if TYPE_CHECKING:
    from torch import Tensor

_ALL_ROWS = 5
"""The plane that counts each row under every tag, whether it has it or not."""
_MISTAKES_TOGETHER = 2
"""One confusion is both a miss and a false alarm, so tags are redrawn as if they came from half as many rows."""


def micro_f1(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The F1 of all tags together."""
    rows, predicted, hits = (plane(counts, index).sum((-2, -1)) for index in (ROWS, PREDICTED, HITS))
    return rate(2 * hits, rows + predicted)


@dataclass(frozen=True)
class Tags(Target):
    kind, part, constant = "tags", "tag", "always giving the same tags"
    performance: ClassVar[Mapping[str, Score]] = {"micro_f1": micro_f1, "macro_f1": macro_f1}
    fairness: ClassVar[Mapping[str, Gap]] = {"tpr_gap": tpr_gap}
    guards: ClassVar[Mapping[str, Score]] = {"lowest_recall": lowest_recall}
    rates = (true_positive_rates,)

    separator: str = "|"

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return (targets * np.arange(targets.shape[1])).argmax(1)

    def first_bias(self, truth: np.ndarray) -> np.ndarray:
        """A rare tag's bias ends far below zero, and Adam's small steps would take long to get there."""
        rows = truth.sum(0) + 1
        return 1.5 * np.log(rows / (len(truth) + 2 - rows))

    def losses(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        return (outputs.logaddexp(outputs.new_zeros(())) - outputs * truth).sum(-1)

    def errors(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        return (outputs.sigmoid() - truth).mT

    def decide(self, outputs: Any) -> Any:
        return outputs > 0

    def soft(self, outputs: "Tensor", truth: "Tensor", blur: float = 1) -> "Tensor":
        return (outputs / blur).sigmoid()

    def in_parts(self, in_stratum: "Tensor", truth: "Tensor") -> "Tensor":
        return truth.mT

    def soft_performance(self, name: str, outputs: "Tensor", truth: "Tensor", blur: float, cells: Any) -> "Tensor":
        chances = self.soft(outputs, truth, blur)
        hits, whole = (chances * truth.mT).sum(1), (chances + truth.mT).sum(1) / 2
        return (hits / whole.clamp(min=1)).mean() if name == "macro_f1" else hits.sum() / whole.sum()

    def spread(self, outputs: np.ndarray) -> float:
        return 2.5  # The logits' own deviation would be that of the many tags that a row clearly lacks.

    def statistics(self, labels: np.ndarray, truth: np.ndarray, predictions: np.ndarray, parts: int) -> np.ndarray:
        has, given = truth > 0, predictions > 0
        return np.stack([has, given, has & given, np.ones_like(has)], 1)

    def constants(self, perfect: np.ndarray) -> Iterator[np.ndarray]:
        """The commonest tag, the two commonest, and so on."""
        place = np.argsort(np.argsort(-perfect[ROWS].sum(0), kind="stable"))
        for most in range(len(place)):
            yield np.stack([perfect[ROWS], perfect[_ALL_ROWS] * (place <= most), perfect[ROWS] * (place <= most)])

    def redraw(self, counts: np.ndarray, draws: int) -> np.ndarray:
        rng, (rows, predicted, hits) = np.random.default_rng(0), counts[:3].sum(1, keepdims=True)
        weight = _MISTAKES_TOGETHER * counts[SQUARES].sum() / counts[ROWS].sum()
        found, missed, mistaken = (
            weight * rng.gamma(np.maximum(part, 0) / weight + 0.5 * (rows > 0), size=(draws, *rows.shape))
            for part in (hits, rows - hits, predicted - hits)
        )
        return np.stack([found + missed, found + mistaken, found], 1)

    def rows(self, counts: np.ndarray) -> np.ndarray:
        """With weights, roughly."""
        return counts[_ALL_ROWS, :, 0] * counts[UNWEIGHTED].sum() / max(counts[ROWS].sum(), 1e-300)

    def written(self, outputs: "Tensor", names: Sequence[str]) -> tuple[list[Any], np.ndarray]:
        tags = [self.separator.join(compress(names, row)) for row in self.decide(outputs).tolist()]
        return tags, outputs.sigmoid().numpy()
