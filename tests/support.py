"""Small data, and ways to run searches on it."""

import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from forked import run_forked
from safetensors.numpy import load

from fairsearch.cluster.jobs import InProcess
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.document import to_yaml
from fairsearch.config.files import open_search
from fairsearch.contracts.toy import skewed
from fairsearch.contracts.toy import toy_problem as toy_problem
from fairsearch.metrics.rows import Rows
from fairsearch.search.driver import Driver
from fairsearch.search.ledger import Ledger, hold
from fairsearch.search.task import Watcher
from fairsearch.search.tasks import task_module
from fairsearch.training.problem import Split

ROOT = Path(__file__).parents[1]

SEARCH = {
    "name": "toy",
    "data": {"path": "toy.csv", "embedding": "embedding", "label": "job", "sensitive": "gender", "split": "split"},
    "demonic": {"rows": 200},
    "model": {
        "epochs": 12,
        "eval_every": 3,
        "n_d": 5,
        "n_c": 2,
        "hidden": 8,
        "critic_hidden": 8,
        "batch_size": 64,
        "critic_lr": 0.01,
        "clamp": 0.3,
    },
    "space": {"lr": [0.01, 0.03], "beta": [0.5, 3]},
    "search": {"seeds": 2, "confirm": 0},
    "select": {"finalists": 0},
}
ENDLESS = ["--set=model.epochs=900000", "--set=model.eval_every=1000", "--set=cluster.checkpoint_minutes=0.02"]


def count(labels, predictions, groups, **sizes):
    return Rows.of_classes(labels, groups, **sizes).tally(predictions)


def split_of(vectors, labels, groups, chances=None, **others):
    rows = Rows.of_classes(labels, groups, n_classes=labels.max() + 1, n_groups=groups.max() + 1)
    return Split(vectors, rows, chances, **others)


def toy_rows():
    vectors, labels, groups = skewed()
    splits = ["train"] * 700 + ["validation"] * 400 + ["test"] * 400
    return [
        {
            "embedding": json.dumps([round(x, 4) for x in vector.tolist()]),
            "job": ["nurse", "surgeon"][label],
            "gender": "FM"[group],
            "split": split,
        }
        for vector, label, group, split in zip(vectors, labels, groups, splits, strict=True)
    ]


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_search(folder, rows=None, **sections):
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "toy.csv", rows or toy_rows())
    (folder / "toy.yaml").write_text(to_yaml(SEARCH | sections))
    return folder / "toy.yaml"


def search(file, overrides=None, *, runs=None, pool=None, cluster=None, track=lambda results: None):
    """A whole search in this process, without Ray and MLflow."""
    document = open_search(file, overrides or {})
    task = task_module(document.values.get("task", "classify"), "task").open_task(
        document, ClusterFile(**(cluster or {}))
    )
    folder = (runs or Path(file).parent / "runs") / task.name
    with hold(folder):
        ledger = Ledger(folder)
        ledger.check_identity(task.task, task.identity())
        return Driver(task, ledger, pool or InProcess(), Watcher(), track).run()


class Spy(InProcess):
    """Records the jobs, and lets a test interfere with each before it runs."""

    def __init__(self, interfere=lambda job, number: None):
        super().__init__()
        self.jobs, self.interfere = [], interfere

    def collect(self):
        ticket, job = self.queue[0]
        self.jobs.append(job)
        if (instead := self.interfere(job, len(self.jobs))) is not None:
            self.queue.popleft()
            return [(ticket, instead)]
        return super().collect()

    @property
    def trained(self):
        return [key for job in self.jobs if hasattr(job, "pack") for key in job.pack.keys()]  # noqa: SIM118


def start_epochs(job):
    return [int(load(job.states[id])["counters"][0]) if id in job.states else 0 for id in job.pack.members]


def ranking(results):
    """What must be the same for two runs of a search."""
    entries = (
        results["configurations"] if isinstance(results, dict) else [each.to_json() for each in results.configurations]
    )
    return [(entry["id"], entry["status"], entry["validation"], entry["test"]) for entry in entries]


class Command:
    """`fairsearch` as a user runs it. With a `prefix` or an `env` it starts a new Python, which is slower."""

    def __init__(self, folder, prefix=()):
        self.folder, self.is_plain, self.prefix = folder, not prefix, [*prefix, sys.executable, "-m", "fairsearch"]

    def __call__(self, *arguments, status=0, env=None):
        words = list(map(str, arguments))
        if self.is_plain and not env:
            done = run_forked(words, self.folder)
        else:
            options = {"cwd": self.folder, "env": os.environ | (env or {}), "timeout": 600}
            done = subprocess.run([*self.prefix, *words], capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def report(self, search="runs/toy", **options):
        return json.loads(self("report", search, "--format", "json", **options).stdout)

    def start(self, *arguments):
        return running([*self.prefix, *map(str, arguments)], cwd=self.folder)


@contextmanager
def running(command, **options):
    """A process that ends with the block, along with those that it started."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **(streams | options)) as process:
        try:
            yield process
        finally:
            for each in family(process) if process.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(signal.SIGKILL)


def family(process):
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def survivors(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if is_alive(process)]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def importing_from(folder):
    """The environment in which a process also finds the modules of `folder`."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def mlflow_runs(runs, uri=None):
    """The parents, and the children."""
    from fairsearch.tracking.store import Store

    client, experiment = Store(Path(runs).absolute(), uri).open()
    found = client.search_runs([experiment], max_results=5000)
    children = [run for run in found if "mlflow.parentRunId" in run.data.tags]
    return [run for run in found if "mlflow.parentRunId" not in run.data.tags], children


@cache
def can_isolate():
    """Whether tests can make network namespaces and trace them. CI must be able to."""
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip", "strace")))
    able = tools and subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode == 0
    assert able or not os.environ.get("CI")
    return able
