"""A search for classifiers, as the driver sees it."""

import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from fairsearch.cluster.jobs import Hardware, Job, Pool, Shared
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.data import DemonicSection
from fairsearch.config.document import Document
from fairsearch.config.search import ClassifySettings
from fairsearch.errors import FairsearchError, InputError
from fairsearch.progress import Progress
from fairsearch.search.arrays import weights_of
from fairsearch.search.classify.assessment import assess
from fairsearch.search.classify.entries import ClassifyLedger, ClassifyResults
from fairsearch.search.classify.finalists import assessment_key, worth_keeping
from fairsearch.search.classify.jobs import Train
from fairsearch.search.classify.packing import Packer, cost_of
from fairsearch.search.classify.plan import make_plan
from fairsearch.search.classify.planner import Planner
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.classify.records import AssessmentNote
from fairsearch.search.classify.results import read_results
from fairsearch.search.identity import Identity
from fairsearch.search.provenance import versions
from fairsearch.search.records import Pack, Round
from fairsearch.search.task import Plan, Task
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Problem

log = logging.getLogger(__name__)


class ClassifyTask:
    task = "classify"

    def __init__(self, document: Document, cluster: ClusterFile) -> None:
        self.file, self.cluster = document.check(ClassifyFile), cluster
        self.name, self.max_minutes = self.file.name, self.file.search.max_minutes
        self.preparation = Preparation(self.file)
        self.planner = Planner(self.file, constant=self.preparation.facts.constant)

    def identity(self, *, download: bool = True) -> Identity:
        file, preparation, has_texts = self.file, self.preparation, self.file.data.text is not None
        settings = {
            f"select.{key}": getattr(file.select, key) for key in ("performance", "fairness", "min_cell", "min_gain")
        }
        if has_texts:
            settings |= {"encoder.pooling": file.encoder.pooling, "encoder.max_length": file.encoder.max_length}
        # A setting that the space varies may gain values; one that it does not is fixed.
        varied = {name for subspace in file.subspaces for name in subspace.axes}
        varied |= {key for part in (file.space if isinstance(file.space, list) else [file.space]) for key in part}
        methods: dict[str, dict[str, Any]] = {}
        for subspace in file.subspaces:
            fixed = {name: value for name, value in subspace.point({}).items() if name not in varied}
            if "method" in fixed:
                settings["model.method"] = fixed.pop("method")
            methods.setdefault(subspace.fixed["method"], {}).update(fixed)
        return Identity(
            settings=settings,
            methods=methods,
            data=preparation.facts.fingerprint,
            encoder=preparation.encoder_fingerprint if has_texts and download else None,
            demonic={name: preparation.demonic.key(name) for name in preparation.demonic.examples},
        )

    def plugin_modules(self, ledger: ClassifyLedger) -> set[str]:
        """A method that has left the file counts too, since its configurations may get more seeds."""
        earlier = {each.params["method"] for each in ledger.trainings.values() if not each.worth_retrying}
        try:
            return METHODS.modules(self.file.values_of("method") | earlier)
        except InputError as error:
            raise InputError(f"{ledger.folder} has trainings of a plug-in: {error}") from error

    def plan(self, ledger: ClassifyLedger, hardware: Hardware) -> Plan:
        return make_plan(self.preparation, self.planner, ledger, hardware, self.cluster.pack_size)

    def begin(self, ledger: ClassifyLedger, pool: Pool, progress: Progress) -> None:
        self.ledger, self.pool = ledger, pool
        self.problem = self.preparation.problem(ledger, pool, progress)
        machine = {"versions": versions("transformers"), "precision": self.cluster.precision}
        settings = self.file
        if ledger.begun:
            self._warn_of_other_arithmetic()
            if _work(ledger.header.settings) != _work(settings):
                ledger.withdraw_unfinished()
            settings = settings.model_copy(update={"demonic": self._with_earlier(ledger.header.settings.demonic)})
        ledger.begin(settings, self.identity(), self.preparation.facts.model_copy(update=machine))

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

    @cached_property
    def shared(self) -> Shared[Problem]:
        shared = self.pool.share(self.problem)
        # From here on the driver reads the node's one copy too.
        self.problem = shared.get()
        self.preparation.release()
        return shared

    def next_round(self, *, out_of_time: bool) -> Round | None:
        keys, configurations = self.planner.wanted(self.ledger, out_of_time=out_of_time)
        if not keys:
            return None
        splits, demonic = self.problem.splits.values(), self.problem.demonic.values()
        arrays = [split.vectors for split in splits] + [signal for each in demonic for signal in each.signals.values()]
        packer = Packer(
            hardware=self.pool.hardware(),
            pack_size=self.cluster.pack_size,
            width=arrays[0].shape[1],
            data_bytes=sum(array.nbytes for array in arrays),
        )
        return Round(configurations, packer.pack(keys, configurations))

    def job(self, pack: Pack, states: Mapping[str, bytes]) -> Job:
        params = [self.ledger.configurations[id] for id in pack.members]
        return Train(
            problem=self.shared,
            pack=pack,
            params=params,
            reference=METHODS.reference(params[0]["method"]),
            states=states,
            seconds=60 * self.cluster.checkpoint_minutes,
            tf32=self.cluster.precision == "tf32",
            cuda_graphs=self.cluster.cuda_graphs,
        )

    def cost(self, pack: Pack) -> float:
        return len(pack.members) * cost_of(self.ledger.configurations[pack.members[0]], pack.until)

    def expected_cost(self) -> float:
        return self.planner.expected_cost

    def results(self) -> ClassifyResults:
        return read_results([self.ledger])

    def prune(self, results: ClassifyResults) -> None:
        weights_of(self.ledger.folder).keep_only(worth_keeping(results))

    def conclude(self, progress: Progress) -> None:
        results, note = self.results(), self.ledger.note(AssessmentNote)
        if not results.best or not self.file.select.finalists:
            return
        key = assessment_key(results)
        if note is None or note.key != key or note.error:
            shared = self.shared
            try:
                note = assess(results, self.problem, shared, self.pool, progress)
            except FairsearchError as error:  # The ranking stands without it.
                note = AssessmentNote(key=key, error=str(error))
            self.ledger.set_note(note)


def open_task(document: Document, cluster: ClusterFile) -> Task:
    return ClassifyTask(document, cluster)


def _work(settings: ClassifySettings) -> dict[str, Any]:
    """The sections that say what is to be trained."""
    return settings.model_dump(mode="json", include={"model", "space", "search"}, exclude={"search": {"max_minutes"}})
