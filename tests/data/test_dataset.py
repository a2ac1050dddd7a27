import logging
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import write_csv

from fairsearch.config.data import Attribute, DataSection
from fairsearch.data.dataset import load_dataset
from fairsearch.data.groups import read_groups
from fairsearch.data.splits import SPLITS
from fairsearch.errors import InputError
from fairsearch.tables.rows import TableRows


def frame(rows=400, **columns):
    index = np.arange(rows)
    base = {
        "text": [f"text {row}" for row in index],
        "job": np.where(index % 4, "nurse", "surgeon"),
        "gender": np.where(index % 5, "F", "M"),
    }
    return pd.DataFrame(base | {name: np.resize(np.array(values, object), rows) for name, values in columns.items()})


def load(table, **options):
    return load_dataset(
        DataSection(**({"path": table, "text": "text", "label": "job", "sensitive": "gender"} | options))
    )


def groups_of(values, **options):
    groups, names = read_groups(
        TableRows({"path": pd.DataFrame({"x": values})}, []), [Attribute(column="x", **options)]
    )
    return [names[group] if group >= 0 else None for group in groups]


def test_a_split_is_stratified_by_label_and_group_and_seeded():
    dataset = load(frame())
    whole = sum(dataset.rows[dataset.rows_of(split)].sizes() for split in SPLITS)
    for split, share in zip(SPLITS, (0.7, 0.15, 0.15), strict=True):
        assert np.abs(dataset.rows[dataset.rows_of(split)].sizes() - share * whole).max() <= 1
    assert dataset.inputs == load(frame()).inputs != load(frame(), seed=1).inputs


def test_equal_texts_and_one_authors_rows_stay_together():
    table = frame(author=[f"a{row // 4}" for row in range(400)])
    table.loc[::10, "text"] = [f"again {row % 7}" for row in range(40)]
    dataset = load(table, group="author")
    split_of = {text: set(dataset.splits[np.array(dataset.inputs) == text]) for text in dataset.inputs}
    assert all(len(set().union(*map(split_of.get, texts))) == 1 for _, texts in table.groupby("author")["text"])
    assert len(set(dataset.splits)) == 3


def test_a_missing_validation_set_is_carved_from_train_alone():
    dataset = load(
        frame(part=["TRAIN", "training ", "Train", "test"]).assign(job=lambda rows: rows["gender"] + "job"),
        split="part",
    )
    assert dataset.inputs[dataset.rows_of("test")] == [f"text {row}" for row in range(3, 400, 4)]
    assert Counter(dataset.splits.tolist()) == {0: 255, 1: 45, 2: 100}


def test_files_for_each_split_may_order_their_columns_differently(tmp_path):
    rows = frame().to_dict("records")
    for index in (0, 1):
        write_csv(
            tmp_path / f"train-{index}.csv",
            [{"text": row["text"], "job": row["job"]} for row in rows[index * 100 :][:100]],
        )
    write_csv(tmp_path / "dev.csv", rows[200:300])
    write_csv(tmp_path / "test.csv", [dict(reversed(row.items())) for row in rows[300:]])
    paths = {"train": "train-*.csv", "validation": "dev.csv", "test": "test.csv"}
    dataset = load(None, **{key: str(tmp_path / name) for key, name in paths.items()})
    assert dataset.inputs == [row["text"] for row in rows]
    assert [dataset.class_names[label] for label in dataset.rows.truth] == [row["job"] for row in rows]
    assert set(dataset.rows.membership.likeliest[:200]) == {-1}


def test_spellings_of_a_value_are_one_value_with_a_notice(caplog):
    table = frame(
        job=["1", "1.0", "NA", "no", "10"],
        gender=["F", "F", "f", "F ", "M", "M", "N/A"],
        part=["test", "train", "train", "validate", "valid", "val", "dev", "train"],
    )
    dataset = load(table, split="part")
    assert (dataset.class_names, dataset.group_names) == (["1", "10", "NA", "no"], ["F", "M"])
    assert Counter(dataset.splits.tolist())[1] == 200
    assert "'F' = 'f'" in caplog.text
    assert "the group of 57 rows is unknown ('N/A')" in caplog.text


def test_missing_groups_and_map():
    values = ["EU", "NA", "Asia", "asian", "skip", "", "Mars"]
    assert groups_of(values) == ["EU", None, "Asia", "asian", "skip", None, "Mars"]
    chosen = groups_of(values, missing="Skip", map={"Asian": "Asia"}, groups=["eu", "NA", "Asia"])
    assert chosen == ["EU", "NA", "Asia", "Asia", None, None, None]
    with pytest.raises(InputError, match=r"has no value 'Asya'\. Did you mean 'Asia'"):
        groups_of(values, groups=["EU", "Asya"])


def test_binned_numbers_with_decimal_commas(caplog):
    found = groups_of(["29,9", "３０", "44.99", "45,000", "1.234,5", "old", "?"], bins=[30, 45])
    assert found == ["under 30", "30 to under 45", "30 to under 45", "45 and over", "45 and over", None, None]
    assert "not a number has an unknown group: 1 row (first: 'old' at the table, row 6)" in caplog.text
    with pytest.raises(InputError, match="row 2: the comma in '45,000' may mark thousands or decimals"):
        groups_of(["900", "45,000"], bins=[1000])


def test_an_intersection_is_unknown_if_a_part_is():
    dataset = load(frame(age=[20, 50, None]), sensitive=["gender", {"column": "age", "bins": [30]}])
    assert dataset.group_names == ["F & under 30", "F & 30 and over", "M & under 30", "M & 30 and over"]
    assert (dataset.rows.membership.likeliest == -1).sum() == 133


def test_what_is_left_out_or_suspect_is_reported(caplog):
    table = frame(part=["train", "train", "validation", "test", "train"])
    table.loc[[5, 6], "text"], table.loc[7, "job"], table.loc[3, ["text", "job"]] = " ", None, ["text 0", "astronaut"]
    with caplog.at_level(logging.WARNING):
        dataset = load(table, split="part")
    assert len(dataset.rows.truth) == 397
    assert dataset.class_names == ["nurse", "surgeon", "astronaut"]
    assert "Left out 2 of 400 rows whose 'text' is empty (first: the table, row 6)" in caplog.text
    assert "Left out 1 of 400 rows whose 'job' is empty" in caplog.text
    assert "No training row has the class 'astronaut'" in caplog.text
    assert "The train and the test split share 1 text," in caplog.text


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (frame(job=["nurse", "Nurse"]), {}, "single class 'nurse'"),
        (frame(gender=["F", "unknown"]), {}, "gives F alone"),
        (frame(part=["train", "holdout"]), {"split": "part"}, "row 2: 'part' is 'holdout'"),
        (frame(text=["the same"]), {}, "no rows for the validation split"),
        (frame(gender=range(400)), {}, "400 groups, over the limit"),
        (frame(1001, job=range(1001)), {}, "over the limit of 1,000 classes"),
        (frame(job=[""]), {}, "the column 'job' is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_cannot_be_searched_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        load(table, **options)


def test_the_synthetic_biographies_never_change_and_are_skewed():
    dataset = load("synthetic:biographies:600", label="occupation")
    women = sum(dataset.rows[dataset.rows_of(split)].sizes() for split in SPLITS)[:2]
    shares = dict(zip(dataset.class_names, women[0] / women.sum(0), strict=True))
    assert shares["nurse"] > 0.7 > 0.3 > shares["surgeon"]
    assert dataset.fingerprint == "55c66353a33b97a3"
