"""Blocks from documents that mark their own structure: Markdown, HTML and DOCX."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from fairsearch.policies.reading.blocks import MARKER, Block, looks_like_heading, tidy

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_HIDDEN = {"head", "script", "style", "template", "noscript", "nav", "svg"}
_BREAKS = _HEADINGS | {"p", "div", "li", "dt", "dd", "tr", "td", "th", "table", "ul", "ol", "section", "article"}
_BREAKS |= {"blockquote", "pre", "header", "footer", "main", "aside", "figcaption", "caption", "hr", "body"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def from_markdown(text: str) -> list[Block]:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("code")
    return from_html(parser.render(text.replace("\xa0", " ")))


def from_html(text: str) -> list[Block]:
    from bs4 import BeautifulSoup, NavigableString, Tag

    blocks: list[Block] = []
    parts: list[str] = []
    open_tags: list[str] = []
    numbers: dict[int, str] = {}  # Of the items of ordered lists, by their elements' ids.
    number = ""
    root = BeautifulSoup(re.sub(r"^\s*<\?xml[^>]*>", "", text), "lxml")
    # A name on the stack stands for that element's end. Pages can nest deeper than Python recurses.
    stack: list[Any] = [root]
    while stack:
        node = stack.pop()
        if type(node) is NavigableString:
            parts.append(node)
        elif type(node) is str or (isinstance(node, Tag) and node.name not in _HIDDEN):
            name = node if isinstance(node, str) else node.name
            if name in _BREAKS:
                if content := tidy("".join(parts)):
                    item = "li" in open_tags[-2:]
                    level = next((int(tag[1]) for tag in open_tags[-2:] if tag in _HEADINGS), None)
                    heading = bool(level) or (not item and looks_like_heading(content))
                    lines = _line_starts("".join(parts))
                    blocks.append(Block(content, heading=heading, item=item, level=level, number=number, lines=lines))
                    number = ""
                if name == "ol" and isinstance(node, Tag):
                    numbers |= _item_numbers(node)
                parts, number = [], numbers.get(id(node), "") if name == "li" else number
                open_tags.pop() if isinstance(node, str) else open_tags.append(name)
            elif name == "br":
                parts.append("\n")
            if isinstance(node, Tag):
                stack += [*([name] if name in _BREAKS else []), *reversed(node.contents)]
    return list(_join_numbers(blocks))


def _line_starts(text: str) -> tuple[tuple[int, None], ...]:
    lengths = [len(line) + 1 for line in map(tidy, text.split("\n")) if line]
    return tuple((start, None) for start in accumulate(lengths[:-1]))


def _item_numbers(ordered: Any) -> dict[int, str]:
    start, kind = ordered.get("start", "1"), ordered.get("type", "1")
    items = enumerate(ordered.find_all("li", recursive=False), int(start) if start.isdecimal() else 1)
    if kind in ("a", "A"):
        return {id(item): f"({chr(ord(kind) + count - 1)})" for count, item in items if 0 < count <= 26}
    return {id(item): f"{count}." for count, item in items} if kind == "1" else {}


def from_docx(content: bytes) -> list[Block]:
    import docx
    from docx.oxml.ns import qn
    from docx.text.paragraph import Paragraph

    document, blocks = docx.Document(io.BytesIO(content)), []
    styles = {style.style_id: style.name or "" for style in document.styles}
    # Word stores a text box a second time for old readers, and moved text at its old place too.
    for copy in list(document.element.body.iter(_FALLBACK, qn("w:moveFrom"))):
        copy.clear()
    for element in document.element.body.iter(qn("w:p")):
        # Unlike `Paragraph.text`, this takes in tracked insertions. A text box has paragraphs of its own.
        pieces = (
            piece
            for piece in element.iter(qn("w:t"), qn("w:tab"), qn("w:br"), qn("w:noBreakHyphen"))
            if next(piece.iterancestors(qn("w:p"))) is element
        )
        text = tidy("".join(piece.text or ("-" if piece.tag == qn("w:noBreakHyphen") else " ") for piece in pieces))
        if text:
            style = styles.get(Paragraph(element, document)._p.style, "")
            item = style.startswith("List") or element.find(f"{qn('w:pPr')}/{qn('w:numPr')}") is not None
            level = int(re.sub(r"\D", "", style) or 1) if style.startswith(("Heading", "Title")) else None
            heading = level is not None or (not item and looks_like_heading(text))
            blocks.append(Block(text, heading=heading, item=item, level=level))
    return list(_join_numbers(blocks))


def _join_numbers(blocks: list[Block]) -> Iterator[Block]:
    """Official journals set an item's number and its text in two cells of a table."""
    number = ""
    for block in blocks:
        if MARKER.fullmatch(block.text) or (
            (found := MARKER.match(block.text + " ")) and found.end() == len(block.text)
        ):
            number += block.text + " "
        else:
            yield replace(block, text=number + block.text, heading=False, item=True, lines=()) if number else block
            number = ""
