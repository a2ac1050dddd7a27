"""The fairness of anyone's predictions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.data import Attribute
from fairsearch.config.document import Document
from fairsearch.config.selection import MeasureChoice
from fairsearch.data.classes import read_classes
from fairsearch.data.groups import read_groups
from fairsearch.data.rows import Rows
from fairsearch.errors import InputError, counted, listed
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.counts import PREDICTED, ROWS, count
from fairsearch.metrics.intervals import bootstrap, chance_gaps, interval
from fairsearch.metrics.measures import SCORES

Sensitive = str | Mapping[str, Any]

# Resampling is linear in the rows, and with very many of them fewer resamples say enough.
_RESAMPLED_ROWS = 100_000_000


def audit(
    table: Any,
    *,
    label: str,
    prediction: str = "prediction",
    sensitive: Sensitive | Sequence[Sensitive],
    performance: str = "accuracy",
    fairness: str = "tpr_gap",
    min_cell: int = 10,
    require: Iterable[str] | str = (),
) -> Audit:
    """Measure a table of labels, predictions and groups: a path, a DataFrame or an Arrow table.

    `sensitive` is written as in a search file. What fails of `require`, such as `"fairness>=90"`, is in `unmet`.
    """
    choice = {"performance": performance, "fairness": fairness, "min_cell": min_cell}
    measures = Document("audit", choice).check(MeasureChoice).measures
    constraints = parse_constraints(require, SCORES)
    given = [sensitive] if isinstance(sensitive, str | Mapping) else sensitive
    attributes = [Document("sensitive", dict(Attribute.expand(each))).check(Attribute) for each in given]
    rows = Rows({"path": table}, [label, prediction, *(attribute.column for attribute in attributes)])
    columns = {label: rows.texts(label), prediction: rows.texts(prediction)}
    kept = rows.filled(columns)
    both, classes = read_classes(
        [columns[name][row] for name in (label, prediction) for row in kept], label, rows, advice="empty those cells"
    )
    labels, predictions = both.reshape(2, -1)
    if len(set(labels.tolist())) < 2:
        raise InputError(f"{rows.name}: {label!r} has the single class {classes[labels[0]]!r}; two are needed.")
    if not set(labels.tolist()) & set(predictions.tolist()):
        found = [listed(classes[code] for code in np.unique(codes)) for codes in (labels, predictions)]
        raise InputError(
            f"{rows.name}: the labels ({found[0]}) and the predictions ({found[1]}) have no class in common."
        )
    groups, names = read_groups(rows, attributes)
    arrays = labels, predictions[None], groups[kept]
    sizes: dict[str, Any] = {"n_classes": len(classes), "n_groups": len(names)}
    counts = count(labels, predictions, groups[kept], **sizes)
    resamples = max(100, min(1000, _RESAMPLED_ROWS // len(kept)))
    samples = bootstrap(*arrays, measures=measures, resamples=resamples, **sizes)
    floor = np.percentile(chance_gaps(*arrays, measures=measures, shuffles=max(40, resamples // 5), **sizes), 95)
    scores = measures.scores(counts)
    return Audit(
        counts=counts,
        classes=classes,
        groups=names,
        measures=measures,
        intervals={"performance": interval(samples[:, 0]), "fairness": interval(samples[:, 1])},
        noise_floor=float(floor) if np.isfinite(floor) else None,
        warnings=list(_cautions(counts, classes, names, min_cell, len(rows) - len(kept))),
        unmet=[
            f"{each}, but it is {'undefined' if scores[each.score] is None else format(scores[each.score], '.2f')}"
            for each in constraints
            if not each.holds(scores)
        ],
    )


def _cautions(counts: np.ndarray, classes: list[str], groups: list[str], min_cell: int, left_out: int) -> Iterator[str]:
    if left_out:
        yield f"Left out {counted(left_out, 'row')} without a label or a prediction."
    sizes, present, predicted = counts[ROWS, :-1], counts[ROWS].sum(0) > 0, counts[PREDICTED].sum(0) > 0
    if small := [f"{classes[c]} / {groups[g]} ({sizes[g, c]})" for g, c in np.argwhere((sizes < min_cell) & present)]:
        yield f"True-positive gaps leave out {counted(len(small), 'cell')} of under {min_cell} rows: {listed(small)}."
    if never := [repr(classes[label]) for label in np.flatnonzero(present & ~predicted)]:
        yield f"No row is given the class {listed(never)}. Giving up on a class looks fair; require lowest_recall too."
    if foreign := [repr(classes[label]) for label in np.flatnonzero(predicted & ~present)]:
        yield f"Some rows are given {listed(foreign)}, which is no row's label."
