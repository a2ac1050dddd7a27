"""Writing a model's folder. Nothing in it is a pickle."""

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from fairsearch.encoders.files import used_files
from fairsearch.encoders.pooling import load_weights
from fairsearch.errors import FairsearchError, InputError
from fairsearch.serving.model import DESCRIPTION, ENCODER


def check_destination(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Remove it, or choose another folder for the model.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A place to write in, which becomes `folder` only when it is whole."""
    partial = folder.absolute().with_name(f".{secrets.token_hex(4)}.partial")
    try:
        partial.mkdir(parents=True)
        yield partial
        partial.replace(folder)
    except OSError as error:
        raise FairsearchError(f"Cannot write the model to {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_model(
    folder: Path, description: dict[str, Any], *, card: str, arrays: Mapping[str, bytes], encoder: Path | None
) -> None:
    """`arrays` are safetensors files, by name."""
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1))
    (folder / "README.md").write_text(card, encoding="utf-8")
    for name, content in arrays.items():
        (folder / name).write_bytes(content)
    if encoder:
        _copy_encoder(encoder, folder / ENCODER, description["encoder"]["pooling"])


def _copy_encoder(source: Path, target: Path, pooling: str) -> None:
    for file in used_files(source, pooling):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        if not file.name.startswith("pytorch_model"):
            shutil.copyfile(file, copy)
        elif not (converted := copy.with_name("model.safetensors")).exists():
            weights = {name: values.contiguous().clone() for name, values in load_weights(file.parent).items()}
            save_file(weights, converted, {"format": "pt"})
