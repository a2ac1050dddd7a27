"""The predictions of the model that the user has now, for the report to show beside the winner."""

import numpy as np

from fairsearch.config.search import ClassifySettings, PresentModel
from fairsearch.data.alignment import Labels
from fairsearch.data.dataset import Dataset
from fairsearch.data.rows import Rows
from fairsearch.errors import InputError, listed


def present_predictions(file: ClassifySettings, dataset: Dataset) -> tuple[str, np.ndarray] | None:
    """The column that `search.baseline` names, and its class for each row. Training rows need none without folds."""
    if not isinstance(file.search.baseline, PresentModel):
        return None
    column = file.search.baseline.column
    rows = Rows(file.data.sources, [column, file.data.label])
    texts = rows.named(rows.texts(column, optional_in={"train"}), file.data.label)
    labels = Labels(codes=dataset.labels, classes=dataset.class_names, code_names=rows.names_of_codes(file.data.label))
    classes = {text: -1 if (label := labels.find(text)) is None else label for text in set(texts)}
    predictions = np.array([classes[texts[row]] for row in dataset.source_rows])
    first = 0 if file.search.folds else dataset.rows_of("validation").start
    if (unread := predictions[first:] < 0).any():
        row = dataset.source_rows[first + unread.argmax()]
        raise InputError(
            f"{rows.where(row)}: search.baseline's column {column!r} is {texts[row][:40]!r}, which is none of the "
            f"classes ({listed(dataset.class_names)}). Every validation and test row needs a predicted class."
        )
    return column, predictions
