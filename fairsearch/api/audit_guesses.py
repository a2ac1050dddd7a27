"""For an audit: guessing the groups of the rows that have no sensitive label."""

from dataclasses import replace

import numpy as np

from fairsearch.config.audit import AuditColumns
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.hub import fetch_model
from fairsearch.errors import InputError
from fairsearch.metrics.guessed import LEAST_LABELS
from fairsearch.metrics.sample import Sample
from fairsearch.progress import Progress
from fairsearch.search.classify.groups.fitting import fit_guess
from fairsearch.tables.rows import TableRows
from fairsearch.training.problem import Split


def vectors_to_guess_from(rows: TableRows, kept: np.ndarray, columns: AuditColumns, progress: Progress) -> np.ndarray:
    """Of the `kept` rows. Texts are read by the default encoder."""
    if not columns.text:
        return rows.vectors(columns.embedding or "")[kept]
    texts = rows.texts(columns.text)
    return Encoder(fetch_model(EncoderSection().model)).encode([texts[row] for row in kept], progress).vectors


def with_guess(sample: Sample, vectors: np.ndarray, source: str) -> Sample:
    if (labelled := int(sample.rows.membership.labelled.sum())) < LEAST_LABELS:
        raise InputError(
            f"Guessing groups takes at least {LEAST_LABELS} sensitive labels, and {source} has {labelled}."
        )
    return replace(sample, guess=Split(vectors, sample.rows, fit_guess(vectors, sample.rows).chances).guess)
