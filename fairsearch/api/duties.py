"""What the duties in a law set up for `init` and `audit`, in sentences that cite it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from fairsearch.data.dataset import Dataset
from fairsearch.data.guessing import guess_attributes
from fairsearch.errors import InputError, listed
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.measures import favoured_class
from fairsearch.metrics.targets import TARGETS, Decisions
from fairsearch.policies.duties.evidence import PlannedAudit
from fairsearch.policies.duties.plan import Plan, read_plan
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name


def check_has_column(plan: Plan, table: str, duties: str) -> None:
    if not plan.citations:
        raise InputError(f"{duties} holds no duty that names a protected attribute. Name the column with --sensitive.")
    if not plan.columns:
        raise InputError(
            f"{duties} protects {listed(plan.missing, most=30)}, but no column of {table} is named for one of "
            "them. Name the column that holds one with --sensitive."
        )


def coverage(plan: Plan) -> Iterator[str]:
    """Every protected attribute is either in a column that is measured, or named here as not."""
    for column, names in plan.columns.items():
        unused = "" if plain_name(column) in map(plain_name, plan.measured) else " It is not measured here."
        yield f"{column!r} holds {' and '.join(names)}, protected by {plan.cite(plan.protecting(names))}.{unused}"
    yield from _gaps(plan)


def _gaps(plan: Plan) -> Iterator[str]:
    if plan.missing:
        yield f"Protected, but in no column, so not measured: {listed(plan.missing, most=100)}."
    if plan.is_cut:
        yield "The duties were cut short by --top, so some are missing here. Extract them again without it."


def search_settings(plan: Plan, dataset: Dataset, *, guesses: bool) -> Iterator[tuple[str, str, str]]:
    """Keys of `select`, each with its value and the reason. A reason without a key says what cannot be set."""
    if measure := next(iter(plan.measures), None):
        named = f"The law names the measure {measure}: {plan.cite(plan.measures[measure])}."
        if measure not in dataset.rows.target.fairness:
            yield "", "", f"{named} It does not apply to this kind of label, so it is not used."
        elif measure == "impact_ratio" and favoured_class(dataset.class_names) is None:
            yield "", "", f"{named} To use it, set select.fairness to it, and select.positive to the selected class."
        else:
            yield "fairness", measure, named
    if len(plan.measured) > 1:
        both = f", and their intersection by {plan.cite(plan.intersection)}" if plan.intersection else ""
        if guesses or dataset.rows.attribute.is_smooth:
            yield "", "", "Only the columns' intersection is measured. Check each alone with `audit --duties`."
        else:
            yield "each", "true", f"Each column is also measured alone, since each is protected alone{both}."
    if plan.fields:
        governed = "; ".join(f"{name} ({plan.cite(citations)})" for name, citations in plan.fields.items())
        why = f"The duties govern {governed}. There it may be unlawful to treat a person by group, even a guessed one"
        yield "adjust", "false", f"{why}, so no score is shifted by group."


@dataclass(frozen=True)
class AuditSetup:
    """Arguments of `audit`. What the user gave is kept, and the law chooses the rest."""

    plan: Plan
    sensitive: list[Any]
    fairness: str | None
    threshold: Any
    choices: list[str]

    @classmethod
    def of(
        cls, duties: str | Path, table: Any, sensitive: Any, fairness: str | None, threshold: Any, **given: Any
    ) -> "AuditSetup":
        """`given` holds the audit's `label`, `score` and `kind`."""
        rows = TableRows({"path": table}, [])
        plan, remarks = read_plan(duties, rows.names()), list[str]()
        sensitive = [sensitive] if isinstance(sensitive, str | Mapping) else list(sensitive or ())
        if not sensitive:
            check_has_column(plan, rows.name, str(duties))
            sensitive, remarks = guess_attributes(rows, list(plan.columns))
        plan = plan.measuring(sensitive)
        choices = [*coverage(plan), *remarks]
        if plan.intersection:
            choices.append(f"The law asks for the intersection of the attributes: {plan.cite(plan.intersection)}.")
        if measure := next(iter(plan.measures), None):
            possible = TARGETS.get(given["kind"] or "class", Decisions) if given["label"] else Decisions
            fairness = fairness or (measure if measure in possible.fairness else None)
            unused = "" if fairness == measure else " This audit uses another."
            choices.append(f"The law names the measure {measure}: {plan.cite(plan.measures[measure])}.{unused}")
        if plan.median and given["score"] and threshold is None:
            threshold = "median"
            choices.append(f"A score counts if it is above the median: {plan.cite(plan.median)}.")
        return cls(plan, sensitive, fairness, threshold, choices)

    def explaining(self, audit: Audit) -> PlannedAudit:
        own = {each.name: getattr(audit, each.name) for each in fields(audit)}
        own["warnings"] = [*_gaps(self.plan), *audit.warnings]  # Beside the verdict, which does not cover them.
        return PlannedAudit(**own, plan=self.plan, choices=self.choices)


def duties_section(plan: Plan) -> str:
    def flow(values: str | list[str]) -> str:
        return json.dumps(values, ensure_ascii=False)

    lines = ["", "duties:  # for the model card: each protected attribute, its columns, and where the law says so"]
    for name, citations in plan.citations.items():
        columns = [column for column, names in plan.columns.items() if name in names]
        lines += [f"  {flow(name)}:", f"    columns: {flow(columns)}", f"    citations: {flow(citations)}"]
    return "\n".join(lines) + "\n"
