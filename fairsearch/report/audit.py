"""An audit in sentences and tables, and on the terminal."""

from collections.abc import Collection, Iterator

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from fairsearch import limits
from fairsearch.errors import counted, listed
from fairsearch.metrics.audit import LEFT_OUT, Audit
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.gaps import Gap, spreads
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.metrics.verdict import Verdict
from fairsearch.report import swaps
from fairsearch.report.duties import asked_by, terminal_duties
from fairsearch.report.escaping import one_line
from fairsearch.report.explanation import terminal_explanation
from fairsearch.report.grid import BLANK, Grid, points, span
from fairsearch.report.terms import MEANINGS, RATE_NAMES, measure_in_words

_STYLES = {"pass": "bold green", "fail": "bold red", "unknown": "bold yellow"}
_MOST_CELLS = 1000


def terminal_audit(audit: Audit, *, said: Collection[str] = ()) -> RenderableType:
    """Without the warnings and the lines that were `said` already."""
    parts = _verdict(audit.verdict)
    parts += [Text(one_line(line), "dim") for line in what_was_read(audit) if line not in said]
    parts += [Text(one_line(line), "bold") for line in headlines(audit)]
    parts += [Text(one_line(sentence)) for sentence in (*widest_gaps(audit), *remarks(audit))]
    for grid in (comparison(audit), differences(audit), overall(audit)):
        parts += ["", grid.to_rich()] if grid.rows else []
    parts += [Text(one_line(sentence)) for sentence in got_worse(audit)]
    tabled = parts_of(audit, slices=False)
    for title, part in tabled.items():
        parts += ["", *[Text(one_line(title), "bold")] * (len(tabled) > 1), by_group(part).to_rich()]
        parts += [Text(one_line(line)) for line in asked_by(audit, part)]
    if (cells := by_cell(audit)).rows:
        parts += ["", cells.to_rich()]
    for title, part in tabled.items():
        if part.explanation:
            heading = "Where the gap comes from" + f": {title}" * (len(tabled) > 1)
            parts += ["", Text(one_line(heading), "bold"), *terminal_explanation(part.explanation)]
    parts += swaps.terminal_swaps(audit.swaps) if audit.swaps else []
    parts += terminal_duties(audit)
    unsaid = (warning for warning in audit.warnings if warning not in said)
    return Group(*parts, *(Text.assemble(("warning: ", "yellow"), one_line(warning)) for warning in unsaid))


def terminal_swap_audit(audit: SwapAudit) -> RenderableType:
    return Group(*_verdict(audit.verdict), Text(swaps.headline(audit), "bold"), *swaps.terminal_swaps(audit))


def _verdict(verdict: Verdict) -> list[RenderableType]:
    if not (outcome := verdict.outcome):
        return []
    reasons = [f"{finding.outcome}: {finding}." for finding in verdict.findings] or verdict.blind_spots
    return [Text(f"verdict: {outcome}", _STYLES[outcome]), *(Text(f"  {one_line(each)}") for each in reasons), ""]


def what_was_read(audit: Audit) -> Iterator[str]:
    if (reading := audit.reading) is None:
        return
    columns = {role: names for role, names in reading.columns.items() if role != "sensitive"}
    lacking = "" if "label" in columns else " There is no true label, so only selection rates are compared."
    roles = "; ".join(f"{role} {listed(map(repr, names))}" for role, names in columns.items())
    yield f"Read {counted(reading.rows, 'row')}{f' in {audit.units:,} units' if audit.units else ''}: {roles}.{lacking}"
    yield f"By {audit.measures.target.part}: {listed(map(repr, audit.classes), most=12)}."
    for part in audit.attributes.values() or [audit]:
        sizes = [f"{each['group']!r} ({each['rows']:,})" for each in part.by_group()]
        yield f"By {_attribute(part)}: {listed(sizes, most=12)}.{' '.join(['', *_in_no_gap(part)])}"
    if reading.left_out:
        yield f"In no figure: {listed(f'{size:,} with {what}' for what, size in reading.left_out.items())}."


def _attribute(audit: Audit) -> str:
    return " & ".join(audit.reading.columns["sensitive"]) if audit.reading else "group"


def _in_no_gap(audit: Audit) -> Iterator[str]:
    for line in audit.by_group(left_out=True):
        why = "their group is unknown" if line["group"] == LEFT_OUT[0] else "they were excluded on purpose"
        yield f"{line['rows']:,} of {counted(int(audit.rows.sum()), 'row')} are in no gap: {why}."


