"""What `extract` found, applied to a table: which of its columns are protected attributes, and which it lacks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from fairsearch import limits
from fairsearch.decoding import decode
from fairsearch.errors import InputError
from fairsearch.policies.duties.vocabulary import shipped_vocabulary
from fairsearch.policies.extraction import FORMAT

_HOW = "Write one with `fairsearch extract DOCUMENT -o duties.json`."
# How tables name an attribute, where statutes do not.
_COLUMN_NAMES = {
    "age": r"dob|birth ?(?:date|year|day)|(?:date|year) of birth|yob",
    "national origin": r"birth (?:country|place)|native country",
    "familial status": r"children|dependents|dependants|parent",
    "sexual orientation": r"orientation",
    "nationality": r"citizen",
}
# Tables seldom tell these apart, so a column of one is the nearest that they have to the other.
_STANDS_FOR = {"race": ("ethnicity",), "ethnicity": ("race",), "nationality": ("national origin",)}
_AROUND_A_NAME = set(
    "applicant customer user patient author employee candidate borrower tenant student respondent person self reported "
    "is has group band bracket range bucket bin category cat code id flag status type label years in of or and".split()
)


@dataclass(frozen=True)
class Protection:
    columns: dict[str, list[str]]
    """The table's columns that hold a protected attribute, each with those attributes."""
    missing: list[str]
    """The protected attributes that no column holds."""
    citations: dict[str, list[str]]
    """For every protected attribute, the duties that protect it, such as `fair_housing.md §3604(b)`."""


class _Hit(BaseModel):
    file: str
    kind: str | None
    citation: str | None = None
    page: int | None = None
    attributes: list[str]


class _Cell(BaseModel):
    file: str
    attribute: str
    citations: list[str]


class _Extracted(BaseModel):
    format: int = FORMAT
    hits: list[_Hit]
    summary: list[_Cell] = Field(default_factory=list)
    """Unlike the hits, it is not cut by `--top`."""


def match_duties(path: str | Path, columns: Sequence[str]) -> Protection:
    """Compare a table's column names with the duties in `extract`'s JSON. Raises InputError for any other file."""
    extracted = _read(Path(path))
    cited = [(cell.attribute, cell.file, each) for cell in extracted.summary for each in cell.citations] or [
        (name, hit.file, hit.citation or (f"page {hit.page}" if hit.page else ""))
        for hit in extracted.hits
        if hit.kind == "duty"
        for name in hit.attributes
    ]
    if not cited:
        raise InputError(f"{path} holds no duty that names a protected attribute.")
    citations: dict[str, list[str]] = {}
    for name, file, citation in dict.fromkeys(cited):
        citations.setdefault(name, []).append(f"{Path(file).name} {citation}".strip())
    held = {column: names for column in columns if (names := _held_by(column, list(citations)))}
    missing = [name for name in citations if not any(name in names for names in held.values())]
    return Protection(held, missing, citations)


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


def _held_by(column: str, protected: list[str]) -> list[str]:
    """`applicant_age` and `AgeGroup` hold age; `account_age` does not."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
    terms = shipped_vocabulary().attributes

    def named(text: str) -> list[str]:
        own = [name for name in protected if name == text]
        usual = [name for name, pattern in _COLUMN_NAMES.items() if re.fullmatch(pattern, text)]
        return own + usual + terms.meant_by(text)

    core = [word for word in words if word not in _AROUND_A_NAME]
    names = named(" ".join(words)) or named(" ".join(core)) or named(" ".join([*core, "status"]))
    if not names and all(map(named, core)):  # race_ethnicity
        names = [name for word in core for name in named(word)]
    names += [other for name in names for other in _STANDS_FOR.get(name, ())]
    return [name for name in protected if name in names]
