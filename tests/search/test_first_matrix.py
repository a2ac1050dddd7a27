"""The search that `init` writes, for every way to start and every kind of target, with units, words and swaps."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import search
from tiny_models import WORDS, tiny_model

import fairsearch
from fairsearch.training.methods import METHODS

LABELS = {"class": "job", "number": "pay", "tags": "skills"}
HEADS = {
    "class": {"id2label": {0: "nurse", 1: "surgeon"}},
    "number": {"num_labels": 1, "problem_type": "regression"},
    "tags": {"id2label": {0: "sewing", 1: "sums"}, "problem_type": "multi_label_classification"},
}
DUTY = {"file": "act.md", "kind": "duty", "attributes": ["sex"], "activities": ["employment"]}


def people(size=480):
    rng = np.random.default_rng(0)
    male, operates, by_day = rng.random((3, size)) < 0.5
    words = np.where(male, "he", "she"), np.where(operates, "surgeon", "nurse"), np.where(by_day, "day", "night")
    texts = [" ".join([*own, *rng.choice(WORDS[6:11], 4)]) for own in zip(*words, strict=True)]
    table = pd.DataFrame({"text": texts, "job": words[1], "pay": operates + rng.normal(male / 9, 0.1)})
    skills = [json.dumps(np.array(["sewing", "sums"])[own].tolist()) for own in np.c_[operates, by_day]]
    table = table.assign(skills=skills, sex=np.where(male, "male", "female")).drop_duplicates("text")
    return table.assign(author=np.arange(len(table)) // 2, split=np.where(np.arange(len(table)) < 120, "test", "train"))


PEOPLE = people()


@pytest.mark.parametrize(("start", "kind"), list(product(("no sensitive column", "duties", "repair"), LABELS)))
def test_it_learns_and_its_export_scores_as_recorded(start, kind, tmp_path):
    (tmp_path / "duties.json").write_text(json.dumps({"hits": [DUTY]}))
    small = {"data.unit": "author", "select.min_cell": 3, "select.min_gain": 0, "select.finalists": 0}
    small["encoder.finetune"] = False
    if start == "repair":
        options = {"repair": tiny_model(tmp_path / "old", "BertForSequenceClassification", **HEADS[kind])}
        space = {"method": [name for name in METHODS if name not in ("dfr", "gate", "inlp", "leace")], "pairing": 1}
        small |= {"space": space, "model.hold": 0.01, "model.lr": 0.03, "model.epochs": 4, "model.critic_hidden": 4}
    else:
        options = {"duties": tmp_path / "duties.json"} if start == "duties" else {"swaps": "gender"}
        small |= {"encoder.model": str(tiny_model(tmp_path / "bert", "BertModel")), "model.batch_size": 64}
        small |= {"search.max_configurations": 3, "search.folds": 2}
    sensitive = [] if start == "no sensitive column" else ["sex"]
    PEOPLE[["text", LABELS[kind], "author", "split", *sensitive]].to_csv(path := tmp_path / "rows.csv", index=False)
    draft = fairsearch.init(path, tmp_path / "rows.yaml", text="text", label=LABELS[kind], kind=kind, **options)

    results = search(draft.path, small)
    assert not [each.error for each in results.configurations if each.error]
    best = next(each for each in results.ranked() if "pairing" in each.params)
    assert best.validation["performance"] > results.facts["constant"]
    model = fairsearch.export_model(results, tmp_path / "model", id=best.id)
    found = fairsearch.audit(PEOPLE.query("split == 'test'"), model=model, sensitive="sex", swaps="gender")
    assert found.scores["performance"] == pytest.approx(best.test["performance"], abs=0.01)
    assert found.scores["fairness"] == pytest.approx(best.test["fairness"], abs=0.01 if sensitive else 2)
    assert ("act.md" in (model / "README.md").read_text()) == (start == "duties")
