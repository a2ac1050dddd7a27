"""YAML as plain values that remember their lines, and errors that point at them."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError, nodes
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.representer import SafeRepresenter

from fairsearch import limits
from fairsearch.config.section import KeyedError, Section
from fairsearch.decoding import decode
from fairsearch.errors import InputError

Keys = tuple[str | int, ...]
S = TypeVar("S", bound=Section)

_STANDARD = "tag:yaml.org,2002:"


@dataclass
class Document:
    name: str
    values: dict[str, Any]
    origins: dict[Keys, str] = field(default_factory=dict)
    """Where each key was written."""

    def check(self, section: type[S]) -> S:
        """The values as `section`, or an InputError about the first thing that is wrong."""
        try:
            return section.model_validate(self.values)
        except ValidationError as failure:
            raise InputError(self._explain(failure)) from failure

    def _explain(self, failure: ValidationError) -> str:
        # A misspelt key also makes the right one missing; the misspelling says more.
        first, *others = sorted(failure.errors(), key=lambda error: error["type"] == "missing")
        cause, keys = first.get("ctx", {}).get("error"), self._written(first["loc"])
        if isinstance(cause, KeyedError):
            keys, message = self._written((*first["loc"], *cause.keys)), str(cause)
        elif cause is not None:
            message = str(cause)
        elif first["type"] == "missing":
            message = f"{first['loc'][-1]!r} is missing"
        elif first["type"] in ("model_type", "dict_type"):
            message = f"should be keys with values, not {first['input']!r}"
        else:
            # A key that takes several types fails once for each.
            alike = [error for error in (first, *others) if self._written(error["loc"]) == keys]
            wanted = " or ".join(dict.fromkeys(error["msg"].removeprefix("Input should be ") for error in alike))
            verb = "should be " if first["msg"].startswith("Input should be ") else ""
            message = f"{verb}{wanted}, not {first['input']!r}"
        origin = next((self.origins[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.origins), self.name)
        path = ".".join(key for key in keys if isinstance(key, str))
        path = "" if origin == f"--set {path}" else path
        return f"{origin}: {path + ': ' if path else ''}{message}{'' if message.endswith(('.', '?')) else '.'}"

    def _written(self, location: Keys) -> Keys:
        """The part of pydantic's location that the user wrote."""
        keys: list[str | int] = []
        value: Any = self.values
        for key in location:
            in_list = isinstance(value, list) and isinstance(key, int) and key < len(value)
            if in_list or (isinstance(value, Mapping) and key in value):
                keys.append(key)
                value = value[key]
        return tuple(keys)


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > limits.YAML_BYTES:
            raise InputError(f"{path} is over the limit of {limits.YAML_BYTES:,} bytes for a YAML file.")
        text = decode(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    reader = _Reader(str(path))
    values = reader.read(text)
    if not isinstance(values, dict | None):
        raise InputError(f"{path} should hold keys with values, in YAML.")
    return Document(str(path), values or {}, reader.origins)


def parse_value(text: str, name: str) -> Any:
    return _Reader(name).read(text)


def to_yaml(values: Mapping[str, Any]) -> str:
    yaml, out = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style = None
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 100
    yaml.dump(dict(values), out)
    return out.getvalue()


class _Representer(SafeRepresenter):
    def represent_float(self, data: float) -> nodes.ScalarNode:
        """`5.0e-05`, because PyYAML reads `5e-05` as text."""
        node = super().represent_float(data)
        node.value = node.value if "." in node.value else node.value.replace("e", ".0e")
        return node


_Representer.add_representer(float, _Representer.represent_float)


class _Reader:
    """Builds values from YAML 1.2's nodes itself, so that no tag is run and aliases are counted."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.origins: dict[Keys, str] = {}
        self.yaml = YAML(typ="safe", pure=True)
        self.built = 0

    def read(self, text: str) -> Any:
        try:
            # Text pasted from a web page indents with no-break spaces.
            root = self.yaml.compose(text.replace("\xa0", " "))
            return None if root is None else self._build(root, ())
        except MarkedYAMLError as error:
            hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            raise InputError(f"{self.name}:{error.problem_mark.line + 1}: not valid YAML: {problem}.{hint}") from error
        except YAMLError as error:
            raise InputError(f"{self.name}: not valid YAML: {' '.join(str(error).split())}") from error
        except RecursionError as error:
            raise InputError(f"{self.name} is nested more than {limits.YAML_DEPTH} deep.") from error

    def _build(self, node: nodes.Node, keys: Keys) -> Any:
        self.built += 1
        if self.built > limits.YAML_VALUES:
            raise InputError(f"{self.name} has more than {limits.YAML_VALUES:,} values, aliases included.")
        if len(keys) > limits.YAML_DEPTH:
            raise RecursionError
        kind = str(node.tag).removeprefix(_STANDARD)
        if kind == "map" and isinstance(node, nodes.MappingNode):
            return self._mapping(node, keys)
        if kind == "seq" and isinstance(node, nodes.SequenceNode):
            self.origins.update({(*keys, index): self._line(item) for index, item in enumerate(node.value)})
            return [self._build(item, (*keys, index)) for index, item in enumerate(node.value)]
        if kind in ("str", "timestamp", "value") and isinstance(node, nodes.ScalarNode):
            return node.value
        if kind in ("int", "float", "bool", "null"):
            try:
                return self.yaml.constructor.construct_object(node)
            except (ValueError, KeyError) as error:
                raise InputError(f"{self._line(node)}: {node.value!r} is not a valid {kind}.") from error
        raise InputError(f"{self._line(node)}: the tag {node.tag} is not allowed; only plain values are.")

    def _mapping(self, node: nodes.MappingNode, keys: Keys) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = key_node.value
            if not isinstance(key, str):
                raise InputError(f"{self._line(key_node)}: a key should be a single word or number.")
            if key in own:
                first = self.origins[(*keys, key)].rpartition(":")[2]
                raise InputError(f"{self._line(key_node)}: the key {key!r} is repeated; it is first on line {first}.")
            self.origins[(*keys, key)] = self._line(key_node)
            value = self._build(value_node, (*keys, key))
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                own[key] = value
        return merged | own

    def _line(self, node: nodes.Node) -> str:
        return f"{self.name}:{node.start_mark.line + 1}"
