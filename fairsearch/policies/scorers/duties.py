"""A classifier that tells a duty from an exception, a definition and a procedure.

It is a logistic regression on a sentence's vector and its cues. It is fitted at each use, to the examples in
`policies/duties/examples`, whose vectors are cached like any others.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fairsearch.config.data import DEFAULT_ENCODER
from fairsearch.policies.duties.clauses import settled
from fairsearch.policies.duties.cues import gist, read_cues
from fairsearch.policies.reading.language import is_foreign
from fairsearch.policies.scorers.by_sentence import SEED_SENTENCES, unit_vectors
from fairsearch.policies.scorers.keyword import STEMS, Keyword, KeywordSettings
from fairsearch.policies.scorers.scorer import Match, Seeds
from fairsearch.policies.scorers.transformer import Transformer, TransformerSettings

_EXAMPLES = Path(__file__).parents[1] / "duties" / "examples"
_VECTOR_WEIGHT = 3.0
"""The length of a sentence's vector, beside cues that are 0 or 1."""
_INVERSE_PENALTY = 2.0
_GUARANTEES = SEED_SENTENCES[:4]
"""The seeds that guarantee equality in general."""
_KEYWORDS = [*STEMS, "before the law", "same rights", "origin"]
_KEYWORD_WEIGHT = 0.25


@cache
def examples() -> dict[str, str]:
    """The kind of each example."""
    lines = {path.stem: path.read_text(encoding="utf-8").splitlines() for path in sorted(_EXAMPLES.glob("*.txt"))}
    return {line: kind for kind in lines for line in lines[kind] if not line.startswith("#")}


class DutiesSettings(TransformerSettings):
    seeds: Seeds = _GUARANTEES


class Duties(Transformer):
    """What is more likely a duty than not scores above a half, and the more it is like the seeds, the higher.

    The classifier is about equally sure of most duties, so its probabilities would put them in no useful order.
    A user's own seeds are also further examples of a duty.
    """

    settings_class = DutiesSettings
    threshold = 0.5

    def score(self, sentences: Sequence[str]) -> list[Match]:
        return [match for match, _ in self.judge(sentences)]

    def judge(self, sentences: Sequence[str]) -> list[tuple[Match, dict[str, float]]]:
        """Each sentence's match, and its probability of being each kind. One that is off the topic has none."""
        judged: list[tuple[Match, dict[str, float]]] = [(Match(0.0), {})] * len(sentences)
        foreign = [is_foreign(text) for text in sentences]
        # Most of a statute has no word on the topic, and skipping it saves most of the encoding.
        any_topic = self.settings.seeds != _GUARANTEES
        english = [row for row, text in enumerate(sentences) if not foreign[row]]
        by_cues = [row for row in english if any_topic or read_cues(sentences[row]).on_topic]
        others = [row for row in range(len(sentences)) if foreign[row] and self.settings.model != DEFAULT_ENCODER]
        for rows, with_cues in ((by_cues, True), (others, False)):
            if not rows:
                continue
            texts = [sentences[row] for row in rows]
            vectors, model = self._vectors(texts), self._english if with_cues else self._any_language
            probabilities = model.predict_proba(_features(vectors, texts if with_cues else None)).round(6)
            likeness = self._likeness(vectors, texts).tolist()
            for row, vector, each, like in zip(rows, vectors, probabilities.tolist(), likeness, strict=True):
                kinds = dict(zip(model.classes_.tolist(), each, strict=True))
                if with_cues and not any_topic and (is_duty := settled(sentences[row])) is not None:
                    kinds = _given(kinds, is_duty=is_duty)
                score = (1 + like) / 2 if kinds["duty"] >= 0.5 else (2 * kinds["duty"] + 3 * like) / 8
                if any_topic:  # One example hardly moves the classifier, so what is close to a seed counts too.
                    score = max(score, float((self.seed_vectors @ vector).max()))
                judged[row] = Match(round(score, 6), self._nearest(vector, max(kinds, key=kinds.__getitem__))), kinds
        return judged

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        return unit_vectors(self.embed([gist(text) for text in texts]))

    def _likeness(self, vectors: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """From 0 to 1: as in `blend`, but by the seeds' mean."""
        cosines = vectors @ unit_vectors(self.seed_vectors.mean(0, keepdims=True))[0]
        keyword = Keyword(KeywordSettings(seeds=_KEYWORDS), self.supplies)
        keywords = np.array([match.score for match in keyword.score(texts)])
        return ((1 - _KEYWORD_WEIGHT) * cosines + _KEYWORD_WEIGHT * keywords).clip(0, 1)

    def _nearest(self, vector: np.ndarray, kind: str) -> str:
        texts, kinds, vectors = self._known
        return texts[int(np.argmax(np.where(kinds == kind, vectors @ vector, -2)))]

    @cached_property
    def _known(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        kinds = examples() | dict.fromkeys(self.settings.seeds, "duty")
        return list(kinds), np.array(list(kinds.values())), self._vectors(list(kinds))

    @cached_property
    def _english(self) -> Any:
        texts, kinds, vectors = self._known
        return _fit(_features(vectors, texts), kinds)

    @cached_property
    def _any_language(self) -> Any:
        """The cues are English, but a multilingual encoder's vectors are alike in every language."""
        _, kinds, vectors = self._known
        return _fit(_features(vectors, None), kinds)


def _given(kinds: dict[str, float], *, is_duty: bool) -> dict[str, float]:
    """The probabilities, once it is known whether it is a duty."""
    possible = {kind: (probability + 1e-9) * ((kind == "duty") == is_duty) for kind, probability in kinds.items()}
    return {kind: round(probability / sum(possible.values()), 6) for kind, probability in possible.items()}


def _features(vectors: np.ndarray, texts: Sequence[str] | None) -> np.ndarray:
    cues = [] if texts is None else [np.array([read_cues(text).features() for text in texts])]
    return np.hstack([_VECTOR_WEIGHT * vectors, *cues])


def _fit(features: np.ndarray, kinds: np.ndarray) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=_INVERSE_PENALTY, max_iter=2000, tol=1e-6).fit(features, kinds)
