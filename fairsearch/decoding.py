"""Bytes to text, for files saved by any editor or spreadsheet."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from fairsearch.errors import InputError
from fairsearch.notices import warn

BLOCK = 1 << 20
"""The characters that are decoded at a time."""

_STRAY = re.compile("[\udc80-\udcff]")
_WORD = re.compile("[^\0-\x7f]{5,}")
_OTHER_SCRIPTS = "cp1251 koi8_r cp866 cp932 euc_jp gb18030 big5 cp949 cp1253 cp1255 cp1256 cp874 cp1252".split()


def decode(content: bytes, name: str) -> str:
    """The whole `Text` of the file called `name`."""
    return "".join(Text(io.BytesIO(content), name).blocks())


class Text:
    """A file's text, with `\\n` for every line end. Each pass starts at the beginning, and holds little of it."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file, self.name, self._legacy = file, name, ""

    def start(self) -> str:
        return next(self.blocks(), "")

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from io.StringIO(block)

    def blocks(self) -> Iterator[str]:
        """Whole lines, many at a time."""
        self.file.seek(0)
        encoding = _unicode_form(self.file.read(2000))
        self.file.seek(0)
        reader = _Borrowing(self.file, encoding, "surrogateescape" if encoding == "utf-8" else "strict")
        line, characters, zeros = 1, 0, 0
        try:
            while block := reader.read(BLOCK) + reader.readline():
                block = block.rstrip("\0\x1a")  # Ctrl-Z ends a file from DOS.
                characters, zeros = characters + len(block), zeros + block.count("\0")
                if zeros > max(2, characters / 200):
                    raise InputError(f"{self.name} is not a text file.")
                yield self._without_strays(block, line).replace("\0", "").replace("\ufeff", "")
                line += block.count("\n")
        except UnicodeDecodeError as error:
            raise InputError(f"{self.name} is damaged {error.encoding.upper()} text: {error.reason}.") from error

    def _without_strays(self, block: str, line: int) -> str:
        """Strays are bytes that are not UTF-8. Western ones are read singly, as they may be pasted into UTF-8."""
        if block.isascii() or not (first := _STRAY.search(block)):
            return block
        if not self._legacy:
            self._legacy, line = _legacy_encoding(block), line + block.count("\n", 0, first.start())
            read = f"the other bytes were read as {self._legacy.upper().replace('CP125', 'Windows-125')}"
            warn(f"{self.name} is not all UTF-8 (first on line {line}); {read}.")
        if self._legacy != "cp1252":
            return block.encode(errors="surrogateescape").decode(self._legacy, "replace")
        return _STRAY.sub(lambda stray: bytes([ord(stray[0]) - 0xDC00]).decode("cp1252", "replace"), block)


class _Borrowing(io.TextIOWrapper):
    def close(self) -> None:
        """The file stays open for the next pass."""


def _legacy_encoding(block: str) -> str:
    """charset-normalizer takes much Western text for something else, so it is asked only of whole words of strays."""
    from charset_normalizer import from_bytes

    sample = "\n".join([line for line in block.split("\n") if not line.isascii()][:1000])
    words = [word for word in _WORD.findall(sample) if len(set(_STRAY.findall(word))) > 3]
    if 4 * sum(map(len, words)) < sum(each > "\x7f" for each in sample):
        return "cp1252"
    found = from_bytes(sample.encode(errors="surrogateescape"), cp_isolation=_OTHER_SCRIPTS).best()
    return found.encoding if found else "cp1252"


def _unicode_form(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 40:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"
