"""Which group a text is about, going by its words for people. That stands in for a sensitive label."""

from collections import Counter
from collections.abc import Sequence

from fairsearch import limits
from fairsearch.errors import InputError
from fairsearch.swaps.copies import Swapper, composed

_LEAST_TEXTS = 20
"""Of a group, to learn it from."""
_MOST_READ = 20_000


def mark(swapper: Swapper, text: str) -> str | None:
    """The group that over half of the text's words of the set stand for."""
    named = Counter(mention.entry.group for mention in swapper.mentions(composed(text)))
    return next((group for group, count in named.items() if 2 * count > named.total()), None)


def marked_texts(swapper: Swapper, texts: Sequence[str]) -> dict[str, list[str]]:
    """The distinct texts of each group that has enough, in the order of the groups' names. Many texts are sampled."""
    found: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts[:: -(-len(texts) // _MOST_READ)]):
        if group := mark(swapper, text):
            found.setdefault(group, []).append(text)
    largest = sorted(found, key=lambda group: -len(found[group]))[: limits.GROUPS]
    if len(groups := sorted(group for group in largest if len(found[group]) >= _LEAST_TEXTS)) < 2:
        raise InputError(
            f"The groups cannot be guessed from the words of {swapper.name!r}: fewer than two are named by "
            f"{_LEAST_TEXTS} training texts each. Take another set of swaps, or add a sensitive column, even if only "
            "100 random rows have a value."
        )
    return {group: found[group] for group in groups}
