"""Scores of a detector at every threshold, from one sort. A row is a hit when its score is at least the threshold.

scikit-learn's curves and areas are the same, ties included, and the tests hold these to them. They are not used,
because the bootstrap draws a thousand curves for each scorer, and theirs take some fifty times as long.
"""

from dataclasses import dataclass

import numpy as np

AT_THRESHOLD = ("precision", "recall", "positive_f1", "macro_precision", "macro_recall", "f1")
OVER_THRESHOLDS = ("auc", "average_precision")
SCORES = (*AT_THRESHOLD, *OVER_THRESHOLDS)


def scores_from_counts(
    true: np.ndarray, false: np.ndarray, positives: float, negatives: float
) -> dict[str, np.ndarray]:
    """In points, from the true and the false hits. A precision without hits is 0.

    `f1` is the harmonic mean of macro precision and macro recall, as in Nagpal et al.; scikit-learn's macro F1,
    the mean of the classes' F1, is another number.

    >>> round(float(scores_from_counts(np.array(1), np.array(0), 2, 2)["f1"]), 1)
    78.9
    """
    rejected = negatives - false
    precision, recall = _ratio(true, true + false), _ratio(true, positives)
    macro_precision = (precision + _ratio(rejected, rejected + positives - true)) / 2
    macro_recall = (recall + _ratio(rejected, negatives)) / 2
    values = (
        precision,
        recall,
        _harmonic(precision, recall),
        macro_precision,
        macro_recall,
        _harmonic(macro_precision, macro_recall),
    )
    return {name: 100 * value for name, value in zip(AT_THRESHOLD, values, strict=True)}


@dataclass(frozen=True)
class Curve:
    values: np.ndarray
    """The distinct scores, falling."""
    true: np.ndarray
    """The true hits with the threshold at each value."""
    false: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Curve":
        """`labels` are booleans, of which there must be both."""
        order = np.argsort(-scores, kind="stable")
        last_of_tie = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        true = np.cumsum(labels[order])[last_of_tie]
        return cls(scores[order][last_of_tie], true, last_of_tie + 1 - true)

    def thresholds(self) -> np.ndarray:
        """One for each way to cut the rows, falling; each is halfway to the next score, to suit unseen rows."""
        halfway = (self.values + np.append(self.values[1:], self.values[-1])) / 2
        return np.where(halfway > np.append(self.values[1:], -np.inf), halfway, self.values)

    def at(self, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        passed = np.searchsorted(-self.values, -thresholds, side="right")
        true, false = np.append(0, self.true)[passed], np.append(0, self.false)[passed]
        return scores_from_counts(true, false, self.true[-1], self.false[-1])

    def roc(self) -> np.ndarray:
        """[values + 1, 2]: the false-positive and the true-positive rate, in points."""
        return 100 * np.stack([np.append(0, hits) / hits[-1] for hits in (self.false, self.true)], axis=1)

    def precision_recall(self) -> np.ndarray:
        """[values, 2]: recall and precision, in points."""
        return 100 * np.stack([self.true / self.true[-1], self.true / (self.true + self.false)], axis=1)

    def areas(self) -> dict[str, float]:
        """AUC, where 50 is chance, and average precision, where the share of positives is."""
        (false_rate, true_rate), (recall, precision) = self.roc().T, self.precision_recall().T
        return {
            "auc": float(np.trapezoid(true_rate, false_rate)) / 100,
            "average_precision": float(np.diff(recall, prepend=0) @ precision) / 100,
        }


def _ratio(part: np.ndarray, whole: np.ndarray | float) -> np.ndarray:
    return part / np.maximum(whole, 1e-300)


def _harmonic(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return _ratio(2 * one * other, one + other)
