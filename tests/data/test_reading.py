import csv
import gzip
import io
import json
import os
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairsearch import decoding
from fairsearch.errors import InputError
from fairsearch.tables.reading import read_tables, stream_tables
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import Table

HEADER = ["text", "job", "gender"]
ROWS = [["Zoë’s café, open; late", "NA", "F"], ['He said "no"\nand left', "no", "M"], ["a|b\tc", "1", "F"]]


def delimited(rows=(HEADER, *ROWS), **options):
    out = io.StringIO()
    csv.writer(out, **({"lineterminator": "\n"} | options)).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.list_(pa.float32(), 40), pa.large_list(pa.float32())])
def test_vectors_read_in_batches_are_those_written(kind, tmp_path):
    rng = np.random.default_rng(0)
    vectors, order = rng.normal(size=(2500, 40)).astype(np.float32), rng.permutation(2500)[:2000]
    pq.write_table(pa.table({"id": range(2500), "Vector": pa.array(vectors.tolist(), kind)}), tmp_path / "rows")
    for source in (tmp_path / "rows", Table("given", ["vector"], [callers := vectors.copy()])):
        rows = TableRows({"path": source}, ["vector"])
        np.testing.assert_array_equal(rows.spooled_vectors("vector")[order], vectors[order])
    np.testing.assert_array_equal(callers, vectors)


@pytest.mark.parametrize(("last", "message"), [([1.0], "1 numbers"), (None, "0 numbers"), ([1.0, None], "NaN")])
def test_a_broken_vector_in_a_later_batch_is_named(last, message, tmp_path):
    pq.write_table(pa.table({"vector": [[0.0, 1.0]] * 2100 + [last]}), tmp_path / "rows")
    with pytest.raises(InputError, match=f"row 2101.*{message}"):
        TableRows({"path": tmp_path / "rows"}, ["vector"]).vectors("vector")


def test_a_column_of_vectors_is_never_whole_in_memory(tmp_path):
    vectors = np.random.default_rng(0).random((100_000, 16), np.float32)
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 16)
    pq.write_table(pa.table({"vector": column}), tmp_path / "rows")
    tracemalloc.start()
    try:
        found = TableRows({"path": tmp_path / "rows"}, ["vector"]).spooled_vectors("vector")
        assert tracemalloc.get_traced_memory()[1] < vectors.nbytes / 3
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(found, vectors)


def workbook():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("rows")
    for row in (["Staff list"], [], HEADER, *ROWS[:2], [ROWS[2][0], 1, "F"]):
        sheet.append(row)
    book.save(out)
    return out.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "plain": delimited().encode(),
    **{f"separator {separator!r}": delimited(delimiter=separator).encode() for separator in ";\t|"},
    **{encoding: delimited().encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "joined files": delimited([HEADER, ROWS[0]]).encode("utf-8-sig")
    + delimited([HEADER, *ROWS[1:]]).encode("utf-8-sig"),
    "crlf": delimited().replace("\n", "\r\n").encode(),
    "cr": delimited().replace("\n", "\r").encode(),
    "title": ("Staff, by job\n\n" + delimited()).encode(),
    "padded title": delimited([["Staff", "", ""], ["", "", ""], HEADER, *ROWS], delimiter=";").encode(),
    "declared separator": ("sep=;\n" + delimited(delimiter=";")).encode(),
    "blank rows": delimited([HEADER, [], ROWS[0], ["", "", ""], *ROWS[1:], []]).encode(),
    "index": delimited([["", *HEADER], *([index, *row] for index, row in enumerate(ROWS))]).encode(),
    "trailing separators": delimited([[*row, "", ""] for row in (HEADER, *ROWS)]).encode(),
    "trailing in rows only": delimited([HEADER, *([*row, ""] for row in ROWS)]).encode(),
    "header case": delimited([[" Text", "JOB ", "Gender"], *ROWS]).encode(),
    "repeated header": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]).encode(),
    "other order": delimited([row[::-1] for row in (HEADER, *ROWS)]).encode(),
    "gzip": gzip.compress(delimited().encode()),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "json array": json.dumps(RECORDS).encode(),
    "json spread over lines": json.dumps(RECORDS, indent=2).replace("[\n  {", "[{").encode(),
    "gzipped parquet": gzip.compress(pd.DataFrame(RECORDS).to_parquet()),
    "parquet": pd.DataFrame(RECORDS).to_parquet(),
    "xlsx": workbook(),
}


