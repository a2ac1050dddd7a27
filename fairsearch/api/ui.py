"""Showing searches in the MLflow UI."""

import logging
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from fairsearch.api.publish import publish
from fairsearch.api.results import load_results
from fairsearch.errors import FairsearchError, InputError
from fairsearch.progress import Progress, silent
from fairsearch.search.ledger import BusyError, Ledger, hold
from fairsearch.search.records import MlflowNote
from fairsearch.tracking.store import Store, quieten
from fairsearch.tracking.tracker import Tracker
from fairsearch.tracking.ui import serve_ui

log = logging.getLogger(__name__)

_MOST_LISTED = 10


def sync_mlflow(runs: str | Path = "runs", *, progress: Progress = silent) -> None:
    """Bring `runs/mlflow.db` up to date with every search under `runs` that is not running."""
    for folder in reversed(_searches_in(Path(runs))):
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
    search: str | Path | None = None,
    port: int | None = None,
    ready: Callable[[str], None] = print,
    progress: Progress = silent,
) -> None:
    """Serve the MLflow UI on loopback until interrupted. `ready` gets the address of a search's configurations.

    That search is the latest in `runs`, or else `search`: a search's folder, or the name of one in `runs`.
    """
    chosen = None if search is None else _chosen(Path(runs), Path(search).expanduser())
    runs = chosen.parent if chosen else Path(runs)
    sync_mlflow(runs, progress=progress)
    store = Store(runs.absolute())
    pages = _pages(store, [chosen] if chosen else _searches_in(runs)[:_MOST_LISTED])

    def announce(address: str) -> None:
        first, *others = pages.items() or [("", "")]
        for name, page in others:
            log.info("%s: %s", name, address + page)
        log.info("To keep the columns after a reload or Back, press 'Override saved view' at the top of the page.")
        ready(address + first[1])

    serve_ui(store, port, announce)


def _searches_in(runs: Path) -> list[Path]:
    """The latest first."""
    if not (headers := sorted(runs.glob("*/search.json"), key=lambda path: -path.stat().st_mtime)):
        raise InputError(f"There is no search in {runs}. Run `fairsearch tune` first, or name the folder with --runs.")
    return [header.parent for header in headers]


def _chosen(runs: Path, search: Path) -> Path:
    folder = runs / search if (runs / search).is_dir() and not (search / "search.json").exists() else search
    Ledger.open(folder)  # It says what is wrong with a folder that holds no search.
    return Path(os.path.abspath(folder))  # noqa: PTH100  A link stays among the searches that hold it.


def _pages(store: Store, folders: list[Path]) -> dict[str, str]:
    """By the folder's name. `sync_mlflow` has warned of the searches that cannot be read."""
    quieten()
    from fairsearch.tracking.mirror import Mirror

    pages = {}
    for folder in folders:
        try:
            pages[folder.name] = Mirror(store).page(load_results(folder))
        except FairsearchError:
            continue
        except Exception as error:  # MLflow lets its database's errors through.
            raise FairsearchError(f"Cannot open {store.database}: {store.cause(error)}") from error
    return {name: page for name, page in pages.items() if page}
