"""Values and files that many jobs read.

A value is written once to the driver's scratch folder, from where local workers map it. For a joined cluster, the
host copies it to Ray's object store, so that other nodes need no shared file system. What does not fit there, Ray keeps
in a file on each node, which it maps likewise.
"""

import os
import pickle
import secrets
import shutil
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from fairsearch.errors import FairsearchError
from fairsearch.spool import Mapped, slices
from fairsearch.storage import build_once, cache_folder, fingerprint, fingerprint_files

_LARGE_BYTES, _PIECE_BYTES = 1 << 16, 1 << 25

REMOTE: dict[str, Callable[[], list[np.ndarray]]] = {}
"""On a joined cluster's worker, what fetches the parts of the value with each key."""


@dataclass(frozen=True)
class Stored:
    """Large NumPy arrays in the value are mapped, read-only, by all workers of a node."""

    folder: Path

    @classmethod
    def of(cls, value: object, scratch: Path) -> "Stored":
        """The files last as long as the returned object."""
        large: list[memoryview] = []

        def stays_in_pickle(part: pickle.PickleBuffer) -> bool:
            if not (is_small := len(part.raw()) < _LARGE_BYTES):
                large.append(part.raw())
            return is_small

        def write(folder: Path) -> None:
            for number, part in enumerate([cloudpickle.dumps(value, 5, stays_in_pickle), *large]):
                with (folder / str(number)).open("wb") as file:
                    for piece in slices(len(part), _PIECE_BYTES):
                        file.write(part[piece])
                        Mapped(part).unload()

        stored = cls(scratch / f"{secrets.token_hex(8)}.shared")
        try:
            build_once(stored.folder, write)
        except OSError as error:
            raise FairsearchError(
                f"Cannot write to {scratch}: {error.strerror}. Make room, and run it again."
            ) from error
        weakref.finalize(stored, shutil.rmtree, stored.folder, ignore_errors=True)
        return stored

    @property
    def key(self) -> str:
        return self.folder.name

    def parts(self) -> list[np.ndarray]:
        files = sorted(self.folder.iterdir(), key=lambda file: int(file.name))
        return [np.asarray(np.memmap(file, mode="r")) for file in files]

    def get(self) -> Any:
        rest, *large = self.parts() if os.access(self.folder, os.R_OK) else REMOTE[self.key]()
        return pickle.loads(rest.data, buffers=large)


@dataclass(frozen=True)
class StoredPath:
    files: Stored
    name: str
    key: str
    """Of the content, so that a node unpacks it once for all searches."""

    @classmethod
    def of(cls, path: Path, scratch: Path) -> "StoredPath":
        found = (
            path.rglob("*") if path.is_dir() else (file for file in path.parent.iterdir() if _belongs_to(file, path))
        )
        files = {
            str(file.relative_to(path.parent)): file for file in found if file.is_file() and not _is_spare_weights(file)
        }
        key = fingerprint({name: fingerprint_files([file]) for name, file in files.items()})
        contents = {name: np.fromfile(file, np.uint8) for name, file in files.items()}
        return cls(Stored.of(contents, scratch), path.name, key)

    def get(self) -> Path:
        folder = cache_folder("shared") / self.key
        build_once(folder, self._unpack)
        return folder / self.name

    def _unpack(self, folder: Path) -> None:
        for name, content in self.files.get().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True, mode=0o755)
            content.tofile(folder / name)


def source_paths(modules: Iterable[str]) -> list[str]:
    """The folder or file of each module's top-level package."""
    packages = map(import_module, dict.fromkeys(name.partition(".")[0] for name in modules))
    return [path for package in packages for path in getattr(package, "__path__", [package.__file__])]


def _belongs_to(file: Path, path: Path) -> bool:
    """gensim keeps a large model's arrays beside it, in files whose names start with the model's."""
    return file == path or (file.name.startswith(f"{path.name}.") and file.suffix == ".npy")


def _is_spare_weights(file: Path) -> bool:
    """A model's folder may hold its weights in several formats."""
    return file.suffix in (".onnx", ".h5", ".msgpack", ".ot")
