"""Exporting a trained classifier."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairsearch.api.export import choose, rule_for
from fairsearch.api.results import Search, load_results
from fairsearch.compat import former_fingerprint
from fairsearch.config.constraints import parse_constraints
from fairsearch.config.data import IN_MEMORY
from fairsearch.config.selection import CONSTRAINABLE
from fairsearch.encoders.files import encoder_fingerprint
from fairsearch.encoders.hub import fetch_model
from fairsearch.errors import FairsearchError, InputError
from fairsearch.metrics.changes import described_changes
from fairsearch.predictors import Network
from fairsearch.predictors.files import to_files
from fairsearch.progress import Progress, silent
from fairsearch.report.card import model_card
from fairsearch.search.arrays import demonic_models_of, words_of
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.groups.demonic import stored_key
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.selection.shipping import Shipped, choose_training
from fairsearch.search.classify.selection.verdicts import Verdicts
from fairsearch.search.classify.stored import Stored
from fairsearch.search.rule import Rule
from fairsearch.serving.model import DEMONIC, FORMAT, WORDS
from fairsearch.serving.package import check_destination, new_folder, write_model
from fairsearch.tracking.flavor import save_flavor

log = logging.getLogger(__name__)

_LEADING = ("performance", "fairness", "consistency")


@dataclass(frozen=True)
class ChosenModel:
    """What every form of export starts from."""

    description: dict[str, Any]
    arrays: dict[str, bytes]
    encoder: Path | None

    def write(self, folder: Path) -> Path:
        """All that `Model` reads, and the card."""
        write_model(
            folder, self.description, card=model_card(self.description), arrays=self.arrays, encoder=self.encoder
        )
        return folder

    def __str__(self) -> str:
        model, test = self.description, self.description["scores"]["test"]
        scores = ", ".join(f"{name} {test[name]:.1f}" for name in _LEADING if test.get(name) is not None)
        scores += " (an estimate, from guessed groups)" if model["select"]["groups"] == "estimated" else ""
        return f"{model['id']} with seed {model['seed']}; on test, {scores}"


def export_model(
    search: Search,
    folder: str | Path,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    seed: int | None = None,
    partial: bool = False,
    confidence: float | None = None,
    progress: Progress = silent,
) -> Path:
    """Write one training of the configuration that `choose` finds to a new folder, as an MLflow pyfunc model.

    Without `seed`, it is the median by validation DTO among the seeds that pass.
    """
    check_destination(folder := Path(folder).expanduser())
    chosen = choose_model(
        search, id=id, where=where, seed=seed, partial=partial, confidence=confidence, progress=progress
    )
    write_for_mlflow(chosen, folder)
    log.info("Wrote %s: %s.", folder, chosen)
    return folder


def write_for_mlflow(chosen: ChosenModel, folder: Path) -> None:
    with new_folder(folder) as whole:
        save_flavor(whole)
        chosen.write(whole)


def choose_model(
    search: Search,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    seed: int | None = None,
    partial: bool = False,
    confidence: float | None = None,
    progress: Progress = silent,
) -> ChosenModel:
    results = load_results(search)
    if not isinstance(results, ClassifyResults) or results.searches:
        raise InputError(
            "Only a single search for classifiers has a model. For policies, use `fairsearch extract --using`."
        )
    where = [where] if isinstance(where, str) else list(where)
    entry = results.find(choose(results, id=id, where=where, partial=partial, confidence=confidence).id)
    requirements = parse_constraints(where, CONSTRAINABLE)
    try:
        kinds = Stored.read(results.folder, results.params, entry.id, 0).kinds.values()
    except InputError as error:
        raise InputError(f"Exporting the model of {entry.id} needs its plug-in: {error}") from error
    shipped = choose_training(results, entry, rule_for(results, requirements, confidence, id), seed, progress)
    layout, arrays = to_files(predictor := shipped.stored.predictor())
    settings, gated = results.header.settings, any(kind.needs_groups == "prediction" for kind in kinds)
    # What the first release could have written keeps its format, so that it can read it too.
    is_plain = isinstance(predictor, Network) and predictor.weights.ndim == 1 and settings.encoder.is_plain
    description = {"format": 1 if is_plain and settings.data.target.kind == "class" else FORMAT} | layout
    description |= _describe(results, shipped, gated=gated, is_best=entry is results.best)
    description |= _certainty(shipped, results.rule.also(requirements, confidence))
    if description["guesses_groups"]:
        key = stored_key(results.header.facts.demonic[entry.params["demonic"]].key, encoder_of(entry.params))
        demonic = demonic_models_of(results.folder).get(key, 0)
        if demonic is None:
            raise FairsearchError(f"The demonic model is missing from {results.folder}. Run `fairsearch tune` again.")
        arrays[DEMONIC] = demonic
    if (used := results.header.facts.encoder_called(encoder_of(entry.params))) and used.words:
        if (words := words_of(results.folder).get(used.words, 0)) is None:
            raise FairsearchError(
                f"The features of words are missing from {results.folder}. Run `fairsearch tune` again."
            )
        arrays[WORDS], description["words"] = words, True
    return ChosenModel(description, arrays, _encoder_folder(results, encoder_of(entry.params)))


def _certainty(shipped: Shipped, rule: Rule) -> dict[str, Any]:
    tested = {role: shipped.evidence["test"].estimate(role) for role in _LEADING if role in rule.score_names}
    return Verdicts.of(rule, shipped.evidence).to_json() | {
        "test_intervals": {role: each.interval() for role, each in tested.items()},
        "fairness_corrected": tested["fairness"].corrected,
        "fairness_at_best": tested["fairness"].at_best,
    }


def _describe(results: ClassifyResults, shipped: Shipped, *, gated: bool, is_best: bool) -> dict[str, Any]:
    training, settings, facts = shipped.training, results.header.settings, results.header.facts
    data, measured = settings.data, training.measured
    attributes = [each.model_dump(mode="json") for each in data.sensitive]
    guesses = gated and training.params.get("groups") == "demonic"
    # Names alone: the folders are no business of whoever gets the model.
    paths = data.model_dump(mode="json", include=set(data.sources)).values()
    sources = ["a table in memory" if each == IN_MEMORY else Path(each).name for each in paths]
    rows = {split: sum(map(sum, cells)) for split, cells in facts.cells.items()}
    is_file = str(data.embedding).endswith((".npy", ".npz"))
    return {
        "search": results.name,
        "id": training.id,
        "seed": training.seed,
        "params": training.params,
        "folds": settings.search.folds,
        "checkpoint": measured.checkpoint,
        "column": data.text or ("embedding" if is_file else data.embedding),
        "encoder": settings.encoder.options if data.text else None,
        "encoder_name": settings.encoder_called(encoder_of(training.params)).model.rpartition("/")[2]
        if data.text
        else None,
        "target": facts.target,
        "attribute": facts.attribute,
        "classes": results.rule.measures.target.output_names(facts.classes[: facts.outputs]),
        "parts": facts.classes,
        "groups": facts.groups,
        "sensitive": attributes if gated and not guesses else None,
        "guesses_groups": guesses,
        "data": {"label": data.label, "sensitive": attributes, "split": data.split, "sources": sources, "rows": rows},
        "baseline": {"id": results.baseline.id, "test": results.baseline.test} if results.baseline else None,
        **settings.model_dump(include={"duties"}),
        "swaps": facts.swaps and {"sets": facts.swaps.sets, "tested": facts.swaps.tested},
        "select": settings.select.model_dump(include={"performance", "fairness", "min_cell", "positive", "groups"}),
        "scores": {"validation": measured.validation, "test": measured.test},
        "test_counts": measured.counts["test"],
        "changes": measured.changes and described_changes(np.array(measured.changes), facts.groups, facts.classes),
        "retrained": shipped.retrained,
        "warnings": [caution.text for caution in results.cautions if is_best or not caution.about_winner],
        **facts.model_dump(include={"fingerprint", "synthetic", "versions"}),
    }


def _encoder_folder(results: ClassifyResults, name: str) -> Path | None:
    if (used := results.header.facts.encoder_called(name)) is None:
        return None
    encoder = results.header.settings.encoder_called(name)
    folder = fetch_model(encoder.model, used.revision, encoder.pooling)
    if not any(used.fingerprint == of(folder, encoder) for of in (encoder_fingerprint, former_fingerprint)):
        raise InputError(
            f"The encoder {encoder.model} has changed since the search, so the classifier no longer fits it."
        )
    return folder
