"""A rate against a continuous attribute, such as recall against age."""

from collections.abc import Mapping, Sequence

import numpy as np

from fairsearch.metrics.counts import ROWS
from fairsearch.metrics.measures import Measures
from fairsearch.report.plots import Line, Mark, Panel, Plot, Scale
from fairsearch.report.terms import RATE_NAMES

_MOST_PLOTS = 4


def curves(models: Mapping[str, np.ndarray], measures: Measures, parts: Sequence[str], attribute: str) -> list[Plot]:
    """One plot for each of the largest classes; none for groups. `models` are counts [seeds, ...], by their style."""
    if not models or (axis := measures.attribute.axis) is None:
        return []
    rate, plots = measures.gap.rates[0], []
    rates = {name: rate(counts, 1).mean(0) for name, counts in models.items()}
    first = next(iter(models.values()))[0]
    rows, name = rate.rows(first), RATE_NAMES[rate.name]
    for part in np.argsort(-first[ROWS].sum(0), kind="stable")[:_MOST_PLOTS]:
        shown = np.flatnonzero(rows[:, part] >= 1)
        marks = [
            Mark(
                axis[at], found[at, part], role, f"{role}: {found[at, part]:.1f}, from about {rows[at, part]:,.0f} rows"
            )
            for role, found in rates.items()
            for at in shown
        ]
        lines = [Line([(mark.x, mark.y) for mark in marks if mark.kind == role], role, role) for role in rates]
        plots.append(
            Plot(
                title=(title := f"The {name} for {parts[part]!r}, by {attribute}"),
                x=Scale.around(attribute, axis, in_points=False),
                y=Scale.around(name, [mark.y for mark in marks], in_points=not rate.low),
                panels=[Panel(marks=marks, lines=lines)],
                legend={role: role for role in rates},
                caption=f"{title}. Each point is a mean over the rows near it. A flat line is fair.",
            )
        )
    return plots
