"""Guessing which of a table's columns is which, for `fairsearch init`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairsearch import limits
from fairsearch.config.data import Attribute
from fairsearch.data.missing import groups_beside_none, is_no_answer, some_have_none
from fairsearch.data.profiles import Profile, guess_kind, profile
from fairsearch.data.splits import SPELLINGS, likely_unit
from fairsearch.errors import InputError, listed
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name, words_of
from fairsearch.tables.values import key_of

_TEXTS = "text sentence content body comment review tweet message bio biography".split()
_VECTORS = "embedding embeddings vector vectors features".split()
_LABELS = (
    "label labels target class y category profession occupation sentiment outcome toxic emotion choices tags".split()
)
_SENSITIVE = (
    "sensitive protected gender sex race ethnicity aae dialect religion age nationality disability group".split()
)
_SPLITS = {"split", "splits", "set", "subset", "partition", "fold", "train", "test", "holdout"}
_OF_OTHERS = set(
    "predicted prediction predictions pred model suggested suggestion guess guessed inferred drafts "
    "annotator rater worker labeler labeller".split()
)
"""Words of a column that holds a model's output, or describes who labelled the row."""
_CLOSE = 2 / 3
"""A column of texts is as good a guess as the longest if it has this share of its words."""
_ROWS_FOR_A_GROUP = 100
CONTINUOUS = ":continuous"
"""After the name of a sensitive column."""
_UNITS_TO_SPLIT = 30


@dataclass
class Guess:
    columns: dict[str, Any] = field(default_factory=dict)
    """A search file's `data` section without its path."""
    remarks: list[str] = field(default_factory=list)
    """What was chosen or left aside, and how to change that."""


def guess_columns(
    rows: TableRows,
    *,
    text: str | None,
    label: str | None,
    sensitive: Sequence[str] | None,
    protected: Sequence[str] = (),
    kind: str | None = None,
    needs_groups: bool = True,
) -> Guess:
    """What is given is taken as it is, and a blank `label` is none.

    Without `sensitive`, the `protected` columns are taken before any other. Without `needs_groups`, there may be none.
    """
    table, guess = rows.tables[0], Guess()
    profiles = {name: profile(rows, name) for name in rows.names()}

    def named(name: str) -> Profile:
        found = profiles.get(table.title_of(name)) or profile(rows, name)
        if found.fault:
            raise InputError(found.fault)
        return found

    continuous = [name.removesuffix(CONTINUOUS) for name in sensitive or () if name.endswith(CONTINUOUS)]
    sensitive = [name.removesuffix(CONTINUOUS) for name in sensitive or ()]
    given = [named(name) for name in (text, *sensitive) if name]
    if label:  # Lists in it are no fault, if they are tags.
        given.append(profiles.get(table.title_of(label)) or named(label))
    free = [each for each in profiles.values() if each not in given]
    source = named(text) if text else _source(free, rows, guess)
    free = [each for each in free if each is not source]
    split = _split(free, guess)
    free = [each for each in free if each is not split]
    groups = [named(name) for name in sensitive] or _intersection(
        [each for each in free if each.name in protected], guess
    )
    groups = groups or _sensitive(free, rows, guess, needed=needs_groups or source.is_vector)
    unbinned = [named(name) for name in continuous]
    attributes = [
        {"column": each.name, "continuous": True} if each in unbinned else _attribute(each, guess) for each in groups
    ]
    target = given[-1] if label else Profile("") if label == "" else _label([e for e in free if e not in groups], rows)
    kind, remarks = (kind, []) if kind else guess_kind(rows, target.name)
    guess.remarks[:0] = remarks
    guess.columns = {
        "embedding" if source.is_vector else "text": source.name,
        "label": target.name if kind == "class" else {"column": target.name, "kind": kind},
        "sensitive": attributes[0] if len(attributes) == 1 else attributes,
        **({"split": split.name} if split else {}),
    }
    if unit := likely_unit(rows, [each.name for each in (source, target, *groups)]):
        if len(set(rows.texts(unit, optional_in=set(rows.source_keys)))) >= _UNITS_TO_SPLIT:
            guess.columns["unit"] = unit
            guess.remarks.append(f"Rows with the same {unit!r} stay in one split, and count as less evidence.")
        else:
            guess.remarks.append(f"If rows with the same {unit!r} belong together, add `unit:` with that column.")
    return guess


