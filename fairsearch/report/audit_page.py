"""An audit as a page for a reviewer."""

from dataclasses import dataclass, field

import numpy as np

from fairsearch.metrics.audit import Audit
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.measures import Gap
from fairsearch.metrics.rates import Rate
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.report import audit as words
from fairsearch.report import duties, explanation, swaps
from fairsearch.report.grid import points, span
from fairsearch.report.page import render_template
from fairsearch.report.terms import MEANINGS, RATE_NAMES

_COLOURS = 7
_MOST_STRIPS = 100
"""With more classes, those in which nothing is compared are not drawn."""


@dataclass(frozen=True)
class Dot:
    value: float
    kind: str
    """Its classes in the style sheet."""
    hover: str


@dataclass(frozen=True, kw_only=True)
class Strip:
    """One line of a plot, on a scale from 0 to 100."""

    label: str
    dots: list[Dot]
    reach: tuple[float, float] | None
    """Drawn as a line through the dots."""
    allowed: tuple[float, float] | None
    """Drawn as a dashed box."""
    note: str


@dataclass(frozen=True, kw_only=True)
class Strips:
    title: str
    strips: list[Strip]
    legend: list[tuple[str, str]] = field(default_factory=list)
    caption: str
    low: int = 0
    """Where the scale starts."""


def audit_page(audit: Audit | SwapAudit, title: str) -> str:
    if isinstance(audit, SwapAudit):
        return render_template(
            "swap_audit.html", title=title, audit=audit, swapping=swaps, meaning=MEANINGS["consistency"]
        )
    bound = _bound_on_fairness(audit)
    parts = words.parts_of(audit)
    gap, target = audit.measures.gap, audit.measures.target
    terms = {
        *target.score_names(),
        *(rate.name for rate in target.rates),
        *(name for part in parts.values() for name in part.intervals),
    }
    return render_template(
        "audit.html",
        title=title,
        audit=audit,
        words=words,
        duties=duties,
        explaining=explanation,
        swapping=swaps,
        meanings={term: meaning for term, meaning in MEANINGS.items() if term in terms},
        overview=_overview(parts, bound),
        parts=[
            (name, part, [_rates(part, part.measures.gap, rate, bound) for rate in gap.rates])
            for name, part in parts.items()
        ],
    )


def _bound_on_fairness(audit: Audit) -> Constraint | None:
    names = ("fairness", "fairness_corrected", audit.measures.fairness)
    required = (finding.requirement for finding in audit.verdict.findings)
    lower_bounds = [each for each in required if each.score in names and each.relation.startswith(">")]
    return max(lower_bounds, key=lambda each: each.bound, default=None)


def _overview(parts: dict[str, Audit], bound: Constraint | None) -> Strips:
    strips = []
    for name, part in parts.items():
        value, (low, high) = part.scores["fairness"], part.intervals["fairness"]
        hover = f"fairness {points(value)}, 95% interval {span([low, high])}"
        strips.append(
            Strip(
                label=name,
                dots=[] if value is None else [Dot(value, "utopia", hover)],
                reach=None if low is None or high is None else (low, high),
                allowed=(bound.bound, 100) if bound else None,
                note=points(value),
            )
        )
    caption = "The dot is the measured fairness, and the line is where the true one lies, with 95% confidence."
    return Strips(title="Fairness", strips=strips, caption=caption + (f" The dashed box is {bound}." if bound else ""))


def _rates(audit: Audit, gap: Gap, rate: Rate, bound: Constraint | None) -> Strips:
    rates, rows, least = (
        np.clip(rate(audit.counts, 1) - rate.low, 0, 100),
        rate.rows(audit.counts),
        audit.measures.min_cell,
    )
    strips = []
    for label in np.flatnonzero(gap.classes(audit.counts)):
        dots = [
            Dot(
                float(rates[group, label]),
                f"series{group % _COLOURS}{' hollow' * bool(rows[group, label] < least)}",
                f"{audit.groups[group]}: {rates[group, label] + rate.low:.1f}, from {rows[group, label]:,.0f} rows",
            )
            for group in np.flatnonzero(rows[:, label])
        ]
        compared = rates[rows[:, label] >= least, label]
        reach, allowed, note = None, None, "not compared"
        if len(compared) >= 2:
            reach, note = (float(compared.min()), float(compared.max())), f"gap {np.ptp(compared):.1f}"
            if gap.is_ratio:
                note = f"ratio {100 * reach[0] / max(reach[1], 1e-9):.1f}"
                allowed = (reach[1] * bound.bound / 100, reach[1]) if bound else None
            elif bound:
                start = float(np.clip(np.mean(reach) - (100 - bound.bound) / 2, 0, bound.bound))
                allowed = start, start + 100 - bound.bound
        if reach or len(audit.classes) <= _MOST_STRIPS:
            strips.append(Strip(label=audit.classes[label], dots=dots, reach=reach, allowed=allowed, note=note))
    caption = f"This is {MEANINGS[rate.name]}. A hollow dot rests on under {least} rows and is in no gap."
    if bound:
        caption += f" The dashed box is as wide as the gap that {bound} allows"
        caption += ", which holds for all the lines together and not for each." if len(strips) > 1 else "."
    legend = [(f"series{group % _COLOURS}", name) for group, name in enumerate(audit.groups)]
    return Strips(
        title=f"The {RATE_NAMES[rate.name]} of each group", strips=strips, legend=legend, caption=caption, low=rate.low
    )
