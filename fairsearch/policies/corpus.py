"""The unlabelled text on which some scorers train."""

from collections.abc import Iterable, Sequence

from fairsearch.errors import InputError
from fairsearch.policies.documents import find_documents, read_document
from fairsearch.policies.reading.sentences import split_sentences


def training_text(paths: Sequence[str], otherwise: Iterable[str]) -> list[str]:
    """The distinct sentences of the documents at `paths`, or without any, those of other texts."""
    sentences = [] if paths else [sentence for text in otherwise for sentence in split_sentences(text)]
    for path in find_documents(paths):
        document = read_document(path)
        if not document.sentences:
            raise InputError(f"The corpus file {path} {document.problem}.")
        sentences += [sentence.text for sentence in document.sentences]
    return list(dict.fromkeys(sentences))
