"""Finding a class by the name that a search file gives it: built in, installed, or `package.module:Class`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, reduce
from importlib import import_module, metadata
from typing import TypeVar

from fairsearch.errors import InputError, listed, suggest

T = TypeVar("T")

_REFERENCE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class Registry(Mapping[str, type[T]]):
    """The classes of one kind, such as `method`, whose entry points are in the group `fairsearch.methods`.

    Only `registry[name]` and `modules` import a plug-in, and they raise an InputError if that fails. `name in
    registry` looks at the name alone, and iterating gives the built-in names, whatever is installed.
    """

    def __init__(self, kind: str, base: type[T], built_in: Mapping[str, type[T]], *, group: str | None = None) -> None:
        self.kind, self.base, self.group = kind, base, group or f"fairsearch.{kind}s"
        self._built_in = dict(built_in)
        self._imported: dict[str, type[T]] = {}

    def __getitem__(self, name: str) -> type[T]:
        if (reference := self.reference(name)) in self._built_in:
            return self._built_in[reference]
        if reference not in self._imported:
            self._imported[reference] = self._import(reference)
        return self._imported[reference]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (
            name in self._built_in or bool(_REFERENCE.fullmatch(name)) or name in self._installed
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._built_in)

    def __len__(self) -> int:
        return len(self._built_in)

    def names(self) -> list[str]:
        """The short names: built in, and installed."""
        return list(dict.fromkeys([*self._built_in, *self._installed]))

    def reference(self, name: str) -> str:
        """A name that needs no entry point. A worker may have been sent a plug-in's code without its metadata."""
        if name not in self:
            hint = suggest(str(name), self.names())
            raise InputError(f"there is no {self.kind} {name!r}. {hint}")
        if name in self._built_in or ":" in name:
            return name
        first, *others = sorted(self._installed[name])
        if others:
            raise InputError(f"the {self.kind} {name!r} is installed twice. Write one of {listed([first, *others])}.")
        return first

    def reference_of(self, found: type[T]) -> str:
        """The name under which `registry[name]` finds a class."""
        own = (name for name, each in self._built_in.items() if each is found)
        return next(own, f"{found.__module__}:{found.__qualname__}")

    def modules(self, names: Iterable[str]) -> set[str]:
        """The plug-in modules that a process imports to use these names."""
        plugins = [name for name in names if name not in self._built_in and self[name]]
        return {self.reference(name).partition(":")[0] for name in plugins}

    @cached_property
    def _installed(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for entry in metadata.entry_points(group=self.group):
            found.setdefault(entry.name, set()).add(f"{entry.module}:{entry.attr}")
        return found

    def _import(self, reference: str) -> type[T]:
        module, _, name = reference.partition(":")
        if module == "__main__":
            raise InputError(f"workers cannot import the {self.kind} {reference!r}. Move the class to a module.")
        try:
            found: object = reduce(getattr, name.split("."), import_module(module))
        except Exception as error:  # Importing runs the plug-in's own code, which may raise anything.
            absent = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
            hint = " Install its package, or put its folder on PYTHONPATH." if absent else ""
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"cannot import the {self.kind} {reference!r} ({cause}).{hint}") from error
        if not (isinstance(found, type) and issubclass(found, self.base)) or found is self.base:
            raise InputError(
                f"{reference!r} is no {self.kind}: it must be a subclass of fairsearch.plugins.{self.base.__name__}."
            )
        return found
