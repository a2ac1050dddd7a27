import json
import os
import shutil
import site
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support import ROOT, search, toy_rows, write_search

import fairsearch
from fairsearch.errors import FairsearchError, InputError
from fairsearch.metrics.measures import SCORES

TEST_ROWS = pd.DataFrame([row for row in toy_rows() if row["split"] == "test"])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return search(write_search(tmp_path_factory.mktemp("search")), {"search.seeds": 5})


def predicted(model, table=TEST_ROWS):
    return pd.concat(map(pd.DataFrame, fairsearch.predict(model, table)))


def audited(model, table=TEST_ROWS):
    return fairsearch.audit(
        predicted(model, table).assign(gender=TEST_ROWS["gender"]), label="job", sensitive="gender"
    ).scores


def described(folder):
    return json.loads((folder / "fairsearch.json").read_text())


@pytest.mark.parametrize(
    "model",
    [
        {"method": "wfc"},
        {"method": "inlp", "projections": 2},
        {"method": "gate"},
        {"method": "gate", "groups": "demonic"},
    ],
    ids=str,
)
def test_predict_and_audit_give_the_scores_that_the_search_recorded(model, tmp_path):
    found = search(write_search(tmp_path, space=model | {"lr": 0.02}), {"search.baseline": False})
    folder = fairsearch.export_model(found, tmp_path / "model", seed=1)
    table = TEST_ROWS.reset_index(drop=True) if model == {"method": "gate"} else TEST_ROWS.drop(columns="gender")
    assert audited(folder, table) == pytest.approx(found.best.trainings[1].result["test"])
    assert set(audited(folder, table)) == set(SCORES)


