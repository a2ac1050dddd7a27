"""Labelling new rows."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairsearch.cluster.jobs import InProcess, Job, Pool, Shared, Worker, run_in_order
from fairsearch.cluster.pool import RayPool
from fairsearch.config.files import File, read_cluster
from fairsearch.errors import counted, listed
from fairsearch.predictors.networks import CLASSIFIERS
from fairsearch.progress import Progress, silent
from fairsearch.serving.model import Model, load_model
from fairsearch.serving.tables import group_names, predict_rows
from fairsearch.tables.codes import UNLABELLED, are_codes, with_names
from fairsearch.tables.reading import stream_tables
from fairsearch.tables.rows import TableRows, is_vector_file
from fairsearch.tables.table import Table, cell_text, plain_name, single, values_of

log = logging.getLogger(__name__)

_CHUNK = 2048


def predict(
    model: str | Path | Model,
    table: Any,
    *,
    column: str | None = None,
    cluster: File | None = None,
    progress: Progress = silent,
) -> Iterator[dict[str, list[Any]]]:
    """Stream a table through an exported model, some thousand rows at a time.

    Each chunk maps names to values: the table's columns without the embeddings, then `prediction`, and
    `probability_<class>` for each class. For a list of texts, `load_model(folder).predict(texts)` is shorter.
    With a `cluster` file, its workers share the chunks, which still come in the table's order.
    """
    model = model if isinstance(model, Model) else load_model(model)
    column = column or model.column
    with _workers(model, cluster) as (pool, folder):
        total, parts = _parts(model, table, column)
        own_columns: deque[dict[str, list[Any]]] = deque()

        def jobs() -> Iterator[Job]:
            for own, inputs, groups in _chunks(model, parts, column):
                own_columns.append(own)
                yield Predict(folder, inputs, groups)

        done = truncated = 0
        for found, cut in run_in_order(pool, jobs()):
            done, truncated = done + len(found["prediction"]), truncated + cut
            yield own_columns.popleft() | found
            progress("Predicting", done, total)
    if truncated:
        log.info("%s of %s texts were cut at the encoder's limit.", f"{truncated:,}", f"{total:,}")


@dataclass(frozen=True)
class Predict:
    folder: Shared[Path]
    inputs: list[str] | np.ndarray
    groups: list[str] | None

    def __call__(self, worker: Worker) -> tuple[dict[str, list[Any]], int]:
        model = worker.keep(self.folder.key, lambda: Model(self.folder.get(), worker.device))
        return predict_rows(model, self.inputs, self.groups)


@contextmanager
def _workers(model: Model, cluster: File | None) -> Iterator[tuple[Pool, Shared[Path]]]:
    """Who predicts, and where they find the model."""
    if cluster is None:
        (here := InProcess()).worker.keep((folder := here.share_path(model.folder)).key, lambda: model)
        yield here, folder
        return
    with RayPool(read_cluster(cluster, {})) as pool:
        pool.modules |= CLASSIFIERS.modules(each["classifier"] for each in model.description["networks"])
        pool.start()
        yield pool, pool.share_path(model.folder.resolve())


def _chunks(
    model: Model, parts: Iterable[TableRows], column: str
) -> Iterator[tuple[dict[str, list[Any]], list[str] | np.ndarray, list[str] | None]]:
    """For some rows at a time: the table's own columns, the model's inputs, and the groups if it reads them."""
    carried: _Carried | None = None
    empty, first_empty = 0, None
    for rows in parts:
        inputs = rows.texts(column) if model.takes_texts else rows.vectors(column)
        groups = group_names(model, rows)
        if isinstance(inputs, list) and "" in inputs:
            empty, first_empty = empty + inputs.count(""), first_empty or rows.where(inputs.index(""))
        carried = carried or _Carried(rows.tables[0], model, column)
        for each, offset in zip(rows.tables, rows.starts, strict=False):
            for start in range(0, len(each), _CHUNK):
                here = slice(offset + start, offset + min(start + _CHUNK, len(each)))
                yield carried.of(each, slice(start, start + _CHUNK)), inputs[here], groups and groups[here]
    if empty:
        log.warning("No prediction for %s with an empty text (first: %s).", counted(empty, "row"), first_empty)


def _parts(model: Model, table: Any, column: str) -> tuple[int, Iterable[TableRows]]:
    # The spellings of groups and a file of vectors are both checked against all the rows.
    if model.needs_groups or is_vector_file(column):
        rows = TableRows({"path": table}, [column])
        return len(rows), [rows]
    total, tables = stream_tables(table, [column], size=_CHUNK)
    return total, (TableRows({"path": part}, []) for part in tables)


class _Carried:
    """The table's own columns, which stand before the predictions: the first file's, without the embeddings."""

    def __init__(self, first: Table, model: Model, column: str) -> None:
        dropped = None if model.takes_texts or not first.has(column) else first.column(column)
        self.header, self.classes = first.header, model.classes
        trained_on = model.description.get("data")  # A model from fairsearch 0.1.0 does not say.
        self.label = plain_name(trained_on["label"]) if trained_on else None
        self.sensitive = [plain_name(each["column"]) for each in trained_on["sensitive"]] if trained_on else []
        self.seen: set[str] = set()
        self.indices = [index for index, values in enumerate(first.columns) if values is not dropped]
        self.titles = _distinct([self.header[at] for at in self.indices], taken=list(model.columns(model.predict([]))))

    def of(self, table: Table, rows: slice) -> dict[str, list[Any]]:
        same = table.header == self.header
        if not same and table.name not in self.seen:
            self.seen.add(table.name)
            known = set(map(plain_name, self.header))
            if others := [repr(title) for title in table.header if plain_name(title) not in known]:
                log.warning("%s: left out %s, which the first file lacks.", table.name, listed(others))
        columns = [table.columns[at] if same else table.column(self.header[at]) for at in self.indices]
        return {
            title: self._as_read(values_of(values[rows]), table, self.header[at])
            for title, at, values in zip(self.titles, self.indices, columns, strict=True)
        }

    def _as_read(self, values: list[Any], table: Table, title: str) -> list[Any]:
        """Labels and groups as training reads them, so that the output can be audited."""
        names, name = table.names_of_codes(title), plain_name(title)
        if any(isinstance(single(value), list) for value in values):  # Tags, of which `[0, 0]` is not the tag 0.
            return [with_names([*map(cell_text, tags or ())], names) for tags in values] if names else values
        if names and not (self.label in (name, None) and are_codes(self.classes, names)):
            return [None if text in ("", UNLABELLED) else text for text in with_names([*map(cell_text, values)], names)]
        return list(map(single, values)) if name in (self.label, *self.sensitive) else values


def _distinct(titles: list[str], *, taken: list[str]) -> list[str]:
    """No column is lost because another has its name."""
    names: list[str] = []
    for title in titles:
        name = title
        while name in names or name in taken:
            name = f"old_{name}"
        if name != title and title:
            log.warning("The table's own column %r is kept as %r.", title, name)
        names.append(name)
    return names
