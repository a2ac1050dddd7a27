"""What a reader should know before trusting an audit's figures."""

from collections.abc import Iterator

import numpy as np

from fairsearch.errors import counted, listed
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.counts import PREDICTED, ROWS
from fairsearch.metrics.gaps import Gap
from fairsearch.metrics.rates import selection_rates, true_positive_rates

_LONGEST_QUOTE = 30
_FOUR_FIFTHS, _SMALL_SHARE = 80, 0.02
_HARMS = {
    "error_gap": "The size of the errors differs between the groups",
    "fpr_gap": "Tags are given wrongly more often to some groups",
    "calibration_gap": "The same score stands for different outcomes in different groups",
}


def cautions(audit: Audit) -> Iterator[str]:
    if audit.labelled is not None:
        yield (
            f"Only {audit.labelled:,} rows have a sensitive label and the others' groups are guessed, so every "
            "figure by group is an estimate. Only the interval and fairness_corrected are corrected for that."
        )
    for check in (_small_cells, _odd_classes, _ratios, _other_harms):
        yield from check(audit)


def _small_cells(audit: Audit) -> Iterator[str]:
    sizes, min_cell, target = audit.sizes[:-1], audit.measures.min_cell, audit.measures.target
    if target.performance:
        small = np.argwhere((sizes < min_cell) & (audit.sizes.sum(0) > 0))
        names = [f"{audit.classes[c]} / {audit.groups[g]} ({sizes[g, c]})" for g, c in small]
        gaps, noun = "Recall gaps" if true_positive_rates in target.rates else "Gaps", "cell"
    else:
        names = [f"{name} ({size})" for name, size in zip(audit.groups, sizes.sum(1), strict=True) if size < min_cell]
        gaps, noun = "Gaps and the lowest ratio", "group"
    if names:
        yield f"{gaps} leave out {counted(len(names), noun)} of under {min_cell} rows: {listed(names)}."


def _odd_classes(audit: Audit) -> Iterator[str]:
    classes, target = audit.classes, audit.measures.target
    if "lowest_recall" not in target.guards:
        return
    present, predicted = audit.sizes.sum(0) > 0, audit.counts[PREDICTED].sum(0) > 0
    if never := [repr(classes[label]) for label in np.flatnonzero(present & ~predicted)]:
        which = f"{target.part} {listed(never)}"
        yield f"No row is given the {which}. Giving up on one looks fair; require lowest_recall too."
    # A language model's long answer may repeat the user's text, which no warning quotes.
    foreign = [classes[label] for label in np.flatnonzero(predicted & ~present)]
    if quoted := dict.fromkeys(repr(name) if len(name) <= _LONGEST_QUOTE else "a long text" for name in foreign):
        yield f"Some rows are given {listed(quoted)}, which is no row's label. They count as wrong."


def _ratios(audit: Audit) -> Iterator[str]:
    measures, asked = audit.measures, audit.asked
    if "impact_ratio" in asked:
        rows = audit.rows[:-1]
        small = np.flatnonzero((rows < _SMALL_SHARE * rows.sum()) & (rows >= measures.min_cell))
        if len(small):
            yield (
                f"Under 2% of the rows are {listed(repr(audit.groups[group]) for group in small)}. New York City's "
                "Local Law 144 lets an auditor leave such a group out of the ratios; --min-cell 2% does that."
            )
    elif "demographic_parity" in asked:
        labels = np.flatnonzero(audit.counts[ROWS].sum(0)) if audit.selected is None else [audit.selected]
        ratios = [
            Gap((selection_rates,), int(label), is_ratio=True)(audit.counts, measures.min_cell) for label in labels
        ]
        if (lowest := np.fmin.reduce(ratios)) < _FOUR_FIFTHS:
            yield (
                f"demographic_parity is a difference, not the four-fifths rule. One group is given "
                f"{audit.classes[labels[ratios.index(lowest)]]!r} at {lowest:.0f}% of another's rate, which is under "
                "four fifths. To gate on that, require impact_ratio>=80."
            )


def _other_harms(audit: Audit) -> Iterator[str]:
    """A harm that nothing was asked of, and that is clearly greater than the gap that was."""
    fairness = audit.scores["fairness"]
    for name, harm in _HARMS.items():
        high = audit.intervals.get(name, [None, None])[1]
        if name not in audit.asked and high is not None and fairness is not None and high < min(90, fairness):
            yield f"{harm}: {name} is {audit.scores[name]:.1f}. To gate on that, require it too."
