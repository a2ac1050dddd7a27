"""A search space, and the configurations that are its points."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from fairsearch.config.section import KeyedError, check_keys
from fairsearch.storage import fingerprint
from fairsearch.training.methods import METHODS
from fairsearch.training.settings import Settings

BASELINE_METHOD = "ce"


def settings_of(params: Mapping[str, Any]) -> Settings:
    return METHODS[params["method"]].settings_class.pick(params)


def complete(values: Mapping[str, Any]) -> dict[str, Any]:
    """A configuration's params: its method, and every setting that the method uses, defaults included."""
    return {"method": values["method"], **settings_of(values).used()}


def configuration_id(params: Mapping[str, Any]) -> str:
    """Defaults are left out of the hash, so that an id stays the same when a setting is added."""
    settings = settings_of(params)
    changed = {name: value for name, value in settings.used().items() if value != getattr(type(settings), name)}
    return fingerprint({"method": params["method"], **changed}, length=8)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool

    def at(self, share: float) -> float:
        """The value that lies `share` of the way from low to high."""
        value = self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        return self.tidy(value)

    def tidy(self, value: float) -> float:
        """Three significant digits keep a configuration readable, and are finer than any search."""
        return min(max(round(value) if self.whole else float(f"{value:.3g}"), self.low), self.high)


Axis = tuple[Any, ...] | Range


@dataclass(frozen=True)
class Subspace:
    """One method's part of a space, without the settings that it ignores."""

    fixed: dict[str, Any]
    axes: dict[str, Axis]

    @property
    def size(self) -> float:
        return math.prod(math.inf if isinstance(axis, Range) else len(axis) for axis in self.axes.values())

    def point(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return complete({**self.fixed, **values})

    def values(self, name: str) -> tuple[Any, ...]:
        """The values that are listed, fixed or the default; none for a range, or a setting that the method lacks."""
        if name in self.axes:
            return axis if isinstance(axis := self.axes[name], tuple) else ()
        settings = self.point({}) | self.fixed
        return (settings[name],) if name in settings else ()

    def grid(self) -> Iterator[dict[str, Any]]:
        """Every point; a range stands for its ends and its middle."""
        lists = [tuple(map(axis.at, (0, 0.5, 1))) if isinstance(axis, Range) else axis for axis in self.axes.values()]
        return (self.point(dict(zip(self.axes, values, strict=True))) for values in product(*lists))

    def as_baseline(self) -> "Subspace":
        """What someone who ignored fairness would try of it."""
        plain = self.for_method(BASELINE_METHOD)
        fixed, axes = (
            {name: each for name, each in part.items() if name != "pairing"} for part in vars(plain).values()
        )
        return Subspace(fixed, axes)

    def for_method(self, method: str) -> "Subspace":
        names = METHODS[method].settings_class.names()
        fixed = {name: value for name, value in self.fixed.items() if name in names}
        return Subspace(fixed | {"method": method}, {name: axis for name, axis in self.axes.items() if name in names})


def build_space(model: Mapping[str, Any], space: Mapping[str, Any] | list[dict[str, Any]]) -> list[Subspace]:
    """Check the `model` and `space` sections, and split them by method. Where both have a key, `space` wins."""
    parts: dict[tuple[str | int, ...], Mapping[str, Any]]
    parts = {("space", at): part for at, part in enumerate(space)} if isinstance(space, list) else {("space",): space}
    # The methods come first, since a plug-in brings settings of its own.
    default = _check("method", model.get("method", "wfc"), (), "model", "method")
    methods = {
        where: _listed("method", part.get("method", default), (), *where, "method") for where, part in parts.items()
    }
    named = [*dict.fromkeys(method for own in methods.values() for method in own)]
    known = _classes([*METHODS, default, *named])
    keys = ["method", *dict.fromkeys(key for settings in known for key in settings.names())]
    check_keys(model, keys, "model")
    fixed = {name: _check(name, value, _owners(name, named, [default]), "model", name) for name, value in model.items()}
    subspaces = []
    for where, part in parts.items():
        check_keys(part, keys, *where)
        axes = {
            name: _axis(name, values, _owners(name, methods[where], [default, *named]), *where, name)
            for name, values in part.items()
            if name != "method"
        }
        subspaces += [Subspace(fixed, axes).for_method(method) for method in methods[where]]
    return subspaces


def _classes(methods: Iterable[str]) -> list[type[Settings]]:
    return [METHODS[method].settings_class for method in methods]


def _owners(name: str, trained: Iterable[str], others: Iterable[str]) -> list[type[Settings]]:
    """Whose type and bounds a setting must fit: each method's that is trained with it, or else any that has it."""
    own, rest = (
        [each for each in _classes(methods) if name in each.names()] for methods in (trained, [*others, *METHODS])
    )
    return own or rest[:1]


def _check(name: str, value: Any, owners: Sequence[type[Settings]], *where: str | int) -> Any:
    if isinstance(value, list | dict):
        raise KeyedError(f"should be a single value, not {value!r}; values to search over go under 'space'", *where)
    try:
        if name == "method":
            return _check_method(value)
        return [owner.check(name, value) for owner in owners][-1]
    except ValueError as error:
        raise KeyedError(str(error).removeprefix(f"{name} "), *where) from error


def _check_method(name: Any) -> str:
    """Imports a plug-in, and tries its settings."""
    method = METHODS[name]
    try:
        method.settings_class.pick({})
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"the settings_class of {name!r} must be a dataclass below Settings that gives each field a default, "
            f"a number's through setting(), in a module without `from __future__ import annotations` ({error!r})"
        ) from error
    return name


def _listed(name: str, values: Any, owners: Sequence[type[Settings]], *where: str | int) -> tuple[Any, ...]:
    if isinstance(values, Mapping):
        raise KeyedError("is not a number, so it takes a list and no range", *where)
    values = values if isinstance(values, list | tuple) else [values]
    if not values:
        raise KeyedError("the list is empty", *where)
    return tuple(dict.fromkeys(_check(name, value, owners, *where, index) for index, value in enumerate(values)))


def _axis(name: str, values: Any, owners: Sequence[type[Settings]], *where: str | int) -> Axis:
    if not isinstance(values, Mapping) or any(owner.kind(name) not in (int, float) for owner in owners):
        return _listed(name, values, owners, *where)
    check_keys(values, ["low", "high", "log"], *where)
    if not {"low", "high"} <= set(values) or not isinstance(values.get("log", False), bool):
        raise KeyedError("write a range like {low: 1e-5, high: 1e-2, log: true}", *where)
    low, high = (_check(name, values[end], owners, *where, end) for end in ("low", "high"))
    if low >= high or (values.get("log") and low <= 0):
        raise KeyedError("'low' must be below 'high', and above 0 with 'log'", *where)
    return Range(low, high, log=values.get("log", False), whole=isinstance(low, int))
