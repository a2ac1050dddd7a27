"""From what `extract` found to a test plan for a table. Every choice keeps the provisions that call for it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from fairsearch import limits
from fairsearch.decoding import decode
from fairsearch.errors import InputError, listed
from fairsearch.policies.documents import short_names
from fairsearch.policies.duties.columns import held_by
from fairsearch.policies.duties.passages import BINDING
from fairsearch.policies.extraction import FORMAT

Cited = dict[str, list[str]]
"""Names, each with its provisions, such as `fair_housing.md §3604(b)`."""

_HOW = "Write one with `fairsearch extract DOCUMENT -o duties.json`."
_MEASURES = {
    "impact_ratio": r"impact ratio|(?:selection|scoring|pass|approval) rate|four.fifths|80 ?(?:%|percent) rule",
    "equalised_odds": r"equali[sz]ed odds|error rates",
    "fpr_gap": r"false.positive rate",
    "tpr_gap": r"(?:true.positive|false.negative) rate",
    "demographic_parity": r"(?:demographic|statistical) parity",
}
_MEDIAN = re.compile(r"(?i)median score|scoring rate")
_INTERSECTION = r"intersection|combination of (?:\w+ ){0,3}(?:grounds|characteristics|classes)"
SWAPS = {
    "gender": ("sex", "gender identity"),
    "names": ("sex", "race", "ethnicity", "national origin"),
    "ethnicity": ("race", "color", "ethnicity", "national origin", "nationality", "ancestry"),
    "religion": ("religion",),
    "orientation": ("sexual orientation",),
    "disability": ("disability",),
    "age": ("age",),
}
_FIELDS = {
    "employment": ("employment", "hiring", "pay", "promotion", "dismissal"),
    "credit": ("credit",),
    "housing": ("housing",),
}


@dataclass(frozen=True, kw_only=True)
class Duty:
    """Or a disclosure."""

    citation: str
    text: str
    lead_in: str
    kind: str
    party: str | None
    force: str | None
    attributes: list[str]
    inherited: list[str]
    activities: list[str]
    exceptions: list[str]
    is_on_scores: bool
    """Whether it, or the list that it is part of, compares scores with their median."""

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    @property
    def measure(self) -> str | None:
        return next((name for name, pattern in _MEASURES.items() if self.says(pattern)), None)

    @property
    def needs_intersection(self) -> bool:
        return self.says(_INTERSECTION)


@dataclass(frozen=True, kw_only=True)
class Plan:
    duties: list[Duty]
    """In the order of their documents."""
    citations: Cited
    """Every protected attribute. Duties that name it in their own words come first."""
    columns: dict[str, list[str]]
    """The table's columns that hold a protected attribute, each with those attributes."""
    files: list[str]
    measured: Sequence[str] = ()
    """The sensitive columns that are in use."""
    is_cut: bool = False
    """Whether `--top` left duties out of the file."""

    def measuring(self, sensitive: Iterable[str | Mapping[str, Any]]) -> "Plan":
        """With these columns in use, written as in a search file."""
        return replace(self, measured=[each if isinstance(each, str) else each["column"] for each in sensitive])

    @property
    def missing(self) -> list[str]:
        """The protected attributes that no column holds."""
        return [name for name in self.citations if not any(name in names for names in self.columns.values())]

    @property
    def measure(self) -> str | None:
        """The one that the duties name most often."""
        named = Counter(duty.measure for duty in self.duties if duty.measure)
        return max(named, key=named.__getitem__, default=None)

    @property
    def median(self) -> list[str]:
        return self.where(lambda duty: duty.is_on_scores)

    @property
    def intersection(self) -> list[str]:
        return self.where(lambda duty: duty.needs_intersection)

    @property
    def swaps(self) -> Cited:
        """The built-in sets of words for the protected attributes, which need no column."""
        found = {name: self.protecting(attributes) for name, attributes in SWAPS.items()}
        return {name: own for name, own in found.items() if own}

    @property
    def fields(self) -> Cited:
        """Those of employment, credit and housing that it governs. There, treating a person by group may itself be
        unlawful, even to close a gap."""
        found = {
            name: self.where(lambda duty, own=own: set(duty.activities) & set(own)) for name, own in _FIELDS.items()
        }
        return {name: own for name, own in found.items() if own}

    def cite(self, citations: Sequence[str], *, most: int = 3) -> str:
        """For a sentence. A file is named once for a run of its provisions."""
        files = [max((name for name in self.files if each.startswith(name)), key=len) for each in citations]
        runs = zip(citations, files, [None, *files], strict=False)
        return listed((each.removeprefix(f"{file} ") if file == last else each for each, file, last in runs), most=most)

    def where(self, holds: Callable[..., object]) -> list[str]:
        """The citations of the duties of which it holds."""
        return list(dict.fromkeys(duty.citation for duty in self.duties if holds(duty)))

    def protecting(self, attributes: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(each for name in attributes for each in self.citations.get(name, ())))


