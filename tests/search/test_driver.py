"""Whole searches in this process, where a test can interfere with every job."""

import errno
import json
import os
import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, SEARCH, Spy, ranking, search, start_epochs, toy_rows, write_search

import fairsearch
from fairsearch.cluster.jobs import Failure, Hardware
from fairsearch.config.space import complete
from fairsearch.errors import FairsearchError, InputError, Status
from fairsearch.search import driver
from fairsearch.search.arrays import ArrayFolder
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.search.classify.selection import finalists
from fairsearch.search.ledger import Ledger


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return search(write_search(tmp_path_factory.mktemp("undisturbed")))


def choices(results):
    return [
        (entry.id, entry.rank, entry.validation, [each.result["checkpoint"] for each in entry.trainings])
        for entry in results.configurations
    ]


def test_a_search_trades_accuracy_for_fairness_and_repeats_exactly(undisturbed, search_file):
    assert undisturbed.best.test["fairness"] > undisturbed.baseline.test["fairness"] + 5
    assert Counter(entry.params["method"] for entry in undisturbed.configurations) == {"wfc": 4, "ce": 2}
    assert ranking(search(search_file)) == ranking(undisturbed)


@pytest.mark.parametrize("strategy", ["grid", "halving", "optuna"])
def test_changing_the_test_labels_changes_no_choice(strategy, tmp_path):
    rows = toy_rows()
    for index, row in enumerate(rows):
        if row["split"] == "test":
            row.update(job=["astronaut", "nurse", "surgeon"][index % 3], gender="AFM"[index // 3 % 3])
    changes = {
        "search.strategy": strategy,
        "search.confirm": 2,
        "space.clamp": [0.1, 0.3],
        "search.max_configurations": 6,
    }
    true, changed = (
        search(write_search(tmp_path / "true"), changes),
        search(write_search(tmp_path / "changed", rows), changes),
    )
    assert choices(changed) == choices(true)
    assert changed.best.test["performance"] < true.best.test["performance"] - 20


def test_training_rows_need_no_sensitive_label_beyond_the_demonic_models(tmp_path):
    rows = toy_rows()
    for row in rows[200:700]:
        row["gender"] = ""
    results = search(write_search(tmp_path, rows))
    assert results.facts["demonic"]["default"]["rows"] == 200
    assert results.best.test["fairness"] > results.baseline.test["fairness"] + 5


def test_without_labels_in_training_rivals_are_refused_and_another_domain_serves(tmp_path):
    rows = toy_rows()
    write_search(
        tmp_path / "other", [row | {"gender": {"F": "woman", "M": "a man"}[row["gender"]]} for row in rows[:300]]
    )
    file = write_search(tmp_path, [row | {"gender": ""} if row["split"] == "train" else row for row in rows])
    with pytest.raises(InputError, match="needs two groups"):
        search(file)
    with pytest.raises(InputError, match="'balanced' needs sensitive labels in training"):
        search(file, {"model.method": "balanced"})
    other = {"data": {"path": str(tmp_path / "other/toy.csv"), "embedding": "embedding", "sensitive": "gender"}}
    space = [{"lr": 0.02, "beta": 3}, {"method": "balanced", "groups": "demonic", "lr": 0.02}]
    results = search(
        file,
        {
            "demonic.sources.other": other,
            "model.demonic": "other",
            "space": space,
            "select.by": "method",
            "select.finalists": 1,
        },
    )
    assert results.facts["demonic"]["other"]["accuracy"] > 90
    assert {entry.params["method"]: entry.details["leakage"] for entry in results.best_by("method")} == dict.fromkeys(
        ("wfc", "balanced", "ce")
    )


def test_finalists_get_intervals_leakage_and_a_noise_floor(search_file):
    results = search(search_file, {"select.finalists": 2})
    best, baseline = results.best, results.baseline
    for name in ("performance", "fairness"):
        low, high = best.details["intervals"]["test"][name]
        assert low < best.test[name] < high + 1
        low, high = results.details["best_minus_baseline"]["test"][name]
        assert low < best.test[name] - baseline.test[name] < high
    assert (best.details["tied_with_best"], baseline.details["tied_with_best"]) == (True, False)
    assert baseline.details["leakage"] > results.details["leakage_majority"] + 20
    assert 0 < results.details["noise_floor"]["high"] < 100 - baseline.validation["fairness"]
    assert sum("intervals" in entry.details for entry in results.configurations) == 3


def test_a_gap_that_chance_explains_is_warned_of(tmp_path):
    rows = [row | {"gender": "FM"[index % 2]} for index, row in enumerate(toy_rows())]
    warnings = " ".join(search(write_search(tmp_path, rows), {"select.finalists": 1}).warnings)
    assert "within what shuffled groups give" in warnings
    assert "near chance" in warnings


@pytest.mark.parametrize(("groups", "is_warned"), [(1, False), (6, True)])
def test_shifts_that_are_fitted_to_small_cells_are_warned_of(groups, is_warned, tmp_path):
    rng = np.random.default_rng(0)
    labels, members = rng.integers(2, size=1500), rng.integers(2 * groups, size=1500)
    vectors = np.c_[labels + rng.normal(size=1500), np.eye(2 * groups)[members]].round(3)
    rows = [
        row | {"embedding": str(vector.tolist()), "job": f"job {label}", "gender": f"group {member}"}
        for row, vector, label, member in zip(toy_rows(), vectors, labels, members, strict=True)
    ]
    changes = {"space": {"method": "ce", "lr": 0.03}, "search.seeds": 1, "select.adjust": True, "select.finalists": 1}
    results = search(write_search(tmp_path, rows), changes)
    assert results.best.origin.name == "SHIFTED"
    assert (results.best.validation["fairness"] - results.best.test["fairness"] > 15) == is_warned
    assert ("partly fitted to luck" in " ".join(results.warnings)) == is_warned


def test_more_values_or_seeds_add_only_the_new_work(search_file):
    before, spy = set(Ledger(search(search_file).folder).trainings), Spy()
    assert search(search_file, pool=spy).finished
    assert spy.jobs == []
    results = search(search_file, {"space.beta": [3, 9], "search.seeds": 3}, pool=spy)
    assert len(spy.trained) == 8 * 3 - len(before)
    assert not before & set(spy.trained)
    assert {entry.seeds for entry in results.configurations} == {3}
    assert {entry.seeds for entry in search(search_file, pool=spy).configurations} == {2}
    assert len(spy.trained) == 8 * 3 - len(before)


def test_what_has_left_the_file_keeps_its_results_and_its_demonic_model(search_file, undisturbed):
    search(search_file, {"space.method": ["wfc"]})
    results = search(search_file, {"space.method": ["ce"], "search.seeds": 3, "select.finalists": 1})
    assert (results.status, results.best.params["method"], results.best.seeds) == (Status.DONE, "wfc", 3)


def test_narrowing_a_search_drops_what_failed_or_was_only_planned(search_file):
    def interfere(job, count):
        if count == 9:
            raise KeyboardInterrupt
        return Failure("too wide") if job.params[0]["hidden"] == 9 else None

    with pytest.raises(KeyboardInterrupt):
        search(search_file, {"space.hidden": [8, 9]}, pool=Spy(interfere))
    assert any(each.status == "failed" for each in Ledger(search_file.parent / "runs/toy").trainings.values())
    spy = Spy()
    results = search(search_file, {"space.hidden": [8], "space.beta": [3]}, pool=spy)
    assert (results.status, len(results.configurations), len(spy.trained)) == (Status.DONE, 4, 4)


def test_a_failed_confirmation_or_assessment_leaves_the_ranking_and_is_said(search_file, undisturbed):
    changes = {"search.confirm": 2, "select.finalists": 1}
    spy = Spy(lambda job, _: Failure("boom") if not hasattr(job, "pack") or job.pack.seed >= 1000 else None)
    results = search(search_file, changes, pool=spy)
    assert (results.finished, results.status, ranking(results)) == (True, Status.PARTIAL, ranking(undisturbed))
    assert "no intervals" in results.warnings[0]
    assert "not confirmed" in results.warnings[1]
    assert search(search_file, changes).status == Status.DONE


def test_each_subspace_gets_its_own_demonic_source(search_file):
    space = [{"demonic": "small", "lr": 0.02}, {"method": "gate", "groups": "demonic", "lr": 0.02}]
    results = search(search_file, {"demonic.sources.small": {"rows": 100}, "space": space})
    assert {name: found["rows"] for name, found in results.facts["demonic"].items()} == {"default": 200, "small": 100}
    assert results.status == Status.DONE


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.epochs": 15}, "model.epochs of wfc was 12 and is now 15"),
        ({"model.hidden_layers": 1}, "model.hidden_layers of wfc was 2 and is now 1"),
        ({"select.fairness": "fpr_gap"}, "select.fairness was 'tpr_gap'"),
        ({"data.split": None}, r"the data \(.*\) changed"),
        ({"demonic.rows": 100}, "the demonic model 'default'"),
    ],
    ids=str,
)
def test_other_data_or_fixed_settings_are_refused_with_the_way_out(changes, message, undisturbed, search_file):
    with pytest.raises(InputError, match=f"{message}.*--set name=toy-2"):
        search(search_file, changes, runs=undisturbed.folder.parent)
    assert ranking(fairsearch.load_results(undisturbed.folder)) == ranking(undisturbed)


