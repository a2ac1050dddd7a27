"""The folder for Ray's sockets and logs. One that outlives its command and its watchdog goes with the next command."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _LOCK, _MARK = "fairsearch-", "in-use.lock", "fairsearch-scratch"
# Ray's sockets lie some 70 characters below its folder, and a socket's path may have about 104.
_LONGEST_PARENT = 16


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_PARENT else "/tmp")
    remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(folder / _LOCK):
            (folder / _MARK).touch()  # Only under the lock, so that a new folder never looks abandoned.
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """Remove this user's folders whose command has ended without doing so: the system has freed their lock."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Another user's, in use, or gone by now.
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink() and (folder / _MARK).is_file():
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder)
