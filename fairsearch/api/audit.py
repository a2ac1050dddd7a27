"""The fairness of anyone's predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from fairsearch.api.auditing.gaps import GapAuditing
from fairsearch.api.auditing.models import AuditedModels, Source
from fairsearch.api.auditing.options import Options, Sensitive
from fairsearch.api.auditing.swaps import SwapTesting, with_swaps
from fairsearch.api.duties import AuditSetup
from fairsearch.errors import InputError
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.notices import keeping_warnings
from fairsearch.progress import Progress, silent
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.sets import Sources
from fairsearch.tables.rows import TableRows


def audit(
    table: Any,
    *,
    label: str | None = None,
    prediction: str | Sequence[str] | None = None,
    sensitive: Sensitive | Sequence[Sensitive] | None = None,
    performance: str | None = None,
    fairness: str | None = None,
    min_cell: int | str | None = None,
    require: Iterable[str] | str = (),
    confidence: float | None = None,
    positive: str | int | None = None,
    score: str | Sequence[str] | None = None,
    threshold: float | str | Sequence[float | str] | None = None,
    weight: str | None = None,
    by: str | None = None,
    missing: str | Sequence[str] | None = None,
    groups: str | Sequence[str] | None = None,
    map: Mapping[Any, Any] | None = None,
    model: "Source | Sequence[Source] | None" = None,
    column: str | None = None,
    text: str | None = None,
    embedding: str | None = None,
    kind: str | None = None,
    separator: str | None = None,
    unit: str | None = None,
    each: bool = False,
    explain: bool = False,
    swaps: Sources | None = None,
    duties: str | Path | None = None,
    progress: Progress = silent,
) -> Audit | SwapAudit:
    """Measure a table of labels, predictions and groups: a path, a DataFrame or an Arrow table.

    The arguments are the command's options, and `sensitive` is written as in a search file. What is not given is
    as in the search of `model`, or else: the column `prediction`, classes, `accuracy`, `tpr_gap`, and cells of 10 rows.
    What fails of `require`, such as `"fairness>=90"`, or cannot be known, is in `unmet`.

    Without `label`, only selection rates are compared. With `duties`, the JSON that `extract` wrote, the law chooses
    the columns and the measure that are not given. With `swaps`, each `model` also answers the texts with their words
    for people swapped, which needs no other column.
    """
    models = AuditedModels.open(model, column, kind)
    if column and not (models.loaded or explain):
        raise InputError("--column names what a model reads, so it goes with --model or --explain.")
    if duties:
        setup = AuditSetup(duties, table, sensitive)
        sensitive, each = setup.sensitive, True
        fairness = setup.fairness(fairness, kind or models.target["kind"] if label or models.description else None)
        threshold = setup.threshold(threshold) if score else threshold
        swaps = swaps or setup.swaps(models, text)
    arguments = locals()
    options = Options(**{field.name: arguments[field.name] for field in fields(Options)})
    if options.requirements != options.on_gaps and not swaps:
        raise InputError("consistency needs words to swap. Name them with --swaps, such as --swaps all.")
    testing = SwapTesting(Swaps.read(swaps), options) if swaps else None
    if testing and not sensitive and (alone := testing.alone(table, progress)):
        return alone
    columns = options.columns()
    options.measures(columns)  # A wrong option shows before the table is read.
    with keeping_warnings() as logged:
        rows = TableRows({"path": table}, columns.used)
        result = GapAuditing(rows, columns, options, progress).audit()
        if testing:
            result = with_swaps(result, testing.audit(rows, columns.used, progress))
    result = replace(result, warnings=[*logged, *result.warnings], logged=logged)
    return setup.explaining(result) if duties else result
