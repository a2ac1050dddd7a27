"""The words of sentences, with their parts of speech where a scorer needs them."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fairsearch.errors import UnavailableError
from fairsearch.policies.resources import SPACY_PIPELINE, has_spacy, nltk_resource, require_spacy, spacy_pipeline
from fairsearch.progress import Progress

WORD = re.compile(r"[^\W\d_]+")
_NLTK_TAGGER = "averaged_perceptron_tagger_eng"
# By the first two letters of a Penn Treebank tag, which both taggers give.
_PARTS = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV", "IN": "ADP", "DT": "DET", "PR": "PRON", "MD": "AUX"}


class Word(NamedTuple):
    text: str
    """In lower case."""
    start: int
    end: int
    part: str = ""


def words_of(sentence: str) -> list[Word]:
    return [Word(found[0].lower(), *found.span()) for found in WORD.finditer(sentence)]


def default_tagger() -> str:
    installed = (name for name in ("en_core_web_sm", "en_core_web_md", SPACY_PIPELINE) if spacy_pipeline(name))
    return next(installed, "nltk") if has_spacy() else "nltk"


def locate_tagger(name: str, progress: Progress) -> Path:
    if name == "nltk":
        return nltk_resource(f"taggers/{_NLTK_TAGGER}", progress)
    require_spacy(name)
    if folder := (Path(name) if Path(name).is_dir() else spacy_pipeline(name)):
        return folder
    raise UnavailableError(f"The spaCy pipeline {name} is not installed: run `python -m spacy download {name}`.")


class Tagger:
    """NLTK's perceptron or a spaCy pipeline, by what is in the folder."""

    def __init__(self, folder: Path) -> None:
        self.perceptron = self.pipeline = None
        if (folder / "config.cfg").is_file():
            import spacy

            self.pipeline = spacy.load(folder, exclude=["parser", "senter", "ner", "lemmatizer", "attribute_ruler"])
            self.pipeline.max_length = 10**9
        else:
            from nltk.tag import PerceptronTagger

            self.perceptron = PerceptronTagger(load=False)
            parts = (
                json.loads((folder / f"{_NLTK_TAGGER}.{part}.json").read_bytes())
                for part in ("weights", "tagdict", "classes")
            )
            self.perceptron.model.weights, self.perceptron.tagdict, classes = parts
            self.perceptron.classes = self.perceptron.model.classes = set(classes)

    def tag(self, sentences: Iterable[str]) -> Iterator[list[Word]]:
        for tokens in self._tokens(sentences):
            yield [
                Word(text.lower(), start, start + len(text), _PARTS.get(tag[:2], "X"))
                for text, start, tag in tokens
                if text.isalpha()
            ]

    def _tokens(self, sentences: Iterable[str]) -> Iterator[list[tuple[str, int, str]]]:
        if self.pipeline:
            for parsed in self.pipeline.pipe(sentences, batch_size=64):
                yield [(token.text, token.idx, token.tag_) for token in parsed]
        elif self.perceptron:
            for sentence in sentences:
                tokens = list(re.finditer(r"\w+|\S", sentence))
                tagged = self.perceptron.tag([token[0] for token in tokens])
                yield [(text, token.start(), tag) for token, (text, tag) in zip(tokens, tagged, strict=True)]
