"""Aiming past a requirement, as Seldonian methods do (Thomas et al. 2019), so that the test rows usually confirm it.

Only the number of test rows is read.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsearch.metrics.constraint import Constraint
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.selection.judging import counts_of
from fairsearch.search.records import Scores
from fairsearch.search.rule import Rule

_USUALLY = 0.8
"""The level of an interval whose one end holds nine times in ten."""
_MOST_OF_THE_ROOM = 2 / 3
"""Between the bound and the best score. The very best is mostly luck, and can cost any amount of everything else."""


def aims(
    results: ClassifyResults, rule: Rule, like: ClassifyConfiguration, reached: Sequence[Scores]
) -> list[Constraint]:
    """The rule's requirements, each tightened by how far the test rows may put a model `like` that from its score.

    `reached` are the scores that there are to choose from. If there are none, any from 0 to 100 may be.
    """
    if not (rule.margin and rule.requirements):
        return list(rule.requirements)
    facts = results.header.facts
    share = np.sum(facts.cells["test"]) / np.sum(facts.cells["validation"])
    # For a fitted model, an interval also covers what other rows would measure.
    foreseen = rule.evidence(like.validation, counts_of(like, "validation") * share, fitted=True, split="test")

    def tightened(requirement: Constraint) -> Constraint:
        sign, found = (1 if ">" in requirement.relation else -1), foreseen.estimate(requirement.score)
        spans = [found.interval(level) for level in (_USUALLY, rule.confidence) if level]
        ends = [end for span in spans if (end := span[sign < 0]) is not None]
        margin = sum(max(0.0, sign * ((found.measured or 0) - end)) for end in ends)
        values = [value for scores in reached if (value := scores.get(requirement.score)) is not None] or [0, 100]
        room = max(0.0, *(sign * (value - requirement.bound) for value in values))
        return replace(requirement, bound=requirement.bound + sign * min(margin, _MOST_OF_THE_ROOM * room))

    return [tightened(each) for each in rule.requirements]


def short_of(aimed: Sequence[Constraint], scores: Scores) -> float:
    return sum(each.shortfall(scores) for each in aimed)
