"""What the duties in a law set up for `init` and `audit`, in sentences that cite it."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from fairsearch.api.auditing.models import AuditedModels
from fairsearch.data.dataset import Dataset
from fairsearch.data.guessing import guess_attributes
from fairsearch.errors import InputError, listed
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.measures import favoured_class
from fairsearch.metrics.targets import TARGETS, Decisions
from fairsearch.policies.duties.evidence import PlannedAudit
from fairsearch.policies.duties.plan import Plan, read_plan
from fairsearch.swaps.copies import Swaps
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
    """Every protected attribute is in one of these columns, or else `omissions` names it."""
    for column, names in plan.columns.items():
        unused = "" if plain_name(column) in map(plain_name, plan.measured) else " It is not measured here."
        cited = plan.cite(plan.protecting(names))
        yield f"The column {column!r} holds the attribute {' and '.join(names)}, protected by {cited}.{unused}"


def omissions(plan: Plan) -> Iterator[str]:
    if plan.missing:
        yield f"The law also protects {listed(plan.missing, most=100)}, which no column holds. That is not measured."
    if plan.is_cut:
        yield "The duties were cut short by --top, so some are missing here. Extract them again without it."


def search_settings(plan: Plan, dataset: Dataset, *, guesses: bool) -> Iterator[tuple[str, str, str]]:
    """Keys of `select`, each with its value and the reason. A reason without a key says what cannot be set."""
    if measure := plan.measure:
        named = _names_measure(plan)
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


class AuditSetup:
    """Arguments of `audit`. What the user gave is kept, and the law chooses the rest."""

    def __init__(self, duties: str | Path, table: Any, sensitive: Any) -> None:
        self._rows = TableRows({"path": table}, [])
        plan, remarks = read_plan(duties, self._rows.names()), list[str]()
        self.sensitive: list[Any] = [sensitive] if isinstance(sensitive, str | Mapping) else list(sensitive or ())
        if not self.sensitive:
            check_has_column(plan, self._rows.name, str(duties))
            self.sensitive, remarks = guess_attributes(self._rows, list(plan.columns))
        self._plan = plan.measuring(self.sensitive)
        self._choices = [*coverage(self._plan), *remarks]
        if plan.intersection:
            self._choices.append(f"The law asks for the attributes' intersection: {plan.cite(plan.intersection)}.")

    def fairness(self, given: str | None, kind: str | None) -> str | None:
        """`kind` is that of the true labels, if there are any."""
        if (measure := self._plan.measure) is None:
            return given
        chosen = given or (measure if measure in TARGETS.get(kind or "", Decisions).fairness else None)
        self._choices.append(_names_measure(self._plan) + " This audit uses another." * (chosen != measure))
        return chosen

    def threshold(self, given: Any) -> Any:
        if given is not None or not self._plan.median:
            return given
        self._choices.append(f"A score counts if it is above the median: {self._plan.cite(self._plan.median)}.")
        return "median"

    def swaps(self, models: AuditedModels, text: str | None) -> list[str]:
        if not self._plan.swaps:
            return []
        if not models.loaded or any(model.needs_groups or not model.takes_texts for model in models.loaded):
            self._choices.append("No words are swapped, since that needs a --model that reads texts.")
            return []
        texts = self._rows.texts(models.column_of(models.loaded[0], self._rows, text))
        names = [name for name, count in Swaps.read(list(self._plan.swaps)).occurrences(texts).items() if count]
        self._choices += swap_reasons(self._plan, names)
        return names

    def explaining(self, audit: Audit) -> PlannedAudit:
        own = {each.name: getattr(audit, each.name) for each in fields(audit)}
        own["warnings"] = [*omissions(self._plan), *audit.warnings]  # Beside the verdict, which does not cover them.
        of_first = [f"The evidence for each duty is that of {audit.name!r} alone."] * bool(audit.models)
        return PlannedAudit(**own, plan=self._plan, choices=self._choices + of_first)


def swap_reasons(plan: Plan, used: Collection[str]) -> Iterator[str]:
    for name, citations in plan.swaps.items():
        if name in used:
            yield f"Swapping the words of the set {name} gives evidence for {plan.cite(citations)}."
    if unused := [name for name in plan.swaps if name not in used]:
        yield f"These sets are not swapped, since the texts have none of their words: {listed(unused, most=7)}."


def _names_measure(plan: Plan) -> str:
    citations = plan.where(lambda duty: duty.measure == plan.measure)
    return f"The law names the measure {plan.measure}: {plan.cite(citations)}."


def duties_section(plan: Plan) -> str:
    def flow(values: str | list[str]) -> str:
        return json.dumps(values, ensure_ascii=False)

    lines = ["", "duties:  # for the model card: each protected attribute, its columns, and where the law says so"]
    for name, citations in plan.citations.items():
        columns = [column for column, names in plan.columns.items() if name in names]
        lines += [f"  {flow(name)}:", f"    columns: {flow(columns)}", f"    citations: {flow(citations)}"]
    return "\n".join(lines) + "\n"
