"""The interface of a strategy: what to train next, as a function of what has been seen."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fairsearch import limits
from fairsearch.config.search import SearchSection
from fairsearch.config.space import Range, Subspace, configuration_id
from fairsearch.errors import InputError
from fairsearch.search.records import Params
from fairsearch.search.rule import Rule

DEFAULT_CONFIGURATIONS = 200


@dataclass(frozen=True)
class Request:
    params: Params
    until: int | None = None
    """Stop at this epoch, and use the first seed only. None is the whole training, with every seed."""


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What is known of a configuration. It holds validation scores only."""

    id: str
    params: Params
    points: dict[int | None, tuple[float, float] | None]
    """Performance and fairness by `Request.until`; None where the training diverged or failed.

    Each is a `rule.Point`, which also knows how far it falls short of `select.where`.
    """


class Strategy:
    """Keeps no state between rounds, so a resumed search makes the same choices."""

    takes_ranges: ClassVar[bool] = True
    adaptive: ClassVar[bool] = False
    """Whether later rounds depend on earlier results."""

    def __init__(
        self,
        space: Sequence[Subspace],
        search: SearchSection,
        *,
        constant: float,
        min_gain: float,
        rule: Rule | None = None,
    ) -> None:
        self.space, self.search = space, search
        self.rule = rule or Rule(constant=constant, min_gain=min_gain)
        self.size = sum(subspace.size for subspace in space)
        if math.isinf(self.size) and not self.takes_ranges:
            raise InputError(
                f"The strategy {search.strategy!r} needs lists in 'space'; for ranges use random or optuna."
            )
        self.budget = int(min(self.size, search.max_configurations or self.default_budget()))
        if self.budget > limits.CONFIGURATIONS:
            raise InputError(
                f"The grid has {self.budget:,} configurations, over the limit of {limits.CONFIGURATIONS:,}. "
                "Shorten its lists, or choose a sampled search.strategy."
            )

    def default_budget(self) -> float:
        return DEFAULT_CONFIGURATIONS

    def propose(self, seen: Sequence[Observation], *, may_start: bool) -> list[Request]:
        """The next round; the search ends when nothing in it is new.

        `seen` is in the order of ids. Without `may_start`, time is up, and only what has begun may go on.
        """
        raise NotImplementedError

    def share_trained(self) -> float:
        """The expected cost of a configuration, as a share of its whole training with every seed."""
        return 1.0

    def samples(self) -> Iterator[Params]:
        """Distinct random points, the subspaces taking turns. A larger budget extends the same sequence."""
        rng, repeats = np.random.default_rng(self.search.sampler_seed), 0
        drawn: set[str] = set()
        while len(drawn) < self.size and repeats < 1000 + 20 * len(drawn):
            for subspace in self.space:
                shares = zip(subspace.axes.items(), rng.random(len(subspace.axes)).tolist(), strict=True)
                params = subspace.point(
                    {
                        name: axis.at(u) if isinstance(axis, Range) else axis[int(u * len(axis))]
                        for (name, axis), u in shares
                    }
                )
                if (id := configuration_id(params)) in drawn:
                    repeats += 1
                else:
                    drawn.add(id)
                    repeats = 0
                    yield params

    def distances(self, points: Sequence[tuple[float, float] | None]) -> np.ndarray:
        """Smaller is better, by the search's rule of selection; see `Rule.distances`."""
        return self.rule.distances(points)
