"""Handing over a search's best configuration."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fairsearch.api.results import Search, load_results
from fairsearch.config.constraints import Constraint, parse_constraints
from fairsearch.config.data import IN_MEMORY
from fairsearch.config.document import Document, to_yaml
from fairsearch.config.selection import MeasureChoice
from fairsearch.errors import FairsearchError, InputError, UnfinishedError, suggest
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import Origin
from fairsearch.search.classify.selection.cautions import cannot_measure
from fairsearch.search.classify.selection.judging import first_to_pass, refusal, unmeasurable, verdicts_of
from fairsearch.search.classify.selection.margin import aims, short_of
from fairsearch.search.classify.selection.verdicts import check_on_test
from fairsearch.search.results import Configuration, Results, meets, none_meets
from fairsearch.search.rule import Rule
from fairsearch.search.tasks import task_module

log = logging.getLogger(__name__)

FORMATS = ("yaml", "json")


def choose(
    search: Search,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    partial: bool = False,
    confidence: float | None = None,
) -> Configuration:
    """The best configuration that passes `where` on validation, such as `"fairness>=90"`, or the one with `id`.

    It is refused if the test rows refute a requirement. With `confidence`, such as 0.95, they must show each one,
    throughout the interval of that level.
    An unfinished search is refused unless `partial` is set.
    """
    results = load_results(search)
    names = results.configurations[0].validation if results.configurations else ()
    if not results.finished and not partial:
        raise UnfinishedError(f"{results.name} is not finished. Run `fairsearch tune` again, or add --partial.")
    constraints = parse_constraints(where, names) if names else []
    if id is not None:
        candidates = [results.find(id)]
        if candidates[0].status != "complete":
            log.warning("The status of %s is %s.", candidates[0].id, candidates[0].status)
    elif candidates := results.ranked():
        constraints += parse_constraints(results.header.settings.select.where, names)
    else:
        raise FairsearchError(" ".join([f"{results.name} has no complete configuration.", *results.warnings[:1]]))
    if isinstance(results, ClassifyResults):
        return _passing(results, results.ranked() if id is None else [results.find(id)], constraints, confidence, id)
    if confidence is not None:
        raise InputError("--confidence is for classifiers; a policy scorer's requirements hold as measured.")
    for entry in candidates:
        if meets(entry, constraints):
            return entry
    raise none_meets(candidates, constraints)


def rule_for(results: ClassifyResults, where: list[Constraint], confidence: float | None, id: str | None) -> Rule:
    """A configuration that is named by its id need not pass the search's own requirements."""
    Document("--confidence", {"confidence": confidence}).check(MeasureChoice)
    return (results.rule if id is None else replace(results.rule, requirements=[])).also(where, confidence)


def _passing(
    results: ClassifyResults,
    candidates: list[ClassifyConfiguration],
    where: list[Constraint],
    confidence: float | None,
    id: str | None,
) -> Configuration:
    rule = rule_for(results, where, confidence, id)
    if confidence is not None and not rule.requirements:
        raise InputError("--confidence says how surely a requirement must hold, so it goes with --where.")
    if id is None and (reasons := unmeasurable(rule, results.header.facts)):
        raise FairsearchError(f"The verdict is unknown. {cannot_measure(reasons)} --id exports one all the same.")
    if not candidates[0].trainings:
        if rule.requirements:
            raise none_meets(candidates, where)
        return candidates[0]
    meeting = [entry for entry in candidates if meets(entry, list(rule.requirements))]
    if meeting and rule.margin and (where or confidence):
        aimed = aims(results, rule, meeting[0], [entry.validation for entry in meeting])
        candidates = sorted(candidates, key=lambda entry: short_of(aimed, entry.validation))
    entry, verdict = first_to_pass(results, candidates, rule)
    if not verdict.passed:
        raise refusal(entry, verdict)
    check_on_test(entry.id, verdicts_of(results, entry, rule))
    entry.verdicts = verdicts_of(results, entry, results.rule.also(where, confidence))
    if (shown := entry.verdicts.headline).outcome not in ("pass", None):
        log.warning("The verdict on %s, test rows included, is %s. %s", entry.id, shown.outcome, shown.reason)
    return entry


def export(
    search: Search,
    *,
    format: str = "yaml",
    id: str | None = None,
    where: Iterable[str] | str = (),
    partial: bool = False,
    confidence: float | None = None,
) -> str:
    """What `choose` finds, as a search file that retrains it (`yaml`) or as its entry in the report (`json`)."""
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    results = load_results(search)
    entry = choose(results, id=id, where=where, partial=partial, confidence=confidence)
    return render_configuration(results, entry, format)


def render_configuration(results: Results, entry: Configuration, format: str) -> str:
    if format == "json":
        return json.dumps(entry.to_json(), indent=2) + "\n"
    own = task_module(results.task, "export").search_file(results, entry)
    text = to_yaml(_without_blanks({"name": f"{results.name[:90]}-{entry.id}", "task": results.task, **own}))
    notes = [f"Retrains the configuration {entry.id} of the search {results.name}."]
    if isinstance(entry, ClassifyConfiguration) and entry.origin != Origin.FROZEN:
        notes.append("It was built on other configurations, so this file trains those too, and ranks it with them.")
    if results.header.facts.synthetic:
        notes.append("The data is synthetic.")
    if IN_MEMORY in text:
        notes.append(f"The table was given from Python: put its path in place of {IN_MEMORY}.")
    return "".join(f"# {note}\n" for note in notes) + text


def _without_blanks(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_blanks(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _without_blanks(item) for key, item in value.items() if item not in (None, [], {})}
