"""The commands for trained models and their predictions."""

import csv
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import fairsearch
from fairsearch.cli.options import Kind, Output, checked_suffix, format_for, protect
from fairsearch.errors import FairsearchError, InputError, suggest
from fairsearch.progress import Progress, silent

_AUDIT_FORMATS = ("summary", "table", "json", "html")


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `fairsearch export --model`.")],
    table: Annotated[
        str,
        typer.Argument(metavar="TABLE", help="A table with the texts to read, or a pattern of file names in quotes."),
    ],
    output: Output = None,
    column: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to read, if its name is not the one in training.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="FILE", help="A cluster file, whose workers share the rows.")
    ] = None,
) -> None:
    """Add an exported model's predictions to a table, as CSV.

    Example: fairsearch predict model new.csv -o labelled.csv
    """
    from fairsearch.cli.console import show_notices, stream
    from fairsearch.cli.live import Display
    from fairsearch.report.escaping import csv_chunks

    show_notices()
    protect([table], output)
    checked_suffix(output, ("csv",), refuse=(".json", ".jsonl", ".tsv"))
    with Display() as display:
        # On a terminal the rows themselves show the progress.
        quiet = output is None and sys.stdout.isatty()
        progress = silent if quiet else display.progress
        chunks = fairsearch.predict(model, table, column=column, cluster=cluster, progress=progress)
        stream(csv_chunks(chunks), output)


def audit(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="Rows with a prediction, a group and perhaps a label.")],
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The true answers. Without them, only selection rates are compared."),
    ] = None,
    kind: Kind = None,
    separator: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What separates tags; by default | or ; or a comma.")
    ] = None,
    sensitive: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="The column to be fair about, such as gender. Repeat it to combine columns. "
            "age:30,45 cuts a number into three groups, and age:continuous leaves it uncut.",
        ),
    ] = None,
    prediction: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The predicted class, by default `prediction`. Repeat it to compare models."),
    ] = None,
    score: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="The model's scores, if it does not give classes.")
    ] = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="T|median", help="The lowest score that is a yes; 0.5 for probabilities."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run this exported model or Hugging Face classifier. Repeat it to compare."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="COL", help="The texts or embeddings that --model and --explain read.")
    ] = None,
    swaps: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SET",
            help="Test whether --model changes its answer with who is named: gender, names, all, ... or a YAML file.",
        ),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Find the words that go with the gap.")] = False,
    text: Annotated[
        str | None, typer.Option(metavar="COL", help="Where a row's group is missing, guess it from these texts.")
    ] = None,
    embedding: Annotated[
        str | None, typer.Option(metavar="COL", help="Like --text, but guess from these vectors.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="Measure the gaps of this class alone.")] = None,
    performance: Annotated[
        str | None, typer.Option(metavar="MEASURE", help="What `performance` stands for; by default accuracy.")
    ] = None,
    fairness: Annotated[
        str | None, typer.Option(metavar="MEASURE", help="What `fairness` stands for; by default tpr_gap.")
    ] = None,
    min_cell: Annotated[
        str | None,
        typer.Option(metavar="N|2%", help="Leave out of the gap a rate that rests on fewer rows; by default 10."),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="'fairness>=90'", help="Give a verdict, and exit with 1 unless it is a pass."),
    ] = None,
    confidence: Annotated[
        float | None, typer.Option(metavar="0.95", help="The rows must prove each requirement with this confidence.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COL", help="How much each row counts.")] = None,
    unit: Annotated[
        str | None, typer.Option(metavar="COL", help="A column, such as the author, whose rows are not independent.")
    ] = None,
    each: Annotated[bool, typer.Option("--each", help="Also audit each sensitive column alone.")] = False,
    duties: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Measure what a law asks for: the JSON from extract.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COL", help="Also audit each value of this column separately.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="[COL=]VALUE", help="This sensitive value is no group: leave its rows out."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="[COL=]A,B", help="Compare only these groups, and leave the other rows out."),
    ] = None,
    map: Annotated[
        list[str] | None,
        typer.Option(metavar="PREDICTED=LABEL,...", help="Translate predictions that name the classes differently."),
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="summary|table|json|html", help="By default from -o, else summary.")
    ] = None,
    output: Output = None,
) -> None:
    """Measure whether any model serves some groups worse than others.

    Example: fairsearch audit labelled.csv --label profession --sensitive gender --require 'fairness>=90'
    """
    from fairsearch.cli.console import show, show_notices
    from fairsearch.metrics.audit import Audit
    from fairsearch.report.audit import what_was_read
    from fairsearch.report.audit_terminal import terminal_audit

    show_notices()
    protect([table, *filter(None, [duties]), *(swaps or ())], output)
    # A file is for keeping, so it gets every figure.
    if (format := format_for(format, output, _AUDIT_FORMATS[bool(output) :])) not in _AUDIT_FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, _AUDIT_FORMATS)}")
    with _progress(shown=bool(model or text)) as progress:
        found = fairsearch.audit(
            table,
            label=label,
            kind=kind,
            separator=separator,
            sensitive=[_attribute(text) for text in sensitive or ()],
            prediction=prediction,
            score=score,
            threshold=threshold,
            model=model,
            column=column,
            text=text,
            embedding=embedding,
            positive=positive,
            performance=performance,
            fairness=fairness,
            min_cell=min_cell,
            require=require or (),
            confidence=confidence,
            weight=weight,
            unit=unit,
            each=each,
            explain=explain,
            swaps=swaps,
            duties=duties,
            by=by,
            missing=missing,
            groups=groups,
            map=_pairs(map or []),
            progress=progress,
        )
    for line in (read := list(what_was_read(found)) if isinstance(found, Audit) else []):
        logging.getLogger(__name__).info("%s", line)
    if format == "json":
        show(json.dumps(found.to_json(), indent=2) + "\n", output)
    elif format == "html":
        from fairsearch.report.audit_page import audit_page

        show(audit_page(found, Path(table).name), output)
    else:
        beside_stderr = output is None and os.path.sameopenfile(1, 2)
        said = [*found.logged, *read] if isinstance(found, Audit) and beside_stderr else []
        show(terminal_audit(found, brief=format == "summary", said=said), output)
    if found.unmet:
        raise FairsearchError(f"{'; '.join(found.unmet)}.")


@contextmanager
def _progress(*, shown: bool) -> Iterator[Progress]:
    """Only predicting and encoding take long enough to show."""
    if not shown:
        yield silent
        return
    from fairsearch.cli.live import Display

    with Display() as display:
        yield display.progress


def _pairs(texts: list[str]) -> dict[str, str]:
    pairs = [pair.partition("=") for row in csv.reader(texts, skipinitialspace=True) for pair in row]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise InputError("Write --map as PREDICTED=LABEL, with commas between pairs, such as 1=0,2=1.")
    return {old.strip(): new.strip() for old, _, new in pairs}


def _attribute(text: str) -> str | dict[str, object]:
    column, _, edges = text.rpartition(":")
    if column and edges == "continuous":
        return {"column": column, "continuous": True}
    try:
        return {"column": column, "bins": [float(edge) for edge in edges.split(",")]} if column else text
    except ValueError:
        return text
