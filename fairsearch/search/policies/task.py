"""A search for policy scorers, as the driver sees it."""

import logging
from collections import Counter
from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np

from fairsearch.cluster.jobs import Hardware, Job, Pool, Shared
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.document import Document
from fairsearch.errors import UnavailableError
from fairsearch.policies.combined import COMBINED
from fairsearch.policies.corpus import training_text
from fairsearch.policies.labelled import load_labelled
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.sweep import Sweep
from fairsearch.policies.variants import ScorersFile, settings_of, variant_id
from fairsearch.progress import Progress
from fairsearch.search.identity import Identity, fixed_settings
from fairsearch.search.policies.entries import PoliciesLedger, PoliciesResults
from fairsearch.search.policies.jobs import Combine, Score, Unavailable
from fairsearch.search.policies.records import PoliciesFacts
from fairsearch.search.policies.results import read_results
from fairsearch.search.records import Pack, Round
from fairsearch.search.task import Plan, Task, versions
from fairsearch.storage import fingerprint

log = logging.getLogger(__name__)


class PoliciesTask:
    task = "policies"
    max_minutes: float | None = None

    def __init__(self, document: Document) -> None:
        self.file = document.check(ScorersFile)
        self.name = self.file.name
        self.data = load_labelled(self.file.data)
        self.scoring = {id: params for id, params in self.file.variants.items() if params["scorer"] != COMBINED}
        self.trains = any(settings_of(params).trains for params in self.scoring.values())
        self.corpus = training_text(self.file.corpus, self.data.texts) if self.trains or self.file.corpus else None

    def identity(self, *, download: bool = True) -> Identity:
        return Identity(
            settings=fixed_settings(self.file),
            data=self.data.fingerprint,
            corpus=None if self.corpus is None else fingerprint(self.corpus),
        )

    def plugin_modules(self, ledger: PoliciesLedger) -> set[str]:
        return SCORERS.modules(params["scorer"] for params in self.scoring.values())

    def plan(self, ledger: PoliciesLedger, hardware: Hardware) -> Plan:
        variants, folds = self.file.variants, self.file.data.folds
        by_scorer = Counter(params["scorer"] for params in variants.values())
        lines = {
            "rows": f"{len(self.data.labels):,}, of which {self.data.labels.sum():,} are policies",
            "split": f"{folds} folds"
            if folds
            else f"{(~self.data.held_out[0]).sum():,} validation, {self.data.held_out[0].sum():,} test",
            "corpus": f"{len(self.corpus or ()):,} sentences",
            "variants": f"{len(variants)} ({', '.join(f'{count} {name}' for name, count in by_scorer.items())})",
        }
        return Plan(
            name=self.name,
            configurations=len(variants),
            trainings=len(variants),
            done=len(ledger.trainings),
            lines=lines,
        )

    def begin(self, ledger: PoliciesLedger, pool: Pool, progress: Progress) -> None:
        self.ledger, self.pool, self.progress = ledger, pool, progress
        self.share_path = cache(pool.share_path)
        used = {params[key] for params in self.scoring.values() for key in ("vectors", "tagger") if params.get(key)}
        if used:
            log.info("Word vectors and tagger: %s.", ", ".join(sorted(used)))
        tested = np.any(self.data.held_out, axis=0)
        facts = PoliciesFacts(
            fingerprint=self.data.fingerprint,
            rows=len(tested),
            policies=int(self.data.labels.sum()),
            tested=(int((tested & self.data.labels).sum()), int((tested & ~self.data.labels).sum())),
            variants=list(self.file.variants),
            trained_on_data=self.trains and not self.file.corpus,
            versions=versions("transformers", "nltk", "gensim"),
        )
        if ledger.begun and ledger.header.facts.variants != facts.variants:
            ledger.withdraw_unfinished()
        ledger.begin(self.file, self.identity(), facts)

    def next_round(self, *, out_of_time: bool) -> Round | None:
        """First the scorers, and then `combined` over those that ran."""
        known = {key[0] for key in self.ledger.known()}
        new = {id: params for id, params in self.scoring.items() if id not in known}
        if not new and (inputs := [id for id in self.scoring if self.ledger.trainings[id, 0, 0].status == "done"]):
            combined = [
                params | {"inputs": sorted(inputs)}
                for params in self.file.variants.values()
                if params["scorer"] == COMBINED
            ]
            new = {id: params for params in combined if (id := variant_id(params)) not in known}
        return Round(new, [Pack((id,)) for id in new]) if new else None

    def job(self, pack: Pack, states: Mapping[str, bytes]) -> Job:
        (id,) = pack.members
        params = self.ledger.configurations[id]
        if params["scorer"] == COMBINED:
            inputs = [self.ledger.trainings[each, 0, 0].measured for each in params["inputs"]]
            return Combine(id=id, params=params, sweep=self.sweep, inputs=inputs)
        settings = settings_of(params)
        try:
            files = SCORERS[params["scorer"]].locate(settings, self.progress)
        except UnavailableError as error:
            return Unavailable(str(error))
        shared = {name: self.share_path(path) for name, path in files.items()}
        return Score(
            id=id,
            params=params,
            reference=SCORERS.reference(params["scorer"]),
            sweep=self.sweep,
            files=shared,
            corpus=self.shared_corpus if settings.trains else None,
        )

    @cached_property
    def sweep(self) -> Shared[Sweep]:
        return self.pool.share(Sweep(self.data, self.file.thresholds, self.file.select))

    @cached_property
    def shared_corpus(self) -> Shared[list[str]]:
        return self.pool.share(self.corpus or [])

    def cost(self, pack: Pack) -> float:
        return 1.0

    def doing(self, pack: Pack) -> str:
        return "scoring"

    def expected_cost(self) -> float:
        return len(self.file.variants)

    def results(self) -> PoliciesResults:
        return read_results([self.ledger])

    def prune(self, results: PoliciesResults) -> None:
        """A scorer leaves no weights."""

    def conclude(self, progress: Progress) -> None:
        """Each job has measured its own intervals."""


def open_task(document: Document, cluster: ClusterFile) -> Task:
    return PoliciesTask(document)
