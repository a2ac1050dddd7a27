"""The settings that every method has, and how a method declares its own.

A configuration's id is a hash of the settings that differ from their defaults. A default therefore never
changes, and a new setting's default is the behaviour from before it existed.
"""

import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from typing import Any, Literal, Self

import numpy as np

from fairsearch.training.problem import LABELS, demonic_source


def setting(default: Any, *, least: float | None = None, most: float = math.inf, own: bool = False) -> Any:
    """A number's default and bounds; without `least` it must be positive.

    The members of a pack may differ in an `own` setting, and in no other.
    """
    return field(default=default, metadata={"least": least, "most": most, "own": own})


@dataclass(frozen=True, kw_only=True)
class Settings:
    lr: float = setting(1e-4, own=True)
    """Adam's learning rate for the classifier."""
    epochs: int = setting(200, most=1_000_000)
    n_d: int = setting(20, most=10_000)
    """Classifier steps in an epoch."""
    batch_size: int = setting(128, least=2, most=65_536)
    hidden: int = setting(300, most=16_384)
    """The width of the classifier's hidden layers."""
    hidden_layers: int = setting(2, least=0, most=16)
    """0 is a linear classifier, whose logits then stand in for its last hidden layer."""
    standardise: bool = False
    """Centre and scale each input by the training rows."""
    weight_decay: float = setting(0.0, least=0, own=True)
    """An L2 penalty on the classifier's weights, as in `torch.optim.Adam`; biases are spared."""
    pairing: float = setting(0.0, least=0, own=True)
    """The weight of the squared difference between the scores of a text and of its swap; see `pairing`."""
    hold: float = setting(0.0, least=0, own=True)
    """In a repair, the weight of the squared difference from the classifier's own scores; see `repair`."""
    dropout: float = setting(0.0, least=0, most=0.9)
    """The share of a training row's inputs that is set to zero."""
    schedule: Literal["constant", "linear"] = "constant"
    """`linear` lets the classifier's learning rate fall to zero at the last epoch."""
    class_weights: Literal["none", "balanced"] = "none"
    """`balanced` gives every class the same weight in the loss."""
    eval_every: int = setting(10)
    """Epochs between evaluations on validation; the last epoch is always evaluated."""
    patience: int = setting(0, least=0)
    """Evaluations without a better checkpoint or better performance that end a training; 0 is never."""
    encoder: str = ""
    """The model that gives the vectors, if it is not `encoder.model`."""

    def __post_init__(self) -> None:
        for name in self.names():
            value = getattr(self, name)
            check = self._check_once if isinstance(value, int | float | str) else self.check
            object.__setattr__(self, name, check(name, value))

    @classmethod
    @lru_cache(maxsize=4096, typed=True)
    def _check_once(cls, name: str, value: float | str) -> Any:
        """A grid has few values, and many configurations."""
        return cls.check(name, value)

    @classmethod
    @cache
    def _declared(cls) -> dict[str, tuple[Any, Mapping[str, Any]]]:
        return {entry.name: (entry.type, entry.metadata) for entry in fields(cls)}

    @classmethod
    def names(cls) -> list[str]:
        return list(cls._declared())

    @classmethod
    def kind(cls, name: str) -> Any:
        """The type of a setting."""
        return cls._declared()[name][0]

    @classmethod
    def check(cls, name: str, value: Any) -> Any:
        """`value` as the setting's type, or a ValueError that says what it should be."""
        kind, bounds = cls._declared()[name]
        if choices := typing.get_args(kind):
            if value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
            return value
        if kind is str:
            return str(value)
        value = value.item() if isinstance(value, np.generic) else value
        if kind is bool:
            if not isinstance(value, bool):
                raise ValueError(f"{name} must be true or false, not {value!r}")
            return value
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
            raise ValueError(f"{name} must be a number, not {value!r}")
        if kind is int and value != int(value):
            raise ValueError(f"{name} must be a whole number, not {value!r}")
        if bounds["least"] is None and value <= 0:
            raise ValueError(f"{name} must be above 0, not {value!r}")
        if bounds["least"] is not None and value < bounds["least"]:
            raise ValueError(f"{name} must be at least {bounds['least']}, not {value!r}")
        if value > bounds["most"]:
            raise ValueError(f"{name} must be at most {bounds['most']:,}, not {value!r}")
        return kind(value)

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """The settings among `values` that this method has."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    def used(self) -> dict[str, Any]:
        """The settings that have an effect."""
        idle = {"hidden": not self.hidden_layers} | {
            key: not getattr(self, key) for key in ("encoder", "pairing", "hold")
        }
        return {name: getattr(self, name) for name in self.names() if not idle.get(name)}

    @property
    def source(self) -> str:
        """Of the groups that the method reads; see `Split.sources`."""
        return LABELS

    def shared(self) -> dict[str, Any]:
        """What the members of a pack must agree on."""
        declared = self._declared()
        return {name: value for name, value in self.used().items() if not declared[name][1].get("own")}

    def steps(self) -> int:
        """Optimiser steps in an epoch, by which strategies count cost."""
        return self.n_d


@dataclass(frozen=True, kw_only=True)
class GroupSettings(Settings):
    """For the methods that need a group for the training rows."""

    groups: Literal["labels", "demonic", "estimated"] = "labels"
    """The sensitive label; the demonic model's guess; or the label where there is one, else the fitted guess."""
    demonic: str = "default"
    """Which of `demonic.sources` guesses."""

    @property
    def source(self) -> str:
        return demonic_source(self.demonic) if self.groups == "demonic" else self.groups

    def used(self) -> dict[str, Any]:
        used = super().used()
        if self.groups != "demonic":
            del used["demonic"]
        return used
