"""An empty MLflow database in the cache. MLflow makes one by replaying all its migrations, which takes seconds."""

import sqlite3
import time
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path

from fairsearch.errors import FairsearchError
from fairsearch.storage import cache_folder, write_atomically


def keep_blank(database: Path) -> None:
    """`database` is one that MLflow has just made."""
    with suppress(FairsearchError, OSError):
        write_atomically(_blank(), database.read_bytes())


def copy_blank(database: Path) -> bool:
    """Whether there was a sound one to copy."""
    with suppress(FairsearchError, OSError, sqlite3.Error):
        database.write_bytes(_blank().read_bytes())
        with closing(sqlite3.connect(database)) as connection, connection:
            # MLflow's `Default` experiment names the folder in which it was made.
            connection.execute(
                "UPDATE experiments SET artifact_location = ?1, creation_time = ?2, last_update_time = ?2",
                (str(Path.cwd() / "mlruns/0"), int(time.time() * 1000)),
            )
            if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return True
    database.unlink(missing_ok=True)
    return False


def _blank() -> Path:
    return cache_folder("mlflow") / f"blank-{metadata.version('mlflow')}.db"
