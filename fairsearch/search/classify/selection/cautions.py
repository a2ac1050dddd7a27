"""What a user should know before trusting a ranking."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fairsearch.errors import listed
from fairsearch.metrics.rates import recalls, true_positive_rates
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.lineage import Origin, is_shifted
from fairsearch.search.classify.records import HELD_OUT
from fairsearch.search.classify.selection.judging import counts_of, refusal, unmeasurable
from fairsearch.search.classify.selection.ranking import point
from fairsearch.search.results import Caution

_FAR_BELOW_LUCK = 5
"""In points of a gap."""


def cautions(results: ClassifyResults) -> list[Caution]:
    checks = (
        *(_no_winner, _seeds_missing, _not_shown, _serves_worse, _gap_within_noise, _lost_class, _levelled_down),
        *(_shifts_fit_luck, _small_cells, _weak_guesses, _diverged),
    )
    return [caution for check in checks for caution in check(results)] + list(
        map(Caution, results.header.facts.warnings)
    )


def left_undone(results: ClassifyResults, assessment_error: str | None) -> Iterator[Caution]:
    """What makes a search partial, though none of its configurations failed."""
    if assessment_error:
        yield Caution(f"There are no intervals and no leakage: {assessment_error}. The next `tune` tries again.")
    for entry in results.configurations:
        if error := entry.confirmation_error:
            yield Caution(f"The leaders are not confirmed, since {entry.id} failed on a fresh seed: {error}")


def cannot_measure(reasons: list[str]) -> str:
    return (
        f"The validation rows cannot measure fairness, so nothing is recommended. {' '.join(reasons)} search.folds "
        "measures on the training rows too, and select.groups: estimated on the rows without a sensitive label."
    )


def _no_winner(results: ClassifyResults) -> Iterator[Caution]:
    collapsed = [point(entry.validation)[0] for entry in results.configurations if entry.status == "collapsed"]
    if reasons := unmeasurable(results.rule, results.header.facts):
        yield Caution(cannot_measure(reasons))
    elif results.best is None and results.ranked():
        yield Caution(str(refusal(next(entry for entry in results.ranked() if entry.verdict), results.verdict)))
    elif results.best is None and max(collapsed, default=0) > results.header.facts.constant + 1e-9:
        yield Caution(
            "Every configuration has a seed that gains too little over a constant predictor (select.min_gain)."
        )
    elif results.best is None and collapsed:
        yield Caution(
            f"Nothing does better than {results.rule.measures.target.constant} ({results.header.facts.constant:.1f}), "
            "so there is no winner. Try more epochs, a larger lr, or for lopsided labels balanced_accuracy with "
            "class_weights: balanced."
        )


def _seeds_missing(results: ClassifyResults) -> Iterator[Caution]:
    asked = results.header.settings.search.seeds
    seeds = min((entry.seeds for entry in results.ranked() if entry.origin == Origin.FROZEN), default=asked)
    if results.finished:
        return
    if seeds < asked:
        yield Caution(f"The ranking rests on {seeds} of {asked} seeds. Run `fairsearch tune` again for the others.")
    elif not results.ranked() and any(entry.status == "stopped" for entry in results.configurations):
        yield Caution("No configuration has all its epochs and seeds yet. Run `fairsearch tune` again.")


def _not_shown(results: ClassifyResults) -> Iterator[Caution]:
    if (labels := results.header.facts.labels) and not any(labels.rows.values()):
        yield Caution(
            "No held-out row has a sensitive label, so every fairness here is an estimate between guessed groups, "
            "which nothing has checked. `fairsearch label` chooses the rows to ask about."
        )
    elif results.rule.estimated:
        yield Caution(
            "Most rows' groups are guessed, so every fairness here is an estimate. A poor guess makes it too high. "
            "Only the finalists' intervals are corrected for that, with the rows that have a label."
        )
    if results.best and results.verdict.outcome not in ("pass", None):
        text = f"The winner's verdict is {results.verdict.outcome}, so `export` takes it only with --id."
        yield Caution(text, about_winner=True)


def _serves_worse(results: ClassifyResults) -> Iterator[Caution]:
    if results.best and results.assessment and (found := results.assessment.worse_served):
        lines = [
            f"{each.part!r} {'in texts that name' if each.named else 'in the group'} {each.who!r} "
            f"(from {each.baseline:.0f}% to {each.winner:.0f}%, {each.rows:,} rows)"
            for each in found
        ]
        text = f"For some people, the winner's recall is far below the baseline's: {listed(lines, most=3)}."
        yield Caution(text, about_winner=True)


def _has_recall(results: ClassifyResults) -> bool:
    return true_positive_rates in results.rule.measures.target.rates


def _levelled_down(results: ClassifyResults) -> Iterator[Caution]:
    if not (results.best and results.baseline and _has_recall(results)):
        return
    after, before = (
        true_positive_rates(counts_of(entry, "validation"), results.rule.measures.min_cell).mean(0)
        for entry in (results.best, results.baseline)
    )
    classes = np.flatnonzero(np.fmax.reduce(before) > np.fmin.reduce(before))  # Else none was served better.
    if results.rule.measures.positive is not None:
        classes = classes[classes == results.rule.measures.positive]
    if not len(classes):
        return
    change = (after - before)[:, classes]
    lifted, lowered = (
        change[pick(before[:, classes], 0), np.arange(len(classes))].mean() for pick in (np.nanargmin, np.nanargmax)
    )
    if lowered < -2 and lifted < -0.1 * lowered:
        yield Caution(
            f"The winner is fairer only by serving the better-served groups worse: against the baseline their recall "
            f"changes by {lowered:+.1f} points, and that of the worse-served by {lifted:+.1f}.",
            about_winner=True,
        )


def _lost_class(results: ClassifyResults) -> Iterator[Caution]:
    if results.best and results.baseline and _has_recall(results):
        after, before = (recalls(counts_of(entry, "validation")).mean(0) for entry in (results.best, results.baseline))
        lost = [
            f"{results.header.facts.classes[label]!r} (from {before[label]:.0f}% to {after[label]:.0f}%)"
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
    for split in () if results.rule.estimated else HELD_OUT:
        sizes = facts.sizes(split)[:-1].astype(int)
        cells = [f"{facts.classes[c]} / {facts.groups[g]} ({sizes[g, c]})" for g, c in np.argwhere(sizes < least)]
        if cells:
            yield Caution(
                f"{len(cells)} of {sizes.size} {split} cells {how_small}, so the gap leaves them out: {listed(cells)}."
            )


def _weak_guesses(results: ClassifyResults) -> Iterator[Caution]:
    guesser = results.header.facts.proxy
    if results.rule.estimated and guesser and _is_near_chance(guesser.accuracy, guesser.majority):
        yield Caution(
            f"The groups are guessed near chance ({guesser.accuracy:.1f}% right, against a majority rate "
            f"of {guesser.majority:.1f}%), so the ranking by fairness means little. Label more rows."
        )
    for name, found in results.header.facts.demonic.items():
        if _is_near_chance(found.accuracy, found.majority):
            yield Caution(
                f"The demonic model {name!r} is near chance ({found.accuracy:.1f}% right, against a majority rate "
                f"of {found.majority:.1f}%), so it gives little to be independent of. Give it more rows."
            )


def _is_near_chance(accuracy: float | None, majority: float | None) -> bool:
    return accuracy is not None and majority is not None and accuracy - majority < 0.2 * (100 - majority)


def _gap_within_noise(results: ClassifyResults) -> Iterator[Caution]:
    floor = results.assessment.noise_floor.high if results.assessment else None
    if (
        floor is not None
        and results.baseline is not results.best
        and results.baseline
        and (gap := 100 - (results.baseline.validation["fairness"] or 0)) <= floor
    ):
        yield Caution(
            f"The baseline's gap of {gap:.1f} is within what shuffled groups give on this validation set (up to "
            f"{floor:.1f}), so the ranking by fairness is mostly luck. Bring more validation rows."
        )


def _shifts_fit_luck(results: ClassifyResults) -> Iterator[Caution]:
    floor = results.assessment.noise_floor.mean if results.assessment else None
    if not (floor and results.best and is_shifted(results.best.params)):
        return
    if (gap := 100 - (results.best.validation["fairness"] or 0)) < floor - _FAR_BELOW_LUCK:
        yield Caution(
            f"The winner's shifts are partly fitted to luck. Its gap on validation is {gap:.1f} points, where even a "
            f"perfectly fair model would measure {floor:.1f}. Go by its test scores; select.adjust: false rules shifts "
            "out.",
            about_winner=True,
        )


def _diverged(results: ClassifyResults) -> Iterator[Caution]:
    if count := Counter(entry.status for entry in results.configurations)["diverged"]:
        yield Caution(
            f"{count} of {len(results.configurations)} configurations diverged; their learning rates are too large."
        )
