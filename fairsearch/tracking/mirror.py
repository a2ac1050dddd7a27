"""Bringing MLflow up to date with a search's results, from whatever state it is in."""

import json
import math
import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag

from fairsearch.search.ledger import has_uid
from fairsearch.search.records import MlflowNote
from fairsearch.search.results import Configuration, Results
from fairsearch.storage import fingerprint
from fairsearch.tracking.bulk import Bulk
from fairsearch.tracking.contents import (
    DROPPED,
    OWN_METRICS,
    SETTING,
    Contents,
    curves,
    data_source,
    measured,
    params_of,
    run_name,
    search_settings,
    standing,
    summary,
)
from fairsearch.tracking.store import Store
from fairsearch.tracking.view import saved_view, view_address, view_tag

UID, FOLDER, ID, REVISION, CURVES = (f"fairsearch.{name}" for name in ("uid", "folder", "id", "revision", "curves"))
# Rewriting every DTO at every result would be quadratic. A rewrite takes up to 5 ms a run, so with this
# much time between two of them they take a twentieth of the search, whatever its size.
_SECONDS_PER_RUN_BETWEEN_REWRITES = 0.1
_BATCH = 800
_RUNS_IN_A_TRANSACTION = 500


@dataclass
class Logged:
    """What a run shows now."""

    run_id: str
    status: str
    metrics: dict[str, float]
    tags: dict[str, str]
    params: dict[str, str]
    names_data: bool
    started: int = 0

    @classmethod
    def of(cls, run: Run) -> "Logged":
        info, data, names_data = run.info, run.data, bool(run.inputs and run.inputs.dataset_inputs)
        logged = dict(data.metrics), dict(data.tags), dict(data.params)
        return cls(info.run_id, info.status, *logged, names_data, info.start_time)

    def withdrawn(self) -> Contents:
        """For figures that the search no longer gives. MLflow cannot delete a metric, so each becomes NaN."""
        return Contents({key: None for key in self.metrics if key.startswith(OWN_METRICS)})


