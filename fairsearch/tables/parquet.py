"""A whole Parquet file, whose columns are read when they are asked for."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from fairsearch.tables.codes import code_names_in
from fairsearch.tables.frames import from_arrow
from fairsearch.tables.parts import PART, Column, Parts
from fairsearch.tables.table import Table

Opener = Callable[[], AbstractContextManager[pq.ParquetFile]]


def read_whole(opened: Opener, name: str) -> Table:
    with opened() as parquet:
        schema = parquet.schema_arrow
        # Columns are picked by name, in which a dot means a field.
        if len(set(schema.names)) < len(schema) or any("." in title for title in schema.names):
            return from_arrow(parquet.read(), name)
        columns: dict[str, Column] = {
            title: Parts(parquet.metadata.num_rows, partial(_parts, opened, title)) for title in schema.names
        }
    return Table(name, list(columns), list(columns.values()), code_names=code_names_in(schema))


def _parts(opened: Opener, title: str) -> Iterator[pa.ChunkedArray]:
    with opened() as parquet:
        for batch in parquet.iter_batches(PART, columns=[title], use_threads=False):
            yield pa.chunked_array([batch[0]])
