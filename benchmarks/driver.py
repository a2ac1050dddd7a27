"""What the driver spends on a configuration, with real Ray, ledger, ranking and MLflow, and made-up trainings.

    python -m benchmarks.driver [CONFIGURATIONS]...

A pack has 27 members, whose weights are 100 kB each. Times are CPU time, and include the start.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from safetensors.numpy import save

import fairsearch
from benchmarks.made_up import training
from fairsearch.cluster.jobs import Job, Worker
from fairsearch.cluster.pool import RayPool
from fairsearch.search.classify.task import ClassifyTask
from fairsearch.search.records import Pack, PackResult, Params

PACK = 27


def pretend(pack: Pack, params: list[Params], worker: Worker) -> PackResult:
    rng, weights = np.random.default_rng(int(pack.members[0], 16)), save({"weights": np.zeros(25_000, np.float32)})
    trainings = [
        training(0, pack.seed, 80 + 3 * rng.normal(size=2)).model_copy(update={"id": id, "params": own})
        for id, own in zip(pack.members, params, strict=True)
    ]
    return PackResult(trainings=trainings, weights=dict.fromkeys(pack.members, weights))


def job(task: ClassifyTask, pack: Pack, states: object) -> Job:
    return partial(pretend, pack, [task.ledger.configurations[id] for id in pack.members])


def measure(size: int, folder: Path) -> None:
    rng, host, leave = np.random.default_rng(0), [], RayPool.__exit__
    labels, groups = rng.integers(2, size=(2, 1000))
    np.savez(folder / "rows.npz", x=rng.normal(size=(1000, 8)), y=labels, g=groups)
    search = {
        "name": "made-up",
        "data": {"path": str(folder / "rows.npz"), "embedding": "x", "label": "y", "sensitive": "g"},
        "space": {"lr": np.linspace(1e-5, 1e-2, size // PACK).tolist(), "beta": list(range(PACK))},
        "search": {"seeds": 1, "baseline": False, "confirm": 0},
        "select": {"finalists": 0},
    }

    def note_host(pool: RayPool, *_: object) -> None:
        host.extend(sum(each.cpu_times()[:2]) for child in psutil.Process().children() for each in child.children())
        leave(pool)

    began = time.monotonic(), time.process_time(), time.thread_time()
    with mock.patch.object(ClassifyTask, "job", job), mock.patch.object(RayPool, "__exit__", note_host):
        fairsearch.tune(search, cluster={"pack_size": PACK}, runs=folder)
    wall, process, main = np.subtract((time.monotonic(), time.process_time(), time.thread_time()), began) * 1000 / size
    print(
        f"{size:,} configurations, in ms each: {main:.1f} ledger and ranking, {process - main:.1f} MLflow, "
        f"{sum(host) * 1000 / size:.1f} Tune; {wall:.1f} by the clock, or {wall * PACK:.0f} a pack",
        flush=True,
    )


def main() -> None:
    # The first, small search pays for the imports.
    for size in (2 * PACK, *map(int, sys.argv[1:] or (1458, 14580))):
        with tempfile.TemporaryDirectory() as folder:
            measure(size, Path(folder))


if __name__ == "__main__":
    main()
