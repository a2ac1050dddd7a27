"""Where runs are logged, and how MLflow is kept quiet and private."""

import logging
import os
import re
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "fairsearch"
PRIVATE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # A server that is down should cost seconds, not minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


def quieten() -> None:
    """Call before MLflow is imported. What the user has set stays."""
    for name, value in PRIVATE.items():
        os.environ.setdefault(name, value)


@contextmanager
def _without_mlflows_log() -> Iterator[None]:
    """Drops what MLflow logs on this thread, such as its account of setting a database up."""
    quieten()
    import mlflow  # noqa: F401  Importing it sets its handler up.

    ours, handlers = threading.get_ident(), list(logging.getLogger("mlflow").handlers)

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != ours

    with ExitStack() as stack:
        for handler in handlers:
            handler.addFilter(is_anothers)
            stack.callback(handler.removeFilter, is_anothers)
        yield


@dataclass(frozen=True)
class Store:
    runs: Path
    remote: str | None = field(default=None, repr=False)
    """Any other store than the default one in `runs`. It may hold credentials."""

    @classmethod
    def choose(cls, runs: Path, tracking_uri: str | None) -> "Store":
        return cls(runs.absolute(), tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None)

    @property
    def database(self) -> Path:
        return self.runs / "mlflow.db"

    @property
    def uri(self) -> str:
        return self.remote or _sqlite_uri(self.database)

    def __str__(self) -> str:
        return self.redact(self.uri)

    def redact(self, text: str) -> str:
        """`text` without the user, password and query of this store's address."""
        address = self.remote or ""
        user = found[1] if (found := re.match(r"[^/]*//(.*)@", address)) else ""
        query = address.rpartition("@")[2].partition("?")[2]
        parts = [user, query, user.partition(":")[2], *(pair.partition("=")[2] for pair in query.split("&"))]
        for secret in sorted(
            {form for part in parts for form in (part, unquote(part)) if len(form) > 2}, key=len, reverse=True
        ):
            text = text.replace(secret, "***")
        return re.sub(r"//[^/\s]*@", "//***@", text)

    def client(self) -> "MlflowClient":
        quieten()
        from mlflow import MlflowClient

        return MlflowClient(self.uri)

    def open(self) -> tuple["MlflowClient", str]:
        """A client, and the id of fairsearch's experiment, which is made if need be."""
        self.runs.mkdir(parents=True, exist_ok=True)
        # Two searches that start together must not both set up the database.
        with _without_mlflows_log(), FileLock(self.runs / ".mlflow.lock"):
            if not self.remote and not self.database.exists():
                self._create()
            client = self.client()
            artifacts = (
                None if self.uri.startswith(("http", "databricks")) else (self.runs / "mlflow.artifacts").as_uri()
            )
            experiment = client.get_experiment_by_name(EXPERIMENT)
            if experiment is None:
                return client, client.create_experiment(
                    EXPERIMENT, artifacts, {"mlflow.experimentKind": "custom_model_development"}
                )
            if experiment.lifecycle_stage != "active":
                client.restore_experiment(experiment.experiment_id)
            if not self.remote and artifacts and experiment.artifact_location != artifacts:
                self._relocate(experiment.experiment_id, artifacts)
            return client, experiment.experiment_id

    def _create(self) -> None:
        """MLflow cannot open a database whose set-up was cut short, so it gets its name only when whole."""
        for stale in self.runs.glob(".mlflow-*"):
            stale.unlink()
        partial = self.runs / f".mlflow-{secrets.token_hex(4)}"
        try:
            Store(self.runs, _sqlite_uri(partial)).client().search_experiments()
            partial.replace(self.database)
        finally:
            partial.unlink(missing_ok=True)

    def _relocate(self, experiment: str, new: str) -> None:
        """The folder has moved. MLflow keeps absolute addresses of artifacts, and has no call to change them."""
        with closing(sqlite3.connect(self.database, timeout=20)) as connection, connection:
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new, experiment)
            )
            change = "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts' WHERE experiment_id = ?"
            connection.execute(change, (new, experiment))


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")
