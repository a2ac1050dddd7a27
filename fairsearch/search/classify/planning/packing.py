"""Grouping trainings into packs."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

from fairsearch.cluster.jobs import Hardware
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.space import BASELINE_METHOD, settings_of
from fairsearch.search.classify.planning.memory import LINEAR_WIDTH, Footprint
from fairsearch.search.classify.records import ClassifyFacts
from fairsearch.search.records import Key, Pack, Params
from fairsearch.training.feed import room_for_vectors

log = logging.getLogger(__name__)

# A CPU gains from a pack until its weights and their optimiser states outgrow the cache.
_CPU_WEIGHTS, _CPU_MOST = 700_000, 32
_NARROW_FROM, _MOST_JOINED, _MOST_JOINED_BYTES = 8, 3, 500_000_000
_PACKS_FOR_A_WORKER = 6
"""With fewer, workers would idle at the end of a round for longer than larger packs save."""
_GPU_MOST = 256
_GPU_RESERVED_BYTES = 1_000_000_000
_FEW_WORKERS = 4
"""Up to so many on CPUs, packs do not depend on the workers, and so neither does the rounding of the scores."""


@dataclass
class _Alike:
    """Trainings that may share a pack, and the number of packs that they are cut into."""

    members: list[str]
    params: Params
    shape: str
    seed: int
    until: int
    packs: int = 1

    @cached_property
    def cost(self) -> float:
        return cost_of(self.params, self.until)


@dataclass(frozen=True, kw_only=True)
class Packer:
    hardware: Hardware
    pack_size: int | str
    width: int
    """Of the embeddings."""
    data_bytes: int
    folds: int = 1
    groups: int = 2
    outputs: int = 2

    @classmethod
    def for_search(
        cls, file: ClassifyFile, facts: ClassifyFacts, cluster: ClusterFile, hardware: Hardware, *, width: int
    ) -> Self:
        """From sizes alone, so that `--dry-run` packs as the search will."""
        rows, folds = {split: sum(map(sum, cells)) for split, cells in facts.cells.items()}, file.search.folds or 1
        signals = (
            len(file.demonic_names) * len(file.values_of("layer") | file.values_of("signal")) * file.demonic_hidden
        )
        in_all = rows["train"] + rows["test"] + (0 if file.search.folds else rows["validation"])
        vectors, labels = 4 * (width * in_all + signals * rows["train"]), 4 * (len(facts.groups) + 8) * in_all
        return cls(
            hardware=hardware,
            pack_size=cluster.pack_size,
            width=width,
            data_bytes=int(min(vectors, room_for_vectors(hardware.gpu_bytes))) + folds * labels,
            folds=folds,
            groups=len(facts.groups),
            outputs=facts.outputs,
        )

    def bytes_of(self, params: Params) -> int:
        """Of one member."""
        footprint = Footprint(width=self.width, groups=self.groups, outputs=self.outputs, folds=self.folds)
        return footprint.of(params, self.hardware.device)

    def size(self, params: Params) -> int:
        """The most members in a pack."""
        if isinstance(self.pack_size, int):
            return self.pack_size
        if self.hardware.device == "cpu":
            critic = params.get("critic_hidden", 0) * params.get("adversaries", 1)
            hidden, layers = params.get("hidden", LINEAR_WIDTH), max(1, params["hidden_layers"])
            weights = hidden * (self.width + hidden * (layers - 1) + 2 * critic)
            return max(1, min(_CPU_MOST, _CPU_WEIGHTS // weights))
        free = 0.7 * self.hardware.gpu_bytes - self.data_bytes - _GPU_RESERVED_BYTES
        return max(1, min(_GPU_MOST, int(free // self.bytes_of(params))))

    def pack(self, keys: Iterable[Key], configurations: Mapping[str, Params]) -> list[Pack]:
        """Packs of even sizes. The baseline is first, then the longest, and a configuration's seeds are adjacent."""
        alike: dict[tuple[str, int, int], list[str]] = {}
        for id, seed, until in keys:
            params = configurations[id]
            shape = repr([params["method"], settings_of(params).shared()])
            alike.setdefault((shape, seed, until), []).append(id)
        kinds = [_Alike(sorted(ids), configurations[ids[0]], *key) for key, ids in alike.items()]
        for kind in kinds:
            kind.packs = math.ceil(len(kind.members) / self.size(kind.params))
        if self.pack_size == "auto":
            self._warn_of_full_slices(kinds)
            self._join_narrow_packs(kinds)
            self._occupy_workers(kinds)
        ordered = []
        for kind in kinds:
            cuts = [index * len(kind.members) // kind.packs for index in range(kind.packs + 1)]
            for index, (start, end) in enumerate(pairwise(cuts)):
                place = kind.params["method"] != BASELINE_METHOD, -kind.cost, kind.shape, index, kind.seed
                ordered.append((place, Pack(tuple(kind.members[start:end]), kind.seed, kind.until)))
        return [pack for _, pack in sorted(ordered, key=lambda entry: entry[0])]

    def _join_narrow_packs(self, kinds: list[_Alike]) -> None:
        """A tenth of a narrow pack's step on a CPU is Python's, so a round with packs to spare makes them larger."""
        needed = _PACKS_FOR_A_WORKER * max(self.hardware.workers, _FEW_WORKERS)
        joined = min(_MOST_JOINED, sum(kind.packs for kind in kinds) // needed)
        for kind in kinds if self.hardware.device == "cpu" and joined > 1 else ():
            size = self.size(kind.params)
            if size >= _NARROW_FROM and joined * size * self.bytes_of(kind.params) <= _MOST_JOINED_BYTES:
                kind.packs = math.ceil(kind.packs / joined)

    def _occupy_workers(self, kinds: list[_Alike]) -> None:
        """Cut the longest packs smaller until every worker has one."""
        if self.hardware.device == "cpu" and self.hardware.workers <= _FEW_WORKERS:
            return
        for _ in range(self.hardware.workers - sum(kind.packs for kind in kinds)):
            if divisible := [kind for kind in kinds if kind.packs < len(kind.members)]:
                max(divisible, key=lambda kind: kind.cost * len(kind.members) / kind.packs).packs += 1

    def _warn_of_full_slices(self, kinds: list[_Alike]) -> None:
        if self.hardware.device == "cuda" and any(1 < kind.packs == len(kind.members) for kind in kinds):
            log.warning(
                "A worker's %.1f GB of the GPU hold only one training beside the data (%.1f GB), which is slow. "
                "Raise cluster.gpus_per_worker, if it is under 1.",
                self.hardware.gpu_bytes / 1e9,
                self.data_bytes / 1e9,
            )


def cost_of(params: Params, epochs: int | None = None) -> float:
    """Optimiser steps on frozen vectors."""
    return settings_of(params).steps() * (params["epochs"] if epochs is None else epochs)
