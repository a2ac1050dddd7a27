"""A search file that retrains one configuration."""

from typing import Any

from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults


def search_file(results: ClassifyResults, entry: ClassifyConfiguration) -> dict[str, Any]:
    settings, facts = results.header.settings, results.header.facts
    sources = {name: source for name, source in settings.demonic.sources.items() if name == entry.params.get("demonic")}
    demonic = settings.demonic.model_copy(
        update={"hidden": settings.demonic.hidden or facts.demonic_hidden, "sources": sources}
    )
    revision = settings.encoder.revision or (facts.encoder.revision if facts.encoder else None)
    return {
        "data": settings.data.model_dump(mode="json"),
        "encoder": settings.encoder.model_dump(mode="json") | {"revision": revision} if settings.data.text else None,
        "demonic": demonic.model_dump(mode="json") if "demonic" in entry.params else None,
        "model": entry.params,
        "search": {"strategy": "grid", "seeds": settings.search.seeds, "baseline": False, "confirm": 0},
        "select": settings.select.model_dump(include={"performance", "fairness", "min_cell", "min_gain"}),
    }
