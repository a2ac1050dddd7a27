"""Encoders against sentence-transformers itself, on tiny models with random weights."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from support import SEARCH, search

import fairsearch
from fairsearch.compat import former_fingerprint
from fairsearch.config.data import DEFAULT_ENCODER, EncoderSection
from fairsearch.encoders.cache import model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.files import encoder_fingerprint, warn_of_other_settings
from fairsearch.encoders.hub import cached_model, fetch_model
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.errors import InputError
from fairsearch.notices import keeping_warnings
from fairsearch.serving.pyfunc import Pyfunc

WORDS = "she he is a nurse surgeon query at the ward knee day night".split()
TEXTS = ["She is a nurse", "he", "He is a surgeon at the knee ward day night"]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder, tokens = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder)
    transformers.BertTokenizer({token: id for id, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


@pytest.fixture
def copy(bert, tmp_path):
    return shutil.copytree(bert, tmp_path / "copy")


def made(bert, folder, mode, *, dense=False, prompt=None, include_prompt=True):
    modules = [Transformer(str(bert)), Pooling(16, mode, include_prompt)]
    modules += [Dense(16, 6), Normalize()] if dense else []
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = SentenceTransformer(modules=modules, device="cpu", **prompts)
    model.save(str(folder), create_model_card=False)
    return model


def warnings_of(folder, **settings):
    with keeping_warnings() as found:
        warn_of_other_settings(folder, EncoderSection(**{"model": str(folder)} | settings))
    return " ".join(found)


@pytest.mark.parametrize(
    ("mode", "options", "warning"),
    [
        ("mean", {}, ""),
        ("cls", {}, "cls pooling"),
        ("mean", {"dense": True}, "a Dense layer"),
        ("mean", {"prompt": "query "}, "the prompt"),
        (Pooling.POOLING_MODES, {"prompt": "query a ", "include_prompt": False}, "lasttoken"),
    ],
)
def test_vectors_equal_the_makers_also_through_the_top_layers(bert, tmp_path, mode, options, warning):
    expected = made(bert, tmp_path, mode, **options).encode(TEXTS)
    encoder = Encoder(tmp_path, pooling="model")
    np.testing.assert_allclose(encoder.encode(TEXTS).vectors, expected, atol=1e-5)
    np.testing.assert_allclose(TopLayers(encoder, TEXTS, 1)(np.arange(3)).detach(), expected, atol=1e-5)
    assert warning in warnings_of(tmp_path) if warning else not warnings_of(tmp_path)
    assert not warnings_of(tmp_path, pooling="model")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "prefix"), [(DEFAULT_ENCODER, None), ("intfloat/e5-small-v2", "query: ")])
def test_published_models_give_their_makers_vectors(name, prefix):
    folder = fetch_model(name, pooling="model")
    expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, prompt=prefix)
    np.testing.assert_allclose(
        Encoder(folder, pooling="model", prefix=prefix).encode(TEXTS).vectors, expected, atol=1e-5
    )
    assert ("encoder.prefix" in warnings_of(folder, model=name)) == bool(prefix)


def test_what_did_not_load_is_an_error(copy, bert):
    weights = load_file(bert / "model.safetensors")
    save_file({f"other.{name}": values for name, values in weights.items()}, copy / "model.safetensors")
    with pytest.raises(InputError, match="would be random"):
        Encoder(copy)
    shutil.copy(bert / "model.safetensors", copy)
    with pytest.raises(InputError, match=r"no modules\.json"):
        Encoder(copy, pooling="model")
    for file in [*copy.glob("tokenizer*"), *copy.glob("vocab*")]:
        file.unlink()
    with pytest.raises(InputError, match="no tokenizer"):
        Encoder(copy)
    (copy / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}))
    with pytest.raises(InputError, match="its own code"):
        Encoder(copy)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("XLNetModel", {"d_model": 8, "n_layer": 1, "n_head": 2, "d_inner": 8}),
        ("T5EncoderModel", {"d_model": 8, "num_layers": 1, "num_heads": 2, "d_ff": 8}),
        ("DPRContextEncoder", {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}),
    ],
)
def test_other_architectures_encode(copy, kind, sizes):
    kind = getattr(transformers, kind)
    kind(kind.config_class(vocab_size=20, **sizes)).save_pretrained(copy)
    first, second = (Encoder(copy).encode(TEXTS).vectors for _ in range(2))
    assert first.shape == (3, 8)
    np.testing.assert_array_equal(first, second)


def as_pickle(folder, scale=1):
    weights = {name: values * scale for name, values in load_file(folder / "model.safetensors").items()}
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder


def test_fingerprints_cover_what_is_used(bert, copy, tmp_path):
    plain = EncoderSection()
    (copy / "data_config.json").write_text("{}")
    assert encoder_fingerprint(copy, plain) == encoder_fingerprint(bert, plain)
    assert encoder_fingerprint(bert, EncoderSection(prefix="a")) != encoder_fingerprint(bert, plain)
    assert model_fingerprint(bert) == former_fingerprint(bert, plain)
    first, second = (as_pickle(shutil.copytree(bert, tmp_path / str(scale)), scale) for scale in (1, 2))
    assert encoder_fingerprint(first, plain) != encoder_fingerprint(second, plain)
    assert model_fingerprint(first) != model_fingerprint(second)


def test_a_model_that_lacks_a_shard_is_not_cached(bert, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    folder = shutil.copytree(bert, tmp_path / "models--a--b/snapshots" / (commit := "0" * 40))
    (folder / "model.safetensors").rename(folder / "1.safetensors")
    index = {"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert cached_model("a/b", commit) is None
    (folder / "2.safetensors").touch()
    assert cached_model("a/b", commit) == folder


def text_search(folder, **encoder):
    random = np.random.default_rng(0)
    jobs, genders = random.choice(["nurse", "surgeon"], 300), random.choice(["she", "he"], 300)
    texts = [" ".join([a, b, b, b, *random.choice(WORDS[6:], 4)]) for a, b in zip(genders, jobs, strict=True)]
    table = pd.DataFrame({"text": texts, "job": jobs, "gender": genders})
    return {
        "name": "texts",
        "data": {"path": table, "text": "text", "label": "job", "sensitive": "gender"},
        "encoder": {"model": str(folder), **encoder},
        "model": {"method": "ce", "epochs": 10, "n_d": 5, "hidden_layers": 0, "lr": 0.05, "standardise": True},
        "search": {"seeds": 1, "confirm": 0, "baseline": False},
        "select": SEARCH["select"] | {"min_cell": 2},
    }


def test_an_export_carries_the_modules_and_the_prefix_and_no_pickle(bert, tmp_path):
    expected = made(bert, maker := tmp_path / "maker", "max", dense=True).encode(TEXTS, prompt="query ")
    as_pickle(maker), as_pickle(maker / "2_Dense")
    results = search(text_search(maker, pooling="model", prefix="query "), runs=tmp_path)
    model = fairsearch.load_model(fairsearch.export_model(results, tmp_path / "model"))
    shutil.rmtree(maker)
    np.testing.assert_allclose(model.encoder.encode(TEXTS).vectors, expected, atol=1e-5)
    assert (model.description["format"], list(model.folder.rglob("*.bin"))) == (2, [])


def test_a_search_with_the_released_fingerprint_exports_and_resumes_but_not_with_a_prefix(bert, tmp_path):
    made(bert, maker := tmp_path / "maker", "cls")
    results = search(text_search(maker), runs=tmp_path)
    assert any("made with cls pooling" in warning for warning in results.warnings)
    new, old = (of(maker, EncoderSection()) for of in (encoder_fingerprint, former_fingerprint))
    for file in results.folder.rglob("search.json"):
        header = json.loads(file.read_text().replace(new, old))
        del header["identity"]["settings"]["encoder.prefix"]
        file.write_text(json.dumps(header))
    fairsearch.export_model(results.folder, tmp_path / "model")
    with pytest.raises(InputError, match="the encoder"):
        search(text_search(maker, prefix="query "), runs=tmp_path)
    assert search(text_search(maker), runs=tmp_path).best.id == results.best.id


def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu(bert, tmp_path, monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("this GPU works")
    folder = fairsearch.export_model(search(text_search(bert), runs=tmp_path), tmp_path / "model")
    expected = fairsearch.load_model(folder).predict(TEXTS).labels
    v100 = {"is_available": True, "device_count": 1, "get_device_capability": (7, 0), "get_arch_list": ["sm_80"]}
    for name, value in v100.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    assert fairsearch.load_model(folder).predict(TEXTS).labels == expected


def test_the_estimator_fits_texts_and_pickles_with_its_encoder(copy):
    table = text_search(copy)["data"]["path"]
    quick = {"space": {"method": "ce", "lr": 0.05}, "search.folds": 2, "select.ensemble": False, "select.finalists": 0}
    quick |= {"select.adjust": False, "search.confirm": 0}
    fitted = fairsearch.FairClassifier(encoder=copy, overrides=quick).fit(
        table[["text"]], table["job"], table["gender"]
    )
    shutil.rmtree(copy)
    assert pickle.loads(pickle.dumps(fitted)).score(table["text"], table["job"]) > 0.9
    served = Pyfunc(fitted._model)
    assert "NaN" not in json.dumps(served.predict(["a nurse", ""]).to_dict("records"))
    with pytest.raises(InputError, match="no column 'X'"):
        served.predict(pd.DataFrame({"user_id": ["u1"]}))
