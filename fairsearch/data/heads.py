"""The outputs of a user's own classifier, in the terms of a table's labels."""

import numpy as np

from fairsearch.config.data import DataSection
from fairsearch.data.labels import Answers, LabelColumn, TagColumn, label_column, required_numbers
from fairsearch.encoders.heads import Head
from fairsearch.encoders.original import Original
from fairsearch.errors import InputError, listed
from fairsearch.metrics.targets import TARGETS, Number, Tags, Target
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import UNLABELLED
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import MARKS, bin_names, key_of, number_meant


def names_in_column(head: Head, column: LabelColumn) -> list[str]:
    """Its own names, unless the column has none of them and numbers its labels from 0, as the outputs are numbered."""
    cells = column.tags if isinstance(column, TagColumn) else column.required[column.name].texts
    labels, codes = set(map(key_of, cells)) - {"", UNLABELLED, *MARKS}, column.rows.names_of_codes(column.name)
    if not head.names or not labels or labels & set(map(key_of, head.names)):
        return list(head.names)
    if len(codes) != len(head.names):
        if not set(map(number_meant, labels)) <= set(range(len(head.names))):
            return list(head.names)
        spellings = {number_meant(cell): cell.removesuffix(".0") for cell in sorted(set(cells))}
        codes = [spellings.get(code, str(code)) for code in range(len(head.names))]
    if head.is_named:
        pairs = listed(f"{name} as {code}" for name, code in zip(head.names, codes, strict=True))
        warn(f"{column.name!r} has none of the model's labels, so they are matched by their order: {pairs}.")
    return codes


class OwnAnswers(LabelColumn):
    """A repair's labels: the true ones that there are, and elsewhere the classifier's own answers.

    The classes or tags are the classifier's, in its order, so that its output layer fits them.
    """

    def __init__(self, original: Original, data: DataSection, rows: TableRows) -> None:
        self.rows, self.name, self.required, self.original = rows, data.label, {}, original
        self.texts = rows.spooled_texts(data.text or "")
        self.column = label_column(rows, data.target) if data.label else None

    def labelled(self, kept: np.ndarray, splits: np.ndarray) -> np.ndarray:
        return np.ones(len(kept), bool)

    def settled(self, answers: Answers, kept: np.ndarray, splits: np.ndarray) -> Answers:
        return answers

    def read(self, kept: np.ndarray, learnt: Target | None = None) -> Answers:
        head, column = self.original.head, self.column
        names = names_in_column(head, column) if column else list(head.names)
        cells = column.cells(self.name) if column else Cells.same("", len(self.rows))
        missing = {"", UNLABELLED, *MARKS} - set(map(key_of, names or [UNLABELLED]))
        known = cells.map(lambda text: "" if key_of(text) in missing else text).filled[kept]
        if isinstance(column, TagColumn):
            known |= np.array([str(value).strip() == "[]" for value in self.rows.values(column.name)])[kept]
        scores = self.original.scores(self.texts[kept])
        self.share_labelled = float(known.mean())
        self._warn_of_stand_ins(int((~known).sum()), len(kept))
        if head.kind == "number":
            values = scores[:, 0].astype(float).round(4)
            values[known] = required_numbers(self.rows, cells, self.name, kept[known])
            number = Number.of(values)
            return Answers(number, bin_names(number.edges), number.standardised(values))
        target = Tags(column.separator) if isinstance(column, TagColumn) else TARGETS[head.kind]()
        answers = Answers(target, names, target.decide(scores).astype(np.float32 if head.kind == "tags" else int))
        if column and known.any():
            answers.truth[known] = column.predictions(cells, self.name, kept[known], answers)
        if len(set(answers.strata)) < 2:
            raise InputError(f"The classifier gives every text of {self.rows.name} the same answer. Bring other texts.")
        return answers

    def _warn_of_stand_ins(self, count: int, total: int) -> None:
        if count:
            rows = "No row has a true label" if count == total else f"{count:,} of {total:,} rows have no true label"
            warn(
                f"{rows}, so the present model's answers stand in. On those rows, performance is agreement with that "
                "model, and only selection rates and consistency can show it to be unfair."
                + " Write [] for a row that truly has no tags."
                * isinstance(self.column, TagColumn)
            )


def first_layer(head: Head, target: Target) -> np.ndarray:
    """Its weights, for outputs in the target's units."""
    if not isinstance(target, Number):
        return head.weights
    return np.vstack([head.weights[:-1], head.weights[-1] - np.float32(target.mean)]) / np.float32(target.deviation)
