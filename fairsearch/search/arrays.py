"""The bulky parts of a search folder, which can be trained again: weights, and trainers' states."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from fairsearch.storage import write_atomically

STATE_BYTES = 2_000_000_000
"""For the states of trainings that a strategy may take further."""


class ArrayFolder:
    """A folder with one safetensors file for each configuration and seed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, contents: Mapping[str, bytes], seed: int) -> None:
        for name, content in contents.items():
            write_atomically(self._path(name, seed), content)

    def get(self, name: str, seed: int) -> bytes | None:
        """None if the file is missing or damaged."""
        try:
            content = self._path(name, seed).read_bytes()
            load(content)
        except (OSError, SafetensorError):
            return None
        return content

    def arrays(self, name: str, seed: int) -> dict[str, np.ndarray] | None:
        content = self.get(name, seed)
        return None if content is None else load(content)

    def remove(self, names: Collection[str], seed: int) -> None:
        for name in names:
            self._path(name, seed).unlink(missing_ok=True)

    def keep_only(self, names: Collection[str]) -> None:
        for path in self.folder.glob("*.safetensors"):
            if path.stem.rpartition("-")[0] not in names:
                path.unlink()

    def cap(self, most_bytes: int, *, spare: Collection[tuple[str, int]] = ()) -> None:
        """Remove the oldest files until the rest fit. Those in `spare`, by name and seed, stay and do not count."""
        total, paths = 0, set(self.folder.glob("*.safetensors")) - {self._path(*each) for each in spare}
        for stat, path in sorted(((path.stat(), path) for path in paths), key=lambda file: -file[0].st_mtime):
            total += stat.st_size
            if total > most_bytes:
                path.unlink()

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, name: str, seed: int) -> Path:
        return self.folder / f"{name}-{seed}.safetensors"


def weights_of(folder: Path) -> ArrayFolder:
    return ArrayFolder(folder / "weights")


def states_of(folder: Path) -> ArrayFolder:
    return ArrayFolder(folder / "states")


def words_of(folder: Path) -> ArrayFolder:
    return ArrayFolder(folder / "words")


def demonic_models_of(folder: Path) -> ArrayFolder:
    return ArrayFolder(folder / "demonic")
