"""What a column of scores shows beyond the classes that it gives: how well it ranks, and what a score stands for."""

from dataclasses import dataclass, replace

import numpy as np

from fairsearch.metrics.estimates import Estimate, Share
from fairsearch.metrics.rows import Rows
from fairsearch.metrics.sample import Scores
from fairsearch.metrics.targets import Number
from fairsearch.spool import slices

_AT_A_TIME = 1 << 18


@dataclass(frozen=True, kw_only=True)
class Area(Share):
    influence: np.ndarray
    """[units]: how far each moves the area. Their squares sum to its variance (DeLong's method)."""


def auc(
    positive: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None = None,
    min_cell: int = 1,
    *,
    units: np.ndarray | None = None,
) -> Estimate:
    """How often a positive row scores above a negative one, in points; ties count half.

    There is no value with fewer than `min_cell` rows of either kind."""
    if min(positive.sum(), (~positive).sum()) < min_cell:
        return Estimate()
    weights = np.ones(len(scores)) if weights is None else weights
    influence: np.ndarray = np.empty(len(scores))
    positives, negatives = (rows[np.argsort(scores[rows])] for rows in map(np.flatnonzero, (positive, ~positive)))

    def side(own: np.ndarray, others: np.ndarray) -> tuple[float, float]:
        """Fills in the influence of the `own` rows. Gives the area, and the number of rows that they are worth."""
        right = _shares_below(scores[others], np.cumulative_sum(weights[others], include_initial=True), scores[own])
        right, shares = right if own is positives else 1 - right, weights[own] / weights[own].sum()
        area = float(np.clip(shares @ right, 0, 1))
        influence[own] = 100 * shares * (right - area)
        return area, 1 / (shares @ shares)

    (area, m), (_, n) = side(positives, negatives), side(negatives, positives)
    influence = influence if units is None else np.bincount(units, influence)
    # A few heavy or misplaced rows make DeLong's variance, and a sample often lacks them. So it is taken to be at
    # least what scores of a usual shape give (Hanley and McNeil's formula, in Newcombe's symmetric form).
    evidence = m * n / (1 + ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area)))
    if (variance := float(influence @ influence) / 1e4) > 1e-20:
        evidence = min(evidence, area * (1 - area) / variance)
    return Area(100 * area, influence=influence, evidence=float(evidence))


def _shares_below(rising: np.ndarray, sums: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each of the `scores`, the share of the `rising` ones below it, whose weights add up to the `sums`."""
    parts = (scores[at] for at in slices(len(scores), _AT_A_TIME))
    ends = (sums[rising.searchsorted(part)] + sums[rising.searchsorted(part, "right")] for part in parts)
    return np.concatenate(list(ends)) / (2 * sums[-1])


def calibration(rows: Rows, scores: Scores) -> tuple[Rows, np.ndarray, list[str]]:
    """Rows, their predictions and their ranges' names, whose `conditional_gap` is the gap in calibration.

    That asks how the outcome differs between groups at an equal score, so the score takes the place of a true number,
    and the outcome that of its prediction.
    """
    varies = np.ptp(scores.values) > 0
    target = Number.of(scores.values, rows.weight) if varies else Number(float(scores.values[0]))
    truth, names = target.standardised(scores.values), ["low scores", "middling scores", "high scores"]
    names = [["all scores"], names[::2], names][len(target.edges)]
    as_number = replace(rows, truth=truth, strata=target.strata(truth), n_parts=len(names), target=target)
    return as_number, 1.0 * (rows.strata == scores.positive)[:, None], names
