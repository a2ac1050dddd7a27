"""Results go to stdout; progress and notices to stderr."""

import io
import logging
import sys
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console, RenderableType
from rich.text import Text

from fairsearch.errors import InputError
from fairsearch.report.escaping import one_line
from fairsearch.report.grid import plain_text, warning_styled
from fairsearch.storage import write_atomically

stderr = Console(stderr=True, highlight=False)


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := one_line(record.getMessage())) not in self.said:
            self.said.add(message)
            warning = record.levelno >= logging.WARNING
            stderr.print(warning_styled(message) if warning else Text(message), soft_wrap=True)


def show_notices() -> None:
    logger = logging.getLogger("fairsearch")
    logger.handlers, logger.propagate = [_Notices()], False
    logger.setLevel(logging.INFO)


def print_error(message: str) -> None:
    lines = "\n".join(one_line(line) for line in message.splitlines())
    stderr.print(Text.assemble(("error: ", "bold red"), lines), soft_wrap=True)


def show(result: RenderableType, output: Path | None = None) -> None:
    """Print a result, styled only for a terminal, or write it to a file."""
    _allow_any_character()
    if not isinstance(result, str):
        if output is None and sys.stdout.isatty():
            Console(highlight=False).print(result)
            return
        result = plain_text(result)
    stream([result], output)


def stream(texts: Iterable[str], output: Path | None) -> None:
    """Write texts as they come. A file appears only when it is whole."""
    if output is None:
        _allow_any_character()
        for text in texts:
            sys.stdout.write(text)
            sys.stdout.flush()
    elif output.is_dir():
        raise InputError(f"{output} is a folder; -o needs the name of a file.")
    elif output.exists() and not output.is_file():  # A pipe or a device must not be replaced.
        with output.open("w", encoding="utf-8") as file:
            file.writelines(texts)
    else:
        write_atomically(output.resolve(), (text.encode(errors="replace") for text in texts))
        logging.getLogger("fairsearch").info("Wrote %s.", output)


def _allow_any_character() -> None:
    """A pipe gets UTF-8 whatever the locale, as a file does. A terminal shows what it cannot as an escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
