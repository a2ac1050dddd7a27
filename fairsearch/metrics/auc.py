"""The area under the ROC curve: how often a positive row scores above a negative one, in points."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fairsearch.metrics.estimates import CONFIDENCE, Estimate, Interval


@dataclass(frozen=True, kw_only=True)
class Area(Estimate):
    influence: np.ndarray
    """[rows]: how far each row moves the area. Their squares sum to its variance (DeLong's method)."""
    evidence: float
    """The number of coin flips whose share of heads would be as precise."""

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        """Wilson's, which stays within 0 and 100, and has a width even where no pair is in the wrong order."""
        assert self.measured is not None
        share, pull = self.measured / 100, NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / self.evidence
        centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return [float(np.clip(100 * (centre + side * half) / (1 + pull), 0, 100)) for side in (-1, 1)]


def auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None, min_cell: int = 1) -> Estimate:
    """Ties count half. There is no value with fewer than `min_cell` rows of either kind."""
    if min(positive.sum(), (~positive).sum()) < min_cell:
        return Estimate()
    weights = np.ones(len(scores)) if weights is None else weights
    shares = weights / np.where(positive, weights[positive].sum(), weights[~positive].sum())
    _, ranks = np.unique(scores, return_inverse=True)
    positives, negatives = (np.bincount(ranks, shares * kind) for kind in (positive, ~positive))
    below, above = negatives.cumsum() - negatives / 2, 1 - positives.cumsum() + positives / 2
    area = float(np.clip(positives @ below, 0, 1))
    influence = shares * (np.where(positive, below[ranks], above[ranks]) - area)
    # A few heavy or misplaced rows make DeLong's variance, and a sample often lacks them. So it is taken to be at
    # least what scores of a usual shape give (Hanley and McNeil's formula, in Newcombe's symmetric form).
    m, n = (1 / (shares[kind] ** 2).sum() for kind in (positive, ~positive))
    evidence = m * n / (1 + ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area)))
    if (variance := influence @ influence) > 1e-20:
        evidence = min(evidence, area * (1 - area) / variance)
    return Area(100 * area, influence=100 * influence, evidence=float(evidence))
