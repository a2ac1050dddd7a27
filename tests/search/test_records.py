"""The ledger's records: what is checked when they are read, and what older and newer versions wrote."""

import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT, search

import fairsearch
from benchmarks.made_up import add, made_up
from fairsearch.errors import InputError
from fairsearch.search.identity import Identity
from fairsearch.search.ledger import Ledger

STORED = ROOT / "tests/stored/format-1"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def edit(paths, change):
    for path in paths:
        change(values := json.loads(path.read_text()))
        path.write_text(json.dumps(values))


@pytest.mark.parametrize("name", ["toy", "policies"])
def test_the_plain_views_are_what_was_stored(name):
    folder = STORED / "runs" / name
    results, header = fairsearch.load_results(folder), json.loads((folder / "search.json").read_text())
    assert results.facts == header["facts"]
    assert results.settings["data"].items() >= header["settings"]["data"].items()
    written = [each for path in folder.glob("ledger/packs/*") for each in json.loads(path.read_text())["trainings"]]
    trainings = Ledger.open(folder).trainings
    assert [trainings[each["id"], each["seed"], each["until"]].to_json() for each in written] == written


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("toy", {"data.split": None}, r"the data \(.*\) changed"),
        ("toy", {"demonic.rows": 100}, "the demonic model 'default'"),
        ("toy", {"model.epochs": 15}, "model.epochs of wfc was 12 and is now 15"),
        ("toy", {"model.method": "adv"}, "model.method was 'wfc' and is now 'adv'"),
        ("policies", {"data.folds": 4}, r"the data \(.*\) changed"),
        ("policies", {"select.metric": "auc"}, "select.metric was 'f1'"),
    ],
    ids=str,
)
def test_an_identity_in_the_old_keys_still_refuses_changes(name, changes, message, stored):
    with pytest.raises(InputError, match=message):
        search(stored / f"{name}.yaml", changes)


def test_the_old_keys_of_an_encoder_a_corpus_and_an_odd_name():
    name = "it's \\ (odd)"
    old = {"the encoder (its model or revision)": "e", "the corpus": "c", "encoder.pooling": "cls"}
    found = Identity.model_validate(old | {f"the demonic model {name!r} (its rows, width or seed)": "d"})
    assert found == Identity(settings={"encoder.pooling": "cls"}, encoder="e", corpus="c", demonic={name: "d"})


def test_a_fingerprint_stays_binding_after_its_source_has_left_the_file(stored):
    search(stored / "toy.yaml", {"space.method": ["ce"]})
    with pytest.raises(InputError, match="the demonic model 'default'"):
        search(stored / "toy.yaml", {"demonic.rows": 100})


@pytest.mark.parametrize(
    ("pattern", "change"),
    [
        ("packs/5*", lambda found: found["trainings"][0]["result"].pop("counts")),
        ("packs/5*", lambda found: found["trainings"][0]["result"].update(validation="high")),
        ("rounds/*", lambda found: found["packs"][0].update(seed="first")),
        ("progress.json", lambda found: found.pop("seconds")),
        ("assessment.json", lambda found: found["search"].pop("noise_floor")),
    ],
)
def test_json_of_the_wrong_shape_is_damage_that_the_next_tune_mends(pattern, change, stored):
    (path,) = stored.glob(f"runs/toy/ledger/{pattern}")
    edit([path], change)
    assert (
        f"Damaged and left out: ledger/{pattern.rstrip('*')}"
        in fairsearch.load_results(stored / "runs/toy").warnings[-1]
    )
    search(stored / "toy.yaml")
    assert not fairsearch.load_results(stored / "runs/toy").warnings


def test_a_missing_setting_gets_its_default_and_an_unknown_one_is_not_written_over(stored):
    headers = list(stored.glob("runs/toy/**/search.json"))
    edit(headers, lambda header: header["settings"]["select"].pop("utopia"))
    assert fairsearch.load_results(stored / "runs/toy").settings["select"]["utopia"] == "trials"
    edit(headers, lambda header: header["settings"]["select"].update(novelty=1))
    with pytest.raises(InputError, match=r"newer fairsearch.*settings\.select: unknown key 'novelty'"):
        search(stored / "toy.yaml")


def test_cautions_about_the_winner_are_told_from_those_about_the_data(tmp_path):
    ledger = made_up(tmp_path, facts={"warnings": ["One.", "Two."]})
    add(ledger, 0, [(80, 99)], hits=[[100, 40], [100, 40], [0, 0]])
    add(ledger, 1, [(90, 60)], method="ce", hits=[[100, 100], [100, 85], [0, 0]])
    cautions = fairsearch.load_results(tmp_path).cautions
    about_winner = [each.text for each in cautions if each.about_winner]
    assert ["'surgeon'" in about_winner[0], "fairer only by serving" in about_winner[1]] == [True, True]
    assert [each.text for each in cautions if not each.about_winner] == ["One.", "Two."]


def test_reports_and_exports_need_no_torch_no_ray_and_nothing_that_the_folder_names(stored):
    (stored / "trap.py").write_text("raise SystemExit('imported')")
    for path in stored.glob("runs/**/*.json"):
        text = path.read_text()
        for name in ("wfc", "grid", "keyword"):
            text = text.replace(f'"{name}"', '"trap:Class"')
        path.write_text(text)
    code = """
import sys, fairsearch
for folder in ("runs/toy", "runs/policies"):
    assert all("trap:Class" in fairsearch.render_report(folder, format=each) for each in ("table", "json", "html"))
    assert "trap:Class" in fairsearch.export(folder)
assert not {"torch", "ray"} & set(sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code], cwd=stored, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_plain_view_follows_the_records_after_it_was_read():
    entry = fairsearch.load_results(STORED / "runs/toy").best
    assert "search" not in entry.details
    entry.search = "toy"
    assert entry.details["search"] == "toy"
