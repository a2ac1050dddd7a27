"""A document as paragraphs and headings, and how lines of plain text become them."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

MARKER = re.compile(
    r"\[?(?:\((?P<bracketed>\d{1,3}[A-Za-z]?|[a-z]{1,2}|[A-Z]{1,2}|[ivxl]{1,6}|[IVXL]{1,6})\)"
    r"|(?P<plain>\d{1,3}[A-Z]{0,2}|[a-z]|[ivx]{1,5})[.)](?=[\s\"“])|[•◦▪‣·*–-](?=\s))"
)
"""The number or bullet of a list's item."""
ENDS_SENTENCE = re.compile(r"[.?!][\"”’')\]]{0,3}(?: ?\d{1,2})?$")
INTRODUCES = re.compile(r"(?:[—–:]|--|[ ,]-)[\"”\]]?$")
GOES_ON = re.compile(r"(?:[;,]|\b(?:and|or|nor|but))[\"”\]]?(?: ?\d{1,2})?$")

_PAGE_NUMBER = re.compile(r"(?i)[-–—(\[ ]*(?:page )?(?:\d{1,4}|[ivx]{1,6})(?: (?:of|/) \d{1,4})?[-–—)\] ]*")
_FOOTNOTE_RULE = re.compile(r"_{10,}$")
_NUMBERED_HEADING = re.compile(r"(?i)(?:§+ ?|(?:article|section|sec\.|part|chapter|title|schedule|annex) )[\dIVXLC]+\b")
_EDGE_LINES = 3


@dataclass(frozen=True)
class Block:
    text: str
    page: int | None = None
    heading: bool = False
    item: bool = False
    """In a list by its layout, though its text may lack a number."""
    level: int | None = None
    """Of a heading that the document marks as one; other headings are only guessed at."""
    number: str = ""
    """An item's number, where the layout gives it and the text lacks it."""
    lines: tuple[tuple[int, int | None], ...] = ()
    """Where each line after the first starts in the text, and its page."""
    footnote: bool = False
    edge_headings: tuple[tuple[int, str], ...] = ()
    """Headings that were left out of the text with the running headers, and where each stood."""


class _EdgeHeading(str):
    """A line such as `Article 3` at a page's edge. It looks like a running header, but its number occurs once."""


class Layout:
    """Positions in a document. A position counts characters in its blocks, joined by single spaces."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = list(blocks)
        self.starts = [0, *accumulate(len(block.text) + 1 for block in self.blocks)][:-1]

    def __iter__(self) -> Iterator[tuple[int, Block]]:
        return zip(self.starts, self.blocks, strict=True)

    def block_at(self, position: int) -> Block:
        return self.blocks[bisect_right(self.starts, position) - 1]

    def page_at(self, position: int) -> int | None:
        index = bisect_right(self.starts, position) - 1
        block = self.blocks[index]
        line = bisect_right(block.lines, position - self.starts[index], key=lambda each: each[0])
        return block.lines[line - 1][1] if line else block.page


def tidy(text: str) -> str:
    """One line with single spaces, without soft hyphens, ligatures and control codes."""
    text = re.sub("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufffe]", "", text)
    return " ".join(text.replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff").replace("ﬃ", "ffi").split())


def tail(text: str) -> str:
    """Enough of a text's end to see how it ends, so that looking takes no longer for a long one."""
    return text[-16:]


def from_pages(pages: Sequence[str], *, numbered: bool) -> list[Block]:
    """Unwrap lines into paragraphs, across page breaks and without running headers. Footnotes come last."""
    by_page = [[tidy(line) for line in page.split("\n")] for page in pages]
    if len(pages) > 1:
        by_page = list(_without_furniture(by_page))
    body: list[tuple[int | None, str]] = []
    notes: list[tuple[int | None, str]] = []
    for number, lines in enumerate(by_page, 1):
        rule = next((index for index, line in enumerate(lines) if _FOOTNOTE_RULE.search(line[-80:])), None)
        if rule is not None and len(pages) > 1:
            notes += [(number if numbered else None, line) for line in (*lines[rule + 1 :], "")]
            lines = [*lines[:rule], *filter(None, [lines[rule].rstrip("_ ")])]
        body += [(number if numbered else None, line) for line in lines]
    return [*_unwrap(body), *(replace(block, footnote=True) for block in _unwrap(notes))]


