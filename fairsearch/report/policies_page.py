"""What the page shows of a search for policy scorers, computed apart from its drawing."""

from typing import Any

from fairsearch.errors import InputError
from fairsearch.policies.labelled import load_labelled
from fairsearch.policies.reading.sentences import split_sentences
from fairsearch.policies.scorers.scorer import Match
from fairsearch.report.grid import BLANK, Grid
from fairsearch.report.plots import Line, Panel, Plot, Scale, series
from fairsearch.report.policies import outcome
from fairsearch.search.policies.entries import PoliciesConfiguration, PoliciesResults

_LONGEST_QUOTE = 700


def context(results: PoliciesResults, *, with_texts: bool) -> dict[str, Any]:
    leaders = [entry for entry in results.best_by("scorer") if entry.trainings] if results.configurations else []
    texts, note = (
        _texts(results) if with_texts else (None, "Texts are not sent to MLflow; `fairsearch report` shows them.")
    )
    data = results.header.settings.data
    return {
        "outcome": outcome(results) if results.configurations else None,
        "plots": [
            _plot(leaders, "roc", "ROC", "false-positive rate", "true-positive rate"),
            _plot(leaders, "precision_recall", "Precision and recall", "recall", "precision"),
        ],
        "errors": {entry.params["scorer"]: errors(entry, texts) for entry in leaders},
        "note": note,
        "repeat": {"split": f"{data.folds or 'no'} folds, seed {data.seed}, grouped by {data.group or 'text'}"},
    }


def errors(entry: PoliciesConfiguration, texts: list[str] | None) -> Grid:
    """The worst false positives and negatives, with the word or seed behind each."""
    rows, measured = [], entry.trainings[0].measured
    for kind, worst in (("false positive", measured.false_positives), ("false negative", measured.false_negatives)):
        for error in worst:
            text, trigger = BLANK, error.seed
            if texts:
                whole = texts[error.index]
                text = (split_sentences(whole)[error.sentence :] or [whole])[0]
                trigger = Match(error.score, error.seed, *error.span).trigger(text)
            quote = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + " …"
            rows.append([kind, str(error.row), f"{error.score:.3f}", quote, trigger])
    return Grid(["error", "row", "score", "its best sentence", "trigger"], rows, ["row", "score"])


def _texts(results: PoliciesResults) -> tuple[list[str] | None, str]:
    try:
        data = load_labelled(results.header.settings.data)
    except InputError as error:
        return None, f"The texts are read from the source, which failed: {error}"
    if data.fingerprint != results.header.facts.fingerprint:
        return None, "The texts are read from the source, which has changed since the search."
    return data.texts, ""


def _plot(entries: list[PoliciesConfiguration], key: str, title: str, x: str, y: str) -> Plot:
    lines = [
        Line(getattr(entry.trainings[0].measured, key), series(index), entry.params["scorer"])
        for index, entry in enumerate(entries)
    ]
    legend = {line.kind: line.label for line in lines}
    return Plot(
        title=title,
        x=Scale(x, 0, 100),
        y=Scale(y, 0, 100),
        panels=[Panel(lines=lines)],
        legend=legend,
        caption=f"{title} on held-out rows.",
    )
