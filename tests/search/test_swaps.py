"""Searches with swaps: what is recorded is what an exported model does, and it takes part in the choice."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import search
from tiny_models import tiny_model

import fairsearch
from fairsearch import InputError
from fairsearch.metrics.rows import Rows
from fairsearch.report.formats import render
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.selection.harms import served, worse_served
from fairsearch.search.classify.selection.ranking import places

LABELS = {"class": "job", "number": {"column": "pay", "kind": "number"}, "tags": {"column": "skills", "kind": "tags"}}


def biographies(size=700):
    """The pronoun tells much of the job, and so do the other words."""
    rng = np.random.default_rng(0)
    surgeon = rng.random(size) < 0.5
    male = surgeon ^ (rng.random(size) < 0.2)
    words = np.array([["nurse", "ward", "day"], ["surgeon", "knee", "night"]])
    own = words[1 * (surgeon[:, None] ^ (rng.random((size, 3)) < 0.25)), np.arange(3)]
    pronouns = np.where(np.arange(size) % 10, np.where(male, "He", "She"), "The")
    return pd.DataFrame(
        {
            "text": [
                f"{who} is {' '.join(rest)} {row}" for row, (who, rest) in enumerate(zip(pronouns, own, strict=True))
            ],
            "job": np.where(surgeon, "surgeon", "nurse"),
            "pay": 50 + 10 * surgeon + rng.normal(size=size),
            "skills": np.where(surgeon, "cut|sew", np.where(np.arange(size) % 2, "care", "care|sew")),
            "sex": np.where(male, "M", "F"),
            "split": np.where(np.arange(size) % 7 < 2, "test", "train"),
        }
    )


TABLE = biographies()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swaps")
    TABLE.to_csv(folder / "bios.csv", index=False)
    data = {"path": str(folder / "bios.csv"), "text": "text", "label": "job", "sensitive": "sex", "split": "split"}
    return {
        "name": "swaps",
        "data": data,
        "encoder": {"model": str(tiny_model(folder / "bert", "BertModel"))},
        "swaps": "gender",
        "model": {"standardise": True, "lr": 0.05, "epochs": 6, "eval_every": 6, "n_d": 10},
        "space": {"method": "ce", "hidden_layers": 0, "pairing": 3},
        "search": {"seeds": 1, "folds": 2},
        "select": {"min_cell": 3, "min_gain": 0, "finalists": 1},
    }


def by_hand(results, entry, folder):
    """Of the exported model, on the test rows."""
    model = fairsearch.load_model(fairsearch.export_model(results, folder, id=entry.id))
    texts = TABLE.query("split == 'test'").text.tolist()
    named = [row for row, text in enumerate(texts) if not text.startswith("The")]
    swapped = [("She" if texts[row].startswith("He") else "He") + texts[row][texts[row].index(" ") :] for row in named]
    before, after = (np.array(model.predict(each).labels, object) for each in (texts, swapped))
    if isinstance(before[0], float):
        return 100 * np.mean(abs(before[named] - after) <= 0.2 * before.astype(float).std())
    return 100 * np.mean([one == other for one, other in zip(before[named], after, strict=True)])


@pytest.mark.parametrize("kind", LABELS)
def test_pairing_wins_and_its_consistency_is_the_exported_models(kind, file, tmp_path):
    results = search(file, {"data.label": LABELS[kind]}, runs=tmp_path)
    best, baseline = results.best, results.baseline
    assert (best.params["pairing"], baseline.params.get("pairing")) == (3, None)
    assert 100 - best.test["consistency"] < (100 - baseline.test["consistency"]) / 2
    for entry in (best, baseline):
        assert entry.test["consistency"] == pytest.approx(by_hand(results, entry, tmp_path / entry.id), abs=0.6)
        own = [*(results.utopia[name] - entry.validation[name] for name in results.utopia)]
        assert entry.validation["dto"] == pytest.approx(np.linalg.norm([*own, 100 - entry.validation["consistency"]]))
    low, high = best.details["intervals"]["test"]["consistency"]
    assert low < best.test["consistency"] <= high
    assert (
        f"180 test texts that name someone, naming someone else changes {100 - best.test['consistency']:.1f}%"
        in render(results, "html")
    )
    assert "Its consistency on test" in (tmp_path / best.id / "README.md").read_text()


@pytest.fixture(scope="module")
def staged(file, tmp_path_factory):
    later = {"encoder.finetune": {"layers": 1, "lr": 0.001, "epochs": 1, "leaders": 2, "distil": False}}
    later |= {"select.ensemble": 2, "select.adjust": True, "select.where": "consistency>=50"}
    space = [
        {"method": "balanced", "hidden_layers": 0, "pairing": [0, 3]},
        {"method": "gate", "hidden_layers": 1, "hidden": 4, "pairing": 1},
    ]
    return search(file | {"space": space}, later, runs=tmp_path_factory.mktemp("runs"))


def test_every_stage_records_what_it_ships(staged, tmp_path):
    assert None not in [entry.validation["consistency"] for entry in staged.configurations]
    for origin, entry in {
        entry.origin: entry for entry in staged.configurations if entry.params["method"] != "gate"
    }.items():
        assert entry.test["consistency"] == pytest.approx(by_hand(staged, entry, tmp_path / origin.name), abs=0.6)
    tuned = {entry.params.get("pairing"): entry for entry in staged.configurations if entry.origin.name == "TUNED"}
    assert tuned[3].validation["consistency"] > 90


def test_one_network_learns_its_teachers_consistency_too(file, tmp_path):
    tuning = {"layers": 1, "lr": 0.003, "epochs": 3, "leaders": 1, "distil": True}
    # With weaker pairing, rounding decides how consistent the teacher gets.
    changes = {"encoder.finetune": tuning, "model.epochs": 1, "model.n_d": 1, "space.pairing": 30}
    results = search(file, changes, runs=tmp_path)
    assert results.best.origin.name == "DISTILLED"
    assert results.best.test["consistency"] == pytest.approx(by_hand(results, results.best, tmp_path / "m"), abs=0.6)
    assert results.best.test["consistency"] > 90
    teacher = results.find(results.best.params["distils"])
    assert results.best.test["consistency"] == pytest.approx(teacher.test["consistency"], abs=3)
    assert results.best.test["consistency"] > results.baseline.test["consistency"] + 10


@pytest.mark.parametrize(("gain", "cost", "wins"), [(1, 0, True), (1, 0.1, False), (0.2, -1, False)])
def test_a_shift_wins_only_if_it_gains_clearly_and_costs_no_consistency(gain, cost, wins, staged):
    plain, shifted = (
        next(each for each in staged.ranked() if each.origin.name == name) for name in ("FROZEN", "SHIFTED")
    )
    scores = plain.validation | {"dto": 5, "consistency": 95}
    plain = replace(plain, validation=scores, eligible=True)
    shifted = replace(shifted, validation=scores | {"dto": 5 - gain, "consistency": 95 - cost}, eligible=True)
    results: ClassifyResults = replace(staged, configurations=[plain, shifted], baseline=None, aims=[])
    order = places(results)
    assert (order[id(shifted)] < order[id(plain)]) == wins


def test_a_group_or_a_named_people_that_is_served_much_worse_is_found(staged):
    labels, groups = np.ones(200, int), np.arange(200) % 2
    winner = 1 * ~np.isin(np.arange(200), [*range(0, 40, 2), 1, 3])
    rows = {"test": Rows.of_classes(labels, groups, n_classes=2, n_groups=2)}
    named = {"test": {"Sikh": list(range(40)), "Hindu": [0, 2, 4], "gay": list(range(100, 200))}}
    found = worse_served(*(served(rows, {"test": each[None]}, named) for each in (winner, labels)), staged.header.facts)
    assert [(each.who, each.named, each.part, each.rows, each.winner) for each in found] == [
        ("Sikh", True, "surgeon", 40, 45),
        ("F", False, "surgeon", 100, 80),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"swaps": None}, "pairing needs words to swap"),
        ({"swaps": None, "space": {}, "select": {"where": "consistency>=90"}}, "consistency needs words to swap"),
        ({"swaps": "religion"}, "only 0 validation texts hold a word of religion"),
        ({"swaps": "gendre"}, "Did you mean 'gender'"),
    ],
)
def test_what_cannot_be_swapped_is_refused_before_any_work(change, message, file, tmp_path):
    with pytest.raises(InputError, match=message):
        search(file | change, runs=tmp_path)
    assert not (tmp_path / "swaps").exists()


def test_a_search_that_has_run_refuses_other_words(file, tmp_path):
    (own := tmp_path / "own.yaml").write_text("sets: {own: [he, she]}")
    search(file | {"swaps": str(own)}, {"select.finalists": 0}, runs=tmp_path)
    own.write_text("sets: {own: [[he, she], [day, night]]}")
    with pytest.raises(InputError, match=r"swaps \(the sets or their words\) changed"):
        search(file | {"swaps": str(own)}, runs=tmp_path)