def test_a_folder_of_other_files_is_not_taken_over(search_file, tmp_path):
    (tmp_path / "runs/toy/weights").mkdir(parents=True)
    with pytest.raises(InputError, match="holds other files"):
        search(search_file)


def test_a_configuration_that_always_fails_is_alone_failed_and_is_tried_again_next_time(search_file, undisturbed):
    culprit = undisturbed.best.id
    results = search(
        search_file, pool=Spy(lambda job, _: Failure("KeyError: boom") if culprit in job.pack.members else None)
    )
    assert [(entry.id, entry.error) for entry in results.configurations if entry.status == "failed"] == [
        (culprit, "KeyError: boom")
    ]
    assert (results.status, len(results.ranked())) == (Status.PARTIAL, len(undisturbed.ranked()) - 1)
    spy = Spy()
    assert search(search_file, pool=spy).status == Status.DONE
    assert {key[0] for key in spy.trained} == {culprit}


def test_a_pack_that_runs_out_of_memory_is_split(search_file):
    spy = Spy(lambda job, _: Failure("OutOfMemoryError: CUDA out of memory") if len(job.pack.members) > 2 else None)
    results = search(search_file, pool=spy)
    assert {entry.seeds for entry in results.configurations} == {2}
    assert sorted(len(job.pack.members) for job in spy.jobs) == [2] * 6 + [4] * 2


