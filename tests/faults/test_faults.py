"""Killed drivers, dead workers, full disks and absent stores, on real processes."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from ray import tune
from support import (
    ENDLESS,
    Command,
    can_isolate,
    family,
    free_port,
    importing_from,
    listens,
    mlflow_runs,
    ranking,
    running,
    search,
    survivors,
    wait_for,
    write_search,
)

pytestmark = pytest.mark.slow

LONG = {"model.epochs": 150, "model.eval_every": 50, "search.seeds": 6}
TUNE = ["tune", "toy.yaml", *(f"--set={key}={value}" for key, value in LONG.items())]

# Python runs this at the start of every process. It makes one configuration fail wherever it trains.
SABOTAGE = """
import sys
if any("default_worker" in argument for argument in sys.orig_argv):
    from fairsearch.training.trainer import Trainer
    train = Trainer.train
    def sabotaged(self, *arguments, **options):
        if any((each.lr, getattr(each, "beta", 0)) == (0.03, 3) for each in self.settings):
            raise MemoryError("on purpose")
        return train(self, *arguments, **options)
    Trainer.train = sabotaged
"""

# This one kills the first worker that has trained a pack, before it can hand that over.
KILL_ONCE = """
import os, pathlib, signal, sys
if any("default_worker" in argument for argument in sys.orig_argv):
    from fairsearch.training.trainer import Trainer
    checkpoints, killed = Trainer.checkpoints, pathlib.Path(__file__).with_name("killed")
    def sabotaged(self):
        if not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return checkpoints(self)
    Trainer.checkpoints = sabotaged
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return ranking(search(write_search(tmp_path_factory.mktemp("undisturbed")), LONG))


def packs(cli):
    return {path: path.stat().st_mtime_ns for path in cli.folder.glob("runs/toy/ledger/packs/*.json")}


def assert_mlflow_is_whole(cli, searches=1):
    parents, children = mlflow_runs(cli.folder / "runs")
    assert (len(parents), len(children)) == (searches, 6 * searches)
    assert {run.info.status for run in parents + children} == {"FINISHED"}
    shown = {run.info.run_id: run.data.metrics["validation_dto"] for run in children}
    assert all(shown[entry["mlflow_run_id"]] == entry["validation"]["dto"] for entry in cli.report()["configurations"])


def test_after_sigkill_the_same_command_runs_only_what_is_missing(cli, search_file, undisturbed):
    for count in (2, 7):
        with cli.start(*TUNE) as driver:
            wait_for(lambda: len(packs(cli)) >= count)  # noqa: B023
            processes = family(driver)
            driver.kill()
            driver.wait()
            wait_for(lambda: not survivors(processes), 10)  # noqa: B023
    before = packs(cli)
    assert cli("export", "runs/toy", status=3).stdout == ""
    cli(*TUNE)
    assert len(before) < len(packs(cli)) == 12
    assert before.items() <= packs(cli).items()
    assert ranking(cli.report()) == undisturbed
    assert_mlflow_is_whole(cli)


def test_a_killed_workers_pack_is_retried(cli, search_file, tmp_path, undisturbed):
    (tmp_path / "sitecustomize.py").write_text(KILL_ONCE)
    assert "A worker died" in cli(*TUNE, env=importing_from(tmp_path)).stderr
    assert ranking(cli.report()) == undisturbed


@pytest.mark.parametrize("program", ["raylet", "gcs_server"])
def test_a_dead_local_ray_is_reported_promptly_and_leaves_nothing(cli, search_file, program):
    with cli.start("tune", "toy.yaml", *ENDLESS) as driver:
        wait_for(lambda: list(cli.folder.glob("runs/toy/states/*")))
        processes = family(driver)
        next(each for each in survivors(processes) if each.name() == program).kill()
        errors = driver.communicate(timeout=30)[1]
    assert driver.returncode == 1
    assert errors.endswith("error: Lost the Ray cluster. Finished work is saved; run the same command again.\n")
    assert survivors(processes) == []


def test_a_ray_that_cannot_start_says_why_and_what_to_do(cli, search_file):
    errors = cli("tune", "toy.yaml", env={"RAY_OVERRIDE_RESOURCES": "{"}, status=1).stderr
    assert re.fullmatch(r"error: Ray could not start \(.*JSON.*\)\. Check that .* again\.", errors.splitlines()[-1])