def read(path, content, wanted=HEADER):
    path.write_bytes(content)
    return read_tables(path, wanted)[0]


def cells(table, header=HEADER):
    return [list(row) for row in zip(*map(table.texts, header), strict=True)]


@pytest.mark.parametrize("wanted", [HEADER, []], ids=["named", "unnamed"])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, wanted, tmp_path):
    assert cells(read(tmp_path / "rows.dat", SAVED[form], wanted)) == ROWS


@pytest.mark.parametrize("form", SAVED)
def test_a_file_in_parts_has_the_same_rows_places_and_notices(form, tmp_path, caplog):
    whole = read(tmp_path / "rows.dat", SAVED[form])
    notices = caplog.messages
    caplog.clear()
    total, parts = stream_tables(tmp_path / "rows.dat", HEADER, size=2)
    parts = list(parts)
    assert (total, list(map(len, parts))) == (3, [3] if form == "xlsx" else [2, 1])
    assert [row for part in parts for row in cells(part)] == ROWS
    assert [part.where(row) for part in parts for row in range(len(part))] == list(map(whole.where, range(3)))
    assert caplog.messages == notices


@pytest.mark.parametrize("block", [1, 2, 3, 7])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_characters_line_ends_and_objects_may_lie_across_blocks(block, encoding, tmp_path, monkeypatch):
    monkeypatch.setattr("fairsearch.tables.json_rows._BLOCK", block)
    spread = json.dumps(RECORDS, indent=1, ensure_ascii=False)
    content = spread.replace("\n", "\r\n").encode(encoding)
    assert decoding.decode(content, "rows.json") == spread
    table = read(tmp_path / "rows.json", content)
    assert (cells(table), table.lines) == (ROWS, [2, 7, 12])
    with pytest.raises(InputError, match="line 12: not valid JSON"):
        read(tmp_path / "rows.json", spread[:-6].encode(encoding))


def test_a_key_that_only_a_late_row_has_is_a_column_of_every_part(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"text": "a"}\n{"Text": "b", "note": "late"}\n')
    parts = stream_tables(tmp_path / "rows.jsonl", [], size=1)[1]
    assert [cells(part, ["text", "note"]) for part in parts] == [[["a", ""]], [["b", "late"]]]


def test_a_broken_row_is_found_before_any_part_is_used(tmp_path):
    (tmp_path / "rows.csv").write_text("text,job\n" + "a,b\n" * 500 + "a,b,c\n")
    with pytest.raises(InputError, match="line 502"):
        stream_tables(tmp_path / "rows.csv", [], size=2)


def test_empty_cells_of_a_single_column_are_reported(tmp_path, caplog):
    table = read(tmp_path / "rows.csv", b'\ntext\nOne\n\n""\nTwo\n\n', ["text"])
    assert table.texts("text") == ["One", "Two"]
    assert "are skipped (line 4, 5)" in caplog.text


def test_a_pipe_is_read_once():
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "wb") as pipe:
        pipe.write(SAVED["gzip"])
        pipe.close()
        total, parts = stream_tables(f"/dev/fd/{reading}", HEADER, size=2)
    assert (total, [row for part in parts for row in cells(part)]) == (3, ROWS)


@pytest.mark.parametrize("table", [pd.DataFrame(RECORDS), pa.Table.from_pylist(RECORDS)], ids=["pandas", "arrow"])
def test_tables_from_python(table):
    assert cells(read_tables(table)[0]) == ROWS


