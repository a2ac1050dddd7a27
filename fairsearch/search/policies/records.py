"""What the ledger holds of a search for policy scorers. A new field needs a default, which older searches then get."""

from typing import Any

from pydantic import Field

from fairsearch.config.policies import PoliciesFile
from fairsearch.search.records import Facts, Header, Interval, Measured, Record, Scores, Training


class PoliciesFacts(Facts):
    rows: int
    policies: int
    tested: tuple[int, int]
    """The policies and the other rows that are held out."""
    variants: list[str]
    trained_on_data: bool


class PoliciesHeader(Header):
    settings: PoliciesFile
    facts: PoliciesFacts


class Fold(Record):
    threshold: float
    validation: Scores
    hits: tuple[int, int]
    """True and false positives among the held-out rows."""


class Mistake(Record):
    """One of the worst false positives or negatives."""

    index: int
    score: float
    row: int
    """As the user's file numbers it."""
    sentence: int
    seed: str
    span: tuple[int, int]


class PoliciesMeasured(Measured):
    threshold: float | None = None
    intervals: dict[str, Interval] = Field(default_factory=dict)
    folds: list[Fold] = Field(default_factory=list)
    roc: list[tuple[float, float]] = Field(default_factory=list)
    precision_recall: list[tuple[float, float]] = Field(default_factory=list)
    false_positives: list[Mistake] = Field(default_factory=list)
    false_negatives: list[Mistake] = Field(default_factory=list)
    scores: list[float] = Field(default_factory=list)
    seeds: list[str] = Field(default_factory=list)
    triggers: list[tuple[int, int, int, int]] = Field(default_factory=list)
    """For each row: its best sentence, an index into `seeds`, and the word's start and end."""
    combination: dict[str, Any] = Field(default_factory=dict)
    """Only `combined` has this and `usual`, the mean of each of its inputs."""
    usual: list[float] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)


class PoliciesTraining(Training):
    measured: PoliciesMeasured = Field(default_factory=PoliciesMeasured, alias="result")
