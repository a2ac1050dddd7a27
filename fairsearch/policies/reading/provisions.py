"""Provisions: the smallest parts of a document that state a rule whole.

"It is unlawful— (a) to refuse; (b) to harass" holds two, and each repeats the lead-in. "Because of— (a) race; or
(b) sex" only completes one, so that list stays with its sentence. So do conditions that must all hold, such as the
elements of an offence.
"""

import re
from collections.abc import Iterator

from fairsearch.policies.reading.language import count_words
from fairsearch.policies.reading.numbering import VERB
from fairsearch.policies.reading.outline import Outline, Unit
from fairsearch.policies.reading.paragraphs import ends_sentence
from fairsearch.policies.reading.sentences import LONGEST_LIST, Sentence, split_sentences

_END = r"[ ,]*(?:[—–:-]|--)?$"
_AWAITS_ACTS = re.compile(rf"(?i)\b(?:(?:shall|must|may|will|should)(?: not)?(?:,[^,]*,)?|not|to(?<!\S{{3}})){_END}")
_AWAITS_CONDITIONS = re.compile(rf"(?i)\b(?:if|unless|where|when|because|that|who|which)(?: the \w+| s?he)?{_END}")
_AWAITS_TERMS = re.compile(
    rf"(?i)\b(?:of|on|in|for|against|with|between|(?:respect|regard|relat\w+|subject|access|due|as) to){_END}"
)
_ACT = re.compile(r"(?i)(?:\W*\(?\w{1,5}[.)])* ?(?:to (?!an?\b|the\b|any\b)|for \w+, to |(?:not )?[a-z]+ing\b|[\"“‘])")
_RELATIVE = re.compile(r"\W*\w+\W+(?:which|who|whom|whose)\b")
_AND = re.compile(r"(?i)\band,?$")
_OFFENCE = re.compile(r"(?i)\b(?:commits|guilty of) an offen[cs]e\b")
_REQUIRES = re.compile(r"(?i)^(?!.*\b(?:no|not)\b).*\b(?:shall|must)\b")
# Later amendments add whole sentences to a list of unlawful acts, and those do not hang on its lead-in.
_AWAITS_INFINITIVE = re.compile(rf"(?i)\b(?:is|be) unlawful(?: for [^—–:]*)?{_END}")
_OWN_SENTENCE = re.compile(r"(?:\(\w+\) ?)+(?!To |For \w+, to |For [^,]+ to )[A-Z][a-z]*\b")
_SHORT_ITEM = 12
"""In words."""
_LONGEST_CONDITIONS = 4 * LONGEST_LIST


def provisions_of(outline: Outline) -> list[Sentence]:
    found = (
        outline.placed(provision)
        for section in outline.sections
        for provision in _provisions(section, "", "")
        if re.search(r"[^\W\d]{2}", provision.text)
    )
    return sorted(found, key=lambda provision: provision.position)


def _provisions(unit: Unit, lead_in: str, closing: str) -> Iterator[Sentence]:
    """`lead_in` and `closing` come from the units above."""
    if not unit.text:
        for child in unit.children:
            yield from _provisions(child, lead_in, closing)
        return
    if _AWAITS_INFINITIVE.search(lead_in[-200:]) and _OWN_SENTENCE.match(unit.text):
        lead_in = closing = ""
    leads = unit.is_open and bool(unit.children)
    stays_whole = leads and _stays_whole(unit, lead_in)
    sentences = _sentences(_parts(unit) if stays_whole else [unit.text], unit.position)
    # In "(a) Hiring. to refuse", the first sentence is only a title.
    first = 1 if len(sentences) > 1 and count_words(sentences[0][0]) < 6 else 0
    for index, (own, position) in enumerate(sentences):
        text, after = (f"{lead_in} {own}".strip(), closing) if index == first else (own, "")
        if leads and not stays_whole and index == len(sentences) - 1:
            for child in unit.children:
                yield from _provisions(child, text[-LONGEST_LIST:], f"{unit.closing} {after}".strip())
        else:
            yield Sentence(f"{text} {after}".strip(), position=position, own_start=len(text) - len(own))
    if not leads:
        for child in unit.children:
            yield from _provisions(child, "", "")


def _sentences(parts: list[str], position: int) -> list[tuple[str, int]]:
    """A sentence runs on from a lead-in through its items, whatever their numbers and full stops look like."""
    sentences: list[str] = []
    for first, *others in filter(None, map(split_sentences, parts)):
        sentences[-1:] = [" ".join([*sentences[-1:], first]), *others]
    found = []
    for sentence in sentences:
        pieces = re.finditer(r"[^。！？]+[。！？]*[”」』）]?", sentence)
        found += [(piece[0].strip(), position + piece.start()) for piece in pieces]
        position += len(sentence) + 1
    return found


def _parts(unit: Unit) -> list[str]:
    return list(filter(None, [unit.text, *(part for child in unit.children for part in _parts(child)), unit.closing]))


def _stays_whole(unit: Unit, lead_in: str) -> bool:
    items, end, rule = unit.children, unit.text[-80:], f"{lead_in} {unit.text}"
    texts = [" ".join(_parts(item)) for item in items]
    all_hold = any(_AND.search(text[-8:]) for text in texts[:-1])
    are_conditions = _AWAITS_CONDITIONS.search(end) or all(map(_RELATIVE.match, texts))
    if are_conditions and (all_hold or _OFFENCE.search(rule)):
        return sum(map(len, texts)) <= _LONGEST_CONDITIONS
    if sum(map(len, texts)) > LONGEST_LIST or any(not item.text for item in items):
        return False
    if any(map(ends_sentence, texts[:-1])) and (min(map(count_words, texts)) > 4 or VERB.search(texts[0])):
        return False
    if unit.closing or _AWAITS_CONDITIONS.search(end):
        return True
    if _AWAITS_TERMS.search(end):
        # "Must report on— (a) …; and (b) …" owes each item, unless they are mere names.
        return not (all_hold and _REQUIRES.search(rule) and min(map(count_words, texts)) > 4)
    if _AWAITS_ACTS.search(end) or 2 * sum(bool(_ACT.match(text)) for text in texts) > len(texts):
        return False
    # After a rule that is complete in itself, "must not discriminate against a pilot—", the items are its details.
    states_a_rule = re.search(r"(?i)\b(?:shall|must|may) not \w+ \w+|\bno\b.*\b(?:shall|may)\b \w+ \w+", unit.text)
    return bool(states_a_rule) or sum(map(count_words, texts)) < _SHORT_ITEM * len(texts)
