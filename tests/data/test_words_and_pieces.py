"""`encoder.words` and `encoder.long`, against scikit-learn and against pieces cut by hand, and through a search."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from support import ranking, search
from tiny_models import WORDS, tiny_model

import fairsearch
from fairsearch import FairsearchError, InputError, limits
from fairsearch.encoders import top_layers
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.encoders.words import Words


def texts(count, longest, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(3, longest))) for _ in range(count)]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("bert"), "BertModel")


def test_with_every_direction_kept_the_features_have_the_products_of_tf_idf(bert):
    encoder = Encoder(bert)
    seen, new = encoder.tokens(texts(60, 12)), encoder.tokens(["", "zzz", *texts(9, 40, seed=1)])
    words = Words.fit(seen, lambda token: "", np.random.default_rng(0).normal(size=(60, 16)))
    oracle = TfidfVectorizer(
        analyzer=lambda ids: [*map(str, ids), *map(str, zip([-1, *ids], ids, strict=False))],
        min_df=2,
        sublinear_tf=True,
    )
    expected = (oracle.fit(seen).transform(new) @ oracle.transform(seen).T).toarray()
    found = words.of(new) @ words.of(seen).T
    np.testing.assert_allclose(found / found.mean(), expected / expected.mean(), atol=0.01)


def test_words_that_are_spelt_alike_get_like_features():
    spellings = ["fracture", "fractured", "sprain"]
    words = Words.fit([[0], [1], [2]] * 2, spellings.__getitem__, np.eye(6))
    fracture, fractured, sprain = words.of([[0], [1], [2]])
    assert fracture @ fractured > 0.2 * fracture @ fracture > 100 * abs(fracture @ sprain)


@pytest.mark.parametrize("prefix", ["", "query "])
def test_a_long_text_is_the_mean_of_its_even_pieces(prefix, bert):
    options = {"max_length": 7 + bool(prefix), "prefix": prefix}
    whole, cut, long = Encoder(bert, long="mean", **options), Encoder(bert, **options), WORDS[:12]
    found = whole.encode(["", "he is good", " ".join(long), "day " * 5 * limits.PIECES, "day " * 999])
    pieces = cut.encode([" ".join(long[start : start + 4]) for start in (0, 4, 8)]).vectors
    np.testing.assert_allclose(found.vectors[:3], [*cut.encode(["", "he is good"]).vectors, pieces.mean(0)], atol=1e-5)
    assert found.truncated.tolist() == [False, False, False, False, True]


def test_top_layers_give_long_texts_the_same_vectors_and_gradient_in_any_number_of_passes(bert, monkeypatch):
    own, rows = texts(8, 30), np.array([3, 1, 3, 0, 7, 5])
    plain = Encoder(bert, max_length=8, long="mean")
    words = Words.fit(plain.tokens(own), str, plain.encode(own).vectors).arrays
    encoder, gradients = Encoder(bert, max_length=8, long="mean", words=words), []
    for most in (10_000, 20):
        monkeypatch.setattr(top_layers, "_MOST_TOKENS", most)
        vectors = (top := TopLayers(encoder, own, 1))(rows)
        np.testing.assert_allclose(vectors.detach(), encoder.encode(own).vectors[rows], atol=1e-5)
        gradients.append(torch.autograd.grad(vectors[:, 0].sum(), next(top.layers.parameters()))[0])
    assert gradients[0].any()
    torch.testing.assert_close(*gradients)


@pytest.fixture
def file(bert, tmp_path):
    """The label is the order of two words at the end of a long text."""
    rng, size = np.random.default_rng(0), 400
    is_day, male = rng.random((2, size)) < 0.5
    ends = np.where(is_day, "good day bad night", "bad day good night")
    own = list(map(" ".join, zip(np.where(male, "he", "she"), texts(size, 16), ends, strict=True)))
    table = pd.DataFrame({"text": own, "label": np.where(is_day, "day", "night"), "sex": np.where(male, "M", "F")})
    table.assign(split=["train"] * 300 + ["test"] * 100).to_csv(tmp_path / "rows.csv", index=False)
    return {
        "name": "read",
        "data": {"path": str(tmp_path / "rows.csv"), "text": "text", "label": "label", "sensitive": "sex"}
        | {"split": "split"},
        "encoder": {"model": str(bert), "max_length": 8, "long": "mean", "words": True},
        "model": {"method": "balanced", "epochs": 8, "n_d": 10, "hidden_layers": 0, "lr": 0.03, "standardise": True},
        "search": {"seeds": 1, "folds": 2, "baseline": False, "confirm": 0},
        "select": {"finalists": 0, "min_cell": 3, "min_gain": 0},
    }


def test_a_search_needs_both_to_read_the_end_and_ships_what_it_measured(file, tmp_path):
    for key, value in (("words", False), ("long", "cut")):
        assert search(file, {f"encoder.{key}": value}, runs=tmp_path / key).best.test["performance"] < 85
    more = {"encoder.finetune": {"layers": 1, "epochs": 1, "distil": True}, "swaps": "gender", "model.pairing": 1}
    results = search(file, more | {"select.adjust": True, "select.finalists": 1}, runs=tmp_path)
    test = pd.read_csv(file["data"]["path"]).tail(100)
    kinds = {(each.origin, "finetune_layers" in each.params): each for each in results.ranked()}
    assert len(kinds) >= 4, [(each.origin, each.status, each.error) for each in results.configurations]
    for each in kinds.values():
        model = fairsearch.load_model(fairsearch.export_model(results, tmp_path / each.id, id=each.id))
        right = 100 * np.mean(model.predict(test["text"].tolist()).labels == test["label"])
        assert right == pytest.approx(each.test["performance"], abs=0.01)
    assert results.best.test["performance"] > 95


def test_the_test_texts_teach_nothing_and_lost_features_are_learnt_again(file, tmp_path):
    first = search(file, runs=tmp_path)
    table = pd.read_csv(file["data"]["path"])
    table.loc[300:, "text"] += " unseen words"
    table.to_csv(tmp_path / "other.csv", index=False)
    other = search(file, {"data.path": str(tmp_path / "other.csv")}, runs=tmp_path / "other")
    assert other.facts["encoder"]["words"] == first.facts["encoder"]["words"]

    shutil.rmtree(first.folder / "words")
    with pytest.raises(FairsearchError, match="features of words are missing"):
        fairsearch.export_model(first, tmp_path / "model")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="do not come out the same"):  # noqa: PT012
        patch.setattr("fairsearch.encoders.words.WIDTH", 3)
        search(file, runs=tmp_path)
    assert ranking(search(file, runs=tmp_path)) == ranking(first)
    with pytest.raises(InputError, match=r"encoder\.words was True"):
        search(file, {"encoder.words": False}, runs=tmp_path)


@pytest.mark.parametrize("setting", [{"encoder.words": True}, {"encoder.long": "mean"}])
def test_ready_vectors_are_refused(setting, search_file):
    with pytest.raises(InputError, match=r"needs data\.text"):
        search(search_file, setting)


@pytest.mark.slow
def test_onnx_holds_the_pieces_and_the_words(file, tmp_path):
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    results = search(file, {"encoder.finetune": {"layers": 1, "epochs": 1}}, runs=tmp_path)
    tuned = next(each for each in results.ranked() if "finetune_layers" in each.params)
    model = fairsearch.load_model(fairsearch.export_model(results, tmp_path / "model", id=tuned.id))
    folder = fairsearch.export_onnx(model, tmp_path / "onnx")
    session, tokenizer = InferenceSession(folder / "model.onnx"), Tokenizer.from_file(str(folder / "tokenizer.json"))
    for rows in ([""], ["he"], ["", *texts(20, 300, seed=2)]):
        found = tokenizer.encode_batch(rows)
        inputs = {"input_ids": [each.ids for each in found], "attention_mask": [each.attention_mask for each in found]}
        np.testing.assert_allclose(session.run(None, inputs)[0], model.predict(rows).probabilities, atol=1e-4)
