"""An exported model, logged to its run and registered."""

from pathlib import Path

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.models.utils import _save_example
from mlflow.types.schema import AnyType, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from fairsearch.serving.model import Model as Exported

_LONGEST_DESCRIPTION = 5000


def register(client: MlflowClient, run_id: str, folder: Path, name: str) -> str:
    """Add a signature and an example to the model in `folder`, and return its version under `name`."""
    try:  # First, so that a name that is refused leaves nothing behind.
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    run, exported = client.get_run(run_id), Exported(folder)
    facts = {key: str(exported.description[key]) for key in ("search", "id", "seed")}
    tags = facts | {"verdict": exported.description["verdict"] or "none"}
    logged = client.create_logged_model(run.info.experiment_id, "model", run_id, tags, run.data.params)
    manifest = Model.load(folder)
    manifest.run_id, manifest.model_id, manifest.signature = run_id, logged.model_id, _signature(exported)
    _save_example(manifest, _example(exported), str(folder))
    manifest.save(folder / "MLmodel")
    client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
    card = (folder / "README.md").read_text(encoding="utf-8").partition("\n## This model's scores")[0]
    version = client.create_model_version(
        name, logged.artifact_location, run_id, tags, description=card[:_LONGEST_DESCRIPTION], model_id=logged.model_id
    )
    return str(version.version)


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
