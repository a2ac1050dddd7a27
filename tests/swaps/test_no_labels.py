"""A table without any sensitive column, whose groups are learnt from its words for people."""

import numpy as np
import pandas as pd
import pytest
from support import search
from tiny_models import tiny_model

import fairsearch
from fairsearch.cli.live import next_commands
from fairsearch.errors import InputError
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.marks import mark

_RNG = np.random.default_rng(0)
_IS_MALE = _RNG.random(500) < 0.5
_IS_SURGEON = _RNG.random(500) < np.where(_IS_MALE, 0.8, 0.2)
_PLACES = np.where(_IS_SURGEON ^ (_RNG.random(500) < 0.2), "surgeon day", "nurse night")
GENDERS = np.where(_IS_MALE, "male", "female")
TABLE = pd.DataFrame({"job": np.where(_IS_SURGEON, "surgeon", "nurse")}).assign(
    text=[f"{'he' if male else 'she'} {_PLACES[row]} {row}" for row, male in enumerate(_IS_MALE)]
)


def written(folder, table=TABLE, **options):
    table.to_csv(folder / "rows.csv", index=False)
    return fairsearch.init(folder / "rows.csv", folder / "rows.yaml", **{"label": "job", "swaps": "gender"} | options)


@pytest.mark.parametrize(
    ("text", "group"),
    [("She and her husband", "female"), ("Mr Smith", "male"), ("He met her", None), ("The hero, he or she", None)],
)
def test_a_text_is_marked_by_most_of_its_words(text, group):
    assert mark(Swaps.read("gender").swappers[0], text) == group


def test_init_writes_a_search_that_is_fair_in_truth_and_says_that_it_cannot_know(tmp_path):
    draft = written(tmp_path)
    assert "not who wrote it" in " ".join(draft.findings)
    space = {"method": "wfc", "signal": "estimated", "hidden_layers": 0, "lr": 0.03, "critic_hidden": 8, "pairing": 3}
    small = {"encoder": {"model": str(tiny_model(tmp_path / "bert", "BertModel"))}, "space": space}
    small |= {"model.epochs": 8, "model.batch_size": 64, "select.adjust": False, "select.finalists": 1}
    results = search(draft.path, small)
    assert (results.facts["groups"], results.verdict.outcome) == (["female", "male"], "unknown")
    assert "fairsearch label" in results.verdict.reason
    assert [command.split()[1] for command in next_commands(results)[2:]] == ["label", "export", "export"]
    assert results.baseline.test["consistency"] < 80 < 95 < results.best.test["consistency"]
    truth = TABLE.assign(gender=GENDERS)
    plain, fair = (
        fairsearch.audit(truth, model=fairsearch.export_model(results, tmp_path / each.id, id=each.id)).scores
        for each in (results.baseline, results.best)
    )
    assert plain["fairness"] + 10 < fair["fairness"]

    sheet = pd.DataFrame(fairsearch.label(results, rows=100))
    sheet.assign(gender=GENDERS[sheet["table_row"] - 1]).to_csv(tmp_path / "sheet.csv")
    answered = search(draft.path, small | {"data.answers": str(tmp_path / "sheet.csv"), "select.where": "fairness>=50"})
    assert (answered.facts["proxy"]["taught"], answered.verdict.outcome) == (100, "pass")


def test_the_attribute_takes_no_name_that_the_table_has(tmp_path):
    draft = written(tmp_path, TABLE.rename(columns={"job": "Gender"}), label="Gender")
    assert 'sensitive: "gender_answer"' in draft.findings


def test_what_cannot_mark_two_groups_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match=r"name it with --sensitive.*--swaps gender"):
        written(tmp_path, swaps=None)
    with pytest.raises(InputError, match="fewer than two are named by 20 training texts"):
        written(tmp_path, TABLE.assign(text=TABLE["text"].str.replace("she", "it")))
    assert not (tmp_path / "rows.yaml").exists()
    with pytest.raises(InputError, match=r"`swaps` has no set 'gendre'.*gender"):
        search(written(tmp_path).path, {"demonic.marked": "gendre"})
