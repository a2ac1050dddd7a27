"""For an audit: the gaps of a table's predictions, against any of its sensitive columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairsearch.api.auditing.options import Options
from fairsearch.config.audit import AuditColumns
from fairsearch.config.data import Attribute, EncoderSection
from fairsearch.data.predicted import read_predictions
from fairsearch.data.splits import SPELLINGS, TRAIN
from fairsearch.errors import InputError, counted, suggest
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.auditor import Auditor, of_each
from fairsearch.metrics.guessed import LEAST_LABELS
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.sample import Sample
from fairsearch.notices import warn
from fairsearch.progress import Progress
from fairsearch.spool import Matrix
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name
from fairsearch.tables.values import key_of

_MOST_INTERSECTED = 3
"""The intersection of more columns has hardly a cell that is large enough."""


class GapAuditing:
    """Predicts and reads when built. torch and SciPy are imported late, so that a plain audit starts at once."""

    def __init__(self, rows: TableRows, columns: AuditColumns, options: Options, progress: Progress) -> None:
        models, self.options, self.progress = options.models, options, progress
        if not options.label and columns.kind == "class" and not all(map(rows.tables[0].has, columns.labels)):
            columns = columns.model_copy(update={"label": None})  # New rows, on which the model has only decided.
        self.columns, self.choice = columns, options.measures(columns)
        for name in columns.used:  # Predicting may take minutes, so a wrong name must show first.
            rows.tables[0].column(name)
        self.texts = rows.texts(models.column_of(None, rows, options.text)) if options.explain else None
        self.predicted = models.predict(rows, columns, progress)
        _warn_of_training_rows(rows, options.trained_on.get("split"), options.by)
        self.table = read_predictions(rows, columns, self.predicted, models.description, self.choice.positive)
        self.auditor = Auditor(
            measures=self._measures(),
            requirements=options.on_gaps,
            confidence=self.choice.confidence,
            least_share=options.least_share,
        )

    def audit(self) -> Audit:
        every = self.columns.attributes
        if not self.options.each:
            return self._of(every)
        if len({each.column for each in every}) < len(every):
            raise InputError("With --each, name a sensitive column only once.")
        alone = {each.column: self._of([each]) for each in every}
        return of_each(alone, self._of(every) if 1 < len(every) <= _MOST_INTERSECTED else None)

    def _of(self, attributes: Sequence[Attribute]) -> Audit:
        """One column among several may have a single group. Its fairness is then unknown."""
        table, columns, is_whole = self.table, self.columns, len(attributes) == len(self.columns.sensitive)
        as_trained = is_whole and self.options.as_trained
        grouping, expected = table.grouping(attributes, as_trained=as_trained, needs_groups=is_whole)
        sample = table.sample(grouping, expected)
        if (columns.text or columns.embedding) and not sample.rows.membership.labelled.all():
            sample = self._with_guess(sample)
            # The guess is at the whole table's points of a continuous attribute, so slices must keep those.
            grouping = replace(grouping, attribute=sample.rows.attribute, is_learnt=True)

        def sliced(at: np.ndarray) -> Sample:
            guess = sample.guess and sample.guess[at[at < len(table.kept)]]
            return replace(table.sample(grouping, expected, at), guess=guess)

        if columns.by:
            slices = ((value, sliced(at)) for value, at in table.slices(columns.by))
            found = self.auditor.audit_by(sample, columns.by, slices)
        else:
            found = self.auditor.audit(sample)
        if self.texts is not None:
            from fairsearch.api.auditing.explanation import explained

            models = self.options.models.by_name(columns.used)
            found = explained(found, sample, table, self.texts, models, self.predicted)
        return replace(found, reading=table.reading(attributes))

    def _measures(self) -> Measures:
        table = self.table
        measures = self.choice.model_copy(update={"positive": table.positive}).measures_for(table.answers.names)
        scored_class = next((each.positive for each in table.scores.values()), measures.favoured)
        asked = {measures.fairness, *(each.score for each in self.options.on_gaps)}
        if "impact_ratio" in asked and measures.positive is None and scored_class is None:
            unlabelled = "" if self.columns.label else " Or name the true classes with --label."
            raise InputError(
                f"{table.rows.name}: which class is being selected? Name it with --positive. "
                f"{suggest('', table.answers.names)}{unlabelled}"
            )
        return replace(measures, favoured=scored_class)

    def _with_guess(self, sample: Sample) -> Sample:
        from fairsearch.search.classify.groups.fitting import fit_guess
        from fairsearch.training.problem import Split

        if (labelled := int(sample.rows.membership.labelled.sum())) < LEAST_LABELS:
            raise InputError(
                f"Guessing groups takes at least {LEAST_LABELS} sensitive labels, and {self.table.rows.name} has "
                f"{labelled}."
            )
        fitted = fit_guess(self._vectors, sample.rows)
        return replace(sample, guess=Split(self._vectors, sample.rows, fitted.chances).guess)

    @cached_property
    def _vectors(self) -> Matrix:
        """What groups are guessed from. Texts are read by the default encoder."""
        from fairsearch.encoders.encoder import Encoder
        from fairsearch.encoders.hub import fetch_model

        rows, kept = self.table.rows, self.table.kept
        if not self.columns.text:
            return rows.spooled_vectors(self.columns.embedding or "")[kept]
        texts, encoder = rows.texts(self.columns.text), Encoder(fetch_model(EncoderSection().model))
        return encoder.encode([texts[row] for row in kept], self.progress).vectors


def _warn_of_training_rows(rows: TableRows, split: str | None, by: str | None) -> None:
    if split is None or plain_name(split) == plain_name(by or ""):
        return
    texts = rows.named(rows.cells(split, optional_in=["path"]), split)
    if trained := sum(size for text, size in texts.sizes().items() if SPELLINGS.get(key_of(text)) == TRAIN):
        warn(
            f"{split!r} marks {counted(trained, 'row')} for training, and a model looks better on rows that it "
            f"learnt from. To audit each split, give --by {split!r}."
        )
