"""A search file that retrains one configuration."""

from typing import Any

from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import Origin, encoder_of, family_of, is_shifted, origin_of, parts_of
from fairsearch.search.records import Params


def search_file(results: ClassifyResults, entry: ClassifyConfiguration) -> dict[str, Any]:
    """What a later stage made is made again from the same networks, and ranked with them."""
    settings, facts = results.header.settings, results.header.facts
    networks = [params for params in family_of(entry.id, results.params).values() if not parts_of(params)]
    used = {params.get("demonic") for params in networks}
    sources = {name: source for name, source in settings.demonic.sources.items() if name in used}
    demonic = settings.demonic.model_copy(
        update={"hidden": settings.demonic.hidden or facts.demonic_hidden, "sources": sources}
    )
    encoder = results.header.encoder_used(encoder_of(entry.params)).model_dump(mode="json")
    encoder["finetune"] = _finetune(networks, distil=entry.origin == Origin.DISTILLED)
    frozen = [{key: value for key, value in each.items() if not key.startswith("finetune_")} for each in networks]
    select = settings.select.model_dump(include={"performance", "fairness", "min_cell", "min_gain", "positive"})
    select |= {"groups": "estimated"} if results.rule.estimated else {}
    select |= {"ensemble": len(networks)} if len(networks) > 1 else {}
    if is_shifted(entry.params):
        select |= {"adjust": True} | settings.select.model_dump(include={"where", "confidence"})
    search = {"strategy": "grid", "seeds": settings.search.seeds, "folds": settings.search.folds}
    return {
        "data": settings.data.model_dump(mode="json"),
        "encoder": encoder if settings.data.text else None,
        "demonic": demonic.model_dump(mode="json") if used != {None} or settings.demonic.is_foreign else None,
        **({"model": frozen[0]} if len(frozen) == 1 else {"space": frozen}),
        "search": search | {"baseline": False, "confirm": 0},
        "select": select,
        **settings.model_dump(include={"duties", *["swaps"] * bool(settings.swaps)}),
    }


def _finetune(networks: list[Params], *, distil: bool) -> dict[str, Any] | None:
    if origin_of(networks[0]) != Origin.TUNED:
        return None
    values = {key: sorted({each[f"finetune_{key}"] for each in networks}) for key in ("layers", "lr")}
    return values | {"epochs": networks[0]["finetune_epochs"], "leaders": len(networks), "distil": distil}
