"""What `predict` writes, and what `audit` then reads."""

import io
import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from support import ROOT, toy_rows

import fairsearch
from fairsearch.cli.console import stream
from fairsearch.report.escaping import csv_chunks, csv_text

VECTORS = [row["embedding"] for row in toy_rows()[:120]]


@pytest.fixture
def model():
    return fairsearch.load_model(ROOT / "tests/stored/format-1/model")


def test_predictions_are_audited_with_the_groups_of_the_input(model, tmp_path):
    table = pd.DataFrame({"embedding": VECTORS, "job": model.classes * 60, "@team": ["-", "=a", "+", "-x", "b"] * 24})
    stream(csv_chunks(fairsearch.predict(model, table)), tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert set(written["'@team"]) == {"'-", "'=a", "'+", "'-x", "b"}
    direct, through_file = (
        fairsearch.audit(source, label="job", sensitive="@team").to_json()
        for source in (table.assign(prediction=written["prediction"]), tmp_path / "out.csv")
    )
    assert through_file["groups"] == direct["groups"]
    assert len(direct["groups"]) == 4


@pytest.mark.parametrize(("classes", "jobs"), [(["nurse", "surgeon"], ["surgeon", "nurse", None]), ("01", [0, 1, -1])])
def test_class_labels_are_written_as_the_model_predicts_them(classes, jobs, model):
    names = {"job": ["surgeon", "nurse"], "gender": ["F", "M"]}
    features = {column: {"_type": "ClassLabel", "names": each} for column, each in names.items()}
    table = pa.table(
        {"embedding": VECTORS[:3], "job": [0, 1, -1], "gender": [1, 0, 0]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    model.classes, model.description["data"] = list(classes), {"label": "job", "sensitive": [{"column": "gender"}]}
    (chunk,) = fairsearch.predict(model, table)
    assert (chunk["job"], chunk["gender"]) == (jobs, ["M", "F", "F"])


def test_output_is_utf8_in_an_ascii_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "ascii"))
    stream(["égalité"], None)
    assert raw.getvalue() == "égalité".encode()


def test_a_killed_stream_leaves_only_what_was_there(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    code = (
        "import os, pathlib, sys; from fairsearch.storage import write_atomically; write_atomically("
        "pathlib.Path(sys.argv[1]), (os.kill(os.getpid(), 9) if n else bytes(99999) for n in range(2)))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "out.csv"]).returncode == -9
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "earlier"}


def test_a_lone_carriage_return_stays_inside_its_cell():
    written = csv_text([["note", "n"], ["ok\r=3+3", 1], ["two\r\n", 2]])
    assert written == 'note,n\n"ok\r=3+3",1\n"two\r\n",2\n'