def guess_attributes(rows: TableRows, names: Sequence[str]) -> tuple[list[str | dict[str, Any]], list[str]]:
    """These columns as `init` would write them, with bins where they need some, and the remarks on that."""
    guess = Guess()
    return [_attribute(profile(rows, name), guess) for name in names], guess.remarks


def _source(profiles: list[Profile], rows: TableRows, guess: Guess) -> Profile:
    """Embeddings, else texts."""
    vectors = [each for each in profiles if each.is_vector and not each.fault]
    broken = [each.fault for each in profiles if each.is_vector and each.fault]
    if real := _exact(vectors, _VECTORS) or [each for each in vectors if not each.is_whole_numbers]:
        return _only(real, "text", rows)
    texts = [each for each in profiles if each.words >= 2]
    varied = [each for each in texts if each.is_varied]
    texts = _exact(texts, _TEXTS[:1]) or _exact(varied, _TEXTS) or varied or texts
    if broken and not (varied or _exact(texts, _TEXTS)):
        raise InputError(broken[0])
    if not texts and not vectors:
        raise InputError(f"No column of {rows.name} looks like texts or embeddings; name it with --text.")
    guess.remarks += [f"{fault} The texts are used instead." for fault in broken]
    longest = max((each.words for each in texts), default=0)
    return _only([each for each in texts if each.words >= _CLOSE * longest] or vectors, "text", rows)


def _split(profiles: list[Profile], guess: Guess) -> Profile | None:
    few = [each for each in profiles if 1 < len(each.values) <= 20]
    usable = [each for each in few if len(each.answers) > 1 and each.answers <= SPELLINGS.keys()]
    chosen = next(iter(_exact(usable, ["split"]) or usable), None)
    for each in few:
        is_named = words_of(each.name) & _SPLITS and not words_of(each.name) & {*_LABELS, *_SENSITIVE}
        if each is not chosen and (is_named or each.values & {"train", "training"}):
            instead = f"{chosen.name!r} is" if chosen else "rows are dealt anew, so its test rows may be trained on"
            guess.remarks.append(
                f"{each.name!r} ({listed(sorted(each.values))}) may be a split, but is not used; {instead}. To use "
                f"it, make its values train, validation and test, and write split: {each.name}."
            )
    return chosen


def _label(profiles: list[Profile], rows: TableRows) -> Profile:
    if lists := _exact([each for each in profiles if each.fault or each.is_vector], [*_LABELS[:2], "tags"]):
        return lists[0]
    classes = [each for each in profiles if 1 < len(each.values) <= min(limits.CLASSES, len(rows) / 2)]
    own = [each for each in classes if not words_of(each.name) & _OF_OTHERS]
    found = _exact(own, _LABELS[:2]) or _exact(own, _LABELS) or _having(own, _LABELS[:2]) or _having(own, _LABELS)
    if not found and (len(own) != 1 or words_of(own[0].name) & _SPLITS):
        raise _cannot_tell("label", classes, rows)
    return _only(found or own, "label", rows)


def _sensitive(profiles: list[Profile], rows: TableRows, guess: Guess, *, needed: bool) -> list[Profile]:
    """One attribute. Two columns for the same one are a doubt, but two attributes are a choice."""
    own = [each for each in _having(profiles, _SENSITIVE) if not words_of(each.name) & _OF_OTHERS]
    own = [each for each in own if len(each.answers) > 1]
    found = next((found for way in (_exact, _having) for name in _SENSITIVE if (found := way(own, [name]))), None)
    if not found and not needed:
        return []
    if not found:
        raise _cannot_tell("sensitive", [each for each in profiles if len(each.values) > 1], rows)
    chosen = _only(found, "sensitive", rows)
    if others := [repr(each.name) for each in own if each is not chosen]:
        guess.remarks.append(f"{listed(others)} may be sensitive too. Repeat --sensitive for an intersection.")
    return [chosen]


