"""What a search's parent run and each child run hold. Users' labels and texts are in no key."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.selection.verdicts import Verdicts
from fairsearch.search.records import Scores
from fairsearch.search.results import Configuration, Results

_CURVES = {
    "classify": ("curve_validation_performance", "curve_validation_fairness"),
    "policies": ("curve_threshold", "curve_precision", "curve_recall", "curve_f1"),
}
_LONGEST_PARAM, _LONGEST_TAG = 500, 5000

OWN_METRICS = ("rank", "leakage", "validation_", "test_", "confirmation_", "best_", "baseline_", "utopia_")
"""How the metrics start that a search may cease to give. A user's own, under other names, are left alone."""
SETTING = "settings."
"""How the tags start that hold the search file's settings."""
DROPPED = {
    "status": "dropped",
    "pareto": "false",
    "best": "false",
    "baseline": "false",
    "verdict": "",
    "test_verdict": "",
}
"""The tags of a child whose configuration is no longer part of the search."""


@dataclass(frozen=True)
class Contents:
    metrics: Scores = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)


def run_name(entry: Configuration, varied: list[str]) -> str:
    kind, *others = entry.params
    shown = [f"{name}={_text(entry.params[name])[-30:]}" for name in others if name in varied]
    return " ".join([str(entry.params[kind]), *shown])[:200]


def params_of(entry: Configuration) -> dict[str, str]:
    """A scorer's threshold may be chosen anew, and MLflow's params cannot change, so it is a metric."""
    return {name: _text(value) for name, value in entry.params.items() if name != "threshold"}


def measured(entry: Configuration) -> Contents:
    """What does not depend on the other configurations."""
    metrics = {key: value for key, value in _scores(entry).items() if not key.endswith("_dto")}
    for split, deviations in entry.std.items() if isinstance(entry, ClassifyConfiguration) else ():
        metrics |= {f"{split}_{name}_std": deviations[name] for name in ("performance", "fairness")}
    metrics |= {"seeds": entry.seeds, "epochs_trained": entry.epochs, "threshold": entry.params.get("threshold")}
    return Contents(metrics, {"error": (entry.error or "")[:2000]})


def standing(entry: Configuration, results: Results) -> Contents:
    """What moves when another configuration finishes."""
    metrics = {key: value for key, value in _scores(entry).items() if key.endswith("_dto")}
    metrics["rank"] = entry.rank
    if isinstance(entry, ClassifyConfiguration):
        metrics["leakage"] = entry.assessment.leakage if entry.assessment else None
        if entry.confirmation:
            metrics["confirmation_dto"] = entry.confirmation.validation["dto"]
        for split, value in entry.assessment.fairness_corrected.items() if entry.assessment else ():
            metrics[f"{split}_fairness_corrected"] = value
    flags = {"pareto": entry.pareto, "best": entry is results.best, "baseline": entry is results.baseline}
    tags = {"status": entry.status, **{name: str(flag).lower() for name, flag in flags.items()}}
    if isinstance(entry, ClassifyConfiguration) and isinstance(results, ClassifyResults):
        tags |= {"groups": results.header.settings.select.groups} | _of(entry.verdicts or Verdicts(), "verdict")
    return Contents(metrics, tags)


def curves(entry: Configuration, task: str) -> list[tuple[str, int, float]]:
    """Key, step and value, as means over the seeds that reached the step."""
    values = defaultdict(list)
    for training in entry.trainings:
        for step, *row in training.measured.curve:
            for key, value in zip(_CURVES[task], row, strict=True):
                if value is not None:
                    values[key, int(step)].append(value)
    return [(key, step, fmean(seeds)) for (key, step), seeds in values.items()]


def summary(results: Results) -> Contents:
    """The parent's. Its keys differ from the children's, so that it does not mix with them when sorting."""
    metrics: Scores = {"configurations": len(results.configurations)}
    metrics |= {f"utopia_{name}": value for name, value in (results.utopia or {}).items()}
    for role, entry in (("best", results.best), ("baseline", results.baseline)):
        leading = ("performance", "fairness", "consistency", "dto", "f1", "auc", "average_precision")
        for split in ("validation", "test") if entry else ():
            scores = getattr(entry, split)
            metrics |= {f"{role}_{split}_{name}": scores[name] for name in leading if name in scores}
    facts = results.header.facts
    tags = {"best_id": results.best.id if results.best else "none", "task": results.task}
    tags["warnings"] = "\n".join(results.warnings)[:_LONGEST_TAG]
    if isinstance(results, ClassifyResults):
        tags |= _of(results.verdicts, "verdict") | _of(results.verdicts, "reason")
        tags["groups"] = results.header.settings.select.groups
    return Contents(metrics, tags | {"data": "synthetic" if facts.synthetic else facts.fingerprint})


def search_settings(results: Results) -> tuple[dict[str, str], dict[str, str]]:
    """The parent's params and tags. A param cannot change, so a setting that a later `tune` may change is a tag."""
    given = results.header.settings.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    flat = {name: value for name, value in given.items() if name in ("space", "scorers") or not isinstance(value, dict)}
    flat |= {f"{name}.{key}": value for name in given.keys() - flat.keys() for key, value in given[name].items()}
    single = (pair for pair in results.header.identity.settings.items() if isinstance(pair[1], str | int | float))
    fixed = {key: _whole(value, _LONGEST_PARAM) for key, value in single}  # A list, as of answers, may grow.
    return fixed, {SETTING + key: _whole(value, _LONGEST_TAG) for key, value in flat.items() if key not in fixed}


def data_source(results: Results) -> str:
    """The table that was trained on."""
    data = results.settings["data"]
    return str(data.get("path") or data.get("train"))


def _of(verdicts: Verdicts, field: str) -> dict[str, str]:
    found = verdicts.to_json()
    return {key: (found[key] or "")[:_LONGEST_TAG] for key in (f"test_{field}", field)}


def _scores(entry: Configuration) -> Scores:
    return {
        f"{split}_{name}": value for split in ("validation", "test") for name, value in getattr(entry, split).items()
    }


def _whole(value: Any, longest: int) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:longest]


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)[:_LONGEST_PARAM]
    if isinstance(value, list | Mapping):
        return f"{len(value)} values"
    return (f"{value:g}" if isinstance(value, float) else str(value))[:_LONGEST_PARAM]
