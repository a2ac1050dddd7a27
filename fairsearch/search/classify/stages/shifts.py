"""Shifting the leaders' scores by guessed groups, along the whole trade-off and aimed at the requirements."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from safetensors.numpy import save

from fairsearch.cluster.jobs import Job, Worker
from fairsearch.predictors import Shifted
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyLedger
from fairsearch.search.classify.jobs import Outputs, PackJob, copies_of, outputs_of, place
from fairsearch.search.classify.lineage import Origin
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.search.classify.selection.margin import aims
from fairsearch.search.classify.selection.ranking import distance, point, rank
from fairsearch.search.classify.stages.stage import Context, Stage, Wanted, best_of_each_kind, leaders_before, once_each
from fairsearch.search.classify.stored import Stored
from fairsearch.search.records import Pack, PackResult, Params
from fairsearch.search.rule import Rule
from fairsearch.training.problem import Problem
from fairsearch.training.shifts import fit_shifts, shifted

_GAP_WEIGHTS = (0.0, 0.01, 0.03, 0.08, 0.2, 0.6)
"""Of the squared gap against performance, in points: from the best threshold to nearly equal rates."""
_AIMED = "aimed"
"""The `adjust` of the shifts that aim at `select.where`."""


class Shifts(Stage):
    doing = "shifting the best models' scores"

    def propose(self, ledger: ClassifyLedger, *, out_of_time: bool) -> Wanted:
        return once_each(self._shifts(leaders_before(Origin.SHIFTED, ledger))) if self.file.select.adjust else {}

    def packs(self, wanted: Wanted, packer: Packer) -> list[Pack]:
        """The shifts of one model are fitted together."""
        members: dict[tuple[str, int, int], list[str]] = {}
        for (id, seed, until), params in wanted.items():
            members.setdefault((params["adjusts"], seed, until), []).append(id)
        return [Pack(tuple(ids), seed, until) for (_, seed, until), ids in members.items()]

    def job(self, pack: Pack, states: Mapping[str, bytes], context: Context) -> Job:
        common, (results,) = context.of_pack(pack), rank([context.ledger], before=Origin.SHIFTED)
        base = context.stored(common["params"][0]["adjusts"], pack.seed)
        # A pack may have been planned before its base left the ranking.
        like = next((each for each in results.ranked() if each.id == base.id), None)
        aimed = aims(results, results.rule, like, []) if like else results.rule.requirements
        rule = replace(results.rule, requirements=aimed, measures=common["problem"].get().measures)
        return Shift(**common, base=base, rule=rule, utopia=point(results.utopia or {}))

    def _shifts(self, leaders: list[ClassifyConfiguration]) -> Iterator[Params]:
        """Of the best of each kind, and of everything that a later stage has made."""
        select = self.file.select
        for entry in best_of_each_kind(leaders) + [entry for entry in leaders if entry.origin != Origin.FROZEN]:
            base = entry.params | {"adjusts": entry.id}
            yield from (base | {"adjust": weight} for weight in _GAP_WEIGHTS)
            if select.where:
                confidence = [f"confidence {select.confidence:g}"] if select.confidence else []
                yield base | {"adjust": _AIMED, "aim": ", ".join(select.where + confidence)}


@dataclass(frozen=True, kw_only=True)
class Shift(PackJob):
    """Several shifts of one model's scores."""

    base: Stored
    rule: Rule
    utopia: tuple[float, float]

    def __call__(self, worker: Worker) -> PackResult:
        started, lost, data = time.monotonic(), self.base.lost, place(self.problem, worker)
        unshifted, problem = self.base.outputs(self.problem, worker), data.problem
        logits = unshifted["validation"]
        base, path, trainings = self.base.predictor(), fit_shifts(logits, problem, _GAP_WEIGHTS), []
        weights = {id: self.base.files[id] for id in lost}
        assert problem.guesser is not None
        for index, aim in enumerate(params["adjust"] for params in self.params):
            shifts = self._aimed(path, unshifted, problem) if aim == _AIMED else path[_GAP_WEIGHTS.index(aim)]
            predictor = Shifted(base, shifts, problem.guesser)
            weights[self.pack.members[index]] = save(predictor.save())
            outputs, seconds = outputs_of(predictor, data), (time.monotonic() - started) / len(self.params)
            trainings.append(self.record(index, outputs, worker, seconds=seconds, needs_groups=self.base.needs_groups))
        return PackResult(trainings=trainings, weights=weights)

    def _aimed(self, path: list[np.ndarray], outputs: Outputs, problem: Problem) -> np.ndarray:
        """The best-performing that reaches the aims: along the path, and with two classes at other thresholds too."""
        logits, copies = outputs["validation"], problem.copies.get("validation")
        steps = [one + share * (other - one) for one, other in pairwise(path) for share in np.arange(8) / 8] + path[-1:]
        if logits.shape[1] == 2:
            moves = np.linspace(-1, 1, 21) * np.std(logits[:, 1] - logits[:, 0])
            steps += [shifts + np.array([[0], [move]]) for shifts in steps[::4] for move in moves]
        chances = problem.splits["validation"].chances
        assert chances is not None
        counts = [problem.counts_of_outputs("validation", shifted(logits, chances, shifts)) for shifts in steps]
        points = problem.measures.point(np.stack(counts))
        missed = {}
        for index in np.argsort(-points[:, 0], kind="stable").tolist():
            scores = problem.measures.scores(counts[index])
            if copies and copies.guesses is not None:
                own = shifted(logits, chances, steps[index])
                swapped = shifted(outputs[copies_of("validation")], copies.guesses, steps[index])
                scores["consistency"] = problem.consistency("validation", own, swapped)
            scores["dto"] = distance(scores, self.utopia)
            missed[index] = sum(self.rule.shortfalls(self.rule.evidence(scores, counts[index][None], fitted=True)))
            if not missed[index]:
                break
        return steps[min(missed, key=missed.__getitem__)].astype(np.float32)
