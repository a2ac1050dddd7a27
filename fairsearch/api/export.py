"""Handing over a search's best configuration."""

import json
import logging
from collections.abc import Iterable
from typing import Any

from fairsearch.api.results import Search, load_results
from fairsearch.config.constraints import parse_constraints
from fairsearch.config.data import IN_MEMORY
from fairsearch.config.document import to_yaml
from fairsearch.errors import FairsearchError, InputError, UnfinishedError, suggest
from fairsearch.search.results import Configuration, Results, meets, none_meets
from fairsearch.search.tasks import task_module

log = logging.getLogger(__name__)

FORMATS = ("yaml", "json")


def choose(
    search: Search, *, id: str | None = None, where: Iterable[str] | str = (), partial: bool = False
) -> Configuration:
    """The best configuration whose validation scores meet `where`, such as `"fairness>=90"`, or the one with `id`.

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
    for entry in candidates:
        if meets(entry, constraints):
            return entry
    raise none_meets(candidates, constraints)


def export(
    search: Search,
    *,
    format: str = "yaml",
    id: str | None = None,
    where: Iterable[str] | str = (),
    partial: bool = False,
) -> str:
    """What `choose` finds, as a search file that retrains it (`yaml`) or as its entry in the report (`json`)."""
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    results = load_results(search)
    return render_configuration(results, choose(results, id=id, where=where, partial=partial), format)


def render_configuration(results: Results, entry: Configuration, format: str) -> str:
    if format == "json":
        return json.dumps(entry.to_json(), indent=2) + "\n"
    own = task_module(results.task, "export").search_file(results, entry)
    text = to_yaml(_without_blanks({"name": f"{results.name[:90]}-{entry.id}", "task": results.task, **own}))
    notes = [f"Retrains the configuration {entry.id} of the search {results.name}."]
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