def _without_furniture(pages: list[list[str]]) -> Iterator[list[str]]:
    """Drop page numbers, and lines that recur at the edge of pages with only their digits changed."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "#", line)

    filled = [[line for line in lines if line] for lines in pages]
    seen = Counter(each for lines in filled for each in set(map(shape, lines[:_EDGE_LINES] + lines[-_EDGE_LINES:])))
    exact = Counter(line for lines in filled for line in set(lines[:_EDGE_LINES] + lines[-_EDGE_LINES:]))

    def is_furniture(line: str) -> bool:
        if not line or _PAGE_NUMBER.fullmatch(line):
            return True
        is_prose = (
            any(ending.search(tail(line)) for ending in (ENDS_SENTENCE, GOES_ON, INTRODUCES)) or line[0].islower()
        )
        # A sentence must be on most pages to be taken for a header.
        needed = max(3, 0.6 * len(pages)) if is_prose else 2 if len(pages) < 4 or line.endswith(")") else 3
        return seen[shape(line)] >= needed and len(line) < 150 and not _FOOTNOTE_RULE.search(line)

    for lines in pages:
        for _ in range(2):  # From the top, and then from the bottom.
            start = removed = 0
            while start < len(lines) and (not lines[start] or (removed < _EDGE_LINES and is_furniture(lines[start]))):
                removed += bool(lines[start])
                start += 1
            kept = [_EdgeHeading(line) for line in lines[:start] if exact[line] == 1 and _NUMBERED_HEADING.match(line)]
            lines = [*kept, *lines[start:]][::-1]
        yield lines


def _unwrap(lines: Iterable[tuple[int | None, str]]) -> Iterator[Block]:
    lines = list(lines)
    lengths = sorted(len(line) for _, line in lines if line and not isinstance(line, _EdgeHeading))
    width = lengths[int(0.9 * len(lengths))] if lengths else 0
    parts: list[str] = []
    pages: list[int | None] = []
    waiting: list[str] = []
    headings: list[tuple[int, str]] = []
    for page, line in [*lines, (None, "")]:
        if isinstance(line, _EdgeHeading):
            waiting.append(str(line))
            continue
        if parts and not (line and _continues(parts[-1], line, width)):
            joined = [_joint(part, after) for part, after in zip(parts, [*parts[1:], ""], strict=True)]
            text, later = "".join(joined).strip(), tuple(zip(accumulate(map(len, joined)), pages[1:], strict=False))
            edges = tuple((later[index - 1][0] if index else 0, heading) for index, heading in headings)
            yield Block(text, pages[0], heading=looks_like_heading(text), lines=later, edge_headings=edges)
            parts, pages, headings = [], [], []
        if line:
            headings, waiting = headings + [(len(parts), heading) for heading in waiting], []
            pages.append(page)
            parts.append(line)


def _continues(previous: str, line: str, width: int) -> bool:
    end = tail(previous)
    closed = ENDS_SENTENCE.search(end) or GOES_ON.search(end) or INTRODUCES.search(end)
    if MARKER.match(line) and (closed or len(previous) < 0.6 * width):
        return False
    if width > 200:  # Each line is a paragraph.
        return not closed and line[0].islower()
    return line[0].islower() or (len(previous) >= 0.6 * width and not (previous.isupper() and not line.isupper()))


def _joint(line: str, after: str) -> str:
    """A hyphen at the end of a line broke a word, unless it follows a usual prefix."""
    if re.search(r"[a-z]-$", tail(line)) and after[:1].islower():
        return line if re.search(r"\b(?:non|self|sub|co|ex|anti|[Vv]ice)-$", tail(line)) else line[:-1]
    return line + " "


def looks_like_heading(text: str) -> bool:
    """Short, starts like a title, and ends without punctuation."""
    if len(text) > 140 or any(ending.search(tail(text)) for ending in (GOES_ON, INTRODUCES)):
        return False
    numbered = _NUMBERED_HEADING.match(text)
    if ENDS_SENTENCE.search(text):
        return bool(numbered) and len(text.split()) <= 3
    words = MARKER.sub("", text, count=1).split() if MARKER.match(text) else text.split()
    is_rule = re.search(r"\b(?:shall|must|may|will|is|are)\b", text)
    return bool(numbered or (words and words[0][0].isupper() and len(words) <= 18)) and not is_rule
