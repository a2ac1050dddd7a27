"""Impact ratios without true labels, each attribute alone, and the harms that a gap in recall does not show."""

import json

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio, false_positive_rate_difference
from scipy.stats.contingency import relative_risk
from support import search, toy_rows, write_search

import fairsearch
from fairsearch import InputError
from fairsearch.report.audit_page import audit_page
from fairsearch.report.audit_terminal import terminal_audit
from fairsearch.report.grid import plain_text

RACES = ["Hispanic", "White", "Black", "Pacific", "Asian", "Native", "Several"]
# The two worked examples of New York City's rules under Local Law 144 (6 RCNY 5-301), by sex and then by RACES.
APPLICANTS = [[205, 412, 226, 87, 321, 24, 115], [190, 385, 164, 32, 295, 17, 98]]
SELECTED = [[90, 215, 95, 37, 167, 11, 52], [82, 197, 75, 15, 135, 7, 44]]
PRINTED = [[84.1, 100, 80.6, 81.5, 99.7, 87.8, 86.6], [82.7, 98.1, 87.6, 89.8, 87.7, 78.9, 86.0]]
SCORED = [[16, 20, 20, 4, 12, 8, 12], [12, 20, 12, 4, 12, 8, 8]]
ABOVE = [[12, 7, 10, 3, 7, 5, 6], [6, 8, 6, 2, 3, 5, 4]]


def decisions(applicants, selected, unknown=(0, 0)):
    rows = [
        (sex, race, int(row < chosen))
        for sex, sizes, counts in zip(("Male", "Female"), applicants, selected, strict=True)
        for race, size, chosen in zip(RACES, sizes, counts, strict=True)
        for row in range(size)
    ]
    rows += [(None, None, int(row < unknown[1])) for row in range(unknown[0])]
    return pd.DataFrame(rows, columns=["sex", "race", "prediction"])


def ratios(audit):
    return {line["group"]: line["impact_ratio"] for line in audit["groups"]}


def test_one_command_gives_the_three_tables_of_the_hiring_rule(cli, tmp_path):
    decisions(APPLICANTS, SELECTED, (250, 120)).to_csv(tmp_path / "hires.csv", index=False)
    command = "audit", "hires.csv", "--sensitive", "sex", "--sensitive", "race", "--each", "--format", "json"
    found = json.loads(cli(*command, "--require", "impact_ratio>=80", status=1).stdout)
    printed = {
        f"{sex} & {race}": PRINTED[s][r] for s, sex in enumerate(("Male", "Female")) for r, race in enumerate(RACES)
    }
    assert ratios(found) == pytest.approx(printed, abs=0.051)
    assert ratios(found["attributes"]["sex"]) == pytest.approx({"Male": 100, "Female": 97.9}, abs=0.051)
    by_race = ratios(found["attributes"]["race"])
    assert [by_race[race] for race in RACES[1:]] == pytest.approx([100, 84, 85, 95, 85, 87], abs=0.51)
    assert (found["unknown_group_rows"], found["performance"], "accuracy" in found) == (250, None, False)
    assert [each["outcome"] for each in found["requirements"]] == ["pass", "pass", "fail"]
    assert any("Under 2% of the rows are" in each and "'Female & Native'" in each for each in found["warnings"])

    without_small = json.loads(cli(*command, "--require", "impact_ratio>=80", "--min-cell", "2%").stdout)
    assert without_small["impact_ratio"] == pytest.approx(80.6, abs=0.051)
    assert {"group": "Female & Native", "rows": 17, "selected": 7}.items() <= without_small["groups"][3].items()


def test_scoring_rates_are_the_shares_above_the_median():
    table = decisions(SCORED, ABOVE, (15, 7))
    table["fit"] = 40 + 30 * table.pop("prediction") + np.arange(len(table)) % 10
    table.loc[len(table) - 1, "fit"] = 55  # The median itself, which is not above it.
    found = fairsearch.audit(table, score="fit", threshold="median", sensitive=["sex", "race"], each=True).to_json()
    assert found["score"] == {"positive": "1", "threshold": 55}
    assert found["left_out"]["groups"][0]["selected"] == 7
    assert ratios(found["attributes"]["sex"])["Female"] == pytest.approx(82, abs=0.51)
    by_race = ratios(found["attributes"]["race"])
    assert [by_race[race] for race in RACES] == pytest.approx([100, 58, 78, 97, 65, 97, 78], abs=0.51)
    men, women = ([ratios(found)[f"{sex} & {race}"] for race in RACES] for sex in ("Male", "Female"))
    assert men + women == pytest.approx([100, 47, 67, 100, 78, 83, 67, 67, 53, 67, 67, 33, 83, 67], abs=0.51)


