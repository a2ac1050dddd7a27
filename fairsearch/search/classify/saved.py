"""A training's weights as the search's folder keeps them, with those of whatever it is made of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load

from fairsearch.errors import FairsearchError
from fairsearch.search.arrays import ArrayFolder
from fairsearch.search.classify.lineage import ENSEMBLE, Stage, parts_of, stage_of
from fairsearch.search.classify.records import HELD_OUT
from fairsearch.search.records import Params
from fairsearch.training.evaluation import logits_of
from fairsearch.training.method import Method
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed
from fairsearch.training.proxy import Proxy
from fairsearch.training.shifts import shifted
from fairsearch.training.stack import Classifier

Logits = dict[str, np.ndarray]
"""By held-out split, [rows, classes]. With folds, a validation row's come from the model that did not train on it."""


@dataclass(frozen=True, kw_only=True)
class Saved:
    id: str
    seed: int
    params: Params
    reference: str | None
    """The method's `METHODS.reference`."""
    content: bytes | None
    """None if the file was not kept, and for an ensemble, which has no weights of its own."""
    parts: list["Saved"]

    @classmethod
    def read(cls, folder: ArrayFolder, configurations: Mapping[str, Params], id: str, seed: int) -> "Saved":
        params = configurations[id]
        return cls(
            id=id,
            seed=seed,
            params=params,
            reference=None if params["method"] == ENSEMBLE else METHODS.reference(params["method"]),
            content=folder.get(id, seed),
            parts=[cls.read(folder, configurations, part, seed) for part in parts_of(params)],
        )

    @property
    def stage(self) -> Stage:
        return stage_of(self.params)

    @property
    def kind(self) -> type[Method]:
        return METHODS[self.reference or self.params["method"]]

    def networks(self) -> Iterator["Saved"]:
        """The trained ones, whose logits count equally."""
        return (network for part in self.parts for network in part.networks()) if self.parts else iter([self])

    def check_plugins(self) -> None:
        """Raises an InputError if a network's method cannot be imported."""
        for network in self.networks():
            assert network.kind

    def arrays(self) -> dict[str, np.ndarray]:
        if self.content is None:
            raise FairsearchError(
                f"The weights of {self.id} are missing from the search's folder. Take another configuration, or "
                "run the search again under a new name."
            )
        return load(self.content)

    def method(self, data: Placed) -> Method:
        return self.kind([self.kind.settings_class.pick(self.params)], data, self.seed)

    def classifiers(self, data: Placed) -> Classifier:
        """One member for each fold."""
        arrays = self.arrays()
        return self.kind.classifier_class(arrays["shapes"].tolist(), data.new(np.atleast_2d(arrays["weights"])))

    def logits(self, data: Placed, parts: list[Logits] | None = None) -> Logits:
        parts = parts or [part.logits(data) for part in self.parts]
        if self.stage == Stage.ENSEMBLE:
            return {split: np.mean([part[split] for part in parts], axis=0) for split in HELD_OUT}
        if self.stage == Stage.FROZEN:
            return self._computed(data)
        arrays = self.arrays()
        if self.stage == Stage.FINETUNED:
            return {split: arrays[f"logits/{split}"] for split in HELD_OUT}
        validation, test = (data.problem.splits[split] for split in HELD_OUT)
        assert validation.chances is not None
        chances = {"validation": validation.chances, "test": Proxy.from_arrays(arrays).chances(test.vectors)}
        return {split: shifted(parts[0][split], chances[split], arrays["shifts"]) for split in HELD_OUT}

    def _computed(self, data: Placed) -> Logits:
        all_folds, problem = self.classifiers(data), data.problem
        validation = np.empty((len(problem.splits["validation"].labels), problem.n_outputs), np.float32)

        def run(classifier: Classifier, fold: Placed, split: str) -> np.ndarray:
            groups = self.method(fold).groups_of(split) if self.kind.needs_groups == "prediction" else None
            return logits_of(classifier, fold.tensor(fold.problem.splits[split].vectors), groups).cpu().numpy()

        for fold, (_, rows), weights in zip(data.folds, problem.fold_rows(), all_folds.weights.split(1), strict=True):
            validation[rows] = run(type(all_folds)(all_folds.shapes, weights), fold, "validation")
        return {"validation": validation, "test": run(all_folds, data.folds[0], "test")}
