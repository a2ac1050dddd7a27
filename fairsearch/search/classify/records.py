"""What the ledger holds of a search for classifiers. A new field needs a default, which older searches then get."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fairsearch.config.data import TunableEncoder
from fairsearch.config.search import ClassifySettings
from fairsearch.metrics.explanation import Explanation
from fairsearch.search.records import QUOTING_NOTE, Facts, Header, Interval, Measured, Note, Record, Scores, Training

HELD_OUT = ("validation", "test")
MOST_TESTED = 2000
"""Texts of a split that are swapped. They measure consistency to about a point, and each costs time to encode."""

NeedsGroups = Literal["training", "prediction"] | None
Intervals = dict[str, dict[str, Interval]]
"""By split, and then for `performance` and `fairness`."""


class DemonicFacts(Record):
    key: str
    """Names its file in `demonic/`."""
    rows: int
    accuracy: float | None
    """None if no validation row has a sensitive label."""
    majority: float | None


class EncoderFacts(Record):
    revision: str | None
    fingerprint: str
    truncated: int
    words: str | None = Field(None, exclude_if=lambda words: words is None)
    """The fingerprint of its `Words`, by which the search's folder keeps them."""


class GuessFacts(Record):
    taught: int
    """The sensitive labels that it learnt from."""
    answered: list[int]
    """Which rows of those came from `data.answers`. Later answers only check it, so that finished work stands."""
    accuracy: float | None
    """On labels that it had not seen, in points."""
    majority: float | None


class LabelFacts(Record):
    """The sensitive labels that check guessed groups, answers included."""

    rows: dict[str, int]
    fingerprint: str


class SwapFacts(Record):
    sets: list[str]
    fingerprint: str
    tested: dict[str, int]
    """By held-out split, the texts that consistency is measured on."""
    evidence: dict[str, float]
    """How many independent texts they are worth; 0 if they are too few."""


class PresentFacts(Record):
    column: str
    validation: Scores
    test: Scores


class ClassifyFacts(Facts):
    classes: list[str]
    groups: list[str]
    outputs: int
    """The classes that a model can give. Those that only the test split has come after them."""
    cells: dict[str, list[list[int]]]
    """By split, the rows [groups + 1, classes]; the last group is the unknown one. With folds, `train` and
    `validation` are the same rows."""
    compared: dict[str, list[list[float]]] = Field(default_factory=dict)
    """The same for the rows behind each rate, where a row may count in several cells."""
    target: dict[str, Any] | None = None
    attribute: dict[str, Any] | None = None
    """See `metrics.targets` and `metrics.attributes`."""
    positive: int | None = None
    """Which of the classes `select.positive` names."""
    warnings: list[str] = Field(default_factory=list)
    """From reading the data."""
    proxy: GuessFacts | None = None
    """Of the guess at each row's group, under the name by which it is stored."""
    labels: LabelFacts | None = None
    swaps: SwapFacts | None = None
    present: PresentFacts | None = None
    """The scores of the user's own model; see `search.baseline`."""
    constant: float
    """The best validation performance of giving every row the same."""
    demonic: dict[str, DemonicFacts]
    demonic_hidden: int
    encoder: EncoderFacts | None = None
    encoders: dict[str, EncoderFacts] = Field(default_factory=dict)
    """Those of `space.encoder`."""
    precision: str = "float32"
    margin: bool = False
    """See `Rule.margin`. A search keeps what it began with, so that an older one keeps its winner."""

    def sizes(self, split: str) -> np.ndarray:
        """[groups + 1, classes]: the rows behind each rate."""
        return np.array(self.compared.get(split, self.cells[split]))

    def encoder_called(self, name: str) -> EncoderFacts | None:
        return self.encoders.get(name) if name else self.encoder


class ClassifyHeader(Header):
    settings: ClassifySettings
    facts: ClassifyFacts

    def encoder_used(self, name: str) -> TunableEncoder:
        """At the revision that the search had."""
        encoder, used = self.settings.encoder_called(name), self.facts.encoder_called(name)
        return encoder.model_copy(update={"revision": encoder.revision or (used.revision if used else None)})


class ClassifyMeasured(Measured):
    """A training that diverged has only `epochs` and `needs_groups`."""

    epochs: int = 0
    needs_groups: NeedsGroups = None
    checkpoint: int | None = None
    counts: dict[str, list[list[list[int | float]]]] = Field(default_factory=dict)
    """By split, [planes, groups + 1, classes]; see `metrics.counts`. Where rows are excluded on purpose, also those of
    `Rows.apart`, as `validation apart` and `test apart`."""
    changes: list[list[float]] | None = None
    """In a repair, on the test rows; see `metrics.changes`."""


class ClassifyTraining(Training):
    measured: ClassifyMeasured = Field(default_factory=ClassifyMeasured, alias="result")

    @model_validator(mode="after")
    def _has_counts(self) -> Self:
        if self.status == "done" and not self.measured.counts.keys() >= set(HELD_OUT):
            raise ValueError("a finished training must have its counts")
        return self


class FinalistAssessment(Record):
    """Its fields join the configuration's in the JSON report."""

    intervals: Intervals
    leakage: float | None
    leakage_std: float | None
    tied_with_best: bool | None
    retrained: bool
    megabytes: float | None = None
    milliseconds: float | None = None
    """For a row; see `serving_cost`."""
    fairness_corrected: dict[str, float | None] = Field(default_factory=dict)
    """By split, without the pull of noise and the bias of guessed groups."""
    fairness_at_best: dict[str, float | None] = Field(default_factory=dict)
    """By split, what a perfectly fair model typically measures there."""
    corrections: dict[str, list[Any]] = Field(default_factory=dict)
    """With guessed groups: by split, `metrics.correction.correct`'s result for each seed."""


class NoiseFloor(Record):
    """The validation gap with shuffled groups: its mean, and its 95th percentile."""

    mean: float | None
    high: float | None


class WorseServed(Record):
    """Rows of one class that the winner gets right much less often than the baseline does."""

    who: str
    named: bool
    """Whether these are the texts that name `who`, and not the rows of that group."""
    part: str
    rows: int
    baseline: float
    winner: float
    """Their recalls, on the validation and test rows together."""


class SearchAssessment(Record):
    """Its fields join the search's in the JSON report."""

    noise_floor: NoiseFloor
    leakage_majority: float | None
    best_minus_baseline: Intervals | None
    worse_served: list[WorseServed] = Field(default_factory=list)


class AssessmentNote(Note):
    file = "assessment"

    key: str
    """See `finalists.assessment_key`."""
    configurations: dict[str, FinalistAssessment] = Field(default_factory=dict)
    search: SearchAssessment | None = None
    error: str | None = None


class ExplanationNote(Note):
    file = QUOTING_NOTE

    baseline: str
    explanation: Explanation
