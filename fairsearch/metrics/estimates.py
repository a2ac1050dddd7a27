"""What a score may truly be, from counts alone: its interval, and for a gap the estimate without the pull of noise."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.gaps import Gap, gap_of
from fairsearch.metrics.inversion import Inversion, draws_for, invert
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rates import false_positive_rates, selection_rates
from fairsearch.metrics.targets.classes import worst_group_accuracy

Interval = list[float | None]
"""The low and the high end."""

CONFIDENCE = 0.95
_MOST_CELLS = 2000
"""With more, performance is redrawn for all groups together, which is much quicker."""


@dataclass(frozen=True)
class Estimate:
    """One score of a model. The base has no value, and so stands for a score that cannot be measured."""

    measured: float | None = None

    @property
    def corrected(self) -> float | None:
        return self.measured

    @property
    def by_chance(self) -> np.ndarray | None:
        """For a gap, draws of what a perfectly fair model measures on these rows."""
        return None

    @property
    def at_best(self) -> float | None:
        """The typical one of those."""
        return None if (draws := self.by_chance) is None else float(np.median(draws))

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        return [None, None]


@dataclass(frozen=True, kw_only=True)
class Share(Estimate):
    evidence: float
    """The number of coin flips whose share of heads would be as precise."""

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        """Wilson's, which stays within 0 and 100, and has a width even at those ends."""
        assert self.measured is not None
        share, pull = self.measured / 100, NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / self.evidence
        centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return [float(np.clip(100 * (centre + side * half) / (1 + pull), 0, 100)) for side in (-1, 1)]


@dataclass(frozen=True, kw_only=True)
class Sampled(Estimate):
    errors: np.ndarray
    """Draws of how far the true score is from the measured one."""
    lowest: float = 0

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        assert self.measured is not None
        ends = np.quantile(self.errors, [(1 - confidence) / 2, (1 + confidence) / 2])
        return np.clip(self.measured + ends, self.lowest, 100).tolist()


@dataclass(frozen=True, kw_only=True)
class Inverted(Estimate):
    rates: np.ndarray
    evidence: np.ndarray
    gap: Gap
    fitted: bool = False
    attribute: Groups = field(default_factory=Groups)

    @cached_property
    def inversion(self) -> Inversion:
        assert self.measured is not None
        gap, rate = 100 - self.measured, self.gap.rates[0]
        if gap >= 100:  # A score stops at 0, but a number's gap goes on.
            gap = max(gap, float(gap_of(self.rates)))
        return invert(gap, self.rates - rate.low, self.evidence, self._noise(), rate)

    @property
    def corrected(self) -> float:
        return max(0.0, 100 - self.inversion.corrected)

    @property
    def by_chance(self) -> np.ndarray:
        return 100 - self.inversion.simulated[0]

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        narrowest, widest = self.inversion.interval(confidence)
        if self.fitted:
            widest = max(widest, self.inversion.on_other_rows((1 + confidence) / 2))
        return [max(0.0, 100 - end) for end in (widest, narrowest)]

    def _noise(self) -> np.ndarray:
        noise = np.random.default_rng(0).standard_normal((draws_for(self.rates), *self.rates.shape))
        classes = self.rates.shape[-1]
        for index, rate in enumerate(self.gap.rates):
            if rate is selection_rates and classes > 1:  # A row that one class gains, another loses.
                noise[:, index] -= noise[:, index].mean(-1, keepdims=True)
                noise[:, index] *= np.sqrt(classes / (classes - 1))
            elif rate is false_positive_rates and classes == 2 and index:  # They are the other class's misses.
                noise[:, index] = -noise[:, 0, :, ::-1]
        return self.attribute.correlated(noise)


@dataclass(frozen=True, kw_only=True)
class Ratio(Estimate):
    """The lowest of some shares over the highest."""

    shares: np.ndarray
    evidence: np.ndarray
    fitted: bool = False

    @property
    def by_chance(self) -> np.ndarray:
        usual = np.average(self.shares, weights=self.evidence)
        noise = np.random.default_rng(0).standard_normal((2000, len(self.shares)))
        drawn = (usual + noise * np.sqrt(usual * (1 - usual) / self.evidence)).clip(min=1e-9)
        return 100 * (drawn.min(1) / drawn.max(1))

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        """The true ratio is the least of all pairs'. To be above a bound every pair must be, so the low end needs no
        allowance for their number. To be below it one pair is enough, so the high end does."""
        tail, groups = (1 - confidence) / 2, len(self.shares)
        low, high = self._lowest(tail), 1 / np.maximum(self._lowest(tail / (groups * (groups - 1) / 2)), 1e-9)
        pairs = ~np.eye(groups, dtype=bool)
        return [100 * float(min(end[pairs].min(), 1)) for end in (low, high)]

    def _lowest(self, tail: float) -> np.ndarray:
        """[groups, groups]: the low end of each ratio, from the shares' Wilson intervals (Donner and Zou's MOVER)."""
        pull = NormalDist().inv_cdf(1 - tail) ** 2 / self.evidence * (2 if self.fitted else 1)
        centre, half = self.shares + pull / 2, np.sqrt(pull * self.shares * (1 - self.shares) + pull**2 / 4)
        low, high = ((centre + side * half) / (1 + pull) for side in (-1, 1))
        above, below = (low * (2 * self.shares - low)).clip(min=0)[:, None], high * (2 * self.shares - high)
        product = self.shares[:, None] * self.shares
        return above / np.maximum(product + np.sqrt(np.maximum(product**2 - above * below, 0)), 1e-12)


def gap_estimate(
    measured: float, rates: np.ndarray, evidence: np.ndarray, gap: Gap, attribute: Groups, *, fitted: bool = False
) -> Estimate:
    """From the `rates` that the gap compares, and the rows that each is worth."""
    if gap.is_ratio:
        compared = ~np.isnan(rates)
        return Ratio(measured, shares=rates[compared] / 100, evidence=evidence[compared], fitted=fitted)
    return Inverted(measured, rates=rates, evidence=evidence, gap=gap, fitted=fitted, attribute=attribute)


def estimate(counts: np.ndarray, measures: Measures, score: str, *, fitted: bool = False) -> Estimate:
    """For the mean over the trainings in `counts` [seeds, ...], which were all measured on the same rows.

    A model that was `fitted` to close its gaps on those rows has taken their noise into its true gap.
    """
    measure, mean = measures.named(score), counts.mean(0)
    if (measured := number(measure(counts, measures.min_cell).mean())) is None:
        return Estimate()
    if isinstance(measure, Gap):
        evidence = np.stack([rate.evidence(mean) for rate in measure.rates])
        rates = measure.compared(mean, measures.min_cell)
        return gap_estimate(measured, rates, evidence, measure, measures.attribute, fitted=fitted)
    mean = measures.attribute.as_separate(mean)
    if mean[ROWS].size > _MOST_CELLS and measure is not worst_group_accuracy:
        mean = mean.sum(-2, keepdims=True)
    others = measures.target.redraw(mean, draws_for(mean[ROWS]))
    redrawn = measure(others, measures.min_cell)
    if not np.isfinite(redrawn).any():
        return Estimate(measured)
    errors = redrawn[np.isfinite(redrawn)] - np.nanmean(redrawn)
    return Sampled(measured, errors=errors, lowest=measures.target.lowest_score)
