"""How a search for classifiers ends: the verdict, the model, what it gains and costs, and who is served worst."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fairsearch.report.gaps import gap_in_words, served_worst, true_gap
from fairsearch.report.grid import points, setting, span
from fairsearch.report.repair import changes_in_words
from fairsearch.report.terms import GAP_NAMES, METHOD_NAMES, measure_in_words
from fairsearch.report.view import describe
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import Origin, is_unmoved
from fairsearch.search.classify.records import MOST_TESTED
from fairsearch.search.classify.selection.judging import counts_of
from fairsearch.search.records import Scores


def verdict_lines(results: ClassifyResults) -> list[str]:
    """Validation chose the winner, so its pass is no news, unless the test rows lack the labels to judge."""
    test, validation = results.test_verdict, results.verdicts.validation
    lines = [f"Verdict on the test rows: {test.outcome}. {test.reason}"] if test.outcome else []
    stands_in = results.rule.estimated and test.outcome == "unknown"
    if validation.outcome and (stands_in or not lines or validation.outcome != "pass"):
        lines.append(f"Verdict on the validation rows: {validation.outcome}. {validation.reason}")
    return lines or ["No verdict: nothing was required. select.where sets a requirement."]


def recommendation(results: ClassifyResults) -> list[str]:
    if (best := results.best) is None:
        return [*verdict_lines(results), "No model can be recommended."]
    role = "Not recommended, though the best found" if results.verdict.outcome == "fail" else "Recommended"
    needs = " It needs each row's sensitive attribute to predict." * (best.needs_groups == "prediction")
    paragraphs = (_on_test, _against_baseline, _on_swaps, _served_worst)
    return [
        *verdict_lines(results),
        f"{role}: {best.id}, {_in_words(results, best)}.{needs}",
        *filter(None, (" ".join(paragraph(results, best)) for paragraph in paragraphs)),
    ]


def _in_words(results: ClassifyResults, entry: ClassifyConfiguration) -> str:
    params = entry.params
    if is_unmoved(params):
        return "your present model"
    if entry.origin == Origin.DISTILLED:
        return f"one network that imitates {_in_words(results, _part(results, entry, params['distils']))}"
    if entry.origin == Origin.SHIFTED:
        base, limit = _in_words(results, _part(results, entry, params["adjusts"])), setting(params["adjust"])
        return f"{base}. It guesses each row's group and corrects its score (adjust={limit})"
    if entry.origin == Origin.MEAN:
        members = [_part(results, entry, id) for id in params["members"]]
        tuned = " fine-tuned" * (members[0].origin == Origin.TUNED)
        on = f" on {setting(params['encoder'])}" if "encoder" in params else ""
        named = ", ".join(f"{each.params['method']} {each.id}" for each in members)
        return f"the mean of {len(members)}{tuned} models ({named}){on}"
    shape = "a linear model" if params.get("hidden_layers") == 0 else "a network"
    if entry.origin == Origin.TUNED:
        shape = "a fine-tuned model"
    how = METHOD_NAMES.get(params["method"], params["method"])
    if params.get("pairing"):
        how = "swapped texts" if params["method"] == "ce" else f"{how} and swapped texts"
    settings = describe(replace(entry, search=None), results.varied).partition(" ")[2]
    return (
        f"{shape} trained with {how}" + f" ({settings})" * bool(settings) + f" in {entry.search}" * bool(entry.search)
    )


def _part(results: ClassifyResults, entry: ClassifyConfiguration, id: str) -> ClassifyConfiguration:
    """Its part from the same search. A damaged ledger may have lost it."""
    found = (each for each in results.configurations if (each.id, each.search) == (id, entry.search))
    return next(found, replace(entry, id=id, params={"method": "(lost)"}))


def _scores_in_words(results: ClassifyResults, scores: Scores) -> str:
    measures, estimated = results.rule.measures, "estimated " * results.rule.estimated
    name, size = gap_in_words(measures.fairness, scores["fairness"])
    performance = f"{measure_in_words(measures.performance)} is {points(scores['performance'])}"
    return f"{performance} and its {estimated}{name} is {size}"


def _on_test(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    if best.test["performance"] is None:
        return
    yield f"On the test rows, which had no part in choosing it, its {_scores_in_words(results, best.test)}."
    if found := best.assessment:
        interval = found.intervals.get("test", {}).get("fairness")
        yield from true_gap(results.rule.measures.fairness, best.test["fairness"], interval)


def _against_baseline(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    baseline, is_repair = results.baseline, results.header.settings.is_repair
    if is_repair and (baseline is best or (results.changes and not results.changes["changed"])):
        yield "No repair was measurably better, for the answers that it changed."
        yield from _steadier_repair(results, best)
    elif baseline is best:
        yield "That is the plain model, which ignores fairness: nothing found a measurably better trade-off."
    elif (best.params["method"], best.origin) == ("ce", Origin.FROZEN) and not ("pairing" in best.params or is_repair):
        yield "It ignores fairness: no method for fairness found a better trade-off."
    elif baseline and (changes := list(_changes(results, best, baseline))):
        plain = "your present model" if is_repair else "a plain model that ignores fairness"
        yield f"Against {plain} ({baseline.id}), {' and '.join(changes)}."
        if baseline.assessment and baseline.assessment.tied_with_best:
            yield "These rows are too few to tell which of the two is better."
    if results.changes and baseline is not best:
        yield changes_in_words(results.changes)
    if present := results.header.facts.present:
        yield f"As for your present model ({present.column}), its {_scores_in_words(results, present.test)}."


def _steadier_repair(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    """Mending a flip changes an answer, so where flips are rare, the ranking favours doing nothing."""
    scores = max((each.validation for each in results.ranked()), key=lambda own: own.get("consistency") or 0)
    if (bound := math.floor(min(scores.get("consistency") or 0, 99))) > (best.validation.get("consistency") or 100):
        yield f"To get one that depends less on who is named, export with --where 'consistency>={bound}'."


def _changes(results: ClassifyResults, best: ClassifyConfiguration, baseline: ClassifyConfiguration) -> Iterator[str]:
    measures, gains = results.rule.measures, results.assessment.best_minus_baseline if results.assessment else None
    for score in ("fairness", "performance"):
        if (new := best.test[score]) is None or (old := baseline.test[score]) is None:
            continue
        is_gap, sign = measures.name_of(score) in GAP_NAMES, 1 if new >= old else -1
        name = "the gap" if is_gap else measure_in_words(measures.name_of(score))
        way = (("wider", "narrower") if is_gap else ("lower", "higher"))[new >= old]
        ends = [sign * end for end in (gains["test"][score] if gains else ()) if end is not None][::sign]
        yield f"{name} is {abs(new - old):.1f} points {way}" + (f" (95% interval {span([*ends])})" if ends[1:] else "")


def _on_swaps(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    if not (swaps := results.header.facts.swaps) or best.test["performance"] is None:
        return
    tested, rows = swaps.tested["test"], sum(map(sum, results.header.facts.cells["test"]))
    if (own := best.test["consistency"]) is None:
        yield f"Its consistency is unknown: only {tested:,} of {rows:,} test texts name someone who can be swapped."
        return
    among = f"a sample of {tested:,}" if tested == MOST_TESTED else f"the {tested:,}"
    yield (
        f"In {among} test texts that name someone, naming someone else changes {100 - own:.1f}% of its answers "
        f"(consistency {own:.1f})."
    )
    if results.baseline and results.baseline is not best and (plain := results.baseline.test["consistency"]):
        other = "your present model" if results.header.settings.is_repair else "the plain model"
        yield f"For {other}, it is {100 - plain:.1f}%."


def _served_worst(results: ClassifyResults, best: ClassifyConfiguration) -> Iterator[str]:
    facts, measures = results.header.facts, results.rule.measures
    if best.trainings and best.test["fairness"] is not None:
        counts = counts_of(best, "test").mean(0)
        name = " & ".join(each.column for each in results.header.settings.data.sensitive) or "the guessed group"
        yield from served_worst(
            counts, measures, facts.groups, facts.classes, attribute=name, favoured=measures.favoured
        )
