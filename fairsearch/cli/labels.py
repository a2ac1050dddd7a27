"""The command that asks for sensitive labels."""

from pathlib import Path
from typing import Annotated

import typer

import fairsearch
from fairsearch.cli.options import checked_suffix
from fairsearch.errors import InputError


def label(
    search: Annotated[str, typer.Argument(metavar="SEARCH", help="The folder of a search that guesses groups.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The CSV file to write.")],
    rows: Annotated[int, typer.Option(metavar="N", min=1, help="How many rows you are able to label.")] = 200,
) -> None:
    """Choose the rows whose group is most worth finding out.

    Example: fairsearch label runs/bios --rows 200 -o sheet.csv
    """
    import logging

    from fairsearch.cli.console import show_notices, stream
    from fairsearch.cli.live import Display
    from fairsearch.report.escaping import csv_chunks

    show_notices()
    checked_suffix(output, ("csv",), refuse=(".json", ".jsonl", ".tsv"))
    if output.is_file():
        raise InputError(f"{output} exists already, and may hold labels. Choose another name, or remove it.")
    with Display() as display:
        sheet = fairsearch.label(search, rows=rows, progress=display.progress)
    stream(csv_chunks([sheet]), output)
    groups = ", ".join(fairsearch.load_results(search).facts["groups"])
    logging.getLogger("fairsearch").info(
        "Fill in each row's group (%s), from the top down. Then add %s to data.answers in the search file, and run "
        "`fairsearch tune` again.",
        *(groups, output),
    )
