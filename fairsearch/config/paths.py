"""Finding shipped files, and making the paths inside a file absolute."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from fairsearch.errors import InputError, suggest

log = logging.getLogger(__name__)

_PATHS = {"path", "train", "validation", "test", "corpus", "answers"}
_PATHS_OR_NAMES = {"model", "encoder", "vectors", "tagger"}
_SCHEME = re.compile(r"[a-z]{2,}:")


def shipped_folder(name: str) -> Path:
    """`search_spaces` or `clusters`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "shipped" / name if (package / "shipped").is_dir() else package.parent / name


def find_file(path: str | Path, kind: str) -> Path:
    """`path` if it is on disk, else the shipped file of that name."""
    path = Path(path).expanduser()
    if path.exists():
        return path
    shipped = shipped_folder(kind) / path.name
    if str(path.parent) in (".", kind) and shipped.is_file():
        log.info("%s is not on disk; using the shipped %s/%s.", path, kind, path.name)
        return shipped
    known = sorted({file.name for folder in (path.parent, shipped.parent) for file in folder.glob("*.yaml")})
    raise InputError(f"There is no file {path}, and none of that name is shipped. {suggest(path.name, known)}")


def anchor(value: Any, folder: Path, key: str = "") -> Any:
    """A copy of `value`, found under `key`, with the paths in it taken as relative to `folder`."""
    if isinstance(value, dict) and key != "map":
        return {name: anchor(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [anchor(item, folder, key) for item in value]
    if not isinstance(value, str | Path) or not value or _SCHEME.match(str(value)):
        return value
    path = os.path.normpath(folder.absolute() / Path(value).expanduser())
    is_vector_file = key == "embedding" and path.endswith((".npy", ".npz"))
    is_file = is_vector_file or (key == "swaps" and Path(path).is_file())  # A folder may have a built-in set's name.
    return path if key in _PATHS or is_file or (key in _PATHS_OR_NAMES and Path(path).exists()) else value
