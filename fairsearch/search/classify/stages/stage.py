"""What a stage is, and what it has to work with."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fairsearch.cluster.jobs import Job, Pool, Shared
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.cluster import ClusterFile
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyLedger
from fairsearch.search.classify.lineage import Origin, encoder_of
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.classify.selection.finalists import KEPT_LEADERS
from fairsearch.search.classify.selection.ranking import rank
from fairsearch.search.classify.stored import Stored
from fairsearch.search.records import Key, Pack, Params
from fairsearch.spool import Texts
from fairsearch.storage import fingerprint
from fairsearch.training.problem import Problem

SAMPLE = 32

Wanted = dict[Key, Params]
"""Trainings, each with its configuration."""


@dataclass(kw_only=True)
class Context:
    """A search that has begun."""

    ledger: ClassifyLedger
    pool: Pool
    cluster: ClusterFile
    preparation: Preparation
    problems: dict[str, Problem]
    """By encoder."""

    def __post_init__(self) -> None:
        inputs = self.preparation.dataset.inputs
        self.sample = list(inputs[:: -(-len(inputs) // SAMPLE)]) if isinstance(inputs, Texts) else []
        """A few of the texts, which outlast the others' release."""

    @cached_property
    def shared(self) -> dict[str, Shared[Problem]]:
        shared = {name: self.pool.share(problem) for name, problem in self.problems.items()}
        # From here on the driver reads the node's one copy too.
        self.problems = {name: each.get() for name, each in shared.items()}
        self.preparation.release()
        return shared

    @cached_property
    def texts(self) -> Shared[Texts]:
        return self.pool.share(self.preparation.texts())

    def of_pack(self, pack: Pack) -> dict[str, Any]:
        """The fields of `PackJob`."""
        params = [self.ledger.configurations[id] for id in pack.members]
        return {"problem": self.shared[encoder_of(params[0])], "pack": pack, "params": params}

    def stored(self, id: str, seed: int) -> Stored:
        return Stored.read(self.ledger.folder, self.ledger.configurations, id, seed)


class Stage(ABC):
    """It keeps no state: what it asks for follows from the ledger, so a resumed search makes the same choices."""

    doing = "training"

    def __init__(self, file: ClassifyFile) -> None:
        self.file = file

    @abstractmethod
    def propose(self, ledger: ClassifyLedger, *, out_of_time: bool) -> Wanted:
        """All that it wants so far, done or not. The stages before it have nothing left to do."""

    @abstractmethod
    def job(self, pack: Pack, states: Mapping[str, bytes], context: Context) -> Job:
        """One that returns a `PackResult`."""

    def cost(self, params: Params, until: int) -> float:
        """Of one training, in optimiser steps on frozen vectors. What costs nothing runs even when time is up."""
        return 0.0

    def expected_cost(self) -> float:
        """Of all that it will propose."""
        return 0.0

    def packs(self, wanted: Wanted, packer: Packer) -> list[Pack]:
        return [Pack((id,), seed, until) for id, seed, until in wanted]


def once_each(configurations: Iterable[Params]) -> Wanted:
    """What a later stage makes is trained with one seed."""
    return {(fingerprint(params, length=8), 0, params["epochs"]): params for params in configurations}


def leaders_before(origin: Origin, ledger: ClassifyLedger) -> list[ClassifyConfiguration]:
    """A stage ranks only what came before it, so its own results never change what it asks for.

    A model that reads the group at prediction cannot be mixed with those that do not, and is left out.
    """
    ranked = rank([ledger], before=origin)[0].ranked()
    return [entry for entry in ranked if entry.needs_groups != "prediction" and entry.params["method"] != "gate"]


def best_of_each_kind(leaders: list[ClassifyConfiguration]) -> list[ClassifyConfiguration]:
    """Of the leaders on frozen vectors, by method, depth and encoder. Others of a kind make the same mistakes."""
    best: dict[tuple[str, int, str], ClassifyConfiguration] = {}
    for entry in [entry for entry in leaders if entry.origin == Origin.FROZEN][:KEPT_LEADERS]:
        best.setdefault((entry.params["method"], entry.params["hidden_layers"], encoder_of(entry.params)), entry)
    return list(best.values())
