"""A search file that measures one variant again."""

from typing import Any

from fairsearch.search.policies.entries import PoliciesConfiguration, PoliciesResults


def search_file(results: PoliciesResults, entry: PoliciesConfiguration) -> dict[str, Any]:
    """For `combined`, that takes the scorers that it learnt from too."""
    scorers: dict[str, dict[str, list[Any]]] = {}
    for each in [*map(results.find, entry.params.get("inputs", [])), entry]:
        settings = scorers.setdefault(each.params["scorer"], {})
        for key, value in each.params.items():
            if key not in ("scorer", "threshold", "inputs") and value not in settings.setdefault(key, []):
                settings[key].append(value)
    plain = {
        name: {key: values[0] if len(values) == 1 else values for key, values in own.items()}
        for name, own in scorers.items()
    }
    kept = results.header.settings.model_dump(mode="json", include={"data", "corpus", "thresholds", "select"})
    return kept | {"scorers": plain}
