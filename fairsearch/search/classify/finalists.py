"""Which configurations are examined closely, and which keep their weights."""

from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.storage import fingerprint

KEPT_LEADERS = 20


def finalists(results: ClassifyResults) -> list[ClassifyConfiguration]:
    """The leaders, the best for each value of `select.by`, and the baseline."""
    chosen = results.ranked()[: max(1, results.header.settings.select.finalists)]
    for key in results.compared_settings:
        chosen += [entry for entry in results.best_by(key) if entry.trainings]
    if results.baseline:
        chosen.append(results.baseline)
    return list({entry.id: entry for entry in chosen}.values())


def assessment_key(results: ClassifyResults) -> str:
    """An assessment holds only while the finalists, their order, their seeds and the utopia point do."""
    return fingerprint([[(entry.id, entry.seeds) for entry in finalists(results)], results.utopia])


def worth_keeping(results: ClassifyResults) -> set[str]:
    """The front, the leaders, and those that may yet become either."""
    hopeful = [entry for entry in results.configurations if entry.status == "stopped" and not results.finished]
    front = [entry for entry in results.configurations if entry.pareto]
    return {entry.id for entry in (*results.ranked()[:KEPT_LEADERS], *finalists(results), *front, *hopeful)}
