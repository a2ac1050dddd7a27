"""A reviewer's verdicts, from a labelling sheet that has been filled in."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from fairsearch.errors import InputError, counted
from fairsearch.policies.labelled import NO, YES
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of

log = logging.getLogger(__name__)


def read_verdicts(path: Path, texts: Iterable[str]) -> dict[str, bool]:
    """For those of `texts` that the sheet labels, whether each is a duty. An empty label is no verdict."""
    rows = TableRows({"path": str(path)}, ["text", "label"])
    sheet: dict[str, tuple[bool, int]] = {}
    for row, (text, label) in enumerate(zip(rows.texts("text"), map(key_of, rows.texts("label")), strict=True)):
        if not label or not _key(text):
            continue
        if label not in YES | NO:
            raise InputError(f"{rows.where(row)}: the label {label!r} is neither 1 nor 0, yes nor no.")
        verdict, first = sheet.setdefault(_key(text), (label in YES, row))
        if verdict != (label in YES):
            raise InputError(f"{rows.where(row)}: the same text has the opposite label at {rows.where(first)}.")
    if not sheet:
        raise InputError(f"{path} has no verdicts. Write 1 or 0 in its column 'label'.")
    verdicts, used = {}, set()
    by_opening: dict[str, list[str]] = {}
    for key in sheet:
        by_opening.setdefault(key[:12], []).append(key)
    for text in texts:
        key = _key(text)
        matches = [key] if key in sheet else [each for each in by_opening.get(key[:12], []) if _is_item(text, each)]
        if matches:
            verdicts[text] = any(sheet[each][0] for each in matches)
            used.update(matches)
    if unused := [row for key, (_, row) in sheet.items() if key not in used]:
        log.warning(
            "%s in %s matched no sentence of these documents (first: %s).",
            counted(len(unused), "verdict"),
            path,
            rows.where(unused[0]),
        )
    return verdicts


def _key(text: str) -> str:
    """Letters and digits alone, since a spreadsheet changes quotes, dashes and spaces."""
    return re.sub(r"[\W_]+", "", key_of(text))


def _is_item(text: str, whole: str) -> bool:
    """Whether `text` is a lead-in with some of its items, of a list that another scorer's sheet has `whole`."""
    parts = [_key(part) for part in re.split(r"(?<=[—–:]) ", text)]
    return len(parts) > 1 and all(part in whole for part in parts)
