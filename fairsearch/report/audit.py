"""An audit in sentences and tables, and on the terminal."""

from collections.abc import Collection, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fairsearch.errors import counted
from fairsearch.metrics.audit import Audit
from fairsearch.report.escaping import one_line
from fairsearch.report.grid import BLANK, Grid, points, span
from fairsearch.report.terms import MEANINGS, RATE_NAMES

_STYLES = {"pass": "bold green", "fail": "bold red", "unknown": "bold yellow"}


def terminal_audit(audit: Audit, *, said: Collection[str] = ()) -> RenderableType:
    """Without the warnings in `said`."""
    parts: list[RenderableType] = []
    if outcome := audit.verdict.outcome:
        reasons = [f"{finding.outcome}: {finding}." for finding in audit.verdict.findings] or audit.verdict.blind_spots
        parts += [Text(f"verdict: {outcome}", _STYLES[outcome]), *(Text(f"  {one_line(each)}") for each in reasons), ""]
    parts += [Text(one_line(line), "bold") for line in headlines(audit)]
    parts += [Text(one_line(sentence)) for sentence in remarks(audit)]
    for grid in (comparison(audit), differences(audit), overall(audit), by_group(audit), by_cell(audit)):
        parts += ["", grid.to_rich()] if grid.rows else []
    unsaid = (warning for warning in audit.warnings if warning not in said)
    return Group(*parts, *(Text.assemble(("warning: ", "yellow"), one_line(warning)) for warning in unsaid))


def parts_of(audit: Audit) -> dict[str, Audit]:
    """The audit of each model on all rows, and on each slice, by a title."""
    slices = {f"{audit.by_column} = {value or '(blank)'}": each for value, each in audit.by.items()}
    parts = {}
    for place, each in ({"all rows" if slices else "": audit} | slices).items():
        for name, model in (each.models or {"": each}).items():
            parts[", ".join(filter(None, [name, place])) or audit.name] = model
    return parts


def headlines(audit: Audit) -> Iterator[str]:
    if audit.models or audit.by:
        yield f"{next(iter(parts_of(audit)))}:"
    scores, of_class = audit.scores, f" of {audit.positive!r}" if audit.positive else ""
    titles = {
        "performance": f"performance ({audit.measures.performance})",
        "fairness": f"{'' if audit.labelled is None else 'estimated '}fairness ({audit.measures.fairness}{of_class})",
    }
    for score, interval in audit.intervals.items():
        yield f"{titles.get(score, score)} {points(scores[score])}, 95% interval {span(interval)}"


def remarks(audit: Audit) -> Iterator[str]:
    """How to read the figures."""
    if audit.fairness_at_best is not None:
        yield (
            f"Chance alone makes groups differ: on rows like these, a perfectly fair model would measure about "
            f"{audit.fairness_at_best:.1f}. With that pull taken out, fairness is {points(audit.fairness_corrected)}."
        )
    if audit.noise_floor is not None:
        yield f"Shuffled groups give a gap of up to {audit.noise_floor:.1f} on these rows."
    if ranking := audit.ranking:
        yield f"A row is given {ranking.positive!r} if {audit.name!r} is at least {ranking.threshold:g}."
    if audit.weighted:
        yield "Rates and scores are weighted; numbers of rows are not."
    if unknown := int(audit.rows[-1]):
        yield f"{unknown:,} of {counted(int(audit.rows.sum()), 'row')} have no group, and are in no gap."
    if audit.measures.attribute.axis:
        yield "The attribute has no bins: each row counts toward the points near it, and the gap is between those."
    if audit.positive is None and "fpr_gap" in audit.scores and (audit.sizes.sum(0) > 0).sum() == 2:
        yield (
            "Gaps are over both classes, so tpr_gap and fpr_gap are the same measure. For the gaps of one class, "
            "name it with --positive."
        )


def comparison(audit: Audit) -> Grid:
    """No rows, unless there are several models or slices."""
    parts = parts_of(audit) if audit.models or audit.by else {}
    scores = ["performance", "fairness", *["auc"] * any(part.ranking for part in parts.values())]
    rows = [
        [title, f"{part.rows.sum():,}", *(_within(part.scores.get(name), part.intervals.get(name)) for name in scores)]
        for title, part in parts.items()
    ]
    return Grid(["", "rows", *scores], rows, ["rows", *scores], "In brackets, the 95% interval.")


def differences(audit: Audit) -> Grid:
    scores = ["performance", "fairness", *["auc"] * any("auc" in each.scores for each in audit.differences)]
    rows = [
        [
            f"{each.model} minus {each.minus}",
            *(_within(each.scores.get(name), each.intervals.get(name)) for name in scores),
        ]
        for each in audit.differences
    ]
    return Grid(["difference", *scores], rows, scores, "On the same rows. If the interval holds 0, it may be chance.")


def overall(audit: Audit) -> Grid:
    scores, target = audit.scores, audit.measures.target
    rows = [[name, points(scores[name])] for name in (*target.performance, *target.guards, *target.fairness)]
    return Grid(["measure", "points"], rows, ["points"], "A gap is given as 100 minus it.")


def by_group(audit: Audit) -> Grid:
    scores = [audit.group_score, *["auc"] * bool(audit.ranking)]
    rows = [[each["group"], f"{each['rows']:,}", *(points(each[name]) for name in scores)] for each in audit.by_group()]
    return Grid(["group", "rows", *scores], rows, ["rows", *scores])


def by_cell(audit: Audit) -> Grid:
    target = audit.measures.target
    keys = [rate.name for rate in target.rates]
    rows = [
        [cell["class"], cell["group"], f"{cell['rows']:,}", *(points(cell[key]) for key in keys)]
        for cell in audit.by_cell()
    ]
    numeric = ["rows", *(RATE_NAMES[key] for key in keys)]
    caption = f"The {numeric[1]} is {MEANINGS[keys[0]]}." * bool(target.rates[0].low)
    return Grid([target.part, "group", *numeric], rows, numeric, caption)


def _within(value: float | None, interval: list[float | None] | None) -> str:
    return BLANK if value is None else f"{value:.1f} ({span(interval)})"
