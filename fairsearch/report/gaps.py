"""A gap in words, for searches and audits alike: its size, whether it may be luck, and whom it harms."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairsearch.metrics.estimates import Interval
from fairsearch.metrics.gaps import Gap, spreads
from fairsearch.metrics.measures import Measures
from fairsearch.report.grid import points
from fairsearch.report.terms import GAP_NAMES, RATE_NAMES, measure_in_words


def gap_in_words(measure: str, value: float | None, score: str = "fairness") -> tuple[str, str]:
    """Its name and its size. `score` is what a requirement calls 100 minus the gap."""
    if measure not in GAP_NAMES or value is None:
        return GAP_NAMES.get(measure, measure_in_words(measure)), "unknown" if value is None else points(value)
    return GAP_NAMES[measure], f"{100 - value:.1f} points ({score} {value:.1f})"


def true_gap(measure: str, value: float | None, interval: Interval | None) -> Iterator[str]:
    """What the 95% interval of a score says."""
    low, high = interval or (None, None)
    if value is None or low is None or high is None:
        return
    if measure not in GAP_NAMES:
        yield f"The true value is {low:.1f} to {high:.1f}, with 95% confidence."
    elif round(high, 1) >= 100:
        yield f"That gap is small enough to be luck. The true gap may be up to {100 - low:.1f} points."
    else:
        luck = " Luck tends to widen a measured gap." * (low > value)
        yield f"The true gap is {100 - high:.1f} to {100 - low:.1f} points, with 95% confidence.{luck}"


def served_worst(
    counts: np.ndarray,
    measures: Measures,
    groups: Sequence[str],
    classes: Sequence[str],
    *,
    attribute: str,
    score: str = "fairness",
    favoured: int | None = None,
) -> Iterator[str]:
    """The class and the two groups that do most to lower a score. `favoured` is the class that people want."""
    is_built_in = measures.name_of(score) in measures.target.fairness  # A report does not import a plug-in.
    if not (is_built_in and isinstance(gap := measures.named(score), Gap)):
        return
    compared = gap.compared(counts, measures.min_cell)
    widths = np.nan_to_num(spreads(compared)).round(6)
    # Of two classes, the selection rates are equally far apart in both.
    label = max(range(len(widths)), key=lambda label: (widths[label], label == favoured))
    if widths[label] < 0.1:  # The two rates would print alike.
        return
    rate, values = max(
        zip(gap.rates, compared[..., label], strict=True), key=lambda of: np.nanmax(of[1]) - np.nanmin(of[1])
    )
    worst, best = [int(np.nanargmin(values)), int(np.nanargmax(values))][:: -1 if rate.worse > 0 else 1]
    own, other = (
        f"{values[group]:.1f} for {groups[group]!r} ({rate.rows(counts)[group, label]:,.0f} rows)"
        for group in (worst, best)
    )
    who = f"Served worst: {attribute} {groups[worst]!r}. " if rate.worse or label == favoured else ""
    where = f"In the {measures.target.part} {classes[label]!r}"
    yield f"{who}{where}, the {RATE_NAMES[rate.name]} is {own}, against {other}."
