"""Values whose meaning is not their spelling: no answer, codes, hidden labels and near copies."""

import json
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairsearch.config.data import Attribute, DataSection
from fairsearch.data.dataset import load_dataset
from fairsearch.data.groups import read_groups
from fairsearch.errors import InputError
from fairsearch.notices import keeping_warnings
from fairsearch.serving.tables import group_names
from fairsearch.tables.rows import TableRows


def table(rows=120, start=0, names=None, **columns):
    index = np.arange(start, start + rows)
    base = {"text": [f"text {row}" for row in index], "job": index % 2, "gender": index // 2 % 2}
    made = pa.table(base | {name: (values * rows)[:rows] for name, values in columns.items()})
    features = {column: {"_type": "ClassLabel", "names": each} for column, each in (names or {}).items()}
    return made.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})


def load(needs_groups=True, **options):
    with keeping_warnings() as warnings:
        data = DataSection(**({"text": "text", "label": "job", "sensitive": "gender"} | options))
        return load_dataset(data, needs_groups=needs_groups), " ".join(warnings)


def groups_in(column, values, **options):
    with keeping_warnings() as warnings:
        _, names = read_groups(
            TableRows({"path": pa.table({column: values})}, []), [Attribute(column=column, **options)]
        )
    return names, " ".join(warnings)


NAMES = {"job": ["surgeon", "nurse"], "gender": ["male", "female"]}


def test_spellings_of_no_answer_are_unknown_and_real_groups_are_not():
    unknown = [
        "Declined",
        "REFUSED",
        "Prefer not to answer",
        "(Missing)",
        "#NULL!",
        "not_reported",
        "I’d rather not say",
    ]
    unknown += ["Don't know/Refused", "Decline to self-identify", "Unknown or not reported", "[Not Available]"]
    real = ["no", "No religion", "Not Hispanic", "other", "unmarried", "Other/Unknown"]
    assert set(groups_in("x", real + unknown)[0]) == set(real)


@pytest.mark.parametrize(
    ("column", "rows", "asks"),
    [
        ("disability", 10, True),
        ("DisabilityType", 10, True),
        ("disability", 9, False),
        ("team", 30, True),
        ("team", 15, False),
        ("gender", 30, False),
    ],
)
def test_none_is_asked_about_where_it_may_well_be_a_group(column, rows, asks):
    values = ["None"] * rows + ["a", "b"] * 20
    if asks:
        with pytest.raises(InputError, match=r"--groups 'none,a,b'.*--missing none"):
            groups_in(column, values)
    else:
        names, warned = groups_in(column, values)
        assert names == ["a", "b"]
        assert "If 'none' is a group, list the groups with --groups" in warned
    assert groups_in(column, values, missing="none")[0] == ["a", "b"]
    assert groups_in(column, values, groups=["none", "a", "b"]) == (["a", "b", "None"], "")


@pytest.mark.parametrize(
    ("values", "options", "warned"),
    [
        ([1, 2, -9, 99], {}, "-9, 99 may be a code"),
        ([20, 50, 999], {"bins": [30]}, "999 may be a code"),
        ([-1, 1], {}, ""),
        ([20, 95, 99], {"bins": [30]}, ""),
        ([1, 2, 99], {"groups": [1, 2, 99]}, ""),
    ],
)
def test_numeric_codes_for_no_answer_are_warned_of(values, options, warned):
    found = groups_in("x", values, **options)[1]
    assert warned in found if warned else not found


def test_listing_the_groups_gives_the_fingerprint_that_no_answer_had_as_a_group():
    listed = {"column": "gender", "groups": ["F", "M", "Declined"]}
    declined, _ = load(path=table(gender=["F", "M", "Declined"]), sensitive=listed)
    assert declined.fingerprint == load(path=table(gender=["F", "M", "D"]))[0].fingerprint


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({}, ["male", "female"]),
        ({"groups": [0, 1]}, ["male", "female"]),
        ({"map": {0: "male", 1: "female"}}, ["female", "male"]),
    ],
)
def test_the_names_of_codes_are_used_and_change_no_fingerprint(options, groups):
    named, plain = (
        load(path=table(names=names), sensitive={"column": "gender", **options})[0] for names in (NAMES, {})
    )
    assert (named.class_names, named.group_names) == (["surgeon", "nurse"], groups)
    assert named.fingerprint == plain.fingerprint


