"""Reading users' documents into sentences. One that cannot be read says why, and stops no other."""

import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fairsearch import limits
from fairsearch.decoding import decode
from fairsearch.errors import InputError, counted
from fairsearch.policies.reading.blocks import Block, from_pages
from fairsearch.policies.reading.language import is_foreign
from fairsearch.policies.reading.legislation import from_xml
from fairsearch.policies.reading.markup import from_html, from_markdown
from fairsearch.policies.reading.outline import Outline
from fairsearch.policies.reading.provisions import provisions_of
from fairsearch.policies.reading.sentences import Sentence, sentences_of
from fairsearch.policies.reading.word import from_docx

# A scan often carries a stamp or a page number as text.
_LEAST_LETTERS_ON_A_PAGE = 20


@dataclass(frozen=True)
class LegalText:
    path: Path
    sentences: list[Sentence] = field(default_factory=list)
    pages: int | None = None
    pages_without_text: list[int] = field(default_factory=list)
    problem: str | None = None
    """Why the document, or a part of it, could not be read."""
    blocks: list[Block] = field(default_factory=list, repr=False)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.blocks)

    @cached_property
    def provisions(self) -> list[Sentence]:
        """Each item that states a rule is one of its own, with its lead-in and its citation."""
        return provisions_of(self.outline) if self.blocks else self.sentences

    @cached_property
    def whole_sentences(self) -> list[Sentence]:
        """`sentences` with their citations, and the paragraphs that they took for headings for lack of a full stop."""
        if not self.blocks:
            return self.sentences
        starts = {sentence.position for sentence in self.sentences}
        unstopped = (
            each
            for each in self.provisions
            if each.position not in starts
            and (block := self.outline.layout.block_at(each.position)).heading
            and block.text == each.text
        )
        return sorted([*map(self.outline.placed, self.sentences), *unstopped], key=lambda each: each.position)

    @cached_property
    def is_english(self) -> bool:
        """Whether four fifths of it are. A name or a quotation in another language does not count against it."""
        foreign = sum(len(sentence.text) for sentence in self.sentences if is_foreign(sentence.text))
        return 5 * foreign <= sum(len(sentence.text) for sentence in self.sentences)


Document = LegalText
"""Its name in the first release."""


def find_documents(paths: Iterable[str | Path]) -> list[Path]:
    """The files, and all files below the folders but hidden ones."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        below = [file for file in sorted(path.rglob("*")) if not file.is_dir()] if path.is_dir() else [path]
        visible = [
            file for file in below if not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        ]
        if not visible:
            raise InputError(f"The folder {path} holds no documents.")
        found += visible
    return list(dict.fromkeys(found))


def short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    paths = list(dict.fromkeys(paths))
    endings = Counter(path.parts[start:] for path in paths for start in range(len(path.parts)))
    names = {}
    for path in paths:
        own = (path.parts[start:] for start in reversed(range(len(path.parts))))
        names[path] = str(Path(*next((ending for ending in own if endings[ending] == 1), path.parts)))
    return names


def read_document(path: Path) -> LegalText:
    try:
        content = _content(path)
        if b"%PDF-" in content[:1024] and (content.lstrip().startswith(b"%PDF-") or path.suffix.lower() == ".pdf"):
            return _read_pdf(path, content)
        sentences = sentences_of(blocks := _blocks(path, content))
    except InputError as error:
        return LegalText(path, problem=str(error).removeprefix(f"{path} ").rstrip("."))
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        return LegalText(path, problem=f"is unreadable ({getattr(error, 'strerror', None) or error})")
    return LegalText(path, sentences, problem=None if sentences else "has no sentences", blocks=blocks)


def _content(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.DOCUMENT_BYTES + 1)
        _check_size(len(content))
    if content.startswith(b"PK\x03\x04"):
        _check_size(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    return content


def _check_size(size: int) -> None:
    if size > limits.DOCUMENT_BYTES:
        raise InputError(f"is over the limit of {limits.DOCUMENT_BYTES // 10**6} MB; split it")


def _blocks(path: Path, content: bytes) -> list[Block]:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if content.startswith(b"PK\x03\x04"):
        # The main part has no fixed name: Word for the web calls it document2.xml.
        if not any(name.startswith("word/") for name in zipfile.ZipFile(io.BytesIO(content)).namelist()):
            raise InputError("is an archive or an office file other than .docx")
        return from_docx(content)
    if content.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise InputError("is an encrypted or old Word file; save it as .docx, without a password")
    if suffixes & {".pdf", ".docx"} or content.startswith((b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8")):
        raise InputError("is an image, or is damaged")
    text = decode(content, str(path))
    if suffixes & {".html", ".htm", ".xhtml"} or re.match(
        r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", text[:500]
    ):
        return from_html(text)
    if suffixes & {".xml", ".akn"} or text.lstrip().startswith("<?xml"):
        return from_xml(text)
    if suffixes & {".md", ".markdown"}:
        return from_markdown(text)
    return from_pages(text.split("\f"), numbered="\f" in text)


def _read_pdf(path: Path, content: bytes) -> LegalText:
    import pypdfium2

    texts, unread = [], []
    try:
        with pypdfium2.PdfDocument(content) as pdf:
            for number, page in enumerate(pdf, 1):
                # pdfium marks a hyphen that broke a word with a control code.
                text = page.get_textpage().get_text_bounded().replace("\r\n", "\n")
                texts.append(re.sub("[\x02\ufffe]\n?", "", text))
                if not _has_text(text) and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                    unread.append(number)
                page.close()
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        return LegalText(
            path, problem="is encrypted; save a copy without the password" if locked else "is a damaged PDF"
        )
    sentences = sentences_of(blocks := from_pages(texts, numbered=True))
    problem = f"has {counted(len(unread), 'scanned page')}; run OCR on it first" if unread else None
    if not sentences:
        problem = "has no text, and is probably scanned; run OCR on it first"
    empty = [number for number, text in enumerate(texts, 1) if not _has_text(text)]
    return LegalText(path, sentences, len(texts), empty, problem, blocks)


def _has_text(page: str) -> bool:
    return sum(map(str.isalpha, page)) >= _LEAST_LETTERS_ON_A_PAGE
