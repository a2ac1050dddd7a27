"""Bytes to text, for files saved by any editor or spreadsheet."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from fairsearch.errors import InputError
from fairsearch.notices import warn

_EXAMINED = 1 << 24
"""The bytes at the start of a file from which its encoding is told."""
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 "
    "iso8859-2 koi8-r cp866 cp932 euc-jp gb18030 big5 cp949"
).split()
"""Those in use. With rarer ones among them, a few accents in English are often taken for something else."""


@contextmanager
def open_text(file: IO[bytes], name: str) -> Iterator[IO[str]]:
    """The text of the file called `name`, with `\\n` for every line end."""
    from chardet import detect  # An exported model's environment need not have it.

    found = detect(file.read(_EXAMINED + 1), max_bytes=_EXAMINED, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(f"{name} is not a text file.")
    encoding = "utf-8" if found == "ascii" else found
    if not encoding.lower().startswith("utf"):
        warn(f"{name} is not UTF-8, and was read as {encoding}. If some letters come out wrong, save it as UTF-8.")
    file.seek(0)
    try:
        yield io.TextIOWrapper(file, encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"{name} begins as {encoding} text, but not all of it is. Save it again as UTF-8.") from error


def decode(content: bytes, name: str) -> str:
    with open_text(io.BytesIO(content), name) as text:
        return text.read()
