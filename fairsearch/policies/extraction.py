"""The policies that a scorer finds in documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median_low
from typing import Any

from fairsearch.errors import Status, counted, listed
from fairsearch.policies.documents import LegalText
from fairsearch.policies.duties.clauses import ANYONE, is_party
from fairsearch.policies.duties.context import Context
from fairsearch.policies.duties.cues import read_cues
from fairsearch.policies.duties.passages import KINDS, Passage, can_be_hit
from fairsearch.policies.duties.vocabulary import Vocabulary, shipped_vocabulary
from fairsearch.policies.reading.language import is_foreign
from fairsearch.policies.reading.sentences import Sentence
from fairsearch.policies.scorers.scorer import Match

FORMAT = 1
ANY_ACTIVITY = "general"
"""In the summary, for a duty that names no activity."""

_LEAST_PROBABILITY_OF_A_DUTY = 0.2
"""A lower threshold lists more, but does not make them duties."""

Judge = Callable[[Sequence[str]], list[tuple[Match, dict[str, float]]]]
"""From sentences to their matches, and each one's probability of being each kind."""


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
    party: str | None = None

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
                for each, match in zip(own, _by_heading(own, matches) if by_topic else matches, strict=True)
            ]
            context = Context([_reviewed(each, verdicts.get(each.sentence.text)) for each in read])
            if judge:
                context.widen(lambda text: found[text][1] or {}, params["threshold"])
            context.describe(vocabulary or shipped_vocabulary())
            passages.append(context.passages)
        return cls(params=params, documents=documents, passages=passages, top=top, by_kind=bool(judge))

    def of_party(self, party: str) -> "Extraction":
        """Without the duties that bind only others, and the exceptions that limit only those."""
        return replace(self, party=party, passages=[_of_party(each, party) for each in self.passages])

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
    def binding(self) -> list[Passage]:
        """The duties and the disclosures, in the documents' order."""
        return [passage for passages in self.passages for passage in passages if passage.binds]

    @property
    def status(self) -> Status:
        return Status.PARTIAL if any(document.problem for document in self.documents) else Status.DONE

    def protections(self) -> dict[tuple[str, str], list[Passage]]:
        """The duties and disclosures for each attribute and activity."""
        cells: dict[tuple[str, str], list[Passage]] = {}
        for duty in self.binding:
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
                "citations": list(dict.fromkeys(duty.place for duty in own)),
                "inherited": all(attribute in duty.inherited for duty in own),
            }
            for (attribute, activity), duties in self.protections().items()
            for path, own in ((path, list(own)) for path, own in groupby(duties, lambda duty: duty.document.path))
        ]
        about = {"format": FORMAT, "params": self.params, "party": self.party, "documents": self.summaries()}
        return about | {"hits": hits, "summary": summary}


def _by_heading(sentences: list[Sentence], matches: list[Match]) -> list[Match]:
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
    document: LegalText, sentence: Sentence, match: Match, probabilities: dict[str, float] | None, threshold: float
) -> Passage:
    if match.score < threshold or not can_be_hit(document, sentence):
        return Passage(document, sentence, match, is_hit=False)
    if probabilities:
        likeliest = max(probabilities, key=probabilities.__getitem__)
        kind: str | None = "duty" if probabilities["duty"] >= _LEAST_PROBABILITY_OF_A_DUTY else likeliest
    elif is_foreign(sentence.text):
        kind = None
    else:
        kind = read_cues(sentence.text).kind if probabilities is None else "procedure"
    return Passage(document, sentence, match, is_hit=True, kind=kind)


def _reviewed(passage: Passage, verdict: bool | None) -> Passage:
    if verdict is None:
        return passage
    return replace(passage, is_hit=verdict, kind="duty" if verdict else None, reviewed=True)


def _of_party(passages: list[Passage], party: str) -> list[Passage]:
    def binds_it(passage: Passage) -> bool:
        return passage.party is None or passage.party == ANYONE or is_party(party, passage.party)

    def narrowed(passage: Passage) -> Passage:
        limits = tuple(place for place in passage.limits if place in places)
        if binds_it(passage) and (limits or not passage.limits):
            return replace(passage, limits=limits)
        return Passage(passage.document, passage.sentence, passage.match, is_hit=False)

    places = {passage.place for passage in passages if passage.binds and binds_it(passage)}
    return list(map(narrowed, passages))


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
