"""The words and tables for a search for classifiers."""

from fairsearch.errors import listed
from fairsearch.report.grid import BLANK, Grid, points, setting, span, spread
from fairsearch.report.view import describe, place, tally
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults

_NEEDS = {None: "no", "training": "training", "prediction": "training, prediction"}
_BOTH = ("performance", "fairness")


def measure_name(results: ClassifyResults) -> str:
    return results.header.settings.select.performance.replace("_", " ").replace("f1", "F1")


def headline(results: ClassifyResults) -> str:
    utopia = results.utopia
    point = (
        f"; utopia point: {measure_name(results)} {utopia['performance']:.1f}, fairness {utopia['fairness']:.1f}"
        if utopia
        else ""
    )
    return f"{results.name}{' (synthetic data)' if results.header.facts.synthetic else ''}: {tally(results)}{point}"


def recommendation(results: ClassifyResults) -> list[str]:
    best, baseline, measure = results.best, results.baseline, measure_name(results)
    if best is None:
        return ["No configuration can be recommended."]
    sentences = [f"Take {best.id}: {describe(best, results.varied)}."]
    if best.test["performance"] is not None:
        sentences.append(
            f"On the test split, which chose nothing, its {measure} is {points(best.test['performance'])} "
            f"and its fairness {points(best.test['fairness'])}."
        )
    if baseline is best:
        sentences.append("That is the cross-entropy baseline itself: nothing found a better trade-off.")
    elif best.params["method"] == "ce":
        sentences.append("That is plain cross-entropy too: no method for fairness found a better trade-off.")
    elif baseline and None not in [entry.test[name] for entry in (best, baseline) for name in _BOTH]:
        gains = results.assessment.best_minus_baseline if results.assessment else None
        paired = gains["test"] if gains else {}
        changes = []
        for name, label in (("fairness", "fairness"), ("performance", measure)):
            change = (best.test[name] or 0) - (baseline.test[name] or 0)
            changes.append(
                f"{label} {change:+.1f} points" + (f" (95% interval {span(paired[name])})" if paired else "")
            )
        sentences.append(f"Against plain cross-entropy ({baseline.id}): {' and '.join(changes)}.")
    if best.test["fairness"] is not None and (fall := (best.validation["fairness"] or 0) - best.test["fairness"]) > 1:
        sentences.append(
            f"Its validation fairness is {fall:.1f} points higher; the best of many scores is partly luck, so expect "
            "the test figure."
        )
    finalists = [(entry.id, entry.assessment) for entry in results.ranked() if entry.assessment and entry is not best]
    others = [(id, found) for id, found in finalists if found.tied_with_best is not None]
    if tied := [id for id, found in others if found.tied_with_best]:
        sentences.append(
            f"{len(tied)} of the {len(others)} other finalists cannot be told from it: {listed(tied, most=8)}."
        )
    if best.needs_groups == "prediction":
        sentences.append("It needs each row's sensitive attribute at prediction.")
    return sentences


def leaderboard(results: ClassifyResults, entries: list[ClassifyConfiguration], *, wide: bool = False) -> Grid:
    measure, varied = measure_name(results), results.varied
    scores = [f"val. {measure}", "val. fairness", "val. DTO", f"test {measure}", "test fairness", "lowest recall"]
    columns = ["method", *varied] if wide else []
    searches = ["search"] if wide and results.searches else []
    rows = []
    for entry in entries:
        validation, test = entry.validation, entry.test
        numbers = [*(points(validation[name]) for name in _BOTH), points(validation["dto"], 2)]
        numbers += [*(points(test[name]) for name in _BOTH), points(validation["lowest_recall"])]
        settings = [entry.search or BLANK for _ in searches] + [setting(entry.params.get(name)) for name in columns]
        rows.append([place(entry), entry.id, *numbers, *(settings or [describe(entry, varied)])])
    caption = "* on the Pareto front. Lowest recall is the worst class's, on validation."
    if results.best and results.best.confirmation:
        caption += " The leaders are ordered by their DTO on fresh seeds (search.confirm)."
    return Grid(["rank", "id", *scores, *(searches + columns or ["configuration"])], rows, scores, caption)


def outcome(results: ClassifyResults) -> Grid:
    entries = {role: entry for role, entry in (("winner", results.best), ("baseline", results.baseline)) if entry}
    labels = {"performance": measure_name(results), "fairness": "fairness"}

    def line(label: str, cells: list[str]) -> list[list[str]]:
        return [[label, *cells]] if set(cells) - {BLANK} else []

    rows = line("id", [entry.id for entry in entries.values()])
    for split in ("validation", "test"):
        for name, label in labels.items():
            rows += line(f"{split} {label}", [_with_spread(entry, split, name) for entry in entries.values()])
            if split == "test":
                intervals = [
                    each.assessment.intervals[split][name] if each.assessment else None for each in entries.values()
                ]
                rows += line("  95% interval", [span(interval) for interval in intervals])
        rows += line(f"{split} DTO", [points(getattr(entry, split)["dto"], 2) for entry in entries.values()])
    rows += line("lowest test recall", [_with_spread(entry, "test", "lowest_recall") for entry in entries.values()])
    majority = points(results.assessment.leakage_majority if results.assessment else None)
    rows += line(f"leakage (majority {majority})", [_leakage(entry) for entry in entries.values()])
    return Grid(["", *entries], rows, list(entries))


def paper_table(results: ClassifyResults, entries: list[ClassifyConfiguration], by: str | None) -> Grid:
    """The first paper's Table 1: test scores of configurations that validation chose."""
    scores, varied = [measure_name(results).capitalize(), "Fairness", "DTO", "Leakage"], results.varied
    rows = [
        [
            describe(entry, varied, by),
            *(_with_spread(entry, "test", name) for name in _BOTH),
            points(entry.test["dto"], 2),
            _leakage(entry),
            _NEEDS[entry.needs_groups],
            entry.id if entry.status == "complete" else f"{entry.id} ({entry.status})",
        ]
        for entry in entries
    ]
    seeds, data = results.header.settings.search.seeds, ", on synthetic data" if results.header.facts.synthetic else ""
    caption = (
        f"Test scores{data}: mean ± deviation over {seeds} seeds, in the order of validation DTO."
        if seeds > 1
        else f"Test scores{data}, from one seed, in the order of validation DTO."
    )
    if by and (stopped := _only_stopped(results, by)):
        caption += f" None was trained to its end with {by} {listed(stopped)}."
    if results.utopia:
        caption += f" Utopia point: ({results.utopia['performance']:.1f}, {results.utopia['fairness']:.1f})."
    return Grid([by or "Model", *scores, "Needs every group label", "id"], rows, scores, caption)


def _only_stopped(results: ClassifyResults, key: str) -> list[str]:
    values = [(setting(entry.params[key]), entry.status) for entry in results.configurations if key in entry.params]
    return sorted({value for value, _ in values} - {value for value, status in values if status != "stopped"})


def _with_spread(entry: ClassifyConfiguration, split: str, name: str) -> str:
    return spread(getattr(entry, split)[name], entry.std[split][name])


def _leakage(entry: ClassifyConfiguration) -> str:
    return spread(entry.assessment.leakage, entry.assessment.leakage_std) if entry.assessment else BLANK
