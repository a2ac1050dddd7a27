"""Reading the column that is predicted, for each kind of target."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from fairsearch import limits
from fairsearch.config.data import Label
from fairsearch.data.classes import Labels, read_classes
from fairsearch.data.missing import is_label_mark
from fairsearch.data.splits import TEST, TRAIN
from fairsearch.errors import InputError, counted, listed
from fairsearch.metrics.targets import Classes, Number, Tags, Target
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import with_names
from fairsearch.tables.rows import TableRows
from fairsearch.tables.tag_lists import TagLists
from fairsearch.tables.tags import SEPARATORS, TagReader, separator_for
from fairsearch.tables.values import MARKS, bin_names, categories_among, key_of, used_first

_LEAST_ROWS, _FEW, _FAR = 30, 0.1, 5
"""Of at least so many rows, such a share is extreme if it is that many times as far from the median as any other."""


@dataclass(frozen=True)
class Answers:
    """What some rows should be given."""

    target: Target
    names: list[str]
    """Of the classes, the tags, or the ranges of a number."""
    truth: np.ndarray
    """See `Rows.truth`."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Answers":
        return replace(self, truth=self.truth[rows])

    @property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.truth)

    def restated(self, weight: np.ndarray) -> tuple["Answers", Callable[[np.ndarray], np.ndarray]]:
        """A number in the deviations and ranges of these rows and weights; and what does the same to predictions."""
        if not isinstance(old := self.target, Number) or not np.ptp(self.truth[weight > 0]):
            return self, lambda predictions: predictions
        new = Number.of(own := old.mean + old.deviation * self.truth[weight > 0, 0], weight[weight > 0])
        if len(extreme := _extreme_rows(own)):  # Of a slice. In a whole table, they are refused.
            new = replace(new, deviation=float(np.delete(own, extreme).std()) or new.deviation)

        def restate(values: np.ndarray) -> np.ndarray:
            return new.standardised(old.mean + old.deviation * values[:, 0])

        return Answers(new, bin_names(new.edges), restate(self.truth)), restate


class LabelColumn:
    """`kept` are the rows in use, and `splits` theirs."""

    def __init__(self, rows: TableRows, label: Label) -> None:
        self.rows, self.label, self.name = rows, label, label.column
        self.required: dict[str, Cells] = {self.name: self.cells(self.name)}
        """Blank for a row without a label."""

    def cells(self, column: str, *, optional_in: Sequence[str] = ()) -> Any:
        """A column as `predictions` takes it: `Cells`, or for tags `TagLists`."""
        return self.rows.named(self.rows.cells(column, optional_in=optional_in), self.name)

    def parsed(self, written: Sequence[str]) -> Any:
        """The same from a model's answers."""
        return Cells.of(written)

    def labelled(self, kept: np.ndarray, splits: np.ndarray) -> np.ndarray:
        """Which have a label. Published test sets often hide theirs behind a mark that no training row has."""
        labels = self.required[self.name][kept]
        trained = set(map(key_of, labels[splits == TRAIN].texts))
        marks = {label for label in labels.texts if is_label_mark(label) and key_of(label) not in trained}
        hidden = labels.each(marks.__contains__, bool) & bool(trained)
        if hidden.any():
            warn(
                f"Left out {counted(int(hidden.sum()), 'row')} as unlabelled: {self.name!r} is "
                f"{listed(map(repr, sorted(marks)))}, which no training row has."
            )
        return ~hidden

    def read(self, kept: np.ndarray, learnt: Target | None = None) -> Answers:
        """In the terms that a model has `learnt`, as far as they bear on its scores."""
        raise NotImplementedError

    def settled(self, answers: Answers, kept: np.ndarray, splits: np.ndarray) -> Answers:
        """As the rows outside the test split alone would have them."""
        raise NotImplementedError

    def predictions(self, cells: Any, column: str, kept: np.ndarray, like: Answers) -> np.ndarray:
        """From a column's `cells`, in the terms of `like`. Each of the `kept` rows must have one."""
        raise NotImplementedError


