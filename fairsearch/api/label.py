"""Choosing the rows whose sensitive attribute is most worth finding out."""

from typing import Any

import numpy as np

from fairsearch.api.results import Search, load_results
from fairsearch.cluster.jobs import InProcess, Local
from fairsearch.data.answers import CHANCE, KEY, key_for
from fairsearch.errors import FairsearchError, InputError
from fairsearch.metrics.correction import draw, worth_asking
from fairsearch.progress import Progress, silent
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.preparation import prepare_again
from fairsearch.search.classify.stored import Stored


def label(search: Search, *, rows: int = 200, progress: Progress = silent) -> dict[str, list[Any]]:
    """The columns of a sheet with the `rows` rows that would narrow the interval of the leader's fairness most.

    Fill in its sensitive columns, name the saved sheet in `data.answers`, and run `tune` again. The rows are in
    random order, so filling in only the first ones works too. The sheet holds no guess and no prediction.
    """
    results = load_results(search)
    if not isinstance(results, ClassifyResults) or results.searches or not results.rule.estimated:
        raise InputError("`label` needs one search for classifiers, with select.groups: estimated.")
    if not results.ranked():
        raise FairsearchError(f"{results.name} has no complete configuration. Run `fairsearch tune` first.")
    preparation, problem = prepare_again(results, progress, encoder_of(results.ranked()[0].params))
    guesses, dataset, measures = preparation.guesses, preparation.dataset, results.rule.measures
    assert guesses is not None
    sample = guesses.samples()["validation"]
    if not 0 < rows <= (left := int((~sample.rows.membership.labelled).sum())):
        raise InputError(f"--rows cannot be {rows:,}: {left:,} validation rows lack a sensitive label.")
    leader = Stored.read(results.folder, results.params, results.ranked()[0].id, 0)
    predictions = measures.target.decide(leader.outputs(Local(problem), InProcess().worker)["validation"])
    chances, number = (
        worth_asking(sample, predictions, measures.gap, rows),
        guesses.answers.sheets + 1,
    )
    drawn = draw(chances, np.random.default_rng([preparation.file.data.seed, number]))
    chosen, data = (drawn + guesses.rows["validation"].start).tolist(), preparation.file.data
    sheet: dict[str, list[Any]] = {"table_row": (dataset.source_rows[chosen] + 1).tolist()}
    if data.text is not None:
        sheet[data.text] = [dataset.inputs[row] for row in chosen]
    sheet |= {attribute.column: [""] * len(chosen) for attribute in data.sensitive}
    sheet[KEY] = [key_for(number, len(chosen), row, guesses.population) for row in chosen]
    sheet[CHANCE] = [float(f"{chance:.5g}") for chance in chances[drawn]]
    return sheet
