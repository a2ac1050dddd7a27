"""The command that finds policies in documents."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import fairsearch
from fairsearch.cli.options import Output, format_for, protect
from fairsearch.errors import InputError


def extract(
    documents: Annotated[
        list[Path],
        typer.Argument(metavar="DOCUMENT...", help="Text, Markdown, HTML, XML, PDF or DOCX files, or folders."),
    ],
    using: Annotated[
        str | None, typer.Option(metavar="SEARCH", help="Use the scorer and threshold that this search chose.")
    ] = None,
    scorer: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="How sentences are scored: duties (the default), blend, "
            "transformer, keyword, wordnet, glove, sense2vec or doc2vec.",
        ),
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find sentences like these examples, one on each line.")
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the scorer.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="X", help="List the sentences that score at least this.")
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="N", min=1, help="List only the best N.")] = None,
    for_labelling: Annotated[
        bool, typer.Option("--for-labelling", help="Write a CSV sheet in which a person can check the result.")
    ] = False,
    format: Annotated[
        str | None, typer.Option(metavar="table|csv|json|html", help="By default from -o, else table.")
    ] = None,
    output: Output = None,
    summary: Annotated[bool, typer.Option("--summary", help="Show only who is protected in which activity.")] = False,
    reviewed: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A filled-in sheet from --for-labelling, which has the last word."),
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML with more words for attributes and activities.")
    ] = None,
    party: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Your role, such as employer. Duties that bind only others are left out."),
    ] = None,
) -> None:
    """List a law's duties not to discriminate.

    Each comes with whom it binds, whom it protects, and where the law says so.

    Example: fairsearch extract statutes/ handbook.pdf --top 20 -o policies.html
    """
    from fairsearch.cli.console import show, show_notices
    from fairsearch.cli.live import Display
    from fairsearch.report.extraction import FORMATS, check_format, labelling_sheet, render_extraction

    show_notices()
    if for_labelling and format not in (None, "csv"):
        raise InputError("--for-labelling writes CSV; leave --format out.")
    if for_labelling and summary:
        raise InputError("--for-labelling and --summary write different tables; give one of them.")
    if for_labelling and output and output.is_file():
        raise InputError(f"{output} exists already, and may hold labels. Choose another name, or remove it.")
    protect([*documents, *filter(None, [like, reviewed, vocabulary])], output)
    check_format(format := format_for(format, output, FORMATS))
    with Display() as display:
        found = fairsearch.extract(
            documents,
            using=using,
            scorer=scorer,
            like=like,
            overrides=overrides or (),
            threshold=threshold,
            top=top,
            reviewed=reviewed,
            vocabulary=vocabulary,
            party=party,
            progress=display.progress,
        )
    show(labelling_sheet(found) if for_labelling else render_extraction(found, format, summary=summary), output)
    sys.exit(found.status)
