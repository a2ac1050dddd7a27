"""The words and tables for a search for classifiers."""

from collections.abc import Iterator
from dataclasses import replace

from fairsearch.errors import listed
from fairsearch.report.grid import BLANK, Grid, points, setting, span, spread
from fairsearch.report.repair import changes_in_words
from fairsearch.report.terms import measure_in_words
from fairsearch.report.view import describe, place, tally
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import Origin
from fairsearch.search.classify.records import MOST_TESTED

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
    return f"{results.name}{' (synthetic data)' if results.header.facts.synthetic else ''}: {tally(results)}{point}"


def verdict_lines(results: ClassifyResults) -> list[str]:
    verdicts = {"the test rows, which chose nothing": results.test_verdict, "validation": results.verdicts.validation}
    return [f"Verdict on {rows}: {each.outcome}. {each.reason}" for rows, each in verdicts.items() if each.outcome]


def recommendation(results: ClassifyResults) -> list[str]:
    best, baseline, measure = results.best, results.baseline, measure_name(results)
    verdicts = verdict_lines(results)
    if best is None:
        return [*verdicts, "No configuration can be recommended."]
    verb = "Do not take" if results.verdict.outcome == "fail" else "Take"
    sentences = [*verdicts, f"{verb} {best.id}: {_in_words(results, best)}.", *_on_test(results, best)]
    is_repair = results.header.settings.is_repair
    if baseline is best and is_repair:
        sentences.append("No repair was measurably better, for the answers that it changed.")
    elif baseline is best:
        sentences.append("That is the cross-entropy baseline itself: nothing found a measurably better trade-off.")
    elif (best.params["method"], best.origin) == ("ce", Origin.FROZEN) and not ("pairing" in best.params or is_repair):
        sentences.append("That is plain cross-entropy too: no method for fairness found a better trade-off.")
    elif baseline and None not in [entry.test[name] for entry in (best, baseline) for name in _BOTH]:
        gains = results.assessment.best_minus_baseline if results.assessment else None
        paired = gains["test"] if gains else {}
        changes = []
        for name, label in (("fairness", fairness_name(results)), ("performance", measure)):
            change = (best.test[name] or 0) - (baseline.test[name] or 0)
            changes.append(
                f"{label} {change:+.1f} points"
                + (f" (95% interval {span(paired[name])})" if paired and None not in paired[name] else "")
            )
        plain = "the present model" if is_repair else "plain cross-entropy"
        sentences.append(f"Against {plain} ({baseline.id}): {' and '.join(changes)}.")
    if results.changes and baseline is not best:
        sentences.append(changes_in_words(results.changes))
    if present := results.header.facts.present:
        sentences.append(
            f"Your present model ({present.column}) has {measure} {points(present.test['performance'])} and "
            f"{fairness_name(results)} {points(present.test['fairness'])} on the same rows."
        )
    finalists = [
        (entry.id, entry.assessment)
        for entry in results.ranked()
        if entry.assessment and entry.id not in (best.id, best.params.get("distils"))
    ]
    others = [(id, found) for id, found in finalists if found.tied_with_best is not None]
    if tied := [id for id, found in others if found.tied_with_best]:
        sentences.append(
            f"{len(tied)} of the {len(others)} other finalists cannot be told from it: {listed(tied, most=8)}."
        )
    if best.needs_groups == "prediction":
        sentences.append("It needs each row's sensitive attribute at prediction.")
    return sentences


def _in_words(results: ClassifyResults, entry: ClassifyConfiguration) -> str:
    params = entry.params
    if entry.origin == Origin.DISTILLED:
        return f"one network, trained to imitate {_in_words(results, _part(results, entry, params['distils']))}"
    if entry.origin == Origin.SHIFTED:
        base = _in_words(results, _part(results, entry, params["adjusts"]))
        return f"{base}, with its scores shifted by guessed groups (adjust={setting(params['adjust'])})"
    if entry.origin == Origin.MEAN:
        members = [_part(results, entry, id) for id in params["members"]]
        tuned = " fine-tuned" * (members[0].origin == Origin.TUNED)
        on = f" on {setting(params['encoder'])}" if "encoder" in params else ""
        named = ", ".join(f"{each.params['method']} {each.id}" for each in members)
        return f"the mean of {len(members)}{tuned} models ({named}){on}"
    own = describe(entry, [name for name in results.varied if not name.startswith("finetune_")])
    return (
        own
        if entry.origin == Origin.FROZEN
        else f"{own}, with the encoder's top {params['finetune_layers']} layers trained"
    )


def _part(results: ClassifyResults, entry: ClassifyConfiguration, id: str) -> ClassifyConfiguration:
    """Its part from the same search. A damaged ledger may have lost it."""
    found = (each for each in results.configurations if (each.id, each.search) == (id, entry.search))
    return next(found, replace(entry, id=id, params={"method": "(lost)"}))


def _on_test(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    if best.test["performance"] is None:
        return
    yield (
        f"On the test split, which chose nothing, its {measure_name(results)} is {points(best.test['performance'])} "
        f"and its {fairness_name(results)} {points(best.test['fairness'])}."
    )
    yield from _on_swaps(results, best)
    found = best.assessment
    if found and (corrected := found.fairness_corrected.get("test")) is not None:
        yield (
            f"Its true fairness is probably near {corrected:.1f}, and with 95% confidence "
            f"{span(found.intervals['test']['fairness'])}. Noise widens every gap: on these rows a perfectly fair "
            f"model would measure about {points(found.fairness_at_best['test'], 0)}."
        )


def _on_swaps(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    if not (swaps := results.header.facts.swaps):
        return
    tested, rows = swaps.tested["test"], sum(map(sum, results.header.facts.cells["test"]))
    if (own := best.test["consistency"]) is None:
        yield f"Its consistency there is unknown: only {tested:,} of {rows:,} texts hold a word to swap."
        return
    plain = results.baseline.test["consistency"] if results.baseline and results.baseline is not best else None
    among = f"a sample of {tested:,}" if tested == MOST_TESTED else f"the {tested:,} of {rows:,}"
    yield (
        f"Its consistency is {own:.1f}: in {among} test texts that name someone, swapping who is named changes "
        f"{100 - own:.1f}% of its answers" + ("." if plain is None else f", and {100 - plain:.1f}% of the baseline's.")
    )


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
    if results.rule.swapped:
        caption += ", and to a consistency of 100; lower is better. * nothing else is better at the first two."
    else:
        caption += "; lower is better. * nothing else is better at both."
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
    rows += line("time a row, ms", [points(each.milliseconds if each else None, 2) for each in costs])
    majority = points(results.assessment.leakage_majority if results.assessment else None)
    rows += line(f"leakage (majority {majority})", [_leakage(entry) for entry in entries.values()])
    header = [*entries, *["present model"] * bool(present)]
    return Grid(["", *header], rows, header)


def finalists_table(results: ClassifyResults) -> Grid | None:
    numbers = [f"test {measure_name(results)}", f"test {fairness_name(results)}", "MB", "ms a row"]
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
