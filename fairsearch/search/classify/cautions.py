"""What a user should know before trusting a ranking."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.selection import CONSTRAINABLE
from fairsearch.errors import listed
from fairsearch.metrics.rates import recalls
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.ranking import point
from fairsearch.search.classify.records import HELD_OUT
from fairsearch.search.results import Caution, none_meets


def cautions(results: ClassifyResults) -> list[Caution]:
    checks = (_no_winner, _gap_within_noise, _lost_class, _small_cells, _weak_demonic_model, _diverged)
    return [caution for check in checks for caution in check(results)]


def left_undone(results: ClassifyResults, assessment_error: str | None) -> Iterator[Caution]:
    """What makes a search partial, though none of its configurations failed."""
    if assessment_error:
        yield Caution(f"There are no intervals and no leakage: {assessment_error}. The next `tune` tries again.")
    for entry in results.configurations:
        if error := entry.confirmation_error:
            yield Caution(f"The leaders are not confirmed, since {entry.id} failed on a fresh seed: {error}")


def counts_of(entry: ClassifyConfiguration, split: str) -> np.ndarray:
    """[seeds, 3, groups + 1, classes]"""
    return np.array([training.measured.counts[split] for training in entry.trainings])


def _no_winner(results: ClassifyResults) -> Iterator[Caution]:
    collapsed = [point(entry.validation)[0] for entry in results.configurations if entry.status == "collapsed"]
    if results.best is None and results.ranked():
        yield Caution(
            str(none_meets(results.ranked(), parse_constraints(results.header.settings.select.where, CONSTRAINABLE)))
        )
    elif results.best is None and max(collapsed, default=0) > results.header.facts.constant + 1e-9:
        yield Caution(
            "Every configuration has a seed that gains too little over a constant predictor (select.min_gain)."
        )
    elif results.best is None and collapsed:
        yield Caution(
            f"Nothing does better than always giving one class ({results.header.facts.constant:.1f}), so there is no "
            "winner. Try more epochs, a larger lr, or for lopsided labels balanced_accuracy with class_weights: "
            "balanced."
        )


def _lost_class(results: ClassifyResults) -> Iterator[Caution]:
    if results.best and results.baseline:
        after, before = (recalls(counts_of(entry, "validation")).mean(0) for entry in (results.best, results.baseline))
        lost = [
            f"{results.header.facts.classes[label]!r} ({before[label]:.0f}% to {after[label]:.0f}%)"
            for label in np.flatnonzero((after <= before / 2) & (before > 0))
        ]
        if lost:
            can_help = any(entry.validation["lowest_recall"] for entry in results.ranked())
            yield Caution(
                f"The winner has lost half of the baseline's recall of {listed(lost)}. Giving up on a class looks fair"
                f"{'; constrain lowest_recall' if can_help else ', and every configuration misses some class'}.",
                about_winner=True,
            )


def _small_cells(results: ClassifyResults) -> Iterator[Caution]:
    facts, least = results.header.facts, results.header.settings.select.min_cell
    how_small = f"have under {least} rows" if least > 1 else "are empty"
    for split in HELD_OUT:
        sizes = np.array(facts.cells[split])[:-1]
        cells = [f"{facts.classes[c]} / {facts.groups[g]} ({sizes[g, c]})" for g, c in np.argwhere(sizes < least)]
        if cells:
            yield Caution(
                f"{len(cells)} of {sizes.size} {split} cells {how_small} and count in no gap: {listed(cells)}."
            )


def _weak_demonic_model(results: ClassifyResults) -> Iterator[Caution]:
    for name, found in results.header.facts.demonic.items():
        if found.accuracy - found.majority < 0.2 * (100 - found.majority):
            yield Caution(
                f"The demonic model {name!r} is near chance ({found.accuracy:.1f}% right, against a majority rate "
                f"of {found.majority:.1f}%), so it gives little to be independent of. Give it more rows."
            )


def _gap_within_noise(results: ClassifyResults) -> Iterator[Caution]:
    floor = results.assessment.noise_floor.high if results.assessment else None
    if (
        floor is not None
        and results.baseline
        and (gap := 100 - (results.baseline.validation["fairness"] or 0)) <= floor
    ):
        yield Caution(
            f"The baseline's gap of {gap:.1f} is within what shuffled groups give on this validation set (up to "
            f"{floor:.1f}), so the ranking by fairness is mostly luck. Bring more validation rows."
        )


def _diverged(results: ClassifyResults) -> Iterator[Caution]:
    if count := Counter(entry.status for entry in results.configurations)["diverged"]:
        yield Caution(
            f"{count} of {len(results.configurations)} configurations diverged; their learning rates are too large."
        )