class Mirror:
    """Runs are found by tags that they are created with, so a killed driver leaves no duplicate.

    Copies of a search's folder have one uid, so a parent run also names its folder. A copy logs under the uid with
    a suffix.
    """

    def __init__(self, store: Store, on_step: Callable[[int, int], None] = lambda done, total: None) -> None:
        self.client, self.experiment = store.open()
        self.store, self.on_step = store, on_step
        self.parent: Logged | None = None
        self.children: dict[str, Logged] = {}
        self.last_rewrite = time.monotonic()
        self.bulk: Bulk | None = None
        self.view = ""

    def sync(self, results: Results, *, final: bool) -> None:
        """Log what is new. With `final`, also make every DTO exact and end the parent."""
        parent = self.parent = self.parent or self._load(results)
        if not final:
            self._set_status(parent, "RUNNING")
        due = time.monotonic() - self.last_rewrite > _SECONDS_PER_RUN_BETWEEN_REWRITES * len(self.children)
        # A stopped configuration may be waiting for its other seeds.
        entries = [entry for entry in results.configurations if final or entry.status != "stopped"]
        entries = [entry for entry in entries if final or due or entry.id not in self.children]
        self._name_data(parent, results)
        self._sync_children(parent, entries, results)
        if due:
            self.last_rewrite = time.monotonic()
        self._sync_parent(parent, results)
        if final:
            for id in self.children.keys() - {entry.id for entry in entries}:
                # A failure that has left the file goes. A run with scores may be the work of a copy on another machine.
                if (child := self.children.pop(id)).status != "FINISHED":
                    self.client.delete_run(child.run_id)
                else:
                    self._write(child, [child.withdrawn(), Contents(tags=DROPPED)])
            self._set_status(parent, "FINISHED" if results.finished else "KILLED")

    def attach(self, files: Sequence[Path]) -> None:
        """Make them the parent's artifacts. Without a winner, the former one's files go."""
        assert self.parent is not None
        for file in files:
            self.client.log_artifact(self.parent.run_id, str(file))
        gone = {"best.yaml", "best.json"} - {file.name for file in files}
        for name in gone and gone & {each.path for each in self.client.list_artifacts(self.parent.run_id)}:
            self.store.delete_artifacts(self.client.get_run(self.parent.run_id).info.artifact_uri, name)

    def page(self, results: Results) -> str | None:
        """The part of the UI's address that shows the search, if it has been logged. Nothing is written."""
        parent = self.parent or self._find_parent(results)[1]
        return view_address(self.experiment, parent.run_id) if parent else None

    def run_ids(self) -> MlflowNote:
        assert self.parent is not None
        children = {id: run.run_id for id, run in self.children.items()}
        return MlflowNote(parent=self.parent.run_id, children=children, default_store=self.store.remote is None)

    @property
    def _writer(self) -> Any:
        return self.bulk or self.client

    def _sync_parent(self, parent: Logged, results: Results) -> None:
        params, tags = search_settings(results)
        for key in [key for key in parent.tags if key.startswith(SETTING) and key not in tags]:
            self.client.delete_tag(parent.run_id, key)
            del parent.tags[key]
        self._write(parent, [parent.withdrawn(), summary(results), Contents(tags=tags)], params=params)
        shown = self.children.get(results.configurations[0].id) if results.configurations else None
        logged = [*shown.tags, *shown.metrics] if shown else []
        if (view := saved_view(results, parent.run_id, parent.started, logged)) != self.view:
            self.client.set_experiment_tag(self.experiment, view_tag(parent.run_id), view)
            self.view = view

    def _sync_children(self, parent: Logged, entries: Sequence[Configuration], results: Results) -> None:
        if entries and not self.store.remote and Bulk.knows(self.store.database):
            artifacts = self.client.get_experiment(self.experiment).artifact_location
            self.bulk = Bulk(self.store.database, self.experiment, artifacts)
        varied = results.varied
        try:
            for done, entry in enumerate(entries, 1):
                self.on_step(done - 1, len(entries))
                self._sync_child(parent, entry, results, varied)
                if self.bulk and (done % _RUNS_IN_A_TRANSACTION == 0 or done == len(entries)):
                    self.bulk.flush()
        finally:
            self.bulk = None

    def _create_child(self, tags: dict[str, str], name: str) -> Logged:
        if self.bulk:
            return Logged(self.bulk.create_run(tags, name), "RUNNING", {}, tags, {}, names_data=False)
        return Logged.of(self.client.create_run(self.experiment, tags=tags, run_name=name))

    def _sync_child(self, parent: Logged, entry: Configuration, results: Results, varied: list[str]) -> None:
        name = run_name(entry, varied)
        if entry.id not in self.children:
            tags = {UID: parent.tags[UID], ID: entry.id, "search": results.name, "mlflow.parentRunId": parent.run_id}
            self.children[entry.id] = self._create_child(tags, name)
        child = self.children[entry.id]
        version = fingerprint([training.key for training in entry.trainings])
        points = curves(entry, results.task) if child.tags.get(CURVES) != version else []
        parts = [measured(entry), standing(entry, results), Contents(tags={CURVES: version, "mlflow.runName": name})]
        self._write(child, [child.withdrawn(), *parts], points, params_of(entry))
        self._name_data(child, results)
        self._set_status(child, "FINISHED" if entry.trainings else "FAILED")

    def _name_data(self, run: Logged, results: Results) -> None:
        if not run.names_data:
            source = data_source(results)
            data = Dataset(
                Path(source).name[:200], results.header.facts.fingerprint, "local", json.dumps({"uri": source})
            )
            self._writer.log_inputs(run.run_id, [DatasetInput(data, [InputTag("mlflow.data.context", "training")])])
            run.names_data = True

    def _write(
        self,
        run: Logged,
        parts: Sequence[Contents],
        points: Sequence[tuple[str, int, float]] = (),
        params: Mapping[str, str] | None = None,
    ) -> None:
        """Log what differs; later parts prevail. MLflow shows the highest step's value, so a change takes a new one."""
        wanted = {key: math.nan if value is None else value for part in parts for key, value in part.metrics.items()}
        metrics = {
            key: value
            for key, value in wanted.items()
            if repr(float(value)) != repr(float(run.metrics.get(key, math.nan)))
        }
        tags = {key: value for part in parts for key, value in part.tags.items() if run.tags.get(key, "") != value}
        new_params = {key: value for key, value in (params or {}).items() if key not in run.params}
        if not (metrics or tags or points or new_params):
            return
        step, now = int(run.tags.get(REVISION, -1)) + 1, int(time.time() * 1000)
        rows = [Metric(key, value, now, at) for key, at, value in points]
        rows += [Metric(key, value, now, step) for key, value in metrics.items()]
        tags[REVISION] = str(step)
        *earlier, last = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)] or [[]]
        for batch in earlier:
            self._writer.log_batch(run.run_id, batch, synchronous=True)
        # The tags say what has been logged, so they go last.
        as_params, as_tags = [Param(*pair) for pair in new_params.items()], [RunTag(*pair) for pair in tags.items()]
        self._writer.log_batch(run.run_id, last, as_params, as_tags, synchronous=True)
        run.metrics |= metrics
        run.tags |= tags
        run.params |= new_params

    def _set_status(self, run: Logged, status: str) -> None:
        if run.status != status and status == "RUNNING":
            self.client.update_run(run.run_id, status)
        elif run.status != status:
            self._writer.set_terminated(run.run_id, status)
        run.status = status

    def _load(self, results: Results) -> Logged:
        (uid, _), here = self._find_parent(results), self._place(results.folder)
        found: dict[str | None, Logged] = {}
        for run in self._runs(f"tags.`{UID}` = '{uid}'"):
            if (id := run.data.tags.get(ID)) in found:
                self.client.delete_run(run.info.run_id)  # A request that was retried may have been served twice.
            else:
                found[id] = Logged.of(run)
        tags = {UID: uid, FOLDER: here, "search": results.name}
        parent = found.pop(None, None) or Logged.of(
            self.client.create_run(self.experiment, tags=tags, run_name=results.name)
        )
        self._write(parent, [Contents(tags={FOLDER: here})])
        self.children = {id: run for id, run in found.items() if id is not None}
        for child in self.children.values():
            self._write(child, [Contents(tags={"mlflow.parentRunId": parent.run_id})])
        return parent

    def _find_parent(self, results: Results) -> tuple[str, Logged | None]:
        """The uid under which this folder logs, and its parent run if there is one yet."""
        if results.mlflow_run_id:  # A search stays in the experiment in which it began.
            _, self.experiment = self.store.open(results.mlflow_run_id)
        runs = self._runs(f"tags.`{UID}` LIKE '{results.uid}%' and tags.`{FOLDER}` LIKE '%'")
        uid = self._own_uid(results, self._place(results.folder), parents := list(runs))
        return uid, next((Logged.of(run) for run in parents if run.data.tags[UID] == uid), None)

    def _own_uid(self, results: Results, here: str, parents: Sequence[Run]) -> str:
        """That of the runs which name this folder, or else of those which it had before it was moved."""
        folders = {run.data.tags[UID]: run.data.tags.get(FOLDER) for run in parents}
        for uid, folder in folders.items():
            if folder == here:
                return uid
        noted = [run.data.tags[UID] for run in parents if run.info.run_id == results.mlflow_run_id]
        for uid in (*noted, results.uid):
            folder = folders.get(uid)
            if folder is None or not self._holds_a_copy(self.store.runs / folder, results):
                return uid
        return f"{results.uid}-{secrets.token_hex(4)}"

    @staticmethod
    def _holds_a_copy(folder: Path, results: Results) -> bool:
        return has_uid(folder, results.uid) and not folder.samefile(results.folder)

    def _place(self, folder: Path) -> str:
        """The default store is moved and copied along with its searches, so there the path is relative."""
        return str(folder.resolve()) if self.store.remote else os.path.relpath(folder, self.store.runs)

    def _runs(self, query: str) -> Iterator[Run]:
        token = None
        while True:
            self.on_step(0, 0)
            order = ["attributes.start_time ASC"]
            page = self.client.search_runs([self.experiment], query, order_by=order, page_token=token)
            yield from page
            if not (token := page.token):
                return