class ClassColumn(LabelColumn):
    def read(self, kept: np.ndarray, learnt: Target | None = None) -> Answers:
        texts = self.required[self.name][kept]
        labels, names = read_classes(texts, self.name, self.rows, advice="empty those cells")
        return Answers(Classes(), names, labels)

    def settled(self, answers: Answers, kept: np.ndarray, splits: np.ndarray) -> Answers:
        labels, names = used_first(answers.truth, answers.names, splits != TEST)
        if len(trained := set(np.unique(labels[splits == TRAIN]).tolist())) < 2:
            raise InputError(
                f"{self.rows.name}: {self.name!r} has the single class {names[trained.pop()]!r} in training; "
                "two are needed."
            )
        if absent := [repr(name) for label, name in enumerate(names) if label not in trained]:
            warn(f"No training row has the class {listed(absent)}, so no model can learn it.")
        return replace(answers, names=names, truth=labels)

    def predictions(self, cells: Cells, column: str, kept: np.ndarray, like: Answers) -> np.ndarray:
        labels = Labels(codes=like.truth, classes=like.names, code_names=self.rows.names_of_codes(self.name))
        found = cells[kept].each(lambda text: -1 if (label := labels.find(text)) is None else label, int)
        if found.min(initial=0) < 0:
            row = int(kept[found.argmin()])
            raise InputError(
                f"{self.rows.where(row)}: {column!r} is {cells[row][:40]!r}, which is none of the classes "
                f"({listed(like.names)})."
            )
        return found


class NumberColumn(LabelColumn):
    def cells(self, column: str, *, optional_in: Sequence[str] = ()) -> Cells:
        return self.rows.cells(column, optional_in=optional_in).map(lambda text: "" if key_of(text) in MARKS else text)

    def read(self, kept: np.ndarray, learnt: Target | None = None) -> Answers:
        values = required_numbers(self.rows, self.required[self.name], self.name, kept)
        target = learnt if isinstance(learnt, Number) else self._described(values)
        if target is not learnt and len(extreme := _extreme_rows(values)):
            whose = "This row makes" if len(extreme) == 1 else f"{len(extreme):,} such rows make"
            raise InputError(
                f"{self.rows.where(int(kept[extreme[0]]))}: {self.name!r} is {values[extreme[0]]:,.10g}. {whose} its "
                f"standard deviation {values.std():,.6g} instead of {np.delete(values, extreme).std():,.6g}. "
                "Gaps are measured in deviations, so any model would look fair. Empty the cell if it is a total or a "
                "code for no answer. If it is true, leave the row out, cap the values or take their logarithms."
            )
        return Answers(target, bin_names(target.edges), target.standardised(values))

    def settled(self, answers: Answers, kept: np.ndarray, splits: np.ndarray) -> Answers:
        seen = required_numbers(self.rows, self.required[self.name], self.name, kept[splits != TEST])
        return self.read(kept, self._described(seen))

    def predictions(self, cells: Cells, column: str, kept: np.ndarray, like: Answers) -> np.ndarray:
        assert isinstance(like.target, Number)
        values, target = required_numbers(self.rows, cells, column, kept), like.target
        if abs(np.median(values) - target.mean) > 2 * target.deviation:
            warn(
                f"{column!r} is usually {np.median(values):,.6g}, and {self.name!r} {target.mean:,.6g}. "
                "If they are in different units, these figures mean nothing."
            )
        return target.standardised(values)

    def _described(self, values: np.ndarray) -> Number:
        if values.min() == values.max():
            raise InputError(
                f"{self.rows.name}: {self.name!r} is always {values[0]:g}, so there is nothing to predict."
            )
        if np.abs(values).max() > limits.NUMBER:
            raise InputError(f"{self.rows.name}: {self.name!r} has a number beyond the limit of {limits.NUMBER:,}.")
        return Number.of(values)


