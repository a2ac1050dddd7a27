"""For an audit: guessing the groups of the rows that have no sensitive label."""

from dataclasses import replace

import numpy as np

from fairsearch.config.audit import AuditColumns
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.hub import fetch_model
from fairsearch.errors import InputError
from fairsearch.metrics.counts import UNKNOWN
from fairsearch.metrics.guessed import LEAST_LABELS
from fairsearch.metrics.sample import Sample
from fairsearch.progress import Progress
from fairsearch.search.classify.proxy_fit import fit_proxy
from fairsearch.tables.rows import TableRows
from fairsearch.training.problem import Split


def with_guessed_groups(
    sample: Sample, rows: TableRows, kept: np.ndarray, columns: AuditColumns, progress: Progress
) -> Sample:
    """`kept` says which of `rows` the sample has. Texts are read by the default encoder."""
    if (labelled := int((sample.groups != UNKNOWN).sum())) == len(kept):
        return sample
    if labelled < LEAST_LABELS:
        raise InputError(
            f"Guessing groups takes at least {LEAST_LABELS} sensitive labels, and {rows.name} has {labelled}."
        )
    if columns.text:
        texts = rows.texts(columns.text)
        vectors = Encoder(fetch_model(EncoderSection().model)).encode([texts[row] for row in kept], progress).vectors
    else:
        vectors = rows.vectors(columns.embedding or "")[kept]
    known = Split(vectors, sample.labels, sample.groups)
    fitted = fit_proxy(known, n_classes=len(sample.names.classes), n_groups=len(sample.names.groups))
    return replace(sample, guessed=replace(known, chances=fitted.chances).guessed)
