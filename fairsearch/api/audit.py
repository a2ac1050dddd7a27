"""The fairness of anyone's predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fairsearch.api.audit_models import AuditedModels, Source
from fairsearch.api.audit_swaps import SwapTesting, with_swaps
from fairsearch.api.duties import AuditSetup
from fairsearch.config.audit import AuditColumns
from fairsearch.config.constraints import Constraint, parse_constraints
from fairsearch.config.data import Attribute
from fairsearch.config.document import Document
from fairsearch.config.section import KeyedError
from fairsearch.config.selection import MeasureChoice
from fairsearch.data.predicted import read_predictions
from fairsearch.data.predictions import PredictionTable
from fairsearch.data.splits import SPELLINGS, TRAIN
from fairsearch.errors import InputError, counted, suggest
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.auditor import Auditor, of_each
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.metrics.targets import TARGETS, Decisions
from fairsearch.notices import keeping_warnings, warn
from fairsearch.progress import Progress, silent
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.sets import Sources
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name
from fairsearch.tables.values import key_of

Sensitive = str | Mapping[str, Any]
_MOST_INTERSECTED = 3


def audit(
    table: Any,
    *,
    label: str | None = None,
    prediction: str | Sequence[str] | None = None,
    sensitive: Sensitive | Sequence[Sensitive] | None = None,
    performance: str | None = None,
    fairness: str | None = None,
    min_cell: int | str | None = None,
    require: Iterable[str] | str = (),
    confidence: float | None = None,
    positive: str | int | None = None,
    score: str | Sequence[str] | None = None,
    threshold: float | str | Sequence[float | str] | None = None,
    weight: str | None = None,
    by: str | None = None,
    missing: str | Sequence[str] | None = None,
    groups: str | Sequence[str] | None = None,
    map: Mapping[Any, Any] | None = None,
    model: "Source | Sequence[Source] | None" = None,
    column: str | None = None,
    text: str | None = None,
    embedding: str | None = None,
    kind: str | None = None,
    separator: str | None = None,
    unit: str | None = None,
    each: bool = False,
    explain: bool = False,
    swaps: Sources | None = None,
    duties: str | Path | None = None,
    progress: Progress = silent,
) -> Audit | SwapAudit:
    """Measure a table of labels, predictions and groups: a path, a DataFrame or an Arrow table.

    The arguments are the command's options, and `sensitive` is written as in a search file. What is not given is
    as in the search of `model`, or else: the column `prediction`, classes, `accuracy`, `tpr_gap`, and cells of 10 rows.
    Without `label`, only selection rates are compared. What fails of
    `require`, such as `"fairness>=90"`, or cannot be known, is in `unmet`.
    With `duties`, the JSON that `extract` wrote, the law chooses the columns and the measure that are not given.
    With `swaps`, each `model` also answers the texts with their words for people swapped. That needs no other column.
    """
    models = AuditedModels.open(model, column, kind)
    if duties:
        setup = AuditSetup(duties, table, sensitive)
        sensitive, each = setup.sensitive, True
        fairness = setup.fairness(fairness, kind or models.target["kind"] if label or models.description else None)
        threshold = setup.threshold(threshold) if score else threshold
        swaps = swaps or setup.swaps(models, text)
    if column and not (models.loaded or explain):
        raise InputError("--column names what a model reads, so it goes with --model or --explain.")
    described, learnt = models.description, models.target
    trained_on = described.get("data") or {"sensitive": described.get("sensitive")}
    attributes, as_trained = _attributes(sensitive, trained_on.get("sensitive"))
    require = [require] if isinstance(require, str) else list(require)
    of_swaps = parse_constraints([each for each in require if "consistency" in each], ["consistency"])
    require = [each for each in require if "consistency" not in each]
    if of_swaps and not swaps:
        raise InputError("consistency needs words to swap. Name them with --swaps, such as --swaps all.")
    testing = None
    if swaps:
        settings = _given(positive=positive, confidence=confidence, min_cell=None if _share(min_cell) else min_cell)
        own = Document("audit", settings).check(MeasureChoice)
        testing = SwapTesting(Swaps.read(swaps), models, own, of_swaps, text=text, weight=weight, unit=unit, by=by)
    if testing and not sensitive:
        of_gaps = _given(label=label, prediction=prediction, score=score, threshold=threshold, fairness=fairness)
        of_gaps |= _given(performance=performance, missing=missing, groups=groups, map=map or None, embedding=embedding)
        of_gaps |= _given(each=each or None, explain=explain or None, require=require or None)
        needed = [each["column"] for each in attributes] + [trained_on.get("label")] * (learnt["kind"] != "class")
        if alone := testing.alone(table, needed, list(of_gaps), progress):
            return alone
    if not attributes:
        unrecorded = ", and that of true classes with --label. This model was exported without their names"
        raise InputError(f"Name the column of groups with --sensitive{unrecorded if described else ''}.")
    target = _given(column=label or trained_on.get("label") or None, kind=kind or learnt["kind"])
    named = _given(sensitive=attributes, score=score, threshold=threshold, weight=weight, unit=unit, by=by, map=map)
    named |= _given(missing=missing, groups=groups, text=text, embedding=embedding)
    named |= _given(prediction=prediction or (None if score or models.loaded else "prediction"))
    if "column" in target:
        named["label"] = target | _given(separator=separator or learnt.get("separator"))
    elif target["kind"] != "class" or separator:
        raise InputError("Name the column of true values with --label. Without one, only classes can be audited.")
    columns = Document("audit", named).check(AuditColumns)
    share = _share(min_cell)
    chosen = _given(performance=performance, fairness=fairness, positive=positive, confidence=confidence)
    chosen |= _given(min_cell=min_cell if share is None else None)
    stored = {key: value for key, value in described.get("select", {}).items() if key in MeasureChoice.model_fields}
    choice, requirements = _choice(stored, chosen, columns, require)
    with keeping_warnings() as logged:
        rows = TableRows({"path": table}, columns.used)
        if not label and columns.label and columns.kind == "class" and not rows.tables[0].has(columns.label.column):
            columns = columns.model_copy(update={"label": None})  # New rows, on which the model has only decided.
            choice, requirements = _choice(stored, chosen, columns, require)
        for name in columns.used:  # Predicting may take minutes, so a wrong name must show first.
            rows.tables[0].column(name)
        texts = rows.texts(models.column_of(None, rows, text)) if explain else None
        predicted = models.predict(rows, columns, progress)
        _warn_of_training_rows(rows, trained_on.get("split"), by)
        found = read_predictions(rows, columns, predicted, described, choice.positive)
        auditor = Auditor(
            measures=_measures(choice, found, requirements),
            requirements=requirements,
            confidence=choice.confidence,
            least_share=share,
        )
        of = _Auditing(found, auditor, progress, models, predicted, texts)
        result = (of.each_attribute if each else of.attributes)(
            columns.attributes, as_trained=as_trained and not groups
        )
        if testing:
            result = with_swaps(result, testing.audit(rows, columns.used, progress))
    result = replace(result, warnings=[*logged, *result.warnings], logged=logged)
    return setup.explaining(result) if duties else result


@dataclass
class _Auditing:
    """One table's predictions, against any of its sensitive columns."""

    table: PredictionTable
    auditor: Auditor
    progress: Progress
    models: AuditedModels
    predicted: dict[str, list[str]]
    to_explain: list[str] | None
    """Every row's text, if gaps are to be explained."""

    def each_attribute(self, every: Sequence[Attribute], *, as_trained: bool) -> Audit:
        """The intersection of many columns has hardly a cell that is large enough, so it is left out."""
        if len({each.column for each in every}) < len(every):
            raise InputError("With --each, name a sensitive column only once.")
        is_one, together = len(every) == 1, 1 < len(every) <= _MOST_INTERSECTED
        alone = {
            each.column: self.attributes([each], as_trained=as_trained and is_one, needs_groups=is_one)
            for each in every
        }
        return of_each(alone, self.attributes(every, as_trained=as_trained) if together else None)

    def attributes(self, attributes: Sequence[Attribute], *, as_trained: bool, needs_groups: bool = True) -> Audit:
        table, auditor, columns = self.table, self.auditor, self.table.columns
        grouping, expected = table.grouping(attributes, as_trained=as_trained, needs_groups=needs_groups)
        sample = table.sample(grouping, expected)
        if (columns.text or columns.embedding) and not sample.rows.membership.labelled.all():
            from fairsearch.api.audit_guesses import with_guess

            sample = with_guess(sample, self._vectors, table.rows.name)
        if columns.by:
            # A guess is at the whole table's points of a continuous attribute, so the slices must keep those.
            grouping = replace(grouping, attribute=sample.rows.attribute, is_learnt=True) if sample.guess else grouping
            slices = {
                value: replace(
                    table.sample(grouping, expected, at), guess=sample.guess and sample.guess[at[at < len(table.kept)]]
                )
                for value, at in table.slices(columns.by).items()
            }
        found = auditor.audit_by(sample, columns.by, slices) if columns.by else auditor.audit(sample)
        if self.to_explain is not None:
            from fairsearch.api.audit_explanation import explained  # It imports SciPy.

            found = explained(found, sample, table, self.to_explain, self.models.by_name(columns.used), self.predicted)
        return replace(found, reading=table.reading(attributes))

    @cached_property
    def _vectors(self) -> np.ndarray:
        from fairsearch.api.audit_guesses import vectors_to_guess_from  # It imports torch.

        return vectors_to_guess_from(self.table.rows, self.table.kept, self.table.columns, self.progress)


