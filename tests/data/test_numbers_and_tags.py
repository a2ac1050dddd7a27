"""The same numbers and tags, as different programs write them."""

import json
from itertools import combinations

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

import fairsearch
from fairsearch import InputError
from fairsearch.tables.numbers import read_numbers
from fairsearch.tables.rows import TableRows
from fairsearch.tables.tags import TagReader

NAMES = ["fees", "late post", "rude staff", "size"]
SETS = [list(tags) for size in range(4) for tags in combinations(NAMES, size)] * 8
GROUPS = ["F"] * 60 + ["M"] * 60
GIVEN = [[tag for tag in tags if tag != "fees" or group == "M"] for tags, group in zip(SETS, GROUPS, strict=True)]
PRINTED = {
    "pipes": "|".join,
    "commas": ", ".join,
    "lines": "\n".join,
    "two separators": lambda tags: ("; " if len(tags) == 3 else "|").join(tags),
    "sharepoint": lambda tags: ";#".join(["", *tags, ""]),
    "python": str,
    "tuple": lambda tags: str(tuple(tags)),
    "set": lambda tags: str(set(tags)),
    "json": json.dumps,
    "numpy": lambda tags: str(np.array(tags)),
    "numpy's repr": lambda tags: repr(np.array(tags, object)),
    "numpy's strings": lambda tags: str(list(np.array(tags))),
    "r": lambda tags: f"c({json.dumps(tags)[1:-1]})" if tags else "character(0)",
    "postgres": lambda tags: "{" + ",".join(f'"{tag}"' if " " in tag else tag for tag in tags) + "}",
    "spark": lambda tags: f"[{', '.join(tags)}]",
    "label studio": lambda tags: json.dumps({"choices": tags}) if len(tags) > 1 else "".join(tags),
    "objects": lambda tags: str([{"id": 3, "name": tag} for tag in tags]),
    "flags by name": lambda tags: {name: name in tags for name in NAMES},
}
FLAGS = {
    "list": list,
    "python": str,
    "floats": lambda flags: str(np.array(flags, float)),
    "booleans": lambda flags: str(np.array(flags, bool)),
    "digits": lambda flags: "".join(map(str, flags)),
}


def audit_tags(labels, predictions, **options):
    table = pd.DataFrame({"tags": labels, "prediction": predictions, "sex": GROUPS})
    return fairsearch.audit(table, label="tags", kind="tags", sensitive="sex", **options).scores


def assert_right(scores):
    """One tag of four is never found for women, which is 28 of 224 tags."""
    assert (scores["performance"], scores["fairness"]) == pytest.approx((100 * 2 * 196 / (224 + 196), 50))


@pytest.mark.parametrize("form", PRINTED)
def test_tags_are_the_same_however_either_column_is_printed(form):
    write = PRINTED[form]
    reader = TagReader(TableRows({"path": pd.DataFrame({"tags": map(write, SETS)})}, []), "tags")
    assert list(map(sorted, reader.read(reader.separator() or "|"))) == SETS
    assert_right(audit_tags(map(write, SETS), GIVEN))
    assert_right(audit_tags(map(";".join, SETS), map(write, GIVEN)))


@pytest.mark.parametrize("form", FLAGS)
def test_a_0_or_1_for_each_tag(form):
    labels, given = ([FLAGS[form]([int(name in tags) for name in NAMES]) for tags in each] for each in (SETS, GIVEN))
    assert_right(audit_tags(labels, given))
    assert audit_tags(labels, given, positive="0")["fairness"] == 0


def test_predictions_may_have_any_separator_since_the_tags_are_known():
    assert_right(audit_tags(SETS, map(" + ".join, GIVEN)))


def test_commas_in_brackets_are_part_of_a_tag():
    labels, given = ([", ".join(f"{tag} (a, b)" for tag in tags) for tags in each] for each in (SETS, GIVEN))
    assert_right(audit_tags(labels, given))


