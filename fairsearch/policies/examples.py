"""A user's own seeds, from a file."""

from pathlib import Path

from fairsearch.decoding import decode
from fairsearch.errors import InputError
from fairsearch.policies.reading.blocks import tidy
from fairsearch.policies.reading.language import count_words

_MOST_WORDS_IN_A_TERM = 4


def are_terms(examples: list[str]) -> bool:
    return all(count_words(example) <= _MOST_WORDS_IN_A_TERM for example in examples)


def read_examples(path: Path, *, sentences: bool) -> list[str]:
    """One a line: sentences, or else words and short terms."""
    try:
        examples = [tidy(line) for line in decode(path.read_bytes(), str(path)).split("\n") if tidy(line)]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not examples:
        raise InputError(f"{path} is empty; write one example a line.")
    if not sentences and not are_terms(examples):
        raise InputError(
            f"{path} holds sentences, but this scorer compares words. Give one word a line, or use transformer."
        )
    return examples