def selecting(**groups):
    rows = [(group, int(row < chosen)) for group, (chosen, size) in groups.items() for row in range(size)]
    return pd.DataFrame(rows, columns=["sex", "prediction"])


def test_the_ratio_and_its_interval_agree_with_fairlearn_and_scipy():
    table = selecting(F=(50, 1000), M=(200, 1000))
    found = fairsearch.audit(table, sensitive="sex", require="impact_ratio>=80")
    expected = demographic_parity_ratio(table.prediction, table.prediction, sensitive_features=table.sex)
    assert (found.scores["fairness"], found.verdict.outcome) == (pytest.approx(100 * expected), "fail")
    ends = relative_risk(50, 1000, 200, 1000).confidence_interval()
    assert found.intervals["impact_ratio"] == pytest.approx([100 * ends.low, 100 * ends.high], abs=0.3)
    assert "ratio 25.0" in audit_page(found, "hires")


def test_a_difference_that_passes_under_four_fifths_is_pointed_out():
    table = selecting(F=(5, 100), M=(20, 100)).replace({"prediction": {0: "rejected", 1: "hired"}})
    found = fairsearch.audit(table, sensitive="sex", fairness="demographic_parity", require="fairness>=80")
    assert found.verdict.outcome == "pass"
    assert "given 'hired' at 25% of another's rate, which is under four fifths" in found.warnings[0]
    with pytest.raises(InputError, match=r"which class is being selected\? Name it with --positive"):
        fairsearch.audit(table, sensitive="sex")
    with pytest.raises(InputError, match="tpr_gap needs true labels"):
        fairsearch.audit(table, sensitive="sex", fairness="tpr_gap")


def test_a_small_group_that_is_plainly_shut_out_does_not_pass_for_being_small():
    table = selecting(F=(500, 1000), M=(500, 1000), X=(0, 30))
    found = fairsearch.audit(table, sensitive="sex", min_cell="2%", require="impact_ratio>=80")
    assert (found.scores["impact_ratio"], found.verdict.outcome) == (100, "unknown")
    table = selecting(F=(10_000, 20_000), M=(10_000, 20_000), X=(400, 700))  # It differs, but not enough to matter.
    assert fairsearch.audit(table, sensitive="sex", min_cell="2%", require="impact_ratio>=80").verdict.outcome == "pass"


def test_without_a_label_each_model_stands_alone_and_fairness_must_be_named():
    table = selecting(F=(0, 100), M=(0, 100)).assign(other=np.repeat([1, 2, 0, 1, 0], [25, 25, 50, 50, 50]))
    options = {"sensitive": "sex", "fairness": "demographic_parity"}
    together = fairsearch.audit(table, prediction=["prediction", "other"], **options).models["other"]
    assert together.scores["fairness"] == pytest.approx(100 - 25 * np.sqrt(2 / 3))
    with pytest.raises(InputError, match="`fairness` cannot be the gap in recall"):
        fairsearch.audit(table, sensitive="sex", require="fairness>=90")


def test_a_dozen_overlapping_identity_columns_are_audited_one_by_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(1 * (rng.random((3000, 12)) < 0.2), columns=[f"identity {each}" for each in range(12)])
    table["y"] = rng.integers(2, size=3000)
    table["prediction"] = np.where(table["identity 7"] * rng.random(3000) > 0.5, 1, table.y)
    found = fairsearch.audit(table, label="y", sensitive=list(table)[:12], each=True, require="fairness>=90")
    assert list(found.to_json()["attributes"]) == list(table)[:12]
    assert [reason.split(":")[0] for reason in found.unmet] == ["fairness>=90 is not met for 'identity 7'"]
    assert found.scores == found.attributes["identity 7"].scores
    table["identity 7"] = 0
    found = fairsearch.audit(table, label="y", sensitive=list(table)[4:8], each=True, require="fairness>=90")
    assert [each.verdict.outcome for each in found.attributes.values()] == ["pass", "pass", "pass", "unknown"]


