"""The kinds of target, by their name in a search file. Each has one file, with all that is particular to it."""

from fairsearch.metrics.targets.classes import Classes
from fairsearch.metrics.targets.classes import Decisions as Decisions
from fairsearch.metrics.targets.numbers import Number
from fairsearch.metrics.targets.tags import Tags
from fairsearch.metrics.targets.target import Target

TARGETS: dict[str, type[Target]] = {each.kind: each for each in (Classes, Number, Tags)}


def target_of(stored: dict | None) -> Target:
    """From `Target.to_json`. What was stored without one has classes."""
    values = dict(stored or {})
    return TARGETS[values.pop("kind", Classes.kind)](**values)
