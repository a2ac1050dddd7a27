"""From sensitive columns to one group a row."""

import logging
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import product

import numpy as np

from fairsearch import limits
from fairsearch.config.data import Attribute
from fairsearch.data.missing import ask_about_none, blank_unknown, warn_of_codes
from fairsearch.errors import InputError, counted, listed, suggest
from fairsearch.metrics.blind_spots import AND
from fairsearch.metrics.membership import OTHER, UNKNOWN, WAIVED
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import are_codes, codes_by_key, with_names
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import bin_names, categories, key_of

log = logging.getLogger(__name__)


def read_groups(
    rows: TableRows, attributes: Sequence[Attribute], known: Collection[str] = ()
) -> tuple[np.ndarray, list[str]]:
    """Like `name_groups`, but refuses what is ambiguous or cannot be compared."""
    groups, names = name_groups(rows, attributes, known=known, check=True)
    if len(names) < 2:
        raise InputError(
            f"{rows.name}: fairness compares groups, but {_columns(attributes)} gives {listed(names) or 'none'} alone."
        )
    return groups, names


def read_groups_if_any(
    rows: TableRows, attributes: Sequence[Attribute], known: Collection[str] = ()
) -> tuple[np.ndarray, list[str]]:
    """Like `read_groups`, but where there are no two groups, every row's is unknown."""
    names: list[str] = []
    if known or any(table.has(attribute.column) for table in rows.tables for attribute in attributes):
        groups, names = name_groups(rows, attributes, known=known, check=not known, optional=True)
        if len(names) >= 2 or known:
            return groups, names
        warn(f"There are no two groups in {_columns(attributes)}, so the group of every row is unknown.")
    if all(attribute.groups for attribute in attributes):
        names = [AND.join(parts) for parts in product(*(attribute.groups or () for attribute in attributes))]
    return np.full(len(rows), UNKNOWN), names


def name_groups(
    rows: TableRows,
    attributes: Sequence[Attribute],
    *,
    known: Collection[str] = (),
    check: bool = False,
    optional: bool = False,
) -> tuple[np.ndarray, list[str]]:
    """Each row's group or why it has none, and the groups' names. An intersection needs all of its parts.

    `known` are a model's groups, which keep the names and the meaning that they had in its training.
    """
    sources = set(rows.source_keys.texts)
    optional_in = sources if optional else {"train"} if len(sources) > 1 else set()
    known_parts = [name.split(AND, len(attributes) - 1) for name in known]
    parts = []
    for index, attribute in enumerate(attributes):
        real = [name for each in known_parts for name in each[index : index + 1]]
        texts = rows.cells(attribute.column, optional_in=optional_in)
        parts.append(_read_attribute(texts, rows, attribute, real, check=check, optional=optional))
    groups, combinations = _combined([(codes, len(names)) for codes, names in parts])
    if check and len(combinations) > limits.GROUPS:
        raise InputError(
            f"{rows.name}: {_columns(attributes)} gives {len(combinations):,} groups, over the limit of "
            f"{limits.GROUPS}. Put numbers in bins, or use 'groups' or 'map' on the column."
        )
    return groups, [AND.join(part[1][code] for part, code in zip(parts, row, strict=True)) for row in combinations]


