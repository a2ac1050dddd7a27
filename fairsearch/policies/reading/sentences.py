"""Sentences of legal text, which is full of citations and spreads a sentence over a lead-in and its items."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fairsearch.policies.reading.blocks import ENDS_SENTENCE, GOES_ON, INTRODUCES, MARKER, Block, Layout, tail, tidy

LONGEST_LIST = 1200
"""In characters. A longer list is cut between items, and each part repeats the lead-in."""

_BOUNDARY = re.compile(r"[.?!][\"”’')\]]{0,3} (?=[\"“‘'(\[§]|[^\W_])")
_ABBREVIATIONS = frozenset(
    "al amend ann app apr art arts aug c cf ch chap cir cl co comm cong const corp ct dec dept div dr ed eff etc ex "
    "exec feb fed fig govt hon ibid id inc ins jan jr jul jun l ltd mar mr mrs ms no nos nov oct ord p par para "
    "paras pars pp proc prof pt pub r reg regs rep res rev rs s sch sec secs sep sept seq ser sess sr ss st stat "
    "subch subd subpar "
    "subs subsec subsecs supp tit v viz vol vs".split()
)
_NEVER_LAST = frozenset("cf dr e.g i.e mr mrs ms prof v viz vs".split())
_OPENERS = re.compile(
    r"(?:\(\w{1,4}\) )?(?:The|This|These|That|It|No|Nothing|Such|Any|Each|Every|Everyone|All|If|In|An?|Where|When) "
)
_DOTTED = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]{1,2}")
_NUMBERING = re.compile(r"(?i)\[?(?:(?:§+|sec\.|section|art\.|article) ?)?[\dIVX][\w.–-]{0,10}")


@dataclass(frozen=True)
class Sentence:
    text: str
    page: int | None = None
    """Where it starts."""
    section: str | None = None
    citation: str | None = None
    position: int = field(default=0, compare=False)
    """Of its own words in the document's `Layout`; a lead-in that it repeats stands earlier."""
    own_start: int = field(default=0, compare=False)
    """Where its own words start in `text`, after the lead-in that a provision repeats."""


def split_sentences(text: str) -> list[str]:
    """Cut one paragraph. Nothing but white space is lost."""
    text, sentences, start = tidy(text), [], 0
    for boundary in _BOUNDARY.finditer(text):
        if _ends_here(text, start, boundary.start(), boundary.end()):
            sentences.append(text[start : boundary.end() - 1])
            start = boundary.end()
    return [*sentences, text[start:]] if text else []


def _ends_here(text: str, start: int, stop: int, following: int) -> bool:
    after = text[following : following + 40]
    if after[0].islower() and not MARKER.match(after):
        return False
    if text[stop] != ".":
        return True
    before = text[max(start, stop - 120) : stop]
    if stop - start <= 24 and (_NUMBERING.fullmatch(before) or MARKER.fullmatch(before) or len(before) == 1):
        return False
    word = before.rpartition(" ")[2].lstrip('(["“‘').lower()
    if word in _ABBREVIATIONS or _DOTTED.fullmatch(word) or (len(word) == 1 and word.isalpha()):
        return word not in _NEVER_LAST and bool(_OPENERS.match(after))
    opened, closed = max(before.rfind("("), before.rfind("[")), max(before.rfind(")"), before.rfind("]"))
    is_aside = (
        opened > closed and text[stop + 1] == " " and re.match(r"[^(\[]*[)\]]", text[following : following + 120])
    )
    return not is_aside


def sentences_of(blocks: Iterable[Block]) -> list[Sentence]:
    """A document's sentences, each with the headings above it. A list stays one sentence with its lead-in.

    A stored search holds a hash of its corpus's sentences, so their text must not change.
    """
    layout = Layout(blocks)
    sentences: list[Sentence] = []
    run: list[Block] = []
    positions: list[int] = []
    headings: list[str] = []
    section = None
    for position, block in [*layout, (0, None)]:
        if run and (block is None or not _belongs(block, run)):
            # Pages are exact, whereas their headings are only guessed at.
            sentences += (
                Sentence(text, layout.page_at(start), None if run[0].page else section, position=start)
                for text, start in _sentences_in(run, positions)
            )
            run, positions = [], []
        if block and block.heading and not run:
            headings.append(block.text[:120])
            # A subsection's heading means little without the section's.
            above = [(section or "").partition(" > ")[0]] if section and block.text.startswith("(") else headings[-2:-1]
            section = " > ".join([*above, headings[-1]])
        elif block:
            run.append(block)
            positions.append(position)
            headings = []
    return [sentence for sentence in sentences if re.search(r"[^\W\d]{2}", sentence.text)]


def _style(block: Block) -> str | None:
    """How an item is numbered, such as `(a)` or `1.`; None for what is no item."""
    if marker := MARKER.match(block.text):
        return re.sub(r"\d+[A-Za-z]*", "1", re.sub(r"[A-Z]+", "A", re.sub(r"[a-z]+", "a", marker[0].lstrip("["))))
    return "item" if block.item else None


def _belongs(block: Block, run: list[Block]) -> bool:
    """Whether a block goes on with the sentence, or the list, of the blocks before it."""
    end, style = tail(run[-1].text), _style(block)
    is_open = INTRODUCES.search(end) or GOES_ON.search(end)
    if block.heading:
        return bool(style and is_open and not MARKER.match(block.text)) or bool(style == "(a)" and is_open)
    if is_open:
        return bool(style or block.text[0].islower() or INTRODUCES.search(end))
    if block.text[0].islower() and not style:
        return not ENDS_SENTENCE.search(end)
    # Items that each end in a full stop, or in nothing, still hang on their lead-in.
    in_list = len(run) > 1 and bool(INTRODUCES.search(tail(run[0].text))) and style == _style(run[1]) != _style(run[0])
    return style is not None and in_list


def _sentences_in(run: list[Block], positions: list[int]) -> Iterator[tuple[str, int]]:
    *earlier, (lead_in, start) = list(_located([], [run[0].text], positions[0])) or [("", positions[0])]
    yield from earlier
    repeated: list[str] = []
    parts, inner, length = [lead_in], None, 0
    for block, position in zip(run[1:], positions[1:], strict=True):
        if inner and _style(block) == _style(inner):
            inner = None
        is_whole = bool(ENDS_SENTENCE.search(tail(parts[-1])))
        if length and (
            is_whole or (length + len(block.text) > LONGEST_LIST and parts[-1] is not getattr(inner, "text", None))
        ):
            yield from _located(repeated, parts, start)
            repeated = [lead_in, *([inner.text] if inner else [])] if INTRODUCES.search(tail(lead_in)) else []
            repeated, parts, start, length = [text[-LONGEST_LIST:] for text in repeated], [], position, 0
        parts.append(block.text)
        length += len(block.text)
        inner = block if INTRODUCES.search(tail(block.text)) else inner
    yield from _located(repeated, parts, start)


def _located(repeated: list[str], parts: list[str], start: int) -> Iterator[tuple[str, int]]:
    """The sentences of `repeated` and `parts` together, with their positions. `parts` begin at `start`."""
    position = start - sum(len(text) + 1 for text in repeated)
    for text in split_sentences(" ".join([*repeated, *parts])):
        yield text, max(position, start)
        position += len(text) + 1
