"""A first search for a table without a sensitive column, whose groups are guessed from the texts' words for people."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

from fairsearch.api.first_search import FirstSearch
from fairsearch.data.dataset import Dataset
from fairsearch.errors import listed
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.marks import marked_texts
from fairsearch.swaps.sets import Sources
from fairsearch.tables.table import plain_name

_SECTION = """\
# No row has a sensitive label. The groups are learnt from the texts that hold a word of this set of swaps.
demonic: {{marked: {name}}}

"""


class Marks:
    """By the first of the sets."""

    def __init__(self, swaps: Sources) -> None:
        self.swapper = Swaps.read(swaps).swappers[0]

    def column(self, taken: Collection[str]) -> str:
        """What `label` will call the attribute on its sheet. It is none of the table's columns."""
        name = self.swapper.name
        while plain_name(name) in map(plain_name, taken):
            name += "_answer"
        return name

    def added_to(self, search: FirstSearch, dataset: Dataset) -> FirstSearch:
        found = marked_texts(self.swapper, cast(Sequence[str], dataset.inputs[dataset.rows_of("train")]))
        groups = listed((f"{group} ({len(texts):,})" for group, texts in found.items()), most=12)
        finding = (
            f"There is no sensitive column, so the groups are guessed, from the training texts marked as {groups}. "
            "Words show whom a text is about, and not who wrote it. The verdict on gaps stays unknown until you answer "
            "the rows that `fairsearch label` chooses."
        )
        text = _SECTION.format(name=json.dumps(self.swapper.name, ensure_ascii=False)) + search.text
        return replace(search, text=text, findings=[finding, *search.findings])
