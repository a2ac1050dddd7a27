"""A document as the tree that its numbering describes, which gives each position its citation."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fairsearch.policies.reading.blocks import MARKER, Block, Layout
from fairsearch.policies.reading.language import LEAST_WORDS, count_words
from fairsearch.policies.reading.numbering import (
    VERB,
    Count,
    Item,
    place_item,
    read_decimal,
    read_division,
    read_items,
    read_section,
)
from fairsearch.policies.reading.paragraphs import Paragraph, ends_item, ends_sentence, introduces, paragraphs_of
from fairsearch.policies.reading.sentences import Sentence

_DEEPEST = 24
_LONGEST_TITLE = 120
_NOTE = re.compile(r"(?i)(?:example|illustration|note)s?\b[ \w]{0,4}[:.—]")
_ROMAN_PART = re.compile(r"(?:I|[IVX]{2,5}|V|X)\. ")


@dataclass(eq=False)
class Unit:
    """A section, an item or a paragraph."""

    citation: str = ""
    titles: tuple[str, ...] = ()
    """The headings from its section down to it."""
    count: Count | None = None
    text: str = ""
    position: int = 0
    in_contents: bool = False
    children: list["Unit"] = field(default_factory=list)
    closing: str = ""
    """The words after its items, which finish each of them."""
    is_placed: bool = True
    """False where its number fits no open list. It is then cited as its section, which is sure to hold it."""

    @property
    def is_note(self) -> bool:
        """Whether it is an example or a note, which states no rule and may stand in the middle of a list."""
        return bool(_NOTE.match(self.text))

    @property
    def is_open(self) -> bool:
        """Whether its text stops in the middle of a sentence."""
        return bool(self.text) and not ends_sentence(self.text)


class Outline:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.layout = Layout(blocks)
        self.sections: list[Unit] = []
        self._units: list[Unit] = []
        self._open: list[Unit] = []
        """From the present section down to the latest unit."""
        self._schedule = ""
        self._has_rules = False
        """Until it has, a schedule's name is only a line of the contents."""
        self._level: int | None = None
        """Of the present section's heading, if it is marked as one."""
        self._passed = ""
        """A heading inside a section, if no text has followed it yet."""
        self._has_sections = False
        self._counted: set[tuple[str, Count]] = set()
        """Every item so far, by the citation of the unit above it."""
        self._begin(Unit())
        paragraphs = paragraphs_of(self.layout)
        for paragraph, following in zip(paragraphs, [*paragraphs[1:], None], strict=False):
            self._add(paragraph, following)

    def unit_at(self, position: int) -> Unit:
        return self._units[bisect_right(self._units, position, key=lambda unit: unit.position) - 1]

    def placed(self, sentence: Sentence) -> Sentence:
        """With its page, headings and citation. Text without numbers is cited by its heading."""
        unit = self.unit_at(sentence.position)
        heading = unit.titles[-1] if unit.titles else ""
        is_numbered = unit.citation and not unit.citation.startswith("(")
        return replace(
            sentence,
            page=self.layout.page_at(sentence.position),
            section=sentence.section or " > ".join(unit.titles) or None,
            citation=unit.citation.strip() if is_numbered else f"{heading} {unit.citation}".strip() or None,
        )

    def _add(self, paragraph: Paragraph, following: Paragraph | None) -> None:
        text, position, block = paragraph.text, paragraph.position, paragraph.block
        is_heading = self._is_heading(paragraph, following)
        if block.footnote or paragraph.in_contents:
            self._begin(Unit(position=position, in_contents=paragraph.in_contents, text=text if block.footnote else ""))
            # The headings of the first section come before the prose that ends a table of contents.
            heads_prose = is_heading and following and (following.heading or not following.in_contents)
            if block.footnote or paragraph.is_entry or not heads_prose:
                return
        self._has_rules = self._has_rules or bool(re.search(r"(?i)\b(?:shall|must|means)\b", text))
        numbered = f"{block.number} {text}".strip()
        if self._add_decimal(paragraph, read_decimal(numbered)):
            return
        schedule = "" if is_heading and _ROMAN_PART.match(numbered) else read_division(numbered)
        if schedule is not None:
            self._schedule = schedule if schedule and self._has_rules else self._schedule
            self._begin(Unit(self._schedule, (numbered[:_LONGEST_TITLE],), position=position))
        elif section := read_section(numbered, is_heading=is_heading):
            self._has_sections = True
            body = max(0, section.body - len(f"{block.number} ".lstrip()))
            citation = f"{self._schedule}, {section.label}" if self._schedule else section.label
            title = text[:body].rstrip("—–- ")[:_LONGEST_TITLE] or section.label
            self._begin(Unit(citation, (title,), position=position), block.level)
            if rest := text[body:].lstrip():
                start = position + len(text) - len(rest)
                self._add_text(Paragraph(rest, start, Block(rest), heading=False), is_heading=False)
        elif text.lower() == "whereas:":
            self._begin(Unit("Recital ", text=text, position=position))
        else:
            self._add_text(paragraph, is_heading=is_heading)

    def _add_decimal(self, paragraph: Paragraph, number: str) -> bool:
        """`4.2.1` is an item where `4.2` leads into it, and otherwise a section."""
        above = "§" + number.rpartition(".")[0]
        lead_ins = [depth for depth, unit in enumerate(self._open) if unit.citation.endswith(above) and unit.is_open]
        if not number or not lead_ins:
            return False
        citation = self._open[lead_ins[-1]].citation.removesuffix(above) + f"§{number}"
        unit = Unit(count=Count("1.1", 1), text=paragraph.text, position=paragraph.position)
        self._push(lead_ins[-1] + 1, unit)
        unit.citation = citation
        return True

    def _is_heading(self, paragraph: Paragraph, following: Paragraph | None) -> bool:
        """A line without a full stop may be a heading, an item, or a paragraph or cell that lacks one."""
        text, last = paragraph.text, self._open[-1]
        if paragraph.block.level:
            return True
        if paragraph.block.number:  # Markdown takes "14. Equality before law" for a list.
            return len(text) < 140 and text[-1].isalpha() and not self._in_list() and _starts_text(following)
        if not paragraph.heading:  # Such as "29 Provision of services, etc."
            is_title = re.match(r"\d+[A-Z]* ?[A-Z]", text) and len(text) < 140 and not VERB.search(text)
            return bool(is_title and following and following.text.startswith("(1)"))
        if read_items(text):
            return _starts_text(following) if self._in_list() else following is not None and not following.heading
        if read_section(text, is_heading=True) or (len(self._open) == 1 and last.citation and len(last.titles) == 1):
            return following is not None or count_words(text) < LEAST_WORDS
        words = [word for word in text.split() if len(word) > 3]
        return count_words(text) < LEAST_WORDS or sum(word[0].isupper() for word in words) > 0.7 * len(words)

    def _in_list(self) -> bool:
        last = self._open[-1]
        return introduces(last.text) or ends_item(last.text) or any(unit.is_open for unit in self._open[:-1])

    def _add_text(self, paragraph: Paragraph, *, is_heading: bool) -> None:
        text, position = paragraph.text, paragraph.position
        if items := read_items(f"{paragraph.block.number} {text}".strip()):
            for item in items:
                self._add_item(item, position)
            if is_heading:
                self._open[-1].titles += (text[:_LONGEST_TITLE],)
            else:
                self._open[-1].text = text
        elif is_heading:
            self._add_heading(paragraph)
        else:
            self._add_unnumbered(paragraph)

    def _add_item(self, item: Item, position: int) -> None:
        last = self._open[-1]
        introduced = not last.text or (last.is_open and not ends_item(last.text))
        depth, count = place_item(item, [unit.count for unit in self._open], introduced=introduced)
        if self._passed and count.value == 1 and not introduced and any(unit.count for unit in self._open):
            # The numbers start again under a heading, so the section has ended: guidance may follow a rule.
            self._begin(Unit(self._schedule, (self._passed,), position=position))
            depth = 1
        label = item.label.lower() if count.style.islower() else item.label
        above = self._open[depth - 1].citation
        before = self._open[depth] if depth < len(self._open) and self._open[depth].count else None
        # A document has one §1. A later list that starts at 1 is cited under its heading.
        is_section = not self._has_sections if count.value == 1 else not before or before.citation.startswith("§")
        if is_section and count.style == "1." and not above:
            label, self._has_sections = f"§{label[1:-1]}", True
        # A list may go on after other text, and its first item may stand inside the paragraph before it.
        goes_on = (above, count._replace(value=count.value - 1)) in self._counted or count.style in last.text
        is_placed = before.is_placed if before else introduced or count.value == 1 or goes_on
        self._counted.add((above, count))
        self._push(depth, Unit(label, count=count, position=position, is_placed=is_placed))

    def _add_heading(self, paragraph: Paragraph) -> None:
        section, title, level = self._open[0], paragraph.text[:_LONGEST_TITLE], paragraph.block.level
        if section.titles and len(section.titles) < 2 and not section.children and section.citation:
            section.titles += (title,)  # "Article 4", and on the next line "Crew".
        elif not section.citation or (level and self._level and level <= self._level):
            self._begin(Unit(self._schedule, (title,), position=paragraph.position))
        else:
            self._passed = title

    def _add_unnumbered(self, paragraph: Paragraph) -> None:
        text, last = paragraph.text, self._open[-1]
        unit = Unit(text=text, position=paragraph.position)
        lead_ins = [depth for depth, each in enumerate(self._open[:-1]) if each.is_open]
        is_bullet = paragraph.block.item or bool(MARKER.match(text))
        closes = lead_ins and last.count and text[0].islower()
        if unit.is_note and lead_ins:
            unit.citation, unit.titles = last.citation, last.titles
            self._open[0].children.append(unit)
            self._units.append(unit)
        # The last item may end in ",—", to hand on to the words that close the list.
        elif not last.text or (introduces(last.text) and not (closes and last.text.endswith(",—"))):
            self._push(len(self._open), unit)
        elif closes:
            lead_in = self._open[lead_ins[-1]]
            lead_in.closing = f"{lead_in.closing} {text}".strip()
            del self._open[lead_ins[-1] + 1 :]
        elif lead_ins and not last.count and (is_bullet or ends_item(last.text) or text[0].islower()):
            self._push(len(self._open) - 1, unit)
        else:
            # A new sentence ends the innermost list, and belongs to the numbered unit that holds it.
            depth = len(self._open) - (len(self._open) > 1 and self._open[-2].is_open)
            while depth > 1 and not self._open[depth - 1].count:
                depth -= 1
            self._push(depth, unit, after_sentence=True)

    def _push(self, depth: int, unit: Unit, *, after_sentence: bool = False) -> None:
        del self._open[min(depth, _DEEPEST) :]
        above = self._open[-1]
        unit.is_placed = (unit.is_placed and above.is_placed) or not self._open[0].citation
        unit.citation = above.citation + unit.citation if unit.is_placed else self._open[0].citation
        unit.titles, self._passed = above.titles, ""
        # A later sentence of a subsection does not hang on the subsection's lead-in.
        holder = self._open[0] if after_sentence and above.is_open else above
        holder.children.append(unit)
        self._open.append(unit)
        self._units.append(unit)

    def _begin(self, section: Unit, level: int | None = None) -> None:
        self._open, self._level, self._passed = [section], level, ""
        self.sections.append(section)
        self._units.append(section)


def _starts_text(paragraph: Paragraph | None) -> bool:
    """Whether it could be the first paragraph under a heading."""
    if paragraph is None or paragraph.heading:
        return False
    items = read_items(f"{paragraph.block.number} {paragraph.text}".strip())
    return any(count.value == 1 for count in items[0].counts) if items else paragraph.text[0].isupper()
