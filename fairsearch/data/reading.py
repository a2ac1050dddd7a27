"""The one reader of users' tables, for every command."""

import glob
import gzip
import io
import logging
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fairsearch.config.data import IN_MEMORY
from fairsearch.data import synthetic
from fairsearch.data.codes import code_names_in
from fairsearch.data.hub import HUB_DATASETS, fetch_dataset_files
from fairsearch.data.json_rows import read_json
from fairsearch.data.sheets import from_records, read_delimited
from fairsearch.data.table import Table, cell_text
from fairsearch.decoding import BLOCK, Text
from fairsearch.errors import InputError, suggest

_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, ValueError, KeyError)


def read_tables(source: Any, wanted: Collection[str] = ()) -> list[Table]:
    """The tables of a path, a glob, an hf:// address, a DataFrame or an Arrow table.

    `wanted` names the columns that the caller will ask for, which helps to find the header.
    """
    return list(_read(source, wanted, None))


def stream_tables(source: Any, wanted: Collection[str], *, size: int) -> tuple[int, Iterator[Table]]:
    """The number of rows, and the same tables in parts of `size` rows where their format allows it.

    Counting takes a pass of its own, which also finds a broken row before any part is used.
    """
    if not isinstance(source, str | Path) or Path(source).is_fifo():  # A pipe can be read only once.
        tables = read_tables(source, wanted)
        return sum(map(len, tables)), iter(tables)
    with _without_notices():
        total = sum(map(len, _read(source, wanted, size)))
    return total, _read(source, wanted, size)


def _read(source: Any, wanted: Collection[str], size: int | None) -> Iterator[Table]:
    tables: Iterable[Table]
    if not isinstance(source, str | Path):
        tables, name = [_from_memory(source)], "the table"
    elif (name := str(source)).startswith(synthetic.SCHEME):
        tables = [synthetic.generate(name)]
    else:
        tables = (table for path in _expand(name) for table in _read_file(path, wanted, size))
    filled = filter(len, tables)
    if (first := next(filled, None)) is None:
        raise InputError(f"{name} has no rows.")
    yield first
    yield from filled


@contextmanager
def _without_notices() -> Iterator[None]:
    logger = logging.getLogger("fairsearch")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _expand(source: str) -> list[Path]:
    if source == IN_MEMORY:
        raise InputError("This search's table was given from Python, so it cannot be read again from here.")
    if source.startswith(HUB_DATASETS):
        paths = fetch_dataset_files(source)
    elif Path(source).is_dir():
        raise InputError(f"{source} is a folder. Name a file, or several with a pattern such as {source}/*.csv.")
    else:
        paths = [Path(source)] if Path(source).exists() else [Path(match) for match in sorted(glob.glob(source))]  # noqa: PTH207
    if not paths:
        beside = [file.name for file in Path(source).parent.glob(f"*{Path(source).suffix}")]
        raise InputError(f"There is no file {source}. {suggest(Path(source).name, beside) if beside else ''}".strip())
    return paths


def _read_file(path: Path, wanted: Collection[str], size: int | None) -> Iterator[Table]:
    """Parts of `size` rows, where the format allows it. A file is known by its content, not by its name."""
    name = str(path)
    try:
        with path.open("rb") as opened:
            file: IO[bytes] = opened if opened.seekable() else io.BytesIO(opened.read())
            if _starts_with(file, b"\x1f\x8b"):
                file = cast(IO[bytes], gzip.GzipFile(fileobj=file))
            if _starts_with(file, b"PAR1"):
                yield from _read_parquet(file, name, size)
            elif _starts_with(file, b"\x93NUMPY"):
                yield _from_arrays({"embedding": np.load(file)}, name)
            elif _starts_with(file, b"PK\x03\x04"):
                yield _read_archive(file.read(), name, wanted)
            elif _starts_with(file, b"\xd0\xcf\x11\xe0"):
                raise InputError(
                    f"{name} is an old or encrypted Excel file. Save it as .xlsx or .csv, without a password."
                )
            else:
                text = Text(file, name)
                named_json = {".jsonl", ".ndjson", ".json"} & set(path.suffixes)
                is_json = named_json or text.start()[:100].lstrip().startswith(('{"', "[{"))
                yield from read_json(text, size) if is_json else read_delimited(text, wanted, size)
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


def _starts_with(file: IO[bytes], mark: bytes) -> bool:
    start = file.read(len(mark))
    file.seek(0)
    return start == mark


def _read_parquet(file: IO[bytes], name: str, size: int | None) -> Iterator[Table]:
    # Parquet is read out of order, for which gzip would unpack it again and again.
    source = pa.BufferReader(file.read()) if isinstance(file, gzip.GzipFile) else file
    parquet, rows_before = pq.ParquetFile(source, buffer_size=BLOCK, pre_buffer=False), 0
    for part in map(pa.table, parquet.iter_batches(size, use_threads=False)) if size else [parquet.read()]:
        yield replace(_from_arrow(part, name), rows_before=rows_before)
        rows_before += len(part)


def _from_memory(source: Any) -> Table:
    try:
        table = pa.table(source)
        unnamed_index = [name for name in table.column_names if name.startswith("__index_level_")]
        return _from_arrow(table.drop_columns(unnamed_index), "the table")
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the given {type(source).__name__} as a table: {error}") from error


def _from_arrow(table: pa.Table, name: str) -> Table:
    return Table(name, list(table.column_names), list(table.columns), code_names=code_names_in(table.schema))


def _from_arrays(arrays: dict[str, np.ndarray], name: str) -> Table:
    lengths = {key: len(array) if array.ndim else 0 for key, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"{name}: its arrays should have one row each for the same rows, but their lengths are {lengths}."
        )
    return Table(name, list(arrays), [np.atleast_1d(array) for array in arrays.values()])


def _read_archive(content: bytes, name: str, wanted: Collection[str]) -> Table:
    members = zipfile.ZipFile(io.BytesIO(content)).namelist()
    if all(member.endswith(".npy") for member in members):
        return _from_arrays(dict(np.load(io.BytesIO(content))), name)
    if "xl/workbook.xml" not in members:
        raise InputError(f"{name} is a zip archive, but neither .xlsx nor .npz. Unpack it, or save it as .xlsx.")
    import openpyxl

    tables: list[Table] = []
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # Some writers state them wrongly.
        rows = [[cell_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
        if any(map(any, rows)):
            width = max(map(len, rows))
            records = ((line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1))
            tables += from_records(records, f"{name} (sheet {sheet.title})", wanted, None)
    if not tables:
        raise InputError(f"{name} is empty.")
    fitting = [table for table in tables if wanted and all(map(table.has, wanted))]
    if len(fitting) > 1:
        raise InputError(f"{name} has {len(fitting)} sheets with these columns. Save the one to use as its own file.")
    return fitting[0] if fitting else max(tables, key=len)
