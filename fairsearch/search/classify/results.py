"""A search for classifiers, read back: the ranking with its assessment and warnings."""

from collections.abc import Sequence

from fairsearch.search.classify.entries import ClassifyLedger, ClassifyResults
from fairsearch.search.classify.records import AssessmentNote, ExplanationNote
from fairsearch.search.classify.selection.cautions import cautions, left_undone
from fairsearch.search.classify.selection.finalists import assessment_key, with_estimates
from fairsearch.search.classify.selection.judging import first_to_pass, verdicts_of
from fairsearch.search.classify.selection.ranking import places, rank
from fairsearch.search.classify.selection.verdicts import Verdicts
from fairsearch.search.results import add_ledger_notes, merge


def read_results(ledgers: Sequence[ClassifyLedger]) -> ClassifyResults:
    searches = rank(ledgers)
    for ledger, results in zip(ledgers, searches, strict=True):
        alone = results if len(ledgers) == 1 else rank([ledger])[0]
        note, error = ledger.note(AssessmentNote), None
        if note and alone.ranked() and note.key == assessment_key(alone):
            _add_assessment(
                results, note, same_winner=[each.id for each in results.ranked()[:1]] == [alone.ranked()[0].id]
            )
            error = note.error
        if (told := ledger.note(ExplanationNote)) and results.baseline and told.baseline == results.baseline.id:
            results.explanation = told.explanation
        _add_verdict(results)
        unfinished = list(left_undone(results, error))
        results.cautions, results.partial = unfinished + cautions(results), bool(unfinished)
        add_ledger_notes(results, ledger)
    if len(searches) == 1:
        return searches[0]
    place = {key: value for results in searches for key, value in places(results).items()}
    return merge(searches, lambda entry: place[id(entry)])


def _add_assessment(results: ClassifyResults, note: AssessmentNote, *, same_winner: bool) -> None:
    """What was measured against the winner holds only if a shared utopia point leaves it the winner."""
    if note.search:
        results.assessment = (
            note.search
            if same_winner
            else note.search.model_copy(update={"best_minus_baseline": None, "worse_served": []})
        )
    for entry in results.configurations:
        if found := note.configurations.get(entry.id):
            entry.assessment = found if same_winner else found.model_copy(update={"tied_with_best": None})
            if not found.fairness_corrected:  # A note without it has percentile intervals, which lie too low.
                entry.assessment = with_estimates(results, entry)


def _add_verdict(results: ClassifyResults) -> None:
    if results.best:
        results.best.verdicts = results.verdicts = verdicts_of(results, results.best, results.rule)
    elif results.ranked():
        closest, verdict = first_to_pass(results, results.ranked(), results.rule)
        closest.verdicts = results.verdicts = Verdicts(validation=verdict)
