"""The entry point: parses, runs a command, and turns what went wrong into a message and an exit status."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from fairsearch.cli import labels, models, policies, searches
from fairsearch.cluster.machine import keep_freed_memory
from fairsearch.errors import FairsearchError, Status
from fairsearch.version import VERSION

app = typer.Typer(
    help="Train, audit and repair text classifiers so that they treat people alike, and find what a law asks of them.",
    epilog="Example: fairsearch tune quick.yaml",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    searches.init,
    searches.tune,
    searches.report,
    searches.export,
    labels.label,
    searches.ui,
    models.predict,
    models.audit,
    policies.extract,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fairsearch {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
) -> None:
    pass


def main() -> None:
    # --debug is taken anywhere, since it gets added to a command that has just failed.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # Its failures reach the user as ours.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The libraries make a million objects that live to the end. Python would search them for garbage again and
    # again while importing, and for over a second at the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    keep_freed_memory()
    try:
        app(arguments, prog_name="fairsearch")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        from fairsearch.cli.console import print_error

        if isinstance(error, FairsearchError):
            print_error(str(error))
            sys.exit(error.status)
        print_error(f"{type(error).__name__}: {error}. Add --debug to see where.")
        sys.exit(Status.FAILED)
