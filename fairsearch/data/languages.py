"""Which languages a table's texts are in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

ENGLISH = "en"
_MOST_TEXTS, _MOST_CHARACTERS = 400, 300
_UNTOLD = ("und", "zxx")
"""The identifier's answers when it is unsure, and for what is in no language."""
_LEAST_TOLD = 0.2


def languages(texts: Sequence[str]) -> Counter[str]:
    """Each language's share, by its ISO 639 code, among the texts that show theirs. If few do, all pass for English."""
    sample = texts[:: -(-len(texts) // _MOST_TEXTS)]
    found = (_identifier().classify(text[:_MOST_CHARACTERS].encode(errors="replace"))[0] for text in sample)
    if len(told := [code for code in found if code not in _UNTOLD]) < _LEAST_TOLD * len(sample):
        told = [ENGLISH]
    return Counter({code: count / len(told) for code, count in Counter(told).items()})


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True, min_confidence=0.5)