def _intersection(profiles: list[Profile], guess: Guess) -> list[Profile]:
    """As many of the columns as leave enough rows to measure each group."""
    taken: list[Profile] = []
    for each in profiles:
        sizes = [len(_edges(one)) + 1 if _edges(one) else len(one.answers) for one in (*taken, each)]
        known = sum(
            all(key_of(one.texts[row]) in one.answers for one in (*taken, each)) for row in range(len(each.texts))
        )
        if not 1 < sizes[-1] <= limits.GROUPS:
            guess.remarks.append(f"{each.name!r} is protected, but is left out: it gives {sizes[-1]:,} groups.")
        elif taken and math.prod(sizes) > min(limits.GROUPS, known / _ROWS_FOR_A_GROUP):
            guess.remarks.append(
                f"{each.name!r} is protected too, but the intersection with it would have too few rows in a group. "
                f"Check it with `fairsearch audit`, or in a search of its own."
            )
        else:
            taken.append(each)
    return taken


def _attribute(column: Profile, guess: Guess) -> str | dict[str, Any]:
    if edges := _edges(column):
        guess.remarks.append(f"{column.name!r} is cut into thirds. For no bins, write continuous: true in their place.")
        return {"column": column.name, "bins": edges}
    if not (others := groups_beside_none(column.texts, Attribute(column=column.name))):
        return column.name
    if some_have_none(column.name):
        guess.remarks.append(
            f"'none' in {column.name!r} is taken as a group. If it means unknown, "
            "write missing: none in place of groups."
        )
        return {"column": column.name, "groups": ["none", *others]}
    guess.remarks.append(
        f"'none' in {column.name!r} is taken as unknown. If it is a group, write groups: "
        f"[none, {listed(others, most=8)}] in place of missing."
    )
    return {"column": column.name, "missing": "none"}


def _edges(column: Profile) -> list[float]:
    """Numbers with many values are cut into thirds. Only the rows that have a value count."""
    if len(column.answers) <= 10:
        return []
    read = {text: parse_number(text) for text in set(column.texts) if not is_no_answer(text)}
    filled = [read[text] for text in column.texts if text in read]
    if len(numbers := [number for number in filled if number is not None]) < len(filled) / 2:
        return []
    # Three digits would make 1990 of every year from 1985 to 1994.
    edges = {float(round(edge) if abs(edge) >= 100 else f"{edge:.3g}") for edge in np.quantile(numbers, [1 / 3, 2 / 3])}
    return [int(edge) if edge.is_integer() else edge for edge in sorted(edges)]


def _exact(profiles: list[Profile], names: Collection[str]) -> list[Profile]:
    """A nested field is known by its last name."""
    return [each for each in profiles if plain_name(each.name.rpartition(".")[2]) in names]


def _having(profiles: list[Profile], words: Collection[str]) -> list[Profile]:
    return [each for each in profiles if words_of(each.name).intersection(words)]


def _only(candidates: list[Profile], role: str, rows: TableRows) -> Profile:
    """Copies of one column are no doubt."""
    if any(each.is_vector or each.texts != candidates[0].texts for each in candidates[1:]):
        raise _cannot_tell(role, candidates, rows)
    return candidates[0]


def _cannot_tell(role: str, profiles: list[Profile], rows: TableRows) -> InputError:
    candidates = f" It could be {listed((repr(each.name) for each in profiles), most=10)}." if profiles else ""
    if role == "sensitive" and rows.tables[0].has("document"):
        candidates += " Labelled policies need none: run `fairsearch tune policies.yaml --set data.path=FILE`."
    elif role == "sensitive":
        candidates += " If there is none, --swaps gender, or another set, guesses the groups from the texts' words."
    return InputError(f"Cannot tell the {role} column of {rows.name}; name it with --{role}.{candidates}")
