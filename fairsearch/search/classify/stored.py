"""A training's predictor, from the weights that the search's folder keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from safetensors.numpy import load

from fairsearch.cluster.jobs import Shared, Worker
from fairsearch.errors import FairsearchError
from fairsearch.predictors import Mean, Network, Predictor, Shifted, Tuned
from fairsearch.search.arrays import weights_of
from fairsearch.search.classify.jobs import Outputs, gate_of, needs_groups_of, outputs_of, place, retrain
from fairsearch.search.classify.lineage import Origin, family_of, origin_of, parts_of
from fairsearch.search.classify.records import ClassifyTraining, NeedsGroups
from fairsearch.search.records import Params
from fairsearch.training.method import Method
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Problem
from fairsearch.training.stack import Classifier


@dataclass(frozen=True, kw_only=True)
class Stored:
    """It travels to workers, which do not see the folder. The mappings are by id, for it and all its parts."""

    id: str
    seed: int
    params: dict[str, Params]
    methods: dict[str, str]
    """Each network's `METHODS.reference`."""
    files: dict[str, bytes]

    @classmethod
    def read(cls, folder: Path, configurations: Mapping[str, Params], id: str, seed: int) -> Self:
        family, weights = family_of(id, configurations), weights_of(folder)
        methods = {each: METHODS.reference(params["method"]) for each, params in family.items() if not parts_of(params)}
        files = {each: content for each in family if (content := weights.get(each, seed))}
        return cls(id=id, seed=seed, params=family, methods=methods, files=files)

    @property
    def kinds(self) -> dict[str, type[Method]]:
        """Raises an InputError if a plug-in cannot be imported."""
        return {id: METHODS[reference] for id, reference in self.methods.items()}

    @property
    def needs_groups(self) -> NeedsGroups:
        return next(filter(None, (needs_groups_of(kind, self.params[id]) for id, kind in self.kinds.items())), None)

    @property
    def lost(self) -> list[str]:
        """The networks on frozen vectors whose weights were not kept."""
        return [id for id in self.methods if id not in self.files and origin_of(self.params[id]) == Origin.FROZEN]

    def restore(self, problem: Shared[Problem], worker: Worker) -> dict[str, ClassifyTraining]:
        """Train what is lost again. Its weights join `files`."""
        trainings = {}
        for id in self.lost:
            trainings[id], self.files[id] = retrain(problem, id, self.params[id], self.seed, worker, self.methods[id])
        return trainings

    def predictor(self, id: str | None = None) -> Predictor:
        params = self.params[id := id or self.id]
        origin, parts = origin_of(params), [self.predictor(part) for part in parts_of(params)]
        if origin == Origin.MEAN:
            return Mean.load(parts)
        if id not in self.files:
            raise FairsearchError(
                f"The weights of {id} are missing from the search's folder. Take another configuration, or "
                "run the search again under a new name."
            )
        arrays = load(self.files[id])
        if origin == Origin.SHIFTED:
            return Shifted.load(arrays, *parts)
        kind = Classifier if origin == Origin.DISTILLED else self.kinds[id].classifier_class
        if origin == Origin.FROZEN:
            return Network.load(arrays, kind)
        return Tuned.load(arrays, kind, params["finetune_layers"])

    def outputs(self, problem: Shared[Problem], worker: Worker) -> Outputs:
        self.restore(problem, worker)
        data, kind = place(problem, worker), self.kinds.get(self.id)
        return outputs_of(self.predictor(), data, gate_of(kind, self.params[self.id], data) if kind else None)
