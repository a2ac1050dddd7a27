"""A GPU holds a table of vectors once for all folds, or not at all if it lacks the room."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pretend_gpu import PretendGpu
from support import toy_problem

from fairsearch.spool import Vectors
from fairsearch.training import feed
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed
from fairsearch.training.trainer import Trainer

WIDTH, FOLDS = 1024, 3


@pytest.fixture(scope="module")
def problems():
    """The same with folds: in arrays, of which each fold takes a copy, and in one shuffled table on disk."""
    toy, rng = toy_problem().problem, np.random.default_rng(0)
    wide = {name: np.tile(toy.splits[name].vectors, WIDTH // 8) for name in ("train", "test")}
    order = rng.permutation(len(whole := np.concatenate(list(wide.values()))))
    on_disk, size = Vectors.of([whole[order]])[order.argsort()], len(wide["train"])

    def problem(train, test):
        train, test = replace(toy.splits["train"], vectors=train), replace(toy.splits["test"], vectors=test)
        return replace(toy, splits={"train": train, "validation": train, "test": test}, folds=np.arange(size) % FOLDS)

    return problem(*wide.values()), problem(on_disk[:size], on_disk[size:]), whole.nbytes


def train(method, data):
    own = {"hidden": 4, "critic_hidden": 4, "epochs": 3, "n_d": 2, "n_c": 2, "batch_size": 16, "standardise": True}
    (trainer := Trainer(METHODS[method], [METHODS[method].settings_class.pick(own)], data, seed=1)).train()
    return trainer, trainer.results()[0]


@pytest.mark.parametrize("method", ["wfc", "balanced", "fairbatch"])
def test_a_gpu_smaller_than_the_table_trains_as_the_cpu_does_in_memory(method, problems, monkeypatch):
    monkeypatch.setitem(feed._CHUNK_VALUES, "cuda", 128 * WIDTH)
    in_memory, on_disk, size = problems
    _, expected = train(method, Placed(in_memory))
    with PretendGpu(memory=size * 2 // 3) as gpu:
        trainer, found = train(method, Placed(on_disk, "cuda", room=feed.room_for_vectors(gpu.memory)))
    np.testing.assert_allclose(found.weights, expected.weights, atol=1e-5)
    np.testing.assert_array_equal([found.validation, found.test], [expected.validation, expected.test])
    if method == "fairbatch":
        assert "picks its rows there" in trainer.notices[0]
    else:
        assert (trainer.notices, gpu.replays > 0) == ([], True)


def test_a_table_that_fits_is_on_the_gpu_once_for_all_folds(problems):
    in_memory, on_disk, size = problems
    with PretendGpu() as gpu:
        _, found = train("ce", data := Placed(on_disk, "cuda"))
        assert size < gpu.allocated < 1.2 * size
        del data
    np.testing.assert_allclose(found.weights, train("ce", Placed(in_memory))[1].weights, atol=1e-5)


def test_moments_taken_in_chunks_are_torchs(monkeypatch):
    monkeypatch.setitem(feed._CHUNK_VALUES, "cpu", 1)
    values = 1000 + torch.randn(1000, 5, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(feed.moments(values)[::-1], torch.std_mean(values, dim=0), rtol=1e-6, atol=0)
