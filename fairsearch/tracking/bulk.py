"""Child runs written straight into the default SQLite store, many in one transaction.

MLflow's client has no call for several runs, and its object mapper takes 70 ms of CPU time for a new run and 15 ms
for a changed one. A search of 1,458 configurations would spend 100 s on that beside training, and at its end, when
most ranks have moved, would still wait 21 s. Here the whole of it takes about 3 s.

`Bulk` takes the client's calls and writes the rows that the client would, which a test checks. The schema is MLflow's
own affair, so the client does the work whenever the tables are not the ones known here.
"""

import math
import sqlite3
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from mlflow.entities import DatasetInput, Metric, Param, RunTag

_TABLES = {
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time end_time "
    "source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "metrics": "key value timestamp run_uuid step is_nan",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
    "params": "key value run_uuid",
    "tags": "key value run_uuid",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
    "input_tags": "input_uuid name value",
}
_STATEMENTS = {
    "run": "INSERT INTO runs VALUES (?, ?, 'UNKNOWN', '', '', 'unknown', 'RUNNING', ?, NULL, '', 'active', ?, ?, NULL)",
    "metric": "INSERT OR IGNORE INTO metrics VALUES (?1, ?2, ?3, ?6, ?4, ?5)",
    "latest": """INSERT INTO latest_metrics VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (key, run_uuid) DO UPDATE SET
        (value, timestamp, step, is_nan) = (excluded.value, excluded.timestamp, excluded.step, excluded.is_nan)
        WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)""",
    "param": "INSERT OR IGNORE INTO params VALUES (?, ?, ?)",
    "tag": "INSERT OR REPLACE INTO tags VALUES (?, ?, ?)",
    "name": "UPDATE runs SET name = ? WHERE run_uuid = ?",
    "input": """INSERT OR IGNORE INTO inputs SELECT ?, 'DATASET', dataset_uuid, 'RUN', ?, 0 FROM datasets
        WHERE experiment_id = ? AND name = ? AND digest = ?""",
    "input tag": "INSERT INTO input_tags VALUES (?, ?, ?)",
    "end": "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?",
}
"""In the order in which they run."""


class Bulk:
    """Nothing is written before `flush`, so the database is locked only briefly."""

    def __init__(self, database: Path, experiment: str, artifacts: str) -> None:
        self.database, self.experiment, self.artifacts = database, int(experiment), artifacts
        self.rows: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)

    @staticmethod
    def knows(database: Path) -> bool:
        with closing(sqlite3.connect(database, timeout=20)) as connection:
            return all(
                [column[1] for column in connection.execute(f"PRAGMA table_info({table})")] == columns.split()
                for table, columns in _TABLES.items()
            )

    def create_run(self, tags: Mapping[str, str], name: str) -> str:
        id = uuid.uuid4().hex
        self.rows["run"].append((id, name, _now(), f"{self.artifacts}/{id}/artifacts", self.experiment))
        self.rows["tag"] += [(key, value, id) for key, value in tags.items()]
        return id

    def log_batch(
        self,
        run_id: str,
        metrics: Sequence[Metric],
        params: Sequence[Param] = (),
        tags: Sequence[RunTag] = (),
        synchronous: bool = True,
    ) -> None:
        rows = [
            (each.key, _finite(each.value), each.timestamp, each.step, math.isnan(each.value), run_id)
            for each in metrics
        ]
        self.rows["metric"] += rows
        self.rows["latest"] += rows
        self.rows["param"] += [(param.key, param.value, run_id) for param in params]
        self.rows["tag"] += [(tag.key, tag.value, run_id) for tag in tags]
        self.rows["name"] += [(tag.value, run_id) for tag in tags if tag.key == "mlflow.runName"]

    def log_inputs(self, run_id: str, inputs: Sequence[DatasetInput]) -> None:
        """Of data sets that the client has logged for some run of the experiment."""
        for each in inputs:
            id = uuid.uuid4().hex
            self.rows["input"].append((id, run_id, self.experiment, each.dataset.name, each.dataset.digest))
            self.rows["input tag"] += [(id, tag.key, tag.value) for tag in each.tags]

    def set_terminated(self, run_id: str, status: str) -> None:
        self.rows["end"].append((status, _now(), run_id))

    def flush(self) -> None:
        if self.rows:
            # Were the store deleted meanwhile, a plain connection would leave an empty file in its place.
            address = f"{self.database.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, timeout=20, uri=True)) as connection, connection:
                connection.execute("PRAGMA cache_size = -65536")  # In kB. The ids are random, so rows land anywhere.
                for kind, statement in _STATEMENTS.items():
                    connection.executemany(statement, self.rows[kind])
            self.rows.clear()


def _finite(value: float) -> float:
    """As MLflow stores it."""
    return 0.0 if math.isnan(value) else max(-sys.float_info.max, min(float(value), sys.float_info.max))


def _now() -> int:
    return int(time.time() * 1000)
