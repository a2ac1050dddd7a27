"""Tables that are read and counted in several parts."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairsearch
from fairsearch.errors import InputError
from fairsearch.tables.cells import Cells
from fairsearch.tables.numbers import PlainNumbers, read_numbers
from fairsearch.tables.parts import PART, values_of
from fairsearch.tables.table import cell_text
from fairsearch.tables.tag_lists import TagLists

ROWS = PART + 500
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize(
    ("form", "place"), [("csv", f"line {ROWS + 1}"), ("jsonl", f"line {ROWS}"), ("parquet", f"row {ROWS}")]
)
def test_what_only_the_last_part_has_is_counted_and_its_place_is_named(form, place, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / f"rows.{form}"
    frame = pd.DataFrame({name: rng.choice(["a", "b"], ROWS) for name in ("label", "prediction", "group")})
    frame.loc[PART + 10 :, ["label", "group"]] = rng.choice(["b", "c"], (490, 2))
    WRITERS[form](frame.assign(weight=["1"] * (ROWS - 1) + ["much"]), path)
    found = fairsearch.audit(path, label="label", sensitive="group")
    np.testing.assert_array_equal(found.counts[0, :-1], pd.crosstab(frame["group"], frame["label"]))
    assert found.scores["performance"] == pytest.approx(100 * (frame["label"] == frame["prediction"]).mean())
    with pytest.raises(InputError, match=f"{place}: 'weight' should be a number"):
        fairsearch.audit(path, label="label", sensitive="group", weight="weight")


CELLS = "|0.25|-.5|1e-3|1.370|+2| 3|1,5|nan|inf|1e999|5%|0x1p-2|1_0|NA".split("|")


@given(st.lists(st.sampled_from(CELLS), max_size=3), st.lists(st.sampled_from([0.1, 1.375, np.nan, None]), max_size=3))
def test_plain_numbers_are_what_their_texts_would_give(texts, floats):
    pieces = [texts or [""], [*floats, 2.0], pa.chunked_array([pa.array(floats, pa.float32())])]
    cells = [cell_text(value) for piece in pieces for value in values_of(piece)]
    if plain := PlainNumbers.of(pieces, len(cells)):
        np.testing.assert_array_equal(plain.values, read_numbers(cells, "score", str, by_semicolons=True))
        assert plain.filled.tolist() == list(map(bool, cells))
    else:
        assert not (0.1 in floats and set(texts) <= set(CELLS[:6]))


@given(st.lists(st.sampled_from(["a", "A", "b", ""]), max_size=12), st.data())
def test_cells_are_a_list_of_texts(texts, data):
    cut = data.draw(st.integers(0, len(texts)))
    rows = np.array(data.draw(st.permutations(range(len(texts))))[:cut], int)
    cells = Cells.joined([Cells.of(texts[:cut]), Cells.of(texts[cut:])])[rows].map(str.lower)
    expected = [texts[row].lower() for row in rows]
    assert (list(cells), list(cells.sizes().items())) == (expected, list(Counter(expected).items()))
    assert cells.first_rows().tolist() == list(map(expected.index, cells.texts))


@given(st.lists(st.lists(st.sampled_from(["a", "b", "a c", " "]), max_size=4), max_size=12), st.data())
def test_tag_lists_are_lists_of_tags(lists, data):
    cut = data.draw(st.integers(0, len(lists)))
    rows = np.array(data.draw(st.permutations(range(len(lists)))), int)
    found = TagLists.joined([TagLists.of(lists[:cut]), TagLists.of(lists)[cut:]])[rows].replaced(str.split)
    expected = [" ".join(lists[row]).split() for row in rows]
    assert list(found) == expected
    assert np.asarray(found.sets[cut:]).tolist() == [[name in tags for name in found.names] for tags in expected[cut:]]
