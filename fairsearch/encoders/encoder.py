"""The frozen `transformers` model that turns texts into vectors."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError

from fairsearch.encoders.files import Recipe, read_recipe
from fairsearch.encoders.pooling import Pooler
from fairsearch.encoders.precision import Precision, set_precision
from fairsearch.errors import InputError, listed
from fairsearch.progress import Progress, silent

Pooling = Literal["mean", "cls", "model"]

_HALVES = ("T5EncoderModel", "DPRContextEncoder")

# Small batches stay in a CPU's cache; a GPU wants large ones.
_BATCH_TOKENS = {"cpu": 2048, "cuda": 32768}


class Encoded(NamedTuple):
    vectors: np.ndarray
    """One float32 row a text, in the texts' order."""
    truncated: np.ndarray
    """Whether each text was cut at the encoder's `max_length`."""


class Encoder:
    """A model in a local folder (see `hub.fetch_model`), with its pooling."""

    def __init__(
        self,
        folder: Path,
        *,
        pooling: Pooling = "mean",
        max_length: int = 128,
        prefix: str | None = None,
        precision: Precision = "float32",
        device: str = "cpu",
    ) -> None:
        recipe = read_recipe(folder) if pooling == "model" else Recipe(modes=(pooling,))
        self.tokenizer, model = _load(folder)
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
        self.tokenizer.padding_side = "right"
        self.model = model.float().eval().to(device)
        set_precision(self.model, precision, device)
        self.pooling, self.precision = pooling, precision
        self.device = device
        positions = getattr(model.config, "max_position_embeddings", -1)  # XLNet has -1, for no limit.
        self.max_length = min(max_length, positions if positions > 0 else max_length, self.tokenizer.model_max_length)
        self.prefix, self.lower_case = recipe.prompt if prefix is None else prefix, recipe.lower_case
        try:
            self.pool = Pooler(recipe, skipped=0 if recipe.pools_prompt else self._prefix_tokens()).to(device)
            self.width = self._encode_batch(["A first text."]).shape[1]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            kind = type(model).__name__
            raise InputError(f"The {kind} in {folder} does not turn a text into a vector: {error}") from error

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> Encoded:
        """Encode in batches of similar length, so that little time goes on padding."""
        vectors = np.empty((len(texts), self.width), np.float32)
        if not texts:
            return Encoded(vectors, np.zeros(0, bool))
        lengths = self.lengths(texts)
        longest_first = np.argsort(-lengths, kind="stable")
        budget = _BATCH_TOKENS.get(self.device, _BATCH_TOKENS["cuda"])
        done = 0
        while done < len(texts):
            rows = longest_first[done : done + max(1, budget // max(1, lengths[longest_first[done]]))]
            vectors[rows] = self._encode_batch([texts[row] for row in rows])
            done += len(rows)
            progress("Encoding", done, len(texts))
        return Encoded(vectors, lengths > self.max_length)

    def lengths(self, texts: Sequence[str]) -> np.ndarray:
        """In tokens. One over `max_length` stands for a text that is cut."""
        tokens = self.tokenize(texts, self.max_length + 1)["input_ids"]
        return np.array([len(ids) for ids in tokens])

    def tokenize(self, texts: Sequence[str], max_length: int, **options: Any) -> Any:
        whole = [(self.prefix + text).lower() if self.lower_case else self.prefix + text for text in texts]
        return self.tokenizer(whole, truncation=True, max_length=max_length, **options)

    def _prefix_tokens(self) -> int:
        if not self.prefix:
            return 0
        (ids,) = self.tokenize([""], self.max_length)["input_ids"]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def _encode_batch(self, texts: list[str]) -> np.ndarray:
        batch = self.tokenize(texts, self.max_length, padding=True, return_tensors="pt").to(self.device)
        with torch.inference_mode():
            return self.pool(self.model(**batch).last_hidden_state, batch["attention_mask"]).cpu().numpy()


def _load(folder: Path) -> tuple[Any, Any]:
    """transformers makes up what it does not find: random weights, and a tokenizer that knows no word."""
    import transformers  # Slow to import, and only those who encode need it.

    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        with _quietly():
            saved_as = (transformers.AutoConfig.from_pretrained(folder, **local).architectures or [""])[0]
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **local)
            # AutoModel would give T5's encoder a random decoder, and read DPR's context encoder as its other half.
            kind = getattr(transformers, saved_as) if saved_as.endswith(_HALVES) else transformers.AutoModel
            model, loaded = kind.from_pretrained(folder, output_loading_info=True, **local)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = "it needs its own code, which is never run" if "trust_remote_code" in str(error) else error
        raise InputError(f"Cannot load the encoder in {folder}: {cause}") from error
    if missing := sorted(name for name in loaded["missing_keys"] if not {"pooler", "decoder"} & set(name.split("."))):
        raise InputError(f"The encoder in {folder} has no weights for {listed(missing, most=3)}; they would be random.")
    if len(tokenizer.get_vocab().keys() - tokenizer.all_special_tokens) < 2:
        raise InputError(f"The encoder in {folder} has no tokenizer. Save it there with `tokenizer.save_pretrained`.")
    if model.config.model_type == "dpr":
        return tokenizer, next(model.children()).bert_model
    return tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model


@contextmanager
def _quietly() -> Iterator[None]:
    """Loading draws a progress bar and reports on unused weights. The caller's settings come back afterwards."""
    from transformers.utils import logging

    with ExitStack() as stack:
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            stack.callback(logging.enable_progress_bar)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield
