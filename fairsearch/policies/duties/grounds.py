"""The protected attributes of a duty: those in its own words, and those that it inherits from elsewhere."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain

from fairsearch.policies.duties.cues import read_cues
from fairsearch.policies.duties.lists import GROUND, unknown_members
from fairsearch.policies.duties.references import References, place_of
from fairsearch.policies.duties.vocabulary import Terms
from fairsearch.policies.reading.sentences import Sentence

_TERM = re.compile(rf"\b((?:relevant )?\w+ed|\w+ory|relevant|sensitive|personal|unlawful) ({GROUND})(?:e?s)?\b")
_BARE_TERM = re.compile(rf"\b(?:an?|any|the|these|those|following) ({GROUND})(?:e?s)?\b(?! (?:of|that)\b)")
_PROTECTED = re.compile(rf"\b(?:protected|prohibited) (?:{GROUND})|(?:{GROUND})e?s? (?:\w+ )?(?:protected|prohibited)")
_QUOTED = re.compile(r"[\"“‘']([^\"“”‘’']{3,60})[\"”’'],? (?:\w+ ){0,2}(?:means?|includes?|refers)\b")
_REFERS = re.compile(rf"(?:{GROUND}|reason)s?\b[^.;]{{0,40}}?\b(?:in|under|by) (?:article|(?:sub)?section|paragraph|§)")
_LISTS_GROUNDS = re.compile(rf"(?:{GROUND})e?s(?: \w+){{0,4}} (?:are|include)\b")
_SCOPE = re.compile(r"(.{0,200}) (?:shall apply|applies|extends) to\b")
_WRONG = re.compile(r"discriminat|harass|equal treatment")
_LABEL = re.compile(r"\b(?:is|be) an? (?:\w+ )?discriminatory practice")
_GENERAL = frozenset({"discrimination", "harassment", "bias", "ground"})
_SPECIAL = frozenset({"accommodation", "equal pay"})
"""Duties on these topics are owed on few of a law's grounds."""
_LIST = 3
"""So many attributes in one sentence are a list of grounds."""