def _combined(parts: Sequence[tuple[np.ndarray, int]]) -> tuple[np.ndarray, list[tuple[int, ...]]]:
    """From each attribute's codes and their number: each row's place among the combinations that occur, and those."""
    lowest = reduce(np.minimum, (codes for codes, _ in parts))
    has_all, combinations = lowest >= 0, [tuple[int, ...]()]
    found = np.zeros(np.count_nonzero(has_all), np.int64)
    for codes, size in parts:
        found *= size
        found += codes[has_all]
        keys = np.unique(found)
        found = np.searchsorted(keys, found)
        combinations = [(*combinations[key // size], key % size) for key in keys.tolist()]
    groups = lowest.astype(np.int64)
    groups[has_all] = found
    return groups, combinations


def read_numbers(rows: TableRows, attribute: Attribute) -> tuple[np.ndarray, np.ndarray]:
    """A continuous attribute's values, and for each row 0, or why it has none."""
    texts = rows.cells(attribute.column, optional_in={"train"} if len(rows.source_keys.texts) > 1 else ())
    texts = renamed(texts, attribute.map)
    known = blank_unknown(texts, attribute, ())
    warn_of_codes(known, attribute, ())
    values = _numbers(known, attribute, rows)
    return values, np.where(np.isnan(values), _why_none(texts, attribute), 0)


def renamed(texts: Cells, new: Mapping[str, str]) -> Cells:
    by_key = {key_of(old): text for old, text in new.items()}
    return texts.map(lambda text: by_key.get(key_of(text), text)) if new else texts


def _why_none(texts: Cells, attribute: Attribute) -> np.ndarray:
    """For each value, if it is no group: whether the user has named it as missing."""
    missing = set(map(key_of, attribute.missing))
    return texts.each(lambda text: WAIVED if key_of(text) in missing else UNKNOWN, np.int8)


def _columns(attributes: Sequence[Attribute]) -> str:
    return " and ".join(repr(attribute.column) for attribute in attributes)


def _read_attribute(
    texts: Cells, rows: TableRows, attribute: Attribute, real: list[str], *, check: bool, optional: bool
) -> tuple[np.ndarray, list[str]]:
    code_names = [] if attribute.bins else rows.names_of_codes(attribute.column)
    # A value that `map` gives is sorted by its spelling, as it is where the codes have no names.
    order = codes_by_key(code_names, but=attribute.map.values())
    if code_names and not are_codes(real, code_names):
        texts, attribute = rows.named(texts, attribute.column), _with_names(attribute, code_names)
    texts = renamed(texts, attribute.map)
    # A value that the user names is a group, even if it is spelt like a missing one.
    compared = {key_of(group) for group in (*(attribute.groups or ()), *real)}
    named = compared | set(map(key_of, attribute.map.values()))
    if check:
        ask_about_none(texts, attribute, named, rows.name)
    texts, reasons = blank_unknown(texts, attribute, named), _why_none(texts, attribute)
    warn_of_codes(texts, attribute, named)
    codes, names = _bin(texts, attribute, rows) if attribute.bins else categories(texts, attribute.column, order)
    codes = np.where(codes < 0, reasons, codes.astype(np.int32))
    if attribute.groups:
        for group in attribute.groups:
            if check and not (optional and len(names) < 2) and key_of(group) not in map(key_of, names):
                raise InputError(f"{rows.name}: {attribute.column!r} has no value {group!r}. {suggest(group, names)}")
        others = np.isin(codes, [code for code, name in enumerate(names) if key_of(name) not in compared])
        if others.any():
            log.info("In %r, the compared groups leave out %s.", attribute.column, counted(int(others.sum()), "row"))
        codes[others] = OTHER
    return codes, names


def _with_names(attribute: Attribute, names: list[str]) -> Attribute:
    """Settings may give a value by its code."""
    old, new = (with_names(list(side), names) for side in (attribute.map, attribute.map.values()))
    return attribute.model_copy(
        update={
            "groups": attribute.groups and with_names(attribute.groups, names),
            "missing": with_names(attribute.missing, names),
            "map": dict(zip(old, new, strict=True)),
        }
    )


def _bin(texts: Cells, attribute: Attribute, rows: TableRows) -> tuple[np.ndarray, list[str]]:
    edges, numbers = attribute.bins or [], _numbers(texts, attribute, rows)
    return np.where(np.isnan(numbers), UNKNOWN, np.searchsorted(edges, numbers, side="right")), bin_names(edges)


def _numbers(texts: Cells, attribute: Attribute, rows: TableRows) -> np.ndarray:
    numbers = rows.numbers(texts, attribute.column)
    if unread := np.flatnonzero(np.isnan(numbers) & texts.filled).tolist():
        warn(
            f"In {attribute.column!r}, what is not a number has an unknown group: {counted(len(unread), 'row')} "
            f"(first: {texts[unread[0]][:30]!r} at {rows.where(unread[0])})."
        )
    return numbers
