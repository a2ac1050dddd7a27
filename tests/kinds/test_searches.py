"""Numbers, tags, continuous attributes and several encoders, from `init` to `audit`."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.metrics import f1_score, r2_score
from support import Spy, ranking, search

import fairsearch
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.document import parse_value
from fairsearch.config.files import open_search
from fairsearch.errors import InputError
from fairsearch.report.audit_page import audit_page
from fairsearch.search.classify.jobs import Encode
from fairsearch.search.classify.task import ClassifyTask
from fairsearch.serving.pyfunc import Pyfunc
from fairsearch.tables.synthetic import generate

LINEAR = {"hidden_layers": 0, "standardise": True, "lr": 0.03, "epochs": 8, "eval_every": 8, "n_d": 8}
SECTIONS = {
    "model": LINEAR | {"batch_size": 256, "schedule": "linear"},
    "space": [
        {"method": "soft_gap", "beta": [2, 10]},
        {"method": "wfc", "critic_hidden": 4, "independence": "conditional", "signal": "hard_label"},
    ],
    "demonic": {"hidden": 4},
    "search": {"seeds": 1, "folds": 2},
    "select": {"adjust": True, "ensemble": True, "finalists": 1},
}
AGE = {"column": "age", "continuous": True}
NUMBER, TAGS = {"column": "score", "kind": "number"}, {"column": "topics", "kind": "tags"}
KINDS = {"number": (NUMBER, "old"), "tags": (TAGS, "old"), "age": ("ill", AGE), "number by age": (NUMBER, AGE)}


def people(rows=2400):
    """The vectors show age plainly, and every target noisily. All targets rise with age."""
    rng = np.random.default_rng(0)
    age = rng.uniform(18, 80, rows).round()
    hidden = rng.normal(size=(rows, 3)) + (age[:, None] - 49) / 25
    vectors = np.column_stack([hidden + rng.normal(size=(rows, 3)), age / 20 + 0.1 * rng.normal(size=rows)])
    return pd.DataFrame(
        {
            "embedding": vectors.round(4).tolist(),
            "age": age,
            "old": np.where(age > 49, "yes", "no"),
            "ill": np.where(hidden[:, 0] > 0, "ill", "well"),
            "score": (1000 + 50 * hidden[:, 0]).round(2),
            "topics": [";".join(np.array(["work", "home", "art"])[row > [0, 0.3, 0.6]]) for row in hidden],
            "split": np.resize(["train", "validation", "test"], rows),
        }
    )


PEOPLE = people()
TEST = PEOPLE.query("split == 'test'")


def file_for(kind, table=PEOPLE):
    label, sensitive = KINDS[kind]
    data = {"path": table, "embedding": "embedding", "label": label, "sensitive": sensitive, "split": "split"}
    return SECTIONS | {"name": "people", "data": data}


def recorded(entry):
    return pytest.approx({name: value for name, value in entry.test.items() if name != "dto"}, abs=1e-3)


@pytest.fixture(scope="module", params=KINDS)
def searched(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    results = search(file_for(request.param), runs=folder)
    return request.param, results, fairsearch.load_model(fairsearch.export_model(results, folder / "model"))


def test_the_winner_halves_the_gap_and_is_no_constant(searched):
    _, results, _ = searched
    best, plain, constant = results.best.test, results.baseline.test, results.facts["constant"]
    assert 100 - best["fairness"] < (100 - plain["fairness"]) / 2
    assert best["performance"] - constant > 0.4 * (plain["performance"] - constant)
    low, high = results.best.details["intervals"]["test"]["performance"]
    assert low < best["performance"] < high < low + 15


def test_the_exported_model_gives_the_recorded_scores(searched):
    kind, results, model = searched
    found = fairsearch.audit(TEST, model=model)
    assert found.scores == recorded(results.best)
    assert "Audit of" in audit_page(found, "rows")
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["rows"] == len(TEST)
    (columns,) = fairsearch.predict(model, TEST[["embedding"]])
    assert Pyfunc(model).predict(TEST[["embedding"]], {"probabilities": False}).tolist() == columns["prediction"]
    if kind.startswith("number"):
        assert list(columns) == ["prediction"]
        assert 100 * r2_score(TEST.score, columns["prediction"]) == pytest.approx(found.scores["r2"], abs=1e-3)
    if kind == "tags":
        given, truth = (
            pd.Series(each).str.get_dummies(";")[["art", "home", "work"]]
            for each in (columns["prediction"], TEST.topics)
        )
        assert 100 * f1_score(truth, given, average="micro") == pytest.approx(found.scores["micro_f1"])
        assert (np.array(columns["probability_art"]) > 0.5).tolist() == (given["art"] == 1).tolist()


def test_reports_speak_of_the_kind_and_an_exported_file_trains_it_again(searched, tmp_path):
    kind, results, _ = searched
    reopened = fairsearch.load_results(results.folder)
    page = fairsearch.render_report(reopened, format="html")
    assert (", by age. Each point" in page, "R²" in page, "micro F1" in page) == (
        "age" in kind,
        "number" in kind,
        kind == "tags",
    )
    exported = parse_value(fairsearch.export(reopened, id=results.baseline.id), "exported")
    again = search(exported, {"data.path": PEOPLE}, runs=tmp_path)
    assert again.configurations[0].test["performance"] == pytest.approx(results.baseline.test["performance"], abs=0.1)


def test_the_test_split_sets_no_scale_range_tag_or_place(searched, tmp_path):
    kind, results, _ = searched
    other, tested = PEOPLE.copy(), PEOPLE.split == "test"
    other.loc[tested, ["age", "score"]] *= 1.5
    other.loc[tested, "topics"] = "art;home;new"
    assert [each[:3] for each in ranking(search(file_for(kind, other), runs=tmp_path))] == [
        each[:3] for each in ranking(results)
    ]


def test_a_model_that_predicts_next_to_nothing_collapses_and_the_present_one_is_shown(tmp_path):
    changes = {"space": {"method": "ce", "weight_decay": [0.0, 300]}, "search.baseline": {"column": "mine"}}
    table = PEOPLE.assign(mine=PEOPLE.score + 20)
    results = search(file_for("number", table), changes | {"select.adjust": False}, runs=tmp_path)
    flat = next(each for each in results.configurations if each.params["weight_decay"])
    assert (flat.status, flat.validation["fairness"] > results.best.validation["fairness"]) == ("collapsed", True)
    assert results.facts["present"]["test"]["r2"] == pytest.approx(100 * r2_score(TEST.score, TEST.score + 20))


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("age", {"space": {"method": "gate"}, "model.hidden_layers": 1}, "gate has a layer for each group"),
        ("number", {"select.performance": "accuracy"}, "accuracy is not for kind: number; take r2"),
        ("number", {"select.where": "lowest_recall>=50"}, "no score 'lowest_recall'"),
        ("age", {"select.fairness": "conditional_gap"}, "not for kind: class"),
        ("age", {"select.each": True}, "needs labelled groups or bins"),
        ("age", {"select.fairness": "impact_ratio"}, "needs the class that is being selected"),
        ("age", {"data.sensitive": [AGE, AGE | {"column": "score"}]}, "only one attribute of an intersection"),
        ("age", {"data.sensitive": {"column": "old", "continuous": True}}, "too few to be continuous"),
        ("number", {"data.label": {"column": "ill", "kind": "number"}}, "row 1: 'ill' should be a number"),
        ("tags", {"data.label": TAGS | {"column": "one"}}, "has 1 tag when cut at"),
        ("number", {"space": {"encoder": ["a", "b"]}}, "needs data.text"),
    ],
)
def test_what_does_not_suit_a_kind_is_refused_before_training(kind, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        search(file_for(kind, PEOPLE.assign(one="tag")), changes, runs=tmp_path, pool=(spy := Spy()))
    assert spy.jobs == []


@pytest.mark.parametrize(
    "write",
    [
        lambda tags: tags,
        json.dumps,
        str,
        lambda tags: str(np.array(tags)),
        " | ".join,
        lambda tags: ", ".join(tags).upper(),
    ],
)
def test_tags_are_read_from_lists_printed_lists_and_text(write):
    table = TEST.assign(prediction=np.roll(TEST.topics, 1))
    options = {"label": "topics", "kind": "tags", "sensitive": "old"}
    written = {
        name: [write(list(filter(None, cell.split(";")))) for cell in table[name]] for name in ("topics", "prediction")
    }
    assert fairsearch.audit(table.assign(**written), **options).scores == fairsearch.audit(table, **options).scores


@pytest.mark.parametrize(
    ("label", "kind", "written", "said"),
    [
        ("score", None, NUMBER, "is a regression"),
        ("topics", None, TAGS, "3 tags"),
        ("stars", None, "stars", "a class or a number? It is taken as 9 classes"),
        ("stars", "number", {"column": "stars", "kind": "number"}, "continuous"),
        ("city", None, "city", "continuous"),
    ],
)
def test_init_tells_the_kinds_apart_and_asks_where_it_cannot(label, kind, written, said, tmp_path):
    table = PEOPLE.assign(stars=np.resize(range(1, 10), 2400), city=np.resize(["Paris, TX", "Paris, FR"], 2400))
    table.to_parquet(tmp_path / "rows.parquet")
    draft = fairsearch.init(
        tmp_path / "rows.parquet", tmp_path / "rows.yaml", label=label, kind=kind, sensitive="age:continuous"
    )
    data = parse_value(draft.path.read_text(), "draft")["data"]
    assert (data["label"], data["sensitive"]) == (written, AGE)
    assert said in " ".join(draft.findings)
    assert ClassifyTask(open_search(draft.path, {}), ClusterFile()).file.data.kinds[1] == "continuous"


@pytest.fixture(scope="module")
def encoders(tmp_path_factory, encoder_folder):
    """An encoder and a decoder of different widths, with random weights."""
    folder, inputs = tmp_path_factory.mktemp("encoders"), ["input_ids", "attention_mask"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder_folder, model_input_names=inputs)
    sizes = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    models = {
        "bert": transformers.BertModel(transformers.BertConfig(hidden_size=16, intermediate_size=16, **sizes)),
        "gpt": transformers.GPT2Model(transformers.GPT2Config(hidden_size=24, **sizes)),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return {name: str(folder / name) for name in models}


TEXTS = pd.DataFrame(dict(zip(("text", "job", "gender"), generate("synthetic:biographies:400").columns, strict=True)))
TEXTS = TEXTS.drop_duplicates("text").assign(
    split=lambda table: np.resize(["train", "train", "validation", "test"], len(table)),
    score=lambda table: table.text.str.len(),
    topics=lambda table: table.job + np.where(table.text.str.contains("year"), "|years", ""),
)


def on_texts(label, **sections):
    data = {"path": TEXTS, "text": "text", "label": label, "sensitive": "gender", "split": "split"}
    select = SECTIONS["select"] | {"min_cell": 2, "min_gain": 0}
    return SECTIONS | {"name": "texts", "data": data, "select": select} | sections


def test_each_encoder_encodes_once_and_a_model_exports_with_its_own(encoders, tmp_path):
    file = on_texts("job", space={"method": ["wfc", "balanced"], "critic_hidden": 4, "encoder": [*encoders.values()]})
    results = search(file, {"select.by": "encoder"}, runs=tmp_path, pool=(spy := Spy()))
    encoded = [(job.settings.model, text) for job in spy.jobs if isinstance(job, Encode) for text in job.texts]
    assert len(encoded) == len(set(encoded)) == 2 * len(TEXTS)
    assert {entry.params["encoder"] for entry in results.configurations} == set(encoders.values())
    for entry in results.best_by("encoder"):
        name = entry.params["encoder"].rpartition("/")[2]
        model = fairsearch.export_model(results, tmp_path / name, id=entry.id)
        assert json.loads((model / "encoder/config.json").read_text())["model_type"].startswith(name)
        assert fairsearch.audit(TEXTS.query("split == 'test'"), model=model).scores == recorded(entry)
    fewer = search(file, {"space.encoder": [encoders["gpt"]], "search.seeds": 2}, runs=tmp_path)
    assert {
        (each.params["encoder"], each.seeds) for each in fewer.configurations if each.params["method"] == "wfc"
    } >= {(name, 2) for name in encoders.values()}


def test_a_dry_run_names_each_encoder_and_downloads_none(encoders, tmp_path):
    file = on_texts("job", space={"method": "balanced", "encoder": [encoders["gpt"], "nobody/absent"]})
    line = fairsearch.plan(file, runs=tmp_path).lines["encoder"]
    assert f"{encoders['gpt']}, with " in line
    assert "nobody/absent, still to be downloaded" in line


@pytest.mark.parametrize(("label", "name"), [(NUMBER, "gpt"), (TAGS, "bert")])
def test_the_encoder_is_trained_for_numbers_and_tags(label, name, encoders, tmp_path):
    tuning = {"layers": 1, "lr": 0.0001, "epochs": 2, "leaders": 1}
    file = on_texts(label, encoder={"finetune": tuning}, space=SECTIONS["space"][1] | {"encoder": encoders[name]})
    results = search(file, {"select.adjust": False, "select.finalists": 0, "model.epochs": 16}, runs=tmp_path)
    (tuned,) = (each for each in results.configurations if "finetune_layers" in each.params)
    assert not tuned.error
    assert tuned.validation["performance"] > results.facts["constant"] + 5
    model = fairsearch.export_model(results, tmp_path / "model", id=tuned.id)
    assert fairsearch.audit(TEXTS.query("split == 'test'"), model=model).scores == recorded(tuned)