class Grounds:
    """Of one document."""

    def __init__(
        self, provisions: Sequence[Sentence], duties: Sequence[Sentence], terms: Terms, references: References
    ) -> None:
        self._terms, self._references, self._duties = terms, references, duties
        self._positions = {duty.position for duty in duties}
        self._stated = cache(self._state)
        self._named: dict[str, list[str]] = {}
        self._definitions: dict[str, list[Sentence]] = {}
        for provision in provisions:
            for term in self._defined_by(provision):
                self._definitions.setdefault(term, []).append(provision)
        stating = [*duties, *(each for own in self._definitions.values() for each in own)]
        names = dict.fromkeys(name for each in stating for name in self._names(each.text))
        self.unknown = [name for name in names if name not in terms.names]
        """The document's grounds that the vocabulary lacks."""

    def of(self, duty: Sentence) -> tuple[list[str], list[str]]:
        """All of them, in the vocabulary's order, and those that are inherited."""
        own, found = self._own(duty), self._stated(duty)
        # Retaliation is forbidden whoever suffers it.
        is_retaliation = read_cues(duty.text).topics & {"retaliation", "harassment"} == {"retaliation"}
        is_open_ended = found <= own and len(own) < _LIST and _PROTECTED.search(duty.text.lower())
        if is_open_ended or not (found or is_retaliation):
            found = found | self._inherited(duty)
        names = [name for name in (*self._terms.names, *self.unknown) if name in found]
        return names, [name for name in names if name not in own]

    def _own(self, provision: Sentence) -> set[str]:
        """An item that names a ground is about that one, whatever its lead-in lists."""
        # "The rules on familial status shall apply to anyone who is pregnant" adds no ground.
        scope = _SCOPE.match(provision.text)
        for text in (scope[1] if scope else "", provision.text[provision.own_start :], provision.text):
            phrases = (name for name in self.unknown if " " in name and name in text.lower())
            if found := {*self._names(text), *phrases}:
                return found
        return set()

    def _state(self, provision: Sentence) -> set[str]:
        """Also through a defined term, or a reference to where the grounds are listed."""
        text = provision.text.lower()
        used = [*_ground_terms(text), *(term for term in self._definitions if term[0] == '"' and term[1:] in text)]
        sources = [each for term in used for each in self._defining(term, provision)]
        sources += self._references.named_by(provision) if _REFERS.search(text) else []
        return self._own(provision).union(*(self._names(each.text) for each in sources))

    def _inherited(self, duty: Sentence) -> set[str]:
        """From the first of these that has any: the duties that it refers to, the definition of its wrong, the nearest
        duties on its topic, and the document's list."""
        conduct = _LABEL.sub("", duty.text.lower())
        topics = read_cues(conduct).topics
        special = topics & _SPECIAL

        def alike(provisions: Iterable[Sentence]) -> Iterator[Sentence]:
            duties = (each for each in provisions if each.position in self._positions and each is not duty)
            return (each for each in duties if read_cues(each.text).topics & _SPECIAL == special)

        sources: list[Iterable[Sentence]] = [alike(self._references.named_by(duty))]
        if topics & (_GENERAL | _SPECIAL):
            sources.append(each for wrong in _WRONG.findall(conduct) for each in self._defining(wrong, duty))
            sources += [] if self._listed and "bias" in topics else map(alike, self._references.around(duty))
            sources.append(chain([] if special else self._listed, alike(self._duties)))
        return next(filter(None, (set().union(*map(self._stated, each)) for each in sources)), set())

    @cached_property
    def _listed(self) -> list[Sentence]:
        """Wherever the document lists its grounds."""
        return [each for term, own in self._definitions.items() if _is_ground_term(term) for each in own]

    def _names(self, text: str) -> list[str]:
        if text not in self._named:
            unknown = unknown_members(text, self._terms.named_in, is_ban=_is_ban(text))
            self._named[text] = [*self._terms.named_in(text), *unknown]
        return self._named[text]

    def _defining(self, term: str, user: Sentence) -> list[Sentence]:
        """A section's own definition comes before the act's."""
        definitions = self._definitions.get(term) or self._definitions.get(term.removeprefix("relevant "), [])
        return [each for each in definitions if place_of(each)[:1] == place_of(user)[:1]] or definitions

    def _defined_by(self, provision: Sentence) -> Iterator[str]:
        """A term for the grounds, a wrong, or after a quotation mark, any term that stands for a list of them."""
        text, named = provision.text.lower(), self._terms.named_in(provision.text)
        if not named and not _TERM.search(text):
            return
        cues, quoted = read_cues(text), _QUOTED.search(text)
        if cues.main_mood == "excepts":
            return
        if quoted:
            yield from (*_WRONG.findall(quoted[1]), *_ground_terms(quoted[1]))
            # What defines one attribute, "familial status", mentions others that it does not protect.
            if len(named) >= _LIST and not self._terms.named_in(quoted[1]):
                yield f'"{quoted[1]}'
        elif cues.main_mood == "extends":
            yield from _WRONG.findall(text)[:1]
        elif _LISTS_GROUNDS.search(text) or (len(named) >= _LIST and not cues.bans):
            yield from _ground_terms(text)


def _ground_terms(text: str) -> list[str]:
    qualified = [f"{word} {noun[:4]}" for word, noun in _TERM.findall(text)]
    return qualified or [noun[:4] for noun in _BARE_TERM.findall(text)]


def _is_ground_term(term: str) -> bool:
    return term[0] != '"' and not _WRONG.fullmatch(term)


def _is_ban(text: str) -> bool:
    cues = read_cues(text)
    return cues.main_mood in ("forbids", "outlaws") and "retaliation" not in cues.topics
