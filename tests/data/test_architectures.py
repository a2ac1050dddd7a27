"""What differs between architectures, on tiny models with random weights."""

import numpy as np
import pandas as pd
import pytest
import torch
from support import Spy, search
from tiny_models import TEXTS, tiny_model

from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers, check_tunable
from fairsearch.errors import InputError

ALTERNATING = {"num_hidden_layers": 3, "layer_types": ["full_attention", "sliding_attention", "full_attention"]}
TUNABLE = {
    "ModernBertModel": ALTERNATING | {"local_attention": 4},
    "DebertaV2Model": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "conv_kernel_size": 3},
    "Gemma3TextModel": ALTERNATING | {"sliding_window": 2, "num_key_value_heads": 1, "head_dim": 8},
    "MPNetModel": {},
    "GPT2Model": {},
}


@pytest.mark.filterwarnings("ignore:`torch.jit.script`")
@pytest.mark.parametrize("kind", TUNABLE)
def test_top_layers_give_the_whole_models_vectors_and_learn_in_bfloat16(tmp_path, kind):
    encoder = Encoder(tiny_model(tmp_path, kind, **TUNABLE[kind]), max_length=16)
    whole = encoder.encode(TEXTS).vectors
    check_tunable(encoder, [1, 2, 9])
    for count in (1, 2):
        np.testing.assert_allclose(TopLayers(encoder, TEXTS, count)(np.arange(3)).detach(), whole, atol=1e-5)
    top = TopLayers(encoder, TEXTS, 2, bfloat16=True)
    (vectors := top(np.arange(3)))[:, 0].sum().backward()
    np.testing.assert_allclose(vectors.detach(), whole, atol=0.1)
    slopes = torch.cat([weights.grad.flatten() for weights in top.layers.parameters()])
    assert slopes.isfinite().all()
    assert slopes.any()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [("LongformerModel", {"attention_window": 6}), ("XLNetModel", {"d_head": 8}), ("T5EncoderModel", {})],
)
def test_a_model_that_cannot_be_cut_is_refused(tmp_path, kind, settings, precision):
    encoder = Encoder(tiny_model(tmp_path, kind, **settings), max_length=16, precision=precision)
    with pytest.raises(InputError, match="cannot be trained apart"):
        check_tunable(encoder, [1])


def test_it_is_refused_before_any_job_runs(tmp_path):
    table = pd.DataFrame({"text": [f"he {row}" for row in range(200)], "job": [0, 1] * 100, "sex": [0, 0, 1, 1] * 50})
    file = {
        "name": "long",
        "data": {"path": table, "text": "text", "label": "job", "sensitive": "sex"},
        "encoder": {"model": str(tiny_model(tmp_path / "model", "XLNetModel", d_head=8)), "finetune": True},
        "model": {"method": "ce"},
        "select": {"min_cell": 2},
    }
    with pytest.raises(InputError, match="xlnet model cannot be trained apart"):
        search(file, runs=tmp_path, pool=(pool := Spy()))
    assert not pool.jobs


@pytest.mark.parametrize(("kind", "tokens"), [("BertModel", 10), ("RobertaModel", 8), ("MPNetModel", 8)])
def test_a_long_text_is_cut_at_the_last_position(tmp_path, kind, tokens):
    encoder = Encoder(tiny_model(tmp_path, kind, max_position_embeddings=10))
    assert (encoder.max_length, encoder.encode(TEXTS).truncated.tolist()) == (tokens, [False, False, True])


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_gpt2_is_rounded_too(tmp_path, precision):
    folder = tiny_model(tmp_path, "GPT2Model")
    exact, rounded = (Encoder(folder, precision=each).encode(TEXTS).vectors for each in ("float32", precision))
    assert 1e-4 < np.abs(exact - rounded).max() < 0.1
