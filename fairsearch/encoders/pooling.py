"""From the states of a text's tokens to its vector, as sentence-transformers does it."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from fairsearch.encoders.files import Recipe, read_json, weight_files
from fairsearch.errors import InputError


class Pooler(nn.Module):
    def __init__(self, recipe: Recipe, skipped: int = 0) -> None:
        """The first `skipped` tokens, those of a prompt, are left out."""
        super().__init__()
        self.modes, self.skipped = recipe.modes, skipped
        layers = (_dense(place) if kind == "Dense" else _Normalize() for kind, place in recipe.layers)
        self.layers = nn.Sequential(*layers).requires_grad_(False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[texts, width] from the last layer's states [texts, tokens, width], padded on the right."""
        positions = torch.arange(1, mask.shape[1] + 1, device=mask.device).unsqueeze(-1)
        mask = mask.unsqueeze(-1) * (positions > self.skipped)
        return self.layers(torch.cat([_pool(mode, states, mask, positions) for mode in self.modes], 1))


def load_weights(folder: Path) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for file in weight_files(folder):
        if file.suffix != ".json":
            weights |= torch.load(file, "cpu", weights_only=True) if file.suffix == ".bin" else load_file(file)
    return weights


def _pool(mode: str, states: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
    if mode in ("cls", "lasttoken"):
        token = (mask if mode == "cls" else mask * positions).argmax(1, keepdim=True)
        return states.gather(1, token.expand(-1, -1, states.shape[2]))[:, 0]
    if mode == "max":
        return states.masked_fill(mask == 0, -torch.inf).amax(1)
    weights = {"mean": mask, "mean_sqrt_len_tokens": mask, "weightedmean": mask * positions}[mode]
    total = weights.sum(1).clamp(min=1)
    return (states * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


def _dense(folder: Path) -> nn.Module:
    settings, weights = read_json(folder / "config.json"), load_weights(folder)
    name = settings.get("activation_function", "torch.nn.Tanh")
    if settings.get("use_residual") or not name.startswith("torch.nn."):
        raise InputError(f"The layer in {folder} has a residual or its own activation, which fairsearch cannot run.")
    layer = nn.Linear(settings["in_features"], settings["out_features"], settings.get("bias", True))
    layer.load_state_dict({key: weights[f"linear.{key}"] for key in layer.state_dict()})
    return nn.Sequential(layer, getattr(nn, name.rpartition(".")[2])())


class _Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)