def test_each_file_names_its_own_codes(tmp_path):
    for at, names in ((0, NAMES), (60, NAMES[::-1])):
        codes = datasets.List(datasets.ClassLabel(names=names))
        part = {"tags": SETS[at : at + 60], "prediction": GIVEN[at : at + 60], "sex": GROUPS[at : at + 60]}
        table = datasets.Dataset.from_dict(part).cast_column("tags", codes).cast_column("prediction", codes)
        table.to_parquet(tmp_path / f"{at}.parquet")
    assert_right(fairsearch.audit(tmp_path / "*.parquet", label="tags", kind="tags", sensitive="sex").scores)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda tags: str(tags)[:20], "cut off"),
        (lambda tags: ", ".join(tags).replace("rude staff", "rude, slow staff"), "'rude' and 'slow staff' are never"),
        (lambda tags: json.dumps(json.dumps(tags)), "cut off or damaged"),
        ("/".join, "'/' between its tags"),
        ("、".join, "'、' between its tags"),
        (lambda tags: [0.9 if name in tags else 0.1 for name in NAMES], "probabilities"),
        (lambda tags: [0] * (len(tags) + 2), "where most have"),
        (lambda tags: json.dumps({"a": tags, "b": []}), "cannot tell the tags"),
    ],
)
def test_what_is_plainly_no_tag_is_refused(write, message):
    with pytest.raises(InputError, match=message):
        audit_tags(map(write, SETS), GIVEN)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("$44,900.00 ; ($1,200.50) ; -$3 ; $ - ; 7", [44900, -1200.5, -3, 0, 7]),
        ("$44,900 ; $950", [44900, 950]),
        ("1.654,50 € ; 1.654 € ; 12,5- €", [1654.5, 1654, -12.5]),
        ("1.654 ; 2.000.000", [1654, 2e6]),
        ("1,654 ; 2.5 ; 1,23,456", [1654, 2.5, 123456]),
        ("1,654 ; 2,5", [1.654, 2.5]),
        ("1.654 ; 2.370", [1.654, 2.37]),
        ("1.654 ; 2", [1.654, 2]),
        ("CHF 1'200.5 ; 1\u202f200 ; '-4 ; 1E+03", [1200.5, 1200, -4, 1000]),
        ("80% ; 7,5 % ; 0", [0.8, 0.075, 0]),
        ("5'11 ; 1 2 ; 45k ; inf ; 1e999 ; 1-2 ; -", [np.nan] * 7),
    ],
)
def test_a_column_shows_its_own_marks_and_unit(cells, numbers):
    np.testing.assert_allclose(read_numbers(cells.split(" ; "), "pay", str), numbers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("pay,sex\n950,F\n1.370,M\n", "line 3: the point in '1.370' may mark thousands"),
        ("pay;sex\n2.105;F\n1.654;M\n", "line 2: the point"),
        ("pay;sex\n950;F\n1,654;M\n", "line 3: the comma"),
        ("pay,sex\n$5,F\n£5,M\n", "one unit"),
        ("pay,sex\n80%,F\n75,M\n", "one unit"),
    ],
)
def test_numbers_that_can_be_read_in_two_ways_are_refused(content, message, tmp_path):
    (tmp_path / "pay.csv").write_text(content)
    rows = TableRows({"path": tmp_path / "pay.csv"}, [])
    with pytest.raises(InputError, match=message):
        rows.numbers(rows.texts("pay"), "pay")


def salaries(*extremes):
    pay = np.random.default_rng(0).lognormal(11, 0.4, 120).round()
    table = pd.DataFrame({"text": [f"role number {row}" for row in range(120)], "pay": pay, "sex": GROUPS})
    table["prediction"] = pay - 9000 * (table["sex"] == "F")
    table.loc[: len(extremes) - 1, "pay"] = extremes
    return table


