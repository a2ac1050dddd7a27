"""A strategy: start at random, then try the configurations that are most like the best so far."""

from collections.abc import Sequence
from itertools import islice

from fairsearch.plugins import Observation, Request, Strategy

ROUND = 8


class Climb(Strategy):
    adaptive = True

    def propose(self, seen: Sequence[Observation], *, may_start: bool) -> list[Request]:
        # Nothing is kept on `self` between rounds, so a resumed search makes the same choices.
        candidates = list(islice(self.samples(), 4 * self.budget))
        # `seen` also holds the baseline, which is not ours to count.
        tried = [each for each in seen if each.params in candidates]
        taken = [each.params for each in tried]
        new = [params for params in candidates if params not in taken]
        if tried:
            best = taken[self.distances([each.points.get(None) for each in tried]).argmin()]
            new.sort(key=lambda params: sum(value != best.get(name) for name, value in params.items()))
        count = min(ROUND, self.budget - len(tried)) if may_start else 0
        return [Request(params) for params in new[: max(count, 0)]]
