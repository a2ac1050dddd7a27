"""Fields that show typed records as plain values, which callers may also give, set and edit."""

from typing import Any, Generic, TypeVar

V = TypeVar("V")


class PlainView(Generic[V]):
    """The default of a dataclass field `x`: its value is what the method `_x` gives, unless the caller gave one.

    An edit in place lasts until the records change. `dataclasses.replace` gives every field, so its copy no longer
    follows the records; `copy.copy` keeps following them.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: V) -> None:
        if value is not self:
            vars(instance)[self._name] = value

    def __get__(self, instance: object, owner: type) -> V:
        if instance is None:
            return self  # type: ignore[return-value]
        held: dict[str, Any] = vars(instance)
        if self._name in held:
            return held[self._name]
        make, key = getattr(instance, f"_{self._name}"), f"_{self._name}_shown"
        current = make()
        if key not in held or held[key][0] != current:
            held[key] = (current, make())
        return held[key][1]
