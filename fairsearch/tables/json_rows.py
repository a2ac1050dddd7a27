"""Rows as JSON Lines, as objects spread over several lines, as one array of objects, or as pandas writes them."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from fairsearch.errors import InputError
from fairsearch.tables.table import LITTER, Table, plain_name

Row = tuple[int, dict[str, Any]]
"""The line on which an object starts, and the object."""

_BLOCK = 1 << 20
_WRAPPERS = ("data", "rows", "records", "items", "examples")


def read_json(text: IO[str], name: str, size: int) -> Iterator[Table]:
    """Parts of `size` rows. Any row may bring a new key, so that takes two passes."""
    first = list(islice(_rows(text, name), 2))
    inner = _rows_inside(first[0][1]) if len(first) == 1 else None
    held = [(0, row) for row in inner] if inner else None
    columns = _columns(row for _, row in (_rows(text, name) if held is None else held))
    rows, rows_before = _rows(text, name) if held is None else iter(held), 0
    while part := list(islice(rows, size)):
        values = [[next((row[key] for key in keys if key in row), None) for _, row in part] for keys in columns]
        lines = None if inner else [line for line, _ in part]
        yield Table(name, [keys[0] for keys in columns], list(values), lines, rows_before)
        rows_before += len(part)


def _rows_inside(whole: dict[str, Any]) -> list[dict[str, Any]] | None:
    """If a file's only object is the whole table: rows under one key, or any `orient` of pandas' `to_json`."""
    values = list(whole.values())
    if isinstance(titles := whole.get("columns"), list) and _all_are(list, whole.get("data")):
        return [dict(zip(map(str, titles), row, strict=True)) for row in whole["data"]]
    if wrapped := next((whole[key] for key in _WRAPPERS if _all_are(dict, whole.get(key))), None):
        return wrapped
    if _all_are(dict, values) and all(map(str.isdigit, whole)):
        return values
    if _all_are(dict, values) and all(column.keys() == values[0].keys() for column in values):
        return [{title: column[index] for title, column in whole.items()} for index in values[0]]
    # One list of numbers is a row's embedding.
    if _all_are(list, values) and len(set(map(len, values))) == 1 and (len(values) > 1 or _all_are(str, values[0])):
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def _columns(rows: Iterable[dict[str, Any]]) -> list[list[str]]:
    """Each column's keys. One key spelt in two ways is one column, unless some row has both."""
    layouts = dict.fromkeys(map(tuple, rows))
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for layout in layouts for key in layout):
        spellings.setdefault(plain_name(key), []).append(key)
    columns = []
    for alike in spellings.values():
        meet = len(alike) > 1 and any(len(set(layout) & set(alike)) > 1 for layout in layouts)
        columns += [[key] for key in alike] if meet else [alike]
    return columns


def _rows(text: IO[str], name: str) -> Iterator[Row]:
    text.seek(0)
    decoder, held, position, line = json.JSONDecoder(), "", 0, 1
    while True:
        start = position
        while start < len(held) and held[start] in " \t\n,[]" + LITTER:
            start += 1
        line += held.count("\n", position, start)
        try:
            row, position = decoder.raw_decode(held, start)
        except json.JSONDecodeError as error:
            # What is held ends with a line, which no value but a list or an object can cross. Taking as much again
            # keeps one huge object linear.
            if error.pos >= len(held) and (more := text.readlines(_BLOCK + len(held) - start)):
                held, position = "".join([held[start:], *more]), 0
                continue
            if start == len(held):
                return
            raise InputError(f"{name}, line {line}: not valid JSON ({error.msg}).") from error
        except RecursionError as error:
            raise InputError(f"{name}, line {line}: not valid JSON (too deep).") from error
        if not isinstance(row, dict):
            raise InputError(f"{name}, line {line}: each row should be a JSON object.")
        yield line, row
        line += held.count("\n", start, position)
