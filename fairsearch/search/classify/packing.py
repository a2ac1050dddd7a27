"""Grouping trainings into packs."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from fairsearch.cluster.jobs import Hardware
from fairsearch.config.space import BASELINE_METHOD, settings_of
from fairsearch.search.classify.lineage import Stage, stage_of
from fairsearch.search.records import Key, Pack, Params

# A CPU gains from a pack until its weights and their optimiser states outgrow the cache.
_CPU_WEIGHTS, _CPU_MOST = 700_000, 32
_GPU_MOST = 256
_LINEAR_WIDTH = 16
_GPU_RESERVED_BYTES = 1_000_000_000


@dataclass(frozen=True, kw_only=True)
class Packer:
    hardware: Hardware
    pack_size: int | str
    width: int
    """Of the embeddings."""
    data_bytes: int
    folds: int = 1

    def size(self, params: Params) -> int:
        """The most members in a pack. On CPUs it does not depend on the cluster, and so neither do the scores."""
        if isinstance(self.pack_size, int):
            return self.pack_size
        critic = params.get("critic_hidden", 0) * params.get("adversaries", 1)
        # A linear classifier counts as a narrow layer.
        hidden, layers = params.get("hidden", _LINEAR_WIDTH), max(1, params["hidden_layers"])
        weights = hidden * (self.width + hidden * (layers - 1) + 2 * critic)
        if self.hardware.device == "cpu":
            return max(1, min(_CPU_MOST, _CPU_WEIGHTS // weights))
        # Weights, gradient, two moments, the move, and the copies that check a graph; then the activations.
        member_bytes = 4 * (16 * weights + 8 * params["batch_size"] * (self.width + hidden * layers + 2 * critic))
        free = 0.7 * self.hardware.gpu_bytes - self.data_bytes - _GPU_RESERVED_BYTES
        return max(1, min(_GPU_MOST, int(free // (self.folds * member_bytes))))

    def pack(self, keys: Iterable[Key], configurations: Mapping[str, Params]) -> list[Pack]:
        """Packs of even sizes. The baseline is first, then the longest, and a configuration's seeds are adjacent."""
        alike: dict[tuple[str, int], dict[int, list[str]]] = {}
        later: dict[str, list[Key]] = {}
        for id, seed, until in keys:
            params = configurations[id]
            if stage_of(params) != Stage.FROZEN:  # Each is a job of its own, except the shifts of one model.
                later.setdefault(params.get("adjusts", id), []).append((id, seed, until))
                continue
            shape = repr([params["method"], settings_of(params).shared()])
            alike.setdefault((shape, until), {}).setdefault(seed, []).append(id)
        ordered = []
        for (shape, until), by_seed in alike.items():
            for seed, ids in by_seed.items():
                params, members = configurations[ids[0]], sorted(ids)
                count = math.ceil(len(members) / self.size(params))
                cuts = [index * len(members) // count for index in range(count + 1)]
                for index, (start, end) in enumerate(pairwise(cuts)):
                    place = params["method"] != BASELINE_METHOD, -cost_of(params, until), shape, index, seed
                    ordered.append((place, Pack(tuple(members[start:end]), seed, until)))
        packs = [pack for _, pack in sorted(ordered, key=lambda entry: entry[0])]
        return packs + [Pack(tuple(key[0] for key in own), *own[0][1:]) for own in later.values()]


def cost_of(params: Params, epochs: int | None = None) -> float:
    """Optimiser steps on frozen vectors."""
    if stage_of(params) != Stage.FROZEN:
        return 0.0
    return settings_of(params).steps() * (params["epochs"] if epochs is None else epochs)
