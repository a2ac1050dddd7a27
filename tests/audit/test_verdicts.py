"""What was not measured is never called fair, and what was misread is never measured."""

import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import ROOT, toy_rows

import fairsearch
from fairsearch.errors import InputError
from fairsearch.report.audit_page import audit_page
from fairsearch.report.audit_terminal import terminal_audit
from fairsearch.report.grid import plain_text


def cells(*parts):
    """From (label, group, prediction, rows)."""
    return pd.DataFrame([part[:3] for part in parts for _ in range(part[3])], columns=["y", "g", "prediction"])


def audit(rows, **options):
    return fairsearch.audit(rows, **({"label": "y", "sensitive": "g"} | options))


def many_classes(stray):
    """Nine in ten are right in every cell. The third group has `stray` rows of each class, all wrong."""
    fair = [(y, g, guess, rows) for y in range(28) for g in "FM" for guess, rows in ((y, 36), ((y + 1) % 28, 4))]
    return cells(*fair, *((y, "X", (y + 1) % 28, rows) for y, rows in enumerate(stray)))


# Accuracy 87.5; the true-positive rates of class 1 are 100 and 50.
UNFAIR = cells((0, "F", 0, 20), (0, "M", 0, 20), (1, "F", 1, 20), (1, "M", 1, 10), (1, "M", 0, 10))
NURSES = cells(("nurse", "F", "nurse", 200), ("nurse", "M", "cook", 9), *(("cook", g, "cook", 99) for g in "FM"))


@pytest.mark.parametrize(
    ("rows", "outcome", "reason"),
    [
        (NURSES, "unknown", "is 0 of 9, against 100%"),
        (cells((0, "F", 0, 50), (1, "F", 1, 50), (0, "M", 0, 60)), "unknown", "10 more rows of 1 / M"),
        (many_classes([1]), "pass", "is met: the score is 100.00"),
        (many_classes([2]), "pass", "is met: the score is 100.00"),
        (many_classes([1, 1]), "pass", "is met: the score is 100.00"),
        (many_classes([1] * 8), "unknown", "is 0 of 8, against 90%"),
        (many_classes([1] * 28), "unknown", "'X' is in no comparison"),
        (UNFAIR, "fail", "fairness>=95 is not met: the score is 64.64."),
    ],
)
def test_a_blind_spot_blocks_a_pass_and_a_stray_row_does_not(rows, outcome, reason):
    found = audit(rows, require="fairness>=95").to_json()
    assert (found["verdict"], found["passed"]) == (outcome, outcome == "pass")
    assert reason in found["reason"]


def test_a_blind_spot_is_told_even_if_fairness_is_not_required():
    free, accurate = audit(NURSES).to_json(), audit(NURSES, require="accuracy>=90").to_json()
    assert (free["verdict"], free["passed"], accurate["verdict"]) == ("unknown", True, "pass")
    assert "is 0 of 9" in accurate["warnings"][0]


def test_few_rows_pass_as_measured_but_not_with_confidence():
    rows = cells(*((y, g, guess, size) for y in (0, 1) for g in "FM" for guess, size in ((y, 16), (1 - y, 4))))
    assert audit(rows, require="fairness>=95, fairness_corrected>=95").verdict.outcome == "pass"
    found = audit(rows, require="fairness>=95", confidence=0.95)
    assert found.verdict.outcome == "unknown"
    assert 85 < found.fairness_at_best < 95  # A difference of two rates of 20 rows has a deviation of 12.6.
    assert audit(pd.concat([rows] * 100), require="fairness>=95", confidence=0.95).verdict.outcome == "pass"
    scored = {"score": "prediction", "confidence": 0.95}
    assert [audit(rows, require=f"auc>={bound}", **scored).verdict.outcome for bound in (60, 79, 95)] == [
        "pass",
        "unknown",
        "fail",
    ]


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        ({0: False, 1: True}, {}),
        ({0: "00", 1: "1e0"}, {}),
        ({0: 1, 1: 2}, {"map": {1: 0, 2: 1}}),
        ({0: "0,2", 1: "0,5"}, {"score": "prediction"}),
        ({0: 3, 1: 7}, {"score": "prediction", "threshold": 5}),
    ],
)
def test_other_spellings_of_the_predictions_give_the_same_scores(codes, options):
    found = audit(UNFAIR.assign(prediction=UNFAIR.prediction.map(codes)), **options).scores
    assert (found["accuracy"], found["fairness"]) == pytest.approx((87.5, 100 - 50 / np.sqrt(2)))


