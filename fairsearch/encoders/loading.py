"""Loading a `transformers` model from a folder: whole, quietly, and without any code of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from torch import nn

from fairsearch.encoders.files import read_json
from fairsearch.errors import InputError, listed

_HALVES = ("T5EncoderModel", "DPRContextEncoder")
_UNUSED_BY_AN_ENCODER = {"pooler", "decoder"}


def load_encoder(folder: Path) -> tuple[Any, Any]:
    """The tokenizer, and the part of the model that gives each token's state."""
    tokenizer, model = _load(folder, "AutoModel", _UNUSED_BY_AN_ENCODER)
    if model.config.model_type == "dpr":
        return tokenizer, next(model.children()).bert_model
    return tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model


def load_classifier(folder: Path) -> tuple[Any, Any]:
    """The tokenizer, and a sequence classifier with its head."""
    saved_as = read_json(folder / "config.json").get("architectures") or ["ForSequenceClassification"]
    if not saved_as[0].endswith("ForSequenceClassification"):
        raise InputError(f"The model in {folder} is a {saved_as[0]}, not a classifier of whole texts.")
    tokenizer, model = _load(folder, "AutoModelForSequenceClassification", set())
    if model.config.pad_token_id is None:  # GPT-2 finds a text's last token by it.
        model.config.pad_token_id = tokenizer.pad_token_id
    return tokenizer, model


def find_output_layer(classifier: Any) -> tuple[str, nn.Linear]:
    """The linear layer that gives a classifier's scores, and its path. Every architecture makes it last."""
    linear = [(path, module) for path, module in classifier.named_modules() if isinstance(module, nn.Linear)]
    if not linear or linear[-1][1].out_features != classifier.config.num_labels:
        raise InputError(f"A {classifier.config.model_type} classifier does not end in a linear layer.")
    return linear[-1]


def _load(folder: Path, auto_class: str, unused: set[str]) -> tuple[Any, Any]:
    """transformers makes up what it does not find: random weights, and a tokenizer that knows no word."""
    import transformers  # Slow to import, and only those who encode need it.

    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        with quietly():
            saved_as = (transformers.AutoConfig.from_pretrained(folder, **local).architectures or [""])[0]
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **local)
            # AutoModel would give T5's encoder a random decoder, and read DPR's context encoder as its other half.
            kind = getattr(transformers, saved_as if saved_as.endswith(_HALVES) else auto_class)
            model, loaded = kind.from_pretrained(folder, output_loading_info=True, **local)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = "it needs its own code, which is never run" if "trust_remote_code" in str(error) else error
        raise InputError(f"Cannot load the model in {folder}: {cause}") from error
    if missing := sorted(name for name in loaded["missing_keys"] if not unused & set(name.split("."))):
        raise InputError(f"The model in {folder} has no weights for {listed(missing, most=3)}; they would be random.")
    if len(tokenizer.get_vocab().keys() - tokenizer.all_special_tokens) < 2:
        raise InputError(f"The model in {folder} has no tokenizer. Save it there with `tokenizer.save_pretrained`.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer, model


@contextmanager
def quietly() -> Iterator[None]:
    """transformers draws progress bars and reports on unused weights. The caller's settings come back afterwards."""
    from transformers.utils import logging

    with ExitStack() as stack:
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            stack.callback(logging.enable_progress_bar)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield
