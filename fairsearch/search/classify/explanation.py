"""Where the baseline's gap comes from, on the validation rows."""

from dataclasses import dataclass

import numpy as np

from fairsearch.cluster.jobs import Shared, Worker, run_all
from fairsearch.explaining.gaps import explain
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.records import ExplanationNote
from fairsearch.search.classify.stages.stage import Context
from fairsearch.search.classify.stored import Stored
from fairsearch.training.problem import Problem

_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Decide:
    problem: Shared[Problem]
    model: Stored

    def __call__(self, worker: Worker) -> np.ndarray:
        return self.problem.get().measures.target.decide(self.model.outputs(self.problem, worker)["validation"])


def explain_baseline(results: ClassifyResults, context: Context) -> None:
    """Leaves a note in the ledger, if there are texts and a baseline."""
    baseline, preparation, note = results.baseline, context.preparation, context.ledger.note(ExplanationNote)
    if baseline is None or preparation.file.data.text is None or (note and note.baseline == baseline.id):
        return
    job = Decide(context.shared[encoder_of(baseline.params)], context.stored(baseline.id, baseline.trainings[0].seed))
    ((_, predictions),) = run_all(context.pool, [job])
    dataset, at = preparation.dataset, np.sort(np.random.default_rng(0).permutation(len(predictions))[:_MOST_ROWS])
    rows = preparation.rows["validation"].start + at
    texts = [str(dataset.inputs[row]) for row in rows.tolist()]
    found = explain(
        texts, dataset.rows[rows], predictions[at], measures=results.rule.measures, names=results.rule.names
    )
    context.ledger.set_note(ExplanationNote(baseline=baseline.id, explanation=found.of_rows(dataset.source_rows[rows])))
