"""Putting a search's classifier in MLflow's model registry."""

import logging
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fairsearch.api.models import choose_model, write_for_mlflow
from fairsearch.api.publish import publish
from fairsearch.api.results import UNPACKED, Search, load_results
from fairsearch.errors import FairsearchError, InputError
from fairsearch.progress import Progress, silent
from fairsearch.search.ledger import Ledger, hold
from fairsearch.search.records import MlflowNote
from fairsearch.search.results import Results
from fairsearch.serving.model import load_model
from fairsearch.tracking.archive import ARCHIVE
from fairsearch.tracking.store import Store, quieten
from fairsearch.tracking.tracker import Tracker

log = logging.getLogger(__name__)


def register_model(
    search: Search,
    name: str,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    seed: int | None = None,
    partial: bool = False,
    confidence: float | None = None,
    progress: Progress = silent,
) -> str:
    """Log the model that `export_model` would write to its run, register it, and return `models:/NAME/VERSION`.

    The store is that of `MLFLOW_TRACKING_URI`, or else the one beside the search's folder.
    """
    if not name.strip() or {"/", ":", "@"} & set(name):
        raise InputError(f"{name!r} cannot name a registered model: it must not be blank, or hold / or : or @.")
    results = load_results(search)
    fetched = (results.folder / ARCHIVE).exists()  # From mlflow:RUN_ID, so its runs are there already.
    is_temporary = fetched or (results.folder / UNPACKED).exists()
    store = Store.choose(Path("runs") if is_temporary else results.folder.absolute().parent, None)
    chosen = choose_model(
        results, id=id, where=where, seed=seed, partial=partial, confidence=confidence, progress=progress
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_for_mlflow(chosen, folder := Path(scratch) / "model")
        logged = results if fetched else _logged(results, store, progress)
        if (run_id := logged.find(load_model(folder).description["id"]).mlflow_run_id) is None:
            raise FairsearchError(f"{results.name} has no runs in {store}, so nothing was registered.")
        quieten()
        from fairsearch.tracking.registry import register

        try:
            version = register(store, run_id, folder, name)
        except Exception as error:  # MLflow lets its databases' and HTTP libraries' errors through.
            raise FairsearchError(f"Cannot register {name!r} in {store}: {store.cause(error)}") from None
    log.info("Registered models:/%s/%s in %s. It is %s.", name, version, store, chosen)
    return f"models:/{name}/{version}"


def _logged(results: Results, store: Store, progress: Progress) -> Results:
    """The store may have been deleted, or down while the search ran."""
    with hold(results.folder):
        ledger = Ledger.open(results.folder)
        note = ledger.note(MlflowNote)
        if note and not note.default_store and not store.remote and not store.has_run(note.parent):
            raise InputError(f"{results.name} was logged to another store than {store}. Set MLFLOW_TRACKING_URI to it.")
        with closing(Tracker(store)) as tracker:
            return publish(ledger, tracker, progress)
