"""The comparison that the MLflow UI opens on, kept as one of its shared views."""

import json

from fairsearch.search.results import Results
from fairsearch.tracking.store import Store

_KEY = "fairsearch"
_SCORES = {"classify": ("performance", "fairness"), "policies": ("f1", "precision", "recall")}
_MOST_SETTINGS = 30


def save_view(store: Store, results: Results | None) -> str:
    """Returns the part of the UI's address that shows one search's configurations, best first."""
    client, experiment = store.open(results.mlflow_run_id if results else None)
    address = f"/#/experiments/{experiment}/runs?workflowType=machine_learning"
    if results is None or not results.ranked():
        return address
    is_classify = results.task == "classify"
    order = "metrics.`validation_dto`" if is_classify else "metrics.`rank`"
    scores = [f"metrics.`{split}_{name}`" for split in ("validation", "test") for name in _SCORES[results.task]]
    settings = ["method" if is_classify else "scorer", *results.varied[:_MOST_SETTINGS]]
    columns = [order, *scores, *(f"params.`{name}`" for name in settings)]
    view = {
        # With a filter, the UI lists the children themselves, and not their collapsed parents.
        "searchFilter": f"tags.search = '{results.name}' and tags.status = 'complete'",
        "orderByKey": order,
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": columns,
    }
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{_KEY}", json.dumps(view))
    return f"{address}&viewStateShareKey={_KEY}"
