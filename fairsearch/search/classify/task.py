"""A search for classifiers, as the driver sees it."""

import logging
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from fairsearch.cluster import machine
from fairsearch.cluster.jobs import Hardware, Job, Pool
from fairsearch.compat import former_fingerprint
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.data import DemonicSection
from fairsearch.config.document import Document
from fairsearch.config.search import ClassifySettings
from fairsearch.errors import FairsearchError, InputError
from fairsearch.metrics.measures import MEASURES
from fairsearch.progress import Progress
from fairsearch.search.arrays import weights_of
from fairsearch.search.classify.assessment import assess
from fairsearch.search.classify.entries import ClassifyLedger, ClassifyResults
from fairsearch.search.classify.explanation import explain_baseline
from fairsearch.search.classify.lineage import ENSEMBLE, Origin, origin_of
from fairsearch.search.classify.planning.memory import Footprint
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.search.classify.planning.plan import make_plan
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.classify.records import AssessmentNote
from fairsearch.search.classify.results import read_results
from fairsearch.search.classify.selection.finalists import assessment_key, worth_keeping
from fairsearch.search.classify.selection.outclassed import Rivals, Sifted
from fairsearch.search.classify.serving_cost import with_serving_costs
from fairsearch.search.classify.stages import Stages
from fairsearch.search.classify.stages.stage import Context
from fairsearch.search.identity import Identity, fixed_settings
from fairsearch.search.records import Pack, Round
from fairsearch.search.task import Plan, Task, versions
from fairsearch.spool import Vectors
from fairsearch.training.methods import METHODS

log = logging.getLogger(__name__)

_USUAL_WIDTH = 384
"""The default encoder's, since another may still have to be downloaded."""


