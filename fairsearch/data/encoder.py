"""The frozen `transformers` model that turns texts into vectors."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from fairsearch.errors import InputError
from fairsearch.progress import Progress, silent
from fairsearch.training.kernels import linear

Pooling = Literal["mean", "cls"]

# Small batches stay in a CPU's cache; a GPU wants large ones.
_BATCH_TOKENS = {"cpu": 2048, "cuda": 32768}


class Encoded(NamedTuple):
    vectors: np.ndarray
    """One float32 row a text, in the texts' order."""
    truncated: np.ndarray
    """Whether each text was cut at the encoder's `max_length`."""


class Encoder:
    """A model in a local folder (see `hub.fetch_model`), with its pooling."""

    def __init__(self, folder: Path, *, pooling: Pooling = "mean", max_length: int = 128, device: str = "cpu") -> None:
        import transformers  # Slow to import, and only those who encode need it.

        try:
            with _quietly():
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)
                model = transformers.AutoModel.from_pretrained(folder, local_files_only=True)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot load the encoder in {folder}: {error}") from error
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
        self.tokenizer.padding_side = "right"
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).float().eval().to(device)
        for module in self.model.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = _FastLinear
        self.pooling = pooling
        self.device = device
        positions = getattr(model.config, "max_position_embeddings", max_length)
        self.max_length = min(max_length, positions, self.tokenizer.model_max_length)

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> Encoded:
        """Encode in batches of similar length, so that little time goes on padding."""
        vectors = np.empty((len(texts), self.model.config.hidden_size), np.float32)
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
        tokens = self.tokenizer(list(texts), truncation=True, max_length=self.max_length + 1)["input_ids"]
        return np.array([len(ids) for ids in tokens])

    def _encode_batch(self, texts: list[str]) -> np.ndarray:
        batch = self.tokenizer(
            texts, truncation=True, max_length=self.max_length, padding=True, return_tensors="pt"
        ).to(self.device)
        with torch.inference_mode():
            states = self.model(**batch).last_hidden_state
        return self.pool(states, batch["attention_mask"]).cpu().numpy()

    def pool(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """[texts, width] from the last layer's states [texts, tokens, width]."""
        if self.pooling == "cls":
            return states[:, 0]
        mask = mask.unsqueeze(-1)
        return (states * mask).sum(1) / mask.sum(1).clamp(min=1)


class _FastLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return linear(input, self.weight, self.bias)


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
