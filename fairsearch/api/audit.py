"""The fairness of anyone's predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsearch.config.audit import AuditColumns
from fairsearch.config.constraints import parse_constraints
from fairsearch.config.document import Document
from fairsearch.config.section import KeyedError
from fairsearch.config.selection import MeasureChoice
from fairsearch.data.predicted import read_predictions
from fairsearch.data.splits import SPELLINGS, TRAIN
from fairsearch.errors import InputError, counted
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.auditor import Auditor
from fairsearch.metrics.targets import TARGETS, target_of
from fairsearch.notices import keeping_warnings, warn
from fairsearch.progress import Progress, silent
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import plain_name
from fairsearch.tables.values import key_of

if TYPE_CHECKING:
    from fairsearch.serving.model import Model

Sensitive = str | Mapping[str, Any]


def audit(
    table: Any,
    *,
    label: str | None = None,
    prediction: str | Sequence[str] | None = None,
    sensitive: Sensitive | Sequence[Sensitive] | None = None,
    performance: str | None = None,
    fairness: str | None = None,
    min_cell: int | None = None,
    require: Iterable[str] | str = (),
    confidence: float | None = None,
    positive: str | int | None = None,
    score: str | Sequence[str] | None = None,
    threshold: float | Sequence[float] | None = None,
    weight: str | None = None,
    by: str | None = None,
    missing: str | Sequence[str] | None = None,
    groups: str | Sequence[str] | None = None,
    map: Mapping[Any, Any] | None = None,
    model: "str | Path | Model | None" = None,
    column: str | None = None,
    text: str | None = None,
    embedding: str | None = None,
    kind: str | None = None,
    separator: str | None = None,
    progress: Progress = silent,
) -> Audit:
    """Measure a table of labels, predictions and groups: a path, a DataFrame or an Arrow table.

    The arguments are the command's options, and `sensitive` is written as in a search file. What is not given is
    as in the search of `model`, or else: the column `prediction`, classes, `accuracy`, `tpr_gap`, and cells of 10 rows.
    What fails of `require`, such as `"fairness>=90"`, or cannot be known, is in `unmet`.
    """
    loaded = _load(model, column)
    described = loaded.description if loaded else {}
    trained_on = described.get("data") or {"sensitive": described.get("sensitive")}
    given = _given(
        performance=performance, fairness=fairness, min_cell=min_cell, positive=positive, confidence=confidence
    )
    stored = {key: value for key, value in described.get("select", {}).items() if key in MeasureChoice.model_fields}
    choice = Document("audit", stored | given).check(MeasureChoice)
    attributes, as_trained = _attributes(sensitive, trained_on.get("sensitive"))
    if not (label := label or trained_on.get("label")) or not attributes:
        unrecorded = " This model was exported without their names." if loaded else ""
        raise InputError(
            f"Name the column of true classes with --label, and that of groups with --sensitive.{unrecorded}"
        )
    learnt = target_of(described.get("target")).to_json()
    if loaded and kind not in (None, learnt["kind"]):
        raise InputError(f"The model is of the kind {learnt['kind']}, not {kind}.")
    target = _given(column=label, kind=kind or learnt["kind"], separator=separator or learnt.get("separator"))
    named = _given(label=target, sensitive=attributes, score=score, threshold=threshold, weight=weight, by=by)
    named |= _given(prediction=prediction or (None if score or loaded else "prediction"))
    columns = Document(
        "audit", named | _given(missing=missing, groups=groups, map=map, text=text, embedding=embedding)
    ).check(AuditColumns)
    try:
        choice = choice.for_kind(columns.label.kind)
    except KeyedError as error:
        raise InputError(f"--{error.keys[0]}: {error}.") from error
    requirements = parse_constraints(require, (*TARGETS[columns.label.kind].score_names(), "fairness_corrected", "auc"))
    if not score and any(each.score == "auc" for each in requirements):
        raise InputError("auc needs scores, not classes. Name their column with --score.")

    with keeping_warnings() as logged:
        rows = TableRows({"path": table}, columns.used)
        for name in columns.used:  # Predicting may take minutes, so a wrong name must show first.
            rows.tables[0].column(name)
        predicted = {}
        if loaded:
            from fairsearch.serving.tables import predict_labels

            name = "the model" if loaded.folder.name in ("", *columns.used) else loaded.folder.name
            predicted[name] = predict_labels(loaded, rows, column or loaded.column, progress)
            _warn_of_training_rows(rows, trained_on.get("split"), by)
        found = read_predictions(rows, columns, predicted, described)
        if choice.positive is not None:
            choice = choice.model_copy(update={"positive": found.class_named(choice.positive)})
        sample = found.sample(choice.positive, as_trained=as_trained and not groups)
        if text or embedding:
            from fairsearch.api.audit_guesses import with_guessed_groups  # It imports torch.

            sample = with_guessed_groups(sample, rows, found.kept, columns, progress)
        slices = found.slices(by) if by else {}
    measures = choice.measures_for(sample.names.classes, target=found.target, attribute=found.attribute)
    auditor = Auditor(measures=measures, requirements=requirements, confidence=choice.confidence)
    result = auditor.audit_by(sample, by, slices) if by else auditor.audit(sample)
    return replace(result, warnings=[*logged, *result.warnings], logged=logged)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _load(model: "str | Path | Model | None", column: str | None) -> "Model | None":
    if model is None:
        if column:
            raise InputError("--column names what a model reads, so it goes with --model.")
        return None
    from fairsearch.serving.model import Model, load_model  # It imports torch, which takes seconds.

    return model if isinstance(model, Model) else load_model(model)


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
