"""Reading conditions on scores, such as `fairness>=90`."""

import re
from collections.abc import Collection, Iterable

from fairsearch.errors import InputError, suggest
from fairsearch.metrics.constraint import Constraint

_FORM = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*(-?\d+(?:\.\d+)?)\s*")


def parse_constraints(texts: Iterable[str] | str, scores: Collection[str]) -> list[Constraint]:
    """Constraints on the named `scores`. One text may hold several, between commas or `and`."""
    constraints = []
    for text in [texts] if isinstance(texts, str) else texts:
        for part in re.split(r",|\band\b", text):
            if not (found := _FORM.fullmatch(part)):
                raise InputError(f"Cannot read the constraint {text!r}; write it like 'fairness>=90', in quotes.")
            if found[1] not in scores:
                raise InputError(f"There is no score {found[1]!r} to constrain. {suggest(found[1], scores)}")
            # As a fraction, a lower bound would always hold, and a gate would always pass.
            if 0 < (bound := float(found[3])) < 1 and found[1] != "dto":
                meant = Constraint(found[1], found[2], 100 * bound)
                raise InputError(f"Scores are in points, from 0 to 100. For {part.strip()!r}, write '{meant}'.")
            constraints.append(Constraint(found[1], found[2], bound))
    return constraints
