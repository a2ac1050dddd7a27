"""The one reader of users' tables, for every command."""

import glob
import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fairsearch.config.data import IN_MEMORY
from fairsearch.decoding import open_text
from fairsearch.encoders.hub import HUB_DATASETS, fetch_dataset_files
from fairsearch.errors import InputError, suggest
from fairsearch.tables import synthetic
from fairsearch.tables.folders import files_in, partition_of
from fairsearch.tables.frames import NAME, from_arrow, read_frames
from fairsearch.tables.json_rows import read_json
from fairsearch.tables.parquet import read_whole
from fairsearch.tables.parts import PART, Overflow
from fairsearch.tables.sheets import read_delimited
from fairsearch.tables.table import Table
from fairsearch.tables.workbooks import WORKBOOK, read_workbook

_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, ValueError, KeyError)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_NOT_READ = {
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted Excel file. Save it as .xlsx or .csv, without a password",
    (b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"): "in R's own format. Save the table with write.csv",
    (b"$FL2", b"$FL3", b"<stata_dta>"): "an SPSS or Stata file. Export it as .csv",
    (b"\x80\x04\x95", b"\x80\x05\x95"): "a pickle, which can run code when it is read. Save the table with to_parquet",
    (b"SQLite format 3\0",): "an SQLite database. Export the table as .csv",
    (b"BZh91AY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"): "packed with bzip2, xz or zstd. Unpack it; gzip is read as it is",
}


def read_tables(source: Any, wanted: Collection[str] = ()) -> list[Table]:
    """The tables of a file, a folder, a glob, an hf:// address, or a table in memory.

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
        tables, name = read_frames(source), NAME
    elif (name := str(source)).startswith(synthetic.SCHEME):
        tables = [synthetic.generate(name)]
    else:
        overflow = Overflow()
        tables = (
            table.with_constants(partition_of(path, name)).as_split(split)
            for path, split in _expand(name)
            for table in _read_file(path, wanted, size, overflow)
        )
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


def _expand(source: str) -> list[tuple[Path, str]]:
    """Each file, with its split if a folder names one."""
    if source == IN_MEMORY:
        raise InputError("This search's table was given from Python, so it cannot be read again from here.")
    if source.startswith(HUB_DATASETS):
        paths = fetch_dataset_files(source)
    elif Path(source).is_dir():
        with _naming_damage(source):
            return files_in(Path(source))
    else:
        paths = [Path(source)] if Path(source).exists() else [Path(match) for match in sorted(glob.glob(source))]  # noqa: PTH207
    if not paths:
        beside = [file.name for file in Path(source).parent.glob(f"*{Path(source).suffix}")]
        raise InputError(f"There is no file {source}. {suggest(Path(source).name, beside) if beside else ''}".strip())
    return [(path, "") for path in paths]


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


def _read_file(path: Path, wanted: Collection[str], size: int | None, overflow: Overflow) -> Iterator[Table]:
    """Parts of `size` rows, where the format allows it. A file is known by its content, not by its name."""
    name = str(path)
    with _naming_damage(name), path.open("rb") as opened:
        file: IO[bytes] = opened if opened.seekable() else io.BytesIO(opened.read())
        if _starts_with(file, b"\x1f\x8b"):
            file = cast(IO[bytes], gzip.GzipFile(fileobj=file))
        if _starts_with(file, b"PAR1"):
            # Parquet is read out of order and again and again, which neither gzip nor a pipe is good for.
            content = path.absolute() if file is opened else pa.py_buffer(file.read())
            yield from _read_parquet(content, name, size)
        elif _starts_with(file, b"ARROW1\0"):
            yield from_arrow(pa.ipc.open_file(file.read()).read_all(), name)
        elif _starts_with(file, b"\xff\xff\xff\xff"):
            yield from_arrow(pa.ipc.open_stream(file.read()).read_all(), name)
        elif _starts_with(file, b"\x93NUMPY"):
            yield _from_arrays({"embedding": np.load(path, "r") if file is opened else np.load(file)}, name)
        elif _starts_with(file, b"PK\x03\x04"):
            yield _read_archive(file, name, wanted)
        elif cause := next((cause for marks, cause in _NOT_READ.items() if _starts_with(file, *marks)), None):
            raise InputError(f"{name} is {cause}.")
        else:
            with open_text(file, name) as text:
                is_json = {".jsonl", ".ndjson", ".json"} & set(path.suffixes) or _JSON.match(text.read(1000))
                rows = size or PART
                parts = read_json(text, name, rows) if is_json else read_delimited(text, name, wanted, rows)
                yield from parts if size else Table.joined(parts, overflow)


def _starts_with(file: IO[bytes], *marks: bytes) -> bool:
    start = file.read(max(map(len, marks)))
    file.seek(0)
    return start.startswith(marks)


def _read_parquet(content: Path | pa.Buffer, name: str, size: int | None) -> Iterator[Table]:
    if not size:
        yield read_whole(partial(_opened_parquet, content, name), name)
        return
    with _opened_parquet(content, name) as parquet:
        rows_before = 0
        for part in map(pa.table, parquet.iter_batches(size, use_threads=False)):
            yield replace(from_arrow(part, name), rows_before=rows_before)
            rows_before += len(part)


@contextmanager
def _opened_parquet(content: Path | pa.Buffer, name: str) -> Iterator[pq.ParquetFile]:
    """Opened for each use, since a folder may hold more files than a process can keep open."""
    with _naming_damage(name), content.open("rb") if isinstance(content, Path) else pa.BufferReader(content) as file:
        yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)


def _from_arrays(arrays: dict[str, np.ndarray], name: str) -> Table:
    lengths = {key: len(array) if array.ndim else 0 for key, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"{name}: its arrays should have one row each for the same rows, but their lengths are {lengths}."
        )
    return Table(name, list(arrays), [np.atleast_1d(array) for array in arrays.values()])


def _read_archive(file: IO[bytes], name: str, wanted: Collection[str]) -> Table:
    file = io.BytesIO(file.read()) if isinstance(file, gzip.GzipFile) else file  # A zip is read out of order.
    members = zipfile.ZipFile(file).namelist()
    file.seek(0)
    if all(member.endswith(".npy") for member in members):
        return _from_arrays(dict(np.load(file)), name)
    if WORKBOOK not in members:
        raise InputError(f"{name} is a zip archive, but neither .xlsx nor .npz. Unpack it, or save it as .xlsx.")
    return read_workbook(file.read(), name, wanted)