def parts_of(audit: Audit, *, slices: bool = True) -> dict[str, Audit]:
    """The audit of each model, for each attribute, on all rows and on each slice, by a title."""
    attributes = audit.attributes | {_attribute(audit): audit} if audit.is_intersection else audit.attributes
    parts = {}
    for column, own in (attributes or {"": audit}).items():
        by = {f"{own.by_column} = {value or '(blank)'}": each for value, each in own.by.items() if slices}
        for place, each in ({"all rows" if by else "": own} | by).items():
            for name, model in (each.models or {"": each}).items():
                parts[", ".join(filter(None, [name, column, place])) or audit.name] = model
    return parts


def score_of(audit: Audit, requirement: Constraint) -> str:
    """One name for what can be required under several."""
    return "fairness" if requirement.score in ("fairness_corrected", audit.measures.fairness) else requirement.score


def judged(*audits: Audit) -> list[str]:
    """The scores of fairness that were required, or else `fairness`. They are the ones to show."""
    required = [
        score
        for audit in audits
        for finding in audit.verdict.findings
        if (score := score_of(audit, finding.requirement)) in ("fairness", *audit.measures.target.fairness)
    ]
    return list(dict.fromkeys(required)) or ["fairness"]


def headlines(audit: Audit) -> Iterator[str]:
    if (
        shown := [audit.name] * bool(audit.models)
        + [_attribute(audit)] * bool(audit.attributes)
        + ["all rows"] * bool(audit.by)
    ):
        yield f"{', '.join(shown)}:"
    scores, of_class = audit.scores, f" of {audit.positive!r}" if audit.positive else ""
    titles = {
        "performance": f"performance ({audit.measures.performance})",
        "fairness": f"{'' if audit.labelled is None else 'estimated '}fairness ({audit.measures.fairness}{of_class})",
    }
    others = [score for score in audit.intervals if score not in ("fairness", audit.measures.fairness)]
    for score in dict.fromkeys([*["performance"] * ("performance" in others), *judged(audit), *others]):
        yield f"{titles.get(score, score)} {points(scores[score])}, 95% interval {span(audit.intervals[score])}"


def widest_gaps(audit: Audit) -> Iterator[str]:
    """The class and the two groups that do most to lower each score that is judged."""
    for score in judged(audit):
        if not isinstance(gap := audit.measures.named(score), Gap):
            continue
        compared = gap.compared(audit.counts, audit.measures.min_cell)
        widths = np.nan_to_num(spreads(compared)).round(6)
        # Of two classes, the selection rates are equally far apart in both.
        label = max(range(len(widths)), key=lambda label: (widths[label], label == audit.selected))
        if widths[label]:
            rate, values = max(
                zip(gap.rates, compared[..., label], strict=True), key=lambda of: np.nanmax(of[1]) - np.nanmin(of[1])
            )
            high, low = (
                f"{values[group]:.1f} for {audit.groups[group]!r} ({rate.rows(audit.counts)[group, label]:,.0f} rows)"
                for group in (np.nanargmax(values), np.nanargmin(values))
            )
            yield (
                f"The widest gap behind {audit.measures.name_of(score)} is in the {audit.measures.target.part} "
                f"{audit.classes[label]!r}: the {RATE_NAMES[rate.name]} is {high} and {low}."
            )


def remarks(audit: Audit) -> Iterator[str]:
    """How to read the figures."""
    is_shown = "fairness" in judged(audit)
    if is_shown and audit.fairness_at_best is not None:
        corrected = f" With that pull taken out, fairness is {points(audit.fairness_corrected)}."
        yield (
            f"Chance alone makes groups differ: on rows like these, a perfectly fair model would measure about "
            f"{audit.fairness_at_best:.1f}.{'' if audit.measures.gap.is_ratio else corrected}"
        )
    elif any((audit.intervals[score][0] or 0) > (audit.scores[score] or 0) for score in judged(audit)):
        yield "Luck alone makes groups differ. The interval allows for that, so it lies above what was measured."
    if is_shown and audit.noise_floor is not None:
        yield f"Shuffled groups give a gap of up to {audit.noise_floor:.1f} on these rows."
    if ranking := audit.ranking:
        bound = "above its median," if ranking.is_median else "at least"
        yield f"A row is given {ranking.positive!r} if {audit.name!r} is {bound} {ranking.threshold:g}."
    if audit.weighted:
        yield "Rates and scores are weighted; numbers of rows are not."
    if audit.measures.attribute.is_smooth:
        yield "The attribute has no bins: each row counts toward the points near it, and the gap is between those."
    if audit.positive is None and "accuracy" in audit.scores and (audit.sizes.sum(0) > 0).sum() == 2:
        yield (
            "Gaps are over both classes, so tpr_gap and fpr_gap are the same measure. For the gaps of one class, "
            "name it with --positive."
        )


