"""The sheet on which a user fills in sensitive labels: what its columns are, and reading it back."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairsearch.config.data import Attribute
from fairsearch.data.attributes import read_grouping
from fairsearch.data.dataset import Dataset
from fairsearch.errors import InputError, counted, listed
from fairsearch.metrics.membership import Membership
from fairsearch.notices import warn
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of

KEY, CHANCE = "fairsearch_key", "fairsearch_chance"
_KEY = re.compile(r"sheet(\d+)-of(\d+)-row(\d+)-(\w+)")


def key_for(draw: int, size: int, row: int, population: str) -> str:
    """Text that no spreadsheet reformats. It names the sheet and its size too, so that rows may be deleted."""
    return f"sheet{draw}-of{size}-row{row}-{population}"


@dataclass(frozen=True)
class Answered:
    """One entry for each answered row of the data set, in the order of the rows."""

    rows: np.ndarray
    membership: Membership
    draws: np.ndarray
    """Which sheet, from 1."""
    chances: np.ndarray
    """Of being both drawn and answered."""
    sheets: int
    """The number of the latest, answered or not."""


def read_answers(
    paths: Sequence[str], attributes: Sequence[Attribute], dataset: Dataset, population: str, open_rows: np.ndarray
) -> Answered:
    """`population` marks the rows that the sheets were drawn from, and `open_rows` which could be drawn."""
    found: dict[int, tuple[int, int, float]] = {}
    sizes: dict[int, int] = {}
    membership = dataset.rows.membership
    for path in paths:
        rows, taken = TableRows({"path": path}, [KEY, CHANCE, *(attribute.column for attribute in attributes)]), {}
        own = _membership(rows, attributes, dataset)
        cells = zip(rows.texts(KEY), rows.texts(CHANCE), own.labelled, strict=True)
        for index, (key, chance, is_answered) in enumerate(cells):
            if not (key or is_answered):
                continue
            draw, size, row = _read_key(key, population, open_rows, rows.where(index))
            if sizes.setdefault(draw, size) != size:
                raise _two_sheets(draw, rows.where(index))
            if is_answered:
                answer, taken[row] = (int(own.codes[index]), draw, _read_chance(chance, rows.where(index))), index
                if found.setdefault(row, answer)[0] != answer[0]:
                    raise InputError(f"{rows.where(index)}: this row is answered twice, and differently.")
        membership = membership.with_rows(np.array(list(taken), int), own[np.array(list(taken.values()), int)])
    answered = Counter(draw for _, draw, _ in found.values())
    _check_counts(answered, sizes)
    order = np.array(sorted(found), int)
    _, draws, chances = np.array([found[row] for row in order]).reshape(-1, 3).T
    chances = chances * [answered[draw] / sizes[draw] for draw in draws]
    return Answered(order, membership[order], draws.astype(int), chances, max(sizes, default=0))


def _membership(rows: TableRows, attributes: Sequence[Attribute], dataset: Dataset) -> Membership:
    """In the search's own groups."""
    names, every = dataset.group_names, np.arange(len(rows))
    grouping = read_grouping(rows, attributes, every, needs_groups=False, known=names, learnt=dataset.rows.attribute)
    known, membership = {key_of(name): group for group, name in enumerate(names)}, grouping.membership
    for group, name in enumerate(grouping.names):
        if key_of(name) not in known:
            raise InputError(
                f"{rows.where(int((membership.groups == group).any(1).argmax()))}: {name!r} is none of the search's "
                f"groups ({listed(map(repr, names), most=12)}). Write one of those, or leave the cell empty."
            )
    return membership.renumbered([known[key_of(name)] for name in grouping.names], len(names))


def _read_key(key: str, population: str, open_rows: np.ndarray, where: str) -> tuple[int, int, int]:
    if not (match := _KEY.fullmatch(key.lower())):
        raise InputError(f"{where}: {KEY} is {key[:40]!r}, which `fairsearch label` did not write. Leave it as it was.")
    draw, size, row = map(int, match.groups()[:3])
    if match[4] != population or row >= len(open_rows) or not open_rows[row]:
        raise InputError(f"{where}: this sheet was drawn for other data, other splits or another search.folds.")
    return draw, size, row


def _read_chance(text: str, where: str) -> float:
    number = parse_number(text.removesuffix("%"))
    chance = (number or 0) / (100 if text.endswith("%") else 1)
    if not 0 < chance <= 1:
        raise InputError(f"{where}: {CHANCE} is {text[:40]!r}, not a chance from 0 to 1. Save it with all its digits.")
    return chance


def _check_counts(answered: Mapping[int, int], sizes: Mapping[int, int]) -> None:
    for draw, size in sizes.items():
        if (count := answered.get(draw, 0)) > size:
            raise _two_sheets(draw, "data.answers")
        if count < size:
            warn(
                f"Sheet {draw} has answers for {count:,} of its {counted(size, 'row')}. They are taken to stand for "
                "the others, which is wrong if one group was harder to find out."
            )


def _two_sheets(draw: int, where: str) -> InputError:
    return InputError(
        f"{where}: two different sheets have the number {draw}. Use one of them; after `tune` has read it, "
        "`fairsearch label` draws the next."
    )
