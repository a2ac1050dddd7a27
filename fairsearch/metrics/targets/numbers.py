"""A number for each row: regression. Targets and outputs are in deviations from the target's mean.

Fairness asks whether groups get the same prediction at the same true value. That is measured apart in the lower,
middle and upper range of the true values, so that opposite differences do not cancel. The ranges are the strata.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import comb
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairsearch.metrics.counts import ROWS, SQUARES, UNWEIGHTED, plane
from fairsearch.metrics.gaps import Gap, Score
from fairsearch.metrics.rates import Mean, Rate
from fairsearch.metrics.targets.target import Outcomes, Plane, Target

if TYPE_CHECKING:
    from torch import Tensor

_POWERS = sorted(((a, b) for a, b in product(range(5), repeat=2) if a + b <= 4), key=sum)
"""The counts sum true value ** a * prediction ** b. Degree 2 gives the scores, and degree 4 their noise."""
_PLANES = {powers: index + 2 * (index > 2) for index, powers in enumerate(_POWERS)}
_ERRORS = Outcomes(lambda truth, given: [(error := given.astype(float) - truth), error**2], within_strata=True)


@dataclass(frozen=True)
class _Moments:
    """Of true values y and predictions p, for each cell of the counts."""

    counts: np.ndarray

    def mean(self, a: int, b: int) -> np.ndarray:
        return plane(self.counts, _PLANES[a, b]) / np.maximum(plane(self.counts, ROWS), 1e-300)

    def error(self, power: int) -> np.ndarray:
        """The mean of (p - y) to this power."""
        return np.sum([comb(power, a) * (-1) ** a * self.mean(a, power - a) for a in range(power + 1)], 0)

    @property
    def variances(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of y, of p, and their covariance."""
        y, p = self.mean(1, 0), self.mean(0, 1)
        return self.mean(2, 0) - y * y, self.mean(0, 2) - p * p, self.mean(1, 1) - y * p

    @property
    def slope(self) -> np.ndarray:
        """[..., 1, 1]: how the prediction rises with the true value, within the cells."""
        of_y, _, together = ((each * plane(self.counts, ROWS)).sum((-2, -1), keepdims=True) for each in self.variances)
        return np.where(of_y > 1e-3, together / np.maximum(of_y, 1e-3), 0)


def _pooled(counts: np.ndarray) -> _Moments:
    return _Moments(counts.sum((-2, -1), keepdims=True))