def _choice(
    stored: dict[str, Any], given: dict[str, Any], columns: AuditColumns, require: Iterable[str] | str
) -> tuple[MeasureChoice, list[Constraint]]:
    """A model's own measures are the defaults, unless they need the true labels that this table lacks."""
    target = TARGETS[columns.kind] if columns.label else Decisions
    stored = {key: value for key, value in stored.items() if columns.label or key not in ("performance", "fairness")}
    try:
        choice = Document("audit", stored | given).check(MeasureChoice).for_target(target)
    except KeyedError as error:
        raise InputError(f"--{error.keys[0]}: {error}.") from error
    of_scores, of_any = ("auc", "calibration_gap"), (*TARGETS[columns.kind].score_names(), "fairness_corrected")
    requirements = parse_constraints(require, (*of_any, *of_scores))
    for score in (each.score for each in requirements):
        if not columns.label and score.startswith("fairness") and "fairness" not in given:
            raise InputError(
                "There is no true label, so `fairness` cannot be the gap in recall. Name the true classes with "
                "--label, or require impact_ratio or demographic_parity, which need none."
            )
        if not columns.label and score not in ("fairness", "fairness_corrected", *target.fairness):
            raise InputError(f"{score} needs true labels. Name their column with --label.")
        if score in of_scores and not columns.score:
            raise InputError(f"{score} needs scores, not classes. Name their column with --score.")
    return choice, requirements


