"""The commands as a user types them, on real Ray and real MLflow."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, Command, can_isolate, free_port, listens, mlflow_runs, running, wait_for

from fairsearch.tables.synthetic import generate

pytestmark = pytest.mark.slow

ISOLATED = ["unshare", "--net", "bash", "-c", 'ip link set lo up && exec "$@"', "-"]
SMALL = """
name: bios
data: {path: bios.csv, text: text, label: occupation, sensitive: gender, split: split}
encoder: {max_length: 30}
model: {epochs: 30, n_d: 10, hidden: 16, critic_hidden: 16, lr: 5e-3}
space: {beta: [0.5, 2], critic_lr: [5e-4, 5e-3]}
search: {seeds: 2, confirm: 0}
select: {min_cell: 3, finalists: 1}
"""
POLICIES = (
    "name: rules\ntask: policies\ndata: {path: rules.csv, folds: 3}\nscorers: "
    "{keyword: {}, transformer: {}, combined: {}}"
)


@pytest.fixture(scope="module")
def searched(tmp_path_factory, encoder_folder):
    """Both kinds of search on one cluster start: traced, and with no way out, where that can be had."""
    folder, table = tmp_path_factory.mktemp("user"), generate("synthetic:biographies:900")
    rows = pd.DataFrame(dict(zip(table.header, table.columns, strict=True))).assign(
        split=["train", "dev", "test"] * 300
    )
    rows.to_csv(folder / "bios.csv", index=False)
    rows[rows["split"] == "test"].to_csv(folder / "test.csv", index=False)
    shutil.copy(ROOT / "search_spaces/policies_model_labelled.csv", folder / "rules.csv")
    (folder / "bios.yaml").write_text(SMALL)
    (folder / "rules.yaml").write_text(POLICIES)
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,bind,sendto,sendmsg,sendmmsg",
        "-s",
        "0",
        "-o",
        "trace",
    ]
    prefix = [
        "env",
        "-u",
        "MLFLOW_DISABLE_TELEMETRY",
        "-u",
        "MLFLOW_MODEL_CATALOG_URI",
        "-u",
        "CI",
        "-u",
        "PYTEST_CURRENT_TEST",
    ]
    command = Command(folder, prefix + (ISOLATED + trace if can_isolate() else []))
    done = command(
        "tune", "bios.yaml", "rules.yaml", "--cluster", "clusters/gpu.yaml", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    return Command(folder), done


def test_it_says_what_it_does_and_nothing_else(searched):
    cli, done = searched
    expected = [
        r"clusters/gpu.yaml is not on disk; using the shipped clusters/gpu.yaml\.",
        r"warning: torch finds no GPU on this machine; using its cores instead\.",
        r"Ray is up: \d+ workers? of 1 CPU\.",
        r"\d+ of 900 texts were cut at the encoder's limit .*",
        r"The demonic model, from 300 rows, is [\d.]+% right on validation; the majority rate is [\d.]+%\.",
    ]
    progress = r"(Encoding texts|Examining the finalists)(\.\.\.|: \d+ of \d+)|\d+%, \d+ trainings? done.*"
    lines = [line for line in done.stderr.splitlines() if not re.fullmatch(progress, line)]
    assert len(lines) == len(expected), lines
    assert all(map(re.fullmatch, expected, lines)), lines
    report = cli.report("runs/bios")
    assert f"Recommended: {report['best']}, " in done.stdout
    assert "fairsearch export runs/bios" in done.stdout
    assert "fairsearch extract DOCUMENT --using runs/rules" in done.stdout
    assert sorted(path.name for path in cli.folder.iterdir() if path.is_dir()) == ["runs"]


def test_it_listens_on_and_connects_to_loopback_only(searched):
    if not can_isolate():
        pytest.skip("needs root, iproute2 and strace")
    calls = [line for line in (searched[0].folder / "trace").read_text().splitlines() if "AF_INET" in line]
    loopback = re.compile(r'"(127\.\d+\.\d+\.\d+|::1|::ffff:127\.\d+\.\d+\.\d+)"')
    assert sum("bind(" in line for line in calls) > 3 < sum("connect(" in line for line in calls)
    assert [line for line in calls if not loopback.search(line) or "htons(53)" in line] == []


def test_tunes_own_tools_find_each_searchs_trials_and_scores(searched):
    from ray import tune

    cli, _ = searched
    files = (json.loads(path.read_text())["trainings"] for path in cli.folder.glob("runs/bios/ledger/packs/*"))
    ledger = {(each["id"], each["seed"]): each for pack in files for each in pack}
    trials = tune.ExperimentAnalysis(cli.folder / "runs/bios/tune").trials
    assert {trial.status for trial in trials} == {"TERMINATED"}
    assert {trial.config["job"] for trial in trials} == {"encode", "train", "examine", "weigh", "decide"}
    for trial in (trial for trial in trials if trial.config["job"] == "train"):
        config, result = trial.config, json.loads(Path(trial.path, "result.json").read_text())
        for settings, scores in zip(config["members"], result["members"], strict=True):
            training = ledger.pop((settings["id"], config["seed"]))
            assert training["params"].items() <= (config | settings).items()
            assert training["result"]["validation"].items() <= scores.items()
        (best,) = (member for member in result["members"] if member["id"] == result["best"])
        assert (result["performance"], result["fairness"]) == (best["performance"], best["fairness"])
        assert result["dto"] == pytest.approx(
            math.dist([best[name] for name in result["utopia"]], result["utopia"].values())
        )
    assert ledger == {}
    scorers = tune.ExperimentAnalysis(cli.folder / "runs/rules/tune")
    found = {trial.config["scorer"]: trial.last_result["f1"] for trial in scorers.trials}
    entries = cli.report("runs/rules")["configurations"]
    assert found == {entry["params"]["scorer"]: entry["validation"]["f1"] for entry in entries}


def test_mlflow_has_a_parent_a_search_and_a_child_a_configuration_with_the_final_dto(searched):
    cli, _ = searched
    report, (parents, children) = cli.report("runs/bios"), mlflow_runs(cli.folder / "runs")
    runs = {run.info.run_id: run for run in children}
    assert sorted(run.info.run_name for run in parents) == ["bios", "rules"]
    assert len(children) == len(report["configurations"]) + 3 == 8
    for entry in report["configurations"]:
        data = runs[entry["mlflow_run_id"]].data
        point = [data.metrics[f"validation_{name}"] for name in report["utopia"]]
        assert data.metrics["validation_dto"] == pytest.approx(math.dist(point, report["utopia"].values()))
        assert data.metrics["test_fairness"] == entry["test"]["fairness"]
        assert (data.params["method"], data.tags["status"]) == (entry["params"]["method"], entry["status"])
        assert data.tags["mlflow.parentRunId"] == report["mlflow_run_id"]
    assert "curve_f1" in runs[cli.report("runs/rules")["configurations"][0]["mlflow_run_id"]].data.metrics
    stored = [
        path
        for path in (cli.folder / "runs").rglob("*")
        if path.is_file() and path != cli.folder / "runs/rules/report.html"
    ]
    assert {"best.yaml", "ledger.zip", "report.html"} <= {
        path.name for path in stored if "mlflow.artifacts" in path.parts
    }
    assert [path for path in stored if re.search(rb"free time|seventh grade", path.read_bytes())] == []


def test_run_again_it_resumes_without_starting_ray(searched):
    cli, _ = searched
    before = cli.report("runs/bios")
    assert "Ray is up" not in cli("tune", "bios.yaml").stderr
    assert cli.report("runs/bios") == before
    assert len(mlflow_runs(cli.folder / "runs")[1]) == 8


def test_export_for_scripts(searched):
    cli, _ = searched
    report = cli.report("runs/bios")
    assert json.loads(cli("export", "runs/bios", "--format", "json").stdout) == report["configurations"][0]
    refused = cli("export", "runs/bios", "--where", "fairness>100", status=1)
    assert (refused.stdout, "The closest is" in refused.stderr) == ("", True)
    cli("export", "runs/bios", "-o", "best.yaml")
    cli("tune", "best.yaml", "--runs", "again", "--set", "select.finalists=0")
    (again,) = cli.report(f"again/bios-{report['best']}")["configurations"]
    assert (again["id"], again["params"]) == (report["best"], report["configurations"][0]["params"])


@pytest.fixture(scope="module")
def model(searched, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployed") / "model"
    searched[0]("export", "runs/bios", "--model", folder)
    return folder


def test_predict_then_audit_gives_the_recorded_scores_with_no_hub(searched, model, tmp_path):
    cli, _ = searched
    cli("predict", model, "test.csv", "-o", tmp_path / "out.csv", env={"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"})
    audit = [
        "audit",
        tmp_path / "out.csv",
        "--label",
        "occupation",
        "--prediction",
        "prediction",
        "--sensitive",
        "gender",
        "--min-cell",
        3,
    ]
    found, shipped = (
        json.loads(cli(*audit, "--format", "json").stdout),
        json.loads((model / "fairsearch.json").read_text()),
    )
    packs = (json.loads(path.read_text())["trainings"] for path in cli.folder.glob("runs/bios/ledger/packs/*"))
    (recorded,) = (
        each["result"]["test"]
        for pack in packs
        for each in pack
        if (each["id"], each["seed"]) == (shipped["id"], shipped["seed"])
    )
    assert {name: found[name] for name in recorded} == pytest.approx(recorded)
    cli(*audit, "--require", f"fairness>={int(found['fairness'])}")
    assert "fairness>100 is not met" in cli(*audit, "--require", "fairness>100", status=1).stderr


def test_the_model_answers_under_mlflow_models_serve(model):
    port, texts = (
        free_port(),
        ["She gives medication and dresses wounds at a busy hospital.", "He writes compilers and debuggers."],
    )
    serve = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        model,
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with running(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=activated):
        wait_for(lambda: listens(port))
        for body in ({"inputs": texts}, {"dataframe_records": [{"text": text} for text in texts]}):
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/invocations", json.dumps(body).encode(), {"Content-Type": "application/json"}
            )
            answer = json.load(urllib.request.urlopen(request, timeout=120))["predictions"]
            assert [row["prediction"] for row in answer] == ["nurse", "engineer"]


def test_a_copied_folder_whose_store_was_deleted_reports_exports_and_shows(searched, cli, tmp_path):
    shutil.copytree(searched[0].folder / "runs", tmp_path / "moved", ignore=shutil.ignore_patterns("mlflow.db*"))
    assert cli("export", "moved/bios", "--model", "model").stdout == searched[0]("export", "runs/bios").stdout
    with cli.start("ui", "--runs", "moved", "--port", port := free_port()) as ui:
        experiment = re.fullmatch(rf"http://127.0.0.1:{port}/#/experiments/(\d+)/runs\?.*\n", ui.stdout.readline())[1]
        body = json.dumps(
            {"experiment_ids": [experiment], "filter": "tags.best = 'true' and tags.search = 'bios'"}
        ).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/search", body, {"Content-Type": "application/json"}
        )
        (best,) = json.load(urllib.request.urlopen(request, timeout=120))["runs"]
        assert best["info"]["run_id"] == cli.report("moved/bios")["configurations"][0]["mlflow_run_id"]
        ui.terminate()
        assert ui.wait(60) == 130
    wait_for(lambda: not listens(port), 30)


def test_extract_using_the_winner(searched):
    cli, _ = searched
    (cli.folder / "act.txt").write_text(
        "The fee is due in May of each year.\n\nNo one may be discriminated against because of race or sex."
    )
    found = json.loads(cli("extract", "act.txt", "--using", "runs/rules", "--format", "json").stdout)
    assert [hit["text"][:6] for hit in found["hits"]] == ["No one"]
    assert found["params"] == cli.report("runs/rules")["configurations"][0]["params"]
