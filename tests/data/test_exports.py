"""Tables as other tools write them."""

import gzip
import io
import json
import zipfile

import datasets
import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pytest
from pyarrow import feather

from fairsearch.config.data import DataSection
from fairsearch.data.dataset import load_dataset
from fairsearch.errors import InputError
from fairsearch.tables.reading import read_tables, stream_tables
from fairsearch.tables.rows import TableRows

FRAME = pd.DataFrame({"text": ['She said "hi" twice', "a, b", "c"], "job": ["x", "y", "x"], "gender": ["F", "M", "M"]})


def frame_of(source, names=tuple(FRAME)):
    rows = TableRows({"path": source}, [])
    return pd.DataFrame({name: rows.texts(name) for name in names})


def arrow_stream(table):
    out = io.BytesIO()
    with pa.ipc.new_stream(out, table.schema) as writer:
        writer.write_table(table)
    return out.getvalue()


def arrow_file():
    feather.write_feather(FRAME, out := io.BytesIO())
    return out.getvalue()


def from_r(separator, names=("1", "2", "7")):
    rows = [list(FRAME), *([*names[at : at + 1], *row] for at, row in enumerate(FRAME.to_numpy().tolist()))]
    return "".join(separator.join(map(json.dumps, row)) + "\n" for row in rows).encode()


