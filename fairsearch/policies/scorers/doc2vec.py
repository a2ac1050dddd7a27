"""Paragraph vectors trained on the corpus; the second paper's Para2Vec."""

import zlib
from collections.abc import Sequence

import numpy as np

from fairsearch.errors import UnavailableError
from fairsearch.policies.scorers.by_sentence import SentenceScorer, SentenceSettings
from fairsearch.policies.scorers.scorer import Supplies, TrainedSettings
from fairsearch.policies.scorers.words import WORD

_INFERENCE_STEPS = 40


class Doc2VecSettings(SentenceSettings, TrainedSettings):
    pass


class Doc2Vec(SentenceScorer):
    settings_class = Doc2VecSettings
    threshold = 0.75

    def __init__(self, settings: Doc2VecSettings, supplies: Supplies) -> None:
        from gensim.models import doc2vec

        super().__init__(settings, supplies)
        documents = [doc2vec.TaggedDocument(_words(text), [index]) for index, text in enumerate(supplies.corpus)]
        options = settings.gensim_options(sum(len(document.words) for document in documents))
        self.model = doc2vec.Doc2Vec(dm=0, min_count=2, **options)
        self.model.build_vocab(documents)
        if not len(self.model.wv):
            raise UnavailableError("The corpus is too small for doc2vec: no word occurs twice. Give a larger one.")
        self.model.train(documents, total_examples=len(documents), epochs=self.model.epochs)

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        return np.stack([self._infer(_words(sentence)) for sentence in sentences])

    def _infer(self, words: list[str]) -> np.ndarray:
        """gensim's `infer_vector` starts from Python's salted hash, and draws from the model's running generator."""
        from gensim.models.doc2vec_inner import train_document_dbow

        model = self.model
        model.random.seed([self.settings.seed, zlib.crc32(" ".join(words).encode(errors="replace"))])
        vector = np.zeros((1, model.vector_size), np.float32)
        frozen = {"learn_words": False, "learn_hidden": False, "doctags_lockf": np.ones(1, np.float32)}
        # Left to make this buffer itself, gensim frees it and goes on writing there.
        work = np.zeros(model.layer1_size, np.float32)
        for alpha in np.linspace(model.alpha, model.min_alpha, _INFERENCE_STEPS):
            train_document_dbow(model, words, [0], alpha, work, doctag_vectors=vector, **frozen)
        return vector[0]


def _words(text: str) -> list[str]:
    return WORD.findall(text.lower())
