"""The packs of the search that `init` writes, against one plain PyTorch model at a time, on one core.

python -m benchmarks.first_step
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmarks.step import ROWS, seconds
from fairsearch.cluster.machine import keep_freed_memory
from fairsearch.metrics.rows import Rows
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem, Split
from fairsearch.training.reference import PlainTrainer, perceptron

WIDTH = 384
COMMON = {"n_d": 10, "batch_size": 512, "standardise": True, "weight_decay": 0.1}
NETWORK = {"hidden_layers": 1, "hidden": 64, "dropout": 0.2}
CRITIC = {"signal": "estimated", "independence": "conditional", "n_c": 3, "critic_hidden": 32, "layer": "logits"}
PACKS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "linear balanced": ("balanced", 16, {"hidden_layers": 0}),
    "balanced with a hidden layer": ("balanced", 4, NETWORK),
    "soft_gap with a hidden layer": ("soft_gap", 2, NETWORK),
    "linear wfc": ("wfc", 2, {"hidden_layers": 0} | CRITIC),
}


def plain_epoch(name: str, settings: Any, data: Placed) -> Callable[[], None]:
    """On inputs that were standardised beforehand, which the packs do at each step."""
    train = data.problem.splits["train"]
    inputs, labels, groups = map(data.tensor, (train.vectors, train.labels, train.groups))
    if name == "wfc":
        demonic = perceptron([WIDTH, 2], nn.Tanh, 1, 0).float()
        return partial(PlainTrainer(settings, inputs, labels, demonic, seed=0).run_epoch, 0)
    layers = perceptron([WIDTH, *[settings.hidden] * settings.hidden_layers, 2], nn.Tanh, 0, 0).float()
    model, cells = (
        nn.Sequential(nn.Dropout(settings.dropout), layers),
        nn.functional.one_hot(2 * labels + groups).float(),
    )
    adam, weights = torch.optim.Adam(model.parameters(), weight_decay=settings.weight_decay), 1 + groups.float()

    def run() -> None:
        for rows in torch.randint(ROWS, (settings.n_d, settings.batch_size)):
            losses = nn.functional.cross_entropy(model(inputs[rows]), labels[rows], reduction="none")
            if name == "soft_gap":
                recalls = (-losses).exp() @ cells[rows] / cells[rows].sum(0)
                loss = losses.mean() + settings.beta * recalls.view(2, 2).diff().square().mean()
            else:
                loss = (losses * weights[rows]).mean()
            adam.zero_grad()
            loss.backward()
            adam.step()

    return run


def main() -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    rng = np.random.default_rng(0)
    train = Split(
        rng.standard_normal((ROWS, WIDTH), np.float32),
        Rows.of_classes(*rng.integers(2, size=(2, ROWS)), n_classes=2, n_groups=2),
        np.full((ROWS, 2, 2), 0.5),
    )
    data = Placed(Problem(splits={"train": train}))
    for title, (name, size, own) in PACKS.items():
        settings = METHODS[name].settings_class(**COMMON, **own)
        pack = Epochs(METHODS[name]([replace(settings, lr=1e-4 * (1 + index)) for index in range(size)], data, 0))
        runs = plain_epoch(name, settings, data), partial(pack.run, 0)
        plain, stacked = map(median, zip(*([seconds(run, "cpu", 0.2) for run in runs] for _ in range(5)), strict=True))
        print(
            f"{title}: plain {plain * 1e3:.1f} ms an epoch; stacked {stacked / size * 1e3:.2f} ms in a pack of {size}; "
            f"{plain * size / stacked:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
