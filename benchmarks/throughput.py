"""fairsearch against the obvious script, on a slice of the narrow grid, each from a cold start to its exit.

    python -m benchmarks.throughput bios.csv --label profession --sensitive gender --split split

The obvious script runs one Tune trial a configuration on reused actors, in plain PyTorch, with Ray's MLflow
callback. Both sides evaluate and log every 10 epochs, and both read their embeddings from the cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairsearch.cluster.jobs import InProcess
from fairsearch.cluster.machine import cores
from fairsearch.cluster.pool import LOOPBACK, PRIVATE
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.files import open_search
from fairsearch.config.space import settings_of
from fairsearch.progress import silent
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.ledger import Ledger
from fairsearch.training.problem import Problem
from fairsearch.training.reference import PlainTrainer, perceptron

SLICE = {"model.n_d": 10, "model.layer": "last_hidden", "search.baseline": False, "select.finalists": 0}


def trial(config: dict[str, Any], problem: Problem, demonic: torch.nn.Sequential) -> None:
    from ray import tune

    torch.set_num_threads(1)
    train, validation = problem.splits["train"], problem.splits["validation"]
    plain = PlainTrainer(settings_of(config), torch.tensor(train.vectors), torch.tensor(train.labels), demonic, seed=0)
    inputs = torch.tensor(validation.vectors)
    for epoch in range(config["epochs"]):
        plain.run_epoch(epoch)
        if (epoch + 1) % config["eval_every"] == 0:
            with torch.no_grad():
                predictions = plain.classifier(inputs).argmax(1).numpy()
            performance, fairness = problem.measures.point(validation.rows.tally(predictions))
            tune.report({"performance": performance, "fairness": fairness})


def prepare(overrides: dict[str, Any], folder: Path) -> tuple[ClassifyFile, Problem]:
    file = open_search("grid.yaml", overrides).check(ClassifyFile)
    return file, Preparation(file).problem(Ledger(folder / "prepared"), InProcess(), silent)


def obvious(overrides: dict[str, Any], folder: Path) -> None:
    # Like ours, it stays on loopback and spends no time on Tune's other loggers and snapshots.
    os.environ.update(PRIVATE | LOOPBACK, TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_GLOBAL_CHECKPOINT_S="1000000")
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    from fairsearch.cluster.host import start_local
    from fairsearch.tracking.store import quieten

    quieten()
    file, problem = prepare(overrides, folder)
    (space,) = file.subspaces
    demonic = perceptron(
        [problem.splits["train"].vectors.shape[1], *[file.demonic_hidden] * 2, 2], torch.nn.Tanh, 1, 0
    ).float()
    logger = MLflowLoggerCallback(f"sqlite:///{folder}/obvious.db", experiment_name="obvious")
    start_local(num_cpus=cores(), num_gpus=0)
    results = tune.Tuner(
        tune.with_parameters(trial, problem=problem, demonic=demonic),
        param_space=space.point({}) | {name: tune.grid_search(list(values)) for name, values in space.axes.items()},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(folder), verbose=0, callbacks=[logger]),
    ).fit()
    if results.errors or len(results) != space.size:
        raise SystemExit(f"The obvious script failed: {results.errors[:1]}")


def timed(command: list[str], folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    for key in ("label", "sensitive", "split"):
        parser.add_argument(f"--{key}", required=key != "split")
    arguments = parser.parse_args()
    columns = {f"data.{key}": value for key, value in vars(arguments).items() if value and key != "table"}
    overrides = SLICE | columns | {"data.path": str(arguments.table.absolute())}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        size = int(np.sum([space.size for space in prepare(overrides, folder)[0].subspaces]))
        ours = timed(
            ["-m", "fairsearch", "tune", "grid.yaml", *(f"--set={k}={json.dumps(v)}" for k, v in overrides.items())],
            folder,
        )
        call = f"import runpy, pathlib; runpy.run_path({__file__!r})['obvious']({overrides!r}, pathlib.Path({name!r}))"
        theirs = timed(["-c", call], folder)
    print(
        f"{size} configurations: the obvious script {theirs:.0f} s, fairsearch {ours:.0f} s; {theirs / ours:.1f} "
        "times the throughput"
    )


if __name__ == "__main__":
    main()
