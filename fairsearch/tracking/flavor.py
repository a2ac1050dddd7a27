"""What makes an exported model's folder an MLflow pyfunc model."""

import os
import shutil
from importlib import metadata
from pathlib import Path

from fairsearch.serving import fairsearch_model
from fairsearch.tracking.store import quieten

# What fairsearch imports in order to predict.
_LIBRARIES = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "safetensors", "torch", "transformers")


def save_flavor(folder: Path) -> None:
    """Into a new folder. fairsearch is on no package index, so the model carries a copy of it."""
    quieten()
    os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")  # Or the model takes along the current folder's project.
    import mlflow.pyfunc

    loader = Path(fairsearch_model.__file__)
    pins = [f"{name}=={metadata.version(name).partition('+')[0]}" for name in _LIBRARIES]
    mlflow.pyfunc.save_model(str(folder), loader_module=loader.stem, code_paths=[str(loader)], pip_requirements=pins)
    unused = shutil.ignore_patterns("__pycache__", "shipped")
    shutil.copytree(loader.parents[1], folder / fairsearch_model.CARRIED / "fairsearch", ignore=unused)
