"""The true gap behind a measured one, by inverting a test.

Noise can only widen a gap between equal rates, so a measured gap is too wide, and resampling widens it again.
Instead we ask of each possible true gap whether it could have given the measured one. The candidates are the
observed differences between groups, scaled; at each scale, the measurement is simulated.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fairsearch.metrics.gaps import gap_of, spreads
from fairsearch.metrics.rates import Rate

_SCALES = 16
_LEANING = 2.0
"""In standard errors, over all cells together."""
_TIED_WITHIN = 1.5
"""In standard errors of a rate."""
_FALSE_PROOFS = 0.002
_MOST_VALUES = 40_000
"""Simulated rates at one scale. A gap over many cells varies little, so it needs fewer draws."""


@dataclass(frozen=True)
class Inversion:
    measured: float
    true: np.ndarray
    """[scales]: the candidates for the true gap, rising from 0."""
    simulated: np.ndarray
    """[scales, draws]: what would be measured at each."""
    at_least: float
    """What single pairs of large cells prove, however noisy the small ones are."""
    tied: "Inversion | None" = None
    """With more than two groups: the same if those near the top are equal, and those near the bottom too."""

    @property
    def corrected(self) -> float:
        """The true gap under which the measured one is the median."""
        return self._where(0.5, self.measured)

    def interval(self, confidence: float) -> tuple[float, float]:
        tail = (1 - confidence) / 2
        # A gap that is smaller than chance usually gives is luck, and must not shrink the interval to nothing.
        unlucky = max(self.measured, float(np.quantile(self.simulated[0], 0.25)))
        narrowest = min(each._where(1 - tail, self.measured) for each in (self, self.tied or self))
        return narrowest, self._where(tail, unlucky)

    def on_other_rows(self, quantile: float) -> float:
        """What would be measured if the measured gap were the true one."""
        return float(np.interp(self.measured, self.true, np.quantile(self.simulated, quantile, axis=1)))

    def _where(self, quantile: float, measured: float) -> float:
        rising = np.maximum.accumulate(np.quantile(self.simulated, quantile, axis=1))
        return max(self.at_least, float(np.interp(measured, rising, self.true)))


def invert(measured: float, rates: np.ndarray, evidence: np.ndarray, noise: np.ndarray, rate: Rate) -> Inversion:
    """From `rates` [rates, groups, classes] in points, and the number of rows that each rests on.

    `noise` [draws, rates, groups, classes] is standard normal, and correlated as the rates' errors are.
    """
    kept = ~np.isnan(spreads(rates))
    rates, evidence, noise = rates[..., kept], np.maximum(evidence[..., kept], 1e-3), noise[..., kept]
    weights = np.where(np.isnan(rates), 0, evidence)
    rows = weights.sum(1, keepdims=True)
    centre = np.nansum(weights * rates, 1, keepdims=True) / rows
    # Among few rows, no error at all does not show that none can happen.
    centre = (centre * rows + 50) / (rows + 1)
    errors = np.where(np.isnan(rates), np.nan, rate.error(centre, evidence))
    shape, doubts = _shape(rates - centre, errors)
    by_chance, proven = gap_of(centre + errors * noise), min(measured, _proven(rates, errors))
    reach = min(100.0 if rate.is_share else np.inf, measured + by_chance.mean() + 8 * by_chance.std())
    least = 50 / (evidence + 1)  # Nor does a single cell's rate of 0 or 100.

    def scaled(shape: np.ndarray, tied: Inversion | None = None) -> Inversion:
        candidates = [_candidate(centre, shape, gap, is_share=rate.is_share) for gap in np.linspace(0, reach, _SCALES)]
        simulated = [gap_of(true + rate.error(true.clip(least, 100 - least), evidence) * noise) for true in candidates]
        true = np.maximum.accumulate(gap_of(np.stack(candidates)))
        return Inversion(measured, true, np.stack(simulated), proven, tied)

    return scaled(_leaning(shape, centre, errors), scaled(_tied(shape, doubts)) if rates.shape[1] > 2 else None)


def draws_for(rates: np.ndarray) -> int:
    return int(np.clip(_MOST_VALUES // rates.size, 200, 2000))


def _proven(rates: np.ndarray, errors: np.ndarray) -> float:
    """The gap that is left when every difference between two groups is cut by all that chance could add to it."""
    margin = NormalDist().inv_cdf(1 - _FALSE_PROOFS / (rates.size * (rates.shape[1] - 1)))
    differences = rates[:, :, None] - rates[:, None] - margin * np.hypot(errors[:, :, None], errors[:, None])
    return float(np.sqrt(np.mean(np.nanmax(differences, (0, 1, 2)).clip(min=0) ** 2)))


def _shape(deviations: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the true rates differ, up to a factor, and the standard errors of that.

    With many groups the pull of noise depends on that: it is stronger between two camps than along a ladder.
    What a group shows in every class is well measured, and kept. The rest is shrunk as far as noise explains it.
    """
    precision, variances, rest = np.nan_to_num(errors**-2), errors**2, deviations
    for axis in (2, 1) * 4:  # Take out the groups' and the classes' means, in turn.
        weights = precision / np.maximum(precision.sum(axis, keepdims=True), 1e-300)
        rest = rest - np.nansum(rest * weights, axis, keepdims=True)
    common = deviations - rest
    noise = variances * (1 - weights) * (1 - 1 / deviations.shape[2])
    real = max(float(np.nanmean(rest**2 - noise)), 0.02 * float(np.nanmean(variances)))
    # A cell that stands far out is not noise, however quiet the others are.
    real = np.maximum(real, rest**2 - 8 * variances)
    tie_break = 1e-6 * errors * np.linspace(-1, 1, deviations.shape[1])[:, None]
    doubts = np.sqrt(variances / deviations.shape[2] + real * noise / (real + noise))
    return common + rest * np.sqrt(real / (real + noise)) + tie_break, doubts


def _tied(shape: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Noise widens a gap most where several groups share an end, and noise also hides that they do."""
    low, high = np.fmin.reduce(shape, 1, keepdims=True), np.fmax.reduce(shape, 1, keepdims=True)
    margin = np.minimum(_TIED_WITHIN * np.nanmean(doubts, 1, keepdims=True), (high - low) / 3)
    return np.clip(shape, low + margin, high - margin)


def _leaning(shape: np.ndarray, centre: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A wider gap than the measured one would most easily hide in the small cells, so the shape leans their way."""
    # It hides best toward a rate of 50, where the noise is greatest, unless the cell clearly lies the other way.
    hidden = np.sign(shape + 1.5 * errors * np.sign(50 - centre)) * errors * (np.abs(shape) + errors)
    return shape + _LEANING * errors * hidden / np.sqrt(np.nansum(hidden**2))


def _candidate(centre: np.ndarray, shape: np.ndarray, gap: float, *, is_share: bool) -> np.ndarray:
    """Rates with this shape and gap. Shares are moved as far as is needed to stay between 0 and 100."""
    rates = centre + shape * gap / gap_of(shape)
    if not is_share:
        return rates
    over, under = np.maximum(np.fmax.reduce(rates, 1) - 100, 0), np.minimum(np.fmin.reduce(rates, 1), 0)
    return np.clip(rates - (over + under)[:, None], 0, 100)