def test_each_file_has_its_own_codes_or_else_those_of_the_first(tmp_path):
    pq.write_table(table(names=NAMES), tmp_path / "train.parquet")
    pq.write_table(table(start=200, names={"job": ["nurse", "surgeon"]}, job=[1, 0]), tmp_path / "test.parquet")
    dataset, _ = load(
        train=str(tmp_path / "train.parquet"), validation=table(start=400), test=str(tmp_path / "test.parquet")
    )
    assert (dataset.class_names, dataset.group_names) == (NAMES["job"], NAMES["gender"])
    assert dataset.rows.truth.tolist() == [0, 1] * 180


@pytest.mark.parametrize(
    ("groups", "rows"),
    [
        (["0", "1"], table(4, names=NAMES)),
        (["male", "female"], table(4, names=NAMES)),
        (["Declined", "none"], table(4, gender=["Declined"] * 2 + ["none"] * 2)),
    ],
)
def test_a_gated_model_finds_the_groups_that_it_was_trained_on(groups, rows):
    model = SimpleNamespace(needs_groups=True, description={"sensitive": [{"column": "gender"}], "groups": groups})
    assert group_names(model, TableRows({"path": rows}, [])) == np.repeat(groups, 2).tolist()


@pytest.mark.parametrize(("mark", "names"), [(-1, NAMES), (-1, {}), ("NA", {})])
def test_hidden_test_labels_are_left_out_and_a_test_split_is_carved(mark, names):
    train = table(names=names)
    dataset, warned = load(train=train, test=table(30, start=200, names=names, job=[mark]))
    assert dataset.fingerprint == load(train=train)[0].fingerprint
    assert "Left out 30" in warned


def test_a_mark_that_training_has_stays_a_class():
    dataset, warned = load(path=table(job=["EU", "NA"]))
    assert dataset.class_names == ["EU", "NA"]
    assert "'NA' is taken as a class" in warned
    assert not load(path=table(job=[-1, 1]))[1]


def test_overlap_is_found_between_any_two_splits_whatever_the_case_and_spacing():
    _, warned = load(
        train=table(), validation=table(4, text=["a", "b", "c", "d"]), test=table(4, text=["Text  0", "A", "a", "e"])
    )
    assert "The train and the test split share 1 text, which flatters the scores. That is 1 of the 4 test" in warned
    assert "The validation and the test split share 1 text, which flatters the scores. That is 2 of the 4" in warned


def test_units_and_source_rows_follow_the_rows():
    rows = table(author=[f"a{row // 3}" for row in range(120)], job=["a", "b", "", "a", "b"])
    dataset, _ = load(path=rows, group="author")
    assert dataset.inputs == [f"text {row}" for row in dataset.source_rows]
    assert len(set(zip(dataset.together, dataset.source_rows // 3, strict=True))) == len(set(dataset.together)) == 40


@pytest.mark.parametrize(
    ("rows", "sensitive", "names"),
    [
        (table(), "absent", []),
        (table(gender=[""]), {"column": "gender", "groups": ["F", "M"]}, ["F", "M"]),
        (table(gender=["F"]), "gender", ["F"]),
    ],
)
def test_groups_may_be_lacking_if_they_are_not_needed(rows, sensitive, names):
    dataset, _ = load(needs_groups=False, path=rows, sensitive=sensitive)
    assert (set(dataset.rows.membership.likeliest), dataset.group_names) == ({-1}, names)
    with pytest.raises(InputError):
        load(path=rows, sensitive=sensitive)
