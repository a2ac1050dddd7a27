"""What an audit shows about each duty. A figure is for a reader to weigh, and never a finding of compliance."""

from dataclasses import dataclass, field
from typing import Any

from fairsearch.errors import counted
from fairsearch.metrics.audit import Audit
from fairsearch.policies.duties.cues import read_cues
from fairsearch.policies.duties.plan import SWAPS, Duty, Plan

NOTE = (
    "This is a reading aid, not legal advice. The duties were found by a program, which misses some, and no figure "
    "shows that a duty is met."
)


@dataclass(frozen=True)
class Table:
    """The audit of one column, or of the intersection."""

    title: str
    attributes: list[str]
    audit: Audit
    is_intersection: bool = False


@dataclass(frozen=True)
class Evidence:
    figures: list[str] = field(default_factory=list)
    unchecked: str = ""
    """What the figures leave out, or why there are none."""
    tables: list[Table] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "not checked" if not self.figures else "partly measured" if self.unchecked else "measured"


@dataclass(frozen=True, kw_only=True)
class PlannedAudit(Audit):
    plan: Plan
    choices: list[str]
    """What the plan set up, each with its provisions."""

    @property
    def tables(self) -> list[Table]:
        alone = [Table(column, self.plan.columns.get(column, []), part) for column, part in self.attributes.items()]
        names = [name for table in alone for name in table.attributes]
        return alone + [Table(" & ".join(self.attributes), names, self, True)] * self.is_intersection

    def citations(self, table: Table) -> list[str]:
        """The duties that ask for just this table, or else all for which it is evidence."""
        served = {duty.citation: (duty, self.evidence(duty).tables) for duty in self.plan.duties}
        served = {name: each for name, each in served.items() if table.title in (own.title for own in each[1])}
        return [name for name, (duty, tables) in served.items() if len(tables) == 1 and not duty.inherited] or [*served]

    def evidence(self, duty: Duty) -> Evidence:
        if duty.kind == "disclosure":
            return Evidence(unchecked="a table cannot show what was published, sent or kept")
        counts_unknowns = duty.says(r"\bnumber\b.*\bunknown\b")
        asks_for_figures = duty.measure or counts_unknowns or duty.says(r"median score|\b(?:impact|effect) of\b")
        if not asks_for_figures and not _is_about_decisions(duty):
            return Evidence(unchecked="no figure of an audit bears on it")
        if duty.measure and duty.measure not in self.scores:
            return Evidence(unchecked=f"this audit cannot measure {duty.measure}")
        median = self.ranking.threshold if self.ranking and self.ranking.is_median else None
        if asks_for_figures and self.plan.median and duty.is_on_scores != (median is not None):
            tool = "gives scores, cut at their median" if duty.is_on_scores else "selects"
            return Evidence(unchecked=f"it is for a tool that {tool}")
        if duty.says("median score") and not duty.measure:
            return Evidence([f"the median score is {median:g}"])
        tables = [table for table in self.tables if _serves(table, duty)]
        figures = [_unknowns(each) if counts_unknowns else _figure(each, duty.measure) for each in tables]
        sets = self.swaps.test.sets if self.swaps and not asks_for_figures else ()
        figures += [
            f"swapping the words of {each.set} changes {each.flips:.1f}% of {counted(each.texts, 'answer')}"
            for each in sets
            if set(SWAPS.get(each.set, ())) & set(duty.attributes)
        ]
        lacking = [name for name in duty.attributes if not any(name in table.attributes for table in tables)]
        unchecked = f"no figure by {', '.join(lacking)}" if lacking else "" if tables else "it names no attribute"
        return Evidence(figures, unchecked, tables)

    def to_json(self) -> dict[str, Any]:
        def records(kind: str) -> list[dict[str, Any]]:
            found = ((duty, self.evidence(duty)) for duty in self.plan.duties if duty.kind == kind)
            return [
                vars(duty) | {"status": each.status, "evidence": each.figures, "not_checked": each.unchecked}
                for duty, each in found
            ]

        plan = {
            "note": NOTE,
            "choices": self.choices,
            "tables": {table.title: self.citations(table) for table in self.tables},
            "missing": {name: self.plan.citations[name] for name in self.plan.missing},
        }
        return super().to_json() | {"plan": plan, "duties": records("duty"), "disclosures": records("disclosure")}


def _is_about_decisions(duty: Duty) -> bool:
    """Who was selected says nothing on harassment, retaliation, accommodation or the wording of an advertisement."""
    topics = read_cues(duty.text).topics
    if topics & {"harassment", "retaliation", "accommodation"} or "advertising" in duty.activities:
        return False
    return "discrimination" in topics or (duty.force == "must_not" and len(duty.inherited) < len(duty.attributes))


def _serves(table: Table, duty: Duty) -> bool:
    if table.is_intersection:
        return duty.needs_intersection or (bool(table.attributes) and set(table.attributes) <= set(duty.attributes))
    return not duty.needs_intersection and bool(set(table.attributes) & set(duty.attributes))


def _figure(table: Table, measure: str | None) -> str:
    name = measure or table.audit.measures.fairness
    value = table.audit.scores.get(name)
    what = "the lowest impact ratio" if name == "impact_ratio" else f"fairness ({name})"
    return f"by {table.title}, {what} is {'not known' if value is None else f'{value:.1f}'}"


def _unknowns(table: Table) -> str:
    return f"by {table.title}, the group of {counted(int(table.audit.rows[-1]), 'row')} is unknown"
