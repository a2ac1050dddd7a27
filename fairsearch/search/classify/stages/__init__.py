"""A search's stages: the strategy's rounds, what builds on their leaders, the confirmation, and the distilling."""

from collections.abc import Callable, Iterator

from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.lineage import Origin, origin_of
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.classify.stages.confirmation import on_fresh_seeds
from fairsearch.search.classify.stages.distilling import Distilling
from fairsearch.search.classify.stages.ensembles import Ensembles
from fairsearch.search.classify.stages.finetuning import FineTuning
from fairsearch.search.classify.stages.rounds import Rounds
from fairsearch.search.classify.stages.shifts import Shifts
from fairsearch.search.classify.stages.stage import Stage, Wanted
from fairsearch.search.records import Params, Round


class Stages:
    def __init__(self, preparation: Preparation) -> None:
        file, facts = preparation.file, preparation.facts
        rows = sum(map(sum, facts.cells["train"]))
        self.rounds = Rounds(file, constant=facts.constant, rule=preparation.rule)
        self.by_origin: dict[Origin, Stage] = {
            Origin.FROZEN: self.rounds,
            Origin.TUNED: FineTuning(file, rows=rows),
            Origin.MEAN: Ensembles(file),
            Origin.SHIFTED: Shifts(file),
            Origin.DISTILLED: Distilling(file, rows=rows),
        }

    def of(self, params: Params) -> Stage:
        """The one that makes such a configuration."""
        return self.by_origin[origin_of(params)]

    def expected_cost(self) -> float:
        return sum(stage.expected_cost() for stage in self.by_origin.values())

    def next_round(self, ledger: ClassifyLedger, packer: Callable[[], Packer], *, out_of_time: bool) -> Round | None:
        """What the ledger lacks of the first proposal that it does not meet, parts before what is made of them."""
        known = ledger.known()
        for wanted in self._proposals(ledger, out_of_time):
            if missing := {key: params for key, params in wanted.items() if key not in known}:
                first = min(map(origin_of, missing.values()))
                now = {key: params for key, params in missing.items() if origin_of(params) == first}
                return Round(
                    {key[0]: params for key, params in now.items()}, self.by_origin[first].packs(now, packer())
                )
        return None

    def _proposals(self, ledger: ClassifyLedger, out_of_time: bool) -> Iterator[Wanted]:
        for origin, stage in self.by_origin.items():
            if origin == Origin.DISTILLED:  # It is for the winner alone, so that must be settled.
                yield on_fresh_seeds(ledger)
            yield stage.propose(ledger, out_of_time=out_of_time)
