"""A search's demonic models: which rows each learns from, and training each just once."""

import logging
from collections.abc import Callable
from typing import cast

import numpy as np
from safetensors.numpy import save

from fairsearch.config.classify import ClassifyFile
from fairsearch.config.data import DemonicSource, OtherDomain
from fairsearch.data.dataset import Dataset, Examples, load_other_domain
from fairsearch.errors import InputError, listed, suggest
from fairsearch.metrics.membership import UNKNOWN, Membership
from fairsearch.search.arrays import demonic_models_of
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.records import DemonicFacts
from fairsearch.spool import Matrix, Texts
from fairsearch.storage import fingerprint
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.marks import marked_texts
from fairsearch.tables.synthetic import SCHEME
from fairsearch.training.demonic import choose_rows, guess_accuracy, majority_rate, train_demonic, with_demonic
from fairsearch.training.kernels import one_thread
from fairsearch.training.problem import Split, demonic_source, to_tensor
from fairsearch.training.stack import Classifier

log = logging.getLogger(__name__)

DEFAULT_ROWS = 300

Encode = Callable[[Examples], Matrix]


class DemonicSources:
    def __init__(self, file: ClassifyFile, dataset: Dataset) -> None:
        self.file, self.attribute = file, dataset.rows.attribute
        self.truth = dataset.rows.membership.likeliest[dataset.rows_of("validation")]
        self.examples = {name: _examples(name, file, dataset) for name in sorted(file.demonic_names)}
        self.facts: dict[str, DemonicFacts] = {}

    def key(self, name: str) -> str:
        """Of everything that decides a demonic model, given the search's data and encoder."""
        examples = self.examples[name]
        rows = examples.fingerprint if isinstance(examples, Examples) else examples.tolist()
        return fingerprint([rows, self.file.demonic_hidden, self.file.demonic.seed])

    def start(self, ledger: ClassifyLedger) -> None:
        if not ledger.begun and not ledger.damaged:
            demonic_models_of(ledger.folder).clear()  # Left by a start that got no further, perhaps on other data.
        if ledger.begun:
            self.facts |= ledger.header.facts.demonic

    def added_to(
        self, splits: dict[str, Split], ledger: ClassifyLedger, encode: Encode, encoder: str = ""
    ) -> dict[str, Split]:
        """For the file's configurations, and for those of the ledger that have left the file."""
        store, earlier = demonic_models_of(ledger.folder), ledger.configurations.values()
        used = {params[key] for params in earlier for key in params.keys() & {"layer", "signal"}}
        signals = (used | self.file.values_of("layer") | self.file.values_of("signal")) - {
            "representation",
            "estimated",
        }
        for name in sorted(self.examples.keys() | {params["demonic"] for params in earlier if "demonic" in params}):
            key = stored_key(self.key(name) if name in self.examples else self.facts[name].key, encoder)
            if (arrays := store.arrays(key, 0)) is None:
                arrays = self._train(name, splits["train"], encode)
                store.put({key: save(arrays)}, 0)
            with one_thread():
                model = Classifier(arrays["shapes"].tolist(), to_tensor(arrays["weights"][None]))
                splits = with_demonic(splits, name, model, signals)
            if name in self.examples:
                self._measure(name, splits["validation"].demonic[demonic_source(name)].membership.likeliest)
        return splits

    def _train(self, name: str, train: Split, encode: Encode) -> dict[str, np.ndarray]:
        if (examples := self.examples.get(name)) is None:
            raise InputError(f"The demonic model {name!r} is lost. Put its source back in the search file.")
        if isinstance(examples, np.ndarray):
            vectors, membership = train.vectors[examples], train.rows.membership[examples]
        else:
            vectors, membership = encode(examples), examples.membership
        hidden, seed = self.file.demonic_hidden, self.file.demonic.seed
        with one_thread():
            trained = train_demonic(vectors, membership, hidden=hidden, seed=seed, attribute=self.attribute)
        return {"weights": trained.weights[0].numpy(), "shapes": np.array(trained.shapes)}

    def _measure(self, name: str, guesses: np.ndarray) -> None:
        """On the validation split, which with folds is the end of the validation rows."""
        examples, truth, guesses = self.examples[name], *map(self.attribute.coarse, (self.truth, guesses))
        rows = len(examples if isinstance(examples, np.ndarray) else examples.membership)
        self.facts[name] = DemonicFacts(key=self.key(name), rows=rows, accuracy=None, majority=None)
        if (truth == UNKNOWN).all():
            return
        accuracy = guess_accuracy(guesses[-len(truth) :], truth, same_names=isinstance(examples, np.ndarray))
        self.facts[name] = DemonicFacts(key=self.key(name), rows=rows, accuracy=accuracy, majority=majority_rate(truth))
        log.info(
            "The demonic model%s, from %s rows, is %.1f%% right on validation; the majority rate is %.1f%%.",
            *("" if name == "default" else f" {name!r}", f"{rows:,}", accuracy, majority_rate(truth)),
        )


def stored_key(key: str, encoder: str) -> str:
    """Each encoder of `space.encoder` has demonic models of its own."""
    return fingerprint([key, encoder]) if encoder else key


def foreign_examples(source: DemonicSource, file: ClassifyFile, dataset: Dataset) -> Examples:
    """What stands in for the table's sensitive labels: another domain's rows, or its own texts by their words."""
    if source.marked is None:
        generated = {"path": f"{SCHEME}{source.builtin}", "text": "text", "sensitive": source.builtin}
        return load_other_domain(source.data or OtherDomain.model_validate(generated))
    swappers = {each.name: each for each in Swaps.read(file.swaps).swappers}
    if source.marked not in swappers:
        raise InputError(f"demonic.marked: `swaps` has no set {source.marked!r}. {suggest(source.marked, swappers)}")
    found = marked_texts(swappers[source.marked], cast(Texts, dataset.inputs[dataset.rows_of("train")]))
    groups = np.repeat(np.arange(len(found)), list(map(len, found.values())))
    texts = [text for own in found.values() for text in own]
    return Examples(inputs=Texts.of(texts), membership=Membership.of(groups, len(found)), group_names=list(found))


def _examples(name: str, file: ClassifyFile, dataset: Dataset) -> Examples | np.ndarray:
    """Foreign examples, or the allowed training rows."""
    source: DemonicSource = file.demonic.by_name[name]
    if source.is_foreign:
        return foreign_examples(source, file, dataset)
    groups = dataset.rows.membership.likeliest[dataset.rows_of("train")]
    count = round(source.fraction * len(groups)) if source.fraction else source.rows or DEFAULT_ROWS
    rows = choose_rows(groups, count, file.demonic.seed)
    if len(np.unique(groups[rows])) < 2:
        raise InputError(
            f"The demonic model {name!r} needs two groups, but its {len(rows)} training rows with a sensitive "
            "label have fewer. Give it more rows, demonic.data from another domain, or demonic.builtin: gender."
        )
    if absent := set(groups.tolist()) - set(groups[rows].tolist()) - {UNKNOWN}:
        names = listed(repr(dataset.group_names[group]) for group in sorted(absent))
        log.warning("The demonic model's %s rows have nobody from %s; give it more rows.", len(rows), names)
    return rows
