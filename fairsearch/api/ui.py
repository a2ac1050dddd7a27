"""Showing searches in the MLflow UI."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from fairsearch.api.publish import publish
from fairsearch.api.results import load_results
from fairsearch.errors import FairsearchError, InputError
from fairsearch.progress import Progress, silent
from fairsearch.search.ledger import BusyError, Ledger, hold
from fairsearch.search.records import MlflowNote
from fairsearch.search.results import Results
from fairsearch.tracking.store import Store
from fairsearch.tracking.tracker import Tracker
from fairsearch.tracking.ui import running_ui
from fairsearch.tracking.view import save_view

log = logging.getLogger(__name__)


def sync_mlflow(runs: str | Path = "runs", *, progress: Progress = silent) -> None:
    """Bring `runs/mlflow.db` up to date with every search under `runs` that is not running."""
    folders = sorted(header.parent for header in Path(runs).glob("*/search.json"))
    if not folders:
        raise InputError(f"There is no search in {runs}. Run `fairsearch tune` first, or name the folder with --runs.")
    for folder in folders:
        try:
            with hold(folder), closing(Tracker(Store(Path(runs).absolute()))) as tracker:
                ledger = Ledger.open(folder)
                note = ledger.note(MlflowNote)
                publish(ledger, tracker, progress, keep_ids=note is not None and not note.default_store)
        except BusyError:
            log.info("%s is running, and logs for itself.", folder)
        except FairsearchError as error:
            log.warning("%s", error)


def ui(
    runs: str | Path = "runs",
    *,
    port: int | None = None,
    ready: Callable[[str], None] = print,
    progress: Progress = silent,
) -> None:
    """Serve the MLflow UI on loopback until interrupted. `ready` gets the address of the latest search's runs."""
    sync_mlflow(runs, progress=progress)
    store = Store(Path(runs).absolute())
    try:
        page = save_view(store, _latest(Path(runs)))
    except Exception as error:
        raise FairsearchError(f"Cannot open {store.database}: {store.cause(error)}") from error
    with running_ui(store, port) as (server, address):
        ready(address + page)
        if server.wait() > 0:
            raise FairsearchError(f"The MLflow UI ended with status {server.returncode}.")


def _latest(runs: Path) -> Results | None:
    for header in sorted(runs.glob("*/search.json"), key=lambda path: -path.stat().st_mtime):
        with suppress(FairsearchError):  # `sync_mlflow` has warned of it.
            return load_results(header.parent)
    return None