def test_a_long_pack_whose_worker_dies_goes_on_from_its_last_state(search_file, undisturbed):
    spy = Spy(lambda job, count: Failure("died", died=True) if count % 7 == 0 else None)
    results = search(search_file, pool=spy, cluster={"checkpoint_minutes": 1e-9})
    lost = spy.jobs[6]
    retried = next(job for job in spy.jobs[7:] if job.pack == lost.pack)
    assert start_epochs(retried) == start_epochs(lost) != [0, 0]
    assert ranking(results) == ranking(undisturbed)


def test_a_member_that_diverges_is_listed_as_such(search_file):
    results = search(search_file, {"space.lr": [0.01, 1e38]})
    assert [entry.params["lr"] for entry in results.configurations if entry.status == "diverged"] == [1e38] * 3
    assert (
        json.loads(fairsearch.render_report(results, format="json"))["configurations"][-1]["validation"]["dto"] is None
    )


def test_a_time_budget_finishes_what_has_begun_and_a_larger_one_goes_on(search_file, tmp_path):
    singly = {"pack_size": 1}
    results = search(search_file, {"search.max_minutes": 1e-9}, cluster=singly)
    assert results.finished
    assert sorted((entry.params["method"], entry.seeds) for entry in results.configurations) == [("ce", 2), ("wfc", 2)]
    assert "ended the search before 8 planned trainings" in " ".join(results.warnings)
    assert ranking(search(search_file)) == ranking(search(search_file, runs=tmp_path / "calm", cluster=singly))


@pytest.mark.parametrize(
    "pattern", ["ledger/packs/*", "ledger/rounds/*", "search.json", "ledger/progress.json", "demonic/*", "weights/*"]
)
def test_a_file_that_is_cut_short_loses_nothing_else(pattern, undisturbed, search_file, tmp_path):
    folder = shutil.copytree(undisturbed.folder, tmp_path / "runs/toy")
    file = sorted(folder.glob(pattern))[0]
    file.write_bytes(file.read_bytes()[:20])
    results, spy = fairsearch.load_results(folder), Spy()
    assert len(results.configurations) == 6
    assert (file.name in " ".join(results.warnings)) == (file.suffix == ".json")
    assert ranking(search(search_file, pool=spy)) == ranking(undisturbed)
    assert len(spy.jobs) == ("packs" in pattern)
    assert fairsearch.load_results(folder).warnings == undisturbed.warnings


