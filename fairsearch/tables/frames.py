"""Tables given from Python: pandas, polars, Arrow, and Hugging Face's `Dataset` and `DatasetDict`."""

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from fairsearch.errors import InputError
from fairsearch.tables.codes import code_names_in
from fairsearch.tables.folders import check_split_names
from fairsearch.tables.table import Column, Table

NAME = "the table"


def read_frames(source: Any) -> list[Table]:
    if not (isinstance(source, Mapping) and source and all(map(_is_frame, source.values()))):
        return [_read_frame(source, NAME)]
    if len(source) == 1:
        return [_read_frame(frame, NAME) for frame in source.values()]
    check_split_names(list(map(str, source)), NAME, example=f"table[{str(next(iter(source)))!r}]")
    return [_read_frame(frame, f"{NAME}'s {split} split").as_split(str(split)) for split, frame in source.items()]


def from_arrow(table: pa.Table, name: str) -> Table:
    return Table(name, list(table.column_names), list(table.columns), code_names=code_names_in(table.schema))


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") or hasattr(value, "column_names")


def _is_a(value: Any, library: str, kind: str) -> bool:
    """Without importing the library, which need not be installed."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def _read_frame(frame: Any, name: str) -> Table:
    if _is_a(frame, "datasets", "IterableDataset"):
        raise InputError(f"{name} is a streaming data set. Load it without streaming=True.")
    try:
        if _is_a(frame, "pandas", "DataFrame"):
            return _from_pandas(frame, name)
        if _is_a(frame, "datasets", "Dataset"):
            # Its own Arrow table still has the rows that `select`, `filter` and `train_test_split` left out.
            table = frame.with_format("arrow")[:].replace_schema_metadata(frame.features.arrow_schema.metadata)
        else:
            table = pa.table(frame.collect() if _is_a(frame, "polars", "LazyFrame") else frame)
        unnamed_index = [title for title in table.column_names if title.startswith("__index_level_")]
        return from_arrow(table.drop_columns(unnamed_index), name)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the given {type(frame).__name__} as a table: {error}") from error


def _from_pandas(frame: Any, name: str) -> Table:
    """Column by column, so that one which Arrow cannot hold does not spoil the others."""
    named = [title for title in frame.index.names if title is not None and title not in frame.columns]
    series = [*frame.items(), *((title, frame.index.get_level_values(title).to_series()) for title in named)]
    return Table(name, [str(title) for title, _ in series], [_from_series(values) for _, values in series])


def _from_series(series: Any) -> Column:
    import pandas as pd

    ranges = pd.IntervalDtype | pd.PeriodDtype
    if isinstance(series.dtype, pd.CategoricalDtype) and isinstance(series.dtype.categories.dtype, ranges):
        series = series.cat.rename_categories(str)
    if isinstance(series.dtype, ranges):
        return [None if pd.isna(value) else str(value) for value in series]
    try:
        return pa.table({"": pa.array(series)}).column(0)
    except (pa.ArrowException, OverflowError, TypeError):  # Values of several types.
        return [None if absent else value for value, absent in zip(series, series.isna(), strict=True)]
