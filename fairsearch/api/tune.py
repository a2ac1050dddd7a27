"""Running searches."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairsearch.api.publish import publish
from fairsearch.cluster import machine
from fairsearch.cluster.jobs import Hardware
from fairsearch.cluster.pool import RayPool
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.files import File, open_search, read_cluster
from fairsearch.config.overrides import Overrides, parse_overrides
from fairsearch.errors import InputError
from fairsearch.search.driver import Driver
from fairsearch.search.ledger import Ledger, hold
from fairsearch.search.results import Results
from fairsearch.search.task import Plan, Task, Watcher
from fairsearch.search.tasks import task_module
from fairsearch.tracking.store import Store
from fairsearch.tracking.tracker import Tracker

log = logging.getLogger(__name__)


def tune(
    file: File,
    *,
    cluster: File | None = None,
    runs: str | Path = "runs",
    overrides: Overrides = (),
    watcher: Watcher | None = None,
) -> Results:
    """Run a search, or resume it, and return its ranked results.

    Args:
        file: A search file's path, the name of a shipped one, or its content as a mapping.
        cluster: The same for the cluster file. Without it, Ray starts on this machine, unless it is running.
        runs: The search lives in `runs/<name>`, and the default MLflow store in `runs/mlflow.db`.
        overrides: As `--set`, such as `{"model.epochs": 50, "data.path": data_frame}`.
        watcher: Told of progress. Notices go to the `fairsearch` logger.
    """
    return tune_all([file], cluster=cluster, runs=runs, overrides=overrides, watcher=watcher)[0]


def tune_all(
    files: Sequence[File],
    *,
    cluster: File | None = None,
    runs: str | Path = "runs",
    overrides: Overrides = (),
    watcher: Watcher | None = None,
) -> list[Results]:
    """Like `tune`, for several searches in turn on one cluster start. All are checked before the first begins."""
    changes, cluster_file = _read_cluster(cluster, overrides)
    # Entered first, so that its process imports Ray while this one imports torch and reads the data.
    with RayPool(cluster_file) as pool, ExitStack() as stack:
        tasks = _read_tasks(files, changes, cluster_file)
        identities = [task.identity() for task in tasks]
        ledgers: list[Ledger] = []
        for task, identity in zip(tasks, identities, strict=True):
            stack.enter_context(hold(Path(runs) / task.name))
            ledgers.append(Ledger(Path(runs) / task.name))
            ledgers[-1].check_identity(task.task, identity)
            pool.modules |= task.plugin_modules(ledgers[-1])
        if not all(ledger.finished for ledger in ledgers):
            pool.start()
        store = Store.choose(Path(runs), cluster_file.tracking_uri, cluster_file.experiment)
        # Popped, so that each search's data is let go when it ends.
        return [_run(tasks.pop(0), ledger, pool, store, watcher or Watcher()) for ledger in ledgers]


def plan(file: File, *, cluster: File | None = None, runs: str | Path = "runs", overrides: Overrides = ()) -> Plan:
    """Check a search as `tune` would, and say what it would do. Nothing is started or written."""
    changes, cluster_file = _read_cluster(cluster, overrides)
    (task,) = _read_tasks([file], changes, cluster_file)
    ledger: Ledger = Ledger(Path(runs) / task.name)
    ledger.check_identity(task.task, task.identity(download=False))
    hardware, workers = _expected_hardware(cluster_file)
    found = task.plan(ledger, hardware)
    return replace(found, lines=found.lines | {"workers": workers, "folder": str(ledger.folder)})


def _read_cluster(cluster: File | None, overrides: Overrides) -> tuple[dict[str, Any], ClusterFile]:
    """The overrides that are left for the search files, and the cluster file."""
    changes = parse_overrides(overrides)
    of_cluster = {key.removeprefix("cluster."): changes.pop(key) for key in list(changes) if key.startswith("cluster.")}
    return changes, read_cluster(cluster, of_cluster)


def _read_tasks(files: Sequence[File], changes: Mapping[str, Any], cluster_file: ClusterFile) -> list[Task]:
    documents = [open_search(file, changes) for file in files]
    tasks = [
        task_module(each.values.get("task", "classify"), "task").open_task(each, cluster_file) for each in documents
    ]
    names = [task.name for task in tasks]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two of the searches are called {name!r}; each needs its own name.")
    return tasks


def _run(task: Task, ledger: Ledger, pool: RayPool, store: Store, watcher: Watcher) -> Results:
    if ledger.damaged:
        log.warning("%s files of the ledger are damaged; what they held is done again.", len(ledger.damaged))
    with closing(Tracker(store)) as tracker, pool.experiment(ledger.folder / "tune"):
        Driver(task, ledger, pool, watcher, tracker.update).run()
        pool.last_job_given()
        results = publish(ledger, tracker, watcher.progress)
    watcher.finished(results)
    return results


def _expected_hardware(cluster: ClusterFile) -> tuple[Hardware, str]:
    """This machine's workers, which stand in for a joined cluster's."""
    import torch

    limit = cluster.max_workers if isinstance(cluster.max_workers, int) else None
    gpus = machine.gpus() if cluster.gpus_per_worker else 0
    workers = max(1, machine.cores() // cluster.cpus_per_worker)
    if gpus:
        memory = int(torch.cuda.get_device_properties(0).total_memory * cluster.gpus_per_worker)
        workers = min(workers, gpus * int(1 / cluster.gpus_per_worker))
        hardware, each = Hardware(workers, "cuda", cluster.cpus_per_worker, memory), f"{cluster.gpus_per_worker:g} GPU"
    else:
        hardware, each = Hardware(workers, "cpu", cluster.cpus_per_worker), f"{cluster.cpus_per_worker} CPU"
    if cluster.where != "local":
        workers = limit or workers
        return replace(hardware, workers=workers), f"at {cluster.where}; the time assumes {workers} of {each}, as here"
    workers = min(workers, limit or workers)
    no_gpu = f", which has no GPU (without_gpu: {cluster.without_gpu})" if cluster.gpus_per_worker and not gpus else ""
    return replace(hardware, workers=workers), f"{workers} of {each} on this machine{no_gpu}"
