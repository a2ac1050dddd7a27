"""A first search file for a table."""

import json
import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fairsearch.api.duties import check_has_column, coverage, duties_section, omissions
from fairsearch.api.first_marks import Marks
from fairsearch.api.first_repair import Repair
from fairsearch.api.first_search import first_search
from fairsearch.api.first_swaps import NONE
from fairsearch.api.holdout import holdout_for, what_test_shows
from fairsearch.config.data import DataSection
from fairsearch.config.document import Document
from fairsearch.config.naming import name_from
from fairsearch.data.dataset import Dataset, load_dataset
from fairsearch.data.guessing import CONTINUOUS, guess_columns
from fairsearch.errors import InputError
from fairsearch.metrics.counts import ROWS
from fairsearch.policies.duties.plan import read_plan
from fairsearch.report.escaping import one_line
from fairsearch.report.grid import Grid
from fairsearch.storage import write_atomically
from fairsearch.swaps.sets import Sources, as_list
from fairsearch.tables.rows import TableRows

_START = """\
# A search for a fair classifier. Run it with `fairsearch tune`; add --dry-run to see how long it takes.
name: {name}

data:  # guessed from the table: check them
{data}

"""


@dataclass(frozen=True, kw_only=True)
class Draft:
    path: Path
    findings: list[str]
    counts: Grid
    """Rows by class and group."""


def init(
    table: str | Path,
    output: str | Path | None = None,
    *,
    text: str | None = None,
    label: str | None = None,
    sensitive: str | Sequence[str] | None = None,
    kind: str | None = None,
    duties: str | Path | None = None,
    swaps: Sources | None = None,
    repair: str | Path | None = None,
    force: bool = False,
) -> Draft:
    """Guess the columns that are not given, and write a commented search file sized for this machine.

    `kind` is `class`, `number` or `tags`. A sensitive column such as `age:continuous` gets no bins.
    `swaps` are built-in sets of words, files of them, or `none`; by default, the sets that occur in the texts.
    With `swaps`, the table needs no sensitive column: the groups are then guessed from the words of the first set.
    With `duties`, the JSON that `extract` wrote, the columns of the protected attributes are the sensitive ones, and
    the measure is the one that the law names.
    With `repair`, a Hugging Face classifier, the search starts from that, and `label` is not guessed.
    """
    if not isinstance(table, str | os.PathLike):
        raise InputError("A search file names its table by a path. Save the table, or give it to `tune` directly.")
    name = name_from(Path(table).name.partition(".")[0])
    path = Path(output or f"{name}.yaml")
    if path.exists() and (
        not force or any(Path(read).exists() and path.samefile(read) for read in (table, duties or table))
    ):
        raise InputError(f"{path} exists already. Choose another name with -o{'' if force else ', or add --force'}.")
    sensitive = [sensitive] if isinstance(sensitive, str) else sensitive
    rows = TableRows({"path": table}, [text, label, *(name.removesuffix(CONTINUOUS) for name in sensitive or ())])
    plan = read_plan(duties, rows.names()) if duties else None
    protected = list(plan.columns) if plan else []
    if plan and not sensitive:
        check_has_column(plan, rows.name, str(duties))
        sensitive = protected if plan.intersection else None  # The law wants it, however small its groups.
    if repair and duties:
        raise InputError("--repair does not go with --duties. Name the protected columns with --sensitive.")
    if repairing := Repair(repair, kind) if repair else None:
        label, kind = label or "", repairing.kind
    can_mark = not repair and bool(set(as_list(swaps or ())) - {NONE})
    guess = guess_columns(
        rows, text=text, label=label, sensitive=sensitive, protected=protected, kind=kind, needs_groups=not can_mark
    )
    columns, remarks = guess.columns, guess.remarks
    if marks := None if columns["sensitive"] else Marks(swaps or ()):
        columns["sensitive"] = marks.column(rows.names())
        remarks.append(f"The table has no column {columns['sensitive']!r}. `fairsearch label` asks for it.")
    if plan:
        plan = plan.measuring(chosen if isinstance(chosen := columns["sensitive"], list) else [chosen])
    del rows  # It is read again, as `tune` will read it.
    section = Document(str(table), {"path": str(table), **columns}).check(DataSection)
    dataset = repairing.read(section) if repairing else load_dataset(section, needs_groups=not marks)
    sizes = dataset.rows.tally(dataset.rows.truth)[ROWS].round().astype(int)
    if not repairing and "split" not in columns and (holdout := holdout_for(sizes)):
        columns, remarks = (
            columns | {"holdout": holdout},
            [*remarks, "The test split is larger than usual, since some cells are small."],
        )
        dataset = load_dataset(Document(str(table), {"path": str(table), **columns}).check(DataSection))
    if repairing:
        search = repairing.search(dataset, swaps, path.parent)
    else:
        search = first_search(dataset, plan, swaps=swaps, folder=path.parent, is_split="split" in columns)
    search = marks.added_to(search, dataset) if marks else search
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in columns.items() if value]
    source = f"path: {json.dumps(os.path.relpath(table, path.parent), ensure_ascii=False)}"
    comments = [f"# {line}" for remark in remarks for line in textwrap.wrap(one_line(remark), 110)]
    data = "\n".join(f"  {line}" for line in [source, *lines, *comments])
    cited, of_duties = (duties_section(plan), [*coverage(plan), *omissions(plan)]) if plan else ("", [])
    write_atomically(path, _START.format(name=json.dumps(name_from(path.stem)), data=data) + search.text + cited)
    return Draft(
        path=path,
        findings=lines + of_duties + remarks + search.findings + ([] if marks else what_test_shows(dataset)),
        counts=_counts(dataset, sizes),
    )


def _counts(dataset: Dataset, sizes: np.ndarray) -> Grid:
    groups = [*dataset.group_names, *(["(unknown)"] if sizes[-1].any() else [])]
    rows = [
        [name, *(f"{size:,}" for size in sizes[: len(groups), label])] for label, name in enumerate(dataset.class_names)
    ]
    return Grid([dataset.rows.target.part, *groups], rows, groups)
