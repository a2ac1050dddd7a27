"""Packs, memory and GPUs, on made-up hardware."""

import gc
import os
import weakref

import pytest
import torch
from support import Spy, ranking, search, toy_problem

import fairsearch
from fairsearch.cluster import machine
from fairsearch.cluster.jobs import Hardware
from fairsearch.config.space import complete, configuration_id
from fairsearch.errors import InputError
from fairsearch.search.arrays import ArrayFolder
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.training import devices
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods import METHODS


def packs_for(hardware, pack_size="auto"):
    points = [complete({"method": "wfc", "hidden": 8, "n_d": n_d, "beta": n}) for n_d in (5, 50) for n in range(24)]
    by_id = {configuration_id(params): params for params in points}
    packer = Packer(hardware=hardware, pack_size=pack_size, width=16, data_bytes=0)
    packs = packer.pack([(id, 0, 200) for id in by_id], by_id)
    assert sorted(id for pack in packs for id in pack.members) == sorted(by_id)
    return [len(pack.members) for pack in packs]


def test_every_worker_gets_a_pack_and_the_longest_are_cut_first():
    assert packs_for(Hardware(4, "cuda", 1, 10**10)) == [8, 8, 8, 24]
    assert len(packs_for(Hardware(32))) == 32
    assert packs_for(Hardware(100)) == [1] * 48
    assert packs_for(Hardware(1)) == packs_for(Hardware(4)) == packs_for(Hardware(32), 24) == [24, 24]


@pytest.mark.parametrize(("hidden", "workers", "largest"), [(64, 1, 54), (64, 4, 54), (64, 16, 18), (300, 1, 1)])
def test_a_round_with_packs_to_spare_joins_the_narrow_ones(hidden, workers, largest):
    points = [complete({"method": "wfc", "hidden": hidden, "critic_hidden": hidden, "beta": n}) for n in range(1296)]
    by_id = {configuration_id(params): params for params in points}
    packer = Packer(hardware=Hardware(workers), pack_size="auto", width=384, data_bytes=0)
    assert max(len(pack.members) for pack in packer.pack([(id, 0, 200) for id in by_id], by_id)) == largest


def test_a_slice_that_holds_one_training_is_reported(caplog):
    packs_for(Hardware(4, "cuda", 1, 10**10))
    assert not caplog.text
    assert packs_for(Hardware(4, "cuda", 1, 10**9)) == [1] * 48
    assert "Raise cluster.gpus_per_worker" in caplog.text


def test_a_training_too_large_to_time_is_planned_and_one_too_large_to_run_is_refused(search_file, monkeypatch):
    options = {"runs": search_file.parent, "overrides": {"model.hidden": 16384, "search.baseline": False}}
    monkeypatch.setattr(machine, "memory", lambda: 10**12)
    monkeypatch.setattr("fairsearch.search.classify.planning.plan.training_seconds", None)
    assert "too large to try (8 of 8)" in fairsearch.plan(search_file, **options).lines["memory"]
    monkeypatch.setattr(machine, "memory", lambda: 4 * 10**9)
    with pytest.raises(InputError, match=r"hidden 16384.* needs about 11 GB of memory, and this machine allows 4 GB"):
        fairsearch.plan(search_file, **options)


def test_a_finished_search_asks_nothing_of_the_cluster(search_file):
    quick, idle = {"model.epochs": 3, "search.seeds": 1}, Spy()
    idle.hardware = lambda: pytest.fail("this would start Ray")
    finished = search(search_file, quick)
    assert ranking(search(search_file, quick, pool=idle)) == ranking(finished)
    assert idle.jobs == []


def test_paused_packs_are_spared_by_the_cap(tmp_path):
    store = ArrayFolder(tmp_path)
    for age, name in enumerate("abcd"):
        store.put({name: bytes(100)}, 0)
        os.utime(tmp_path / f"{name}-0.safetensors", (age, age))
    store.cap(150, spare=[("a", 0), ("d", 0), ("b", 1)])
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["a", "c", "d"]


def test_a_finished_pack_is_freed_without_the_garbage_collector():
    epochs = Epochs(METHODS["wfc"]([METHODS["wfc"].settings_class(hidden=8)], toy_problem(), 0))
    gc.disable()
    try:
        method = weakref.ref(epochs.method)
        del epochs
        assert method() is None
    finally:
        gc.enable()


def test_the_earlier_winner_stands_while_added_seeds_are_trained(search_file):
    def stop(job, count):
        if count == 3:
            raise KeyboardInterrupt

    earlier = search(search_file, {"model.epochs": 3})
    with pytest.raises(KeyboardInterrupt):
        search(search_file, {"model.epochs": 3, "search.seeds": 4}, pool=Spy(stop))
    meanwhile = fairsearch.load_results(earlier.folder)
    assert ranking(meanwhile) == ranking(earlier)
    assert fairsearch.choose(earlier.folder, partial=True).id == earlier.best.id
    assert "rests on 2 of 4 seeds" in meanwhile.warnings[0]
    assert {entry.seeds for entry in search(search_file, {"model.epochs": 3, "search.seeds": 4}).ranked()} == {4}


@pytest.mark.parametrize(
    ("card", "seen", "advice"),
    [
        ("NVIDIA A10G, 580.65.06, 8.6", True, None),
        ("Tesla V100-SXM2-16GB, 580.65.06, 7.0", True, "--torch-backend cu126"),
        ("NVIDIA A10G, 550.54.15, 8.6", False, "--torch-backend cu126"),
        ("NVIDIA A10G, 580.65.06, 8.6", False, "--torch-backend cu130"),
        ("NVIDIA B200, 570.10, 10.0", False, "Update the driver to 580"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_left_alone_with_advice(card, seen, advice, tmp_path, monkeypatch, caplog):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{card}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_cards", devices._cards.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: seen)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: tuple(map(int, card.split()[-1].split("."))))
    assert machine.gpus() == (advice is None)
    assert advice in caplog.text if advice else not caplog.text