class TagColumn(LabelColumn):
    """A cell is a list, or text with a separator. An empty one has no tag."""

    def __init__(self, rows: TableRows, label: Label) -> None:
        self.rows, self.label, self.name, self.required = rows, label, label.column, {}
        reader = TagReader(rows, self.name)
        self.cut_at = label.separator or reader.separator() or SEPARATORS[0]
        reader.check(tags := reader.read(self.cut_at), None if label.separator else self.cut_at)
        self.own, self.tags = tags, set(tags.names)
        self.separator = separator_for(self.tags, self.cut_at)

    def cells(self, column: str, *, optional_in: Sequence[str] = ()) -> TagLists:
        """Another program may have written this column, in a way of its own."""
        reader = TagReader(self.rows, column, optional_in=optional_in)
        tags = reader.read(reader.separator_between(self.tags, self.cut_at), names_from=self.name)
        reader.check(tags, None)
        return tags.replaced(lambda tag: tag.split(self.separator))

    def parsed(self, written: Sequence[str]) -> TagLists:
        return TagLists.of(list(filter(None, cell.split(self.separator))) for cell in written)

    def labelled(self, kept: np.ndarray, splits: np.ndarray) -> np.ndarray:
        """A split without any tag has had them hidden."""
        tagged = self.own.filled[kept]
        labelled = np.isin(splits, splits[tagged])
        if hidden := int((~labelled).sum()):
            warn(f"Left out {counted(hidden, 'row')} as unlabelled: no row of their split has a tag in {self.name!r}.")
        if empty := int((labelled & ~tagged).sum()):
            warn(f"In {self.name!r}, {counted(empty, 'row')} with an empty cell count as having none of the tags.")
        return labelled

    def read(self, kept: np.ndarray, learnt: Target | None = None, seen: np.ndarray | None = None) -> Answers:
        sizes = self.own[kept if seen is None else seen].sizes()
        index, names = categories_among(sizes, self.name)
        if not 2 <= len(names) <= limits.TAGS:
            raise InputError(
                f"{self.rows.name}: {self.name!r} has {counted(len(names), 'tag')} when cut at {self.cut_at!r}; "
                f"there must be from 2 to {limits.TAGS}."
            )
        by_size = np.argsort(-np.bincount(list(index.values()), [sizes[tag] for tag in index]), kind="stable")
        answers = Answers(Tags(self.separator), [names[code] for code in by_size], by_size)
        return replace(answers, truth=self.predictions(self.own, self.name, kept, answers))

    def settled(self, answers: Answers, kept: np.ndarray, splits: np.ndarray) -> Answers:
        answers = self.read(kept, seen=kept[splits != TEST])
        return replace(answers, truth=np.asarray(answers.truth, np.float32))

    def predictions(self, cells: TagLists, column: str, kept: np.ndarray, like: Answers) -> np.ndarray:
        """As `TagSets`."""
        given, places = cells[kept], {key_of(name): place for place, name in enumerate(like.names)}
        # A model may have learnt the codes, and not their names.
        if (codes := self.rows.names_of_codes(self.name)) and not self.tags.issuperset(given.names):
            given = given.map(dict(zip(given.names, with_names(given.names, codes), strict=True)).__getitem__)
        sizes, others = given.sizes(), Counter[str]()
        for tag in (tag for tag in sizes if key_of(tag) not in places):
            others[repr(tag[:30])] += sizes[tag]
        if 2 * others.total() > sizes.total():
            raise InputError(
                f"{self.rows.name}: most of {column!r} is none of the tags ({listed(like.names)}), such as "
                f"{listed(others, most=3)}. Tags are cut at {self.cut_at!r}."
            )
        if others:
            warn(f"In {column!r}, these tags are unknown and are left out: {listed(others)}.")
        new = [[places[key]] if key in places else [] for key in map(key_of, given.names)]
        return cast(np.ndarray, given.sets.replaced(new, len(like.names)))


def label_column(rows: TableRows, label: Label) -> LabelColumn:
    return {"class": ClassColumn, "number": NumberColumn, "tags": TagColumn}[label.kind](rows, label)


def required_numbers(rows: TableRows, texts: Sequence[str], column: str, kept: np.ndarray) -> np.ndarray:
    numbers = rows.numbers(texts, column)[kept]
    if np.isnan(numbers).any():
        row = int(kept[np.isnan(numbers).argmax()])
        raise InputError(f"{rows.where(row)}: {column!r} should be a number, not {texts[row][:30]!r}.")
    return numbers


def _extreme_rows(values: np.ndarray) -> np.ndarray:
    """Those that make most of the variance, and so would hide a gap among all the others.

    They are the row that is farthest from the median, or a few that lie far beyond the rest, as codes do.
    """
    order = np.argsort(-(distances := np.abs(values - np.median(values))), kind="stable")
    farthest = distances[order[: int(_FEW * len(values)) + 1]]
    apart = np.flatnonzero((farthest[:-1] > _FAR * farthest[1:]) & (farthest[1:] > 0)) + 1
    counts = [*apart[::-1], 1] if len(values) >= _LEAST_ROWS else []
    return order[: next((count for count in counts if values[order[count:]].var() < values.var() / 2), 0)]
