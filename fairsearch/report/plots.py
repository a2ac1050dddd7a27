"""Plots as data, ready for the page's template to draw."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

WIDTH, HEIGHT = 720, 440
LEFT, RIGHT, TOP, BOTTOM = 56, 704, 14, 392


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

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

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
    """Its class in the style sheet."""
    hover: str
    label: str = ""


@dataclass(frozen=True)
class Line:
    points: list[tuple[float, float]]
    kind: str
    label: str = ""


@dataclass(frozen=True)
class Bound:
    """A requirement, as a dashed line across the plot. It shows only if the axis's scale reaches it."""

    axis: Literal["x", "y"]
    value: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Plot:
    title: str
    x: Scale
    y: Scale
    marks: list[Mark] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    bounds: list[Bound] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)
    """What each kind of mark or line means."""
    caption: str = ""
    box = (WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM)

    def left(self, value: float) -> float:
        return round(LEFT + self.x.share(value) * (RIGHT - LEFT), 1)

    def top(self, value: float) -> float:
        return round(BOTTOM - self.y.share(value) * (BOTTOM - TOP), 1)

    def path(self, line: Line) -> str:
        return " ".join(f"{self.left(x)},{self.top(y)}" for x, y in line.points)
