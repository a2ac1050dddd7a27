"""Which rows train, which validate and which test."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fairsearch.config.data import Splitting
from fairsearch.errors import InputError, counted
from fairsearch.notices import warn
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name
from fairsearch.tables.values import key_of

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev", "development"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}
_UNIT = re.compile(
    "(author|user|writer|speaker|poster|reviewer|patient|subject|participant|respondent|customer|client|candidate"
    "|applicant|student|employee|worker|person|member|account|household|family|thread|conversation|session|document"
    "|template|unit|screen)(id|name|no|number|key|code)?"
)
_LEAST_UNITS = 8
_LEAST_TOGETHER = 1.25
"""The size of the average row's unit."""


def given_splits(rows: TableRows, data: Splitting, kept: np.ndarray) -> np.ndarray:
    """The split that the user gave each kept row, by its file or a column; `TRAIN` if neither says."""
    if data.split is None:
        return np.array([SPELLINGS.get(rows.source_keys[row], TRAIN) for row in kept])
    texts = rows.named(rows.texts(data.split), data.split)
    for row in kept:
        if key_of(texts[row]) not in SPELLINGS:
            raise InputError(
                f"{rows.where(row)}: {data.split!r} is {texts[row]!r}; it should be train, validation or test."
            )
    return np.array([SPELLINGS[key_of(texts[row])] for row in kept])


def likely_unit(rows: TableRows, used: Collection[str | None]) -> str | None:
    """A column that is named for a person or a source of rows, and whose many values repeat."""
    taken = {plain_name(name) for name in used if name}
    for name in rows.names():
        if plain_name(name) in taken or not _UNIT.fullmatch(plain_name(name).rpartition(".")[2].replace(" ", "")):
            continue
        with suppress(InputError):  # It holds lists or objects.
            sizes = Counter(filter(None, rows.texts(name, optional_in=set(rows.source_keys)))).values()
            if len(sizes) >= _LEAST_UNITS and sum(size * size for size in sizes) >= _LEAST_TOGETHER * len(rows):
                return name
    return None


def find_units(*columns: Sequence[Hashable]) -> np.ndarray:
    """Number the sets of rows that must stay together, because they share a value in one of the columns."""
    size, earlier = len(columns[0]), []
    for column in columns:
        first: dict[Hashable, int] = {}
        earlier += [first.setdefault(value, row) if value else row for row, value in enumerate(column)]
    links = coo_array((np.ones(len(earlier)), (np.tile(np.arange(size), len(columns)), earlier)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def deal(units: np.ndarray, strata: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's part. Units stay whole, and each part gets its share of every stratum as nearly as that allows.

    Units are dealt from the largest down, in random order among equals, each to the part that is furthest
    behind in the unit's strata.
    """
    contents: dict[int, Counter[int]] = defaultdict(Counter)
    for unit, stratum in zip(units.tolist(), strata.tolist(), strict=True):
        contents[unit][stratum] += 1
    totals = Counter(strata.tolist())
    dealt: list[Counter[int]] = [Counter() for _ in shares]
    parts = {}
    shuffled = np.random.default_rng(seed).permutation(list(contents)).tolist()
    for unit in sorted(shuffled, key=lambda unit: -contents[unit].total()):
        fullness = [
            sum(size * (have[stratum] + size / 2) / totals[stratum] ** 2 for stratum, size in contents[unit].items())
            / share
            for have, share in zip(dealt, shares, strict=True)
        ]
        parts[unit] = fullness.index(min(fullness))
        dealt[parts[unit]].update(contents[unit])
    return np.array([parts[unit] for unit in units.tolist()])


def carve(splits: np.ndarray, units: np.ndarray, strata: np.ndarray, *, holdout: float, seed: int) -> np.ndarray:
    """Take `holdout` of the training rows for each of validation and test that has no rows."""
    absent = [split for split in (VALIDATION, TEST) if split not in splits]
    train, splits = splits == TRAIN, splits.copy()
    if absent and train.any():
        shares = [1 - holdout * len(absent), *[holdout] * len(absent)]
        splits[train] = np.array([TRAIN, *absent])[deal(units[train], strata[train], shares, seed)]
    return splits


def warn_of_overlap(values: Sequence[Hashable], splits: np.ndarray, noun: str, remark: str = "") -> None:
    """Of the values that two splits share. An empty one is no value."""
    seen: list[Counter[Hashable]] = [Counter() for _ in SPLITS]
    for value, split in zip(values, splits.tolist(), strict=True):
        seen[split][value] += 1
    for earlier, later in combinations(range(len(SPLITS)), 2):
        if both := (seen[earlier].keys() & seen[later].keys()) - {""}:
            warn(
                f"The {SPLITS[earlier]} and the {SPLITS[later]} split share {counted(len(both), noun)}, which "
                f"flatters the scores. That is {sum(seen[later][value] for value in both):,} of the "
                f"{seen[later].total():,} {SPLITS[later]} rows{remark}."
            )
