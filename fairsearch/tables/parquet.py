"""A whole Parquet file, in little more memory than its vectors take."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairsearch.errors import InputError
from fairsearch.tables.frames import from_arrow
from fairsearch.tables.table import Table, plain_name

_ROWS = 2048


def read_whole(parquet: pq.ParquetFile, name: str, wanted: Collection[str]) -> Table:
    """Arrow needs over twice a column's size to read it at once, so wanted vectors go batch by batch into an array."""
    schema, asked = parquet.schema_arrow, set(map(plain_name, wanted))
    titles = [field.name for field in schema if plain_name(field.name) in asked and _holds_floats(field.type)]
    # Columns are picked by name, in which a dot means a field.
    can_pick = len(set(schema.names)) == len(schema) and not any("." in title for title in schema.names)
    found = {title: _vectors(parquet, title, name) for title in titles if can_pick}
    if not (vectors := {title: array for title, array in found.items() if array is not None}):
        return from_arrow(parquet.read(), name)
    rest = from_arrow(parquet.read([title for title in schema.names if title not in vectors]), name)
    columns = dict(zip(rest.header, rest.columns, strict=True)) | vectors
    return replace(rest, header=schema.names, columns=[columns[title] for title in schema.names])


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
