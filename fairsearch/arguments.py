"""A wrong argument to a public function raises `InputError`, not whatever it happens to break.

pydantic's `validate_call` would refuse what callers pass and works, such as any `os.PathLike`. It also needs the types
of `audit` at once, which imports torch, and checks an iterable's items only when the function reads them.
"""

import inspect
import numbers
import os
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin

from fairsearch.errors import FairsearchError, InputError

_ALSO = {int: numbers.Integral, float: numbers.Real, Path: os.PathLike}


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """Types are looked at only after a failure, so that whatever acts like the right type keeps working."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(function)
        given = signature.bind(*args, **kwargs).arguments
        try:
            return function(*args, **kwargs)
        except FairsearchError:
            raise
        except (TypeError, AttributeError, ValueError) as error:
            for name, values in given.items():
                parameter = signature.parameters[name]
                for value in values if parameter.kind == parameter.VAR_POSITIONAL else [values]:
                    if not _fits(value, parameter.annotation):
                        wanted = inspect.formatannotation(parameter.annotation)
                        raise InputError(
                            f"{function.__name__}: {name} should be {wanted}, not {value!r:.60}."
                        ) from error
            raise

    call.__module__ = "fairsearch"  # Where pickle finds it.
    return call


def _fits(value: Any, hint: Any) -> bool:
    kind = get_origin(hint) or hint
    if kind in (Union, UnionType):
        return any(_fits(value, each) for each in get_args(hint))
    if kind in (Any, inspect.Parameter.empty) or not isinstance(kind, type) or getattr(kind, "_is_protocol", False):
        return True
    if kind in (Iterable, Sequence) and isinstance(value, list | tuple):
        return all(_fits(item, each) for item in value for each in get_args(hint))
    return isinstance(value, _ALSO.get(kind, kind))