@pytest.mark.parametrize("extremes", [[2_400_000], [9_999_999] * 6, [3e6, -2e6, 5e6]], ids=str)
def test_a_few_rows_that_make_the_deviation_are_refused_by_audits_and_searches(extremes):
    assert fairsearch.audit(salaries(), label="pay", kind="number", sensitive="sex", require="fairness>=90").unmet
    with pytest.raises(InputError, match="any model would look fair"):
        fairsearch.audit(salaries(*extremes), label="pay", kind="number", sensitive="sex")
    data = {"path": salaries(*extremes), "text": "text", "sensitive": "sex"}
    with pytest.raises(InputError, match="any model would look fair"):
        fairsearch.plan({"data": data | {"label": {"column": "pay", "kind": "number"}}})


def test_a_row_that_makes_only_its_slices_deviation_gives_that_slice_no_pass():
    rest = pd.concat([salaries().assign(pay=lambda table: 9 * table["pay"], site="large")] * 3)
    table = pd.concat([salaries(2_400_000).assign(site="small"), rest.assign(prediction=rest["pay"])])
    table.loc[table["pay"] == 2_400_000, "prediction"] = 2_400_000
    found = fairsearch.audit(table, label="pay", kind="number", sensitive="sex", by="site", require="fairness>=90")
    assert {name: each.verdict.outcome for name, each in found.by.items()} == {"large": "pass", "small": "fail"}


def test_predictions_in_another_unit_are_named():
    table = salaries().assign(prediction=lambda table: table["pay"] / 1000)
    assert "different units" in fairsearch.audit(table, label="pay", kind="number", sensitive="sex").warnings[0]


def test_init_takes_money_for_a_number(tmp_path):
    salaries().assign(pay=lambda table: table["pay"].map("${:,.2f}".format)).to_csv(tmp_path / "pay.csv")
    written = fairsearch.init(tmp_path / "pay.csv", tmp_path / "pay.yaml", label="pay").path.read_text()
    assert yaml.safe_load(written)["data"]["label"] == {"column": "pay", "kind": "number"}


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ('Your role,Your pay,Your sex\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}",{}\n', ""),
        ("Your role,Your pay,Your sex\n", ""),
        (",Open-Ended Response,Response\n", ""),
        ("", 'Total,"8,000,000",\nAverage:,5.5,\n'),
        ("", "120,8000000,Total\n"),
    ],
)
def test_further_headers_and_totals_are_no_rows(above, below, tmp_path, caplog):
    table = salaries()[["text", "pay", "sex"]].sample(frac=1, random_state=0)
    (tmp_path / "pay.csv").write_text(f"text,pay,sex\n{above}{table.to_csv(index=False, header=False)}{below}")
    assert TableRows({"path": tmp_path / "pay.csv"}, ["pay"]).texts("text") == table["text"].tolist()
    assert "skipped line" in caplog.text


@pytest.mark.parametrize("row", ["Total,5,F", "a role,unpaid,F", "a role,NA,X"])
def test_a_first_row_that_is_only_unusual_stays(row, tmp_path):
    rest = salaries()[["text", "pay", "sex"]].to_csv(index=False, header=False)
    (tmp_path / "pay.csv").write_text(f"text,pay,sex\n{row}\n{rest}")
    assert len(TableRows({"path": tmp_path / "pay.csv"}, [])) == 121


def test_a_last_row_of_the_class_average_stays(tmp_path):
    (tmp_path / "rows.csv").write_text("grade,score\naverage,1\ngood,2\naverage,3\n")
    assert len(TableRows({"path": tmp_path / "rows.csv"}, [])) == 3


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    salaries().set_index(["sex", "text"]).to_excel(tmp_path / "pay.xlsx")
    assert TableRows({"path": tmp_path / "pay.xlsx"}, []).texts("sex") == GROUPS


def test_formulas_without_results_are_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (["pay", "prediction"], [1, "=A2"], [2, "=A3"]):
        book.active.append(row)
    book.save(tmp_path / "pay.xlsx")
    assert TableRows({"path": tmp_path / "pay.xlsx"}, ["pay"]).texts("pay") == ["1", "2"]
    with pytest.raises(InputError, match="'prediction' has formulas whose results were not saved"):
        TableRows({"path": tmp_path / "pay.xlsx"}, ["prediction"])