def test_the_median_of_the_seeds_that_meet_the_constraints_ships(results, tmp_path):
    best, utopia = results.best, np.array(list(results.utopia.values()))
    points = {
        each.seed: np.array([each.result["validation"][name] for name in results.utopia]) for each in best.trainings
    }
    by_distance = sorted(points, key=lambda seed: np.linalg.norm(points[seed] - utopia))
    assert described(fairsearch.export_model(results, tmp_path / "all"))["seed"] == by_distance[2]
    bound = int(best.validation["fairness"] * 100) / 100
    meeting = [seed for seed in by_distance if points[seed][1] >= bound]
    folder = fairsearch.export_model(results, tmp_path / "some", id=best.id, where=f"fairness>={bound}")
    assert len(meeting) < 5
    assert (seed := described(folder)["seed"]) == meeting[(len(meeting) - 1) // 2]
    assert f"| fairness | {points[seed][1]:.2f} |" in (folder / "README.md").read_text()


def test_weights_that_were_not_kept_are_trained_and_measured_again(results, tmp_path, caplog):
    copy = shutil.copytree(results.folder, tmp_path / "toy", ignore=shutil.ignore_patterns("weights"))
    folder = fairsearch.export_model(copy, tmp_path / "model")
    assert "trained and measured again" in caplog.text
    assert "trained and measured again" in (folder / "README.md").read_text()
    assert audited(folder) == pytest.approx(described(folder)["scores"]["test"])


def test_bad_requests_are_refused_and_nothing_is_overwritten(results, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").write_text("keep")
    with pytest.raises(InputError, match="exists already"):
        fairsearch.export_model(results, tmp_path / "mine")
    with pytest.raises(InputError, match="has no seed 9"):
        fairsearch.export_model(results, tmp_path / "model", seed=9)
    with pytest.raises(FairsearchError, match="The closest is"):
        fairsearch.export_model(results, tmp_path / "model", where="fairness>100")
    with pytest.raises(InputError, match="not a whole model"):
        fairsearch.load_model(tmp_path / "mine")
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "notes"]
    with pytest.raises(InputError, match="vectors of 8 numbers"):
        fairsearch.load_model(fairsearch.export_model(results, tmp_path / "model")).predict(np.zeros((2, 3)))


@pytest.mark.parametrize("installed", [False, True])
def test_it_loads_through_mlflow_without_ray_or_pickles_and_its_own_code_hides_no_installed_copy(
    installed, results, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in ("uv.lock", "pyproject.toml"):  # The user's own project must stay behind.
        (tmp_path / name).touch()
    folder = fairsearch.export_model(results, tmp_path / "model")
    TEST_ROWS[["embedding"]].to_csv(tmp_path / "rows.csv", index=False)
    code = """
import json, sys, mlflow.pyfunc, pandas
found = mlflow.pyfunc.load_model("model").predict(pandas.read_csv("rows.csv"))
print(json.dumps([found["prediction"].tolist(), sys.modules["fairsearch"].__file__, "ray" in sys.modules]))"""
    # -S leaves out the .pth file that leads to the checkout.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([*site.getsitepackages(), *[str(ROOT)] * installed])}
    done = subprocess.run([sys.executable, "-S", "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    labels, source, has_ray = json.loads(done.stdout)
    assert (labels, has_ray) == (predicted(folder)["prediction"].tolist(), False)
    assert source == str((ROOT if installed else folder / "code/carried") / "fairsearch/__init__.py")
    assert {path.suffix for path in folder.iterdir()} == {"", ".json", ".md", ".safetensors", ".txt", ".yaml"}
    assert "- torch==" in (folder / "conda.yaml").read_text()


@pytest.mark.parametrize(("name", "form"), [("format-1", 1), ("folds-and-shifts", 2)])
def test_a_stored_model_still_gives_its_scores(name, form):
    folder = ROOT / "tests/stored" / name / "model"
    assert described(folder)["format"] == form
    found, stored = audited(folder), described(folder)["scores"]["test"]
    assert {name: found[name] for name in stored} == pytest.approx(stored)


@pytest.mark.parametrize("kind", ["number", "tags"])
def test_a_stored_model_of_another_kind_still_gives_its_scores(kind):
    folder, rows = ROOT / "tests/stored/kinds" / kind, pd.read_csv(ROOT / "tests/stored/kinds/people.csv")
    found = fairsearch.audit(rows.query("split == 'test'"), model=folder).scores
    stored = described(folder)["scores"]["test"]
    assert {name: found[name] for name in stored} == pytest.approx(stored, abs=1e-3)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_longer_table_takes_no_more_memory_and_gives_the_same_predictions(form, tmp_path):
    model = fairsearch.load_model(ROOT / "tests/stored/format-1/model")
    expected = predicted(model)["prediction"].tolist()

    def peak(copies):
        frame, path = pd.concat([TEST_ROWS.assign(note="n" * 1000)] * copies), tmp_path / f"rows.{form}"
        frame.to_csv(path, index=False) if form == "csv" else frame.to_json(path, orient="records", lines=True)
        tracemalloc.start()
        try:
            labels = [sys.intern(label) for part in fairsearch.predict(model, path) for label in part["prediction"]]
            assert labels == expected * copies
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # The first text file that a process reads loads what tells its encoding.
    assert peak(100) < 1.3 * peak(33)


def test_columns_that_are_not_carried_over_are_named_and_an_index_is_no_column(tmp_path, caplog):
    model = ROOT / "tests/stored/format-1/model"
    TEST_ROWS.to_parquet(tmp_path / "1.parquet")
    TEST_ROWS.assign(extra=1).to_parquet(tmp_path / "2.parquet")
    found = predicted(model, tmp_path / "*.parquet")
    assert "2.parquet: left out 'extra', which the first file lacks" in caplog.text
    assert list(found) == list(predicted(model, TEST_ROWS.sample(frac=1, random_state=0)))


def test_a_model_of_texts_refuses_a_table_whose_column_names_it_would_label():
    model = fairsearch.load_model(ROOT / "tests/stored/format-1/model")
    model.takes_texts = True
    with pytest.raises(InputError, match="one column of texts"):
        model.predict(pd.DataFrame({"text": ["One.", "Two."]}))


def test_a_column_called_prediction_is_not_lost(results, tmp_path):
    table = predicted(fairsearch.export_model(results, tmp_path / "model"), TEST_ROWS.assign(prediction="mine"))
    assert list(table) == [
        "job",
        "gender",
        "split",
        "old_prediction",
        "prediction",
        "probability_nurse",
        "probability_surgeon",
    ]
    assert set(table["old_prediction"]) == {"mine"}


def test_an_audit_by_group_and_class():
    table = pd.DataFrame(
        {"y": [1] * 20 + [0] * 20, "guess": ["1.0"] * 17 + ["0"] * 23, "age": ([20] * 10 + [60] * 10) * 2}
    )
    found = fairsearch.audit(
        table,
        label="y",
        prediction="guess",
        sensitive={"column": "age", "bins": [40]},
        require="fairness>=80, accuracy>=92.5",
    )
    assert found.unmet == ["fairness>=80 is not met: the score is 78.79"]
    cell = {
        "class": "1",
        "group": "40 and over",
        "rows": 10,
        "true_positive_rate": 70,
        "false_positive_rate": 0,
        "selection_rate": 35,
        "impact_ratio": 70,
    }
    assert found.to_json()["cells"][3] == cell
    unmeasurable = fairsearch.audit(
        table, label="y", prediction="guess", sensitive="age", min_cell=11, require="fairness>=0"
    )
    assert unmeasurable.unmet == ["fairness>=0 is not settled: the score is undefined"]
    with pytest.raises(InputError, match="no class in common"):
        fairsearch.audit(table.assign(guess="yes"), label="y", prediction="guess", sensitive="age")
