"""A sentence of a document, with what was found out about it."""

from dataclasses import dataclass
from typing import Any

from fairsearch.policies.documents import LegalText
from fairsearch.policies.reading.language import LEAST_WORDS, count_words
from fairsearch.policies.reading.sentences import Sentence
from fairsearch.policies.scorers.scorer import Match

BINDING = ("duty", "disclosure")
KINDS = (*BINDING, "exception", "definition", "procedure")


@dataclass(frozen=True)
class Passage:
    document: LegalText
    sentence: Sentence
    match: Match
    is_hit: bool
    kind: str | None = None
    """Of a hit, unless its language was not understood."""
    attributes: tuple[str, ...] = ()
    activities: tuple[str, ...] = ()
    reviewed: bool = False
    """Whether a reviewer's verdict decided it."""
    inherited: tuple[str, ...] = ()
    """Those of the attributes that its own words do not name."""
    party: str | None = None
    force: str | None = None
    limits: tuple[str, ...] = ()
    """For an exception, the places of the duties that it limits."""

    @property
    def place(self) -> str:
        """The most exact that is known, if any is."""
        return self.sentence.citation or (f"page {self.sentence.page}" if self.sentence.page else "")

    @property
    def binds(self) -> bool:
        return self.kind in BINDING

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.sentence.text,
            "file": str(self.document.path),
            "page": self.sentence.page,
            "section": self.sentence.section,
            "score": round(self.match.score, 4),
            "trigger": self.match.trigger(self.sentence.text),
            "kind": self.kind,
            "citation": self.sentence.citation,
            "attributes": list(self.attributes),
            "activities": list(self.activities),
            "reviewed": self.reviewed,
            "inherited": list(self.inherited),
            "party": self.party,
            "force": self.force,
            "limits": list(self.limits),
            "lead_in": self.sentence.text[: self.sentence.own_start].strip(),
            "position": self.sentence.position,
        }


def can_be_hit(document: LegalText, sentence: Sentence) -> bool:
    return count_words(sentence.text) >= LEAST_WORDS and not document.outline.unit_at(sentence.position).in_contents
