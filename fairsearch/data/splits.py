"""Which rows train, which validate and which test."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fairsearch.config.data import Splitting
from fairsearch.errors import InputError, counted
from fairsearch.notices import warn
from fairsearch.spool import row_numbers, slices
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
_ROWS_AT_A_TIME = 1 << 18
_LEAST_UNITS = 8
_LEAST_TOGETHER = 1.25
"""The size of the average row's unit."""


def given_splits(rows: TableRows, data: Splitting, kept: np.ndarray) -> np.ndarray:
    """The split that the user gave each kept row, by its file or a column; `TRAIN` if neither says."""
    if data.split is None:
        return rows.source_keys.each(lambda key: SPELLINGS.get(key, TRAIN), np.int8)[kept]
    cells = rows.named(rows.cells(data.split), data.split)
    if (splits := cells.each(lambda text: SPELLINGS.get(key_of(text), -1), np.int8)[kept]).min(initial=0) < 0:
        row = int(kept[splits.argmin()])
        raise InputError(
            f"{rows.where(row)}: {data.split!r} is {cells[row]!r}; it should be train, validation or test."
        )
    return splits


def likely_unit(rows: TableRows, used: Collection[str | None]) -> str | None:
    """A column that is named for a person or a source of rows, and whose many values repeat."""
    taken = {plain_name(name) for name in used if name}
    for name in rows.names():
        if plain_name(name) in taken or not _UNIT.fullmatch(plain_name(name).rpartition(".")[2].replace(" ", "")):
            continue
        with suppress(InputError):  # It holds lists or objects.
            pieces = rows.pieces(name, optional_in=rows.source_keys.texts)
            hashes = np.concatenate([np.fromiter(map(hash, filter(None, each.texts(name))), int) for each in pieces])
            hashes.sort()  # Millions of ids would take ten times the memory as texts.
            sizes = np.diff(np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True]))
            if len(sizes) >= _LEAST_UNITS and sizes @ sizes >= _LEAST_TOGETHER * len(rows):
                return name
    return None


def first_rows(values: Sequence[Hashable] | np.ndarray) -> np.ndarray:
    """For each row, the first with the same value. An empty one is no value, and so its row's alone."""
    if not isinstance(values, np.ndarray):
        first: dict[Hashable, int] = {}
        return np.fromiter(
            (first.setdefault(value, row) if value else row for row, value in enumerate(values)), np.int32
        )
    order, rows = np.argsort(values, kind="stable").astype(np.int32), row_numbers(len(values))
    starts = np.zeros_like(rows)
    for at in slices(len(values) - 1, _ROWS_AT_A_TIME):
        starts[1:][at] = (values[order[1:][at]] != values[order[:-1][at]]) * rows[1:][at]
    rows[order] = order[np.maximum.accumulate(starts)]
    return rows


def find_units(*columns: Sequence[Hashable] | np.ndarray) -> np.ndarray:
    """Number the sets of rows that must stay together, because they share a value in one of the columns."""
    size = len(columns[0])
    links = coo_array((size, size), dtype=bool)
    for first in map(first_rows, columns):
        later = np.flatnonzero(first != row_numbers(size)).astype(np.int32)
        links += coo_array((np.ones(len(later), bool), (later, first[later])), shape=(size, size))
    return connected_components(links, directed=False)[1]


def deal(units: np.ndarray, strata: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's part. Units stay whole, and each part gets its share of every stratum as nearly as that allows.

    Units are dealt from the largest down, in random order among equals, each to the part that is furthest
    behind in the unit's strata.
    """
    first, parts = first_rows(units), np.zeros(len(units), np.int8)
    sizes = np.bincount(first, minlength=len(units)).astype(np.int32)
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(sizes).astype(np.int32))
    totals = dict(zip(*(each.tolist() for each in np.unique(strata, return_counts=True)), strict=True))
    dealt: list[Counter[int]] = [Counter() for _ in shares]
    together, larger = np.flatnonzero(sizes[first] > 1), shuffled[sizes[shuffled] > 1]
    together, larger = (
        together[np.argsort(first[together], kind="stable")],
        larger[np.argsort(-sizes[larger], kind="stable")],
    )
    for unit, start in zip(larger, np.searchsorted(first[together], larger), strict=True):
        contents = Counter(strata[together[start : start + sizes[unit]]].tolist())
        fullness = [
            sum(size * (have[stratum] + size / 2) / totals[stratum] ** 2 for stratum, size in contents.items()) / share
            for have, share in zip(dealt, shares, strict=True)
        ]
        parts[unit] = part = fullness.index(min(fullness))
        dealt[part].update(contents)
    alone = shuffled[sizes[shuffled] == 1]
    alone = alone[np.argsort(strata[alone], kind="stable")]
    for stratum, rows in zip(totals, np.split(alone, np.searchsorted(strata[alone], list(totals)[1:])), strict=True):
        parts[rows] = _turns(len(rows), [have[stratum] for have in dealt], totals[stratum], shares)
    return parts[first]


def _turns(count: int, dealt: Sequence[int], total: int, shares: Sequence[float]) -> np.ndarray:
    """The parts to which `deal` gives the next `count` single rows of a stratum, worked out many at a time."""
    have, turns = np.array(dealt), np.zeros(count, np.int8)
    for at in slices(count, _ROWS_AT_A_TIME // len(shares)):
        if size := len(turns[at]):
            fullness = (have[:, None] + np.arange(size) + 0.5) / total**2 / np.array(shares)[:, None]
            turns[at] = np.argsort(fullness, axis=None, kind="stable")[:size] // size
            have += np.bincount(turns[at], minlength=len(shares))
    return turns


def carve(splits: np.ndarray, units: np.ndarray, strata: np.ndarray, *, holdout: float, seed: int) -> np.ndarray:
    """Take `holdout` of the training rows for each of validation and test that has no rows."""
    absent = [split for split in (VALIDATION, TEST) if split not in splits]
    train, splits = splits == TRAIN, splits.copy()
    if absent and train.any():
        shares = [1 - holdout * len(absent), *[holdout] * len(absent)]
        splits[train] = np.array([TRAIN, *absent], splits.dtype)[deal(units[train], strata[train], shares, seed)]
    return splits


def warn_of_overlap(values: Sequence[Hashable] | np.ndarray, splits: np.ndarray, noun: str, remark: str = "") -> None:
    """Of the values that two splits share. An empty one is no value."""
    first, seen = first_rows(values), np.zeros((len(SPLITS), len(splits)), bool)
    seen[splits, first] = True
    for earlier, later in combinations(range(len(SPLITS)), 2):
        if (both := seen[earlier] & seen[later]).any():
            affected = both[first[splits == later]]
            warn(
                f"The {SPLITS[earlier]} and the {SPLITS[later]} split share {counted(int(both.sum()), noun)}, which "
                f"flatters the scores. That is {affected.sum():,} of the {len(affected):,} "
                f"{SPLITS[later]} rows{remark}."
            )