def test_ray_counts_only_the_cores_that_the_process_may_use(search_file):
    one_core = Command(search_file.parent, ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))])
    errors = one_core("tune", "toy.yaml", "--set=cluster.cpus_per_worker=2", status=1).stderr
    assert "127.0.0.1 has 1 CPU" in errors


def test_a_configuration_that_fails_every_time_is_alone_failed(cli, search_file, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    done = cli("tune", "toy.yaml", env=importing_from(tmp_path), status=3)
    *others, failed = cli.report()["configurations"]
    assert (failed["status"], failed["params"]["lr"], failed["params"]["beta"]) == ("failed", 0.03, 3)
    assert "failed" not in [entry["status"] for entry in others]
    assert f"{failed['id']} failed: MemoryError: on purpose" in done.stdout
    results = tune.ResultGrid(tune.ExperimentAnalysis(tmp_path / "runs/toy/tune"))
    for result in results:
        has_culprit = failed["id"] in [member["id"] for member in result.config["members"]]
        assert ("MemoryError: on purpose" in str(result.error), "dto" in result.metrics) == (
            has_culprit,
            not has_culprit,
        )
    assert results.num_errors >= 2


def test_a_second_command_on_a_search_is_refused_but_another_search_runs_beside_it(cli, search_file):
    with cli.start(*TUNE) as first, cli.start("tune", "toy.yaml", "--set=name=other") as other:
        wait_for(lambda: packs(cli))
        first.send_signal(signal.SIGSTOP)
        assert "Another fairsearch command is working on runs/toy" in cli(*TUNE, status=1).stderr
        first.send_signal(signal.SIGCONT)
        for process in (first, other):
            errors = process.communicate(timeout=400)[1]
            assert process.returncode == 0, errors
    assert_mlflow_is_whole(cli, searches=2)


def test_with_mlflow_locked_training_goes_on_and_the_next_tune_catches_up(cli, search_file, tmp_path):
    mlflow_runs(tmp_path / "runs")
    with closing(sqlite3.connect(tmp_path / "runs/mlflow.db", isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert "Cannot log to MLflow" in cli("tune", "toy.yaml").stderr
    assert cli.report()["finished"]
    assert "Ray is up" not in cli("tune", "toy.yaml").stderr
    assert_mlflow_is_whole(cli)


def test_a_remote_server_that_was_down_gets_the_search_and_no_credentials_leak(cli, search_file, tmp_path):
    port = free_port()
    env = {"MLFLOW_TRACKING_URI": f"http://me:hunter2@127.0.0.1:{port}"}
    outputs = [cli("tune", "toy.yaml", env=env)]
    assert f"Cannot log to MLflow at http://***@127.0.0.1:{port}" in outputs[0].stderr
    (tmp_path / "server").mkdir()
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--workers",
        "1",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--backend-store-uri",
        "sqlite:///store.db",
    ]
    quiet = {
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    }
    with running(command, cwd=tmp_path / "server", **quiet):
        wait_for(lambda: listens(port))
        outputs.append(cli("tune", "toy.yaml", env=env))
        report = cli.report()
        elsewhere, run = Command(tmp_path / "server"), f"mlflow:{report['mlflow_run_id']}"
        assert elsewhere.report(run, env=env) == report
        outputs.append(elsewhere("export", run, "--model", "model", env=env))
        assert outputs[-1].stdout == cli("export", "runs/toy").stdout
        outputs.append(elsewhere("report", "mlflow:absent", env=env, status=2))
    assert not (tmp_path / "runs/mlflow.db").exists()
    assert not any("hunter2" in done.stdout + done.stderr for done in outputs)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []


def test_a_disk_that_fills_stops_the_search_plainly_and_it_resumes_with_room(cli, search_file, tmp_path, undisturbed):
    if not can_isolate():
        pytest.skip("needs root")
    mount = "mkdir -p runs/toy && mount -t tmpfs -o size=100k none runs/toy && exec sleep 3600"
    with running(["unshare", "--mount", "bash", "-c", mount], cwd=tmp_path) as holder:
        wait_for(lambda: family(holder)[0].name() == "sleep")
        enter = ["nsenter", "--target", str(holder.pid), "--mount", "env", "-C", str(tmp_path)]
        inside = Command(tmp_path, enter)
        last_line = inside(*TUNE, status=1).stderr.splitlines()[-1]
        assert "No space left on device. What was saved before is intact" in last_line
        assert inside.report()["configurations"]
        subprocess.run([*enter, "mount", "-o", "remount,size=50m", "runs/toy"], check=True)
        inside(*TUNE)
        assert ranking(inside.report()) == undisturbed