def _measures(choice: MeasureChoice, table: PredictionTable, requirements: Sequence[Constraint]) -> Measures:
    measures = choice.model_copy(update={"positive": table.positive}).measures_for(table.answers.names)
    measures = replace(measures, favoured=next((each.positive for each in table.scores.values()), measures.favoured))
    asked = {measures.fairness, *(each.score for each in requirements)}
    if "impact_ratio" in asked and measures.positive is None and measures.favoured is None:
        unlabelled = "" if table.columns.label else " Or name the true classes with --label."
        raise InputError(
            f"{table.rows.name}: which class is being selected? Name it with --positive. "
            f"{suggest('', table.answers.names)}{unlabelled}"
        )
    return measures


def _share(min_cell: int | str | None) -> float | None:
    """From a text such as `2%`."""
    if not (isinstance(min_cell, str) and min_cell.endswith("%")):
        return None
    if not 0 < (percent := parse_number(min_cell.removesuffix("%")) or 0) < 50:
        raise InputError(f"--min-cell should be a number of rows, or a share of them such as 2%, not {min_cell!r}.")
    return percent / 100


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _attributes(
    given: Sensitive | Sequence[Sensitive] | None, trained_on: list[dict[str, Any]] | None
) -> tuple[list[Any], bool]:
    """The attributes to audit, and whether they may be the model's. Naming its own columns keeps their bins."""
    attributes = [given] if isinstance(given, str | Mapping) else list(given or ())
    if trained_on and attributes in ([], [each["column"] for each in trained_on]):
        return trained_on, True
    return [dict(each) if isinstance(each, Mapping) else each for each in attributes], not trained_on


def _warn_of_training_rows(rows: TableRows, split: str | None, by: str | None) -> None:
    if split is None or plain_name(split) == plain_name(by or ""):
        return
    texts = rows.named(rows.texts(split, optional_in=["path"]), split)
    if trained := sum(SPELLINGS.get(key_of(text)) == TRAIN for text in texts):
        warn(
            f"{split!r} marks {counted(trained, 'row')} for training, and a model looks better on rows that it "
            f"learnt from. To audit each split, give --by {split!r}."
        )
