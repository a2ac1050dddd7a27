"""The policies that a scorer finds in documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from fairsearch.errors import Status, counted, listed
from fairsearch.policies.documents import LegalText
from fairsearch.policies.duties.cues import KINDS, read_cues
from fairsearch.policies.duties.grounds import Grounds
from fairsearch.policies.duties.vocabulary import Vocabulary, shipped_vocabulary
from fairsearch.policies.reading.language import LEAST_WORDS, count_words, is_foreign
from fairsearch.policies.reading.sentences import Sentence
from fairsearch.policies.scorers.scorer import Match

FORMAT = 1
ANY_ACTIVITY = "general"
"""In the summary, for a duty that names no activity."""

_LEAST_CHANCE_OF_A_DUTY = 0.2
"""A lower threshold lists more, but does not make them duties."""
_LEAST_CHANCE_OF_ANOTHER_KIND = 0.5

Judge = Callable[[Sequence[str]], list[tuple[Match, dict[str, float]]]]
"""From sentences to their matches, and each one's chance of being each kind."""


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

    @property
    def place(self) -> str:
        """The most exact that is known, if any is."""
        return self.sentence.citation or (f"page {self.sentence.page}" if self.sentence.page else "")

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
        }


@dataclass(frozen=True, kw_only=True)
class Extraction:
    params: dict[str, Any]
    """The scorer, its settings and the threshold."""
    documents: list[LegalText]
    passages: list[list[Passage]]
    """Every sentence of each document, in order."""
    top: int | None = None
    by_kind: bool = False
    """Whether the scorer tells kinds apart, so that duties come first."""

    @classmethod
    def of(
        cls,
        documents: list[LegalText],
        score: Callable[[Sequence[str]], list[Match]],
        params: dict[str, Any],
        top: int | None,
        *,
        judge: Judge | None = None,
        vocabulary: Vocabulary | None = None,
        review: Callable[[list[str]], Mapping[str, bool]] | None = None,
        by_topic: bool = False,
    ) -> "Extraction":
        """Score the documents' sentences.

        Args:
            judge: Takes the place of `score`, and reads provisions.
            review: From texts to the verdicts on some of them.
            by_topic: Whether the seeds name a topic, which a sentence shares with the others under its heading.
        """
        sentences = [document.provisions if judge else document.whole_sentences for document in documents]
        texts = list(dict.fromkeys(sentence.text for each in sentences for sentence in each))
        verdicts = review(texts) if review else {}
        judged = [] if not texts else judge(texts) if judge else [(match, None) for match in score(texts)]
        found = dict(zip(texts, judged, strict=True))
        passages = []
        for document, own in zip(documents, sentences, strict=True):
            matches = [found[each.text][0] for each in own]
            read = [
                _passage(document, each, match, found[each.text][1], params["threshold"])
                for each, match in zip(own, _in_context(own, matches) if by_topic else matches, strict=True)
            ]
            read = [_reviewed(each, verdicts.get(each.sentence.text)) for each in read]
            if judge and any(each.kind == "duty" for each in read):
                read = [_related(each, found[each.sentence.text][1] or {}, params["threshold"]) for each in read]
            passages.append(_described(read, vocabulary or shipped_vocabulary()))
        return cls(params=params, documents=documents, passages=passages, top=top, by_kind=bool(judge))

    @property
    def hits(self) -> list[Passage]:
        """Best first, within each kind if the scorer tells them apart."""

        def rank(hit: Passage) -> tuple[int, float]:
            return (*KINDS, None).index(hit.kind) if self.by_kind else 0, -hit.match.score

        return sorted((each for passages in self.passages for each in passages if each.is_hit), key=rank)[: self.top]

    @property
    def duties(self) -> list[Passage]:
        """All of them, in the documents' order."""
        return [passage for passages in self.passages for passage in passages if passage.kind == "duty"]

    @property
    def status(self) -> Status:
        return Status.PARTIAL if any(document.problem for document in self.documents) else Status.DONE

    def protections(self) -> dict[tuple[str, str], list[Passage]]:
        """The duties for each attribute and activity."""
        cells: dict[tuple[str, str], list[Passage]] = {}
        for duty in self.duties:
            for attribute in duty.attributes:
                for activity in duty.activities or (ANY_ACTIVITY,):
                    cells.setdefault((attribute, activity), []).append(duty)
        return dict(sorted(cells.items()))

    def summaries(self) -> list[dict[str, Any]]:
        return [
            {
                "file": str(document.path),
                "pages": document.pages,
                "pages_without_text": document.pages_without_text,
                "sentences": len(passages),
                "hits": sum(passage.is_hit for passage in passages),
                "problem": document.problem,
                "duties": sum(passage.kind == "duty" for passage in passages),
                "english": document.is_english,
            }
            for document, passages in zip(self.documents, self.passages, strict=True)
        ]

    def to_json(self) -> dict[str, Any]:
        hits = [{"rank": rank, **passage.to_json()} for rank, passage in enumerate(self.hits, 1)]
        summary = [
            {
                "attribute": attribute,
                "activity": activity,
                "file": str(path),
                "citations": list(dict.fromkeys(duty.place for duty in duties if duty.document.path == path)),
            }
            for (attribute, activity), duties in self.protections().items()
            for path in dict.fromkeys(duty.document.path for duty in duties)
        ]
        documents = self.summaries()
        return {"format": FORMAT, "params": self.params, "documents": documents, "hits": hits, "summary": summary}