def test_unquoted_tab_separated_text_may_start_with_a_quote(tmp_path):
    table = read(tmp_path / "rows.tsv", b'text\tjob\tgender\n"Hello\ta\tF\nsaid she"\tb\tM\n')
    assert table.texts("text") == ['"Hello', 'said she"']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"text,job,gender\n", "has no rows"),
        (b'text,job,gender\n"two\nlines",a,F\nan, unquoted comma,a,F\n', "line 4: 4 cells, but the header has 3"),
        (b'text,job,gender\nfine,a,F\n"never closed,a,F\nnext,a,F\n', "line 3: a quoted cell is not closed"),
        (b"text,job,job,gender\nx,a,b,F\n", "2 columns called 'job'"),
        (b"text,jobs,gender\nx,a,F\n", "no column 'job'. Did you mean 'jobs'"),
        (b'{"text": "x"}\n{"text": ', "line 2: not valid JSON"),
        (b'{"text": ["x", "y"], "job": 1, "gender": 2}', "line 1: the column 'text' should hold single values"),
        (SAVED["parquet"][:-20], "Cannot read"),
        (SAVED["gzip"][:-20], "Cannot read"),
        (SAVED["xlsx"][:200], "Cannot read"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "old or encrypted Excel"),
        (bytes(range(256)) * 9, "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message) as refusal:
        cells(read(tmp_path / "rows.csv", content))
    assert "rows.csv" in str(refusal.value)


def test_a_stray_zero_byte_and_the_end_mark_of_dos_are_no_part_of_a_table(tmp_path):
    content = delimited([HEADER, *ROWS * 9]).encode().replace(b"late", b"la\0te", 1) + b"\x1a"
    assert cells(read(tmp_path / "rows.csv", content)) == ROWS * 9


text = st.text(
    st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff") | st.sampled_from(',;\t|"\n '),
    max_size=12,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    rows=st.lists(st.lists(text.map(lambda cell: f"{cell}x".strip()), min_size=3, max_size=3), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, separator, encoding, quoting, tmp_path):
    content = delimited([HEADER, *rows], delimiter=separator, quoting=quoting).encode(encoding)
    assert cells(read(tmp_path / "rows.csv", content)) == rows


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(form=st.sampled_from(sorted(SAVED)), at=st.floats(0, 1), junk=st.binary(max_size=6), cut=st.booleans())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(form, at, junk, cut, tmp_path):
    place = int(at * len(SAVED[form]))
    try:
        found = cells(
            read(tmp_path / "rows.csv", SAVED[form][:place] + junk + (b"" if cut else SAVED[form][place + 1 :]))
        )
    except InputError as error:
        found = str(error)
    assert "rows.csv" in found if isinstance(found, str) else all(len(row) == 3 for row in found)


def test_embeddings_in_every_form(tmp_path):
    vectors = np.array([[1, -2.5], [3e-3, 4]], np.float32)
    (tmp_path / "a.csv").write_text('vector,job\n"[1, -2.5]",a\n[3e-3 4.],b\n')
    pd.DataFrame({"vector": list(vectors)}).to_parquet(tmp_path / "a.parquet")
    np.savez(tmp_path / "a.npz", vector=vectors, job=np.array(["a", "b"]))
    np.save(tmp_path / "a.npy", vectors.astype(float))
    for name, column in [
        ("a.csv", "vector"),
        ("a.parquet", "vector"),
        ("a.npz", "vector"),
        ("a.csv", "a.npy"),
        ("a.csv", "a.npz"),
    ]:
        rows = TableRows({"path": tmp_path / name}, [])
        assert np.array_equal(rows.vectors(column if column == "vector" else str(tmp_path / column)), vectors)
    np.save(tmp_path / "short.npy", vectors[:1])
    with pytest.raises(InputError, match=r"has 1 vectors, but .* has 2 rows"):
        rows.vectors(str(tmp_path / "short.npy"))
    np.save(tmp_path / "pickled.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="Cannot read"):
        rows.vectors(str(tmp_path / "pickled.npy"))


@pytest.mark.parametrize(
    ("odd", "message"),
    [([1.0], "has 1 numbers, where most have 2"), ([1.0, np.nan], "holds NaN"), (None, "has 0 numbers")],
)
@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_ragged_and_nan_embeddings_are_refused_with_their_row(odd, message, form, tmp_path):
    frame = pd.DataFrame({"vector": [[1.0, 2.0], odd, [3.0, 4.0]]})
    content = frame.to_parquet() if form == "parquet" else frame.to_json(orient="records", lines=True).encode()
    with pytest.raises(InputError, match=f"(row|line) 2: the embedding 'vector' {message}"):
        read(tmp_path / f"rows.{form}", content).vectors("vector")
