"""Every method, for every kind of target and of attribute, with every source of groups."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from support import ranking, search
from tiny_models import tiny_model

import fairsearch
from fairsearch import InputError
from fairsearch.serving.graph import Graph
from fairsearch.training.methods import METHODS

LABELS = {"class": "job", "number": {"column": "pay", "kind": "number"}, "tags": {"column": "skills", "kind": "tags"}}
AGE = {"column": "age", "continuous": True}
ATTRIBUTES = {"groups": "sex", "continuous": AGE, "intersection": ["sex", AGE]}
SOURCES = ("labels", "demonic", "estimated")
MATRIX = [
    *product(LABELS, ("groups", "continuous"), SOURCES),
    *((kind, "intersection", source) for kind, source in zip(LABELS, SOURCES[::-1], strict=True)),
]


def people(size=900):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(size, 24)).round(3)
    male, signal = vectors[:, 4] + 0.3 * rng.normal(size=size) > 0, vectors[:, :2] + 0.4 * rng.normal(size=(size, 2))
    return pd.DataFrame(
        {
            "vector": list(vectors),
            "job": np.where(signal[:, 0] + 0.5 * male > 0.2, "surgeon", "nurse"),
            "pay": 50 + 10 * signal[:, 0] + 3 * male,
            "skills": ["|".join(np.array(["sewing", "sums"])[row]) for row in signal + 0.3 * male[:, None] > 0],
            "sex": np.where(male, "M", "F"),
            # Half of the rows share the lowest value.
            "age": np.maximum(20, 20 + 12 * (vectors[:, 5] + 0.3 * rng.normal(size=size))).round(),
            "author": np.arange(size) // 3,
        }
    )


PEOPLE = people()


def file_for(kind, attribute, source, folder):
    table = PEOPLE.copy()
    if source == "estimated":
        table.loc[table.author % 3 > 0, ["sex", "age"]] = None
    table.to_parquet(path := folder / "people.parquet")
    data = {"path": str(path), "embedding": "vector", "label": LABELS[kind], "sensitive": ATTRIBUTES[attribute]}
    has_gate = attribute == "groups" and source != "estimated"
    model = {"epochs": 2, "n_d": 12, "n_c": 1, "hidden": 24, "hidden_layers": 1, "critic_hidden": 4, "adversaries": 2}
    model |= {"lr": 0.02, "batch_size": 64, "weight_decay": 0.001, "projections": 1, "groups": source}
    return {
        "name": "matrix",
        "data": data | {"unit": "author", "holdout": 0.3},
        "demonic": {"rows": 100},
        "model": model | {"signal": "estimated" if source == "estimated" else "representation"},
        "space": {"method": [name for name in METHODS if name != "gate" or has_gate]},
        "search": {"seeds": 1, "baseline": False},
        "select": {"groups": "estimated" if source == "estimated" else "labels", "min_cell": 3, "min_gain": 0}
        | {"finalists": 1, "ensemble": 2},
    }


@pytest.mark.parametrize(("kind", "attribute", "source"), MATRIX)
def test_every_method_learns_pauses_and_ships(kind, attribute, source, tmp_path):
    file = file_for(kind, attribute, source, tmp_path)
    results = search(file, runs=tmp_path / "straight")
    trained = {each.params["method"]: each for each in results.configurations}
    assert trained.keys() >= set(file["space"]["method"])
    for name, each in trained.items():
        assert each.status == "complete", (name, each.error)
        assert each.validation["performance"] > results.facts["constant"], name
    low, high = results.best.details["intervals"]["validation"]["fairness"]
    assert 0 <= low < high <= 100

    paused = search(file, {"select.finalists": 0}, runs=tmp_path / "paused", cluster={"checkpoint_minutes": 1e-9})
    assert ranking(paused) == ranking(results)

    model = fairsearch.export_model(results, tmp_path / "model", id=trained["inlp"].id)
    loaded, vectors = fairsearch.load_model(model), np.stack(PEOPLE["vector"][:9]).astype(np.float32)
    ours = loaded.predict(vectors)
    expected = ours.probabilities if loaded.classes else np.c_[ours.labels]
    np.testing.assert_allclose(Graph(loaded, None)(torch.tensor(vectors)), expected, atol=1e-4)
    guess_from = {"embedding": "vector"} if source == "estimated" else {}
    found = fairsearch.audit(file["data"]["path"], model=model, unit="author", weight="author", **guess_from)
    assert found.scores["performance"] == pytest.approx(trained["inlp"].test["performance"], abs=12)
    assert None not in found.intervals["fairness"]
    if source == "estimated":
        sheet = fairsearch.label(results, rows=40)
        asked = PEOPLE.iloc[np.array(sheet["table_row"]) - 1]
        answers = pd.DataFrame(sheet | {column: asked[column].tolist() for column in ("sex", "age")})
        answers.to_csv(tmp_path / "sheet.csv")
        answered = search(file, {"data.answers": str(tmp_path / "sheet.csv")}, runs=tmp_path / "straight")
        assert answered.facts["labels"]["rows"]["validation"] == results.facts["labels"]["rows"]["validation"] + 40


@pytest.mark.parametrize("kind", LABELS)
def test_groups_from_another_domain_serve_every_kind(kind, tmp_path):
    file = file_for(kind, "groups", "estimated", tmp_path)
    PEOPLE.drop(columns="sex").to_parquet(file["data"]["path"])
    other = {"data": {"path": PEOPLE[:200], "embedding": "vector", "sensitive": "sex"}}
    results = search(file | {"demonic": other, "space": {"method": ["wfc", "balanced"]}}, runs=tmp_path)
    assert (results.facts["groups"], results.verdict.outcome) == (["F", "M"], "unknown")
    assert {each.status for each in results.configurations} == {"complete"}


def test_what_makes_no_sense_is_refused_before_anything_trains(tmp_path):
    file = file_for("class", "continuous", "labels", tmp_path) | {"space": {"method": "gate"}}
    with pytest.raises(InputError, match="gate has a layer for each group"):
        search(file, runs=tmp_path)
    assert not (tmp_path / "matrix").exists()


@pytest.mark.parametrize(("kind", "attribute", "source"), MATRIX[-3:])
def test_every_method_pairs_texts_and_is_measured_on_their_swaps(kind, attribute, source, tmp_path):
    file = file_for(kind, attribute, source, tmp_path)
    table, high = pd.read_parquet(file["data"]["path"]), np.stack(PEOPLE.vector)[:, :2] > 0
    words = np.where(PEOPLE.sex == "M", "he", "she"), *np.where(high, ["surgeon", "day"], ["nurse", "night"]).T
    table.assign(text=list(map(" ".join, zip(*words, map(str, table.index), strict=True)))).to_parquet(
        file["data"]["path"]
    )
    texts = {"data.text": "text", "encoder.model": str(tiny_model(tmp_path / "bert", "BertModel")), "swaps": "gender"}
    settings = {"model.pairing": 3, "model.standardise": True, "select.finalists": 0, "search.confirm": 0}
    results = search(file, texts | settings, runs=tmp_path)
    assert {each.params["method"] for each in results.configurations} >= set(file["space"]["method"])
    assert None not in [each.test["consistency"] for each in results.configurations]
    assert results.best.validation["consistency"] > 90
