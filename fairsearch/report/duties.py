"""An audit's duties: what the law made it measure, the evidence for each duty, and what must be published."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from fairsearch.errors import listed
from fairsearch.metrics.audit import Audit
from fairsearch.policies.duties.evidence import NOTE, PlannedAudit
from fairsearch.policies.duties.plan import Duty
from fairsearch.report.escaping import one_line
from fairsearch.report.grid import Grid

_HEADER = ["where", "who", "duty"]
_MOST_CHARACTERS = 160


def asked_by(audit: Audit, part: Audit) -> Iterator[str]:
    """The provisions behind one of the audit's tables."""
    if isinstance(audit, PlannedAudit):
        for table in audit.tables:
            if table.audit is part and (citations := audit.citations(table)):
                yield f"The table by {table.title} is evidence for {audit.plan.cite(citations, most=8)}."


def terminal_duties(audit: Audit, *, brief: bool) -> list[RenderableType]:
    if not isinstance(audit, PlannedAudit):
        return []
    parts: list[RenderableType] = ["", Text("What the duties set up", "bold")]
    parts += [Text(one_line(each)) for each in audit.choices]
    if brief:
        duties = [audit.evidence(duty) for duty in audit.plan.duties if duty.kind == "duty"]
        none = sum(not each.figures for each in duties)
        whole = sum(bool(each.figures) and not each.unchecked for each in duties)
        part = len(duties) - whole - none
        tally = f"Duties measured: {whole}. Partly measured: {part}. Not checked: {none}."
        return [*parts, Text(f"{tally} {NOTE}")]
    for title, grid in grids(audit, most=_MOST_CHARACTERS).items():
        table = grid.to_rich()
        table.leading = 1
        parts += ["", Text(title, "bold"), table]
    return [*parts, "", Text(NOTE)]


def grids(audit: PlannedAudit, *, most: int | None = None) -> dict[str, Grid]:
    """By their titles. `most` shortens the duties' texts, but never what must be published."""
    found = {}
    if duties := [duty for duty in audit.plan.duties if duty.kind == "duty"]:
        rows = [[*row, _evidence(audit, duty)] for duty, row in zip(duties, _rows(duties, most), strict=True)]
        found["Each duty, and the evidence"] = Grid([*_HEADER, "evidence"], rows)
    if duties := [duty for duty in audit.plan.duties if duty.kind == "disclosure"]:
        found["What must be published, notified or kept"] = Grid(_HEADER, _rows(duties), [], "These are not checked.")
    return found


def _evidence(audit: PlannedAudit, duty: Duty) -> str:
    found = audit.evidence(duty)
    return "; ".join([*found.figures, *[f"not checked: {found.unchecked}"] * bool(found.unchecked)])


def _rows(duties: list[Duty], most: int | None = None) -> list[list[str]]:
    """The items of a list give their lead-in once."""
    rows = []
    for before, duty in zip([None, *duties], duties, strict=False):
        own = duty.text.removeprefix(duty.lead_in).strip()
        own = own if most is None or len(own) <= most else own[:most].rpartition(" ")[0] + " …"
        lead_in = "…" if before and duty.lead_in and duty.lead_in == before.lead_in else duty.lead_in
        where = duty.citation + f", limited by {listed(duty.exceptions, most=3)}" * bool(duty.exceptions)
        who = f"{duty.party or '(no party named)'} {(duty.force or '').replace('_', ' ')}"
        rows.append([where, who.strip(), f"{lead_in} {own}".strip()])
    return rows
