"""The words and tables for a search for policy scorers."""

from fairsearch.report.grid import Grid, points, span
from fairsearch.report.view import describe, place, tally
from fairsearch.search.policies.entries import PoliciesConfiguration, PoliciesResults

_NAMES = {
    "macro_precision": "macro P",
    "macro_recall": "macro R",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "AP",
    "precision": "policy P",
    "recall": "policy R",
    "positive_f1": "policy F1",
}


def headline(results: PoliciesResults) -> str:
    facts = results.header.facts
    return f"{results.name}: {tally(results)}; {facts.policies:,} policies in {facts.rows:,} rows"


def recommendation(results: PoliciesResults) -> list[str]:
    if (best := results.best) is None:
        return ["No scorer can be recommended."]
    sentences = [
        f"Recommended: {best.id}, {describe(best, results.varied)}, at the threshold {best.params['threshold']:.3g}.",
        f"{_tested(results)}, it finds {best.test['recall']:.0f}% of the policies, and {best.test['precision']:.0f}% "
        f"of its hits are policies (F1 {best.test['f1']:.1f}).",
    ]
    if selected := results.selected:
        sentences.append(
            f"With the scorer too chosen without each fold, F1 is {selected.test['f1']:.1f}; expect that figure."
        )
    if results.baseline and results.baseline is not best:
        sentences.append(f"Plain keywords reach an F1 of {results.baseline.test['f1']:.1f}.")
    return sentences


def leaderboard(results: PoliciesResults, entries: list[PoliciesConfiguration], *, wide: bool = False) -> Grid:
    metric, varied = results.header.settings.select.metric, results.varied
    shown = list(_NAMES) if wide else ["f1", "auc", "average_precision", "precision", "recall"]
    numbers = ["threshold", f"val. {_NAMES[metric]}", *(_NAMES[name] for name in shown)]
    rows = [
        [
            place(entry),
            entry.id,
            points(entry.params["threshold"], 3),
            points(entry.validation[metric]),
            *(points(entry.test[name]) for name in shown),
            describe(entry, varied),
        ]
        for entry in entries
    ]
    return Grid(
        ["rank", "id", *numbers, "variant"],
        rows,
        numbers,
        f"Ranked on validation. The other scores: {_tested(results).lower()}.",
    )


def outcome(results: PoliciesResults) -> Grid:
    return paper_table(results, results.best_by("scorer"), "scorer")


def paper_table(results: PoliciesResults, entries: list[PoliciesConfiguration], by: str | None) -> Grid:
    """The second paper's Table 1, with intervals and average precision."""
    varied = results.varied

    def with_interval(entry: PoliciesConfiguration, name: str) -> str:
        ends = entry.intervals.get(name)
        return points(entry.test[name]) + (f" ({span(ends, digits=0)})" if ends and None not in ends else "")

    rows = [
        [
            describe(entry, varied, by) + ("" if entry.rank else f" ({entry.status})"),
            *(points(entry.test[name]) for name in ("macro_precision", "macro_recall")),
            *(with_interval(entry, name) for name in ("f1", "auc", "average_precision")),
        ]
        for entry in entries
    ]
    numbers = [_NAMES[name] for name in list(_NAMES)[:5]]
    caption = f"{_tested(results)}, with 95% intervals. F1 is the harmonic mean of macro precision and macro recall."
    return Grid([by or "variant", *numbers], rows, numbers, caption)


def _tested(results: PoliciesResults) -> str:
    folds = results.header.settings.data.folds
    return f"Pooled over {folds} held-out folds" if folds else "On the test rows"
