"""Which sets of swaps a first search turns on."""

import json
import os
from pathlib import Path

from fairsearch.data.dataset import Dataset
from fairsearch.data.languages import ENGLISH, languages
from fairsearch.errors import InputError
from fairsearch.spool import Texts
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.sets import ALL, BUILT_IN, Sources, as_list

NONE = "none"
_MOST_READ, _LEAST_TEXTS = 20_000, 20
_LEAST_ENGLISH = 0.5
"""A man, a son or her would be found in German, French and Danish texts too."""


def first_swaps(dataset: Dataset, asked: Sources | None, folder: Path) -> tuple[str, list[str]]:
    """The value of `swaps` in a search file in `folder`, blank for none, and what to tell the user."""
    sources = as_list(asked or ())
    if not isinstance(dataset.inputs, Texts) and set(sources) - {NONE}:
        raise InputError("Swapping words needs a column of texts, not ready embeddings.")
    if not isinstance(dataset.inputs, Texts) or sources == [NONE] or (asked is not None and not sources):
        return "", []
    rows = dataset.rows_of("test").start
    texts = list(dict.fromkeys(dataset.inputs[: rows : -(-rows // _MOST_READ)]))
    if not sources and languages(texts)[ENGLISH] < _LEAST_ENGLISH:
        return "", ["The texts do not look English, so no words are swapped. --swaps FILE takes words of your own."]
    counts = Swaps.read(sources or ALL).occurrences(texts)
    if not sources:
        counts = {name: count for name, count in counts.items() if count >= _LEAST_TEXTS}
        if not counts:
            return "", ["Hardly a text holds a word that stands for people, so none are swapped."]
    elif sum(counts.values()) < _LEAST_TEXTS:
        raise InputError(
            f"Under {_LEAST_TEXTS} texts hold a word of --swaps {' and '.join(sources)}, which is too few."
        )
    names = [each if each in (*BUILT_IN, ALL) else os.path.relpath(each, folder) for each in sources] or list(counts)
    shares = ", ".join(f"{name} ({count / len(texts):.1%})" for name, count in counts.items())
    return json.dumps(names, ensure_ascii=False), [
        f"The texts hold words that stand for people: {shares}. The search swaps them, and trains models to give the "
        "same answer whoever is named. If that should change the answer, as sex may in a medical note, choose the sets "
        f"with --swaps NAME, or give --swaps {NONE}."
    ]
