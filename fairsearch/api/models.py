"""Exporting a trained classifier."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairsearch.api.export import choose
from fairsearch.api.results import Search, load_results
from fairsearch.config.constraints import parse_constraints
from fairsearch.config.selection import CONSTRAINABLE
from fairsearch.data.cache import model_fingerprint
from fairsearch.data.hub import fetch_model
from fairsearch.errors import FairsearchError, InputError
from fairsearch.progress import Progress, silent
from fairsearch.report.card import model_card
from fairsearch.search.arrays import demonic_models_of
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.shipping import Shipped, choose_training
from fairsearch.serving.model import CLASSIFIERS
from fairsearch.serving.package import check_destination, write_model
from fairsearch.training.methods import METHODS

log = logging.getLogger(__name__)


def export_model(
    search: Search,
    folder: str | Path,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    seed: int | None = None,
    partial: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write one training of the configuration that `choose` finds to a new folder, as an MLflow pyfunc model.

    Without `seed`, it is the median by validation DTO among the seeds that meet the constraints.
    """
    results, folder = load_results(search), Path(folder).expanduser()
    if not isinstance(results, ClassifyResults) or results.searches:
        raise InputError(
            "Only a single search for classifiers has a model. For policies, use `fairsearch extract --using`."
        )
    where = [where] if isinstance(where, str) else list(where)
    entry = results.find(choose(results, id=id, where=where, partial=partial).id)
    check_destination(folder)
    try:
        METHODS[entry.params["method"]]
    except InputError as error:
        raise InputError(f"Exporting the model of {entry.id} needs its plug-in: {error}") from error
    constraints = parse_constraints(where + (results.header.settings.select.where if id is None else []), CONSTRAINABLE)
    shipped = choose_training(results, entry, constraints, seed, progress)
    description = _describe(results, shipped, is_best=entry is results.best)
    demonic = None
    if description["guesses_groups"]:
        demonic = demonic_models_of(results.folder).get(results.header.facts.demonic[entry.params["demonic"]].key, 0)
        if demonic is None:
            raise FairsearchError(f"The demonic model is missing from {results.folder}. Run `fairsearch tune` again.")
    write_model(
        folder,
        description,
        card=model_card(description),
        weights=shipped.weights,
        demonic=demonic,
        encoder=_encoder_folder(results),
    )
    test = shipped.training.measured.test
    scores = ", ".join(f"{name} {test[name]:.1f}" for name in ("performance", "fairness") if test[name] is not None)
    log.info("Wrote %s: %s with seed %s; on test, %s.", folder, entry.id, shipped.training.seed, scores)
    return folder


def _describe(results: ClassifyResults, shipped: Shipped, *, is_best: bool) -> dict[str, Any]:
    training, settings, facts = shipped.training, results.header.settings, results.header.facts
    data, method, measured = settings.data, METHODS[training.params["method"]], training.measured
    gated = method.needs_groups == "prediction"
    guesses = gated and training.params.get("groups") == "demonic"
    is_file = str(data.embedding).endswith((".npy", ".npz"))
    return {
        "search": results.name,
        "id": training.id,
        "seed": training.seed,
        "params": training.params,
        "classifier": CLASSIFIERS.reference_of(method.classifier_class),
        "checkpoint": measured.checkpoint,
        "column": data.text or ("embedding" if is_file else data.embedding),
        "encoder": settings.encoder.model_dump(include={"pooling", "max_length"}) if data.text else None,
        "encoder_name": settings.encoder.model.rpartition("/")[2] if data.text else None,
        "classes": facts.classes[: facts.outputs],
        "groups": facts.groups,
        "sensitive": [each.model_dump(mode="json") for each in data.sensitive] if gated and not guesses else None,
        "guesses_groups": guesses,
        "select": settings.select.model_dump(include={"performance", "fairness", "min_cell"}),
        "scores": {"validation": measured.validation, "test": measured.test},
        "test_counts": measured.counts["test"],
        "retrained": shipped.retrained,
        "warnings": [caution.text for caution in results.cautions if is_best or not caution.about_winner],
        **facts.model_dump(include={"fingerprint", "synthetic", "versions"}),
    }


def _encoder_folder(results: ClassifyResults) -> Path | None:
    if (used := results.header.facts.encoder) is None:
        return None
    name = results.header.settings.encoder.model
    folder = fetch_model(name, used.revision)
    if model_fingerprint(folder) != used.fingerprint:
        raise InputError(f"The encoder {name} has changed since the search, so the classifier no longer fits it.")
    return folder