def test_a_search_judges_each_attribute_and_can_aim_at_the_ratio(tmp_path):
    rows = [row | {"region": "NS"[index % 2]} for index, row in enumerate(toy_rows())]
    changes = {"data.sensitive": ["gender", "region"], "select.each": True, "select.where": "fairness>=10"}
    changes |= {"select.fairness": "impact_ratio", "select.positive": "surgeon", "search.seeds": 1}
    changes |= {"space": {"method": "soft_gap", "beta": [0, 10], "lr": 0.03}, "select.min_gain": 0}
    results = search(write_search(tmp_path, rows), changes)
    plain, penalised = sorted(results.best_by("beta"), key=lambda each: each.params["beta"])
    assert penalised.validation["impact_ratio"] > plain.validation["impact_ratio"] + 20
    model = fairsearch.export_model(results, tmp_path / "model")
    audited = fairsearch.audit(pd.DataFrame(rows).query("split == 'validation'"), model=model, each=True)
    expected = [each.scores["fairness"] for each in (audited, *audited.attributes.values())]
    assert [finding.value for finding in results.verdict.findings[:3]] == pytest.approx(expected)


def test_errors_of_another_size_and_false_tags_are_warned_of_and_can_be_required():
    rng, women = np.random.default_rng(0), np.arange(600) % 2 == 0
    pay, has = rng.normal(50, 10, 600), rng.random((600, 2)) < 0.5
    given = has | np.outer(women, [True, False])
    table = pd.DataFrame({"g": women, "pay": pay, "guess": pay + rng.normal(size=600) * np.where(women, 5, 0.5)})
    table["tags"], table["given"] = (["|".join(np.array(["a", "b"])[row]) for row in each] for each in (has, given))
    for options, harm in (
        ({"label": "pay", "prediction": "guess", "kind": "number"}, "error_gap"),
        ({"label": "tags", "prediction": "given", "kind": "tags"}, "fpr_gap"),
    ):
        found = fairsearch.audit(table, sensitive="g", require="fairness>=85", **options)
        assert (found.verdict.outcome, harm in found.warnings[-1]) == ("pass", True)
        gated = fairsearch.audit(table, sensitive="g", require=f"{harm}>=85", confidence=0.95, **options)
        assert (gated.verdict.outcome, np.ptp(gated.intervals[harm]) > 0.1) == ("fail", True)
    gaps = [false_positive_rate_difference(has[:, tag], given[:, tag], sensitive_features=women) for tag in (0, 1)]
    assert found.scores["fpr_gap"] == pytest.approx(100 - 100 * np.sqrt(np.mean(np.square(gaps))))


@pytest.mark.parametrize(("lift", "outcome"), [(0, "pass"), (0.2, "fail")])
def test_calibration_compares_outcomes_at_an_equal_score_whatever_the_groups_base_rates(lift, outcome):
    rng, g = np.random.default_rng(0), np.arange(20_000) % 2
    score = 0.8 * rng.beta(2 + g, 3 - g)
    table = pd.DataFrame({"g": g, "s": score, "y": 1 * (rng.random(20_000) < score + lift * g)})
    found = fairsearch.audit(table, label="y", score="s", sensitive="g", require="calibration_gap>=90", confidence=0.95)
    assert (found.verdict.outcome, found.scores["calibration_gap"]) == (outcome, pytest.approx(100 - 100 * lift, abs=2))


def test_a_comparison_has_each_models_groups_and_names_those_that_got_worse():
    table = pd.DataFrame({"y": np.arange(300) % 2, "g": np.repeat(list("ABC"), 100)})
    table["old"], table["new"] = (
        table.y.where((table.g != group) | (table.index % 4 > 0), 1 - table.y) for group in "AB"
    )
    found = fairsearch.audit(table, label="y", sensitive="g", prediction=["old", "new"])
    assert found.to_json()["differences"][0]["worse"] == {"B": -25}
    shown = plain_text(terminal_audit(found))
    assert "With new in place of old, accuracy falls for 'B' (-25.0)." in shown
    assert " ".join(shown.split()).count("A ratio of 80") == 2


def test_a_table_without_a_comparable_cell_is_unknown_and_briefly_so():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": (y := rng.integers(300, size=3000)), "g": rng.integers(40, size=3000), "prediction": y})
    found = fairsearch.audit(table, label="y", sensitive="g", require="fairness>=90")
    assert (found.verdict.outcome, len(plain_text(terminal_audit(found))) < 5000) == ("unknown", True)
