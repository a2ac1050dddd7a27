"""Blocks from documents that mark their own structure: Markdown and HTML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from fairsearch.policies.reading.blocks import MARKER, Block, looks_like_heading, tidy
from fairsearch.policies.reading.numbering import write_number

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_HIDDEN = {"head", "script", "style", "template", "noscript", "nav", "svg"}
_BREAKS = _HEADINGS | {"p", "div", "li", "dt", "dd", "tr", "td", "th", "table", "ul", "ol", "section", "article"}
_BREAKS |= {"blockquote", "pre", "header", "footer", "main", "aside", "figcaption", "caption", "hr", "body"}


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
    return list(join_numbers(blocks))


def _line_starts(text: str) -> tuple[tuple[int, None], ...]:
    lengths = [len(line) + 1 for line in map(tidy, text.split("\n")) if line]
    return tuple((start, None) for start in accumulate(lengths[:-1]))


def _item_numbers(ordered: Any) -> dict[int, str]:
    start, kind = ordered.get("start", "1"), ordered.get("type", "1")
    items = enumerate(ordered.find_all("li", recursive=False), int(start) if start.isdecimal() else 1)
    shape = "({})" if kind in ("a", "A", "i", "I") else "{}."
    return {id(item): shape.format(write_number(count, kind)) for count, item in items}


def join_numbers(blocks: list[Block]) -> Iterator[Block]:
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
