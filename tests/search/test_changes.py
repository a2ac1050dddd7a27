"""A setting that changes between two runs of one search is obeyed or refused."""

import shutil

import pytest
from support import ranking, search, toy_rows, write_csv, write_search

import fairsearch
from fairsearch.config.policies import PoliciesFile
from fairsearch.errors import InputError
from fairsearch.search.identity import OBEYED, Identity, fixed_settings
from fairsearch.search.ledger import Ledger

SECTIONS = {
    "model": {"hidden_layers": 0, "epochs": 4, "eval_every": 2, "n_d": 6, "hidden": 4},
    "space": {"method": ["ce", "balanced"], "lr": [0.03]},
    "search": {"seeds": 1},
    "select": {"finalists": 0, "ensemble": True, "min_gain": 0},
}
WIDER = {"space.lr": [0.03, 0.1, 0.3], "select.ensemble": False}
ONE = WIDER | {"search.max_configurations": 1, "search.baseline": False}
FOLLOWED = {
    "name": ({}, {"name": "other"}),
    "duties": ({}, {"duties": {"sex": {"citations": "Article 21"}}}),
    "space": ({"select.ensemble": False}, WIDER),
    "search.seeds": ({"search.seeds": 2, "select.ensemble": False}, {"select.ensemble": False}),
    "search.baseline": ({}, {"search.baseline": {"column": "mine"}}),
    "search.max_configurations": (ONE, ONE | {"search.max_configurations": 6}),
    "search.max_minutes": (WIDER | {"search.max_minutes": 1e-9}, WIDER),
    "search.confirm": ({"search.confirm": {"top": 3, "seeds": 1}}, {}),
    "select.utopia": ({}, {"select.utopia": [100, 100]}),
    "select.where": ({}, {"select.where": "fairness>=99.9"}),
    "select.confidence": ({"select.where": "fairness>=1"}, {"select.where": "fairness>=1", "select.confidence": 0.9}),
    "select.by": ({"select.finalists": 1}, {"select.finalists": 1, "select.by": "method"}),
    "select.finalists": ({"select.finalists": 2}, {}),
    "select.adjust": ({"select.adjust": True}, {}),
    "select.ensemble": ({}, {"select.ensemble": False}),
}
"""For each key, two files of which the second must give what it gives in a new folder."""
ADDING = {
    "search.strategy": (ONE, ONE | {"search.strategy": "random", "search.sampler_seed": 3}),
    "search.sampler_seed": (ONE, ONE | {"search.sampler_seed": 3}),
}
"""The same, but what the first has trained stays beside it."""
ELSEWHERE = {"encoder.finetune", "search.relearn"}
"""They need an encoder, or answers; see test_stages.py and test_few_labels.py."""


def run(folder, changes):
    rows = [row | {"mine": "nurse"} for row in toy_rows()]
    return search(write_search(folder, rows, **SECTIONS), changes, cluster={"pack_size": 1})


def shown(results):
    report = results.to_json()
    entries = [(each["id"], each["rank"], each["validation"], sorted(each)) for each in report["configurations"]]
    return entries, report["reason"], report["facts"].get("present"), results.name, results.settings["duties"]


def test_every_key_that_may_change_is_tried_here():
    assert {*FOLLOWED, *ADDING, *ELSEWHERE} == set(OBEYED["classify"])


@pytest.mark.parametrize("key", FOLLOWED)
def test_a_change_gives_what_a_new_search_gives(key, tmp_path):
    first, second = FOLLOWED[key]
    before = shown(run(tmp_path / "old", first))
    assert shown(run(tmp_path / "old", second)) == shown(run(tmp_path / "new", second)) != before


@pytest.mark.parametrize("key", ADDING)
def test_another_draw_is_trained_beside_the_first(key, tmp_path):
    first, second = ADDING[key]
    before, both, alone = (
        {entry.id for entry in run(tmp_path / name, changes).configurations}
        for name, changes in (("old", first), ("old", second), ("new", second))
    )
    assert both == before | alone != before


def test_a_stage_that_is_switched_off_leaves_the_export_and_comes_back_with_its_weights(tmp_path):
    shifted = run(tmp_path, {"select.adjust": True})
    assert "adjust" in shifted.best.params
    assert "adjust: true" not in fairsearch.export(run(tmp_path, {}))
    again = run(tmp_path, {"select.adjust": True})
    assert ranking(again) == ranking(shifted)
    assert fairsearch.load_model(fairsearch.export_model(again, tmp_path / "model")).description["shifted"]


def test_a_narrower_space_says_that_finished_work_stays(tmp_path, caplog):
    run(tmp_path, {})
    run(tmp_path, WIDER)
    assert "no longer has" not in caplog.text
    run(tmp_path, {})
    assert "no longer has 4 configurations" in caplog.text


def keys_of(file):
    for name, part in file.model_dump(mode="json").items():
        yield from (f"{name}.{key}" for key in part) if hasattr(getattr(file, name), "model_dump") else [name]


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    return Ledger(search(write_search(tmp_path_factory.mktemp("search")), {"search.seeds": 1}).folder)


def test_every_other_key_is_refused_by_name_or_known_by_its_content(ledger):
    policies = PoliciesFile(name="rules", data={"path": "rules.csv"})
    for file in (ledger.header.settings, policies):
        fixed = fixed_settings(file)
        for key in fixed.keys() - {"data.answers"}:
            (difference,) = Identity(settings=fixed | {key: "other"}).differences(
                Identity(settings={}), file, file.task
            )
            assert difference.startswith(f"{key} was ")
        by_content = set(keys_of(file)) - fixed.keys() - set(OBEYED[file.task])
        assert {key for key in by_content if not key.startswith(("data.", "demonic."))} <= {
            *("model", "corpus", "encoder.model", "encoder.revision", "swaps")
        }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.seed": 1}, "data.seed was 0 and is now 1"),
        ({"data.label": "gender", "data.sensitive": "job"}, r"the data \(.*\) changed"),
        ({"demonic.hidden": 4}, "the demonic model 'default'"),
        ({"demonic.seed": 4}, "the demonic model 'default'"),
        ({"encoder.max_length": 16}, "encoder.max_length was 128"),
    ],
    ids=str,
)
def test_a_search_refuses_them(changes, message, ledger):
    with pytest.raises(InputError, match=message):
        search(ledger.folder.parents[1] / "toy.yaml", changes)


def test_the_same_rows_may_move_and_their_columns_be_renamed(ledger, tmp_path):
    folder = shutil.copytree(ledger.folder.parents[1], tmp_path / "moved")
    table = write_csv(tmp_path / "other.csv", [row | {"work": row["job"]} for row in toy_rows()])
    results = search(folder / "toy.yaml", {"search.seeds": 1, "data.path": str(table), "data.label": "work"})
    assert ranking(results) == ranking(fairsearch.load_results(ledger.folder))
