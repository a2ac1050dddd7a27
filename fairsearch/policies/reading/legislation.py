"""Blocks from the XML in which legislatures publish.

The schemas differ in their names but not in their shape: a unit holds a number, a heading, text and smaller units.
The names here are those of Akoma Ntoso and USLM, Justice Canada, legislation.gov.uk, US bills, and the EU's Formex.
"""

import re
from collections.abc import Iterator
from typing import Any

from fairsearch.errors import InputError
from fairsearch.policies.reading.blocks import Block, tidy
from fairsearch.policies.reading.numbering import read_division, read_section

_NUMBERS = set("label num pnumber number enum no.parag no.p ti.art sectno enbez".split())
_HEADINGS = set("heading header title titletext marginalnote sti.art subject titel".split())
_TEXTS = set("text p para content chapeau continuation alinea txt intro listintroduction".split())
_SECTIONS = set("section article regulation rule p1".split())
_INLINE = set("ref term i b em span date quote addition substitution citation inline emphasis ht".split())
_SKIPPED = set(
    "meta metadata identification historicalnote sourcecredit notes note footnote authorialnote commentaries toc "
    "contents tableofprovisions recentamendments repeal bib.instance metadaten".split()
)


def from_xml(text: str) -> list[Block]:
    from lxml import etree

    # The text is decoded already, so its declaration no longer holds. No entity is fetched or expanded.
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"is not well-formed XML ({error.msg})") from error
    for element in list(root.iter(etree.Element)):
        element.tag = element.tag.rpartition("}")[2].lower()
        if element.tag in _SKIPPED:
            element.clear(keep_tail=True)
    return list(_join_numbers(_blocks(root)))


def _text(element: Any) -> str:
    return "" if element is None else tidy("".join(element.itertext()))


def _blocks(element: Any, title_above: str = "") -> Iterator[Block]:
    """A block with a `number` and no text stands for a number that belongs before the next text."""
    children = [child for child in element if isinstance(child.tag, str)]
    if _is_text(element, children):
        if text := _text(element):
            yield Block(text)
        return
    numbered = next((child for child in children if child.tag in _NUMBERS), None)
    # In USLM a `title` is a division, with units inside it.
    titled = next((child for child in children if child.tag in _HEADINGS and not _has_units(child)), None)
    number, title = _text(numbered) or element.get("number", ""), _text(titled) or title_above
    if element.tag == "p1group":  # On legislation.gov.uk a section's heading stands outside the section.
        yield from (block for child in children if child is not titled for block in _blocks(child, title))
        return
    if element.tag in _SECTIONS and number:
        yield Block(_section_heading(element.tag, number, title), heading=True, level=3)
    elif title or read_division(number):
        if item := _item_number(number):
            yield Block("", number=item)
        yield Block(title if item else f"{number} {title}".strip(), heading=True, level=4 if item else 2)
    elif number:
        yield Block("", number=_item_number(number) or number)
    for child in children:
        if child is not numbered and child is not titled:
            yield from _blocks(child)


def _has_units(element: Any) -> bool:
    return any(child.tag in _NUMBERS | _SECTIONS for child in element.iterdescendants())


def _is_text(element: Any, children: list[Any]) -> bool:
    if _has_units(element) or any(child.tag in _TEXTS for child in children):
        return False
    has_own_words = any(text and text.strip() for text in (element.text, *(child.tail for child in element)))
    return has_own_words or element.tag in _TEXTS or all(child.tag in _INLINE for child in children)


def _section_heading(tag: str, number: str, title: str) -> str:
    if read_section(title, is_heading=True) and not title[0].isdigit():
        return title
    named = f"{'§' if tag in ('section', 'p1') else tag.title() + ' '}{number}" if number[0].isdigit() else number
    return f"{named} {title}".strip()


def _item_number(number: str) -> str:
    bare = re.fullmatch(r"[“\"]?\(?((?:\d{1,3}[A-Za-z]{0,3}|[A-Za-z]{1,5})(?:[.-]\d+)?)[.)]?", number)
    return f"({bare[1]})" if bare else ""


def _join_numbers(blocks: Iterator[Block]) -> Iterator[Block]:
    numbers = ""
    for block in blocks:
        if block.text:
            yield Block(f"{numbers} {block.text}".strip(), heading=block.heading, level=block.level)
        numbers = "" if block.text else numbers + block.number
