"""Ray-distributed hyperparameter search for fair text classifiers.

Each name is imported when first used, so that `import fairsearch` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairsearch.errors import FairsearchError, InputError, UnavailableError, UnfinishedError
from fairsearch.version import VERSION

if TYPE_CHECKING:
    from fairsearch.api.audit import audit as audit
    from fairsearch.api.estimator import FairClassifier as FairClassifier
    from fairsearch.api.estimator import FairRegressor as FairRegressor
    from fairsearch.api.export import choose as choose
    from fairsearch.api.export import export as export
    from fairsearch.api.extract import extract as extract
    from fairsearch.api.init import init as init
    from fairsearch.api.label import label as label
    from fairsearch.api.models import export_model as export_model
    from fairsearch.api.onnx import export_onnx as export_onnx
    from fairsearch.api.predict import predict as predict
    from fairsearch.api.register import register_model as register_model
    from fairsearch.api.repaired import export_transformers as export_transformers
    from fairsearch.api.results import load_results as load_results
    from fairsearch.api.results import render_report as render_report
    from fairsearch.api.tune import plan as plan
    from fairsearch.api.tune import tune as tune
    from fairsearch.api.tune import tune_all as tune_all
    from fairsearch.api.ui import sync_mlflow as sync_mlflow
    from fairsearch.api.ui import ui as ui
    from fairsearch.search.results import Configuration as Configuration
    from fairsearch.search.results import Results as Results
    from fairsearch.search.task import Watcher as Watcher
    from fairsearch.serving.model import load_model as load_model

_MODULES = {
    "api.audit": ["audit"],
    "api.estimator": ["FairClassifier", "FairRegressor"],
    "api.export": ["choose", "export"],
    "api.extract": ["extract"],
    "api.init": ["init"],
    "api.label": ["label"],
    "api.models": ["export_model"],
    "api.onnx": ["export_onnx"],
    "api.predict": ["predict"],
    "api.register": ["register_model"],
    "api.repaired": ["export_transformers"],
    "api.results": ["load_results", "render_report"],
    "api.tune": ["plan", "tune", "tune_all"],
    "api.ui": ["sync_mlflow", "ui"],
    "search.results": ["Configuration", "Results"],
    "search.task": ["Watcher"],
    "serving.model": ["load_model"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__version__ = VERSION
__all__ = ["FairsearchError", "InputError", "UnavailableError", "UnfinishedError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairsearch' has no attribute {name!r}")
    found = getattr(import_module(f"fairsearch.{_HOMES[name]}"), name)
    globals()[name] = found if isinstance(found, type) else import_module("fairsearch.arguments").checked(found)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
