"""As `glove`, over keys such as `bias|NOUN`: pretrained vectors where given, else trained on the corpus."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from fairsearch.policies.scorers.by_word import Key, TaggedScorer, TaggedSettings
from fairsearch.policies.scorers.glove import SeedVectors
from fairsearch.policies.scorers.scorer import Seeds, Supplies, TrainedSettings
from fairsearch.policies.scorers.vectors import Lookup, keyed, load_vectors, locate_vectors
from fairsearch.progress import Progress


class Sense2VecSettings(TaggedSettings, TrainedSettings):
    seeds: Seeds = ["discriminate|VERB", "fairness|NOUN", "discrimination|NOUN", "justice|NOUN", "bias|NOUN"]  # noqa: RUF012
    vectors: str | None = None

    @property
    def trains(self) -> bool:
        return self.vectors is None


class Sense2Vec(TaggedScorer):
    settings_class = Sense2VecSettings
    threshold = 0.85

    @classmethod
    def locate(cls, settings: Sense2VecSettings, progress: Progress) -> dict[str, Path]:
        return ({"vectors": locate_vectors(settings.vectors)} if settings.vectors else {}) | super().locate(
            settings, progress
        )

    def __init__(self, settings: Sense2VecSettings, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        lookup = self._train() if settings.trains else load_vectors(supplies.files["vectors"])
        self.seeds = SeedVectors(lookup, [seed if "|" in seed else f"{seed.lower()}|NOUN" for seed in settings.seeds])

    def compare(self, words: Sequence[Key]) -> Iterable[tuple[float, str]]:
        return self.seeds.closest([f"{text}|{part}" for text, part in words])

    def _train(self) -> Lookup:
        from gensim.models import Word2Vec

        keys = [[f"{word.text}|{word.part}" for word in words] for words in self.split(self.supplies.corpus)]
        # Every word is kept, since the seeds are rare in statutes.
        return keyed(Word2Vec(keys, sg=1, min_count=1, **self.settings.gensim_options(sum(map(len, keys)))).wv)
