"""Warnings that bear on a result. They are logged at once, and kept, so that they reach wherever the result goes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)

_kept: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def warn(message: str) -> None:
    log.warning("%s", message)
    if (kept := _kept.get()) is not None and message not in kept:
        kept.append(message)


@contextmanager
def keeping_warnings() -> Iterator[list[str]]:
    """Yields the list that the block's warnings are added to, whatever the logger's level."""
    token = _kept.set(kept := list[str]())
    try:
        yield kept
    finally:
        _kept.reset(token)
