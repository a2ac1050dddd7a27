"""For an audit: the swap test of its models, alone or beside the gaps."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsearch.api.auditing.options import Options
from fairsearch.data.predictions import read_units, read_weights, slices_of
from fairsearch.errors import InputError, suggest
from fairsearch.metrics.audit import Audit
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.metrics.targets import Number, Tags
from fairsearch.metrics.verdict import Verdict
from fairsearch.notices import keeping_warnings
from fairsearch.progress import Progress
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.testing import Answered, Outputs, compare
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of

if TYPE_CHECKING:
    from fairsearch.serving.model import Model

_CHUNK = 2048


class SwapTesting:
    def __init__(self, swaps: Swaps, options: Options) -> None:
        self.swaps, self.options, self.models, self.choice = swaps, options, options.models, options.choice({})
        self.requirements = [each for each in options.requirements if each not in options.on_gaps]
        if not self.models.loaded:
            raise InputError("--swaps needs a model that can answer the swapped texts. Name one with --model.")
        for name, model in zip(self.models.sources, self.models.loaded, strict=True):
            if not model.takes_texts or model.needs_groups:
                raise InputError(f"--swaps needs a model that reads texts and nothing else, which {name} is not.")

    def alone(self, table: Any, progress: Progress) -> SwapAudit | None:
        """The swap test and no gaps, unless the table has the columns of the model's search that those need."""
        options = self.options
        needed = [each["column"] for each in options.attributes]
        needed += [options.trained_on.get("label")] * (options.target_kind != "class")
        with keeping_warnings() as logged:
            rows = TableRows({"path": table}, [options.text, options.weight, options.unit, options.by])
            if needed and all(column and rows.tables[0].has(column) for column in needed):
                return None
            for name in options.for_gaps_alone:
                raise InputError(f"Without --sensitive only consistency is measured, so --{name} cannot be obeyed.")
            for model in self.models.loaded if self.choice.positive else ():
                if key_of(positive := str(self.choice.positive)) not in map(key_of, model.classes):
                    raise InputError(
                        f"--positive: the model has no class {positive!r}. {suggest(positive, model.classes)}"
                    )
            found = self.audit(rows, (), progress)
        return replace(found, warnings=logged)

    def audit(self, rows: TableRows, taken: Collection[str], progress: Progress) -> SwapAudit:
        """No model is called by a name that is `taken`."""
        models, choice, options = self.models.by_name(taken), self.choice, self.options
        columns = {name: self.models.column_of(model, rows, options.text) for name, model in models.items()}
        texts = {column: rows.texts(column) for column in columns.values()}
        kept, weights = rows.filled(texts), None
        if options.weight:
            weights = read_weights(rows, rows.cells(options.weight), options.weight, kept)
            kept, weights = kept[weights > 0], weights[weights > 0]
        units = read_units(rows, options.unit)[kept] if options.unit else None
        slices = dict(slices_of(rows, options.by, kept)) if options.by else {}
        answered = {
            name: Answered.by(
                partial(_outputs, model, progress), [texts[columns[name]][row] for row in kept], self.swaps
            )
            for name, model in models.items()
        }

        positive = key_of(choice.positive or "")

        def of(at: np.ndarray) -> SwapAudit:
            tests = {}
            for name, own in answered.items():
                test = compare(
                    own.among(at),
                    weights=None if weights is None else weights[at],
                    units=None if units is None else units[at],
                    min_cell=choice.min_cell,
                    positive=next((each for each in own.before.names if key_of(each) == positive), None),
                )
                tests[name] = replace(test, pairs=[replace(each, row=int(kept[at[each.row]])) for each in test.pairs])
            return SwapAudit.of(tests, self.requirements, choice.confidence)

        whole = of(np.arange(len(kept)))
        return whole.sliced(options.by, {value: of(at) for value, at in slices.items()}) if options.by else whole


def with_swaps(audit: Audit, swaps: SwapAudit) -> Audit:
    """One verdict on both."""
    findings = [*audit.verdict.findings, *swaps.verdict.findings]
    blind_spots = [*audit.verdict.blind_spots, *swaps.verdict.blind_spots]
    own = swaps.models or {swaps.name: swaps}
    return replace(
        audit,
        swaps=swaps,
        scores=audit.scores | swaps.scores,
        intervals=audit.intervals | swaps.intervals,
        verdict=Verdict(findings) if findings else Verdict((), blind_spots),
        warnings=audit.warnings + blind_spots * bool(findings),
        models={name: with_swaps(each, own[name]) if name in own else each for name, each in audit.models.items()},
        by={
            value: with_swaps(each, swaps.by[value]) if value in swaps.by else each for value, each in audit.by.items()
        },
    )


def _outputs(model: "Model", progress: Progress, texts: list[str]) -> Outputs:
    found = []
    for start in range(0, len(texts), _CHUNK):
        found.append(model.predict(texts[start : start + _CHUNK]))
        progress("Swapping", min(start + _CHUNK, len(texts)), len(texts))
    answers = np.array([label for each in found for label in each.labels])
    if isinstance(model.target, Number):
        return Outputs(answers.astype(float), answers.astype(float)[:, None], ["the number"])
    scores = np.concatenate([each.probabilities for each in found])
    return Outputs(scores > 0.5 if isinstance(model.target, Tags) else answers.astype(str), scores, model.classes)
