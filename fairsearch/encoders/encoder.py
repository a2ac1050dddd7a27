"""The frozen `transformers` model that turns texts into vectors."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fairsearch.encoders.files import Recipe, read_recipe
from fairsearch.encoders.loading import find_output_layer, load_classifier, load_encoder
from fairsearch.encoders.pooling import Pooler
from fairsearch.encoders.precision import Precision, set_precision
from fairsearch.errors import InputError
from fairsearch.progress import Progress, silent

Pooling = Literal["mean", "cls", "model", "head"]
"""With `head`, the model is a sequence classifier, and a text's vector is what its output layer reads."""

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
        recipe = read_recipe(folder) if pooling == "model" else Recipe(modes=("mean" if pooling == "mean" else "cls",))
        self.tokenizer, model = (load_classifier if pooling == "head" else load_encoder)(folder)
        if pooling == "head":
            path, self.output_layer = find_output_layer(model)
            model.set_submodule(path, nn.Identity())
        self.tokenizer.padding_side = "right"
        self.model = model.float().eval().to(device)
        set_precision(self.model, precision, device)
        self.pooling, self.precision = pooling, precision
        self.device = device
        self.max_length = min(max_length, _positions(model), self.tokenizer.model_max_length)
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

    def states(self, batch: Mapping[str, Tensor]) -> Tensor:
        """[texts, tokens, width], for `pool`. A classifier has pooled them itself, which leaves one a text."""
        outputs = self.model(**batch)
        return outputs.logits.unsqueeze(1) if self.pooling == "head" else outputs.last_hidden_state

    def _prefix_tokens(self) -> int:
        if not self.prefix:
            return 0
        (ids,) = self.tokenize([""], self.max_length)["input_ids"]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def _encode_batch(self, texts: list[str]) -> np.ndarray:
        batch = self.tokenize(texts, self.max_length, padding=True, return_tensors="pt").to(self.device)
        with torch.inference_mode():
            return self.pool(self.states(batch), batch["attention_mask"]).cpu().numpy()


def _positions(model: Any) -> int:
    """The most tokens that the model has positions for. RoBERTa's family numbers them from after its padding's id."""
    positions = getattr(model.config, "max_position_embeddings", -1)
    if positions <= 0:  # XLNet has -1, for no limit.
        return sys.maxsize
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1
