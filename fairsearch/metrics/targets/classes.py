"""One class a row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairsearch.metrics.counts import HITS, PREDICTED, ROWS, SQUARES, UNWEIGHTED, mean_defined, plane, rate
from fairsearch.metrics.gaps import Gap, Score, demographic_parity, equalised_odds, fpr_gap, impact_ratio, tpr_gap
from fairsearch.metrics.rates import RATES, Rate, group_accuracies, recalls, selection_rates
from fairsearch.metrics.targets.target import Outcomes, Plane, Target

if TYPE_CHECKING:
    from torch import Tensor

_IS_RIGHT = Outcomes(lambda truth, given: [truth == given], within_strata=True)
_IS_GIVEN = Outcomes(lambda truth, given: [given[:, None] == np.unique(given)], within_strata=False)


def accuracy(counts: np.ndarray, min_cell: int) -> np.ndarray:
    return rate(plane(counts, HITS).sum((-2, -1)), plane(counts, ROWS).sum((-2, -1)))


def balanced_accuracy(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The mean recall of the classes that occur."""
    return mean_defined(recalls(counts))


def macro_f1(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The mean F1 of the classes that occur or are predicted."""
    rows, predicted, hits = (plane(counts, index).sum(-2) for index in (ROWS, PREDICTED, HITS))
    return mean_defined(rate(2 * hits, rows + predicted))


def worst_group_accuracy(counts: np.ndarray, min_cell: int) -> np.ndarray:
    return np.fmin.reduce(group_accuracies(counts, min_cell), -1)


def lowest_recall(counts: np.ndarray, min_cell: int) -> np.ndarray:
    return np.fmin.reduce(recalls(counts), -1)


def cross_entropy(logits: "Tensor", labels: "Tensor") -> "Tensor":
    """[P, B], from logits [P, B, C] and labels [B] or [P, B]."""
    # With the classes in the middle, a CPU's softmax runs along the batch, which is much faster.
    picks = labels.expand(logits.shape[:2]).unsqueeze(1)
    return -logits.mT.log_softmax(1).gather(1, picks).squeeze(1)


@dataclass(frozen=True)
class Classes(Target):
    kind, part, constant = "class", "class", "always giving one class"
    performance: ClassVar[Mapping[str, Score]] = {
        measure.__name__: measure for measure in (accuracy, balanced_accuracy, macro_f1, worst_group_accuracy)
    }
    fairness: ClassVar[Mapping[str, Gap]] = {
        "tpr_gap": tpr_gap,
        "fpr_gap": fpr_gap,
        "equalised_odds": equalised_odds,
        "demographic_parity": demographic_parity,
        "impact_ratio": impact_ratio,
    }
    guards: ClassVar[Mapping[str, Score]] = {"lowest_recall": lowest_recall}
    rates: ClassVar[tuple[Rate, ...]] = RATES

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def losses(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        return cross_entropy(outputs, truth)

    def errors(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        chances, picks = outputs.mT.softmax(1), truth.expand(outputs.shape[:2]).unsqueeze(1)
        return chances.scatter_add_(1, picks, chances.new_full(picks.shape, -1))

    def decide(self, outputs: Any) -> Any:
        return outputs.argmax(-1)

    def soft(self, outputs: "Tensor", truth: "Tensor", blur: float = 1, rate: Rate | None = None) -> "Tensor":
        return (outputs / blur).softmax(-2)

    def soft_performance(self, name: str, outputs: "Tensor", truth: "Tensor", blur: float, cells: Any) -> "Tensor":
        """Balanced accuracy stands in for a plug-in's measure."""
        (in_class, in_group), chances = cells, self.soft(outputs, truth, blur)
        right, rows = chances * in_class, in_class.sum(1)
        if name == "accuracy":
            return right.sum() / rows.sum()
        if name == "worst_group_accuracy":
            return (right.sum(0) @ in_group / in_group.sum(0)).min()
        whole = (rows + chances.sum(1)) / 2 if name == "macro_f1" else rows
        return (right.sum(1) / whole.clamp(min=1))[rows > 0].mean()

    def spread(self, outputs: np.ndarray) -> float:
        return float(np.sqrt(outputs.var(1, ddof=1).mean())) + 1e-6

    def planes(self, truth: np.ndarray, strata: np.ndarray, predictions: np.ndarray) -> list[Plane]:
        """The last is `rates.SELECTION_SQUARES`."""
        return [
            *(Plane(truth), Plane(predictions), Plane(truth, truth == predictions), Plane(truth, by="row")),
            *(Plane(truth, by="variance", outcomes=each) for each in (_IS_RIGHT, _IS_GIVEN)),
        ]

    def unanswered(self, counts: np.ndarray) -> np.ndarray:
        return counts * ~np.isin(np.arange(len(counts)), [PREDICTED, HITS])[:, None, None]

    def by_part(self, values: np.ndarray, n_parts: int) -> np.ndarray:
        return values[:, None] == np.arange(n_parts)

    def constants(self, perfect: np.ndarray) -> Iterator[np.ndarray]:
        rows = perfect[ROWS]
        for label in range(rows.shape[1]):
            counts = np.zeros((3, *rows.shape), rows.dtype)
            counts[ROWS], counts[PREDICTED, :, label], counts[HITS, :, label] = rows, rows.sum(1), rows[:, label]
            yield counts

    def redraw(self, counts: np.ndarray, draws: int) -> np.ndarray:
        rng, (rows, predicted, hits) = np.random.default_rng(0), counts[[ROWS, PREDICTED, HITS]]
        shape = draws, *rows.shape
        weight = np.where(rows > 0, plane(counts, SQUARES) / np.maximum(rows, 1e-300), 1)
        # Half a row of each outcome is added to a cell (Jeffreys' prior), so that a faultless one varies too.
        right, wrong = (
            weight * rng.gamma(part / weight + 0.5 * (rows > 0), size=shape) for part in (hits, rows - hits)
        )
        mistaken = rng.gamma(np.maximum(predicted - hits, 0) / weight + 0.5 * (rows > 0), size=shape) * weight
        if rows.shape[1] == 2:
            mistaken = wrong[..., ::-1]
        mistaken *= wrong.sum(-1, keepdims=True) / np.maximum(mistaken.sum(-1, keepdims=True), 1e-300)
        sizes = [np.broadcast_to(plane(counts, index), shape) for index in (UNWEIGHTED, SQUARES)]
        return np.stack([right + wrong, right + mistaken, right, *sizes], 1)

    def activated(self, outputs: "Tensor") -> "Tensor":
        return outputs.softmax(1)

    def written(self, outputs: "Tensor", names: Sequence[str]) -> tuple[list[Any], np.ndarray]:
        return [names[label] for label in self.decide(outputs).tolist()], self.activated(outputs).numpy()


@dataclass(frozen=True)
class Decisions(Classes):
    """Classes without a true label. A model's own decisions stand in for it, so only selection rates mean anything."""

    performance: ClassVar[Mapping[str, Score]] = {}
    fairness: ClassVar[Mapping[str, Gap]] = {"impact_ratio": impact_ratio, "demographic_parity": demographic_parity}
    guards: ClassVar[Mapping[str, Score]] = {}
    rates = (selection_rates,)
