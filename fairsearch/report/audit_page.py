"""An audit as a page for a reviewer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairsearch.metrics.audit import Audit
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.gaps import Gap, spreads
from fairsearch.metrics.rates import Rate
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.report import audit as words
from fairsearch.report import duties, explanation, swaps
from fairsearch.report.grid import points, span
from fairsearch.report.page import render_template
from fairsearch.report.plots import Line, Mark, Panel, Plot, Scale, series
from fairsearch.report.terms import MEANINGS, RATE_NAMES, fairness_in_words

_MOST_STRIPS = 100
"""With more classes, those in which nothing is compared are not drawn."""


def audit_page(audit: Audit | SwapAudit, title: str) -> str:
    if isinstance(audit, SwapAudit):
        return render_template(
            "swap_audit.html", title=title, audit=audit, swapping=swaps, meaning=MEANINGS["consistency"]
        )
    parts = words.parts_of(audit)
    scores, target = words.judged(*parts.values()), audit.measures.target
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
        definitions=[fairness_in_words(audit.measures, audit.classes, score) for score in scores],
        overviews=[_overview(parts, score) for score in scores],
        parts=[(name, part, list(_rate_plots(part))) for name, part in parts.items()],
    )


def _bound_on(audit: Audit, score: str) -> Constraint | None:
    required = (finding.requirement for finding in audit.verdict.findings)
    lower_bounds = [each for each in required if words.score_of(audit, each) == score and each.relation.startswith(">")]
    return max(lower_bounds, key=lambda each: each.bound, default=None)


def _overview(parts: dict[str, Audit], score: str) -> Plot:
    panels, measure = [], next(iter(parts.values())).measures.name_of(score)
    title = f"fairness ({measure})"
    for name, part in parts.items():
        value, bound = part.scores.get(score), _bound_on(part, score)
        ends = part.intervals.get(score, [None, None])
        hover = f"{name}: {title} {points(value)}, 95% interval {span(ends)}"
        panels.append(
            Panel(
                label=name,
                marks=[] if value is None else [Mark(value, 0, "utopia", hover)],
                lines=[Line([(end, 0) for end in ends if end is not None], "other")],
                allowed=(max(bound.bound, 0), 100) if bound else None,
                note=points(value),
            )
        )
    caption = "The dot is what was measured, and the line is where the true value lies, with 95% confidence."
    caption += " The dashed box is what is required." * any(panel.allowed for panel in panels)
    return Plot(title=title, x=Scale(title, 0, 100), panels=panels, caption=caption)


def _rate_plots(audit: Audit) -> Iterator[Plot]:
    for score in words.judged(audit):
        gap = named if isinstance(named := audit.measures.named(score), Gap) else audit.measures.gap
        yield from (_rates(audit, gap, rate, _bound_on(audit, score)) for rate in gap.rates)


def _rates(audit: Audit, gap: Gap, rate: Rate, bound: Constraint | None) -> Plot:
    scale = Scale(RATE_NAMES[rate.name], rate.low, rate.low + 100, in_points=False)
    rates, rows, least = rate(audit.counts, 1), rate.rows(audit.counts), audit.measures.min_cell
    drawn, widths = np.clip(rates, scale.low, scale.high), spreads(rate(audit.counts, least)[None])
    # Each group has a height of its own, so that equal rates do not hide each other.
    heights = np.linspace(0.8, -0.8, len(audit.groups) + 2)[1:-1]
    panels = []
    for label in np.argsort(-widths, kind="stable"):
        is_compared = not np.isnan(widths[label])
        if not gap.classes(audit.counts)[label] or not (is_compared or len(audit.classes) <= _MOST_STRIPS):
            continue
        marks = [
            Mark(
                drawn[group, label],
                heights[group],
                series(group) + " hollow" * bool(rows[group, label] < least),
                f"{audit.groups[group]}: {rates[group, label]:.1f}, from {rows[group, label]:,.0f} rows",
            )
            for group in np.flatnonzero(rows[:, label]).tolist()
        ]
        lines, allowed, note = [], None, "not compared"
        if is_compared:
            low, high = np.quantile(drawn[rows[:, label] >= least, label], [0, 1])
            lines = [Line([(low, 0), (high, 0)], "other")]
            allowed = _allowed(low, high, gap, bound, scale) if bound else None
            note = f"ratio {100 * low / max(high, 1e-9):.1f}" if gap.is_ratio else f"gap {widths[label]:.1f}"
        panels.append(Panel(label=audit.classes[label], marks=marks, lines=lines, allowed=allowed, note=note))
    caption = f"The {scale.label} is {MEANINGS[rate.name]}."
    caption += f" The gap leaves out hollow marks, which have under {least} rows." * bool((rows < least).any())
    caption += " The widest gap comes first." * (len(panels) > 1)
    if bound:
        caption += f" The dashed box is as wide as the gap that {bound} allows"
        caption += ". One line may be wider, since all of them are judged together." if len(panels) > 1 else "."
    legend = {series(group): name for group, name in enumerate(audit.groups)}
    return Plot(
        title=f"The {scale.label} of each group",
        x=_narrowed(scale, panels),
        panels=panels,
        legend=legend,
        caption=caption,
    )


def _narrowed(scale: Scale, panels: list[Panel]) -> Scale:
    """To the tens around what is drawn."""
    drawn = [x for panel in panels for x in (*(mark.x for mark in panel.marks), *(panel.allowed or ()))]
    if not drawn:
        return scale
    low = min(10 * (min(drawn) // 10), scale.high - 10)
    return replace(scale, low=low, high=min(10 * (max(drawn) // 10 + 1), scale.high))


def _allowed(low: float, high: float, gap: Gap, bound: Constraint, scale: Scale) -> tuple[float, float]:
    """The widest range of rates near these that the bound allows."""
    width = float(np.clip(100 - bound.bound, 0, 100))
    if gap.is_ratio:
        return high * (1 - width / 100), high
    start = float(np.clip((low + high - width) / 2, scale.low, scale.high - width))
    return start, start + width
