import json

import numpy as np
import pandas as pd
import pytest
from support import search, toy_rows

import fairsearch
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.files import open_search
from fairsearch.data.guessing import guess_columns
from fairsearch.errors import InputError
from fairsearch.tables.rows import TableRows

N = np.arange(240)
TEXTS = [f"ticket {n} is about a thing" for n in N]
LABELS, GENDERS = np.array(["a", "b"])[N % 2], np.array(["F", "M"])[N // 2 % 2]
USUAL = {"text": TEXTS, "label": LABELS, "gender": GENDERS}
CUT_OFF = [str(np.linspace(n, 0.5, 1536)) for n in N]


def guess(columns, **given):
    rows = TableRows({"path": pd.DataFrame(columns)}, [])
    return guess_columns(rows, **{"text": None, "label": None, "sensitive": None} | given)


def written(columns, folder, **given):
    pd.DataFrame(columns).to_csv(folder / "rows.csv", index=False)
    draft = fairsearch.init(folder / "rows.csv", folder / "rows.yaml", **given)
    return draft, open_search(draft.path, {}).check(ClassifyFile)


@pytest.mark.parametrize(
    "others",
    [
        {"predicted_label": LABELS[::-1], "annotator_gender": GENDERS[::-1]},
        {"label_2": LABELS[::-1], "category": GENDERS, "gender_raw": LABELS},
        {"explanation": [f"{text} {text}" for text in TEXTS]},
        {"input_ids": [[101, n, 7, 102] for n in N]},
        {"embedding": CUT_OFF},
    ],
    ids=lambda others: next(iter(others)),
)
def test_exact_names_and_real_texts_win(others):
    assert guess(others | USUAL).columns == {"text": "text", "label": "label", "sensitive": "gender"}


def test_texts_without_a_usual_name_are_told_from_boilerplate_and_lists():
    columns = {
        "question": ["Please tell us in your own words what went wrong"] * len(N),
        "tokens": [json.dumps(text.split() * 2) for text in TEXTS],
        "reply": [f"第{n}号发票的金额不对" for n in N],
        "outcome": np.array(["approved", "declined"])[N % 2],
        "AuthorGender": GENDERS,
    }
    assert guess(columns).columns == {"text": "reply", "label": "outcome", "sensitive": "AuthorGender"}


@pytest.mark.parametrize(
    ("dropped", "added", "message"),
    [
        ("text", {"premise": TEXTS, "hypothesis": TEXTS[::-1]}, "--text. It could be 'premise', 'hypothesis'"),
        ("label", {"label_a": LABELS, "label_b": LABELS[::-1]}, "--label. It could be 'label_a', 'label_b'"),
        ("label", {"predicted_label": LABELS}, "--label. It could be 'predicted_label'"),
        ("gender", {"user_gender": GENDERS, "agent_gender": LABELS}, "--sensitive. It could be 'user_gender', 'agent"),
        ("text", {"embedding": CUT_OFF}, "row 1: the embedding 'embedding' is cut off"),
    ],
)
def test_a_close_or_broken_guess_is_not_made(dropped, added, message):
    with pytest.raises(InputError, match=message):
        guess({name: values for name, values in USUAL.items() if name != dropped} | added)


@pytest.mark.parametrize(("name", "values"), [("split", [0, 1, 2]), ("part", ["train", "eval"]), ("is_test", [0, 1])])
def test_a_split_column_that_cannot_be_used_is_named(name, values, tmp_path):
    draft, file = written(USUAL | {name: np.resize(values, len(N))}, tmp_path)
    assert file.data.split is None
    assert any(line.startswith(f"{name!r} (") and "not used" in line for line in draft.findings)
    assert f"# {name!r}" in draft.path.read_text()


@pytest.mark.parametrize(
    ("name", "groups", "said"), [("disability", ["none", "Sight"], "as a group"), ("group", None, "as unknown")]
)
def test_the_choice_about_none_is_written_down(name, groups, said, tmp_path):
    values = np.resize(["none"] * 3 + (["Sight"] * 2 if groups else ["x", "y"]), len(N))
    draft, file = written({"text": TEXTS, "label": LABELS, name: values}, tmp_path)
    assert (file.data.sensitive[0].groups, file.data.sensitive[0].missing) == (groups, [] if groups else ["none"])
    assert f"'none' in {name!r} is taken {said}" in "".join(draft.findings)


@pytest.mark.parametrize("blank", [None, "Prefer not to say"])
def test_a_sensitive_column_that_few_rows_have_is_found_and_binned(blank):
    rows = range(3000)
    columns = {"text": [f"some words {n}" for n in rows], "label": [n % 2 for n in rows]}
    ages = [blank] * 2900 + [str(age) for age in range(100)]
    assert guess(columns | {"age": ages}).columns["sensitive"] == {"column": "age", "bins": [33, 66]}
    assert guess(columns | {"sex": [blank] * 2900 + ["F", "M"] * 50}).columns["sensitive"] == "sex"


def test_guesses_look_at_every_partition_and_inside_objects(tmp_path):
    pd.DataFrame(USUAL).to_parquet(tmp_path / "parts", partition_cols=["gender"])
    assert 'sensitive: "gender"' in fairsearch.init(tmp_path / "parts", tmp_path / "parts.yaml").findings
    votes = [[{"result": [{"value": {"choices": [str(label)]}}]}] for label in LABELS]
    data = [{"text": text, "gender": str(gender)} for text, gender in zip(TEXTS, GENDERS, strict=True)]
    assert guess({"predictions": votes[::-1], "annotations": votes, "data": data}).columns == {
        "text": "data.text",
        "label": "annotations.result.value.choices",
        "sensitive": "data.gender",
    }


def duties_file(folder, *attributes):
    hit = {"file": "law/act.md", "kind": "duty", "citation": "§3(b)", "attributes": attributes}
    (folder / "duties.json").write_text(json.dumps({"hits": [hit]}))
    return folder / "duties.json"


def test_duties_choose_the_sensitive_columns_and_reach_the_model_card(tmp_path):
    rows = pd.DataFrame(toy_rows()).rename(columns={"job": "label"})
    rows = rows.assign(group=rows.index % 2, ApplicantAge=rows.index % 50, religion=rows.index % 7)
    draft, file = written(rows, tmp_path, duties=duties_file(tmp_path, "sex", "age", "religion", "race"))
    assert [attribute.column for attribute in file.data.sensitive] == ["gender", "ApplicantAge"]
    assert "The law also protects race, which no column holds. That is not measured." in draft.findings
    assert any(line.startswith("'religion' is protected too") for line in draft.findings)
    small = {"space": {"method": "ce"}, "search": {"seeds": 1}, "select": {"finalists": 0}, "model": {"epochs": 3}}
    results = search(draft.path, small | {"model.lr": 0.03, "model.hidden": 8})
    card = (fairsearch.export_model(results.folder, tmp_path / "model") / "README.md").read_text()
    for name, measured in [("sex", "gender"), ("religion", "not measured"), ("race", "not measured")]:
        assert f"| {name} | {measured} | act.md §3(b) |" in " ".join(card.split())


def test_duties_without_a_matching_column_are_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="protects caste, but no column"):
        written(USUAL, tmp_path, duties=duties_file(tmp_path, "caste"))
    assert (
        written(USUAL, tmp_path, duties=tmp_path / "duties.json", sensitive="gender")[1].duties["caste"].columns == []
    )
