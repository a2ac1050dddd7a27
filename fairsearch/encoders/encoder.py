"""The frozen `transformers` model that turns texts into vectors."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fairsearch.encoders.files import Recipe, read_recipe
from fairsearch.encoders.loading import find_output_layer, load_classifier, load_encoder
from fairsearch.encoders.pieces import Pieces
from fairsearch.encoders.pooling import Pooler
from fairsearch.encoders.precision import Precision, set_precision
from fairsearch.encoders.words import Words
from fairsearch.errors import InputError
from fairsearch.progress import Progress, silent

Pooling = Literal["mean", "cls", "model", "head"]
"""With `head`, the model is a sequence classifier, and a text's vector is what its output layer reads."""
Batch = Mapping[str, Tensor]

# Small batches stay in a CPU's cache; a GPU wants large ones.
_BATCH_TOKENS = {"cpu": 2048, "cuda": 32768}


class Encoded(NamedTuple):
    vectors: np.ndarray
    """One float32 row a text, in the texts' order."""
    truncated: np.ndarray
    """Whether each text was cut at the encoder's `reach`."""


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
        long: Literal["cut", "mean"] = "cut",
        words: Mapping[str, np.ndarray] | None = None,
        device: str = "cpu",
    ) -> None:
        """`words` are the arrays of `Words`, whose features then follow each vector."""
        recipe = read_recipe(folder) if pooling == "model" else Recipe(modes=("mean" if pooling == "mean" else "cls",))
        self.tokenizer, model = (load_classifier if pooling == "head" else load_encoder)(folder)
        if pooling == "head":
            path, self.output_layer = find_output_layer(model)
            model.set_submodule(path, nn.Identity())
        self.tokenizer.padding_side = "right"
        self.model = model.float().eval().to(device)
        set_precision(self.model, precision, device)
        self.pooling, self.precision = pooling, precision
        self.device, self.words = device, Words(words).to(device) if words else None
        self.max_length = min(max_length, _positions(model), self.tokenizer.model_max_length)
        self.prefix, self.lower_case = recipe.prompt if prefix is None else prefix, recipe.lower_case
        self.pieces = self._pieces() if long == "mean" else None
        self.reach = self.pieces.reach if self.pieces else self.max_length
        """The most tokens of a text that are read."""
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
            progress("Encoding texts", done, len(texts))
        return Encoded(vectors, lengths > self.reach)

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids that are read."""
        return self.tokenize(texts, self.reach)["input_ids"]

    def lengths(self, texts: Sequence[str]) -> np.ndarray:
        """In tokens. One over `reach` stands for a text that is cut."""
        tokens = self.tokenize(texts, self.reach + 1)["input_ids"]
        return np.array([len(ids) for ids in tokens])

    def tokenize(self, texts: Sequence[str], max_length: int, **options: Any) -> Any:
        whole = [(self.prefix + text).lower() if self.lower_case else self.prefix + text for text in texts]
        return self.tokenizer(whole, truncation=True, max_length=max_length, **options)

    def states(self, batch: Batch) -> Tensor:
        """[texts, tokens, width], for `pool`. A classifier has pooled them itself, which leaves one a text."""
        outputs = self.model(**batch)
        return outputs.logits.unsqueeze(1) if self.pooling == "head" else outputs.last_hidden_state

    def cut(self, batch: Batch) -> tuple[Batch, Tensor | None]:
        """What the model reads of a batch of texts; see `Pieces.cut`."""
        return self.pieces.cut(batch) if self.pieces else (batch, None)

    def vectors(self, batch: Batch, states: Callable[[Batch], Tensor] | None = None) -> Tensor:
        """[texts, width], from a batch that is padded on the right. `states` stands in for the model's own."""
        pieces, shares = self.cut(batch)
        vectors = self.pool((states or self.states)(pieces), pieces["attention_mask"])
        vectors = vectors if shares is None else shares @ vectors
        if self.words is None:
            return vectors
        return torch.cat([vectors, self.words(batch["input_ids"], batch["attention_mask"])], 1)

    def _pieces(self) -> Pieces:
        tokens = self.tokenize(["", "a"], self.max_length, return_special_tokens_mask=True)
        empty, is_mark = tokens["special_tokens_mask"]
        if len(empty) >= self.max_length:
            raise InputError(f"encoder.max_length: {self.max_length} tokens leave no room for a text after its prefix.")
        tail = is_mark[::-1].index(0)
        return Pieces(self.max_length, len(empty) - tail, tail)

    def _prefix_tokens(self) -> int:
        if not self.prefix:
            return 0
        (ids,) = self.tokenize([""], self.max_length)["input_ids"]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def _encode_batch(self, texts: list[str]) -> np.ndarray:
        batch = self.tokenize(texts, self.reach, padding=True, return_tensors="pt").to(self.device)
        with torch.inference_mode():
            return self.vectors(batch).cpu().numpy()


def _positions(model: Any) -> int:
    """The most tokens that the model has positions for. RoBERTa's family numbers them from after its padding's id."""
    positions = getattr(model.config, "max_position_embeddings", -1)
    if positions <= 0:  # XLNet has -1, for no limit.
        return sys.maxsize
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1