WRITTEN = {
    "arrow stream": arrow_stream(pa.table(FRAME)),
    "feather": arrow_file(),
    "write.table": from_r(" "),
    "write.table without row names": from_r(" ", ()),
    "write.table with tabs": from_r("\t"),
    "write.table with named rows": from_r(",", ("ann", "bo", "cy")),
    "write.table unquoted": FRAME.to_csv(sep="\t", index_label=False, quoting=3).encode(),
    "indented json": FRAME.to_json(orient="records", indent=2).encode(),
    **{orient: FRAME.to_json(orient=orient).encode() for orient in ("columns", "index", "split", "table")},
    "lists": json.dumps(FRAME.to_dict("list")).encode(),
    "repeated column": FRAME[["job", "text", "gender", "job"]].to_csv(index=False).encode(),
    "doccano": FRAME.assign(job=[[job] for job in FRAME["job"]]).to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_an_export_reads_like_the_table_it_came_from(form, tmp_path):
    (tmp_path / "export").write_bytes(WRITTEN[form])
    assert frame_of(tmp_path / "export").equals(FRAME)
    total, parts = stream_tables(tmp_path / "export", list(FRAME), size=2)
    assert (total, [text for part in parts for text in part.texts("text")]) == (3, list(FRAME["text"]))


def test_a_surplus_comma_in_every_row_is_no_row_name(tmp_path):
    (tmp_path / "rows.csv").write_text("text,job\nwell, yes,x\nno, never,y\noh, maybe,x\n")
    with pytest.raises(InputError, match="3 cells, but the header has 2"):
        read_tables(tmp_path / "rows.csv", ["text"])


def test_a_single_json_row_stays_a_row(tmp_path):
    (tmp_path / "row.json").write_text('{"embedding": [1, 2, 3]}')
    assert read_tables(tmp_path / "row.json")[0].vectors("embedding").tolist() == [[1, 2, 3]]


def test_nested_fields_have_dotted_names_and_disagreement_is_refused(tmp_path):
    def task(*votes):
        return {"data": {"text": "t"}, "annotations": [{"result": [{"value": {"choices": [each]}}]} for each in votes]}

    name, path = "annotations.result.value.choices", tmp_path / "tasks.json"
    path.write_text(json.dumps([task("a"), task("b", "b"), task()]))
    assert frame_of(path, ["data.text", name]).to_numpy().tolist() == [["t", "a"], ["t", "b"], ["t", ""]]
    with pytest.raises(InputError, match=r"such as 'data\.text'"):
        frame_of(path, ["data"])
    path.write_text(json.dumps([task("a"), task("a", "b")]))
    with pytest.raises(InputError, match=r"not \['a', 'b'\]\. Keep one"):
        frame_of(path, [name])


@pytest.mark.parametrize("source", ["", "/*/*/*.parquet", "/job=*/*/*"])
def test_partitions_are_columns(source, tmp_path):
    frame = FRAME.assign(gender=["F/f", None, "M"])
    frame.to_parquet(folder := tmp_path / "run=1", partition_cols=["job", "gender"])
    (folder / "_SUCCESS").touch()
    assert frame_of(f"{folder}{source}").sort_values("text").to_numpy().tolist() == frame.fillna("").to_numpy().tolist()
    assert not read_tables(f"{folder}{source}")[0].has("run")


def test_a_folder_of_splits_is_not_taken_for_one_table(tmp_path):
    for name in ("train", "test"):
        FRAME.to_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(InputError, match=r"is a folder.*\*\.parquet"):
        read_tables(tmp_path)


def many(count, start=0):
    rows = range(start, start + count)
    return {
        "text": [f"row {n}" for n in rows],
        "job": [n % 2 for n in rows],
        "gender": ["FM"[n // 2 % 2] for n in rows],
    }


def splits_of(source):
    dataset = load_dataset(DataSection(path=source, text="text", label="job", sensitive="gender"))
    return dataset.class_names, dataset.inputs[dataset.rows_of("test")]


def test_a_saved_dataset_dict_keeps_its_splits(tmp_path):
    for split, rows in {"train": many(40), "test": many(8, 40), "extra": many(4)}.items():
        (tmp_path / split).mkdir()
        for name in ("data-0.arrow", "cache-1.arrow"):
            (tmp_path / split / name).write_bytes(arrow_stream(pa.table(rows)))
        (tmp_path / split / "state.json").write_text('{"_data_files": [{"filename": "data-0.arrow"}]}')
        (tmp_path / split / "dataset_info.json").write_text("{}")
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    assert splits_of(str(tmp_path))[1] == many(8, 40)["text"] == list(frame_of(tmp_path / "test")["text"])
    with pytest.raises(InputError, match=r"data\.train has several splits"):
        TableRows({"train": tmp_path}, [])
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "extra"]}')
    with pytest.raises(InputError, match="has the split 'extra'"):
        read_tables(tmp_path)


def test_hugging_faces_own_objects_and_folders(tmp_path):
    whole = datasets.Dataset.from_dict(many(48)).cast_column("job", datasets.ClassLabel(names=["nurse", "judge"]))
    both = datasets.DatasetDict(train=whole.select(range(40)), test=whole.select([47, 41, 42, 40]).with_format("numpy"))
    rows = TableRows({"path": both["test"]}, [])
    assert list(rows.named(rows.texts("job"), "job")) == ["judge", "judge", "nurse", "nurse"]
    assert TableRows({"path": both}, []).texts("split") == ["train"] * 40 + ["test"] * 4
    both.save_to_disk(tmp_path)
    assert splits_of(str(tmp_path)) == (["nurse", "judge"], ["row 47", "row 41", "row 42", "row 40"])
    with pytest.raises(InputError, match="streaming"):
        read_tables(whole.to_iterable_dataset())


def test_polars_frames_and_files(tmp_path):
    frame = polars.DataFrame(FRAME.to_dict("list") | {"vector": [[1.0, 2.0]] * 3}).cast({"job": polars.Categorical})
    frame.write_ipc(tmp_path / "rows.arrow")
    for source in (frame, frame.lazy(), tmp_path / "rows.arrow"):
        assert frame_of(source).equals(FRAME)
        assert read_tables(source)[0].vectors("vector").tolist() == [[1, 2]] * 3


def test_every_kind_of_pandas_column():
    ages = pd.cut(pd.Series([20, 50, np.nan]), [0, 30, 100])
    frame = pd.DataFrame(
        {
            "cut": ages,
            "interval": pd.interval_range(0, 3),
            "category": pd.Categorical(["b", None, "a"]),
            "mixed": [1, "later", pd.NA],
            "month": pd.period_range("2020-01", periods=3, freq="M"),
            "id": [7, 8, 9],
        }
    )
    assert frame_of(frame.set_index("id"), list(frame)).to_numpy().tolist() == [
        ["(0, 30]", "(0, 1]", "b", "1", "2020-01", "7"],
        ["(30, 100]", "(1, 2]", "", "later", "2020-02", "8"],
        ["", "(2, 3]", "a", "", "2020-03", "9"],
    ]


@pytest.mark.parametrize("printed", [list, repr, str])
def test_vectors_as_numpy_prints_them(printed, tmp_path):
    pd.DataFrame({"vector": [printed(np.float32([0.5, -2, 1e-3]))]}).to_csv(tmp_path / "rows.csv")
    assert np.allclose(read_tables(tmp_path / "rows.csv", ["vector"])[0].vectors("vector"), [[0.5, -2, 1e-3]])


def workbook(old=b"", new=b""):
    book, plain, out = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in (["text"], ["one_x000D_\ntwo_x000D_"], ["part_x1234_b"]):
        book.active.append(row)
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(out, "w") as changed:
        for name in source.namelist():
            changed.writestr(name, source.read(name).replace(old, new))
    return out.getvalue()


def test_excels_escaped_line_ends_are_line_ends(tmp_path):
    (tmp_path / "rows.xlsx").write_bytes(workbook())
    assert read_tables(tmp_path / "rows.xlsx")[0].texts("text") == ["one\ntwo", "part_x1234_b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"), "Strict"),
        (workbook(b"</sheetData>", b"</sheet"), "it is damaged"),
        (gzip.compress(b"X\n\0\0\0\3" + bytes(40)), "R's own format"),
        (b"\x80\x05\x95" + bytes(40), "a pickle"),
        (WRITTEN["arrow stream"][:-40], "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(content, message, tmp_path):
    (tmp_path / "export").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_tables(tmp_path / "export")
