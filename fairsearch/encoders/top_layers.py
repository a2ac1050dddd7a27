"""An encoder cut in two: frozen lower layers, whose outputs are kept, and top layers that can be trained."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from fairsearch import limits
from fairsearch.encoders.encoder import Batch, Encoder
from fairsearch.encoders.precision import has_instructions, set_precision
from fairsearch.errors import InputError

_MOST_TOKENS = 16_384
"""Of one pass."""


def trains_in_bfloat16(device: str) -> bool:
    """Where the hardware has it, it is about twice as fast. Weights and their updates stay in float32."""
    return has_instructions("bfloat16", device)


def check_tunable(encoder: Encoder, counts: Iterable[int]) -> None:
    """Try each number of top layers on a short text and on one of full length, which shows a sliding window."""
    texts = ["A first text.", "One more text, and a longer one. " * encoder.max_length]
    for count in counts:
        TopLayers(encoder, texts, count).check(texts)


class TopLayers:
    """The vectors of some texts as a function of the encoder's last layers. See `training.tuning.Top`."""

    def __init__(self, encoder: Encoder, texts: Sequence[str], count: int, *, bfloat16: bool = False) -> None:
        self.encoder, self.bfloat16 = encoder, bfloat16 and _runs_in_bfloat16(encoder)
        self.tokens = encoder.tokens(texts)
        self.lengths = np.array([len(ids) for ids in self.tokens])
        if self.bfloat16 and encoder.device == "cpu":  # There, torch's fused attention is slow to give its gradient.
            encoder.model.set_attn_implementation("eager")
        self.path, self.all = find_layers(encoder.model)
        self.cut = max(0, len(self.all) - count)
        self.rest_of_output: list[None] | None = None
        encoder.model.requires_grad_(False)
        self.kept: dict[int, list[Tensor]] = {}
        self.room = limits.LOWER_LAYER_BYTES
        self.reset()

    def reset(self, weights: Mapping[str, np.ndarray] | None = None) -> None:
        """Start again from the encoder's own top layers, or from `weights`."""
        self.layers = copy.deepcopy(self.all[self.cut :]).requires_grad_(weights is None)
        # Trained layers are never rounded. Untrained ones give the encoder's own vectors, at its precision.
        set_precision(self.layers, "float32", self.encoder.device)
        self.runs_rounded = weights is None and self.encoder.precision != "float32"
        if weights is not None:
            self.layers.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})

    def weights(self) -> dict[str, np.ndarray]:
        return {name: values.cpu().numpy().copy() for name, values in self.layers.state_dict().items()}

    def __call__(self, rows: np.ndarray) -> Tensor:
        self.runs_rounded &= not torch.is_grad_enabled()
        if not self.encoder.pieces or self.lengths[rows].sum() <= _MOST_TOKENS:
            return self._vectors(rows.tolist())
        # A pass over long texts is made again for its gradient, so that only one is in memory at a time.
        parts = np.split(rows, np.flatnonzero(np.diff(self.lengths[rows].cumsum() // _MOST_TOKENS)) + 1)
        return torch.cat([checkpoint(self._vectors, part.tolist(), use_reentrant=False) for part in parts])

    def _vectors(self, rows: list[int]) -> Tensor:
        return self.encoder.vectors(self._batch(rows), partial(self._states, rows))

    def _states(self, rows: list[int], pieces: Batch) -> Tensor:
        layers = self.all[self.cut :] if self.runs_rounded else self.layers
        with torch.autocast(self.encoder.device, torch.bfloat16, enabled=self.bfloat16):
            below = nn.utils.rnn.pad_sequence(self._below(rows), batch_first=True)
            below = below.to(self.encoder.device).float()
            # The model runs as usual, with its own masks and positions, but its lower layers do nothing.
            start = layers[0].register_forward_pre_hook(lambda _, inputs: (below, *inputs[1:]))
            with start, self._in_place(nn.ModuleList([*map(self._idle, self.all[: self.cut]), *layers])):
                return self.encoder.states(pieces).float()

    @torch.no_grad()
    def check(self, texts: Sequence[str]) -> None:
        """Refuse a model that gives other vectors when it is cut. `texts` are the first of those given."""
        kind, rows = self.encoder.model.config.model_type, np.arange(len(texts))
        refusal = InputError(
            f"encoder.finetune: the top layers of a {kind} model cannot be trained apart from the rest. "
            "Remove that key, or take an encoder such as BERT, RoBERTa, DeBERTa or ModernBERT."
        )
        whole = self.encoder.vectors(self._batch(rows.tolist()))
        try:
            error = (self(rows) - whole).abs().max()
        except Exception as cause:  # Each architecture fails in a way of its own.
            raise refusal from cause
        if not error <= 1e-3 * whole.abs().max():
            raise refusal

    def _below(self, rows: list[int]) -> list[Tensor]:
        """For each piece of each text, the input [tokens, width] of the first trained layer. It is kept off the GPU."""
        found = {row: self.kept[row] for row in rows if row in self.kept}
        if missing := [row for row in dict.fromkeys(rows) if row not in found]:
            pieces, shares = self.encoder.cut(self._batch(missing))
            stop = self.all[self.cut].register_forward_pre_hook(_stop)
            with torch.no_grad(), stop, self.all[0].register_forward_hook(self._note_form):
                try:
                    self.encoder.states(pieces)
                except _Reached as reached:
                    states = reached.args[0].to(torch.bfloat16 if self.bfloat16 else torch.float32).cpu()
            owners = range(len(missing)) if shares is None else shares.cpu().argmax(0).tolist()
            for owner, own, length in zip(owners, states, pieces["attention_mask"].cpu().sum(1), strict=True):
                found.setdefault(missing[owner], []).append(own[:length].clone())
            for row in missing:
                if (size := sum(piece.nbytes for piece in found[row])) <= self.room:
                    self.kept[row], self.room = found[row], self.room - size
        return [piece for row in rows for piece in found[row]]

    def _note_form(self, layer: nn.Module, inputs: object, output: Any) -> None:
        """Some architectures' layers give a tuple that starts with the states."""
        self.rest_of_output = None if isinstance(output, Tensor) else [None] * (len(output) - 1)

    def _idle(self, layer: nn.Module) -> nn.Module:
        """It hands on its input. It keeps the layer's place and attributes, by which a model may pick the masks."""
        idle, rest = copy.copy(layer), self.rest_of_output
        idle.forward = lambda states, *_, **__: states if rest is None else (states, *rest)
        return idle

    def _batch(self, rows: list[int]) -> dict[str, Tensor]:
        tokens, filler = [torch.tensor(self.tokens[row]) for row in rows], self.encoder.tokenizer.pad_token_id
        ids = nn.utils.rnn.pad_sequence(tokens, batch_first=True, padding_value=filler)
        mask = torch.arange(ids.shape[1]) < torch.tensor(self.lengths[rows]).unsqueeze(1)
        return {"input_ids": ids.to(self.encoder.device), "attention_mask": mask.long().to(self.encoder.device)}

    @contextmanager
    def _in_place(self, layers: nn.ModuleList) -> Iterator[None]:
        self.encoder.model.set_submodule(self.path, layers)
        try:
            yield
        finally:
            self.encoder.model.set_submodule(self.path, self.all)


class _Reached(Exception):
    pass


def _stop(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
    """Ends a pass at the cut."""
    raise _Reached(inputs[0])


def _runs_in_bfloat16(encoder: Encoder) -> bool:
    """DeBERTa masks with a number that bfloat16 cannot hold."""
    batch = encoder.tokenize(["A first text."], encoder.max_length, return_tensors="pt").to(encoder.device)
    try:
        with torch.no_grad(), torch.autocast(encoder.device, torch.bfloat16):
            return bool(encoder.states(batch).isfinite().all())
    except RuntimeError:
        return False


def find_layers(model: nn.Module) -> tuple[str, nn.ModuleList]:
    depth = model.config.num_hidden_layers  # type: ignore[union-attr]
    for path, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return path, module
    raise InputError("encoder.finetune: this encoder has no list of layers to train. BERT's family has.")
