"""The tables of a search for classifiers."""

from fairsearch.errors import listed
from fairsearch.report.grid import BLANK, Grid, points, setting, span, spread
from fairsearch.report.recommendation import recommendation as recommendation
from fairsearch.report.terms import measure_in_words
from fairsearch.report.view import describe, place, tally, title
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults

_NEEDS = {None: "no", "training": "training", "prediction": "training, prediction"}
_BOTH = ("performance", "fairness")


def measure_name(results: ClassifyResults) -> str:
    return measure_in_words(results.header.settings.select.performance)


def fairness_name(results: ClassifyResults) -> str:
    return "estimated fairness" if results.rule.estimated else "fairness"


def headline(results: ClassifyResults) -> str:
    utopia = results.utopia
    names = measure_name(results), fairness_name(results)
    best = ", ".join(f"{name} {value:.1f}" for name, value in zip(names, (utopia or {}).values(), strict=False))
    point = f"; utopia point: {best}" if utopia else ""
    return f"{title(results)}: {tally(results)}{point}"


def _shown(results: ClassifyResults) -> dict[str, str]:
    """The scores that choose the winner, with their names in words."""
    labels = {"performance": measure_name(results), "fairness": fairness_name(results)}
    return labels | ({"consistency": "consistency"} if results.rule.swapped else {})


def leaderboard(results: ClassifyResults, entries: list[ClassifyConfiguration], *, wide: bool = False) -> Grid:
    shown, varied = _shown(results), results.varied
    labels = [label.replace("estimated", "est.").replace("consistency", "consist.") for label in shown.values()]
    scores = [*(f"val. {label}" for label in labels), "val. DTO", *(f"test {label}" for label in labels)]
    guards = results.rule.measures.target.guards
    scores += map(measure_in_words, guards)
    columns = ["method", *varied] if wide else []
    searches = ["search"] if wide and results.searches else []
    rows = []
    for entry in entries:
        validation, test = entry.validation, entry.test
        numbers = [*(points(validation[name]) for name in shown), points(validation["dto"], 2)]
        numbers += [*(points(test[name]) for name in shown), *(points(validation[name]) for name in guards)]
        settings = [entry.search or BLANK for _ in searches] + [setting(entry.params.get(name)) for name in columns]
        rows.append([place(entry), entry.id, *numbers, *(settings or [describe(entry, varied)])])
    caption = "DTO is the distance to the best performance and the best fairness of any configuration"
    caption += ", and to a consistency of 100" * bool(results.rule.swapped)
    caption += "; lower is better. A * means that no other is better in both performance and fairness."
    if "lowest_recall" in guards:
        caption += f" Lowest recall is the worst {results.rule.measures.target.part}'s, on validation."
    if results.best and results.best.confirmation:
        caption += " The leaders are ordered by their DTO on fresh seeds (search.confirm)."
    return Grid(["rank", "id", *scores, *(searches + columns or ["configuration"])], rows, scores, caption)


def outcome(results: ClassifyResults) -> Grid:
    entries = {role: entry for role, entry in (("winner", results.best), ("baseline", results.baseline)) if entry}
    labels, present = _shown(results), results.header.facts.present

    def line(label: str, cells: list[str], own: str = BLANK) -> list[list[str]]:
        return [[label, *cells, *[own] * bool(present)]] if set(cells) - {BLANK} else []

    rows = line("id", [entry.id for entry in entries.values()])
    for split in ("validation", "test"):
        for name, label in labels.items():
            own = points(getattr(present, split).get(name)) if present else BLANK
            rows += line(f"{split} {label}", [_with_spread(entry, split, name) for entry in entries.values()], own)
            ends = [each.assessment.intervals[split][name] if each.assessment else None for each in entries.values()]
            rows += line("  95% interval", [span(interval) for interval in ends])
        rows += line(f"{split} DTO", [points(getattr(entry, split)["dto"], 2) for entry in entries.values()])
    for name in results.rule.measures.target.guards:
        rows += line(f"test {measure_in_words(name)}", [_with_spread(each, "test", name) for each in entries.values()])
    costs = [each.assessment for each in entries.values()]
    rows += line("size, MB", [points(each.megabytes if each else None) for each in costs])
    rows += line("time per row, ms", [points(each.milliseconds if each else None, 2) for each in costs])
    majority = points(results.assessment.leakage_majority if results.assessment else None)
    rows += line(f"leakage (majority {majority})", [_leakage(entry) for entry in entries.values()])
    header = [*entries, *["present model"] * bool(present)]
    return Grid(["", *header], rows, header, _ties(results))


def _ties(results: ClassifyResults) -> str:
    same = (results.best.id, results.best.params.get("distils")) if results.best else ()
    tied = [each.id for each in results.ranked() if each.assessment and each.assessment.tied_with_best]
    others = listed((id for id in tied if id not in same), most=8)
    return others and f"These rows are too few to tell the winner from {others}."


def finalists_table(results: ClassifyResults) -> Grid | None:
    numbers = [f"test {measure_name(results)}", f"test {fairness_name(results)}", "MB", "ms per row"]
    rows = [
        [
            place(entry),
            entry.id,
            *(points(entry.test[name]) for name in _BOTH),
            points(found.megabytes),
            points(found.milliseconds, 2),
        ]
        for entry in results.configurations
        if (found := entry.assessment) and found.megabytes is not None
    ]
    caption = "What each finalist costs to serve, with its encoder, on one processor core."
    return Grid(["rank", "id", *numbers], rows, numbers, caption) if rows else None


def paper_table(results: ClassifyResults, entries: list[ClassifyConfiguration], by: str | None) -> Grid:
    """The first paper's Table 1: test scores of configurations that validation chose."""
    shown, varied = _shown(results), results.varied
    scores = [*(label.capitalize() for label in shown.values()), "DTO", "Leakage"]
    rows = [
        [
            describe(entry, varied, by),
            *(_with_spread(entry, "test", name) for name in shown),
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
