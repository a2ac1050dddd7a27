"""The numbers of a legal text: of its divisions, its sections and their items."""

import re
from collections.abc import Sequence
from typing import NamedTuple

VERB = re.compile(r"(?i)\b(?:shall|must|may|will|is|are|has|have|cannot|means|includes|applies|does|do)\b")
"""What a rule has and a title lacks."""

_DIVISION = re.compile(
    r"(?:(?i:(?:sub)?(?:part|chapter|title)|division|(?P<annex>schedule|annex|appendix)) (?:\d+|[IVXLC]+|[A-Z])[A-Z]?\b"
    r"|(?P<ordinal>[A-Z]+(?:ST|ND|RD|TH) SCHEDULE))(?!,| [a-z(])"
)
_NUMBER = r"\d+(?:[A-Z]{1,3}(?![a-z])|[a-z]{1,3})?(?:[-–.:]\d+[A-Za-z]{0,2})*"
_NAMED = re.compile(
    rf"\[?(?:(?P<sign>§+ ?|(?i:section |sec\. ?))|(?P<word>(?i:article|art\.|artikel|artículo|статья|regulation|rule"
    rf"|clause)) )(?P<number>(?>{_NUMBER})|[IVXL]+\b)(?:[.:]?(?: ?[—–]| -|--)|[.:]|(?= |$)) ?"
)
_IDEOGRAPHIC = re.compile(r"第[\d〇零一二三四五六七八九十百千]+[条條] ?")
_BARE = re.compile(rf"\[?(?P<number>(?!\d{{4}}\b(?!\.\d)){_NUMBER})(?:\.? ?(?P<dash>[—–])|\. | |(?=[A-Z][a-z]{{2}})) ?")
_RUN_IN = re.compile(r"(?P<title>[^.—]{3,220})(?:\.? ?(?P<dash>—|--)|\.–|\. )")
_ITEM = re.compile(
    r"\[?(?:\((?P<bracketed>\d{1,3}[A-Za-z]{0,3}|[a-z]{1,2}|[A-Z]{1,2}|[ivxl]{1,6}|[IVXL]{1,6})(?P<added>[.-]\d+)?\)"
    r"|(?P<plain>\d{1,3}[A-Za-z]{0,2}|[ivx]{1,5}|[IVX]{1,5}|[a-z]|[A-H])(?P<mark>[.)])"
    r"(?=[\s\"“]|(?<=[a-z]\.)[a-z]+\b(?!\.))) ?"
)
_DECIMAL = re.compile(r"(\d+(?:\.\d+)+)\.? ")
_TITLE_BEFORE_ITEM = re.compile(r"[A-Z][^.—()]{2,100}\.(?: ?—|--| )(?=\()")
_ROMAN = re.compile(r"(?=.)(xl|l?x{0,3})(ix|iv|v?i{0,3})")
_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
_TENS = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx"]


class SectionStart(NamedTuple):
    label: str
    """As it is cited: `§3604`, `Article 3`."""
    body: int
    """Where its text starts in the paragraph, after any title."""


class Count(NamedTuple):
    """One way to read an item's number. `(i)` is the ninth letter, or the first Roman numeral."""

    style: str
    """The first number of such a list: `(a)`, `(i)`, `1.`."""
    value: int


class Item(NamedTuple):
    label: str
    counts: list[Count]
    inserted: bool = False
    """Whether an amendment put it after the item of the same count, as `(c-1)` or `(2A)`."""


def read_division(text: str) -> str | None:
    """For a heading such as `PART III`, an empty string; for a schedule, whose numbers start again, its name."""
    found = _DIVISION.match(text)
    if not found or len(text) > 200 or VERB.search(text):
        return None
    return re.sub(r"[A-Z]{5,}", lambda word: word[0].title(), found[0]) if found["annex"] or found["ordinal"] else ""


