"""An exported model, logged to its run and registered."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.models.utils import _save_example
from mlflow.types.schema import AnyType, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from fairsearch.serving.model import Model as Exported
from fairsearch.tracking.store import Store

_LONGEST_DESCRIPTION = 5000
_REST = "\n\nThe rest of this card is in README.md, among the model's artifacts."


def register(store: Store, run_id: str, folder: Path, name: str) -> str:
    """Add a signature and an example to the model in `folder`, and return its version under `name`.

    If a step fails, or is interrupted, those before it are undone.
    """
    client, exported = store.client(), Exported(folder)
    run, card = client.get_run(run_id), _abridged((folder / "README.md").read_text(encoding="utf-8"))
    tags = {key: str(exported.description[key]) for key in ("search", "id", "seed")}
    tags |= {key: exported.description.get(key) or "none" for key in ("verdict", "test_verdict")}
    with ExitStack() as undo:
        try:
            client.create_registered_model(name)
            undo.callback(_try, client.delete_registered_model, name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        shown = tags | {"mlflow.note.content": card}
        logged = client.create_logged_model(run.info.experiment_id, "model", run_id, shown, run.data.params)
        undo.callback(_try, client.delete_logged_model, logged.model_id)
        undo.callback(_try, store.delete_artifacts, logged.artifact_location)
        manifest = Model.load(folder)
        manifest.run_id, manifest.model_id, manifest.signature = run_id, logged.model_id, _signature(exported)
        _save_example(manifest, _example(exported), str(folder))
        manifest.save(folder / "MLmodel")
        client.log_model_artifacts(logged.model_id, str(folder))
        client.finalize_logged_model(logged.model_id, "READY")
        version = client.create_model_version(
            name, logged.artifact_location, run_id, tags, description=card, model_id=logged.model_id
        ).version
        undo.callback(_try, client.delete_model_version, name, version)
        # Only a server sets this itself. Without it, the UI calls the model "Not registered".
        versions = json.dumps([{"name": name, "version": version}])
        client.set_logged_model_tags(logged.model_id, {"mlflow.modelVersions": versions})
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])  # Last, as it cannot be undone.
        undo.pop_all()
    return str(version)


def _try(step: Callable[..., object], *arguments: str) -> None:
    """The error that counts is the first one."""
    with suppress(Exception):
        step(*arguments)


def _abridged(card: str) -> str:
    """As many whole sections as a description may hold."""
    if len(card) <= _LONGEST_DESCRIPTION:
        return card
    start = card[: _LONGEST_DESCRIPTION - len(_REST)]
    return (start.rpartition("\n## ")[0] or start) + _REST


def _signature(model: Exported) -> ModelSignature:
    inputs = [ColSpec(DataType.string, model.column)]
    # A sensitive value may be a word, a code or an age.
    inputs += [ColSpec(AnyType(), each["column"]) for each in model.description["sensitive"] or ()]
    params = ParamSchema([ParamSpec("probabilities", DataType.boolean, False)])
    output = {str: DataType.string, float: DataType.double}[model.target.prediction_type]
    # No schema lets both a plain list of vectors and a table with a column of them through, so the model checks those.
    return ModelSignature(Schema([*inputs]) if model.takes_texts else None, Schema([ColSpec(output)]), params)


def _example(model: Exported) -> pd.DataFrame:
    """Made up, since users' rows never go to MLflow."""
    value = "An example of a text to classify." if model.takes_texts else [0.0] * model.classifier.shapes[0][0]
    unknown = {each["column"]: "unknown" for each in model.description["sensitive"] or ()}
    return pd.DataFrame([{model.column: value, **unknown}])
