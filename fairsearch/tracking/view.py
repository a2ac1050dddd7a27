"""How a search looks in the MLflow UI: a saved view of its configurations, best first, with the trade-off plot.

MLflow's client has no call for views. Its UI keeps each as JSON in a tag of the experiment, and a browser test
checks that it still reads ours.
"""

import json
from collections.abc import Collection
from typing import Any

from fairsearch.search.results import Results

_AXES = {"classify": ("fairness", "performance"), "policies": ("recall", "precision")}
_SCORES = {"classify": ("performance", "fairness", "consistency"), "policies": ("f1", "precision", "recall")}
_MOST_SETTINGS = 12


def view_tag(parent_id: str) -> str:
    return f"mlflow.sharedViewState.{parent_id}"


def view_address(experiment: str, parent_id: str) -> str:
    """What follows the server's own address."""
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={parent_id}"


def saved_view(results: Results, parent_id: str, created: int, logged: Collection[str]) -> str:
    """The tag's value. `logged` are the metrics and tags that some run has; the others get no column."""
    scores = [("metrics", f"{split}_{name}") for split in ("test", "validation") for name in _SCORES[results.task]]
    verdicts = [("tags", "test_verdict"), ("tags", "verdict")]
    leading = [("metrics", "rank"), ("tags", "fairsearch.id"), *verdicts, *scores, ("metrics", "validation_dto")]
    settings = dict.fromkeys(["method" if results.task == "classify" else "scorer", *results.varied[:_MOST_SETTINGS]])
    columns = [f"{kind}.`{key}`" for kind, key in leading if key in logged] + [f"params.`{key}`" for key in settings]
    state = {
        # With a filter, the UI lists the children themselves, and not their collapsed parents.
        "searchFilter": f"tags.`mlflow.parentRunId` = '{parent_id}' and tags.status = 'complete'",
        "orderByKey": "metrics.`rank`",
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": {column: _column_width(column) for column in columns},
        **_charts(*_AXES[results.task]),
    }
    return json.dumps({"name": results.name, "createdAt": created, "state": json.dumps(state)})


def _column_width(column: str) -> int:
    """In pixels. The UI's own width cuts a long name, and `validation_fairness` then reads like its neighbours."""
    return max(90, 30 + 9 * len(column.split("`")[1]))


def _charts(across: str, up: str) -> dict[str, Any]:
    """The UI adds a chart for every metric to its own section, which therefore starts closed."""
    plot = {
        "uuid": "trade-off",
        "type": "SCATTER",
        "metricSectionId": "Trade-off",
        "xaxis": {"type": "METRIC", "key": f"validation_{across}"},
        "yaxis": {"type": "METRIC", "key": f"validation_{up}"},
    }
    sections = [
        {
            "uuid": name,
            "name": name,
            "display": name == "Trade-off",
            "isReordered": False,
            "columns": 1,
            "cardHeight": 460,
        }
        for name in ("Trade-off", "Model metrics", "System metrics")
    ]
    return {
        "compareRunCharts": [plot],
        "compareRunSections": sections,
        "isAccordionReordered": True,
        "runsHiddenMode": "SHOW_ALL",
    }
