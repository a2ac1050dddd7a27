"""From a search to MLflow's comparison, registry and server."""

import json
import os
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from support import free_port, listens, mlflow_runs, running, search, toy_rows, wait_for, write_search

import fairsearch
from fairsearch.errors import FairsearchError
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import MlflowNote
from fairsearch.tables.synthetic import generate
from fairsearch.tracking.store import Store


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    results = search(write_search(tmp_path_factory.mktemp("logged")), {"search.seeds": 1})
    fairsearch.sync_mlflow(results.folder.parent)
    return results.folder.parent


@pytest.fixture
def runs(logged, tmp_path):
    return shutil.copytree(logged, tmp_path / "runs")


def test_runs_name_their_data_set(logged):
    parents, children = mlflow_runs(logged)
    found = {
        (each.dataset.name, each.dataset.digest) for run in parents + children for each in run.inputs.dataset_inputs
    }
    assert found == {("toy.csv", fairsearch.load_results(logged / "toy").facts["fingerprint"])}
    assert all(run.inputs.dataset_inputs for run in parents + children)


def test_a_damaged_store_is_kept_aside_and_rebuilt(runs, logged):
    os.truncate(runs / "mlflow.db", (runs / "mlflow.db").stat().st_size // 2)
    fairsearch.sync_mlflow(runs)
    assert len(mlflow_runs(runs)[1]) == len(mlflow_runs(logged)[1]) > 0
    assert len(list(runs.glob("mlflow.damaged-*.db"))) == 1


def test_the_experiment_can_be_named_and_a_search_stays_in_its_own(runs, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")

    def name(store, run_id=None):
        client, experiment = store.open(run_id)
        return client.get_experiment(experiment).name

    assert name(Store(runs)) == "mine"
    assert name(Store.choose(runs, None, "ours")) == "ours"
    assert name(Store(runs), fairsearch.load_results(runs / "toy").mlflow_run_id) == "fairsearch"
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    assert Store(runs, "databricks").experiment_name == "/Shared/fairsearch"


def test_the_default_store_is_one_store_however_it_is_named(runs, monkeypatch):
    monkeypatch.chdir(runs.parent)
    with monkeypatch.context() as named:
        named.setenv("MLFLOW_TRACKING_URI", "sqlite:///runs/mlflow.db")
        assert fairsearch.register_model("runs/toy", "jobs") == "models:/jobs/1"
    # As an earlier version noted it.
    ledger = Ledger.open(runs / "toy")
    ledger.set_note(ledger.note(MlflowNote).model_copy(update={"default_store": False}))
    assert fairsearch.register_model("runs/toy", "jobs") == "models:/jobs/2"
    ledger.set_note(ledger.note(MlflowNote).model_copy(update={"default_store": False}))
    (runs / "mlflow.db").unlink()
    with pytest.raises(fairsearch.InputError, match="another store"):
        fairsearch.register_model("runs/toy", "jobs")
    assert not (runs / "mlflow.db").exists()


def test_a_registration_that_fails_at_any_step_leaves_nothing_behind(runs):
    client, experiment = Store(runs).open()
    fairsearch.register_model(runs / "toy", "kept")

    def left():
        return (
            [model.name for model in client.search_registered_models()],
            [(version.name, version.version) for version in client.search_model_versions()],
            [model.model_id for model in client.search_logged_models([experiment])],
            sorted(path for path in runs.rglob("*") if path.is_file() and "models" in path.parts),
        )

    before = left()
    assert all(before)
    for name, step, error in [
        ("new", "log_model_artifacts", OSError("No space left on device")),
        ("new", "create_model_version", KeyboardInterrupt()),
        ("kept", "log_outputs", MlflowException("PERMISSION_DENIED")),
    ]:
        with (
            mock.patch.object(MlflowClient, step, side_effect=error),
            pytest.raises((FairsearchError, KeyboardInterrupt)),
        ):
            fairsearch.register_model(runs / "toy", name)
        assert left() == before, step


def test_a_refused_name_leaves_no_model_folder_either(runs, cli, tmp_path):
    assert "cannot name" in cli("export", "runs/toy", "--model", "model", "--register", "a/b", status=2).stderr
    assert not (tmp_path / "model").exists()


def test_a_card_too_long_for_mlflow_keeps_whole_sections_and_says_where_the_rest_is(runs):
    card = "# Title\n\n## Verdict\n\npass\n\n## By class\n\n" + "| a | b |\n" * 600
    with mock.patch("fairsearch.api.models.model_card", return_value=card):
        fairsearch.register_model(runs / "toy", "jobs")
    shown = Store(runs).client().get_model_version("jobs", "1").description
    assert (
        shown.split()
        == "# Title ## Verdict pass The rest of this card is in README.md, among the model's artifacts.".split()
    )


@pytest.mark.slow
def test_a_registered_model_survives_a_move_and_is_evaluated(runs, tmp_path):
    assert [fairsearch.register_model(runs / "toy", "jobs") for _ in range(2)] == ["models:/jobs/1", "models:/jobs/2"]
    fairsearch.sync_mlflow(moved := runs.rename(tmp_path / "moved"))
    pd.DataFrame([row for row in toy_rows() if row["split"] == "test"]).to_csv(tmp_path / "test.csv")
    code = """
import json, mlflow, numpy, pandas
rows = pandas.read_csv("test.csv", converters={"embedding": json.loads})[["embedding", "job"]]
model = mlflow.pyfunc.load_model("models:/jobs/2")
assert len(model.predict(model.input_example)) == 1
vectors, expected = rows["embedding"].tolist(), model.predict(rows[["embedding"]]).tolist()
for given in (vectors, numpy.array(vectors), {"embedding": vectors}, [{"embedding": each} for each in vectors]):
    assert model.predict(given).tolist() == expected
assert model.predict({"embedding": vectors[0]}).tolist() == expected[:1]
mlflow.set_experiment("fairsearch")
found = mlflow.models.evaluate(model, rows, targets="job", model_type="classifier", evaluators="classifier")
print(json.dumps([found.metrics["accuracy_score"], model.metadata.run_id]))"""
    env = os.environ | {"MLFLOW_TRACKING_URI": Store(moved).uri}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    best = fairsearch.load_results(moved / "toy").best
    assert json.loads(done.stdout) == [pytest.approx(best.test["accuracy"] / 100), best.mlflow_run_id]


@pytest.mark.slow
def test_from_tune_to_a_served_request_with_raw_text(cli, tmp_path, encoder_folder):
    columns = generate("synthetic:biographies:900").columns
    rows = pd.DataFrame(dict(zip(("text", "job", "gender"), columns, strict=True)))
    rows[rows["job"].isin(["nurse", "engineer"])].head(240).to_csv(tmp_path / "bios.csv", index=False)
    (tmp_path / "bios.yaml").write_text(
        "data: {path: bios.csv, text: text, label: job, sensitive: gender}\n"
        "model: {method: ce, epochs: 20, n_d: 5, hidden_layers: 0, lr: 0.01}\n"
        "search: {seeds: 1, confirm: 0, baseline: false}\nselect: {finalists: 0, min_cell: 1}\n"
    )
    cli("tune", "bios.yaml", "--set=cluster.max_workers=1", "--set=cluster.experiment=team")
    client = MlflowClient(Store(tmp_path / "runs").uri)
    assert len(client.search_runs([client.get_experiment_by_name("team").experiment_id])) == 2
    assert "models:/bios/1" in cli("export", "runs/bios", "--register", "bios").stderr
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env, port = os.environ | {"PATH": path, "MLFLOW_TRACKING_URI": "sqlite:///runs/mlflow.db"}, free_port()
    serve = f"mlflow models serve -m models:/bios/1 --env-manager local -h 127.0.0.1 -p {port}".split()

    def ask(**body):
        url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=120
        ) as got:
            return json.load(got, parse_constant=pytest.fail)["predictions"]

    texts = ["She gives medication and dresses wounds at a busy hospital.", "He writes compilers and debuggers."]
    with running(serve, cwd=tmp_path, env=env, stdout=None, stderr=None) as server:
        wait_for(lambda: listens(port) or server.poll() is not None)
        assert ask(inputs=texts) == ["nurse", "engineer"]
        first, blank = ask(dataframe_records=[{"text": texts[0]}, {"text": ""}], params={"probabilities": True})
        assert (first["probability_nurse"] > 0.5, set(blank.values())) == (True, {None})
        with pytest.raises(urllib.error.HTTPError, match="400"):
            ask(dataframe_records=[{"user_id": "u1"}])
