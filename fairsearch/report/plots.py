"""Plots as data. The page places all in percent, so that a plot shrinks with the window and its text does not."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

_COLOURS, _SHAPES = 13, 8
"""In the style sheet. They have no common factor, so that every pairing comes before any comes again."""


def series(index: int) -> str:
    """The kind of mark for one of many groups."""
    return f"colour{index % _COLOURS} shape{index % _SHAPES}"


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float
    in_points: bool = True

    @classmethod
    def around(cls, label: str, values: Iterable[float], *, in_points: bool = True) -> "Scale":
        values = list(values) or [0, 100]
        margin = max(0.05 * (max(values) - min(values)), 0.3 if in_points else 1e-9)
        return cls(label, min(values) - margin, max(values) + margin, in_points)

    def percent(self, value: float) -> float:
        return round(100 * float(value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 7
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [round(index * step, 6) for index in steps if 0 <= index * step <= 100 or not self.in_points]


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    kind: str
    """Its classes in the style sheet."""
    hover: str
    label: str = ""
    row: str = ""
    """The id of the table's row that it leads to."""


@dataclass(frozen=True)
class Line:
    points: list[tuple[float, float]]
    kind: str
    label: str = ""


@dataclass(frozen=True)
class Bound:
    """A requirement, as a dashed line across the plot."""

    axis: Literal["x", "y"]
    value: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Panel:
    marks: list[Mark] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    bounds: list[Bound] = field(default_factory=list)
    allowed: tuple[float, float] | None = None
    """A range of x, drawn as a dashed box."""
    label: str = ""
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Plot:
    title: str
    x: Scale
    y: Scale = Scale("", -1, 1)
    """Without a label it is not drawn, and each panel is a narrow strip between its own label and note."""
    panels: list[Panel]
    legend: dict[str, str] = field(default_factory=dict)
    """What each kind of mark or line means."""
    caption: str = ""
