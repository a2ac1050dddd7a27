"""Which trainings are so far behind that their weights need not leave the worker."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairsearch.cluster.jobs import Job, Worker
from fairsearch.config.space import BASELINE_METHOD
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.lineage import FRESH_SEEDS, Origin
from fairsearch.search.classify.selection.finalists import KEPT_LEADERS, finalists
from fairsearch.search.records import PackResult, Scores, Training

_MOST_RIVALS = 300
_SEED_DEVIATIONS = 3


@dataclass(frozen=True, kw_only=True)
class Rivals:
    """Configurations that are complete. One that many of them beat at every score that counts is neither on the
    front nor a leader, wherever the utopia point goes, so `worth_keeping` would not keep it."""

    signs: dict[str, int]
    """The scores that count, with -1 where less is better."""
    scores: np.ndarray
    """[rivals, scores], lowered by what a configuration's other seeds may add to one seed's."""
    settings: dict[str, list[Any]]
    """Each rival's value of the settings in `select.by`, whose best are finalists."""

    @classmethod
    def of(cls, results: ClassifyResults) -> "Rivals | None":
        """None while they are too few to rule anything out."""
        ranked = [entry for entry in results.ranked() if entry.origin == Origin.FROZEN]
        if len(ranked) < KEPT_LEADERS:
            return None
        shown = {entry.id for entry in finalists(results)}
        entries = [each for at, each in enumerate(ranked) if at < _MOST_RIVALS or each.pareto or each.id in shown]
        signs = dict.fromkeys(["performance", "fairness", *["consistency"] * bool(results.rule.swapped)], 1)
        for each in results.rule.without_dto.requirements:
            # Where less is required of a score of which more is better, no rival is surely ahead.
            sign = 1 if ">" in each.relation else -1
            if signs.setdefault(each.score, sign) != sign:
                return None
        means = np.array([_signed(entry.validation, signs) for entry in entries])
        deviations = np.nan_to_num([_signed(entry.std["validation"], signs) for entry in entries])
        return cls(
            signs=signs,
            scores=means - _SEED_DEVIATIONS * np.sqrt(np.mean(deviations**2, 0)),
            settings={key: [each.params.get(key) for each in entries] for key in results.header.settings.select.by},
        )

    def outclass(self, training: Training) -> bool:
        if training.params["method"] == BASELINE_METHOD or training.seed >= FRESH_SEEDS:
            return False
        ahead = np.flatnonzero((self.scores > _signed(training.measured.validation, self.signs)).all(1))
        return len(ahead) >= KEPT_LEADERS and all(
            any(values[rival] == training.params[key] for rival in ahead)
            for key, values in self.settings.items()
            if key in training.params
        )


@dataclass(frozen=True)
class Sifted:
    """A pack's job, without the weights of those that are outclassed. Should one be wanted, it is trained again."""

    job: Job
    rivals: Rivals

    def __call__(self, worker: Worker) -> PackResult:
        result: PackResult = self.job(worker)
        behind = {training.id for training in result.trainings if self.rivals.outclass(training)}
        return replace(result, weights={id: each for id, each in result.weights.items() if id not in behind})


def _signed(scores: Scores, signs: dict[str, int]) -> np.ndarray:
    return np.array([scores.get(name) for name in signs], float) * list(signs.values())
