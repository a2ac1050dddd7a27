import json
import math
import shutil
import subprocess
import sys
from unittest import mock

import pytest
from support import mlflow_runs, search

import fairsearch
from benchmarks.made_up import add, made_up, training
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Pack
from fairsearch.tracking.bulk import Bulk
from fairsearch.tracking.mirror import Mirror
from fairsearch.tracking.store import Store


def shown(runs, key):
    return {run.data.tags["fairsearch.id"]: (run.data.metrics | run.data.tags).get(key) for run in mlflow_runs(runs)[1]}


def test_a_late_better_trial_changes_the_earlier_runs_dto(tmp_path):
    ledger, mirror = made_up(tmp_path / "search"), Mirror(Store(tmp_path))
    early = add(ledger, 0, [(86, 87)])
    mirror.sync(fairsearch.load_results(ledger.folder), final=False)
    assert (shown(tmp_path, "validation_dto"), shown(tmp_path, "pareto")) == ({early: 0}, {early: "true"})
    assert mlflow_runs(tmp_path)[0][0].info.status == "RUNNING"
    late = add(ledger, 1, [(90, 90)])
    ledger.set_progress(finished=True)
    # Another mirror, as after a kill: it must find the runs that are there.
    Mirror(Store(tmp_path)).sync(fairsearch.load_results(ledger.folder), final=True)
    assert (shown(tmp_path, "validation_dto"), shown(tmp_path, "pareto")) == (
        {early: 5, late: 0},
        {early: "false", late: "true"},
    )
    (parent,), children = mlflow_runs(tmp_path)
    assert [run.info.status for run in (parent, *children)] == ["FINISHED"] * 3
    assert parent.data.tags["best_id"] == late
    curve = mirror.client.get_metric_history(mirror.children[early].run_id, "curve_validation_fairness")
    assert sorted((point.step, point.value) for point in curve) == [(epoch, 87) for epoch in range(25, 201, 25)]
    assert {run.info.run_name for run in children} == {"wfc lr=1e-06", "wfc lr=2e-06"}


def test_runs_written_in_bulk_are_those_that_mlflows_own_client_writes(tmp_path):
    ledger = made_up(tmp_path / "search")
    bulk, plain = Mirror(Store(tmp_path / "bulk")), Mirror(Store(tmp_path / "plain"))
    failed = training(2, 0, (0, 0)).model_copy(update={"status": "failed"})
    ledger.add_trainings(Pack((failed.id,), 0, failed.until), [failed])
    # The last collapses the others, whose ranks become NaN.
    for index, point in ((0, (56, 87)), (1, (60, 90)), (3, (99, 50))):
        add(ledger, index, [point])
        bulk.sync(results := fairsearch.load_results(ledger.folder), final=True)
        with mock.patch.object(Bulk, "knows", return_value=False):
            plain.sync(results, final=True)

    def seen(mirror, id):
        run = mirror.client.get_run(run_id := mirror.children[id].run_id)
        histories = {key: mirror.client.get_metric_history(run_id, key) for key in run.data.metrics}
        steps = {key: sorted((each.step, each.value) for each in history) for key, history in histories.items()}
        info = {key: bool(value) if key.endswith("time") else value for key, value in run.info}
        text = json.dumps([info, run.data.to_dictionary(), run.inputs.to_dictionary(), steps], sort_keys=True)
        for own in (run_id, mirror.parent.run_id, str(mirror.store.runs)):
            text = text.replace(own, "")
        return text

    assert Bulk.knows(bulk.store.database)
    assert [seen(bulk, id) for id in plain.children] == [seen(plain, id) for id in plain.children]
    assert "NaN" in "".join(seen(bulk, id) for id in bulk.children)


