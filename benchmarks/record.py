"""A finished search's curves and scores as arrays, to replay choices against."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fairsearch.config.classify import ClassifyFile
from fairsearch.metrics.dto import checkpoint, dto, has_gained, utopia
from fairsearch.search.classify.selection.ranking import point
from fairsearch.search.ledger import Ledger


@dataclass
class Record:
    file: ClassifyFile
    constant: float
    ids: list[str]
    validation: np.ndarray
    """[configurations, seeds, 2]"""
    test: np.ndarray
    curves: list[list[np.ndarray]]

    @classmethod
    def read(cls, folder: Path) -> "Record":
        ledger = Ledger.open(folder)
        file = ClassifyFile.model_validate(ledger.header.settings.model_dump())
        found = {
            id: [ledger.trainings[id, seed, params["epochs"]].measured for seed in range(file.search.seeds)]
            for id, params in sorted(ledger.configurations.items())
        }
        found = {id: seeds for id, seeds in found.items() if all(each.curve for each in seeds)}
        validation, test = (
            np.array([[point(each.scores_on(split)) for each in seeds] for seeds in found.values()])
            for split in ("validation", "test")
        )
        curves = [[np.array(each.curve) for each in seeds] for seeds in found.values()]
        return cls(file, ledger.header.facts.constant, list(found), validation, test, curves)

    def point(self, index: int, seed: int, until: int | None) -> tuple[float, float]:
        """What a training that stopped at `until` would have reported."""
        if until is None:
            return tuple(self.validation[index, seed].tolist())
        curve = self.curves[index][seed]
        points = curve[curve[:, 0] <= until, 1:]
        return tuple(points[checkpoint(points, constant=self.constant, min_gain=self.file.select.min_gain)].tolist())

    def ranking(self, seeds: list[int], among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Configurations best first by their means over `seeds`, without the collapsed, and the utopia point."""
        among = np.arange(len(self.ids)) if among is None else among
        scores = self.validation[among][:, seeds]
        means, worst = scores.mean(1), scores[:, :, 0].min(1)
        sound = has_gained(worst, best=means[:, 0].max(), constant=self.constant, min_gain=self.file.select.min_gain)
        target = utopia(means[sound])
        return among[sound][np.argsort(dto(means[sound], target), kind="stable")], target


def with_interval(values: np.ndarray) -> str:
    """The mean and its 95% interval."""
    return f"{values.mean():.2f} ± {1.96 * values.std(ddof=1) / np.sqrt(len(values)):.2f}"
