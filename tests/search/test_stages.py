"""Folds, and what is built on the leaders: fine-tuned encoders, ensembles and shifted scores."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from support import Spy, ranking, search, split_of, toy_rows, write_search

import fairsearch
from fairsearch import limits
from fairsearch.config.document import parse_value
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.errors import InputError
from fairsearch.search.classify.stages.finetuning import FineTune
from fairsearch.search.ledger import Ledger
from fairsearch.tables.synthetic import generate
from fairsearch.training.evaluation import logits_of
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.tuning import Tuning, tune, vectors_of

LINEAR = {"hidden_layers": 0, "standardise": True, "lr": 0.03, "epochs": 6, "eval_every": 3, "n_d": 8}
SPACE = [
    {"method": "balanced", "strength": [0.3, 0.6]},
    {"method": "wfc", "signal": "estimated", "critic_hidden": 4, "independence": "conditional"},
]
SECTIONS = {"model": LINEAR, "space": SPACE, "search": {"seeds": 1, "folds": 3}}
SELECT = {"adjust": True, "ensemble": True, "finalists": 2}
TEXTS = pd.DataFrame(dict(zip(("text", "job", "gender"), generate("synthetic:biographies:900").columns, strict=True)))
TEXTS = TEXTS.query("job in ('nurse', 'surgeon')").drop_duplicates("text")
TEXTS["split"] = np.resize(["train", "train", "validation", "test"], len(TEXTS))


def audited(model, table):
    return fairsearch.audit(table[table["split"] == "test"], model=model).scores


def recorded(entry):
    return pytest.approx({name: value for name, value in entry.test.items() if name != "dto"})


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    rows = [row | {"mine": "nurse" if row["gender"] == "F" else "Surgeon"} for row in toy_rows()]
    file = write_search(tmp_path_factory.mktemp("search"), rows, **SECTIONS, select=SELECT | {"where": "fairness>=97"})
    return search(file, {"search.baseline": {"column": "mine"}})


def test_folds_score_every_row_outside_the_test_split_once(results):
    assert {np.sum(entry.trainings[0].result["counts"]["validation"][0]) for entry in results.ranked()} == {1100}
    with pytest.raises(InputError, match=r"search\.folds was 3 and is now 4"):
        search(results.folder.parents[1] / "toy.yaml", {"search.folds": 4})


def test_shifts_trace_the_trade_off_and_can_aim_at_the_requirement(results):
    ensemble = next(
        each for each in results.ranked() if each.params["method"] == "ensemble" and "adjust" not in each.params
    )
    shifted = {each.params["adjust"]: each for each in results.ranked() if each.params.get("adjusts") == ensemble.id}
    assert (
        ensemble.validation["fairness"] < 90 < 99 <= shifted["aimed"].validation["fairness"] < 99.8
    )  # With its margin.
    assert shifted[0].test["fairness"] + 15 < shifted[0.2].test["fairness"]
    assert shifted[0].validation["performance"] > shifted["aimed"].validation["performance"]
    assert results.best.params["adjust"] != 0
    assert results.to_json()["verdict"] == "pass"


@pytest.mark.parametrize("kind", ["folds", "ensemble", "shifted ensemble"])
def test_an_exported_model_gives_its_recorded_scores_without_any_group(kind, results, tmp_path):
    def kind_of(params):
        return "shifted " * ("adjust" in params) + ("ensemble" if "members" in params else "folds")

    entry = next(each for each in results.ranked() if kind_of(each.params) == kind)
    model = fairsearch.load_model(fairsearch.export_model(results, tmp_path / "model", id=entry.id))
    assert (model.needs_groups, model.description["format"]) == (False, 2)
    assert audited(model, pd.DataFrame(toy_rows())) == recorded(entry)
    again = search(parse_value(fairsearch.export(results, id=entry.id), "exported"), runs=tmp_path)
    assert again.find(entry.id).test["performance"] == pytest.approx(entry.test["performance"], abs=0.5)


def test_the_users_own_model_is_shown_beside_the_winner(results):
    test = pd.DataFrame(toy_rows()).query("split == 'test'")
    accuracy = 100 * np.mean((test["job"] == "nurse") == (test["gender"] == "F"))
    assert f"(mine), its accuracy is {accuracy:.1f} and its recall gap is 100.0 points" in fairsearch.render_report(
        results
    )


def test_the_test_split_chooses_no_shift_ensemble_or_proxy(results, tmp_path):
    flipped = {"nurse": "surgeon", "surgeon": "nurse", "F": "M", "M": "F"}
    rows = [row | {key: flipped[row[key]] for key in ("job", "gender") if row["split"] == "test"} for row in toy_rows()]
    other = search(write_search(tmp_path, rows, **SECTIONS, select=SELECT | {"where": "fairness>=97"}))
    assert [entry[:3] for entry in ranking(other)] == [entry[:3] for entry in ranking(results)]
    assert other.best.test["performance"] == pytest.approx(100 - results.best.test["performance"])


def test_confirmation_makes_a_later_stages_leaders_again_from_fresh_parts(tmp_path):
    changes = {"search.folds": None, "search.confirm": {"top": 3, "seeds": 1}, "select.finalists": 0}
    results = search(write_search(tmp_path, **SECTIONS, select=SELECT), changes)
    leaders = results.ranked()[:3]
    assert all("adjust" in each.params and results.find(each.params["adjusts"]).confirmation for each in leaders)
    assert all(each.confirmation.validation != each.validation for each in leaders)
    assert leaders == sorted(leaders, key=lambda each: each.confirmation.validation["dto"])


def test_shifts_run_even_when_time_is_up(tmp_path):
    changes = {"search.folds": None, "search.max_minutes": 1e-9, "select.finalists": 0}
    results = search(write_search(tmp_path, **SECTIONS, select=SELECT), changes)
    assert "adjust" in results.best.params
    assert not Ledger(results.folder).pending()


def test_a_search_runs_after_the_callers_own_choice_of_precision_and_leaves_it(tmp_path):
    with torch.backends.flags(fp32_precision="tf32"):
        results = search(write_search(tmp_path), {"search.seeds": 1})
        assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    assert {entry.status for entry in results.configurations} == {"complete"}
    assert torch.backends.cuda.matmul.fp32_precision == "none"


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory, encoder_folder):
    folder, tokenizer = tmp_path_factory.mktemp("encoder"), transformers.AutoTokenizer.from_pretrained(encoder_folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("room", [0, 10**9])
def test_the_top_layers_give_the_encoders_vectors_whatever_is_kept(room, tiny_encoder, monkeypatch):
    monkeypatch.setattr(limits, "LOWER_LAYER_BYTES", room)
    encoder, texts = Encoder(tiny_encoder), ["Short.", *TEXTS["text"][:5]]
    top = TopLayers(encoder, texts, 1)
    for rows in ([0, 1, 2], [5, 2, 0]):
        np.testing.assert_allclose(top(np.array(rows)).detach(), encoder.encode(texts).vectors[rows], atol=1e-5)
    assert len(top.kept) == (4 if room else 0)


@pytest.mark.parametrize("name", ["balanced", "wfc"])
def test_trained_top_layers_fit_what_the_frozen_ones_cannot(name, tiny_encoder):
    encoder, texts = Encoder(tiny_encoder), TEXTS["text"][:64].tolist()
    labels = np.random.default_rng(0).permutation(64) % 2
    rows = split_of(encoder.encode(texts).vectors, labels, np.arange(64) % 2, np.full((64, 2, 2), 0.5, "f"))
    data = Placed(Problem(splits={"train": rows}))

    def loss(lr):
        method = METHODS[name]([METHODS[name].settings_class.pick(LINEAR | SPACE[1])], data, 0)
        tune(top := TopLayers(encoder, texts, 1), method, np.arange(64), Tuning(layers=1, lr=lr, epochs=40))
        logits = logits_of(method.for_raw_inputs(method.classifier.weights), vectors_of(top, np.arange(64)))
        return torch.nn.functional.cross_entropy(logits, torch.tensor(labels))

    assert loss(0.01) < loss(1e-9) - 0.03


def test_fine_tuning_resumes_after_a_kill_and_exports(tiny_encoder, tmp_path):
    file = SECTIONS | {
        "data": {"path": TEXTS, "text": "text", "label": "job", "sensitive": "gender", "split": "split"},
        "encoder": {"model": str(tiny_encoder), "finetune": {"layers": 1, "lr": 0.001, "epochs": 1}},
        "search": {"seeds": 1, "folds": 2},
        "select": SELECT | {"min_cell": 3},
    }
    paused = {"checkpoint_minutes": 1e-9}

    def kill(job, count):
        if isinstance(job, FineTune) and job.states:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search(file, runs=tmp_path, pool=Spy(kill), cluster=paused)
    results = search(file, runs=tmp_path, pool=(spy := Spy()), cluster=paused)
    assert [bool(job.states) for job in spy.jobs if isinstance(job, FineTune)] == [True, True]
    tuned = [
        each for each in results.configurations if "finetune_layers" in each.params and "adjust" not in each.params
    ]
    assert {entry.params["method"] for entry in tuned} == {"balanced", "wfc"}
    mean = next(each for each in results.ranked() if each.params.get("members") == sorted(each.id for each in tuned))
    shifted = next(each for each in results.configurations if each.params.get("adjusts") == mean.id)
    model = fairsearch.export_model(results, tmp_path / "model", id=shifted.id)
    assert audited(model, TEXTS) == recorded(shifted)
    assert [each["tuned_layers"] for each in json.loads((model / "fairsearch.json").read_text())["networks"]] == [1, 1]
    frozen = search(file, {"encoder.finetune": False}, runs=tmp_path)
    assert not frozen.has_setting("finetune_layers")
    assert mean.id not in frozen.params


def test_a_fine_tuned_winner_ships_as_one_network_with_test_scores_of_its_own(tiny_encoder, tmp_path, monkeypatch):
    def shifted_and_tuned_first(results, entry, scores):
        return "finetune_layers" not in entry.params, entry.params.get("adjust") != 0, entry.id

    monkeypatch.setattr("fairsearch.search.classify.selection.ranking._merit", shifted_and_tuned_first)
    finetune = {"layers": 1, "lr": 0.001, "epochs": 1, "leaders": 1, "distil": True}
    file = SECTIONS | {
        "data": {"path": TEXTS, "text": "text", "label": "job", "sensitive": "gender", "split": "split"},
        "encoder": {"model": str(tiny_encoder), "finetune": finetune},
        "space": SPACE[0],
        "search": {"seeds": 1, "folds": 2},
        "select": {"adjust": True, "min_cell": 3, "min_gain": 0, "finalists": 2},
    }
    results = search(file, runs=tmp_path)
    student, teacher = results.ranked()[:2]
    assert (student.params["distils"], student.validation) == (teacher.id, teacher.validation)
    small, large = (
        fairsearch.load_model(fairsearch.export_model(results, tmp_path / each.id, id=each.id))
        for each in (student, teacher)
    )
    assert [len(part.tops) for part in small.predictor.walk()] == [1]
    assert audited(small, TEXTS) == recorded(student)
    texts = TEXTS.query("split == 'test'")["text"].tolist()
    assert np.mean(np.equal(small.predict(texts).labels, large.predict(texts).labels)) > 0.9
    for entry, model in ((student, small), (teacher, large)):
        files = [*model.folder.glob("*.safetensors"), *model.folder.glob("encoder/*")]
        assert entry.details["megabytes"] == pytest.approx(sum(each.stat().st_size for each in files) / 1e6)
    assert "ms per row" in fairsearch.render_report(results, format="html")
    assert f"one network, trained to give the scores of {teacher.id}" in (small.folder / "README.md").read_text()
    assert search(file, runs=tmp_path, pool=(spy := Spy())).best.id == student.id
    assert not spy.jobs
    assert search(file, {"encoder.finetune.distil": False}, runs=tmp_path).best.id == teacher.id
