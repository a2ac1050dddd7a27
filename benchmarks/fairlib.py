"""The methods that fairsearch shares with fairlib, in both, on the same vectors and with the same budget of tuning.

python -m benchmarks.fairlib DATA --python FAIRLIB_PYTHON [--tasks moji,bios] [--methods adv,inlp] [--rows 3000]

Both train the same network for the same number of steps, and keep the pass that is nearest to (100, 100) on validation.
Each tries six configurations of a method with the first seed. The nearest of those is trained with the other seeds too,
and its mean on the test rows is reported. docs/guides/experiments.md says how to install fairlib.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.vectors import TABLES, read_problem, train
from fairsearch.metrics.dto import checkpoint, dto, utopia
from fairsearch.training.problem import Placed, Problem

Settings = dict[str, Any]
Side = Callable[[list[Settings], int], tuple[np.ndarray, float]]
"""From configurations and a seed: their points [configurations, validation and test, 2], and the CPU seconds."""

HIDDEN, BATCH, PASSES = 64, 128, 8
RATES, SIX_RATES = [1e-3, 3e-3], [1e-4, 2e-4, 5e-4, 1e-3, 3e-3, 1e-2]


def grid(**axes: Any) -> list[Settings]:
    values = (each if isinstance(each, list) else [each] for each in axes.values())
    return [dict(zip(axes, point, strict=True)) for point in product(*values)]


def _contrastive(objective: str) -> list[Settings]:
    points = grid(lr=RATES, FCL=True, FCLObj=objective, fcl_lambda_y=[0.01, 0.1, 1])
    return [each | {"fcl_lambda_g": each["fcl_lambda_y"]} for each in points]


# fairlib's `stratified_y` is our rule by name, but overwrites the counts while it reads them, and so balances poorly.
_BALANCED = {"BT": "Reweighting", "BTObj": "joint"}
OURS = {
    "ce": grid(lr=SIX_RATES),
    "balanced": grid(lr=SIX_RATES),
    "gate": grid(lr=SIX_RATES),
    "adv": grid(lr=RATES, beta=[0.3, 0.6, 1], critic_hidden=HIDDEN, adversaries=1),
    "inlp": grid(lr=1e-3, projections=[2, 3, 4], ridge=1, independence=["marginal", "conditional"]),
    "fairbatch": grid(lr=RATES, alpha=[0.03, 0.1, 0.3]),
    "eo_glb": grid(lr=RATES, beta=[0.1, 0.3, 1]),
    "con_dp": grid(lr=RATES, beta=[0.3, 1, 3]),
    "con_eo": grid(lr=RATES, beta=[0.3, 1, 3]),
}
THEIRS = {
    "ce": grid(lr=SIX_RATES),
    "balanced": grid(lr=SIX_RATES, **_BALANCED),
    "gate": grid(lr=SIX_RATES, gated=True, **_BALANCED),
    "adv": grid(lr=RATES, adv_debiasing=True, adv_lambda=[0.3, 0.6, 1], adv_hidden_size=HIDDEN),
    "inlp": [
        *grid(lr=1e-3, INLP=True, INLP_n=[4, 5, 6]),
        *grid(lr=1e-3, INLP=True, INLP_n=[4, 5, 6], INLP_by_class=True, INLP_discriminator_reweighting="balanced"),
    ],
    "fairbatch": grid(lr=RATES, DyBT="FairBatch", DyBTObj="stratified_y", DyBTalpha=[0.03, 0.1, 0.3]),
    "eo_glb": grid(lr=RATES, DyBT="GroupDifference", DyBTObj="joint", DyBTalpha=[0.1, 0.3, 1]),
    "con_dp": _contrastive("g"),
    "con_eo": _contrastive("EO"),
}


def ours(data: Placed, method: str, configurations: list[Settings], seed: int) -> tuple[np.ndarray, float]:
    steps = -(-len(data.problem.splits["train"].rows) // BATCH)
    shared = {"method": method, "hidden": HIDDEN, "batch_size": BATCH, "epochs": PASSES, "n_d": steps, "eval_every": 1}
    started = time.process_time()
    trained = train(data, [shared | each for each in configurations], seed)
    points = data.problem.measures.point(np.array([[each.validation, each.test] for each in trained]))
    return points, time.process_time() - started


@contextmanager
def theirs(problem: Problem, python: Path) -> Iterator[Side]:
    def point(split: str, predictions: list[int]) -> np.ndarray:
        return problem.measures.point(problem.rows[split].tally(np.array(predictions)))

    def side(configurations: list[Settings], seed: int) -> tuple[np.ndarray, float]:
        kept, seconds = [], 0.0
        for each in configurations:
            print(json.dumps(shared | each | {"base_seed": seed}), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise SystemExit(f"fairlib failed:\n{log.read_text()[-2000:]}")
            answer = json.loads(line)
            curve = np.array([[point("validation", a), point("test", b)] for a, b in answer["checkpoints"]])
            kept.append(curve[nearest(problem, curve)])
            seconds += answer["seconds"]
        return np.array(kept), seconds

    shared = {"emb_size": problem.splits["train"].vectors.shape[1], "hidden_size": HIDDEN, "batch_size": BATCH}
    shared |= {"epochs": PASSES, "num_classes": problem.n_classes, "num_groups": problem.n_groups}
    arrays = {
        f"{name} {letter}": values
        for name, split in problem.splits.items()
        for letter, values in zip("xyg", (split.vectors, split.labels, split.groups), strict=True)
    }
    with tempfile.TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("w") as errors:
        np.savez(path := Path(scratch, "rows.npz"), **arrays)
        # -P keeps this folder off the path, where this file would pass for fairlib.
        command, pipe = [python, "-P", Path(__file__).with_name("in_fairlib.py"), path], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, text=True) as process:
            yield side


def nearest(problem: Problem, points: np.ndarray) -> int:
    return checkpoint(points[:, 0], constant=problem.constant_performance(), min_gain=problem.min_gain)


def tuned(side: Side, configurations: list[Settings], problem: Problem, seeds: int) -> Settings:
    points, seconds = side(configurations, 0)
    best = nearest(problem, points)
    others = [side([configurations[best]], seed) for seed in range(1, seeds)]
    tests = [points[best, 1], *(found[0, 1] for found, _ in others)]
    return {
        "chosen": configurations[best],
        "test": np.array(tests).tolist(),
        "seconds": seconds + sum(spent for _, spent in others),
        "tried": points[:, 0].round(1).tolist(),
    }


def compare(task: str, options: argparse.Namespace, kept: Path) -> None:
    problem, found = read_problem(task, options.data, options.rows), {}
    with theirs(problem, options.python) as in_fairlib:
        for method in options.methods.split(","):
            sides = {"fairsearch": (partial(ours, Placed(problem), method), OURS), "fairlib": (in_fairlib, THEIRS)}
            for name, (side, spaces) in sides.items():
                if not (file := kept / f"{task} {options.rows} {options.seeds} {method} {name}.json").exists():
                    file.write_text(json.dumps(tuned(side, spaces[method], problem, options.seeds)))
                found.setdefault(method, []).append(json.loads(file.read_text()))
    target = utopia([np.mean(each["test"], 0) for both in found.values() for each in both])
    print(f"\n| {task}, utopia {target.round(1)} | fairsearch | DTO | fairlib | DTO | CPU seconds |")
    for method, both in found.items():
        cells = ["{:.1f} / {:.1f} | {:.1f}".format(*(mean := np.mean(e["test"], 0)), dto(mean, target)) for e in both]
        print(f"| `{method}` | {' | '.join(cells)} | {both[0]['seconds']:.1f}, {both[1]['seconds']:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the tasks' files")
    parser.add_argument("--python", type=Path, required=True, help="of an environment that has fairlib")
    parser.add_argument("--tasks", default=",".join(TABLES))
    parser.add_argument("--methods", default=",".join(OURS))
    parser.add_argument("--rows", type=int, help="a sample of so many, of each of the table's own splits")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep each method's results here, and reuse those that are there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (kept := options.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in options.tasks.split(","):
            compare(name, options, kept)


if __name__ == "__main__":
    main()
