"""The ONNX folder, run as its user would run it."""

import json
import shutil

import numpy as np
import pytest
from onnxruntime import InferenceSession
from support import ROOT, search
from tiny_models import TEXTS, tiny_model
from tokenizers import Tokenizer

import fairsearch
from fairsearch import FairsearchError, InputError, UnavailableError
from fairsearch.serving.graph import Graph

STORED = ROOT / "tests/stored"
EVERY = STORED / "every-model/216ebdf"


def run(folder, rows):
    if (folder / "tokenizer.json").exists():
        found = Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(rows)
        inputs = {"input_ids": [each.ids for each in found], "attention_mask": [each.attention_mask for each in found]}
    else:
        inputs = {"embedding": rows}
    session = InferenceSession(folder / "model.onnx")
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, inputs), strict=True))


def vectors(model):
    return np.random.default_rng(1).normal(size=(50, model.classifier.shapes[0][0])).astype(np.float32)


def with_encoder(source, folder, **options):
    description = json.loads((shutil.copytree(source, folder) / "fairsearch.json").read_text())
    description["encoder"] |= options
    (folder / "fairsearch.json").write_text(json.dumps(description))
    return folder


@pytest.mark.slow
def test_the_command_writes_the_shifted_mean_of_a_search(cli, search_file, tmp_path):
    results = search(search_file, {"search": {"seeds": 1, "folds": 2}, "select.ensemble": True, "select.adjust": True})
    shifted = next(each for each in results.ranked() if "adjusts" in each.params)
    cli("export", results.folder, "--id", shifted.id, "--onnx", "small", "--model", "whole")
    model, folder = fairsearch.load_model(tmp_path / "whole"), tmp_path / "small"
    found, expected = run(folder, vectors(model))["probabilities"], model.predict(vectors(model))
    np.testing.assert_allclose(found, expected.probabilities, atol=1e-5)
    names = json.loads((folder / "config.json").read_text())["id2label"]
    assert [names[str(best)] for best in found.argmax(1)] == expected.labels
    assert shifted.id in (card := (folder / "README.md").read_text())
    assert "onnxruntime" in card
    assert "load_model" not in card
    assert str(ROOT).encode() not in (folder / "model.onnx").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", ["kinds/number", "kinds/tags", "every-model/7eb9744/inlp", "every-model/7eb9744/gate-demonic"]
)
def test_every_kind_of_model_on_vectors(source, tmp_path):
    model = fairsearch.load_model(STORED / source)
    found, ours = run(fairsearch.export_onnx(model, tmp_path / "small"), vectors(model)), model.predict(vectors(model))
    name, expected = ("probabilities", ours.probabilities) if model.classes else ("prediction", np.c_[ours.labels])
    np.testing.assert_allclose(found[name], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.slow
def test_a_shifted_mean_of_tuned_folds_with_a_prefix_runs_its_lower_layer_once(tmp_path):
    import onnx

    source = with_encoder(EVERY / "shifted-mean-of-tuned", tmp_path / "whole", prefix="query: ", max_length=8)
    folder = fairsearch.export_onnx(model := fairsearch.load_model(source), tmp_path / "small")
    np.testing.assert_allclose(run(folder, TEXTS)["probabilities"], model.predict(TEXTS).probabilities, atol=1e-5)
    # One lower layer, a top one for each of two folds of two members, and the frozen top one for the shifts.
    assert sum(node.op_type == "Gelu" for node in onnx.load(folder / "model.onnx").graph.node) == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "pooling"), [("ModernBertModel", "cls"), ("RobertaForSequenceClassification", "head")]
)
def test_other_architectures(kind, pooling, tmp_path):
    source = with_encoder(EVERY / "texts", tmp_path / "whole", pooling=pooling)
    shutil.rmtree(source / "encoder")
    tiny_model(source / "encoder", kind, hidden_size=fairsearch.load_model(source).classifier.shapes[0][0])
    folder = fairsearch.export_onnx(model := fairsearch.load_model(source), tmp_path / "small")
    np.testing.assert_allclose(run(folder, TEXTS)["probabilities"], model.predict(TEXTS).probabilities, atol=1e-5)


def test_a_graph_that_answers_otherwise_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(Graph, "forward", lambda self, *inputs, forward=Graph.forward: forward(self, *inputs) * 0.99)
    with pytest.raises(FairsearchError, match="differ from the model's"):
        fairsearch.export_onnx(fairsearch.load_model(STORED / "kinds/tags"), tmp_path / "small")
    assert not list(tmp_path.iterdir())


def test_what_no_graph_can_hold_is_refused_before_tracing(tmp_path, monkeypatch):
    monkeypatch.delattr("torch.onnx.export")
    rounded = with_encoder(EVERY / "texts", tmp_path / "whole", precision="int8")
    for source, message in ((EVERY / "gate", "reads each row's group"), (rounded, "encoder.precision: int8")):
        with pytest.raises(InputError, match=message):
            fairsearch.export_onnx(fairsearch.load_model(source), tmp_path / "small")
    monkeypatch.setattr("fairsearch.serving.onnx.find_spec", lambda name: None)
    with pytest.raises(UnavailableError, match="its extra `onnx`"):
        fairsearch.export_onnx(STORED / "format-1/runs/toy", tmp_path / "small")
    assert not (tmp_path / "small").exists()