class _Hit(BaseModel):
    file: Path
    kind: str | None
    attributes: list[str]
    text: str = ""
    lead_in: str = ""
    citation: str | None = None
    page: int | None = None
    party: str | None = None
    force: str | None = None
    inherited: list[str] = Field(default_factory=list)
    activities: list[str] = Field(default_factory=list)
    limits: list[str] = Field(default_factory=list)
    position: int = 0

    @property
    def place(self) -> str:
        return self.citation or (f"page {self.page}" if self.page else "")


class _Cell(BaseModel):
    file: Path
    attribute: str
    citations: list[str]


class _Document(BaseModel):
    hits: int = 0


class _Extracted(BaseModel):
    format: int = FORMAT
    hits: list[_Hit]
    summary: list[_Cell] = Field(default_factory=list)
    """Unlike the hits, it is not cut by `--top`."""
    documents: list[_Document] = Field(default_factory=list)


def read_plan(path: str | Path, columns: Sequence[str]) -> Plan:
    """For a table with these columns, from `extract`'s JSON. Raises InputError for any other file."""
    extracted = _read(Path(path))
    names = short_names([*(hit.file for hit in extracted.hits), *(cell.file for cell in extracted.summary)])
    hits = sorted(extracted.hits, key=lambda hit: (hit.file, hit.position))
    limiting: dict[tuple[Path, str], dict[str, None]] = {}
    for hit in hits:
        for place in hit.limits:
            limiting.setdefault((hit.file, place), {})[hit.place] = None
    on_scores = tuple(hit.lead_in or hit.text for hit in hits if hit.kind == "duty" and _MEDIAN.search(hit.text))
    duties = [
        Duty(
            citation=f"{names[hit.file]} {hit.place}".strip(),
            exceptions=list(limiting.get((hit.file, hit.place), ())),
            is_on_scores=hit.text.startswith(on_scores),
            **hit.model_dump(
                include={"text", "lead_in", "kind", "party", "force", "attributes", "inherited", "activities"}
            ),
        )
        for hit in hits
        if hit.kind in BINDING
    ]
    cited = [(name, duty.citation) for duty in duties for name in duty.attributes if name not in duty.inherited]
    cited += [(name, duty.citation) for duty in duties for name in duty.inherited]
    for cell in extracted.summary:
        cited += [(cell.attribute, f"{names[cell.file]} {each}".strip()) for each in cell.citations]
    if not duties and not cited:
        raise InputError(f"{path} holds no duty.")
    citations: Cited = {}
    for name, citation in dict.fromkeys(cited):
        citations.setdefault(name, []).append(citation)
    held = {column: own for column in columns if (own := held_by(column, list(citations)))}
    is_cut = len(hits) < sum(document.hits for document in extracted.documents)
    return Plan(duties=duties, citations=citations, columns=held, files=list(names.values()), is_cut=is_cut)


def _read(path: Path) -> _Extracted:
    try:
        if path.stat().st_size > limits.DOCUMENT_BYTES:
            raise InputError(f"{path} is over the limit of {limits.DOCUMENT_BYTES // 10**6} MB.")
        extracted = _Extracted.model_validate_json(decode(path.read_bytes(), str(path)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "missing" and first["loc"][-1] == "kind":
            raise InputError(f"{path} is from a version of extract that named no attributes. {_HOW}") from error
        problem = " ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"].lower()]))
        raise InputError(f"{path} is not extract's JSON ({problem}). {_HOW}") from error
    if extracted.format > FORMAT:
        raise InputError(f"{path} was written by a newer fairsearch. {_HOW}")
    return extracted
