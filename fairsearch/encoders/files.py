"""What an encoder's folder holds: its weights, its tokenizer, and the settings of sentence-transformers."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsearch.errors import InputError, listed
from fairsearch.notices import warn
from fairsearch.storage import fingerprint, fingerprint_files

if TYPE_CHECKING:  # An encoder runs without pydantic, as on a bare GPU machine.
    from fairsearch.config.data import EncoderSection

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
"""In the order in which transformers looks for them."""
_SETTINGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("*vocab*", "merges.txt", "bpe.codes", "*.model", "*.spm")
_RECIPE = ("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json")
_OLD_MODES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a text goes in, and how its tokens' states become one vector."""

    modes: tuple[str, ...]
    layers: tuple[tuple[str, Path], ...] = ()
    """After pooling: each `Dense` or `Normalize`, with its folder."""
    prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False


def read_recipe(folder: Path) -> Recipe:
    """The maker's own."""
    kinds = [kind for kind, _ in _modules(folder)]
    if kinds[:2] != ["Transformer", "Pooling"] or not set(kinds[2:]) <= {"Dense", "Normalize"}:
        raise InputError(
            f"`pooling: model` runs sentence-transformers' Transformer, Pooling, Dense and Normalize, and {folder} has "
            f"{listed(kinds) or 'no modules.json'}. Choose mean or cls."
        )
    if lacks_modules(folder):
        raise InputError(f"{folder} lacks files of the modules that its modules.json lists.")
    _, (_, place), *layers = _modules(folder)
    pooling = read_json(place / "config.json")
    return Recipe(
        modes=_modes(pooling),
        layers=tuple(layers),
        prompt=_prompt(folder),
        pools_prompt=pooling.get("include_prompt", True),
        lower_case=read_json(folder / "sentence_bert_config.json").get("do_lower_case", False),
    )


def lacks_modules(folder: Path) -> bool:
    return any(
        not (place / "config.json").is_file() or (kind == "Dense" and not weight_files(place))
        for kind, place in _modules(folder)
        if kind in ("Pooling", "Dense")
    )


def warn_of_other_settings(folder: Path, encoder: "EncoderSection") -> None:
    """Scaling to unit length is passed over: nearly every model has it, and it changes little for a classifier."""
    name, own = Path(encoder.model).name, []
    for kind, place in _modules(folder)[1:] if encoder.pooling != "model" else ():
        if kind == "Pooling":
            if (settings := read_json(place / "config.json")) and _modes(settings) != (encoder.pooling,):
                own.append(f"{'+'.join(_modes(settings))} pooling")
        elif kind != "Normalize":
            own.append(f"a {kind} layer")
    if encoder.pooling in ("mean", "cls") and encoder.prefix is None and _prompt(folder):
        own.append(f"the prompt {_prompt(folder)!r}")
    if own:
        warn(f"The encoder {name} was made with {listed(own)}, which is not in use. Set encoder.pooling: model.")
    if encoder.prefix is None and re.search(r"\be5-(small|base|large)", name) and not _prompt(folder):
        warn(f'The encoder {name} was trained with a prefix on every text. Set encoder.prefix: "query: ".')
    saved_as = "".join(read_json(folder / "config.json").get("architectures") or ())
    if encoder.pooling == "cls" and saved_as.endswith(("CausalLM", "LMHeadModel", "GPT2Model")):
        warn(f"In the encoder {name}, the first token does not stand for the text. Set encoder.pooling: mean.")


def weight_files(folder: Path) -> list[Path]:
    """Those that are loaded. Shards are listed even if they are missing."""
    for file in (folder / name for name in _WEIGHTS):
        if file.is_file():
            shards = read_json(file).get("weight_map", {}).values() if file.suffix == ".json" else ()
            return [file, *(folder / Path(name).name for name in sorted(set(shards)))]
    return []


def used_files(folder: Path, pooling: str) -> list[Path]:
    """Those that decide the vectors. A download may hold more, depending on the library that made it."""
    vocabulary = ("tokenizer.json",) if (folder / "tokenizer.json").is_file() else _VOCABULARIES
    patterns = [*_SETTINGS, *vocabulary, *(_RECIPE if pooling == "model" else ())]
    files = [*weight_files(folder), *(file for pattern in patterns for file in folder.glob(pattern))]
    for _, place in _modules(folder)[1:] if pooling == "model" else ():
        files += [place / "config.json", *weight_files(place)]
    return sorted({file for file in files if file.is_file()})


def encoder_fingerprint(folder: Path, encoder: "EncoderSection") -> str:
    """The same wherever the model is, and whoever downloaded it."""
    files = used_files(folder, encoder.pooling)
    if (folder / "tokenizer_config.json") in files and (folder / "tokenizer.json") in files:
        # These two only repeat the others, and not every library fetches them.
        files = [file for file in files if file.name not in ("special_tokens_map.json", "added_tokens.json")]
    return fingerprint([fingerprint_files(files), encoder.prefix])


def read_json(file: Path) -> Any:
    """Empty if there is no such file."""
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"{file} is damaged: {error}") from error


def _modules(folder: Path) -> list[tuple[str, Path]]:
    modules = read_json(folder / "modules.json")
    return [(module["type"].rpartition(".")[2], folder / Path(module["path"]).name) for module in modules]


def _modes(pooling: dict[str, Any]) -> tuple[str, ...]:
    old = [mode for key, mode in _OLD_MODES.items() if pooling.get(f"pooling_mode_{key}")]
    modes = pooling.get("pooling_mode") or old or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def _prompt(folder: Path) -> str:
    settings = read_json(folder / "config_sentence_transformers.json")
    return (settings.get("prompts") or {}).get(settings.get("default_prompt_name")) or ""
