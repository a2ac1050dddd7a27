"""Models and data sets from the Hugging Face hub. A cached model is used without a word to the network."""

import logging
import os
from pathlib import Path

from fairsearch.encoders.files import lacks_modules, weight_files
from fairsearch.errors import InputError, UnavailableError

log = logging.getLogger(__name__)

HUB_DATASETS = "hf://datasets/"
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


def cached_model(model: str, revision: str | None = None) -> Path | None:
    """The folder of a model that is on this machine already, by its path or its name on the hub."""
    if Path(model).is_dir():
        if not (Path(model) / "config.json").is_file():
            raise InputError(f"{model} is not a transformers model: it has no config.json.")
        return Path(model)
    _keep_quiet()
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(model, "config.json", revision=revision)
    except HFValidationError as error:
        raise InputError(f"{model!r} is neither a folder nor a model's name.") from error
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    has_tokenizer = any(any(folder.glob(name)) for name in ("tokenizer.json", "vocab.*", "*.model"))
    weights = weight_files(folder)
    return folder if has_tokenizer and weights and all(file.is_file() for file in weights) else None


def fetch_model(model: str, revision: str | None = None, pooling: str = "mean") -> Path:
    """The folder of a model, which is downloaded if need be. Only safetensors weights are taken."""
    if folder := cached_model(model, revision):
        if Path(model).is_dir() or pooling != "model" or not lacks_modules(folder):
            return folder
        revision = folder.name  # The rest of the same commit.
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import GatedRepoError

    log.info("Downloading %s; later runs use the cached copy.", model)
    try:
        # Of the subfolders, only sentence-transformers' own, such as 1_Pooling.
        others = "[!0-9]*/*"
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=_MODEL_FILES, ignore_patterns=others))
    except GatedRepoError as error:
        raise UnavailableError(
            f"The model {model!r} is gated. Accept its terms on its page, then run `hf auth login` or set HF_TOKEN."
        ) from error
    except Exception as error:  # The hub's client lets several HTTP libraries' errors through.
        raise UnavailableError(
            f"Cannot download the model {model!r} ({_first_line(error)}). Check its name and the network, "
            "or give the path of a folder that holds it."
        ) from error
    if not any(folder.glob("*.safetensors")):
        raise UnavailableError(f"The model {model!r} has no safetensors weights. Give a folder that holds it.")
    return folder


def fetch_dataset_files(uri: str) -> list[Path]:
    """Download the files that `hf://datasets/OWNER/NAME[@REVISION]/GLOB` matches."""
    parts = uri.removeprefix(HUB_DATASETS).split("/", 2)
    if len(parts) < 3:
        raise InputError(f"{uri} names no file; write {HUB_DATASETS}OWNER/NAME/data/train-*.")
    owner, (name, _, revision), pattern = parts[0], parts[1].partition("@"), parts[2]
    _keep_quiet()
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            f"{owner}/{name}", repo_type="dataset", revision=revision or None, allow_patterns=pattern
        )
    except Exception as error:
        raise InputError(f"Cannot download {uri} ({_first_line(error)}).") from error
    return sorted(path for path in Path(folder).glob(pattern) if path.is_file())


def _keep_quiet() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
