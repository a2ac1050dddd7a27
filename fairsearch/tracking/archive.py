"""A search as one artifact of its parent run, so that results outlive the machine."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from fairsearch.errors import InputError
from fairsearch.tracking.store import Store

ARCHIVE = "ledger.zip"


def write_archive(folder: Path, files: Iterable[Path], into: Path) -> Path:
    with zipfile.ZipFile(into / ARCHIVE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in dict.fromkeys(files):
            archive.write(file, file.relative_to(folder))
    return into / ARCHIVE


def fetch_archive(store: Store, run_id: str, into: Path) -> None:
    """Unpack the search that a parent run, or one of its children, belongs to."""
    if not store.remote and not store.database.exists():
        raise InputError(
            f"Set MLFLOW_TRACKING_URI to the store that has the run {run_id}; there is no {store.database}."
        )
    try:
        client = store.client() if store.remote else store.open()[0]
        parent = client.get_run(run_id).data.tags.get("mlflow.parentRunId", run_id)
        if ARCHIVE not in [artifact.path for artifact in client.list_artifacts(parent)]:
            raise FileNotFoundError("it has no ledger, which a search's parent run receives when the search ends")
        with zipfile.ZipFile(client.download_artifacts(parent, ARCHIVE, str(into))) as archive:
            archive.extractall(into)
    except Exception as error:
        raise InputError(f"Cannot read the run {run_id} from {store}: {store.cause(error)}") from None
