"""Repairing a classifier, from `init` to the folder that `transformers.pipeline` loads; and explaining a baseline."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from pretend_gpu import OnGpu
from support import search, toy_problem
from tiny_models import WORDS, tiny_model

import fairsearch
from fairsearch.api.publish import _artifacts
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.loading import find_output_layer
from fairsearch.errors import InputError
from fairsearch.search.ledger import Ledger
from fairsearch.serving.graph import Graph
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed

_RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"sex": ["she", "he"] * 400, "split": np.repeat(["train", "validation", "test"], [500, 150, 150])})
TABLE["text"] = [" ".join([sex, *_RNG.choice(WORDS[2:], _RNG.integers(3, 6))]) for sex in TABLE["sex"]]
TEST = TABLE[TABLE["split"] == "test"]
QUICK = {"space": {"method": "ce", "pairing": 40}, "encoder.finetune": {"layers": 2, "lr": 3e-3, "epochs": 3}}


def classifier(folder, family="Bert", **settings):
    """A random one gives nearly every text the same answer. This one gives each, and leans on the pronoun."""
    folder = tiny_model(folder / "old", f"{family}ForSequenceClassification", initializer_range=0.3, **settings)
    vectors = torch.tensor(Encoder(folder, pooling="head").encode(TEST["text"].tolist()).vectors)
    mean, lean = vectors.mean(0), vectors[::2].mean(0) - vectors[1::2].mean(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    weight = find_output_layer(model)[1].weight.data
    weight[0] += lean * (vectors @ weight[0]).std() / (lean @ lean)
    weight -= torch.outer(weight @ mean, mean) / (mean @ mean)
    model.save_pretrained(folder)
    return folder


def piped(folder, texts=TEST["text"]):
    found = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")(
        list(texts), batch_size=200
    )
    return pd.DataFrame([{each["label"]: each["score"] for each in row} for row in found]).sort_index(axis=1)


def repair(folder, model, table=TABLE, overrides=QUICK, **options):
    table.to_csv(folder / "table.csv", index=False)
    fairsearch.init(folder / "table.csv", folder / "repair.yaml", repair=model, sensitive="sex", **options)
    return search(folder / "repair.yaml", overrides)


def tuned(results):
    return next(each for each in results.configurations if "finetune_layers" in each.params)


def test_without_labels_flips_fall_and_the_report_counts_what_the_pipeline_changes(tmp_path):
    old = classifier(tmp_path, id2label={0: "BAD", 1: "GOOD"})
    results = repair(tmp_path, old, overrides=QUICK | {"select.where": "consistency>=96"})
    new = fairsearch.export_transformers(results, tmp_path / "new")
    swapped = TEST["text"].replace({"^she": "he", "^he": "she"}, regex=True)
    before, after, before_swapped, after_swapped = (
        piped(model, texts).idxmax(axis=1).to_numpy() for texts in (TEST["text"], swapped) for model in (old, new)
    )
    assert results.best is tuned(results)
    assert (after != after_swapped).sum() < (before != before_swapped).sum() / 2
    old_odds, new_odds = (np.log(piped(model)).diff(axis=1)["GOOD"] for model in (old, new))
    assert new_odds.std() > 0.5 * old_odds.groupby(TEST["sex"].to_numpy()).std().mean()
    assert results.baseline.test["accuracy"] == 100
    assert results.baseline.test["consistency"] == pytest.approx(100 * (before == before_swapped).mean())
    changes = json.loads(fairsearch.render_report(results, format="json"))["changes"]
    expected = pd.Series(before != after).groupby(TEST["sex"].to_numpy()).sum().to_dict()
    assert {each["group"]: each["changed"] for each in changes["groups"]} == expected
    assert changes["to"].get("GOOD", 0) == ((before == "BAD") & (after == "GOOD")).sum()
    said = f"It changes {changes['changed']:.0f} of the present model's 150 answers"
    assert said in fairsearch.render_report(results)
    assert "It is a repair of old" in (new / "README.md").read_text()
    unchanged = fairsearch.export_transformers(results, tmp_path / "same", id=results.baseline.id)
    pd.testing.assert_frame_equal(piped(unchanged), piped(old), check_exact=True)
    assert "Whose answers change" in fairsearch.render_report(results, format="html")
    (tmp_path / "again.yaml").write_text(fairsearch.export(results))
    assert results.best.id in search(tmp_path / "again.yaml", {"name": "again"}).params


@pytest.mark.parametrize(
    ("family", "settings", "kind"),
    [
        ("GPT2", {"num_labels": 3}, None),
        ("Roberta", {"num_labels": 3, "problem_type": "multi_label_classification"}, None),
        ("DistilBert", {"num_labels": 1, "problem_type": "regression"}, None),
        ("Bert", {"num_labels": 1}, "class"),
    ],
)
def test_every_head_ships_as_it_was_measured(tmp_path, family, settings, kind):
    old = classifier(tmp_path, family, **settings)
    results = repair(tmp_path, old, overrides=QUICK | {"encoder.finetune.epochs": 1, "select.min_cell": 3}, kind=kind)
    new = fairsearch.export_transformers(results, tmp_path / "new", id=tuned(results).id)
    own = fairsearch.load_model(fairsearch.export_model(results, tmp_path / "own", id=tuned(results).id))
    found, scores = own.predict(TEST["text"].tolist()), piped(new).to_numpy()
    expected = found.probabilities[:, -scores.shape[1] :] if own.classes else np.array(found.labels)[:, None]
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert np.abs(scores - piped(old).to_numpy()).max() > 1e-3
    assert results.baseline.test["performance"] == pytest.approx(100, abs=0.01)


def test_a_repair_that_is_not_recommended_is_still_offered(tmp_path):
    results = repair(tmp_path, classifier(tmp_path), overrides=QUICK)
    results.best, bound = results.baseline, int(min(tuned(results).validation["consistency"], 99))
    assert f"--where 'consistency>={bound}'" in " ".join(fairsearch.render_report(results).split())


def test_few_labels_are_read_in_the_classifiers_terms_and_the_rest_are_its_answers(tmp_path):
    old = classifier(tmp_path, id2label={0: "BAD", 1: "GOOD"})
    wrong = 1 * (piped(old, TABLE["text"]).idxmax(axis=1) == "BAD")
    table = TABLE.assign(truth=wrong.where(TABLE.index % 10 == 0))
    results = repair(tmp_path, old, table, {}, label="truth")
    assert {each.params["method"] for each in results.ranked() if "finetune_lr" in each.params} == {"ce", "wfc"}
    assert (results.header.facts.classes, results.baseline.test["accuracy"]) == (["0", "1"], 90)
    assert any("720 of 800 rows have no true label" in each for each in results.warnings)


def test_it_is_repaired_on_a_gpu_and_ships_as_onnx_too(tmp_path, gpu):
    old, texts = classifier(tmp_path), TEST["text"].tolist()
    TABLE[400:].to_csv(tmp_path / "table.csv", index=False)
    draft = fairsearch.init(tmp_path / "table.csv", tmp_path / "repair.yaml", repair=old, sensitive="sex")
    results = search(draft.path, QUICK | {"encoder.finetune.epochs": 1, "model.epochs": 1}, pool=OnGpu())
    assert (tuned(results).device, results.baseline.test["accuracy"]) == ("cuda", 100)
    model = fairsearch.load_model(fairsearch.export_model(results, tmp_path / "own", id=tuned(results).id))
    expected = model.predict(texts).probabilities
    encoder = Encoder(model.folder / "encoder", pooling="head")
    batch = encoder.tokenize(texts, encoder.max_length, padding=True, return_tensors="pt")
    np.testing.assert_allclose(
        Graph(model, encoder)(batch["input_ids"], batch["attention_mask"]).detach(), expected, atol=1e-4
    )


@pytest.mark.parametrize("name", ["ce", "balanced", "soft_gap"])
def test_training_ends_where_the_loss_and_the_hold_balance(name):
    """At the optimum of cross-entropy plus the hold, their slopes cancel. A firm hold leaves the scores."""
    head = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    data = Placed(replace(toy_problem().problem, head=head))
    settings = {"hidden_layers": 0, "lr": 0.03, "epochs": 15, "schedule": "linear", "beta": 0, "strength": 0}
    members = [METHODS[name].settings_class.pick(settings | {"hold": hold, "batch_size": 700}) for hold in (0.1, 1e3)]
    epochs = Epochs(method := METHODS[name](members, data, 0))
    for epoch in range(15):
        epochs.run(epoch)
    loose, firm = method.classifier.weights.view(2, 9, 2).clone()
    scores = method.inputs @ loose[:-1].requires_grad_() + loose[-1]
    moves = scores - (method.inputs @ torch.tensor(head[:-1]) + torch.tensor(head[-1]))
    task, held = torch.nn.functional.cross_entropy(scores, method.labels), 0.1 * moves.square().sum(1).mean()
    slopes = [method.inputs.T @ torch.autograd.grad(each, scores, retain_graph=True)[0] for each in (task, held)]
    assert sum(slopes).norm() < 0.1 * slopes[0].norm()
    np.testing.assert_allclose(firm, head, atol=0.01)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.hidden_layers": 1}, "hidden_layers must be 0"),
        ({"model.standardise": True}, "standardise must be false"),
        ({"space": {"method": "leace"}, "encoder.finetune": False}, "output layer of its own"),
        ({"encoder.precision": "int8"}, "runs as the original did"),
        ({"select.where": "tpr_gap>=90"}, "tpr_gap needs true labels"),
        ({"encoder.pooling": "mean", "data.label": "split"}, "hold is for a repair"),
    ],
)
def test_what_would_not_be_the_classifier_is_refused(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        repair(tmp_path, classifier(tmp_path), overrides=overrides)


def test_a_search_explains_its_baseline_and_keeps_the_texts_from_mlflow(tmp_path):
    """The encoder does not know the word, so it cannot learn that those rows have the other label."""
    marked = (TABLE["sex"] == "she") & (TABLE.index % 10 < 3)
    good = np.random.default_rng(1).random(len(TABLE)) < 0.5
    words = np.where(good, " good good good", " bad bad bad") + np.where(marked, " zebra", " okapi")
    table = TABLE.assign(text=TABLE["text"].str.replace(r"\b(s?he|good|bad)\b", "a", regex=True) + words)
    file = {
        "name": "plain",
        "data": {"path": table.assign(y=good | marked), "text": "text", "label": "y", "sensitive": "sex"},
        "encoder": str(tiny_model(tmp_path / "encoder", "BertModel")),
        "model": {"method": "ce", "hidden_layers": 0, "epochs": 10, "lr": 0.05, "standardise": True},
        "search": {"seeds": 1, "folds": 2},
    }
    results = search(file, runs=tmp_path)
    explanation = results.to_json()["explanation"]
    assert (explanation["cell"]["class"], explanation["cell"]["groups"]) == ("True", ("she", "he"))
    assert table["text"][explanation["rows"][0]["row"]] == explanation["rows"][0]["text"]
    assert explanation["rows"][0]["text"].endswith("bad zebra")
    assert "<mark>" in fairsearch.render_report(results, format="html")
    (tmp_path / "sent").mkdir()
    archive, *others = _artifacts(Ledger.open(results.folder), results, tmp_path / "sent")
    with zipfile.ZipFile(archive) as sent:
        contents = [*map(sent.read, sent.namelist()), *(each.read_bytes() for each in others)]
    assert not any(b"zebra" in each for each in contents)
    with pytest.raises(InputError, match="Only a search from `init --repair`"):
        fairsearch.export_transformers(results, tmp_path / "new")
