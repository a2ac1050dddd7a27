import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from support import ROOT, Command

from fairsearch.config.classify import ClassifyFile
from fairsearch.config.files import open_search
from fairsearch.data.dataset import load_dataset
from fairsearch.encoders import cache
from fairsearch.encoders.encoder import Encoded, Encoder
from fairsearch.encoders.top_layers import TopLayers

TEXTS = ["She is a nurse.", "word " * 30, "Hi", "He operates on knees and hips every day of the week."] * 3


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_batches_give_what_each_text_gives_alone(encoder_folder, pooling):
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(encoder_folder),
        transformers.AutoModel.from_pretrained(encoder_folder),
    )
    limit = len(tokenizer(TEXTS[3])["input_ids"])
    encoded = Encoder(encoder_folder, pooling=pooling, max_length=limit).encode(TEXTS)
    for text, vector in zip(TEXTS[:4], encoded.vectors, strict=False):
        with torch.no_grad():
            states = model(**tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")).last_hidden_state[
                0
            ]
        np.testing.assert_allclose(vector, states.mean(0) if pooling == "mean" else states[0], atol=2e-5)
    assert encoded.truncated.tolist() == [False, True, False, False] * 3


@pytest.mark.parametrize(("precision", "least"), [("bfloat16", 0.9999), ("int8", 0.98)])
def test_a_lower_precision_stays_near_and_is_the_same_on_any_hardware(encoder_folder, precision, least):
    def cosines(one, other):
        return torch.cosine_similarity(torch.as_tensor(one), torch.as_tensor(other)).min()

    full, encoder = Encoder(encoder_folder).encode(TEXTS[:4]).vectors, Encoder(encoder_folder, precision=precision)
    vectors = encoder.encode(TEXTS[:4]).vectors
    assert cosines(vectors, full) > least
    assert np.abs(vectors - full).max() > 1e-4
    # Untrained top layers give the encoder's own vectors; trained ones start from the unrounded weights.
    top = TopLayers(encoder, TEXTS[:1], 2)
    top.check(TEXTS[:1])
    with torch.no_grad():
        np.testing.assert_allclose(top(np.arange(1)), encoder.encode(TEXTS[:1]).vectors, atol=1e-5)
    top(np.arange(1)).square().sum().backward()
    assert all(weights.grad is not None for weights in top.layers.parameters())
    with mock.patch("fairsearch.encoders.precision.has_instructions", return_value=False):
        assert cosines(Encoder(encoder_folder, precision=precision).encode(TEXTS[:4]).vectors, vectors) > least


def test_the_cache_is_keyed_by_content_and_settings_and_resumes_by_shard(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "SHARD", 2)

    def opened(texts=TEXTS, **changes):
        return cache.Embeddings(texts, **({"model": "m", "pooling": "mean", "max_length": 9} | changes))

    def add(embeddings, shard):
        embeddings.add(
            shard, Encoded(np.array([[len(text)] for text in shard], np.float32), np.zeros(len(shard), bool))
        )

    first, second = opened().missing_shards()
    add(opened(), first)
    assert list(opened().missing_shards()) == [second]
    add(opened(), second)
    assert opened(TEXTS[::-1]).collect().vectors[:, 0].tolist() == [len(text) for text in TEXTS[::-1]]
    assert list(opened([*TEXTS, "new"]).missing_shards()) == [["new"]]
    for change in ({"model": "other"}, {"pooling": "cls"}, {"max_length": 10}, {"precision": "int8"}):
        assert list(opened(**change).missing_shards()) == [first, second]
    next(tmp_path.rglob("*.safetensors")).write_bytes(b"cut")
    assert len(opened().missing_shards()) == 1


@pytest.fixture
def hub():
    """A stand-in for the hub's calls that serve LabHC/bias_in_bios."""
    rows = {"train": 120, "dev": 40, "test": 48}
    files = {
        f"data/{split}-00000-of-00001.parquet": pd.DataFrame(
            {
                "hard_text": [f"{split} {row}" for row in range(size)],
                "profession": np.arange(size) % 2,
                "gender": np.arange(size) // 2 % 2,
            }
        ).to_parquet()
        for split, size in rows.items()
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            if "/resolve/" in path:
                body = files["data/" + path.rpartition("/")[2]]
            elif "/tree/" in path:
                body = json.dumps(
                    [
                        {"type": "file", "path": name, "size": len(content), "oid": "0" * 40}
                        for name, content in files.items()
                    ]
                ).encode()
            else:
                body = json.dumps(
                    {"id": "LabHC/bias_in_bios", "sha": "a" * 40, "siblings": [{"rfilename": name} for name in files]}
                ).encode()
            self.send_response(200)
            for name, value in {
                "Content-Length": len(body),
                "X-Repo-Commit": "a" * 40,
                "ETag": hashlib.sha1(body).hexdigest(),
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_bios_search_reads_its_data_from_the_hub(hub, tmp_path):
    env = {"HF_ENDPOINT": hub, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "0"}
    small = [
        "--set=model.hidden=8",
        "--set=model.critic_hidden=8",
        "--set=demonic.rows=50",
        "--set=search.max_configurations=2",
    ]
    plan = Command(tmp_path)("tune", "bios.yaml", "--dry-run", *small, env=env).stdout
    assert "120 train, 40 validation, 48 test" in plan
    assert "bert-base-uncased, still to be downloaded" in plan


def test_the_moji_script_makes_what_the_moji_search_reads(tmp_path):
    for split in ("train", "dev", "test"):
        (tmp_path / split).mkdir()
        for name in ("pos_pos", "pos_neg", "neg_pos", "neg_neg"):
            np.save(
                tmp_path / split / name, np.random.default_rng(list(f"{split}{name}".encode())).normal(size=(50, 6))
            )
    subprocess.run(
        [
            sys.executable,
            ROOT / "scripts/moji.py",
            tmp_path,
            tmp_path / "moji",
            "--train-rows=100",
            "--held-out-rows=40",
        ],
        check=True,
    )
    (tmp_path / "moji.yaml").write_text((ROOT / "search_spaces/moji.yaml").read_text())
    dataset = load_dataset(open_search(tmp_path / "moji.yaml", {}).check(ClassifyFile).data)
    assert (dataset.group_names, dataset.class_names) == (["aae", "sae"], ["negative", "positive"])
    assert dataset.rows[dataset.rows_of("train")].sizes()[:2].tolist() == [[10, 40], [40, 10]]
    assert dataset.rows[dataset.rows_of("test")].sizes()[:2].tolist() == [[10, 10], [10, 10]]
