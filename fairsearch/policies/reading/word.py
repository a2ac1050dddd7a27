"""Blocks from a Word file, with the numbers that Word would draw: its text holds none of them."""

import io
import re
from typing import Any

from fairsearch.policies.reading.blocks import Block, looks_like_heading, tidy
from fairsearch.policies.reading.markup import join_numbers
from fairsearch.policies.reading.numbering import write_number

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def from_docx(content: bytes) -> list[Block]:
    import docx

    document, blocks = docx.Document(io.BytesIO(content)), []
    names = {style.style_id: style.name or "" for style in document.styles}
    numbers = _Numbers(document)
    # Word stores a text box a second time for old readers, and moved text at its old place too.
    for copy in list(document.element.body.iter(_FALLBACK, f"{_W}moveFrom")):
        copy.clear()
    for paragraph in document.element.body.iter(f"{_W}p"):
        number = numbers.of(paragraph)
        if text := _text(paragraph):
            style = names.get(paragraph.style, "")
            item = style.startswith("List") or bool(_all(paragraph, "pPr/numPr"))
            level = int(re.sub(r"\D", "", style) or 1) if style.startswith(("Heading", "Title")) else None
            heading = level is not None or (not item and looks_like_heading(text))
            blocks.append(Block(text, heading=heading, item=item, level=level, number=number))
    return list(join_numbers(blocks))


def _text(paragraph: Any) -> str:
    """Unlike `Paragraph.text`, this takes in tracked insertions. A text box has paragraphs of its own."""
    pieces = (
        piece
        for piece in paragraph.iter(f"{_W}t", f"{_W}tab", f"{_W}br", f"{_W}noBreakHyphen")
        if next(piece.iterancestors(f"{_W}p")) is paragraph
    )
    return tidy("".join(piece.text or ("-" if piece.tag == f"{_W}noBreakHyphen" else " ") for piece in pieces))


class _Numbers:
    """Counts the paragraphs of each list. A list is an instance of a definition, whose instances count together."""

    def __init__(self, document: Any) -> None:
        parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith("/numbering")]
        elements = [element for part in parts for element in part.element]
        self._lists = {each.get(f"{_W}numId"): each for each in elements if each.tag == f"{_W}num"}
        self._definitions = {each.get(f"{_W}abstractNumId"): each for each in elements if each.tag != f"{_W}num"}
        self._styles = {style.style_id: style.element for style in document.styles}
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def of(self, paragraph: Any) -> str:
        """Such as `(b)` or `4.2`; empty for a bullet or a plain paragraph."""
        name, depth = self._setting(paragraph, "numId"), int(self._setting(paragraph, "ilvl") or 0)
        if name not in self._lists or _all(paragraph, "pPr/rPr/del"):
            return ""
        instance = self._lists[name]
        definition = _value(instance, "abstractNumId")
        if linked := _value(self._definitions.get(definition), "numStyleLink"):  # A list style holds the levels.
            definition = next(
                (key for key, each in self._definitions.items() if _value(each, "styleLink") == linked), ""
            )
        described = (*_all(self._definitions.get(definition), "lvl"), *_all(instance, "lvlOverride/lvl"))
        levels = {int(level.get(f"{_W}ilvl", 0)): level for level in described}
        if depth not in levels or _value(levels[depth], "numFmt") in ("bullet", "none"):
            return ""
        starts = {each: int(_value(level, "start") or 1) for each, level in levels.items()}
        counts = {each: count for each, count in self._counts.get(definition, {}).items() if each <= depth}
        restart = _value(instance, f"lvlOverride[@{_W}ilvl='{depth}']/startOverride")
        if restart and (name, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts.get(depth, starts[depth] - 1) + 1
        self._begun.add((name, depth))
        self._counts[definition] = {each: start for each, start in starts.items() if each < depth} | counts

        def written(place: re.Match[str]) -> str:
            each = int(place[1]) - 1
            style = "1" if _all(levels[depth], "isLgl") else _STYLES.get(_value(levels.get(each), "numFmt"), "1")
            return write_number(self._counts[definition].get(each, 1), style)

        return tidy(re.sub(r"%(\d)", written, _value(levels[depth], "lvlText")))

    def _setting(self, paragraph: Any, name: str) -> str:
        """The paragraph's own, or else that of its style or of a style on which that one is based."""
        holder, style = paragraph, paragraph.style
        for _ in range(10):  # Styles can be based on each other in a circle.
            if value := _value(holder, f"pPr/numPr/{name}"):
                return value
            holder = self._styles.get(style)
            style = _value(holder, "basedOn")
        return ""


def _all(element: Any, path: str) -> list[Any]:
    return [] if element is None else element.findall(path, {None: _W.strip("{}")})


def _value(element: Any, path: str) -> str:
    return next((each.get(f"{_W}val", "") for each in _all(element, path)), "")
