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
from fairsearch.metrics.estimates import Interval
from fairsearch.metrics.gaps import tpr_gap
from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.search.classify.groups.fitting import fit_guess
from fairsearch.training.problem import Split

LABELS, AT_FIRST = 300, 100


def models(task: Task) -> dict[str, np.ndarray]:
    scaled = (task.vectors - task.vectors.mean(0)) / np.maximum(task.vectors.std(0), 1e-4)
    rows = Rows(scaled, task.labels, task.groups, task.measures)
    cells = task.rows.sizes()[:-1]
    weights = (cells.mean(0) / cells)[task.groups, task.labels]
    return {"plain": rows.held_out(0.001, weights**0), "reweighted": rows.held_out(0.001, weights)}


def guess(task: Task, groups: np.ndarray) -> Guessed:
    rows = task.rows.regrouped(Membership.of(groups, task.rows.n_groups))
    return Guessed.at_random(rows, Split(task.vectors, rows, fit_guess(task.vectors, rows).chances).guess)


def with_chosen(task: Task, first: Guessed, predictions: np.ndarray, rng: np.random.Generator) -> Guessed:
    """As `fairsearch label` draws them, and `tune` takes them in."""
    probabilities = worth_asking(first, predictions, tpr_gap, LABELS - AT_FIRST)
    drawn = np.isin(np.arange(len(predictions)), draw(probabilities, rng))
    known = guess(task, np.where(drawn, task.groups, first.rows.membership.codes))
    return replace(known, draws=1 * drawn, probabilities=np.where(drawn, probabilities, first.probabilities))


def estimates(
    task: Task, predictions: np.ndarray, at_random: Guessed, chosen: Guessed
) -> Iterator[tuple[str, np.ndarray, Interval]]:
    """Each way to measure, with its recalls [groups, classes] and its interval for fairness, if it has one."""
    yield f"{LABELS} random rows alone", true_positive_rates(at_random.rows.tally(predictions), 1), [None, None]
    for way, known in {
        f"{LABELS} random": at_random,
        f"{AT_FIRST} random and {LABELS - AT_FIRST} chosen": chosen,
    }.items():
        assert known.rows.membership.labelled.sum() == LABELS
        guessed, corrected = known.filled.tally(predictions), correct(known, predictions)
        yield f"{way}, and guesses", true_positive_rates(guessed, 1), [None, None]
        yield (
            f"{way}, corrected",
            corrected[0, 0],
            corrected_estimate(corrected, guessed, tpr_gap, task.measures).interval(),
        )


def measure(task: Task, draws: int) -> None:
    every_row, fixed = np.arange(len(task.labels)), models(task)
    found: dict[tuple[str, str], list[list[float]]] = {}
    for index in range(draws):
        at_random, first = (guess(task, task.few_groups(every_row, size, index)) for size in (LABELS, AT_FIRST))
        for model, predictions in fixed.items():
            counts = task.rows.tally(predictions)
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
