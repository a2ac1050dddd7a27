"""What every method must do."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save

from fairsearch.contracts.toy import toy_problem
from fairsearch.training.evaluation import outputs_on, predict
from fairsearch.training.graphs import Epochs
from fairsearch.training.member import Member
from fairsearch.training.method import Method
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, to_tensor
from fairsearch.training.settings import Settings
from fairsearch.training.trainer import Trained, Trainer

_SMALL = {"lr": 0.02, "hidden": 8, "batch_size": 32, "n_d": 4, "epochs": 6, "eval_every": 2}


class MethodContract:
    name: ClassVar[str]
    """As in a search file."""
    settings: ClassVar[Mapping[str, Any]] = {}
    """Values of the method's settings, such as small sizes that make it quick."""
    gentle: ClassVar[Mapping[str, Any]] = {}
    """Values with which it still classifies well, if those above give up too much for fairness."""
    neighbour: ClassVar[Mapping[str, Any]] = {}
    """Other values of its `own` settings, for another member of the same pack."""

    @pytest.fixture
    def method(self) -> type[Method]:
        return METHODS[self.name]

    @pytest.fixture
    def data(self) -> Placed:
        return _toy()

    @pytest.fixture
    def cuda(self) -> None:
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")

    def member(self, method: type[Method], **changes: Any) -> Settings:
        return method.settings_class.pick(_SMALL | dict(self.settings) | changes)

    def test_it_learns_and_its_counts_are_those_of_its_weights(self, method: type[Method], data: Placed) -> None:
        (result,) = _train(method, data, [self.member(method, epochs=30, **self.gentle)])
        test = data.problem.splits["test"]
        classifier = method.classifier_class(result.shapes, data.new(result.weights[None]))
        predictions = predict(classifier, data.tensor(test.vectors), to_tensor(test.groups))[0].numpy()
        assert np.mean(predictions == test.labels) > 0.6
        assert (result.test == test.rows.tally(predictions)).all()

    def test_a_member_is_untouched_by_its_pack_even_if_another_diverges(
        self, method: type[Method], data: Placed
    ) -> None:
        own, other = self.member(method), self.member(method, **{"lr": 0.005, **self.neighbour})
        (alone,) = _train(method, data, [own])
        trainer = Trainer(method, [other, own, own], data, seed=1)
        trainer.train(1)
        trainer.members[1].state["0.weights"][0] = np.nan
        trainer.train()
        first, diverged, packed = trainer.results()
        assert diverged is None
        assert first is not None
        assert packed is not None
        np.testing.assert_allclose(packed.weights, alone.weights, atol=1e-7)
        assert not np.allclose(first.weights, alone.weights, atol=1e-3)

    def test_it_goes_on_from_a_saved_state_and_catches_up_without_one(self, method: type[Method], data: Placed) -> None:
        members = [self.member(method), self.member(method, lr=0.01)]
        first = Trainer(method, members, data, seed=1)
        first.train(3)
        saved = Member.from_arrays(load(save(first.members[0].to_arrays())))
        resumed = _finish(Trainer(method, members, data, seed=1, members=[saved, Member()]))
        for found, straight in zip(resumed, _train(method, data, members), strict=True):
            np.testing.assert_allclose(found.weights, straight.weights, atol=1e-7)

    def test_it_reads_sensitive_labels_only_if_it_says_so(self, method: type[Method], data: Placed) -> None:
        train = data.problem.splits["train"]
        rolled = train.rows.regrouped(train.rows.membership[np.roll(np.arange(len(train.rows)), 1)])
        splits = {**data.problem.splits, "train": replace(train, rows=rolled)}
        scrambled = Placed(replace(data.problem, splits=splits), dtype=data.dtype)

        def reads(own: Settings) -> bool:
            return not np.array_equal(
                _train(method, data, [own])[0].weights, _train(method, scrambled, [own])[0].weights
            )

        assert reads(self.member(method)) == bool(method.needs_groups)
        assert not reads(self.member(method, groups="demonic"))

    def test_a_step_and_an_evaluation_read_nothing_on_the_host(self, method: type[Method], data: Placed) -> None:
        """On the meta device, reading a value or mixing in a CPU tensor raises."""
        members = [self.member(method, independence="conditional", class_weights="balanced")] * 2
        pack = method(members, Placed(data.problem, "meta"), 0)
        Epochs(pack).run(0)
        outputs = torch.cat(list(outputs_on(pack, pack.classifier, "validation")), 1)
        assert (outputs.device.type, outputs.shape) == ("meta", (2, 1000, 3))

    @pytest.mark.usefixtures("cuda")
    def test_on_cuda_graphs_replay_and_follow_the_cpu(self, method: type[Method], data: Placed) -> None:
        own = self.member(method)
        trainer = Trainer(method, [own] * 2, Placed(data.problem, "cuda", torch.float64), seed=1)
        _, found = _finish(trainer)
        assert not trainer.notices
        np.testing.assert_allclose(found.weights, _train(method, data, [own])[0].weights, atol=1e-6)


@cache
def _toy() -> Placed:
    return toy_problem(classes=3, dtype=torch.float64, unknown_every=7)


def _train(method: type[Method], data: Placed, members: list[Settings]) -> list[Trained]:
    return _finish(Trainer(method, members, data, seed=1))


def _finish(trainer: Trainer) -> list[Trained]:
    assert trainer.train()
    results = [result for result in trainer.results() if result is not None]
    assert len(results) == len(trainer.members), "a training diverged"
    return results