def test_a_moved_folder_keeps_its_runs_and_artifacts(tmp_path, monkeypatch):
    ledger = made_up(tmp_path / "old place%20/search")
    best = add(ledger, 0, [(86, 87)])
    # In another process, since MLflow remembers where each run's artifacts were.
    subprocess.run(
        [sys.executable, "-c", "import fairsearch; fairsearch.sync_mlflow('old place%20')"], cwd=tmp_path, check=True
    )
    shutil.move(tmp_path / "old place%20", tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    fairsearch.sync_mlflow()
    (parent,), (child,) = mlflow_runs("runs")
    assert parent.info.status == "KILLED"
    assert fairsearch.load_results(f"mlflow:{child.info.run_id}").best.id == best
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


def synced(folder, store):
    """The ids of the folder's runs, which the ledger then names."""
    mirror = Mirror(store)
    mirror.sync(fairsearch.load_results(folder), final=True)
    Ledger.open(folder).set_note(note := mirror.run_ids())
    return {note.parent, *note.children.values()}


def test_a_copy_gets_runs_of_its_own_and_a_moved_one_keeps_them(tmp_path):
    original, store = made_up(tmp_path / "original"), Store(tmp_path)
    add(original, 0, [(86, 87)])
    synced(original.folder, store)
    copy = Ledger.open(shutil.copytree(original.folder, tmp_path / "copy"))
    add(original, 1, [(90, 90)])
    add(copy, 2, [(80, 95)])
    first, second = synced(original.folder, store), synced(copy.folder, store)
    assert (len(first), len(second), first & second) == (3, 3, set())
    assert synced(copy.folder.rename(tmp_path / "moved copy"), store) == second
    assert synced(original.folder.rename(tmp_path / "moved"), store) == first
    assert {run.info.run_id for runs in mlflow_runs(tmp_path) for run in runs} == first | second


def test_a_copy_that_cannot_see_the_original_deletes_only_failures(tmp_path):
    original, store = made_up(tmp_path / "original"), Store(tmp_path)
    shared = add(original, 0, [(86, 87)])
    shutil.copytree(original.folder, tmp_path / "copy")
    later, failed = add(original, 1, [(90, 90)]), training(2, 0, (0, 0)).model_copy(update={"status": "failed"})
    original.add_trainings(Pack((failed.id,), 0, failed.until), [failed])
    assert len(synced(original.folder, store)) == 4
    shutil.rmtree(original.folder)
    synced(tmp_path / "copy", store)
    assert shown(tmp_path, "status") == {shared: "complete", later: "dropped"}
    assert shown(tmp_path, "best") == {shared: "true", later: "false"}
    assert math.isnan(shown(tmp_path, "rank")[later])


def test_mlflow_keeps_no_figure_setting_or_file_that_the_search_no_longer_gives(search_file, tmp_path):
    def logged(runs):
        """Everything but the bookkeeping, by configuration."""
        fairsearch.sync_mlflow(runs)
        (parent,), children = mlflow_runs(runs)
        files = [each.path for each in Store(runs).client().list_artifacts(parent.info.run_id)]
        return files, {
            run.data.tags.get("fairsearch.id"): (
                {key: value for key, value in run.data.metrics.items() if not math.isnan(value)},
                {
                    key: tag
                    for key, tag in run.data.tags.items()
                    if tag and not key.startswith(("mlflow.", "fairsearch."))
                },
                run.data.params,
            )
            for run in (parent, *children)
        }

    quick, impossible = {"search.seeds": 1, "model.epochs": 3}, {"select.where": "performance>=99"}
    first = search(search_file, quick | {"select.finalists": 1, "select.confidence": 0.9})
    files, runs = logged(tmp_path / "runs")
    assert ("best.yaml" in files, runs[None][0]["best_test_fairness"]) == (True, first.best.test["fairness"])
    assert "validation_fairness_corrected" in runs[first.best.id][0]
    assert (runs[None][1]["settings.select.confidence"], runs[None][2]["select.fairness"]) == ("0.9", "tpr_gap")
    Store(tmp_path / "runs").client().log_metric(mlflow_runs(tmp_path / "runs")[0][0].info.run_id, "my_own", 1)
    assert search(search_file, quick | impossible).best is None
    files, runs = logged(tmp_path / "runs")
    assert runs[None][0].pop("my_own") == 1
    assert [key for key in (*files, *runs[None][0]) if key.startswith("best")] == []
    # A store that has never seen the first state is the oracle.
    shutil.copytree(tmp_path / "runs/toy", tmp_path / "fresh/toy")
    assert (files, runs) == logged(tmp_path / "fresh")


@pytest.mark.parametrize(
    "uri", ["https://me:hunter%402@host/x", "postgresql://me:hunter@2@host/db", "mysql://host/db?password=hunter%402"]
)
def test_credentials_are_taken_out_of_messages(uri, tmp_path):
    store = Store(tmp_path, uri)
    text = f"{store} {store!r} {store.redact(f'failed at {uri} with hunter@2')}"
    assert "hunter" not in text
    assert "host" in text
    assert store.server == ("https://host/x" if uri.startswith("http") else None)
