"""Provisions: the smallest parts of a document that state a rule whole.

"It is unlawful— (a) to refuse; (b) to harass" holds two, and each repeats the lead-in. "Because of— (a) race; or
(b) sex" only completes one, so that list stays with its sentence.
"""

import re
from collections.abc import Iterator

from fairsearch.policies.reading.language import count_words
from fairsearch.policies.reading.outline import Outline, Unit
from fairsearch.policies.reading.paragraphs import ends_sentence
from fairsearch.policies.reading.sentences import LONGEST_LIST, Sentence, split_sentences

_END = r"[ ,]*(?:[—–:-]|--)?$"
_AWAITS_ACTS = re.compile(rf"(?i)\b(?:(?:shall|must|may|will|should)(?: not)?(?:,[^,]*,)?|not|to(?<!\S{{3}})){_END}")
_AWAITS_TERMS = re.compile(rf"(?i)\b(?:of|on|in|for|against|with|between|if|unless|where|when|that|who|which){_END}")
_ACT = re.compile(r"(?i)(?:\W*\(?\w{1,5}[.)])* ?(?:to (?!an?\b|the\b|any\b)|for \w+, to |(?:not )?[a-z]+ing\b|[\"“‘])")
_PREPOSITION_TO = re.compile(rf"(?i)\b(?:respect|regard|relation|relating|related|subject|access|due|as) to{_END}")
# Later amendments add whole sentences to a list of unlawful acts, and those do not hang on its lead-in.
_AWAITS_INFINITIVE = re.compile(rf"(?i)\b(?:is|be) unlawful(?: for [^—–:]*)?{_END}")
_OWN_SENTENCE = re.compile(r"(?:\(\w+\) ?)+(?!To |For \w+, to |For [^,]+ to )[A-Z][a-z]*\b")
_SHORT_ITEM = 12
"""In words."""


def provisions_of(outline: Outline) -> list[Sentence]:
    found = (
        outline.placed(Sentence(text, position=position))
        for section in outline.sections
        for text, position in _provisions(section, "", "")
        if re.search(r"[^\W\d]{2}", text)
    )
    return sorted(found, key=lambda provision: provision.position)


def _provisions(unit: Unit, lead_in: str, closing: str) -> Iterator[tuple[str, int]]:
    """Each with the position of its own words. `lead_in` and `closing` come from the units above."""
    if not unit.text:
        for child in unit.children:
            yield from _provisions(child, lead_in, closing)
        return
    if _AWAITS_INFINITIVE.search(lead_in[-200:]) and _OWN_SENTENCE.match(unit.text):
        lead_in = closing = ""
    leads = unit.is_open and bool(unit.children)
    stays_whole = leads and _stays_whole(unit)
    sentences = _sentences(_whole_text(unit) if stays_whole else unit.text, unit.position)
    # In "(a) Hiring. to refuse", the first sentence is only a title.
    first = 1 if len(sentences) > 1 and count_words(sentences[0][0]) < 6 else 0
    for index, (text, position) in enumerate(sentences):
        text, after = (f"{lead_in} {text}".strip(), closing) if index == first else (text, "")
        if leads and not stays_whole and index == len(sentences) - 1:
            for child in unit.children:
                yield from _provisions(child, text[-LONGEST_LIST:], f"{unit.closing} {after}".strip())
        else:
            yield f"{text} {after}".strip(), position
    if not leads:
        for child in unit.children:
            yield from _provisions(child, "", "")


def _sentences(text: str, position: int) -> list[tuple[str, int]]:
    found = []
    for sentence in split_sentences(text):
        parts = re.finditer(r"[^。！？]+[。！？]*[”」』）]?", sentence)
        found += [(part[0].strip(), position + part.start()) for part in parts]
        position += len(sentence) + 1
    return found


def _whole_text(unit: Unit) -> str:
    return " ".join(filter(None, [unit.text, *map(_whole_text, unit.children), unit.closing]))


def _stays_whole(unit: Unit) -> bool:
    items, end = unit.children, unit.text[-80:]
    texts = [_whole_text(item) for item in items]
    if sum(map(len, texts)) > LONGEST_LIST or any(not item.text for item in items):
        return False
    if any(map(ends_sentence, texts[:-1])) and min(map(count_words, texts)) > 4:
        return False
    if unit.closing or _AWAITS_TERMS.search(end) or _PREPOSITION_TO.search(end):
        return True
    if _AWAITS_ACTS.search(end) or 2 * sum(bool(_ACT.match(text)) for text in texts) > len(texts):
        return False
    # After a rule that is complete in itself, "must not discriminate against a pilot—", the items are its details.
    states_a_rule = re.search(r"(?i)\b(?:shall|must|may) not \w+ \w+|\bno\b.*\b(?:shall|may)\b \w+ \w+", unit.text)
    return bool(states_a_rule) or sum(map(count_words, texts)) < _SHORT_ITEM * len(texts)
