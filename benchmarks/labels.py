"""How well a few sensitive labels measure a fixed model's gap, over many draws of the labels.

python -m benchmarks.labels DATA_FOLDER [--tasks bios,tweets] [--draws 100]

The truth is the fairness with every row labelled. The models are logistic regressions, predicted out of fold.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rivals import Rows
from benchmarks.tasks import Task
from fairsearch.metrics.correction import Guessed, correct, corrected_estimate, draw, worth_asking
from fairsearch.metrics.counts import UNKNOWN, count, count_shares
from fairsearch.metrics.estimates import Interval
from fairsearch.metrics.measures import tpr_gap
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.search.classify.proxy_fit import fit_proxy
from fairsearch.training.problem import Split

LABELS, AT_FIRST = 300, 100


def models(task: Task) -> dict[str, np.ndarray]:
    scaled = (task.vectors - task.vectors.mean(0)) / np.maximum(task.vectors.std(0), 1e-4)
    rows = Rows(scaled, task.labels, task.groups, task.measures)
    cells = count(task.labels, task.labels, task.groups, **task.sizes)[0, :-1]
    weights = (cells.mean(0) / cells)[task.groups, task.labels]
    return {"plain": rows.held_out(0.001, weights**0), "reweighted": rows.held_out(0.001, weights)}


def guess(task: Task, groups: np.ndarray) -> Split:
    rows = Split(task.vectors, task.labels, groups)
    return replace(rows, chances=fit_proxy(rows, **task.sizes).chances)


def with_chosen(task: Task, first: Split, predictions: np.ndarray, rng: np.random.Generator) -> tuple[Split, Guessed]:
    """As `fairsearch label` draws them, and `tune` takes them in."""
    known = Guessed.at_random(task.labels, first.guessed, first.groups.copy())
    chances = worth_asking(known, predictions, tpr_gap, len(task.classes), LABELS - AT_FIRST)
    drawn = draw(chances, rng)
    known.groups[drawn], known.draws[drawn], known.chances[drawn] = task.groups[drawn], 1, chances[drawn]
    rows = guess(task, known.groups)
    return rows, replace(known, guessed=rows.guessed)


def estimates(
    task: Task, predictions: np.ndarray, at_random: Split, chosen: tuple[Split, Guessed]
) -> Iterator[tuple[str, np.ndarray, Interval]]:
    """Each way to measure, with its recalls [groups, classes] and its interval for fairness, if it has one."""
    alone = count(task.labels, predictions, at_random.groups, **task.sizes)
    yield f"{LABELS} random rows alone", true_positive_rates(alone, 1), [None, None]
    ways = {
        f"{LABELS} random": (at_random, Guessed.at_random(task.labels, at_random.guessed, at_random.groups)),
        f"{AT_FIRST} random and {LABELS - AT_FIRST} chosen": chosen,
    }
    for way, (rows, known) in ways.items():
        assert (known.groups != UNKNOWN).sum() == LABELS
        guessed = count_shares(task.labels, predictions, rows.shares, n_classes=len(task.classes))
        corrected = correct(known, predictions, len(task.classes))
        yield f"{way}, and guesses", true_positive_rates(guessed, 1), [None, None]
        yield f"{way}, corrected", corrected[0, 0], corrected_estimate(corrected, guessed, tpr_gap, 10).interval()


def measure(task: Task, draws: int) -> None:
    every_row, fixed = np.arange(len(task.labels)), models(task)
    found: dict[tuple[str, str], list[list[float]]] = {}
    for index in range(draws):
        at_random, first = (guess(task, task.few_groups(every_row, size, index)) for size in (LABELS, AT_FIRST))
        for model, predictions in fixed.items():
            counts = count(task.labels, predictions, task.groups, **task.sizes)
            true_gaps, truth = np.diff(true_positive_rates(counts, 1), axis=0), tpr_gap(counts, 10)
            chosen = with_chosen(task, first, predictions, np.random.default_rng([1, index]))
            for way, rates, (low, high) in estimates(task, predictions, at_random, chosen):
                error = np.nanmean((np.diff(rates, axis=0) - true_gaps) ** 2)
                holds, width = (np.nan, np.nan) if low is None or high is None else (low <= truth <= high, high - low)
                found.setdefault((model, way), []).append([error, holds, width])
    print(f"| {task.name} | labels | error of the recall gaps | coverage | median width |")
    for (model, way), values in found.items():
        errors, holds, widths = np.array(values, float).T
        print(
            f"| {model} | {way} | {np.sqrt(errors.mean()):.1f} | {100 * holds.mean():.0f} | {np.median(widths):.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the tasks' files")
    parser.add_argument("--tasks", default="bios,tweets")
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args()
    for name in options.tasks.split(","):
        measure(Task(name, options.data), options.draws)


if __name__ == "__main__":
    main()
