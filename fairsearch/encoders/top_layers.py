"""An encoder cut in two: frozen lower layers, whose outputs are kept, and top layers that can be trained."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from fairsearch import limits
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.precision import has_instructions, set_precision
from fairsearch.errors import InputError


def trains_in_bfloat16(device: str) -> bool:
    """Where the hardware has it, it is about twice as fast. Weights and their updates stay in float32."""
    return has_instructions("bfloat16", device)


class TopLayers:
    """The vectors of some texts as a function of the encoder's last layers. See `training.tuning.Top`."""

    def __init__(self, encoder: Encoder, texts: Sequence[str], count: int, *, bfloat16: bool = False) -> None:
        self.encoder, self.bfloat16 = encoder, bfloat16
        self.tokens = encoder.tokenize(texts, encoder.max_length)["input_ids"]
        self.lengths = np.array([len(ids) for ids in self.tokens])
        if bfloat16 and encoder.device == "cpu":  # There, torch's fused attention is slow to give its gradient.
            encoder.model.set_attn_implementation("eager")
        self.path, self.all = _find_layers(encoder.model)
        self.cut = max(0, len(self.all) - count)
        encoder.model.requires_grad_(False)
        self.kept: dict[int, Tensor] = {}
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
        layers = self.all[self.cut :] if self.runs_rounded else self.layers
        with torch.autocast(self.encoder.device, torch.bfloat16, enabled=self.bfloat16):
            below = nn.utils.rnn.pad_sequence(self._below(rows.tolist()), batch_first=True).float()
            # The model runs as usual, with its own masks and positions, but starts at the cut.
            start = layers[0].register_forward_pre_hook(lambda _, inputs: (below, *inputs[1:]))
            with start, self._only(layers):
                batch = self._batch(rows.tolist())
                states = self.encoder.model(**batch).last_hidden_state
        return self.encoder.pool(states.float(), batch["attention_mask"])

    def check(self, texts: Sequence[str]) -> None:
        """Refuse a model that gives other vectors when it is cut. `texts` are the first of those given."""
        try:
            with torch.no_grad():
                found = self(np.arange(len(texts))).cpu().numpy()
            whole = self.encoder.encode(texts).vectors
            # Another padding moves the last bits, and rounding can make a whole step of that.
            tolerance = 1e-3 if self.encoder.precision == "float32" else 0.1
            if np.abs(found - whole).max() <= tolerance * np.abs(whole).max():
                return
        except (IndexError, TypeError, RuntimeError):
            pass
        kind = self.encoder.model.config.model_type
        raise InputError(f"encoder.finetune: a {kind} model's top layers cannot run apart. BERT's family can.")

    def _below(self, rows: list[int]) -> list[Tensor]:
        """For each text, the input [tokens, width] of the first trained layer."""
        found = {row: self.kept[row] for row in rows if row in self.kept}
        if missing := [row for row in rows if row not in found]:
            with torch.no_grad(), self._only(nn.ModuleList([*self.all[: self.cut], _Stop()])):
                try:
                    self.encoder.model(**self._batch(missing))
                except _Reached as reached:
                    states = reached.args[0].to(torch.bfloat16 if self.bfloat16 else torch.float32)
            for row, own in zip(missing, states, strict=True):
                found[row] = own[: self.lengths[row]].clone()
                if found[row].nbytes <= self.room:
                    self.kept[row], self.room = found[row], self.room - found[row].nbytes
        return [found[row] for row in rows]

    def _batch(self, rows: list[int]) -> dict[str, Tensor]:
        tokens, filler = [torch.tensor(self.tokens[row]) for row in rows], self.encoder.tokenizer.pad_token_id
        ids = nn.utils.rnn.pad_sequence(tokens, batch_first=True, padding_value=filler)
        mask = torch.arange(ids.shape[1]) < torch.tensor(self.lengths[rows]).unsqueeze(1)
        return {"input_ids": ids.to(self.encoder.device), "attention_mask": mask.long().to(self.encoder.device)}

    @contextmanager
    def _only(self, layers: nn.ModuleList) -> Iterator[None]:
        self.encoder.model.set_submodule(self.path, layers)
        try:
            yield
        finally:
            self.encoder.model.set_submodule(self.path, self.all)


class _Reached(Exception):
    pass


class _Stop(nn.Module):
    """Ends a pass at the cut, before whatever the model does after its last layer."""

    def forward(self, states: Tensor, *_: object, **__: object) -> None:
        raise _Reached(states)


def _find_layers(model: nn.Module) -> tuple[str, nn.ModuleList]:
    depth = model.config.num_hidden_layers  # type: ignore[union-attr]
    for path, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return path, module
    raise InputError("encoder.finetune: this encoder has no list of layers to train. BERT's family has.")
