"""What a provision means among the others of its document. A scorer sees one sentence at a time."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from fairsearch.policies.duties.clauses import ANYONE, MUST, MUST_NOT, is_party, party_in_heading, read_clause
from fairsearch.policies.duties.cues import OFFICIAL, read_cues
from fairsearch.policies.duties.grounds import Grounds
from fairsearch.policies.duties.passages import Passage, can_be_hit
from fairsearch.policies.duties.references import References
from fairsearch.policies.duties.vocabulary import Vocabulary
from fairsearch.policies.reading.sentences import Sentence

_LIKELY = 0.5
"""The least probability of a kind, and the score of what is found by its form alone."""
_ON_TOPIC = 0.1
"""The least share of a law's provisions."""
_OVERRIDES = re.compile(r"(?i)notwithstanding|despite|however|exempt|\bexclude")
_BREACH = re.compile(
    r"(?i)\b(?:unlawful|prohibited|forbidden|contraven\w+|violat\w+) (?:(?:under|by|in|of|reason|virtue|a provision) )*"
    r"(?:this |(?:sub)?(?:sec|art|para)|part |§)"
)


class Context:
    """The passages of one document, in order."""

    def __init__(self, passages: list[Passage]) -> None:
        self.passages = passages
        self._change(lambda passage: passage)

    @cached_property
    def _references(self) -> References:
        return References([each.sentence for each in self.passages])

    def widen(self, probabilities: Callable[[str], Mapping[str, float]], threshold: float) -> None:
        """Add the hits that bear on the duties: further duties, disclosures, exceptions and definitions."""

        def add(kind: str, holds: Callable[[Passage], bool]) -> None:
            def found(passage: Passage) -> Passage:
                if passage.binds or (passage.kind, kind) == ("exception", "definition") or not _is_open(passage):
                    return passage
                score = 0 if kind == "duty" else probabilities(passage.sentence.text).get(kind, 0)
                score = max(score, _LIKELY) if holds(passage) else score
                hit = replace(passage, is_hit=True, kind=kind, match=passage.match._replace(score=score))
                return hit if score >= max(threshold, _LIKELY) else passage

            self._change(found)

        self._change(_by_form)
        if self._binding:
            add("duty", self._obliges)
            add("disclosure", self._discloses)
            add("exception", self._excepts)
            add("definition", lambda _: False)

    def describe(self, vocabulary: Vocabulary) -> None:
        """Give the hits their attributes and activities, a duty its party, and an exception what it limits."""
        if not any(each.is_hit for each in self.passages):
            return
        duties = [each.sentence for each in self._binding.values()]
        grounds = Grounds([each.sentence for each in self.passages], duties, vocabulary.attributes, self._references)

        def described(hit: Passage) -> Passage:
            text = hit.sentence.text
            hit = replace(hit, activities=_activities(hit.sentence, vocabulary, grounds.unknown))
            if hit.binds:
                attributes, inherited = map(tuple, grounds.of(hit.sentence))
                force = read_clause(text).force or (MUST_NOT if "discriminat" in text.lower() else MUST)
                party = self._parties[hit.sentence.position]
                return replace(hit, attributes=attributes, inherited=inherited, party=party, force=force)
            limited = self._limited(hit) if hit.kind == "exception" else []
            limits = dict.fromkeys(each.place for each in limited if each.place)
            return replace(hit, attributes=tuple(vocabulary.attributes.named_in(text)), limits=tuple(limits))

        self._change(lambda each: described(each) if each.is_hit else each)

    def _change(self, change: Callable[[Passage], Passage]) -> None:
        self.passages = list(map(change, self.passages))
        self._binding = {each.sentence.position: each for each in self.passages if each.binds}
        self._parties: dict[int, str | None] = {}
        for position, duty in self._binding.items():  # In order, since a duty may take an earlier one's.
            self._parties[position] = self._party(duty)
        self._bound = {party for party in self._parties.values() if party and party != ANYONE}

    def _obliges(self, passage: Passage) -> bool:
        """Whether it binds a party of the other duties on their topic, or forbids a breach of one, as in "to
        advertise anything unlawful under section 6"."""
        text = passage.sentence.text
        clause = read_clause(text)
        if not clause.force or clause.discloses or _enforces(text):
            return False
        bans_a_breach = clause.force == MUST_NOT and _BREACH.search(text)
        if bans_a_breach and (self._named(passage) or ("unlawful" in text and self._is_on_topic)):
            return True
        return bool(read_cues(text).topics) and self._is_bound(clause.party)

    def _is_bound(self, party: str | None) -> bool:
        names = re.findall(r"(\w+)(?=,| or | and |$)", party or "")
        return any(is_party(name, each) for name in names for each in self._bound) and self._is_on_topic

    def _discloses(self, passage: Passage) -> bool:
        text = passage.sentence.text
        clause = read_clause(text)
        if not clause.discloses or re.search(OFFICIAL, clause.party or ""):
            return False
        if self._is_bound(self._party(passage)):
            return True
        return not _enforces(text) and bool(read_cues(text).topics or self._nearest(passage))

    def _excepts(self, passage: Passage) -> bool:
        text = passage.sentence.text
        cues = read_cues(text)
        allows = cues.main_mood == "excepts" or (cues.main_mood == "permits" and _OVERRIDES.search(text))
        if not allows or "official" in cues.signs:
            return False
        is_a_rule = not _enforces(text) or "defen" in text
        return bool(self._named(passage) or (is_a_rule and self._limited(passage, or_all=False)))

    def _limited(self, exception: Passage, *, or_all: bool = True) -> list[Passage]:
        """The duties that it names and those of "this section"; or else those of its own item, of "this Act", or the
        nearest. One that is on the topic and refers to nothing limits them all."""
        sentence = exception.sentence
        referred, scope = self._references.named_by(sentence), self._references.scope_of(sentence)
        if 0 < len(scope) < len(self.passages):
            return self._among([*scope, *referred])
        nearest = self._nearest(exception)
        beside = [each for each in nearest if each.place == exception.place and "(" in each.place]
        found = self._among(referred) or beside or (self._among(scope) if self._is_on_topic else []) or nearest
        return found or (list(self._binding.values()) if or_all and not referred else [])

    def _party(self, passage: Passage) -> str | None:
        """A rule on a thing binds its maker, such as an audit's auditor. Any other that names no party binds that of
        the duty which it refers to or follows."""
        sentence = passage.sentence
        clause = read_clause(sentence.text)
        party = party_in_heading(sentence.section or "") if clause.party in (None, ANYONE) else clause.party
        makers = (clause.thing.rpartition(" ")[2] + ending for ending in ("or", "er"))
        if party := party or next((maker for maker in makers if maker in self._words), None):
            return party
        named = [each for each in self._named(passage) if each.sentence.position < sentence.position]
        previous = self._nearest(passage, before=True)[-1:]
        earlier = [] if clause.party else named or previous
        if clause.is_impersonal:  # It binds anyone, unless it repeats another ban or goes on with a list.
            in_list = [each for each in previous if each.sentence.own_start and sentence.own_start]
            earlier = named if _BREACH.search(sentence.text) else in_list
        inherited = self._parties.get(earlier[0].sentence.position) if earlier else None
        return inherited or (ANYONE if clause.force == MUST_NOT else clause.party)

    @cached_property
    def _is_on_topic(self) -> bool:
        """Whether the whole law is about fairness. If not, only what stands near a duty bears on it."""
        on_topic = sum(bool(read_cues(each.sentence.text).topics) for each in self.passages)
        return on_topic >= _ON_TOPIC * len(self.passages)

    @cached_property
    def _words(self) -> set[str]:
        return {word for each in self.passages for word in re.findall(r"\w{3,}[oe]r\b", each.sentence.text.lower())}

    def _named(self, passage: Passage) -> list[Passage]:
        return self._among(self._references.named_by(passage.sentence))

    def _nearest(self, passage: Passage, *, before: bool = False) -> list[Passage]:
        """The duties of the smallest unit around it that has any, up to its section."""
        for unit in self._references.around(passage.sentence):
            if duties := self._among(each for each in unit if not before or each.position < passage.sentence.position):
                return duties
        return []

    def _among(self, provisions: Iterable[Sentence]) -> list[Passage]:
        return [self._binding[each.position] for each in provisions if each.position in self._binding]


def _is_open(passage: Passage) -> bool:
    """Whether its kind may still be decided. An example or a note in a law states no rule."""
    is_note = passage.document.outline.unit_at(passage.sentence.position).is_note
    return not passage.reviewed and not is_note and can_be_hit(passage.document, passage.sentence)


def _by_form(passage: Passage) -> Passage:
    if not passage.binds or passage.reviewed:
        return passage
    if not _is_open(passage):
        return replace(passage, is_hit=False, kind=None)
    return replace(passage, kind="disclosure") if read_clause(passage.sentence.text).discloses else passage


def _enforces(text: str) -> bool:
    """Whether it is about enforcing the law, and not about keeping it."""
    return bool(read_cues(text).signs & {"official", "proceedings"})


def _activities(provision: Sentence, vocabulary: Vocabulary, grounds: list[str]) -> tuple[str, ...]:
    text = provision.text.lower()
    for ground in grounds:  # "Credit history" is no lending.
        text = text.replace(ground, "")
    found = vocabulary.activities.named_in(text) or vocabulary.activities.named_in(provision.section or "")
    return tuple(dict.fromkeys([*found, *read_cues(provision.text).topics & {"retaliation"}]))
