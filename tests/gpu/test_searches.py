"""Whole searches on a GPU, against the same on the CPU. Without a GPU they run under the stand-in."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pretend_gpu import OnGpu
from support import ROOT, importing_from, search
from tiny_models import TEXTS, WORDS, tiny_model

import fairsearch
from fairsearch.contracts.toy import skewed
from fairsearch.encoders.encoder import Encoder
from fairsearch.training.devices import usable_gpus
from fairsearch.training.methods import METHODS

MODEL = {"hidden": 4, "standardise": True, "lr": 0.03, "epochs": 4, "eval_every": 2, "n_d": 2}
WFC = {"method": "wfc", "critic_hidden": 4, "n_c": 1, "independence": "conditional", "signal": "hard_label"}
STAGES = {
    "search": {"seeds": 1, "folds": 2},
    "select": {"adjust": True, "ensemble": True, "finalists": 0, "min_cell": 2},
}
AGE = {"column": "age", "continuous": True}
KINDS = {
    "classes": {"label": "job", "sensitive": "gender"},
    "guessed groups": {"label": "job", "sensitive": "few_genders"},
    "a number": {"label": {"column": "pay", "kind": "number"}, "sensitive": "gender"},
    "tags by age": {"label": {"column": "skills", "kind": "tags"}, "sensitive": AGE},
}


def people(rows=600):
    (vectors, labels, groups), random = skewed(rows), np.random.default_rng(0)
    jobs, genders = np.array(["nurse", "surgeon"])[labels], np.array(["she", "he"])[groups]
    return pd.DataFrame(
        {
            "embedding": vectors.tolist(),
            "text": [" ".join([*pair, *random.choice(WORDS, 4)]) for pair in zip(genders, jobs, strict=True)],
            "job": jobs,
            "pay": vectors[:, 1] + groups,
            "skills": [";".join(np.array(["care", "cut"])[row > 0.5]) for row in vectors[:, :2]],
            "gender": genders,
            "few_genders": np.where(np.arange(rows) % 2, genders, None),
            "age": 50 + 8 * vectors[:, -1],
            "split": np.resize(["train", "validation", "test"], rows),
        }
    )


def file_for(kind="classes", **sections):
    data = {"path": people(), "embedding": "embedding", "split": "split"} | KINDS[kind]
    return {"name": "people", "data": data, "model": MODEL, "demonic": {"hidden": 4}} | sections


@pytest.fixture
def on_gpu(gpu, tmp_path, caplog, monkeypatch):
    """Runs a search on the GPU, where every text is encoded anew and every epoch must replay as a graph."""

    def run(file, **cluster):
        with monkeypatch.context() as patch:
            patch.setenv("FAIRSEARCH_CACHE", str(tmp_path / "cache"))
            results = search(file, runs=tmp_path / "gpu", pool=OnGpu(), cluster=cluster)
        assert "CUDA graphs are off" not in caplog.text
        assert {training.device for entry in results.configurations for training in entry.trainings} == {"cuda"}
        return results

    return run


def on_cpu(file, runs, overrides=None):
    with torch._C.DisableTorchFunction():  # The stand-in looks at every call, which takes time.
        return search(file, overrides, runs=runs)


def assert_alike(found, expected):
    """Rounding may move a row, and with it the leaders on which the later stages build."""
    theirs = {entry.id: entry for entry in expected.configurations}
    shared = [entry for entry in found.configurations if entry.id in theirs]
    assert len(shared) >= len(theirs) / 2
    for entry in shared:
        assert entry.test["performance"] == pytest.approx(theirs[entry.id].test["performance"], abs=2), entry.params


def assert_ships_as_measured(results, entry, folder):
    model = fairsearch.load_model(fairsearch.export_model(results, folder, id=entry.id))
    found = fairsearch.audit(people().query("split == 'test'"), model=model).scores
    assert found["performance"] == pytest.approx(entry.test["performance"], abs=0.51)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("bert"), "BertModel")


def test_every_method_in_packs_that_pause_and_resume_with_weight_decay_and_dropout(on_gpu, tmp_path):
    space = [WFC if name == "wfc" else {"method": name} for name in METHODS]
    model = MODEL | {"epochs": 2, "eval_every": 1, "weight_decay": 0.01, "dropout": 0.1}
    file = file_for(model=model, space=space, search={"seeds": 1, "confirm": 0}, select={"min_cell": 2, "finalists": 0})
    results = on_gpu(file, checkpoint_minutes=1e-9)
    assert {entry.params["method"] for entry in results.configurations} == set(METHODS)
    assert_alike(results, on_cpu(file, tmp_path))


@pytest.mark.parametrize("kind", KINDS)
def test_folds_ensembles_shifts_and_an_export(kind, on_gpu, tmp_path):
    file = file_for(kind, space=[{"method": "soft_gap", "beta": [1, 5]}, WFC], **STAGES)
    file["select"] = file["select"] | {"guessed groups": {"groups": "estimated"}, "classes": {"finalists": 1}}.get(
        kind, {}
    )
    results = on_gpu(file)
    assert_alike(results, on_cpu(file, tmp_path))
    shifted_mean = next(each for each in results.configurations if {"adjust", "members"} <= each.params.keys())
    assert_ships_as_measured(results, shifted_mean, tmp_path / "model")


def test_encoding_fine_tuning_distilling_and_an_export_that_reads_texts(on_gpu, bert, tmp_path, monkeypatch):
    def tuned_first(results, entry, scores):
        return "finetune_layers" not in entry.params, entry.id

    monkeypatch.setattr("fairsearch.search.classify.selection.ranking._merit", tuned_first)
    encoder = {"model": str(bert), "finetune": {"layers": 1, "lr": 0.001, "epochs": 1, "distil": True}}
    encoder |= {"words": True, "long": "mean", "max_length": 5}
    space = [WFC | {"pairing": 1}]
    file = file_for(
        encoder=encoder, swaps="gender", space=space, search=STAGES["search"], select={"min_cell": 2, "finalists": 0}
    )
    file["data"]["text"] = "text"
    del file["data"]["embedding"]
    results = on_gpu(file, precision="tf32")
    for entry in (results.best, results.find(results.best.params["distils"])):
        assert_ships_as_measured(results, entry, tmp_path / entry.id)


@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-4), ("bfloat16", 0.03), ("int8", 0.03)])
def test_the_encoder_gives_the_cpus_vectors(precision, error, gpu, bert):
    encoder = Encoder(bert, precision=precision, device="cuda")
    assert {weights.device.type for weights in encoder.model.parameters()} == {"cuda"}
    expected = Encoder(bert, precision=precision).encode(TEXTS).vectors
    np.testing.assert_allclose(encoder.encode(TEXTS).vectors, expected, atol=error)


def test_the_transformer_scorer(on_gpu, bert, tmp_path):
    data = {"path": str(ROOT / "search_spaces/policies_model_labelled.csv"), "folds": 3}
    file = {"name": "rules", "task": "policies", "data": data, "scorers": {"transformer": {"model": str(bert)}}}
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    found, expected = (
        results.configurations[0].trainings[0] for results in (on_gpu(file), search(file, runs=tmp_path))
    )
    assert torch.cuda.max_memory_allocated() > before
    assert found.result["scores"] == pytest.approx(expected.result["scores"], abs=1e-4)


def test_a_dry_run_times_the_gpu(gpu, tmp_path):
    file = file_for(space=[WFC], search={"seeds": 1}, select={"min_cell": 2})
    plan = fairsearch.plan(file, cluster={"gpus_per_worker": 0.25}, runs=tmp_path)
    assert ("of 0.25 GPU on this machine" in plan.lines["workers"], plan.seconds > 0) == (True, True)


# Python runs this at the start of every process. The command and Ray's workers then have the stand-in.
EVERYWHERE = f"""
import sys
if any(word == "fairsearch" or "default_worker" in word for word in sys.orig_argv):
    sys.path.append({str(Path(__file__).parents[1])!r})
    from pretend_gpu import PretendGpu
    gpu = PretendGpu().__enter__()
"""


@pytest.mark.slow
def test_the_papers_command_trains_on_slices_of_a_gpu_in_rays_workers(cli, search_file, tmp_path):
    if not usable_gpus():
        (tmp_path / "sitecustomize.py").write_text(EVERYWHERE)
    short = {"model.epochs": 6, "search.seeds": 1}
    settings = [f"--set={key}={value}" for key, value in short.items()]
    done = cli("tune", "toy.yaml", "--cluster", "clusters/gpu.yaml", *settings, env=importing_from(tmp_path))
    assert "of 0.25 GPU" in done.stderr
    assert not re.search("CUDA graphs are off|failed|died", done.stderr)
    packs = [json.loads(path.read_text()) for path in tmp_path.glob("runs/toy/ledger/packs/*")]
    assert {training["device"] for pack in packs for training in pack["trainings"]} == {"cuda"}
    assert_alike(fairsearch.load_results(tmp_path / "runs/toy"), on_cpu(search_file, tmp_path / "cpu", short))
