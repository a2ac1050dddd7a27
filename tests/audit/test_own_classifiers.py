"""`audit --model` with Hugging Face classifiers, against `transformers.pipeline`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import transformers
from tiny_models import WORDS, tiny_model

import fairsearch
from fairsearch.errors import InputError
from fairsearch.serving.pretrained import Pretrained, open_model

NAMED = {"id2label": {0: "BAD", 1: "GOOD"}}
BERT = "BertForSequenceClassification"
_RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"sex": ["she", "he"] * 150})
TABLE["said"] = [" ".join([sex, *_RNG.choice(WORDS[2:], _RNG.integers(2, 7))]) for sex in TABLE["sex"]]
TEXTS = TABLE["said"].tolist()


def classifier(folder, kind=BERT, **settings):
    return tiny_model(folder, kind, **{"initializer_range": 0.7} | settings)


def piped(folder, texts=TEXTS):
    """[texts, outputs], under the model's own names."""
    found = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")(texts, batch_size=100)
    return pd.DataFrame([{each["label"]: each["score"] for each in row} for row in found])


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    return classifier(tmp_path_factory.mktemp("named"), **NAMED)


@pytest.mark.parametrize("family", ["Roberta", "DistilBert", "ModernBert", "GPT2"])
def test_scores_are_the_pipelines(tmp_path, family):
    folder = classifier(tmp_path, f"{family}ForSequenceClassification", num_labels=3)
    model = open_model(folder)
    expected = piped(folder, TEXTS[:6])[model.classes]
    np.testing.assert_allclose(model.predict(TEXTS[:6]).probabilities, expected, atol=1e-4)


def test_it_runs_on_the_gpu(named, request):
    expected = piped(named, TEXTS[:9]).idxmax(axis=1).tolist()
    request.getfixturevalue("gpu")
    model = open_model(named)
    assert model.encoder.device == "cuda"
    assert model.predict(TEXTS[:9]).labels == expected


@pytest.mark.parametrize(
    "spelling", [{"BAD": "bad", "GOOD": "Good"}, {"BAD": 0, "GOOD": 1}, {"BAD": False, "GOOD": True}]
)
def test_its_labels_are_aligned_with_the_tables(named, spelling):
    table = TABLE.assign(truth=piped(named).idxmax(axis=1).map(spelling))
    audit = fairsearch.audit(table, model=named, label="truth", sensitive="sex")
    assert audit.scores["accuracy"] == 100
    assert any("matched by their order" in each for each in audit.warnings) == (spelling["BAD"] != "bad")


def test_other_names_need_a_map(named):
    table = TABLE.assign(truth=piped(named).idxmax(axis=1).map({"BAD": "no", "GOOD": "fine"}))
    options = {"model": str(named), "label": "truth", "sensitive": "sex"}
    with pytest.raises(InputError, match="--map"):
        fairsearch.audit(table, **options)
    assert fairsearch.audit(table, map={"BAD": "no", "GOOD": "fine"}, **options).scores["accuracy"] == 100


def test_heads_for_tags_numbers_and_one_logit(tmp_path):
    tags = classifier(tmp_path / "tags", problem_type="multi_label_classification", id2label=dict(enumerate("abc")))
    truth = [";".join(row.index[row > 0.5]) for _, row in piped(tags).iterrows()]
    audit = fairsearch.audit(TABLE.assign(truth=truth), model=tags, label="truth", sensitive="sex", explain=True)
    assert audit.scores["micro_f1"] == 100
    one = classifier(tmp_path / "one", num_labels=1)
    probability = piped(one)["LABEL_0"]
    options = {"model": one, "label": "truth", "sensitive": "sex"}
    audit = fairsearch.audit(TABLE.assign(truth=np.log(probability / (1 - probability))), **options)
    assert audit.scores["r2"] == pytest.approx(100, abs=0.01)
    assert (
        fairsearch.audit(TABLE.assign(truth=1 * (probability > 0.5)), kind="class", **options).scores["accuracy"] == 100
    )


def test_repeated_models_are_compared(named, cli, tmp_path):
    other = classifier(tmp_path / "other", "RobertaForSequenceClassification", **NAMED)
    TABLE.assign(truth=(truth := piped(named).idxmax(axis=1))).to_csv(tmp_path / "table.csv")
    options = "--label truth --sensitive sex --format json --model other --model".split()
    found = json.loads(cli("audit", "table.csv", *options, named).stdout)
    agreement = 100 * (piped(other).idxmax(axis=1) == truth).mean()
    assert {name: each["accuracy"] for name, each in found["models"].items()} == pytest.approx(
        {"other": agreement, named.name: 100}
    )


def test_deleting_a_word_tells_a_cause_from_what_only_comes_with_it(named):
    class Keywords(Pretrained):
        def predict(self, inputs, groups=None):
            found = super().predict(inputs)
            return found._replace(
                labels=["BAD" if {"she", "night"} <= set(each.split()) else "GOOD" for each in inputs]
            )

    table = TABLE.assign(said=TABLE["said"].str.replace("night", "night, owl,"), truth=["GOOD"] * 280 + ["BAD"] * 20)
    table["said"] = table["said"].str.replace("night,", "night ,")
    found = fairsearch.audit(table, model=Keywords(named), label="truth", sensitive="sex", explain=True).explanation
    checked = {each.term: each.removal for each in found.terms if each.confirmed}
    assert (found.basis, found.cell.groups) == ("removal", ("she", "he"))
    assert checked["she"] == pytest.approx(found.cell.gap)
    assert [(each.term, each.removal) for each in found.terms if not each.confirmed] == [("owl", 0)]


def test_what_is_no_classifier_is_refused_and_its_code_never_runs(named, tmp_path):
    with pytest.raises(InputError, match="BertModel, not a classifier"):
        open_model(tiny_model(tmp_path / "encoder", "BertModel"))
    with pytest.raises(InputError, match="There is no folder"):
        open_model(str(tmp_path / "typo"))
    mine = shutil.copytree(named, tmp_path / "mine")
    (mine / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (mine / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}))
    with pytest.raises(InputError, match="its own code"):
        open_model(mine)
    assert not (tmp_path / "ran").exists()
