"""Options that several commands share."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from fairsearch.errors import InputError

Kind = Annotated[
    str | None, typer.Option(metavar="class|number|tags", help="What the label is: a class, a number, or several tags.")
]
Output = Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here instead of to stdout.")]
Runs = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds the searches and mlflow.db.")]

_BY_SUFFIX = {".md": "markdown", ".tex": "latex", ".htm": "html", ".yml": "yaml"}
_NOT_TEXT = {".docx", ".gz", ".npy", ".npz", ".parquet", ".pdf", ".xlsx"}


def format_for(format: str | None, output: Path | None, formats: tuple[str, ...]) -> str:
    """The format asked for, or else the one that the output's name implies, or else the first."""
    suffix = checked_suffix(output, formats)
    implied = _BY_SUFFIX.get(suffix, suffix.removeprefix("."))
    return format or (implied if implied in formats else formats[0])


def checked_suffix(output: Path | None, formats: tuple[str, ...], *, refuse: tuple[str, ...] = ()) -> str:
    """The output's suffix, unless it promises a binary file or is among `refuse`."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _NOT_TEXT or suffix in refuse:
        raise InputError(f"-o {output}: this command writes {', '.join(formats)}, not {suffix} files.")
    return suffix


def protect(inputs: Iterable[str | Path], output: Path | None) -> None:
    """Refuse an output that is one of the inputs, which may be patterns."""
    if output is not None and output.is_file():
        paths = (Path(path) for each in inputs for path in (each, *glob.glob(str(each))))  # noqa: PTH207
        if any(path.exists() and path.samefile(output) for path in paths):
            raise InputError(f"-o {output} would replace a file that this command reads. Choose another name.")
