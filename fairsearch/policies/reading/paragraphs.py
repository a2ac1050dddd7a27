"""Blocks cut where a new unit starts on a line of its own, and joined where a page broke a sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from fairsearch.policies.reading.blocks import ENDS_SENTENCE, INTRODUCES, Block, Layout, looks_like_heading, tail
from fairsearch.policies.reading.language import count_words
from fairsearch.policies.reading.numbering import VERB, read_decimal, read_division, read_items, read_section

_ENDS_ITEM = re.compile(r"(?i)(?:[;；]|(?<!\)),|[;,] (?:and|or|nor|but)|^(?:and|or))[\"”\]]?(?: ?\d{1,2})?$")
_AWAITS_A_REFERENCE = re.compile(r"(?i) (?:of|in|under|by|with|to)$")
_INSIDE_A_REFERENCE = re.compile(r"(?i)(?:section|paragraph|clause|division)s?(?:(?: \(\w+\),?)+ (?:and|or|to))?$")
_INITIALS = re.compile(r"(?:\b[A-Z]\.){2}$")
_FOOTER = re.compile(r"(?i)page \d+\b[^a-z]{0,3}(?-i:[^a-z]{0,50})")
_CONTENTS = re.compile(
    r"(?i)(?:^|[_. ] )(?:(?:table of )?contents|arrangement of (?:sections|articles|regulations|clauses))[ _:.]*$"
)
_LEADER = re.compile(r"(?:[.·…_] ?){4,}\s*\w{1,4}$")
_NUMBERED = re.compile(r"(?i)\[?(?:§|sec\.|section|article|art\.)? ?\d")
_STATES_A_RULE = re.compile(r"(?i)\b(?:shall|must|may not|will|it is)\b|[—:]$")
_PAGE_AT_END = re.compile(r"[^\W\d]\)? \d{1,3}$")


@dataclass(frozen=True)
class Paragraph:
    text: str
    position: int
    block: Block
    heading: bool
    in_contents: bool = False
    is_entry: bool = False
    """Whether it is surely an entry of the contents, and not a heading that follows them."""


def ends_sentence(text: str) -> bool:
    return bool(ENDS_SENTENCE.search(tail(text))) or text.rstrip("”」』）").endswith(("。", "！", "？"))


def ends_item(text: str) -> bool:
    return bool(_ENDS_ITEM.search(tail(text)))


def introduces(text: str) -> bool:
    return bool(INTRODUCES.search(tail(text))) or text.endswith("：")


def paragraphs_of(layout: Layout) -> list[Paragraph]:
    found: list[Paragraph] = []
    for position, block in layout:
        for paragraph in _cut(block, position):
            if found and _goes_on(found[-1], paragraph):
                found[-1] = replace(found[-1], text=f"{found[-1].text} {paragraph.text}")
            else:
                found.append(paragraph)
    return list(_marking_contents(found))


def _cut(block: Block, position: int) -> Iterator[Paragraph]:
    edges = [0, *(start for start, _ in block.lines if not block.level), len(block.text)]
    lines = [block.text[start:stop].strip() for start, stop in pairwise(edges)]
    headings = dict(block.edge_headings)
    cuts = [
        edges[index]
        for index in range(1, len(lines))
        if edges[index] in headings or _starts_unit(lines[index - 1], lines[index], is_last=index == len(lines) - 1)
    ]
    for start, stop in pairwise([0, *cuts, len(block.text)]):
        if start in headings:
            yield Paragraph(headings[start], position + start, Block(headings[start], block.page), heading=True)
        if (text := block.text[start:stop].strip()) and not _FOOTER.fullmatch(text):
            heading = bool(block.level) or (not block.item and _could_be_heading(text))
            yield Paragraph(text, position + start, replace(block, number="") if start else block, heading)


def _could_be_heading(text: str) -> bool:
    """Also with a bare number before it, as in `13 Direct discrimination`."""
    return looks_like_heading(re.sub(r"^\d{1,3}[A-Z]{0,2}(?:\.\d+)* ?(?=[A-Z][a-z]|[A-Z]{4})", "", text))


def _starts_unit(previous: str, line: str, *, is_last: bool) -> bool:
    if any(_FOOTER.fullmatch(each) for each in (previous, line)) or _LEADER.search(previous[-40:]):
        return True
    closed = introduces(previous) or (ends_sentence(previous) and not _INITIALS.search(tail(previous)))
    section = read_section(line, is_heading=_could_be_heading(line))
    after_title = _is_title(previous) and not line[:1].islower()
    if section or read_division(line) is not None or re.match(r"\[?\d+[A-Z]*\. [A-Z]", line):
        closed = closed or bool(read_decimal(line) and ends_item(previous))
        return closed or after_title or (len(previous) < 50 and looks_like_heading(previous))
    if read_items(line) or read_decimal(line):
        return closed or after_title or ends_item(previous)
    return after_title or (is_last and ends_sentence(previous) and looks_like_heading(line))


def _is_title(line: str) -> bool:
    """A short line that names a division or a section, and says nothing more."""
    if len(line) > 60 or not looks_like_heading(line):
        return False
    return read_division(line) is not None or (not line[0].isdigit() and bool(read_section(line, is_heading=True)))


def _goes_on(previous: Paragraph, paragraph: Paragraph) -> bool:
    text = previous.text
    if previous.block.level or paragraph.block.level or paragraph.block.item or len(text) > 5000:
        return False
    if re.fullmatch(r"(?i)and|or", paragraph.text):
        return True
    if previous.heading or ends_sentence(text) or introduces(text) or ends_item(text):
        return False
    if read_section(paragraph.text, is_heading=paragraph.heading):
        return bool(_AWAITS_A_REFERENCE.search(tail(text)))
    if read_items(paragraph.text) or paragraph.block.number:
        return bool(_INSIDE_A_REFERENCE.search(text[-40:]))
    # Closing words after an item, "(b) to refuse ⏎ on grounds of sex", belong to the whole list.
    in_capitals = text[-30:].isupper() and paragraph.text[:30].isupper() and not paragraph.heading
    return in_capitals or (paragraph.text[0].islower() and (not read_items(text) or paragraph.block.page is not None))


def _marking_contents(paragraphs: list[Paragraph]) -> Iterator[Paragraph]:
    """An entry is under the heading "Contents" with no prose between, ends in a page number, or recurs as a title."""
    inside, recurring = False, _recurring(paragraphs)
    for index, paragraph in enumerate(paragraphs):
        text = paragraph.text
        has_page = _PAGE_AT_END.search(tail(text)) and (inside or (text[0].isdigit() and not VERB.search(text)))
        is_entry = has_page or _LEADER.search(text[-40:]) or index in recurring
        if len(text) < 120 and _CONTENTS.search(text):
            inside = True
        elif inside and not is_entry and not paragraph.heading:
            is_prose = VERB.search(text) or introduces(text) or (ends_sentence(text) and count_words(text) >= 6)
            inside = not is_prose
        yield replace(paragraph, in_contents=True, is_entry=bool(is_entry)) if inside or is_entry else paragraph


def _recurring(paragraphs: list[Paragraph]) -> set[int]:
    """The numbered lines with which a later paragraph starts, and that state no rule."""
    later: dict[tuple[str, ...], list[str]] = {}
    found = set()
    for index, paragraph in reversed(list(enumerate(paragraphs))):
        if _NUMBERED.match(paragraph.text) and len(words := re.findall(r"\w+", paragraph.text[:300].lower())) > 2:
            is_title = not paragraph.block.level and not _STATES_A_RULE.search(paragraph.text[:300])
            if is_title and later.get(tuple(words[:3]), [])[: len(words)] == words:
                found.add(index)
            later[tuple(words[:3])] = words
    return found
