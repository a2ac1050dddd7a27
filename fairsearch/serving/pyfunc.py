"""What `mlflow.pyfunc.load_model` calls for an exported model."""

from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairsearch.errors import InputError
from fairsearch.serving.model import Model, load_model
from fairsearch.serving.tables import group_names, predict_rows
from fairsearch.tables.rows import TableRows


class Pyfunc:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame | np.ndarray:
        """From a table with the model's column, or a plain list of texts or vectors.

        A registered model's signature sets `probabilities` to false, since MLflow's evaluation wants labels alone.
        """
        table = self._table(model_input)
        if (params or {}).get("probabilities", True):
            return table
        return table["prediction"].to_numpy(float if table["prediction"].dtype == float else object)

    def _table(self, model_input: Any) -> pd.DataFrame:
        model, column = self.model, self.model.column
        if isinstance(model_input, dict):
            given = model_input.get(column, ())
            is_one_row = isinstance(given, str) or isinstance(next(iter(given), None), Real)
            columns = {name: [values] if is_one_row else list(values) for name, values in model_input.items()}
            model_input = pd.DataFrame(columns)
        elif not isinstance(model_input, pd.DataFrame):
            values = [model_input] if isinstance(model_input, str) else list(model_input)
            is_records = bool(values) and isinstance(values[0], dict)
            model_input = pd.DataFrame(
                values if is_records else {column: [np.asarray(value).tolist() for value in values]}
            )
        if model_input.shape[1] == 1 and not isinstance(model_input.columns[0], str):
            model_input = model_input.set_axis([column], axis=1)
        if model_input.empty:
            return pd.DataFrame(model.columns(model.predict([])))
        rows = TableRows({"path": model_input}, [])
        inputs = rows.texts(column) if model.takes_texts else rows.vectors(column)
        if model.takes_texts and not any(inputs):
            raise InputError("Every text is empty.")
        found, _ = predict_rows(model, inputs, group_names(model, rows))
        # In a typed column, None would become NaN, which JSON does not have.
        return pd.DataFrame(found, index=model_input.index, dtype=object if None in found["prediction"] else None)


def _load_pyfunc(path: str) -> Pyfunc:
    return Pyfunc(load_model(Path(path)))
