"""Why leakage rises with WFC's beta, and when it falls.

python -m benchmarks.leakage DATA [--task bios] [--seeds 2]

The same network is trained with a critic that lags behind it and with one that keeps up, each for independence overall
and within each class. The last epoch is measured, on the test rows.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import torch

from benchmarks.vectors import TABLES, read_problem, train
from fairsearch.training.demonic import choose_rows, train_demonic, with_demonic
from fairsearch.training.leakage import leakage
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.stack import Classifier

BETAS, STEPS, WIDTH = (0, 20, 100), 250, 32
SHARED = {"method": "wfc", "hidden": WIDTH, "critic_hidden": WIDTH, "batch_size": 256, "lr": 3e-3, "clamp": 0.02}
CRITICS = {"lags": {"n_d": 10, "n_c": 5, "critic_lr": 5e-4}, "keeps up": {"n_d": 1, "n_c": 4, "critic_lr": 1e-2}}


def with_300_labels(problem: Problem) -> Problem:
    own = problem.splits["train"]
    rows = choose_rows(own.groups, 300, 0)
    model = train_demonic(own.vectors[rows], own.rows.membership[rows], hidden=WIDTH, seed=0)
    return replace(problem, splits=with_demonic(problem.splits, "default", model, ["last_hidden"]))


def measure(data: Placed, settings: dict[str, object], betas: tuple[int, ...], seed: int) -> list[list[float]]:
    """For each beta: accuracy, fairness, leakage, and the mean deviation of the last hidden layer's units."""
    plain, found = METHODS["ce"], []
    reader, inputs = plain([plain.settings_class()], data, 0), torch.tensor(data.problem.splits["test"].vectors)
    for trained in train(data, [settings | {"beta": beta} for beta in betas], seed):
        classifier = Classifier(trained.shapes, torch.tensor(trained.weights)[None])
        spread = float(classifier.run(inputs)[0].std(1).mean())
        found.append([*data.problem.measures.point(trained.test), leakage(reader, classifier), spread])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the task's file")
    parser.add_argument("--task", default="bios", choices=TABLES)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    data = Placed(with_300_labels(read_problem(options.task, options.data)))
    sizes = data.problem.rows["test"].sizes()[:-1]
    print(f"The class alone gives the group away in {100 * sizes.max(0).sum() / sizes.sum():.1f}% of the test rows.")
    print("| critic | independence | beta | accuracy | fairness | leakage | spread |")
    for index, (critic, independence) in enumerate(product(CRITICS, ("marginal", "conditional"))):
        epochs, betas = STEPS // CRITICS[critic]["n_d"], BETAS[bool(index) :]  # At 0, all four are the same model.
        settings = SHARED | CRITICS[critic] | {"independence": independence, "schedule": "linear"}
        settings |= {"epochs": epochs, "eval_every": epochs}
        means = np.mean([measure(data, settings, betas, seed) for seed in range(options.seeds)], 0)
        for beta, (*scores, spread) in zip(betas, means, strict=True):
            cells = " | ".join(f"{score:.1f}" for score in scores)
            print(f"| {critic} | {independence} | {beta} | {cells} | {spread:.2f} |", flush=True)


if __name__ == "__main__":
    main()
