"""An audit on the terminal: a few lines, or every table."""

from collections.abc import Collection, Iterable, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fairsearch.metrics.audit import Audit
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.metrics.verdict import Verdict
from fairsearch.report import audit as words
from fairsearch.report import swaps
from fairsearch.report.duties import asked_by, terminal_duties
from fairsearch.report.escaping import one_line
from fairsearch.report.explanation import terminal_explanation
from fairsearch.report.grid import Grid, verdict_styled, warning_styled

_NEXT = "Next: add -o audit.html for a page with plots, or --format table for every figure."


def terminal_audit(audit: Audit | SwapAudit, *, brief: bool = False, said: Collection[str] = ()) -> RenderableType:
    """Without the warnings and the lines that were `said` already. A `brief` one has only the tables asked for."""
    parts = _verdict(audit.verdict)
    if isinstance(audit, SwapAudit):
        parts += swaps.terminal_swaps(audit, brief=brief)
    else:
        parts += _lines((line for line in words.what_was_read(audit) if line not in said), "dim")
        parts += _lines([*words.headlines(audit), *(() if brief else words.remarks(audit))])
        parts += _tables(words.comparison(audit), words.differences(audit), *[words.overall(audit)] * (not brief))
        parts += [*_lines(words.got_worse(audit)), *_by_group(audit, brief), *_explanations(audit)]
        parts += swaps.terminal_swaps(audit.swaps, brief=brief) if audit.swaps else []
        parts += terminal_duties(audit, brief=brief)
        unsaid = [warning_styled(warning) for warning in audit.warnings if warning not in said]
        parts += ["", *unsaid] if unsaid else []
    return Group(*parts, *_lines(["", _NEXT] * brief))


def _verdict(verdict: Verdict) -> list[RenderableType]:
    if not verdict.outcome:
        return [Text("No verdict: nothing was required. --require sets a requirement.")]
    if len(verdict.findings) < 2:
        return [verdict_styled(f"Verdict: {verdict.outcome}. {verdict.reason}")]
    reasons = (f"  {finding}." for finding in verdict.findings)
    return [verdict_styled(f"Verdict: {verdict.outcome}."), *_lines(reasons)]


def _by_group(audit: Audit, brief: bool) -> Iterator[RenderableType]:
    """Hiring law asks for the table of ratios itself, so even a brief audit has that."""
    if brief and "impact_ratio" not in audit.asked:
        return
    tabled = words.parts_of(audit, slices=False)
    for title, part in tabled.items():
        yield from ("", *_lines([title] * (len(tabled) > 1), "bold"), words.by_group(part).to_rich())
        yield from _lines(asked_by(audit, part))
    yield from () if brief else _tables(words.by_cell(audit))


def _explanations(audit: Audit) -> Iterator[RenderableType]:
    tabled = words.parts_of(audit, slices=False)
    for title, part in tabled.items():
        if part.explanation:
            heading = "Where the gap comes from" + f": {title}" * (len(tabled) > 1)
            yield from ("", *_lines([heading], "bold"), *terminal_explanation(part.explanation))


def _lines(lines: Iterable[str], style: str = "") -> list[RenderableType]:
    return [Text(one_line(line), style) for line in lines]


def _tables(*grids: Grid) -> list[RenderableType]:
    return [part for grid in grids if grid.rows for part in ("", grid.to_rich())]
