"""A whole Parquet file, whose columns are read when they are asked for."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairsearch.errors import InputError
from fairsearch.tables.codes import code_names_in
from fairsearch.tables.frames import from_arrow
from fairsearch.tables.parts import PART, Column, Parts
from fairsearch.tables.table import Table, plain_name

_ROWS = 2048


Opener = Callable[[], AbstractContextManager[pq.ParquetFile]]


def read_whole(opened: Opener, name: str, wanted: Collection[str]) -> Table:
    """Arrow needs over twice a column's size to read it at once, so wanted vectors go batch by batch into an array."""
    with opened() as parquet:
        schema, asked = parquet.schema_arrow, set(map(plain_name, wanted))
        # Columns are picked by name, in which a dot means a field.
        if len(set(schema.names)) < len(schema) or any("." in title for title in schema.names):
            return from_arrow(parquet.read(), name)
        columns: dict[str, Column] = {
            title: Parts(parquet.metadata.num_rows, partial(_parts, opened, title)) for title in schema.names
        }
        for title in (field.name for field in schema if plain_name(field.name) in asked and _holds_floats(field.type)):
            if (vectors := _vectors(parquet, title, name)) is not None:
                columns[title] = vectors
    return Table(name, list(columns), list(columns.values()), code_names=code_names_in(schema))


def _parts(opened: Opener, title: str) -> Iterator[pa.ChunkedArray]:
    with opened() as parquet:
        for batch in parquet.iter_batches(PART, columns=[title], use_threads=False):
            yield pa.chunked_array([batch[0]])


def _holds_floats(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and pa.types.is_floating(kind.value_type)


def _vectors(parquet: pq.ParquetFile, title: str, name: str) -> np.ndarray | None:
    """None unless all rows have the same several numbers; `Table.vectors` then says what is wrong."""
    vectors, done = None, 0
    for batch in parquet.iter_batches(_ROWS, columns=[title], use_threads=False):
        widths = pc.list_value_length(batch[0]).fill_null(0).to_numpy()
        if vectors is None:
            _check_room(parquet.metadata.num_rows * int(widths.min()) * 4, title, name)
            vectors = np.empty((parquet.metadata.num_rows, widths.min()), np.float32)
        if vectors.shape[1] < 2 or (widths != vectors.shape[1]).any():
            return None
        with np.errstate(over="ignore"):
            numbers = pc.list_flatten(batch[0]).to_numpy(zero_copy_only=False)
            vectors[done : done + len(batch)] = numbers.reshape(len(batch), -1)
        done += len(batch)
    return vectors


def _check_room(needed: int, title: str, name: str) -> None:
    import psutil  # An exported model's environment need not have it.

    if needed > (total := psutil.virtual_memory().total):
        raise InputError(
            f"{name}: the embeddings in {title!r} need {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{total / 1e9:,.0f} GB. Use fewer rows, or narrower embeddings."
        )
