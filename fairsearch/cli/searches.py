"""The commands that make, run and read searches. Each imports what it needs, so that --help is quick."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

import fairsearch
from fairsearch.cli.interrupt import exit_at_interrupt
from fairsearch.cli.options import Kind, Output, Runs, format_for
from fairsearch.errors import InputError

_SEARCH = "A search's folder, or mlflow:RUN_ID."


def init(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, JSON, Parquet, Arrow, .xlsx or .npz.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="By default the table's name with .yaml.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="COL", help="The column of texts, if the guess is wrong.")] = None,
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    sensitive: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="The column to be fair about, such as gender. Repeat it to combine columns. "
            "Write age:continuous to take a number without cutting it into groups.",
        ),
    ] = None,
    kind: Kind = None,
    duties: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the sensitive columns from a law: the JSON from extract.")
    ] = None,
    swaps: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SET",
            help="Words for people that must not change an answer: gender, names, all, ..., a YAML file, or none. "
            "By default, the sets that occur in the texts.",
        ),
    ] = None,
    repair: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Make this Hugging Face classifier fairer. It needs no --label.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Guess a table's columns, and write a search file for `tune`.

    Example: fairsearch init bios.csv --label profession
    """
    from rich.console import Group
    from rich.text import Text

    from fairsearch.cli.console import show, show_notices

    show_notices()
    draft = fairsearch.init(
        table,
        output,
        text=text,
        label=label,
        sensitive=sensitive,
        kind=kind,
        duties=duties,
        swaps=swaps,
        repair=repair,
        force=force,
    )
    following = f"Wrote {draft.path}. Check its columns, then run:\n  fairsearch tune {shlex.quote(str(draft.path))}"
    show(Group(*map(Text, draft.findings), "", draft.counts.to_rich(), "", Text(following)))


def tune(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Search files from `init`, or shipped ones such as quick.yaml."),
    ],
    cluster: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A file that describes the cluster. By default, this machine's cores."),
    ] = None,
    runs: Runs = Path("runs"),
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the search file, or with cluster.KEY of the cluster file.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the input, and print the plan and its time.")
    ] = False,
) -> None:
    """Train many models and recommend one.

    You can stop it at any time. The same command resumes the search.

    Example: fairsearch tune grid.yaml --cluster clusters/gpu.yaml --set search.seeds=3
    """
    if dry_run:
        for file in files:
            _show_plan(file, cluster, runs, overrides or ())
        return
    with exit_at_interrupt("Interrupted. Finished work is saved; run the same command to resume.") as first:
        from fairsearch.cli.console import show_notices
        from fairsearch.cli.live import Display

        show_notices()
        with Display() as display:
            first.append(display.close)
            searches = fairsearch.tune_all(
                files, cluster=cluster, runs=runs, overrides=overrides or (), watcher=display
            )
    sys.exit(max(results.status for results in searches))


def _show_plan(file: str, cluster: str | None, runs: Path, overrides: Sequence[str]) -> None:
    from fairsearch.cli.console import show, show_notices
    from fairsearch.report.grid import duration

    show_notices()
    plan = fairsearch.plan(file, cluster=cluster, runs=runs, overrides=overrides)
    lines = plan.lines | ({"done already": f"{plan.done:,} trainings"} if plan.done else {})
    if plan.seconds is not None:
        lines["time"] = f"about {duration(plan.seconds)}"
    show(f"{plan.name}\n" + "".join(f"  {name:15} {value}\n" for name, value in lines.items()))


def report(
    searches: Annotated[list[str], typer.Argument(metavar="SEARCH...", help=f"{_SEARCH} Several are ranked together.")],
    format: Annotated[
        str | None, typer.Option(metavar="table|json|csv|markdown|latex|html", help="By default from -o, else table.")
    ] = None,
    output: Output = None,
    by: Annotated[
        str | None, typer.Option(metavar="KEY", help="Show the best for each value of a setting, such as method.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many to show; by default 20 in a table.")
    ] = None,
) -> None:
    """Rank the models of a search.

    Example: fairsearch report runs/quick --format html -o report.html
    """
    import logging

    from fairsearch.cli.console import show, show_notices
    from fairsearch.report.formats import FORMATS, terminal_report

    show_notices()
    results, format = fairsearch.load_results(*searches), format_for(format, output, FORMATS)
    if format in ("csv", "markdown", "latex"):  # These have no room for warnings.
        for warning in results.warnings + ([] if results.finished else [f"{results.name} is not finished."]):
            logging.getLogger("fairsearch").warning("%s", warning)
    if format == "table":
        show(terminal_report(results, by=by, top=top), output)
    else:
        show(fairsearch.render_report(results, format=format, by=by, top=top), output)


def export(
    search: Annotated[str, typer.Argument(metavar="SEARCH", help=_SEARCH)],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="yaml|json", help="Print a search file that trains it again (the default), or its scores."
        ),
    ] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Take this model instead of the recommended one.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'fairness>=90'", help="Take the best model that meets this, unless the test rows refute it."
        ),
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the trained classifier here.")] = None,
    onnx: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write it here as one ONNX graph, to run without torch.")
    ] = None,
    transformers: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a repaired classifier here, in its own architecture.")
    ] = None,
    register: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also log the classifier to its MLflow run, and register it.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Take the model of this seed; by default the median one.")
    ] = None,
    confidence: Annotated[
        float | None,
        typer.Option(metavar="0.95", help="The test rows must prove each requirement with this confidence."),
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Allow a search that is not finished.")] = False,
    output: Output = None,
) -> None:
    """Write a search's recommended model, and print its settings.

    Example: fairsearch export runs/quick --where 'fairness>=90' --model model
    """
    from fairsearch.cli.console import show, show_notices
    from fairsearch.cli.live import Display

    show_notices()
    # First those that a model may not allow.
    forms = {"export_transformers": transformers, "export_onnx": onnx, "export_model": model}
    if seed is not None and register is None and not any(forms.values()):
        raise InputError(
            "--seed chooses which model ships, so it goes with --model DIR, --onnx, --transformers or --register."
        )
    results, format = fairsearch.load_results(search), format_for(format, output, ("yaml", "json"))
    choice: dict[str, Any] = {"id": id, "where": where or (), "partial": partial, "confidence": confidence}
    text = fairsearch.export(results, format=format, **choice)
    with ExitStack() as undo, Display() as display:
        choice |= {"seed": seed, "progress": display.progress}
        for name, folder in forms.items():
            if folder is not None:  # Were it left after a later failure, the same command would be refused.
                undo.callback(shutil.rmtree, getattr(fairsearch, name)(results, folder, **choice))
        if register is not None:
            fairsearch.register_model(results, register, **choice)
        undo.pop_all()
    show(text, output)


def ui(
    search: Annotated[
        Path | None, typer.Argument(metavar="[SEARCH]", help="The search to open on; by default the latest.")
    ] = None,
    runs: Runs = Path("runs"),
    port: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=65535, help="By default the first free one from 5000.")
    ] = None,
) -> None:
    """Compare the models of a search in MLflow.

    It serves this machine only, until you press Ctrl-C.

    Example: fairsearch ui runs/quick --port 5000
    """
    from fairsearch.cli.console import show, show_notices
    from fairsearch.cli.live import Display

    show_notices()
    with Display() as display:
        fairsearch.ui(
            runs, search=search, port=port, ready=lambda address: show(f"{address}\n"), progress=display.progress
        )