def r2(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The share of the variance that is explained. It is below 0 for what is worse than the mean."""
    moments = _pooled(counts)
    error, variance = moments.error(2), moments.variances[0]
    return 100 * (1 - error / np.where(variance > 1e-9, variance, np.nan))[..., 0, 0]


def correlation(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """Pearson's, or 0 for a constant."""
    of_y, of_p, together = _pooled(counts).variances
    return np.where(of_y * of_p > 1e-12, 100 * together / np.sqrt(np.maximum(of_y * of_p, 1e-12)), 0)[..., 0, 0]


class _Offset(Mean):
    """How far a group's predictions lie above its range's, at equal true value, in hundredths of a deviation."""

    low = -50

    def values(self, counts: np.ndarray) -> np.ndarray:
        moments, rows = _Moments(counts[..., :-1, :]), self.total(counts, ROWS)
        levels = moments.mean(0, 1) - moments.slope * moments.mean(1, 0)
        usual = (levels * rows).sum(-2, keepdims=True) / np.maximum(rows.sum(-2, keepdims=True), 1e-300)
        return 100 * (levels - usual)

    def variances(self, counts: np.ndarray) -> np.ndarray:
        moments = _Moments(counts[..., :-1, :])
        of_y, of_p, together = moments.variances
        return 1e4 * (of_p - 2 * moments.slope * together + moments.slope**2 * of_y)

    def of_rows(self, truth: np.ndarray, predictions: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return predictions - _Moments(counts[:, :-1]).slope * truth

    def from_means(self, means: np.ndarray) -> np.ndarray:
        return 100 * (means - np.nanmean(means, -2, keepdims=True))


class _Error(Mean):
    """The root of the mean squared error, in hundredths of a deviation."""

    def values(self, counts: np.ndarray) -> np.ndarray:
        return self.from_means(_Moments(counts[..., :-1, :]).error(2))

    def variances(self, counts: np.ndarray) -> np.ndarray:
        """At least those of normal errors, since a few rows seldom show the rare large ones."""
        moments = _Moments(counts[..., :-1, :])
        squared = np.maximum(moments.error(2), 1e-12)
        return 1e4 * np.maximum(moments.error(4) - squared**2, 2 * squared**2) / (4 * squared)

    def of_rows(self, truth: np.ndarray, predictions: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return (predictions - truth) ** 2

    def from_means(self, means: np.ndarray) -> np.ndarray:
        return 100 * np.sqrt(means.clip(min=0))

    def slope(self, means: np.ndarray) -> np.ndarray:
        return 50 / np.sqrt(means.clip(min=1e-6))


offsets, error_sizes = _Offset("offset", worse=0), _Error("error", worse=1)


def _thirds(values: np.ndarray, weight: np.ndarray | None) -> set[float]:
    """The values that have most nearly one and two thirds of the weight below them."""
    sums = np.arange(1, len(values) + 1) if weight is None else weight[np.argsort(values)].cumsum()
    rising = np.sort(values)
    is_last = np.append(rising[1:] != rising[:-1], False)
    below, edges = sums[is_last] / sums[-1], rising[np.roll(is_last, 1)]
    del sums, rising
    return {float(edges[np.abs(below - share).round(12).argmin()]) for share in (1 / 3, 2 / 3)}


@dataclass(frozen=True)
class Number(Target):
    kind, part, constant = "number", "range", "always giving the mean"
    performance: ClassVar[Mapping[str, Score]] = {"r2": r2}
    fairness: ClassVar[Mapping[str, Gap]] = {"conditional_gap": Gap((offsets,)), "error_gap": Gap((error_sizes,))}
    guards: ClassVar[Mapping[str, Score]] = {"correlation": correlation}
    """It cannot stand for performance: shrunken predictions keep their correlation, and lose their gap."""
    rates, harms = (offsets, error_sizes), ("error_gap",)
    lowest_score, prediction_type, no_answer = -np.inf, float, "the mean"

    mean: float = 0.0
    deviation: float = 1.0
    edges: Sequence[float] = ()
    """Between the ranges. An edge belongs to the range above it."""

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray | None = None) -> "Number":
        """The ranges are as near to thirds as ties allow."""
        edges, mean = _thirds(values, weight), np.average(values, weights=weight)
        return cls(float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weight))), sorted(edges))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.mean) / self.deviation)[:, None]

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.standardised(np.array(self.edges))[:, 0], truth[:, 0], side="right")

    def losses(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        return (outputs - truth).square().sum(-1) / 2

    def errors(self, outputs: "Tensor", truth: "Tensor") -> "Tensor":
        return (outputs - truth).mT

    def decide(self, outputs: Any) -> Any:
        return outputs

    def soft(self, outputs: "Tensor", truth: "Tensor", blur: float = 1, rate: Rate | None = None) -> "Tensor":
        if rate == error_sizes:  # Over the usual size, so that differences are nearly those of the roots.
            squares = (outputs - truth.mT).square()
            return squares / (2 * squares.detach().mean(-1, keepdim=True).sqrt().clamp(min=1e-3))
        centred = truth.mT - truth.mean()
        return outputs - centred * (outputs * centred).sum(-1, keepdim=True) / centred.square().sum().clamp(min=1e-6)

    def soft_performance(self, name: str, outputs: "Tensor", truth: "Tensor", blur: float, cells: Any) -> "Tensor":
        return 1 - (outputs - truth.mT).square().mean() / truth.var()

    def planes(self, truth: np.ndarray, strata: np.ndarray, predictions: np.ndarray) -> list[Plane]:
        y, p = (np.vander(each[:, 0].astype(float), 5, increasing=True).T for each in (truth, predictions))
        planes = [Plane(strata, y[a] * p[b]) for a, b in _POWERS]
        sizes = Plane(strata, by="row"), Plane(strata, by="variance", outcomes=_ERRORS)
        return [*planes[:UNWEIGHTED], *sizes, *planes[UNWEIGHTED:]]

    def constants(self, perfect: np.ndarray) -> Iterator[np.ndarray]:
        counts, mean = perfect.copy(), _pooled(perfect).mean(1, 0)
        for (a, b), index in _PLANES.items():
            counts[index] = perfect[_PLANES[a, 0]] * mean**b
        yield counts

    def redraw(self, counts: np.ndarray, draws: int) -> np.ndarray:
        """The means up to degree 2 are nearly normal."""
        moments, low = _pooled(counts), [powers for powers in _POWERS if 0 < sum(powers) <= 2]
        means = np.array([moments.mean(*powers).item() for powers in low])
        products = np.array([[moments.mean(a + c, b + d).item() for a, b in low] for c, d in low])
        covariance = (products - np.outer(means, means)) * counts[SQUARES].sum() / counts[ROWS].sum() ** 2
        drawn = np.random.default_rng(0).multivariate_normal(means, covariance, draws, check_valid="ignore")
        redrawn = np.ones((draws, len(counts), 1, 1))
        redrawn[:, [_PLANES[powers] for powers in low], 0, 0] = drawn
        return redrawn

    def output_names(self, parts: Sequence[str]) -> list[str]:
        return []

    def activated(self, outputs: "Tensor") -> "Tensor":
        return self.mean + self.deviation * outputs

    def written(self, outputs: "Tensor", names: Sequence[str]) -> tuple[list[Any], np.ndarray]:
        values = self.activated(outputs.double())[:, 0].numpy()
        return values.round(6 - int(np.log10(self.deviation))).tolist(), np.empty((len(values), 0), np.float32)
