"""How often graphs are recorded, what a failed capture leaves, and the memory estimate against counted peaks."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from pretend_gpu import OnGpu, PretendGpu
from support import ROOT, search, toy_problem

from benchmarks import gpu as benchmark
from benchmarks import step
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.files import open_search
from fairsearch.search.classify.planning.packing import Packer
from fairsearch.training import evaluation
from fairsearch.training.methods import METHODS
from fairsearch.training.methods.wfc import WassersteinSettings
from fairsearch.training.problem import Placed
from fairsearch.training.trainer import Trainer


@pytest.fixture(scope="module")
def problem():
    return toy_problem().problem


def test_members_that_stop_early_cost_few_captures_and_end_as_on_the_cpu(problem):
    common = {"hidden_layers": 0, "n_d": 1, "epochs": 80, "eval_every": 1, "patience": 3}
    members = [METHODS["ce"].settings_class.pick(common | {"lr": lr}) for lr in np.geomspace(0.02, 1, 16).tolist()]

    def train(device):
        trainer = Trainer(METHODS["ce"], members, Placed(problem, device, torch.float64), seed=1)
        trainer.train()
        return [member.epoch for member in trainer.members], [result.weights for result in trainer.results()]

    epochs, weights = train("cpu")
    with PretendGpu() as gpu:
        found = train("cuda")
    assert found[0] == epochs
    np.testing.assert_allclose(found[1], weights, atol=1e-9)
    assert gpu.captures <= 5 < len(set(epochs)) - 2


def test_a_failed_capture_leaves_the_stream_as_it_was_and_is_not_tried_again(problem):
    class ReadsAValue(METHODS["ce"]):
        def step(self, batch):
            assert batch.inputs.isfinite().all()
            super().step(batch)

    members = [ReadsAValue.settings_class.pick({"hidden": 4, "n_d": 1, "epochs": 2})]
    with PretendGpu() as gpu:
        data, stream = Placed(problem, "cuda"), torch.cuda.current_stream()
        (first := Trainer(ReadsAValue, members, data, seed=1)).train()
        assert torch.cuda.current_stream() is stream
        assert first.notices[0].startswith("CUDA graphs are off")
        Trainer(ReadsAValue, members, data, seed=1).train()
        assert (gpu.captures, gpu.replays) == (1, 0)
        (other := Trainer(METHODS["ce"], members, data, seed=1)).train()
        assert (gpu.captures, gpu.replays > 0) == (2, True)
        np.testing.assert_allclose(first.results()[0].weights, other.results()[0].weights, atol=1e-6)


class CountingPeaks(OnGpu):
    """Notes what each pack takes beyond the data, which stays on the GPU."""

    def __init__(self):
        super().__init__()
        self.peaks = []

    def collect(self):
        job = self.queue[0][1]
        torch.cuda.reset_peak_memory_stats()
        ended = super().collect()
        self.peaks.append((job.params, torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()))
        return ended


def table(rows=900, width=96, parts=60, groups=12):
    rng = np.random.default_rng(0)
    names = np.array([f"part {number}" for number in range(parts)])
    columns = {"vector": rng.normal(size=(rows, width)).tolist(), "group": rng.integers(groups, size=rows)}
    columns |= {"class": np.resize(names, rows), "number": rng.normal(size=rows), "two": np.resize(names[:2], rows)}
    return pd.DataFrame(columns | {"tags": [";".join(rng.choice(names, 9, replace=False)) for _ in range(rows)]})


EVERY_METHOD = [{"method": name} for name in METHODS]
LARGE_PARTS = [
    {"method": "wfc", "critic_layers": 9, "critic_hidden": 128},
    {"method": "gate", "hidden": 128},
    {"method": "con_eo", "batch_size": 1024},
    {"method": "ce", "hidden_layers": 0},
]


@pytest.mark.parametrize(
    ("column", "space"),
    [
        ("two", LARGE_PARTS),
        *(
            pytest.param(kind, EVERY_METHOD + LARGE_PARTS[-1:], marks=pytest.mark.slow)
            for kind in ("class", "number", "tags")
        ),
    ],
    ids=["the largest parts", "class", "number", "tags"],
)
def test_the_estimate_covers_a_packs_peak_and_is_not_far_above(column, space, gpu, tmp_path, monkeypatch):
    # The packer keeps room apart for what a pack needs once, whatever its size: a chunk of rows to evaluate, and the
    # closing fit of `inlp`. Here the first is as small as can be, and the second is spread over six members.
    monkeypatch.setitem(evaluation._CHUNK_VALUES, "cuda", 1)
    label = {"column": column, "kind": "class" if column == "two" else column}
    model = {"hidden": 48, "critic_hidden": 32, "epochs": 1, "n_d": 1, "n_c": 1, "projections": 1, "dropout": 0.1}
    file = {
        "name": "peaks",
        "data": {"path": table(), "embedding": "vector", "label": label, "sensitive": "group"},
        "demonic": {"hidden": 32},
        "model": model | {"weight_decay": 0.01},
        "space": [each | {"lr": [0.001, 0.002, 0.003, 0.004, 0.005, 0.006]} for each in space],
        "search": {"seeds": 1, "confirm": 0, "baseline": False},
        "select": {"finalists": 0, "min_cell": 1},
    }
    facts = search(file, runs=tmp_path, pool=(pool := CountingPeaks())).header.facts
    packer = Packer.for_search(
        open_search(file, {}).check(ClassifyFile), facts, ClusterFile(), pool.hardware(), width=96
    )
    shares = [(params[0]["method"], peak / sum(map(packer.bytes_of, params))) for params, peak in pool.peaks]
    assert len(shares) == len(space)
    assert [(name, share) for name, share in shares if not 0.1 < share <= 1] == []


def test_the_gpu_benchmark_needs_none_of_the_other_libraries():
    others = "ray mlflow pydantic pandas pyarrow sklearn scipy optuna ruamel pytest sentence_transformers psutil"
    code = f"import sys; sys.modules.update(dict.fromkeys({others.split()})); import benchmarks.gpu"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_gpu_benchmark_runs_and_its_checks_can_fail(gpu, monkeypatch, capsys):
    texts, small = benchmark.random_texts, WassersteinSettings(hidden=4, critic_hidden=4, n_d=1, n_c=1)
    monkeypatch.setattr(benchmark, "MINILM", dict.fromkeys(benchmark.MINILM, 2) | {"hidden_size": 16})
    monkeypatch.setattr(benchmark, "random_texts", lambda count: texts(min(count, 8)))
    monkeypatch.setattr(step, "SHAPES", {"small": (8, 2, small, 2, 2)})
    monkeypatch.setattr(step, "seconds", lambda run, device: run() or 1.0)
    monkeypatch.setattr(step, "peak", lambda device: 1.0)
    with pytest.raises(SystemExit) as ended:
        benchmark.main()
    printed = capsys.readouterr().out
    assert (ended.value.code, printed.count("\nok "), printed.count("times as fast")) == (0, len(METHODS) + 7, 8), (
        printed
    )
    assert not benchmark.passes("a planted fault", lambda device: np.array([1.0, device == "cuda"]), 0.01)