def read_section(text: str, *, is_heading: bool) -> SectionStart | None:
    if found := _IDEOGRAPHIC.match(text):
        return SectionStart(found[0].strip(), len(text) if is_heading else found.end())
    if not (found := _NAMED.match(text) or _BARE.match(f"{text} " if is_heading else text)):
        return None
    rest, word = text[found.end() :], found.groupdict().get("word")
    if rest[:1].islower() or rest.startswith(",") or re.match(r"\(\w+\)\S* [a-z]", rest):
        return None  # "Section 5 applies", "§5 (a) of this Act"
    run_in = _RUN_IN.match(rest)
    has_title = bool(run_in and not rest.startswith("(") and not VERB.search(run_in["title"]))
    if found.re is _BARE and not is_heading:
        # "1. The employer shall" is an item; "4.2 The employer", "3.—(1)" and "14. Title.—The State" are sections.
        has_parts = re.fullmatch(r"\d+(?:\.\d+)+|\d+(?:[-–]\d+\w*){2,}(?:\.\d+)?", found["number"])
        has_dash = found["dash"] or (run_in and has_title and re.search(r"\. ?(?:—|--|–)$", run_in[0]))
        if not (has_parts or has_dash or rest.startswith("(1)")):
            return None
    name = "§" if not word else "Article " if word.lower() == "art." else f"{word.title()} "
    if is_heading and not rest.startswith("(1)"):
        body = len(text)
    elif run_in and has_title:
        body = found.end() + run_in.end()
    else:
        is_title = len(rest) < 160 and not VERB.search(rest) and found.re is _NAMED and not rest.startswith("(")
        body = len(text) if is_title and (rest.isupper() or not rest.endswith(".")) else found.end()
    return SectionStart(name + found["number"], body)


def read_items(text: str) -> list[Item]:
    """The numbers with which a paragraph starts: two for `(b)(1) To refuse`."""
    items: list[Item] = []
    # In a PDF, a footnote's mark may come before the number.
    position = mark.end() if (mark := re.match(r"\d{1,2} (?=\[?\((?!1\)))", text)) else 0
    while (found := _ITEM.match(text, position)) and not (items and found["plain"]):
        number, position = found["bracketed"] or found["plain"], found.end()
        shape = "({})" if found["bracketed"] else "{}" + found["mark"]
        counts = [Count(shape.format(first), value) for first, value in _readings(number)]
        if not counts:
            break
        inserted = bool(found["added"] or re.match(r"\d+[A-Za-z]", number))
        items.append(Item(f"({number}{found['added'] or ''})", counts, inserted))
        if title := _TITLE_BEFORE_ITEM.match(text, position):
            position = position if VERB.search(title[0]) else title.end()
    return items


def read_decimal(text: str) -> str:
    """The number with which `4.2.1 refuse work` starts, if there is one."""
    found = _DECIMAL.match(text)
    return found[1] if found else ""


def write_number(value: int, style: str) -> str:
    """In the style of a list's first number: `1`, `a`, `A`, `i` or `I`."""
    if style in ("a", "A") and 0 < value <= 2 * 26:
        return chr(ord(style) + (value - 1) % 26) * ((value + 25) // 26)
    if style in ("i", "I") and 0 < value < 10 * len(_TENS):
        numeral = _TENS[value // 10] + _UNITS[value % 10]
        return numeral if style == "i" else numeral.upper()
    return str(value)


def _readings(number: str) -> list[tuple[str, int]]:
    if digits := re.match(r"\d+", number):
        return [("1", int(digits[0]))]
    small, case = number.lower(), str.upper if number.isupper() else str.lower
    readings = []
    if roman := _ROMAN.fullmatch(small):
        readings.append((case("i"), 10 * _TENS.index(roman[1]) + _UNITS.index(roman[2])))
    if len(small) == 1 or (len(small) == 2 and not roman):
        letter = ord(small[0]) - ord("a") + 1
        # (aa) follows (z), is inserted after (a), or starts a list of its own.
        readings += [(case("aa"), letter), (case("a"), letter + 26)] if small == small[0] * 2 else []
        readings.append((case("a"), letter))
    return readings


def place_item(item: Item, open_lists: Sequence[Count | None], *, introduced: bool) -> tuple[int, Count]:
    """How many of the open levels stay above the item, and how its number is read.

    `introduced` says that the text before it calls for a list, so that `(i)` after `(h)` starts one.
    """
    first = next((count for count in item.counts if count.value == 1 and not item.inserted), None)
    if first and introduced:
        return len(open_lists), first
    levels = [(depth, last) for depth, last in enumerate(open_lists) if last][::-1]
    alike = [(depth, last, count) for depth, last in levels for count in item.counts if count.style == last.style]
    for depth, last, count in alike:
        if count.value == last.value + (not item.inserted):
            return depth, count
    if first:
        return next((depth for depth, _, count in alike if count == first), len(open_lists)), first
    for depth, last in levels:  # A scan may give (C) for (c).
        if any(count.style.lower() == last.style.lower() and count.value == last.value + 1 for count in item.counts):
            return depth, last._replace(value=last.value + 1)
    # Items were repealed or inserted: take the list in which the gap is least.
    if alike:
        depth, _, count = min(alike, key=lambda each: (each[2].value < each[1].value, each[2].value - each[1].value))
        return depth, count
    return len(open_lists), min(item.counts, key=lambda count: count.value)
