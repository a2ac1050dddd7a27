"""Files that are whole or absent, the cache folder, and fingerprints."""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsearch.errors import FairsearchError

if TYPE_CHECKING:
    import numpy as np


def cache_folder(name: str) -> Path:
    """The named part of the user's cache, which is safe to delete."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fairsearch"
    return Path(os.environ.get("FAIRSEARCH_CACHE") or default) / name


def write_atomically(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves what was there."""
    partial = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _gathered(content, path.parent) as parts, partial.open("wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FairsearchError(
            f"Cannot write {path}: {error.strerror}. What was saved before is intact; "
            "put that right and run the command again."
        ) from error


@contextmanager
def _gathered(content: bytes | str | Iterable[bytes], folder: Path) -> Iterator[Iterable[bytes]]:
    """A stream may take hours. It waits in a file without a name, so that a killed process leaves nothing."""
    if isinstance(content, bytes | str):
        yield [content.encode(errors="replace") if isinstance(content, str) else content]
        return
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(content)
        file.seek(0)
        yield iter(lambda: file.read(1 << 20), b"")


def build_once(folder: Path, build: Callable[[Path], None]) -> None:
    """Unless `folder` exists, have `build` fill a new one, which gets the name only when it is whole."""
    from filelock import FileLock  # Slow to import, and every command imports this module.

    if folder.is_dir():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = folder.with_suffix(".partial")
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            shutil.rmtree(partial, ignore_errors=True)  # Of a process that was killed.
            partial.mkdir()
            try:
                build(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)


def fingerprint(value: object, *, length: int = 16) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def digest_array(inputs: Iterable[Any]) -> "np.ndarray":
    """Of each text or vector, 16 bytes."""
    import numpy as np  # Every command imports this module.

    return np.fromiter(map(_digest, inputs), "S16", len(inputs) if isinstance(inputs, Sized) else -1)


def _digest(item: Any) -> bytes:
    return hashlib.sha256(item.encode(errors="replace") if isinstance(item, str) else item.tobytes()).digest()[:16]


def fingerprint_files(files: Iterable[Path]) -> str:
    """A hash of the files' contents, whatever their names and order."""
    hashes = []
    for path in files:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return fingerprint(sorted(hashes))