class ClassifyTask:
    task = "classify"

    def __init__(self, document: Document, cluster: ClusterFile, weight: np.ndarray | None = None) -> None:
        """`weight` is for the rows of a table that was given from Python."""
        self.preparation, self.cluster = Preparation(document.check(ClassifyFile), weight), cluster
        self.file = self.preparation.file
        self.name, self.max_minutes = self.file.name, self.file.search.max_minutes
        self.stages = Stages(self.preparation)
        self.rivals: Rivals | None = None
        if cluster.where == "local" and not (cluster.gpus_per_worker and machine.gpus()):
            self._check_memory()

    def _check_memory(self) -> None:
        dataset = self.preparation.dataset
        width = dataset.inputs.shape[1] if isinstance(dataset.inputs, Vectors) else _USUAL_WIDTH
        footprint = Footprint(width=width, groups=len(dataset.group_names), folds=self.file.search.folds or 1)
        footprint.check(islice(self.stages.rounds.strategy.samples(), 200), machine.memory())

    def identity(self, *, download: bool = True) -> Identity:
        file, preparation, has_texts = self.file, self.preparation, self.file.data.text is not None
        settings = fixed_settings(file)
        # A setting that the space varies may gain values; one that it does not is fixed.
        varied = {name for subspace in file.subspaces for name in subspace.axes}
        varied |= {key for part in (file.space if isinstance(file.space, list) else [file.space]) for key in part}
        methods: dict[str, dict[str, Any]] = {}
        # At 0 these are no part of a configuration.
        zeros = {name: 0.0 for name, applies in (("pairing", file.swaps), ("hold", file.is_repair)) if applies}
        for subspace in file.subspaces:
            fixed = {name: value for name, value in (zeros | subspace.point({})).items() if name not in varied}
            if "method" in fixed:
                settings["model.method"] = fixed.pop("method")
            methods.setdefault(subspace.fixed["method"], {}).update(fixed)
        encodings = dict(preparation.encodings) if has_texts and download else {}
        own = encodings.pop("", None)
        return Identity(
            settings=settings,
            methods=methods,
            data=preparation.facts.fingerprint,
            encoder=own.fingerprint if own else None,
            former_encoder=former_fingerprint(own.folder, file.encoder) if own else None,
            encoders={name: each.fingerprint for name, each in encodings.items()},
            demonic={name: preparation.demonic.key(name) for name in preparation.demonic.examples},
            swaps=preparation.facts.swaps.fingerprint if preparation.facts.swaps else "",
            guess=preparation.guesses.other.fingerprint if preparation.guesses and preparation.guesses.other else None,
        )

    def plugin_modules(self, ledger: ClassifyLedger) -> set[str]:
        """A method that has left the file counts too, since its configurations may get more seeds."""
        earlier = {each.params["method"] for each in ledger.trainings.values() if not each.worth_retrying} - {ENSEMBLE}
        measures = [name for name in (self.file.select.performance, self.file.select.fairness) if name in MEASURES]
        try:
            return METHODS.modules(self.file.values_of("method") | earlier) | MEASURES.modules(measures)
        except InputError as error:
            raise InputError(f"{ledger.folder} has trainings of a plug-in: {error}") from error

    def plan(self, ledger: ClassifyLedger, hardware: Hardware) -> Plan:
        if self._starts_over(ledger):
            ledger.forget()
        return make_plan(self.preparation, self.stages, ledger, hardware, self.cluster)

    def _starts_over(self, ledger: ClassifyLedger) -> bool:
        """A new guess gives other groups, so nothing that was measured with the old one compares."""
        guesses = self.preparation.guesses if self.file.search.relearn and ledger.begun else None
        return guesses is not None and guesses.has_more_to_teach(ledger.header.facts)

    def begin(self, ledger: ClassifyLedger, pool: Pool, progress: Progress) -> None:
        self.ledger, self.pool = ledger, pool
        if self._starts_over(ledger):
            kept = ledger.start_over()
            log.info("The search starts again, to train on the new answers. Its earlier results are in %s.", kept)
        problems = self.preparation.problems(ledger, pool, progress)
        self.context = Context(
            ledger=ledger, pool=pool, cluster=self.cluster, preparation=self.preparation, problems=problems
        )
        # With guessed groups, what a constant predictor scores may be known only now.
        self.stages = Stages(self.preparation)
        own: dict[str, Any] = {"versions": versions("transformers"), "precision": self.cluster.precision}
        own["margin"] = not ledger.begun or ledger.header.facts.margin
        settings = self.file
        if ledger.begun:
            self._warn_of_other_arithmetic()
            if _work(ledger.header.settings) != _work(settings):
                ledger.withdraw_unfinished()
                self.stages.rounds.warn_of_leftovers(ledger)
            settings = settings.model_copy(update={"demonic": self._with_earlier(ledger.header.settings.demonic)})
        ledger.begin(settings, self.identity(), self.preparation.facts.model_copy(update=own))

    def _with_earlier(self, earlier: DemonicSection) -> DemonicSection:
        """The sources that earlier configurations were trained with stay on record."""
        default_has_left = "default" in self.preparation.facts.demonic.keys() - self.file.demonic_names
        section = earlier if default_has_left else self.file.demonic
        return section.model_copy(update={"sources": earlier.sources | self.file.demonic.sources})

    def _warn_of_other_arithmetic(self) -> None:
        threads = {training.threads for training in self.ledger.trainings.values()} - {None}
        devices = {training.device for training in self.ledger.trainings.values()} - {None}
        same_precision = self.ledger.header.facts.precision == self.cluster.precision
        if threads - {self.cluster.cpus_per_worker} or devices - {self.pool.device} or not same_precision:
            log.warning(
                "Earlier trainings ran with another device, thread count or precision. They are kept, but new ones "
                "round differently, so the scores will differ from an undisturbed search's."
            )

    def next_round(self, *, out_of_time: bool) -> Round | None:
        return self.stages.next_round(self.ledger, self._packer, out_of_time=out_of_time)

    def _packer(self) -> Packer:
        """Asking for the hardware starts Ray, which a search with nothing left to do must not."""
        width = max(each.splits["train"].vectors.shape[1] for each in self.context.problems.values())
        return Packer.for_search(self.file, self.preparation.facts, self.cluster, self.pool.hardware(), width=width)

    def job(self, pack: Pack, states: Mapping[str, bytes]) -> Job:
        params = self.ledger.configurations[pack.members[0]]
        job = self.stages.of(params).job(pack, states, self.context)
        return Sifted(job, self.rivals) if self.rivals and origin_of(params) == Origin.FROZEN else job

    def cost(self, pack: Pack) -> float:
        params = self.ledger.configurations[pack.members[0]]
        return len(pack.members) * self.stages.of(params).cost(params, pack.until)

    def doing(self, pack: Pack) -> str:
        return self.stages.of(self.ledger.configurations[pack.members[0]]).doing

    def expected_cost(self) -> float:
        return self.stages.expected_cost()

    def results(self) -> ClassifyResults:
        return read_results([self.ledger])

    def prune(self, results: ClassifyResults) -> None:
        weights_of(self.ledger.folder).keep_only(worth_keeping(results, self.ledger.configurations))
        self.rivals = Rivals.of(results)

    def conclude(self, progress: Progress) -> None:
        results, note = self.results(), self.ledger.note(AssessmentNote)
        if not results.ranked() or not self.file.select.finalists:
            return
        key = assessment_key(results)
        if note is None or note.key != key or note.error:
            guesses = self.preparation.guesses
            samples = guesses.samples() if guesses and results.rule.estimated else {}
            named = self.preparation.swapped.named if self.preparation.swapped else {}
            try:
                note = assess(results, self.context.shared, samples, named, self.pool, progress)
                note = with_serving_costs(note, results, self.context)
                explain_baseline(results, self.context)
            except FairsearchError as error:  # The ranking stands without it.
                note = AssessmentNote(key=key, error=str(error))
            self.ledger.set_note(note)


def open_task(document: Document, cluster: ClusterFile) -> Task:
    return ClassifyTask(document, cluster)


def _work(settings: ClassifySettings) -> dict[str, Any]:
    """The sections that say what is to be trained."""
    sections: Any = {
        "model": True,
        "space": True,
        "search": True,
        "encoder": {"finetune"},
        "select": {"adjust", "ensemble"},
    }
    return settings.model_dump(mode="json", include=sections, exclude={"search": {"max_minutes"}})
