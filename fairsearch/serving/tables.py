"""Predicting for the rows of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairsearch.config.data import Attribute
from fairsearch.data.groups import name_groups
from fairsearch.progress import Progress
from fairsearch.serving.model import Model
from fairsearch.tables.rows import TableRows

_CHUNK = 2048


def group_names(model: Model, rows: TableRows) -> list[str] | None:
    """Each row's group, read as in training, if the model needs it."""
    if not model.needs_groups:
        return None
    attributes = [Attribute(**attribute) for attribute in model.description["sensitive"]]
    groups, names = name_groups(rows, attributes, known=model.description["groups"])
    return [names[group] if group >= 0 else "" for group in groups]


def predict_rows(
    model: Model, inputs: list[str] | np.ndarray, groups: Sequence[str] | None
) -> tuple[dict[str, list[Any]], int]:
    """The new columns, and how many texts were cut. A row with an empty text gets no prediction."""
    kept = [row for row, value in enumerate(inputs) if len(value)]
    prediction = model.predict(
        inputs[kept] if isinstance(inputs, np.ndarray) else [inputs[row] for row in kept],
        groups=None if groups is None else [groups[row] for row in kept],
    )
    place = {row: index for index, row in enumerate(kept)}
    columns = {
        name: [values[place[row]] if row in place else None for row in range(len(inputs))]
        for name, values in model.columns(prediction).items()
    }
    return columns, prediction.truncated


def predict_labels(model: Model, rows: TableRows, column: str, progress: Progress) -> list[str]:
    """Each row's prediction as text, or a blank where its text is empty."""
    inputs, groups = rows.texts(column) if model.takes_texts else rows.vectors(column), group_names(model, rows)
    labels: list[str] = []
    for start in range(0, len(rows), _CHUNK):
        here = slice(start, start + _CHUNK)
        found, _ = predict_rows(model, inputs[here], groups and groups[here])
        labels += ["" if label is None else str(label) for label in found["prediction"]]
        progress("Predicting", len(labels), len(rows))
    return labels
