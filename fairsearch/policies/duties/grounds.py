"""The protected attributes of a provision, including those that it names only through a term or a reference."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from fairsearch.policies.duties.cues import read_cues
from fairsearch.policies.duties.vocabulary import Terms
from fairsearch.policies.reading.sentences import Sentence

_GROUND = r"ground|characteristic|trait|class|attribute|basis|base|categor(?:y|ie)|status|group"
_TERM = re.compile(rf"\b((?:relevant )?\w+ed|\w+ory|relevant|sensitive|personal|unlawful) ({_GROUND})(?:e?s)?\b")
_BARE_TERM = re.compile(rf"\b(?:an?|any|the|these|those|following) ({_GROUND})(?:e?s)?\b(?! (?:of|that)\b)")
_QUOTED = re.compile(r"[\"“‘']([^\"“”‘’']{3,60})[\"”’'],? (?:\w+ ){0,2}(?:means?|includes?|refers)\b")
_REFERENCE = re.compile(
    rf"(?:{_GROUND}|reason)s?\b[^.;]{{0,40}}?\b(?:in|under|by) (?:article|section|§) ?(\d[\w.-]*\w|\d)"
)
_LISTS_GROUNDS = re.compile(rf"(?:{_GROUND})e?s(?: \w+){{0,4}} (?:are|include)\b")
_SCOPE = re.compile(r"(.{0,200}) (?:shall apply|applies|extends) to\b")
_WRONG = re.compile(r"discriminat|harass|equal treatment")
_LIST = 3
"""So many attributes in one sentence are a list of grounds."""


class Grounds:
    """Of one document."""

    def __init__(self, provisions: Sequence[Sentence], terms: Terms) -> None:
        self._terms = terms
        self._named = {provision.text: terms.named_in(provision.text) for provision in provisions}
        self._definitions: dict[str, list[Sentence]] = {}
        self._sections: dict[str, list[Sentence]] = {}
        self._by_section: dict[str, set[str]] = {}
        for provision in provisions:
            self._sections.setdefault(_section(provision), []).append(provision)
            for term in self._defined_by(provision):
                self._definitions.setdefault(term, []).append(provision)

    def of(self, provision: Sentence) -> list[str]:
        """In the vocabulary's order."""
        found = self._stated(provision)
        # Retaliation is forbidden whoever suffers it.
        if not found and "retaliation" not in read_cues(provision.text).topics:
            for wrong in _WRONG.findall(provision.text.lower()):
                found |= {name for each in self._defining(wrong, provision) for name in self._stated(each)}
            if not found and _WRONG.search(provision.text.lower()):
                found = self._of_section(_section(provision)) or self._listed
        return [name for name in self._terms.names if name in found]

    def _of_section(self, section: str) -> set[str]:
        if section not in self._by_section:
            bans = (each for each in self._sections.get(section, []) if _is_ban(each))
            self._by_section[section] = {name for each in bans for name in self._stated(each)}
        return self._by_section[section]

    @cached_property
    def _listed(self) -> set[str]:
        """Wherever the document lists its grounds."""
        lists = (each for term, own in self._definitions.items() if _is_ground_term(term) for each in own)
        longest = max(self._named.values(), key=len, default=[])
        return {name for each in lists for name in self._names(each)} or set(longest if len(longest) >= _LIST else ())

    def _stated(self, provision: Sentence) -> set[str]:
        text = provision.text.lower()
        # "The rules on familial status shall apply to anyone who is pregnant" adds no ground.
        scope = _SCOPE.match(text)
        found = set(self._terms.named_in(scope[1]) if scope else []) or set(self._names(provision))
        used = [*_ground_terms(text), *(term for term in self._definitions if term[0] == '"' and term[1:] in text)]
        sources = [each for term in used for each in self._defining(term, provision)]
        for number in _REFERENCE.findall(text):
            sources += self._sections.get(number, [])
        return found.union(*(self._names(each) for each in sources))

    def _names(self, provision: Sentence) -> list[str]:
        if provision.text not in self._named:
            self._named[provision.text] = self._terms.named_in(provision.text)
        return self._named[provision.text]

    def _defining(self, term: str, user: Sentence) -> list[Sentence]:
        """A section's own definition comes before the act's."""
        definitions = self._definitions.get(term) or self._definitions.get(term.removeprefix("relevant "), [])
        return [each for each in definitions if _section(each) == _section(user)] or definitions

    def _defined_by(self, provision: Sentence) -> Iterator[str]:
        """A term for the grounds, a wrong, or after a quotation mark, any term that stands for a list of them."""
        text, named = provision.text.lower(), self._named[provision.text]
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
        elif _LISTS_GROUNDS.search(text) or (len(named) >= _LIST and not _is_ban(provision)):
            yield from _ground_terms(text)


def _ground_terms(text: str) -> list[str]:
    qualified = [f"{word} {noun[:4]}" for word, noun in _TERM.findall(text)]
    return qualified or [noun[:4] for noun in _BARE_TERM.findall(text)]


def _is_ground_term(term: str) -> bool:
    return term[0] != '"' and not _WRONG.fullmatch(term)


def _is_ban(provision: Sentence) -> bool:
    return read_cues(provision.text).main_mood in ("forbids", "outlaws", "extends")


def _section(provision: Sentence) -> str:
    """Its number alone, as a reference gives it."""
    return re.sub(r"^(?:§|article )|\(.*", "", (provision.citation or "").lower())
