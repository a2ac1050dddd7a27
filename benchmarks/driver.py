"""What the driver spends on a configuration, with real Ray, ledger, ranking and MLflow, and made-up trainings.

    python -m benchmarks.driver [CONFIGURATIONS]...

A pack has 27 members, whose weights are of the paper's size, 1.3 MB each. Times are CPU time, without the imports.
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

    marks, sent = [], []
    run_packs, record, leave = Driver.run_packs, Driver.record, RayPool.__exit__

    def mark() -> None:
        """The CPU time so far of the driver's main thread, of its others, and of the process that runs Tune."""
        hosts = [each for child in psutil.Process().children() for each in child.children()]
        main = time.thread_time()
        marks.append(np.array([main, time.process_time() - main, sum(sum(each.cpu_times()[:2]) for each in hosts)]))

    def marked(driver: Driver, packs: list[Pack]) -> None:
        if packs:
            mark()
            run_packs(driver, packs)
            mark()

    def counted(driver: Driver, pack: Pack, result: PackResult) -> None:
        sent.extend(result.weights)
        record(driver, pack, result)

    mark()
    with (
        mock.patch.object(Rounds, "job", job),
        mock.patch.multiple(Driver, run_packs=marked, record=counted),
        mock.patch.object(RayPool, "__exit__", lambda pool, *_: (mark(), leave(pool))[1]),
    ):
        fairsearch.tune(search, cluster={"pack_size": PACK}, runs=folder)
    start, first, last, end = np.array(marks) * 1000 / size
    start[2] = first[2]  # Until then, Ray only starts.
    kept = len(list(folder.glob("*/weights/*")))
    print(f"{size:,} configurations; the weights of {len(sent):,} were sent, and of {kept} kept. In ms each:")
    for when, spent in (("while workers train", last - first), ("before and after", end - start - (last - first))):
        print("  {}: {:.1f} ledger and ranking, {:.1f} MLflow, {:.1f} Tune".format(when, *spent), flush=True)


def main() -> None:
    # The first, small search pays for the imports.
    for size in (2 * PACK, *map(int, sys.argv[1:] or (1458, 14580))):
        with tempfile.TemporaryDirectory() as folder:
            measure(size, Path(folder))


if __name__ == "__main__":
    main()
