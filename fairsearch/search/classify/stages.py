"""What follows the strategy's last round: fine-tuning the leaders, averaging them, and shifting their scores.

Each stage ranks only what came before it, so its own results never change what it asks for.
"""

from collections.abc import Iterator
from itertools import product

from fairsearch.config.search import ClassifySettings
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyLedger
from fairsearch.search.classify.lineage import AIMED, ENSEMBLE, Stage, encoder_of, stage_of
from fairsearch.search.classify.selection.finalists import KEPT_LEADERS
from fairsearch.search.classify.selection.ranking import rank
from fairsearch.search.records import Params
from fairsearch.storage import fingerprint
from fairsearch.training.methods import METHODS

GAP_WEIGHTS = (0.0, 0.01, 0.03, 0.08, 0.2, 0.6)
"""Of the squared gap against performance, in points: from the best threshold to nearly equal rates."""


def later_rounds(ledger: ClassifyLedger, settings: ClassifySettings) -> Iterator[dict[str, Params]]:
    """Each stage's configurations, by id. Take the next only when those before have been trained."""
    stages = {
        Stage.FINETUNED: (settings.encoder.finetune, _finetuned),
        Stage.ENSEMBLE: (settings.select.ensemble, _ensembles),
        Stage.ADJUSTED: (settings.select.adjust, _adjusted),
    }
    for stage, (is_wanted, propose) in stages.items():
        if is_wanted and ledger.begun:
            ranked = rank([ledger], before=stage)[0].ranked()
            # A model that reads the group at prediction cannot be mixed with those that do not.
            leaders = [
                entry for entry in ranked if entry.needs_groups != "prediction" and entry.params["method"] != "gate"
            ]
            yield {fingerprint(params, length=8): params for params in propose(leaders, settings)}


def _best_of_each_kind(leaders: list[ClassifyConfiguration]) -> list[ClassifyConfiguration]:
    """Of the leaders on frozen vectors, by method, depth and encoder. Others of a kind make the same mistakes."""
    best: dict[tuple[str, int, str], ClassifyConfiguration] = {}
    for entry in [entry for entry in leaders if stage_of(entry.params) == Stage.FROZEN][:KEPT_LEADERS]:
        best.setdefault((entry.params["method"], entry.params["hidden_layers"], encoder_of(entry.params)), entry)
    return list(best.values())


def _finetuned(leaders: list[ClassifyConfiguration], settings: ClassifySettings) -> Iterator[Params]:
    """The best of each method, with WFC's second if the search has it, and then the others."""
    finetune = settings.encoder.finetune
    assert finetune is not None
    able = [entry.params for entry in leaders if METHODS[entry.params["method"]].can_tune]
    best = list({params["method"]: params for params in reversed(able)}.values())
    best.sort(key=lambda params: (params is not able[0], params["method"] != "wfc", able.index(params)))
    chosen = [*best, *(params for params in able if params not in best)][: finetune.leaders]
    for params, layers, lr in product(chosen, finetune.layers, finetune.lr):
        yield params | {"finetune_layers": layers, "finetune_lr": lr, "finetune_epochs": finetune.epochs}


def _ensembles(leaders: list[ClassifyConfiguration], settings: ClassifySettings) -> Iterator[Params]:
    """Plain means, of the fine-tuned models and of the best of each kind. No weight is fitted to the rows.

    The members share the best one's encoder, so that a model has only one to run.
    """
    tuned = [entry for entry in leaders if stage_of(entry.params) == Stage.FINETUNED]
    for members in (tuned, _best_of_each_kind(leaders)):
        alike = [entry for entry in members if encoder_of(entry.params) == encoder_of(members[0].params)]
        if len(ids := sorted(entry.id for entry in alike[: settings.select.ensemble])) > 1:
            shared = {key: value for key, value in members[0].params.items() if key == "encoder"}
            yield {"method": ENSEMBLE, "epochs": 1, "members": ids, **shared}


def _adjusted(leaders: list[ClassifyConfiguration], settings: ClassifySettings) -> Iterator[Params]:
    """Of the best of each kind, and of everything that a later stage has made."""
    for entry in _best_of_each_kind(leaders) + [entry for entry in leaders if stage_of(entry.params) != Stage.FROZEN]:
        base = entry.params | {"adjusts": entry.id}
        yield from (base | {"adjust": weight} for weight in GAP_WEIGHTS)
        if settings.select.where:
            confidence = [f"confidence {settings.select.confidence:g}"] if settings.select.confidence else []
            yield base | {"adjust": AIMED, "aim": ", ".join(settings.select.where + confidence)}
