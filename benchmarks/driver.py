"""What the driver spends on a configuration, with real Ray, ledger, ranking and MLflow, and made-up trainings.

    python -m benchmarks.driver [CONFIGURATIONS]...

A pack has 27 members, whose weights are of the paper's size, 1.3 MB each. Times are CPU time.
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
from fairsearch.search.classify.stages.rounds import Rounds
from fairsearch.search.classify.stages.stage import Context
from fairsearch.search.driver import Driver
from fairsearch.search.records import Pack, PackResult, Params

PACK = 27
WEIGHTS = 769 * 300 + 301 * 300 + 301 * 28


def pretend(pack: Pack, params: list[Params], worker: Worker) -> PackResult:
    rng, weights = np.random.default_rng(int(pack.members[0], 16)), save({"weights": np.zeros(WEIGHTS, np.float32)})
    trainings = [
        training(0, pack.seed, 80 + 3 * rng.normal(size=2)).model_copy(update={"id": id, "params": own})
        for id, own in zip(pack.members, params, strict=True)
    ]
    return PackResult(trainings=trainings, weights={id: bytes(bytearray(weights)) for id in pack.members})


def job(stage: Rounds, pack: Pack, states: object, context: Context) -> Job:
    return partial(pretend, pack, [context.ledger.configurations[id] for id in pack.members])


def measure(size: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(2, size=(2, 1000))
    np.savez(folder / "rows.npz", x=rng.normal(size=(1000, 8)), y=labels, g=groups)
    search = {
        "name": "made-up",
        "data": {"path": str(folder / "rows.npz"), "embedding": "x", "label": "y", "sensitive": "g"},
        "space": {"lr": np.linspace(1e-5, 1e-2, size // PACK).tolist(), "beta": list(range(PACK))},
        "search": {"seeds": 1, "baseline": False, "confirm": 0},
        "select": {"finalists": 0},
    }

    marks: dict[str, np.ndarray] = {}
    sent: list[str] = []
    run_packs, record, leave = Driver.run_packs, Driver.record, RayPool.__exit__

    def mark(name: str) -> None:
        """The CPU time so far of the driver's main thread, of its others, and of the process that runs Tune."""
        hosts = [each for child in psutil.Process().children() for each in child.children()]
        main, tune = time.thread_time(), sum(sum(each.cpu_times()[:2]) for each in hosts)
        marks[name] = np.array([main, time.process_time() - main, tune]) * 1000 / size

    def marked(driver: Driver, packs: list[Pack]) -> None:
        mark("planned" if packs else "begun")
        run_packs(driver, packs)
        mark("last result")

    def counted(driver: Driver, pack: Pack, result: PackResult) -> None:
        if not sent:
            mark("first result")
        sent.extend(result.weights)
        record(driver, pack, result)

    def left(pool: RayPool, *_: object) -> None:
        mark("end")
        leave(pool)

    with (
        mock.patch.object(Rounds, "job", job),
        mock.patch.multiple(Driver, run_packs=marked, record=counted),
        mock.patch.object(RayPool, "__exit__", left),
    ):
        fairsearch.tune(search, cluster={"pack_size": PACK}, runs=folder)
    kept = len(list(folder.glob("*/weights/*")))
    print(f"{size:,} configurations; the weights of {len(sent):,} were sent, and of {kept} kept. In ms each:")
    print(f"  planning: {marks['planned'][0] - marks['begun'][0]:.1f}")
    for start, end in (("first result", "last result"), ("last result", "end")):
        main, mlflow, tune = marks[end] - marks[start]
        print(f"  {start} to {end}: {main:.1f} ledger and ranking, {mlflow:.1f} MLflow, {tune:.1f} Tune", flush=True)


def main() -> None:
    for size in map(int, sys.argv[1:] or (1458, 14580)):
        with tempfile.TemporaryDirectory() as folder:
            measure(size, Path(folder))


if __name__ == "__main__":
    main()
