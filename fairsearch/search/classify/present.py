"""The predictions of the model that the user has now, for the report to show beside the winner."""

import numpy as np

from fairsearch.config.search import ClassifySettings, PresentModel
from fairsearch.data.dataset import Dataset
from fairsearch.data.labels import Answers, label_column
from fairsearch.errors import InputError
from fairsearch.tables.rows import TableRows


def present_predictions(file: ClassifySettings, dataset: Dataset) -> tuple[str, np.ndarray] | None:
    """The column that `search.baseline` names, and its predictions. Training rows need none without folds."""
    if not isinstance(file.search.baseline, PresentModel):
        return None
    column = file.search.baseline.column
    rows = TableRows(file.data.sources, [column, file.data.label])
    labels = label_column(rows, file.data.target)
    first = 0 if file.search.folds else dataset.rows_of("validation").start
    like = Answers(dataset.rows.target, dataset.class_names, dataset.rows.truth)
    try:
        cells = labels.cells(column, optional_in=["train"])
        held_out = np.asarray(labels.predictions(cells, column, dataset.source_rows[first:], like))
    except InputError as error:
        raise InputError(f"{error} search.baseline needs a prediction for every validation and test row.") from error
    return column, np.concatenate([np.zeros_like(held_out, shape=(first, *held_out.shape[1:])), held_out])
