"""Which swaps `init` writes."""

import pandas as pd
import pytest

import fairsearch
from fairsearch import InputError
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.files import open_search

ENGLISH = [f"{'She prays with Hindus' if row % 3 else 'He met a deaf man'} on the day {row}" for row in range(45)]
ENGLISH += [f"It rains on the day {row}" for row in range(155)]
GERMAN = [f"Man sieht eine Frau am Tag {row}" for row in range(200)]


def written(folder, texts, **options):
    rows = {"text": texts, "label": ["a", "b"] * 100, "sex": ["F", "F", "M", "M"] * 50}
    pd.DataFrame(rows).to_csv(folder / "rows.csv", index=False)
    draft = fairsearch.init(folder / "rows.csv", folder / "out/rows.yaml", label="label", **options)
    file = open_search(draft.path, {}).check(ClassifyFile)
    return file.swaps, file.values_of("pairing"), " ".join(draft.findings)


def test_the_sets_that_enough_texts_hold_are_turned_on_and_pairing_is_searched(tmp_path):
    sets, weights, said = written(tmp_path, ENGLISH)
    assert (sets, len(weights)) == (["gender", "religion", "people"], 2)
    assert "stand for people: gender" in said


def test_they_can_be_chosen_or_turned_off(tmp_path):
    assert written(tmp_path, ENGLISH, swaps="gender")[0] == ["gender"]
    assert written(tmp_path, ENGLISH, swaps="none", force=True)[:2] == ([], set())
    with pytest.raises(InputError, match="Under 20 texts hold a word of --swaps age"):
        written(tmp_path, ENGLISH, swaps="age", force=True)


def test_another_language_gets_none_but_those_of_its_own_file(tmp_path):
    sets, _, said = written(tmp_path, GERMAN)
    assert (sets, "do not look English" in said) == ([], True)
    (own := tmp_path / "de.yaml").write_text("sets: {geschlecht: [Mann, Frau]}")
    assert written(tmp_path, GERMAN, swaps=own, force=True)[0] == [str(own)]
