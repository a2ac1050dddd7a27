"""Whether text is English, and how long it is in a language that sets no spaces."""

import re

LEAST_WORDS = 6
"""Shorter sentences are titles and stubs, and are never hits."""
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = frozenset(
    "the of and or to any that this with shall must may not be by is are it its from who which because their our we "
    "you has have been at against such than if other under all every without should they them".split()
)
# The commonest words of German, French, Spanish, Portuguese, Italian, Dutch, Polish and the Nordic languages.
_FOREIGN = frozenset(
    "der die das und oder nicht ist ein eine einer den dem des von zu auf wegen darf le la les et ou du un une est "
    "pas dans sur aux de el los las del que por para con se una os da dos em ou il di che della het een van en niet "
    "voor nie lub na się och att eller av og ikke til ja ei".split()
)


def count_words(text: str) -> int:
    """Where there are no spaces, two characters count as a word."""
    return len(text.split()) + (0 if text.isascii() else len(_UNSPACED.findall(text)) // 2)


def is_foreign(text: str) -> bool:
    """Whether it is clearly not English. A few words without grammar, such as a title, pass for English."""
    words = _WORD.findall(text.lower())
    letters = "".join(words)
    if not letters.isascii() and 2 * sum(letter > "\u024f" for letter in letters) > len(letters):
        return True
    english = sum(word in _ENGLISH for word in words)
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    return foreign > max(1, english) or (not english and len(words) >= 16)