def comparison(audit: Audit) -> Grid:
    """No rows, unless there are several models, attributes or slices."""
    parts = parts if len(parts := parts_of(audit)) > 1 else {}
    names = "performance", *judged(*parts.values()), "auc"
    scores = [name for name in names if any(name in part.intervals for part in parts.values())]
    rows = [
        [title, f"{part.rows.sum():,}", *(_within(part.scores.get(name), part.intervals.get(name)) for name in scores)]
        for title, part in parts.items()
    ]
    return Grid(["", "rows", *scores], rows, ["rows", *scores], "In brackets, the 95% interval.")


def got_worse(audit: Audit) -> Iterator[str]:
    for each in audit.differences:
        if each.worse:
            groups = listed((f"{group!r} ({change:+.1f})" for group, change in each.worse.items()), most=limits.GROUPS)
            score = measure_in_words(audit.group_score)
            yield f"With {each.model} in place of {each.minus}, {score} falls for {groups}."


def differences(audit: Audit) -> Grid:
    scores = [
        name for name in ("performance", "fairness", "auc") if any(name in each.scores for each in audit.differences)
    ]
    rows = [
        [
            f"{each.model} minus {each.minus}",
            *(_within(each.scores.get(name), each.intervals.get(name)) for name in scores),
        ]
        for each in audit.differences
    ]
    caption = f"On the same rows; fairness is {audit.measures.fairness}. If the interval holds 0, it may be luck."
    return Grid(["difference", *scores], rows, scores, caption)


def overall(audit: Audit) -> Grid:
    names = [name for name in audit.scores if name not in ("performance", "fairness")]
    rows = [
        [name, points(audit.scores[name])] for name in names if name != "impact_ratio" or audit.selected is not None
    ]
    return Grid(["measure", "points"], rows, ["points"], "A gap is given as 100 minus it.")


def by_group(audit: Audit) -> Grid:
    lines = [*audit.by_group(), *audit.by_group(left_out=True)]
    counts = ["rows", *["selected"] * (lines[0].get("selected") is not None)]
    scores = [name for name in lines[0] if name not in ("group", "rows", "selected")]
    rows = [
        [each["group"], *(f"{each[name]:,}" for name in counts), *(points(each[name]) for name in scores)]
        for each in lines
    ]
    numeric = [*counts, *(RATE_NAMES.get(name, name) for name in scores)]
    caption = (
        ""
        if audit.selected is None
        else f"Selected is given {audit.classes[audit.selected]!r}. A ratio of 80 is four fifths."
    )
    return Grid(["group", *numeric], rows, numeric, caption)


def by_cell(audit: Audit) -> Grid:
    """No rows, if `by_group` says it all."""
    target = audit.measures.target
    keys, cells = [rate.name for rate in target.rates], [*audit.by_cell(), *audit.by_cell(left_out=True)]
    numeric = ["rows", *(RATE_NAMES[key] for key in keys)]
    caption = " ".join(
        f"The {RATE_NAMES[rate.name]} is {MEANINGS[rate.name]}." for rate in target.rates if not rate.is_share
    )
    if len(cells) > _MOST_CELLS:
        caption += (
            f" Of {len(cells):,} cells, only those of at least {audit.measures.min_cell} rows are shown; JSON has all."
        )
        cells = [cell for cell in cells if cell["rows"] >= audit.measures.min_cell]
    rows = [
        [cell["class"], cell["group"], f"{cell['rows']:,}", *(points(cell[key]) for key in keys)]
        for cell in (cells if target.performance or audit.selected is None else ())
    ]
    return Grid([target.part, "group", *numeric], rows, numeric, caption.strip())


def _within(value: float | None, interval: list[float | None] | None) -> str:
    return BLANK if value is None else f"{value:.1f} ({span(interval)})"
