"""Where runs are logged, and how MLflow is kept quiet and private."""

import logging
import os
import re
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

log = logging.getLogger(__name__)

EXPERIMENT = "fairsearch"
_ARTIFACTS = "mlflow.artifacts"
_ADDRESSES = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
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
    experiment: str | None = None

    @classmethod
    def choose(cls, runs: Path, tracking_uri: str | None, experiment: str | None = None) -> "Store":
        uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or ""
        file = Path(unquote(uri.removeprefix("sqlite:///"))) if uri.startswith("sqlite:///") else None
        is_default = not uri or (file and file.resolve() == cls(runs).database.resolve())
        return cls(runs.absolute(), None if is_default else uri, experiment)

    @property
    def database(self) -> Path:
        return self.runs / "mlflow.db"

    @property
    def uri(self) -> str:
        return self.remote or _sqlite_uri(self.database)

    @property
    def server(self) -> str | None:
        """The address at which a browser finds this store, without credentials."""
        found = re.fullmatch(r"(https?://)(?:.*@)?([^?]*?)/?(?:\?.*)?", self.uri)
        return found[1] + found[2] if found else None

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

    def delete_artifacts(self, location: str, path: str | None = None) -> None:
        """MLflow's client has no call for it."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        get_artifact_repository(location, self.uri).delete_artifacts(path)

    def has_run(self, run_id: str) -> bool:
        quieten()
        from mlflow.exceptions import MlflowException

        with suppress(MlflowException):
            return bool(self.remote or self.database.exists()) and bool(self.client().get_run(run_id))
        return False

    def cause(self, error: Exception) -> str:
        """For a message: short, and without credentials."""
        text = " ".join(self.redact(str(error)).split())[:200] or type(error).__name__
        is_refusal = re.search(r"\b403\b|PERMISSION_DENIED", str(error))
        return f"{text}; if the experiment is another user's, set MLFLOW_EXPERIMENT_NAME" if is_refusal else text

    def open(self, run_id: str | None = None) -> tuple["MlflowClient", str]:
        """A client, and an experiment's id: that of `run_id` if the store has the run, or else the chosen one."""
        self.runs.mkdir(parents=True, exist_ok=True)
        # Two searches that start together must not both set up the database.
        with _without_mlflows_log(), FileLock(self.runs / ".mlflow.lock"):
            if not self.remote and self.database.exists() and self._is_damaged():
                kept = self.database.replace(self.runs / f"mlflow.damaged-{secrets.token_hex(2)}.db")
                log.warning("%s was damaged, and is now %s. A new one is filled from the ledgers.", self.database, kept)
            if not self.remote and not self.database.exists():
                self._create()
            client = self.client()
            experiment = self._experiment(client, run_id)
            if experiment.lifecycle_stage != "active":
                client.restore_experiment(experiment.experiment_id)
            old = experiment.artifact_location
            if not self.remote and old != self._artifacts and old.endswith(f"/{_ARTIFACTS}"):
                self._relocate(old)
            return client, experiment.experiment_id

    @property
    def experiment_name(self) -> str:
        default = f"/Shared/{EXPERIMENT}" if self.uri.startswith("databricks") else EXPERIMENT
        return self.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or default

    @property
    def _artifacts(self) -> str:
        return (self.runs / _ARTIFACTS).as_uri()

    def _experiment(self, client: "MlflowClient", run_id: str | None) -> "Experiment":
        from mlflow.exceptions import MlflowException

        if run_id:
            with suppress(MlflowException):
                return client.get_experiment(client.get_run(run_id).info.experiment_id)
        if self.remote and not self.experiment and (id := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            return client.get_experiment(id)
        if found := client.get_experiment_by_name(name := self.experiment_name):
            return found
        has_server = self.uri.startswith(("http", "databricks"))
        if not has_server and not self.uri.startswith("sqlite"):
            log.warning(
                "The new experiment %r keeps its artifacts in %s, which other users of the database may not reach. To "
                "share them, make one with `mlflow experiments create -n NAME -l URI`, and set MLFLOW_EXPERIMENT_NAME.",
                name,
                self.runs / _ARTIFACTS,
            )
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.get_experiment(client.create_experiment(name, None if has_server else self._artifacts, kind))

    def _is_damaged(self) -> bool:
        try:
            with closing(sqlite3.connect(self.database, timeout=20)) as connection:
                return connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
        except sqlite3.OperationalError:  # Locked or unreadable, which may pass.
            raise
        except sqlite3.DatabaseError:
            return True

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

    def _relocate(self, old: str) -> None:
        """The folder has moved. MLflow keeps absolute addresses of artifacts, and has no call to change them."""
        with closing(sqlite3.connect(self.database, timeout=20)) as connection, connection:
            for table, column in _ADDRESSES:
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, self._artifacts))


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")
