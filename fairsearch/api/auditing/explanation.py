"""For an audit: explaining each model's gap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairsearch.data.predictions import PredictionTable
from fairsearch.explaining.gaps import Predict, explain
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.sample import Sample
from fairsearch.metrics.targets import Number, Tags
from fairsearch.tables.codes import with_names
from fairsearch.tables.values import key_of

if TYPE_CHECKING:
    from fairsearch.serving.model import Model


def explained(
    audit: Audit,
    sample: Sample,
    table: PredictionTable,
    texts: Sequence[str],
    models: dict[str, "Model"],
    predicted: dict[str, list[str]],
) -> Audit:
    """`texts`, and what the `models` have `predicted`, are of all the table's rows."""
    kept = [texts[row] for row in table.kept]

    def of(own: Audit) -> Audit:
        model, predictions, predict = models.get(own.name), sample.predictions[own.name], None
        if model and model.takes_texts and not model.needs_groups:
            answers = (predicted[own.name][row] for row in table.kept)
            classes = dict(zip(answers, np.asarray(predictions).tolist(), strict=True))
            predict = _in_the_samples_terms(model, sample, table, classes)
        found = explain(kept, sample.rows, predictions, measures=own.measures, names=sample.names, model=predict)
        return replace(own, explanation=found.of_rows(table.kept))

    each = {name: of(own) for name, own in audit.models.items()}
    return replace(audit, models=each, explanation=(each.get(audit.name) or of(audit)).explanation)


def _in_the_samples_terms(model: "Model", sample: Sample, table: PredictionTable, classes: dict[str, int]) -> Predict:
    """`classes` has the class that each of the model's answers was taken for."""
    target, label = sample.rows.target, table.columns.label

    def predict(texts: list[str]) -> np.ndarray:
        answers = model.predict(texts).labels
        if isinstance(target, Number):
            return target.standardised(np.array(answers))
        if isinstance(target, Tags) and label:
            codes = table.rows.names_of_codes(label.column)
            given = (set(map(key_of, with_names(each.split(target.separator), codes))) for each in answers)
            return np.array([[key_of(tag) in tags for tag in sample.names.classes] for tags in given], np.float32)
        return np.array([classes.get(answer, -1) for answer in answers])

    return predict