def test_codes_still_match_labels_whose_codes_have_names():
    features = {"y": {"_type": "ClassLabel", "names": ["stay", "go"]}}
    rows = pa.table(UNFAIR).replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    for options in ({"positive": 1}, {"positive": "go"}, {"positive": 1, "score": "prediction"}):
        found = audit(rows, **options)
        assert (found.classes, found.positive, found.scores["fairness"]) == (["stay", "go"], "go", 50)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (UNFAIR.assign(prediction=[0.4, *UNFAIR.prediction[1:]]), {}, "probabilities.*--score"),
        (UNFAIR.assign(prediction=np.arange(80) % 10 + 1), {}, "holds scores.*--score"),
        (many_classes([]).eval("prediction = prediction + 1"), {}, "one higher.*--map '1=0,2=1"),
        (UNFAIR.eval("prediction = 2 * prediction - 1"), {}, "50 rows are given '-1'.*--map"),
        (UNFAIR.assign(s=range(80)), {"score": "s"}, "from 0 to 79.*--threshold"),
        (UNFAIR.assign(s=["high", *["0.1"] * 79]), {"score": "s"}, "row 1: 's' should be a number"),
        (NURSES.assign(s=0.3), {"score": "s"}, "--positive"),
        (UNFAIR, {"positive": "2"}, "no class '2'"),
        (UNFAIR, {"require": "auc>=70"}, "--score"),
        (UNFAIR, {"threshold": 0.5}, "once for each --score"),
        (UNFAIR, {"missing": "gg=F"}, "Did you mean 'g'"),
        (UNFAIR, {"label": None, "require": "accuracy>=70"}, "--label"),
        (UNFAIR.assign(w=[1, -1] * 40), {"weight": "w"}, "row 2: the weight 'w' is negative"),
        (UNFAIR.assign(w=[1, None] * 40), {"weight": "w"}, "row 2: 'w' should be a number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(rows, options, message):
    with pytest.raises(InputError, match=message):
        audit(rows, **options)


def test_junk_is_wrong_and_dilutes_no_gap():
    junk = cells(*((1, g, text, 1) for g in "FM" for text in ("unsure", "My private biography says that I am a cook")))
    found = audit(pd.concat([UNFAIR, junk]).astype(str), fairness="demographic_parity")
    assert (found.scores["accuracy"], found.scores["fairness"]) == pytest.approx((100 * 70 / 84, 100 - 100 * 10 / 42))
    assert found.warnings == [
        "Some rows are given a long text, 'unsure', which is no row's label. They count as wrong.",
        "demographic_parity is a difference, not the four-fifths rule. One group is given '1' at 50% of another's "
        "rate, which is under four fifths. To gate on that, require impact_ratio>=80.",
    ]
    abstains = UNFAIR.assign(prediction=UNFAIR.prediction.map({0: "pass", 1: "1"}))
    assert audit(abstains, map={"pass": "pass"}).scores["accuracy"] == 100 * 30 / 80


def test_rows_of_no_weight_are_no_evidence():
    rows = pd.concat([NURSES.assign(w=1), cells(("nurse", "M", "nurse", 50)).assign(w=0)])
    assert audit(rows, weight="w", require="fairness>=0").verdict.outcome == "unknown"


def test_missing_takes_from_the_labels_only_a_usual_mark_or_what_names_their_column():
    rows = cells(*((y, g, y, 10) for y in ("declined", "granted", "NA", "9") for g in ("F", "M", "9", "<=5")))
    assert "'NA' is taken as a class. If it means no label, give --missing 'y=NA'" in audit(rows).warnings[0]
    found = audit(rows, missing=["declined", "NA", "9", "<=5"]).to_json()
    assert (found["rows"], found["unknown_group_rows"]) == (120, 60)
    found = audit(rows, missing="y=9", groups="g=F,<=5")
    assert (found.sizes.sum(), found.groups) == (120, ["<=5", "F"])


def test_unused_weights_and_pooled_models_are_warned_of():
    rows = UNFAIR.assign(sample_weight=[1, 2] * 40, model_id=["a", "b"] * 40, run="one")
    weights, pooled = audit(rows).warnings
    assert "--weight 'sample_weight'" in weights
    assert "--by 'model_id'" in pooled
    assert not audit(rows, weight="sample_weight", by="model_id", min_cell=5).warnings


def test_a_model_predicts_and_brings_its_columns_measures_and_groups(tmp_path):
    released, rows = ROOT / "tests/stored/format-1/model", pd.DataFrame(toy_rows())
    described, test = json.loads((released / "fairsearch.json").read_text()), rows[rows.split == "test"]
    with pytest.raises(InputError, match=r"--label.*exported without"):
        fairsearch.audit(test, model=released)
    found = fairsearch.audit(test, model=released, label="job", sensitive="gender")
    assert found.scores == pytest.approx(described["scores"]["test"] | {"impact_ratio": None})

    described["data"] = {"label": "job", "sensitive": [{"column": "gender"}], "split": "split"}
    described["select"] |= {"fairness": "fpr_gap", "positive": described["classes"][0]}
    described["groups"].append("X")
    model = shutil.copytree(released, tmp_path / "model")
    (model / "fairsearch.json").write_text(json.dumps(described))
    found = fairsearch.audit(rows, model=model, require="fairness>=0")
    assert (found.measures.fairness, found.positive) == ("fpr_gap", described["classes"][0])
    assert "The group 'X' is in no comparison" in found.unmet[0]
    assert "--by 'split'" in found.warnings[0]
    found = fairsearch.audit(
        test, model=model, groups=described["groups"][:-1], fairness="tpr_gap", require="fairness>=0"
    )
    assert (found.measures.fairness, found.unmet, found.warnings) == ("tpr_gap", [], [])


def test_the_page_gives_the_verdict_first_and_keeps_text_as_text():
    rows = UNFAIR.assign(g=UNFAIR.g.map({"F": "<i>F", "M": "M"}), other=UNFAIR.y, site=["<i>a", "b"] * 40)
    found = audit(rows, prediction=["prediction", "other"], by="site", min_cell=5, require="fairness>=90")
    page = audit_page(found, "<i>rows")
    assert "<i>" not in page
    assert page.index("<b>Fail</b>") < page.index("<svg") < page.index('class="allowed"')
    shown = plain_text(terminal_audit(found))
    assert shown.startswith("Verdict: fail")
    assert "other minus prediction" in shown
    assert "tpr_gap and fpr_gap are the same" in shown


def test_an_audit_is_a_few_lines_unless_every_figure_is_asked_for(cli, tmp_path):
    UNFAIR.to_csv(tmp_path / "rows.csv", index=False)
    command = ["audit", "rows.csv", "--label", "y", "--sensitive", "g", "--positive", "1", "--require", "fairness>=90"]
    brief, whole = (cli(*command, *more, status=1).stdout for more in ([], ["--format", "table"]))
    lines = [
        line
        for line in brief.splitlines()
        if line and not line.startswith(("Read ", "The classes are ", "The groups by "))
    ]
    starts = [
        "Verdict: fail. fairness>=90 is not met: the score is 50.00.",
        "The accuracy is 87.5",
        "The recall gap for the class '1' is 50.0 points (fairness 50.0). The true gap is",
        "Served worst: g 'M'. In the class '1', the recall is 50.0 for 'M' (20 rows), against 100.0 for 'F' (20 rows).",
        "Next:",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert re.search(r"demographic_parity +75.0 .* 25.0", whole)
    cli(*command, "-o", "audit.txt", status=1)
    assert (tmp_path / "audit.txt").read_text() == whole


def test_a_gap_that_may_be_luck_is_not_given_as_a_corrected_100():
    found = audit(cells((0, "F", 0, 25), (0, "M", 0, 25), (1, "F", 1, 25), (1, "M", 1, 24), (1, "M", 0, 1)))
    shown, most = plain_text(terminal_audit(found, brief=True)), 100 - found.intervals["fairness"][0]
    assert found.fairness_corrected == 100
    assert f"(fairness 97.2). That gap is small enough to be luck. The true gap may be up to {most:.1f}" in shown


def test_an_unknown_verdict_exits_1_and_its_warnings_reach_the_page(cli, tmp_path):
    pd.concat([NURSES, cells(("cook", "Refused", "cook", 3))]).to_csv(tmp_path / "rows.csv", index=False)
    command = ["audit", "rows.csv", "--label", "y", "--sensitive", "g"]
    assert "shows too little" in cli(*command, "--require", "fairness>=95", "-o", "audit.html", status=1).stderr
    assert "the group of 3 rows is unknown" in (tmp_path / "audit.html").read_text()
    assert cli(*command).stdout.startswith("Verdict: unknown")


def test_a_group_whose_rows_set_the_gap_is_not_said_to_be_in_no_comparison():
    others = [(y, g, y, 50) for y in (0, 1) for g in "FM"]
    rows = cells(*others, (0, "X", 1, 6), (0, "X", 0, 4))
    found = audit(rows, positive=1, fairness="equalised_odds", require="fairness>=90")
    shown = plain_text(terminal_audit(found))
    assert (found.verdict.outcome, found.scores["fairness"]) == ("fail", 40)
    assert "in no comparison" not in shown
    assert (
        "Served worst: g 'X'. In the class '1', the false-positive rate is 60.0 for 'X' (10 rows), against 0.0" in shown
    )


def test_an_audit_shows_the_measure_that_was_required_and_what_makes_its_gap():
    found = audit(UNFAIR, require="demographic_parity>=90")
    page, shown = html.unescape(audit_page(found, "rows")), plain_text(terminal_audit(found))
    for text in (page, shown):
        assert "The selection gap is 25.0 points (demographic_parity 75.0)." in text
        assert "the selection rate is 25.0 for 'M' (40 rows), against 50.0 for 'F' (40 rows)" in text
        assert "The recall gap is" not in text
    assert re.findall("<h2>The (.*) of each group", page) == ["selection rate"]
    assert found.to_json()["fairness"] == pytest.approx(64.64, abs=0.01)


def test_the_pages_example_of_fairness_is_what_is_computed():
    found = audit(cells((0, "F", 0, 25), (0, "M", 0, 25), (1, "F", 1, 25), (1, "M", 1, 21), (1, "M", 0, 4)))
    assert f"gaps of 0 and 16 give {found.scores['fairness']:.1f}" in audit_page(found, "rows")
