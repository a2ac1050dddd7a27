"""What `init` notices: the texts' language and length, a GPU, and validation rows of another mix."""

import numpy as np
import pandas as pd
import pytest

import fairsearch
from fairsearch.cluster import machine
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.data import DEFAULT_ENCODER
from fairsearch.config.files import open_search

ENGLISH = "The parcel came two days late, and the lid was broken."
PORTUGUESE = "A encomenda chegou com dois dias de atraso, e a tampa estava partida."
ROWS = np.arange(600)


def written(folder, texts=(ENGLISH,), **columns):
    table = {"text": [f"{texts[row % len(texts)]} {row}" for row in ROWS], "label": ROWS % 2, "sex": ROWS // 2 % 2}
    pd.DataFrame(table | columns).to_csv(folder / "rows.csv", index=False)
    draft = fairsearch.init(folder / "rows.csv", folder / "rows.yaml", text="text", label="label", sensitive="sex")
    return open_search(draft.path, {}).check(ClassifyFile), " ".join(draft.findings)


@pytest.mark.parametrize(
    ("texts", "named"),
    [
        ([ENGLISH], None),
        (["62YOM FELL OFF LADDER, DX: FX L WRIST", "lol u cant b serious smh", "#4411-B"], None),
        ([ENGLISH] * 20 + [PORTUGUESE], None),
        ([PORTUGUESE], "pt 100%"),
        ([PORTUGUESE.upper()], "pt 100%"),
        (["包裹晚到了两天，而且盖子是坏的。"], "zh 100%"),
        ([ENGLISH, ENGLISH, "Посылка пришла на два дня позже, и крышка была сломана."], "en 67%, ru 33%"),
    ],
)
def test_texts_that_are_not_english_get_a_multilingual_encoder(texts, named, tmp_path):
    file, said = written(tmp_path, texts)
    assert ("multilingual" in file.encoder.model, f"not all English ({named})" in said) == (bool(named),) * 2
    assert (file.encoder.words, file.encoder.long) == (True, "cut")


def test_long_texts_are_read_whole(tmp_path):
    file, said = written(tmp_path, [f"{ENGLISH} " * 30])
    assert (file.encoder.model, file.encoder.long, "read in pieces" in said) == (DEFAULT_ENCODER, "mean", True)


@pytest.mark.parametrize("text", [ENGLISH, PORTUGUESE])
def test_a_gpu_trains_every_layer_of_a_larger_encoder(text, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "gpus", lambda: 1)
    encoder = written(tmp_path, [text])[0].encoder
    assert encoder.model.endswith("mpnet-base-v2")
    assert ("multilingual" in encoder.model, encoder.finetune.layers) == (text == PORTUGUESE, [12])


@pytest.mark.parametrize(
    ("sex", "is_pooled"),
    [
        (ROWS // 2 % 2, True),
        (np.where((ROWS < 300) & (ROWS % 10 > 1), ROWS % 2, ROWS // 2 % 2), False),
        (np.where(ROWS < 200, None, ROWS // 2 % 2), True),
    ],
    ids=["alike", "skewed in training", "labelled more often in one split"],
)
def test_validation_rows_of_another_mix_are_not_pooled(sex, is_pooled, tmp_path):
    file, said = written(tmp_path, sex=sex, split=["train"] * 300 + ["validation"] * 200 + ["test"] * 100)
    assert (bool(file.search.folds), "another mix" not in said) == (is_pooled, is_pooled)
