"""What a score may truly be, from counts alone: its interval, and for a gap the estimate without the pull of noise."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.inversion import Inversion, draws_for, invert
from fairsearch.metrics.measures import Gap, Measures
from fairsearch.metrics.rates import false_positive_rates, selection_rates

Interval = list[float | None]
"""The low and the high end."""

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """One score of a model. The base has no value, and so stands for a score that cannot be measured."""

    measured: float | None = None

    @property
    def corrected(self) -> float | None:
        return self.measured

    @property
    def at_best(self) -> float | None:
        """For a gap, what a perfectly fair model typically measures on these rows."""
        return None

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        return [None, None]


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
        rate = self.gap.rates[0]
        return invert(100 - self.measured, self.rates - rate.low, self.evidence, self._noise(), rate.error)

    @property
    def corrected(self) -> float:
        return 100 - self.inversion.corrected

    @property
    def at_best(self) -> float:
        return 100 - self.inversion.by_chance

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        narrowest, widest = self.inversion.interval(confidence)
        if self.fitted:
            widest = max(widest, self.inversion.on_other_rows((1 + confidence) / 2))
        return [100 - widest, 100 - narrowest]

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
        return Inverted(
            measured, rates=rates, evidence=evidence, gap=measure, fitted=fitted, attribute=measures.attribute
        )
    others = measures.target.redraw(measures.attribute.as_separate(mean), draws_for(mean[ROWS]))
    redrawn = measure(others, measures.min_cell)
    errors = redrawn[np.isfinite(redrawn)] - np.nanmean(redrawn)
    return Sampled(measured, errors=errors, lowest=measures.target.lowest_score)
