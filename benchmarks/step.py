"""One epoch of the stacked trainer against plain PyTorch, side by side. Needs only torch and NumPy.

python -m benchmarks.step [--device cuda] [--pack N] [--tf32]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

import numpy as np
import torch
from torch import nn

from fairsearch.cluster.machine import keep_freed_memory
from fairsearch.metrics.rows import Rows
from fairsearch.training.graphs import Epochs
from fairsearch.training.kernels import linear
from fairsearch.training.methods import METHODS
from fairsearch.training.methods.wfc import WassersteinSettings
from fairsearch.training.problem import GroupSource, Placed, Problem, Split, demonic_source
from fairsearch.training.reference import PlainTrainer, perceptron

# name: (input width, classes, settings, pack size on a CPU, pack size on a GPU)
SHAPES = {
    "paper": (768, 28, WassersteinSettings(), 1, 81),
    "narrow": (384, 2, WassersteinSettings(hidden=64, critic_hidden=64, n_d=10), 18, 162),
}
ROWS = 8192


def seconds(run: Callable[[], object], device: str, at_least: float = 0.4) -> float:
    clock = time.process_time if device == "cpu" else time.perf_counter
    start, calls = clock(), 0
    while clock() - start < at_least:
        run()
        calls += 1
        if device == "cuda":
            torch.cuda.synchronize()
    return (clock() - start) / calls


def operations(width: int, classes: int, settings: WassersteinSettings) -> int:
    """Floating-point operations in the matrix products that an epoch cannot do without."""
    first, second, last = width * settings.hidden, settings.hidden**2, settings.hidden * classes
    half_critic = settings.hidden * settings.critic_hidden
    critic_step = first + second + 4 * half_critic
    classifier_step = 2 * first + 3 * (second + last) + 3 * half_critic
    return 2 * settings.batch_size * (settings.n_c * critic_step + settings.n_d * classifier_step)


def peak(device: str) -> float:
    """Operations a second in a large product, by the fastest routine that the trainer has."""
    size = 1024 if device == "cpu" else 8192
    square = torch.randn(size, size, device=device)
    return 2 * size**3 / min(seconds(lambda: linear(square, square), device) for _ in range(3))


def compare(name: str, device: str, pack: int | None, tf32: bool) -> None:
    width, classes, settings, cpu_pack, gpu_pack = SHAPES[name]
    pack = pack or (cpu_pack if device == "cpu" else gpu_pack)
    rng = np.random.default_rng(0)
    rows = Rows.of_classes(np.arange(ROWS) % classes, np.arange(ROWS) % 2, n_classes=classes, n_groups=2)
    train = Split(rng.normal(size=(ROWS, width)).astype(np.float32), rows)
    demonic = perceptron([width, settings.hidden, settings.hidden, 2], nn.Tanh, 1, 0).float()
    signals = {"last_hidden": demonic[:-1](torch.from_numpy(train.vectors)).detach().numpy()}
    train = replace(train, demonic={demonic_source("default"): GroupSource(rows.membership, signals)})
    data = Placed(Problem(splits={"train": train}), device)
    plain = PlainTrainer(settings, data.tensor(train.vectors), data.tensor(train.labels), demonic.to(device), seed=0)
    members = [replace(settings, lr=settings.lr * (1 + index / pack)) for index in range(pack)]
    precision = "high" if tf32 else "highest"
    torch.set_float32_matmul_precision(precision)
    stacked = Epochs(METHODS["wfc"](members, data, 0))
    if device == "cuda":
        print(f"CUDA graphs: {stacked.use_graph() or 'on'}")
    plain_times, stacked_times = [], []
    for epoch in range(8):  # Alternating, so that a change in the machine's load meets both.
        torch.set_float32_matmul_precision("highest")
        plain_times.append(seconds(partial(plain.run_epoch, epoch), device))
        torch.set_float32_matmul_precision(precision)
        stacked_times.append(seconds(partial(stacked.run, epoch), device) / pack)
    one, other, best = median(plain_times[1:]), median(stacked_times[1:]), peak(device)
    print(
        f"{name}: plain {one * 1e3:.1f} ms an epoch; stacked {other * 1e3:.2f} ms in a pack of {pack}; "
        f"{one / other:.1f} times as fast; {operations(width, classes, settings) / other / best:.0%} "
        f"of the matrix-product peak ({best / 1e9:.0f} GFLOP/s)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--shape", choices=SHAPES)
    parser.add_argument("--pack", type=int)
    parser.add_argument("--tf32", action="store_true", help="for the stacked trainer on CUDA")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()  # As in a worker. Both sides gain from it.
    for name in [arguments.shape] if arguments.shape else SHAPES:
        compare(name, arguments.device, arguments.pack, arguments.tf32)


if __name__ == "__main__":
    main()
