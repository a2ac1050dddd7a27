"""Columns of classes: reading the labels, and predictions in their terms. Those in other terms are refused."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsearch import limits
from fairsearch.data.missing import is_label_mark
from fairsearch.errors import InputError, listed
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import codes_by_key
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import categories, key_of, number_meant

_STRAY_FRACTIONS, _MANY, _SCALE = 0.05, 0.1, 0.25
"""Shares of the rows."""


def read_classes(texts: Sequence[str], column: str, rows: TableRows, *, advice: str) -> tuple[np.ndarray, list[str]]:
    """Each text's class, and the classes' names.

    `advice` says how to leave out a value that is no class. It may name `{column}` and `{value}`.
    """
    labels, names = categories(texts, column, codes_by_key(rows.names_of_codes(column)))
    if len(names) > limits.CLASSES:
        raise InputError(
            f"{rows.name}: {column!r} has {len(names):,} values, over the limit of {limits.CLASSES:,} classes."
        )
    for name in filter(is_label_mark, names if set(names) != {"-1", "1"} else ()):
        remedy = advice.format(column=column, value=name)
        warn(f"In {column!r}, {name!r} is taken as a class. If it means no label, {remedy}.")
    by_number = defaultdict(list)
    for name in names:
        by_number[number_meant(name)].append(repr(name))
    if alike := [" and ".join(same) for number, same in by_number.items() if number is not None and len(same) > 1]:
        warn(
            f"In {column!r}, these are taken as different classes: {listed(alike)}. If they are one, spell them alike."
        )
    return labels, names


@dataclass(frozen=True, kw_only=True)
class Labels:
    codes: np.ndarray
    classes: list[str]
    code_names: Sequence[str]
    """The file's names for the codes of the label column, if it has any."""

    def find(self, value: str) -> int | None:
        """The class that `value` stands for: in any spelling, as the same number, or by its code."""
        if key_of(value) in self._by_key:
            return self._by_key[key_of(value)]
        return self._by_number.get(number_meant(value))

    def check(self, predictions: Cells, source: str, meant: Collection[str] = ()) -> None:
        """Refuse `predictions` that are scores, or other codes for the classes. The values in `meant` are not."""
        sizes, vouched = predictions.sizes(), set(map(key_of, meant))
        found = {text: self.find(text) for text in sizes}
        foreign = Counter({text: sizes[text] for text in sizes if found[text] is None and key_of(text) not in vouched})
        if not foreign:
            return
        shown = listed(repr(text[:30]) for text, _ in foreign.most_common())
        if self._are_scores(sizes, foreign):
            raise InputError(
                f"{source} holds scores or probabilities ({shown}), not classes. Give it as --score, with --threshold."
            )
        if shift := self._shift(predictions):
            pairs = [
                f"{number + shift:g}={self.classes[label]}"
                for number, label in self._by_number.items()
                if number is not None
            ]
            raise InputError(
                f"{source} seems to number the classes one {'higher' if shift > 0 else 'lower'} than the labels do. "
                f"If so, give --map '{','.join(pairs[:3])}{',...' * (len(pairs) > 3)}'. If not, {_as_wrong(foreign)}."
            )
        never = [label for label in range(len(self.classes)) if label not in found.values()]
        missed = listed(repr(self.classes[label]) for label in never)
        recode = "Say which is which with --map PREDICTED=LABEL,..."
        if len(never) == len(self.classes):
            raise InputError(
                f"{source}: the labels ({missed}) and the predictions ({shown}) have no class in common. {recode}"
            )
        if min(foreign.total() / sizes.total(), np.isin(self.codes, never).mean()) >= _MANY:
            raise InputError(
                f"{source} seems to code the classes otherwise than the labels do: {foreign.total():,} rows are given "
                f"{shown}, which is no label, and none is given {missed}. {recode} If they are no class, "
                f"{_as_wrong(foreign)}."
            )

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {key_of(name): label for label, name in enumerate(self.classes)}

    @cached_property
    def _numbers(self) -> list[float | None]:
        codes = codes_by_key(self.code_names)
        return [codes.get(key_of(name), number_meant(name)) for name in self.classes]

    @cached_property
    def _by_number(self) -> dict[float | None, int]:
        uses = Counter(self._numbers)
        return {number: label for label, number in enumerate(self._numbers) if number is not None and uses[number] == 1}

    def _are_scores(self, sizes: Counter[str], foreign: Counter[str]) -> bool:
        numbers = {text: number for text in sizes if (number := number_meant(text)) is not None}
        strange = {text: numbers[text] for text in foreign if text in numbers}
        fractions = sum(sizes[text] for text, number in strange.items() if not number.is_integer())
        # Trees give probabilities of which most are exactly 0 or 1.
        if fractions and all(0 <= number <= 1 for number in numbers.values()):
            return True
        on_a_scale = len(self.classes) == 2 and len(strange) >= 3
        return fractions > _STRAY_FRACTIONS * sizes.total() or (
            on_a_scale and sum(sizes[text] for text in strange) > _SCALE * sizes.total()
        )

    def _shift(self, predictions: Cells) -> int:
        """1 or -1 if every predicted number is that far from a class, and more rows are then right; otherwise 0."""
        known = {
            text: number_meant(text) if (at := self.find(text)) is None else self._numbers[at]
            for text in predictions.texts
        }
        numbers = set(known.values()) - {None}
        for shift in (1, -1):
            fits = not numbers <= self._by_number.keys() and all(
                (each or 0) - shift in self._by_number for each in numbers
            )
            if fits:
                true = np.array(self._numbers, float)[self.codes[: len(predictions)]]
                above = predictions.each(known.get, float) - true
                if (above == shift).sum() > (above == 0).sum():
                    return shift
        return 0


def _as_wrong(foreign: Counter[str]) -> str:
    example = foreign.most_common(1)[0][0][:30]
    return f"map each to itself, as in --map '{example}={example}', and it counts as wrong"
