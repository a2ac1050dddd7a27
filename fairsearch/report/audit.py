"""An audit in sentences and tables."""

from collections.abc import Iterator

from fairsearch import limits
from fairsearch.errors import counted, listed
from fairsearch.metrics.audit import LEFT_OUT, Audit
from fairsearch.metrics.constraint import Constraint
from fairsearch.report.gaps import gap_in_words, served_worst, true_gap
from fairsearch.report.grid import BLANK, Grid, points, span
from fairsearch.report.terms import GAP_NAMES, MEANINGS, RATE_NAMES, measure_in_words

_MOST_CELLS = 1000
_PLURALS = {"class": "classes", "range": "label's ranges", "tag": "tags"}


def what_was_read(audit: Audit) -> Iterator[str]:
    if (reading := audit.reading) is None:
        return
    columns = {role: names for role, names in reading.columns.items() if role != "sensitive"}
    lacking = "" if "label" in columns else " There is no true label, so only selection rates are compared."
    roles = "; ".join(f"{role} {listed(map(repr, names))}" for role, names in columns.items())
    yield f"Read {counted(reading.rows, 'row')}{f' in {audit.units:,} units' if audit.units else ''}: {roles}.{lacking}"
    yield f"The {_PLURALS[audit.measures.target.part]} are {listed(map(repr, audit.classes), most=12)}."
    for part in audit.attributes.values() or [audit]:
        sizes = [f"{each['group']!r} ({counted(each['rows'], 'row')})" for each in part.by_group()]
        yield " ".join([f"The groups by {_attribute(part)} are {listed(sizes, most=12)}.", *_not_compared(part)])
    if reading.left_out:
        yield f"Rows left out: {listed(f'{size:,} with {what}' for what, size in reading.left_out.items())}."


def _attribute(audit: Audit) -> str:
    return " & ".join(audit.reading.columns["sensitive"]) if audit.reading else "group"


def _not_compared(audit: Audit) -> Iterator[str]:
    for line in audit.by_group(left_out=True):
        why = "whose group is unknown" if line["group"] == LEFT_OUT[0] else "that you excluded"
        yield f"The gap leaves out {counted(line['rows'], 'row')} {why}."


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
    """The performance, each score that was required, and who is served worst."""
    if (
        shown := [audit.name] * bool(audit.models)
        + [_attribute(audit)] * bool(audit.attributes)
        + ["all rows"] * bool(audit.by)
    ):
        yield f"For {', '.join(shown)}:"
    scores, measures, gaps = audit.scores, audit.measures, judged(audit)
    of_class = f" for the {measures.target.part} {audit.positive!r}" if audit.positive else ""
    for score in [*["performance"] * ("performance" in audit.intervals), *gaps]:
        measure = measures.name_of(score)
        name, size = gap_in_words(measure, scores[score], score)
        if score == "performance":
            yield f"The {name} is {size} (95% interval {span(audit.intervals[score])})."
        else:
            measured = f"The {'' if audit.labelled is None else 'estimated '}{name}{of_class} is {size}."
            yield " ".join([measured, *true_gap(measure, scores[score], audit.intervals[score])])
            yield from served_worst(
                audit.counts,
                measures,
                audit.groups,
                audit.classes,
                attribute=_attribute(audit),
                score=score,
                favoured=audit.selected,
            )


def remarks(audit: Audit) -> Iterator[str]:
    """How to read the figures."""
    if "fairness" in judged(audit) and audit.fairness_at_best is not None:
        yield (
            f"Luck alone makes groups differ: on rows like these, a perfectly fair model would measure a fairness of "
            f"about {audit.fairness_at_best:.1f}."
        )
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
    intervals = {audit.measures.name_of(score): ends for score, ends in audit.intervals.items()}
    rows = [
        [
            name,
            points(score),
            span(intervals.get(name)),
            points(100 - score if score is not None and name in GAP_NAMES else None),
        ]
        for name, score in audit.scores.items()
        if name not in ("performance", "fairness") and (name != "impact_ratio" or audit.selected is not None)
    ]
    numeric = ["score", "95% interval", "gap"]
    return Grid(["measure", *numeric], rows, numeric, "In points. For fairness, the score is 100 minus the gap.")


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
        else f"Selected means the answer {audit.classes[audit.selected]!r}. A ratio of 80 is four fifths."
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
