"""Writing a model's folder, which is also an MLflow pyfunc model. Nothing in it is a pickle."""

import json
import platform
import secrets
import shutil
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from fairsearch.config.document import to_yaml
from fairsearch.encoders.files import used_files
from fairsearch.encoders.pooling import load_weights
from fairsearch.errors import FairsearchError, InputError
from fairsearch.serving.model import DESCRIPTION, ENCODER

# What the copy of fairsearch in the model imports in order to predict.
_LIBRARIES = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "safetensors", "torch", "transformers")
_PACKAGES = ("config", "data", "encoders", "metrics", "predictors", "serving", "tables", "training")


def check_destination(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Remove it, or choose another folder for the model.")


def write_model(
    folder: Path, description: dict[str, Any], *, card: str, arrays: Mapping[str, bytes], encoder: Path | None
) -> None:
    """The folder appears only when it is whole. `arrays` are safetensors files, by name."""
    partial = folder.absolute().with_name(f".{secrets.token_hex(4)}.partial")
    try:
        partial.mkdir(parents=True)
        (partial / DESCRIPTION).write_text(json.dumps(description, indent=1))
        (partial / "README.md").write_text(card, encoding="utf-8")
        for name, content in arrays.items():
            (partial / name).write_bytes(content)
        if encoder:
            _copy_encoder(encoder, partial / ENCODER, description["encoder"]["pooling"])
        _write_mlflow_files(partial)
        partial.replace(folder)
    except OSError as error:
        raise FairsearchError(f"Cannot write the model to {folder}: {error.strerror}.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _copy_encoder(source: Path, target: Path, pooling: str) -> None:
    for file in used_files(source, pooling):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        if not file.name.startswith("pytorch_model"):
            shutil.copyfile(file, copy)
        elif not (converted := copy.with_name("model.safetensors")).exists():
            weights = {name: values.contiguous().clone() for name, values in load_weights(file.parent).items()}
            save_file(weights, converted, {"format": "pt"})


def _write_mlflow_files(folder: Path) -> None:
    """fairsearch is on no package index, so the model carries the code that predicts."""
    source, copy = Path(__file__).parents[1], folder / "code" / "fairsearch"
    for file in [*source.glob("*.py"), *(file for package in _PACKAGES for file in (source / package).rglob("*.py"))]:
        (copy / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy / file.relative_to(source))
    versions = {name: metadata.version(name).partition("+")[0] for name in _LIBRARIES}
    (folder / "requirements.txt").write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
    python = platform.python_version()
    environment = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    (folder / "python_env.yaml").write_text(to_yaml(environment))
    conda = {"name": "fairsearch-model", "dependencies": [f"python={python}", "pip", {"pip": ["-r requirements.txt"]}]}
    (folder / "conda.yaml").write_text(to_yaml(conda))
    flavour = {"loader_module": "fairsearch.serving.pyfunc", "code": "code", "python_version": python}
    flavour_env = {"env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"}}
    manifest = {
        "flavors": {"python_function": flavour | flavour_env},
        "mlflow_version": versions["mlflow"],
        "model_uuid": secrets.token_hex(16),
    }
    (folder / "MLmodel").write_text(to_yaml(manifest))
