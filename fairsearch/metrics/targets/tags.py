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
from fairsearch.metrics.rates import Rate, true_positive_rates
from fairsearch.metrics.targets.classes import lowest_recall, macro_f1
from fairsearch.metrics.targets.target import Outcomes, Plane, Target

if TYPE_CHECKING:
    from torch import Tensor

_CHUNK = 1 << 13
_ALL = {ROWS: 5, UNWEIGHTED: 6, SQUARES: 7}
"""For each of these planes, the one that counts a row under every tag, whether it has it or not."""
_MISTAKES_TOGETHER = 2
"""One confusion is both a miss and a false alarm, so tags are redrawn as if they came from half as many rows."""
_MISTAKES = Outcomes(lambda truth, given: [np.asarray(given, bool) != np.asarray(truth, bool)], within_strata=False)


def micro_f1(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The F1 of all tags together."""
    rows, predicted, hits = (plane(counts, index).sum((-2, -1)) for index in (ROWS, PREDICTED, HITS))
    return rate(2 * hits, rows + predicted)


class _FalseTags(Rate):
    def total(self, counts: np.ndarray, index: int) -> np.ndarray:
        return (plane(counts, _ALL[index], _ALL[ROWS]) - plane(counts, index))[..., :-1, :].clip(min=0)


false_tags = _FalseTags("false_positive_rate", of="others", worse=1)


@dataclass(frozen=True)
class Tags(Target):
    kind, part, constant = "tags", "tag", "always giving the same tags"
    performance: ClassVar[Mapping[str, Score]] = {"micro_f1": micro_f1, "macro_f1": macro_f1}
    fairness: ClassVar[Mapping[str, Gap]] = {
        "tpr_gap": tpr_gap,
        "fpr_gap": Gap((false_tags,)),
        "equalised_odds": Gap((true_positive_rates, false_tags)),
    }
    guards: ClassVar[Mapping[str, Score]] = {"lowest_recall": lowest_recall}
    rates, harms = (true_positive_rates, false_tags), ("fpr_gap",)

    separator: str = "|"

    def strata(self, truth: np.ndarray) -> np.ndarray:
        numbers = np.arange(truth.shape[1], dtype=np.int16)
        chunks = (np.asarray(truth[start : start + _CHUNK], bool) for start in range(0, max(1, len(truth)), _CHUNK))
        return np.concatenate([(chunk * numbers).max(1) for chunk in chunks]).astype(int)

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

    def soft(self, outputs: "Tensor", truth: "Tensor", blur: float = 1, rate: Rate | None = None) -> "Tensor":
        return (outputs / blur).sigmoid()

    def in_parts(self, in_stratum: "Tensor", truth: "Tensor") -> "Tensor":
        return truth.mT

    def soft_performance(self, name: str, outputs: "Tensor", truth: "Tensor", blur: float, cells: Any) -> "Tensor":
        chances = self.soft(outputs, truth, blur)
        hits, whole = (chances * truth.mT).sum(1), (chances + truth.mT).sum(1) / 2
        return (hits / whole.clamp(min=1)).mean() if name == "macro_f1" else hits.sum() / whole.sum()

    def spread(self, outputs: np.ndarray) -> float:
        return 2.5  # The logits' own deviation would be that of the many tags that a row clearly lacks.

    def planes(self, truth: np.ndarray, strata: np.ndarray, predictions: np.ndarray) -> list[Plane]:
        has, given = (each.astype(bool, copy=False) for each in (truth, predictions))
        return [
            *(Plane(has), Plane(given), Plane(has & given)),
            *(Plane(has, by="row"), Plane(has, by="variance", outcomes=_MISTAKES)),
            *(Plane(None), Plane(None, by="row"), Plane(None, by="variance", outcomes=_MISTAKES)),
        ]

    def constants(self, perfect: np.ndarray) -> Iterator[np.ndarray]:
        """The commonest tag, the two commonest, and so on."""
        place = np.argsort(np.argsort(-perfect[ROWS].sum(0), kind="stable"))
        for most in range(len(place)):
            yield np.stack([perfect[ROWS], perfect[_ALL[ROWS]] * (place <= most), perfect[ROWS] * (place <= most)])

    def redraw(self, counts: np.ndarray, draws: int) -> np.ndarray:
        rng, (rows, predicted, hits) = np.random.default_rng(0), counts[:3].sum(1, keepdims=True)
        weight = _MISTAKES_TOGETHER * (counts[SQUARES].sum() / counts[ROWS].sum() if counts[ROWS].any() else 1)
        found, missed, mistaken = (
            weight * rng.gamma(np.maximum(part, 0) / weight + 0.5 * (rows > 0), size=(draws, *rows.shape))
            for part in (hits, rows - hits, predicted - hits)
        )
        return np.stack([found + missed, found + mistaken, found], 1)

    def rows(self, counts: np.ndarray) -> np.ndarray:
        return plane(counts, _ALL[UNWEIGHTED], _ALL[ROWS])[:, 0]

    def activated(self, outputs: "Tensor") -> "Tensor":
        return outputs.sigmoid()

    def written(self, outputs: "Tensor", names: Sequence[str]) -> tuple[list[Any], np.ndarray]:
        tags = [self.separator.join(compress(names, row)) for row in self.decide(outputs).tolist()]
        return tags, self.activated(outputs).numpy()
