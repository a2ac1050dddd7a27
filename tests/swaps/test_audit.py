"""`audit --swaps`, on a Hugging Face classifier whose flips are counted by running it directly."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tiny_models import WORDS, tiny_model

import fairsearch
from fairsearch import InputError
from fairsearch.report.audit_page import audit_page

_rng = np.random.default_rng(0)
RESTS = [" ".join(_rng.choice(WORDS[2:], 2)) + f" <b>{row}" for row in range(60)]
TABLE = pd.DataFrame(
    {
        "text": [f"{'she' if row < 50 else 'the'} {rest}" for row, rest in enumerate(RESTS)],
        "sex": np.resize(["F", "M"], 60),
        "w": np.resize([1, 1, 4], 60),
        "site": np.where(np.arange(60) < 45, "large", "small"),
    }
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its threshold lies where some answers turn on the pronoun, and some do not."""
    folder = tiny_model(tmp_path_factory.mktemp("model"), "BertForSequenceClassification", id2label={0: "no", 1: "yes"})
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    texts = [f"{who} {rest}" for who in ("she", "he") for rest in RESTS[:50]]
    with torch.no_grad():
        odds = network(**transformers.AutoTokenizer.from_pretrained(folder)(texts, return_tensors="pt")).logits.diff()
        network.classifier.bias[1] -= odds.mean()
    network.save_pretrained(folder)
    before, after = (odds > odds.mean()).numpy().reshape(2, 50)
    assert 0 < (before == after).sum() < 50
    return folder, before == after


def test_it_needs_neither_labels_nor_groups(model):
    folder, stays = model
    found = fairsearch.audit(TABLE[["text"]], model=folder, swaps="gender", require="consistency>=100")
    result = json.loads(json.dumps(found.to_json()))
    assert (result["consistency"], result["verdict"]) == (pytest.approx(100 * stays.mean()), "fail")
    assert (result["swaps"]["tested"], result["swaps"]["untested"]) == (50, 10)
    assert not stays[[pair["row"] for pair in result["swaps"]["pairs"]]].any()
    page = audit_page(found, "table")
    assert "<mark>he</mark>" in page
    assert "&lt;b&gt;" in page


def test_beside_the_gaps_with_weights_and_a_slice_that_is_too_small(model):
    folder, stays = model
    require = "consistency>=0, demographic_parity>=0"
    options = {"sensitive": "sex", "weight": "w", "by": "site", "require": require}
    found = fairsearch.audit(TABLE, model=folder, swaps=["gender", "age"], **options)
    assert found.to_json()["consistency"] == pytest.approx(100 * np.average(stays, weights=TABLE.w[:50]))
    assert found.by["small"].scores["consistency"] is None
    assert "consistency>=0 is not settled for site 'small': the score is undefined" in found.unmet
    assert "The same text about another person" in audit_page(found, "table")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "needs a model"),
        ({"swaps": None, "require": "consistency>=90"}, "needs words to swap"),
        ({"require": "fairness>=90"}, "Without --sensitive only consistency is measured"),
        ({"positive": "maybe"}, "has no class 'maybe'"),
    ],
)
def test_what_cannot_be_tested_is_refused(options, message, model):
    with pytest.raises(InputError, match=message):
        fairsearch.audit(TABLE, **{"model": model[0], "swaps": "gender"} | options)


def test_the_command_is_a_gate_that_shows_the_worst_pairs(model, cli, tmp_path):
    TABLE.to_csv(tmp_path / "texts.csv", index=False)
    done = cli("audit", "texts.csv", "--model", model[0], "--swaps", "all", "--require", "consistency>=100", status=1)
    assert "50 of 60 texts hold a word to swap" in done.stdout
    assert "female → male" not in done.stdout
    assert (
        "female → male" in cli("audit", "texts.csv", "--model", model[0], "--swaps", "all", "--format", "table").stdout
    )