def test_a_full_disk_is_said_plainly_and_finished_work_stays(search_file, undisturbed, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(FairsearchError, match=r"No space left on device\. What was saved before is intact"):
        search(search_file, pool=Spy(lambda job, count: monkeypatch.setattr(os, "fsync", full) if count == 3 else None))
    monkeypatch.undo()
    assert len(fairsearch.load_results(search_file.parent / "runs/toy").ranked()) == 2
    assert ranking(search(search_file)) == ranking(undisturbed)


def test_only_the_front_the_leaders_and_the_baseline_keep_their_weights(search_file, monkeypatch):
    monkeypatch.setattr(finalists, "KEPT_LEADERS", 1)
    results = search(search_file, {"space.beta": [0.1, 0.5, 1, 3, 30]})
    kept = {path.name.partition("-")[0] for path in (results.folder / "weights").iterdir()}
    assert kept == {entry.id for entry in results.configurations if entry.pareto} | {
        results.best.id,
        results.baseline.id,
    }
    assert len(kept) < len(results.configurations)


def test_states_are_capped_by_removing_the_oldest(tmp_path):
    store = ArrayFolder(tmp_path)
    for age, name in enumerate("abc"):
        store.put({name: bytes(100)}, 0)
        os.utime(tmp_path / f"{name}-0.safetensors", (age, age))
    store.cap(250)
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["b", "c"]


def test_progress_is_told_although_the_first_report_was_slow(search_file, monkeypatch):
    clock, told = [0.0], []
    monkeypatch.setattr(driver, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def pass_time(seconds):
        clock[0] += seconds

    def track(results):
        pass_time(0 if told else 11)  # Opening MLflow's store.
        told.append(len(results.configurations))

    search(search_file, pool=Spy(lambda job, count: pass_time(20)), track=track)
    assert told == [0, 2, 6, 6]


def test_a_dry_run_packs_as_the_search_does(search_file, monkeypatch):
    packers, pack = [], Packer.pack
    monkeypatch.setattr(Packer, "pack", lambda self, *given: packers.append(self) or pack(self, *given))
    changes = {"search.folds": 3, "search.seeds": 1, "cluster.max_workers": 1}
    fairsearch.plan(search_file, overrides=changes, runs=search_file.parent)
    search(search_file, {"search.folds": 3, "search.seeds": 1})
    assert packers[0] == packers[1]
    assert packers[0].folds == 3


def test_a_pack_on_a_gpu_fits_its_slice():
    def size(gigabytes):
        hardware = Hardware(4, "cuda", 1, int(gigabytes * 1e9))
        return Packer(hardware=hardware, pack_size="auto", width=768, data_bytes=1_500_000_000).size(
            complete({"method": "wfc"})
        )

    assert 1 == size(2) < size(6) < size(12) <= size(80) == 256
    # Weights, gradients and Adam's two moments of the paper's classifier and critic are 10 MB a member.
    assert size(6) * 10e6 < 6e9 - 1.5e9


def test_the_exported_file_retrains_that_configuration_under_a_new_name(undisturbed, tmp_path):
    (tmp_path / "best.yaml").write_text(fairsearch.export(undisturbed))
    (again,) = search(tmp_path / "best.yaml").configurations
    assert (again.id, again.params, again.seeds) == (
        undisturbed.best.id,
        undisturbed.best.params,
        SEARCH["search"]["seeds"],
    )
    assert again.test["performance"] == pytest.approx(undisturbed.best.test["performance"], abs=1)
    assert (tmp_path / "runs" / f"toy-{again.id}").is_dir()


def measured(results):
    """The ranking without undefined scores, as a stored search has for each measure that came after it."""
    return [
        (id, status, *({name: value for name, value in scores.items() if value is not None} for scores in splits))
        for id, status, *splits in ranking(results)
    ]


@pytest.mark.parametrize(
    "path",
    [
        "format-1/toy",
        "format-1/policies",
        "folds-and-shifts/toy",
        "kinds/number",
        "kinds/tags",
        "words-and-swaps/texts",
    ],
)
def test_a_stored_search_still_opens_and_resumes(path, tmp_path):
    file = shutil.copytree(ROOT / "tests/stored", tmp_path / "stored") / f"{path}.yaml"
    expected = json.loads(file.with_suffix(".report.json").read_text())
    found = fairsearch.load_results(file.parent / "runs" / file.stem)
    assert (measured(found), found.best.id, found.finished) == (measured(expected), expected["best"], True)
    assert found.best.id in fairsearch.render_report(found, format="html")
    spy = Spy()
    assert measured(search(file, pool=spy)) == measured(expected)
    assert {type(job).__name__ for job in spy.jobs} <= {"Encode"}  # The cache of vectors is not stored.


def test_a_newer_format_is_refused(undisturbed, tmp_path):
    folder = shutil.copytree(undisturbed.folder, tmp_path / "toy")
    (folder / "search.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2, from a newer fairsearch"):
        fairsearch.load_results(folder)
