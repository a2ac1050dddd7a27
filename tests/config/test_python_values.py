import datasets
import pandas as pd
import pytest
import yaml
from support import search, toy_rows

from fairsearch.config.document import to_yaml

SMALL = {"model.epochs": 3, "space": {"lr": 0.03}, "search.seeds": 1, "search.baseline": False, "data.split": None}


def test_small_numbers_are_numbers_to_pyyaml_too():
    values = {"lr": [5e-05, 1.5e-07, 1e37, 0.1], "limit": float("inf")}
    assert yaml.safe_load(to_yaml(values)) == values


@pytest.mark.parametrize("library", ["pandas", "datasets"])
def test_a_search_takes_a_table_for_each_split(library, search_file):
    tables = {split: rows.drop(columns="split") for split, rows in pd.DataFrame(toy_rows()).groupby("split")}
    if library == "datasets":
        tables = datasets.DatasetDict({split: datasets.Dataset.from_pandas(rows) for split, rows in tables.items()})
    cells = search(search_file, SMALL | {"data.path": tables}).header.facts.cells
    assert {split: sum(map(sum, sizes)) for split, sizes in cells.items()} == {
        "train": 700,
        "validation": 400,
        "test": 400,
    }
