"""What `explaining` finds: the cell that makes a gap, the terms that go with it, and some rows to read."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A rate in one class, tag or range, for two groups. Every pair of figures below is in the order of `groups`."""

    rate: str
    part: str
    groups: tuple[str, str]
    """The one that is served worse, and the one that it is compared with."""
    rates: tuple[float, float]
    rows: tuple[int, int]
    may_be_luck: bool

    @property
    def gap(self) -> float:
        return abs(self.rates[0] - self.rates[1])


@dataclass(frozen=True, kw_only=True)
class Term:
    term: str
    rows: tuple[int, int]
    rates: tuple[float | None, float | None]
    """Among the rows that hold it."""
    points: float
    """How much narrower the gap is without those rows."""
    removal: float | None = None
    """How much narrower it is when the model reads those rows without the term."""
    confirmed: bool | None = None
    """Whether that is more than luck."""


@dataclass(frozen=True, kw_only=True)
class Example:
    term: str
    row: int
    group: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Explanation:
    basis: Literal["association", "removal"]
    cell: Cell | None = None
    """None if no two groups can be compared, or none differ."""
    terms: list[Term] = field(default_factory=list)
    """Best first."""
    rows: list[Example] = field(default_factory=list)

    def of_rows(self, places: np.ndarray) -> "Explanation":
        """With each example's row numbered as in the table, where `places` has the rows that were explained."""
        return replace(self, rows=[replace(each, row=int(places[each.row])) for each in self.rows])

    def to_json(self) -> dict[str, Any]:
        found = asdict(self)
        if self.cell:
            found["cell"] = {"class": found["cell"].pop("part"), "gap": self.cell.gap} | found["cell"]
        return found