def can_be_hit(document: LegalText, sentence: Sentence) -> bool:
    return count_words(sentence.text) >= LEAST_WORDS and not document.outline.unit_at(sentence.position).in_contents


def _in_context(sentences: list[Sentence], matches: list[Match]) -> list[Match]:
    """Where three or more sentences stand under a heading, none scores much below their median."""
    by_section: dict[str | None, list[Match]] = {}
    for sentence, match in zip(sentences, matches, strict=True):
        by_section.setdefault(sentence.section, []).append(match)
    floors = {section: median_low(own) for section, own in by_section.items() if section and len(own) >= 3}
    return [
        max(match, Match(0.9 * floor.score, floor.seed)) if (floor := floors.get(sentence.section or "")) else match
        for sentence, match in zip(sentences, matches, strict=True)
    ]


def _passage(
    document: LegalText, sentence: Sentence, match: Match, chances: dict[str, float] | None, threshold: float
) -> Passage:
    if match.score < threshold or not can_be_hit(document, sentence):
        return Passage(document, sentence, match, is_hit=False)
    if chances:
        likeliest = max(chances, key=chances.__getitem__)
        kind: str | None = "duty" if chances["duty"] >= _LEAST_CHANCE_OF_A_DUTY else likeliest
    elif is_foreign(sentence.text):
        kind = None
    else:
        kind = read_cues(sentence.text).kind if chances is None else "procedure"
    return Passage(document, sentence, match, is_hit=True, kind=kind)


def _reviewed(passage: Passage, verdict: bool | None) -> Passage:
    if verdict is None:
        return passage
    return replace(passage, is_hit=verdict, kind="duty" if verdict else None, reviewed=True)


def _related(passage: Passage, chances: dict[str, float], threshold: float) -> Passage:
    """Exceptions and definitions bear on a document's duties, so they are hits too, scored as their own kind."""
    if passage.reviewed or passage.kind == "duty" or not can_be_hit(passage.document, passage.sentence):
        return passage
    for kind in ("exception", "definition"):
        if chances.get(kind, 0) >= max(threshold, _LEAST_CHANCE_OF_ANOTHER_KIND):
            return replace(passage, is_hit=True, kind=kind, match=passage.match._replace(score=chances[kind]))
    return passage


def _described(passages: list[Passage], vocabulary: Vocabulary) -> list[Passage]:
    """With the attributes and activities of the hits. Only a duty takes attributes from elsewhere."""
    if not any(passage.is_hit for passage in passages):
        return passages
    grounds = Grounds(passages[0].document.provisions, vocabulary.attributes)

    def described(hit: Passage) -> Passage:
        text = hit.sentence.text
        attributes = grounds.of(hit.sentence) if hit.kind == "duty" else vocabulary.attributes.named_in(text)
        activities = vocabulary.activities.named_in(text) or vocabulary.activities.named_in(hit.sentence.section or "")
        return replace(hit, attributes=tuple(attributes), activities=tuple(activities))

    return [described(passage) if passage.is_hit else passage for passage in passages]


def summary_line(summary: dict[str, Any]) -> str:
    """No hits must never be mistaken for no obligations, so this says how much was read."""
    empty = summary["pages_without_text"]
    counts = f"{counted(summary['sentences'], 'sentence')}, {counted(summary['hits'], 'hit')}"
    if (duties := summary.get("duties", summary["hits"])) != summary["hits"]:
        counts += f" ({duties:,} {'duty' if duties == 1 else 'duties'})"
    if summary["pages"] is not None:
        which = f" ({listed(empty)})" if empty else ""
        counts = f"{counted(summary['pages'], 'page')}, {len(empty)} without text{which}, {counts}"
    if summary["problem"]:
        return f"{summary['file']} {summary['problem']}" + (
            f" ({counts})." if summary["pages"] else ". It was not searched."
        )
    return f"{summary['file']}: {counts}."
