"""Tables that are a folder: what Hugging Face's `save_to_disk` writes, and partitions such as `gender=F/`."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from fairsearch.errors import InputError, listed

log = logging.getLogger(__name__)

_SPLITS = ("train", "validation", "test")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_in(folder: Path) -> list[tuple[Path, str]]:
    """In the order of their rows, each with its split, which is blank unless the folder has several."""
    if (folder / "dataset_dict.json").is_file():
        splits = json.loads((folder / "dataset_dict.json").read_bytes())["splits"]
        if len(splits) > 1:
            check_split_names(splits, str(folder), example=str(folder / splits[0]))
        return [(path, split * (len(splits) > 1)) for split in splits for path in _shards(folder / split)]
    if (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file():
        return [(path, "") for path in _shards(folder)]
    parts = _parts(folder)
    if not parts or not all(_is_part(path.relative_to(folder)) for path in parts):
        suffix = parts[0].suffix if parts else ".csv"
        raise InputError(f"{folder} is a folder. Name a file, or several with a pattern such as {folder}/*{suffix}.")
    return [(path, "") for path in parts]


def partition_of(path: Path, source: str) -> dict[str, str | None]:
    """The columns that the names of a file's folders stand for. Folders that `source` spells out are none."""
    pairs = [name.split("=", 1) for name in path.parent.parts if "=" in name and name not in Path(source).parts]
    return {unquote(title): None if value == _NO_VALUE else unquote(value) for title, value in pairs}


def check_split_names(splits: Sequence[str], name: str, *, example: str) -> None:
    """Rows of a split with another name would be trained on."""
    if others := [repr(split) for split in splits if split not in _SPLITS]:
        raise InputError(
            f"{name} has the split {listed(others)}, which is not train, validation or test. Give one split, such as "
            f"{example}; a search file takes one for each of data.train, data.validation and data.test."
        )
    log.info("%s has the splits %s. All are read, and the column 'split' tells them apart.", name, listed(splits))


def _shards(folder: Path) -> list[Path]:
    """Other Arrow files lie beside them: what `map` and `filter` have cached."""
    return [folder / shard["filename"] for shard in json.loads((folder / "state.json").read_bytes())["_data_files"]]


def _parts(folder: Path) -> list[Path]:
    """Without the marks and checksums that Spark leaves."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "_")))
    return [path for entry in entries for path in (_parts(entry) if entry.is_dir() and "=" in entry.name else [entry])]


def _is_part(path: Path) -> bool:
    """A folder of `train.parquet` and `test.parquet` is not one table."""
    return len(path.parts) > 1 or path.name.startswith(("part-", "part."))
